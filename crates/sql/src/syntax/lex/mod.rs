//! Cuts SQL into tokens. It never fails, and knows the things that SQL is wrapped in: placeholders, holes, Jinja,
//! psql commands, COPY data and the undo sections of migrations.

use seamcheck_model::Hole;

use crate::dialect::{Grammar, Profile, is_among};

mod clients;
mod rows;
mod sections;
mod warehouses;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    Word,
    /// A word that is partly or wholly a hole or a template expression.
    Template,
    QuotedName,
    String,
    Number,
    /// A bound value, in any driver's style.
    Parameter,
    Symbol,
    /// A quote or comment that is never closed, and all that follows it.
    Unclosed,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub at: usize,
}

impl<'a> Token<'a> {
    /// Whether this is the given keyword or symbol.
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::Symbol) && self.text.eq_ignore_ascii_case(text)
    }

    /// Whether this is one of the space-separated keywords or symbols.
    pub fn is_any(&self, words: &str) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::Symbol) && is_among(self.text, words)
    }

    pub fn is_name(&self) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::Template | TokenKind::QuotedName)
    }

    pub fn end(&self) -> usize {
        self.at + self.text.len()
    }

    /// A token that is not in the text, placed where this one is.
    pub fn beside(&self, text: &'static str) -> Token<'a> {
        let kind = match text.chars().next() {
            Some(c) if Hole::is_hole(c) => TokenKind::Template,
            Some(c) if c.is_alphabetic() => TokenKind::Word,
            _ => TokenKind::Symbol,
        };
        Token { kind, text, at: self.at }
    }

    /// A name without its quotes, and with one hole for each template expression.
    pub fn name(&self) -> String {
        match self.kind {
            // A part of a dotted name, whose quotes are round the whole.
            TokenKind::QuotedName if !self.text.starts_with(['"', '`', '[']) => with_holes(self.text),
            TokenKind::QuotedName | TokenKind::String => {
                let inner = &self.text[self.contents()];
                let quote = &self.text[self.text.len() - 1..];
                with_holes(&inner.replace(&quote.repeat(2), quote))
            }
            TokenKind::Template => with_holes(self.text),
            TokenKind::Parameter => Hole::Any.as_char().to_string(),
            _ => self.text.to_owned(),
        }
    }

    /// The part of `text` between the quotes.
    pub fn contents(&self) -> std::ops::Range<usize> {
        let (open, close) = match self.text.strip_prefix('$') {
            Some(rest) => rest.find('$').map_or((0, 0), |tag| (tag + 2, tag + 2)),
            None => (self.text.find(['\'', '"', '`', '[']).map_or(0, |quote| quote + 1), 1),
        };
        open..(self.text.len() - close).max(open)
    }

    /// Whether the token is nothing but holes that could be any text.
    pub fn is_fragment(&self) -> bool {
        self.kind == TokenKind::Template && self.name().chars().all(|c| c == Hole::Any.as_char())
    }
}

