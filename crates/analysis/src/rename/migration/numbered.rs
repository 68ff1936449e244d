//! Series that run in the order of their versions: plain SQL, Flyway, goose, dbmate, yoyo, Prisma, Knex and TypeORM.

use seamcheck_model::{Code, Dialect, Edit, paths};

use super::{Step, stamp};

/// The comments that start a file's two halves.
const SECTIONS: [(&str, &str); 5] = [
    ("-- +goose Up", "-- +goose Down"),
    ("-- migrate:up", "-- migrate:down"),
    ("-- +migrate Up", "-- +migrate Down"),
    ("-- !Ups", "-- !Downs"),
    ("-- +micrate Up", "-- +micrate Down"),
];
/// The words that end the name of a step, each with that of its way down.
const WAYS: [(&str, &str); 4] = [("up", "down"), ("UP", "DOWN"), ("do", "undo"), ("upgrade", "downgrade")];

/// The name that follows `name`, up to its extensions.
fn next_stem(step: &Step, name: &str) -> String {
    let (version, rest) = stamp::split(name);
    let words = &rest[..rest.len() - ending(name).len()];
    let title = words.trim_start_matches(['_', '-', ' ', '.']);
    let version = stamp::next(version, step.now);
    if title.is_empty() {
        return version;
    }
    let separator =
        Some(&words[..words.len() - title.len()]).filter(|own| own.len() < 3 && !own.is_empty()).unwrap_or("_");
    let slug = if title.contains('-') || separator == "-" && !title.contains('_') {
        step.slug().replace('_', "-")
    } else {
        step.slug()
    };
    format!("{version}{separator}{slug}")
}

/// `.up.sql`, `_up.sql` or `.postgres.sql`.
fn ending(name: &str) -> &str {
    let (_, rest) = stamp::split(name);
    let mut stem = rest;
    while let Some((start, word)) = stem.rsplit_once(['.', '_', '-']) {
        let is_extension = stem[start.len()..].starts_with('.')
            && (stem == rest || word == "sql" || Dialect::from_word(word).is_some());
        if !is_extension && WAYS.iter().all(|(up, _)| *up != word) {
            break;
        }
        stem = start;
    }
    &rest[stem.len()..]
}

pub(super) fn next(step: &Step) -> Result<Vec<Edit>, String> {
    let (folder, name) = (paths::parent(step.last), paths::file_name(step.last));
    let is_versioned = |name: &str| name.contains(|c: char| c.is_ascii_digit());
    if Code::of(name) == Some(Code::TypeScript) && is_versioned(name) {
        return in_typescript(step).map(|edit| vec![edit]);
    }
    let (folder, up) = match is_versioned(name) {
        true if name.contains(".sql") => (folder.to_owned(), format!("{}{}", next_stem(step, name), ending(name))),
        true => (folder.to_owned(), format!("{}.sql", next_stem(step, name))),
        false if is_versioned(paths::file_name(folder)) => {
            (paths::join(paths::parent(folder), &next_stem(step, paths::file_name(folder))), name.to_owned())
        }
        false => return Err(format!("it cannot be told what the migration after {} would be called", step.last)),
    };
    // Flyway's baselines start with another letter than its steps.
    let up = if up.starts_with('B') && up.contains("__") { up.replacen('B', "V", 1) } else { up };
    let mut edits = vec![step.file(paths::join(&folder, &up), body(step))];
    edits.extend(way_down(step, &up).map(|down| step.file(paths::join(&folder, &down), format!("{};\n", step.down()))));
    Ok(edits)
}

fn body(step: &Step) -> String {
    let (last, up, down) = (step.text(step.last), step.up(), step.down());
    let siblings = || step.files_in(paths::parent(step.last)).map(|path| step.text(path));
    let has = |text: &str, marker: &str| {
        text.to_lowercase().replace("-- ", "--").contains(&marker.to_lowercase().replace("-- ", "--"))
    };
    let is_goose = |marker: &str| marker.contains("goose") && step.last.ends_with(".go") && last.contains("goose");
    if let Some((start, back)) =
        SECTIONS.iter().find(|(start, _)| is_goose(start) || siblings().any(|text| has(text, start)))
    {
        return format!("{start}\n{up};\n\n{back}\n{down};\n");
    }
    if has(last, "--liquibase formatted sql") {
        return format!(
            "--liquibase formatted sql\n\n--changeset seamcheck:{}\n{up};\n--rollback {down};\n",
            step.slug()
        );
    }
    if siblings().any(|text| has(text, "-- depends:") || text.contains("from yoyo import")) {
        let previous = paths::file_name(step.last).rsplit_once('.').map_or("", |(stem, _)| stem);
        return format!("-- depends: {previous}\n\n{up};\n");
    }
    format!("{up};\n")
}

