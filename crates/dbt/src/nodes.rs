//! Models, seeds and snapshots: finding them, configuring them, and naming their tables.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use seamcheck_contracts::tree;
use seamcheck_model::relation::{Place, UNPLACED};
use seamcheck_model::{Dialect, FileId, Hole, Name, Span};

use crate::config::{Config, value_of};
use crate::context::Context;
use crate::jinja::{Arguments, Flow, Run, Stmt, Value, World};
use crate::layout::stem;
use crate::properties::{Patch, TESTS};
use crate::{Document, Role, Template, Workspace};

#[derive(Clone, Debug, PartialEq, Hash)]
pub(crate) struct Node {
    pub project: usize,
    pub file: FileId,
    pub role: Role,
    /// What its properties go by: the name of its file, or of its `snapshot` block.
    pub key: Name,
    pub name: Name,
    pub version: Option<Name>,
    pub is_latest: bool,
    pub config: Arc<Config>,
    pub place: Place,
}

impl Node {
    /// No var can switch it on.
    pub fn is_dead(&self) -> bool {
        self.config.is_disabled && self.config.switches.vars.is_empty()
    }

    pub fn is_placed(&self) -> bool {
        self.place.catalog.as_deref() != Some(UNPLACED)
    }

    fn kind(&self) -> &'static str {
        match self.role {
            Role::Seed => "seed",
            Role::Snapshot => "snapshot",
            Role::Query => "test",
            _ => "model",
        }
    }
}

impl Workspace {
    pub(crate) fn patch(&self, node: &Node) -> Option<&Patch> {
        self.properties[node.project].patch(node.role, &node.key)
    }

    /// The statements that a node's SQL comes from.
    pub(crate) fn body(&self, node: &Node) -> Option<&[Stmt]> {
        let Document::Template(template) = &**self.documents.get(&node.file)? else { return None };
        if let Some(again) = &template.parsed_again {
            let parse = || Template::parse(node.file, self.sources.text(node.file));
            return Some(again.get_or_init(|| parse().map(|template| template.body).unwrap_or_default()));
        }
        let block = template.blocks().find(|(name, ..)| node.role == Role::Snapshot && **name == node.key);
        Some(block.map_or(&template.body, |(.., body)| body))
    }

    pub(crate) fn find_nodes(&self) -> Vec<Node> {
        let unset = Arc::<Config>::default();
        let mut nodes = Vec::new();
        for (file, path) in self.sources.iter() {
            let Some(((project, role), document)) = self.roles.get(&file).copied().zip(self.documents.get(&file))
            else {
                continue;
            };
            let keys: Vec<&str> = match (role, &**document) {
                (Role::Snapshot, Document::Template(template)) => {
                    template.blocks().map(|(name, ..)| name.as_str()).collect()
                }
                (Role::Properties, Document::Tree(tree)) => {
                    let defined = tree.list("snapshots").iter().filter(|entry| entry.get("relation").is_some());
                    defined.filter_map(|entry| entry.text("name")).collect()
                }
                (Role::Macros | Role::Properties | Role::Catalog, _) => continue,
                _ => vec![stem(path)],
            };
            for key in keys {
                let patch = self.properties[project].patch(role, key);
                nodes.push(Node {
                    project,
                    file,
                    role: if role == Role::Properties { Role::Snapshot } else { role },
                    key: key.into(),
                    name: patch.and_then(|patch| patch.entry.text("name")).unwrap_or(key).into(),
                    version: patch.and_then(Patch::version).map(Name::from),
                    is_latest: patch.is_none_or(Patch::is_latest),
                    config: unset.clone(),
                    place: Place { catalog: None, schema: Name::default(), name: key.into() },
                });
            }
        }
        nodes
    }

