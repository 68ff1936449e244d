//! The files that are analysed: each of them parsed, and given its place in the estate.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use seamcheck_contracts::{bigquery, prisma};
use seamcheck_dbt::{Layout, Settled, Workspace};
use seamcheck_model::{Code, Dialect, FileId, Language, Sources};
use seamcheck_sql::Origin;

use super::dashboards::{Dashboards, is_dashboard};
use super::declared::Declared;
use super::imported::PassedOver;
use super::parsed::{self, Parsed, is_snapshot};
use crate::infer::{Stated, dialects, is_test, table_files};
use crate::memo::{Digest, Digester, Memo, Pass, Saver, Shelf, hashed};
use crate::settings::{Settings, TablePattern};

/// Trees take twenty times the room of their text. Past this many bytes of text, each is dropped once it has been used,
/// and is made again if an edit needs it.
const MOST_TEXT_WITH_TREES: usize = 16 << 20;

pub(super) struct Files {
    pub sources: Sources,
    pub settings: Arc<Settings>,
    pub digester: Digester,
    pub test_files: usize,
    pub parsed: Memo<Parsed>,
    pub declared: Declared,
    pub dashboards: Dashboards,
    /// Those of the settings, or else those that the estate shows.
    pub table_files: Vec<TablePattern>,
    pub origins: BTreeMap<FileId, Arc<Origin>>,
    pub guesses: dialects::Guesses,
    pub dbt: Workspace,
    /// For each file, all that was parsed and all that was inferred.
    digests: FxHashMap<FileId, Digest>,
    /// All that rendering a file of a dbt project depends on beyond that file.
    pub workspace_digest: Digest,
    /// The same for configuring one. It is worked out only where there is a cache.
    nodes_basis: Digest,
}

/// For a file that cannot be read and that no dbt project has a use for. A shell script is only ever searched.
/// `path` may also be a folder's, and one of tests would be passed over whatever it holds.
fn may_hold_code(path: &str, settings: &Settings) -> bool {
    let is_of_tests =
        !seamcheck_model::paths::file_name(path).contains('.') && is_test(&format!("{path}/*"), "", settings);
    let is_configuration = seamcheck_contracts::may_declare(path) && !super::runners::may_direct_migrations(path);
    !is_configuration
        && !super::runners::is_loose_script(path)
        && !path.to_ascii_lowercase().ends_with(".csv")
        && !is_of_tests
}

impl Default for Files {
    fn default() -> Files {
        // Settings hold every library's model, and are too large to make afresh for each edit.
        static SETTINGS: LazyLock<Arc<Settings>> = LazyLock::new(Arc::default);
        Files::unparsed(Sources::default(), SETTINGS.clone(), Digester::default())
    }
}

impl Files {
    fn unparsed(sources: Sources, settings: Arc<Settings>, digester: Digester) -> Files {
        Files {
            sources,
            settings,
            digester,
            test_files: 0,
            parsed: Memo::default(),
            declared: Declared::default(),
            dashboards: Dashboards::default(),
            table_files: Vec::new(),
            origins: BTreeMap::new(),
            guesses: dialects::Guesses::default(),
            dbt: Workspace::default(),
            digests: FxHashMap::default(),
            workspace_digest: 0,
            nodes_basis: 0,
        }
    }

    pub fn new(sources: Sources, settings: Arc<Settings>, old: &Files, pass: &mut Pass) -> Files {
        let digester = Digester::new(&sources, (&old.digester, &old.sources), pass);
        let layout = Arc::new(Layout::new(&sources, &|path| is_test(path, "", &settings)));
        let mut files = Files::unparsed(sources, settings, digester);
        files.declared = Declared::new(&files, &old.declared, pass);
        files.parse(&layout, old, pass);
        files.dashboards = Dashboards::new(&files.sources, files.parsed.files(), &files.digester, &old.dashboards);
        pass.end_stage("parse", Some(files.parsed.tally()));
        let engines = files.place(&layout, old);
        files.gather_workspace(layout, engines, old, pass);
        pass.end_stage("infer", None);
        files
    }

    /// What is in a file and where it stands. A file that is not analysed has none.
    pub fn digest(&self, file: FileId) -> Option<Digest> {
        self.digests.get(&file).copied()
    }

