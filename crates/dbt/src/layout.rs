//! The projects of an estate: their folders, profiles and packages, and what each of their files is for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use seamcheck_contracts::tree::Node;
use seamcheck_model::{Dialect, FileId, Name, Problem, Sources, paths};

pub const PROJECT_FILE: &str = "dbt_project.yml";
/// After a path, in the name of an empty source that stands for a file which `seams.toml` excludes.
pub const EXCLUDED: &str = ".excluded";
const IGNORE_FILE: &str = ".dbtignore";

/// The keys of a project file that are read here, or that have no bearing on tables.
const PROJECT_KEYS: &str = "analyses analysis-paths asset-paths clean-targets config-version data-paths data_tests \
    dbt-cloud dispatch docs-paths exposures flags function-paths functions log-path macro-paths metrics model-paths \
    models modules-path name on-run-end on-run-start packages-install-path profile query-comment quoting require-dbt-version \
    restrict-access saved-queries seed-paths seeds semantic-models snapshot-paths snapshots source-paths sources \
    target-path test-paths tests unit_tests vars version";

/// Packages that have macros and tests, and no model that a `ref` could mean.
const WITHOUT_MODELS: [&str; 10] = [
    "dbt_utils",
    "dbt_expectations",
    "dbt_date",
    "codegen",
    "audit_helper",
    "dbt_external_tables",
    "spark_utils",
    "tsql_utils",
    "fivetran_utils",
    "dbt_constraints",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Model,
    PythonModel,
    Snapshot,
    Seed,
    /// An analysis or a singular test: it reads, and builds nothing.
    Query,
    Macros,
    Properties,
    Catalog,
}

pub struct Project {
    pub folder: String,
    pub name: Name,
    /// Its name, or its folder where two projects have one name.
    pub database: Name,
    /// The engine that its profile names.
    pub dialect: Option<Dialect>,
    /// For a package that `dbt deps` installed, the project that it is installed in.
    pub parent: Option<usize>,
    pub(crate) settings: Option<Arc<Node>>,
    /// The name and the settings of the target that production is taken to use.
    pub(crate) target: Option<(Name, Arc<Node>)>,
    /// The `vars` of `vars.yml` and of the project file.
    pub(crate) vars: Vec<Arc<Node>>,
    /// Both of those files could be read, so a var that neither has is not set.
    pub(crate) has_all_vars: bool,
    /// A key of the project file that is not understood.
    pub(crate) unknown_key: Option<Name>,
    /// With the packages of those in their turn.
    pub(crate) packages: Vec<usize>,
    /// It has a package or a folder that is not in the estate, and that may have models.
    pub(crate) lacks_packages: bool,
    /// The names of files that a `ref` could mean and that are not analysed with it: excluded ones, and those of the
    /// projects that use it as a package.
    pub(crate) elsewhere: BTreeSet<Name>,
    /// The CSV files that its unit tests can name.
    pub(crate) fixtures: BTreeMap<Name, FileId>,
    folders: Vec<(String, Role)>,
    analyses: Vec<String>,
    ignores: Option<Gitignore>,
}

#[derive(Default)]
pub struct Layout {
    pub projects: Vec<Project>,
    pub problems: Vec<Problem>,
    /// The files that it was read from.
    pub(crate) files: Vec<FileId>,
}

/// Whether a file that is neither SQL nor Python may matter, given the folders of the projects.
pub fn has_use_for(path: &str, projects: &[&str]) -> bool {
    let name = paths::file_name(path);
    let is_inside = || projects.iter().any(|folder| paths::is_within(path, folder));
    name == PROJECT_FILE
        || name == "profiles.yml" && !projects.is_empty()
        || (matches!(name, "catalog.json" | IGNORE_FILE) || matches!(&*extension(path), "yml" | "yaml" | "csv"))
            && is_inside()
}

fn extension(path: &str) -> String {
    paths::file_name(path).rsplit_once('.').map_or(String::new(), |(_, extension)| extension.to_ascii_lowercase())
}

