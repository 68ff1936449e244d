//! The seams that are left off the ladder: scratch work, and what nobody in the estate could ever define.

use seamcheck_model::{Kind, SeamId};

/// Those that an engine keeps about itself.
const SYSTEM_SCHEMAS: [&str; 11] = [
    "account_usage",
    "information_schema",
    "mysql",
    "organization_usage",
    "performance_schema",
    "pg_catalog",
    "pg_toast",
    "sys",
    "syscat",
    "system",
    "timescaledb_information",
];
/// Of PostgreSQL, SQLite, DuckDB, Redshift, Oracle and BigQuery.
const SYSTEM_PREFIXES: [&str; 10] =
    ["pg_", "sqlite_", "duckdb_", "stl_", "stv_", "svl_", "svv_", "v$", "__tables", "__partitions"];
/// A host in one of these is the team's own.
const PRIVATE_DOMAINS: [&str; 6] = ["internal", "lan", "local", "localhost", "svc", "consul"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Aside {
    Temporary,
    System,
    ThirdParty,
}

impl Aside {
    /// What its name makes it. Only a temporary table is set aside although the estate writes it.
    pub fn of(seam: &SeamId, is_written: bool) -> Option<Aside> {
        let name = seam.name().to_lowercase();
        match seam.kind() {
            Kind::Table if seam.is_temporary() => Some(Aside::Temporary),
            Kind::Table => {
                let mut parts = name.rsplit('.');
                let (table, schema) = (parts.next()?, parts.next().unwrap_or(""));
                let is_system =
                    SYSTEM_SCHEMAS.contains(&schema) || SYSTEM_PREFIXES.iter().any(|prefix| table.starts_with(prefix));
                (is_system && !is_written).then_some(Aside::System)
            }
            Kind::Http if !is_written => {
                let host = name.split_once(' ')?.1.split(['/', ':', '[']).next()?;
                let (_, domain) = host.rsplit_once('.')?;
                let is_public = domain.bytes().all(|c| c.is_ascii_lowercase()) && !PRIVATE_DOMAINS.contains(&domain);
                is_public.then_some(Aside::ThirdParty)
            }
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Aside::Temporary => "temporary",
            Aside::System => "system",
            Aside::ThirdParty => "third-party",
        }
    }

    pub fn phrase(self) -> &'static str {
        match self {
            Aside::Temporary => "a temporary table",
            Aside::System => "an engine's own table",
            Aside::ThirdParty => "a third party's URL",
        }
    }
}
