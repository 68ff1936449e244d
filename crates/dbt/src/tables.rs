//! The table that a node builds, and the reasons why it may have other columns than its query.

use seamcheck_model::relation::Built;
use seamcheck_model::words::is_among;
use seamcheck_model::{Dialect, FileId, Name, Span};

use crate::config::Config;
use crate::context::Context;
use crate::hooks::Effects;
use crate::nodes::Node;
use crate::properties::Patch;
use crate::{Rendered, Role, Workspace, seeds};

const SNAPSHOT_COLUMNS: [&str; 5] =
    ["dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted"];
/// The materializations that run a node's query as it stands, and keep just its columns.
const MATERIALIZATIONS: &str =
    "dynamic_table ephemeral incremental materialized_view seed snapshot streaming_table table test view";
/// The macros through which those write the DDL. A project can replace each, with or without an adapter's prefix.
const BUILDERS: &str = "build_snapshot_table create_csv_table create_or_replace_view create_table_as create_view_as \
    get_create_table_as_sql get_create_view_as_sql";

impl Workspace {
    /// Whether dbt builds a node in one of its own ways, which the project has not replaced.
    fn is_built_as_usual(&self, node: &Node, context: &Context) -> bool {
        let usual = match node.role {
            Role::Query => return true,
            Role::Seed => "seed",
            Role::Snapshot => "snapshot",
            _ => "view",
        };
        // A call of `config` may show itself only when the template is rendered in full.
        let late = context.config.borrow();
        let own = node.config.materialized.as_deref().unwrap_or(usual);
        [own, late.materialized.as_deref().unwrap_or(own)].into_iter().all(|name| {
            (is_among(name, MATERIALIZATIONS) || is_placeholder(name))
                && !self.materializations[self.root(node.project)].contains(name)
        })
    }

    /// Whether a node's query runs as it stands, with no names in it but those of columns. A materialization may fill
    /// in a placeholder, and a header may declare a variable.
    pub(crate) fn stands_alone(&self, node: &Node, context: &Context) -> bool {
        let late = context.config.borrow().sql_header.clone();
        let header = late.as_deref().or(node.config.sql_header.as_deref());
        self.is_built_as_usual(node, context) && !Effects::of(header, context, Span::new(node.file, 0..0)).is_partial
    }

    /// `asked` is what the queries do that the template itself has the warehouse run.
    pub(crate) fn built(&self, node: &Node, context: &Context, asked: &Effects, rendered: &mut Rendered) -> Built {
        let (config, start) = (&node.config, Span::new(node.file, 0..0));
        let mut built = Built::new(node.place.clone(), start);
        if node.role == Role::Seed {
            built.is_flat = true;
            let (header, problem) = seeds::header(node.file, self.sources.text(node.file), config.delimiter.as_deref());
            built.declared = header;
            rendered.problems.extend(problem);
            built.is_quoted = config
                .quotes_columns
                .unwrap_or(self.dialects[node.project].is_some_and(|dialect| dialect != Dialect::Snowflake));
        } else if node.role == Role::Snapshot {
            let name = |usual: &str| {
                config.meta_names.iter().find(|(key, _)| key == usual).map_or(usual.into(), |(_, own)| own.clone())
            };
            built.added = SNAPSHOT_COLUMNS[..4 + usize::from(config.marks_deletes)]
                .iter()
                .map(|usual| (name(usual), start))
                .collect();
        } else if enforces(config)
            && let Some(patch) = self.patch(node)
        {
            built.declared = contract(patch);
            built.is_quoted = quotes_columns(patch);
        }
        // A contract says what the query gives, even where the query cannot be read.
        let why_unread = match node.role {
            Role::Model | Role::PythonModel if built.declared.is_some() => None,
            _ if !rendered.gaps.is_empty() => Some("has a template that cannot be followed to its end".into()),
            Role::PythonModel => Some("is built by Python".into()),
            _ => None,
        };
        built.why_open = why_unread.or_else(|| self.why_changed(node, context, asked));
        built
    }

