//! Prisma's schema, as the queries with which its client loads each model. The migrations define the tables.

use std::collections::BTreeSet;

use seamcheck_model::{Dialect, FileId, Span, Text};

const SCALARS: [&str; 9] = ["String", "Boolean", "Int", "BigInt", "Float", "Decimal", "DateTime", "Json", "Bytes"];

pub fn is_schema(path: &str) -> bool {
    path.ends_with(".prisma")
}

/// Each line without its comment or its indent. No name that matters here has `//` in it.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut is_in_comment = false;
    text.lines().map(str::trim).map(move |line| {
        let is_comment = is_in_comment || line.starts_with("/*");
        is_in_comment = is_comment && !line.contains("*/");
        if is_comment { "" } else { line.split("//").next().unwrap_or("").trim() }
    })
}

/// The first string in the arguments of an attribute.
fn argument<'t>(line: &'t str, attribute: &str) -> Option<&'t str> {
    line.split_once(attribute)?.1.split('"').nth(1)
}

fn provider(text: &str) -> Option<&str> {
    let block = lines(text).skip_while(|line| !line.starts_with("datasource")).take_while(|line| *line != "}");
    block.into_iter().find_map(|line| argument(line, "provider"))
}

pub fn engine(text: &str) -> Option<Dialect> {
    Dialect::from_word(match provider(text)? {
        "cockroachdb" => "postgres",
        "sqlserver" => "tsql",
        other => other,
    })
}

/// One for each model. A field counts if it is sure to be a column, and so not if its type is declared in another file.
pub fn queries(file: FileId, text: &str) -> Vec<Text> {
    let place = |part: &str| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        Span::new(file, start..start + part.len())
    };
    let quoted = |sql: &mut Text, before: &str, name: &str| {
        let quote = if provider(text) == Some("mysql") { "`" } else { "\"" };
        for piece in [before, quote, name, quote] {
            sql.push(piece, place(name));
        }
    };
    let named = |line, keyword: &str| {
        str::strip_prefix(line, keyword)?.strip_prefix([' ', '\t'])?.split([' ', '\t', '{']).find(|own| !own.is_empty())
    };
    let enums = BTreeSet::from_iter(lines(text).filter_map(|line| named(line, "enum")));
    let (mut all, mut queries) = (lines(text), Vec::new());
    while let Some(line) = all.next().filter(|_| provider(text) != Some("mongodb")) {
        let Some(model) = named(line, "model").or(named(line, "view")).filter(|_| line.ends_with('{')) else {
            continue;
        };
        let body = Vec::from_iter(all.by_ref().take_while(|line| !line.starts_with('}')));
        let mut sql = Text::new("SELECT 1", place(model));
        for line in body.iter().filter(|line| !line.starts_with('@') && !line.contains("@ignore")) {
            let mut words = line.split_whitespace();
            let (Some(name), Some(kind)) = (words.next(), words.next()) else { continue };
            let (kind, mapped) = (kind.trim_end_matches(['?', '[', ']']), argument(line, "@map("));
            if SCALARS.contains(&kind) || enums.contains(kind) || mapped.is_some() {
                quoted(&mut sql, ", model.", mapped.unwrap_or(name));
            }
        }
        let attribute = |name| body.iter().find_map(|line| argument(line, name));
        let schema = attribute("@@schema(").inspect(|schema| quoted(&mut sql, " FROM ", schema));
        quoted(&mut sql, if schema.is_some() { "." } else { " FROM " }, attribute("@@map(").unwrap_or(model));
        sql.push(" AS model", place(model));
        queries.extend((!body.contains(&"@@ignore")).then_some(sql));
    }
    queries
}
