//! Enums. A member stands for its value, so that it can name a seam or decide a branch.

use std::rc::Rc;

use seamcheck_model::{Guard, Name, Text};

use crate::Evaluator;
use crate::ir::{Class, Expr, ExprKind, Stmt};
use crate::machine::value::{ClassValue, Value};

impl Evaluator<'_> {
    /// In a `StrEnum`, `auto()` is the member's name.
    pub(super) fn name_members(&mut self, class: &Class) {
        if !class.bases.iter().filter_map(Expr::last_name).any(|base| base == "StrEnum") {
            return;
        }
        for member in &class.body {
            if let Stmt::Assign { targets, value, .. } = member
                && let (Some(name), Some("auto")) =
                    (targets.first().and_then(Expr::last_name), value.last_name().map(Name::as_str))
            {
                self.assign(name, Value::text(Text::new(&name.to_lowercase(), targets[0].span)));
            }
        }
    }

    /// `Kind(message["type"])` raises for a type that is none of the members.
    pub(super) fn narrow_to_members(&mut self, class: &Rc<ClassValue>, value: &Value) {
        let Some((source, path)) = self.message_part_of(value) else { return };
        let names = class.class.body.iter().filter_map(|member| match member {
            Stmt::Assign { targets, .. } => targets.first()?.last_name(),
            Stmt::Function(method) if method.name == "_missing_" => Some(&method.name),
            _ => None,
        });
        let members: Option<Vec<Name>> = names.map(|name| self.lookup_in(class.scope, name)?.as_key()).collect();
        self.assume(source, members.map_or(Guard::Opaque, |members| Guard::OneOf(path, members)));
    }

    /// `Kind.PAID.name`, given `Kind.PAID`. A member stands for its value, so only the syntax has its name.
    pub fn enum_name(&mut self, member: &Expr) -> Option<Value> {
        let ExprKind::Attribute(class, name, at) = &member.kind else { return None };
        if !class.last_name()?.starts_with(char::is_uppercase) || matches!(class.kind, ExprKind::Call(..)) {
            return None;
        }
        let Value::Class(class) = self.expr(class) else { return None };
        let is_enum = |base: &Value| matches!(base, Value::External(name) if name.ends_with("Enum"));
        if self.ancestors(&class).iter().any(is_enum) { Some(Value::text(Text::new(name, *at))) } else { None }
    }
}
