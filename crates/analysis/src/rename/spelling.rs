//! Finds where a read's name is spelled, and writes the new name there as that place needs it.

use std::collections::BTreeMap;
use std::ops::Range;

use seamcheck_model::words::is_among;
use seamcheck_model::{Code, Dialect, FileId, Language, Sources, Span, paths};

use super::changes::Change;
use super::literals::{is_bare_item, string_at, with_quotes};
use super::members;
use super::names::{Names, is_identifier, is_name_part, occurrences};
use crate::stages::Analysis;

const PYTHONS_WORDS: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";

/// Why a place is left as it is.
pub(super) type Why = &'static str;

pub(super) const NOT_SPELLED: Why = "the name is not spelled out here";
const NO_IDENTIFIER: Why = "the new name cannot be an identifier here";

pub(crate) struct Speller<'s> {
    analysis: &'s Analysis,
    pub names: Names,
    pub dialect: Option<Dialect>,
    /// For a read whose key is not written where it is used, the strings that it comes from.
    constants: BTreeMap<Span, Vec<Span>>,
}

/// Whether a file is a step of a series of migrations, or stands for a state that is past.
pub(super) fn is_history(analysis: &Analysis, file: FileId) -> bool {
    let extracted = &analysis.extracted;
    let is_past = |origin: &_| analysis.schema.catalog().standing(origin).is_history();
    extracted.units().get(file).is_some_and(|unit| unit.facts.revision.is_some())
        || extracted.origins().get(&file).is_some_and(|origin| is_past(origin))
}

pub(super) fn is_python_name(name: &str) -> bool {
    is_identifier(name) && !is_among(name, PYTHONS_WORDS)
}

impl<'s> Speller<'s> {
    pub fn new(analysis: &'s Analysis, names: Names, dialect: Option<Dialect>) -> Speller<'s> {
        let mut constants: BTreeMap<Span, Vec<Span>> = BTreeMap::new();
        for (read, spelled) in analysis.extracted.own_units().flat_map(|unit| &unit.columns.spelled) {
            constants.entry(*read).or_default().push(*spelled);
        }
        Speller { analysis, names, dialect, constants }
    }

    pub fn sources(&self) -> &'s Sources {
        self.analysis.sources()
    }

    /// Where the name of the read at `span` is spelled.
    pub fn places(&self, span: Span) -> Vec<Span> {
        let constants = self.constants.get(&span).into_iter().flatten().copied();
        let mut places = Vec::from_iter(constants.filter(|at| self.find(*at).is_some() || self.mapping(*at).is_some()));
        places.sort();
        places.dedup();
        if places.is_empty() { vec![span] } else { places }
    }

    pub(super) fn may_edit(&self, file: FileId) -> Result<(), Why> {
        let (extracted, path) = (&self.analysis.extracted, self.sources().path(file));
        if is_history(self.analysis, file) {
            Err("it is in a migration, which is never edited")
        } else if extracted.is_import(file) || extracted.is_installed(file) || paths::snapshot(path).is_some() {
            Err("this file is a copy of something that is kept elsewhere")
        } else if Code::is_generated(path, self.sources().text(file)) {
            Err("this file is generated")
        } else {
            Ok(())
        }
    }

    /// The last mention of the old name at a place, and the name that takes its place.
    fn find(&self, span: Span) -> Option<(Range<usize>, &str)> {
        let (text, names) = (self.sources().text(span.file), &self.names);
        let of_django = names.of_foreign_key().filter(|_| self.sources().path(span.file).ends_with(".py"));
        [(names.old.as_str(), names.new.as_str())].into_iter().chain(of_django).find_map(|(old, new)| {
            let ignores_case = names.is_column || self.analysis.extracted.key_ignores_case(span);
            let at = occurrences(text.get(span.range())?, old, ignores_case).pop()?;
            Some((span.start as usize + at.start..span.start as usize + at.end, new))
        })
    }

    fn mapping(&self, span: Span) -> Option<Change> {
        let (path, text) = (self.sources().path(span.file), self.sources().text(span.file));
        let plain = |name: &str| name.replace('_', "").to_lowercase();
        let own = plain(text.get(span.range())?);
        let is_old = [Some(own.as_str()), own.strip_prefix("get")].contains(&Some(&plain(&self.names.old)));
        if !is_old || Code::of(path).is_some() && string_at(path, text, span.start as usize).is_some() {
            return None;
        }
        let (at, added) = members::mapping(path, text, &span.range(), &self.names)?;
        Some(Change::new(self.sources(), span, at..at, added))
    }

