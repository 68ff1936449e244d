//! Holds `seamcheck: ignore` comments against the reads on their lines.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_model::relation::FOUND_AT_RUN_TIME;
use seamcheck_model::rules::{invalid_ignore, unmigrated_change, unused_ignore};
use seamcheck_model::{Cause, Fault, FileId, Read, Sources, Span};

use crate::extract::{Directive, UNKNOWN};

/// Excuses the reads that the directives are about, and gives the faults of the directives themselves.
pub(crate) fn apply<'d>(
    directives: impl Iterator<Item = &'d Directive>,
    reads: &mut [Read],
    sources: &Sources,
) -> Vec<(Span, Fault)> {
    let directives: Vec<&Directive> = directives.collect();
    let files: BTreeSet<FileId> = directives.iter().map(|directive| directive.span.file).collect();
    let mut lines: BTreeMap<(FileId, u32), Vec<&mut Read>> = BTreeMap::new();
    for read in reads.iter_mut().filter(|read| files.contains(&read.span.file)) {
        lines.entry((read.span.file, sources.line(read.span))).or_default().push(read);
    }
    let mut faults = Vec::new();
    for directive in directives {
        let (targets, reason) = match &directive.says {
            Ok(says) => says,
            Err(wrong) => {
                faults.push((directive.span, invalid_ignore::fault(wrong.clone())));
                continue;
            }
        };
        let on_line = lines.entry((directive.span.file, directive.line)).or_default();
        // A read that is unknown only because of another place comes last: the comment is meant for the cause.
        on_line
            .sort_by_key(|read| read.doubt().is_some_and(|doubt| doubt.at.is_some() || doubt.cause == Cause::External));
        for target in targets {
            let is_meant = |read: &Read| {
                !read.holds()
                    && read.excuse.is_none()
                    && read.fault().map_or(UNKNOWN, |fault| fault.rule.name) == target
            };
            match on_line.iter().find(|read| is_meant(read)).map(|read| (read.span, read.field.clone())) {
                // One name at one place is one finding, even if it can be of several seams.
                Some(first) => {
                    for read in
                        on_line.iter_mut().filter(|read| is_meant(read) && (read.span, read.field.clone()) == first)
                    {
                        read.excuse = Some(reason.clone());
                    }
                }
                // It has something to match only until the change is part of the base.
                None if target == unmigrated_change::RULE.name => {}
                None => {
                    faults.push((directive.span, unused_ignore::fault(target)));
                    // It lies in wait for whichever of them breaks first.
                    for read in on_line.iter_mut().filter(|read| read.holds() && target != UNKNOWN) {
                        read.excuse = Some(reason.clone());
                    }
                }
            }
        }
    }
    for read in reads.iter_mut().filter(|read| read.doubt().is_some_and(|doubt| *doubt.detail == *FOUND_AT_RUN_TIME)) {
        if read.field.is_none() && read.excuse.is_none() {
            read.excuse = Some("it takes whichever columns they have".into());
        }
    }
    faults
}
