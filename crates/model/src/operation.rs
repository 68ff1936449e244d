//! What a library does to a table without the program spelling any SQL: an ORM, a migration tool, a data frame.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::facts::{RowRead, RowUse, Symbol};
use crate::frame::{FrameId, Label};
use crate::{Access, Name, Span};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    pub name: Label,
    pub not_null: bool,
    /// The database gives it a value.
    pub filled: bool,
}

impl Declared {
    pub fn new(name: Label) -> Declared {
        Declared { name, not_null: false, filled: false }
    }

    /// Marks it as its table's only key, and of the type `INTEGER`. SQLite numbers such a column without being asked
    /// to. The mark is kept in the name's `sure`, which says nothing else about a column that is declared.
    pub fn as_integer_key(self) -> Declared {
        Declared { name: Label { sure: false, ..self.name }, ..self }
    }

    pub fn is_integer_key(&self) -> bool {
        !self.name.sure
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    /// Selects these columns, or with none, all. If any is not sure, what the table lacks is unknown and not missing.
    Read(Vec<Label>),
    /// With whether the columns are all there are.
    Create(Vec<Declared>, bool),
    /// The same for a model, which defines its table only where nothing else does, and for a migration that creates
    /// it only if it is not there.
    Map(Vec<Declared>, bool),
    /// Creates it from a frame. With `true`, for this session alone.
    Fill(FrameId, bool),
    Add(Declared),
    Drop(Label),
    Rename(Label, Label),
    NotNull(Label, bool),
    Filled(Label, bool),
    RenameTable(Label),
    DropTable,
    /// It changes the columns in a way that is not followed.
    Unknown,
}

impl Action {
    /// Gives a column the type that [`DeclaredTypes`](crate::stored::DeclaredTypes) has for its place, or else one that
    /// is not known. It is kept as a rename to the same name.
    pub fn retype(column: Label) -> Action {
        Action::Rename(column.clone(), column)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    pub span: Span,
    /// `[database.][schema.]table`. The parts may have holes.
    pub table: Vec<Label>,
    pub action: Action,
}

/// How a program uses a name that a model does not map. It is recorded as a read of a row of the model's whole table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unmapped {
    /// Nothing can give the model that name.
    Missing,
    /// It is read, and is missing if the table has or had such a column. Otherwise the program has attached it.
    Read,
    /// The same in a query, where it is unknown and not attached.
    Queried,
    /// A value is stored under it, which is lost if the table has or had such a column.
    Stored,
    /// A base that cannot be seen may map it.
    Inherited,
    /// The code is ready for it to be missing, or may mean something else by it.
    Doubted,
    /// As `Read` and `Stored`, where a migration shows that the table had such a column.
    ReadOfColumn,
    StoredInColumn,
}

impl Unmapped {
    /// A key that starts with this is an attribute's name.
    const MARK: &str = "<attribute>";
    /// The access of a row's read, and whether that is certain, for each.
    const FORMS: [(Unmapped, Access, bool); 8] = [
        (Unmapped::Missing, Access::Required, true),
        (Unmapped::Read, Access::Required, false),
        (Unmapped::Queried, Access::Optional, true),
        (Unmapped::Stored, Access::Optional, false),
        (Unmapped::Inherited, Access::Guarded, true),
        (Unmapped::Doubted, Access::Guarded, false),
        (Unmapped::ReadOfColumn, Access::Position, true),
        (Unmapped::StoredInColumn, Access::Position, false),
    ];

    /// The `usage` and `certain` of a [`RowRead`].
    pub fn as_row_use(self, name: &str) -> (RowUse, bool) {
        let (_, access, certain) = Unmapped::FORMS[self as usize];
        (RowUse::Key(format!("{}{name}", Unmapped::MARK).into(), access), certain)
    }

    /// The reverse of that.
    pub fn of(read: &RowRead) -> Option<(&str, Unmapped)> {
        let RowUse::Key(key, access) = &read.usage else { return None };
        let name = key.strip_prefix(Unmapped::MARK)?;
        Some((name, Unmapped::FORMS.iter().find(|form| (form.1, form.2) == (*access, read.certain))?.0))
    }
}

/// What a field of a Django model is in the database.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Storage {
    Column,
    /// A column whose name ends in `_id`.
    Key,
    /// A table of its own, with the name of the model on its other side and any name that it is given.
    Junction(Label, Option<Label>),
    Nothing,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelField {
    pub declared: Declared,
    pub storage: Storage,
    pub db_column: Option<Label>,
}

impl ModelField {
    pub fn column(&self) -> Option<Declared> {
        let name = &self.declared.name;
        let name = match (&self.storage, &self.db_column) {
            (Storage::Column | Storage::Key, Some(given)) => given.clone(),
            (Storage::Column, None) => name.clone(),
            (Storage::Key, None) => Label::new(format!("{}_id", name.name), name.span),
            _ => return None,
        };
        Some(Declared { name: Label { sure: self.declared.name.sure, ..name }, ..self.declared.clone() })
    }
}

/// What one of Django's operations does to the model that it names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ModelChange {
    Create {
        fields: Vec<ModelField>,
        table: Option<Label>,
        is_stored: bool,
        is_whole: bool,
    },
    Delete,
    Rename(Label),
    /// `None` for the name that Django would give it.
    Table(Option<Label>),
    AddField(ModelField),
    AlterField(ModelField),
    RemoveField(Label),
    RenameField(Label, Label),
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum MigrationStep {
    Model(Label, ModelChange),
    /// These of the file's executions.
    Run(Range<usize>),
    /// Steps that change only the database, and steps that change only Django's idea of it.
    Apart(Vec<MigrationStep>, Vec<MigrationStep>),
}

/// A migration's name, after its app's label where it has one: `shop.0001_initial`.
pub type RevisionId = Label;

/// What a file says of itself as a migration that is ordered by its links to others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub id: RevisionId,
    pub after: Vec<RevisionId>,
    pub before: Vec<RevisionId>,
    /// Those that it squashes.
    pub replaces: Vec<RevisionId>,
    /// False where some of those links cannot be worked out.
    pub is_linked: bool,
    pub tool: Tool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Tool {
    /// With the functions that upgrade.
    Alembic(Vec<Symbol>),
    /// With the app's label.
    Django(Name, Vec<MigrationStep>),
}
