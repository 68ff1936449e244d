//! Our verdicts on random statements must be a real engine's.

use std::collections::BTreeMap;

use libtest_mimic::Trial;
use postgres::error::SqlState;

use crate::estate::Estate;
use crate::generate::{Generator, Relation};

/// `SEAMCHECK_TEST_SCALE` makes the seeded tests that many times longer.
pub fn rounds(usual: u64) -> u64 {
    usual * std::env::var("SEAMCHECK_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

pub fn trials() -> Vec<Trial> {
    let groups = [
        #[cfg(unix)]
        crate::server::needed_by(crate::trials![agrees_with_postgresql]),
        crate::trials![agrees_with_sqlite],
    ];
    groups.into_iter().flatten().collect()
}

#[cfg(unix)]
fn agrees_with_postgresql() {
    compare("postgres", &mut crate::server::Server::start().client());
}

fn agrees_with_sqlite() {
    compare("sqlite", &mut rusqlite::Connection::open_in_memory().unwrap());
}

enum Refusal {
    Rule(&'static str),
    UnknownTable(String),
    /// For a reason that is no rule of ours.
    Other,
}

trait Engine {
    fn reset(&mut self);
    /// Gives the names of the result's columns. Unless `keep`, it is rolled back.
    fn run(&mut self, sql: &str, keep: bool) -> Result<Vec<String>, Refusal>;
    fn table_names(&mut self) -> Vec<String>;

    fn tables(&mut self) -> Vec<Relation> {
        let names = self.table_names().into_iter();
        let plain = |columns: Vec<String>| columns.into_iter().filter(|column| is_plain(column)).collect();
        names
            .filter_map(|name| Some((name.clone(), plain(self.run(&format!("SELECT * FROM {name}"), false).ok()?))))
            .collect()
    }
}

fn is_plain(name: &str) -> bool {
    name.starts_with(char::is_alphabetic) && name.chars().all(char::is_alphanumeric)
}

impl Engine for rusqlite::Connection {
    fn reset(&mut self) {
        *self = rusqlite::Connection::open_in_memory().unwrap();
    }

    fn run(&mut self, sql: &str, keep: bool) -> Result<Vec<String>, Refusal> {
        let transaction = self.transaction().unwrap();
        let attempt = || {
            let mut statement = transaction.prepare(sql)?;
            let names = statement.column_names().map(str::to_owned).collect();
            statement.query([])?.next()?;
            // A view is resolved only when it is used.
            for view in transaction
                .prepare("SELECT name FROM sqlite_schema WHERE type = 'view'")?
                .query_map([], |row| row.get::<_, String>(0))?
            {
                transaction.prepare(&format!("SELECT * FROM {}", view?))?;
            }
            Ok(names)
        };
        let names = attempt().map_err(|error: rusqlite::Error| {
            let message = error.to_string();
            let rules = [
                ("no such column", "missing-column"),
                ("has no column named", "missing-column"),
                ("cannot join using column", "missing-column"),
                ("ambiguous column name", "ambiguous-column"),
                ("values for", "arity-mismatch"),
                ("values were supplied", "arity-mismatch"),
                ("same number of result columns", "arity-mismatch"),
                ("NOT NULL constraint", "unwritten-column"),
            ];
            match message.strip_prefix("no such table: ") {
                Some(name) => Refusal::UnknownTable(
                    name.trim_start_matches("main.").chars().take_while(|c| c.is_alphanumeric()).collect(),
                ),
                None => rules
                    .iter()
                    .find(|(words, _)| message.contains(words))
                    .map_or(Refusal::Other, |(_, rule)| Refusal::Rule(rule)),
            }
        })?;
        if keep {
            transaction.commit().unwrap();
        }
        Ok(names)
    }

    fn table_names(&mut self) -> Vec<String> {
        let mut statement =
            self.prepare("SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') ORDER BY 1").unwrap();
        statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }
}

impl Engine for postgres::Client {
    fn reset(&mut self) {
        let schema = "seamcheck_oracle";
        let setup = format!(
            "DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}; SET search_path = {schema}; SET jit = off"
        );
        self.batch_execute(&setup).unwrap();
    }

    fn run(&mut self, sql: &str, keep: bool) -> Result<Vec<String>, Refusal> {
        let mut transaction = self.transaction().unwrap();
        let mut attempt = || {
            let statement = transaction.prepare(sql)?;
            transaction.execute(&statement, &[])?;
            Ok(statement.columns().iter().map(|column| column.name().to_owned()).collect())
        };
        let names = attempt().map_err(|error: postgres::Error| {
            let error = error.as_db_error().expect("the connection stays up");
            let message = error.message();
            match error.code().clone() {
                SqlState::UNDEFINED_COLUMN => Refusal::Rule("missing-column"),
                SqlState::AMBIGUOUS_COLUMN if !message.contains("BY") => Refusal::Rule("ambiguous-column"),
                SqlState::NOT_NULL_VIOLATION => Refusal::Rule("unwritten-column"),
                SqlState::UNDEFINED_TABLE if message.starts_with("relation") => {
                    Refusal::UnknownTable(message.split('"').nth(1).unwrap().to_owned())
                }
                SqlState::SYNTAX_ERROR
                    if message.starts_with("INSERT has") || message.contains("same number of columns") =>
                {
                    Refusal::Rule("arity-mismatch")
                }
                _ => Refusal::Other,
            }
        })?;
        if keep {
            transaction.commit().unwrap();
        }
        Ok(names)
    }

    fn table_names(&mut self) -> Vec<String> {
        let sql =
            "SELECT table_name::text FROM information_schema.tables WHERE table_schema = current_schema ORDER BY 1";
        self.query(sql, &[]).unwrap().iter().map(|row| row.get(0)).collect()
    }
}

fn compare(dialect: &str, engine: &mut dyn Engine) {
    let (mut tally, mut wrong) = (BTreeMap::<&str, u64>::new(), Vec::new());
    for seed in 0..rounds(25) {
        one_schema(dialect, engine, seed, &mut tally, &mut wrong);
    }
    eprintln!("{dialect}: {tally:?}");
    wrong.sort_by_key(String::len);
    assert!(
        wrong.is_empty(),
        "{} disagreements; the shortest:\n\n{}",
        wrong.len(),
        wrong[..wrong.len().min(6)].join("\n\n")
    );
    for outcome in
        ["valid", "missing-column", "missing-table", "ambiguous-column", "arity-mismatch", "unwritten-column"]
    {
        assert!(tally.get(outcome).is_some_and(|count| *count >= 5), "too few statements are {outcome}");
    }
    assert!(
        tally.get("not compared").is_none_or(|count| count * 5 < tally["valid"]),
        "too many statements are not compared"
    );
}

fn one_schema(
    dialect: &str,
    engine: &mut dyn Engine,
    seed: u64,
    tally: &mut BTreeMap<&str, u64>,
    wrong: &mut Vec<String>,
) {
    engine.reset();
    let mut generator = Generator::new(seed, dialect == "postgres");
    let (mut migrations, mut ever_existed) = (Vec::new(), Vec::new());
    for index in 0..14 {
        let ddl = if index < 4 || generator.tables.is_empty() {
            generator.create_table(index % 4)
        } else {
            generator.migration()
        };
        if engine.run(&ddl, true).is_ok() {
            migrations.push(format!("{ddl};\n"));
            generator.tables = engine.tables();
            ever_existed.extend(generator.tables.iter().map(|(name, _)| name.clone()));
        }
    }
    let statements: Vec<String> = (0..80)
        .filter(|_| !generator.tables.is_empty())
        .collect::<Vec<_>>()
        .iter()
        .map(|_| generator.statement())
        .collect();
    let outcomes: Vec<_> = statements.iter().map(|sql| engine.run(sql, false)).collect();

    // Each statement is one line of Python, which also reads the row by the names and the width that the engine gives it.
    let line = |(index, (sql, outcome)): (usize, (&String, &Result<Vec<String>, Refusal>))| {
        let names = outcome.as_ref().map_or(&[][..], Vec::as_slice);
        let keys: String =
            names.iter().filter(|name| is_plain(name)).map(|name| format!("; row[\"{name}\"]")).collect();
        let unpacking = if names.is_empty() { String::new() } else { format!("; {}= row", "_, ".repeat(names.len())) };
        format!("def f{index}(conn): row = conn.execute(\"{sql}\").fetchone(){keys}{unpacking}\n")
    };
    let estate =
        Estate::new(migrations.iter().enumerate().map(|(index, ddl)| (format!("db/migrations/{index}.sql"), ddl)));
    estate.write("seams.toml", format!("dialect = \"{dialect}\""));
    estate.write("app/queries.py", statements.iter().zip(&outcomes).enumerate().map(line).collect::<String>());
    let json = estate.check().json();
    let mut disagree = |what: String| wrong.push(format!("seed {seed}:\n{}{what}", migrations.concat()));
    let in_history = ["findings", "problems"]
        .iter()
        .flat_map(|list| json[list].as_array().unwrap())
        .filter(|item| item["path"] != "app/queries.py");
    in_history.for_each(|item| disagree(format!("the engine ran every migration, but we say {item}")));

    for (index, (sql, outcome)) in statements.iter().zip(&outcomes).enumerate() {
        let on_line = |list: &str| {
            json[list]
                .as_array()
                .unwrap()
                .iter()
                .filter(move |item| item["path"] == "app/queries.py" && item["line"] == index + 1)
        };
        // No row reaches MERGE's INSERT, so the engine has no occasion to refuse one.
        let rules: Vec<&str> = on_line("findings")
            .map(|finding| finding["rule"].as_str().unwrap())
            .filter(|rule| !sql.starts_with("MERGE") || *rule != "unwritten-column")
            // This one is about a statement that the engine accepts.
            .filter(|rule| *rule != "captured-column")
            .collect();
        let unknown: Vec<_> = on_line("reads")
            .filter(|read| read["verdict"] == "unknown")
            .map(|read| read["reason"].to_string())
            .collect();
        let uses_external = on_line("reads").any(|read| read["cause"] == "external");
        let (expected, agrees) = match outcome {
            // What lies beneath a view is not followed, and we say so.
            _ if rules.is_empty() && unknown.iter().any(|reason| reason.contains("through a view")) => {
                ("not compared", true)
            }
            Ok(_) => ("valid", rules.is_empty() && unknown.is_empty()),
            Err(Refusal::UnknownTable(name)) if ever_existed.contains(name) => {
                ("missing-table", rules.contains(&"missing-table"))
            }
            // The engine stops at its first objection, which one of ours may make moot.
            Err(Refusal::Rule(rule)) if !uses_external => {
                (*rule, rules.contains(rule) || rules.iter().any(|other| other.starts_with("missing-")))
            }
            Err(_) => ("not compared", true),
        };
        *tally.entry(expected).or_default() += 1;
        if !agrees {
            disagree(format!("{sql}\nthe engine says {expected}; we say {rules:?} {unknown:?}"));
        }
    }
}
