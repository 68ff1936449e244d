//! The files of an estate, and places in them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::Serialize;

use crate::{Dialect, Name, Problem, paths};

/// Names a file for as long as its [`Sources`] lives, across edits. Its order means nothing: sort by path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u32);

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: FileId, range: Range<usize>) -> Span {
        Span { file, start: range.start as u32, end: range.end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn contains(self, other: Span) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }
}

/// What a file defines, by its bytes: `Invoice.total`, a view, a SQL function.
pub type Symbols = Arc<[(Range<u32>, Name)]>;

/// A line and a column, both from 1. Columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    Sql,
}

impl Language {
    /// Goes by the extension, in any case. `.sql.postgres` and `.sql.j2` are SQL too.
    pub fn of(path: &str) -> Option<Language> {
        let name = paths::file_name(path).to_ascii_lowercase();
        let (stem, extension) = name.rsplit_once('.')?;
        let decorates_sql = Dialect::from_word(extension).is_some() || matches!(extension, "j2" | "jinja" | "jinja2");
        match extension {
            "py" | "ipynb" => Some(Language::Python),
            "sql" | "ddl" | "pgsql" | "psql" | "plpgsql" => Some(Language::Sql),
            _ => (decorates_sql && stem.ends_with(".sql")).then_some(Language::Sql),
        }
    }
}

/// Why a file's text is not to be had.
#[derive(Clone, Debug, Hash)]
pub struct Refusal {
    pub why: String,
    /// As much of it as was read, for the names in it.
    pub sample: String,
}

impl Refusal {
    pub fn new(why: impl Into<String>) -> Refusal {
        Refusal { why: why.into(), sample: String::new() }
    }

    pub fn problem(&self, file: FileId) -> Problem {
        Problem { span: Span::new(file, 0..0), message: self.why.clone(), internal: false }
    }
}

#[derive(Debug)]
struct File {
    path: String,
    text: String,
    refusal: Option<Box<Refusal>>,
    line_starts: OnceLock<Vec<u32>>,
}

/// A map from path to text. Paths are relative to the estate's root, with `/`. Cloning is cheap.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<Arc<File>>,
    ids: Arc<BTreeMap<String, FileId>>,
    passed_over: Arc<Vec<String>>,
}

impl Sources {
    /// Adds a file, or replaces its text and keeps its id.
    pub fn insert(&mut self, path: impl Into<String>, text: impl Into<String>) -> FileId {
        self.put(File { path: path.into(), text: text.into(), refusal: None, line_starts: OnceLock::new() })
    }

    /// Adds a file that is there and cannot be read. Its text is empty.
    pub fn refuse(&mut self, path: impl Into<String>, refusal: Refusal) {
        let refusal = Some(Box::new(refusal));
        self.put(File { path: path.into(), text: String::new(), refusal, line_starts: OnceLock::new() });
    }

    /// Notes a file that is in the estate, and whose text the analysis has no use for.
    pub fn pass_over(&mut self, path: impl Into<String>) {
        Arc::make_mut(&mut self.passed_over).push(path.into());
    }

    /// The paths that were [passed over](Sources::pass_over), and have not been added since.
    pub fn passed_over(&self) -> impl Iterator<Item = &str> {
        self.passed_over.iter().map(String::as_str).filter(|path| !self.ids.contains_key(*path))
    }

    /// How many files are source code in a language that is not read.
    pub fn unread_files(&self) -> usize {
        let all = self.ids.keys().map(String::as_str).chain(self.passed_over());
        all.filter(|path| crate::is_unread_source(path)).count()
    }

    /// How many programs are passed over as vendored, generated or minified.
    pub fn generated_files(&self) -> usize {
        let read = self.iter().filter(|(file, path)| crate::Code::is_generated(path, self.text(*file)));
        read.count() + self.passed_over().filter(|path| crate::Code::is_vendored(path)).count()
    }

    pub fn refusal(&self, file: FileId) -> Option<&Refusal> {
        self.files[file.0 as usize].refusal.as_deref()
    }

    fn put(&mut self, file: File) -> FileId {
        let file = Arc::new(file);
        if let Some(id) = self.id(&file.path) {
            self.files[id.0 as usize] = file;
            return id;
        }
        let id = FileId(self.files.len() as u32);
        Arc::make_mut(&mut self.ids).insert(file.path.clone(), id);
        self.files.push(file);
        id
    }

    pub fn remove(&mut self, path: &str) {
        Arc::make_mut(&mut self.ids).remove(path);
    }

