//! Tells an engine by its habits.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use seamcheck_model::{Dialect, paths};

/// Phrases that few other engines accept, with a weight. Text is compared in lower case, with single spaces.
/// PostgreSQL's weigh little, because DuckDB, Redshift and Snowflake accept many of them.
const HABITS: &[(Dialect, u32, &[&str])] = &[
    (
        Dialect::Postgres,
        1,
        &["timestamptz", "bytea", "::text", "create extension", "search_path", "with time zone", "distinct on"],
    ),
    (
        Dialect::Postgres,
        2,
        &["jsonb", "bigserial", " serial", "partition of", " inherits", "owner to", "do $$", "::regclass"],
    ),
    (
        Dialect::Postgres,
        9,
        &["plpgsql", "using gin", "using gist", "using btree (", "concurrently", "create_hypertable"],
    ),
    (
        Dialect::Sqlite,
        6,
        &["key autoincrement", "without rowid", "sqlite_master", "sqlite_schema", "pragma foreign_keys"],
    ),
    (
        Dialect::Sqlite,
        6,
        &["pragma journal_mode", "using fts", "collate nocase", "datetime('now'", "pragma user_version"],
    ),
    (Dialect::Sqlite, 3, &["insert or replace", "insert or ignore", "julianday("]),
    (
        Dialect::Duckdb,
        8,
        &["read_parquet(", "read_csv(", "read_csv_auto(", "read_json_auto(", "hugeint", "create macro"],
    ),
    (Dialect::Duckdb, 8, &["replace macro", "ubigint", "uinteger", "install httpfs", "list_transform(", "duckdb_"]),
    (
        Dialect::Mysql,
        8,
        &["auto_increment", "engine=innodb", "engine = innodb", "on duplicate key", "utf8mb4", "longtext"],
    ),
    (
        Dialect::Mysql,
        8,
        &["engine=myisam", "engine = myisam", " delimiter $$", " delimiter //", " definer=", " definer = "],
    ),
    (Dialect::Mysql, 3, &["/*!40", "/*!50", "/*!80"]),
    (Dialect::Oracle, 8, &["varchar2", "dbms_output.", "pls_integer", "package body", "raise_application_error("]),
    (Dialect::Tsql, 8, &["declare @", "@@rowcount", "sp_rename", "sp_executesql", "set ansi_nulls"]),
    (
        Dialect::Tsql,
        8,
        &["nvarchar(max)", "[dbo]", " dbo.", "set nocount", "uniqueidentifier", "datetime2", "(nolock)"],
    ),
    (
        Dialect::Bigquery,
        8,
        &[" int64", "safe_cast(", "safe_divide(", "_table_suffix", "_partitiontime", "timestamp_trunc("],
    ),
    (
        Dialect::Snowflake,
        8,
        &["lateral flatten", "timestamp_ntz", "timestamp_ltz", " iff(", "::variant", "::string", "number(38"],
    ),
    (Dialect::Redshift, 12, &["distkey", "sortkey", "diststyle", "encode zstd", "encode lzo", "encode az64"]),
    (
        Dialect::Spark,
        8,
        &["lateral view", "using delta", "using parquet", "insert overwrite", "collect_list(", " explode("],
    ),
    (Dialect::Athena, 8, &["row format serde", "external_location"]),
    (Dialect::Clickhouse, 9, &["mergetree", "lowcardinality(", "nullable(", "arrayjoin(", " prewhere"]),
];

type Phrase = (Dialect, u32, &'static str);

static PHRASES: LazyLock<(Vec<Phrase>, AhoCorasick)> = LazyLock::new(|| {
    let each = HABITS.iter().flat_map(|(dialect, weight, phrases)| phrases.iter().map(|one| (*dialect, *weight, *one)));
    let phrases: Vec<Phrase> = each.collect();
    let finder = AhoCorasick::builder().kind(Some(AhoCorasickKind::DFA)).build(phrases.iter().map(|one| one.2));
    (phrases, finder.expect("the phrases are few and short"))
});

/// A dump shows its engine early, and reading all of it would cost as much as parsing it.
const ENOUGH: usize = 64 * 1024;

/// The engine whose habits weigh most in `sql`, with that weight.
pub fn dialect_of_text(sql: &str) -> Option<(Dialect, u32)> {
    let mut text = String::with_capacity(sql.len().min(ENOUGH));
    for line in sql[..sql.floor_char_boundary(ENOUGH)].lines() {
        for word in line.split("--").next().unwrap_or("").split_ascii_whitespace() {
            text.push(' ');
            text.push_str(word);
        }
    }
    text.make_ascii_lowercase();
    // What a string holds says nothing about the engine.
    let code =
        text.split('\'').enumerate().map(|(index, part)| if index % 2 == 0 || part == "now" { part } else { "" });
    let text = code.collect::<Vec<_>>().join("'");
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let (phrases, finder) = &*PHRASES;
    let (mut weights, mut seen) = ([0; Dialect::ALL.len()], vec![false; phrases.len()]);
    for found in finder.find_overlapping_iter(&text) {
        let (dialect, weight, phrase) = phrases[found.pattern()];
        let open_ended = !phrase.ends_with(char::is_alphabetic) || phrase == "using fts";
        if (open_ended || !text[found.end()..].starts_with(is_name))
            && !std::mem::replace(&mut seen[found.pattern()], true)
        {
            weights[dialect as usize] += weight;
        }
    }
    let (index, weight) = weights.into_iter().enumerate().rev().max_by_key(|(_, weight)| *weight)?;
    (weight > 0).then(|| (Dialect::ALL[index].1, weight))
}

/// The engine that a file is named for (`full.sql.sqlite`, `schema_mysql.sql`), or a folder above it (`ddl/duckdb/`).
pub fn dialect_in_path(path: &str) -> Option<Dialect> {
    let name = paths::file_name(path).to_lowercase();
    // In a longer name, as in `007_import_from_sqlite.sql`, the word is only the subject.
    let is_short = paths::words(&name).count() <= 3 && !name.starts_with(|c: char| c.is_ascii_digit());
    let in_name = name.split(|c| c == '.' || is_short && matches!(c, '_' | '-')).find_map(Dialect::from_word);
    in_name.or_else(|| {
        paths::segments(paths::parent(path)).rev().find_map(|folder| Dialect::from_word(&folder.to_lowercase()))
    })
}
