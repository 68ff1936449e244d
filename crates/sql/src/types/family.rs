//! The kinds of built-in types, and what PostgreSQL does where two of them meet.

use super::Type;
use crate::dialect::is_among;

/// PostgreSQL converts within a family without being asked to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Number,
    Text,
    Boolean,
    Uuid,
    /// A date, with or without a time.
    Moment,
    /// A time of day, or an interval.
    Duration,
    Json,
    Bytes,
    /// One of the estate's own.
    Enum,
}

const FAMILIES: [(Family, &str); 8] = [
    (
        Family::Number,
        "int integer bigint smallint tinyint int2 int4 int8 int64 serial bigserial smallserial serial2 serial4 serial8 \
         numeric decimal number real double float float4 float8 float64",
    ),
    (Family::Text, "text varchar character char bpchar string"),
    (Family::Boolean, "boolean bool"),
    (Family::Uuid, "uuid"),
    (Family::Moment, "date timestamp timestamptz datetime timestamp_ntz timestamp_ltz timestamp_tz"),
    (Family::Duration, "time timetz interval"),
    (Family::Json, "json jsonb"),
    (Family::Bytes, "bytea"),
];

impl Family {
    pub fn of_word(word: &str) -> Option<Family> {
        FAMILIES.iter().find(|(_, words)| is_among(word, words)).map(|(family, _)| *family)
    }

    pub fn of(own: &Type) -> Option<Family> {
        if let Type::Named(name) = own { Family::of_word(name) } else { None }
    }

    /// Whether a value of this family may be stored in a column of that one, for all that the families tell.
    pub fn may_assign_to(self, column: Family) -> bool {
        self == column || column == Family::Text || (self, column) == (Family::Moment, Family::Duration)
    }

    /// Whether a function of one argument may take this family.
    pub fn may_be_given_to(self, function: &str) -> bool {
        match function {
            "sum" | "avg" => matches!(self, Family::Number | Family::Duration),
            "lower" | "upper" => self == Family::Text,
            "length" => matches!(self, Family::Text | Family::Bytes),
            "bool_and" | "bool_or" => self == Family::Boolean,
            _ => true,
        }
    }
}
