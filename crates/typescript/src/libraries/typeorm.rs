//! TypeORM's entities, as readers of their tables.

use std::rc::Rc;

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::hooks::Hooks;
use seamcheck_eval::machine::value::{ClassValue, Value};
use seamcheck_front::records::{argument, constant, tag};
use seamcheck_front::tables::{self, Column, snake_case};
use seamcheck_model::Text;

const COLUMNS: [&str; 7] = [
    "Column",
    "PrimaryColumn",
    "PrimaryGeneratedColumn",
    "CreateDateColumn",
    "UpdateDateColumn",
    "DeleteDateColumn",
    "VersionColumn",
];

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.class.push(|eval, class| _ = entity(eval, class));
}

fn entity(eval: &mut Evaluator, class: &Rc<ClassValue>) -> Option<()> {
    let (options, span) = (tag(&class.class.decorators, "Entity")?, class.class.span);
    let is_typeorms = matches!(eval.lookup_in(eval.scopes.module_of(class.scope), &"Entity".into())?, Value::External(own) if own == "typeorm.Entity");
    if !is_typeorms {
        return None;
    }
    let mut table = Vec::new();
    for part in
        [argument(options, "schema"), argument(options, "name").or(argument(options, "value"))].into_iter().flatten()
    {
        let Value::Str(name) = constant(eval, class, part) else { return None };
        table.push((*name).clone());
    }
    if argument(options, "name").or(argument(options, "value")).is_none() {
        table.push(Text::new(&snake_case(&class.class.name), span));
    }
    let mut columns = Vec::new();
    for member in &class.class.members {
        let Some(options) = COLUMNS.iter().find_map(|name| tag(&member.tags, name)) else { continue };
        // An argument that is no string and no plain object embeds another class, or may hold a name.
        let is_plain = |given: &seamcheck_eval::ir::Argument| match given.positional().map(|own| &own.kind) {
            Some(seamcheck_eval::ir::ExprKind::Dict(items)) => items.iter().all(|(key, _)| key.is_some()),
            kind => matches!(kind, Some(seamcheck_eval::ir::ExprKind::Str(_))),
        };
        match argument(options, "name").map(|name| constant(eval, class, name)) {
            _ if !options.iter().all(is_plain) => {}
            Some(name) => {
                columns.extend(name.known_str().zip(name.first_span()).map(|(name, at)| Column::named(name, at)))
            }
            None => columns.push(Column::perhaps_snake(&member.name, member.span)),
        }
    }
    tables::read(eval, &table, &columns, "\"", span);
    Some(())
}