    /// The new name as SQL needs it at a byte of a file, within whatever string holds that SQL.
    pub fn in_sql(&self, file: FileId, at: usize, name: &str) -> String {
        let (path, text) = (self.sources().path(file), self.sources().text(file));
        let name = seamcheck_sql::spell_name(name, self.dialect);
        let is_program = path.ends_with(".py") || Code::of(path).is_some();
        match string_at(path, text, at).filter(|_| is_program) {
            _ if path.ends_with(".ipynb") || path.ends_with(".json") => name.replace('"', "\\\""),
            Some((quote @ ("\"" | "`"), _)) => name.replace(quote, &format!("\\{quote}")),
            Some(("\"\"\"", _)) if text[at..].trim_start_matches(is_name_part).starts_with('"') => name + " ",
            _ => name,
        }
    }

    /// With `keeps_output`, an item of a select list gets its old name as an alias.
    pub fn respell(&self, span: Span, keeps_output: bool) -> Result<Change, Why> {
        self.may_edit(span.file)?;
        if let Some(change) = self.mapping(span) {
            return Ok(change);
        }
        let (path, text) = (self.sources().path(span.file), self.sources().text(span.file));
        let (at, new) = self.find(span).ok_or(NOT_SPELLED)?;
        let is_program = path.ends_with(".py") || Code::of(path).is_some();
        if is_program && string_at(path, text, at.start).is_none() {
            return self.identifier(span, at, new);
        }
        let (written, quoted) = (&text[at.clone()], with_quotes(text, &at));
        let is_shouted = written != self.names.old && !written.contains(char::is_lowercase);
        let may_be_sql =
            is_program || Language::of(path).is_some() || path.ends_with(".lkml") || path.ends_with(".json");
        let is_in_query = self.names.is_column && may_be_sql && !text[at.end..].starts_with("__");
        let mut new = match quoted {
            None if is_in_query && seamcheck_sql::spell_name(new, self.dialect) != new => {
                self.in_sql(span.file, at.start, new)
            }
            _ if is_shouted && self.names.is_column && !new.contains(char::is_uppercase) => new.to_uppercase(),
            _ => new.to_owned(),
        };
        let whole = quoted.unwrap_or(at.clone());
        if keeps_output && is_in_query && self.ends_item(span.file, &whole) {
            new = format!("{new}{} {} {}", &text[at.end..whole.end], keyword(text, "AS"), &text[whole.clone()]);
            return Ok(Change::new(self.sources(), span, at.start..whole.end, new));
        }
        Ok(Change::new(self.sources(), span, at, new))
    }

    fn ends_item(&self, file: FileId, name: &Range<usize>) -> bool {
        let (path, text) = (self.sources().path(file), self.sources().text(file));
        let string = string_at(path, text, name.start).filter(|_| Language::of(path) != Some(Language::Sql));
        let is_last = string.is_some_and(|(quote, _)| text[name.end..].trim_start().starts_with(quote));
        is_bare_item(if is_last { &text[..name.end] } else { text }, name)
    }

    /// Gives the item of a select list at `span` the new name, and leaves the name that it reads.
    pub(super) fn alias(&self, span: Span) -> Result<Change, Why> {
        self.may_edit(span.file)?;
        let text = self.sources().text(span.file);
        let (at, _) = self.find(span).ok_or(NOT_SPELLED)?;
        let mut end = with_quotes(text, &at).unwrap_or(at).end;
        // A cast leaves an item its name.
        while let Some(kind) = text[end..].strip_prefix("::") {
            let rest = kind.trim_start_matches(|c| is_name_part(c) || "[]".contains(c));
            end = text.len()
                - rest.strip_prefix('(').and_then(|size| size.split_once(')')).map_or(rest, |(_, rest)| rest).len();
        }
        let added = format!(" {} {}", keyword(text, "AS"), self.in_sql(span.file, end, &self.names.new));
        Ok(Change::new(self.sources(), span, end..end, added))
    }

    fn identifier(&self, span: Span, at: Range<usize>, new: &str) -> Result<Change, Why> {
        let (path, text) = (self.sources().path(span.file), self.sources().text(span.file));
        let rest = text[at.end..span.end as usize].trim_start_matches(is_name_part);
        // In a wider place, such as a whole call, the word is some variable's.
        if !rest.is_empty() && !rest.trim_start().starts_with(['=', ':']) {
            return Err(NOT_SPELLED);
        }
        let new = match Code::of(path) {
            None if is_python_name(new) => new.to_owned(),
            None => return Err(NO_IDENTIFIER),
            Some(Code::TypeScript) if text[..at.start].ends_with('.') && !is_identifier(new) => {
                return Err(NO_IDENTIFIER);
            }
            Some(Code::TypeScript) => {
                let key = if is_identifier(new) { new.to_owned() } else { format!("\"{new}\"") };
                if members::is_shorthand(text, &at) { format!("{key}: {}", &text[at.clone()]) } else { key }
            }
            Some(_) => return Err("the name is that of a member, whose uses only the compiler knows"),
        };
        Ok(Change::new(self.sources(), span, at, new))
    }
}

/// A word of SQL, in the case that a file writes them in.
fn keyword(text: &str, word: &str) -> String {
    if text.contains("SELECT") { word.to_owned() } else { word.to_lowercase() }
}
