//! What each file says, before anything is known of any schema or of the other side of any seam.
//!
//! There are three steps. Each file is parsed ([`parsed`]) and given its dialect and its databases ([`files`]). A file
//! of SQL or a template then becomes [`Scripts`]. A program is evaluated, and becomes a [`Unit`]: its [`Facts`], with
//! the SQL in them parsed.
//!
//! This is the only folder that knows which languages there are. Their trees and indices are private to it, and the
//! later stages see what [`Extracted`] gives them.

mod complete;
mod cycles;
mod dashboards;
mod declared;
mod dependencies;
mod files;
mod ignores;
mod imported;
mod imports;
mod index;
mod languages;
mod parsed;
mod program;
pub(crate) mod runners;
mod scripts;
pub(crate) mod task_names;
mod unit;
pub(crate) mod words;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use complete::Complete;
use files::Files;
pub(crate) use ignores::{Directive, UNKNOWN};
use index::Indices;
use rustc_hash::FxHashSet;
pub(crate) use scripts::{Scripts, Variant};
use seamcheck_contracts::Declarations;
use seamcheck_contracts::export::Export;
use seamcheck_dbt::{Role, Workspace};
use seamcheck_model::facts::{CallPath, Facts};
use seamcheck_model::wiring::Link;
use seamcheck_model::{Code, Dialect, FileId, Kind, Name, Problem, Sources, Span, Symbols};
use seamcheck_python::Effort;
use seamcheck_sql::Origin;
pub(crate) use unit::Unit;

use crate::lap::Tally;
use crate::memo::{Digester, Memo, Pass, Saver};
use crate::settings::Settings;

#[derive(Default)]
pub(crate) struct Extracted {
    files: Files,
    scripts: Memo<Scripts>,
    index: Indices,
    units: Memo<Unit>,
    covered: FxHashSet<CallPath>,
    /// The databases that are declared complete. Like the settings, they stay as they are across edits.
    complete: Vec<Name>,
}

/// All but the evaluation of programs.
pub(crate) fn parse_only(sources: Sources, settings: Arc<Settings>, pass: &mut Pass) -> Extracted {
    Extracted::parse(sources, settings, &Extracted::default(), pass)
}

impl Extracted {
    /// What comes before the first analysis of an estate whose databases of these names are complete.
    pub fn declaring(complete: Vec<Name>) -> Extracted {
        Extracted { complete, ..Extracted::default() }
    }

    /// `old` only saves work.
    pub fn new(sources: Sources, settings: Arc<Settings>, old: &Extracted, pass: &mut Pass) -> Extracted {
        let mut extracted = Extracted::parse(sources, settings, old, pass);
        extracted.evaluate(old, pass);
        extracted
    }

    fn parse(sources: Sources, settings: Arc<Settings>, old: &Extracted, pass: &mut Pass) -> Extracted {
        let mut files = Files::new(sources, settings, &old.files, pass);
        let with_sql = files.parsed.iter().filter(|(_, parsed)| parsed.module.is_none() || parsed.document.is_some());
        let scripts =
            pass.refresh(&files.by_size(with_sql.map(|(file, _)| file)), &old.scripts, &scripts::Inputs(&files));
        files.drop_templates();
        pass.end_stage("scripts", Some(scripts.tally()));
        Extracted { files, scripts, complete: old.complete.clone(), ..Extracted::default() }
    }

    fn evaluate(&mut self, old: &Extracted, pass: &mut Pass) {
        self.index = Indices::new(&self.files, self.scripts.files());
        let programs = self.files.programs();
        let inputs = unit::Inputs { files: &self.files, index: &self.index, strings: &unit::Strings::default() };
        self.units = pass.refresh(&programs, &old.units, &inputs);
        self.files.drop_code();
        self.covered = self.units.values().flat_map(|unit| &unit.facts.covered).copied().collect();
        pass.end_stage("evaluate", Some(self.units.tally()));
    }

