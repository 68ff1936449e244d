//! The page as a lead steers by it: targets, owners, lineage and the trend, at three widths and in print.

use libtest_mimic::Trial;
use serde_json::json;

use crate::browser::{self, Browser};
use crate::estate::{Estate, ORDERS, READER, RENAME};
use crate::page::{VIEWS, opened, shop};

pub fn trials() -> Vec<Trial> {
    let trials = crate::trials![
        a_field_reaches_what_impact_says,
        a_lineage_is_drawn_from_its_origin_to_its_dashboard,
        every_read_and_every_dependent_can_be_reached,
        a_count_is_the_length_of_the_list_that_it_opens,
        targets_go_by_the_commit_and_open_their_rows,
        the_trend_has_waivers_losses_and_today,
        it_is_legible_at_three_widths_and_in_print,
        a_gated_seam_is_given_its_own_step,
        each_code_host_gets_its_own_links,
    ];
    crate::needing("Chromium, on PATH or in SEAMCHECK_TEST_CHROMIUM", browser::program().is_some(), trials)
}

const PLAN: &str = "[tiers]\ncore = ['table:public.*']\n[[targets]]\ntier = 'core'\nby = 2001-01-01\n\
                    [[targets]]\nowner = '@payments'\n[[targets]]\nshare = 0.5\nby = 2999-01-01\n";

fn planned() -> Estate {
    let estate = shop();
    estate.write("seams.toml", estate.read("seams.toml") + PLAN);
    estate.commit();
    estate
}

fn example(arguments: &[&str]) -> crate::estate::Run {
    crate::estate::Run::of(
        std::process::Command::new(crate::estate::BINARY).current_dir(crate::estate::repository()).args(arguments),
    )
}

/// The seams and their fields, as the page has them.
const FIELDS: &str = "JSON.parse(document.getElementById('data').textContent).seams\
                      .flatMap(seam => seam.fields.filter(f => f[0] && f[2].length).map(f => [seam.name, f[0]]))";

fn a_field_reaches_what_impact_says() {
    let estate = crate::owners::warehouse();
    estate.write("example.html", example(&["report", "--out", "-"]).out);
    let of_estate = |arguments: &[&str]| estate.run(arguments);
    type Runner<'a> = &'a dyn Fn(&[&str]) -> crate::estate::Run;
    let runs: [(Browser, Runner, usize); 2] =
        [(opened(&estate, &[]), &of_estate, 1), (Browser::open(&estate.path("example.html")), &example, 5)];
    for (mut page, run, every) in runs {
        let fields: Vec<(String, String)> = serde_json::from_value(page.eval(FIELDS)).unwrap();
        assert!(fields.len() > 5 * every, "{fields:?}");
        for (seam, field) in fields.iter().step_by(every) {
            page.go(&format!("seam?name={seam}&field={field}"));
            let said = run(&["impact", seam, field]).out;
            let said = said.lines().skip_while(|line| !line.contains(" dependent read")).take(2);
            let said: Vec<&str> =
                said.filter(|line| line.contains("dependent read") || line.starts_with("Owners")).collect();
            assert_eq!(
                page.texts(".reach")[0].trim_end_matches('.'),
                said.join(" ").trim_end_matches('.'),
                "{seam} {field}"
            );
        }
    }
}

fn a_lineage_is_drawn_from_its_origin_to_its_dashboard() {
    let mut page = opened(&crate::owners::warehouse(), &[]);
    page.press("/total");
    page.follow(".found", ".base");
    page.assert_shows(".detail", &["It is passed on whole: 2 dependent reads in 1 component"]);
    let boxes = page.eval("[...document.querySelectorAll('.box')].map(e => [...e.querySelectorAll('text')].slice(0, 2).map(t => t.textContent).join(': '))");
    let expected = [
        "raw_orders: total",
        "base: total",
        "wide: total",
        "large: all of its rows",
        "mart: amount",
        "tally: all of its rows",
        "board: dashboard",
    ];
    assert_eq!(boxes, json!(expected));
    assert_eq!(page.texts(".wire").len(), 6);
    page.assert_shows(".flow", &["It comes from total of table:raw.raw_orders", "board (Insights)"]);
    page.follow(".box", "amount");
    page.assert_shows(".flow h2", &["Lineage of amount"]);
}

