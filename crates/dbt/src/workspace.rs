//! Every project's macros, properties and nodes: all that rendering one file depends on beyond that file.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use seamcheck_contracts::tree;
use seamcheck_model::{Dialect, FileId, Name, Sources, Span};

use crate::config::Config;
use crate::hooks::Effects;
use crate::jinja::{Macro, NOWHERE, Value};
use crate::layout::stem;
use crate::nodes::{self, Node};
use crate::properties::Properties;
use crate::{Document, Layout, Role, Settled, Template, tables};

type Macros = BTreeMap<Name, Arc<Macro>>;

static BUILT_IN: LazyLock<Macros> = LazyLock::new(|| {
    let template = Template::parse(NOWHERE, seamcheck_queries::DBT_MACROS).expect("the built-in macros parse");
    template.macros().map(|found| (found.name.clone(), found.clone())).collect()
});

#[derive(PartialEq)]
struct Scope<'w> {
    roles: &'w BTreeMap<FileId, (usize, Role)>,
    dialects: &'w [Option<Dialect>],
    files: &'w [FileId],
    projects: Vec<(bool, &'w BTreeSet<Name>)>,
}

#[derive(Default)]
pub struct Workspace {
    pub layout: Arc<Layout>,
    pub(crate) sources: Sources,
    pub(crate) documents: BTreeMap<FileId, Arc<Document>>,
    pub(crate) roles: BTreeMap<FileId, (usize, Role)>,
    /// These six have an entry for each project.
    pub(crate) dialects: Vec<Option<Dialect>>,
    pub(crate) properties: Vec<Properties>,
    pub(crate) macros: Vec<Macros>,
    /// The materializations that it defines.
    pub(crate) materializations: Vec<BTreeSet<Name>>,
    /// It has its own copy of a macro through which dbt writes DDL.
    pub(crate) replaces_builder: Vec<bool>,
    /// What its `on-run-start` and `on-run-end` do, worked out when the first of its nodes is rendered.
    pub(crate) run_hooks: Vec<OnceLock<Effects>>,
    /// The vars that are taken to be true, by their root project.
    pub(crate) switched_on: BTreeSet<(usize, Name)>,
    pub(crate) nodes: Vec<Node>,
    by_name: BTreeMap<Name, Vec<usize>>,
    pub(crate) by_file: BTreeMap<FileId, Vec<usize>>,
    /// What `fromyaml` and `fromjson` have made of each text. A macro may hold a large table that every model reads.
    decoded: Arc<Mutex<BTreeMap<String, Option<Arc<tree::Node>>>>>,
    /// Each node's configuration before any var was switched on, and the node before it was held against the others.
    pub(crate) stages: Vec<(Arc<Config>, Arc<Node>)>,
}

impl Workspace {
    /// `old` only saves work.
    pub fn new(
        layout: Arc<Layout>,
        sources: &Sources,
        documents: BTreeMap<FileId, Arc<Document>>,
        dialects: Vec<Option<Dialect>>,
        old: &Workspace,
    ) -> Workspace {
        Workspace::restored(layout, sources, documents, dialects, old, |_| BTreeMap::new())
    }

    /// The same. `stored` is shown the workspace before it has nodes. It gives what [`Workspace::settled`] gave for each
    /// file whose text is unchanged, if the [`Workspace::context`] that it is shown is unchanged too.
    pub fn restored(
        layout: Arc<Layout>,
        sources: &Sources,
        documents: BTreeMap<FileId, Arc<Document>>,
        dialects: Vec<Option<Dialect>>,
        old: &Workspace,
        stored: impl FnOnce(&Workspace) -> BTreeMap<FileId, Settled>,
    ) -> Workspace {
        let roles = documents.keys().filter_map(|file| Some((*file, layout.role(sources.path(*file))?))).collect();
        let mut workspace =
            Workspace { layout, sources: sources.clone(), documents, roles, dialects, ..Workspace::default() };
        (0..workspace.layout.projects.len()).for_each(|project| workspace.index(project));
        let (mut nodes, stored) = (workspace.find_nodes(), stored(&workspace));
        workspace.settle(&mut nodes, old, &stored);
        workspace.decoded = old.decoded.clone();
        workspace.unplace_contested(&mut nodes);
        nodes::separate(&mut nodes);
        for (index, node) in nodes.iter().enumerate().filter(|(_, node)| node.role != Role::Query && !node.is_dead()) {
            workspace.by_name.entry(node.name.clone()).or_default().push(index);
        }
        nodes.iter().enumerate().for_each(|(index, node)| workspace.by_file.entry(node.file).or_default().push(index));
        nodes.shrink_to_fit();
        Workspace { nodes, ..workspace }
    }

