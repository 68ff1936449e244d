//! Columns as values: pandas' series, and the expressions of Polars and Spark, which name columns before they meet a frame.

use seamcheck_model::frame::{Item, Label, Library, Scope};
use seamcheck_model::{Cause, Name, Span};

use super::reads::{note_untold, read_columns};
use super::signatures::Given;
use super::views::View;
use super::vocabulary::is_in;
use crate::libraries::labels::{label_of, labels_in, leaves_of};
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::budget::Bound;
use seamcheck_eval::machine::hooks::LibraryValue;
use seamcheck_eval::machine::value::{List, Value};
use seamcheck_eval::seams::received::Handle;

/// The entry has changed a series' name or a list of a frame's names in place. Those are values here, which cannot
/// change, so from then on none of them is trusted.
#[derive(Default)]
struct Edited(bool);

pub(super) fn note_edited(eval: &mut Evaluator) {
    *eval.entry_state_mut() = Edited(true);
}

fn is_edited(eval: &Evaluator) -> bool {
    matches!(eval.entry_state(), Some(Edited(true)))
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Column {
    pub library: Library,
    /// What it gives in a select list.
    items: Vec<Item>,
    /// The names that it has yet to find in a frame.
    reads: Vec<Label>,
    /// All the columns that it is computed from.
    inputs: Vec<Name>,
    /// It also names columns that cannot be told.
    is_dynamic: bool,
}

impl LibraryValue for Column {
    fn is_like(&self, other: &Value) -> bool {
        other.of() == Some(self)
    }

    fn carries_seam_data(&self) -> bool {
        true
    }
}

impl Column {
    /// Its name, if it is one column as it stands.
    pub(super) fn name(&self) -> Option<Name> {
        let [Item::Kept(label)] = &self.items[..] else { return None };
        label.name.rsplit('.').next().map(Name::new)
    }

    pub(super) fn of(library: Library, items: Vec<Item>) -> Column {
        Column { library, items, reads: Vec::new(), inputs: Vec::new(), is_dynamic: false }
    }

    pub(super) fn unknown(library: Library) -> Column {
        Column::of(library, vec![Item::Unknown])
    }

    /// One that has been read from its frame.
    pub(super) fn named(library: Library, label: Label) -> Column {
        Column { inputs: vec![label.name.clone()], ..Column::of(library, vec![Item::Kept(label)]) }
    }

    fn unbound(library: Library, label: Label) -> Column {
        match (library, label.name.as_str()) {
            (_, "*") => Column::of(library, vec![Item::All]),
            (Library::Polars, name) if name.starts_with('^') && name.ends_with('$') => {
                Column::of(library, vec![Item::Some])
            }
            (Library::Spark, name) if name.ends_with(".*") => Column::unknown(library),
            _ => Column { reads: vec![label.clone()], ..Column::named(library, label) },
        }
    }

    fn take_in(&mut self, other: &Column) {
        let reads: Vec<_> = other.reads.iter().filter(|read| !self.reads.contains(read)).cloned().collect();
        let inputs: Vec<_> = other.inputs.iter().filter(|name| !self.inputs.contains(name)).cloned().collect();
        self.is_dynamic |= other.is_dynamic || Bound::ExpressionColumns.is_passed(self.reads.len() + reads.len());
        self.reads.extend(reads.into_iter().take(Bound::ExpressionColumns.most().saturating_sub(self.reads.len())));
        self.inputs.extend(inputs);
    }

    /// The same names, for values that are computed.
    pub(super) fn computed(mut self) -> Column {
        for item in &mut self.items {
            if let Item::Kept(label) | Item::Made(label, _) = item {
                *item = Item::Made(label.clone(), self.inputs.clone());
            }
        }
        self
    }

    fn called(self, items: Vec<Item>) -> Column {
        Column { items, ..self }.computed()
    }

    fn operated(self) -> Column {
        if self.library == Library::Spark { self.called(vec![Item::Unnamed]) } else { self.computed() }
    }
}

/// All of `values` as one expression. With `names`, a string among them is a column, and else a literal.
fn gather(eval: &mut Evaluator, library: Library, values: &[Value], names: bool, span: Span) -> Column {
    let mut all = Column::of(library, Vec::new());
    for (leaf, sure) in values.iter().flat_map(|value| leaves_of(eval, value, span)).collect::<Vec<_>>() {
        let mut column = match (&leaf, label_of(eval, &leaf)) {
            _ if let Some(column) = leaf.of::<Column>() => {
                let is_renamed = column.library == Library::Pandas && is_edited(eval);
                if is_renamed { column.clone().called(vec![Item::Unknown]) } else { column.clone() }
            }
            _ if !names => continue,
            (_, Some(label)) if library == Library::Pandas => {
                Column { reads: vec![label.clone()], ..Column::named(library, label) }
            }
            (_, Some(label)) => Column::unbound(library, label),
            (Value::Int(_) | Value::Number(_) | Value::Bool(_), _) => Column::unknown(library),
            // A type, or one of the frame's own names.
            (Value::External(name), _) if name.starts_with("polars.") => Column::of(library, vec![Item::Some]),
            _ if leaf.of().and_then(View::names).is_some_and(|names| names.is_as_it_was()) && !is_edited(eval) => {
                Column::of(library, vec![Item::Some])
            }
            _ => Column { is_dynamic: true, ..Column::unknown(library) },
        };
        for label in &mut column.reads {
            label.sure &= sure;
        }
        for item in &mut column.items {
            match item {
                Item::Kept(label) | Item::Made(label, _) => label.sure &= sure,
                Item::All if !sure => *item = Item::Some,
                _ => {}
            }
        }
        all.take_in(&column);
        all.items.append(&mut column.items);
    }
    all
}

/// What is computed from `values`, if there is a column among them.
pub(super) fn column_from(values: &[&Value]) -> Option<Value> {
    let mut columns = values.iter().flat_map(|value| value.alternatives()).filter_map(|(_, one)| one.of::<Column>());
    let mut all = columns.next()?.clone();
    for column in columns {
        all.take_in(column);
    }
    // Polars names the result after the left operand, which may be a literal. pandas keeps a name only if no other
    // operand is a series of another name.
    let is_constant =
        |value: &&Value| matches!(value, Value::Int(_) | Value::Number(_) | Value::Str(_) | Value::Bool(_));
    let keeps_name =
        values[0].is::<Column>() && (all.library != Library::Pandas || values[1..].iter().all(is_constant));
    Some(if keeps_name { all.operated() } else { all.called(vec![Item::Unknown]) }.into())
}

/// The same for the arguments of a function, whose result has a name that cannot be told.
pub(super) fn column_from_arguments(arguments: &Arguments) -> Option<Value> {
    column_from(&[&Value::None].into_iter().chain(arguments.all()).collect::<Vec<_>>())
}

/// What a function that is not followed makes of expressions: a user-defined function's call, say.
pub(super) fn expression_from(_: &mut Evaluator, arguments: &Arguments) -> Option<Value> {
    let is_expression = |value: &Value| value.of::<Column>().is_some_and(|column| column.library != Library::Pandas);
    if arguments.all().any(is_expression) { column_from_arguments(arguments) } else { None }
}

fn read_all(eval: &mut Evaluator, frame: Handle, column: &Column, scope: Scope, span: Span) {
    read_columns(eval, frame, &column.reads, scope, span);
    if column.is_dynamic {
        note_untold(eval, frame, Cause::Dynamic, "the column is chosen at run time", span);
    }
}

/// Reads the columns that names and expressions refer to, and gives their items.
pub(super) fn bind_all<'v>(
    eval: &mut Evaluator,
    frame: Handle,
    values: impl IntoIterator<Item = &'v Value>,
    scope: Scope,
    span: Span,
) -> Vec<Item> {
    let mut column = gather(eval, frame.library, &values.into_iter().cloned().collect::<Vec<_>>(), true, span);
    // In Spark, an item may use the name that an earlier one gives.
    let is_lateral = |read: &Label| {
        let gives = |item: &Item| matches!(item, Item::Made(own, _) if own.name.eq_ignore_ascii_case(&read.name) && own.span.start < read.span.start);
        column.items.iter().any(gives)
    };
    if frame.library == Library::Spark {
        for read in &mut column.reads {
            read.sure &= !is_lateral(read);
        }
    }
    read_all(eval, frame, &column, scope, span);
    column.items
}

