//! The keys of a serializer: its fields, those that it takes from a model, and what its `Meta` says of them.

use std::rc::Rc;

use seamcheck_model::frame::Label;
use seamcheck_model::{Name, Span};

use super::members::{Declaration, Member, declaration};
use crate::libraries::labels::{Labels, labels_in};
use crate::libraries::listed::Listed;
use crate::libraries::orm::column_attributes;
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Argument, Expr, ExprKind, Stmt};
use seamcheck_eval::machine::value::{ClassValue, Closure, Value};

/// The options in `Meta` that are modelled, or that have no bearing on the keys.
const META: Listed = Listed(
    "model fields exclude read_only_fields extra_kwargs depth validators ref_name list_serializer_class additional \
     load_only dump_only ordered unknown dateformat datetimeformat timeformat index_errors register strict load_instance \
     sqla_session transient include_fk include_relationships",
);
/// The methods with which a class may make other fields than it declares.
const RESHAPERS: Listed =
    Listed("get_fields get_field_names get_default_field_names get_extra_kwargs fields _readable_fields __new__");
/// The same for those that may give any field another key.
const RENAMERS: Listed = Listed("on_bind_field _serialize");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Library {
    Rest,
    Marshmallow,
}

pub(super) struct Declared {
    pub library: Library,
    pub members: Vec<Member>,
    /// It has no other keys.
    pub is_whole: bool,
}

/// The library of a base, and the base's own name.
fn library_base(base: &Value) -> Option<(Library, &str)> {
    let Value::External(name) = base else { return None };
    let library = match name.split('.').next()? {
        "rest_framework" => Library::Rest,
        "marshmallow" | "marshmallow_sqlalchemy" | "flask_marshmallow" => Library::Marshmallow,
        _ => return None,
    };
    let last = name.rsplit('.').next()?;
    let is_known = matches!(
        last,
        "Serializer"
            | "ModelSerializer"
            | "HyperlinkedModelSerializer"
            | "Schema"
            | "SQLAlchemySchema"
            | "SQLAlchemyAutoSchema"
    );
    is_known.then_some((library, last))
}

pub(super) fn library_of(eval: &mut Evaluator, class: &Rc<ClassValue>) -> Option<Library> {
    eval.ancestors(class).iter().find_map(library_base).map(|(library, _)| library)
}

fn meta_of(eval: &mut Evaluator, class: &Rc<ClassValue>) -> Value {
    eval.class_member(&Value::Class(class.clone()), &"Meta".into(), class.class.span).unwrap_or(Value::Unset)
}

fn option(eval: &mut Evaluator, meta: &Value, name: &str, span: Span) -> Option<Value> {
    eval.class_member(meta, &name.into(), span).filter(|value| !value.is_absent())
}

/// Whether a class of the estate's makes the list of many.
pub(super) fn has_own_list(eval: &mut Evaluator, class: &Rc<ClassValue>) -> bool {
    let (meta, span) = (meta_of(eval, class), class.class.span);
    option(eval, &meta, "list_serializer_class", span).is_some()
        || option(eval, &Value::Class(class.clone()), "many_init", span).is_some()
}

/// A method beneath marshmallow's `@post_dump`.
pub(super) struct DumpHook {
    pub method: Rc<Closure>,
    pub is_for_whole: bool,
    pub takes_original: bool,
}

/// A schema's hooks in the order of their names, and whether another changes the object first.
pub(super) fn dump_hooks(eval: &mut Evaluator, class: &Rc<ClassValue>) -> (Vec<DumpHook>, bool) {
    let (mut hooks, mut has_pre_dump) = (Vec::new(), false);
    for (method, _) in eval.methods(class) {
        let function = method.function.clone();
        has_pre_dump |= function.is_decorated(&["pre_dump"]) || function.name == "get_attribute";
        let Some(decorator) =
            function.decorators.iter().find(|one| one.last_name().is_some_and(|name| name == "post_dump"))
        else {
            continue;
        };
        let options = if let ExprKind::Call(_, options) = &decorator.kind { &options[..] } else { &[] };
        let is_on = |wanted: &str| {
            options.iter().any(|one| matches!(one, Argument::Keyword(name, _, value) if name == wanted && !matches!(value.kind, ExprKind::Bool(false))))
        };
        hooks.push(DumpHook {
            method,
            is_for_whole: is_on("pass_many") || is_on("pass_collection"),
            takes_original: is_on("pass_original"),
        });
    }
    hooks.sort_by(|a, b| a.method.function.name.cmp(&b.method.function.name));
    (hooks, has_pre_dump)
}

