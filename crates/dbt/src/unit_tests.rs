//! The columns that the rows of unit tests name, as queries.

use seamcheck_contracts::tree::Node;
use seamcheck_model::relation::ANY_CASE;
use seamcheck_model::{FileId, Name, Span, Text};

use crate::context::Context;
use crate::data_tests::{Queries, setting, switch};
use crate::jinja::{Relation, Run, Value, World};
use crate::{Piece, Workspace, seeds};

impl Workspace {
    pub(crate) fn unit_tests(&self, project: usize, file: FileId, tree: &Node) -> Vec<Piece> {
        let (own, mut pieces) = (&self.layout.projects[project], Vec::new());
        for test in tree.list("unit_tests") {
            let Some(name) = test.text("model") else { continue };
            let Some(node) = self.find_node(project, Some(&own.name), name, None) else { continue };
            let context = Context::rendering(self, node);
            let mut steps = own.steps(self.sources.path(file));
            steps.extend([name, test.text("name").unwrap_or("")]);
            let levels = own.levels(&["unit_tests"], &steps);
            let enabled = levels.into_iter().chain([test]).filter_map(|level| switch(level)).next_back();
            let runs = enabled.map_or(Some(true), |given| setting(given, &context));
            if runs == Some(false) {
                continue;
            }
            let mut queries = Queries::default();
            for given in test.list("given") {
                let Some(input) = given.get("input") else { continue };
                let (at, source) = (input.inside(), format!("{{{{ {} }}}}", input.scalar.as_deref().unwrap_or("")));
                if let Ok(Value::Relation(relation)) =
                    Run::new(&context, World::default(), at).render_string(&source, at)
                {
                    // Another version than the latest may be the one that is tested.
                    let is_sure = node.version.is_none() || input.scalar.as_deref() != Some("this");
                    self.rows(project, given, &Relation { span: at, ..(*relation).clone() }, queries.of(is_sure));
                }
            }
            if let Some((expected, model)) = test.get("expect").zip(test.get("model")) {
                let is_sure = node.version.is_none() && test.get("overrides").is_none_or(|all| keeps_columns(all));
                self.rows(project, expected, &context.relation(node, model.inside()), queries.of(is_sure));
            }
            pieces.extend(queries.pieces(runs.is_some() && self.is_run(node) && !context.is_redirected.get()));
        }
        pieces
    }

    fn rows(&self, project: usize, fixture: &Node, relation: &Relation, sql: &mut Text) {
        let names: Vec<(Name, Span)> = match (fixture.text("format").unwrap_or("dict"), fixture.text("fixture")) {
            ("dict", _) => {
                let keys = fixture.list("rows").iter().flat_map(|row| row.entries());
                keys.filter_map(|(key, _)| Some((key.scalar.as_deref()?.into(), key.inside()))).collect()
            }
            ("csv", Some(name)) => {
                let file = self.layout.projects[project].fixtures.get(name);
                file.and_then(|file| seeds::records(*file, self.sources.text(*file), b',').next()).unwrap_or_default()
            }
            ("csv", None) => fixture.get("rows").and_then(|rows| self.inline_header(rows)).unwrap_or_default(),
            _ => return,
        };
        let nowhere = Span { end: relation.span.start, ..relation.span };
        let is_plain = |name: &Name| !name.is_empty() && !name.contains(['`', '{', '%', '.', '"']);
        let mut names = names.into_iter().filter(|(name, _)| is_plain(name)).peekable();
        if names.peek().is_none() {
            return;
        }
        sql.push("SELECT 1", nowhere);
        for (name, at) in names {
            sql.push(&format!(", {ANY_CASE}."), nowhere);
            sql.push(&format!("`{}`", name.to_lowercase()), at);
        }
        sql.push(" FROM ", nowhere);
        sql.append(&relation.text());
        sql.push(&format!(" AS {ANY_CASE};\n"), nowhere);
    }

    /// The names in the first line of CSV that is written in the YAML.
    fn inline_header(&self, rows: &Node) -> Option<Vec<(Name, Span)>> {
        let (line, at) = (rows.scalar.as_deref()?.lines().next()?, rows.span);
        let start = at.start + self.sources.text(at.file).get(at.range())?.find(line)? as u32;
        let moved = |(name, own): (Name, Span)| (name, Span { start: start + own.start, end: start + own.end, ..at });
        Some(seeds::records(at.file, line, b',').next()?.into_iter().map(moved).collect())
    }
}

/// With other vars or macros, the model may give other columns than it does in a run.
fn keeps_columns(overrides: &Node) -> bool {
    overrides.key_outside("macros").is_none()
        && overrides.get("macros").is_none_or(|macros| macros.key_outside("is_incremental").is_none())
}
