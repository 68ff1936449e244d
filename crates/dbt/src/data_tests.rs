//! The columns that YAML tests name, as queries.

use std::sync::Arc;

use seamcheck_contracts::tree::Node;
use seamcheck_model::{FileId, Span, Text};

use crate::config::{flag, value_of};
use crate::context::Context;
use crate::jinja::{Relation, Run, Value, World};
use crate::properties::TESTS;
use crate::{Piece, Role, Variant, Workspace};

/// The arguments of the common tests that name columns of the tested table.
const COLUMN_ARGUMENTS: [&str; 8] = [
    "column_name",
    "combination_of_columns",
    "group_by_columns",
    "column_list",
    "column_A",
    "column_B",
    "lower_bound_column",
    "upper_bound_column",
];
/// How the names start of the tests in packages that are known to read the columns which they are given.
const COMMON: [&str; 7] = [
    "dbt_utils.",
    "dbt_constraints.",
    "dbt_expectations.expect_column_",
    "dbt_expectations.expect_compound_",
    "dbt_expectations.expect_multicolumn_",
    "dbt_expectations.expect_row_values_",
    "dbt_expectations.expect_select_column_",
];

/// One test in YAML.
struct Test<'n> {
    name: &'n str,
    arguments: Option<&'n Arc<Node>>,
    /// It is sure to run, and to read the columns that it is given. Another may only ask whether they are there.
    is_sure: bool,
}

/// The queries whose faults are certain, and the others.
#[derive(Default)]
pub(crate) struct Queries {
    sure: Text,
    unsure: Text,
}

impl Workspace {
    pub(crate) fn tests(&self, project: usize, file: FileId, tree: &Node) -> Vec<Piece> {
        let (own, context) = (&self.layout.projects[project], Context::configuring(self, project));
        let steps = own.steps(self.sources.path(file));
        let levels = own.levels(&TESTS, &steps);
        let is_on = |levels: &[&Arc<Node>], entries: &[&Node]| {
            let mut flags = levels.iter().map(|level| &***level).chain(entries.iter().copied()).filter_map(switch);
            flags.next_back().map_or(Some(true), |given| setting(given, &context))
        };
        // The project file can name one test, by a name that dbt makes up from that of its table.
        let is_singled_out = |table: &str| {
            let mut inner = levels.iter().flat_map(|level| level.entries());
            inner.any(|(key, level)| {
                switch(level).is_some() && key.scalar.as_ref().is_some_and(|key| key.contains(table))
            })
        };
        let are_on = is_on(&levels, &[]) == Some(true);
        let mut pieces = Vec::new();
        let mut add = |queries: Queries, certain: bool| pieces.extend(queries.pieces(certain && are_on));
        for node in self.nodes.iter().filter(|node| node.project == project && !node.is_dead()) {
            let Some(patch) = self.patch(node).filter(|patch| patch.entry.span.file == file) else { continue };
            if node.role == Role::Query {
                continue;
            }
            let context = Context::rendering(self, node);
            let relation =
                context.relation(node, patch.entry.get("name").map_or(patch.entry.span, |name| name.inside()));
            let has_tests = |version: &&Arc<Node>| TESTS.iter().any(|key| version.get(key).is_some());
            let whole = patch.version.as_ref().filter(has_tests).unwrap_or(&patch.entry);
            let is_quoted = patch.entry.get("quote_columns").and_then(|quote| quote.flag()) == Some(true);
            let queries = queries(&context, &relation, whole, &patch.columns(), is_quoted);
            add(queries, self.is_run(node) && !is_singled_out(&node.name));
        }
        for source in tree.list("sources") {
            for table in source.list("tables") {
                let (Some(outer), Some(inner)) = (source.text("name"), table.get("name")) else { continue };
                let name = inner.scalar.as_deref().unwrap_or("");
                let runs = is_on(&own.levels(&["sources"], &[&steps[..], &[outer, name]].concat()), &[source, table]);
                if runs != Some(false)
                    && let Some(relation) = context.source(outer, name, inner.inside())
                {
                    let quoting =
                        [table, source].into_iter().find_map(|entry| entry.get("quoting")?.get("column")?.flag());
                    let columns: Vec<_> = table.list("columns").iter().collect();
                    let mut queries = queries(&context, &relation, table, &columns, quoting == Some(true));
                    // Only `dbt source freshness` reads it, and only if the table has a limit.
                    if let Some(field) = table.get("config").unwrap_or(table).get("loaded_at_field") {
                        let text = Text::new(field.scalar.as_deref().unwrap_or(""), field.inside());
                        crate::configured::read(queries.of(false), &text, &relation);
                    }
                    add(queries, runs.is_some() && !is_singled_out(name));
                }
            }
        }
        pieces
    }
}

