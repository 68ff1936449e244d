//! Scripts that stand for a step of a series which cannot be replayed. They open what it may have changed.

use std::sync::Arc;

use seamcheck_model::{Name, Span, Text};

use super::table::leaf;
use super::{Definer, checkpoint};
use crate::ir::{Alteration, Kind, Runs, Statement, Unreadable};
use crate::{Profile, Script};

// These two go among the words of a statement that cannot be read. No real word has a space in it.
pub(super) const EVERY_TABLE: &str = "every table";
pub(super) const EVERY_COLUMN: &str = "every column";

/// What such a step may have done.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unseen {
    /// It may have added to any table of its series.
    Series,
    /// It may have made this table or added to it, and these columns may not be there.
    Table(Name, Vec<Name>),
    /// It may have dropped or renamed this table.
    Gone(Name),
}

impl Script {
    pub fn of_unseen(changes: &[Unseen], span: Span, profile: &'static Profile) -> Script {
        let mut script = crate::parse(&Text::default(), profile);
        for change in changes {
            let words = match change {
                Unseen::Series => vec![EVERY_TABLE.into()],
                Unseen::Table(name, doubtful) if doubtful.is_empty() => vec![leaf(name)],
                Unseen::Table(name, doubtful) => doubtful.iter().map(leaf).chain([leaf(name), "drop".into()]).collect(),
                Unseen::Gone(name) => vec![leaf(name), "drop".into(), EVERY_COLUMN.into()],
            };
            let unreadable =
                Unreadable { why: String::new(), dynamic: false, writes: false, relations: Vec::new(), words };
            script.statements.push(Statement { span, kind: Kind::Unreadable(unreadable), runs: Runs::Always });
        }
        script
    }
}

impl Definer {
    /// For a migration that its runner may skip, in whole or in part. The tables that it alters or drops are then
    /// as it leaves them, or as it found them.
    pub fn may_be_skipped(&mut self) {
        let mut changes = Vec::new();
        for script in &mut self.scripts {
            // A table that it creates may take the place of another shape, and either may be live.
            Arc::make_mut(script).conditional = true;
            for statement in script.statements.iter().filter(|statement| !matches!(statement.kind, Kind::Create(_))) {
                checkpoint::effects(std::slice::from_ref(statement), &mut |(table, column), exists| {
                    if column.is_some() || !exists {
                        changes.push(Unseen::Table(table, Vec::from_iter(column)));
                    }
                });
                // Whether an INSERT needs a value for a column is in doubt too.
                if let Kind::Alter(name, alterations) = &statement.kind
                    && alterations
                        .iter()
                        .any(|one| matches!(one, Alteration::NotNull { .. } | Alteration::Filled { .. }))
                {
                    changes.push(Unseen::Table(name.table.name.clone(), Vec::new()));
                }
            }
        }
        // Even one that changes nothing may count on a schema that only some databases have.
        changes.push(Unseen::Table(Name::default(), Vec::new()));
        let span = Span::new(self.origin.file, 0..0);
        self.scripts.push(Arc::new(Script::of_unseen(&changes, span, Profile::of(self.origin.dialect))));
    }
}
