//! GORM's models, as readers of their tables. A struct is one if it embeds `gorm.Model`, or has GORM's tags and a
//! `TableName`.

use std::rc::Rc;

use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::Member;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::Hooks;
use seamcheck_eval::machine::value::{ClassValue, Value};
use seamcheck_front::records::{constant, has_tag};
use seamcheck_front::tables::{self, Column, snake_case};
use seamcheck_model::Text;

use crate::json::tag_text;
use crate::members::{embedded, own_method};
use crate::syntax::EMBEDDED;

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.class.push(|eval, class| _ = model(eval, class));
}

fn kind(eval: &mut Evaluator, class: &ClassValue, member: &Member) -> Option<seamcheck_model::Name> {
    let annotation = member.annotation.as_ref().filter(|own| own.item.is_none())?;
    if let Value::External(name) = constant(eval, class, &annotation.class) { Some(name) } else { None }
}

fn plural(name: &str) -> String {
    match name.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if name.ends_with(['s', 'x']) || name.ends_with("ch") || name.ends_with("sh") => format!("{name}es"),
        _ => format!("{name}s"),
    }
}

fn model(eval: &mut Evaluator, class: &Rc<ClassValue>) -> Option<()> {
    let (span, members) = (class.class.span, &class.class.members);
    let has_base = embedded(class)
        .any(|own| own.name == "Model" && kind(eval, class, own).is_some_and(|own| own.contains("gorm")));
    if !has_base && !members.iter().any(|own| has_tag(&own.tags, &["gorm"])) {
        return None;
    }
    let table = match own_method(eval, class, "TableName") {
        Some(method) => {
            let instance = eval.bare_instance(class);
            let Value::Str(name) = eval.call(&method, Arguments::of([instance]), span) else { return None };
            (*name).clone()
        }
        None if has_base => Text::new(&plural(&snake_case(&class.class.name)), span),
        None => return None,
    };
    // One with no key may be for the result of a query, whose columns are its own.
    let is_key = |own: &Member| {
        let options = tag_text(own, "gorm").map_or(String::new(), |own| own.as_str().to_ascii_lowercase());
        own.name.eq_ignore_ascii_case("id") || options.contains("primary") || has_tag(&own.tags, &[EMBEDDED])
    };
    if !members.iter().any(is_key) {
        tables::read_some(eval, &Value::text(table), span);
        return None;
    }
    let columns = Vec::from_iter(members.iter().filter_map(|member| column(eval, class, member)));
    let parts = match table.known()?.find('.') {
        Some(dot) => vec![table.slice(0..dot), table.slice(dot + 1..table.as_str().len())],
        None => vec![table],
    };
    tables::read(eval, &parts, &columns, "\"", span);
    Some(())
}

fn column(eval: &mut Evaluator, class: &ClassValue, member: &Member) -> Option<Column> {
    let written = tag_text(member, "gorm");
    let options = written.map_or(String::new(), |own| own.as_str().to_ascii_lowercase());
    // One that is only read may come from a join.
    let is_apart =
        |option: &str| option.trim().starts_with('-') || option.trim() == "<-:false" || option.contains("embedded");
    if options.split(';').any(is_apart)
        || has_tag(&member.tags, &[EMBEDDED])
        || !member.name.starts_with(char::is_uppercase)
    {
        return None;
    }
    if let Some(start) = options.find("column:").map(|at| at + "column:".len()) {
        let name = written?.as_str()[start..].split(';').next()?.trim_end();
        return Some(Column::named(name, written?.span(start..start + name.len())?));
    }
    let kind = kind(eval, class, member)?;
    let is_scalar = matches!(kind.as_str(), "<text>" | "<number>" | "<scalar>" | "time.Time")
        || kind.starts_with("database/sql.Null");
    // GORM knows some initialisms, and splits a run of capitals by them.
    let has_long_run = member.name.as_bytes().windows(4).any(|run| run.iter().all(u8::is_ascii_uppercase));
    let is_unsure = has_long_run
        || member.name.contains(|c: char| c.is_ascii_digit() || c == '_')
        || member.name.as_bytes().windows(3).any(|run| run[..2].iter().all(u8::is_ascii_uppercase) && run[2] == b's');
    if is_scalar && !is_unsure { Some(Column::named(&snake_case(&member.name), member.span)) } else { None }
}
