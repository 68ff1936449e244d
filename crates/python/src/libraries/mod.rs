//! The libraries that data cannot describe: those in which a decorator makes a function a reader or a writer, and
//! those whose calls build up something with columns or fields.
//!
//! Each has one function, `add_hooks`, which says where it takes part. Nothing else in this folder can be named from
//! outside it. To add a library, write its file, as [`kombu`] does in a few lines, and put it in the list below.
//! [`decorators`], [`labels`] and [`listed`] are no libraries, but what several of them share.

mod airflow;
mod celery;
mod codecs;
mod dagster;
mod decorators;
mod frames;
mod http;
mod jobs;
mod kombu;
mod labels;
mod lambda;
mod listed;
mod orm;
mod pipelines;
mod protobuf;
mod serializers;
mod structs;
mod threads;
mod warehouse;

use std::sync::LazyLock;

use seamcheck_eval::machine::hooks::Hooks;

/// Where two have a hook at the same point, the earlier is asked first.
const LIBRARIES: &[fn(&mut Hooks)] = &[
    decorators::add_hooks,
    warehouse::add_hooks,
    frames::add_hooks,
    orm::add_hooks,
    serializers::add_hooks,
    structs::add_hooks,
    protobuf::add_hooks,
    codecs::add_hooks,
    celery::add_hooks,
    jobs::add_hooks,
    pipelines::add_hooks,
    lambda::add_hooks,
    kombu::add_hooks,
    dagster::add_hooks,
    http::add_hooks,
    airflow::add_hooks,
    threads::add_hooks,
];

pub(super) static HOOKS: LazyLock<Hooks> = LazyLock::new(|| {
    let mut hooks = Hooks::default();
    for add_hooks in LIBRARIES {
        add_hooks(&mut hooks);
    }
    hooks
});
