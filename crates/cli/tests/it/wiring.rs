//! Deployment files that cannot be read, the secrets in them, and the proofs of the seams that files define.

use libtest_mimic::Trial;

use crate::estate::{CONSUMER, Estate, rows};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        a_deployment_file_that_cannot_be_read_is_named,
        a_deployment_file_is_read_as_windows_saves_it,
        no_secret_is_printed_or_recorded,
        an_edit_to_a_deployment_file_is_seen_through_the_cache,
        a_changelog_is_mutated_by_one_more_changeset,
        a_change_to_a_schema_of_terraforms_is_ratcheted,
        terraform_that_multiplies_itself_ends_in_unknown,
    ]
}

const SENDER: (&str, &str) = (
    "shop/tell.py",
    "import json, os\nfrom kafka import KafkaProducer\n\nKafkaProducer().send(os.environ['OUT'], json.dumps({'sum': 1}))\n",
);

fn a_deployment_file_that_cannot_be_read_is_named() {
    for (path, text, why) in [
        ("compose.yaml", "services:\n  shop: [\n", "not YAML"),
        ("main.tf", "resource \"aws_sqs_queue\" \"a\" {\n  name =\n", "not HCL"),
        ("serverless.yml", "service: a\nfunctions: {\n", "not YAML"),
        ("k8s/a.yaml", "apiVersion: v1\nspec:\n  env:\n    - value: {{ topic }}\n", "is a template"),
        ("chart/templates/a.yaml", "apiVersion: v1\nspec:\n  env:\n  {{- toYaml .Values.env }}\n", "is a template"),
        ("cdc.json", "{\"connector.class\": \"io.debezium.connector.mysql.MySqlConnector\",}", "not JSON"),
    ] {
        Estate::new([CONSUMER, SENDER, (path, text)]).run(&[]).assert(0, &["Could not be read", path, why]);
    }
}

fn a_deployment_file_is_read_as_windows_saves_it() {
    let text = "\u{feff}services:\r\n  shop:\r\n    build: shop\r\n    environment: {OUT: orders}\r\n";
    for bytes in [Vec::from(text), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let estate = Estate::new([CONSUMER, SENDER]);
        estate.write("compose.yaml", bytes);
        estate.run(&[]).assert(1, &["missing-key", "shop/tell.py"]);
    }
}

fn no_secret_is_printed_or_recorded() {
    let connector = r#"{"config": {"connector.class": "io.debezium.connector.postgresql.PostgresConnector", "database.password": "hunter2", "topic.prefix": "cdc", "value.converter": "JsonConverter"}}"#;
    let reader = "import json, os, redis\nfrom kafka import KafkaConsumer\n\n\
        for one in KafkaConsumer('cdc.public.orders', os.environ['API_TOKEN'], os.environ['IN'], os.environ['BUS']):\n    \
        print(json.loads(one.value)['after'])\n";
    let compose = "services:\n  shop:\n    build: shop\n    \
        environment: {API_TOKEN: hunter2, IN: '${DB_PASSWORD:-hunter2}', BUS: 'amqp://a:hunter2@bus', OUT: orders}\n";
    let estate = Estate::adopted([
        ("db/migrations/1.sql", "CREATE TABLE orders (id int);\n"),
        ("cdc.json", connector),
        ("shop/read.py", reader),
        ("compose.yaml", compose),
        ("other/compose.yaml", "services:\n  a: {environment: {X: hunter2: [}\n"),
        ("main.tf", "locals {\n  a = hunter2 hunter2\n}\n"),
        SENDER,
    ]);
    for arguments in [
        &["check", "--unknown"][..],
        &["check", "--format", "json", "--reads"],
        &["impact", "topic:orders"],
        &["impact", "topic:cdc.public.orders"],
        &["prove", "--all"],
        &["report", "--out", "page.html"],
    ] {
        let run = estate.run(arguments);
        assert!(
            run.status < 2 && !run.out.contains("hunter2") && !run.err.contains("hunter2"),
            "{}{}",
            run.out,
            run.err
        );
    }
    assert!(!estate.read("page.html").contains("hunter2"));
    assert!(estate.files("ledger").values().all(|text| !text.contains("hunter2")));
}

fn an_edit_to_a_deployment_file_is_seen_through_the_cache() {
    let compose = "services:\n  shop: {build: shop, environment: {OUT: orders}}\n";
    let estate = Estate::new([CONSUMER, SENDER, ("compose.yaml", compose)]);
    assert_eq!(rows(&estate.check().json(), "reads", &["field", "verdict"]), ["total broken"]);
    estate.replace("compose.yaml", "orders", "refunds");
    assert_eq!(rows(&estate.check().json(), "reads", &["field", "verdict"]), ["total unknown"]);
}

fn a_changelog_is_mutated_by_one_more_changeset() {
    let set = r#"{"changeSet": {"id": "1", "author": "a", "changes": [
        {"createTable": {"tableName": "orders", "columns": [{"column": {"name": "total", "type": "int"}}]}},
        {"addNotNullConstraint": {"tableName": "orders", "columnName": "total"}}]}}"#;
    let xml = "<databaseChangeLog><changeSet id=\"1\" author=\"a\"><createTable tableName=\"orders\">\
        <column name=\"total\" type=\"int\"/></createTable></changeSet></databaseChangeLog>";
    for (path, text) in [
        ("db/changelog.yaml", format!("databaseChangeLog:\n  - {set}\n")),
        ("db/changelog.json", format!("{{\"databaseChangeLog\": [{set}]}}")),
        ("db/changelog.xml", xml.to_owned()),
    ] {
        let estate = Estate::new([(path, &*text), ("reports/q.sql", "SELECT total FROM orders;\n")]);
        estate.run(&["prove"]).assert(0, &["1 caught, 0 survived, 0 ineligible, 0 unviable"]);
    }
}

fn a_change_to_a_schema_of_terraforms_is_ratcheted() {
    let table = "resource \"google_bigquery_table\" \"a\" {\n  dataset_id = \"shop\"\n  table_id = \"orders\"\n  \
        schema = file(\"orders.json\")\n}\n";
    let estate = Estate::adopted([
        ("infra/main.tf", table),
        ("infra/orders.json", r#"[{"name": "total", "type": "INTEGER"}]"#),
        ("reports/q.sql", "SELECT total FROM shop.orders;\n"),
    ]);
    estate.replace("infra/orders.json", "total", "sum");
    estate.run(&["ratchet"]).assert(1, &["reports/q.sql", "total"]);
    let diff = estate.run(&["diff", "--base", "HEAD"]);
    assert!(diff.out.contains("shop.orders") && diff.out.contains("total"), "{}{}", diff.out, diff.err);
}

fn terraform_that_multiplies_itself_ends_in_unknown() {
    let doubled: Vec<String> =
        (1..60).map(|at| format!("  a{at} = \"${{local.a{0}}}${{local.a{0}}}\"\n", at - 1)).collect();
    let text = format!(
        "locals {{\n  a0 = \"x\"\n  own = local.own\n{}}}\nmodule \"again\" {{\n  source = \"./\"\n}}\n\
         resource \"google_bigquery_table\" \"a\" {{\n  dataset_id = \"shop\"\n  table_id = \"orders\"\n  \
         schema = \"${{local.a59}}${{local.own}}\"\n}}\n",
        doubled.concat()
    );
    let estate = Estate::new([("main.tf", &*text), ("reports/q.sql", "SELECT total FROM shop.orders;\n")]);
    assert_eq!(rows(&estate.check().json(), "reads", &["field", "verdict"]), ["total unknown"]);
}
