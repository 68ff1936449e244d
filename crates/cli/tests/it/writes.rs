//! What `rename` does to the bytes of files, and to a real database.

use libtest_mimic::Trial;

use crate::estate::{BINARY, Estate, ORDERS, READER, Run, repository};
use crate::server::Server;

pub fn trials() -> Vec<Trial> {
    let mut trials = crate::trials![
        the_patch_and_the_write_keep_every_other_byte,
        a_patch_applies_from_the_top_of_the_repository,
        a_name_that_cannot_be_meant_is_refused,
        a_write_that_fails_changes_no_file,
        a_link_and_a_mode_stay,
        a_file_that_cannot_be_decoded_is_left,
    ];
    trials.extend(crate::server::needed_by(crate::trials![
        the_example_runs_on_postgres_after_each_rename,
        each_word_that_postgres_reserves_is_quoted
    ]));
    trials
}

const CENTS: [&str; 4] = ["rename", "orders", "amount", "cents"];
const WRITE: [&str; 5] = ["rename", "orders", "amount", "cents", "--write"];

fn saved(name: &str) -> Vec<(&'static str, Vec<u8>)> {
    let text = format!("-- café\r\nSELECT id,\t{name} FROM orders;  \r\n-- the end");
    let units = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
    vec![
        ("q/marked.sql", format!("\u{feff}{text}").into_bytes()),
        ("q/little.sql", units().flat_map(u16::to_le_bytes).collect()),
        ("q/big.sql", units().flat_map(u16::to_be_bytes).collect()),
        ("q/latin.sql", text.chars().map(|c| c as u8).collect()),
        ("q/mac.sql", text.replace("\r\n", "\r").into_bytes()),
        ("q/mixed é \"one\".sql", text.replacen("\r\n", "\n", 1).into_bytes()),
    ]
}

fn apply(estate: &Estate, folder: &str, arguments: &[&str]) {
    estate.git(&["init", "-q"]);
    estate.write(".git/patch", estate.command(BINARY, folder).args(arguments).output().unwrap().stdout);
    estate.git(&["apply", ".git/patch"]);
}

fn the_patch_and_the_write_keep_every_other_byte() {
    for is_patch in [true, false] {
        let estate =
            Estate::new(saved("amount").into_iter().chain([(ORDERS.0, ORDERS.1.replace('\n', "\r\n").into())]));
        if is_patch {
            apply(&estate, "", &CENTS);
        } else {
            estate.run(&WRITE).assert(0, &[]);
        }
        saved("cents")
            .iter()
            .for_each(|(path, bytes)| assert_eq!(&std::fs::read(estate.path(path)).unwrap(), bytes, "{path}"));
        assert!(estate.read("db/migrations/2_rename_orders_amount_to_cents.sql").ends_with("TO cents;\r\n"));
    }
}

fn a_patch_applies_from_the_top_of_the_repository() {
    let estate = Estate::new([ORDERS, READER, ("seams.toml", "")].map(|(path, text)| (format!("shop/{path}"), text)));
    apply(&estate, "shop/billing", &CENTS);
    assert_eq!(estate.read(&format!("shop/{}", READER.0)), READER.1.replace("amount", "cents"));
}

fn a_name_that_cannot_be_meant_is_refused() {
    let estate = Estate::new([
        ORDERS,
        READER,
        ("fx.sql", "SELECT rate FROM vendor.rates;"),
        ("seams.toml", "dialect = 'postgres'"),
    ]);
    estate.write("q/latin.sql", b"-- caf\xe9\nSELECT amount FROM orders;");
    let before = estate.files("");
    for (seam, field, new, said) in [
        ("orders", "amount", "ID", "has a field `ID` already"),
        ("orders", "amount", "", "not a valid name"),
        ("orders", "amount", "a'; --", "not a valid name"),
        ("orders", "amount", &"x".repeat(64), "cuts a name to 63 bytes"),
        ("orders", "amount", "金額", "q/latin.sql cannot be changed: its encoding"),
        ("orders", "amont", "cents", "did you mean `amount`?"),
        ("order", "amount", "cents", "did you mean `orders`?"),
        ("rates", "rate", "factor", "nothing here defines or writes table:vendor.rates"),
    ] {
        estate.run(&["rename", seam, field, new, "--write"]).assert_refused(&[said]);
    }
    assert_eq!(estate.files(""), before);
}

fn a_write_that_fails_changes_no_file() {
    let estate = Estate::new([ORDERS, READER]);
    estate.write("q/long.sql", format!("SELECT amount FROM orders;\n{}", "-- More.\n".repeat(2000)));
    let before = estate.files("");
    let mut limited = estate.command("sh", "");
    limited.args(["-c", "ulimit -f 4; exec \"$@\"", "sh", BINARY, "--root", "."]).args(WRITE);
    Run::of(&mut limited).assert_refused(&["cannot write", "q/long.sql", "No file has changed."]);
    assert_eq!(estate.files(""), before);
    Run::of(estate.command("chmod", "").args(["a-w", "q/long.sql"])).assert(0, &[]);
    estate.run(&WRITE).assert_refused(&["q/long.sql: it is read-only", "No file has changed."]);
    assert_eq!(estate.files(""), before);
}