fn with_holes(text: &str) -> String {
    if !text.contains(['{', '%']) {
        return text.to_owned();
    }
    let (mut name, mut rest) = (String::new(), text);
    while let Some(c) = rest.chars().next() {
        let length = template_length(rest).or_else(|| percent_length(rest));
        name.push(if length.is_some() { Hole::Any.as_char() } else { c });
        rest = &rest[length.unwrap_or(c.len_utf8())..];
    }
    name
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

fn word_length(text: &str) -> usize {
    let plain = text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
    if text.as_bytes().get(plain).is_none_or(u8::is_ascii) {
        return plain;
    }
    text.find(|c: char| if c.is_ascii() { !c.is_ascii_alphanumeric() && c != '_' } else { c.is_whitespace() })
        .unwrap_or(text.len())
}

/// The length of the `{{ x }}`, `{% if %}…{% endif %}`, `${x}` or `{x}` that `text` starts with.
fn template_length(text: &str) -> Option<usize> {
    if text.starts_with("{{") {
        return text.find("}}").map(|end| end + 2);
    }
    if text.starts_with("{%") {
        return jinja_block_length(text);
    }
    let inner = text.strip_prefix("${").or_else(|| text.strip_prefix('{'))?;
    let end = inner.find(|c: char| !(c.is_alphanumeric() || "_.[]!".contains(c)))?;
    // ClickHouse's `{name:Identifier}` is filled with a name.
    let close = ["}", ":Identifier}", ": Identifier}"].into_iter().find(|close| inner[end..].starts_with(close))?;
    Some(text.len() - inner.len() + end + close.len())
}

/// A block is one hole: its arms cannot be read in a row, as if all of them were rendered.
fn jinja_block_length(text: &str) -> Option<usize> {
    let (mut depth, mut at) = (0, 0);
    loop {
        let end = at + text[at..].find("%}")? + 2;
        let tag = text.get(at + 2..end - 2)?.trim_start_matches(['-', '+']).trim_start();
        let name = &tag[..word_length(tag)];
        depth += i32::from(
            is_among(name, "if for macro call filter block test snapshot") || name == "set" && !tag.contains('='),
        );
        depth -= i32::from(name.starts_with("end") && name != "endraw");
        if depth <= 0 {
            return Some(end);
        }
        at = end + text[end..].find("{%")?;
    }
}

/// The length of the `%s` or `%(name)s` that `text` starts with.
fn percent_length(text: &str) -> Option<usize> {
    let rest = text.strip_prefix('%')?;
    let named = rest
        .strip_prefix('(')
        .and_then(|inner| inner[..inner.floor_char_boundary(256)].find([')', '\n']).map(|end| end + 2));
    let letter = 1 + named.unwrap_or(0);
    let ends_word = named.is_some() || text.as_bytes().get(letter + 1).is_none_or(|byte| !byte.is_ascii_alphanumeric());
    (ends_word && matches!(text.as_bytes().get(letter)?, b's' | b'b' | b't' | b'd')).then_some(letter + 1)
}

/// Ends a query whose rows psql runs as statements.
pub(super) const GEXEC: &str = "\\gexec";

/// Ends a statement whatever blocks seem to be open: the `/` of SQL*Plus, or what MySQL's DELIMITER has set.
pub(super) const STOP: &str = "\\stop";

pub(crate) struct Lexed<'a> {
    pub tokens: Vec<Token<'a>>,
    /// A migration tool's section marker was seen.
    pub marked: bool,
}

struct Lexer<'a> {
    text: &'a str,
    at: usize,
    profile: &'a Profile,
    tokens: Vec<Token<'a>>,
    marked: bool,
    forward: bool,
    /// Whether the text has `-- Up Migration`, once that has been asked.
    plain_up: Option<bool>,
    in_plain_undo: bool,
    /// It is inside MySQL's `/*! … */`.
    in_code_comment: bool,
    brackets: usize,
    /// How many Jinja tags have had no end.
    unclosed: usize,
    /// What ends a statement in place of a semicolon, in a script for MySQL's client.
    delimiter: Option<&'a str>,
}

const MOST_UNCLOSED: usize = 16;

pub(crate) fn lex<'a>(text: &'a str, profile: &'a Profile) -> Lexed<'a> {
    let mut lexer = Lexer {
        text,
        at: 0,
        profile,
        tokens: Vec::with_capacity((text.len() / 6).min(4096)),
        marked: false,
        forward: true,
        plain_up: None,
        in_plain_undo: false,
        in_code_comment: false,
        brackets: 0,
        unclosed: 0,
        delimiter: None,
    };
    let mut rows = if text.len() < rows::LEAST_BYTES { None } else { Some(rows::Rows::default()) };
    while lexer.at < text.len() {
        let count = lexer.tokens.len();
        lexer.step();
        if lexer.tokens.len() > count
            && let Some(rows) = &mut rows
        {
            rows.note(&mut lexer.tokens);
        }
    }
    Lexed { tokens: lexer.tokens, marked: lexer.marked }
}

