//! The ladder, the ledger, the ratchet and waivers. Knows no parser, and does no IO: a ledger is a map from path to
//! text, and the date is an argument.
//!
//! [`Today`] is what the sources show. [`Ledger::compare`] holds it against a [`Ledger`], and gives the losses and
//! the ledger that `record` would write. A [`Programme`] is the ladder held against a team's [`Plan`].

mod acceptance;
mod aside;
mod base;
mod compare;
mod format;
mod known;
mod ladder;
mod ledger;
mod loss;
mod matching;
mod misspelt;
mod obstacle;
mod plan;
mod programme;
mod raise;
mod scope;
mod site;
mod today;
mod waiver;

pub use acceptance::Acceptance;
pub use aside::Aside;
pub use compare::Comparison;
pub use format::{Damage, Files, Side, is_ledger_file};
pub use jiff::civil::Date;
pub use known::{Known, Standing};
pub use ladder::{Ladder, Row, Rung, Why};
pub use ledger::{Ledger, RowId};
pub use loss::{Fall, Loss};
pub use obstacle::{Obstacle, Step};
pub use plan::{Plan, Target, Tier};
pub use programme::{Entry, Programme, Progress, State};
pub use raise::{Change, ChangeKind};
pub use scope::{Hidden, Scope, Veil};
pub use site::{Site, SiteKind};
pub use today::Today;
pub use waiver::{Item, Waiver};
