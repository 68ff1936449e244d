//! Everything that differs between dialects. The rest of the crate asks a [`Profile`] and never names an engine.

mod detect;
mod functions;
mod warehouses;

pub use detect::{dialect_in_path, dialect_of_text};
pub(crate) use functions::{Returns, hidden_columns, table_function, takes_unit, takes_values};
pub(crate) use seamcheck_model::words::is_among_in_any_case as is_among;
use seamcheck_model::{Dialect, Hole, Name};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Whether an engine does something. `Unsure` makes the reads that depend on it unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Support {
    Yes,
    No,
    Unsure,
}

/// Which of sqlparser's grammars to try first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Grammar {
    Postgres,
    Sqlite,
    Duckdb,
    Bigquery,
    Snowflake,
    Redshift,
    Spark,
    Trino,
    Mysql,
    Tsql,
    Clickhouse,
}

/// What becomes of a view when a table beneath it changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Views {
    /// Its columns were fixed when it was created.
    Frozen,
    /// The names of its columns were fixed when it was created, and its text is resolved at each use. So nothing stops
    /// a change that breaks it.
    Pinned,
    /// As `Pinned`, until a command that may be run from anywhere gives it today's columns.
    Refreshable,
    /// Its text is resolved afresh at each use.
    Late,
    /// As `Late`, and RENAME COLUMN also rewrites its text.
    Rewritten,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Profile {
    pub(crate) grammar: Grammar,
    pub(crate) default_schema: &'static str,

    pub(crate) bracket_names: bool,
    pub(crate) backslash_escapes: bool,
    pub(crate) hash_comments: bool,
    /// `// text` is a comment.
    pub(crate) slash_comments: bool,
    /// `"text"` is always a string.
    pub(crate) double_quoted_strings: bool,
    /// `` `a.b.c` `` is three names, and a project's may have hyphens.
    pub(crate) dotted_names: bool,
    /// `STRUCT<a INT>` and `ARRAY<INT>` are types.
    pub(crate) angle_types: bool,
    /// `body:a.b` is a path into the column `body`.
    pub(crate) colon_paths: bool,
    /// A script may have variables, IF and loops outside any function.
    pub(crate) scripting: bool,
    /// A routine or a block is written in PL/SQL, where a list of declarations comes before BEGIN.
    pub(crate) plsql: bool,
    /// `x -> x + 1` is a function, not a JSON path.
    pub(crate) lambdas: bool,

    /// Unquoted names fold to lower case, and quoted ones keep theirs. Otherwise case never matters.
    pub(crate) case_matters: Support,
    /// Unquoted names fold to upper case, so `"ID"` is `id`.
    pub(crate) folds_up: bool,
    /// Longer names are cut to this many bytes.
    pub(crate) longest_name: usize,
    /// It refuses what the others let pass: a bare name in DO UPDATE, or a qualifier in SET.
    pub(crate) strict: bool,
    /// ORDER BY may have a name that several outputs share.
    pub(crate) repeated_sort_keys: Support,
    /// A select alias is visible in WHERE and ON.
    pub(crate) aliases_in_where: Support,
    /// It is visible in HAVING and QUALIFY, and inside GROUP BY and ORDER BY expressions.
    pub(crate) aliases_in_clauses: Support,
    /// It is visible even to the items before it.
    pub(crate) aliases_ahead: bool,
    /// A select alias is visible to the items after it.
    pub(crate) aliases_in_list: Support,
    /// `"text"` that names no column is a string.
    pub(crate) quoted_strings: Support,
    /// `column.field` reaches into a struct without parentheses.
    pub(crate) struct_paths: bool,
    /// A relation's name stands for its whole row.
    pub(crate) whole_rows: bool,
    /// It does so even where a column has that name.
    pub(crate) rows_first: bool,
    /// `FROM t, t.items` unnests the column `items`.
    pub(crate) implicit_unnest: bool,
    /// A subquery in FROM sees its left neighbours without LATERAL.
    pub(crate) always_lateral: bool,
    /// A CTE sees itself without RECURSIVE.
    pub(crate) always_recursive: bool,
    /// ON sees the whole FROM clause, not only its own join.
    pub(crate) flat_joins: bool,
    /// `count(*)` is called `count`. Otherwise an expression is named by its text.
    pub(crate) implied_names: bool,
    /// A subquery's repeated name is made unique, and so is not ambiguous, by this and a number.
    pub(crate) repeat_separator: Option<char>,
    /// ORDER BY after a set operator may name a column of any arm.
    pub(crate) orders_by_any_arm: bool,
    /// An INSERT without a column list may give fewer values than there are columns.
    pub(crate) short_inserts: bool,
    /// An INSERT without a column list gives no value for a generated column.
    pub(crate) skips_generated: bool,
    /// An INSERT that omits a NOT NULL column is sure to fail.
    pub(crate) requires_values: bool,
    /// PRIMARY KEY implies NOT NULL.
    pub(crate) keys_are_required: bool,
    /// A lone INTEGER PRIMARY KEY fills itself.
    pub(crate) integer_keys_fill: Support,
    /// The columns of VALUES: a prefix, and the first number.
    pub(crate) values_columns: (&'static str, usize),
    pub(crate) views: Views,
    /// Of a name that both sides of a join have, the left side's is meant.
    pub(crate) left_side_wins: bool,
    /// Some of its functions take a keyword, or the name of an object, as if it were a value.
    pub(crate) keyword_arguments: bool,
    /// A function that has no parameters is called without parentheses.
    pub(crate) bare_calls: bool,
    /// An UPDATE or a DELETE may name its target again among its other relations.
    pub(crate) repeats_target: bool,
    /// A name that starts with one of these may be a pseudo-column, which engines add with each release.
    pub(crate) system_prefixes: &'static [&'static str],
    pub(crate) system_columns: &'static [&'static str],
    /// `day` may be a keyword anywhere, and not only as in `date_trunc(day, x)`.
    pub(crate) bare_date_parts: bool,
}