impl<'a> Lexer<'a> {
    fn step(&mut self) {
        self.at += self.text.as_bytes()[self.at..].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
        let rest = &self.text[self.at..];
        let Some(first) = rest.chars().next() else { return };
        let second = rest.as_bytes().get(1).copied().unwrap_or(0);
        let line = || &rest[..rest.find('\n').unwrap_or(rest.len())];
        if first.is_whitespace() || first == '\u{feff}' {
            self.at += first.len_utf8();
        } else if self.forward && self.client_syntax(rest) {
        } else if rest.starts_with("--")
            || first == '#' && self.profile.hash_comments
            || rest.starts_with("//") && self.profile.slash_comments
        {
            self.section(line());
            self.at += line().len();
        } else if !self.forward {
            self.at += line().len();
        } else if self.profile.grammar == Grammar::Mysql && self.code_comment(rest) {
        } else if rest.starts_with("/*") {
            self.skip(block_comment_length(rest));
        } else if rest.starts_with("{#") {
            self.skip(rest.find("#}").map(|end| end + 2));
        } else if first == '\\' && second != b':'
            || first == '.' && second.is_ascii_lowercase() && self.between_statements()
        {
            self.client_command(line());
        } else if let Some(length) = self.parameter_length(rest, first, second) {
            let glued = matches!(rest.as_bytes().get(length), Some(b'.' | b'_')) && first == '%';
            if glued { self.word(rest) } else { self.push(TokenKind::Parameter, length) }
        } else {
            self.token(rest, first, second);
        }
    }

    fn token(&mut self, rest: &'a str, first: char, second: u8) {
        if self.profile.is_warehouse() && self.warehouse_token(rest).is_some() {
            return;
        }
        match first {
            'q' | 'Q' if second == b'\'' && self.profile.plsql => {
                self.push_or_unclosed(TokenKind::String, alternative_quote_length(rest))
            }
            '\'' => self.quoted(TokenKind::String, 0, b'\'', self.profile.backslash_escapes),
            'e' | 'E' if second == b'\'' => self.quoted(TokenKind::String, 1, b'\'', true),
            'b' | 'B' | 'x' | 'X' | 'n' | 'N' | 'r' | 'R' if second == b'\'' => {
                self.quoted(TokenKind::String, 1, b'\'', false)
            }
            'u' | 'U' if rest[1..].starts_with("&'") => self.quoted(TokenKind::String, 2, b'\'', false),
            '"' => self.quoted(TokenKind::QuotedName, 0, b'"', self.profile.backslash_escapes),
            '`' => self.quoted(TokenKind::QuotedName, 0, b'`', false),
            '[' if self.profile.bracket_names => self.quoted(TokenKind::QuotedName, 0, b']', false),
            '$' | '{' if template_length(rest).is_some() => self.word(rest),
            // Each of these costs a search to the end of the text.
            '{' if matches!(second, b'{' | b'%') && self.unclosed == MOST_UNCLOSED => self.skip(None),
            '{' if matches!(second, b'{' | b'%') => {
                self.unclosed += 1;
                self.symbol(rest, first)
            }
            '$' => self.dollar_string(rest),
            '0'..='9' => self.number(rest),
            '.' if second.is_ascii_digit() && !self.touches_operand() => self.number(rest),
            _ if is_word_byte(rest.as_bytes()[0]) => self.word(rest),
            _ => self.symbol(rest, first),
        }
    }

    fn push(&mut self, kind: TokenKind, length: usize) {
        self.tokens.push(Token { kind, text: &self.text[self.at..self.at + length], at: self.at });
        self.at += length;
    }

    fn push_or_unclosed(&mut self, kind: TokenKind, length: Option<usize>) {
        match length {
            Some(length) => self.push(kind, length),
            None => self.push(TokenKind::Unclosed, self.text.len() - self.at),
        }
    }

    fn skip(&mut self, length: Option<usize>) {
        match length {
            Some(length) => self.at += length,
            None => self.push_or_unclosed(TokenKind::Unclosed, None),
        }
    }

    fn between_statements(&self) -> bool {
        self.tokens.last().is_none_or(|last| last.is(";") || last.is(STOP))
    }

    fn touches_operand(&self) -> bool {
        self.tokens
            .last()
            .is_some_and(|last| last.end() == self.at && (last.kind != TokenKind::Symbol || last.is_any(") ]")))
    }

    /// A command of psql or of the SQLite shell. `\g` and its kin end the statement before them.
    fn client_command(&mut self, line: &str) {
        if line.starts_with("\\gexec") {
            self.tokens.push(Token { kind: TokenKind::Symbol, text: GEXEC, at: self.at });
        }
        if line.starts_with("\\g") || line.starts_with("\\crosstabview") || line.starts_with("\\watch") {
            self.tokens.push(Token { kind: TokenKind::Symbol, text: ";", at: self.at });
        }
        self.at += line.len();
    }

