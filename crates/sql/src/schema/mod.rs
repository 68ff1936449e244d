//! From DDL to the contracts of tables.

pub mod basis;
mod build;
mod built;
mod catalog;
mod checked;
mod checkpoint;
mod complete;
mod contents;
mod copies;
mod definitions;
mod deployed;
mod digested;
mod flyway;
mod frames;
mod handed;
mod history;
mod layout;
mod limits;
mod lost;
mod namesakes;
mod plan;
mod postgres;
mod reader;
mod replay;
mod resolved;
mod run;
mod sequel;
mod session;
mod snapshot;
mod state;
mod table;
mod tenants;
mod unseen;
mod values;
mod views;

use std::sync::Arc;

pub use catalog::{Catalog, Standing};
pub use checked::Checked;
pub use contents::Contents;
pub use deployed::{History, Migrated};
pub use history::Misfit;
pub use layout::{is_migration_folder, is_numbered_step, may_be_migration};
pub(crate) use limits::Limits;
pub use reader::{Reader, Step};
pub use run::StoredRuns;
use seamcheck_model::{Dialect, FileId, Name};
pub use sequel::NextMigration;
use serde::{Deserialize, Serialize};
pub use session::{Dependencies, Examined};
pub(crate) use table::{Table, leaf};
pub use unseen::Unseen;

use crate::Script;

/// Where some SQL lives. It decides which definition of a table that SQL means.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub file: FileId,
    pub path: String,
    pub dialect: Option<Dialect>,
    /// The dialect is only that of a driver which the file imports, so a connection from elsewhere may have another.
    pub is_guess: bool,
    /// The database whose schema `seams.toml` says this file defines.
    pub defines: Option<Name>,
    /// The databases that `seams.toml` says it reads. Empty leaves that to nearness.
    pub reads: Vec<Name>,
    /// The folder of the dbt project that it is in. Its tables are kept by that project, whatever its path suggests.
    pub project: Option<Name>,
    /// The search path that `seams.toml` gives it.
    pub search_path: Vec<Name>,
}

/// Scripts that are known to run in this order: a file, or all that one Python function executes.
#[derive(Clone, Debug)]
pub struct Definer {
    pub origin: Arc<Origin>,
    pub scripts: Vec<Arc<Script>>,
    pub chain: Option<Chain>,
}

impl PartialEq for Definer {
    fn eq(&self, other: &Definer) -> bool {
        (&self.origin, &self.chain, self.scripts.len()) == (&other.origin, &other.chain, other.scripts.len())
            && self.scripts.iter().zip(&other.scripts).all(|(a, b)| Arc::ptr_eq(a, b) || a == b)
    }
}

impl Definer {
    pub fn new(origin: &Arc<Origin>, scripts: Vec<Arc<Script>>) -> Definer {
        Definer { origin: origin.clone(), scripts, chain: None }
    }

    /// The last name of each table that it creates, in lower case.
    pub fn created(&self) -> impl Iterator<Item = Name> {
        plan::names_created(self).into_iter()
    }

    /// Whether it is among documentation, examples or leftovers.
    pub fn is_copy(&self) -> bool {
        layout::copy_folder(&self.origin.path).is_some()
    }

    /// Whether it is one of a series of migrations for the part of the estate that `origin` is in.
    pub fn is_series_for(&self, origin: &Origin) -> bool {
        self.chain
            .as_ref()
            .is_some_and(|chain| seamcheck_model::paths::is_within(&origin.path, layout::owner(&chain.folder)))
    }

    /// The last name of each table that it defines or changes, in lower case.
    pub fn names(&self) -> impl Iterator<Item = Name> {
        let temporary = plan::names_of_temporary(self);
        let lasting = plan::names_defined(self).into_iter().filter(move |name| !temporary.contains(name));
        lasting.map(|name| table::leaf(&name.table.name))
    }
}

/// The place of a migration that is ordered by its links to others or by its tool, and not by its path.
#[derive(Clone, Debug, PartialEq)]
pub struct Chain {
    /// It stands for the series.
    pub folder: String,
    pub rank: usize,
    /// Every other migration of the series is sure to run before it, or sure to run after it.
    pub is_settled: bool,
}