const POSTGRES: Profile = Profile {
    grammar: Grammar::Postgres,
    default_schema: "public",
    bracket_names: false,
    backslash_escapes: false,
    hash_comments: false,
    slash_comments: false,
    double_quoted_strings: false,
    dotted_names: false,
    angle_types: false,
    colon_paths: false,
    scripting: false,
    plsql: false,
    lambdas: false,
    case_matters: Support::Yes,
    folds_up: false,
    longest_name: 63,
    strict: true,
    repeated_sort_keys: Support::No,
    aliases_in_where: Support::No,
    aliases_in_clauses: Support::No,
    aliases_ahead: false,
    aliases_in_list: Support::No,
    quoted_strings: Support::No,
    struct_paths: false,
    whole_rows: true,
    rows_first: false,
    implicit_unnest: false,
    always_lateral: false,
    always_recursive: false,
    flat_joins: false,
    implied_names: true,
    repeat_separator: None,
    orders_by_any_arm: false,
    short_inserts: true,
    skips_generated: false,
    requires_values: true,
    keys_are_required: true,
    integer_keys_fill: Support::No,
    values_columns: ("column", 1),
    views: Views::Frozen,
    left_side_wins: false,
    keyword_arguments: false,
    bare_calls: false,
    repeats_target: false,
    system_prefixes: &[],
    system_columns: &["ctid", "xmin", "xmax", "cmin", "cmax", "tableoid", "oid"],
    bare_date_parts: false,
};

const SQLITE: Profile = Profile {
    grammar: Grammar::Sqlite,
    default_schema: "main",
    bracket_names: true,
    case_matters: Support::No,
    longest_name: usize::MAX,
    strict: false,
    repeated_sort_keys: Support::Yes,
    aliases_in_where: Support::Yes,
    aliases_in_clauses: Support::Yes,
    // It is on unless SQLite was built or configured otherwise.
    quoted_strings: Support::Unsure,
    whole_rows: false,
    always_recursive: true,
    flat_joins: true,
    implied_names: false,
    repeat_separator: Some(':'),
    orders_by_any_arm: true,
    short_inserts: false,
    skips_generated: true,
    keys_are_required: false,
    integer_keys_fill: Support::Yes,
    views: Views::Rewritten,
    system_columns: &["rowid", "oid", "_rowid_"],
    ..POSTGRES
};

