//! The libraries that data cannot describe. Each has one function, which says where it takes part.

mod brokers;
mod express;
mod http;
mod knex;
mod models;
mod next;
mod sql;
mod typeorm;
mod zod;

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::hooks::Hooks;
use seamcheck_eval::machine::value::{Presence, Value};

pub use sql::{awaited, sign};

pub fn add_hooks(hooks: &mut Hooks) {
    for add_hooks in [
        express::add_hooks,
        next::add_hooks,
        models::add_hooks,
        knex::add_hooks,
        zod::add_hooks,
        sql::add_hooks,
        http::add_hooks,
        brokers::add_hooks,
        typeorm::add_hooks,
    ] {
        add_hooks(hooks);
    }
}

/// What an object of options has under a key: `Unset` if it surely has nothing, and unknown if that cannot be told.
fn option(eval: &mut Evaluator, options: &Value, key: &str) -> Value {
    match &eval.record(options) {
        _ if options.is_absent() => Value::Unset,
        Some(record) if let Some(entry) = record.entry(key).filter(|own| own.presence == Presence::Always) => {
            entry.value.clone()
        }
        Some(record) if record.open.is_none() && record.base.is_none() && record.entry(key).is_none() => Value::Unset,
        _ => eval.unknown(),
    }
}
