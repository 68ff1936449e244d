//! Reads `seams.toml`. Every error names its line and its cause.

pub mod classes;
mod file;
pub mod gates;
mod plan;
pub mod platform;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::Path;

pub use file::schema;
pub use seamcheck_analysis::FILE_NAME;
use seamcheck_analysis::{ComponentSettings, DatabaseSettings, Globs, SeamSettings, Settings, TablePattern};
use seamcheck_ledger::{Plan, Scope};
use seamcheck_model::{Dialect, Kind, Level, Name, SeamId, nearest, paths, rules};
use semver::{Version, VersionReq};
use toml::Spanned;

use crate::host::Host;
use crate::{Failure, decode};
use file::{File, Seam, Strings};

/// One glob of the file. Each must match something.
#[derive(Clone)]
pub struct Pattern {
    pub globs: Globs,
    pub excludes: bool,
    at: Range<usize>,
}

#[derive(Clone)]
pub struct Config {
    pub text: String,
    required_version: Option<(VersionReq, Range<usize>)>,
    pub repository: Option<Host>,
    /// The folders to scan, from the root.
    pub roots: Vec<String>,
    /// Those of them that the file names, each with its place. Each must have a file.
    pub named_roots: Vec<(String, Range<usize>)>,
    pub exclude: Globs,
    pub patterns: Vec<Pattern>,
    /// The path of each declared contract, import and workflow, and the place that names it.
    pub named: Vec<(String, Range<usize>)>,
    pub settings: Settings,
    /// The databases that are declared complete.
    pub complete: Vec<Name>,
    pub gates: BTreeMap<String, gates::Gate>,
    pub snapshots: BTreeMap<String, gates::Snapshot>,
    pub plan: Plan,
    planned_at: plan::Places,
}

impl Default for Config {
    fn default() -> Config {
        Config {
            text: String::new(),
            required_version: None,
            repository: None,
            roots: vec![String::new()],
            named_roots: Vec::new(),
            exclude: Globs::default(),
            patterns: Vec::new(),
            named: Vec::new(),
            settings: Settings::default(),
            complete: Vec::new(),
            gates: BTreeMap::new(),
            snapshots: BTreeMap::new(),
            plan: Plan::default(),
            planned_at: plan::Places::default(),
        }
    }
}

impl Config {
    pub fn load(root: &Path) -> Result<Config, Failure> {
        let path = root.join(FILE_NAME);
        match std::fs::read(&path) {
            Ok(bytes) => Config::parse(decode::needed(FILE_NAME, bytes)?, &|folder| root.join(folder).is_dir()),
            Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => Ok(Config::default()),
            Err(error) => Err(Failure::io("read", &path, &error)),
        }
    }

    pub fn parse(text: String, is_folder: &dyn Fn(&str) -> bool) -> Result<Config, Failure> {
        let mut config = Config { text, ..Config::default() };
        let file: File = toml::from_str(&config.text).map_err(|error| config.syntax_error(&error))?;
        config.apply(file, is_folder)?;
        Ok(config)
    }

    /// Fails if `required-version` asks for another seamcheck.
    pub fn require_version(&self) -> Result<(), Failure> {
        let own = Version::parse(env!("CARGO_PKG_VERSION")).expect("cargo has checked it");
        let Some((wanted, at)) = self.required_version.as_ref().filter(|(wanted, _)| !wanted.matches(&own)) else {
            return Ok(());
        };
        let help = "install that version; or change this line, and run `seamcheck record --upgrade --base REV`";
        Err(self.error(at.clone(), &format!("this estate needs seamcheck {wanted}, and this is {own}"), Some(help)))
    }

    /// The path of each snapshot that has an entry.
    pub fn snapshot_files(&self) -> impl Iterator<Item = String> {
        self.snapshots.iter().map(|(name, snapshot)| match &snapshot.file {
            Some(file) => paths::join("", file),
            None => paths::join(
                self.roots.first().map_or("", String::as_str),
                &format!("snapshots/{name}{}", paths::SNAPSHOT),
            ),
        })
    }

    pub fn scope(&self) -> Scope {
        let roots = self.roots.iter().map(|folder| if folder.is_empty() { "." } else { folder }.to_owned());
        let listed = |globs: &Globs| globs.patterns.iter().filter(|glob| !glob.is_empty()).cloned().collect();
        let (exclude, include) = (listed(&self.exclude), listed(&self.settings.include));
        let mut scope = Scope { roots: roots.collect(), exclude, include, ..Scope::default() };
        self.settings.levels.iter().for_each(|(rule, level)| scope.set_level(rule, *level));
        scope
    }

