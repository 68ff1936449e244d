//! What is inside a column. Our verdicts on types, constants, keys and upserts must be a real engine's.

use std::collections::BTreeSet;

use libtest_mimic::Trial;

use crate::estate::{Estate, rows};

pub fn trials() -> Vec<Trial> {
    let groups = [
        #[cfg(unix)]
        crate::server::needed_by(crate::trials![
            types_agree_with_postgresql,
            constraints_agree_with_postgresql,
            keys_agree_with_postgresql
        ]),
        crate::trials![
            constraints_agree_with_sqlite,
            no_type_is_refused_in_sqlite,
            a_retyped_column_is_listed_with_its_dependents,
            a_key_that_is_renamed_on_both_sides_is_a_hazard,
            a_key_that_a_migration_renames_too_is_no_hazard,
            a_file_that_is_not_read_opens_the_columns_of_a_table_that_it_names,
            a_key_has_a_mutant_beside_those_of_the_columns,
            a_key_whose_writers_are_not_all_seen_has_no_mutant,
            the_ratchet_holds_a_key,
            a_key_is_renamed_at_its_producer,
            a_consumer_that_stores_messages_whole_is_their_reader,
            a_finding_shows_each_step_from_the_producer,
            impact_follows_one_key_to_a_frame,
            a_type_that_a_migration_in_python_changes_is_listed,
        ],
    ];
    groups.into_iter().flatten().collect()
}

/// The lines of `statements` that have a finding.
fn flagged(dialect: &str, migrations: &[String], statements: &[String]) -> BTreeSet<usize> {
    let estate = Estate::new([
        ("seams.toml", format!("dialect = \"{dialect}\"\n")),
        ("jobs/all.sql", statements.join(";\n") + ";\n"),
    ]);
    for (index, text) in migrations.iter().enumerate() {
        estate.write(format!("db/migrations/{index:03}_step.sql"), text);
    }
    let json = estate.check().json();
    assert_eq!(rows(&json, "findings", &["path"]).iter().find(|path| *path != "jobs/all.sql"), None);
    rows(&json, "findings", &["line"]).iter().map(|line| line.parse::<usize>().unwrap() - 1).collect()
}

/// None that works may be flagged, and at least `percent` of the others must be.
#[track_caller]
fn agree(flagged: &BTreeSet<usize>, statements: &[String], mut works: impl FnMut(&str) -> bool, percent: usize) {
    let failing = BTreeSet::from_iter((0..statements.len()).filter(|index| !works(&statements[*index])));
    let wrong = Vec::from_iter(flagged.difference(&failing).take(10).map(|index| &statements[*index]));
    assert_eq!(wrong, [""; 0], "these work");
    let missed = Vec::from_iter(failing.difference(flagged).take(10).map(|index| &statements[*index]));
    println!("{} statements, {} refused, {} flagged", statements.len(), failing.len(), flagged.len());
    assert!(
        !failing.is_empty() && flagged.len() * 100 >= failing.len() * percent,
        "{} of {}: {missed:#?}",
        flagged.len(),
        failing.len()
    );
}

#[cfg(unix)]
fn runs(client: &mut postgres::Client, sql: &str) -> bool {
    client.transaction().unwrap().batch_execute(sql).is_ok()
}

const TYPES: [&str; 19] = [
    "smallint",
    "bigint",
    "numeric(9,2)",
    "double precision",
    "text",
    "varchar(40)",
    "char(40)",
    "boolean",
    "uuid",
    "date",
    "timestamp with time zone",
    "time",
    "interval",
    "jsonb",
    "bytea",
    "mood",
    "text[]",
    "inet",
    "positive",
];

