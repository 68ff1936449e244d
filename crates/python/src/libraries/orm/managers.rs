//! Django's managers and query sets that the estate defines. In their methods, `self` is a query of the model.

use std::rc::Rc;

use seamcheck_model::Name;

use super::methods::{is_query_method, query_method};
use super::models::Model;
use super::queries::Query;
use super::{Declaration, note_model_named};
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Expr, ExprKind};
use seamcheck_eval::language::scope::ScopeId;
use seamcheck_eval::machine::hooks::MethodCall;
use seamcheck_eval::machine::value::{ClassValue, Value};

#[derive(Clone, Debug)]
pub(super) struct Manager {
    pub classes: Rc<[Rc<ClassValue>]>,
    /// It has no class that cannot be seen, which might take other keywords or add attributes.
    pub is_known: bool,
}

/// What `Manager()`, `Orders.as_manager()` or `Manager.from_queryset(Orders)()` makes. `None` for anything else.
pub(super) fn declared(eval: &mut Evaluator, scope: ScopeId, attribute: &str, written: &Expr) -> Option<Manager> {
    let (mut pending, mut classes) = (vec![written], Vec::new());
    let (mut is_manager, mut is_known) = (attribute == "objects", true);
    let ExprKind::Call(..) = written.kind else {
        return is_manager.then(|| Manager { classes: [].into(), is_known: false });
    };
    while let Some(expr) = pending.pop() {
        match &expr.kind {
            ExprKind::Call(callee, arguments) => {
                if callee.last_name().is_some_and(|name| name == "from_queryset") {
                    pending.extend(arguments.iter().filter_map(|argument| argument.positional()));
                }
                pending.push(callee);
            }
            ExprKind::Attribute(owner, name, _) if matches!(name.as_str(), "as_manager" | "from_queryset") => {
                pending.push(owner)
            }
            _ => {
                let lineage = match eval.in_scope(scope, expr) {
                    Value::Class(class) => {
                        classes.push(class.clone());
                        eval.lineage(&class)
                    }
                    other => vec![other],
                };
                let is_named = |name: &str| name.ends_with("Manager") || name.ends_with("QuerySet");
                is_manager |= expr.last_name().is_some_and(|name| is_named(name))
                    || lineage.iter().any(|one| matches!(one, Value::External(name) if is_named(name)));
                is_known &= lineage.iter().all(|one| match one {
                    Value::External(name) => name.starts_with("django.") || name.starts_with("typing."),
                    _ => matches!(one, Value::Class(_)),
                });
            }
        }
    }
    is_manager.then(|| Manager { classes: classes.into(), is_known })
}

/// `Order.objects`, or another of its managers.
pub(super) fn query(model: &Rc<Model>, name: &str) -> Option<Query> {
    let declared = super::members::find(model, name).and_then(|(_, member)| member.manager.as_ref());
    if declared.is_none() && !matches!(name, "objects" | "_default_manager" | "_base_manager") {
        return None;
    }
    Some(Query { managers: declared.map(|manager| manager.classes.clone()).unwrap_or_default(), ..Query::of(model) })
}

/// A method that one of a query's managers defines.
pub(super) fn own_method(eval: &mut Evaluator, query: &Query, call: MethodCall) -> Option<Value> {
    let own = |class: &Rc<ClassValue>| eval.class_member(&Value::Class(class.clone()), call.name, call.span);
    let method = query.managers.iter().find_map(own)?;
    // A method that narrows the query and calls the one of its own name means Django's.
    if matches!(&method, Value::Function(own) if eval.stack.iter().any(|callee| callee.symbol == own.function.span)) {
        return None;
    }
    let mut arguments = call.arguments.clone();
    if matches!(&method, Value::Function(own) if !own.function.is_decorated(&["staticmethod"])) {
        arguments.positional.insert(0, call.receiver.clone());
    }
    let result = eval.call(&method, arguments, call.span);
    if !is_query_method(call.name) {
        return Some(result);
    }
    // It stands in for one of Django's, perhaps in a way that was not followed, and may take other keywords too.
    let open = query.with_model(|model| (model.is_known, model.lists_columns) = (false, false));
    query_method(eval, &open, call.name, call.arguments, call.span);
    let is_followed = result.alternatives().all(|(_, one)| one.is::<Declaration>());
    Some(if is_followed { result } else { query_method(eval, query, call.name, &Default::default(), call.span) })
}

/// `self.model` in a manager, and a page's items.
pub(super) fn attribute(query: &Query, name: &Name) -> Option<Value> {
    match name.as_str() {
        "model" => Some(Value::Class(query.subject.as_ref()?.class.clone()?)),
        "items" => Some(query.clone().into()),
        _ => None,
    }
}

/// Runs each method of a model's managers for that model, whether or not any caller is seen.
pub(super) fn run_methods(eval: &mut Evaluator, model: &Rc<Model>) {
    for member in model.members.iter().filter(|member| member.manager.is_some()) {
        let Some(query) = query(model, &member.attribute) else { continue };
        for class in query.managers.iter() {
            for (method, _) in eval.methods(class) {
                if method.function.decorators.is_empty() && !method.function.name.starts_with("__") {
                    note_model_named(eval);
                    let arguments = eval.some_arguments(&method, Some(Declaration::Rows(query.clone()).into()));
                    // Several models may share it, and each use only some of its methods. All use `get_queryset`.
                    let site =
                        if method.function.name == "get_queryset" { class.class.span } else { method.function.span };
                    let run = |eval: &mut Evaluator| eval.enter(&method, arguments, site);
                    eval.undone(|eval| eval.with_own_steps(run));
                }
            }
        }
    }
}