/// The same for what is to be pandas' index, each level of which has one name or one that cannot be told.
pub(super) fn bind_keys(eval: &mut Evaluator, frame: Handle, keys: &Value, scope: Scope, span: Span) -> Vec<Item> {
    let mut items = bind_all(eval, frame, [keys], scope, span);
    for item in &mut items {
        if !matches!(item, Item::Kept(_) | Item::Made(..)) {
            *item = Item::Unknown;
        }
    }
    items
}

/// Reads what a value that is assigned to a column refers to, and gives the columns that it is made from.
pub(super) fn bind_value(eval: &mut Evaluator, frame: Handle, value: &Value, names: bool, span: Span) -> Vec<Name> {
    let column = gather(eval, frame.library, std::slice::from_ref(value), names, span);
    read_all(eval, frame, &column, Scope::Columns, span);
    column.inputs
}

/// The arguments of Polars' `select` and its like, where a keyword gives a name.
pub(super) fn bind_arguments(eval: &mut Evaluator, frame: Handle, call: Given, span: Span) -> Vec<Item> {
    let arguments = call.arguments;
    let mut items = bind_all(eval, frame, arguments.positional.iter().chain(&arguments.spread), Scope::Columns, span);
    // Any number of those that are spread may be there, or none.
    let given = gather(eval, frame.library, &arguments.positional, true, span).items.len();
    for item in &mut items[given..] {
        if let Item::Kept(label) | Item::Made(label, _) = item {
            label.sure = false;
        }
    }
    for (name, at, value) in call.named() {
        let names = matches!(value, Value::Str(_));
        items.push(Item::Made(Label::new(name.clone(), *at), bind_value(eval, frame, value, names, span)));
    }
    if arguments.open && arguments.spread.is_empty() {
        items.push(Item::Unknown);
    }
    items
}