    /// Why a table may have other columns than its query, its contract or its header.
    fn why_changed(&self, node: &Node, context: &Context, asked: &Effects) -> Option<Name> {
        let (root, table) = (self.root(node.project), &node.place.name);
        let (config, late) = (&node.config, context.config.borrow().clone());
        if let Some(key) = config.unknown.as_ref().or(late.unknown.as_ref()) {
            return Some(format!("has the setting `{key}`, whose effect is not known").into());
        } else if let Some(key) = &self.layout.projects[node.project].unknown_key {
            return Some(format!("is in a project with the setting `{key}`, whose effect is not known").into());
        } else if !self.is_built_as_usual(node, context) {
            return Some("has a materialization that is not one of dbt's own".into());
        } else if config.is("ephemeral") {
            return None;
        } else if self.replaces_builder[root] {
            return Some("is built by a macro that the project has replaced".into());
        }
        let mut hooks: Vec<&str> = config.post_hooks.iter().chain(&late.post_hooks).map(Name::as_str).collect();
        // What happens before a run lasts only in a table that is not made afresh.
        let lasts = node.role != Role::Model || config.is("incremental");
        if lasts {
            hooks.extend(config.pre_hooks.iter().chain(&late.pre_hooks).map(Name::as_str));
        }
        hooks.sort_unstable();
        hooks.dedup();
        let is_changed = lasts && asked.name(table)
            || self.run_hooks(root).name(table)
            || Effects::of(hooks, context, Span::new(node.file, 0..0)).reach(table);
        is_changed.then(|| "has a hook that may change its columns".into())
    }

    fn run_hooks(&self, project: usize) -> &Effects {
        self.run_hooks[project].get_or_init(|| {
            // Any node will do, since these hooks have no `this`.
            let Some(node) = self.nodes.iter().find(|node| self.root(node.project) == project) else {
                return Effects::default();
            };
            let settings = self.layout.projects[project].settings.as_ref();
            let given = ["on-run-start", "on-run-end"].into_iter().filter_map(|key| settings?.get(key));
            let hooks = given.flat_map(|hooks| hooks.items().iter().chain([hooks]));
            let hooks = hooks.filter_map(|hook| hook.scalar.as_deref().or(hook.text("sql")));
            Effects::of(hooks, &Context::rendering(self, node), Span::new(node.file, 0..0))
        })
    }
}

pub(crate) fn is_builder(name: &str) -> bool {
    is_among(name.rsplit("__").next().unwrap_or(name), BUILDERS)
}

impl Workspace {
    /// The types that the enforced contract of a file's model gives its columns, each after its name.
    pub fn contract_types(&self, file: FileId) -> Vec<(Name, Name)> {
        let mut nodes = self.nodes_of(file);
        let only = nodes.next().filter(|node| enforces(&node.config) && nodes.next().is_none());
        let Some(patch) = only.and_then(|node| self.patch(node)) else { return Vec::new() };
        let mut types = Vec::new();
        for column in patch.columns() {
            if let Some((name, own)) =
                column.text("name").zip(column.text("data_type").filter(|own| !own.contains('{')))
            {
                types.push((name.into(), own.into()));
            }
        }
        types
    }
}

/// dbt holds only these materializations to a contract.
fn enforces(config: &Config) -> bool {
    let is_held = |name: &str| matches!(name, "view" | "table" | "incremental") || is_placeholder(name);
    config.is_enforced && config.materialized.as_deref().is_none_or(is_held)
}

/// A var that a project sets to `none` is a string to YAML, and stands for a choice that whoever runs dbt makes.
fn is_placeholder(materialization: &str) -> bool {
    materialization.eq_ignore_ascii_case("none")
}

pub(crate) fn quotes_columns(patch: &Patch) -> bool {
    patch.columns().iter().any(|column| column.get("quote").and_then(|quote| quote.flag()) == Some(true))
}

/// The columns that a model's properties list, unless Jinja names one.
pub(crate) fn contract(patch: &Patch) -> Option<Vec<(Name, Span)>> {
    let mut declared: Vec<(Name, Span)> = Vec::new();
    for name in patch.columns().into_iter().filter_map(|column| column.get("name")) {
        // `address.city` declares a field of the struct `address`.
        let column = name.scalar.as_deref()?.split('.').next()?.trim_matches(['"', '`']);
        if column.contains('{') {
            return None;
        } else if declared.iter().all(|(known, _)| known != column) {
            declared.push((column.into(), name.inside()));
        }
    }
    if declared.is_empty() { None } else { Some(declared) }
}