    pub fn id(&self, path: &str) -> Option<FileId> {
        self.ids.get(path).copied()
    }

    /// Every file, in the order of its path.
    pub fn iter(&self) -> impl Iterator<Item = (FileId, &str)> {
        self.ids.iter().map(|(path, id)| (*id, path.as_str()))
    }

    pub fn path(&self, file: FileId) -> &str {
        &self.files[file.0 as usize].path
    }

    pub fn text(&self, file: FileId) -> &str {
        &self.files[file.0 as usize].text
    }

    /// Whether `file` is the same in both, where one was made by editing a clone of the other.
    pub fn unchanged(&self, other: &Sources, file: FileId) -> bool {
        let index = file.0 as usize;
        self.files.get(index).zip(other.files.get(index)).is_some_and(|(a, b)| Arc::ptr_eq(a, b))
    }

    /// The paths that only one of the two has, or that they have under different ids.
    pub fn paths_not_shared<'s>(&'s self, other: &'s Sources) -> impl Iterator<Item = &'s str> {
        let only_in = |a: &'s Sources, b: &'s Sources| a.iter().filter(|(file, path)| b.id(path) != Some(*file));
        let may_differ =
            (!Arc::ptr_eq(&self.ids, &other.ids)).then(|| only_in(self, other).chain(only_in(other, self)));
        may_differ.into_iter().flatten().map(|(_, path)| path)
    }

    pub fn line(&self, span: Span) -> u32 {
        self.line_starts(span.file).partition_point(|start| *start <= span.start) as u32
    }

    pub fn position(&self, span: Span) -> Position {
        let line = self.line(span);
        let start = self.line_starts(span.file)[line as usize - 1] as usize;
        let before = self.text(span.file).get(start..span.start as usize).unwrap_or("");
        Position { line, column: before.chars().count() as u32 + 1 }
    }

    /// The bytes of a line, without its ending.
    pub fn line_span(&self, file: FileId, line: u32) -> Option<Span> {
        let (starts, text) = (self.line_starts(file), self.text(file));
        let start = *starts.get((line as usize).checked_sub(1)?)? as usize;
        let end = starts.get(line as usize).map_or(text.len(), |next| *next as usize);
        Some(Span::new(file, start..start + text[start..end].trim_end_matches(['\r', '\n']).len()))
    }

    /// What may be shown of the line on which `span` starts. In a file that deploys something, a secret may stand
    /// beside the span, or on a line that does not parse. Then it is only the span's own part of the line.
    pub fn shown_line(&self, span: Span) -> Span {
        const DEPLOYS: [&str; 6] = ["apiVersion", "services:", "AWS::", "provider:", "connector.class", "env:"];
        const SECRETS: [&str; 8] = ["pass", "pwd", "secret", "token", "credential", "key", "auth", "://"];
        let (path, text) = (self.path(span.file), self.text(span.file));
        let line = self.line_span(span.file, self.line(span)).unwrap_or(span);
        let deploys = match path.rsplit('.').next().unwrap_or("") {
            "tf" | "tfvars" | "env" | "properties" => true,
            "yaml" | "yml" | "json" | "template" => DEPLOYS.iter().any(|sign| text.contains(sign)),
            _ => [".env.", "Dockerfile"].iter().any(|start| paths::file_name(path).starts_with(start)),
        };
        let start = span.start.clamp(line.start, line.end);
        let own = Span { start, end: span.end.clamp(start, line.end), ..span };
        let has_secret = |part: Range<u32>| {
            let part = text.get(part.start as usize..part.end as usize).unwrap_or("").to_ascii_lowercase();
            SECRETS.iter().any(|sign| part.contains(sign))
        };
        let is_risky = || own.start == own.end || has_secret(line.start..own.start) || has_secret(own.end..line.end);
        if deploys && is_risky() { own } else { line }
    }

    /// `path:line`.
    pub fn place(&self, span: Span) -> String {
        format!("{}:{}", self.path(span.file), self.line(span))
    }

    /// Orders places as a user expects, whatever order the files were added in.
    pub fn order(&self, span: Span) -> (&str, u32, u32) {
        (self.path(span.file), span.start, span.end)
    }

    fn line_starts(&self, file: FileId) -> &[u32] {
        let file = &self.files[file.0 as usize];
        file.line_starts.get_or_init(|| {
            std::iter::once(0).chain(file.text.match_indices('\n').map(|(at, _)| at as u32 + 1)).collect()
        })
    }
}