/// A piece of Spark's SQL.
pub(super) fn parse_expression(eval: &mut Evaluator, text: &Value) -> Value {
    eval.each(text, |eval, text| {
        let parsed = if let Value::Str(text) = text { eval.program.expression(text) } else { None };
        match parsed {
            Some((items, reads)) => {
                let inputs = reads.iter().map(|read| read.name.clone()).collect();
                Column { reads, inputs, ..Column::of(Library::Spark, items) }.into()
            }
            _ if text.is::<Column>() => text.clone(),
            _ => Column { is_dynamic: true, ..Column::unknown(Library::Spark) }.into(),
        }
    })
}

pub(super) fn column_attribute(eval: &mut Evaluator, owner: &Value, name: &str) -> Option<Value> {
    let column: &Column = owner.of()?;
    Some(match column.library {
        Library::Pandas if is_in(Library::Pandas, "leaves", name) => eval.unknown(),
        library if is_in(library, "keeps-name", name) => column.clone().computed().into(),
        _ => column.clone().called(vec![Item::Unknown]).into(),
    })
}

pub(super) fn column_method(
    eval: &mut Evaluator,
    column: &Column,
    name: &str,
    arguments: &Arguments,
    span: Span,
) -> Value {
    let (library, mut all) = (column.library, column.clone());
    let takes_names = library == Library::Polars && matches!(name, "over" | "sort_by" | "then" | "otherwise");
    let mut more = gather(eval, library, &arguments.positional, takes_names, span);
    let keywords: Vec<Value> =
        arguments.keywords.iter().map(|(.., value)| value.clone()).chain(arguments.spread.clone()).collect();
    more.take_in(&gather(eval, library, &keywords, false, span));
    let keeps_name = is_in(library, "keeps-name", name);
    // The expressions that another method is given may be about a list's items or a struct's fields.
    if library == Library::Polars && !keeps_name && !takes_names && name != "when" {
        for read in &mut more.reads {
            read.sure = false;
        }
    }
    all.take_in(&more);
    if name == "rename" && arguments.keyword("inplace").is_some() {
        note_edited(eval);
    }
    match (library, name) {
        _ if is_in(library, "leaves", name) => return eval.unknown(),
        _ if keeps_name => all.computed(),
        (_, "alias") | (Library::Spark, "name") => {
            let names = eval.new_list(List { items: arguments.positional.clone(), rest: None });
            let items = labels_in(eval, &names, span).made(&[]);
            all.called(if items.is_empty() { vec![Item::Unknown] } else { items })
        }
        (Library::Spark, "cast" | "astype" | "try_cast") => all.computed(),
        _ if is_in(library, "operates", name) => all.operated(),
        _ => all.called(vec![Item::Unknown]),
    }
    .into()
}

