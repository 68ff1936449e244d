//! The names that dbt gives a template: `ref`, `source`, `var`, `this`, `target`, `adapter` and the rest.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use seamcheck_contracts::tree;
use seamcheck_model::relation::{ANY_RELATION, COLUMNS_OF, PINNED, SOME_COLUMNS_OF};
use seamcheck_model::words::is_among;
use seamcheck_model::{Dialect, FileId, Hole, Name, Span, Text};

use crate::Workspace;
use crate::config::{Config, Inputs, value_of};
use crate::configured::{Given, bears_on_columns};
use crate::jinja::{Arguments, Flow, Host, Relation, Run, Stop, Subject, Value, World, explore, placed};
use crate::nodes::Node;

const PORTABLE: &str = "portable:";
pub(crate) const INCREMENTAL: &str = "is_incremental";
/// Functions and objects of dbt's whose results are unknown, and that change neither a table nor their arguments.
const ONLY_LOOK: &str = "diff_of_two_dicts get_columns_in_query get_columns_in_relation load_cached_relation \
    load_relation load_result local_md5 render tojson toyaml";
/// The methods of an adapter that change no table, by how their names start.
const ADAPTER_LOOKS: [&str; 9] = ["dispatch", "type", "quote", "get_", "list_", "check_", "convert_", "commit", "is_"];

pub(crate) struct Context<'w> {
    workspace: &'w Workspace,
    project: usize,
    /// `None` until every node has its table.
    node: Option<&'w Node>,
    /// What calls of `config` have set, and what was read on the way.
    pub config: RefCell<Config>,
    pub consulted: RefCell<Inputs>,
    /// Those of the settings that name columns, with their places.
    pub given: RefCell<Vec<Given>>,
    /// The project has its own `ref` or `source`, and that gave something other than dbt's.
    pub is_redirected: Cell<bool>,
    /// The file of each node that a `ref` found, and the place of that `ref`.
    pub refs: RefCell<Vec<(FileId, Span)>>,
    /// SQL that the template has the warehouse run, with whether it is sure to.
    pub queries: RefCell<Vec<(Text, bool)>>,
}

impl<'w> Context<'w> {
    pub fn configuring(workspace: &'w Workspace, project: usize) -> Context<'w> {
        Context {
            workspace,
            project,
            node: None,
            config: RefCell::default(),
            consulted: RefCell::default(),
            given: RefCell::default(),
            is_redirected: Cell::new(false),
            refs: RefCell::default(),
            queries: RefCell::default(),
        }
    }

    pub fn rendering(workspace: &'w Workspace, node: &'w Node) -> Context<'w> {
        Context { node: Some(node), ..Context::configuring(workspace, node.project) }
    }

    pub fn relation(&self, node: &Node, span: Span) -> Relation {
        let database = format!("{PINNED}{}", self.workspace.layout.projects[node.project].database);
        Relation {
            is_string: false,
            parts: [database.into(), node.place.schema.clone(), node.place.name.clone()],
            is_placed: node.is_placed(),
            span,
        }
    }

    pub fn set(&self, key: &str, value: &Value, run: &Run) {
        self.consulted.borrow_mut().may_differ |= run.world.has_choices();
        self.config.borrow_mut().set(key, value, &self.consulted.borrow(), run.anchor);
    }

    /// A setting in YAML, with a hole for what cannot be told.
    pub fn setting(&self, node: &tree::Node, key: &str, at: Span) -> Option<Name> {
        let context = Context::configuring(self.workspace, self.project);
        let mut run = Run::new(&context, World::default(), at);
        let value = value_of(node.get(key)?, &mut run, true).ok().filter(|_| run.is_certain());
        Some(value.unwrap_or(Value::unknown(at)).printed(at).as_str().trim().into())
    }

