//! An instance as the dict of its fields.

use std::rc::Rc;

use seamcheck_model::{Name, Span};

use super::field::Field;
use super::layout::{Kind, layout_of};
use crate::libraries::listed::Signature;
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::ExprKind;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::budget::Bound;
use seamcheck_eval::machine::value::{ClassValue, List, Record, Value};

const DUMP: Signature = Signature(
    "* include exclude by_alias exclude_none exclude_unset exclude_defaults mode indent ensure_ascii warnings \
     round_trip exclude_computed_fields sort_keys separators",
);

#[derive(Clone, Copy)]
struct Dump<'d> {
    options: &'d Arguments,
    /// It is asked for by a method that only pydantic 2 has.
    is_version_2: bool,
    span: Span,
    depth: usize,
}

/// For `asdict` and `vars`, of which only the second has the attributes that are no fields.
pub(super) fn all_fields(eval: &mut Evaluator, instance: &Value, span: Span) -> Option<Value> {
    let record = fields_of(eval, instance, &Arguments::default(), span, 0)?;
    let object = eval.object(instance)?;
    let layout = layout_of(eval, object.class.as_ref()?)?;
    let assigned = object.class.iter().flat_map(|class| &class.class.unsettled).map(|(name, _)| name);
    let mut attributes = object.attributes.iter().map(|(name, _)| name).chain(assigned);
    if attributes.any(|name| !name.starts_with('<') && layout.fields.iter().all(|field| field.name != name))
        || layout.is_model && layout.fields.iter().any(|field| !field.is_dumped)
    {
        eval.open_up(&record, span);
    }
    Some(record)
}

/// `options` are those of pydantic's `model_dump`.
pub(in crate::libraries) fn fields_of(
    eval: &mut Evaluator,
    value: &Value,
    options: &Arguments,
    span: Span,
    depth: usize,
) -> Option<Value> {
    Dump { options, is_version_2: false, span, depth }.instance(eval, value, None)
}

pub(super) fn dump_method(
    eval: &mut Evaluator,
    value: &Value,
    name: &str,
    options: &Arguments,
    span: Span,
) -> Option<Value> {
    let dump = Dump { options, is_version_2: name.starts_with("model_"), span, depth: 0 };
    let fields = dump.instance(eval, value, None)?;
    Some(if name.ends_with("json") { Value::Encoded(Rc::new(eval.shape(&fields, span, 0))) } else { fields })
}

