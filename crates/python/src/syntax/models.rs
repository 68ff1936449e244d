//! What a module's classes say of other modules' models, for the index of the estate.
//!
//! A relation may name its model by a string, and gives that model an attribute which leads back. Neither can be
//! followed through imports.

use seamcheck_eval::seams::documents::{ANY_DOCUMENT, document_key};
use seamcheck_model::Name;

use seamcheck_eval::ir::{Argument, Class, Expr, ExprKind, Function, Stmt};

/// Among the attached names, this says that a query is annotated with names that cannot be told.
pub(crate) const ANY_ANNOTATION: &str = "**";

/// Among the attached names, this says that something stores an attribute of that name in some object.
pub(crate) fn stored_key(attribute: &str) -> Name {
    smol_str::format_smolstr!("={attribute}")
}

/// Among those too, this says that a migration adds a column to a table.
pub(crate) fn added_key(table: &str, column: &str) -> Name {
    smol_str::format_smolstr!("+{table}.{column}")
}

/// Among those too, this says that the estate has a lookup or a transform of its own for Django.
pub(crate) fn lookup_key(name: &str) -> Name {
    smol_str::format_smolstr!("__{name}__lookup")
}

fn names_json(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Call(callee, arguments) => names_json(callee) || arguments.iter().any(has_json),
        ExprKind::Attribute(owner, name, _) => name.contains("JSON") || names_json(owner),
        ExprKind::Name(name) => name.contains("JSON"),
        _ => false,
    }
}

fn has_json(argument: &Argument) -> bool {
    match argument {
        Argument::Positional(value) => names_json(value),
        Argument::Keyword(name, _, value) => name == "type_" && names_json(value),
        _ => false,
    }
}

/// The keys for `Column("details", JSONB)`.
pub(super) fn document_column(arguments: &[Argument]) -> Vec<Name> {
    let name = arguments.first().and_then(Argument::positional).and_then(text);
    let name = name.filter(|_| arguments.iter().any(has_json));
    name.map_or(Vec::new(), |name| vec![document_key(name), ANY_DOCUMENT.into()])
}

/// The key for the name that `RenameField` takes away. A data migration may have stored documents under it.
pub(super) fn former_field(arguments: &[Argument]) -> Option<Name> {
    let by_keyword = arguments.iter().find_map(|argument| match argument {
        Argument::Keyword(name, _, value) if name == "old_name" => Some(value),
        _ => None,
    });
    text(by_keyword.or_else(|| arguments.get(1)?.positional())?).map(document_key)
}

fn returns(block: &[Stmt]) -> bool {
    block.iter().any(|statement| matches!(statement, Stmt::Return(_)) || statement.parts().2.into_iter().any(returns))
}

/// The `_details` of a property whose only way out is `return self._details`.
pub(crate) fn returned_attribute(method: &Function) -> Option<&Name> {
    let [.., Stmt::Return(Some(value))] = &method.body[..] else { return None };
    let ExprKind::Attribute(owner, name, _) = &value.kind else { return None };
    let is_all = !returns(&method.body[..method.body.len() - 1]);
    let is_own = matches!(&owner.kind, ExprKind::Name(owner) if owner == "self");
    (is_all && is_own && method.is_decorated(&["property", "hybrid_property"])).then_some(name)
}

/// The keys for a class's JSON fields, for the properties that stand for them, and for a lookup that it defines.
pub(super) fn documents(class: &Class) -> Vec<Name> {
    let (mut keys, mut fields) = (Vec::new(), Vec::new());
    for statement in &class.body {
        let Stmt::Assign { targets, value, .. } = statement else { continue };
        let Some(name) = targets[0].last_name() else { continue };
        let is_field = |callee: &Name| {
            callee.ends_with("Field") || callee.to_lowercase().ends_with("column") || callee == "deferred"
        };
        if name == "lookup_name" {
            keys.extend(text(value).map(lookup_key));
        } else if matches!(value.kind, ExprKind::Call(..))
            && value.last_name().is_some_and(is_field)
            && names_json(value)
        {
            fields.push(name);
        }
    }
    for statement in &class.body {
        if let Stmt::Function(method) = statement
            && returned_attribute(method).is_some_and(|inner| fields.contains(&inner))
        {
            keys.push(document_key(&method.name));
        }
    }
    keys.extend(fields.iter().flat_map(|name| [document_key(name), ANY_DOCUMENT.into()]));
    keys
}

/// The [`added_key`] for the arguments of Alembic's `add_column`.
pub(super) fn added(arguments: &[Argument]) -> Option<Name> {
    let [table, column, ..] = arguments else { return None };
    Some(added_key(text(table.positional()?)?, text(column.positional()?)?))
}

/// Among the methods of classes, this stands for a class that may be a model and has that name.
pub(crate) fn model_key(class: &str) -> Name {
    smol_str::format_smolstr!("<{class}>")
}

/// Among those too, this stands for a class with a relation to `target`, where it is called `name`.
pub(crate) fn back_key(target: &str, name: &str) -> Name {
    smol_str::format_smolstr!("<{target}.{name}>")
}

fn text(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        ExprKind::Str(text) => Some(text.as_str()),
        // `backref("lines", lazy=True)`
        ExprKind::Call(_, arguments) => text(arguments.first()?.positional()?),
        _ => None,
    }
}

/// The names by which other models lead back to a class.
pub(crate) fn back_names(class: &Class) -> Vec<String> {
    keys(class).iter().filter_map(|key| Some(key.split_once('.')?.1.trim_end_matches('>').to_owned())).collect()
}

/// The keys under which a class is found.
pub(super) fn keys(class: &Class) -> Vec<Name> {
    let (mut keys, mut is_model) = (Vec::new(), class.options.iter().any(|(name, _)| name == "table"));
    for statement in class.body.iter().filter(|_| !class.bases.is_empty()) {
        let Stmt::Assign { targets, value, annotation } = statement else { continue };
        is_model |= targets[0].last_name().is_some_and(|name| name == "__tablename__")
            || annotation.as_ref().is_some_and(|annotation| annotation.is(&["Mapped"]));
        let (ExprKind::Call(_, arguments), Some(callee)) = (&value.kind, value.last_name()) else { continue };
        let is_key = ["ForeignKey", "OneToOne", "ManyToMany"].iter().any(|kind| callee.contains(kind));
        is_model |= is_key || callee == "Column" || callee.ends_with("Field") && callee != "Field";
        let keyword = |wanted: &str| {
            arguments.iter().find_map(|argument| match argument {
                Argument::Keyword(name, _, value) if name == wanted => Some(value),
                _ => None,
            })
        };
        let target = arguments.first().and_then(Argument::positional).or(keyword("to")).or(keyword("model"));
        let target = match target.and_then(|target| target.last_name().map(Name::as_str).or(text(target))) {
            _ if !is_key && callee != "relationship" => continue,
            Some("self") => &class.name,
            Some("AUTH_USER_MODEL" | "get_user_model") => "User",
            Some(name) => name.rsplit('.').next().unwrap_or(name),
            None => continue,
        };
        let given = ["related_name", "backref"].iter().find_map(|name| keyword(name));
        let (own, mut names) = (class.name.to_lowercase(), Vec::new());
        match given {
            Some(name) => names.extend(text(name).map(str::to_owned)),
            None if is_key => names.extend([format!("{own}_set"), own]),
            None => {}
        }
        names.extend(keyword("related_query_name").and_then(text).map(str::to_owned));
        keys.extend(names.iter().map(|name| back_key(target, name)));
    }
    keys.extend(is_model.then(|| model_key(&class.name)));
    keys.sort();
    keys.dedup();
    keys
}
