//! The query that stands for a view.

use seamcheck_model::{Cause, Hole, Span, Text};

use super::syntax::Entry;
use super::{Project, View, liquid};
use crate::{Queries, is_in_word, word_length};

pub(super) const FIELDS: [&str; 4] = ["dimension", "dimension_group", "measure", "filter"];
/// The types of dimensions that are made from others, and so have no column of their own name.
const COMPOSED: [&str; 3] = ["location", "distance", "duration"];
/// The derived tables that one query may be built on.
const MOST_DERIVED: usize = 64;

/// Each piece of a field's SQL.
fn pieces<'e, 't>(field: &'e Entry<'t>) -> Vec<&'e Entry<'t>> {
    let cases = field.all("case").flat_map(|case| case.all("when")).flat_map(|when| &when.inner);
    field.inner.iter().chain(cases).filter(|entry| entry.key.starts_with("sql")).collect()
}

/// A dimension that has no SQL is the column of its name.
fn is_implied(field: &Entry) -> bool {
    let is_composed = field.get("type").is_some_and(|own| COMPOSED.contains(&own.value));
    field.key.starts_with("dimension") && pieces(field).is_empty() && !is_composed && field.get("expression").is_none()
}

fn fields<'e, 't>(view: &'e Entry<'t>) -> impl Iterator<Item = &'e Entry<'t>> {
    view.inner.iter().filter(|entry| FIELDS.contains(&entry.key))
}

/// Whether a view's own text names a column of its table.
pub(super) fn reads_columns(view: &Entry) -> bool {
    fields(view).flat_map(pieces).any(|piece| piece.value.contains("${TABLE}"))
}

/// Whether an explore's SQL has a `view.column` outside its references, strings and comments.
pub(super) fn names_columns(sql: &str) -> bool {
    let code =
        sql.lines().map(|line| line.split("--").next().unwrap_or("")).flat_map(|line| line.split('\'').step_by(2));
    let bare = code
        .flat_map(|part| part.split('{').enumerate())
        .filter_map(|(index, part)| if index == 0 { Some(part) } else { part.rsplit('}').next() });
    let is_path = |part: &str| {
        part.match_indices('.').any(|(at, _)| part[at + 1..].starts_with(|c: char| c.is_alphabetic() || c == '"'))
    };
    bare.into_iter().any(is_path)
}

struct Writer<'w, 't> {
    project: &'w Project<'t>,
    view: &'w Entry<'t>,
    /// What `${TABLE}` stands for.
    alias: &'w str,
    /// Which way of its Liquid each derived table takes, and how many ways some have.
    way: usize,
    ways: usize,
    /// The derived tables so far, each after those that it is built on. One that is under way has no text.
    derived: Vec<(&'t str, Option<Text>)>,
}

impl<'t> Writer<'_, 't> {
    /// Puts SQL in the place of each `${…}` and `@{…}`.
    fn substituted(&mut self, sql: &Text, is_field: bool) -> Text {
        let (source, mut out, mut done) = (sql.as_str(), Text::default(), 0);
        for (at, mark) in source.match_indices(['$', '@']) {
            let name = source[at + 1..].strip_prefix('{').and_then(|rest| Some(rest.split_once('}')?.0));
            let Some(name) = name.filter(|_| at >= done) else { continue };
            let Some(place) = sql.span(at..at + name.len() + 3) else { continue };
            out.append_slice(sql, done..at);
            done = at + name.len() + 3;
            match (name.trim(), name.trim().strip_suffix(".SQL_TABLE_NAME")) {
                (name, _) if mark == "@" => {
                    match self.project.constants.get(name).filter(|own| !own.contains(['{', '\\'])) {
                        Some(constant) => out.push(constant, place),
                        None => out.append(&Text::hole(Hole::Any, place)),
                    }
                }
                ("TABLE", _) if is_field => out.push(self.alias, place),
                (_, Some(other)) => {
                    let other = self.project.find(other, place.file).map(|other| self.project.view(other, 0));
                    let table =
                        other.filter(|other| other.doubt.is_none()).and_then(|other| self.table(&other.whole, place));
                    out.append(&table.map_or(Text::hole(Hole::Name, place), |table| table.relocated(|_, _| place)));
                }
                (name, _) => {
                    let goes_on = source[done..].trim_start().starts_with(['.', '[', '-', ':']);
                    match self.column_of(name).filter(|_| is_field && goes_on) {
                        // A path goes on into the column that the field stands for.
                        Some(column) => {
                            out.push(self.alias, place);
                            out.append(&column);
                        }
                        None => {
                            while let Some(rest) =
                                source[done..].strip_prefix('.').filter(|rest| rest.starts_with(is_in_word))
                            {
                                done += 1 + word_length(rest);
                            }
                            out.push("looker_field()", place);
                        }
                    }
                }
            }
        }
        out.append_slice(sql, done..source.len());
        out
    }

    /// The `.column` of a dimension that is nothing but `${TABLE}.column`.
    fn column_of(&self, name: &str) -> Option<Text> {
        let sql = self.view.all("dimension").find(|field| field.value == name)?.get("sql")?;
        let path = sql
            .value
            .strip_prefix("${TABLE}")
            .filter(|path| path.chars().all(|c| is_in_word(c) || ".\"`".contains(c)))?;
        Some(Text::new(path, Span { start: sql.span.end - path.len() as u32, ..sql.span }))
    }

    fn in_its_way(&mut self, sql: &Entry) -> Option<Text> {
        let variants = liquid::variants(
            sql.value.trim_end_matches(';'),
            Span { end: sql.span.start + sql.value.trim_end_matches(';').len() as u32, ..sql.span },
        )?;
        self.ways = self.ways.max(variants.len());
        Some(self.substituted(variants.get(self.way).or(variants.last())?, false))
    }

