//! The HTML report, in a real browser.

use libtest_mimic::Trial;
use serde_json::json;

use crate::browser::{self, Browser};
use crate::estate::{CONSUMER, Estate, LEGACY, MAILER, PRODUCER, READER, RENAME, SCHEMA};
use crate::hostile;

pub fn trials() -> Vec<Trial> {
    let trials = crate::trials![
        the_first_screen_answers_the_review,
        the_table_searches_sorts_and_filters,
        a_seam_opens_down_to_its_code_and_its_mutant,
        it_fits_a_phone_a_dark_room_and_a_slide,
        names_stay_text_in_every_view,
        a_large_estate_is_drawn_a_part_at_a_time,
        nothing_decided_does_not_look_fine,
    ];
    crate::needing("Chromium, on PATH or in SEAMCHECK_TEST_CHROMIUM", browser::program().is_some(), trials)
}

pub const VIEWS: [&str; 11] =
    ["targets", "rows", "map", "seams", "broken", "blind", "waivers", "moved", "owners", "steps", "overview"];

/// Its ledger has two commits, and since `main` one seam has risen, and another has fallen under a waiver.
pub fn shop() -> Estate {
    let config = "repository = 'https://code.invalid/acme/shop.git'\n";
    let owners = ("CODEOWNERS", "billing/ @payments\ncrm/ @growth\n");
    let outside = ("crm/outside.sql", "SELECT a FROM vendor.people;\nSELECT b FROM vendor.places;\n");
    let blind = ("crm/run.py", "import psycopg2\n\ndef run(text):\n    psycopg2.connect().cursor().execute(text)\n");
    let estate = Estate::adopted([
        SCHEMA,
        READER,
        LEGACY,
        MAILER,
        PRODUCER,
        CONSUMER,
        outside,
        blind,
        owners,
        ("seams.toml", config),
    ]);
    estate.remove(LEGACY.0);
    estate.run(&["record"]).assert(0, &["Updated"]);
    estate.write("crm/phone.sql", "SELECT phone FROM users;\n");
    let waiver = std::fs::read_to_string(
        crate::estate::repository().join("tests/ledgers/format-1/waivers/front_office-49eea402.seams"),
    );
    estate.write("ledger/waivers/front_office-49eea402.seams", waiver.unwrap());
    estate.commit();
    estate
}

pub fn opened(estate: &Estate, arguments: &[&str]) -> Browser {
    estate.run(&[&["report", "--out", "page.html"], arguments].concat()).assert(0, &["Wrote page.html"]);
    Browser::open(&estate.path("page.html"))
}

fn the_first_screen_answers_the_review() {
    let estate = shop();
    let mut page = opened(&estate, &["--since", "main", "--as-of", "2999-01-01"]);
    page.assert_shows(
        ".standing",
        &["2 of 5 seams are resolved", "Instrumented 1 of 5", "Discovered 2 of 5", "3 unknown", "1 blind spot"],
    );
    page.assert_shows(
        ".panel:nth-child(1)",
        &["since main", "table:public.users ▼ fell", "table:public.orders ▲ rose"],
    );
    page.assert_shows(".panel:nth-child(2)", &["1 error, 0 warnings", "no column phone", "1 waiver expired"]);
    assert_eq!(page.texts(".panel:nth-child(3) li"), ["@growth 3 left of 3"]);
    let steps = ["Add the definitions of the tables in vendor 2 seams", "Fix the broken reads in crm 1 seam"];
    assert_eq!(page.texts(".panel:nth-child(4) li"), steps);
    assert_eq!(page.eval("document.querySelector('.slide').getBoundingClientRect().bottom <= innerHeight"), true);
    assert_eq!(
        page.eval("[...document.querySelectorAll('.chart g > title')].map(e => e.textContent.split(': ')[1])"),
        json!(vec!["2 resolved, 1 instrumented, 2 discovered"; 3])
    );
    page.follow(".panel a", "tables in vendor");
    assert_eq!(page.texts("tbody td:first-child"), ["table:vendor.people", "table:vendor.places"]);
    page.follow("nav a", "Blind spots");
    page.assert_shows("main", &["crm/run.py:4", "nothing here defines or writes the seam"]);
    page.follow("nav a", "Waivers");
    page.assert_shows("tbody", &["31 Jan 2030", "expired"]);
}