/// What says whether something is enabled, in a properties file or in the project file.
pub(crate) fn switch(entry: &Node) -> Option<&Arc<Node>> {
    entry.get("config").and_then(|config| config.get("enabled")).or(entry.get("+enabled")).or(entry.get("enabled"))
}

/// `None` where it cannot be told.
pub(crate) fn setting(switch: &Node, context: &Context) -> Option<bool> {
    let mut run = Run::new(context, World::default(), switch.span);
    let value = value_of(switch, &mut run, true).ok()?;
    if run.world.has_choices() { None } else { flag(&value) }
}

/// Each test that may run.
fn tests_of<'n>(entry: &'n Node, context: &Context) -> impl Iterator<Item = Test<'n>> {
    TESTS.iter().flat_map(|key| entry.list(key)).filter_map(|test| {
        let (name, settings) = match (&test.scalar, test.text("test_name")) {
            (Some(name), _) => (name.as_str(), None),
            (None, Some(name)) => (name, Some(test)),
            (None, None) => test.entries().next().and_then(|(name, all)| Some((name.scalar.as_deref()?, Some(all))))?,
        };
        let runs = settings.and_then(|settings| switch(settings)).map_or(Some(true), |given| setting(given, context));
        let is_known = matches!(name, "unique" | "not_null" | "accepted_values" | "relationships") || is_common(name);
        let arguments = settings.map(|settings| settings.get("arguments").unwrap_or(settings));
        if runs == Some(false) { None } else { Some(Test { name, arguments, is_sure: is_known && runs.is_some() }) }
    })
}

fn is_common(test: &str) -> bool {
    COMMON.iter().any(|start| test.starts_with(start))
}

impl Queries {
    pub fn of(&mut self, is_sure: bool) -> &mut Text {
        if is_sure { &mut self.sure } else { &mut self.unsure }
    }

    /// Without `are_run`, no fault is certain.
    pub fn pieces(self, are_run: bool) -> impl Iterator<Item = Piece> {
        let texts = [(self.sure, are_run), (self.unsure, false)].into_iter();
        let texts = texts.filter(|(text, _)| !text.as_str().is_empty());
        texts.map(|(text, certain)| Piece::reader(Variant { text, certain, defines: false }))
    }
}

fn queries(context: &Context, relation: &Relation, whole: &Node, columns: &[&Arc<Node>], quotes_all: bool) -> Queries {
    let mut sql = Queries::default();
    for column in columns {
        let is_quoted = column.get("quote").and_then(|quote| quote.flag()).unwrap_or(quotes_all);
        if let (Some(name), Some(is_sure)) =
            (column.get("name"), tests_of(column, context).map(|test| test.is_sure).max())
        {
            select(sql.of(is_sure), name, is_quoted, relation);
        }
    }
    for Test { name, arguments, is_sure } in
        columns.iter().map(|column| &***column).chain([whole]).flat_map(|entry| tests_of(entry, context))
    {
        let Some(arguments) = arguments else { continue };
        // A project's own test may take any of these names for something else.
        let keys = &COLUMN_ARGUMENTS[..if is_common(name) { COLUMN_ARGUMENTS.len() } else { 1 }];
        for given in keys.iter().filter_map(|key| arguments.get(key)) {
            given.items().iter().chain([given]).for_each(|name| select(sql.of(is_sure), name, false, relation));
        }
        if name.contains("relationships")
            && let (Some(to), Some(field)) = (arguments.get("to"), arguments.get("field"))
        {
            let (at, mut run) = (to.inside(), Run::new(context, World::default(), to.span));
            if let Ok(Value::Relation(other)) =
                run.render_string(&format!("{{{{ {} }}}}", to.scalar.as_deref().unwrap_or("")), at)
            {
                select(sql.of(is_sure), field, false, &Relation { span: at, ..(*other).clone() });
            }
        }
    }
    sql
}

/// An expression in place of a name is left to dbt.
fn select(sql: &mut Text, column: &Node, is_quoted: bool, relation: &Relation) {
    let is_name = |name: &&str| {
        name.chars().all(|c| c.is_alphanumeric() || c == '_') && name.starts_with(|c: char| !c.is_ascii_digit())
    };
    let Some(name) = column.scalar.as_deref().filter(|name| is_quoted || is_name(name)) else { return };
    let (at, nowhere) = (column.inside(), Span { end: column.span.start, ..column.span });
    sql.push("SELECT t.", nowhere);
    sql.push(&if is_quoted { format!("`{}`", name.replace('`', "")) } else { name.to_owned() }, at);
    sql.push(" FROM ", nowhere);
    sql.append(&relation.text());
    sql.push(" AS t;\n", nowhere);
}
