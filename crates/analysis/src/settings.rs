//! What `seams.toml` can say, once it has been read and validated.

use std::collections::BTreeMap;

use globset::{GlobBuilder, GlobSet};
use seamcheck_model::relation::Place;
use seamcheck_model::{Dialect, Level, Name, Rule, SeamId, paths};
use seamcheck_python::Libraries;

pub const FILE_NAME: &str = "seams.toml";

/// Patterns for paths from the root. `*` stays within a folder, `**` does not, and a folder stands for all in it.
#[derive(Clone, Debug, Default)]
pub struct Globs {
    pub patterns: Vec<String>,
    set: GlobSet,
    stems: Vec<String>,
}

impl Globs {
    /// The error says what is wrong with the first bad pattern.
    pub fn new(patterns: Vec<String>) -> Result<Globs, String> {
        let (mut set, mut stems) = (GlobSet::builder(), Vec::new());
        for pattern in &patterns {
            let pattern = pattern.replace('\\', "/");
            let pattern = pattern.trim_start_matches("./").trim_matches('/');
            let pattern = if pattern == "." { "**" } else { pattern };
            let wild = pattern.find(['*', '?', '[', '{']);
            stems.push(wild.map_or(pattern, |at| paths::parent(&pattern[..at])).to_owned());
            for spelling in [pattern.to_owned(), format!("{pattern}/**")] {
                set.add(
                    GlobBuilder::new(&spelling)
                        .literal_separator(true)
                        .build()
                        .map_err(|error| error.kind().to_string())?,
                );
            }
        }
        Ok(Globs { set: set.build().map_err(|error| error.to_string())?, patterns, stems })
    }

    /// A pattern for exactly this path.
    pub fn escape(path: &str) -> String {
        // In a pattern, a backslash parts folders. This class leaves out every other printable character of ASCII.
        globset::escape(path).replace('\\', "[!]-~ -[]")
    }

    /// For each pattern, the file or the folder that all its matches are within.
    pub fn stems(&self) -> &[String] {
        &self.stems
    }

    pub fn matches(&self, path: &str) -> bool {
        self.set.is_match(path)
    }
}

#[derive(Clone, Debug)]
pub struct ComponentSettings {
    pub name: Name,
    pub paths: Globs,
    pub owner: Option<String>,
}

#[derive(Clone, Debug)]
pub struct DatabaseSettings {
    pub name: Name,
    /// The files that define it.
    pub schema: Globs,
    /// The files that read it.
    pub readers: Globs,
    pub dialect: Option<Dialect>,
    pub search_path: Vec<Name>,
}

#[derive(Clone, Debug)]
pub struct SeamSettings {
    /// The path of a file, and the part of it that is meant.
    pub contract: Option<(String, Option<String>)>,
    /// Components, each with its bytes in `seams.toml`.
    pub readers: Option<Vec<(Name, std::ops::Range<usize>)>>,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub dialect: Option<Dialect>,
    /// Files to analyse even if they look like tests.
    pub include: Globs,
    pub components: Vec<ComponentSettings>,
    pub databases: Vec<DatabaseSettings>,
    pub levels: BTreeMap<Rule, Level>,
    pub libraries: Libraries,
    pub seams: BTreeMap<SeamId, SeamSettings>,
    /// For each other name that deployment gives a seam, that seam.
    pub aliases: BTreeMap<SeamId, SeamId>,
    /// The paths of other estates' exports.
    pub imports: Vec<String>,
    pub table_files: Vec<TablePattern>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            dialect: None,
            include: Globs::default(),
            components: Vec::new(),
            databases: Vec::new(),
            levels: BTreeMap::new(),
            libraries: Libraries::built_in(),
            seams: BTreeMap::new(),
            aliases: BTreeMap::new(),
            imports: Vec::new(),
            table_files: Vec::new(),
        }
    }
}

impl Settings {
    /// Whether a seam or an alias goes by this name, whatever its kind.
    pub(crate) fn names(&self, name: &str) -> bool {
        self.seams.keys().chain(self.aliases.keys()).any(|seam| seam.name() == name)
    }

    pub fn level(&self, rule: Rule) -> Level {
        self.levels.get(rule).copied().unwrap_or(rule.level)
    }
}

/// A path such as `sql/{schema}/{table}/query.sql`, which names the table that a bare query builds.
#[derive(Clone, Debug)]
pub struct TablePattern(String);

impl TablePattern {
    const PARTS: [&str; 4] = ["{database}", "{schema}", "{table}", "*"];

    /// The error says what is wrong with it.
    pub fn new(pattern: &str) -> Result<TablePattern, String> {
        let pattern = paths::join("", &pattern.replace('\\', "/"));
        let rest = TablePattern::PARTS.iter().fold(pattern.clone(), |rest, part| rest.replace(part, ""));
        if rest.contains(['{', '}']) || pattern.contains("**") {
            return Err("a pattern may have only `{database}`, `{schema}`, `{table}` and `*` in it".to_owned());
        }
        if pattern.contains("{table}") {
            Ok(TablePattern(pattern))
        } else {
            Err("this pattern has no `{table}`".to_owned())
        }
    }

    /// The same paths, as a glob.
    pub fn glob(&self) -> String {
        TablePattern::PARTS.iter().fold(self.0.clone(), |glob, part| glob.replace(part, "*"))
    }

    /// The folder that holds all of its files.
    pub(crate) fn folder(&self) -> &str {
        paths::parent(self.0.split(['{', '*']).next().unwrap_or(""))
    }

    pub(crate) fn place(&self, path: &str) -> Option<Place> {
        let [catalog, schema, name, _] = TablePattern::fit(&self.0, path)?.map(|part| part.map(Name::from));
        Some(Place { catalog, schema: schema.unwrap_or("public".into()), name: name? })
    }

    fn fit<'p>(pattern: &str, path: &'p str) -> Option<[Option<&'p str>; 4]> {
        let Some(start) = pattern.find(['{', '*']) else { return (pattern == path).then_some([None; 4]) };
        let (path, pattern) = (path.strip_prefix(&pattern[..start])?, &pattern[start..]);
        let index = TablePattern::PARTS.iter().position(|part| pattern.starts_with(part))?;
        let ends = (1..=path.find('/').unwrap_or(path.len())).filter(|end| path.is_char_boundary(*end));
        ends.into_iter().find_map(|end| {
            let mut parts = TablePattern::fit(&pattern[TablePattern::PARTS[index].len()..], &path[end..])?;
            parts[index] = Some(&path[..end]);
            Some(parts)
        })
    }
}