    pub fn target(&self, key: &str, at: Span) -> Value {
        self.consulted.borrow_mut().may_differ = true;
        let root = self.workspace.root(self.project);
        let target = self.workspace.layout.projects[root].target.as_ref();
        let given = |keys: [&str; 2]| {
            let settings = &target?.1;
            // A profile has no `target` of its own to look at.
            keys.iter()
                .find(|key| settings.text(key).is_some_and(|text| !text.contains("target.")))
                .and_then(|key| self.setting(settings, key, at))
        };
        let known = match key {
            // A test for one engine fails where the engine is not known, which leaves what is meant for any.
            "type" => target
                .and_then(|(_, settings)| settings.text("type"))
                .filter(|_| self.workspace.layout.projects[root].dialect == self.workspace.dialects[root])
                .or(self.workspace.dialects[root].map(adapter))
                .or(Some("default"))
                .map(Name::from),
            "name" if self.node.is_none() => Some(target.map_or("prod".into(), |(name, _)| name.clone())),
            "schema" | "dataset" => given(["schema", "dataset"]).or_else(|| {
                (target.is_some() && self.workspace.dialects[root] == Some(Dialect::Duckdb)).then(|| "main".into())
            }),
            "database" | "project" | "dbname" => given(["database", "project"]),
            _ => None,
        };
        known.filter(|name| !Hole::is_in(name)).map_or_else(
            || Value::Unknown(Subject::Setting(format!("target.{key}").into())),
            |name| Value::text(&name, at),
        )
    }

    fn reference(&self, arguments: &Arguments, anchor: Span) -> Option<Value> {
        self.node?;
        let (package, name) = match &arguments.plain[..] {
            [Value::Text(name)] => (None, name),
            [package, Value::Text(name)] => (Some(package.known()?), name),
            _ => return None,
        };
        let (span, name) = (name.first_span()?, name.known()?);
        let options = arguments.after(2);
        let version = match options.bind(["version", "v"])?.into_iter().flatten().find(|one| one.truth() != Some(false))
        {
            Some(version) => Some(version.spelled()?),
            None => None,
        };
        if let Some(node) = self.workspace.find_node(self.project, package, name, version.as_deref()) {
            self.refs.borrow_mut().push((node.file, if span.file == anchor.file { span } else { anchor }));
            return Some(Value::Relation(Rc::new(self.relation(node, span))));
        }
        let projects = &self.workspace.layout.projects;
        let holder =
            package.map_or(Some(self.project), |package| projects.iter().position(|project| project.name == package));
        // A model that is off here may be on for another target, or for whoever uses its project as a package.
        let is_switchable = |holder: usize| {
            let is_shared = projects.iter().any(|other| other.packages.contains(&holder));
            let mut namesakes = self.workspace.nodes.iter().filter(|node| node.project == holder && node.name == name);
            namesakes.any(|node| node.is_dead() && (is_shared || node.config.switches.may_differ))
        };
        // Whoever switches a feature on may have to bring a model for it.
        let is_switch =
            |var: &Name| self.workspace.switched_on.contains(&(self.workspace.root(self.project), var.clone()));
        let is_optional = self.consulted.borrow().vars.iter().any(is_switch);
        let is_missing = holder.is_some_and(|holder| {
            let may_have = |other: usize| {
                self.workspace.properties[other].is_partial
                    || projects[other].lacks_packages
                    || projects[other].elsewhere.contains(name)
                    || is_switchable(other)
            };
            !(projects[holder].is_package() || is_optional || self.workspace.visible(holder).any(may_have))
        });
        let project = &projects[holder.unwrap_or(self.project)];
        let name = version.map_or(name.to_owned(), |version| format!("{name}_v{version}")).replace('.', "_");
        let parts = match is_missing {
            true => [format!("{PINNED}{}", project.database).into(), project.name.clone(), name.into()],
            false => [Name::default(), package.map_or("dbt_packages".into(), Name::from), name.into()],
        };
        Some(Value::Relation(Rc::new(Relation { parts, is_placed: false, is_string: false, span })))
    }