fn the_table_searches_sorts_and_filters() {
    let estate = shop();
    let mut page = opened(&estate, &[]);
    let names = |page: &mut Browser| page.texts("tbody td:first-child");
    // By the keyboard alone: to the search box, a field's name, and on to that field.
    page.press("/EMAIL");
    assert_eq!(names(&mut page), ["table:public.users"]);
    page.press(&"\t".repeat(6));
    page.navigate(|page| page.press("\r"));
    page.assert_shows("main", &["table:public.users", "Lineage of email"]);
    page.navigate(|page| _ = page.eval("history.back()"));
    assert_eq!((page.eval("document.querySelector('input').value"), names(&mut page).len()), (json!("EMAIL"), 1));

    page.go("seams");
    page.click("th button", "Seam");
    page.click("th button", "Seam");
    assert_eq!(names(&mut page)[..2], ["topic:orders", "table:vendor.places"]);
    page.eval("document.querySelector('[name=rung]').focus()");
    page.press("r");
    assert_eq!(page.eval("location.hash"), "#seams?sort=-name&rung=resolved");
    page.load("Page.reload", json!({}));
    assert_eq!(names(&mut page), ["topic:orders", "table:public.orders"]);
    page.go("seams?owner=%40growth&show=broken");
    assert_eq!(
        page.texts("tbody tr"),
        ["table:public.users instrumented Fix the broken reads in crm db/migrations crm @growth 2 1 ✕ 1 0"]
    );
    page.go("seams?owner=nobody&sort=constructor&page=-3");
    page.assert_shows("[role=status]", &["0 of 5 seams"]);
}

fn a_seam_opens_down_to_its_code_and_its_mutant() {
    let estate = shop();
    let mut page = opened(&estate, &[]);
    page.follow("nav a", "Map");
    page.follow(".node", "billing");
    page.follow(".map a:has(.link)", "db/migrations → billing");
    page.follow("td a", "table:public.orders");
    assert_eq!(page.texts(".matrix tr"), ["Field billing", "id ✓ 1", "amount ✓ 1"]);
    page.click(".matrix button", "amount");
    page.load("Page.reload", json!({}));
    page.assert_shows(".detail", &["Read by billing", "SELECT id, amount FROM orders"]);
    assert_eq!(page.texts(".detail mark"), ["amount", "amount"]);
    let link =
        format!("https://code.invalid/acme/shop/blob/{}/billing/totals.py#L2", estate.git(&["rev-parse", "HEAD"]));
    assert_eq!(page.eval("[...document.querySelectorAll('.detail a')].at(-1).href"), link);
    page.assert_shows("article", &["A trial break", "+ ALTER TABLE", "The check caught it"]);
    page.go("seam?name=table:gone");
    page.assert_shows("h1", &["no such seam"]);
}

fn it_fits_a_phone_a_dark_room_and_a_slide() {
    let estate = shop();
    let mut page = opened(&estate, &["--since", "main"]);
    let pdf = |page: &mut Browser, range: &str| {
        page.call("Page.printToPDF", json!({"preferCSSPageSize": true, "pageRanges": range}))["data"]
            .as_str()
            .unwrap()
            .len()
    };
    // The overview is one slide and the trend another, so there is nothing past the second.
    assert!(pdf(&mut page, "1") < pdf(&mut page, "1-2") && pdf(&mut page, "1-2") == pdf(&mut page, "1-9"));
    let is_dark =
        |page: &mut Browser| page.eval("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 60");
    page.call("Emulation.setEmulatedMedia", json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]}));
    assert_eq!(is_dark(&mut page), true);
    page.click("button", "Light / dark");
    assert_eq!(is_dark(&mut page), false);
    page.resize(360, 740);
    for view in VIEWS.into_iter().chain(["seam?name=table:public.users", "map?at=crm"]) {
        page.go(view);
        assert_eq!(page.eval("document.documentElement.scrollWidth <= innerWidth"), true, "{view}");
    }
}

