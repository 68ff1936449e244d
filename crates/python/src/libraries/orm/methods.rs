//! The methods that build a query from a model, and those that fetch what it gives.

use std::rc::Rc;

use seamcheck_model::frame::Label;
use seamcheck_model::operation::Unmapped;
use seamcheck_model::{Name, Span};

use super::instances::{has_own_constructor, instance, is_guarded, is_meant, model_of_instance, read_keywords};
use super::lookups::{read_expressions, read_names, read_path};
use super::members::{find, lacking, read_member};
use super::models::{Member, Model, model_of};
use super::queries::{Query, Selected, whole};
use super::{Declaration, NamesModels, Orm, managers, note_model_named, stores};
use crate::libraries::labels::{label_of, labels_in};
use crate::libraries::listed::is_among;
use crate::libraries::structs::struct_method;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::MethodCall;
use seamcheck_eval::machine::value::{ClassValue, List, Value};

/// The methods after which a query gives what it gave before.
const KEEP: &str = "filter filter_by where exclude order_by group_by having limit offset distinct options select \
    select_related prefetch_related select_for_update with_for_update for_update using only defer execution_options all \
    none reverse iterator get_queryset db_manager yield_per populate_existing unique fetchall fetchmany execute slice \
    paginate params correlate with_hint prefix_with enable_eagerloads orwhere order_by_extend _clone _chain";
/// Those after which its keywords are still about the same model, and it gives something else.
const CHANGE: &str = "values values_list insert update delete from_select on_conflict_do_update on_conflict_do_nothing \
    add_columns add_column add_entity with_only_columns dicts tuples mappings returning namedtuples";
const GIVE_ONE: &str = "first last one one_or_none get get_or_none get_by_id get_or_404 first_or_404 one_or_404 latest \
    earliest create fetchone peek";
const GIVE_SCALAR: &str = "scalar scalar_one scalar_one_or_none";
/// Django's methods that have a twin for `await`, whose name starts with one more `a`.
const HAVE_TWINS: &str = "get first last latest earliest create get_or_create update_or_create update iterator \
    bulk_update aggregate";
const DJANGO_KEYWORDS: &str = "filter exclude get update get_or_create update_or_create";
const DJANGO_STRINGS: &str = "values values_list only defer order_by distinct latest earliest select_related";
const PEEWEE_KEYWORDS: &str = "insert update replace get filter get_or_none get_or_create";

/// An attribute of a model's class, of an alias or of a table's `c`. `is_named` says that the source names that very
/// thing, and not a variable that may hold others too.
pub(super) fn column(
    eval: &mut Evaluator,
    model: &Rc<Model>,
    name: &Name,
    is_named: bool,
    span: Span,
) -> Option<Value> {
    if !read_member(eval, model, name, span) {
        let how = match () {
            _ if is_guarded(eval, name) => Unmapped::Doubted,
            _ if is_named && is_meant(eval) => Unmapped::Missing,
            _ => Unmapped::Read,
        };
        lacking(eval, model, name, span, how);
        return None;
    }
    let (_, member) = find(model, name)?;
    member.column.as_ref()?;
    Some(Declaration::Column(Selected::Column(model.clone(), Label::new(name.clone(), span))).into())
}

/// `None` for an attribute that is no column, and for a class that is no model.
pub(super) fn model_attribute(
    eval: &mut Evaluator,
    class: &Rc<ClassValue>,
    name: &Name,
    is_named: bool,
    span: Span,
) -> Option<Value> {
    let model = model_of(eval, class)?;
    let query = match (model.orm, name.as_str()) {
        (Orm::Django, _) => managers::query(&model, name)?,
        (Orm::Alchemy, "query") if find(&model, name).is_none() => Query::of(&model),
        (Orm::Alchemy, "__table__") => {
            return Some(
                Declaration::Table(Rc::new(Model { is_known: false, class: None, ..(*model).clone() })).into(),
            );
        }
        (Orm::Peewee, "_meta") => return Some(Declaration::Meta(model).into()),
        _ => return column(eval, &model, name, is_named, span),
    };
    note_model_named(eval);
    Some(query.into())
}