/// A function of `polars`.
pub(super) fn polars_function(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    let (library, values) = (Library::Polars, arguments.all().cloned().collect::<Vec<_>>());
    let named = |name: &str| vec![Item::Made(Label::new(name, span), Vec::new())];
    let listed: Vec<Value> = arguments.positional.iter().chain(&arguments.spread).cloned().collect();
    let column = match name {
        "len" | "count" if listed.is_empty() => Column::of(library, named(name)),
        "all" if listed.is_empty() => Column::of(library, vec![Item::All]),
        // A series that is made a literal keeps its own name.
        "lit"
            if matches!(
                listed[..],
                [Value::Str(_) | Value::Int(_) | Value::Number(_) | Value::Bool(_) | Value::None]
            ) =>
        {
            Column::of(library, named("literal"))
        }
        "col" => gather(eval, library, &listed, true, span),
        _ if matches!(name, "exclude" | "nth") || name.starts_with("selectors.") => {
            Column::of(library, vec![Item::Some])
        }
        _ if is_in(library, "of-columns", name) && !listed.is_empty() => {
            gather(eval, library, &listed, true, span).computed()
        }
        _ if is_in(library, "of-several", name) => {
            let mut column = gather(eval, library, &listed, true, span);
            column.items.truncate(1);
            if matches!(column.items[..], [Item::Kept(_) | Item::Made(..)]) {
                column.computed()
            } else {
                column.called(vec![Item::Unknown])
            }
        }
        _ if name.starts_with(char::is_lowercase) && !name.contains('.') => {
            gather(eval, library, &values, false, span).called(vec![Item::Unknown])
        }
        _ => return None,
    };
    let is_understood = arguments.keywords.iter().all(|(keyword, ..)| is_in(library, "options", keyword));
    Some(if is_understood { column } else { column.called(vec![Item::Unknown]) }.into())
}

/// `pl.col.amount`.
pub(super) fn polars_column(name: &Name, span: Span) -> Value {
    Column::unbound(Library::Polars, Label::new(name.clone(), span)).into()
}

/// A function of `pyspark.sql.functions`, or a method of `Window`.
pub(super) fn spark_function(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Value {
    let (library, first) = (Library::Spark, arguments.given(0, "col"));
    let values: Vec<Value> = arguments.all().cloned().collect();
    let is_window = matches!(name, "partitionBy" | "orderBy");
    let mut column = gather(eval, library, &values, is_window || is_in(library, "of-several", name), span);
    match name {
        "col" | "column" => return gather(eval, library, &[first], true, span).into(),
        "expr" => return parse_expression(eval, &first),
        "broadcast" => return first,
        "udf" | "pandas_udf" => return eval.unknown(),
        _ if is_in(library, "of-first", name) => column.take_in(&gather(eval, library, &[first], true, span)),
        _ => {}
    }
    let is_listed = ["of-first", "of-several", "operates"].iter().any(|list| is_in(library, list, name));
    column
        .called(vec![if is_listed && !is_in(library, "renames", name) { Item::Unnamed } else { Item::Unknown }])
        .into()
}