    pub fn sources(&self) -> &Sources {
        &self.files.sources
    }

    pub fn settings(&self) -> &Arc<Settings> {
        &self.files.settings
    }

    pub fn digester(&self) -> &Digester {
        &self.files.digester
    }

    /// Each file that is analysed has one.
    pub fn origins(&self) -> &BTreeMap<FileId, Arc<Origin>> {
        &self.files.origins
    }

    /// The other dialects that the file may be in, if its own is a guess.
    pub fn rivals(&self, file: FileId) -> &[seamcheck_model::Dialect] {
        self.files.guesses.rivals(file)
    }

    pub fn test_files(&self) -> usize {
        self.files.test_files
    }

    pub fn dbt(&self) -> &Workspace {
        &self.files.dbt
    }

    /// What a file is to its dbt project, if it is in one.
    pub fn role(&self, file: FileId) -> Option<Role> {
        self.files.parsed.get(file)?.role
    }

    pub fn is_program(&self, file: FileId) -> bool {
        self.files.parsed.get(file).is_some_and(|parsed| parsed.module.is_some())
    }

    /// Whether the key of a message that is read at a place matches whatever its case, as a field of a struct does in
    /// Go. The key of a map, which stands in brackets, does not.
    pub fn key_ignores_case(&self, read: Span) -> bool {
        let before = || self.sources().text(read.file).get(..read.start as usize).unwrap_or("");
        Code::of(self.sources().path(read.file)) == Some(Code::Go)
            && !before().trim_end_matches(['"', '`']).ends_with('[')
    }

    /// The same for the column of a row, as JDBC has it.
    pub fn label_ignores_case(&self, read: Span) -> bool {
        Code::of(self.sources().path(read.file)) == Some(Code::Java)
    }

    /// Whether a file is a dashboard all of whose SQL has been followed.
    pub fn is_whole_dashboard(&self, file: FileId) -> bool {
        let is_whole = |scripts: &Scripts| scripts.gaps.is_empty() && scripts.problems.is_empty();
        self.files.dashboards.has(file) && self.scripts.get(file).is_some_and(is_whole)
    }

    /// The engine that a file's own habits or imports show, with their weight. Macros are written for several.
    pub fn evidence(&self, file: FileId) -> Option<(Dialect, u32)> {
        let clues = self.files.parsed.get(file)?.clues();
        if clues.role == Some(Role::Macros) { None } else { clues.evidence }
    }

    /// The first database driver that a program imports.
    pub fn driver(&self, file: FileId) -> Option<&Name> {
        let imports = &self.files.parsed.get(file)?.module.as_ref()?.imports;
        let libraries = languages::of(self.sources().path(file)).libraries();
        imports.iter().find(|import| libraries.driver(import).is_some())
    }

    /// Whether a file is in an installed package. What is wrong there is not the estate's to mend.
    pub fn is_installed(&self, file: FileId) -> bool {
        self.files.dbt.is_installed(file)
    }

    pub fn scripts(&self) -> &Memo<Scripts> {
        &self.scripts
    }

    pub fn units(&self) -> &Memo<Unit> {
        &self.units
    }

    /// Those that are not in an installed package, in the order of their paths.
    pub fn own_units(&self) -> impl Iterator<Item = &Unit> {
        self.sources().iter().filter_map(|(file, _)| self.units.get(file)).filter(|unit| !self.is_installed(unit.file))
    }

    /// The call paths that some caller has been seen to take.
    pub fn covered(&self) -> &FxHashSet<CallPath> {
        &self.covered
    }

    /// Other estates' exports.
    pub fn imports(&self) -> impl Iterator<Item = (FileId, &Export)> {
        let files = self.settings().imports.iter().filter_map(|path| self.sources().id(path));
        files.filter_map(|file| Some((file, self.files.parsed.get(file)?.import.as_ref()?.as_deref().ok()?)))
    }

