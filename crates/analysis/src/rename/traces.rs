//! What the old name leaves behind that is neither a read nor a lead, and that a rename may break all the same.

use std::collections::BTreeSet;

use seamcheck_dbt::Role;
use seamcheck_model::{Code, FileId, Listing, Span, is_read_source, paths};

use super::Load;
use super::left::Remains;
use super::literals::{string_at, with_quotes};
use super::mend::Mender;
use super::names::{is_name_part, occurrences};
use super::outcome::Outcome;
use crate::infer::is_test;
use crate::settings::Settings;

/// A query is taken to be within this many bytes of what binds its placeholders.
const NEAR: usize = 2000;
/// The names that Django and its REST framework make of a field's, which stands for `{}`.
const DERIVED: &str = "clean_{} validate_{} get_{} get_{}_display get_next_by_{} get_previous_by_{} {}__sum {}__avg \
    {}__min {}__max {}__count";

pub(super) fn is_placeholder(before: &str) -> bool {
    before.ends_with("%(") || before.ends_with([':', '@']) && !before.ends_with("::")
}

/// Whether a mention with the text around it passes `is_it`, near a place.
pub(super) fn is_near(text: &str, at: Span, is_it: impl Fn(&str, &str) -> bool) -> bool {
    let start = text.floor_char_boundary((at.start as usize).saturating_sub(NEAR));
    let near = &text[start..text.floor_char_boundary(at.end as usize + NEAR)];
    occurrences(near, &text[at.range()], false).iter().any(|other| is_it(&near[..other.start], &near[other.end..]))
}

pub(super) struct Traces<'t> {
    pub mender: &'t Mender<'t>,
    pub outcome: &'t Outcome,
    /// The user's own, by which tests are tests.
    pub settings: &'t Settings,
    /// Whether the rename accounts for a mention of the old name.
    pub is_accounted_for: &'t dyn Fn(Span) -> bool,
}

