//! What a library does to a table that the program only names.

use seamcheck_model::facts::{CallPath, Query, RowRead, RowUse};
use seamcheck_model::frame::Label;
use seamcheck_model::operation::{Action, Operation};
use seamcheck_model::{Hole, Span, Text};

use crate::Evaluator;
use crate::machine::alternatives::either;
use crate::machine::value::{Object, Value};

/// The parts of `database.schema.table`, without their quotes. `None` if nothing of the last is known, unless
/// `may_be_any`.
fn parts(name: &Text, may_be_any: bool) -> Option<Vec<Label>> {
    let mut at = 0;
    let part = |part: &str| {
        let bare = part.trim_matches(['`', '"', '[', ']']);
        let start = at + part.find(bare)?;
        at += part.len() + 1;
        Some(Label::new(bare, name.span(start..start + bare.len())?))
    };
    let parts: Vec<Label> = name.as_str().split('.').map(part).collect::<Option<_>>()?;
    if !may_be_any && parts.last()?.name.chars().all(Hole::is_hole) { None } else { Some(parts) }
}

impl Evaluator<'_> {
    /// Records `action` on each table that the names may mean, and gives the queries that stand for those.
    pub fn operate(&mut self, schema: &Value, table: &Value, action: &Action, client: &Object, call: Span) -> Value {
        let route = self.call_path(call);
        let schema = match schema {
            Value::Unset | Value::None => Vec::new(),
            Value::Str(text) if let Some(parts) = parts(text, false) => parts,
            _ => vec![Label::new(Hole::Name.as_char().to_string(), call)],
        };
        let note = |this: &mut Self| this.note_operations(&schema, table, action, client, route);
        self.if_recording(note).unwrap_or(Value::Unset)
    }

    /// Records a use of a row of these queries.
    pub fn read_row_of(&mut self, queries: &Value, span: Span, usage: RowUse, certain: bool) {
        let id = |(_, query): (_, &Value)| if let Value::Query(id) = query { Some(*id) } else { None };
        let queries = Vec::from_iter(queries.alternatives().filter_map(id));
        if !queries.is_empty() {
            let route = self.call_path(span);
            self.recorder.row_read(RowRead { route, span, queries, usage, certain });
        }
    }

    fn note_operations(
        &mut self,
        schema: &[Label],
        table: &Value,
        action: &Action,
        client: &Object,
        route: CallPath,
    ) -> Value {
        let (call, mut queries) = (route.call, Vec::new());
        // A change to a table that cannot be told is one that any table may have had.
        let alters = !matches!(action, Action::Read(_) | Action::Create(..) | Action::Map(..) | Action::Fill(..));
        let possible: Vec<_> = table.alternatives().filter(|(when, _)| self.is_possible(when)).collect();
        for (when, name) in possible {
            let named = if let Value::Str(text) = name { parts(text, alters).map(|parts| (text, parts)) } else { None };
            let Some((text, parts)) = named else {
                self.blind_spot(name, call, "the table that this call names cannot be worked out");
                continue;
            };

            let operation = Some(Operation { span: call, table: [schema, &parts].concat(), action: action.clone() });
            let certain = self.is_certain(when) && !self.decisions.is_replaceable(name);
            let query = self.recorder.query(Query { text: (**text).clone(), certain, operation });
            queries.push((when.to_vec(), Value::Query(query)));
        }
        self.note_execution(route, &queries, client);
        either(queries)
    }
}
