//! What a seam is called.

use std::fmt;
use std::sync::Arc;

use crate::{Hole, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Table,
    Topic,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Table => "table",
            Kind::Topic => "topic",
        }
    }
}

/// Displays in full, as `table:billing/public.orders`. [`crate::Estate::name_of`] drops a needless database.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SeamId(Arc<(Kind, Name, Option<Name>)>);

impl SeamId {
    pub fn new(kind: Kind, name: &str, database: Option<Name>) -> SeamId {
        SeamId(Arc::new((kind, Hole::show(name).into(), database)))
    }

    pub fn kind(&self) -> Kind {
        self.0.0
    }

    pub fn name(&self) -> &str {
        &self.0.1
    }

    /// `None` for a topic, and for a table that the estate does not define.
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
