//! A model of an ORM, as the query with which that ORM would load it.

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::alternatives::either;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::value::{Object, Value};
use seamcheck_model::{Hole, Name, Span, Text};

use crate::signs::name_length;

/// Some code or some setting has an ORM make its tables fit its models.
pub const MIGRATES: &str = "<migrates>";

/// Some code or some setting gives the tables of all models another schema, a prefix or another spelling.
pub const RENAMES_TABLES: &str = "<renames tables>";

/// `userID` as `user_id`, and `HTTPServer2` as `http_server2`.
pub fn snake_case(name: &str) -> String {
    let (letters, mut snake) = (Vec::from_iter(name.chars()), String::new());
    for (index, letter) in letters.iter().enumerate() {
        let (before, after) = (index.checked_sub(1).map(|before| letters[before]), letters.get(index + 1));
        let ends_run = before.is_some_and(char::is_uppercase) && after.is_some_and(|next| next.is_lowercase());
        if letter.is_uppercase() && (ends_run || before.is_some_and(|own| own.is_lowercase() || own.is_ascii_digit())) {
            snake.push('_');
        }
        snake.extend(letter.to_lowercase());
    }
    snake
}

/// A column, by each name that it may have. Which it is depends on a naming strategy that is set elsewhere.
pub struct Column {
    pub names: Vec<Name>,
    pub span: Span,
}

impl Column {
    pub fn named(name: &str, span: Span) -> Column {
        Column { names: vec![name.into()], span }
    }

    /// The name as it is, or as any of the usual strategies would spell it with underscores.
    pub fn perhaps_snake(name: &str, span: Span) -> Column {
        let mut names: Vec<Name> = vec![name.into()];
        let mut each_capital = String::new();
        for (index, letter) in name.char_indices() {
            each_capital
                .extend((index > 0 && letter.is_uppercase() && name.contains(char::is_lowercase)).then_some('_'));
            each_capital.extend(letter.to_lowercase());
        }
        for other in [snake_case(name), each_capital] {
            if !names.iter().any(|known| known.eq_ignore_ascii_case(&other)) {
                names.push(other.into());
            }
        }
        Column { names, span }
    }
}

/// Reads columns that cannot be told, as a builder of queries does whose calls are not followed.
pub fn read_some(eval: &mut Evaluator, table: &Value, at: Span) {
    let Value::Str(name) = table else { return };
    if name.known().is_some_and(|own| own.split(' ').all(|word| name_length(word) == word.len() && !word.is_empty())) {
        // `user` and `order` are keywords.
        let quote = if name.as_str().contains([' ', '.']) { "" } else { "\"" };
        let mut sql = Text::new(&format!("SELECT {} FROM {quote}", Hole::Any.as_char()), at);
        sql.append(name);
        sql.push(quote, at);
        eval.run(&Value::text(sql), false, &Object::default(), at);
    }
}

/// A model whose table or columns cannot be told.
pub fn give_up(eval: &mut Evaluator, at: Span) {
    eval.run(&Value::text(Text::hole(Hole::Any, at)), false, &Object::default(), at);
}

/// Reads the columns of a table, which is named by its parts. `quote` goes around each name, unless that has its own.
pub fn read(eval: &mut Evaluator, table: &[Text], columns: &[Column], quote: &str, at: Span) {
    if eval.program.is_attached(MIGRATES) {
        return eval.note_altered(&Arguments::of(table.last().cloned().map(Value::text)), at);
    } else if eval.program.is_attached(RENAMES_TABLES) {
        return give_up(eval, at);
    }
    let query = |columns: &mut dyn Iterator<Item = (&Name, Span)>| {
        let mut sql = Text::new("SELECT ", at);
        let name = |sql: &mut Text, name: &Text| {
            let quote = if name.as_str().starts_with(['"', '`']) { "" } else { quote };
            sql.push(quote, name.first_span().unwrap_or(at));
            sql.append(name);
            sql.push(quote, at);
        };
        for (index, (column, span)) in columns.enumerate() {
            sql.push(if index == 0 { "model." } else { ", model." }, span);
            name(&mut sql, &Text::new(column, span));
        }
        for (index, part) in table.iter().enumerate() {
            sql.push(if index == 0 { " FROM " } else { "." }, at);
            name(&mut sql, part);
        }
        sql.push(" AS model", at);
        Value::text(sql)
    };
    let sure = || columns.iter().filter(|column| column.names.len() == 1);
    if sure().next().is_some() {
        let sql = query(&mut sure().map(|column| (&column.names[0], column.span)));
        eval.run(&sql, false, &Object::default(), at);
    }
    for column in columns.iter().filter(|column| column.names.len() > 1) {
        // Under two choices no build is certain, so the read fails only if each of them does.
        let build = |name| {
            (vec![eval.decisions.fresh(), eval.decisions.fresh()], query(&mut [(name, column.span)].into_iter()))
        };
        let builds = either(Vec::from_iter(column.names.iter().map(build)));
        eval.run(&builds, false, &Object::default(), column.span);
    }
}
