//! One table or view, and what ALTER TABLE does to it.

use std::collections::BTreeSet;
use std::sync::Arc;

use seamcheck_model::relation::{PINNED, UNPLACED};
use seamcheck_model::{Cause, Column, Columns, Doubt, Hole, Kind, Lost, Name, SeamId, Span};
use serde::{Deserialize, Serialize};

use super::limits::Limits;
use super::unseen::EVERY_COLUMN;
use crate::dialect::{Grammar, Profile, is_among};
use crate::ir::{Alteration, ColumnDef, Create, Ident};
use crate::types;
use seamcheck_model::stored::{DOCUMENT, Stored};

/// A schema and a name, as the engine stores them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Key {
    pub schema: Name,
    pub name: Name,
}

impl Key {
    /// What tables are indexed by.
    pub fn leaf(&self) -> Name {
        leaf(&self.name)
    }

    pub fn seam(&self, database: Option<&Name>) -> SeamId {
        SeamId::new(Kind::Table, &format!("{}.{}", self.schema, self.name), database.cloned())
    }

    /// Engines call their default schema by different names, and a file's engine is often a guess.
    pub fn is_in(&self, schema: &str) -> bool {
        self.schema.eq_ignore_ascii_case(schema) || is_default(&self.schema) && is_default(schema)
    }
}

fn is_default(schema: &str) -> bool {
    matches!(schema, "public" | "main" | "dbo" | "default")
}

/// The same for two schemas if [`Key::is_in`] takes one for the other.
pub(super) fn schema_class(schema: &str) -> Name {
    let lower = leaf(&schema.into());
    if is_default(&lower) { Name::default() } else { lower }
}

/// Whether the database of a definition may be the one that a reader names.
pub(crate) fn may_be_one(defined: Option<&Name>, wanted: Option<&Name>) -> bool {
    let is_same = |(a, b): (&Name, &Name)| a.eq_ignore_ascii_case(b) || Hole::is_in(a) || Hole::is_in(b);
    defined.is_none_or(|defined| defined != UNPLACED) && defined.zip(wanted).is_none_or(is_same)
}

/// An entry for [`Table::fillers`].
pub(crate) fn filler(function: Option<&Ident>) -> Option<Name> {
    function.filter(|name| !name.is_dynamic()).map(|name| leaf(&name.name))
}

pub(crate) fn leaf(name: &Name) -> Name {
    if name.bytes().any(|byte| byte.is_ascii_uppercase()) { name.to_ascii_lowercase().into() } else { name.clone() }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Table {
    pub key: Key,
    pub seam: SeamId,
    /// The database or the project that its definition names.
    pub catalog: Option<Name>,
    /// A tool builds it from a bare query or a list of columns.
    pub is_built: bool,
    pub columns: Arc<Columns>,
    pub profile: &'static Profile,
    pub is_view: bool,
    pub temporary: bool,
    /// It is altered here but created elsewhere.
    pub partial: bool,
    pub partitioned: bool,
    pub has_generated: bool,
    pub parents: Vec<Key>,
    /// The columns that it keeps if a parent drops them.
    pub own: Vec<Name>,
    /// The functions of its triggers that run before an INSERT. `None` for one that could do anything.
    pub fillers: BTreeSet<Option<Name>>,
    /// The tables that its query names.
    pub sources: Vec<SeamId>,
    /// The places that name the columns that its query uses.
    pub needs: Vec<Span>,
    /// For a view that the engine resolves afresh at each use.
    pub late: Option<Arc<Create>>,
    pub limits: Limits,
}

/// How sure it is that an alteration happened, and when.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Certainty {
    /// At this point of the replay.
    Certain,
    /// At some time: an added column is there, but a dropped one may be too.
    Unordered,
    /// Perhaps, or perhaps to another table.
    Possible,
}

