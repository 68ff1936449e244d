//! A frame as a value, and the steps that make one from another.

use seamcheck_model::facts::Symbol;
use seamcheck_model::frame::{Library, Node, Step};
use seamcheck_model::{Cause, Doubt, Span};

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::value::{Object, Value};
use seamcheck_eval::seams::received::{Handle, Received};

/// The slot in which a frame's object keeps its [`Handle`], or alternatives of it. pandas changes frames in place.
pub(super) const FRAME: &str = "<frame>";

/// For each frame, the entry that made it.
#[derive(Default)]
struct Makers(Vec<Option<Symbol>>);

pub(super) fn untold(why: impl Into<std::sync::Arc<str>>, span: Span) -> Doubt {
    Doubt::new(Cause::Open, why).at(span)
}

pub(super) fn new_node(eval: &mut Evaluator, library: Library, step: Step, inputs: &[Handle], span: Span) -> Handle {
    let inputs = inputs.iter().map(|input| input.id).collect();
    let entry = eval.entry_symbol();
    eval.state_mut::<Makers>().0.push(entry);
    Handle { id: eval.recorder.frame(Node { span, library, step, inputs }), library }
}

pub(super) fn after_step(eval: &mut Evaluator, frame: Handle, step: Step, span: Span) -> Handle {
    new_node(eval, frame.library, step, &[frame], span)
}

/// A frame of which nothing is known, not even that it has to do with a seam.
pub(super) fn any_frame(eval: &mut Evaluator, library: Library, span: Span) -> Handle {
    new_node(eval, library, Step::Opaque(untold("where the frame comes from cannot be told", span)), &[], span)
}

pub(super) fn one_of(eval: &mut Evaluator, library: Library, frames: &[Handle], span: Span) -> Handle {
    match frames {
        [] => any_frame(eval, library, span),
        [only] => *only,
        _ => new_node(eval, library, Step::Either, frames, span),
    }
}

pub(super) fn new_frame(eval: &mut Evaluator, frame: Handle) -> Value {
    let attributes = vec![(FRAME.into(), frame.into())];
    eval.new_object(Object { library_type: Some("frames.Frame".into()), attributes, class: None })
}

pub(super) fn frame_after(eval: &mut Evaluator, frame: Handle, step: Step, span: Span) -> Value {
    let frame = after_step(eval, frame, step, span);
    new_frame(eval, frame)
}

fn frame_slot(eval: &Evaluator, value: &Value) -> Option<Value> {
    if let Value::Ref(_) = value { eval.slot(value, FRAME) } else { None }
}

/// Whether a value is a frame, on each branch on which anything is known of it.
pub(super) fn is_frame(eval: &Evaluator, value: &Value) -> bool {
    let mut known = value.alternatives().filter(|(_, one)| !matches!(one, Value::None | Value::Unknown(_))).peekable();
    !eval.recorder.facts().frames.is_empty()
        && known.peek().is_some()
        && known.all(|(_, one)| frame_slot(eval, one).is_some())
}

/// The frame that a value is. Its alternatives become one, so that a chain of branches does not multiply them.
pub(super) fn frame_of(eval: &mut Evaluator, value: &Value, span: Span) -> Option<Handle> {
    if !is_frame(eval, value) {
        return None;
    }
    let (mut frames, mut has_unknown) = (Vec::<Handle>::new(), false);
    let is_possible = |(when, _): &(&[_], &Value)| eval.is_possible(when);
    for (_, one) in value.alternatives().filter(is_possible).filter(|(_, one)| !one.is_absent()) {
        for (_, state) in frame_slot(eval, one).unwrap_or(Value::ANONYMOUS).alternatives().filter(is_possible) {
            match state.of() {
                Some(frame) if frames.contains(frame) => {}
                Some(frame) => frames.push(*frame),
                None => has_unknown = true,
            }
        }
    }
    // An empty frame beside a full one stands for "no rows", which the code goes on to test for.
    let is_full = |frame: &Handle| eval.recorder.facts().frames[frame.id.0 as usize].step != Step::Empty;
    if frames.iter().any(is_full) {
        frames.retain(is_full);
    }
    let library = frames.first()?.library;
    let (entry, Makers(makers)) = (eval.entry_symbol(), eval.state()?);
    let is_shared = frames.iter().any(|frame| makers[frame.id.0 as usize] != entry);
    if has_unknown || frames.iter().any(|frame| frame.library != library) {
        frames.push(any_frame(eval, library, span));
    }
    let frame = if let [only] = frames[..] { only } else { new_node(eval, library, Step::Either, &frames, span) };
    let is_exposed = is_shared && library == Library::Pandas;
    Some(if is_exposed {
        after_step(eval, frame, Step::Open(untold("other functions may change the frame", span)), span)
    } else {
        frame
    })
}

pub(super) fn change_frame(eval: &mut Evaluator, value: &Value, frame: Handle) {
    for (_, one) in value.alternatives().filter(|(_, one)| matches!(one, Value::Ref(_))) {
        eval.change_object(one, |object| object.set(FRAME, frame.into()));
    }
}

pub(super) fn frame_row(eval: &mut Evaluator, frame: Handle, span: Span) -> Value {
    let (route, path) = (eval.call_path(span), eval.context.path.clone());
    let source = eval.inbox.add(Received { frame: Some(frame), ..Received::new(route, path) });
    eval.whole_of(source, span)
}

pub(super) fn frame_rows(eval: &mut Evaluator, frame: Handle, span: Span) -> Value {
    let row = frame_row(eval, frame, span);
    eval.list_of(row)
}
