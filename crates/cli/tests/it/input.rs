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
        a_legacy_encoding_is_told_from_the_text,
        a_file_that_cannot_be_decoded_is_named_and_opens_its_tables,
        a_no_break_space_at_a_yaml_key_is_named,
        python_2_tabs_and_odd_paths_give_the_same_finding,
        a_seed_that_dbt_would_misread_is_named_with_the_cause,
    ]
}

fn nothing_to_scan_is_not_a_pass() {
    Estate::new([("README.md", "")]).check().assert_refused(&["nothing to scan", "no source that is read"]);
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

fn a_legacy_encoding_is_told_from_the_text() {
    use encoding_rs::{SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
    let saves = [
        (WINDOWS_1251, "сумма", "Заказы покупателей"),
        (WINDOWS_1252, "größe", "Aufträge"),
        (WINDOWS_1252, "año", "Pedidos"),
        (SHIFT_JIS, "金額", "お客様の注文です"),
    ];
    for (encoding, column, comment) in saves {
        let estate = Estate::new([("q.sql", format!("SELECT \"{column}\" FROM orders"))]);
        let schema = format!("-- {comment}\nCREATE TABLE orders (\"{column}\" integer);");
        estate.write("db/schema.sql", encoding.encode(&schema).0);
        assert_eq!(rows(&estate.check().json(), "reads", &["field", "verdict"]), [format!("{column} holds")]);
    }
}

fn a_file_that_cannot_be_decoded_is_named_and_opens_its_tables() {
    let change = "ALTER TABLE orders ADD COLUMN tax integer;\n";
    let saves: [(Vec<u8>, &str); 2] = [
        (change.encode_utf16().flat_map(u16::to_le_bytes).collect(), "without a byte-order mark"),
        ([b"\xef\xbb\xbf", change.as_bytes(), b"-- caf\xe9\n"].concat(), "line 2 is not UTF-8"),
    ];
    for (bytes, cause) in saves {
        let estate = Estate::new([ORDERS, ("q.sql", "SELECT tax FROM orders")]);
        estate.write(RENAME.0, bytes);
        estate.run(&[]).assert(0, &[RENAME.0, "cannot be decoded", cause]);
    }
    let estate = Estate::new([ORDERS]);
    estate.write("job.py", b"# coding: cp437\nname = 'caf\x82'\n");
    estate.run(&[]).assert(0, &["job.py", "`cp437` is not a supported encoding"]);
}

fn a_no_break_space_at_a_yaml_key_is_named() {
    let check = |properties: &str| {
        let model = ("models/m.sql", "select 1 as id");
        let estate = Estate::new([("dbt_project.yml", "name: shop"), model, ("models/m.yml", properties)]);
        rows(&estate.check().json(), "problems", &["line", "message"])
    };
    for (properties, line, key) in [
        ("models:\n  - name:\u{a0}m\n", 2, "name"),
        ("models:\n  - name: m\n    config:\n      alias:\u{a0}n\n", 4, "alias"),
        ("models:\n  - name: m\n    access:\u{a0}public\n    group: a\n", 3, "access"),
        ("models:\n  - name:\u{a0}m\n    group: a\n", 2, "name"),
        ("models:\u{a0}\n  - name: m\n", 1, "models"),
        ("models\u{a0}:\n  - name: m\n", 1, "models"),
        ("models: [{name:\u{a0}m}]\n", 1, "name"),
    ] {
        let expected = format!("{line} there is a no-break space (U+00A0) after the key `{key}`");
        assert!(matches!(&check(properties)[..], [one] if one.starts_with(&expected)), "{properties}");
    }
    let prose = "models:\n  - name: m\n    description: Note:\u{a0}a\n    meta:\n      a: |\n        Note:\u{a0}b\n";
    assert_eq!(check(prose), [""; 0]);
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