fn typed_statements() -> (String, Vec<String>) {
    let columns = Vec::from_iter(TYPES.iter().enumerate().map(|(index, own)| format!("c{index} {own}"))).join(", ");
    let mut all = Vec::new();
    for (a, own) in TYPES.iter().enumerate() {
        for b in 0..TYPES.len() {
            all.push(format!("SELECT 1 FROM l JOIN r ON l.c{a} = r.c{b}"));
            all.push(format!("SELECT c{a} FROM l UNION ALL SELECT c{b} FROM r"));
            all.push(format!("INSERT INTO l (c{a}) SELECT c{b} FROM r"));
            all.push(format!("UPDATE l SET c{a} = c{b}"));
            all.push(format!("WITH w AS (SELECT c{b} AS x FROM r) SELECT 1 FROM w WHERE x < NULL::{own}"));
        }
        for function in ["sum", "avg", "lower", "length", "bool_or", "count"] {
            all.push(format!("SELECT {function}(c{a}) FROM l"));
        }
        for test in ["= 1", "<> true", "= NULL", "::text = 'a'", "= c4::text::int + 1", "IS NULL = true"] {
            all.push(format!("SELECT 1 FROM l WHERE c{a} {test}"));
        }
    }
    // Each of these is of another type than its first or its last name.
    let right = [
        "c1 = length(c4)",
        "c1 = (c13 ->> 'n')::int",
        "c4 = c13 ->> 'n'",
        "c13 ->> 'n' = c4",
        "c4 = c16[1]",
        "c4 = ANY (c16)",
        "c7 = (c1 > 0)",
        "c10 > c9 + c12",
        "c12 < c10 - c10",
        "c1 = c9 - c9",
        "c4 = c1 || c4",
        "c1 || c4 = c4",
        "c10 = c10 AT TIME ZONE c4",
        "c10 > c4::date",
        "c1 = CAST(c4 AS int)",
        "c12 > interval '1' day",
        "c9 > date '2020-01-01'",
        "c7 = c4 LIKE c5",
        "c13 ? c4 = c7",
        "c7 = c13 ? c4",
        "c4 COLLATE \"C\" > c5",
        "c1 = extract(year FROM c9)",
        "c1 = -c2",
        "c7 = c1 IN (1)",
        "c7 = c1 BETWEEN 1 AND 2",
        "c1 BETWEEN 1 AND 2 = c7",
        "c15 IN ('glad', 'sad')",
        "c15::text = 'cross'",
    ];
    all.extend(right.map(|test| format!("SELECT 1 FROM l WHERE {test}")));
    all.extend(["c15 = 'cross'", "c15 IN ('glad', 'cross')"].map(|test| format!("SELECT 1 FROM l WHERE {test}")));
    (format!("CREATE TABLE l ({columns});\nCREATE TABLE r ({columns});\n"), all)
}

#[cfg(unix)]
fn types_agree_with_postgresql() {
    let server = crate::server::Server::start();
    let (mut client, (tables, statements)) = (server.client(), typed_statements());
    let schema = format!("CREATE TYPE mood AS ENUM ('glad', 'sad');\nCREATE DOMAIN positive AS int;\n{tables}");
    client.batch_execute(&schema).unwrap();
    // Nothing is said of arrays, domains and rare types.
    agree(&flagged("postgres", &[schema], &statements), &statements, |sql| runs(&mut client, sql), 60);
}

fn no_type_is_refused_in_sqlite() {
    let schema = "CREATE TABLE l (a integer, b text, c boolean, d date, e uuid);\n".to_owned();
    let (database, mut statements) = (rusqlite::Connection::open_in_memory().unwrap(), Vec::new());
    database.execute_batch(&schema).unwrap();
    for (a, b) in "abcde".chars().flat_map(|a| "abcdef".chars().map(move |b| (a, b))) {
        statements.push(format!("SELECT sum({a}) FROM l WHERE {a} = {b} UNION SELECT {b} FROM l"));
    }
    agree(&flagged("sqlite", &[schema], &statements), &statements, |sql| database.execute_batch(sql).is_ok(), 100);
}