fn a_file_that_cannot_be_decoded_is_left() {
    let estate = Estate::new([ORDERS, ("q.sql", "SELECT amount\0 FROM orders;")]);
    let run = estate.run(&WRITE);
    assert!(
        run.status == 1 && run.err.contains("left: q.sql:1: it has the name, and this file cannot be"),
        "{}",
        run.err
    );
}

fn a_link_and_a_mode_stay() {
    use std::os::unix::fs::PermissionsExt;
    let estate = Estate::new([ORDERS, READER]);
    std::os::unix::fs::symlink("totals.py", estate.path("billing/again.py")).unwrap();
    std::fs::set_permissions(estate.path(READER.0), PermissionsExt::from_mode(0o755)).unwrap();
    let run = estate.run(&WRITE);
    assert!(run.err.contains("created db/migrations/2_rename") && run.err.contains("changed billing/"), "{}", run.err);
    assert!(estate.path("billing/again.py").is_symlink() && estate.read("billing/again.py").contains("cents"));
    assert_eq!(estate.path(READER.0).metadata().unwrap().permissions().mode() & 0o777, 0o755);
}

fn the_example_runs_on_postgres_after_each_rename() {
    let estate = Estate::new([("seams.toml", std::fs::read(repository().join("seams.toml")).unwrap())]);
    let copy = ["examples", ".github", "CODEOWNERS"]
        .map(|path| repository().join(path))
        .into_iter()
        .filter(|path| path.exists());
    Run::of(estate.command("cp", "").arg("-R").args(copy).arg(".")).assert(0, &[]);
    let (server, strings) = (Server::start(), regex::Regex::new(r#"(?s)"""(.*?)"""|"((?:[^"\\\n]|\\.)*)""#).unwrap());
    let placeholder = regex::Regex::new(r"%\(grace_days\)s|%(\(\w+\))?s|'\{\{ ds \}\}'").unwrap();
    let queries = || {
        let mut all = Vec::new();
        for (path, text) in estate
            .files("examples/shop")
            .into_iter()
            .filter(|(path, _)| path.contains("billing") || path.contains("checkout") || path.contains("dags/sql"))
        {
            let inner =
                strings.captures_iter(&text).filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str().trim()));
            let own = if path.ends_with(".sql") { vec![text.as_str()] } else { inner.collect() };
            let is_query =
                |sql: &&str| ["SELECT", "INSERT", "UPDATE", "DELETE"].iter().any(|verb| sql.starts_with(verb));
            let value = |found: &regex::Captures| if found[0].contains("days") { "1" } else { "NULL" };
            all.extend(
                own.into_iter()
                    .filter(is_query)
                    .map(|sql| format!("EXPLAIN {}", placeholder.replace_all(&sql.replace("\\\"", "\""), value))),
            );
        }
        all
    };
    let mut applied = 0;
    let mut migrate = || {
        let all = estate.files("examples/shop/db/migrations");
        all.values().skip(std::mem::replace(&mut applied, all.len())).for_each(|sql| server.execute(sql));
    };
    migrate();
    server.execute("CREATE SCHEMA vendor; CREATE TABLE vendor.exchange_rates (currency text, rate numeric)");
    for [table, old, new] in
        [["orders", "amount_cents", "total"], ["invoices", "due_on", "Due date"], ["table:orders", "placed_at", "user"]]
    {
        let stale = queries();
        assert!(estate.run(&["rename", table, old, new, "--write"]).status < 2);
        migrate();
        assert!(stale.len() > 7 && stale.iter().any(|sql| server.client().batch_execute(sql).is_err()), "{stale:#?}");
        queries().iter().for_each(|sql| server.execute(sql));
        estate.run(&["check"]).assert(0, &[" 0 broken"]);
    }
}

fn each_word_that_postgres_reserves_is_quoted() {
    let (server, dialect) = (Server::start(), Some(seamcheck_model::Dialect::Postgres));
    let sqlite = rusqlite::Connection::open_in_memory().unwrap();
    let mut postgres = server.client();
    let words = postgres.query("SELECT word FROM pg_get_keywords()", &[]).unwrap();
    assert!(words.len() > 400);
    for word in words.iter().map(|row| row.get::<_, String>(0)) {
        let script = |dialect| {
            let (rename, name) = (
                seamcheck_sql::rename_column(dialect, None, "t", "a1", &word),
                seamcheck_sql::spell_name(&word, dialect),
            );
            format!(
                "CREATE TABLE t (a1 integer); {rename}; INSERT INTO t ({name}) SELECT {name} FROM t WHERE {name} > 0; DROP TABLE t"
            )
        };
        postgres.batch_execute(&script(dialect)).unwrap_or_else(|error| panic!("{word}: {error:?}"));
        sqlite
            .execute_batch(&script(Some(seamcheck_model::Dialect::Sqlite)))
            .unwrap_or_else(|error| panic!("{word}: {error}"));
    }
}
