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

/// The name and the model of each of Python's libraries.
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

/// The same for each of the other languages.
pub const TYPESCRIPT: &[(&str, &str)] = libraries!["typescript/sql", "typescript/messages"];
pub const GO: &[(&str, &str)] = libraries!["go/sql", "go/messages"];
pub const JAVA: &[(&str, &str)] = libraries!["java/sql", "java/messages"];