fn mentions(expr: &Expr, is_it: &dyn Fn(&Expr) -> bool) -> bool {
    let mut found = is_it(expr);
    expr.each_part(&mut |part| found = found || mentions(part, is_it));
    found
}

/// Whether a method may add to `self.fields`, or take from it.
fn changes_fields(block: &[Stmt]) -> bool {
    let is_fields = |expr: &Expr| matches!(&expr.kind, ExprKind::Attribute(_, name, _) if name.ends_with("fields"));
    let is_change = |expr: &Expr| matches!(&expr.kind, ExprKind::Attribute(owner, name, _) if is_fields(owner) && !matches!(name.as_str(), "keys" | "get"));
    block.iter().any(|statement| {
        let (targets, values, blocks) = statement.parts();
        let is_kept = matches!(statement, Stmt::Assign { value, .. } if is_fields(value));
        let is_deleted = matches!(statement, Stmt::Delete(all) if all.iter().any(|one| mentions(one, &is_fields)));
        is_kept
            || is_deleted
            || targets.iter().any(|target| mentions(target, &is_fields))
            || values.iter().any(|value| mentions(value, &is_change))
            || blocks.into_iter().any(changes_fields)
    })
}

fn assignments(class: &ClassValue) -> impl Iterator<Item = (Label, &Expr)> {
    class.class.body.iter().filter_map(|statement| match statement {
        Stmt::Assign { targets, value, .. } => {
            Some((Label::new(targets.first()?.last_name()?.clone(), targets[0].span), value))
        }
        _ => None,
    })
}

/// The fields that a serializer of all of a model's makes.
fn model_fields(eval: &mut Evaluator, library: Library, meta: &Value, span: Span) -> Labels {
    let unknown = Labels { list: Vec::new(), is_whole: false };
    let Some(Value::Class(model)) = option(eval, meta, "model", span) else { return unknown };
    let Some((mut list, mut is_whole)) = column_attributes(eval, &model) else { return unknown };
    let [has_keys, has_relations] = ["include_fk", "include_relationships"]
        .map(|name| option(eval, meta, name, span).is_some_and(|flag| eval.truth(&flag) != Some(false)));
    // A back reference is a relationship that another class declares.
    is_whole &= !has_relations;
    for owner in eval.own_classes(&model) {
        for (name, value) in assignments(owner) {
            let calls = |word: &str| {
                mentions(value, &|part| {
                    matches!(part.kind, ExprKind::Call(..)) && part.last_name().is_some_and(|own| own.contains(word))
                })
            };
            let is_column = list.iter().any(|known| known.name == name.name);
            match library {
                Library::Rest if !is_column && (calls("ManyToMany") || calls("Taggable")) => list.push(name),
                Library::Marshmallow if has_relations && calls("relationship") => list.push(name),
                Library::Marshmallow if !has_keys && calls("ForeignKey") => {
                    list.retain(|known| known.name != name.name)
                }
                Library::Marshmallow if calls("column_property") => is_whole = false,
                _ => {}
            }
        }
    }
    Labels { list, is_whole }
}

/// `extra_kwargs` may keep a field from being sent.
fn write_only(eval: &mut Evaluator, meta: &Value, span: Span) -> Option<Vec<Name>> {
    let Some(extra) = option(eval, meta, "extra_kwargs", span) else { return Some(Vec::new()) };
    let mut names = Vec::new();
    for (name, _, options) in eval.record(&extra).filter(|extra| extra.is_exact())?.keywords() {
        if let Some(flag) = eval.record(&options)?.entry("write_only")
            && eval.truth(&flag.value)?
        {
            names.push(name);
        }
    }
    Some(names)
}