    pub fn source(&self, source: &str, table: &str, span: Span) -> Option<Relation> {
        let key = (source.into(), table.into());
        let mut all = self.workspace.visible(self.project).map(|project| &self.workspace.properties[project]);
        let declared = all.clone().find_map(|properties| properties.sources.get(&key));
        let root = self.workspace.root(self.project);
        let is_overridden = root != self.project && self.workspace.properties[root].overrides.contains(source);
        if is_overridden || declared.is_none() && all.any(|properties| properties.is_partial) {
            return None;
        }
        let (outer, inner) = (declared.map(|(outer, _)| outer), declared.map(|(_, inner)| inner));
        let given = |entry: Option<&std::sync::Arc<tree::Node>>, keys: &[&str]| {
            keys.iter().find_map(|key| self.setting(entry?, key, span))
        };
        // Where deployment chooses the schema, the source's own name still tells its tables from others'.
        let schema = given(outer, &["schema", "dataset"]).map_or(source.into(), |schema| {
            if Hole::is_in(&schema) { format!("source:{source}").into() } else { schema }
        });
        let name = given(inner, &["identifier"]).unwrap_or(table.into());
        let parts = ["", &schema, &name].map(|part| self.workspace.folded(self.project, part.trim_matches('"')));
        Some(Relation { parts, is_placed: !schema.starts_with("source:"), is_string: false, span })
    }

    fn var(&self, run: &mut Run, arguments: &Arguments) -> Flow<Option<Value>> {
        let Some([Some(name), default]) = arguments.bind(["var_name", "default"]) else { return Ok(None) };
        let Some(name) = name.known() else { return Ok(None) };
        self.consulted.borrow_mut().vars.push(name.into());
        if let Some(node) = self.workspace.var(self.project, name) {
            let value = value_of(node, run, true)?;
            // A var that is a string stays one, whatever the Jinja in it gives.
            let is_string = node.scalar.is_some() && !node.is_plain;
            return Ok(Some(if is_string && value.spelled().is_some() {
                value.string(run.anchor).into()
            } else {
                value
            }));
        }
        Ok(Some(match default {
            _ if !self.workspace.layout.projects[self.project].has_all_vars => return Ok(None),
            Some(Value::Bool(false)) => Value::Bool(self.workspace.switched_on.contains(&(self.project, name.into()))),
            Some(default) => default.clone(),
            None => Value::Unknown(Subject::Setting(format!("var.{name}").into())),
        }))
    }

    fn dispatch(&self, arguments: &Arguments, at: Span) -> Option<Value> {
        let [name, package] = arguments.bind(["macro_name", "macro_namespace"])?;
        let package = match package {
            None | Some(Value::None) => None,
            Some(package) => Some(package.known()?),
        };
        let name = name?.known()?;
        let engine = self.target("type", at).spelled()?;
        let has_others = || {
            ["snowflake", "bigquery", "postgres"].iter().any(|other| {
                self.workspace.find_macro(self.project, package, &format!("{other}__{name}"), at).is_some()
            })
        };
        if engine == "default" && has_others() {
            return Some(Value::Builtin(format!("{PORTABLE}{}.{name}", package.unwrap_or("")).into()));
        }
        self.implementation(name, package, &engine, at)
    }

    fn implementation(&self, name: &str, package: Option<&str>, engine: &str, at: Span) -> Option<Value> {
        let parent = match engine {
            "redshift" => "postgres",
            "databricks" => "spark",
            "synapse" | "sqlserver" => "fabric",
            _ => "default",
        };
        let root = &self.workspace.layout.projects[self.workspace.root(self.project)];
        let of = |package: Option<&str>| {
            [engine, parent, "default"]
                .iter()
                .find_map(|prefix| self.workspace.find_macro(self.project, package, &format!("{prefix}__{name}"), at))
        };
        let built_in = || {
            package
                .filter(|package| matches!(*package, "dbt" | "dbt_utils"))
                .and_then(|package| self.workspace.find_macro(self.project, Some(package), name, at))
        };
        let Some(namespace) = package else { return of(None) };
        let mut orders = root.settings.iter().flat_map(|settings| settings.list("dispatch"));
        let order: Vec<&str> = match orders.find(|order| order.text("macro_namespace") == package) {
            Some(order) => order.list("search_order").iter().filter_map(|name| name.scalar.as_deref()).collect(),
            None => vec![&root.name],
        };
        for other in order.into_iter().take_while(|other| *other != namespace) {
            if let Some(found) = of(Some(other)) {
                return Some(found);
            } else if !self.is_package(other) {
                // A package that is out of sight may have its own. One that ports dbt_utils keeps the columns.
                return built_in();
            }
        }
        built_in().or_else(|| of(package))
    }

