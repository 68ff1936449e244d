//! A string with holes, whose every piece remembers where it was written.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{FileId, Span};

/// A stretch of a string that is only known at run time.
///
/// Each kind is one private-use character of the text, so that searching, slicing and lexing need no second
/// representation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hole {
    /// Any text at all.
    Any,
    /// One identifier.
    Name,
    /// One literal value.
    Value,
}

impl Hole {
    pub const fn as_char(self) -> char {
        match self {
            Hole::Any => '\u{F8F0}',
            Hole::Name => '\u{F8F1}',
            Hole::Value => '\u{F8F2}',
        }
    }

    pub fn of(c: char) -> Option<Hole> {
        [Hole::Any, Hole::Name, Hole::Value].into_iter().find(|hole| hole.as_char() == c)
    }

    pub fn is_hole(c: char) -> bool {
        Hole::of(c).is_some()
    }

    pub fn is_in(text: &str) -> bool {
        !text.is_ascii() && text.contains(Hole::is_hole)
    }

    /// The text as users see it, with `{}` for each hole.
    pub fn show(text: &str) -> String {
        text.replace(Hole::is_hole, "{}")
    }

    /// Whether some filling of the holes in `pattern` gives `text`.
    pub fn could_be(pattern: &str, text: &str) -> bool {
        let Some((head, pattern)) = pattern.split_once(Hole::is_hole) else { return pattern == text };
        let (middle, tail) = pattern.rsplit_once(Hole::is_hole).unwrap_or(("", pattern));
        let inner = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(tail));
        middle.split(Hole::is_hole).fold(inner, |rest, part| Some(rest?.split_once(part)?.1)).is_some()
    }
}

/// A piece that starts at `at`. Where it is as long as its span, it maps byte for byte. Otherwise (an escape, a
/// hole) all of it stands for all of the span.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Piece {
    at: u32,
    span: Span,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Text {
    /// First, because it tells two texts apart soonest.
    pieces: Vec<Piece>,
    text: String,
    /// It is a driver's object for a piece of SQL, which takes a plain string that is formatted into it as a value.
    pub composed: bool,
}

impl Text {
    pub fn new(text: &str, span: Span) -> Text {
        let mut new = Text { pieces: Vec::with_capacity(1), text: String::with_capacity(text.len()), composed: false };
        new.push(text, span);
        new
    }

    pub fn of_file(file: FileId, text: &str) -> Text {
        Text::new(text, Span::new(file, 0..text.len()))
    }

    pub fn hole(hole: Hole, span: Span) -> Text {
        Text::new(hole.as_char().encode_utf8(&mut [0; 4]), span)
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn has_holes(&self) -> bool {
        Hole::is_in(&self.text)
    }

    /// The text, if all of it is known.
    pub fn known(&self) -> Option<&str> {
        (!self.has_holes()).then_some(&self.text)
    }

    pub fn push(&mut self, text: &str, span: Span) {
        if !text.is_empty() {
            self.pieces.push(Piece { at: self.text.len() as u32, span });
            self.text.push_str(text);
        }
    }

    pub fn append(&mut self, other: &Text) {
        let shift = self.text.len() as u32;
        self.pieces.extend(other.pieces.iter().map(|piece| Piece { at: piece.at + shift, ..*piece }));
        self.text.push_str(&other.text);
        self.composed |= other.composed;
    }

    pub fn append_slice(&mut self, other: &Text, range: Range<usize>) {
        let mut at = range.start;
        while at < range.end {
            let (span, end) = other.piece_span(at..range.end);
            self.push(&other.text[at..end], span);
            at = end;
        }
    }

    pub fn slice(&self, range: Range<usize>) -> Text {
        let mut slice = Text::default();
        slice.append_slice(self, range);
        slice
    }

    pub fn replace(&self, old: &str, new: &Text) -> Text {
        let (mut replaced, mut from) = (Text::default(), 0);
        for (at, _) in self.text.match_indices(old) {
            replaced.append_slice(self, from..at);
            replaced.append(new);
            from = at + old.len();
        }
        replaced.append_slice(self, from..self.text.len());
        replaced
    }

    /// The same letters, each piece in the place that `relocate` gives it.
    pub fn relocated(&self, relocate: impl Fn(&str, Span) -> Span) -> Text {
        let ends = self.pieces.iter().skip(1).map(|next| next.at as usize).chain([self.text.len()]);
        let moved = |(piece, end): (&Piece, usize)| Piece {
            span: relocate(&self.text[piece.at as usize..end], piece.span),
            ..*piece
        };
        Text { pieces: self.pieces.iter().zip(ends).map(moved).collect(), text: self.text.clone(), ..*self }
    }

    /// The same places with other letters, for a change of case that keeps the length.
    pub fn map_ascii(&self, change: fn(&str) -> String) -> Text {
        Text { text: change(&self.text), ..self.clone() }
    }

    /// Where `range` was written: its first piece, as the others may lie anywhere. `None` for an empty text.
    pub fn span(&self, range: Range<usize>) -> Option<Span> {
        let start = self.text.floor_char_boundary(range.start.min(self.text.len().checked_sub(1)?));
        Some(self.piece_span(start..self.text.ceil_char_boundary(range.end.max(start))).0)
    }

    pub fn first_span(&self) -> Option<Span> {
        self.span(0..self.text.len())
    }

    /// Where each piece was written.
    pub fn spans(&self) -> impl DoubleEndedIterator<Item = Span> {
        self.pieces.iter().map(|piece| piece.span)
    }

    /// The span of as much of `range` as lies in one piece, and where that part ends.
    fn piece_span(&self, range: Range<usize>) -> (Span, usize) {
        let index = self.pieces.partition_point(|piece| piece.at as usize <= range.start) - 1;
        let Piece { at, span } = self.pieces[index];
        let piece_end = self.pieces.get(index + 1).map_or(self.text.len(), |next| next.at as usize);
        let end = range.end.min(piece_end);
        if piece_end - at as usize != span.range().len() {
            return (span, end);
        }
        let place = |offset: usize| span.start + offset as u32 - at;
        (Span { file: span.file, start: place(range.start), end: place(end) }, end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span(range: Range<usize>) -> Span {
        Span::new(FileId(0), range)
    }

    #[test]
    fn places_survive_joining_slicing_and_replacing() {
        let mut text = Text::new("SELECT a", span(10..18));
        text.push("\n", span(18..20));
        text.append(&Text::new("FROM $t x", span(50..59)));
        let text = text.replace("$t", &Text::new("orders", span(90..96))).slice(7..22);
        assert_eq!(text.as_str(), "a\nFROM orders x");
        let places = [0..1, 1..2, 7..13, 14..15].map(|range| text.span(range));
        assert_eq!(places, [17..18, 18..20, 90..96, 58..59].map(|range| Some(span(range))));
    }

    #[test]
    fn a_place_never_ends_inside_a_character() {
        assert_eq!(Text::new("%(é)s", span(10..16)).span(0..3), Some(span(10..14)));
    }

    #[test]
    fn a_pattern_matches_what_its_holes_could_become() {
        let pattern = format!("events_{0}_{0}s", Hole::Any.as_char());
        assert!(Hole::could_be(&pattern, "events_2024_days"));
        assert!(!Hole::could_be(&pattern, "events_2024s"));
        assert!(!Hole::could_be("events", "events_2024"));
    }
}
