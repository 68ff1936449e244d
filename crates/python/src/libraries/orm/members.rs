//! What a name means to a model: a column, a relation, something else that it has, or nothing.

use std::rc::Rc;

use seamcheck_model::frame::Label;
use seamcheck_model::operation::Unmapped;
use seamcheck_model::{Name, Span};

use super::models::{Member, Model, model_of};
use super::reads::{note_unmapped, read_column};
use super::{Orm, users};
use crate::libraries::listed::is_among;
use seamcheck_eval::Evaluator;
use seamcheck_eval::language::scope::ScopeId;
use seamcheck_eval::machine::value::Value;

/// What an ORM gives every model or every table, and the keywords of its methods that are no columns.
const GIVEN: &str = "query query_class metadata registry mro awaitable_attrs keys values items get select insert update \
    delete create save alias pk defaults create_defaults flat named using model_fields model_config";
/// The rest of what Django's `Model` has.
const DJANGO_GIVES: &str = "id objects adelete arefresh_from_db asave check clean clean_fields date_error_message \
    from_db full_clean get_constraints get_deferred_fields prepare_database_save refresh_from_db save_base \
    serializable_value unique_error_message validate_constraints validate_unique";
/// The same for peewee's, and the keyword of a query's `get`.
const PEEWEE_GIVES: &str = "id bind bind_ctx bulk_create bulk_update create_table drop_table truncate_table table_exists \
    delete_by_id delete_instance dependencies dirty_fields dirty_field_names filter get_by_id get_id get_or_create get_or_none index \
    add_index insert_from insert_many is_alias is_dirty noop raw replace replace_many set_by_id unwrap validate_model \
    clone coerce copy database";
/// What SQLModel's classes have from pydantic, apart from the names that start with `model_`.
const SQLMODEL_GIVES: &str = "construct copy dict from_orm json parse_file parse_obj parse_raw schema schema_json \
    sqlmodel_update update_forward_refs validate";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Count {
    One,
    Many,
    /// How it is used shows which.
    Untold,
}

#[derive(Clone, Debug)]
pub(super) struct Relation {
    /// A class, its name, or a function that gives it.
    pub target: Value,
    pub count: Count,
    /// Where it is declared.
    pub scope: Option<ScopeId>,
}

/// The model that declares an attribute, and that attribute.
pub(super) fn find<'m>(model: &'m Rc<Model>, name: &str) -> Option<(&'m Rc<Model>, &'m Member)> {
    let key = name.strip_suffix("_id").filter(|_| model.orm != Orm::Alchemy);
    model.line().find_map(|owner| {
        let called = |name: &str| owner.members.iter().find(|member| member.attribute == name);
        let is_key = |member: &&Member| member.column.is_some() && member.relation.is_some();
        Some((owner, called(name).or_else(|| called(key?).filter(is_key))?))
    })
}

/// Reads the column that an attribute maps, if it maps one. False if the model does not declare the attribute.
pub(super) fn read_member(eval: &mut Evaluator, model: &Rc<Model>, name: &str, span: Span) -> bool {
    let Some((owner, member)) = find(model, name) else { return false };
    if let Some(column) = &member.column {
        read_column(eval, owner, Label { span, ..column.clone() });
    }
    true
}

fn model_called(eval: &mut Evaluator, key: &str) -> Option<Rc<Model>> {
    let (file, class) = eval.program.only_class_with(key)?;
    let scope = eval.module_scope(file);
    let Value::Class(class) = eval.lookup_in(scope, &class)? else { return None };
    model_of(eval, &class)
}

/// The model that a relation of `owner` leads to.
fn target_of(eval: &mut Evaluator, owner: &Rc<Model>, relation: &Relation) -> Option<Rc<Model>> {
    match &relation.target {
        Value::Class(class) => model_of(eval, class),
        target if users::is_class(target) => Some(users::model()),
        Value::Function(closure) => {
            let Value::Class(class) =
                eval.quietly(|eval| eval.enter(closure, Default::default(), closure.function.span))
            else {
                return None;
            };
            model_of(eval, &class)
        }
        target => match target.known_str()? {
            "self" => Some(owner.clone()),
            name => {
                let module = relation.scope.and_then(|scope| eval.scopes[scope].parent).filter(|_| !name.contains('.'));
                match module.and_then(|module| eval.lookup_in(module, &name.into())) {
                    Some(Value::Class(class)) => model_of(eval, &class),
                    _ => model_called(eval, &crate::syntax::model_key(name.rsplit('.').next()?)),
                }
            }
        },
    }
}

/// The model that an attribute or a step of a lookup leads to, forwards or back.
pub(super) fn related(eval: &mut Evaluator, model: &Rc<Model>, name: &str) -> Option<(Rc<Model>, Count)> {
    if let Some((owner, member)) = find(model, name) {
        let relation = member.relation.as_ref().filter(|_| member.attribute == name)?;
        return Some((target_of(eval, owner, relation)?, relation.count));
    }
    if model.is_user {
        return back_from(eval, users::NAME, name);
    }
    model.line().find_map(|owner| back_from(eval, &owner.class.as_ref()?.class.name, name))
}

