//! Looking at the decorators on a function: the one that gives it to a framework, and what the others do to it.

use std::cell::RefCell;

use seamcheck_model::{Name, Shape, Span};

use super::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::calls::builds::{BODY, STATUS};
use seamcheck_eval::ir::{Expr, ExprKind};
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::decisions::{When, compatible};
use seamcheck_eval::machine::hooks::{Hooks, LibraryValue};
use seamcheck_eval::machine::value::{Closure, Record, Value};

/// The libraries' decorators that hand on a function's arguments and its result as they are.
const TRANSPARENT: Listed = Listed(
    "wraps cache lru_cache staticmethod classmethod no_type_check override retry on_exception provide_session atomic \
     login_required jwt_required auth_required roles_required cross_origin swag_from limit ratelimit exempt cached memoize \
     inject_lambda_context capture_lambda_handler capture_method log_metrics datadog_lambda_wrapper",
);

pub(super) fn add_hooks(hooks: &mut Hooks) {
    hooks.call.push(call_probe);
}

/// A decorator that is not the estate's own.
pub(super) struct Decorator<'d> {
    /// The last part of its name, as the source has it.
    pub name: &'d Name,
    pub callee: Value,
    /// For `app.route`, the app.
    pub owner: Option<(Value, Option<&'d Name>)>,
    pub arguments: Arguments,
    written: &'d Expr,
}

impl<'d> Decorator<'d> {
    /// Finds out what a decorator is. Its arguments are left for [`Self::with_arguments`], since most are not wanted.
    pub fn of(eval: &mut Evaluator, closure: &Closure, written: &'d Expr) -> Option<Self> {
        let callee = if let ExprKind::Call(callee, _) = &written.kind { callee } else { written };
        let name = callee.last_name()?;
        let (callee, owner) = in_outer_scope(eval, closure, |eval| match &callee.kind {
            ExprKind::Attribute(owner, _, span) => {
                let value = eval.expr(owner);
                (eval.attribute(&value, name, *span), Some((value, owner.last_name())))
            }
            _ => (eval.expr(callee), None),
        });
        Some(Decorator { name, callee, owner, arguments: Arguments::default(), written })
    }

    pub fn with_arguments(mut self, eval: &mut Evaluator, closure: &Closure) -> Self {
        if let ExprKind::Call(_, arguments) = &self.written.kind {
            self.arguments = in_outer_scope(eval, closure, |eval| eval.arguments(arguments));
        }
        self
    }

    /// Whether it is the member of a package that has this name, whatever it was imported as.
    pub fn is(&self, package: &str, name: &str) -> bool {
        let Value::External(own) = &self.callee else { return false };
        own.split('.').next() == Some(package) && own.rsplit('.').next() == Some(name)
    }

    pub fn span(&self) -> Span {
        self.written.span
    }

    /// The other decorators of its function.
    pub fn others<'c>(&self, closure: &'c Closure) -> impl Iterator<Item = &'c Expr> + use<'c> {
        let own = self.written.span;
        closure.function.decorators.iter().filter(move |other| other.span != own)
    }
}

pub(super) fn in_outer_scope<T>(eval: &mut Evaluator, closure: &Closure, run: impl FnOnce(&mut Evaluator) -> T) -> T {
    eval.within(closure.outer_scope(), |eval| eval.quietly(run))
}

/// The first of a function's decorators of which `choose` makes something.
pub(super) fn find_decorator<'d, T>(
    eval: &mut Evaluator,
    closure: &'d Closure,
    mut choose: impl FnMut(&mut Evaluator, &Decorator) -> Option<T>,
) -> Option<(Decorator<'d>, T)> {
    for written in &closure.function.decorators {
        if let Some(decorator) = Decorator::of(eval, closure, written)
            && let Some(chosen) = choose(eval, &decorator)
        {
            return Some((decorator.with_arguments(eval, closure), chosen));
        }
    }
    None
}

/// What is known to pass unchanged between a framework and a function, through the decorators that stand between them.
#[derive(Clone, Copy)]
pub(super) struct Wrapping {
    pub keeps_arguments: bool,
    pub keeps_result: bool,
}

impl Wrapping {
    pub fn of<'e>(eval: &mut Evaluator, closure: &Closure, decorators: impl IntoIterator<Item = &'e Expr>) -> Self {
        let mut all = Wrapping { keeps_arguments: true, keeps_result: true };
        for decorator in decorators {
            let tried = in_outer_scope(eval, closure, |eval| {
                eval.with_own_steps(|eval| eval.arm(&[], |eval| try_out(eval, decorator)).0)
            });
            let is_listed = decorator.last_name().is_some_and(|name| TRANSPARENT.has(name));
            all.keeps_arguments &= tried.map_or(is_listed, |own| own.keeps_arguments);
            all.keeps_result &= tried.map_or(is_listed, |own| own.keeps_result);
        }
        all
    }
}

/// A function that stands in for a decorated one. It is handed one empty dict, and returns another.
#[derive(Debug)]
struct Probe {
    argument: Value,
    result: Value,
    /// For each call of it, the choices that led there and whether its argument arrived as it was.
    calls: RefCell<Vec<(When, bool)>>,
}

impl LibraryValue for Probe {}

fn is_untouched(eval: &Evaluator, value: &Value, dict: &Value) -> bool {
    value.same(dict) && eval.record(dict).is_some_and(|record| record.entries.is_empty() && record.open.is_none())
}

/// A wrapper may make a response of the result, to set its headers. The probe's dict stands at its decorator.
fn is_response_of_probe(eval: &Evaluator, value: &Value, decorator: Span) -> bool {
    let Some(Value::Encoded(body)) = eval.slot(value, BODY) else { return false };
    matches!(&*body, Shape::Record { span, keys, open: None, .. } if *span == decorator && keys.is_empty())
        && matches!(eval.slot(value, STATUS), Some(Value::Int(200)))
}

fn call_probe(eval: &mut Evaluator, callee: &Value, arguments: &mut Arguments, _: Span) -> Option<Value> {
    let probe = callee.of::<Probe>()?;
    let is_kept = arguments.positional.first().is_some_and(|first| is_untouched(eval, first, &probe.argument));
    probe.calls.borrow_mut().push((eval.context.path.clone(), is_kept));
    Some(probe.result.clone())
}

/// Puts a decorator on a probe and calls the outcome. `None` if the call is not seen to reach the probe.
fn try_out(eval: &mut Evaluator, decorator: &Expr) -> Option<Wrapping> {
    let span = decorator.span;
    let [argument, result] = [(); 2].map(|()| eval.new_record(Record::new(span)));
    let function = Value::from(Probe { argument, result, calls: RefCell::default() });
    let probe = function.of::<Probe>()?;
    let decorator = eval.expr(decorator);
    let wrapper = eval.call(&decorator, Arguments::of([function.clone()]), span);
    let returned = eval.call(&wrapper, Arguments { open: true, ..Arguments::of([probe.argument.clone()]) }, span);
    let calls = probe.calls.take();
    if calls.is_empty() {
        return None;
    }
    // What the wrapper returns without calling the function, such as a refusal, is not made from the result.
    let after_call = returned
        .alternatives()
        .filter(|(when, value)| !value.is_absent() && calls.iter().any(|(path, _)| compatible(path, when)));
    let kept: Vec<bool> = after_call
        .map(|(_, value)| is_untouched(eval, value, &probe.result) || is_response_of_probe(eval, value, span))
        .collect();
    Some(Wrapping {
        keeps_arguments: calls.iter().all(|(_, is_kept)| *is_kept),
        keeps_result: !kept.is_empty() && !kept.contains(&false),
    })
}