    /// The largest come first, so that no thread is left alone with one at the end.
    pub fn by_size(&self, files: impl IntoIterator<Item = FileId>) -> Vec<FileId> {
        let mut files = Vec::from_iter(files);
        files.sort_by_key(|file| std::cmp::Reverse(self.sources.text(*file).len()));
        files
    }

    /// In the same order, but a short module that imports much may lead into all of that.
    pub fn programs(&self) -> Vec<FileId> {
        const BYTES_FOR_IMPORT: usize = 1000;
        let weight = |(file, parsed): (FileId, &Parsed)| {
            let imports = parsed.module.as_ref()?.imports.len();
            Some((std::cmp::Reverse(self.sources.text(file).len() + BYTES_FOR_IMPORT * imports), file))
        };
        let mut programs = Vec::from_iter(self.parsed.iter().filter_map(weight));
        programs.sort();
        programs.into_iter().map(|(_, file)| file).collect()
    }

    fn keeps_trees(&self) -> bool {
        self.parsed.files().map(|file| self.sources.text(file).len()).sum::<usize>() <= MOST_TEXT_WITH_TREES
    }

    /// Once the models have been rendered.
    pub fn drop_templates(&mut self) {
        if !self.keeps_trees() {
            let dropped = self.dbt.drop_models();
            self.parsed.shrink(|file, parsed| parsed.document = dropped.get(&file).cloned().or(parsed.document.take()));
        }
    }

    /// Once the programs have been evaluated.
    pub fn drop_code(&mut self) {
        if !self.keeps_trees() {
            self.parsed.shrink(|_, parsed| parsed.drop_code());
        }
    }

    fn parse(&mut self, layout: &Layout, old: &Files, pass: &mut Pass) {
        let (sources, settings) = (&self.sources, &*self.settings);
        let code = sources.iter().collect::<Vec<_>>().into_par_iter().filter(|(file, path)| {
            Language::of(path).is_some()
                || Code::of(path).is_some() && !Code::is_generated(path, sources.text(*file))
                || prisma::is_schema(path)
                || layout.role(path).is_some()
                || is_snapshot(path, sources.text(*file))
                || self.declared.tables.contains_key(file)
                || is_dashboard(path, sources.text(*file))
                || super::runners::is_changelog(sources, *file) && !is_test(path, "", settings)
                || sources.refusal(*file).is_some() && may_hold_code(path, settings)
        });
        let (tests, code): (Vec<_>, Vec<_>) =
            code.partition(|(file, path)| layout.role(path).is_none() && is_test(path, sources.text(*file), settings));
        let imports: Vec<FileId> = settings.imports.iter().filter_map(|path| sources.id(path)).collect();
        let files = self.by_size(code.into_iter().map(|(file, _)| file).chain(imports.iter().copied()));
        let inputs = parsed::Inputs { sources, layout, imports: &imports, digester: &self.digester };
        let (mut parsed, mut test_files) = (pass.refresh(&files, &old.parsed, &inputs), tests.len());
        let (mut passed_over, mut importers) = (PassedOver::new(sources, &tests), files);
        while !importers.is_empty() {
            let modules = importers.iter().filter_map(|file| Some((*file, parsed.get(*file)?.module.as_ref()?)));
            importers = modules.flat_map(|(file, module)| passed_over.take_imported_by(file, module)).collect();
            test_files -= importers.len();
            parsed.append(pass.refresh(&importers, &old.parsed, &inputs));
        }
        (self.parsed, self.test_files) = (parsed, test_files);
    }

