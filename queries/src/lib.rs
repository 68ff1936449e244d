//! What seamcheck knows as data. It is a crate so that `cargo package` includes the files.

/// Captures the relations of a SQL statement, for tree-sitter-sql.
pub const SQL_RELATIONS: &str = include_str!("../sql/relations.scm");

/// What the macros of dbt and dbt_utils do to columns.
pub const DBT_MACROS: &str = include_str!("../dbt/macros.sql");

/// The names of the data-frame libraries' members.
pub const FRAMES: &str = include_str!("../frames.toml");

macro_rules! libraries {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../libraries/", $name, ".toml")))),*]
    };
}

/// Each library's name and model.
pub const LIBRARIES: &[(&str, &str)] = libraries![
    "stdlib",
    "dbapi",
    "psycopg",
    "asyncpg",
    "sqlite",
    "duckdb",
    "sqlalchemy",
    "airflow",
    "frames",
    "migrations",
    "drivers",
    "warehouses",
    "kafka-python",
    "kafka",
    "rabbitmq",
    "aws",
    "google",
    "redis",
    "formats",
    "web",
    "http",
    "settings",
    "dagster",
    "jobs",
];