pub(crate) fn stem(path: &str) -> &str {
    let name = paths::file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

impl Layout {
    /// `is_test` tells the folders whose projects only test others.
    pub fn new(sources: &Sources, is_test: &dyn Fn(&str) -> bool) -> Layout {
        let named = |name: &'static str| {
            sources.iter().map(|(_, path)| path).filter(move |path| paths::file_name(path) == name)
        };
        let mut layout = Layout::default();
        let all: Vec<&str> = named(PROJECT_FILE).collect();
        for path in all.iter().filter(|path| !is_test(path)) {
            let settings = layout.read(sources, path);
            let mut project = Project::new(paths::parent(path), settings);
            layout.read_beside(&mut project, sources);
            layout.projects.push(project);
        }
        for index in 0..layout.projects.len() {
            let (folder, name) = (layout.projects[index].folder.clone(), layout.projects[index].name.clone());
            let holder = paths::parent(&folder);
            let is_installed = matches!(paths::file_name(holder), "dbt_packages" | "dbt_modules");
            layout.projects[index].parent = layout.at(paths::parent(holder)).filter(|_| is_installed);
            if layout.projects.iter().filter(|other| other.name == name).count() > 1 && !folder.is_empty() {
                layout.projects[index].database = folder.replace(['/', '.', '`'], "_").into();
            }
            layout.choose_target(index, sources, named("profiles.yml").filter(|path| !is_test(path)).collect());
        }
        all.iter().for_each(|path| layout.link(paths::parent(path), sources));
        (0..layout.projects.len()).for_each(|index| layout.add_inner_packages(index));
        for (_, path) in sources.iter().filter(|_| !all.is_empty()) {
            if let Some((path, (project, _))) =
                path.strip_suffix(EXCLUDED).and_then(|path| Some((path, layout.role(path)?)))
            {
                layout.projects[project].elsewhere.insert(stem(path).into());
                layout.projects[project].lacks_packages |=
                    layout.role(path).is_some_and(|(_, role)| matches!(role, Role::Snapshot | Role::Properties));
            }
        }
        layout
    }

    fn read(&mut self, sources: &Sources, path: &str) -> Option<Arc<Node>> {
        let file = sources.id(path)?;
        self.files.push(file);
        let tree =
            sources.refusal(file).map_or_else(|| crate::yaml(file, sources.text(file)), |one| Err(one.problem(file)));
        tree.map_err(|problem| self.problems.push(problem)).ok().flatten()
    }

    /// Reads the files that stand beside a project file and add to it.
    fn read_beside(&mut self, project: &mut Project, sources: &Sources) {
        let problems = self.problems.len();
        let files = [self.read(sources, &paths::join(&project.folder, "vars.yml")), project.settings.clone()];
        project.vars = files.iter().flatten().filter_map(|file| file.get("vars").cloned()).collect();
        project.has_all_vars = project.settings.is_some() && self.problems.len() == problems;
        for (file, path) in sources.iter().filter(|(_, path)| path.ends_with(".csv")) {
            let is_fixture =
                |(folder, role)| role == Role::Query && paths::is_within(path, &paths::join(folder, "fixtures"));
            if project.holder(path).is_some_and(is_fixture) {
                project.fixtures.insert(stem(path).into(), file);
                self.files.push(file);
            }
        }
        // This plugin brings in the models of other projects.
        project.lacks_packages |= sources.id(&paths::join(&project.folder, "dbt_loom.config.yml")).is_some();
        if let Some(file) = sources.id(&paths::join(&project.folder, IGNORE_FILE)) {
            self.files.push(file);
            let mut patterns = GitignoreBuilder::new(".");
            for line in sources.text(file).lines() {
                // A line that is no pattern matches nothing.
                _ = patterns.add_line(None, line);
            }
            project.ignores = patterns.build().ok();
        }
    }

    fn add_inner_packages(&mut self, index: usize) {
        let mut next = 0;
        while let Some(&package) = self.projects[index].packages.get(next) {
            for inner in self.projects[package].packages.clone() {
                if !self.projects[index].packages.contains(&inner) {
                    self.projects[index].packages.push(inner);
                }
            }
            next += 1;
        }
    }

    fn at(&self, folder: &str) -> Option<usize> {
        self.projects.iter().position(|project| project.folder == folder)
    }

    fn choose_target(&mut self, index: usize, sources: &Sources, mut files: Vec<&str>) {
        let project = &self.projects[index];
        let Some(name) = project.settings.as_ref().and_then(|settings| settings.text("profile")).map(Name::from) else {
            return;
        };
        files.sort_by_key(|path| (std::cmp::Reverse(paths::shared_depth(path, &project.folder)), path.len()));
        let Some(profile) = files.iter().find_map(|path| self.read(sources, path)?.get(&name).cloned()) else { return };
        let Some(outputs) = profile.get("outputs") else { return };
        let first = outputs.entries().next().and_then(|(name, _)| name.scalar.as_deref());
        let wanted = [Some("prod"), Some("production"), Some("prd"), profile.text("target"), first];
        let target = wanted.into_iter().flatten().find_map(|name| Some((Name::from(name), outputs.get(name)?.clone())));
        self.projects[index].dialect = target.as_ref().and_then(|(_, target)| match target.text("type")? {
            "fabric" | "synapse" => Some(Dialect::Tsql),
            other => Dialect::from_word(other),
        });
        self.projects[index].target = target;
    }

    /// Joins the project in `folder` to its packages.
    fn link(&mut self, folder: &str, sources: &Sources) {
        let own = self.at(folder);
        let root = own.map(|own| self.projects[own].parent.unwrap_or(own));
        let mut packages: Vec<usize> =
            (0..self.projects.len()).filter(|other| root.is_some() && self.projects[*other].parent == root).collect();
        let (installed, problems) = (packages.clone(), self.problems.len());
        let files = ["packages.yml", "dependencies.yml"].map(|name| self.read(sources, &paths::join(folder, name)));
        let mut lacks = self.problems.len() > problems;
        for entry in files.iter().flatten().flat_map(|file| file.list("packages")) {
            let Some(local) = entry.text("local").and_then(|path| self.at(&paths::join(folder, path))) else {
                let name = entry.text("package").or(entry.text("git")).map(|name| stem(name).replace('-', "_"));
                // The hub names a package as its project does. A repository or a folder may be called anything.
                let is_installed = match entry.text("package").and(name.as_deref()) {
                    Some(name) => installed.iter().any(|other| self.projects[*other].name == name),
                    None => !installed.is_empty(),
                };
                lacks |= !is_installed && !name.is_some_and(|name| WITHOUT_MODELS.contains(&name.as_str()));
                continue;
            };
            packages.push(local);
            let inner = self.projects[local].folder.clone();
            let is_users = |path: &&str| {
                paths::is_within(path, folder) && (!paths::is_within(path, &inner) || folder.len() > inner.len())
            };
            self.projects[local]
                .elsewhere
                .extend(sources.iter().map(|(_, path)| path).filter(is_users).map(|path| stem(path).into()));
        }
        if let Some(own) = own {
            let project = &mut self.projects[own];
            (project.packages, project.lacks_packages) = (packages, project.lacks_packages || lacks);
        }
        if own.is_none() {
            self.problems.truncate(problems);
        }
    }

    /// Whether a file is one that the projects have as a whole, such as a project file or a unit test's fixture.
    pub fn is_read_from(&self, file: FileId) -> bool {
        self.files.contains(&file)
    }

    /// The project that has a file, and what it is to that project.
    pub fn role(&self, path: &str) -> Option<(usize, Role)> {
        let holders = self.projects.iter().enumerate().filter(|(_, project)| paths::is_within(path, &project.folder));
        let (index, project) = holders.max_by_key(|(_, project)| project.folder.len())?;
        if project.ignores(path) {
            return None;
        }
        let Some((folder, role)) = project.holder(path) else {
            return (paths::file_name(path) == "catalog.json" && project.parent.is_none())
                .then_some((index, Role::Catalog));
        };
        let role = match (&*extension(path), role) {
            ("yml" | "yaml", _) => Role::Properties,
            ("csv", Role::Seed) => Role::Seed,
            ("py", Role::Model) => Role::PythonModel,
            ("sql", Role::Query) if paths::is_within(path, &paths::join(folder, "fixtures")) => return None,
            ("sql", role) if role != Role::Seed => role,
            _ => return None,
        };
        Some((index, role))
    }

    /// The folder of the component that a project's file is in: for a model, its top-level folder.
    pub fn component<'p>(&self, path: &'p str) -> Option<&'p str> {
        let project = &self.projects[self.role(path)?.0];
        let (folder, role) =
            project.holder(path).filter(|_| project.parent.is_none()).unwrap_or((&project.folder, Role::Macros));
        let top = paths::ancestors(path)
            .find(|inner| role == Role::Model && !inner.is_empty() && paths::parent(inner) == folder);
        top.or_else(|| paths::ancestors(path).find(|outer| *outer == folder))
    }
}

