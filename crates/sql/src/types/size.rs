//! Compares two spellings of types, with their sizes.

use super::{Family, first_word};
use crate::dialect::is_among;

/// Each line has the spellings of one type. Within a family, a later line holds more.
const SPELLINGS: [&str; 11] = [
    "tinyint",
    "smallint int2 smallserial serial2",
    "integer int int4 serial serial4",
    "bigint int8 int64 bigserial serial8",
    "real float4",
    "double float8 float64 float",
    "numeric decimal number",
    "boolean bool",
    "date",
    "timestamp",
    "timestamptz",
];

/// A type's usual name, its place in [`SPELLINGS`], and the numbers in its parentheses.
fn parts(spelled: &str) -> (String, Option<usize>, Vec<u64>) {
    let sizes = spelled.split_once('(').and_then(|(_, rest)| rest.split_once(')')).map_or("", |(sizes, _)| sizes);
    let name = spelled.replacen(&format!("({sizes})"), "", 1).replace("character varying", "varchar");
    let name = name.replace(" without time zone", "").replace(" with time zone", "tz").replace(" precision", "");
    let (word, rest) = name.split_at(first_word(&name).len());
    let rank = SPELLINGS.iter().position(|words| is_among(word, words));
    let usual = rank.map_or(if word == "character" { "char" } else { word }, |rank| first_word(SPELLINGS[rank]));
    let numbers: Result<Vec<u64>, _> = sizes.split(',').filter(|size| !size.is_empty()).map(str::parse).collect();
    match numbers {
        Ok(numbers) => (format!("{usual}{rest}"), rank, numbers),
        Err(_) => (spelled.to_owned(), None, Vec::new()),
    }
}

pub fn is_same_type(one: &str, other: &str) -> bool {
    parts(one) == parts(other)
}

/// Whether `to` is of the same kind as `from`, and cannot hold all its values.
pub fn is_narrowing(from: &str, to: &str) -> bool {
    let family = Family::of_word(first_word(from));
    if family.is_none() || family != Family::of_word(first_word(to)) {
        return false;
    }
    let ((_, old_rank, old), (_, new_rank, new)) = (parts(from), parts(to));
    let scale = |sizes: &[u64]| sizes.get(1).copied().unwrap_or(0);
    let digits = |sizes: &[u64]| sizes.first().map_or(u64::MAX, |size| size.saturating_sub(scale(sizes)));
    match (old_rank, new_rank) {
        (Some(old), Some(new)) if old != new => new < old,
        _ => digits(&new) < digits(&old) || !new.is_empty() && scale(&new) < scale(&old),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_type_are_the_same() {
        assert!(is_same_type("character varying(8)", "varchar(8)") && is_same_type("serial", "int4"));
        assert!(is_same_type("timestamp with time zone", "timestamptz") && !is_same_type("timestamp", "timestamptz"));
        assert!(!is_same_type("int", "int[]") && !is_same_type("struct(a int)", "struct(b int)"));
    }

    #[test]
    fn a_narrowing_loses_values_of_the_same_kind() {
        let pairs =
            [("bigint", "int"), ("text", "varchar(9)"), ("numeric(9,2)", "numeric(9,1)"), ("timestamp", "date")];
        assert!(pairs.iter().all(|(wide, narrow)| is_narrowing(wide, narrow)));
        assert!(!is_narrowing("int", "bigint") && !is_narrowing("varchar(9)", "text") && !is_narrowing("text", "int"));
    }
}
