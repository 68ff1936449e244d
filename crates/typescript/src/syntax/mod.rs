//! Lowers oxc's tree to the IR. A type is erased, but for what it says of a parameter or a field.

mod calls;
mod classes;
mod expr;
mod jsx;
mod modules;
mod objects;
mod patterns;
mod stmt;

use oxc_allocator::Allocator;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{GetSpan, SourceType};
use seamcheck_eval::Module;
use seamcheck_front::{Builder, NESTING_LIMIT};
use seamcheck_model::{FileId, Name, Span};

/// The name of what a module exports as a whole.
pub(crate) const DEFAULT: &str = "default";

/// Some code changes what axios sends or gets.
pub(crate) const INTERCEPTS: &str = "<intercepts>";

/// Some code assigns to the body of a request, or to the method with which a response is sent.
pub(crate) const CHANGES_REQUESTS: &str = "<changes requests>";
pub(crate) const CHANGES_RESPONSES: &str = "<changes responses>";

/// Some code changes the keys of the rows that a driver gives.
pub(crate) const RESPELLS_ROWS: &str = "<respells rows>";

/// The parser recurses with no bound of its own, at most once for each byte.
const STACK_FOR_BYTE: usize = 1024;

struct Lowering<'s> {
    b: Builder<'s>,
    /// `this` is an instance of a class here.
    has_this: bool,
    /// A `catch` around this code gets what it throws, and nothing in it asks for the status of a response.
    is_tried: bool,
    /// The parameters in scope that a caller may leave out.
    optional: Vec<Name>,
}

pub fn parse(file: FileId, path: &str, text: &str) -> Module {
    let mut lowering = Lowering {
        b: Builder::new(file, text, "JavaScript or TypeScript"),
        has_this: false,
        is_tried: false,
        optional: Vec::new(),
    };
    let whole = Span::new(file, 0..text.len());
    if let Some(at) = too_deep(text) {
        let lost = lowering.b.lose(whole, Span::new(file, at..at + 1), "it is nested too deeply");
        return lowering.b.finish(vec![(whole, lost)]);
    }
    let room = (text.len() * STACK_FOR_BYTE).clamp(1 << 20, 1 << 30);
    stacker::maybe_grow(room, room.max(16 << 20), || {
        let allocator = Allocator::default();
        let kind = SourceType::from_path(path).unwrap_or_default().with_unambiguous(true);
        let kind = if kind.is_javascript() { kind.with_jsx(true) } else { kind };
        let options =
            ParseOptions { allow_return_outside_function: true, preserve_parens: false, ..Default::default() };
        let mut parsed = Parser::new(&allocator, text, kind).with_options(options).parse();
        // Most of Flow's types are TypeScript's too.
        if parsed.panicked && kind.is_javascript() {
            let typed = Parser::new(&allocator, text, SourceType::tsx()).with_options(options).parse();
            parsed = if typed.panicked { parsed } else { typed };
        }
        if !parsed.panicked {
            let top = lowering.top_level(&parsed.program.body);
            return lowering.b.finish(top);
        }
        let error = parsed.diagnostics.errors().next();
        let at = error.and_then(|error| Some(error.labels.first()?.offset() as usize)).unwrap_or(0);
        let at = text.floor_char_boundary(at.min(text.trim_end().len().saturating_sub(1)));
        let why = error.map_or("invalid syntax", |error| &error.message);
        let lost = lowering.b.lose(whole, Span::new(file, at..text.ceil_char_boundary(at + 1)), why);
        lowering.b.finish(vec![(whole, lost)])
    })
}

/// The place of a bracket that is inside too many others. Those in strings count too, but they mostly pair up.
fn too_deep(text: &str) -> Option<usize> {
    let mut depth = 0usize;
    text.bytes().position(|byte| {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > 2 * NESTING_LIMIT
    })
}

impl Lowering<'_> {
    fn span(&self, node: &impl GetSpan) -> Span {
        let own = node.span();
        Span { file: self.b.file, start: own.start, end: own.end }
    }
}
