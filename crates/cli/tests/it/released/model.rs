//! `seamcheck_model` 0.1.0: the items at its root.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use seamcheck_model::facts::QueryId;
use seamcheck_model::frame::{FrameId, Library};
use seamcheck_model::rules::{Level, Rule};
use seamcheck_model::{
    Access, Answer, Cause, Column, Columns, Component, ContractChange, Database, Dialect, Diff, Doubt, Edge, Edit,
    Estate, Evidence, Fate, Fault, Field, FileId, Finding, Gated, Graph, Hazard, Hole, Impact, Inputs, Key, Kind,
    Language, Listing, Lookup, Lost, Meeting, Mutant, Name, Open, Origin, Outcome, Position, Primitive, Problem,
    Proofs, Reach, Read, Refusal, Related, Relay, Seam, SeamId, Shape, Sources, Span, Stage, Step, Summary, Symbols,
    Test, Text, Unread, Verdict, Writer, counted, nearest, spell_path,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use smol_str::SmolStr;

use super::same;

fn items<'a>() {
    same::<Inputs, Option<Arc<[(SeamId, Name)]>>>();
    let _: fn(&[Step]) -> Name = spell_path;
    same::<Symbols, Arc<[(Range<u32>, Name)]>>();
    same::<Name, SmolStr>();
    let _: fn(usize, &str) -> String = counted;
    fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
        self::nearest(name, candidates)
    }

    fields!(ContractChange<'a>:
        seam: &'a SeamId, fate: Fate, added: Vec<&'a Name>, removed: Vec<&'a Name>, uncertain: Vec<&'a Name>,
        at: Option<Span>, readers: Vec<&'a Name>
    );

    fields!(Diff<'a>:
        base: &'a Estate, today: &'a Estate, contracts: Vec<ContractChange<'a>>, broken: Vec<&'a Finding>,
        gone: Vec<&'a Finding>, unknown: Vec<&'a Read>, unparsed: Vec<&'a Problem>, hazards: Vec<Hazard>
    );

    variants!(Fate: Removed, Opened, Changed, Closed, Added);
    let _: fn(Fate) -> &'static str = Fate::name;

    fields!(Hazard:
        meeting: Meeting, seam: SeamId, field: Option<Name>, message: String, remedy: &'static str, before: Vec<Span>,
        now: Vec<Span>
    );

    variants!(Meeting: OldCode, OldReaders, OldMessages, OldCalls, OldWorkers, OldWriters, OldTable, UnseenReader, OldRows);
    let _: fn(Meeting) -> &'static str = Meeting::name;

    fields!(Column:
        name: Name, span: Span, listing: Option<Listing>, seam: Option<SeamId>, doubt: Option<Doubt>, not_null: bool,
        filled: bool, data_type: Option<Name>, inputs: Inputs, is_mixed: bool
    );
    let _: fn(&Column) -> Vec<(SeamId, Name)> = Column::fields;
    let _: fn(Column, Vec<(SeamId, Name)>) -> Column = Column::made_from;
    fn column_new(name: impl Into<Name>, span: Span) -> Column {
        Column::new(name, span)
    }

    fields!(Columns:
        title: Name, span: Span, seam: Option<SeamId>, list: Vec<Column>, lost: Vec<Lost>, open: Option<Open>,
        counted: bool, follows_table: bool
    );
    let _: fn(Span, Option<SeamId>, Doubt) -> Columns = Columns::unknown;
    let _: fn(&mut Columns, Doubt) = Columns::open_up;
    let _: fn(&Columns) -> Option<usize> = Columns::count;
    let _: fn(&Columns) -> bool = Columns::is_reported;
    let _: fn(&'a Columns, &str) -> Vec<&'a Lost> = Columns::fate;
    fn columns_new(title: impl Into<Name>, span: Span, seam: Option<SeamId>) -> Columns {
        Columns::new(title, span, seam)
    }
    fn columns_lookup<'a>(it: &'a Columns, is_wanted: impl Fn(&str) -> bool) -> Lookup<'a> {
        Columns::lookup(it, is_wanted)
    }

    variants!(Listing: Bare(Span), Alias(Span), Key(Span), Frame(Span, Library));
    let _: fn(Listing) -> Span = Listing::span;

    variants!(Lookup<'a>: Found(&'a Column), Unsure(Option<&'a SeamId>, &'a Doubt), Missing);

    fields!(Lost: name: Name, seam: Option<SeamId>, span: Span, became: Option<Name>);

    fields!(Open: seam: Option<SeamId>, doubt: Doubt, reported: bool);

    variants!(Dialect:
        Postgres, Sqlite, Duckdb, Bigquery, Snowflake, Redshift, Spark, Databricks, Trino, Athena, Clickhouse, Mysql,
        Tsql, Oracle
    );
    let _: [(&'static str, Dialect); 14] = Dialect::ALL;
    let _: fn(Dialect) -> &'static str = Dialect::name;
    let _: fn(Dialect, Dialect) -> bool = Dialect::is_like;
    let _: fn(&str) -> Option<Dialect> = Dialect::from_word;

    fields!(Component: name: Name, paths: Vec<String>, owner: Option<String>);

    fields!(Database: name: Name, dialect: Option<Dialect>, files: Vec<FileId>);

    variants!(Edge: Writes, Reads, Feeds);

    fields!(Estate:
        sources: Sources, files: BTreeMap<FileId, Name>, symbols: BTreeMap<FileId, Symbols>, test_files: usize,
        dialect: Option<Dialect>, components: Vec<Component>, owners: BTreeMap<FileId, Name>, databases: Vec<Database>,
        seams: BTreeMap<SeamId, Seam>, reads: Vec<Read>, findings: Vec<Finding>, rules_off: Vec<Rule>,
        problems: Vec<Problem>, notices: Vec<String>
    );
    let _: fn(&Estate, FileId) -> Option<&Name> = Estate::component_of;
    let _: fn(&'a Estate, &str) -> Option<&'a str> = Estate::owner_of_component;
    let _: fn(&Estate, FileId) -> Option<&str> = Estate::owner_of;
    let _: fn(&Estate, &Read) -> bool = Estate::is_reported;
    let _: fn(&Estate, Span) -> Option<&Name> = Estate::symbol_at;
    let _: fn(&Estate, &SeamId) -> String = Estate::name_of;
    let _: fn(&'a Estate, &SeamId, &Name) -> Vec<&'a (SeamId, Name)> = Estate::inputs;
    let _: fn(&'a Estate, &SeamId, &Name) -> Vec<(&'a SeamId, &'a Name, bool)> = Estate::lineage;
    let _: fn(&Estate) -> Summary = Estate::summary;
    let _: fn(&Estate) -> Graph = Estate::graph;
    fn estate_find_owners(it: &mut Estate, of_path: impl Fn(&str) -> Option<Name>) {
        Estate::find_owners(it, of_path)
    }

    fields!(Field: name: Name, span: Span, listing: Option<Listing>, inputs: Inputs);

    fields!(Finding: level: Level, span: Span, seam: Option<SeamId>, field: Option<Name>, fault: Arc<Fault>);

    let _: fn(&'a Graph, &SeamId, Edge) -> Vec<&'a Name> = Graph::components;
    let _: fn(&'a Graph, &SeamId) -> Vec<&'a SeamId> = Graph::derived;

    fields!(Problem: span: Span, message: String, internal: bool);

    fields!(Seam: writers: Vec<Writer>, sources: Vec<SeamId>, mentions: Vec<Span>);
    let _: fn(&Seam) -> Option<(&Writer, &Doubt)> = Seam::opened_by;
    let _: fn(&Seam) -> &'static str = Seam::contract;
    let _: fn(&Seam) -> bool = Seam::is_closed;

    fields!(Summary:
        files: usize, test_files: usize, unparsed_files: usize, seams: usize, holds: usize, broken: usize,
        unknown: usize, silenced: usize, acknowledged: usize, blind_spots: usize
    );

    fields!(Writer: span: Span, built: Span, fields: Vec<Field>, open: Option<Doubt>);

    fields!(Impact<'a>:
        seam: &'a SeamId, field: Option<Name>, stages: Vec<Stage<'a>>, doubtful: Vec<&'a Read>,
        blind_spots: Vec<&'a Read>, unparsed: Vec<&'a Problem>, unread: Vec<&'a Name>
    );

    fields!(Stage<'a>:
        seam: &'a SeamId, via: Option<&'a SeamId>, fields: Option<BTreeSet<&'a Name>>, reads: Vec<&'a Read>,
        mentions: Vec<Span>
    );

    fields!(Unread<'a>: seam: &'a SeamId, fields: Vec<&'a Name>, doubtful: usize);

    fields!(Key:
        name: Name, span: Span, listing: Option<Listing>, always: bool, absent: bool, value: Shape, inputs: Inputs
    );
    let _: fn(&Key) -> Span = Key::written;
    fn key_new(name: impl Into<Name>, span: Span, value: Shape) -> Key {
        Key::new(name, span, value)
    }

    variants!(Origin: Row(QueryId), Frame(FrameId), Message(Arc<Relay>));

    variants!(Primitive: Text, Number, Boolean, Any);

    variants!(Reach: No, Maybe, Yes);
    let _: fn(&[Test], &Shape) -> Reach = Reach::past;

    fields!(Relay: seams: Vec<SeamId>, path: Vec<Step>, tests: Vec<Test>, parts: Vec<Key>);

    variants!(Shape:
        Record { span: Span, keys: Vec<Key>, open: Option<Doubt>, origin: Option<Origin>, removed: Vec<Name> },
        List(Box<Shape>), Scalar(Option<Name>, Primitive), Null, Either(Vec<Shape>), Unknown(Doubt)
    );
    let _: fn(Span, Vec<Key>, Option<Doubt>) -> Shape = Shape::record;
    let _: fn(&Shape, &Doubt) -> Shape = Shape::unsure;

    variants!(Step: Key(Name), Item);

    variants!(Test:
        Has(Vec<Step>), Truthy(Vec<Step>), OneOf(Vec<Step>, Vec<Name>), Probes(Vec<Step>, Vec<Name>), Not(Box<Test>),
        All(Vec<Test>), Opaque
    );
    let _: fn(Test) -> Test = Test::negated;
    let _: fn(&Test, &[Step]) -> bool = Test::guards;
    let _: fn(&Test) -> bool = Test::probes;
    let _: fn(&Test, &Shape) -> Reach = Test::admits;
    fn test_any(tests: impl IntoIterator<Item = Test>) -> Test {
        Test::any(tests)
    }

    fields!(Answer: span: Span, component: Name, outcome: Outcome, said: String);

    fields!(Edit: path: String, range: Range<usize>, text: String);

    variants!(Evidence: Proved(Vec<usize>), Unproved(String, Option<usize>));

    fields!(Gated: gate: String, mutation: String, lapse: Option<String>);

    fields!(Mutant:
        seam: SeamId, field: Option<Name>, change: String, edits: Vec<Edit>, outcome: Outcome, reason: Option<String>,
        answers: Vec<Answer>, proves: BTreeSet<Name>
    );

    variants!(Outcome: Caught, Survived, Ineligible, Unviable);
    let _: fn(Outcome) -> &'static str = Outcome::name;

    fields!(Proofs:
        mutants: Vec<Mutant>, evidence: BTreeMap<(SeamId, Name), Evidence>, fields_read: usize, fields_proved: usize,
        passes: usize, faults: Vec<Problem>, gates: BTreeMap<(SeamId, Name), Gated>
    );
    let _: fn(&Proofs, Outcome) -> usize = Proofs::count;

    variants!(Access: Required, Optional, Guarded, Position);

    variants!(Cause:
        External, Open, Conflicting, Dynamic, Conditional, Escaped, Forwarded, Unparsed, Unresolved, Dialect, BlindSpot
    );
    let _: fn(Cause) -> &'static str = Cause::name;
    let _: fn(Cause) -> &'static str = Cause::phrase;
    let _: fn(Cause) -> &'static str = Cause::advice;

    fields!(Doubt: cause: Cause, detail: Arc<str>, at: Option<Span>);
    let _: fn(Doubt, Span) -> Doubt = Doubt::at;
    fn doubt_new(cause: Cause, detail: impl Into<Arc<str>>) -> Doubt {
        Doubt::new(cause, detail)
    }

    fields!(Fault: rule: Rule, message: String, label: String, related: Vec<Related>, help: Option<String>);
    implements!(From<Fault>: Verdict);

    fields!(Read:
        span: Span, seam: Option<SeamId>, field: Option<Name>, access: Access, verdict: Verdict, excuse: Option<Name>
    );
    let _: fn(Span, Option<SeamId>, Option<Name>, Verdict) -> Read = Read::new;
    let _: fn(Span, Option<SeamId>, Doubt) -> Read = Read::unknown;
    let _: fn(&Read) -> Option<&Doubt> = Read::doubt;
    let _: fn(&Read) -> Option<&Arc<Fault>> = Read::fault;
    let _: fn(&Read) -> bool = Read::holds;
    let _: fn(&mut Read, Cause, &str) = Read::soften;

    fields!(Related: span: Span, label: String);
    fn related_new(span: Span, label: impl Into<String>) -> Related {
        Related::new(span, label)
    }

    variants!(Verdict: Holds(Span), Broken(Arc<Fault>), Unknown(Doubt));
    let _: fn(&Verdict) -> usize = Verdict::index;
    let _: fn(&Verdict) -> &'static str = Verdict::name;
    implements!(From<Fault>: Verdict);

    variants!(Kind: Table, Topic, Queue, Key, Task, Xcom, Asset, File, Http);
    let _: [(&str, Kind); 9] = Kind::ALL;
    let _: fn(Kind) -> &'static str = Kind::name;
    let _: fn(&str) -> Option<Kind> = Kind::named;
    let _: fn(Kind) -> bool = Kind::is_everyday;

    let _: fn(Kind, &str, Option<Name>) -> SeamId = SeamId::new;
    let _: fn(&str) -> Option<SeamId> = SeamId::parse;
    let _: fn(&SeamId, &SeamId) -> bool = SeamId::could_be;
    let _: fn(&SeamId) -> Kind = SeamId::kind;
    let _: fn(&SeamId) -> &str = SeamId::name;
    let _: fn(&SeamId) -> &str = SeamId::short_name;
    let _: fn(&SeamId) -> Option<&str> = SeamId::database;
    let _: fn(&SeamId) -> String = SeamId::without_database;

    let _: fn(u32) -> FileId = FileId;

    variants!(Language: Python, Sql);
    let _: fn(&str) -> Option<Language> = Language::of;

    fields!(Position: line: u32, column: u32);

    fields!(Refusal: why: String, sample: String);
    let _: fn(&Refusal, FileId) -> Problem = Refusal::problem;
    fn refusal_new(why: impl Into<String>) -> Refusal {
        Refusal::new(why)
    }

    let _: fn(&Sources, FileId) -> Option<&Refusal> = Sources::refusal;
    let _: fn(&mut Sources, &str) = Sources::remove;
    let _: fn(&Sources, &str) -> Option<FileId> = Sources::id;
    let _: fn(&Sources, FileId) -> &str = Sources::path;
    let _: fn(&Sources, FileId) -> &str = Sources::text;
    let _: fn(&Sources, &Sources, FileId) -> bool = Sources::unchanged;
    let _: fn(&Sources, Span) -> u32 = Sources::line;
    let _: fn(&Sources, Span) -> Position = Sources::position;
    let _: fn(&Sources, FileId, u32) -> Option<Span> = Sources::line_span;
    let _: fn(&Sources, Span) -> String = Sources::place;
    let _: fn(&Sources, Span) -> (&str, u32, u32) = Sources::order;
    fn sources_insert(it: &mut Sources, path: impl Into<String>, text: impl Into<String>) -> FileId {
        Sources::insert(it, path, text)
    }
    fn sources_refuse(it: &mut Sources, path: impl Into<String>, refusal: Refusal) {
        Sources::refuse(it, path, refusal)
    }
    fn sources_iter(it: &Sources) -> impl Iterator<Item = (FileId, &str)> {
        Sources::iter(it)
    }
    fn sources_paths_not_shared<'a>(it: &'a Sources, other: &'a Sources) -> impl Iterator<Item = &'a str> {
        Sources::paths_not_shared(it, other)
    }

    fields!(Span: file: FileId, start: u32, end: u32);
    let _: fn(FileId, Range<usize>) -> Span = Span::new;
    let _: fn(Span) -> Range<usize> = Span::range;
    let _: fn(Span, Span) -> bool = Span::contains;

    variants!(Hole: Any, Name, Value);
    let _: fn(char) -> Option<Hole> = Hole::of;
    let _: fn(char) -> bool = Hole::is_hole;
    let _: fn(&str) -> bool = Hole::is_in;
    let _: fn(&str) -> String = Hole::show;
    let _: fn(&str, &str) -> bool = Hole::could_be;
    const fn hole_as_char(it: Hole) -> char {
        Hole::as_char(it)
    }

    fields!(Text: composed: bool, ..);
    let _: fn(&str, Span) -> Text = Text::new;
    let _: fn(FileId, &str) -> Text = Text::of_file;
    let _: fn(Hole, Span) -> Text = Text::hole;
    let _: fn(&Text) -> &str = Text::as_str;
    let _: fn(&Text) -> bool = Text::has_holes;
    let _: fn(&Text) -> Option<&str> = Text::known;
    let _: fn(&mut Text, &str, Span) = Text::push;
    let _: fn(&mut Text, &Text) = Text::append;
    let _: fn(&mut Text, &Text, Range<usize>) = Text::append_slice;
    let _: fn(&Text, Range<usize>) -> Text = Text::slice;
    let _: fn(&Text, &str, &Text) -> Text = Text::replace;
    let _: fn(&Text, fn(&str) -> String) -> Text = Text::map_ascii;
    let _: fn(&Text, Range<usize>) -> Option<Span> = Text::span;
    let _: fn(&Text) -> Option<Span> = Text::first_span;
    fn text_relocated(it: &Text, relocate: impl Fn(&str, Span) -> Span) -> Text {
        Text::relocated(it, relocate)
    }
    fn text_spans(it: &Text) -> impl DoubleEndedIterator<Item = Span> {
        Text::spans(it)
    }
}

fn traits() {
    implements!(Clone:
        ContractChange, Diff, Hazard, Column, Columns, Lost, Open, Component, Database, Estate, Field, Finding, Problem,
        Seam, Writer, Impact, Stage, Unread, Key, Origin, Relay, Shape, Step, Test, Answer, Edit, Evidence, Gated,
        Mutant, Proofs, Doubt, Fault, Read, Related, Verdict, SeamId, Refusal, Sources, Text
    );
    implements!(Copy:
        Fate, Meeting, Listing, Dialect, Edge, Summary, Primitive, Reach, Outcome, Access, Cause, Kind, FileId,
        Language, Position, Span, Hole
    );
    implements!(Debug:
        ContractChange, Diff, Fate, Hazard, Meeting, Column, Columns, Listing, Lost, Open, Dialect, Component, Database,
        Edge, Estate, Field, Finding, Graph, Problem, Seam, Summary, Writer, Impact, Stage, Unread, Key, Origin,
        Primitive, Reach, Relay, Shape, Step, Test, Answer, Edit, Evidence, Gated, Mutant, Outcome, Proofs, Access,
        Cause, Doubt, Fault, Read, Related, Verdict, Kind, SeamId, FileId, Language, Position, Refusal, Sources, Span,
        Hole, Text
    );
    implements!(Default: Graph, Seam, Summary, Proofs, Sources, Text);
    implements!(Display: SeamId);
    implements!(Eq: Listing, Summary, Primitive, Step, Edit, Language, Hole, Text);
    implements!(Hash: Dialect, Step, Test, Edit, Access, Cause, Doubt, Kind, SeamId, FileId, Refusal, Span, Text);
    implements!(Ord: Fate, Meeting, Dialect, Edge, Reach, Outcome, Access, Cause, Kind, SeamId, FileId, Position, Span);
    implements!(PartialEq:
        ContractChange, Hazard, Column, Columns, Lost, Open, Component, Database, Field, Finding, Problem, Seam, Writer,
        Impact, Stage, Unread, Key, Origin, Relay, Shape, Test, Answer, Evidence, Gated, Mutant, Proofs, Doubt, Fault,
        Read, Related, Verdict
    );
    implements!(Send, Sync:
        ContractChange, Diff, Fate, Hazard, Meeting, Column, Columns, Listing, Lookup, Lost, Open, Dialect, Component,
        Database, Edge, Estate, Field, Finding, Graph, Problem, Seam, Summary, Writer, Impact, Stage, Unread, Key,
        Origin, Primitive, Reach, Relay, Shape, Step, Test, Answer, Edit, Evidence, Gated, Mutant, Outcome, Proofs,
        Access, Cause, Doubt, Fault, Read, Related, Verdict, Kind, SeamId, FileId, Language, Position, Refusal, Sources,
        Span, Hole, Text
    );
    implements!(Serialize, DeserializeOwned:
        Column, Columns, Listing, Lost, Open, Dialect, Problem, Key, Origin, Primitive, Reach, Relay, Shape, Step, Test,
        Access, Cause, Doubt, Fault, Read, Related, Verdict, Kind, SeamId, FileId, Span, Hole, Text
    );
}

fn re_exports() {
    same::<seamcheck_model::Level, seamcheck_model::rules::Level>();
    same::<seamcheck_model::Rule, seamcheck_model::rules::Rule>();
}