    fn is_package(&self, name: &str) -> bool {
        self.workspace.visible(self.project).any(|other| self.workspace.layout.projects[other].name == name)
    }

    /// The macro that names a node's schema or table. dbt's own dispatches, so a project can replace it in two ways.
    pub fn generator(&self, name: &str, at: Span) -> Option<Value> {
        let root = self.workspace.root(self.project);
        if !self.workspace.macros[root].contains_key(name)
            && let Some(found) = self.implementation(name, Some("dbt"), &self.target("type", at).spelled()?, at)
        {
            return Some(found);
        }
        self.workspace.find_macro(root, None, name, at)
    }

    fn relation_named(&self, function: &str, arguments: &Arguments, anchor: Span, at: Span) -> Option<Value> {
        if function == "ref" {
            return self.reference(arguments, anchor);
        }
        let [Some(source), Some(Value::Text(table))] = arguments.bind(["source_name", "table_name"])? else {
            return None;
        };
        Some(Value::Relation(Rc::new(self.source(
            source.known()?,
            table.known()?,
            table.first_span().unwrap_or(at),
        )?)))
    }

    /// Whether the project's own `ref` or `source`, if it has one, always gives this relation too.
    fn is_confirmed(&self, function: &str, arguments: &Arguments, relation: &Value, at: Span) -> bool {
        let Some(own) = self.workspace.find_macro(self.project, None, function, at) else { return true };
        let trial = Context { node: self.node, ..Context::configuring(self.workspace, self.project) };
        // Its own calls of `ref` are not tried in their turn.
        trial.is_redirected.set(true);
        let (expected, mut agrees) = (relation.string(at), true);
        let unseen = explore(|world| {
            let mut run = Run::new(&trial, world, at);
            match run.call(&own, arguments.clone(), at) {
                Ok(given) => agrees &= given.string(at).as_str().trim() == expected.as_str(),
                Err(stop) => agrees &= matches!(stop, Stop::Raised),
            }
            run.world
        });
        agrees && unseen.is_none()
    }

    fn configure(&self, run: &Run, arguments: &Arguments) {
        let (mut settings, mut is_whole) = (arguments.named.clone(), !arguments.is_partial);
        for given in &arguments.plain {
            is_whole &= matches!(given, Value::Dict(_));
            for key in given.items().unwrap_or_default() {
                match key.known().zip(given.item(&key)) {
                    Some((key, value)) => settings.push((key.into(), value)),
                    None => is_whole = false,
                }
            }
        }
        for (key, value) in settings {
            self.set(&key, &value, run);
            if self.node.is_some() && bears_on_columns(&key) {
                let is_sure = is_whole && run.is_certain() && !run.world.has_choices();
                self.given.borrow_mut().push(Given { key, value, at: run.anchor, is_sure });
            }
        }
        if !is_whole {
            self.config.borrow_mut().unknown = Some("config(…)".into());
        }
    }

    fn note_query(&self, run: &Run, sql: &Value) {
        self.queries.borrow_mut().push((placed(&sql.printed(run.anchor), run.anchor), run.is_certain()));
    }
}

fn adapter(dialect: Dialect) -> &'static str {
    if dialect == Dialect::Tsql { "sqlserver" } else { dialect.name() }
}

fn quoted(name: &Text, at: Span) -> Value {
    Value::text(&format!("`{}`", name.as_str()), name.first_span().unwrap_or(at))
}

