//! Steps through the tokens of one statement.

use super::lex::Token;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'t, 'a> {
    pub rest: &'t [Token<'a>],
}

impl<'t, 'a> Cursor<'t, 'a> {
    pub fn new(tokens: &'t [Token<'a>]) -> Self {
        Cursor { rest: tokens }
    }

    pub fn peek(&self) -> Option<&'t Token<'a>> {
        self.rest.first()
    }

    pub fn take(&mut self) -> Option<&'t Token<'a>> {
        self.rest.split_off_first()
    }

    /// Whether the next token is one of `words`.
    pub fn at(&self, words: &str) -> bool {
        self.peek().is_some_and(|token| token.is_any(words))
    }

    /// Takes the next token if it is one of `words`.
    pub fn eat_any(&mut self, words: &str) -> bool {
        self.at(words) && self.take().is_some()
    }

    /// Takes all the words of `phrase`, or none.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let mut ahead = *self;
        let found = phrase.split(' ').all(|word| ahead.take().is_some_and(|token| token.is(word)));
        if found {
            *self = ahead;
        }
        found
    }

    /// Takes a parenthesized group and gives what is inside.
    pub fn group(&mut self) -> Option<&'t [Token<'a>]> {
        let inner = self.rest.get(1..).filter(|_| self.at("("))?;
        let close = find(inner, |token| token.is(")"))?;
        self.rest = &inner[close + 1..];
        Some(&inner[..close])
    }

    /// Takes tokens up to the first of `words` that is not nested, or else all of them.
    pub fn until(&mut self, words: &str) -> &'t [Token<'a>] {
        let (taken, rest) = self.rest.split_at(find(self.rest, |token| token.is_any(words)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// Moves past the first unnested `phrase`, if there is one.
    pub fn skip_past(&mut self, phrase: &str) -> bool {
        let mut ahead = *self;
        while ahead.peek().is_some() {
            if ahead.eat(phrase) {
                *self = ahead;
                return true;
            }
            // All that follows a parenthesis which is never closed is nested.
            if ahead.group().is_none() && ahead.take().is_some_and(|token| token.is("(")) {
                return false;
            }
        }
        false
    }

    /// Whether the token that far ahead is one of `words`.
    pub fn has_at(&self, ahead: usize, words: &str) -> bool {
        self.rest.get(ahead).is_some_and(|token| token.is_any(words))
    }

    pub fn has(mut self, phrase: &str) -> bool {
        self.skip_past(phrase)
    }
}

/// The index of the first wanted token that is outside all brackets and CASE expressions.
pub(super) fn find(tokens: &[Token], wanted: impl Fn(&Token) -> bool) -> Option<usize> {
    let (mut brackets, mut cases) = (0usize, 0usize);
    tokens.iter().position(|token| {
        let found = brackets == 0 && cases == 0 && wanted(token);
        match token.text {
            "(" | "[" => brackets += 1,
            ")" | "]" => brackets = brackets.saturating_sub(1),
            _ if brackets == 0 && token.is("case") => cases += 1,
            _ if brackets == 0 && token.is("end") => cases = cases.saturating_sub(1),
            _ => {}
        }
        found
    })
}

/// The non-empty parts between unnested separators.
pub(super) fn parts<'t, 'a>(tokens: &'t [Token<'a>], separator: &'static str) -> impl Iterator<Item = &'t [Token<'a>]> {
    let mut cursor = Cursor::new(tokens);
    std::iter::from_fn(move || {
        cursor.peek()?;
        let part = cursor.until(separator);
        cursor.take();
        Some(part)
    })
    .filter(|part| !part.is_empty())
}
