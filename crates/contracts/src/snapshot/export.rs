//! An export of `information_schema.columns`, as a console, a client or a spreadsheet saves it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Snapshot;

const SYSTEM_SCHEMAS: [&str; 6] =
    ["information_schema", "pg_catalog", "pg_internal", "performance_schema", "mysql", "sys"];
/// Consoles stop at one of these numbers of rows, mostly without a word.
const USUAL_LIMITS: [usize; 10] = [100, 200, 500, 1000, 2000, 5000, 10_000, 50_000, 64_000, 100_000];
/// The headings that are used, without case, spaces or underscores: the standard's, and then other engines'.
const HEADINGS: [&[&str]; 6] = [
    &["tablecatalog", "databasename"],
    &["tableschema", "schemaname", "owner"],
    &["tablename"],
    &["columnname"],
    &["ordinalposition", "columnindex", "columnid"],
    &["datatype", "columntype"],
];

pub struct Imported {
    pub snapshot: Snapshot,
    /// What may be wrong with the export, and cannot be told.
    pub notes: Vec<String>,
}

/// Where it is, as in `line 3`, and its cells.
type Row = (String, Vec<String>);

/// For each of [`HEADINGS`], its index in a row; if the row is the header.
fn header(cells: &[String]) -> Option<[Option<usize>; 6]> {
    let plain = |cell: &String| cell.rsplit('.').next().unwrap_or("").to_lowercase().replace(['_', ' ', '-'], "");
    let places = HEADINGS.map(|names| names.iter().find_map(|name| cells.iter().position(|cell| plain(cell) == *name)));
    (places[2].is_some() && places[3].is_some()).then_some(places)
}

fn delimited(text: &str) -> Result<Vec<Row>, String> {
    for delimiter in *b",;\t|" {
        let mut reader = csv::ReaderBuilder::new();
        let reader = reader
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All)
            .from_reader(text.as_bytes());
        // After `, ` the reader takes a quote for text.
        let cell =
            |cell: &str| cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell).to_owned();
        let (mut line, mut counted) = (1, 0);
        let rows = reader.into_records().map_while(Result::ok).map(|record| {
            // The reader's own count is one short after a CRLF or a blank line.
            let start = record.position().map_or(0, |position| position.byte() as usize);
            let start =
                start + text.as_bytes()[start..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
            line += text.as_bytes()[counted..start].iter().filter(|byte| **byte == b'\n').count();
            counted = start;
            (format!("line {line}"), record.iter().map(cell).collect())
        });
        let rows: Vec<Row> = rows.skip_while(|(_, cells): &Row| header(cells).is_none()).collect();
        if !rows.is_empty() {
            return Ok(rows);
        }
    }
    Err("no row has the headings table_name and column_name; export information_schema.columns with its header"
        .to_owned())
}

/// A list of objects, one object a line, or a list inside an object, with the headings beside it if its rows are lists.
fn json(text: &str) -> Result<Vec<Row>, String> {
    let values: Result<Vec<Value>, _> = serde_json::Deserializer::from_str(text).into_iter().collect();
    let values = values.map_err(|error| format!("this is not JSON: {error}"))?;
    let cell = |value: &Value| match value {
        Value::String(text) => text.trim().to_owned(),
        Value::Null => String::new(),
        other => other["name"].as_str().map_or_else(|| other.to_string(), str::to_owned),
    };
    let has_headings =
        |item: &Value| item.as_object().is_some_and(|keys| header(&Vec::from_iter(keys.keys().cloned())).is_some());
    let mut lists: Vec<&[Value]> = vec![&values];
    let mut pending: Vec<&Value> = values.iter().filter(|value| !has_headings(value)).collect();
    while let Some(value) = pending.pop() {
        lists.extend(value.as_array().map(Vec::as_slice));
        pending.extend(value.as_object().into_iter().flat_map(|keys| keys.values()));
    }
    let numbered = |rows: Vec<Vec<String>>| {
        rows.into_iter().enumerate().map(|(index, cells)| (format!("row {index}"), cells)).collect()
    };
    let objects: Vec<&Value> =
        lists.iter().filter(|list| list.first().is_some_and(has_headings)).flat_map(|list| *list).collect();
    if !objects.is_empty() {
        let keys: BTreeSet<&String> =
            objects.iter().filter_map(|item| item.as_object()).flat_map(|keys| keys.keys()).collect();
        let rows = objects.iter().map(|item| keys.iter().map(|key| cell(&item[key])).collect());
        return Ok(numbered([keys.iter().map(|key| (*key).clone()).collect()].into_iter().chain(rows).collect()));
    }
    let cells = |list: &[Value]| list.iter().map(cell).collect::<Vec<_>>();
    let table = lists.iter().find(|list| list.first().is_some_and(Value::is_array)).copied().unwrap_or_default();
    let headings = lists.iter().map(|list| cells(list)).find(|cells| header(cells).is_some());
    let rows: Vec<Vec<String>> =
        headings.into_iter().chain(table.iter().map(|row| cells(row.as_array().map_or(&[], Vec::as_slice)))).collect();
    match rows.first().and_then(|first| header(first)) {
        Some(_) => Ok(numbered(rows)),
        None => Err("this JSON has no rows with the keys table_name and column_name".to_owned()),
    }
}