const DUCKDB: Profile = Profile {
    grammar: Grammar::Duckdb,
    default_schema: "main",
    lambdas: true,
    case_matters: Support::No,
    longest_name: usize::MAX,
    strict: false,
    repeated_sort_keys: Support::Unsure,
    aliases_in_where: Support::Yes,
    aliases_in_clauses: Support::Yes,
    aliases_in_list: Support::Yes,
    struct_paths: true,
    always_lateral: true,
    implied_names: false,
    repeat_separator: Some('_'),
    orders_by_any_arm: true,
    short_inserts: false,
    skips_generated: true,
    values_columns: ("col", 0),
    views: Views::Late,
    system_columns: &["rowid"],
    ..POSTGRES
};

/// For SQL that shows no sign of its engine: read as PostgreSQL, but never broken where engines differ.
const ASSUMED: Profile = Profile {
    case_matters: Support::Unsure,
    strict: false,
    repeated_sort_keys: Support::Yes,
    aliases_in_where: Support::Unsure,
    aliases_in_clauses: Support::Unsure,
    aliases_in_list: Support::Unsure,
    quoted_strings: Support::Unsure,
    struct_paths: true,
    orders_by_any_arm: true,
    integer_keys_fill: Support::Unsure,
    system_columns: &["ctid", "xmin", "xmax", "cmin", "cmax", "tableoid", "oid", "rowid", "_rowid_"],
    bare_date_parts: true,
    keyword_arguments: true,
    ..POSTGRES
};

/// Only what keeps Oracle's tables apart from other engines', and its own words from being taken for columns.
const ORACLE: Profile = Profile {
    folds_up: true,
    longest_name: 128,
    bare_calls: true,
    plsql: true,
    views: Views::Pinned,
    system_prefixes: &["versions_", "sys_nc"],
    system_columns: &[
        "rowid",
        "rownum",
        "ora_rowscn",
        "level",
        "sysdate",
        "systimestamp",
        "sessiontimezone",
        "dbtimezone",
        "uid",
        "connect_by_isleaf",
        "connect_by_iscycle",
        "column_value",
        "object_value",
        "object_id",
    ],
    ..ASSUMED
};

/// As the first dialect that has it.
impl Serialize for Profile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut dialects = Dialect::ALL.into_iter().map(|(_, dialect)| dialect);
        dialects.find(|dialect| std::ptr::eq(Profile::of(Some(*dialect)), self)).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for &'static Profile {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Option::deserialize(deserializer).map(Profile::of)
    }
}

impl Profile {
    /// Whether it is known which operations on which types it refuses.
    pub(crate) fn refuses_types(&self) -> bool {
        std::ptr::eq(self, Profile::of(Some(Dialect::Postgres)))
    }

    /// Whether it holds each row to its table's constraints. A warehouse mostly only takes note of them.
    pub(crate) fn enforces_constraints(&self) -> bool {
        matches!(self.grammar, Grammar::Postgres | Grammar::Sqlite | Grammar::Duckdb)
            && !self.plsql
            && !std::ptr::eq(self, Profile::of(Some(Dialect::Redshift)))
            || self.is_generic()
    }

    /// Whether it stands for an engine that is not known.
    pub(crate) fn is_generic(&self) -> bool {
        std::ptr::eq(self, Profile::of(None))
    }

