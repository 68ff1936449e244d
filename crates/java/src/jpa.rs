//! JPA's entities, as readers of their tables.

use std::rc::Rc;

use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::Member;
use seamcheck_eval::machine::hooks::Hooks;
use seamcheck_eval::machine::value::{ClassValue, Value};
use seamcheck_front::records::{argument, constant, has_tag, tag};
use seamcheck_front::tables::{self, Column, snake_case};
use seamcheck_model::Text;

/// A field with one of these has no column of its own in its entity's table, or has one that is named elsewhere.
const APART: [&str; 12] = [
    "Transient",
    "OneToMany",
    "ManyToMany",
    "ElementCollection",
    "Embedded",
    "EmbeddedId",
    "Formula",
    "JoinTable",
    "MapsId",
    "PrimaryKeyJoinColumn",
    "Any",
    "ColumnTransformer",
];

const SCALARS: [&str; 12] = [
    "<text>",
    "<number>",
    "<scalar>",
    "Boolean",
    "UUID",
    "Instant",
    "Date",
    "LocalDate",
    "LocalDateTime",
    "OffsetDateTime",
    "ZonedDateTime",
    "BigDecimal",
];

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.class.push(|eval, class| _ = entity(eval, class));
}

fn entity(eval: &mut Evaluator, class: &Rc<ClassValue>) -> Option<()> {
    let (tags, span) = (&class.class.decorators, class.class.span);
    let (own, options) = (tag(tags, "Entity")?, tag(tags, "Table").unwrap_or(&[]));
    let is_jpas = eval.program.module_for(span.file, None)?.imports.iter().any(|own| own.ends_with(".persistence"));
    let ancestors = Vec::from_iter(eval.own_classes(class).cloned());
    // An entity may share the table of the one that it derives from, or have its fields mapped by their getters.
    let has_key =
        ancestors.iter().flat_map(|own| &own.class.members).any(|own| has_tag(&own.tags, &["Id", "EmbeddedId"]));
    let is_derived = ancestors[1..].iter().any(|own| has_tag(&own.class.decorators, &["Entity"]));
    let strategy = tag(tags, "Inheritance").and_then(|own| argument(own, "strategy")?.last_name());
    if strategy.is_some_and(|own| own == "TABLE_PER_CLASS") {
        tables::give_up(eval, span);
        return None;
    }
    if !is_jpas || is_derived && options.is_empty() || has_tag(tags, &["Subselect", "Access"]) {
        return None;
    }
    let mut table = Vec::new();
    let name = argument(options, "name").or(argument(own, "name"));
    for part in [argument(options, "schema"), name].into_iter().flatten() {
        let Value::Str(text) = constant(eval, class, part) else { return None };
        table.push((*text).clone());
    }
    table.extend(name.is_none().then(|| Text::new(&snake_case(&class.class.name), span)));
    let columns = Vec::from_iter(class.class.members.iter().filter_map(|member| column(eval, class, member, has_key)));
    tables::read(eval, &table, &columns, "", span);
    Some(())
}

/// Spring respells even a name that is given, and Hibernate alone respells none.
fn column(eval: &mut Evaluator, class: &ClassValue, member: &Member, maps_fields: bool) -> Option<Column> {
    let options = tag(&member.tags, "Column").or(tag(&member.tags, "JoinColumn"));
    if has_tag(&member.tags, &APART) || options.is_some_and(|own| argument(own, "table").is_some()) {
        return None;
    }
    if let Some(name) = options.and_then(|own| argument(own, "name")) {
        let written = constant(eval, class, name);
        let name = written.known_str().filter(|own| !own.contains(['`', '"', '[']))?;
        return Some(Column::perhaps_snake(name, written.first_span()?));
    }
    let kind = member.annotation.as_ref().and_then(|own| own.class.last_name());
    let is_basic = has_tag(&member.tags, &["Column", "Enumerated"])
        || maps_fields && kind.is_some_and(|own| SCALARS.contains(&own.as_str()));
    is_basic.then(|| Column::perhaps_snake(&member.name, member.span))
}