/// Blank rows, the rules of a drawn table, comments, and a client's count of the rows.
fn is_decoration(cells: &[String]) -> bool {
    let filled: Vec<&String> = cells.iter().filter(|cell| cell.contains(char::is_alphanumeric)).collect();
    let is_count = |cell: &str| cell.contains(|c: char| c.is_ascii_digit()) && cell.to_lowercase().contains("row");
    filled.first().is_none_or(|first| first.starts_with('#') || filled.len() == 1 && is_count(first))
}

/// `catalog` chooses among several databases in one export. The error says what is wrong, and where.
pub fn import(text: &str, catalog: Option<&str>) -> Result<Imported, String> {
    if text.starts_with("PK\u{3}\u{4}") {
        return Err("this is a workbook or an archive; save the sheet as CSV".to_owned());
    }
    let rows = if text.trim_start().starts_with(['[', '{']) {
        json(text).or_else(|why| delimited(text).map_err(|_| why))?
    } else {
        delimited(text)?
    };
    let (places, width) = (header(&rows[0].1).expect("the first row is the header"), rows[0].1.len());
    if places[1].is_none() {
        return Err(format!("{}: there is no heading table_schema, so which table is which cannot be told", rows[0].0));
    }
    // Each column's position and type, for each table and each of its catalogs.
    type Placed = BTreeMap<String, (Option<u32>, String)>;
    let mut tables: BTreeMap<(String, String), BTreeMap<String, Placed>> = BTreeMap::new();
    let mut count = 0;
    for (at, cells) in rows.iter().filter(|(_, cells)| header(cells).is_none() && !is_decoration(cells)) {
        let [own_catalog, schema, table, column, position, kind] =
            places.map(|place| cells.get(place?).cloned()).map(Option::unwrap_or_default);
        if cells.len() <= places.into_iter().flatten().max().unwrap_or(0)
            || cells.iter().skip(width).any(|cell| !cell.is_empty())
        {
            return Err(format!(
                "{at}: this row has {} cells, and the header has {width}; is the file cut short, or a comma not quoted?",
                cells.len()
            ));
        }
        if let Some((heading, _)) = [("table_schema", &schema), ("table_name", &table), ("column_name", &column)]
            .iter()
            .find(|(_, cell)| cell.is_empty())
        {
            return Err(format!("{at}: {heading} is empty"));
        }
        count += 1;
        if SYSTEM_SCHEMAS.contains(&schema.to_lowercase().as_str())
            || catalog.is_some_and(|wanted| !wanted.eq_ignore_ascii_case(&own_catalog))
        {
            continue;
        }
        // A spreadsheet may write 3 as 3.0 or 3,00. BigQuery gives its pseudo-columns no position.
        let whole = position
            .rsplit_once(['.', ','])
            .filter(|(_, rest)| rest.len() != 3 && rest.chars().all(|c| c == '0'))
            .map_or(&*position, |(whole, _)| whole);
        let number = match whole.replace([',', '.', ' ', '\u{a0}', '\''], "").parse() {
            Ok(number) => Some(number),
            Err(_)
                if matches!(position.to_lowercase().as_str(), "" | "null" | "(null)" | "[null]" | "\\n" | "none") =>
            {
                None
            }
            Err(_) => return Err(format!("{at}: ordinal_position is `{position}`, which is not a whole number")),
        };
        if number.is_some() || !column.starts_with('_') || places[4].is_none() {
            tables.entry((schema, table)).or_default().entry(own_catalog).or_default().insert(column, (number, kind));
        }
    }
    let mut snapshot = Snapshot::default();
    for ((schema, table), mut catalogs) in tables {
        if catalogs.len() > 1 {
            let names = Vec::from_iter(catalogs.into_keys()).join(" and ");
            return Err(format!("{schema}.{table} is in the databases {names}; choose one with --catalog"));
        }
        let mut columns = Vec::from_iter(catalogs.pop_first().into_iter().flat_map(|(_, columns)| columns));
        columns.sort_by_key(|(_, (position, _))| position.unwrap_or(u32::MAX));
        snapshot.tables.insert((schema, table), columns.into_iter().map(|(name, (_, kind))| (name, kind)).collect());
    }
    let notes = [
        USUAL_LIMITS.contains(&count).then(|| {
            format!("the export has exactly {count} rows, which is where some consoles stop; a column that was cut off will be reported as missing")
        }),
        places[4].is_none().then(|| "the export has no ordinal_position, so each table's columns are in the order of their names".to_owned()),
    ];
    Ok(Imported { snapshot, notes: notes.into_iter().flatten().collect() })
}
