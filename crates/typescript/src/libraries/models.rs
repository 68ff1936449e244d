//! The models of Drizzle, Sequelize and Objection. Their columns are not followed. The table of each has a read that is
//! unknown, so that it does not look as if nothing read it.

use std::rc::Rc;

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::Hooks;
use seamcheck_eval::machine::value::{ClassValue, Value};
use seamcheck_front::tables;
use seamcheck_model::Span;

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.class.push(of_class);
    hooks.function.push(of_drizzle);
    hooks.unknown_method.push(|eval, call| of_sequelize(eval, call.name, call.arguments, call.span));
}

fn of_class(eval: &mut Evaluator, class: &Rc<ClassValue>) {
    let Some(own) = eval.lookup_in(class.scope, &"tableName".into()).filter(|_| !class.class.bases.is_empty()) else {
        return;
    };
    let span = class.class.span;
    let table = if matches!(own, Value::Function(_)) {
        eval.call(&own, Arguments::of([Value::Class(class.clone())]), span)
    } else {
        own
    };
    tables::read_some(eval, &table, table.first_span().unwrap_or(span));
}

fn of_drizzle(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    if name.starts_with("drizzle-orm/") && name.ends_with("Table") {
        tables::read_some(eval, arguments.positional.first()?, span);
    }
    None
}

fn of_sequelize(eval: &mut Evaluator, method: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    if let ("define" | "init", [_, .., options]) = (method, &arguments.positional[..]) {
        let table = eval.record(options)?.entry("tableName")?.value.clone();
        tables::read_some(eval, &table, table.first_span().unwrap_or(span));
    }
    None
}
