//! Django's own `User`. It is not in the estate, but the models that lead back to it are.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use seamcheck_model::{Name, Span};

use super::members::back_from;
use super::methods::query_method;
use super::models::Model;
use super::queries::Query;
use super::{Declaration, Orm, Place};
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::unknowns::UnknownId;
use seamcheck_eval::machine::value::Value;

pub(super) const NAME: &str = "User";
const CLASS: &str = "django.contrib.auth.models.User";

/// The fields of the classes from which a model of users derives.
pub(super) const FIELDS: &str = "password last_login is_superuser groups user_permissions username first_name last_name \
    email is_staff is_active date_joined";

pub(super) fn is_base(name: &str) -> bool {
    let bases = ["AbstractUser", "AbstractBaseUser", "PermissionsMixin"];
    name.starts_with("django.contrib.auth.") && name.rsplit('.').next().is_some_and(|last| bases.contains(&last))
}

/// The unknown values that are users.
#[derive(Default)]
struct Users(FxHashSet<UnknownId>);

fn noted(eval: &mut Evaluator, user: Value) -> Value {
    eval.state_mut::<Users>().0.extend(user.identity());
    user
}

pub(super) fn any(eval: &mut Evaluator) -> Value {
    let user = eval.unknown();
    noted(eval, user)
}

pub(super) fn is_class(value: &Value) -> bool {
    matches!(value, Value::External(name) if name == CLASS)
}

pub(super) fn model() -> Rc<Model> {
    Rc::new(Model { is_user: true, ..Model::new(Orm::Django, Place { schema: Value::Unset, name: Value::Unset }) })
}

/// A method of `User.objects`, by its dotted name.
pub(super) fn manager_method(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    let method = name.strip_prefix(CLASS)?.strip_prefix(".objects.")?;
    Some(query_method(eval, &Query::of(&model()), method, arguments, span))
}

/// `hint` is what the source calls the owner.
pub(super) fn attribute(eval: &mut Evaluator, owner: UnknownId, name: &Name, hint: Option<&Name>) -> Option<Value> {
    if name == "user" && hint.is_some_and(|hint| hint == "request") {
        let user = eval.unknowns.attribute(owner, name);
        noted(eval, user);
    }
    eval.state::<Users>().filter(|users| users.0.contains(&owner))?;
    let (model, _) = back_from(eval, NAME, name).filter(|(model, _)| model.orm == Orm::Django)?;
    Some(Declaration::Related(model).into())
}
