//! Diagnostics in the manner of rustc's.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use seamcheck_model::{Related, Sources, Span};

use crate::causes::Notes;
use crate::printable;

/// Further places are counted, not shown.
const MOST_RELATED: usize = 4;

pub(crate) struct Diagnostic<'a> {
    pub level: Level<'static>,
    pub id: Option<&'a str>,
    pub message: &'a str,
    pub span: Span,
    pub label: &'a str,
    pub related: &'a [Related],
    pub help: Option<&'a str>,
    pub grounds: Notes,
    /// The list of places, if there are several.
    pub places: Option<String>,
}

/// The first line of a span, with the span marked.
fn excerpt<'s>(
    sources: &'s Sources,
    span: Span,
    kind: AnnotationKind,
    label: &str,
) -> Snippet<'s, annotate_snippets::Annotation<'s>> {
    let number = sources.line(span);
    let line = sources.shown_line(span);
    let within = |offset: u32| (offset.clamp(line.start, line.end) - line.start) as usize;
    Snippet::source(&sources.text(span.file)[line.range()])
        .line_start(number as usize)
        .path(printable(sources.path(span.file)))
        .fold(false)
        .annotation(
            kind.span(within(span.start)..within(span.end))
                .label(Some(printable(label)).filter(|label| !label.is_empty())),
        )
}

impl Diagnostic<'_> {
    pub fn render(self, sources: &Sources) -> String {
        let mut title = self.level.primary_title(printable(self.message));
        if let Some(id) = self.id {
            title = title.id(id);
        }
        let mut group =
            Group::with_title(title).element(excerpt(sources, self.span, AnnotationKind::Primary, self.label));
        group = group.elements(
            self.related
                .iter()
                .take(MOST_RELATED)
                .map(|related| excerpt(sources, related.span, AnnotationKind::Context, &related.label)),
        );
        if self.related.len() > MOST_RELATED {
            group =
                group.element(Level::NOTE.message(format!("and {} more places", self.related.len() - MOST_RELATED)));
        }
        let notes = self.places.into_iter().chain(self.grounds.notes);
        let helps = self.help.map(printable).into_iter().chain(self.grounds.helps);
        group = group.elements(notes.map(|note| Level::NOTE.message(note)));
        group = group.elements(helps.map(|help| Level::HELP.message(help)));
        Renderer::styled().render(&[group]) + "\n\n"
    }
}

/// An error at a place in a file that is not one of the estate's sources.
pub fn error_in_file(path: &str, text: &str, at: Range<usize>, message: &str, help: Option<&str>) -> String {
    let mut sources = Sources::default();
    let span = Span::new(sources.insert(path, text), at);
    let grounds = Notes::default();
    Diagnostic { level: Level::ERROR, id: None, message, span, label: "", related: &[], help, grounds, places: None }
        .render(&sources)
        .trim_end()
        .to_owned()
}