/// A method of a model's class that the estate does not define.
pub(super) fn model_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver: Value::Class(class), name, arguments, span, .. } = call else { return None };
    let model = model_of(eval, class)?;
    if eval.class_member(call.receiver, name, span).is_some() {
        return None;
    }
    if model.orm == Orm::Peewee && !arguments.all().any(|argument| eval.is_sql(argument)) {
        note_model_named(eval);
        if name == "alias" {
            return Some(Declaration::Alias(model).into());
        }
        return Some(query_method(eval, &Query::of(&model), name, arguments, span));
    }
    // It may come from a base that cannot be seen, and make an instance.
    stores::store_arguments(eval, Some(&model), name, arguments, span);
    // SQLModel's classes are pydantic's too.
    struct_method(eval, call)
        .or_else(|| Some(eval.library_method(&Value::ANONYMOUS, name, arguments.clone(), span, None)))
}

pub(super) fn is_query_method(name: &str) -> bool {
    is_among(name, KEEP) || is_among(name, DJANGO_KEYWORDS)
}

/// Reads the fields that a method's arguments name.
fn read_arguments(eval: &mut Evaluator, model: &Rc<Model>, name: &str, arguments: &Arguments, span: Span) {
    let is_sure = is_meant(eval);
    let by_keyword = match model.orm {
        Orm::Alchemy => matches!(name, "filter_by" | "values"),
        Orm::Peewee => is_among(name, PEEWEE_KEYWORDS),
        Orm::Django => is_among(name, DJANGO_KEYWORDS),
    };
    let mut paths = Vec::new();
    if by_keyword {
        paths.extend(arguments.keywords.iter().map(|(name, at, _)| Label::new(name.clone(), *at)));
    }
    let mut dicts = Vec::from_iter(["defaults", "create_defaults"].iter().filter_map(|name| arguments.keyword(name)));
    dicts.extend(arguments.positional.first().filter(|_| model.orm == Orm::Alchemy && is_among(name, "values update")));
    for dict in dicts.into_iter().filter(|dict| eval.record(dict).is_some()).collect::<Vec<_>>() {
        paths.extend(labels_in(eval, dict, span).list);
    }
    for path in &paths {
        read_path(eval, model, path, span, is_sure);
    }
    if name == "create" && model.class.as_ref().is_some_and(|class| !has_own_constructor(eval, class)) {
        read_keywords(eval, model, arguments, span);
    }
    if model.orm != Orm::Django {
        return;
    }
    read_expressions(eval, model, arguments, span, is_sure);
    super::documents::read_containments(eval, model, arguments);
    if is_among(name, DJANGO_STRINGS) {
        for names in arguments.positional.iter().chain(&arguments.spread) {
            read_names(eval, model, names, span, is_sure);
        }
    } else if name == "bulk_update" {
        read_names(eval, model, &arguments.given(1, "fields"), span, is_sure);
    } else if name == "prefetch_related" {
        // It takes any attribute that gives instances.
        for label in Vec::from_iter(arguments.positional.iter().filter_map(|one| label_of(eval, one))) {
            read_path(eval, model, &label, span, false);
        }
    }
}

/// The query with the names that `annotate` adds.
fn annotated(eval: &Evaluator, query: &Query, arguments: &Arguments) -> Query {
    if !arguments.open && arguments.keywords.iter().all(|(name, ..)| eval.program.is_attached(name)) {
        return query.clone();
    }
    query.with_model(|model| {
        model.members.extend(arguments.keywords.iter().map(|(name, ..)| Member::new(name.clone(), None)));
        model.is_known &= !arguments.open;
        model.is_joined |= arguments.open;
        model.has_extras = true;
    })
}