impl Project {
    fn new(folder: &str, settings: Option<Arc<Node>>) -> Project {
        let kinds = [
            (["model-paths", "source-paths"], &["models"][..], Role::Model),
            (["seed-paths", "data-paths"], &["seeds", "data"], Role::Seed),
            (["snapshot-paths", ""], &["snapshots"], Role::Snapshot),
            (["analysis-paths", ""], &["analyses"], Role::Query),
            (["test-paths", ""], &["tests"], Role::Query),
            (["macro-paths", ""], &["macros"], Role::Macros),
            // The body of a function is no query, and is passed over as the text between macros is.
            (["function-paths", ""], &["functions"], Role::Macros),
        ];
        let (mut folders, mut analyses, mut lacks_packages) = (Vec::new(), Vec::new(), false);
        for (keys, defaults, role) in kinds {
            let given = keys.iter().find_map(|key| settings.as_ref()?.get(key));
            let listed = given.map_or(defaults.to_vec(), |list| {
                list.items().iter().filter_map(|item| item.scalar.as_deref()).collect()
            });
            let has_nodes = matches!(role, Role::Model | Role::Seed | Role::Snapshot);
            lacks_packages |= has_nodes && given.is_some_and(|list| list.scalar.is_some());
            for inner in listed {
                lacks_packages |= has_nodes && (inner.contains('{') || inner.starts_with('/') || inner.contains(".."));
                folders.push((paths::join(folder, inner), role));
                if keys[0] == "analysis-paths" {
                    analyses.push(paths::join(folder, inner));
                }
            }
        }
        let unknown_key = settings.as_ref().and_then(|settings| settings.key_outside(PROJECT_KEYS)).map(Name::from);
        let name = settings.as_ref().and_then(|settings| settings.text("name")).unwrap_or(paths::file_name(folder));
        let name: Name = if name.is_empty() { "dbt".into() } else { name.replace(['.', '`'], "_").into() };
        Project {
            folder: folder.to_owned(),
            database: name.clone(),
            name,
            dialect: None,
            parent: None,
            settings,
            target: None,
            vars: Vec::new(),
            has_all_vars: false,
            lacks_packages: lacks_packages || unknown_key.is_some(),
            unknown_key,
            packages: Vec::new(),
            elsewhere: BTreeSet::new(),
            fixtures: BTreeMap::new(),
            folders,
            analyses,
            ignores: None,
        }
    }

