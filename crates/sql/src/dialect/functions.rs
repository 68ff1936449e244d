//! The columns of the engines' own table functions.

use super::{Grammar, Profile, is_among};

pub(crate) enum Returns {
    /// One column, named after the alias or else the function.
    Scalar,
    /// One column for each argument, unless an array holds whole rows.
    Elements,
    Named(&'static [&'static str]),
}

pub(crate) fn table_function(profile: &Profile, name: &str) -> Option<Returns> {
    let is = |names: &str| is_among(name, names);
    match profile.grammar {
        Grammar::Postgres if is("unnest") => Some(Returns::Elements),
        // With no sign of the engine, `json_each` could be SQLite's, which has more columns.
        Grammar::Postgres if is("json_each") && profile.struct_paths => None,
        Grammar::Postgres if is("json_each jsonb_each json_each_text jsonb_each_text") => {
            Some(Returns::Named(&["key", "value"]))
        }
        Grammar::Postgres
            if is("json_array_elements jsonb_array_elements json_array_elements_text jsonb_array_elements_text") =>
        {
            Some(Returns::Named(&["value"]))
        }
        Grammar::Postgres => {
            is("generate_series generate_subscripts json_object_keys jsonb_object_keys jsonb_path_query \
            regexp_matches regexp_split_to_table string_to_table")
            .then_some(Returns::Scalar)
        }
        Grammar::Sqlite | Grammar::Duckdb if is("json_each json_tree") => {
            Some(Returns::Named(&["key", "value", "type", "atom", "id", "parent", "fullkey", "path"]))
        }
        Grammar::Duckdb if is("range") => Some(Returns::Named(&["range"])),
        Grammar::Duckdb if is("generate_series") => Some(Returns::Named(&["generate_series"])),
        Grammar::Duckdb if is("unnest") => Some(Returns::Named(&["unnest"])),
        Grammar::Snowflake if is("flatten") => Some(Returns::Named(&["seq", "key", "path", "index", "value", "this"])),
        Grammar::Snowflake if is("split_to_table strtok_split_to_table") => {
            Some(Returns::Named(&["seq", "index", "value"]))
        }
        Grammar::Snowflake if is("generator") => Some(Returns::Named(&[])),
        Grammar::Trino if is("unnest") => Some(Returns::Elements),
        Grammar::Spark if is("range") => Some(Returns::Named(&["id"])),
        Grammar::Clickhouse if is("numbers numbers_mt") => Some(Returns::Named(&["number"])),
        Grammar::Tsql if is("string_split") => Some(Returns::Named(&["value", "ordinal"])),
        Grammar::Tsql if is("openjson") => Some(Returns::Named(&["key", "value", "type"])),
        _ => None,
    }
}
