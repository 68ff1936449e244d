//! Terraform, as far as its files settle it. Nothing is run, and no state is read.
//!
//! [`eval`] works out expressions when they are wanted, through variables, locals and local modules. [`wiring`] and
//! [`tables`] then go through the resources.

mod eval;
mod functions;
mod tables;
mod value;
mod wiring;

use hcl_edit::structure::Body;
use seamcheck_model::{FileId, Problem, Span};

use crate::deployment::Code;
use crate::{Declarations, problem};

pub(crate) fn parse(file: FileId, text: &str) -> Result<Body, Problem> {
    hcl_edit::parser::parse_body(text).map_err(|error| {
        let at = text.floor_char_boundary(error.location().offset());
        problem(Span::new(file, at..at), format!("this is not HCL: {}", error.message().replace('\n', "; ")))
    })
}

pub(crate) fn add(all: &mut Declarations, files: &[(FileId, Body)], code: &Code) {
    let mut plan = eval::Plan::new(files, code);
    let objects = plan.all_objects();
    wiring::add(&mut all.deployment, &mut plan, &objects);
    for object in objects {
        if let Some(table) = tables::of(&mut plan, object) {
            let known = all.tables.entry(plan.objects[object].scope.file).or_default();
            // A module that is used once for each environment makes the same table each time.
            if !known.iter().any(|other| other.built == table.built) {
                known.push(table);
            }
        }
    }
}
