//! The lists in which a library's model says what it understands. What is on none opens all that it could affect.
//!
//! Data frames have signatures of their own, in `queries/frames.toml`, which also list the values that are understood.

pub(super) use seamcheck_model::words::is_among;

use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::value::Value;

/// Names, with spaces between them.
#[derive(Clone, Copy)]
pub(super) struct Listed(pub &'static str);

impl Listed {
    pub fn has(self, name: &str) -> bool {
        is_among(name, self.0)
    }

    /// Whether a call is known to have at most `positional` arguments by position, and no keyword but these.
    pub fn covers(self, arguments: &Arguments, positional: usize) -> bool {
        !arguments.open
            && arguments.positional.len() <= positional
            && arguments.keywords.iter().all(|(name, ..)| self.has(name))
    }
}

/// The parameters that are understood, as Python writes them but for the commas: `"name type_ * schema"`. Those before
/// the `*` may be given by position, and `*columns` takes any number more.
#[derive(Clone, Copy)]
pub(super) struct Signature(pub &'static str);

/// A call's arguments, under the names of its parameters.
#[derive(Clone, Copy)]
pub(super) struct Given<'a> {
    signature: Signature,
    arguments: &'a Arguments,
}

impl Signature {
    pub fn bind(self, arguments: &Arguments) -> Given<'_> {
        Given { signature: self, arguments }
    }

    fn positional(self) -> impl Iterator<Item = &'static str> {
        self.0.split_ascii_whitespace().take_while(|name| !name.starts_with('*'))
    }
}

impl<'a> Given<'a> {
    pub fn get(&self, name: &str) -> Value {
        self.arguments.given(self.signature.positional().position(|own| own == name).unwrap_or(usize::MAX), name)
    }

    pub fn has(&self, name: &str) -> bool {
        !self.get(name).is_absent()
    }

    /// The arguments by position that have no parameter of their own.
    pub fn rest(&self) -> &'a [Value] {
        self.arguments.positional.get(self.signature.positional().count()..).unwrap_or_default()
    }

    pub fn is_understood(&self) -> bool {
        self.is_understood_with("")
    }

    /// The same, where several signatures share `more` keywords.
    pub fn is_understood_with(&self, more: &str) -> bool {
        let takes_rest =
            || self.signature.0.split_ascii_whitespace().any(|name| name.len() > 1 && name.starts_with('*'));
        !self.arguments.open
            && (self.rest().is_empty() || takes_rest())
            && self.arguments.keywords.iter().all(|(name, ..)| is_among(name, self.signature.0) || is_among(name, more))
    }
}