    /// Lets go of the models' templates, of which each is parsed again if it is needed. Gives the document that now
    /// stands for each of those files.
    pub fn drop_models(&mut self) -> BTreeMap<FileId, Arc<Document>> {
        let mut dropped = BTreeMap::new();
        for (file, document) in &mut self.documents {
            if self.roles.get(file).is_some_and(|(_, role)| *role == Role::Model)
                && matches!(&**document, Document::Template(template) if template.parsed_again.is_none())
            {
                *document = Arc::new(Document::put_off());
                dropped.insert(*file, document.clone());
            }
        }
        dropped
    }

    pub(crate) fn nodes_of(&self, file: FileId) -> impl Iterator<Item = &Node> {
        self.by_file.get(&file).into_iter().flatten().map(|index| &self.nodes[*index])
    }

    pub(crate) fn decode(&self, text: &str) -> Option<Arc<tree::Node>> {
        const MOST_KEPT: usize = 256;
        if let Some(known) = self.decoded.lock().ok()?.get(text) {
            return known.clone();
        }
        let (tree, mut decoded) = (tree::yaml(NOWHERE, text).ok(), self.decoded.lock().ok()?);
        if decoded.len() < MOST_KEPT {
            decoded.insert(text.to_owned(), tree.clone());
        }
        tree
    }

    fn index(&mut self, project: usize) {
        let own = self.sources.iter().filter_map(|(file, path)| {
            Some((path, self.roles.get(&file).filter(|(own, _)| *own == project)?.1, &self.documents[&file]))
        });
        let own: Vec<_> = own.collect();
        let stems: BTreeSet<&str> =
            own.iter().filter(|(_, role, _)| *role != Role::Properties).map(|(path, ..)| stem(path)).collect();
        let has_file = |name: &str| stems.contains(name);
        let (mut macros, mut properties) = (Macros::new(), Properties::default());
        let mut materializations = BTreeSet::new();
        for (_, role, document) in &own {
            match (role, &***document) {
                (Role::Macros, Document::Template(template)) => {
                    macros.extend(template.macros().map(|found| (found.name.clone(), found.clone())));
                    materializations.extend(template.materializations.iter().cloned());
                }
                (Role::Properties, Document::Tree(tree)) => properties.add(tree, &has_file),
                (Role::Properties | Role::Snapshot, Document::Malformed(_)) => properties.is_partial = true,
                _ => {}
            }
        }
        self.replaces_builder.push(macros.keys().any(|name| tables::is_builder(name)));
        self.macros.push(macros);
        self.materializations.push(materializations);
        self.run_hooks.push(OnceLock::new());
        self.properties.push(properties);
    }

    /// Whether an unchanged file renders here as it did in `old`.
    pub fn renders_as(&self, old: &Workspace) -> bool {
        self.shares_all_with(old) && self.nodes == old.nodes
    }

    /// All that rendering a file depends on beyond that file: these values, and the texts of these files.
    ///
    /// The values name files by their paths, so that a file which comes or goes outside the projects changes none.
    pub fn context(&self) -> (impl Hash, impl Iterator<Item = FileId>) {
        let Scope { roles, dialects, files: _, projects } = self.scope();
        let roles: Vec<_> = roles.iter().map(|(file, role)| (self.sources.path(*file), role)).collect();
        let nodes =
            self.nodes.iter().map(|Node { project, file, role, key, name, version, is_latest, config, place }| {
                (project, self.sources.path(*file), role, key, name, version, is_latest, config, place)
            });
        ((roles, dialects, projects, nodes.collect::<Vec<_>>()), self.shared_files())
    }

    pub(crate) fn shares_all_with(&self, old: &Workspace) -> bool {
        self.scope() == old.scope() && self.shared_files().all(|file| self.sources.unchanged(&old.sources, file))
    }

