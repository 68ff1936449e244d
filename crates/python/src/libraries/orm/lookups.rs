//! Django's names for fields: `customer__name__startswith`, as a keyword or a string, and in `Q`, `F` and functions.

use std::rc::Rc;

use seamcheck_model::Span;
use seamcheck_model::frame::Label;

use super::members::{read_field, related};
use super::models::Model;
use super::{Declaration, Orm};
use crate::libraries::labels::{label_of, leaves_of};
use crate::libraries::listed::is_among;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::budget::Bound;
use seamcheck_eval::machine::hooks::Operation;
use seamcheck_eval::machine::value::Value;

/// What may follow a relation and be no field of the model that it leads to.
const OPERATORS: &str = "exact iexact in isnull gt gte lt lte ne range contains icontains startswith istartswith \
    endswith iendswith regex iregex count sum avg min max";
/// The expressions whose first argument names a field if it is a string, and those in which each does.
const TAKE_ONE: &str = "F KT Sum Count Avg Min Max StdDev Variance ArrayAgg StringAgg JSONBAgg BoolAnd BoolOr Lower Upper \
    Length Trim Abs Round Cast Substr Left Right Trunc TruncDate TruncDay TruncWeek TruncMonth TruncYear TruncHour \
    Extract ExtractYear ExtractMonth ExtractDay";
const TAKE_ALL: &str = "Coalesce Concat Greatest Least NullIf";
/// Those that only hold others.
const HOLD: &str = "Case ExpressionWrapper";

/// Reads each field on the way of one lookup. `call` is the place that is handed it.
pub(super) fn read_path(eval: &mut Evaluator, model: &Rc<Model>, path: &Label, call: Span, is_sure: bool) {
    let is_spelled = path.span.range().len() == path.name.len();
    let is_sure = is_sure && path.sure && call.contains(path.span);
    let bare = path.name.trim_start_matches(['-', '^', '=', '@', '$']);
    let (mut model, mut start) = (model.clone(), path.span.start + (path.name.len() - bare.len()) as u32);
    for (index, step) in bare.split("__").enumerate() {
        let at = if is_spelled { Span { start, end: start + step.len() as u32, ..path.span } } else { call };
        if step.is_empty()
            || step.contains(['.', ' ', '('])
            || index > 0 && is_among(step, OPERATORS) && super::members::find(&model, step).is_none()
        {
            return;
        }
        let next = if model.orm == Orm::Django { related(eval, &model, step) } else { None };
        let is_back = next.is_some() && super::members::find(&model, step).is_none();
        if !is_back {
            read_field(eval, &model, step, at, is_sure);
        }
        let Some((next, _)) = next else {
            let mut keys = Vec::new();
            for key in bare.split("__").skip(index + 1).filter(|_| model.orm == Orm::Django && path.sure) {
                start += keys.last().map_or(step, |(last, _): &(&str, Span)| *last).len() as u32 + 2;
                keys.push((
                    key,
                    if is_spelled { Span { start, end: start + key.len() as u32, ..path.span } } else { call },
                ));
            }
            return super::documents::read_lookup(eval, &model, step, &keys);
        };
        (model, start) = (next, at.end + 2);
    }
}

/// Reads each string in a value that may be a list of them.
pub(super) fn read_names(eval: &mut Evaluator, model: &Rc<Model>, names: &Value, call: Span, is_sure: bool) {
    for (name, is_there) in leaves_of(eval, names, call) {
        if let Some(label) = label_of(eval, &name) {
            read_path(eval, model, &label, call, is_sure && is_there);
        }
    }
}

fn paths_in(value: &Value) -> impl Iterator<Item = &Label> {
    value
        .alternatives()
        .flat_map(|(_, one)| if let Some(Declaration::Lookups(paths)) = one.of() { &paths[..] } else { &[] })
}

/// Reads the fields that the expressions among some arguments name.
pub(super) fn read_expressions(
    eval: &mut Evaluator,
    model: &Rc<Model>,
    arguments: &Arguments,
    call: Span,
    is_sure: bool,
) {
    for path in arguments.all().flat_map(paths_in) {
        read_path(eval, model, path, call, is_sure);
    }
}

fn lookups<'l>(paths: impl Iterator<Item = &'l Label>) -> Value {
    let mut distinct: Vec<Label> = Vec::new();
    for path in paths {
        if !distinct.contains(path) && !Bound::ExpressionColumns.is_reached(distinct.len()) {
            distinct.push(path.clone());
        }
    }
    Declaration::Lookups(distinct.into()).into()
}

/// One of the expressions of `django.db.models`, by the last part of its name.
pub(super) fn expression(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    let strings = match name {
        _ if is_among(name, TAKE_ONE) => 1,
        _ if is_among(name, TAKE_ALL) => usize::MAX,
        _ if matches!(name, "Q" | "When") || is_among(name, HOLD) => 0,
        _ => return None,
    };
    let mut paths = Vec::from_iter(arguments.positional.iter().take(strings).filter_map(|one| label_of(eval, one)));
    if matches!(name, "Q" | "When") {
        let keywords = arguments.keywords.iter().filter(|(name, ..)| name != "then" && !name.starts_with('_'));
        paths.extend(keywords.map(|(name, at, _)| Label::new(name.clone(), *at)));
    }
    for argument in arguments.all() {
        eval.note_spread(argument, span);
    }
    Some(lookups(paths.iter().chain(arguments.all().flat_map(paths_in))))
}

/// `Q(…) | ~Q(…)`, and `F("count") + 1`.
pub(super) fn combine(_: &mut Evaluator, operation: Operation, operands: &[&Value]) -> Option<Value> {
    let mut paths = operands.iter().flat_map(|operand| paths_in(operand)).peekable();
    (matches!(operation, Operation::Binary(_) | Operation::Other) && paths.peek().is_some()).then(|| lookups(paths))
}
