//! What `seams.toml` can say, once it has been read and validated.

use std::collections::BTreeMap;

use globset::{GlobBuilder, GlobSet};
use seamcheck_model::{Dialect, Level, Name, Rule, SeamId};
use seamcheck_python::Libraries;

pub const FILE_NAME: &str = "seams.toml";

/// Patterns for paths from the root. `*` stays within a folder, `**` does not, and a folder stands for all in it.
#[derive(Clone, Debug, Default)]
pub struct Globs {
    pub patterns: Vec<String>,
    set: GlobSet,
}

impl Globs {
    /// The error says what is wrong with the first bad pattern.
    pub fn new(patterns: Vec<String>) -> Result<Globs, String> {
        let mut set = GlobSet::builder();
        for pattern in &patterns {
            let pattern = pattern.replace('\\', "/");
            let pattern = pattern.trim_start_matches("./").trim_matches('/');
            let pattern = if pattern == "." { "**" } else { pattern };
            for spelling in [pattern.to_owned(), format!("{pattern}/**")] {
                set.add(
                    GlobBuilder::new(&spelling)
                        .literal_separator(true)
                        .build()
                        .map_err(|error| error.kind().to_string())?,
                );
            }
        }
        Ok(Globs { set: set.build().map_err(|error| error.to_string())?, patterns })
    }

    /// A pattern for exactly this path.
    pub fn escape(path: &str) -> String {
        globset::escape(path)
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