    pub fn of(dialect: Option<Dialect>) -> &'static Profile {
        // Profiles are told apart by their addresses, which a constant does not have.
        macro_rules! stored {
            ($profile:expr) => {{
                static PROFILE: Profile = $profile;
                &PROFILE
            }};
        }
        match dialect {
            None => stored!(ASSUMED),
            Some(Dialect::Postgres) => stored!(POSTGRES),
            Some(Dialect::Sqlite) => stored!(SQLITE),
            Some(Dialect::Duckdb) => stored!(DUCKDB),
            Some(Dialect::Bigquery) => stored!(warehouses::BIGQUERY),
            Some(Dialect::Snowflake) => stored!(warehouses::SNOWFLAKE),
            Some(Dialect::Redshift) => stored!(warehouses::REDSHIFT),
            Some(Dialect::Spark | Dialect::Databricks) => stored!(warehouses::SPARK),
            Some(Dialect::Trino | Dialect::Athena) => stored!(warehouses::TRINO),
            Some(Dialect::Clickhouse) => stored!(warehouses::CLICKHOUSE),
            Some(Dialect::Mysql) => stored!(warehouses::MYSQL),
            Some(Dialect::Tsql) => stored!(warehouses::TSQL),
            Some(Dialect::Oracle) => stored!(ORACLE),
        }
    }

    /// Whether it is none of the three engines that an application embeds or is tested against here.
    pub(crate) fn is_warehouse(&self) -> bool {
        !matches!(self.grammar, Grammar::Postgres | Grammar::Sqlite | Grammar::Duckdb)
    }

    /// Whether `a.b` may be the whole name of a column: a part of a nested one, or one that a join has renamed.
    pub(crate) fn has_dotted_columns(&self) -> bool {
        self.grammar == Grammar::Clickhouse
    }

    /// Whether ON sees the relations that come before a comma.
    pub(crate) fn joins_see_past_commas(&self) -> bool {
        self.always_lateral || self.is_warehouse() && self.grammar != Grammar::Mysql
    }

    /// Whether each action of an ALTER TABLE names the columns as they were before the statement.
    pub(crate) fn alters_at_once(&self) -> bool {
        matches!(self.grammar, Grammar::Mysql | Grammar::Postgres)
    }

    /// The name as the engine stores it.
    pub(crate) fn fold(&self, written: &str, quoted: bool) -> Name {
        let written =
            if Hole::is_in(written) { written } else { &written[..written.floor_char_boundary(self.longest_name)] };
        let is_plain = !quoted || self.folds_up && !written.bytes().any(|byte| byte.is_ascii_lowercase());
        let folds =
            is_plain && self.case_matters != Support::No && written.bytes().any(|byte| byte.is_ascii_uppercase());
        if folds { written.to_ascii_lowercase().into() } else { written.into() }
    }

    /// Whether two stored names are one.
    pub(crate) fn same(&self, a: &str, b: &str) -> bool {
        if self.case_matters == Support::No { a.eq_ignore_ascii_case(b) } else { a == b }
    }

    /// Whether an unquoted word that names no column is one of the engine's own.
    pub(crate) fn is_keyword_value(&self, word: &str) -> bool {
        const VALUES: &str = "default current_user session_user system_user user current_role current_schema \
            current_catalog current_date current_time current_timestamp localtime localtimestamp all";
        const WAREHOUSES: &str = "sysdate systimestamp current_datetime current_database current_timezone current_path \
            current_user_id utc_date utc_time utc_timestamp";
        is_among(word, VALUES)
            || self.grammar == Grammar::Redshift && is_among(word, "current_aws_account current_namespace")
            || self.grammar == Grammar::Clickhouse && is_among(word, "inf infinity nan")
            || self.is_warehouse() && is_among(word, WAREHOUSES)
            || self.bare_date_parts && word == "sysdate"
            || self.may_be_date_part(word)
    }

    /// Whether such a word is only perhaps the engine's own. `days` is a likely name for a column too.
    pub(crate) fn may_be_date_part(&self, word: &str) -> bool {
        self.bare_date_parts && is_among(word, DATE_PARTS)
    }
}

const DATE_PARTS: &str = "year quarter month week day hour minute second millisecond microsecond date epoch isoweek \
    isoyear dayofweek dayofyear dow doy years months weeks days hours minutes seconds";

/// Whether a word names a part of a date, in the argument of a function that takes one.
pub(crate) fn is_date_part(word: &str) -> bool {
    const OTHERS: &str = "y yy yyy yyyy yr yrs q qq qtr qtrs quarters m mm mon mons w ww wk wy woy weekofyear iso_week \
        isowk isoww weekiso week_iso d dd dy dw dayofmonth weekday dayofweekiso dayofweek_iso dow_iso yearday yearofweek \
        yearofweekiso h hh hr hrs n mi min mins s ss sec secs ms msec milliseconds us usec mcs microseconds ns nsec \
        nanosecond nanoseconds epoch_second epoch_seconds epoch_millisecond epoch_milliseconds epoch_microsecond \
        epoch_nanosecond timezone_hour timezone_minute tz tzoffset decade century millennium sunday monday tuesday \
        wednesday thursday friday saturday";
    is_among(word, DATE_PARTS) || is_among(word, OTHERS)
}
