//! Which files are searched, and what each is written in.

use seamcheck_model::{Language, is_read_source, is_unread_source, paths};

use crate::extract::words::is_among;

/// Prose, data, and what a tool has generated or packed.
const PASSED_OVER: &str = "md markdown mdx rst txt adoc asciidoc org tex rtf po pot mo log csv tsv psv ndjson jsonl geojson \
    lock sum map snap patch diff css scss sass less svg drawio dot puml mmd dbml pem crt key png jpg jpeg gif ico webp \
    pdf zip gz xz bz2 tar jar class so dll exe pyc woff woff2 ttf otf eot xls xlsx doc docx mp3 mp4 parquet avro orc \
    db sqlite pkl bin tif tiff shp dbf";
const PROSE_NAMES: &str =
    "changelog changes history news readme license licence notice authors contributing codeowners";
const GENERATED_NAMES: &str = "package-lock.json pnpm-lock.yaml npm-shrinkwrap.json seams.toml schema.rb";
const TEMPLATES: &str =
    "html htm jinja jinja2 j2 tmpl tpl erb haml slim hbs mustache ejs twig liquid jsp cshtml mako pt";
const MIGRATION_FOLDERS: &str = "migrations migration migrate changelog changelogs";
const FOREIGN_FOLDERS: &str = "locale locales i18n translations vendor third_party";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Written {
    Python,
    Sql,
    /// A language that is not read.
    Code,
    Template,
    Configuration,
}

/// `None` for a file that can have no lead.
pub(super) fn written(path: &str) -> Option<Written> {
    let name = paths::file_name(path);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_in = |folders: &str| paths::segments(paths::parent(path)).any(|folder| is_among(folder, folders));
    if is_in(MIGRATION_FOLDERS) || is_in(FOREIGN_FOLDERS) {
        return None;
    }
    match Language::of(path) {
        Some(Language::Python) => Some(Written::Python),
        Some(Language::Sql) => Some(Written::Sql),
        None if stem.ends_with(".min") || is_among(name, GENERATED_NAMES) || is_named_as_test(stem) => None,
        None if is_unread_source(path) || is_read_source(path) => Some(Written::Code),
        None if is_among(extension, PASSED_OVER) || paths::snapshot(path).is_some() => None,
        None if is_in("doc docs") => None,
        None if is_among(extension, TEMPLATES) => Some(Written::Template),
        None if is_among(stem, PROSE_NAMES) => None,
        None => Some(Written::Configuration),
    }
}

/// By the habits of Go, JavaScript and Ruby, whose tests lie beside the code.
fn is_named_as_test(stem: &str) -> bool {
    ["_test", ".test", ".spec", "_spec", ".stories"].iter().any(|end| stem.ends_with(end))
}

/// Whether a text is binary, a packed script, or something that seamcheck wrote.
pub(super) fn is_generated(path: &str, text: &str) -> bool {
    const LONGEST_USUAL_LINE: usize = 1000;
    let start = &text[..text.floor_char_boundary(1024)];
    let is_ours = ["content=\"seamcheck\"", "\"seamcheck-export\"", "\"seamcheck-snapshot\""];
    start.contains('\0')
        || is_ours.iter().any(|mark| start.contains(mark))
        || path.ends_with(".js") && text.len() > LONGEST_USUAL_LINE * text.lines().count()
}
