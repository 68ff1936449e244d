//! The machine: it runs code on abstract values, and knows no library, no schema and no writer.
//!
//! # From source text to facts
//!
//! ```python
//! def fetch(conn, sql):
//!     return conn.execute(sql).fetchall()
//!
//! def totals(conn, paid):
//!     sql = "SELECT id, amount FROM orders"
//!     if paid:
//!         sql += " WHERE status = 'paid'"
//!     for row in fetch(conn, sql):
//!         print(row["amount"])
//! ```
//!
//! 1. The file has been lowered to the statements of [`crate::ir`]. Its top level runs first, and puts both functions
//!    on the agenda. Each is then run as an *entry*, with nothing known about its arguments ([`entries`]). In `totals`,
//!    `conn` and `paid` are two unknown values, each with an identity of its own ([`unknowns`]).
//! 2. `sql` becomes a string that remembers the place of each character. Every variable and every object lives in a
//!    cell of the [`store`].
//! 3. `paid` could be true or false, so `if paid` is a *decision* with two outcomes ([`decisions`]). Each arm runs in
//!    place, and is then taken back through the store's undo log ([`branch`]). The arms are joined
//!    ([`alternatives`]), and `sql` now has two alternatives: the long text if the test was true, and else the short.
//! 4. `fetch` is the estate's own function, so the machine walks into it, if the [`budget`] allows ([`walk`]). Had the
//!    call been skipped, its arguments would have been treated as handed to code that cannot be seen ([`escapes`]).
//! 5. Nothing is known about `conn`, but `execute` is handed SQL, which is enough to pick the model of a database
//!    client ([`super::calls`]). The model says that the call runs its argument, so the recorder notes one query for
//!    each alternative, and one execution ([`super::seams`]).
//! 6. The model of `fetchall` gives a list of rows. A row is a symbol, "a row of query 0 or 1", and has no columns of
//!    its own. The list's length is not known, so the loop's body runs once ([`loops`]).
//! 7. `row["amount"]` asks that symbol for a key ([`items`]), and the recorder notes a read.
//!
//! The facts of the entry `totals` are these:
//!
//! ```text
//! query 0     SELECT id, amount FROM orders WHERE status = 'paid'
//! query 1     SELECT id, amount FROM orders
//! execution   of queries 0 and 1, by the call on line 2
//! row read    of the key `amount` on line 9, from a row of query 0 or 1
//! ```
//!
//! As an entry of its own, `fetch` runs SQL that cannot be told, which is a blind spot. The facts also say that this
//! call has been seen with a caller, and so the analysis drops that blind spot. Whether `orders` has a column `amount`
//! is asked only then, which is why a new migration never makes Python worth evaluating again.
//!
//! Work is reused through [`scout`], [`summary`] and [`dead_ends`].
//!
//! A library that data cannot describe takes part through [`hooks`].

pub mod alternatives;
pub mod arguments;
mod branch;
pub mod budget;
mod call;
pub mod callees;
mod conditions;
mod containers;
mod copies;
pub mod dead_ends;
pub mod decisions;
pub mod entries;
mod escapes;
mod expr;
mod forget;
pub mod hooks;
mod items;
mod likeness;
mod loops;
mod narrow;
pub mod scout;
mod stmt;
pub mod store;
pub mod summary;
mod twins;
pub mod unknowns;
pub mod value;
pub mod walk;
