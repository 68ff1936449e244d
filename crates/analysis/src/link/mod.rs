//! Puts together each seam's contract, from what all the files say.
//!
//! For tables that is the [`Schema`]. [`definers`] gathers all the DDL, [`revisions`] puts linked migrations in their
//! order, and the catalog replays them.
//!
//! For payloads it is the [`Traffic`]. [`naming`] tells which seam each name means, [`traffic`] gathers what reaches
//! each seam from its writers, its subscriptions and its declared [`contracts`], and [`relays`] fills in the messages
//! that a reader sends on.
//!
//! For the keys in a JSON column it is all that is [`stored`] there.
//!
//! Nothing here judges a read. A writer may send a row of a query, whose columns are known only once that query has
//! been judged, so the caller supplies those as [`Rows`].

pub(crate) mod captures;
pub(crate) mod contracts;
mod definers;
pub(crate) mod documents;
pub(crate) mod naming;
mod relays;
mod revisions;
mod rows;
mod schema;
pub(crate) mod stored;
pub(crate) mod tasks;
mod traffic;

pub(crate) use relays::{Messages, UNSAID};
pub(crate) use revisions::Heads;
pub(crate) use rows::Rows;
pub(crate) use schema::Schema;
pub(crate) use traffic::Traffic;