    pub fn is_import(&self, file: FileId) -> bool {
        !self.settings().imports.is_empty() && self.files.parsed.get(file).is_some_and(|parsed| parsed.import.is_some())
    }

    /// Those of each of the estate's own programs, and then those of each import.
    pub fn facts(&self) -> impl Iterator<Item = &Facts> {
        self.own_units().map(|unit| &unit.facts).chain(self.imports().map(|(_, import)| &import.facts))
    }

    /// What subscribes to what, by the programs and then by the templates that deploy them.
    pub fn links(&self) -> impl Iterator<Item = &Link> {
        self.facts().flat_map(|facts| &facts.wiring.links).chain(&self.files.declared.deployment.links)
    }

    /// The statements of programs that do not parse.
    pub fn unreadable(&self) -> impl Iterator<Item = Span> {
        self.files.parsed.values().flat_map(|parsed| &parsed.module).flat_map(|module| &module.unreadable).copied()
    }

    pub fn directives(&self) -> impl Iterator<Item = &Directive> {
        self.files.parsed.values().flat_map(|parsed| &parsed.ignores)
    }

    pub fn symbols(&self) -> BTreeMap<FileId, Symbols> {
        let of_programs =
            self.files.parsed.iter().filter_map(|(file, parsed)| Some((file, parsed.module.as_ref()?.symbols.clone())));
        of_programs.chain(self.scripts.iter().map(|(file, scripts)| (file, scripts.symbols()))).collect()
    }

    /// What does not parse in programs, in the templates that deploy them and in the files of dbt projects.
    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        let in_programs =
            self.files.parsed.values().flat_map(|parsed| &parsed.module).flat_map(|module| &module.problems);
        let Declarations { malformed, templated, .. } = self.declarations();
        // A template can have wired nothing in an estate that uses no broker.
        let templated = templated.iter().take(if templated.is_empty() || !self.uses_broker() { 0 } else { usize::MAX });
        in_programs.chain(malformed).chain(templated).chain(&self.files.dbt.layout.problems)
    }

    fn uses_broker(&self) -> bool {
        self.facts().any(|facts| {
            let read = facts.message_reads.iter().flat_map(|read| &read.seams);
            let mut seams = facts.sends.iter().map(|send| &send.seam).chain(read);
            let is_channel = |why: &str| why.starts_with("the topic ") || why.starts_with("the queue ");
            seams.any(|seam| matches!(seam.kind(), Kind::Topic | Kind::Queue))
                || facts.blind_spots.iter().any(|spot| is_channel(&spot.doubt.detail))
        })
    }

    /// What the files of configuration declare.
    pub fn declarations(&self) -> &Declarations {
        &self.files.declared
    }

    /// What is wrong with imports and with snapshots.
    pub fn malformed(&self) -> impl Iterator<Item = &Problem> {
        let imports = self.files.parsed.values().filter_map(|parsed| parsed.import.as_ref()?.as_ref().err());
        imports.chain(self.files.parsed.values().filter_map(|parsed| parsed.snapshot.as_ref()?.as_ref().err()))
    }

    /// A problem at each `ref` that is part of a cycle.
    pub fn cycles(&self) -> Vec<Problem> {
        cycles::of_refs(&self.scripts, &self.files)
    }

    pub fn files_parsed(&self) -> Tally {
        self.files.parsed.tally()
    }

    pub fn effort(&self) -> Effort {
        let mut effort = Effort::default();
        for unit in self.units.values() {
            effort.add(&unit.effort);
        }
        effort
    }

    pub fn recall(&self) -> [(usize, usize); 3] {
        [self.files.parsed.recall(), self.scripts.recall(), self.units.recall()]
    }

    pub fn save(&self, saver: &mut Saver) {
        self.files.save(saver);
        saver.add(&self.scripts);
        saver.add(&self.units);
    }
}
