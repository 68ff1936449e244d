//! What a module's classes say of other modules' models, for the index of the estate.
//!
//! A relation may name its model by a string, and gives that model an attribute which leads back. Neither can be
//! followed through imports.

use seamcheck_model::Name;

use crate::ir::{Argument, Class, Expr, ExprKind, Stmt};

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

/// That key, for the arguments of Alembic's `add_column`.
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
