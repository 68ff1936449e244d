//! What happens at seams, and the facts that record it.
//!
//! The evaluator knows no schema and no writer, so what comes from a seam is a symbol: "a row of query 3", or "a message
//! from `orders`" ([`received`]). It behaves as a dict whose keys are not known. To ask it for a key is a read
//! ([`reads`]), and to branch on it is a guard on the reads that follow ([`guards`]).
//!
//! What goes to a seam is known as well as the source allows. SQL is recorded as text ([`queries`]), and a payload as a
//! shape ([`shapes`], [`messages`]) under the name of its topic, queue or file ([`channels`]).
//! What goes into a column, and the keys that are read out of one, are in [`columns`].
//!
//! Everything ends in the [`recorder`].

pub(super) mod channels;
pub(super) mod columns;
mod guards;
pub(super) mod messages;
mod operations;
pub(super) mod queries;
mod reads;
pub(super) mod received;
pub(super) mod recorder;
mod settings;
mod shapes;
mod unwalked;
