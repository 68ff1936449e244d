//! LookML's syntax: `key: value`, `key: name { … }`, `key: [a, b]` and `sql: … ;;`.

use seamcheck_model::{FileId, Problem, Span};

/// Blocks and lists inside one another.
const MOST_NESTING: usize = 64;

/// One parameter. A list's items are entries with no key.
#[derive(Clone)]
pub(super) struct Entry<'t> {
    pub key: &'t str,
    /// A name, the inside of a string, or SQL. It is empty for a list, and for a block that has no name.
    pub value: &'t str,
    pub span: Span,
    pub inner: Vec<Entry<'t>>,
}

impl<'t> Entry<'t> {
    pub fn get(&self, key: &str) -> Option<&Entry<'t>> {
        self.inner.iter().rfind(|entry| entry.key == key)
    }

    pub fn all(&self, key: &str) -> impl Iterator<Item = &Entry<'t>> {
        self.inner.iter().filter(move |entry| entry.key == key)
    }

    pub fn says(&self, key: &str, value: &str) -> bool {
        self.get(key).is_some_and(|entry| entry.value == value)
    }
}

struct Parser<'t> {
    file: FileId,
    text: &'t str,
    at: usize,
}

/// The whole file, as a block.
pub(super) fn parse(file: FileId, text: &str) -> Result<Entry<'_>, Problem> {
    let inner = Parser { file, text, at: 0 }.entries(None, 0)?;
    Ok(Entry { key: "", value: "", span: Span::new(file, 0..0), inner })
}

fn takes_code(key: &str) -> bool {
    key.starts_with("sql") && key != "sql_create_type"
        || key.ends_with("_sql")
        || key.starts_with("expression")
        || key == "html"
}

impl<'t> Parser<'t> {
    fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    fn error(&self, at: usize, why: &str) -> Problem {
        Problem { span: Span::new(self.file, at..at), message: format!("this is not LookML: {why}"), internal: false }
    }

    fn skip_space(&mut self) {
        loop {
            self.at = self.text.len() - self.rest().trim_start().len();
            if !self.rest().starts_with('#') {
                return;
            }
            self.at += self.rest().find('\n').unwrap_or(self.rest().len());
        }
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.skip_space();
        let is_there = self.rest().starts_with(symbol);
        self.at += usize::from(is_there);
        is_there
    }

    fn take(&mut self, length: usize) -> (&'t str, Span) {
        let (text, start) = (&self.rest()[..length], self.at);
        self.at += length;
        (text, Span::new(self.file, start..self.at))
    }

    /// A bare word or a string. It is empty where there is neither.
    fn word(&mut self) -> Result<(&'t str, Span), Problem> {
        if !self.eat('"') {
            let ends = |c: char| c.is_whitespace() || ":{}[],#\"".contains(c);
            return Ok(self.take(self.rest().find(ends).unwrap_or(self.rest().len())));
        }
        let mut is_escaped = false;
        let is_end = |c: char| {
            !std::mem::replace(&mut is_escaped, false) && {
                is_escaped = c == '\\';
                c == '"'
            }
        };
        let length = self.rest().find(is_end).ok_or_else(|| self.error(self.at - 1, "this string is never closed"))?;
        let string = self.take(length);
        self.at += 1;
        Ok(string)
    }

    /// Those up to `close`, or to the end of the file.
    fn entries(&mut self, close: Option<char>, depth: usize) -> Result<Vec<Entry<'t>>, Problem> {
        let (start, mut entries) = (self.at.saturating_sub(1), Vec::new());
        if depth > MOST_NESTING {
            return Err(self.error(start, "this is nested too deeply"));
        }
        loop {
            while self.eat(',') {}
            match close {
                Some(close) if self.eat(close) => return Ok(entries),
                Some(_) if self.rest().is_empty() => return Err(self.error(start, "this bracket is never closed")),
                None if self.rest().is_empty() => return Ok(entries),
                _ => entries.push(self.entry(close == Some(']'), depth)?),
            }
        }
    }

    fn entry(&mut self, is_item: bool, depth: usize) -> Result<Entry<'t>, Problem> {
        let (start, (key, span)) = (self.at, self.word()?);
        if self.at == start {
            return Err(self.error(start, "a parameter's name is missing here"));
        } else if !self.eat(':') {
            let item = Entry { key: "", value: key, span, inner: Vec::new() };
            return if is_item { Ok(item) } else { Err(self.error(start, &format!("`{key}` needs a `:` after it"))) };
        } else if takes_code(key) && !is_item {
            let length =
                self.rest().find(";;").ok_or_else(|| self.error(start, &format!("`{key}` needs `;;` at its end")))?;
            let code = &self.rest()[..length];
            self.at += code.len() - code.trim_start().len();
            let (value, span) = self.take(code.trim().len());
            self.at += self.rest().find(";;").map_or(0, |end| end + 2);
            return Ok(Entry { key, value, span, inner: Vec::new() });
        }
        let (value, span) = self.word()?;
        let close = [('{', '}'), ('[', ']')].into_iter().find(|(open, _)| self.eat(*open)).map(|(_, close)| close);
        let inner = if close.is_some() { self.entries(close, depth + 1)? } else { Vec::new() };
        Ok(Entry { key, value, span, inner })
    }
}
