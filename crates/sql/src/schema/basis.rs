//! Says, after the fact, which definitions a reader was held against and what set them apart from their namesakes.

use std::sync::Arc;

use seamcheck_model::{Name, SeamId, Span, paths};

use super::catalog::{Catalog, Definition, Meaning, is_copy};
use super::{Origin, table};
use crate::dialect::Profile;

/// One definition of a table, or the migration that dropped it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Defined<'c> {
    pub span: Span,
    pub database: &'c Name,
    /// For migrations, their first file.
    pub origin: &'c Origin,
    /// The folder of the part of the estate that it belongs to.
    pub owner: &'c str,
    /// For migrations, their folder and their last file.
    pub series: Option<(&'c str, &'c Origin)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Why {
    Only,
    /// `seams.toml` lists the reader under that database.
    Configured,
    OwnFile,
    OwnProject,
    /// Several are equally plausible, and the read fails against each.
    Tied,
    /// The others are snapshots, listings, documentation or leftovers.
    NotACopy,
    SameEngine,
    /// The other databases have dropped theirs.
    NotDropped,
    OwnMigrations,
    Nearest,
    /// Something in the query itself led there, such as a `ref` or a database's name.
    Named,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Choice<'c> {
    /// It is never empty.
    pub chosen: Vec<Defined<'c>>,
    /// The other tables of that name.
    pub rivals: Vec<Defined<'c>>,
    pub why: Why,
}

fn seam_of(definition: &Definition) -> &SeamId {
    match &definition.meaning {
        Meaning::Table(table) => &table.seam,
        Meaning::Gone(gone, _) => &gone.seam,
    }
}

impl Catalog {
    /// How SQL at `from` came to mean `seam`. It gives none if the catalog has no definition of that.
    pub fn choice(&self, seam: &SeamId, from: &Origin) -> Option<Choice<'_>> {
        // Both a schema and a table may have a dot in their names.
        let names = seam.name().match_indices('.').map(|(dot, _)| table::leaf(&seam.name()[dot + 1..].into()));
        let named: Vec<&Definition> =
            names.filter_map(|name| self.entries.get(&name)).flat_map(|entry| &entry.definitions).collect();
        let key = named.iter().find(|definition| seam_of(definition) == seam)?.key();
        let is_own = |definition: &Definition| !definition.home.managed && definition.home.origin.file == from.file;
        let mut namesakes = named.clone();
        namesakes.retain(|one| if one.is_temporary() { is_own(one) } else { one.key().is_in(&key.schema) });

        let schemas = std::slice::from_ref(&key.schema);
        let mut chosen = self.nearest(&key.name, (None, schemas), from, Profile::of(from.dialect));
        let is_nearest = chosen.iter().any(|definition| seam_of(definition) == seam);
        if !is_nearest {
            chosen = namesakes.iter().copied().filter(|definition| seam_of(definition) == seam).collect();
        }
        if chosen.iter().any(|definition| definition.table().is_some()) {
            chosen.retain(|definition| definition.table().is_some());
        }
        let first = *chosen.first()?;
        let mut rivals = namesakes;
        rivals.retain(|rival| {
            !chosen.iter().any(|one| std::ptr::eq(*one, *rival) || Arc::ptr_eq(&one.home, &rival.home))
        });

        let is_foreign = |one: &Definition| from.dialect.zip(one.home.dialect).is_some_and(|(a, b)| !a.is_like(b));
        let is_second_hand = |one: &Definition| is_copy(one, from) || self.is_superseded(one);
        let only_rivals = |are: &dyn Fn(&Definition) -> bool| !are(first) && rivals.iter().all(|rival| are(rival));
        let why = match () {
            () if chosen.len() > 1 && is_nearest => Why::Tied,
            () if from.reads.contains(&first.home.database) => Why::Configured,
            () if rivals.is_empty() && chosen.len() == 1 => Why::Only,
            () if from.project.is_some() && first.home.origin.project == from.project => Why::OwnProject,
            () if is_own(first) => Why::OwnFile,
            () if !is_nearest => Why::Named,
            () if only_rivals(&is_second_hand) => Why::NotACopy,
            () if only_rivals(&is_foreign) => Why::SameEngine,
            () if only_rivals(&|one| one.table().is_none()) => Why::NotDropped,
            () if first.home.managed && paths::is_within(&from.path, &first.home.owner) => Why::OwnMigrations,
            () => Why::Nearest,
        };
        rivals.retain(|rival| rival.table().is_some() && !self.is_superseded(rival));
        let defined = |all: Vec<_>| all.into_iter().map(|definition| self.defined(definition)).collect();
        Some(Choice { chosen: defined(chosen), rivals: defined(rivals), why })
    }

    fn defined<'c>(&'c self, Definition { home, meaning }: &'c Definition) -> Defined<'c> {
        let span = match meaning {
            Meaning::Table(table) => table.columns.span,
            Meaning::Gone(gone, _) => gone.span,
        };
        let series = if home.managed { self.ends.get(&(home.database.clone(), home.origin.file)) } else { None };
        let series = series.map(|(folder, last)| (folder.as_str(), &**last));
        Defined { span, database: &home.database, origin: &home.origin, owner: &home.owner, series }
    }
}