    /// The name by which a query selects from a view. `None` if its rows cannot be told.
    fn table(&mut self, view: &Entry<'t>, place: Span) -> Option<Text> {
        let Some(derived) = view.get("derived_table") else {
            let Some(name) = view.get("sql_table_name") else {
                return (!self.project.lent.contains(&view.value)).then(|| Text::new(view.value, view.span));
            };
            // A name may lead back to its own view.
            if self.derived.len() >= MOST_DERIVED {
                return None;
            }
            self.derived.push(("", None));
            return self.in_its_way(name).map(|name| in_production(&name));
        };
        match self.derived.iter().find(|(name, _)| *name == view.value) {
            Some((_, text)) => _ = text.as_ref()?,
            None if self.derived.len() >= MOST_DERIVED => return None,
            None => {
                self.derived.push((view.value, None));
                let text = self.in_its_way(derived.get("sql")?)?;
                self.derived.retain(|(name, _)| *name != view.value);
                self.derived.push((view.value, Some(text)));
            }
        }
        Some(Text::new(&format!("{}_derived", view.value), place))
    }

    /// A name with no view before it may be a column of any view in the explore.
    fn query(&self, items: &[Text], table: &Text) -> Text {
        let (mut query, place) = (Text::default(), self.view.span);
        for (name, text) in self.derived.iter().filter_map(|(name, text)| Some((name, text.as_ref()?))) {
            query.push(&format!("{} {name}_derived AS (", if query.as_str().is_empty() { "WITH" } else { "," }), place);
            query.append(text);
            query.push("\n)", place);
        }
        query.push(" SELECT 1", place);
        for item in items {
            let place = item.first_span().unwrap_or(place);
            query.push(", (", place);
            query.append(item);
            query.push("\n)", place);
        }
        query.push(" FROM ", place);
        query.append(table);
        query.push(&format!("\nAS {}, explore()", self.alias), place);
        query
    }
}

/// Looker leaves out the line after `-- if dev --` in production, and takes in the one after `-- if prod --`.
fn in_production(name: &Text) -> Text {
    const MARK: &str = "-- if prod --";
    let Some(start) = name.as_str().find(MARK).map(|at| at + MARK.len()) else { return name.clone() };
    name.slice(start..name.as_str()[start..].find(['\n', '-']).map_or(name.as_str().len(), |length| start + length))
}

pub(super) fn add_view<'t>(project: &Project<'t>, view: &View<'t>, parses: &dyn Fn(&Text) -> bool, out: &mut Queries) {
    let (doubt, view) = (&view.doubt, &view.whole);
    let has_table = view.get("sql_table_name").or(view.get("derived_table")).is_some();
    let names_column = reads_columns(view) || fields(view).any(is_implied);
    // A native derived table is made of other views' fields.
    let is_native = view.get("derived_table").is_some_and(|derived| derived.get("explore_source").is_some());
    let is_base = view.says("extension", "required") || !has_table && project.extended.contains(&view.value);
    if is_base || is_native || !has_table && !names_column {
        return;
    }
    // Some fields spell the view's name out. If none does, it may as well be a keyword.
    let is_spelled = |piece: &Entry| {
        piece
            .value
            .match_indices(&format!("{}.", view.value))
            .any(|(at, _)| !piece.value[..at].ends_with(|c| c == '{' || is_in_word(c)))
    };
    let alias = if fields(view).flat_map(pieces).any(is_spelled) { view.value } else { "looker_view" };
    let (mut variants, mut ways) = (Vec::new(), 1);
    while variants.len() < ways {
        let mut writer = Writer { project, view, alias, way: variants.len(), ways, derived: Vec::new() };
        let table = writer.table(view, view.span).filter(|_| doubt.is_none());
        let Some(table) = table else {
            let why = doubt.as_deref().unwrap_or("where its rows come from is not followed");
            return out.gap(
                view.span,
                Cause::BlindSpot,
                format!("the table of the view `{}` cannot be told: {why}", view.value),
            );
        };
        let mut items = items(&mut writer, variants.is_empty(), out);
        let mut query = writer.query(&items, &table);
        if !parses(&query) {
            // One field that does not parse must not hide the others.
            let is_sound = |item: &Text| {
                parses(
                    &Writer { derived: Vec::new(), ..writer }
                        .query(std::slice::from_ref(item), &Text::new("t", view.span)),
                )
            };
            for item in items.extract_if(.., |item| !is_sound(item)).filter(|_| variants.is_empty()) {
                out.gap(
                    item.first_span().unwrap_or(view.span),
                    Cause::Unparsed,
                    "the SQL of this field does not parse",
                );
            }
            query = writer.query(&items, &table);
        }
        ways = writer.ways;
        variants.push(query);
    }
    out.queries.push(variants);
}

/// The SQL of each field, in each way of its Liquid. `is_first` says that gaps have yet to be noted.
fn items(writer: &mut Writer, is_first: bool, out: &mut Queries) -> Vec<Text> {
    let mut items = Vec::new();
    for field in fields(writer.view) {
        if is_implied(field) {
            let mut item = Text::new(&format!("{}.", writer.alias), field.span);
            item.push(field.value, field.span);
            items.push(item);
        }
        for piece in pieces(field) {
            match liquid::variants(piece.value, piece.span) {
                Some(variants) => items.extend(variants.iter().map(|variant| writer.substituted(variant, true))),
                None if is_first => out.gap(piece.span, Cause::Dynamic, "the Liquid in this field is not followed"),
                None => {}
            }
        }
    }
    items
}