fn every_read_and_every_dependent_can_be_reached() {
    let many = "SELECT id FROM orders;\n".repeat(9);
    let mut page =
        opened(&Estate::new([ORDERS, ("crm/a.sql", &*many), ("audit/a.sql", "SELECT count(*) FROM orders;\n")]), &[]);
    page.go("seam?name=table:public.orders&field=id");
    page.click(".detail button", "Show more (5 left)");
    assert_eq!(page.texts(".detail .verdict").len(), 9);
    page.go("map");
    page.follow(".row a", "db/migrations → audit");
    page.assert_shows("tbody", &["table:public.orders", "names no field"]);
}

fn a_count_is_the_length_of_the_list_that_it_opens() {
    let estate = planned();
    estate.write("crm/more.sql", "SELECT c FROM other.things;\n");
    estate.write("billing/more.sql", "SELECT c FROM vendor.people;\nSELECT id FROM users;\n");
    let mut page = opened(&estate, &[]);
    // Each link to the table of seams, with the first number in it or beside it.
    let links = "[...document.querySelectorAll('main a[href^=\"#seams?\"]')].map(a => [a.hash.slice(1), \
                 (/\\d+/.exec(a.textContent) ?? /\\d+/.exec(a.closest('li, .row')?.querySelector('.count').textContent))?.[0]])\
                 .filter(([, count]) => count)";
    let mut seen = 0;
    for view in ["overview", "owners", "steps"] {
        page.go(view);
        for (address, count) in serde_json::from_value::<Vec<(String, String)>>(page.eval(links)).unwrap() {
            page.go(&address);
            assert_eq!(page.texts(".seams tbody tr").len().to_string(), count, "{address}, from {view}");
            seen += 1;
        }
    }
    assert!(seen > 30, "{seen}");
    page.go("overview");
    let across = page.texts("a[href='#rows']")[0].clone();
    page.follow("a", &across);
    assert!(across.contains(&format!("of {} rows", page.texts(".row").len())), "{across}");
}

fn targets_go_by_the_commit_and_open_their_rows() {
    let estate = planned();
    let mut page = opened(&estate, &[]);
    page.assert_shows(".slide", &["Targets: 1 late, 1 open, 1 met"]);
    page.assert_shows(
        ".targets li:first-child",
        &["late", "core: 100% resolved by 1 Jan 2001", "1 to go", "1 of 2 rows"],
    );
    page.follow(".targets a", "1 of 2 rows");
    page.assert_shows("main", &["1 below resolved", "table:public.users", "@growth", "Fix the broken reads in crm"]);
    assert_eq!(page.texts(".row").len(), 2);
    page.go("seams?tier=core");
    assert_eq!(page.texts("td.is-name"), ["table:public.users core", "table:public.orders core"]);
    let mut amend = estate.command("git", "");
    amend.env("GIT_COMMITTER_DATE", "2001-01-01T12:00:00Z").args(["commit", "-q", "--amend", "-m", "early"]);
    assert!(amend.status().unwrap().success());
    opened(&estate, &[]).assert_shows(".slide", &["Targets: 2 open, 1 met", "0 days left"]);
}

fn the_trend_has_waivers_losses_and_today() {
    let estate = shop();
    estate.write(RENAME.0, RENAME.1);
    let mut page = opened(&estate, &[]);
    let points = page.eval(
        "[...document.querySelectorAll('.chart > g')].map(g => [...g.children].map(e => e.textContent).join(' '))",
    );
    let points: Vec<String> = serde_json::from_value(points).unwrap();
    assert!(points[1].contains("2 resolved, 1 instrumented") && points[1].contains("1 waiver"), "{points:#?}");
    assert!(
        points[2].starts_with("Today’s sources: 1 resolved, 2 instrumented") && points[2].contains("2 losses"),
        "{points:#?}"
    );
    estate.run(&["ratchet"]).assert(1, &["2 losses."]);
    page.follow(".alarm a", "2 losses against the ledger");
    page.assert_shows("main", &["2 losses that no waiver covers", "new broken read of amount"]);
}