impl Table {
    pub fn new(key: Key, database: &Name, span: Span, profile: &'static Profile, is_view: bool) -> Table {
        let mut table = Table {
            seam: key.seam(Some(database)),
            key: key.clone(),
            catalog: None,
            is_built: false,
            columns: Arc::new(Columns::new("", span, None)),
            profile,
            is_view,
            temporary: false,
            partial: false,
            partitioned: false,
            has_generated: false,
            parents: Vec::new(),
            own: Vec::new(),
            fillers: BTreeSet::new(),
            sources: Vec::new(),
            needs: Vec::new(),
            late: None,
            limits: Limits::default(),
        };
        table.name(key, database);
        table
    }

    /// Gives the table a name, and makes all its columns its own.
    pub fn name(&mut self, key: Key, database: &Name) {
        (self.seam, self.key) = (key.seam(Some(database)), key);
        let (seam, columns) = (Some(self.seam.clone()), Arc::make_mut(&mut self.columns));
        columns.title = format!("{} `{}`", if self.is_view { "view" } else { "table" }, self.seam.name()).into();
        columns.list.iter_mut().for_each(|column| column.seam.clone_from(&seam));
        columns.lost.iter_mut().for_each(|lost| lost.seam.clone_from(&seam));
        columns.open.iter_mut().for_each(|open| (open.seam, open.reported) = (seam.clone(), false));
        columns.seam = seam;
    }

    /// Whether a name with this database in front, or with none, can mean it.
    pub fn is_in_catalog(&self, wanted: Option<&Name>) -> bool {
        match wanted.and_then(|wanted| wanted.strip_prefix(PINNED)) {
            Some(database) => {
                self.is_built && self.seam.database().is_some_and(|own| own.eq_ignore_ascii_case(database))
            }
            None => may_be_one(self.catalog.as_ref(), wanted),
        }
    }

    /// Whether it is a view that cannot outlive that table.
    pub fn is_bound_to(&self, table: &SeamId) -> bool {
        self.is_view && self.late.is_none() && self.sources.contains(table)
    }

    pub fn columns_mut(&mut self) -> &mut Columns {
        Arc::make_mut(&mut self.columns)
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.columns.list.iter().position(|column| self.profile.same(&column.name, name))
    }

    pub fn open_up(&mut self, span: Span, why: &str) {
        let doubt = Doubt::new(Cause::Open, format!("{} {why}", self.columns.title)).at(span);
        self.columns_mut().open_up(doubt);
        self.distrust();
    }

    /// Keeps only what stays true if something has changed its types and constraints.
    pub fn distrust(&mut self) {
        self.limits.forget();
        self.columns_mut().list.iter_mut().for_each(types::distrust);
    }

    /// Adds a column, or merges it with one of that name, as an inheriting table does.
    pub fn add(&mut self, column: Column) {
        let column = Column { seam: Some(self.seam.clone()), ..column };
        match self.position(&column.name) {
            Some(index) => {
                let existing = &mut self.columns_mut().list[index];
                existing.filled |= column.filled;
                if existing.data_type != column.data_type {
                    types::distrust(existing);
                }
                existing.doubt = existing.doubt.take().and(column.doubt);
            }
            None => self.columns_mut().list.push(column),
        }
    }

    pub fn add_definition(&mut self, definition: &ColumnDef) {
        let column = self.defined(definition);
        self.add(column);
    }

    /// The same, for a column that is known to have no namesake.
    pub fn push_definition(&mut self, definition: &ColumnDef) {
        let column = self.defined(definition);
        self.columns_mut().list.push(column);
    }

    fn defined(&mut self, definition: &ColumnDef) -> Column {
        let ColumnDef { name, data_type, not_null, filled, generated } = definition.clone();
        self.has_generated |= generated;
        let (spelling, mut data_type) = (data_type.as_ref(), types::kept(data_type.as_ref()));
        // SQLite has no type for JSON, and keeps it as text.
        if self.profile.grammar == Grammar::Sqlite && data_type.as_deref().is_some_and(|own| is_among(own, "text clob"))
        {
            data_type = Some(DOCUMENT.into());
        }
        self.limits.spell(&name.name, spelling, data_type.as_ref());
        Column { not_null, filled, data_type, seam: Some(self.seam.clone()), ..Column::new(name.name, name.span) }
    }

