//! The uses in Python of a member or a parameter that is renamed. They are at no seam, and would break all the same.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use seamcheck_model::{FileId, Name, Span};
use seamcheck_python::{Mention, Role, mentions};

use super::changes::Change;
use super::literals::with_quotes;
use super::names::occurrences;
use super::spelling::Speller;

/// What a task is sent by, with its own arguments.
const SENDERS: [&str; 8] = ["delay", "s", "si", "run", "send", "enqueue", "call_local", "fn"];

/// In the body of a class, these take the names of its members as strings.
const BY_NAME: [&str; 6] =
    ["@validates(", "@validator(", "@field_validator(", "@field_serializer(", "Index(", "Constraint("];

pub(super) struct Uses<'u> {
    speller: &'u Speller<'u>,
    /// Of the old name, in each file of Python that may be edited.
    all: BTreeMap<FileId, Vec<Mention>>,
}

/// Whether an expression is one call that makes an instance of a class.
fn is_made(object: &str, class: &str) -> bool {
    let rest = object.strip_prefix(class).map(|rest| rest.trim_start_matches(".model_validate"));
    let mut depth = 0;
    let is_closed = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    };
    rest.is_some_and(|rest| rest.starts_with('(') && rest.find(is_closed) == Some(rest.len() - 1))
}

/// Whether the last that a function has said of a variable, in the text `before` a use, makes it one of a class.
fn is_instance(before: &str, variable: &str, class: &str) -> bool {
    let function = &before[before.rfind("def ").unwrap_or(0)..];
    let mentions = occurrences(function, variable, false).into_iter().rev();
    let mut after = mentions.filter(|at| !function[..at.start].ends_with('.')).map(|at| &function[at.end..]);
    let said = after.find(|rest| [" = ", ": ", " in "].iter().any(|sign| rest.starts_with(sign)));
    let rest = said.and_then(|rest| rest.trim_start_matches([' ', '=', ':']).strip_prefix(class));
    rest.is_some_and(|rest| {
        ["(", ")", ",", " =", ".model_validate", ".parse_"].iter().any(|sign| rest.starts_with(sign))
    })
}