pub(super) fn query_method(
    eval: &mut Evaluator,
    query: &Query,
    name: &str,
    arguments: &Arguments,
    span: Span,
) -> Value {
    let orm = query.subject.as_ref().map(|model| model.orm);
    let name =
        name.strip_prefix('a').filter(|twin| orm == Some(Orm::Django) && is_among(twin, HAVE_TWINS)).unwrap_or(name);
    for argument in &arguments.positional {
        whole(eval, argument);
    }
    // An expression may name one that is given before it in the same call.
    let adds_names = orm == Some(Orm::Django) && matches!(name, "annotate" | "alias" | "values");
    let query = &if adds_names { annotated(eval, query, arguments) } else { query.clone() };
    let is_created = name == "create"
        && query
            .subject
            .as_ref()
            .is_some_and(|model| model.class.as_ref().is_some_and(|class| !has_own_constructor(eval, class)));
    if !is_created {
        let selected = if let Some(Selected::Whole(model)) = query.selected.first() { Some(model) } else { None };
        stores::store_arguments(eval, query.subject.as_ref().or(selected), name, arguments, span);
    }
    if let Some(model) = &query.subject {
        read_arguments(eval, model, name, arguments, span);
    }
    for argument in arguments.all() {
        eval.note_spread(argument, span);
    }
    let is_peewee = matches!(query.selected.first(), Some(Selected::Whole(model)) if model.orm == Orm::Peewee);
    let open = |model: &mut Model| (model.is_known, model.is_joined) = (false, true);
    let query = match name {
        "select" if is_peewee && arguments.all().next().is_some() => query.with_model(|model| model.has_extras = true),
        "objects" | "select_extend" | "raw" | "extra" => query.with_model(open),
        // From here on, the keywords are about the other model.
        "join" | "outerjoin" | "left_outer_join" | "join_from" | "select_from" | "switch" => {
            Query { subject: None, ..if is_peewee { query.with_model(open) } else { query.clone() } }
        }
        "with_entities" => Query { subject: None, ..Query::selecting(eval, arguments, true) },
        "union" | "union_all" => Query::default(),
        "values_list"
            if let (Some(model), [field], Some(Value::Bool(true))) =
                (&query.subject, &arguments.positional[..], arguments.keyword("flat"))
                && let Some(field) = label_of(eval, field).filter(|field| find(model, &field.name).is_some()) =>
        {
            Query { selected: [Selected::Column(model.clone(), field)].into(), ..query.clone() }
        }
        "scalars" => Query { gives_rows: false, ..query.clone() },
        "update" | "delete" if orm == Some(Orm::Django) => return eval.unknown(),
        "annotate" | "alias" if adds_names => query.clone(),
        "get_or_create" | "update_or_create" => {
            let items = Vec::from([query.item(eval), eval.unknown()]);
            return eval.new_tuple(List { items, rest: None });
        }
        _ if is_among(name, GIVE_ONE) => return query.item(eval),
        _ if is_among(name, GIVE_SCALAR) && !is_peewee => return query.scalar(eval),
        _ if is_among(name, CHANGE) => query.giving_other(),
        _ if is_among(name, KEEP) => query.clone(),
        _ => return eval.unknown(),
    };
    query.into()
}

/// A method of something untraced that is handed a model or a query, as a session's are.
pub(super) fn session_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let (MethodCall { arguments, span, .. }, first) = (call, call.arguments.positional.first()?);
    match call.name.as_str() {
        name @ ("query" | "select") => {
            let names_model =
                arguments.positional.iter().any(|one| one.is::<Declaration>() || whole(eval, one).is_some());
            names_model.then(|| Query::selecting(eval, arguments, name == "query").into())
        }
        "get" | "get_one" | "get_or_404" if arguments.positional.len() > 1 || arguments.keyword("ident").is_some() => {
            let model = whole(eval, first).filter(|model| model.orm == Orm::Alchemy)?;
            Some(instance(eval, &model, true))
        }
        "merge" => first.alternatives().any(|(_, one)| model_of_instance(eval, one).is_some()).then(|| first.clone()),
        "label" if eval.entry_state::<NamesModels>().is_some() => {
            Some(Declaration::Column(Selected::Named(label_of(eval, first)?)).into())
        }
        name @ ("execute" | "exec" | "stream" | "scalars" | "stream_scalars" | "scalar" | "first_or_404"
        | "one_or_404" | "paginate") => {
            eval.entry_state::<NamesModels>()?;
            let is_query = |(_, one): (_, &Value)| matches!(one.of(), Some(Declaration::Rows(_)));
            if first.is_absent() || !first.alternatives().all(is_query) {
                return None;
            }
            for parameters in arguments.all().skip(1) {
                eval.note_spread(parameters, span);
            }
            Some(eval.each(first, |eval, one| match (one.of(), name) {
                (Some(Declaration::Rows(query)), "scalar" | "first_or_404" | "one_or_404") => query.scalar(eval),
                (Some(Declaration::Rows(query)), _) => {
                    let gives_rows = matches!(name, "execute" | "stream") || name == "exec" && query.selected.len() > 1;
                    Query { gives_rows, ..query.clone() }.into()
                }
                _ => Value::Unset,
            }))
        }
        _ => None,
    }
}

/// Django's `get_object_or_404` and its kin.
pub(super) fn shortcut(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    let method = match name.trim_start_matches('a') {
        "get_object_or_404" => "get",
        "get_list_or_404" => "filter",
        _ => return None,
    };
    let mut rest = arguments.clone();
    let first = (!rest.positional.is_empty()).then(|| rest.positional.remove(0))?;
    let query = match first.of() {
        Some(Declaration::Rows(query)) => query.clone(),
        _ => Query::of(&whole(eval, &first)?),
    };
    Some(query_method(eval, &query, method, &rest, span))
}
