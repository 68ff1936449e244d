//! The SQL that dbt runs around a node's query. Statements that leave every table's columns alone are listed here, and
//! any other may change them.

use std::collections::BTreeSet;

use seamcheck_model::words::is_among;
use seamcheck_model::{Hole, Name, Span};

use crate::context::Context;
use crate::jinja::{Run, Stop, explore};

/// Statements that only read, change rows, or look after a session, rights or storage, by their first word.
const HARMLESS: &str = "analyze begin checkpoint comment commit copy delete deny describe end grant insert install load \
    lock msck notify optimize refresh reindex reset revoke rollback select set show truncate unload unset update use \
    vacuum with";
/// What may stand between `CREATE` and the kind of thing that it makes.
const MODIFIERS: &str = "or replace alter temp temporary secure transient unique clustered nonclustered columnstore \
    materialized external search vector row access masking";
/// Kinds of thing that have no columns.
const COLUMNLESS: &str =
    "function index macro policy procedure role schema secret sequence session stage statistics stream tag warehouse";
/// What `ALTER TABLE` can do and leave the columns as they are.
const ALTERATIONS: &str =
    "alter cluster compute disable enable execute force modify owner replica resume set suspend unset";
/// What it can add or drop that is not a column.
const ADDITIONS: &str = "check constraint foreign index partition primary projection row search unique";

/// What some SQL may do to columns.
#[derive(Default)]
pub(crate) struct Effects {
    /// In lower case, the last part of the name of each table that it may change.
    pub tables: BTreeSet<String>,
    /// Some of it cannot be seen or is not understood, so there may be other tables.
    pub is_partial: bool,
}

impl Effects {
    /// Of Jinja, in each of the ways that it can turn out.
    pub fn of<'h>(hooks: impl IntoIterator<Item = &'h str>, context: &Context, at: Span) -> Effects {
        let mut effects = Effects::default();
        for hook in hooks {
            let unseen = explore(|world| {
                let mut run = Run::new(context, world, at);
                match run.render_string(hook, at) {
                    Ok(sql) => effects.add(sql.printed(at).as_str()),
                    Err(stop) => effects.is_partial |= !matches!(stop, Stop::Raised),
                }
                for (sql, _) in context.queries.take() {
                    effects.add(sql.as_str());
                }
                effects.is_partial |= run.has_skipped;
                run.world
            });
            effects.is_partial |= unseen.is_some();
        }
        effects
    }

    pub fn add(&mut self, sql: &str) {
        for statement in statements(sql) {
            self.add_statement(&statement.iter().map(String::as_str).collect::<Vec<_>>());
        }
    }

    /// Whether the hooks of the node with this table may change that table.
    pub fn reach(&self, table: &Name) -> bool {
        self.is_partial || self.name(table)
    }

    pub fn name(&self, table: &Name) -> bool {
        !self.tables.is_empty() && self.tables.contains(&table.to_lowercase())
    }

    fn add_statement(&mut self, words: &[&str]) {
        let (verb, rest) = match words {
            [] => return,
            ["merge", rest @ ..] if !rest.contains(&"evolution") => return,
            // `SELECT … INTO` makes a table, and a load may add the columns that its files have.
            [verb, rest @ ..] if is_among(verb, HARMLESS) => {
                self.is_partial |= *verb == "select" && rest.contains(&"into") || *verb == "load" && rest.len() > 1;
                return;
            }
            [verb @ ("create" | "alter" | "drop"), rest @ ..] => (*verb, without(rest, MODIFIERS)),
            _ => ("", words),
        };
        match rest {
            [kind, ..] if !verb.is_empty() && is_among(kind, COLUMNLESS) => {}
            ["table" | "view", rest @ ..]
                if !verb.is_empty()
                    && let [table, actions @ ..] = without(rest, "if not exists only")
                    && let Some(table) = table.rsplit('.').next().filter(|name| !Hole::is_in(name)) =>
            {
                if verb == "alter" && keeps_columns(actions) {
                    return;
                }
                self.tables.insert(table.to_owned());
                // `RENAME TO` and `SWAP WITH` end in a second table.
                if let [_, "to" | "with", other] = actions {
                    self.tables.extend(other.rsplit('.').next().map(str::to_owned));
                }
            }
            _ => self.is_partial = true,
        }
    }
}

fn keeps_columns(actions: &[&str]) -> bool {
    actions.split(|word| *word == ",").all(|action| match action {
        ["add" | "drop", what, ..] => is_among(what, ADDITIONS),
        [verb, ..] => is_among(verb, ALTERATIONS),
        [] => true,
    })
}

fn without<'w>(words: &'w [&'w str], leading: &str) -> &'w [&'w str] {
    &words[words.iter().take_while(|word| is_among(word, leading)).count()..]
}

/// The words and commas of each statement, in lower case and without their quotes. Comments, strings and all that is in
/// brackets are left out.
fn statements(sql: &str) -> Vec<Vec<String>> {
    let (mut all, mut words, mut word, mut depth) = (Vec::new(), Vec::new(), String::new(), 0usize);
    let mut rest = sql;
    while let Some(c) = rest.chars().next() {
        let enclosed = [("--", "\n"), ("/*", "*/"), ("'", "'"), ("$$", "$$"), ("\"\"\"", "\"\"\"")]
            .into_iter()
            .find_map(|(open, close)| Some(rest.strip_prefix(open)?.split_once(close).map_or("", |(_, after)| after)));
        rest = enclosed.unwrap_or(&rest[c.len_utf8()..]);
        if enclosed.is_none() && !c.is_whitespace() && !"(),;".contains(c) {
            if depth == 0 && !"`\"[]".contains(c) {
                word.extend(c.to_lowercase());
            }
            continue;
        }
        if !word.is_empty() {
            words.push(std::mem::take(&mut word));
        }
        match c {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            ',' if depth == 0 => words.push(",".to_owned()),
            ';' => {
                all.push(std::mem::take(&mut words));
                depth = 0;
            }
            _ => {}
        }
    }
    if !word.is_empty() {
        words.push(word);
    }
    all.push(words);
    all
}