impl Traces<'_> {
    pub fn add(&self, remains: &mut Remains, load: Load) {
        let sources = &self.outcome.estate.sources;
        let changed = BTreeSet::from_iter(self.outcome.changes.iter().filter_map(|change| Some(change.anchor?.file)));
        let reads = self.mender.before.estate.reads.iter();
        let reading = reads.filter(|read| read.seam.as_ref().is_some_and(|seam| self.outcome.is_renamed(seam)));
        let involved = BTreeSet::from_iter(reading.map(|read| read.span.file).chain(changed.iter().copied()));
        // A test is about the change if it names a seam that changes, or a module that has a part in one.
        let stems = involved.iter().filter_map(|file| paths::file_name(sources.path(*file)).split('.').next());
        let seams = BTreeSet::from_iter(self.outcome.renamed.iter().map(|(seam, _)| seam.short_name()));
        let signs = BTreeSet::from_iter(stems.chain(seams.clone()).filter(|sign| !sign.is_empty()));
        let has_member = self.outcome.changes.iter().any(|change| self.mender.uses.is_member(change));
        for (file, path) in sources.iter() {
            let text = sources.text(file);
            if !text.contains(self.mender.speller.names.old.as_str()) {
                continue;
            }
            let names = |signs: &BTreeSet<&str>| signs.iter().any(|it| !occurrences(text, it, false).is_empty());
            if self.outcome.analysis.extracted.role(file) == Some(Role::Properties) && names(&seams) {
                self.in_semantic_models(remains, file);
            }
            if is_read_source(path) && is_test(path, text, self.settings) && names(&signs) {
                self.in_test(remains, file);
            }
            if involved.contains(&file) && (path.ends_with(".py") || Code::of(path).is_some()) {
                self.placeholders(remains, file);
            }
            if has_member && path.ends_with(".py") {
                self.derived(remains, file, involved.contains(&file));
            }
        }
        self.constants(remains);
        self.in_fixtures(remains, load);
    }

    fn mentions(&self, file: FileId) -> impl Iterator<Item = Span> + use<> {
        let text = self.outcome.estate.sources.text(file);
        occurrences(text, &self.mender.speller.names.old, false).into_iter().map(move |at| Span::new(file, at))
    }

    /// A test may hand a message to a reader itself, or look into what a writer builds.
    fn in_test(&self, remains: &mut Remains, file: FileId) {
        let sources = &self.outcome.estate.sources;
        let (path, text) = (sources.path(file), sources.text(file));
        let is_variable = |at: &Span| {
            let is_member = text[..at.start as usize].ends_with('.') || text[at.end as usize..].starts_with('=');
            path.ends_with(".py") && !is_member && with_quotes(text, &at.range()).is_none()
        };
        for at in self.mentions(file).filter(|at| !is_variable(at) && !(self.is_accounted_for)(*at)) {
            remains.add(sources, at, "a test has the name");
        }
    }

    /// A row or a message may be handed to a statement whole, as its parameters.
    fn placeholders(&self, remains: &mut Remains, file: FileId) {
        let sources = &self.outcome.estate.sources;
        let (path, text) = (sources.path(file), sources.text(file));
        let binds = |before: &str, after: &str| {
            let after = after.trim_start_matches(['"', '\'']).trim_start_matches([' ', ']']);
            let is_key = before.trim_end().ends_with(['"', '\'', '(', ',', '{']) && !is_placeholder(before);
            is_key && (after.starts_with([':', '=']) || Code::of(path).is_some() && after.starts_with([',', '}', ')']))
        };
        for at in self.mentions(file).filter(|at| is_placeholder(&text[..at.start as usize])) {
            if string_at(path, text, at.start as usize).is_some() && !is_near(text, at, binds) {
                remains.add(sources, at, "this placeholder may be filled from the field");
            }
        }
    }

    fn derived(&self, remains: &mut Remains, file: FileId, is_involved: bool) {
        let (sources, old) = (&self.outcome.estate.sources, &self.mender.speller.names.old);
        for pattern in DERIVED.split(' ').filter(|pattern| is_involved || pattern.ends_with("_display")) {
            for at in occurrences(sources.text(file), &pattern.replace("{}", old), false) {
                remains.add(sources, Span::new(file, at), "this name may be made from the field's");
            }
        }
    }

    /// A measure or a dimension with no `expr` reads the column of its own name.
    fn in_semantic_models(&self, remains: &mut Remains, file: FileId) {
        let sources = &self.outcome.estate.sources;
        let Some(tree) = super::described::parsed(sources, file) else { return };
        for model in tree.list("semantic_models") {
            let entries = ["measures", "dimensions", "entities"].iter().flat_map(|key| model.list(key));
            for read in entries.filter_map(|entry| entry.get("expr").or(entry.get("name"))) {
                if self.mentions(file).any(|at| read.span.contains(at)) {
                    remains.add(sources, read.span, "a semantic model may read the column");
                }
            }
        }
    }

    /// The uses of a constant that is changed, where nothing is read or written.
    fn constants(&self, remains: &mut Remains) {
        let (before, sources) = (self.mender.before, self.mender.speller.sources());
        for change in self.outcome.changes.iter() {
            let Some((home, name)) =
                change.anchor.and_then(|at| Some((at.file, constant(sources.text(at.file), change.edit.range.start)?)))
            else {
                continue;
            };
            let module = paths::file_name(sources.path(home)).split('.').next().unwrap_or("");
            for (file, path) in sources.iter().filter(|(file, _)| before.analysis.extracted.is_program(*file)) {
                let text = sources.text(file);
                if file != home && !(text.contains(name) && text.contains(module)) {
                    continue;
                }
                let places = self.places_at_seams(file);
                for at in occurrences(text, name, false).into_iter().map(|at| Span::new(file, at)) {
                    let start = text[..at.start as usize].trim_end_matches(|c| is_name_part(c) || c == '.');
                    let is_used = start.ends_with(['[', '(', '{'])
                        || text[at.end as usize..].starts_with(':') && start.ends_with(", ");
                    if is_used
                        && string_at(path, text, at.start as usize).is_none()
                        && !places.iter().any(|own| own.contains(at))
                    {
                        remains.add(sources, at, format!("this uses `{name}`, whose value changes"));
                    }
                }
            }
        }
    }

    /// The places of a program at which a name is used for a field.
    fn places_at_seams(&self, file: FileId) -> Vec<Span> {
        let before = self.mender.before;
        let fields = before.estate.seams.values().flat_map(|seam| &seam.writers).flat_map(|writer| &writer.fields);
        let keys = fields.chain(self.mender.keys).filter_map(|field| field.listing.map(Listing::span));
        let mut places = Vec::from_iter(before.estate.reads.iter().map(|read| read.span).chain(keys));
        for facts in before.analysis.extracted.facts() {
            places.extend(
                facts.frames.iter().map(|node| node.span).chain(facts.frame_reads.iter().map(|read| read.span)),
            );
            places.extend(facts.executions.iter().map(|execution| execution.route.call));
        }
        places.retain(|span| span.file == file);
        places
    }

    /// Django's fixtures name a table as `shop.order`.
    fn in_fixtures(&self, remains: &mut Remains, load: Load) {
        let (sources, old) = (self.mender.speller.sources(), &self.mender.speller.names.old);
        let is_data = |path: &&str| {
            path.contains("fixtures/") && [".json", ".yaml", ".yml", ".csv"].iter().any(|end| path.ends_with(end))
        };
        let mut fixtures = seamcheck_model::Sources::default();
        for (path, text) in load(sources.passed_over().filter(is_data).collect()) {
            let whole = format!("{path}\n{text}").to_lowercase().replace('.', "_");
            let is_of_it =
                self.outcome.renamed.iter().any(|(seam, _)| whole.contains(&seam.short_name().to_lowercase()));
            if let Some(at) = occurrences(&text, old, false).into_iter().next().filter(|_| is_of_it) {
                let file = fixtures.insert(path, text);
                remains.add(&fixtures, Span::new(file, at), "this fixture has the name");
            }
        }
    }
}

/// The `TOTAL` of `TOTAL = "total"`, for the byte at which the text of its string starts.
fn constant(text: &str, at: usize) -> Option<&str> {
    let line = text[..at].rsplit('\n').next()?.strip_suffix(['"', '\'', '`'])?.strip_suffix(" = ")?;
    let name = line.split(':').next()?.trim_end().rsplit(|c| !is_name_part(c)).next()?;
    Some(name).filter(|name| name.starts_with(char::is_uppercase))
}