fn it_is_legible_at_three_widths_and_in_print() {
    let estate = planned();
    estate.write("README.md", "# Acme shop\n");
    estate.replace("seams.toml", "repository = ", "# ");
    let mut page = opened(&estate, &[]);
    assert!(page.eval("document.title").as_str().unwrap().starts_with("Acme shop: "));
    // No table scrolls sideways, and no word of one is squeezed into pieces.
    let is_legible = "[...document.querySelectorAll('.scrolls:has(> table.cards)')].every(e => e.scrollWidth <= e.clientWidth) \
                      && [...document.querySelectorAll('td.is-owners, td.is-name, td.is-rung')].every(e => e.offsetHeight < 64 && e.innerText)\
                      && document.documentElement.scrollWidth <= innerWidth";
    for width in [1440, 1024, 360] {
        page.resize(width, 800);
        for view in VIEWS.into_iter().chain(["seam?name=table:public.users&field=email", "map?at=crm", "rows?target=1"])
        {
            page.go(view);
            assert_eq!(page.eval(is_legible), true, "{view} at {width}");
        }
    }
    page.go("seams");
    page.assert_shows("tbody tr", &["table:public.users", "@growth"]);
    page.click("button", "Light / dark");
    page.load("Page.reload", json!({}));
    assert_eq!(page.eval("document.documentElement.dataset.theme"), "dark");
    page.go("overview");
    page.resize(1280, 720);
    let mut pdf = |range: &str| {
        page.call("Page.printToPDF", json!({"preferCSSPageSize": true, "pageRanges": range}))["data"]
            .as_str()
            .unwrap()
            .len()
    };
    assert_eq!(pdf("1-2"), pdf("1-9"), "a slide with its targets, and the trend");
    page.call("Emulation.setEmulatedMedia", json!({"media": "print"}));
    let printed = page.texts("body").concat();
    assert!(
        printed.contains("Acme shop") && printed.contains("Targets") && !printed.contains("seamcheck "),
        "{printed}"
    );
}

fn a_gated_seam_is_given_its_own_step() {
    let estate = Estate::new([("example.html", example(&["report", "--out", "-"]).out)]);
    let mut page = Browser::open(&estate.path("example.html"));
    page.go("seams?q=partner.transfers");
    page.assert_shows("tbody tr", &["instrumented", "Add the definitions of the tables in partner"]);
}

fn each_code_host_gets_its_own_links() {
    let estate = Estate::adopted([ORDERS, ("billing/a b#.py", READER.1)]);
    let commit = estate.git(&["rev-parse", "HEAD"]);
    for (repository, link) in [
        ("https://github.com/acme/shop.git", "https://github.com/acme/shop/blob/@/billing/a%20b%23.py#L2"),
        ("https://gitlab.com/acme/data/shop/", "https://gitlab.com/acme/data/shop/-/blob/@/billing/a%20b%23.py#L2"),
        ("https://bitbucket.org/acme/shop", "https://bitbucket.org/acme/shop/src/@/billing/a%20b%23.py#lines-2"),
        ("https://codeberg.org/acme/shop", "https://codeberg.org/acme/shop/src/commit/@/billing/a%20b%23.py#L2"),
        ("https://code.invalid/?p={path}&v={commit}&l={line}", "https://code.invalid/?p=billing/a%20b%23.py&v=@&l=2"),
    ] {
        let mut page = opened(&estate, &["--repository", repository]);
        page.go("seam?name=table:public.orders&field=amount");
        assert_eq!(
            page.eval("[...document.querySelectorAll('.detail a.place')].at(-1).href"),
            link.replace('@', &commit)
        );
    }
}
