//! The names of SQL dialects. What sets them apart is the SQL crate's business.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Dialect {
    Postgres,
    Sqlite,
    Duckdb,
    Bigquery,
    Snowflake,
    Redshift,
    Spark,
    Databricks,
    Trino,
    Athena,
    Clickhouse,
    Mysql,
    Tsql,
    Oracle,
}

impl Dialect {
    pub const ALL: [(&'static str, Dialect); 14] = [
        ("postgres", Dialect::Postgres),
        ("sqlite", Dialect::Sqlite),
        ("duckdb", Dialect::Duckdb),
        ("bigquery", Dialect::Bigquery),
        ("snowflake", Dialect::Snowflake),
        ("redshift", Dialect::Redshift),
        ("spark", Dialect::Spark),
        ("databricks", Dialect::Databricks),
        ("trino", Dialect::Trino),
        ("athena", Dialect::Athena),
        ("clickhouse", Dialect::Clickhouse),
        ("mysql", Dialect::Mysql),
        ("tsql", Dialect::Tsql),
        ("oracle", Dialect::Oracle),
    ];

    pub fn name(self) -> &'static str {
        Dialect::ALL[self as usize].0
    }

    /// Whether the two are one engine, whatever its vendor calls it.
    pub fn is_like(self, other: Dialect) -> bool {
        let plain = |dialect| match dialect {
            Dialect::Databricks => Dialect::Spark,
            Dialect::Athena => Dialect::Trino,
            other => other,
        };
        plain(self) == plain(other)
    }

    /// The dialect that a lower-case word names, by its own name or a common other one.
    pub fn from_word(word: &str) -> Option<Dialect> {
        match word {
            "postgresql" | "pg" | "pgsql" | "timescale" | "timescaledb" => Some(Dialect::Postgres),
            "sqlite3" => Some(Dialect::Sqlite),
            "mariadb" => Some(Dialect::Mysql),
            "mssql" | "sqlserver" => Some(Dialect::Tsql),
            "presto" => Some(Dialect::Trino),
            _ => Dialect::ALL.iter().find(|(name, _)| *name == word).map(|(_, dialect)| *dialect),
        }
    }
}