    /// Gives each file its origin, and returns the engine of each dbt project.
    fn place(&mut self, layout: &Layout, old: &Files) -> Vec<Option<Dialect>> {
        let (sources, settings) = (&self.sources, &*self.settings);
        let mut clues: Vec<_> = self.parsed.iter().map(|(file, parsed)| (file, parsed.clues())).collect();
        for (_, clues) in clues.iter_mut().filter(|(file, _)| self.declared.tables.contains_key(file)) {
            clues.stated = Stated::Import(Dialect::Bigquery);
        }
        for (_, clues) in clues.iter_mut().filter(|(file, _)| prisma::is_schema(sources.path(*file))) {
            clues.stated = clues.evidence.map_or(Stated::Nothing, |(dialect, _)| Stated::Shown(dialect));
        }
        let engines = dialects::of_projects(layout, sources, &clues, settings);
        for (file, clues) in clues.iter_mut().filter(|(file, _)| self.dashboards.has(*file)) {
            // Where nothing says, it reads the one warehouse that dbt builds.
            let only =
                engines.first().copied().flatten().filter(|first| engines.iter().all(|other| *other == Some(*first)));
            let is_looker = seamcheck_dashboards::lookml::is_lookml(sources.path(*file));
            clues.stated =
                self.dashboards.dialect(*file).or(only.filter(|_| is_looker)).map_or(Stated::Nothing, Stated::Shown);
        }
        self.table_files =
            if settings.table_files.is_empty() { table_files::infer(sources) } else { settings.table_files.clone() };
        (self.origins, self.guesses) =
            dialects::origins(sources, &clues, (settings, &self.table_files), (layout, &engines));
        for (file, origin) in &mut self.origins {
            if let Some(same) = old.origins.get(file).filter(|own| *own == origin) {
                *origin = same.clone();
            }
        }
        let digest = |file, origin: &Arc<Origin>| {
            self.digester.of(&(self.parsed.fingerprint(file), origin, self.beside(file, origin)))
        };
        self.digests = self.origins.iter().map(|(file, origin)| (*file, digest(*file, origin))).collect();
        engines
    }

    /// What other files say of the tables that this one builds, or of its views.
    fn beside(&self, file: FileId, origin: &Origin) -> Vec<Option<Digest>> {
        if self.dashboards.has(file) {
            return vec![self.dashboards.digest(file)];
        } else if let Some(tables) = self.declared.tables.get(&file) {
            return tables.iter().map(|table| Some(self.digester.of(&(&table.built, &table.query)))).collect();
        }
        let is_table = origin.project.is_some() && !self.table_files.is_empty();
        let files = if is_table { bigquery::beside(&self.sources, &origin.path) } else { Vec::new() };
        files.into_iter().map(|file| self.digester.text(file)).collect()
    }

    fn gather_workspace(&mut self, layout: Arc<Layout>, engines: Vec<Option<Dialect>>, old: &Files, pass: &mut Pass) {
        let documents: BTreeMap<_, _> =
            self.parsed.iter().filter_map(|(file, parsed)| Some((file, parsed.document.clone()?))).collect();
        let members: Vec<FileId> = documents.keys().copied().collect();
        let Some(first) = members.first() else {
            self.dbt.layout = layout;
            return;
        };
        let (loaded, mut basis) = (pass.load::<(Digest, Settled)>(Shelf::Nodes, &members), 0);
        let stored = |bare: &Workspace| {
            let Some(loaded) = loaded else { return BTreeMap::new() };
            basis = self.context_of(bare);
            let current = loaded.into_iter().filter(|(file, (own, _))| *own == self.node_digest(basis, *file));
            current.map(|(file, (_, settled))| (file, settled)).collect()
        };
        let gather = || Workspace::restored(layout, &self.sources, documents, engines, &old.dbt, stored);
        self.dbt = pass.guarded(*first, gather).unwrap_or_default();
        self.nodes_basis = basis;
        // A `ref` holds the number of the file that it leads to.
        self.workspace_digest = hashed((self.context_of(&self.dbt), self.digester.of(&members)));
    }

    fn context_of(&self, workspace: &Workspace) -> Digest {
        let (values, shared) = workspace.context();
        hashed((values, Vec::from_iter(shared.map(|file| self.digester.text(file)))))
    }

    fn node_digest(&self, basis: Digest, file: FileId) -> Digest {
        hashed((basis, self.digester.text(file)))
    }

    pub fn save(&self, saver: &mut Saver) {
        saver.add(&self.parsed);
        let members = self.parsed.iter().filter(|(_, parsed)| parsed.document.is_some()).map(|(file, _)| file);
        let settled = |file| Some((self.node_digest(self.nodes_basis, file), self.dbt.settled(file)?));
        saver.add_each(Shelf::Nodes, &Vec::from_iter(members), settled);
    }
}
