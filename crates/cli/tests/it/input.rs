//! Which files are read, and files that are odd or broken.

use libtest_mimic::Trial;

use crate::estate::{Estate, ORDERS, READER, RENAME, rows};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        nothing_to_scan_is_not_a_pass,
        ignored_files_environments_and_build_output_are_skipped,
        a_statement_that_does_not_parse_is_listed_and_names_its_seams,
        a_python_syntax_error_is_listed_and_costs_one_statement,
        columns_count_characters_in_the_file_as_saved,
        encodings_and_line_endings_give_the_same_finding,
        deep_or_huge_input_ends_in_a_verdict,
    ]
}

fn nothing_to_scan_is_not_a_pass() {
    Estate::new([("README.md", "")]).check().assert_refused(&["nothing to scan", "no Python or SQL files"]);
    Estate::new([("tests/q.sql", "SELECT 1")]).check().assert_refused(&["nothing to scan", "only tests"]);
    Estate::new([ORDERS, ("seams.toml", "exclude = [\"db\"]")]).check().assert_refused(&["nothing to scan"]);
    let estate = Estate::new([ORDERS]);
    crate::estate::Run::of(estate.command(crate::estate::BINARY, "").args(["--root", "gone"]))
        .assert_refused(&["cannot open gone"]);
}

fn ignored_files_environments_and_build_output_are_skipped() {
    let estate = Estate::new([
        ORDERS,
        RENAME,
        (".gitignore", "scratch/\n"),
        ("env/pyvenv.cfg", ""),
        ("pyproject.toml", ""),
        ("dbt/dbt_project.yml", ""),
    ]);
    for folder in
        ["scratch", "env/lib", ".tox", "build/lib", "dist", "dbt/target", "node_modules", "etl/build", "etl/target"]
    {
        estate.write(format!("{folder}/q.sql"), "SELECT amount FROM orders");
    }
    assert_eq!(rows(&estate.check().json(), "findings", &["path"]), ["etl/build/q.sql", "etl/target/q.sql"]);
}

fn a_statement_that_does_not_parse_is_listed_and_names_its_seams() {
    let queries =
        "SELECT id FROM orders;\nSELECT id FROM orders o JOIN shops s ON id = = 1;\nSELECT amount FROM orders;\n";
    let run = Estate::new([ORDERS, ("q.sql", queries)]).check();
    assert_eq!((run.status, run.json()["summary"]["unparsed_files"].as_u64()), (0, Some(1)));
    assert_eq!(rows(&run.json(), "problems", &["path", "line"]), ["q.sql 2"]);
    let expected = [
        "1 holds table:public.orders",
        "2 unknown table:public.orders",
        "2 unknown table:public.shops",
        "3 holds table:public.orders",
    ];
    assert_eq!(rows(&run.json(), "reads", &["line", "verdict", "seam"]), expected);
}

fn a_python_syntax_error_is_listed_and_costs_one_statement() {
    let job = "def first[T = int](conn):\n    conn.execute('SELECT id FROM orders')\n    conn.execute('SELECT id FROM orders' 1)\n    conn.execute('SELECT amount FROM orders')\n";
    let json = Estate::new([ORDERS, ("job.py", job)]).check().json();
    assert_eq!(rows(&json, "problems", &["path", "line"]), ["job.py 3"]);
    assert_eq!(rows(&json, "reads", &["line", "verdict"]), ["2 holds", "3 unknown", "4 holds"]);
}

fn columns_count_characters_in_the_file_as_saved() {
    let job =
        "def f(conn):\n\tconn.execute(\"SELECT '\\u00e9\\t', 'é', \" f\"{1}, \\\n amount,\\namount FROM orders\")\n";
    assert_eq!(
        rows(&Estate::new([ORDERS, RENAME, ("job.py", job)]).check().json(), "findings", &["line", "column"]),
        ["3 2", "3 11"]
    );
    let sql = Estate::new([ORDERS, RENAME, ("q.sql", "SELECT 'éé', amount FROM orders")]);
    assert_eq!(rows(&sql.check().json(), "findings", &["line", "column"]), ["1 14"]);
}

fn encodings_and_line_endings_give_the_same_finding() {
    let saves: [fn(&str) -> Vec<u8>; 4] = [
        |text| format!("\u{feff}{text}").into_bytes(),
        |text| text.replace('\n', "\r\n").into_bytes(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| [text.as_bytes(), if text.starts_with("def") { b"# caf\xe9" } else { b"-- caf\xe9" }].concat(),
    ];
    for save in saves {
        let estate =
            Estate::new([ORDERS, RENAME, READER].map(|(path, text)| (path.replace(".sql", ".SQL"), save(text))));
        let json = estate.check().json();
        assert_eq!(rows(&json, "findings", &["field", "line", "column"]), ["amount 2 37"]);
        assert_eq!(json["summary"]["unparsed_files"], 0);
    }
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