/// Each history is that of a table of its own, which `@` stands for.
fn constrained(histories: &[&str]) -> (Vec<String>, Vec<String>) {
    let create = "CREATE TABLE @ (id int PRIMARY KEY, a int, b int, kind text NOT NULL DEFAULT 'x' CONSTRAINT @_kinds CHECK (kind IN ('x', 'y')), \
        note text CHECK (note IN ('p', 'q')));\nINSERT INTO @ (id, a, b) VALUES (0, 0, 0);\n";
    let mut forms = Vec::new();
    for target in ["(id)", "(a)", "(b, a)", "(a, b, id)", "(a) WHERE b > 0"] {
        forms.push(format!("INSERT INTO @ (id, a, b) VALUES (1, 1, 1) ON CONFLICT {target} DO NOTHING"));
    }
    for (column, value) in
        ["kind", "note"].iter().flat_map(|column| ["'x'", "'p'", "'z'", "NULL"].map(|value| (column, value)))
    {
        forms.push(format!("INSERT INTO @ (id, {column}) VALUES (1, {value})"));
        forms.push(format!("UPDATE @ SET {column} = {value}"));
    }
    let (mut migrations, mut statements) = (vec![String::new(); 2], Vec::new());
    for (index, history) in histories.iter().enumerate() {
        let named = |text: &str| text.replace('@', &format!("t{index}"));
        migrations[0] += &named(create);
        migrations[1] += &named(&format!("{history}\n"));
        statements.extend(forms.iter().map(|form| named(form)));
    }
    (migrations, statements)
}

const HISTORIES: [&str; 7] = [
    "",
    "CREATE UNIQUE INDEX @_ab ON @ (a, b);",
    "CREATE INDEX @_a ON @ (a);",
    "CREATE UNIQUE INDEX @_a ON @ (a) WHERE b > 0;",
    "CREATE UNIQUE INDEX @_a ON @ (a); DROP INDEX @_a;",
    "CREATE UNIQUE INDEX @_a ON @ (a DESC); ALTER TABLE @ RENAME a TO c; ALTER TABLE @ ADD a int;",
    "CREATE UNIQUE INDEX @_a ON @ (abs(a));",
];

fn constraints_agree_with_sqlite() {
    let (migrations, statements) = constrained(&HISTORIES);
    let mut database = rusqlite::Connection::open_in_memory().unwrap();
    database.execute_batch(&migrations.concat()).unwrap();
    let works = |sql: &str| database.transaction().unwrap().execute_batch(sql).is_ok();
    agree(&flagged("sqlite", &migrations, &statements), &statements, works, 95);
}

#[cfg(unix)]
fn constraints_agree_with_postgresql() {
    let own = [
        "ALTER TABLE @ ADD UNIQUE (a);",
        "ALTER TABLE @ ADD UNIQUE (a, b); ALTER TABLE @ DROP CONSTRAINT @_a_b_key;",
        "CREATE UNIQUE INDEX @_i ON @ (a); ALTER TABLE @ ADD CONSTRAINT @_u UNIQUE USING INDEX @_i;",
        "CREATE UNIQUE INDEX @_i ON @ (a) INCLUDE (b); ALTER INDEX @_i RENAME TO @_j; DROP INDEX IF EXISTS @_i;",
        "ALTER TABLE @ DROP CONSTRAINT @_kinds;",
        "ALTER TABLE @ DROP CONSTRAINT @_note_check;",
        "ALTER TABLE @ DROP CONSTRAINT @_kinds, ADD CONSTRAINT @_kinds CHECK (kind = ANY (ARRAY['x'::text, 'z'::text]));",
        "ALTER TABLE @ RENAME CONSTRAINT @_kinds TO @_old; ALTER TABLE @ DROP CONSTRAINT @_old;",
        "ALTER TABLE @ ALTER kind DROP NOT NULL;",
        "DO $$ BEGIN IF true THEN ALTER TABLE @ DROP CONSTRAINT @_kinds; ALTER TABLE @ ADD UNIQUE (a); END IF; END $$;",
        "CREATE TYPE @_e AS ENUM ('p'); ALTER TYPE @_e ADD VALUE 'z'; ALTER TABLE @ DROP note; ALTER TABLE @ ADD note @_e;",
        "CREATE TYPE @_e AS ENUM ('p'); ALTER TYPE @_e RENAME VALUE 'p' TO 'x'; ALTER TABLE @ DROP note; ALTER TABLE @ ADD note @_e;",
        "CREATE TYPE @_e AS ENUM ('p'); ALTER TABLE @ DROP note; ALTER TABLE @ ADD note @_e; ALTER TYPE @_e RENAME TO @_f; CREATE TYPE @_e AS ENUM ('z');",
        "CREATE FUNCTION @_f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.kind := 'x'; RETURN NEW; END $$; \
         CREATE TRIGGER @_t BEFORE INSERT OR UPDATE ON @ FOR EACH ROW EXECUTE FUNCTION @_f();",
    ];
    let (migrations, statements) = constrained(&[&HISTORIES[..], &own].concat());
    let server = crate::server::Server::start();
    let mut client = server.client();
    client.batch_execute(&migrations.concat()).unwrap();
    agree(&flagged("postgres", &migrations, &statements), &statements, |sql| runs(&mut client, sql), 85);
}

