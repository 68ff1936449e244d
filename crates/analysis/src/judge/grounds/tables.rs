//! Which definition of a table a finding was held against, and why that one.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use seamcheck_model::rules::{arity_mismatch, contract_drift, missing_column, missing_table};
use seamcheck_model::{Estate, FileId, Finding, Ground, Kind, SeamId, Span, paths};
use seamcheck_sql::{Catalog, Choice, Defined, Origin, Why};

use super::{header, listed};
use crate::extract::Extracted;
use crate::settings::Globs;

const ABOUT: &str = "definition";

pub(super) struct Tables<'a> {
    extracted: &'a Extracted,
    catalog: &'a Catalog,
    estate: &'a Estate,
    /// For each place that a finding points to, the tables that are defined there or have a column there.
    defined_at: FxHashMap<Span, Vec<&'a SeamId>>,
}

impl<'a> Tables<'a> {
    pub fn new(extracted: &'a Extracted, catalog: &'a Catalog, estate: &'a Estate) -> Tables<'a> {
        let related = estate.findings.iter().flat_map(|finding| &finding.fault.related);
        let mut defined_at: FxHashMap<Span, Vec<&SeamId>> = related.map(|related| (related.span, Vec::new())).collect();
        for (id, seam) in estate.seams.iter().filter(|(id, _)| id.kind() == Kind::Table) {
            for writer in &seam.writers {
                for span in writer.fields.iter().map(|field| field.span).chain([writer.span]) {
                    if let Some(tables) = defined_at.get_mut(&span) {
                        tables.push(id);
                    }
                }
            }
        }
        Tables { extracted, catalog, estate, defined_at }
    }

    pub fn grounds(&self, finding: &Finding, from: &Origin, is_of_frame: bool) -> Vec<Ground> {
        let (fault, sources) = (&finding.fault, &self.estate.sources);
        if let Some(declared) = fault.related.first()
            && fault.rule == contract_drift::RULE
        {
            let note = format!("held against the model's enforced contract at {}", sources.place(declared.span));
            return vec![Ground::new("contract", note, Some(declared.span))];
        }
        let is_arity = fault.rule == arity_mismatch::RULE;
        if is_arity && fault.related.is_empty() {
            return vec![Ground::new(ABOUT, "held against the statement's own list of columns".to_owned(), None)];
        }
        let (mut seams, mut spelled) = (Vec::new(), Vec::new());
        for related in &fault.related {
            // A view that selects `*` has its columns at the same places as its table.
            let is_named_here =
                |id: &&&SeamId| self.estate.seams[*id].mentions.iter().any(|at| at.file == finding.span.file);
            let tables = &self.defined_at[&related.span];
            let own = tables.iter().find(|id| Some(**id) == finding.seam.as_ref());
            let lists_columns =
                is_arity || fault.rule == missing_column::RULE && related.label.ends_with("defined here");
            match own.or_else(|| tables.iter().find(is_named_here)).or(tables.first()) {
                Some(id) => seams.push(*id),
                None if lists_columns || finding.seam.is_none() => spelled.push(related.span),
                None if is_of_frame && self.is_plain_program(related.span.file) => spelled.push(related.span),
                None => seams.extend(&finding.seam),
            }
        }
        if fault.related.is_empty() {
            seams.extend(&finding.seam);
        }
        let mut seen = BTreeSet::new();
        seams.retain(|seam| seen.insert(*seam));
        let mut grounds: Vec<Ground> = seams.into_iter().filter_map(|seam| self.table(finding, seam, from)).collect();
        if let Some(first) = spelled.first().copied() {
            let note = format!("held against the columns that the code itself gives at {}", listed(sources, spelled));
            grounds.push(Ground::new(ABOUT, note, Some(first)));
        }
        grounds
    }

    /// A column that is renamed in such a file is renamed in a frame, and its table still has it.
    fn is_plain_program(&self, file: FileId) -> bool {
        self.extracted.units().has(file) && self.estate.databases.iter().all(|database| !database.files.contains(&file))
    }

    fn table(&self, finding: &Finding, seam: &SeamId, from: &Origin) -> Option<Ground> {
        let Some(choice) = self.catalog.choice(seam, from) else {
            return self.undefined(finding, seam, from);
        };
        let first = &choice.chosen[0];
        let places = listed(&self.estate.sources, choice.chosen.iter().map(|defined| defined.span));
        let mut note = match (finding.fault.rule == missing_table::RULE, choice.why) {
            (true, Why::Only) => {
                format!("held against the end of `{}` at {places}, the only table of that name", seam.name())
            }
            (true, _) => format!("held against the end of `{}` at {places}, {}", seam.name(), reason(&choice)),
            (false, _) => format!("held against `{}` at {places}, {}", seam.name(), reason(&choice)),
        };
        if self.catalog.misfits().iter().any(|misfit| misfit.candidate.read.span == finding.span) {
            note += ", replayed up to this migration";
        } else if let [Defined { series: Some((_, last)), .. }] = choice.chosen[..]
            && last.file != first.origin.file
        {
            let last = self.estate.sources.path(last.file);
            let is_beside = paths::parent(last) == paths::parent(self.estate.sources.path(first.span.file));
            note += &format!(", replayed up to {}", if is_beside { paths::file_name(last) } else { last });
        }
        let mut ground = Ground::new(ABOUT, note, Some(first.span));
        if !matches!(choice.why, Why::Configured | Why::OwnFile | Why::OwnProject | Why::Named | Why::Tied)
            && !self.catalog.standing(from).is_history()
        {
            ground.help = self.setting(&choice, from).or_else(|| if_outside(first, from));
        }
        Some(ground)
    }

    /// The catalog has neither a model that no file builds nor a table that lasts only as long as its script.
    fn undefined(&self, finding: &Finding, seam: &SeamId, from: &Origin) -> Option<Ground> {
        let (note, at) = match (finding.fault.related.first(), &from.project) {
            (Some(related), _) => {
                let place = self.estate.sources.place(related.span);
                (
                    format!("held against `{}` as the statements before this leave it, at {place}", seam.name()),
                    Some(related.span),
                )
            }
            (None, Some(folder)) => {
                let project = paths::join(folder, seamcheck_dbt::PROJECT_FILE);
                (format!("held against the models, seeds and snapshots of {project} and its packages"), None)
            }
            (None, None) => return None,
        };
        Some(Ground::new(ABOUT, note, at))
    }

    /// What ties the reader to the next likeliest definition.
    fn setting(&self, choice: &Choice, from: &Origin) -> Option<String> {
        let rival =
            choice.rivals.iter().rev().max_by_key(|rival| paths::shared_depth(&rival.origin.path, &from.path))?;
        let (place, reader) = (self.estate.sources.place(rival.span), Globs::escape(&from.path));
        let databases = &self.extracted.settings().databases;
        if let Some(name) = &rival.origin.defines
            && databases.iter().any(|database| database.name == *name)
        {
            return Some(format!(
                "if the one at {place} is meant, add {reader:?} to `readers` under {} in seams.toml",
                header(name)
            ));
        }
        // To keep the database's name keeps the ledger's rows, but the name has to tell the two apart.
        let is_taken =
            *rival.database == *choice.chosen[0].database || databases.iter().any(|one| one.name == *rival.database);
        let name = if is_taken { "other" } else { rival.database };
        let schema = match rival.series {
            Some((folder, _)) if !folder.is_empty() => Globs::escape(folder) + "/**",
            _ => Globs::escape(&rival.origin.path),
        };
        Some(format!(
            "if the one at {place} is meant, give seams.toml {} with `schema = [{schema:?}]` and `readers = [{reader:?}]`",
            header(name)
        ))
    }
}

/// For a reader in another part of the estate, which only the table's name ties to the definition.
fn if_outside(defined: &Defined, from: &Origin) -> Option<String> {
    if from.project.is_some() || paths::is_within(&from.path, defined.owner) || defined.origin.project.is_some() {
        return None;
    }
    let reader = Globs::escape(&from.path);
    Some(format!("if another database is meant, give seams.toml {} with `readers = [{reader:?}]`", header("elsewhere")))
}

fn reason(choice: &Choice) -> String {
    let (first, count) = (&choice.chosen[0], choice.rivals.len() + choice.chosen.len());
    match choice.why {
        Why::Only if paths::snapshot(&first.origin.path).is_some() => "a snapshot and its only definition".to_owned(),
        Why::Only => "its only definition".to_owned(),
        Why::Configured => format!("since seams.toml lists this reader under {}", header(first.database)),
        Why::OwnFile => "which this file creates".to_owned(),
        Why::OwnProject => "which is this project's own".to_owned(),
        Why::Tied => "which are equally likely to be meant, and it fails against each".to_owned(),
        Why::NotACopy => "since its other definitions are snapshots, listings or examples".to_owned(),
        Why::SameEngine => "since its other definitions are for other engines".to_owned(),
        Why::NotDropped => "since the other databases have dropped theirs".to_owned(),
        Why::OwnMigrations => "since the reader's own migrations come before other definitions".to_owned(),
        Why::Nearest => format!("the nearest by folder of {} definitions", count.max(2)),
        _ => "which the query singles out".to_owned(),
    }
}