    pub fn alter(&mut self, alteration: &Alteration, certainty: Certainty) {
        let certain = certainty == Certainty::Certain;
        let dynamic = match alteration {
            Alteration::Add(ColumnDef { name, .. }) | Alteration::Drop { column: name, .. } => {
                Some(name).filter(|name| name.is_dynamic())
            }
            Alteration::Rename(old, new) => [old, new].into_iter().find(|name| name.is_dynamic()),
            _ => None,
        };
        if let Some(name) = dynamic {
            if let Alteration::Drop { column: old, .. } | Alteration::Rename(old, _) = alteration {
                // A name that is nothing but a hole would put every column in doubt.
                self.doubt(
                    |column| !old.name.chars().all(Hole::is_hole) && Hole::could_be(&old.name, column),
                    old.span,
                );
            }
            return self.open_up(name.span, "is changed by DDL that is built at run time");
        }
        match alteration {
            Alteration::Add(definition) if certain => self.add_definition(definition),
            Alteration::Add(ColumnDef { name, .. }) => {
                let sure = certainty == Certainty::Unordered && self.columns.fate(&name.name).is_empty();
                self.update(name, types::distrust);
                self.add_perhaps(name, sure);
            }
            Alteration::Drop { column: name, .. } if certain => self.remove(name, None),
            Alteration::Rename(old, new) if certain => self.remove(old, Some(new)),
            Alteration::Drop { column: name, .. } => {
                self.doubt(|column| column.eq_ignore_ascii_case(&name.name), name.span)
            }
            Alteration::Rename(old, new) if self.position(&old.name).is_some() => {
                self.doubt(|column| column.eq_ignore_ascii_case(&old.name), old.span);
                self.add_perhaps(new, false);
            }
            // Code that renames a column which we do not know of is meant for a schema that has it.
            Alteration::Rename(old, _) if self.columns.fate(&old.name).is_empty() => self.add_perhaps(old, false),
            Alteration::NotNull { column: name, not_null } if certain || !not_null => {
                self.update(name, |column| column.not_null = *not_null)
            }
            Alteration::Filled { column: name, filled } if certain || *filled => {
                self.update(name, |column| column.filled = *filled)
            }
            Alteration::PrimaryKey(key) if certain && self.profile.keys_are_required => {
                key.iter().for_each(|name| self.update(name, |column| column.not_null = true));
            }
            Alteration::FilledBy(function) => drop(self.fillers.insert(filler(function.as_ref()))),
            Alteration::Retype(name, spelling) if certain && !name.is_dynamic() => self.retype(name, spelling.as_ref()),
            Alteration::Retype(name, _) => self.update(name, types::distrust),
            Alteration::Unknown(span) => self.open_up(*span, "is changed by DDL that cannot be followed"),
            _ => {}
        }
    }

    fn retype(&mut self, name: &Ident, spelling: Option<&Name>) {
        let data_type = types::kept(spelling);
        let was_json = self.position(&name.name).is_some_and(|index| types::is_json(&self.columns.list[index]));
        if !was_json && data_type.as_deref().is_some_and(types::is_json_type) {
            self.limits.store(&name.name, Stored::Unknown("had another type when its old rows were written".into()));
        }
        self.limits.spellings.retain(|(column, _)| *column != name.name);
        self.limits.spell(&name.name, spelling, data_type.as_ref());
        self.update(name, |column| column.data_type.clone_from(&data_type));
    }

    /// Opens the table on account of DDL that could not be read, and which had these words.
    pub fn unsettle(&mut self, words: &[Name], span: Span) {
        if words.iter().any(|word| is_among(word, "drop rename change")) {
            let is_named =
                |column: &str| words.iter().any(|word| word == EVERY_COLUMN || word.eq_ignore_ascii_case(column));
            self.doubt(is_named, span);
        }
        // A view may have another text by now.
        self.late = None;
        self.open_up(span, "may be changed by code that cannot be read");
    }