    /// The maps in the project file of `holder` that apply to a node, the outermost first.
    pub(crate) fn levels_of(&self, node: &Node, holder: usize) -> Vec<&Arc<tree::Node>> {
        let (project, path) = (&self.layout.projects[node.project], self.sources.path(node.file));
        let version = node.version.as_ref().map(|version| format!("v{version}"));
        let mut steps = project.steps(path);
        if node.role == Role::Snapshot && self.roles[&node.file].1 == Role::Snapshot {
            steps.push(stem(path));
        }
        steps.push(&node.name);
        steps.extend(version.as_deref());
        let sections: &[&str] = match node.role {
            Role::Seed => &["seeds"],
            Role::Snapshot => &["snapshots"],
            Role::Query if project.is_analysis(path) => &["analyses"],
            Role::Query => &TESTS,
            _ => &["models"],
        };
        self.layout.projects[holder].levels(sections, &steps)
    }

    /// From `dbt_project.yml`, then its properties, then its own calls of `config`.
    pub(crate) fn configure(&self, node: &Node) -> Config {
        let context = Context::configuring(self, node.project);
        let mut run = Run::new(&context, World::default(), Span::new(node.file, 0..0));
        let patch = self.patch(node);
        let group = patch.and_then(|patch| patch.entry.text("group"));
        context.config.borrow_mut().group = group.map(Name::from);
        for level in self.levels_of(node, node.project) {
            _ = apply(level, true, &context, &mut run);
        }
        // Before dbt 1.10, `meta` stood beside `config` and not in it.
        if let Some(Ok(meta)) = patch.and_then(|patch| Some(value_of(patch.entry.get("meta")?, &mut run, false))) {
            context.set("meta", &meta, &run);
        }
        for entry in patch.into_iter().flat_map(|patch| [Some(&patch.entry), patch.version.as_ref()]).flatten() {
            if let Some(level) = entry.get("config") {
                _ = apply(level, false, &context, &mut run);
            }
        }
        context.consulted.take();
        let mut own = Run::new(&context, World::default(), run.anchor);
        own.only_configures = true;
        _ = self.body(node).map(|body| own.capture(body));
        for level in self.layout.projects[node.project].parent.iter().flat_map(|parent| self.levels_of(node, *parent)) {
            _ = apply(level, true, &context, &mut run);
        }
        context.config.take()
    }

    /// As `generate_schema_name` and `generate_alias_name` have it.
    pub(crate) fn place(&self, node: &Node) -> Place {
        let (context, at) = (Context::configuring(self, node.project), Span::new(node.file, 0..0));
        let (config, root) = (&node.config, &self.layout.projects[self.root(node.project)]);
        let text = |name: Option<&Name>| name.map_or(Value::None, |name| Value::text(name, at));
        let generated = |name: &str, custom: Option<&Name>| -> Name {
            let mut run = Run::new(&context, World::default(), at);
            let known = [
                ("name", Some(&node.name)),
                ("version", node.version.as_ref()),
                ("resource_type", Some(&node.kind().into())),
            ]
            .map(|(key, name)| (key, text(name)));
            let others = [
                "fqn",
                "path",
                "original_file_path",
                "config",
                "package_name",
                "unique_id",
                "tags",
                "meta",
                "unrendered_config",
            ];
            let about = Value::record(known.into_iter().chain(others.map(|key| (key, Value::unknown(at)))), at);
            let arguments = Arguments::of(vec![text(custom), about]);
            let result = context.generator(name, at).and_then(|found| run.call(&found, arguments, at).ok());
            result.filter(|_| run.is_certain()).unwrap_or(Value::unknown(at)).printed(at).as_str().trim().into()
        };
        let schema =
            config.target_schema.clone().unwrap_or_else(|| generated("generate_schema_name", config.schema.as_ref()));
        let alias = generated("generate_alias_name", config.alias.as_ref());
        let is_plain = |name: &str| {
            !name.is_empty() && !name.contains(|c: char| Hole::is_hole(c) || c.is_whitespace() || ".`".contains(c))
        };
        let is_placed = is_plain(&schema) && is_plain(&alias) && !config.is("ephemeral") && root.settings.is_some();
        let schema = Name::from(schema.replace(Hole::is_hole, &root.name));
        Place {
            catalog: if is_placed { config.database.clone() } else { Some(UNPLACED.into()) },
            schema: self.folded(node.project, if is_plain(&schema) { &schema } else { &root.name }),
            name: self
                .folded(node.project, &if is_plain(&alias) { alias } else { node.key.replace(['.', '`'], "_").into() }),
        }
    }