impl Declared {
    /// `None` if a method may give any field another key.
    fn add_class(&mut self, eval: &mut Evaluator, class: &ClassValue) -> Option<()> {
        self.is_whole &= class
            .class
            .decorators
            .iter()
            .all(|one| one.last_name().is_some_and(|name| name == "extend_schema_serializer"));
        for statement in &class.class.body {
            match statement {
                Stmt::Function(method) if RENAMERS.has(&method.name) => return None,
                Stmt::Function(method) => {
                    self.is_whole &= !RESHAPERS.has(&method.name) && !changes_fields(&method.body)
                }
                Stmt::Assign { .. } | Stmt::Class(_) | Stmt::Expr(_) | Stmt::Import(..) => {}
                _ => self.is_whole = false,
            }
        }
        for (name, value) in assignments(class) {
            self.members.retain(|known| known.name != name.name);
            match declaration(eval, self.library, class.scope, name, value) {
                Declaration::Field(member) => self.members.push(*member),
                Declaration::NotKnown => self.is_whole = false,
                Declaration::Other => {}
            }
        }
        Some(())
    }

    fn add_undeclared(&mut self, labels: Labels) {
        self.is_whole &= labels.is_whole && labels.list.iter().all(|label| label.sure);
        for label in labels.list.into_iter().filter(|label| label.sure) {
            if self.members.iter().all(|known| known.name != label.name) {
                self.members.push(Member::of_model(label));
            }
        }
    }

    /// `None` if any key may be left out.
    fn apply_meta(&mut self, eval: &mut Evaluator, meta: &Value, base: &str, span: Span) -> Option<()> {
        match meta {
            Value::Class(meta) => {
                for owner in eval.lineage(meta) {
                    self.is_whole &= match &owner {
                        Value::Class(own) => assignments(own).all(|(name, _)| META.has(&name.name)),
                        other => {
                            matches!(other, Value::External(name) if name == "builtins.object" || name.contains("marshmallow"))
                        }
                    };
                }
            }
            other => self.is_whole &= other.is_absent(),
        }
        // A plain serializer of the REST framework takes no notice of `Meta`.
        if base == "Serializer" {
            return Some(());
        }
        match option(eval, meta, "fields", span).filter(|listed| listed.known_str() != Some("__all__")) {
            Some(listed) => {
                let listed = labels_in(eval, &listed, span);
                self.members.retain(|member| listed.list.iter().any(|label| label.sure && label.name == member.name));
                self.add_undeclared(listed);
            }
            None if base.ends_with("ModelSerializer") || base == "SQLAlchemyAutoSchema" => {
                let mut fields = model_fields(eval, self.library, meta, span);
                if base.starts_with("Hyperlinked") {
                    fields.list.retain(|label| label.name != "id");
                    fields.list.push(Label::new("url", span));
                }
                self.add_undeclared(fields);
            }
            None => {}
        }
        if let Some(listed) = option(eval, meta, "additional", span) {
            self.add_undeclared(labels_in(eval, &listed, span));
        }
        let mut hidden = write_only(eval, meta, span)?;
        for name in ["exclude", "load_only"] {
            if let Some(listed) = option(eval, meta, name, span) {
                hidden.extend(labels_in(eval, &listed, span).exact()?);
            }
        }
        self.members.retain(|member| !hidden.contains(&member.name));
        Some(())
    }
}

/// `None` if no key is sure.
pub(super) fn declared(eval: &mut Evaluator, class: &Rc<ClassValue>) -> Option<Declared> {
    let lineage = eval.lineage(class);
    // The one that takes the most from a model.
    let (library, base) = lineage.iter().filter_map(library_base).max_by_key(|(_, name)| name.len())?;
    let mut declared = Declared { library, members: Vec::new(), is_whole: true };
    for owner in lineage.iter().rev() {
        match owner {
            Value::Class(own) => declared.add_class(eval, own)?,
            Value::External(name) if name == "builtins.object" || name.ends_with(".Generic") => {}
            other => declared.is_whole &= library_base(other).is_some(),
        }
    }
    let meta = meta_of(eval, class);
    declared.apply_meta(eval, &meta, base, class.class.span)?;
    declared.members.retain(|member| member.is_dumped);
    Some(declared)
}