    /// dbt passes over what `.dbtignore` lists, and the copies that editors keep.
    fn ignores(&self, path: &str) -> bool {
        let inner = path[self.folder.len()..].trim_start_matches('/');
        paths::file_name(path).starts_with(['.', '#', '~'])
            || self.ignores.as_ref().is_some_and(|rules| rules.matched_path_or_any_parents(inner, false).is_ignore())
    }

    pub(crate) fn is_analysis(&self, path: &str) -> bool {
        self.holder(path).is_some_and(|(folder, _)| self.analyses.iter().any(|analyses| analyses == folder))
    }

    /// The keys that lead to the settings of a file's folder: the project's name, and the folders below `models`.
    pub(crate) fn steps<'p>(&'p self, path: &'p str) -> Vec<&'p str> {
        let folder = self.holder(path).map_or("", |(folder, _)| folder);
        [self.name.as_str()].into_iter().chain(paths::segments(&paths::parent(path)[folder.len()..])).collect()
    }

    /// The maps in the project file that these keys lead through, the outermost first.
    pub(crate) fn levels(&self, sections: &[&str], steps: &[&str]) -> Vec<&Arc<Node>> {
        let mut level = sections.iter().find_map(|section| self.settings.as_ref()?.get(section));
        let mut levels = Vec::from_iter(level);
        for step in steps {
            level = level.and_then(|level| level.get(step));
            levels.extend(level);
        }
        levels
    }

    /// The folder of models, seeds or the like that holds a file.
    pub(crate) fn holder(&self, path: &str) -> Option<(&str, Role)> {
        let holders = self.folders.iter().filter(|(folder, _)| paths::is_within(path, folder));
        let is_seed = extension(path) == "csv";
        holders
            .max_by_key(|(folder, role)| ((*role == Role::Seed) == is_seed, folder.len()))
            .map(|(folder, role)| (folder.as_str(), *role))
    }

    /// With no profile of its own, it is only ever built as a part of another project.
    pub(crate) fn is_package(&self) -> bool {
        self.parent.is_some()
            || self.settings.as_ref().is_none_or(|settings| {
                settings.get("profile").is_none() && settings.get("require-dbt-version").is_some()
            })
    }
}