    fn parameter_length(&self, rest: &str, first: char, second: u8) -> Option<usize> {
        let named = || Some(1 + word_length(&rest[1..])).filter(|length| *length > 1);
        match first {
            '%' => percent_length(rest),
            '{' if self.profile.grammar == Grammar::Clickhouse => warehouses::typed_parameter_length(rest),
            '$' => named().filter(|length| !rest[*length..].starts_with('$')),
            '?' if !matches!(second, b'|' | b'&' | b'-' | b'#') || rest.starts_with("?||") => {
                Some(1 + rest[1..].bytes().take_while(u8::is_ascii_digit).count())
            }
            '@' if second == b'@' && self.profile.scripting => Some(2 + word_length(&rest[2..])),
            '@' if !self.touches_operand() => named(),
            ':' if !self.touches_operand()
                && self
                    .tokens
                    .last()
                    .is_some_and(|last| ["date", "time", "timestamp"].iter().any(|word| last.is(word))) =>
            {
                named()
            }
            ':' if self.profile.colon_paths && super::holes::ends_operand(&self.tokens) && second != b':' => None,
            ':' if self.touches_operand() && (self.brackets > 0 || self.tokens.last().is_some_and(Token::is_name)) => {
                None
            }
            ':' if matches!(second, b'\'' | b'"') => rest[2..].find(second as char).map(|end| end + 3),
            ':' if self.brackets > 0 && second.is_ascii_digit() => None,
            ':' => named(),
            _ => None,
        }
    }

    fn quoted(&mut self, kind: TokenKind, prefix: usize, close: u8, backslashes: bool) {
        let rest = &self.text[self.at..];
        let (bytes, mut index) = (rest.as_bytes(), prefix + 1);
        while index < bytes.len() {
            index += match bytes[index] {
                b'\\' if backslashes => 2,
                // Jinja is rendered first, so a quote inside it does not end the string.
                b'{' if rest[index..].starts_with("{{ ") => {
                    rest[index..].lines().next().and_then(|line| line.find("}}")).unwrap_or(1)
                }
                byte if byte == close && bytes.get(index + 1) == Some(&close) => 2,
                byte if byte == close => return self.push(kind, index + 1),
                _ => 1,
            };
        }
        self.push_or_unclosed(kind, None);
    }

    fn dollar_string(&mut self, rest: &str) {
        let tag_length = word_length(&rest[1..]) + 2;
        match rest.get(..tag_length).filter(|tag| tag.ends_with('$')) {
            Some(tag) => {
                self.push_or_unclosed(TokenKind::String, rest[tag_length..].find(tag).map(|end| end + 2 * tag_length))
            }
            None => self.push(TokenKind::Symbol, 1),
        }
    }

    fn number(&mut self, rest: &str) {
        let bytes = rest.as_bytes();
        let continues = |index: usize| match bytes[index] {
            b'.' => bytes.get(index + 1) != Some(&b'.'),
            b'+' | b'-' => bytes[index - 1].eq_ignore_ascii_case(&b'e'),
            byte => byte.is_ascii_alphanumeric() || byte == b'_',
        };
        self.push(TokenKind::Number, (1..bytes.len()).find(|index| !continues(*index)).unwrap_or(bytes.len()));
    }

    fn word(&mut self, rest: &str) {
        let (mut length, mut templated) = (0, false);
        loop {
            length += word_length(&rest[length..]);
            let tail = &rest[length..];
            let glued_parameter = || percent_length(tail).filter(|_| length == 0 || rest[..length].ends_with('_'));
            match template_length(tail).or_else(glued_parameter) {
                Some(more) => (length, templated) = (length + more, true),
                None if self.delimiter.is_some_and(|delimiter| tail.starts_with(delimiter)) => break,
                // Oracle's `serial#`.
                None if tail.starts_with('#') && self.profile.plsql => length += 1,
                None if tail.starts_with('$') && !templated && !is_among(&rest[..length], "as do end begin") => {
                    length += 1
                }
                None => break,
            }
        }
        let word = &rest[..length];
        if !templated && !Hole::is_in(word) {
            return self.push(TokenKind::Word, length);
        }
        // A keyword next to a hole is still that keyword: `"WHERE" + clause`.
        const KEYWORDS: &str =
            "select from where and or order group by limit join left inner on set values having returning";
        let head = word.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(0);
        let tail = word.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len();
        if head > 0 && is_among(&word[..head], KEYWORDS) && !word[head..].starts_with('_') {
            self.push(TokenKind::Word, head);
        } else if is_among(&word[tail..], KEYWORDS) && !word[..tail].ends_with('_') {
            self.push(TokenKind::Template, tail);
        } else if word.chars().all(|c| c == Hole::Value.as_char()) {
            self.push(TokenKind::Number, length);
        } else {
            self.push(TokenKind::Template, length);
        }
    }

