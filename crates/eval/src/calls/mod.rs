//! Calls to code outside the estate. Each is described by a model, under `queries/libraries` or in the user's `[calls]`:
//!
//! ```toml
//! "pika.Channel.basic_publish(exchange, routing_key, body)" = { kind = "queue", sends = "body", to = "routing_key" }
//! ```
//!
//! [`lookup`] finds the model for a call, and [`inputs`] the values that its names stand for. [`apply`] then does what it
//! says, with [`transports`] for what it sends and receives, and [`builds`] for the pure functions. A call that has no
//! model is offered to the libraries' hooks, and is else a call to code that cannot be seen.

pub mod apply;
pub mod builds;
mod inputs;
mod lookup;
pub mod transports;
mod unfollowed;
