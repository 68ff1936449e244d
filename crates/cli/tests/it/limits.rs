//! Input that is past a limit costs only itself, and is named.

use libtest_mimic::Trial;

use crate::estate::{BINARY, Estate, MAILER, ORDERS, READER, RENAME, Run, SCHEMA, rows};

pub fn trials() -> Vec<Trial> {
    let any = crate::trials![
        deep_or_huge_input_ends_in_a_verdict,
        depth_that_adds_up_across_modules_ends_in_a_verdict,
        a_long_union_and_a_long_list_of_rows_are_checked_to_their_ends,
        stars_that_double_end_in_unknown,
        a_change_is_followed_down_a_chain_of_five_thousand_models,
        aliases_that_multiply_are_refused_where_they_are_used,
        a_file_that_is_too_large_is_named_and_what_it_names_is_unknown,
        a_migration_that_is_too_large_may_have_changed_any_table,
    ];
    #[cfg(unix)]
    let any = [any, crate::trials![pipes_and_looping_links_are_not_opened, what_cannot_be_read_is_named]]
        .into_iter()
        .flatten()
        .collect();
    any
}

fn deep_or_huge_input_ends_in_a_verdict() {
    let optional_filters: String = (0..40).map(|n| format!("    if f[{n}]:\n        q += ' AND id > {n}'\n")).collect();
    let estate = Estate::new([
        ("nested.sql", format!("SELECT {}id{} FROM orders", "(".repeat(10_000), ")".repeat(10_000))),
        ("nested.py", format!("x = {}1{}", "[".repeat(10_000), "]".repeat(10_000))),
        ("long.sql", format!("SELECT 1 FROM orders WHERE {}amount = 1", "1 = 1 OR ".repeat(20_000))),
        (
            "filters.py",
            format!(
                "def f(conn, f):\n    q = 'SELECT 1 FROM orders WHERE true'\n{optional_filters}    conn.execute(q + ' AND amount > 0')\n"
            ),
        ),
        (
            "cycle.py",
            "from cycle import g\ndef f(row): return g(row)\ndef g(row): return f(row)\nclass A(A): pass\n".to_owned(),
        ),
    ]);
    [ORDERS, RENAME].into_iter().for_each(|(path, text)| estate.write(path, text));
    let run = estate.check();
    assert_eq!(run.status, 1, "{}", run.err);
    assert_eq!(rows(&run.json(), "findings", &["path"]), ["filters.py", "long.sql"]);
    assert_eq!(rows(&run.json(), "problems", &["path"]), ["nested.py", "nested.sql"]);
}

fn depth_that_adds_up_across_modules_ends_in_a_verdict() {
    let (open, close) = ("[".repeat(700), "][0]".repeat(700));
    let estate = Estate::new([ORDERS, RENAME, ("m0.py", "Q = 'SELECT amount FROM orders'\n")]);
    for n in 1..60 {
        estate.write(format!("m{n}.py"), format!("import m{0}\nQ = {open}m{0}.Q{close}\n", n - 1));
    }
    estate.write("job.py", "import m59\ndef run(conn):\n    conn.execute(m59.Q)\n");
    assert_eq!(rows(&estate.check().json(), "findings", &["path", "field"]), ["m0.py amount"]);
}

fn a_long_union_and_a_long_list_of_rows_are_checked_to_their_ends() {
    let union = format!("{}SELECT amount FROM orders", "SELECT 1 UNION ALL\n".repeat(50_000));
    let values = format!("INSERT INTO orders (id) VALUES\n{}((SELECT amount FROM orders))", "(1),\n".repeat(50_000));
    let json = Estate::new([ORDERS, RENAME, ("union.sql", &union), ("values.sql", &values)]).check().json();
    assert_eq!(rows(&json, "findings", &["path", "line"]), ["union.sql 50001", "values.sql 50002"]);
}

fn stars_that_double_end_in_unknown() {
    let doubled: String = (0..40).map(|n| format!(", c{} AS (SELECT *, * FROM c{n})", n + 1)).collect();
    let query = format!("WITH c0 AS (SELECT * FROM orders){doubled} SELECT tax FROM c40");
    let json = Estate::new([ORDERS, ("q.sql", &query)]).check().json();
    assert_eq!(rows(&json, "reads", &["field", "reason"]), ["tax this has more than 10000 columns"]);
}

fn a_change_is_followed_down_a_chain_of_five_thousand_models() {
    let estate = Estate::new([("dbt_project.yml", "name: shop"), ("models/m0.sql", "select 1 as id, 2 as cents")]);
    (0..5000)
        .for_each(|n| estate.write(format!("models/m{}.sql", n + 1), format!("select * from {{{{ ref('m{n}') }}}}")));
    estate.write("models/last.sql", "select id, amount from {{ ref('m5000') }}");
    assert_eq!(rows(&estate.check().json(), "reads", &["field", "verdict"]), ["id holds", "amount broken"]);
}