impl<'u> Uses<'u> {
    pub fn new(speller: &'u Speller<'u>) -> Uses<'u> {
        let (sources, names) = (speller.sources(), &speller.names);
        let words = Vec::from_iter([names.old.as_str()].into_iter().chain(names.of_foreign_key().map(|(old, _)| old)));
        let is_wanted = |(file, path): &(FileId, &str)| {
            let text = sources.text(*file);
            path.ends_with(".py") && words.iter().any(|word| text.contains(word)) && speller.may_edit(*file).is_ok()
        };
        let files = Vec::from_iter(sources.iter().filter(is_wanted).map(|(file, _)| file));
        Uses { speller, all: files.into_par_iter().map(|file| (file, mentions(sources.text(file), &words))).collect() }
    }

    fn declared(&self, change: &Change) -> Option<(FileId, &Mention)> {
        let file = change.anchor?.file;
        let mention = self.all.get(&file)?.iter().find(|mention| mention.range == change.edit.range)?;
        Some((file, mention))
    }

    pub fn is_member(&self, change: &Change) -> bool {
        matches!(self.declared(change), Some((_, Mention { role: Role::Member(..), .. })))
    }

    /// The mentions in the files that have a name, each with whether its file has no other definition of that name.
    fn near(&self, home: FileId, name: &Name) -> Vec<(Span, &Mention, bool)> {
        let sources = self.speller.sources();
        let defines = |text: &str| {
            let is_defined = |at: &Range<usize>| ["class ", "def "].iter().any(|it| text[..at.start].ends_with(it));
            occurrences(text, name, false).iter().any(is_defined)
        };
        let others = sources.iter().filter(|(file, path)| *file != home && path.ends_with(".py"));
        let has_namesake =
            others.map(|(file, _)| sources.text(file)).any(|text| text.contains(&**name) && defines(text));
        let module = sources.path(home).trim_end_matches(".py").trim_end_matches("/__init__");
        let module = Vec::from_iter(module.rsplit('/').take(2).collect::<Vec<_>>().into_iter().rev()).join(".");
        let mut near = Vec::new();
        for (file, all) in &self.all {
            let text = sources.text(*file);
            if *file == home || !occurrences(text, name, false).is_empty() && !defines(text) {
                let is_sure = *file == home || !has_namesake || text.contains(&format!("{module} import"));
                near.extend(all.iter().map(|one| (Span::new(*file, one.range.clone()), one, is_sure)));
            }
        }
        near
    }

    /// The uses that are sure to be of what `change` renames, and those that may be.
    pub fn of(&self, change: &Change) -> (Vec<Change>, Vec<(Span, Name)>) {
        let (mut sure, mut possible) = (Vec::new(), Vec::new());
        let Some((home, declared)) = self.declared(change) else { return Default::default() };
        let (Role::Member(owner, body) | Role::Parameter(owner, body)) = &declared.role else {
            return Default::default();
        };
        let is_member = matches!(declared.role, Role::Member(..));
        let is_owner = |path: &str| path.rsplit('.').next() == Some(owner);
        let text = self.speller.sources().text(home);
        // A function inside may have a parameter of the same name, whose default is still the outer one.
        let is_shadowed = |mention: &Mention| {
            self.all[&home].iter().any(|other| match &other.role {
                Role::Parameter(_, inner) if inner != body && body.contains(&inner.start) => {
                    let between = text.get(other.range.end..mention.range.start);
                    inner.contains(&mention.range.start) && between.is_none_or(|it| it.trim() != "=")
                }
                _ => false,
            })
        };
        if is_member {
            let names_it = |at: &Range<usize>| {
                let line = text[..at.start].rsplit('\n').next().unwrap_or("");
                body.contains(&at.start)
                    && with_quotes(text, at).is_some()
                    && BY_NAME.iter().any(|it| line.contains(it))
            };
            let listed = occurrences(text, &text[declared.range.clone()], false).into_iter().filter(names_it);
            sure.extend(listed.filter_map(|at| self.speller.respell(Span::new(home, at), false).ok()));
        }
        for (span, mention, is_sure) in self.near(home, owner) {
            let is_inside = span.file == home && body.contains(&mention.range.start);
            let is_use = match &mention.role {
                Role::Variable { in_function } => is_inside && *in_function != is_member && !is_shadowed(mention),
                Role::Attribute(object) if is_member => {
                    let before = &self.speller.sources().text(span.file)[..mention.range.start];
                    is_sure && (is_owner(object) || is_made(object, owner) || is_instance(before, object, owner))
                        || is_inside && matches!(object.as_str(), "self" | "cls")
                }
                Role::Keyword(callee) => {
                    let task = callee.rsplit_once('.').filter(|(_, method)| !is_member && SENDERS.contains(method));
                    is_sure && is_owner(task.map_or(callee.as_str(), |(task, _)| task)) || is_inside && callee == "cls"
                }
                _ => false,
            };
            if is_use {
                sure.extend(self.speller.respell(span, false));
            } else if is_member && matches!(mention.role, Role::Attribute(_) | Role::Keyword(_)) {
                possible.push((span, owner.clone()));
            }
        }
        (sure, possible)
    }

    /// The function in which a parameter that is renamed would meet a variable of its new name.
    pub fn clash(&self, change: &Change) -> Option<&Name> {
        let (file, Mention { role: Role::Parameter(function, body), .. }) = self.declared(change)? else { return None };
        let others = mentions(self.speller.sources().text(file), &[&self.speller.names.new]);
        let is_variable = |one: &&Mention| matches!(one.role, Role::Variable { .. } | Role::Parameter(..));
        others.iter().filter(is_variable).any(|one| body.contains(&one.range.start)).then_some(function)
    }
}