    fn shared_files(&self) -> impl Iterator<Item = FileId> {
        let shared = self.roles.iter().filter(|(_, (_, role))| matches!(role, Role::Macros | Role::Properties));
        shared.map(|(file, _)| file).chain(&self.layout.files).copied()
    }

    fn scope(&self) -> Scope<'_> {
        let projects = self.layout.projects.iter().map(|project| (project.lacks_packages, &project.elsewhere));
        Scope { roles: &self.roles, dialects: &self.dialects, files: &self.layout.files, projects: projects.collect() }
    }

    /// Each file that is in a dbt group, with that group and its owner.
    pub fn groups(&self) -> impl Iterator<Item = (FileId, &Name, Option<&Name>)> {
        let models = self.nodes.iter().filter(|node| self.roles[&node.file].1 == node.role);
        models.filter_map(|node| {
            let group = node.config.group.as_ref()?;
            Some((node.file, group, self.properties[node.project].owners.get(group)))
        })
    }

    /// Each file whose node has an owner in its `meta`, or else through its group.
    pub fn owners(&self) -> impl Iterator<Item = (FileId, &Name)> {
        let models = self.nodes.iter().filter(|node| self.roles[&node.file].1 == node.role);
        models.filter_map(|node| {
            let of_group = || self.properties[node.project].owners.get(node.config.group.as_ref()?);
            Some((node.file, node.config.owner.as_ref().or_else(of_group)?))
        })
    }

    /// Whether a file is in a package that `dbt deps` installed.
    pub fn is_installed(&self, file: FileId) -> bool {
        self.roles.get(&file).is_some_and(|(project, _)| self.layout.projects[*project].parent.is_some())
    }

    /// The project with whose profile and vars `project` is built.
    pub(crate) fn root(&self, project: usize) -> usize {
        self.layout.projects[project].parent.unwrap_or(project)
    }

    /// The projects whose nodes and macros `project` can name, the nearest first.
    pub(crate) fn visible(&self, project: usize) -> impl Iterator<Item = usize> + Clone {
        [project, self.root(project)].into_iter().chain(self.layout.projects[project].packages.iter().copied())
    }

    pub(crate) fn var(&self, project: usize, name: &str) -> Option<&Arc<tree::Node>> {
        let package = &self.layout.projects[project].name;
        [self.root(project), project].into_iter().find_map(|holder| {
            let mut files = self.layout.projects[holder].vars.iter();
            files.find_map(|vars| vars.get(package).and_then(|own| own.get(name)).or(vars.get(name)))
        })
    }

    /// `at` is where it is called: a package's macros see each other.
    pub(crate) fn find_macro(&self, project: usize, package: Option<&str>, name: &str, at: Span) -> Option<Value> {
        let of = |project: usize| self.macros[project].get(name);
        let named = |package: &str| {
            self.visible(project).find(|other| self.layout.projects[*other].name == package).and_then(of)
        };
        let found = match package {
            _ if at.file == NOWHERE && name.starts_with('_') => BUILT_IN.get(name),
            // The real ones ask the warehouse.
            Some(package @ ("dbt" | "dbt_utils")) => BUILT_IN.get(name).or_else(|| named(package)),
            Some(package) => named(package),
            None => {
                let caller = self.roles.get(&at.file).map(|(caller, _)| *caller);
                [project, self.root(project)].into_iter().chain(caller).find_map(of).or_else(|| BUILT_IN.get(name))
            }
        };
        found.map(|found| Value::Macro(found.clone(), None))
    }

    pub(crate) fn find_node(
        &self,
        project: usize,
        package: Option<&str>,
        name: &str,
        version: Option<&str>,
    ) -> Option<&Node> {
        let namesakes = self.by_name.get(name)?.iter().map(|index| &self.nodes[*index]);
        let namesakes =
            namesakes.filter(|node| version.map_or(node.is_latest, |version| node.version.as_deref() == Some(version)));
        let of = |project: usize| {
            namesakes.clone().filter(|node| node.project == project).min_by_key(|node| node.config.is_disabled)
        };
        let is_named = |other: &usize| package.is_none_or(|package| self.layout.projects[*other].name == package);
        // A project of the same mesh is named, and need not be a package.
        let others = (0..self.layout.projects.len()).filter(|_| package.is_some());
        self.visible(project).chain(others).filter(is_named).find_map(of)
    }
}