fn aliases_that_multiply_are_refused_where_they_are_used() {
    let level = |n: usize| format!("  a{}: &a{0} [{}]\n", n + 1, vec![format!("*a{n}"); 9].join(", "));
    let project = format!("name: shop\nvars:\n  a0: &a0 x\n{}", (0..30).map(level).collect::<String>());
    let model = ("w/models/m.sql", "select {{ var('a30') }}");
    let json = Estate::new([ORDERS, RENAME, READER, ("w/dbt_project.yml", &project), model]).check().json();
    assert_eq!(rows(&json, "problems", &["path"]), ["w/models/m.sql"]);
    assert_eq!(rows(&json, "findings", &["path"]), ["billing/totals.py"]);
}

/// The file takes no room on the disk.
fn write_huge(estate: &Estate, path: &str, start: &str) {
    estate.write(path, start);
    std::fs::File::options().write(true).open(estate.path(path)).unwrap().set_len(101 << 20).unwrap();
}

fn a_file_that_is_too_large_is_named_and_what_it_names_is_unknown() {
    let queries = ("q.sql", "SELECT tax FROM orders;\nSELECT phone FROM users;\n");
    let estate = Estate::new([("db/schema.sql", SCHEMA.1), queries]);
    write_huge(&estate, "db/load.sql", "ALTER TABLE orders ADD tax integer;\n");
    let (run, cause) = (estate.check(), "this file is larger than the limit of 100 MB");
    assert!(
        matches!(&rows(&run.json(), "problems", &["path", "message"])[..], [one] if one.starts_with(&format!("db/load.sql {cause}")))
    );
    let reads = rows(&run.json(), "reads", &["path", "verdict"]);
    assert_eq!((run.status, &reads[reads.len() - 2..]), (1, &["q.sql unknown", "q.sql broken"].map(String::from)[..]));
    assert_eq!(reads[0], "db/load.sql unknown");
}

fn a_migration_that_is_too_large_may_have_changed_any_table() {
    let estate = Estate::new([SCHEMA, MAILER]);
    assert_eq!(rows(&estate.check().json(), "reads", &["path", "verdict"]), ["crm/mail.py holds"]);
    write_huge(&estate, "db/migrations/2_load.sql", "");
    let reads = rows(&estate.check().json(), "reads", &["path", "verdict"]);
    assert_eq!(reads, ["crm/mail.py unknown", "db/migrations/2_load.sql unknown"]);
}

#[cfg(unix)]
fn pipes_and_looping_links_are_not_opened() {
    let estate = Estate::new([ORDERS, RENAME, READER]);
    for (link, to) in [("billing/loop", ".."), ("a.sql", "b.sql"), ("b.sql", "a.sql"), (".#lock.py", "nowhere")] {
        std::os::unix::fs::symlink(to, estate.path(link)).unwrap();
    }
    Run::of(estate.command("mkfifo", "").args(["pipe.sql", "billing/.gitignore"])).assert(0, &[]);
    let json = estate.check().json();
    assert_eq!(rows(&json, "problems", &["path", "message"]), ["pipe.sql this is a pipe or a device, and not a file"]);
    assert_eq!(rows(&json, "findings", &["path"]), ["billing/totals.py"]);
}

#[cfg(unix)]
fn what_cannot_be_read_is_named() {
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::process::CommandExt;

    let estate = Estate::new([ORDERS, RENAME, READER, ("secret.py", ""), ("vault/q.sql", "")]);
    let allow =
        |path: &str, mode| std::fs::set_permissions(estate.path(path), PermissionsExt::from_mode(mode)).unwrap();
    // Root can read anything, and another user may not be able to reach the binary where it is built.
    Run::of(estate.command("cp", "").args([BINARY, "seamcheck"])).assert(0, &[]);
    let mut command = estate.command(estate.path("seamcheck").to_str().unwrap(), "");
    if rustix::process::geteuid().is_root() {
        command.uid(65534);
    }
    [("", 0o755), ("secret.py", 0), ("vault", 0)].into_iter().for_each(|(path, mode)| allow(path, mode));
    let run = Run::of(command.args(["--root", ".", "--format", "json"]));
    estate.write("seams.toml", "exclude = ['vault/**']");
    let excluded = Run::of(&mut command);
    allow("vault", 0o755);
    assert_eq!(rows(&excluded.json(), "problems", &["path"]), ["secret.py"]);
    assert_eq!(
        rows(&run.json(), "problems", &["path", "message"]),
        [
            "secret.py this file cannot be read: permission denied",
            "vault this folder cannot be listed: permission denied"
        ]
    );
    assert_eq!((run.status, run.json()["summary"]["blind_spots"].as_u64()), (1, Some(2)));
}