/// One that is found at run time stands for any, and so does a whole list that is.
fn known_relations(list: &Value, span: Span) -> Value {
    let known = |value: Value| match &value {
        Value::Relation(relation) if !Hole::is_in(&relation.parts[2]) => value,
        _ => {
            let parts = [Name::default(), Name::default(), ANY_RELATION.into()];
            Value::Relation(Rc::new(Relation { parts, is_placed: false, is_string: false, span }))
        }
    };
    Value::list(list.items().unwrap_or_else(|| vec![list.clone()]).into_iter().map(known))
}

fn columns_of(function: &str, arguments: &Arguments, at: Span) -> Option<Value> {
    let [Value::Relation(relation), prefix, suffix, except] = &arguments.plain[..] else { return None };
    let names = [prefix.clone(), suffix.clone()].into_iter().chain(except.items()?);
    let names: Vec<String> =
        relation.quoted().into_iter().chain(names.map(|name| format!("`{}`", name.printed(at).as_str()))).collect();
    Some(Value::text(&format!("{function}({})", names.join(", ")), relation.span))
}

fn slug(text: &str) -> String {
    let mut slug = String::new();
    let mut in_gap = false;
    for c in text.to_lowercase().chars() {
        let is_gap = c == ' ' || c == '-';
        slug.extend(if is_gap {
            (!in_gap).then_some('_')
        } else {
            (c.is_ascii_alphanumeric() || c == '_').then_some(c)
        });
        in_gap = is_gap;
    }
    if slug.starts_with(|c: char| c.is_ascii_digit()) { format!("_{slug}") } else { slug }
}

