//! Seeded soups of the pieces that our own parsers care about. None may make the analysis fail, or place a read
//! outside its file or inside a character.

use std::sync::Arc;

use fastrand::Rng;
use libtest_mimic::Trial;
use seamcheck_analysis::{Analysis, Settings};
use seamcheck_model::{Dialect, Sources};

use crate::estate::ORDERS;
use crate::oracle::rounds;

pub fn trials() -> Vec<Trial> {
    crate::trials![
        sql_of_any_shape_is_split,
        placeholders_of_any_shape_are_filled,
        strings_of_any_shape_are_decoded,
        yaml_of_any_shape_is_read
    ]
}

const SQL: &str = "select¦from¦where¦orders¦id¦amount¦as¦with¦insert into¦values¦update¦set¦create¦table¦view¦or replace¦alter¦\
    add¦drop¦rename¦to¦function¦procedure¦trigger¦returns¦language plpgsql¦begin¦end¦case¦when¦then¦if¦loop¦for¦in¦declare¦do¦\
    execute¦format¦copy¦stdin¦\\.¦\\gexec¦\\¦go¦union¦join¦on¦using¦conflict¦into¦like¦array¦struct¦unnest¦(¦(¦)¦)¦[¦]¦,¦,¦;¦;¦.¦\
    *¦<¦>¦=¦::¦:¦'¦''¦\"¦`¦e'¦r'''¦$$¦$a$¦$1¦--¦/*¦*/¦#¦//¦\n¦\r\n¦é¦😀¦\u{a0}¦\u{f8f0}¦\0¦1e¦0.¦-- +goose down\n";
const PLACEHOLDERS: &str = "%s¦%(¦%(a)s¦%¦%%¦%5.2f¦%(é)s¦{¦}¦{}¦{0}¦{a}¦{a!r:>{b}}¦{9999999999999999999999}¦{{¦}}¦{{ a }}¦{%¦%}¦\
    {% if a %}¦{% endif %}¦{#¦#}¦${¦${a}¦$a¦$¦?¦?1¦:a¦:'a'¦@a¦@@¦%I¦%1$L¦_¦.¦é¦ ¦id¦ from orders ¦,";
const ESCAPES: &str = "\\¦\\\\¦\\n¦\\x¦\\x4¦\\xe9¦\\x+1¦\\u¦\\u00e9¦\\ud800¦\\U0001F600¦\\UFFFFFFFF¦\\N{¦\\N{DASH}¦\\777¦\\0¦\\\n¦\
    \\\r\n¦\\é¦\\'¦\\\"¦'¦\"¦{¦}¦{{¦}}¦{a}¦{a=}¦é¦😀¦\t¦\n¦ ¦id¦,¦ from orders ";
const YAML: &str = "models:¦columns:¦name: m¦name: id¦tests:¦not_null¦\n¦\n  ¦\n    ¦- ¦: ¦[¦]¦{¦}¦,¦'¦\"¦\\¦ #¦&a ¦*a¦<<: ¦|¦>¦---¦é¦😀¦\t";

fn soup(rng: &mut Rng, pieces: &str, gap: &str) -> String {
    let pieces: Vec<&str> = pieces.split('¦').collect();
    (0..rng.usize(1..24))
        .flat_map(|_| [pieces[rng.usize(..pieces.len())], if rng.u8(..4) > 0 { gap } else { "" }])
        .collect()
}

/// `make` gives a file's extension and text.
fn fuzz(seed: u64, make: impl Fn(&mut Rng) -> (&'static str, String)) {
    let (mut rng, mut reads) = (Rng::with_seed(seed), 0);
    for _ in 0..rounds(30) {
        let mut sources = Sources::default();
        for (path, text) in [ORDERS, ("w/dbt_project.yml", "name: w"), ("w/models/m.sql", "select id from orders")] {
            sources.insert(path, text);
        }
        for index in 0..40 {
            let (extension, text) = make(&mut rng);
            sources
                .insert(format!("{}/f{index}.{extension}", if extension == "yml" { "w/models" } else { "app" }), text);
        }
        let dialect = rng.choice(Dialect::ALL).map(|(_, dialect)| dialect).filter(|_| rng.u8(..5) > 0);
        let estate = Analysis::new(sources.clone(), Arc::new(Settings { dialect, ..Settings::default() })).estate();
        for problem in &estate.problems {
            assert!(!problem.internal, "{}: {dialect:?} {:?}", problem.message, sources.text(problem.span.file));
        }
        for span in estate.reads.iter().map(|read| read.span).chain(estate.problems.iter().map(|problem| problem.span))
        {
            let text = sources.text(span.file);
            assert!(text.get(span.range()).is_some(), "{span:?}: {dialect:?} {text:?}");
        }
        let check = seamcheck_report::Check { estate: &estate, known: &Default::default(), all: false };
        assert!(seamcheck_report::text(check, true).contains("Reads: "));
        reads += estate.reads.len() + estate.problems.len();
    }
    assert!(reads > 300, "only {reads} reads and problems came of it");
}

fn sql_of_any_shape_is_split() {
    let starts = [
        "",
        "select ",
        "create table t (",
        "create function f() returns trigger as $$ ",
        "do $$ begin ",
        "alter table orders ",
    ];
    fuzz(1, |rng| {
        let start = starts[rng.usize(..starts.len())];
        ("sql", format!("{start}{}{}", soup(rng, SQL, " "), if start.contains('$') { "; end $$" } else { "" }))
    });
}

fn placeholders_of_any_shape_are_filled() {
    let fillers =
        ["", " % (a, 'id')", " % {'a': 'id'}", ".format('id', a='id', b=a)", ".format_map(a)", ".replace('%', a)"];
    fuzz(2, |rng| {
        let (text, filler) = (soup(rng, PLACEHOLDERS, ""), fillers[rng.usize(..fillers.len())]);
        match rng.u8(..5) {
            0 => ("sql", format!("select {text} from orders")),
            1 => ("sql", format!("do $$ begin execute format('select {text} from orders', 'id'); end $$")),
            2 => ("py", format!("import string\nc.execute(string.Template(\"select {text}\").substitute(a='id'))\n")),
            _ => ("py", format!("def f(c, a):\n    c.execute(\"select {text} from orders\"{filler})\n")),
        }
    });
}

fn strings_of_any_shape_are_decoded() {
    fuzz(3, |rng| {
        let (prefix, quote) =
            (["", "r", "f", "rf", "b", "u", "t"][rng.usize(..7)], ["'", "\"", "\"\"\""][rng.usize(..3)]);
        let code = format!(
            "def f(c, a):\n    c.execute({prefix}{quote}select {} from orders{quote})\n",
            soup(rng, ESCAPES, "")
        );
        let cell = serde_json::json!({"cell_type": "code", "source": Vec::from_iter(code.split_inclusive('\n'))});
        if rng.u8(..4) > 0 { ("py", code) } else { ("ipynb", serde_json::json!({"cells": [cell]}).to_string()) }
    });
}

fn yaml_of_any_shape_is_read() {
    fuzz(4, |rng| ("yml", format!("models:\n  - name: m\n    columns: {}", soup(rng, YAML, ""))));
}