/// A read "works" if it gives a value for some row.
#[cfg(unix)]
fn keys_agree_with_postgresql() {
    let writers = [
        r#"INSERT INTO @ (doc) VALUES ('{"a": {"b": 1}, "c": [{"a": 1}]}')"#,
        "INSERT INTO @ (doc) SELECT jsonb_build_object('b', jsonb_build_object('a', 1))",
        "INSERT INTO @ (doc) VALUES (jsonb_build_object('a', jsonb_build_object('c', 1)) || '{\"b\": 1}')",
        r#"INSERT INTO @ (doc) VALUES ('{"a": {}}'); UPDATE @ SET doc = jsonb_set(doc, '{a,b}', '1')"#,
        r#"INSERT INTO @ (doc) VALUES ('{"a": 1, "b": 1}'::jsonb - 'a')"#,
        r#"INSERT INTO @ (doc) VALUES ('{"b": 1}'); INSERT INTO @ (doc) SELECT doc FROM t0"#,
        r#"INSERT INTO @ (doc) VALUES ('{"b": 1}'); INSERT INTO @ (doc) SELECT to_jsonb(x) FROM (SELECT 1 AS a) x"#,
    ];
    let server = crate::server::Server::start();
    let (mut client, mut schema, mut statements, mut reads) = (server.client(), String::new(), Vec::new(), Vec::new());
    for (index, writer) in writers.iter().enumerate() {
        let named = |text: &str| text.replace('@', &format!("t{index}"));
        schema += &named("CREATE TABLE @ (doc jsonb);\n");
        statements.push(named(writer));
        for (a, b) in "abcA".chars().flat_map(|a| "abc".chars().map(move |b| (a, b))) {
            let paths = [
                format!("doc ->> '{a}'"),
                format!("doc -> '{a}' ->> '{b}'"),
                format!("doc #>> '{{{a},0,{b}}}'"),
                format!("doc['{a}']['{b}']"),
                format!("jsonb_extract_path(doc, '{a}', '{b}')"),
            ];
            reads.extend(paths.map(|path| format!("SELECT count({path}) FROM (SELECT * FROM t{index}) s")));
        }
    }
    client.batch_execute(&format!("{schema}{}", statements.join(";"))).unwrap();
    statements.append(&mut reads);
    let works = |sql: &str| !sql.starts_with("SELECT") || client.query_one(sql, &[]).unwrap().get::<_, i64>(0) > 0;
    agree(&flagged("postgres", &[schema], &statements), &statements, works, 55);
}

const VISITS: [(&str, &str); 3] = [
    ("db/migrations/1_visits.sql", "CREATE TABLE visits (id bigint, page varchar(80), facts jsonb);\n"),
    (
        "site/count.py",
        "import json\n\ndef count(db, via):\n    db.execute('INSERT INTO visits (facts) VALUES (%s)', [json.dumps({'via': via})])\n",
    ),
    ("reports/via.sql", "SELECT page, facts ->> 'via' FROM visits;\n"),
];

fn committed() -> Estate {
    let estate = Estate::new(VISITS);
    estate.git(&["init", "-q", "-b", "main"]);
    estate.commit();
    estate
}

fn a_retyped_column_is_listed_with_its_dependents() {
    let estate = committed();
    estate.write(
        "db/migrations/2_short.sql",
        "ALTER TABLE visits ALTER page TYPE character varying(20), ALTER id TYPE int8;\n",
    );
    let diff = estate.run(&["diff", "--base", "main", "--format", "json"]).json();
    let contract = &diff["contracts"][0];
    assert_eq!(
        rows(contract, "retyped", &["field", "from", "to", "narrowing"]),
        ["page varchar(80) character varying(20) true"]
    );
    assert_eq!(rows(&contract["retyped"][0], "dependents", &["path"]), ["reports/via.sql"]);
    for format in ["text", "markdown"] {
        estate
            .run(&["diff", "--base", "main", "--format", format])
            .assert(0, &["1 contract changed", "narrows from", "reports/via.sql:1"]);
    }
}