impl Host for Context<'_> {
    fn lookup(&self, name: &str, at: Span) -> Option<Value> {
        if matches!(name, "builtins.ref" | "builtins.source") {
            return Some(Value::Builtin(name.into()));
        }
        let name = name.strip_prefix("builtins.").unwrap_or(name);
        let (first, rest) = name.split_once('.').map_or((name, None), |(first, rest)| (first, Some(rest)));
        Some(match (first, rest) {
            ("execute", None) => Value::Bool(true),
            // Jinja has no such word, and people write it for a default that is not given.
            ("null" | "NULL" | "Null", None) => Value::Undefined,
            ("this", None) => Value::Relation(Rc::new(self.relation(self.node?, at))),
            ("project_name", None) => Value::text(&self.workspace.layout.projects[self.project].name, at),
            ("target", Some(key)) => self.target(key, at),
            ("flags", _) => Value::Unknown(Subject::Setting(name.into())),
            ("adapter", Some(method)) if !ADAPTER_LOOKS.iter().any(|start| method.starts_with(start)) => return None,
            ("config" | "adapter" | "api" | "exceptions" | "modules", _) => Value::Builtin(name.into()),
            (
                "ref"
                | "source"
                | "var"
                | "env_var"
                | "return"
                | "log"
                | "print"
                | "target"
                | "builtins"
                | "run_query"
                | "statement"
                | INCREMENTAL
                | "should_full_refresh"
                | "fromjson"
                | "fromyaml"
                | "_columns_of"
                | "_some_columns_of"
                | "_known_relations"
                | "_slugify",
                None,
            ) => Value::Builtin(name.into()),
            (_, None) => match self.workspace.find_macro(self.project, None, name, at) {
                Some(found) => found,
                None if matches!(name, "dbt" | "dbt_utils") || self.is_package(name) || is_among(name, ONLY_LOOK) => {
                    Value::Builtin(name.into())
                }
                None => return None,
            },
            (package, Some(inner)) => match self.workspace.find_macro(self.project, Some(package), inner, at) {
                Some(found) => found,
                // Those that are not built in ask the warehouse, or print SQL.
                None if package == "dbt_utils" => Value::Builtin(name.into()),
                None => return None,
            },
        })
    }

    fn call(&self, run: &mut Run, name: &str, arguments: &Arguments, at: Span) -> Flow<Option<Value>> {
        let (first, nothing) = (arguments.plain.first(), Some(Value::text("", at)));
        Ok(match name {
            "return" => return Err(Stop::Return(first.cloned().unwrap_or(Value::None))),
            "exceptions.raise_compiler_error" | "exceptions.raise_not_implemented" => return Err(Stop::Raised),
            "log" | "print" | "exceptions.warn" => nothing,
            "builtins.ref" | "builtins.source" => {
                self.relation_named(&name["builtins.".len()..], arguments, run.anchor, at)
            }
            "ref" | "source" => {
                let relation = self.relation_named(name, arguments, run.anchor, at);
                if let Some(relation) = &relation
                    && !self.is_redirected.get()
                {
                    self.is_redirected.set(!self.is_confirmed(name, arguments, relation, at));
                }
                relation
            }
            "var" => self.var(run, arguments)?,
            "env_var" if let Some([Some(name), default]) = arguments.bind(["var", "default"]) => {
                self.consulted.borrow_mut().may_differ = true;
                default
                    .cloned()
                    .or_else(|| Some(Value::Unknown(Subject::Setting(format!("${}", name.known()?).into()))))
            }
            "config" => {
                self.configure(run, arguments);
                nothing
            }
            "config.set" if let Some([Some(key), Some(value)]) = arguments.bind(["name", "value"]) => {
                self.configure(run, &Arguments::of(vec![Value::dict([(key.clone(), value.clone())])]));
                nothing
            }
            "config.get" if arguments.known(0, "") == Some("materialized") => {
                self.node.and_then(|node| node.config.materialized.as_ref()).map(|name| Value::text(name, at))
            }
            INCREMENTAL => {
                let materialized = self.node.and_then(|node| node.config.materialized.as_deref()).unwrap_or("view");
                let may_be = !matches!(materialized, "view" | "table" | "ephemeral")
                    || self.workspace.properties[self.project].is_partial;
                Some(Value::Bool(may_be && run.decide(&Subject::Setting(INCREMENTAL.into()), None, at)))
            }
            "should_full_refresh" => Some(Value::Bool(!run.decide(&Subject::Setting(INCREMENTAL.into()), None, at))),
            "adapter.dispatch" => self.dispatch(arguments, at),
            "adapter.type" => Some(self.target("type", at)),
            "adapter.quote" if let Some([Some(name)]) = arguments.bind(["identifier"]) => {
                Some(quoted(&name.string(at), at))
            }
            "api.Column.translate_type" => Some(Value::text("varchar", at)),
            "run_query" => {
                arguments.get(0, "sql").into_iter().for_each(|sql| self.note_query(run, sql));
                None
            }
            "statement" => {
                if let Some(caller) = arguments.get(usize::MAX, "caller") {
                    let sql = run.call(caller, Arguments::default(), at)?;
                    self.note_query(run, &sql);
                }
                nothing
            }
            "fromjson" | "fromyaml" if let Some([first, _]) = arguments.bind(["string", "default"]) => {
                run.spend(first.map_or(0, Value::size))?;
                let tree = first.and_then(Value::known).and_then(|text| self.workspace.decode(text));
                tree.map(|tree| value_of(&tree, run, false)).transpose()?
            }
            // Where the engine is not known, a default that does nothing stands in for one that does something.
            _ if let Some((package, name)) = name.strip_prefix(PORTABLE).and_then(|name| name.split_once('.')) => {
                let default =
                    self.implementation(name, Some(package).filter(|package| !package.is_empty()), "default", at);
                match default.map(|default| run.call(&default, arguments.clone(), at)).transpose() {
                    Err(Stop::Raised) => None,
                    result => result?.filter(|value| value.known().is_none_or(|text| !text.trim().is_empty())),
                }
            }
            "_columns_of" => columns_of(COLUMNS_OF, arguments, at),
            "_some_columns_of" => columns_of(SOME_COLUMNS_OF, arguments, at),
            "_known_relations" => arguments.plain.first().map(|list| known_relations(list, run.anchor)),
            "_slugify" => first.and_then(Value::spelled).map(|text| Value::text(&slug(&text), at)),
            _ => None,
        })
    }
}