fn names_stay_text_in_every_view() {
    let estate = hostile::estate();
    let title = "</title><script>alert(4)</script>";
    let mut page =
        opened(&estate, &["--since", "main", "--title", title, "--repository", "https://code.invalid/a\"><i>"]);
    let mut seen = String::new();
    let mut look = |page: &mut Browser| {
        let made = "document.querySelectorAll('img, i, [onerror], [onload], a[href^=javascript], script').length";
        assert_eq!(page.eval(made), 2, "only the page's own two scripts");
        seen += &page.texts("body").concat();
    };
    for view in VIEWS {
        page.go(view);
        look(&mut page);
    }
    for (view, selector, name) in
        [("seams", "td a", "<b>t"), ("seams", "td a", hostile::TOPIC), ("map", ".node", hostile::COMPONENT)]
    {
        page.go(view);
        page.follow(selector, name);
        page.assert_shows("h1", &[name]);
        look(&mut page);
    }
    for name in [title, hostile::COLUMN, hostile::OWNER, hostile::READER, "</pre><svg onload=alert(3)>"] {
        assert!(seen.contains(name), "no {name} in {seen}");
    }
}

fn a_large_estate_is_drawn_a_part_at_a_time() {
    // A hundred components, each of which reads a table of each of five others, and 99 from outside.
    let estate = Estate::new([RENAME; 0]);
    for own in 0..100 {
        let others = (1..=5).map(|step| format!("SELECT id FROM t{};\n", (own + step * step) % 100));
        let outside = (0..99).map(|index| format!("SELECT id FROM raw.r{own}_{index};\n"));
        estate.write(format!("c{own}/read.sql"), others.chain(outside).collect::<String>());
        estate.write(format!("c{own}/schema.sql"), format!("CREATE TABLE t{own} (id integer);\n"));
    }
    let mut page = opened(&estate, &[]);
    page.assert_shows("h1", &["of 10,000 seams"]);
    for view in VIEWS {
        page.go(view);
        assert_eq!(page.eval("document.querySelectorAll('*').length < 2000"), true, "{view}");
    }
    page.press("/r42_7");
    page.assert_shows("[role=status]", &["11 of 10,000 seams"]);
    page.go("seams?sort=name&page=99");
    page.click(".controls button", "Next");
    page.assert_shows("[role=status]", &["showing 9,901 to 10,000"]);
    let overlaps = "(boxes => boxes.some((a, i) => boxes.slice(0, i).some(b => a.x == b.x && Math.abs(a.y - b.y) < a.height)))\
                    ([...document.querySelectorAll('.node rect')].map(e => e.getBoundingClientRect()))";
    for (view, links) in [("map", 40), ("map?at=c7", 11), ("map?at=(outside the estate)", 100)] {
        page.go(view);
        assert_eq!((page.texts(".map .link").len(), page.eval(overlaps)), (links, json!(false)), "{view}");
    }
}

fn nothing_decided_does_not_look_fine() {
    let estate = Estate::new([("a.sql", "SELECT name FROM elsewhere.people;\n")]);
    let mut page = opened(&estate, &[]);
    page.assert_shows(
        "main",
        &["0 of 1 seam", "No read could be decided", "No earlier revision", "There is no ledger yet"],
    );
    VIEWS.into_iter().for_each(|view| page.go(view));
    estate.write("a.sql", "SELECT 1;\n");
    let mut page = opened(&estate, &[]);
    page.assert_shows("main", &["No seam has a reader that could be found"]);
    VIEWS.into_iter().for_each(|view| page.go(view));
}
