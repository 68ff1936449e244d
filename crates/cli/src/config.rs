//! Reads `seams.toml`. Every error names its line and its cause.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::Path;

use seamcheck_analysis::{CallModel, ComponentSettings, DatabaseSettings, Globs, Settings};
use seamcheck_model::{Dialect, Level, nearest, paths, rules};
use serde::Deserialize;
use toml::Spanned;

use crate::{Failure, decode};

pub const FILE_NAME: &str = "seams.toml";

type Strings = Vec<Spanned<String>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    dialect: Option<Spanned<String>>,
    roots: Option<Spanned<Strings>>,
    #[serde(default)]
    exclude: Strings,
    #[serde(default)]
    include: Strings,
    #[serde(default)]
    components: BTreeMap<String, Component>,
    #[serde(default)]
    databases: BTreeMap<String, Database>,
    #[serde(default)]
    rules: BTreeMap<Spanned<String>, Spanned<String>>,
    #[serde(default)]
    calls: BTreeMap<Spanned<String>, CallModel>,
    seams: Option<Spanned<BTreeMap<Spanned<String>, serde::de::IgnoredAny>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Component {
    paths: Spanned<Strings>,
    owner: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Database {
    #[serde(default)]
    schema: Strings,
    #[serde(default)]
    readers: Strings,
    dialect: Option<Spanned<String>>,
    #[serde(default, alias = "search-path")]
    search_path: Vec<String>,
}

/// One glob of the file. Each must match something.
pub struct Pattern {
    pub globs: Globs,
    pub excludes: bool,
    at: Range<usize>,
}

pub struct Config {
    text: String,
    /// The folders to scan, from the root.
    pub roots: Vec<String>,
    pub exclude: Globs,
    pub patterns: Vec<Pattern>,
    pub settings: Settings,
}

impl Default for Config {
    fn default() -> Config {
        Config {
            text: String::new(),
            roots: vec![String::new()],
            exclude: Globs::default(),
            patterns: Vec::new(),
            settings: Settings::default(),
        }
    }
}

impl Config {
    pub fn load(root: &Path) -> Result<Config, Failure> {
        let path = root.join(FILE_NAME);
        let mut config = match std::fs::read(&path) {
            Ok(bytes) => Config { text: decode::text(bytes), ..Config::default() },
            Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => return Ok(Config::default()),
            Err(error) => return Err(Failure::io("read", &path, &error)),
        };
        let file: File = toml::from_str(&config.text).map_err(|error| config.syntax_error(&error))?;
        config.apply(file, root)?;
        Ok(config)
    }

    fn apply(&mut self, file: File, root: &Path) -> Result<(), Failure> {
        if let Some(seam) = file.seams.as_ref().and_then(|seams| seams.get_ref().keys().next()) {
            // To accept it would let a contract that is never checked look like one that holds.
            return Err(self.error(
                seam.span(),
                "this version cannot check declared contracts or lists of readers",
                Some("remove the [seams] tables"),
            ));
        }
        self.settings.dialect = self.dialect(file.dialect.as_ref())?;
        if let Some(roots) = &file.roots {
            if let Some(missing) = roots
                .get_ref()
                .iter()
                .find(|folder| Path::new(folder.get_ref()).is_absolute() || !root.join(folder.get_ref()).is_dir())
            {
                return Err(self.error(
                    missing.span(),
                    &format!("`{}` is not a folder, seen from {FILE_NAME}", missing.get_ref()),
                    None,
                ));
            }
            self.roots = roots.get_ref().iter().map(|folder| paths::join("", folder.get_ref())).collect();
        }
        self.exclude = self.globs(&file.exclude, true)?;
        self.settings.include = self.globs(&file.include, false)?;
        for (name, component) in file.components {
            if component.paths.get_ref().is_empty() {
                return Err(self.error(component.paths.span(), &format!("component `{name}` has no paths"), None));
            }
            let paths = self.globs(component.paths.get_ref(), false)?;
            self.settings.components.push(ComponentSettings { name: name.into(), paths, owner: component.owner });
        }
        for (name, database) in file.databases {
            let (schema, readers) = (self.globs(&database.schema, false)?, self.globs(&database.readers, false)?);
            let search_path = database.search_path.into_iter().map(Into::into).collect();
            self.settings.databases.push(DatabaseSettings {
                name: name.into(),
                schema,
                readers,
                dialect: self.dialect(database.dialect.as_ref())?,
                search_path,
            });
        }
        for (name, level) in &file.rules {
            let rule = self.one_of(name, "rule", &rules::ALL.map(|rule| (rule.name, rule)))?;
            let level = self.one_of(
                level,
                "level",
                &[Level::Error, Level::Warning, Level::Off].map(|level| (level.name(), level)),
            )?;
            self.settings.levels.insert(rule, level);
        }
        for (signature, model) in file.calls {
            self.settings
                .libraries
                .add(signature.get_ref(), model)
                .map_err(|why| self.error(signature.span(), &why, None))?;
        }
        Ok(())
    }

    fn globs(&mut self, patterns: &Strings, excludes: bool) -> Result<Globs, Failure> {
        for pattern in patterns {
            let globs = Globs::new(vec![pattern.get_ref().clone()])
                .map_err(|why| self.error(pattern.span(), &format!("this is not a valid glob: {why}"), None))?;
            self.patterns.push(Pattern { globs, excludes, at: pattern.span() });
        }
        Globs::new(patterns.iter().map(|pattern| pattern.get_ref().clone()).collect()).map_err(Failure::new)
    }

    fn dialect(&self, name: Option<&Spanned<String>>) -> Result<Option<Dialect>, Failure> {
        name.map(|name| {
            Dialect::from_word(&name.get_ref().to_lowercase())
                .map_or_else(|| self.one_of(name, "dialect", &Dialect::ALL), Ok)
        })
        .transpose()
    }

    fn one_of<T: Copy>(&self, given: &Spanned<String>, what: &str, choices: &[(&str, T)]) -> Result<T, Failure> {
        let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
        let found = choices.iter().find(|(name, _)| name == given.get_ref()).map(|(_, choice)| *choice);
        found.ok_or_else(|| {
            self.error(
                given.span(),
                &format!("unknown {what} `{}`", given.get_ref()),
                Some(&suggestion(given.get_ref(), &names)),
            )
        })
    }

    pub fn unmatched(&self, pattern: &Pattern) -> Failure {
        let message = format!("the glob `{}` matches no file", pattern.globs.patterns.concat());
        self.error(
            pattern.at.clone(),
            &message,
            Some(
                "if the folder was renamed or removed, change this to follow; globs start at the folder of seams.toml",
            ),
        )
    }

    fn syntax_error(&self, error: &toml::de::Error) -> Failure {
        let (at, message) = (error.span().unwrap_or(0..0), error.message());
        // Serde's words are: unknown field `a`, expected one of `b`, `c`.
        let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
        match quoted.split_first().filter(|_| message.starts_with("unknown field")) {
            Some((key, valid)) => self.error(at, &format!("unknown key `{key}`"), Some(&suggestion(key, valid))),
            None => self.error(
                at,
                &message.replace("a sequence", "a list, such as [\"…\"]").replace("missing field", "missing key"),
                None,
            ),
        }
    }

    fn error(&self, at: Range<usize>, message: &str, help: Option<&str>) -> Failure {
        Failure(seamcheck_report::error_in_file(FILE_NAME, &self.text, at, message, help))
    }
}

fn suggestion(given: &str, valid: &[&str]) -> String {
    nearest(given, valid.iter().copied())
        .map_or_else(|| format!("the choices are {}", valid.join(", ")), |near| format!("did you mean `{near}`?"))
}