    fn symbol(&mut self, rest: &str, first: char) {
        if rest.starts_with("\\:\\:") {
            self.tokens.push(Token { kind: TokenKind::Symbol, text: "::", at: self.at });
            self.at += 4;
            return;
        }
        if rest.starts_with("\\:") {
            self.at += 1;
            return self.push(TokenKind::Symbol, 1);
        }
        let length = if ["::", ":=", "..", "%%"].iter().any(|pair| rest.starts_with(pair)) && !rest.starts_with("%%>") {
            2
        } else {
            let length = operator_length(rest);
            // Where `@a` is a variable, no operator has that character.
            rest[..length].find('@').filter(|_| self.profile.scripting).unwrap_or(length)
        };
        self.brackets = (self.brackets + usize::from(first == '[')).saturating_sub(usize::from(first == ']'));
        let copies_rows = first == ';' && self.ends_copy_from_stdin();
        self.push(TokenKind::Symbol, length.max(first.len_utf8()));
        if copies_rows {
            self.at += self.text[self.at..].find("\n\\.").map_or(0, |end| end + 3);
        }
    }

    fn ends_copy_from_stdin(&self) -> bool {
        let mut statement = self.tokens.iter().rev().take_while(|token| !token.is(";"));
        statement.clone().take(24).any(|token| token.is("stdin")) && statement.any(|token| token.is("copy"))
    }
}

/// As in PostgreSQL: a run of operator characters, which leaves a trailing sign or a placeholder to what follows.
fn operator_length(text: &str) -> usize {
    let ends = |index: usize| {
        let rest = &text[index..];
        // pg_trgm has `<%` and `%>`.
        let is_trigram = rest.starts_with('%') && percent_length(rest).is_none() && text.starts_with(['<', '%']);
        !is_trigram && !rest.starts_with(['+', '-', '*', '/', '<', '>', '=', '~', '!', '@', '#', '^', '&', '|'])
            || rest.starts_with("--")
            || rest.starts_with("/*")
            || rest.starts_with('@')
                && rest.as_bytes().get(1).is_some_and(|byte| is_word_byte(*byte))
                && text.starts_with('=')
    };
    if text.starts_with(['(', ')', ',', ';', '.', '[', ']', '{', '}', ':', '*'])
        || text.starts_with('%') && !text.starts_with("%>") && !text.starts_with("%%>")
        || !text.as_bytes()[0].is_ascii()
    {
        return 0;
    }
    let length = (1..text.len()).find(|index| ends(*index)).unwrap_or(text.len());
    let length = if text.starts_with("@?") { 2 } else { length };
    if text[..length].contains(['~', '!', '@', '#', '^', '&', '|', '?']) && !text.starts_with("!=") {
        length
    } else {
        text[..length].trim_end_matches(['+', '-']).len()
    }
}

/// The length of Oracle's `q'[it's]'`.
fn alternative_quote_length(text: &str) -> Option<usize> {
    let open = text[2..].chars().next()?;
    let close = "[{(<".find(open).map_or(open, |index| char::from(b"]})>"[index]));
    let start = 2 + open.len_utf8();
    text[start..].find(&format!("{close}'")).map(|end| start + end + close.len_utf8() + 1)
}

fn block_comment_length(text: &str) -> Option<usize> {
    let (bytes, mut depth, mut index) = (text.as_bytes(), 0, 0);
    while index + 1 < bytes.len() {
        match &bytes[index..index + 2] {
            b"/*" => (depth, index) = (depth + 1, index + 2),
            b"*/" if depth == 1 => return Some(index + 2),
            b"*/" => (depth, index) = (depth - 1, index + 2),
            _ => index += 1,
        }
    }
    // Only some engines nest comments.
    text[2..].find("*/").map(|end| end + 4)
}
