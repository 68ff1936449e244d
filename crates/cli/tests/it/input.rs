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
        a_coding_line_names_the_encoding,
        python_2_tabs_and_odd_paths_give_the_same_finding,
        a_seed_that_dbt_would_misread_is_named_with_the_cause,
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

fn a_coding_line_names_the_encoding() {
    let text = "# -*- coding: cp932 -*-\ndef f(conn):\n    conn.execute('SELECT \"@\", amount FROM orders')\n";
    let (head, tail) = text.split_once('@').unwrap();
    let estate = Estate::new([("db/schema.sql", "CREATE TABLE orders (\"金額\" integer);")]);
    estate.write("job.py", [head.as_bytes(), b"\x8b\xe0\x8a\x7a", tail.as_bytes()].concat());
    assert_eq!(
        rows(&estate.check().json(), "reads", &["field", "verdict", "column"]),
        ["金額 holds 26", "amount broken 32"]
    );
}

fn python_2_tabs_and_odd_paths_give_the_same_finding() {
    let job = "def f(conn):\n\tprint >>log, `conn`, 0777L\n\ttry: exec 'x' in {}\n\texcept IOError, e: raise KeyError, e\n\
               \tif conn <> 1: conn.execute(ur'SELECT amount FROM orders')\n";
    let json = Estate::new([ORDERS, RENAME, ("old jobs/résumé.PY", job)]).check().json();
    assert_eq!(rows(&json, "findings", &["path", "line", "column"]), ["old jobs/résumé.PY 5 39"]);
    assert_eq!(json["summary"]["unparsed_files"], 0);
}

fn a_seed_that_dbt_would_misread_is_named_with_the_cause() {
    let seeds = [
        ("code;label\n1;a\n", "holds", "separated by ';'"),
        ("code\tlabel\n1\ta\n", "holds", "separated by '\\t'"),
        ("sep=,\ncode,label\n", "unknown", "the line `sep=,`"),
        ("Codes of 2024\n\ncode,label\n1,a\n", "unknown", "is no header"),
        ("Codes of 2024,\ncode,label\n1,a\n", "unknown", "is no header"),
    ];
    for (seed, verdict, cause) in seeds {
        let model = ("models/m.sql", "select code from {{ ref('codes') }}");
        let json = Estate::new([("dbt_project.yml", "name: shop"), ("seeds/codes.csv", seed), model]).check().json();
        assert_eq!(rows(&json, "reads", &["field", "verdict"]), [format!("code {verdict}")], "{seed}");
        let problems = rows(&json, "problems", &["path", "message"]);
        assert!(
            matches!(&problems[..], [one] if one.starts_with("seeds/codes.csv") && one.contains(cause)),
            "{problems:?}"
        );
    }
}
