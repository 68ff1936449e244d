//! Who answers for a row: CODEOWNERS on each host, dbt's metadata, and exposures.

use libtest_mimic::Trial;

use crate::estate::{Estate, ORDERS, rows};

const READ: &str = "SELECT id FROM orders;\n";

/// A name, where the file is, its text, and the owners of `app/billing/tax.sql`.
const FILES: [(&str, &str, &str, &str); 11] = [
    ("the last line wins", "CODEOWNERS", "* @all\n*.sql @sql @dba\n", "@dba @sql"),
    ("a line with no owner takes them away", "CODEOWNERS", "* @all\n/app/billing/\n", ""),
    ("on GitHub a path with a slash starts at the top", "CODEOWNERS", "* @all\nbilling/tax.sql @tax\n", "@all"),
    ("on GitLab it is found anywhere", ".gitlab/CODEOWNERS", "* @all\nbilling/tax.sql @tax\n", "@tax"),
    ("on GitLab a first slash ties it", ".gitlab/CODEOWNERS", "* @all\n/billing/ @tax\n", "@all"),
    (
        "each section has its say",
        "CODEOWNERS",
        "* @all\n[Data]\n*.sql @sql\n^[Money][2]\nbilling/ @pay\n",
        "@all @pay @sql",
    ),
    ("a section has default owners", "CODEOWNERS", "[Data][2] @sql @dba\n*.sql\n[Docs] @docs\n*.md\n", "@dba @sql"),
    (
        "sections of one name are one",
        "CODEOWNERS",
        "[Data]\n*.sql @old\n[Other]\n*.md @docs\n[DATA]\n*.sql @new\n",
        "@new",
    ),
    ("an exclusion holds for its section", "CODEOWNERS", "[A]\n* @all\n!tax.sql\n*.sql @sql\n[B]\n* @b\n", "@b"),
    ("a class of letters is no section", "CODEOWNERS", "* @all\n[Tt]ax.sql @tax\n", "@tax"),
    ("an address is an owner", "CODEOWNERS", "* tax@example.com @all # since May\r\n", "@all tax@example.com"),
];

pub fn trials() -> Vec<Trial> {
    let files = FILES.map(|(name, path, text, expected)| {
        crate::trial(&format!("owners::{name}"), move || {
            assert_eq!(
                owners(&Estate::new([ORDERS, ("app/billing/tax.sql", READ), (path, text)])),
                [format!("app {expected}")]
            );
        })
    });
    let others = crate::trials![
        a_team_has_only_the_rows_that_its_files_read,
        a_model_has_each_owner_that_its_meta_lists,
        an_exposure_depends_on_its_models_and_its_sources,
    ];
    files.into_iter().chain(others).collect()
}

fn owners(estate: &Estate) -> Vec<String> {
    let all = rows(&estate.run(&["status", "--format", "json"]).json(), "ladder", &["component", "owners"]);
    all.iter().map(|row| row.replace(['[', ']', '"'], "").replace(',', " ")).collect()
}

fn a_team_has_only_the_rows_that_its_files_read() {
    let files = [("billing/tax.sql", READ), ("billing/fx.sql", "SELECT rate FROM vendor.rates;")];
    let estate = Estate::new([ORDERS, files[0], files[1], ("CODEOWNERS", "/billing/tax.sql @tax @finance\n")]);
    assert_eq!(owners(&estate), ["billing @finance @tax", "billing "]);
    for owner in ["@tax", "@FINANCE", "@tax @finance"] {
        let status = estate.run(&["status", "--owner", owner, "--format", "json"]).json();
        assert_eq!(rows(&status, "ladder", &["seam"]), ["table:public.orders"]);
    }
    estate.run(&["status", "--owner", "tax"]).assert_refused(&["did you mean `@tax`?"]);
}

pub fn warehouse() -> Estate {
    let properties = "sources:\n  - name: raw\n    tables: [{name: orders, identifier: raw_orders}]\n\
        models:\n  - name: mart\n    config: {meta: {owner: [Data Platform, '@growth']}}\n\
        exposures:\n  - name: board\n    type: dashboard\n    owner: {name: Insights}\n    depends_on: [\"ref('w', 'mart')\"]\n  \
        - name: audit\n    type: notebook\n    owner: {email: audit@example.com}\n    depends_on:\n      - source(\"raw\", \"orders\")\n  \
        - name: retired\n    config: {enabled: false}\n    depends_on: [ref('mart')]\n";
    Estate::new([
        ("w/dbt_project.yml", "name: w\nprofile: w\n"),
        ("w/models/staging/base.sql", "select id, total, note from {{ source('raw', 'orders') }}\n"),
        ("w/models/middle/wide.sql", "select * from {{ ref('base') }}\n"),
        ("w/models/marts/mart.sql", "select id, total as amount from {{ ref('wide') }}\n"),
        ("w/models/marts/large.sql", "select id from {{ ref('wide') }} where total > 9\n"),
        ("w/models/marts/tally.sql", "select count(*) as n from {{ ref('large') }}\n"),
        ("w/models/marts/properties.yml", properties),
    ])
}

fn a_model_has_each_owner_that_its_meta_lists() {
    for owner in ["Data Platform", "@growth"] {
        let status = warehouse().run(&["status", "--owner", owner, "--format", "json"]).json();
        assert_eq!(
            rows(&status, "ladder", &["component", "owners"]),
            ["w/models/marts [\"@growth\",\"Data Platform\"]"]
        );
    }
}

fn an_exposure_depends_on_its_models_and_its_sources() {
    let estate = warehouse();
    let exposures = |target: &[&str]| {
        rows(
            &estate.run(&[&["impact", "--format", "json"], target].concat()).json(),
            "exposures",
            &["name", "type", "owner"],
        )
    };
    assert_eq!(exposures(&["base", "total"]), ["board dashboard Insights"]);
    assert_eq!(exposures(&["base", "note"]), [""; 0]);
    assert_eq!(exposures(&["raw_orders"]), ["board dashboard Insights", "audit notebook audit@example.com"]);
    estate
        .run(&["impact", "base", "total"])
        .assert(0, &["properties.yml:8  dashboard board (Insights)", "and 1 exposure.", "Insights\n"]);
    let unread = estate.run(&["impact", "--unread"]);
    assert!(unread.out.contains("tally: n") && !unread.out.contains("amount"), "{}", unread.out);
}