/// The name of the file that undoes `up`, if the series has such files.
fn way_down(step: &Step, up: &str) -> Option<String> {
    let names = Vec::from_iter(step.files_in(paths::parent(step.last)).map(paths::file_name));
    if let Some(rest) = up.strip_prefix('V').filter(|_| up.contains("__")) {
        return names.iter().any(|name| name.starts_with('U') && name.contains("__")).then(|| format!("U{rest}"));
    }
    let stem = up.strip_suffix(".sql")?;
    let paired = WAYS.iter().filter_map(|(up, down)| {
        let start = stem.strip_suffix(up).filter(|start| start.is_empty() || start.ends_with(['.', '_', '-']))?;
        Some((format!("{down}.sql"), format!("{start}{down}.sql")))
    });
    let beside =
        [".rollback.sql", ".down.sql", "_down.sql", ".undo.sql"].map(|end| (end.to_owned(), format!("{stem}{end}")));
    let of_prisma = (stem == "migration").then(|| ("down.sql".to_owned(), "down.sql".to_owned()));
    let mut ways = paired.chain(of_prisma).chain(beside);
    ways.find(|(end, _)| names.iter().any(|name| name.ends_with(end))).map(|(_, name)| name)
}

fn in_typescript(step: &Step) -> Result<Edit, String> {
    let (folder, name, last) = (paths::parent(step.last), paths::file_name(step.last), step.text(step.last));
    let (extension, is_module) = (name.rsplit('.').next().unwrap_or("js"), last.contains("export "));
    let is_typed = extension.ends_with("ts");
    if last.contains("queryRunner") || last.contains("QueryRunner") {
        let capital = |word: &str| {
            String::from_iter(word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)))
        };
        let title = String::from_iter(step.slug().split('_').map(capital));
        let version = stamp::next(stamp::split(name).0, step.now);
        // TypeORM orders by the time that ends a class's name.
        let time = if version.len() == 13 { version.clone() } else { step.now.milliseconds().to_string() };
        let (start, typed, gives) = match is_typed {
            true => (
                "import type { MigrationInterface, QueryRunner } from \"typeorm\";\n\nexport ",
                ": QueryRunner",
                ": Promise<void>",
            ),
            false => (if is_module { "export " } else { "module.exports = " }, "", ""),
        };
        let method = |name: &str, sql: String| {
            format!("  async {name}(queryRunner{typed}){gives} {{\n    await queryRunner.query({sql:?});\n  }}\n")
        };
        let implements = if is_typed { " implements MigrationInterface" } else { "" };
        let text = format!(
            "{start}class {title}{time}{implements} {{\n{}\n{}}}\n",
            method("up", step.up()),
            method("down", step.down())
        );
        return Ok(step.file(paths::join(folder, &format!("{version}-{title}.{extension}")), text));
    }
    if !last.to_lowercase().contains("knex") && !last.contains(".schema") {
        return Err(format!("the tool that runs {} is not known, so no migration can be written for it", step.last));
    }
    let schema = step.schema.map(|schema| format!(".withSchema({schema:?})")).unwrap_or_default();
    let function = |name: &str, from: &str, to: &str| {
        let head = match (is_typed, is_module) {
            (true, _) => format!("export async function {name}(knex: Knex): Promise<void>"),
            (false, true) => format!("export async function {name}(knex)"),
            (false, false) => format!("exports.{name} = async function (knex)"),
        };
        let (table, end) = (step.table, if is_typed || is_module { "" } else { ";" });
        format!(
            "{head} {{\n  await knex.schema{schema}.alterTable({table:?}, (table) => {{\n    table.renameColumn({from:?}, {to:?});\n  }});\n}}{end}\n"
        )
    };
    let import = if is_typed { "import type { Knex } from \"knex\";\n\n" } else { "" };
    let text = format!("{import}{}\n{}", function("up", step.old, step.new), function("down", step.new, step.old));
    Ok(step.file(paths::join(folder, &format!("{}.{extension}", next_stem(step, name))), text))
}