fn hazards_of_rename(migration: &str) -> Vec<String> {
    let estate = committed();
    estate.replace("site/count.py", "'via'", "'source'");
    estate.replace("reports/via.sql", "'via'", "'source'");
    estate.write("db/migrations/2_next.sql", migration);
    let diff = estate.run(&["diff", "--base", "main", "--format", "json"]).json();
    assert_eq!(
        rows(&estate.check().json(), "reads", &["field", "verdict"])
            .iter()
            .filter(|row| *row == "facts.source holds")
            .count(),
        1
    );
    rows(&diff, "hazards", &["kind", "field"])
}

fn a_key_that_is_renamed_on_both_sides_is_a_hazard() {
    assert_eq!(hazards_of_rename(""), ["old-rows facts.source"]);
}

fn a_key_that_a_migration_renames_too_is_no_hazard() {
    assert_eq!(
        hazards_of_rename("UPDATE visits SET facts = facts || jsonb_build_object('source', facts -> 'via');\n"),
        [""; 0]
    );
}

fn a_file_that_is_not_read_opens_the_columns_of_a_table_that_it_names() {
    let estate = Estate::new(VISITS);
    estate.replace("reports/via.sql", "'via'", "'agent'");
    estate.write("edge/count.rb", "DB[:pages].insert(row)\n");
    estate.write("start.sh", "docker compose up -d visits\n");
    assert_eq!(rows(&estate.check().json(), "findings", &["rule", "field"]), ["silent-miss facts.agent"]);
    estate.write("edge/count.rb", "DB[:visits].insert(row)\n");
    let json = estate.check().json();
    assert_eq!(rows(&json, "findings", &["rule"]), [""; 0]);
    assert!(rows(&json, "reads", &["field", "verdict"]).contains(&"facts.agent unknown".to_owned()));
}

fn mutants(estate: &Estate) -> Vec<String> {
    let mut all = rows(&estate.run(&["prove", "--all", "--format", "json"]).json(), "mutants", &["field", "outcome"]);
    all.sort();
    all
}

fn a_key_has_a_mutant_beside_those_of_the_columns() {
    assert_eq!(mutants(&Estate::new(VISITS)), ["facts caught", "facts.via caught", "page caught"]);
}

fn a_key_whose_writers_are_not_all_seen_has_no_mutant() {
    let estate = Estate::new(VISITS);
    estate.write("edge/count.rb", "DB[:visits].insert(row)\n");
    assert_eq!(mutants(&estate), ["facts caught", "page caught"]);
}

fn the_ratchet_holds_a_key() {
    let estate = Estate::adopted(VISITS);
    estate.run(&["ratchet", "--base", "main"]).assert(0, &["No loss"]);
    estate.replace("site/count.py", "'via'", "'source'");
    estate.run(&["ratchet", "--base", "main"]).assert(1, &["facts.via", "reports/via.sql"]);
    // To hide the writer is no way round it.
    estate.write("edge/count.rb", "DB[:visits].insert(row)\n");
    estate.run(&["ratchet", "--base", "main"]).assert(1, &["facts.via", "unknown"]);
}