    fn apply(&mut self, file: File, is_folder: &dyn Fn(&str) -> bool) -> Result<(), Failure> {
        if let Some(given) = &file.required_version {
            // As pip has it, and not as cargo does: a bare version means that version.
            let spelled = given.get_ref().trim().trim_start_matches("==").trim_start_matches([' ', 'v']);
            let exact =
                if spelled.starts_with(|c: char| c.is_ascii_digit()) && !spelled.contains('*') { "=" } else { "" };
            let wanted = VersionReq::parse(&format!("{exact}{spelled}")).map_err(|why| {
                let help = "write one version, as in \"0.2.0\", or a range, as in \">=0.2, <0.3\"";
                self.error(given.span(), &format!("this is not a version: {why}"), Some(help))
            })?;
            self.required_version = Some((wanted, given.span()));
        }
        let host =
            |given: &Spanned<String>| Host::parse(given.get_ref()).map_err(|why| self.error(given.span(), &why, None));
        self.repository = file.repository.as_ref().map(host).transpose()?;
        file.gates.into_iter().try_for_each(|(name, gate)| self.add_gate(name, gate))?;
        file.snapshots.into_iter().try_for_each(|(name, snapshot)| self.add_snapshot(name, snapshot))?;
        self.add_tiers(file.tiers);
        file.targets.into_iter().try_for_each(|target| self.add_target(target))?;
        file.seams.iter().try_for_each(|(id, seam)| self.seam(id, seam))?;
        self.settings.imports = file.imports.iter().map(|path| self.name_file(path.get_ref(), path.span())).collect();
        self.settings.imports.sort();
        self.settings.imports.dedup();
        for given in &file.table_files {
            let help = Some("write it as in \"sql/{schema}/{table}.sql\"");
            let pattern = TablePattern::new(given.get_ref()).map_err(|why| self.error(given.span(), &why, help))?;
            self.globs(&vec![Spanned::new(given.span(), pattern.glob())], false)?;
            self.settings.table_files.push(pattern);
        }
        self.settings.dialect = self.dialect(file.dialect.as_ref())?;
        if let Some(roots) = &file.roots {
            if let Some(missing) = roots
                .get_ref()
                .iter()
                .find(|folder| Path::new(folder.get_ref()).is_absolute() || !is_folder(folder.get_ref()))
            {
                return Err(self.error(
                    missing.span(),
                    &format!("`{}` is not a folder, seen from {FILE_NAME}", missing.get_ref()),
                    None,
                ));
            }
            self.roots = roots.get_ref().iter().map(|folder| paths::join("", folder.get_ref())).collect();
            self.named_roots = self.roots.iter().cloned().zip(roots.get_ref().iter().map(Spanned::span)).collect();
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
            if let Some(complete) = database.complete.as_ref().filter(|complete| *complete.get_ref()) {
                if database.schema.is_empty() {
                    let help = Some("name the files that define it under `schema`");
                    return Err(self.error(complete.span(), &format!("database `{name}` has no schema"), help));
                }
                self.complete.push(name.as_str().into());
            }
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
            let rule = self.one_of(name, "rule", &Vec::from_iter(rules::every().map(|rule| (rule.name, rule))))?;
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

    fn seam_id(&self, given: &Spanned<String>) -> Result<SeamId, Failure> {
        SeamId::parse(given.get_ref()).ok_or_else(|| {
            let help = format!(
                "write it as in \"topic:orders\"; the kinds are {}",
                Kind::ALL.map(|(name, _)| name).join(", ")
            );
            self.error(given.span(), &format!("`{}` is not the id of a seam", given.get_ref()), Some(&help))
        })
    }

    fn seam(&mut self, given: &Spanned<String>, seam: &Seam) -> Result<(), Failure> {
        let id = self.seam_id(given)?;
        if let Some(key) = seam.contract.as_ref().filter(|_| id.kind() == Kind::Table) {
            // To accept it would let a contract that is never checked look like one that holds.
            return Err(self.error(
                key.span(),
                "a table's columns come from its DDL",
                Some("a table can have only `readers` and `aliases`"),
            ));
        }
        for alias in &seam.aliases {
            let other = self.seam_id(alias)?;
            if id.kind() == Kind::Table {
                self.check_copy(&id, &other, alias.span())?;
            }
            self.settings.aliases.insert(other, id.clone());
        }
        let contract = seam.contract.as_ref().map(|given| {
            let (path, part) = given
                .get_ref()
                .split_once('#')
                .map_or((given.get_ref().as_str(), None), |(path, part)| (path, Some(part.to_owned())));
            (self.name_file(path, given.span()), part)
        });
        let readers =
            seam.readers.as_ref().map(|names| names.iter().map(|name| (name.get_ref().into(), name.span())).collect());
        self.settings.seams.insert(id, SeamSettings { contract, readers });
        Ok(())
    }

    fn check_copy(&self, table: &SeamId, copy: &SeamId, at: Range<usize>) -> Result<(), Failure> {
        let aliases = &self.settings.aliases;
        let why = if copy.kind() != Kind::Table || !copy.name().contains('.') || copy.database().is_some() {
            "the alias of a table is the schema and the name of its copy, as in \"table:lake.orders\""
        } else if copy.name() == table.name() {
            "a table cannot be a copy of itself"
        } else if aliases.get(copy).is_some_and(|other| other != table) {
            "this is already the alias of another table"
        } else if aliases.contains_key(table) || aliases.values().any(|other| other == copy) {
            "a copy cannot have aliases; list every copy under the table that the estate defines"
        } else {
            return Ok(());
        };
        Err(self.error(at, why, None))
    }

    fn name_file(&mut self, path: &str, at: Range<usize>) -> String {
        let path = paths::join("", &path.replace('\\', "/"));
        self.named.push((path.clone(), at));
        path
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

    pub fn error(&self, at: Range<usize>, message: &str, help: Option<&str>) -> Failure {
        Failure(seamcheck_report::error_in_file(FILE_NAME, &self.text, at, message, help))
    }
}

fn suggestion(given: &str, valid: &[&str]) -> String {
    nearest(given, valid.iter().copied())
        .map_or_else(|| format!("the choices are {}", valid.join(", ")), |near| format!("did you mean `{near}`?"))
}