    fn update(&mut self, name: &Ident, change: impl Fn(&mut Column)) {
        self.columns_mut()
            .list
            .iter_mut()
            .filter(|column| Hole::could_be(&leaf(&name.name), &leaf(&column.name)))
            .for_each(change);
    }

    fn add_perhaps(&mut self, name: &Ident, sure: bool) {
        if self.position(&name.name).is_none() {
            let doubt = Doubt::new(Cause::Conflicting, format!("DDL that may not have run adds `{}`", name.written))
                .at(name.span);
            self.add(Column { doubt: (!sure).then_some(doubt), ..Column::new(name.name.clone(), name.span) });
            self.columns_mut().counted = false;
        }
    }

    fn doubt(&mut self, is_affected: impl Fn(&str) -> bool, span: Span) {
        let columns = self.columns_mut();
        for column in columns.list.iter_mut().filter(|column| is_affected(&column.name)) {
            let detail = format!("DDL that may or may not have run drops or renames `{}`", column.name);
            column.doubt = Some(Doubt::new(Cause::Conflicting, detail).at(span));
            columns.counted = false;
        }
    }

    /// Drops a column, or renames it in place.
    fn remove(&mut self, old: &Ident, new: Option<&Ident>) {
        let (index, seam) = (self.position(&old.name), Some(self.seam.clone()));
        let renamed_already = new.is_some_and(|new| self.position(&new.name).is_some());
        if !renamed_already {
            self.limits.rename(&old.name, new.map(|new| &new.name));
        }
        let columns = self.columns_mut();
        match (index, new) {
            (Some(index), Some(new)) if !renamed_already => {
                let column = &mut columns.list[index];
                (column.name, column.span, column.listing) = (new.name.clone(), new.span, None);
            }
            // Both names are there, so this can only be behind a test that keeps it from running.
            (Some(_), Some(_)) => return,
            (Some(index), None) => drop(columns.list.remove(index)),
            (None, Some(new)) if !renamed_already && columns.open.is_some() => {
                columns.list.push(Column { seam: seam.clone(), ..Column::new(new.name.clone(), new.span) });
            }
            (None, _) => {}
        }
        columns.lost.push(Lost {
            name: old.name.clone(),
            seam,
            span: new.unwrap_or(old).span,
            became: new.map(|new| new.name.clone()),
        });
    }

    /// What holds whichever of several equally plausible definitions is the real one.
    pub fn merged(tables: &[Arc<Table>]) -> Option<Arc<Table>> {
        let first = tables.iter().find(|table| !table.partial).or(tables.first())?;
        if tables.len() == 1 {
            return Some(first.clone());
        }
        let mut merged = (**first).clone();
        for other in tables.iter().filter(|other| !Arc::ptr_eq(other, first)) {
            let in_step = merged.columns.list.iter().map(|column| leaf(&column.name)).eq(other
                .columns
                .list
                .iter()
                .map(|column| leaf(&column.name)));
            merged.fillers.extend(other.fillers.iter().cloned());
            merged.has_generated |= other.has_generated;
            merged.limits.merge(&other.limits);
            for column in &other.columns.list {
                merged.add(column.clone());
            }
            let columns = merged.columns_mut();
            columns.counted &= in_step && other.columns.counted;
            columns
                .lost
                .extend(other.columns.lost.iter().map(|lost| Lost { seam: Some(first.seam.clone()), ..lost.clone() }));
            columns.add_open(other.columns.open.clone());
        }
        for column in &mut merged.columns_mut().list {
            let found =
                |table: &Arc<Table>| table.position(&column.name).map(|index| table.columns.list[index].not_null);
            let lacking = tables.iter().find(|table| found(table).is_none() && table.columns.open.is_none());
            column.not_null = tables.iter().all(|table| found(table) == Some(true));
            if let Some(lacking) = lacking {
                let detail =
                    format!("{} has several definitions, and only some have `{}`", lacking.columns.title, column.name);
                column.doubt = Some(Doubt::new(Cause::Conflicting, detail).at(lacking.columns.span));
            }
        }
        Some(Arc::new(merged))
    }
}