/// The only model whose relation to the class called `target` has this name on that side.
pub(super) fn back_from(eval: &mut Evaluator, target: &str, name: &str) -> Option<(Rc<Model>, Count)> {
    Some((model_called(eval, &crate::syntax::back_key(target, name))?, Count::Untold))
}

/// A name with a part that is worked out, as in `related_name="%(class)s_lines"`, is kept as `%_lines`.
fn is_attached(eval: &Evaluator, name: &str) -> bool {
    let is_pattern = |(at, _): (usize, char)| {
        eval.program.is_attached(&format!("%{}", &name[at..])) || eval.program.is_attached(&format!("{}%", &name[..at]))
    };
    eval.program.is_attached(name) || name.char_indices().skip(1).any(is_pattern)
}

/// Whether the ORM itself gives a model this name.
pub(super) fn is_given(model: &Model, name: &str) -> bool {
    let is_made = name.starts_with("get_") && (name.ends_with("_display") || name.contains("_by_"));
    !name.starts_with(char::is_lowercase)
        || is_among(name, GIVEN)
        || model.orm == Orm::Django && (is_among(name, DJANGO_GIVES) || is_made || name.contains("__"))
        || model.orm == Orm::Peewee && is_among(name, PEEWEE_GIVES)
        || model.is_pydantic && (name.starts_with("model_") || is_among(name, SQLMODEL_GIVES))
        || ["_set", "_ptr", "_ptr_id"].iter().any(|end| name.ends_with(end))
}

/// Whether a field that is not understood, or a translation, may have added a column of this name beside its own.
fn may_be_beside_a_field(model: &Rc<Model>, name: &str) -> bool {
    model.line().flat_map(|owner| &owner.members).any(|member| {
        let is_language = |rest: &str| rest.starts_with('_') && matches!(rest.len(), 3 | 6) && rest != "_id";
        let is_translation = model.orm == Orm::Django && name.strip_prefix(&*member.attribute).is_some_and(is_language);
        let is_its_key = name.strip_suffix("_id") == Some(&member.attribute) && model.orm != Orm::Alchemy;
        let is_beside = |own: &Label| is_translation || !own.sure && name.contains(&*member.attribute);
        member.column.as_ref().map_or(is_its_key && !member.is_computed, is_beside)
    })
}

/// What becomes of a use of a name that the model does not declare. `how` is what it would be if nothing could give the
/// model that name.
pub(super) fn lacking(eval: &mut Evaluator, model: &Rc<Model>, name: &str, span: Span, how: Unmapped) {
    if is_given(model, name) {
        return;
    }
    let Some(class) = model.class.clone() else {
        // A table has no attributes but its columns.
        if how == Unmapped::Missing && !is_attached(eval, name) {
            read_column(eval, model, Label { sure: model.is_known, ..Label::new(name, span) });
        }
        return;
    };
    let has_member = |eval: &mut Evaluator, name: &Name| {
        eval.own_classes(&class).any(|own| eval.lookup_in(own.scope, name).is_some())
    };
    let how = match how {
        _ if has_member(eval, &name.into()) => return,
        _ if !model.line().all(|owner| owner.lists_columns && !is_among(name, owner.inherits))
            || may_be_beside_a_field(model, name) =>
        {
            if how == Unmapped::Queried && !is_attached(eval, name) {
                return read_column(eval, model, Label { sure: false, ..Label::new(name, span) });
            }
            Unmapped::Inherited
        }
        _ if is_attached(eval, name) || has_member(eval, &"__getattr__".into()) => Unmapped::Doubted,
        Unmapped::Missing if !model.line().all(|owner| owner.is_known) => Unmapped::Read,
        how => how,
    };
    // Where the model defines its table, only a migration that catches old databases up shows what that had.
    let was_added = |table| eval.program.is_attached(&crate::syntax::added_key(table, name));
    let how = match how {
        Unmapped::Read if model.place.name.known_str().is_some_and(was_added) => Unmapped::ReadOfColumn,
        Unmapped::Stored if model.place.name.known_str().is_some_and(was_added) => Unmapped::StoredInColumn,
        how => how,
    };
    note_unmapped(eval, model, name, span, how);
}

/// A name that a query takes for one of the model's fields. `is_sure` that the query is of this model and has the name.
pub(super) fn read_field(eval: &mut Evaluator, model: &Rc<Model>, name: &str, span: Span, is_sure: bool) {
    if !read_member(eval, model, name, span) {
        let is_known = model.line().all(|owner| owner.is_known);
        let how = match (is_sure, is_known) {
            (true, true) => Unmapped::Missing,
            (true, false) if model.orm == Orm::Django => Unmapped::Queried,
            _ => Unmapped::Read,
        };
        lacking(eval, model, name, span, how);
    }
}
