//! What a seam is called.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Hole, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Kind {
    Table,
    Topic,
    Queue,
    /// A value in a key-value store.
    Key,
    Task,
    Xcom,
    Asset,
    File,
    Http,
}

impl Kind {
    pub const ALL: [(&str, Kind); 9] = [
        ("table", Kind::Table),
        ("topic", Kind::Topic),
        ("queue", Kind::Queue),
        ("key", Kind::Key),
        ("task", Kind::Task),
        ("xcom", Kind::Xcom),
        ("asset", Kind::Asset),
        ("file", Kind::File),
        ("http", Kind::Http),
    ];

    pub fn name(self) -> &'static str {
        Kind::ALL[self as usize].0
    }

    pub fn named(name: &str) -> Option<Kind> {
        Kind::ALL.into_iter().find(|(known, _)| *known == name).map(|(_, kind)| kind)
    }

    /// Most files, keys and URLs that a program touches are no seam of the estate. So one that cannot be named is
    /// no blind spot, and one that nothing writes keys to and nothing reads keys from is not listed.
    pub fn is_often_external(self) -> bool {
        matches!(self, Kind::Key | Kind::File | Kind::Http | Kind::Xcom | Kind::Asset)
    }

    /// The name that 0.1.0 gave [`Kind::is_often_external`].
    #[doc(hidden)]
    pub fn is_everyday(self) -> bool {
        self.is_often_external()
    }
}

/// Displays in full, as `table:billing/public.orders`. [`crate::Estate::name_of`] drops a needless database.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SeamId(Arc<(Kind, Name, Option<Name>)>);

impl SeamId {
    pub fn new(kind: Kind, name: &str, database: Option<Name>) -> SeamId {
        SeamId(Arc::new((kind, Hole::show(name).into(), database)))
    }

    /// From `kind:name`, or for a table, `kind:database/name`.
    pub fn parse(id: &str) -> Option<SeamId> {
        let (kind, name) = id.split_once(':').filter(|(_, name)| !name.is_empty())?;
        Some(match (Kind::named(kind)?, name.rsplit_once('/')) {
            (Kind::Table, Some((database, name))) => SeamId::new(Kind::Table, name, Some(database.into())),
            (kind, _) => SeamId::new(kind, name, None),
        })
    }

    /// Whether `other` is one of the seams that the holes in this one's name could make it.
    pub fn could_be(&self, other: &SeamId) -> bool {
        self.kind() == other.kind()
            && Hole::could_be(&self.name().replace("{}", &Hole::Any.as_char().to_string()), other.name())
    }

    pub fn kind(&self) -> Kind {
        self.0.0
    }

    pub fn name(&self) -> &str {
        &self.0.1
    }

    /// Whether it is a table that lasts only as long as its session, or is in a schema that is named so.
    pub fn is_temporary(&self) -> bool {
        let mut parts = self.name().rsplit('.');
        let (table, schema) = (parts.next().unwrap_or(""), parts.next().unwrap_or(""));
        let is_in_temp = ["temp", "pg_temp"].iter().any(|name| schema.eq_ignore_ascii_case(name));
        self.kind() == Kind::Table && (is_in_temp || table.starts_with('#'))
    }

    /// What code is likely to call it: a table or a task without what qualifies it.
    pub fn short_name(&self) -> &str {
        let is_qualified = matches!(self.kind(), Kind::Table | Kind::Task);
        self.name().rsplit('.').next().filter(|_| is_qualified).unwrap_or(self.name())
    }

    /// Set only for a table that the estate defines.
    pub fn database(&self) -> Option<&str> {
        self.0.2.as_deref()
    }

    pub fn without_database(&self) -> String {
        format!("{}:{}", self.kind().name(), self.name())
    }
}

impl fmt::Display for SeamId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.database() {
            Some(database) => write!(f, "{}:{database}/{}", self.kind().name(), self.name()),
            None => f.write_str(&self.without_database()),
        }
    }
}