impl Dump<'_> {
    /// The fields that `include` or `exclude` lists: `None` if it is not given, and `Some(None)` if they cannot be told.
    fn listed(self, eval: &mut Evaluator, option: &str) -> Option<Option<Vec<Name>>> {
        let listed = self.options.keyword(option).filter(|listed| !listed.is_absent())?;
        let (is_nested, List { items, rest }) = (eval.record(listed).is_some(), eval.iterate(listed, self.span));
        Some(if rest.is_some() || is_nested { None } else { items.iter().map(Value::as_key).collect() })
    }

    /// `declared` is the model that the field which holds it is annotated with.
    fn instance(self, eval: &mut Evaluator, value: &Value, declared: Option<&Rc<ClassValue>>) -> Option<Value> {
        let (Dump { options, span, .. }, object) = (self, eval.object(value)?);
        let mut class = object.class.as_ref()?;
        if Bound::StructDepth.is_passed(self.depth) {
            return None;
        }
        // pydantic 2 dumps the fields of the declared class, and pydantic 1 those of the instance's own.
        let base =
            declared.filter(|base| eval.ancestors(class).iter().any(|own| own.same(&Value::Class((*base).clone()))));
        class = base.unwrap_or(class);
        let layout = layout_of(eval, class)?;
        let flag = |eval: &Evaluator, name: &str| {
            options.keyword(name).filter(|flag| !flag.is_absent()).map(|flag| eval.truth(flag))
        };
        let (include, exclude) = (self.listed(eval, "include"), self.listed(eval, "exclude"));
        let by_alias = flag(eval, "by_alias").unwrap_or(Some(layout.dumps_aliases));
        // pydantic 1 calls the `dict` of each model inside another.
        let has_own_dump =
            self.depth > 0 && !self.is_version_2 && eval.class_member(value, &"dict".into(), span).is_some();
        let is_unclear = include == Some(None)
            || exclude == Some(None)
            || !DUMP.bind(options).is_understood()
            || layout.rewrites_output
            || layout.is_unclear
            || has_own_dump;
        let (Some(by_alias), false) = (by_alias, is_unclear) else { return Some(eval.unknown()) };
        let [drops_none, drops_unset, drops_defaults] = ["exclude_none", "exclude_unset", "exclude_defaults"]
            .map(|name| flag(eval, name).is_some_and(|on| on != Some(false)));
        let record = eval.new_record(Record::new(span));
        let is_wanted = |name: &Name| {
            include.iter().flatten().all(|names| names.contains(name))
                && exclude.iter().flatten().all(|names| !names.contains(name))
        };
        for field in layout.fields.iter().filter(|field| field.is_dumped && is_wanted(field.name)) {
            let given = object.get(field.name).cloned();
            let own =
                given.clone().unwrap_or_else(|| if field.is_named { default_of(eval, field) } else { eval.unknown() });
            let is_tag = field.annotation.is_some_and(|own| own.literals.len() == 1);
            let is_rewritten = field.is_rewritten || !is_tag && (layout.rewrites_values || layout.rewrites_input);
            let is_constant = !is_rewritten && own.as_key().is_some() && !eval.decisions.is_replaceable(&own);
            let may_be_none = !is_constant && (field.may_be_none || own.alternatives().any(|(_, one)| one.is_absent()));
            let is_left_out = drops_none && own.is_absent() || (drops_unset || drops_defaults) && given.is_none();
            let may_be_left_out =
                drops_none && may_be_none || !field.required && (drops_defaults || drops_unset && !is_constant);
            let may_be_renamed = by_alias && (!field.is_named || layout.is_foreign && field.aliases[1].is_none());
            let own = if is_rewritten { eval.unknown() } else { self.held(eval, &own, field, layout.is_model) };
            if layout.kind == Kind::Root {
                return Some(own);
            }
            match &field.aliases[1] {
                _ if !field.is_understood || is_left_out || may_be_left_out || may_be_renamed => {
                    eval.open_up(&record, span)
                }
                Some(alias) if by_alias => {
                    eval.put(&record, &alias.as_str().into(), own, alias.first_span().unwrap_or(field.span))
                }
                _ => eval.put(&record, field.name, own, field.span),
            }
        }
        if layout.is_foreign || layout.has_computed || eval.has_extras(value) || base.is_some() && !self.is_version_2 {
            eval.open_up(&record, span);
        }
        Some(record)
    }

    /// What a field holds, with the instances in it dumped too.
    fn held(self, eval: &mut Evaluator, value: &Value, field: &Field, is_model: bool) -> Value {
        if !value.alternatives().any(|(_, one)| matches!(one, Value::Ref(_))) {
            return value.clone();
        }
        let mut declared = None;
        if is_model
            && let Some(annotation) = field.annotation.filter(|own| !own.is_union)
            && let Value::Class(class) =
                eval.in_scope(field.type_scope, annotation.item.as_ref().unwrap_or(&annotation.class))
        {
            declared = Some(class);
        }
        let keywords = self.options.keywords.iter().filter(|(name, ..)| name != "include" && name != "exclude");
        let options = Arguments { keywords: keywords.cloned().collect(), ..Arguments::default() };
        Dump { options: &options, ..self }.inner(eval, value, declared.as_ref())
    }

    fn inner(self, eval: &mut Evaluator, value: &Value, declared: Option<&Rc<ClassValue>>) -> Value {
        let deeper = Dump { depth: self.depth + 1, ..self };
        eval.each(value, |eval, value| {
            if eval.contents(value).is_some() && !Bound::StructDepth.is_passed(deeper.depth) {
                let item = eval.some_item(value, self.span);
                let item = deeper.inner(eval, &item, declared);
                return eval.list_of(item);
            }
            deeper.instance(eval, value, declared).unwrap_or_else(|| value.clone())
        })
    }
}

fn default_of(eval: &mut Evaluator, field: &Field) -> Value {
    // One that comes from a named type is written in another scope.
    let default = field.default.filter(|default| !matches!(default.kind, ExprKind::Call(..)));
    let default = default.map(|default| {
        eval.in_scope(if default.span.file == field.span.file { field.scope } else { field.type_scope }, default)
    });
    default.filter(|default| default.as_key().is_some() || default.is_absent()).unwrap_or_else(|| eval.unknown())
}
