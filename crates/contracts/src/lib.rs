//! Contracts that are declared in a file, and the wiring in deployment templates. Does no IO.
//!
//! Every field keeps the place that names it, for messages and for mutants. The crates for JSON Schema and Avro
//! validate data and keep no places, so those schemas are read from a tree that has them.
//!
//! Each format lists the keywords that it understands. Any other opens what it could affect.

mod avro;
pub mod bigquery;
pub mod debezium;
mod declarations;
mod deployment;
pub mod export;
mod json_schema;
mod odcs;
pub mod openapi;
pub mod prisma;
mod protobuf;
mod sent;
pub mod snapshot;
mod sniff;
mod terraform;
pub mod tree;

pub use declarations::Declarations;
pub use deployment::{Deployment, Setting};
pub use json_schema::references;
pub use protobuf::json_names;
use seamcheck_model::contract::Type;
use seamcheck_model::{FileId, Problem, Sources, Span};
pub use sent::as_taken;
pub use sniff::{declares, is_javas_settings, is_template, may_declare};

/// Types nested deeper than this, as recursive ones are, may hold anything.
const MOST_DEPTH: usize = 8;
/// So may those after this many, which only definitions that multiply each other reach.
const MOST_TYPES: usize = 20_000;

pub(crate) fn problem(span: Span, message: impl Into<String>) -> Problem {
    Problem { span, message: message.into(), internal: false }
}

/// Counts the types that have been built, and says whether there may be another at this depth.
#[derive(Default)]
pub(crate) struct Budget(std::cell::Cell<usize>);

impl Budget {
    fn allows(&self, depth: usize) -> bool {
        self.0.set(self.0.get() + 1);
        depth <= MOST_DEPTH && self.0.get() <= MOST_TYPES
    }
}

/// For a type with a keyword that is not understood, which may require or allow more. What it is sure to have stays.
pub(crate) fn opened(declared: Type) -> Type {
    match declared {
        Type::List(item) => Type::List(Box::new(opened(*item))),
        Type::OneOf(arms) => Type::OneOf(arms.into_iter().map(opened).collect()),
        Type::Record { span, mut members, .. } => {
            members.retain(|member| member.always_arrives);
            for member in &mut members {
                member.value = opened(std::mem::replace(&mut member.value, Type::Any));
            }
            Type::Record { span, members, is_closed: false, forbids_others: false }
        }
        other => other,
    }
}

/// The format goes by the extension. `part` is what follows `#`: a message, a definition or a schema in the file.
pub fn parse(sources: &Sources, file: FileId, part: Option<&str>) -> Result<Type, Problem> {
    let (path, text) = (sources.path(file), sources.text(file));
    match path.rsplit('.').next().unwrap_or("").to_ascii_lowercase().as_str() {
        "proto" => protobuf::parse(file, text, part),
        "avsc" => avro::parse(&*tree::json(file, text)?, part),
        "json" => json_schema::parse(sources, tree::json(file, text)?, part),
        "yaml" | "yml" => match tree::yaml(file, text)? {
            root if root.text("kind") == Some("DataContract") => odcs::parse(&root, part),
            root => json_schema::parse(sources, root, part),
        },
        _ => Err(problem(Span::new(file, 0..0), "a contract is a .json, .avsc, .proto or .yaml file")),
    }
}