const CHAIN: [(&str, &str); 9] = [
    (
        "meters/send.py",
        "import json\nfrom kafka import KafkaProducer\n\ndef send(watts, volts):\n    \
         KafkaProducer().send('readings', json.dumps({'watts': watts, 'volts': volts}).encode())\n",
    ),
    ("sink/migrations/1_landed.sql", "CREATE TABLE landed (body jsonb);\n"),
    (
        "sink/run.py",
        "import json\nfrom kafka import KafkaConsumer\n\ndef run(db):\n    for message in KafkaConsumer('readings'):\n        \
         db.execute('INSERT INTO landed (body) VALUES (%s)', (json.dumps(json.loads(message.value)),))\n",
    ),
    ("dbt/dbt_project.yml", "name: grid\nprofile: grid\n"),
    ("dbt/profiles.yml", "grid:\n  target: dev\n  outputs:\n    dev: {type: postgres, schema: marts}\n"),
    ("dbt/models/sources.yml", "sources:\n  - name: public\n    tables:\n      - name: landed\n"),
    ("dbt/models/base.sql", "select body as reading from {{ source('public', 'landed') }}\n"),
    (
        "dbt/models/power.sql",
        "select\n  reading ->> 'watts' as load,\n  reading ->> 'volts' as tension\nfrom {{ ref('base') }}\n",
    ),
    (
        "lab/peaks.py",
        "import pandas as pd\n\ndef peaks(db):\n    frame = pd.read_sql('SELECT * FROM marts.power', db)\n    \
         print(frame['load'])\n    print(frame['tension'])\n",
    ),
];

fn a_key_is_renamed_at_its_producer() {
    let json = Estate::new(CHAIN).run(&["prove", "--all", "--format", "json"]).json();
    let mut all = json["mutants"].as_array().unwrap().iter();
    let mutant = all.find(|mutant| mutant["field"] == "reading.watts").expect("the key has a mutant");
    assert_eq!(mutant["outcome"], "caught");
    assert_eq!(rows(mutant, "edits", &["path"]), ["meters/send.py"]);
}

fn a_consumer_that_stores_messages_whole_is_their_reader() {
    let estate = Estate::new(CHAIN);
    let listing = |readers: &str| {
        let components = "[components.sink]\npaths = ['sink/**']\n[components.lab]\npaths = ['lab/**']\n";
        estate.write("seams.toml", format!("{components}[seams.'topic:readings']\nreaders = {readers}\n"));
        rows(&estate.check().json(), "findings", &["rule", "path"])
    };
    assert_eq!(listing("['sink']"), [""; 0]);
    assert_eq!(listing("[]"), ["undeclared-reader sink/run.py"]);
}

fn a_finding_shows_each_step_from_the_producer() {
    let estate = Estate::new(CHAIN);
    estate.replace("meters/send.py", "'watts'", "'power'");
    let json = estate.check().json();
    assert_eq!(rows(&json, "findings", &["path", "field"]), ["dbt/models/power.sql reading.watts"]);
    assert_eq!(
        rows(&json["findings"][0], "related", &["path"]),
        ["meters/send.py", "sink/run.py", "dbt/models/base.sql"]
    );
}

fn impact_follows_one_key_to_a_frame() {
    let json = Estate::new(CHAIN).run(&["impact", "topic:readings", "watts", "--format", "json"]).json();
    let stages = json["dependents"].as_array().unwrap();
    let fields = Vec::from_iter(stages.iter().map(|stage| stage["fields"][0].as_str().unwrap()));
    assert_eq!(fields, ["watts", "body.watts", "reading.watts", "load"]);
    assert_eq!(
        Vec::from_iter(stages.iter().flat_map(|stage| rows(stage, "reads", &["path", "line", "field"]))),
        ["dbt/models/power.sql 2 reading.watts", "lab/peaks.py 5 load"]
    );
}

fn a_type_that_a_migration_in_python_changes_is_listed() {
    let revision = |id: &str, parent: &str, step: &str| {
        format!(
            "import sqlalchemy as sa\nfrom alembic import op\nrevision = '{id}'\ndown_revision = {parent}\ndef upgrade():\n    op.{step}\n"
        )
    };
    let estate = Estate::new([
        ("db/versions/a.py", revision("a", "None", "create_table('visits', sa.Column('hits', sa.BigInteger))")),
        ("reports/hits.sql", "SELECT hits FROM visits;\n".to_owned()),
    ]);
    estate.git(&["init", "-q", "-b", "main"]);
    estate.commit();
    estate.write("db/versions/b.py", revision("b", "'a'", "alter_column('visits', 'hits', type_=sa.SmallInteger())"));
    let diff = estate.run(&["diff", "--base", "main", "--format", "json"]).json();
    assert_eq!(
        rows(&diff["contracts"][0], "retyped", &["field", "from", "to", "narrowing"]),
        ["hits bigint smallint true"]
    );
}
