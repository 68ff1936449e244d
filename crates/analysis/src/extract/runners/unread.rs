//! Steps that are not understood, such as `00002_weights.rb` among files of SQL.
//!
//! Such a step opens the tables that its DDL names. If none can be found, it opens its series.

use std::collections::BTreeSet;

use seamcheck_model::{FileId, Name, Sources, Span, paths};
use seamcheck_sql::{Definer, Unseen};

use super::{is_among, liquibase, stand_in};

const PROGRAMS: &str = "go java kt kts scala groovy clj rb js mjs cjs ts mts coffee php cs fs rs ex exs erl hs pl lua r swift \
    dart sh bash zsh ps1 bat cmd erb tmpl tpl";
/// What may stand between a verb and the name of its table.
const FILLERS: &str = "or replace temp temporary unlogged materialized foreign virtual external if not exists only";

fn is_program(path: &str) -> bool {
    paths::file_name(path).rsplit_once('.').is_some_and(|(stem, extension)| {
        is_among(extension, PROGRAMS) && ![".test", ".spec", "_test", ".d"].iter().any(|end| stem.ends_with(end))
    })
}

pub(super) fn may_be_step(path: &str) -> bool {
    is_program(path) && seamcheck_sql::may_be_migration(path)
}

/// The version that a file's name starts with, or nothing if its folder has the version.
fn number(path: &str) -> (&str, &str) {
    let name = paths::file_name(path);
    let digits = &name[..name.find(|c: char| !c.is_ascii_digit()).unwrap_or(name.len())];
    (paths::parent(path), name.split_once("__").map_or(digits, |(version, _)| version))
}

pub(super) fn steps(sources: &Sources, others: &[FileId], analysed: &[FileId]) -> Vec<Definer> {
    if others.is_empty() {
        return Vec::new();
    }
    let numbers: BTreeSet<_> = analysed.iter().map(|file| number(sources.path(*file))).collect();
    let mut definers = Vec::new();
    for file in others.iter().copied().filter(|file| !liquibase::is_changelog(sources, *file)) {
        let path = sources.path(file);
        if !seamcheck_sql::is_numbered_step(path) {
            continue;
        }
        let mut changes = named_by_ddl(sources.text(file));
        changes.extend(named_by_calls(sources.text(file)));
        // One that has the version of a file that we read is there to run that file, or to move its data.
        if changes.is_empty() && is_program(path) && !numbers.contains(&number(path)) {
            changes.push(Unseen::Series);
        }
        if !changes.is_empty() {
            definers.push(stand_in(beside_resources(path), Span::new(file, 0..0), &changes));
        }
    }
    definers
}

/// A build puts classes and resources in one tree, which is where Flyway looks for both.
pub(super) fn beside_resources(path: &str) -> String {
    let merge = |path: String, language: &&str| path.replace(&format!("main/{language}/"), "main/resources/");
    ["java", "kotlin", "scala", "groovy"].iter().fold(path.to_owned(), merge)
}

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// What the DDL in the strings of a program does. A table whose name is put in at run time could be any.
pub(super) fn named_by_ddl(text: &str) -> Vec<Unseen> {
    let is_comment = |line: &&str| ["//", "#", "*", "/*", "--"].iter().any(|sign| line.trim_start().starts_with(sign));
    let text = Vec::from_iter(text.lines().filter(|line| !is_comment(line))).join(" ");
    let (text, mut changes) = (text.replace("\\n", " ").replace("\\t", " ").replace(';', " ; "), Vec::new());
    let tokens: Vec<&str> = text.split_whitespace().collect();
    let bare = |token: &'_ str| token.split(|c| !is_name_part(c)).rfind(|word| !word.is_empty()).map(Name::new);
    let starts = |at: usize| {
        let verb = bare(tokens[at]).filter(|verb| is_among(verb, "alter create drop rename"))?;
        let object = (at + 1..tokens.len()).find(|next| !is_among(tokens[*next], FILLERS))?;
        let name = (object + 1..tokens.len()).find(|next| !is_among(tokens[*next], FILLERS));
        let is_relation = is_among(tokens[object].trim_end_matches(|c| !is_name_part(c)), "table view");
        if is_relation { Some((verb, name.unwrap_or(object))) } else { None }
    };
    for (verb, at) in (0..tokens.len()).filter_map(starts) {
        let Some(table) = literal_name(tokens[at]) else {
            changes.push(Unseen::Series);
            continue;
        };
        let end = (at + 1..tokens.len()).find(|next| tokens[*next] == ";" || starts(*next).is_some());
        let rest = &tokens[at + 1..end.unwrap_or(tokens.len())];
        let (mut is_gone, mut lost) = (is_among(&verb, "drop rename"), Vec::new());
        for (index, _) in rest.iter().enumerate().filter(|(_, token)| is_among(token, "drop rename change")) {
            let mut after = rest[index + 1..].iter().filter(|token| !is_among(token, "column if exists"));
            match after.next() {
                Some(next) if is_among(next, "to as") => {
                    is_gone = true;
                    changes.extend(
                        after.next().and_then(|new| literal_name(new)).map(|new| Unseen::Table(new, Vec::new())),
                    );
                }
                next => lost.extend(next.and_then(|column| literal_name(column))),
            }
        }
        changes.push(if is_gone { Unseen::Gone(table) } else { Unseen::Table(table, lost) });
    }
    changes
}

/// The last part of the name that a token starts with, unless the program builds some of it.
fn literal_name(token: &str) -> Option<Name> {
    let name = token.split(['(', ')', ',']).next()?.rsplit('.').next()?;
    let name = name.trim_matches(['"', '\'', '`', '\\', '[', ']']);
    let is_whole = !name.is_empty() && !name.ends_with('_') && name.chars().all(is_name_part);
    if is_whole { Some(name.into()) } else { None }
}

/// A builder of DDL is called as in `addColumn("parcels", …)` or `alter_table :parcels`. Which of its arguments is the
/// table differs from one to the next, so it opens the series.
pub(super) fn named_by_calls(text: &str) -> Option<Unseen> {
    const VERBS: &str = "add alter change create drop remove rename";
    let builds = |word: &str| {
        let word = word.to_ascii_lowercase().replace('_', "");
        let verb = ["table", "column", "columns"].iter().find_map(|object| word.strip_suffix(object));
        verb.is_some_and(|verb| is_among(verb, VERBS))
    };
    if text.split(|c| !is_name_part(c)).any(builds) { Some(Unseen::Series) } else { None }
}