    /// A model that has the schema and the name of a source is often a copy of it in another database.
    pub(crate) fn unplace_contested(&self, nodes: &mut [Node]) {
        let mut sources: BTreeMap<(String, String), Vec<_>> = BTreeMap::new();
        let names = BTreeSet::from_iter(nodes.iter().map(|node| node.place.name.to_lowercase()));
        let may_be_built = |table: &str, own: &tree::Node| {
            own.get("identifier").is_some() || names.contains(&table.trim_matches('"').to_lowercase())
        };
        for (project, properties) in self.properties.iter().enumerate() {
            let context = Context::configuring(self, project);
            for ((source, table), (entry, _)) in
                properties.sources.iter().filter(|(key, it)| may_be_built(&key.1, &it.1))
            {
                let Some(relation) = context.source(source, table, entry.span) else { continue };
                let database = ["database", "project"].iter().find_map(|key| context.setting(entry, key, entry.span));
                sources
                    .entry((relation.parts[1].to_lowercase(), relation.parts[2].to_lowercase()))
                    .or_default()
                    .push((project, database));
            }
        }
        for node in nodes.iter_mut().filter(|node| node.role != Role::Seed && node.is_placed()) {
            let Some(namesakes) = sources.get(&(node.place.schema.to_lowercase(), node.place.name.to_lowercase()))
            else {
                continue;
            };
            let own = node.place.catalog.clone().or_else(|| {
                Context::configuring(self, node.project)
                    .target("database", Span::new(node.file, 0..0))
                    .known()
                    .map(Name::from)
            });
            let differs = |other: &Option<Name>| {
                own.as_ref()
                    .zip(other.as_ref())
                    .is_some_and(|(own, other)| !Hole::is_in(other) && !own.eq_ignore_ascii_case(other))
            };
            if namesakes.iter().any(|(project, database)| *project == node.project || differs(database)) {
                node.place.catalog = Some(UNPLACED.into());
            }
        }
    }

    /// dbt quotes the names of relations everywhere but on Snowflake.
    pub(crate) fn folded(&self, project: usize, name: &str) -> Name {
        if self.dialects[project] == Some(Dialect::Snowflake) { name.to_lowercase().into() } else { name.into() }
    }
}

/// Two nodes cannot have one table, so what tells theirs apart is something that is not known here.
pub(crate) fn separate(nodes: &mut [Node]) {
    let mut owners: BTreeMap<(usize, String), Name> = BTreeMap::new();
    for node in nodes.iter_mut().filter(|node| !node.is_dead() && node.role != Role::Query) {
        let table = format!("{}.{}", node.place.schema, node.place.name).to_lowercase();
        if *owners.entry((node.project, table)).or_insert_with(|| node.key.clone()) != node.key {
            node.place.schema = format!("{}_{}", node.place.schema, node.key.replace(['.', '`'], "_")).into();
            node.place.catalog = Some(UNPLACED.into());
        }
    }
}

/// In `dbt_project.yml`, which `has_folders`, a map whose key has no plus is a folder's settings.
fn apply(level: &tree::Node, has_folders: bool, context: &Context, run: &mut Run) -> Flow<()> {
    for (key, value) in level.entries() {
        let spelled = key.scalar.as_deref().unwrap_or("");
        let key = spelled.trim_start_matches('+').trim();
        // The key of a folder whose settings were all taken out has no value. An owner is only a hint, so it counts
        // even where dbt would pass it over.
        let is_folder = has_folders && spelled == key && key != "meta" && (value.is_map() || is_null(value));
        if is_folder || Config::is_inert(key) {
            continue;
        }
        context.consulted.take();
        run.world = World::default();
        let value = value_of(value, run, !Config::is_rendered_late(key))?;
        context.set(key, &value, run);
    }
    Ok(())
}

fn is_null(value: &Arc<tree::Node>) -> bool {
    value.is_plain && matches!(value.scalar.as_deref(), Some("" | "~"))
}
