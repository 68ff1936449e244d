//! What happens at seams, and the facts that record it.
//!
//! The evaluator knows no schema and no writer, so what comes from a seam is a symbol: "a row of query 3", or "a message
//! from `orders`" ([`received`]). It behaves as a dict whose keys are not known. To ask it for a key is a read
//! ([`reads`]), and to branch on it is a guard on the reads that follow ([`guards`]).
//!
//! What goes to a seam is known as well as the source allows. SQL is recorded as text ([`queries`]), and a payload as a
//! shape ([`shapes`], [`messages`]) under the name of its topic, queue or file ([`channels`]).
//! What is bound to a statement is in [`columns`], and what is done to the JSON in a column is in [`documents`].
//!
//! Everything ends in the [`recorder`].

pub mod channels;
pub mod columns;
pub mod documents;
mod guards;
pub mod kinds;
pub mod messages;
mod operations;
pub mod queries;
mod reads;
pub mod received;
pub mod recorder;
mod settings;
mod shapes;
mod unwalked;
