//! The values that a model's names stand for at one call.

use seamcheck_model::{Cause, Doubt, Span, Text};

use crate::Evaluator;
use crate::library::{Call, Input};
use crate::machine::arguments::Arguments;
use crate::machine::value::{List, Value};

/// One call that has a model.
#[derive(Clone, Copy)]
pub struct Site<'s> {
    pub call: &'s Call,
    pub receiver: Option<&'s Value>,
    pub arguments: &'s Arguments,
    pub span: Span,
    /// An argument that no model accounts for, of this call or of one that made its receiver.
    pub unlisted: Option<&'s Value>,
}

impl Site<'_> {
    /// Why what the call sends or receives may not be what its model says.
    pub fn doubt(&self) -> Option<Doubt> {
        let argument = self.unlisted?.known_str()?;
        Some(Doubt::new(Cause::Open, format!("what {argument} does to the payload is not modelled")).at(self.span))
    }
}

impl Evaluator<'_> {
    /// The argument for a parameter of the signature. `Unset` if none is given.
    pub(super) fn argument(&mut self, site: Site, name: &str) -> Value {
        let (parameters, arguments) = (site.call.parameters(), site.arguments);
        let Some(index) = site.call.position(name) else { return Value::Unset };
        if parameters[index].is_rest {
            let mut rest = arguments.spread.first().cloned();
            if rest.is_none() && arguments.open && arguments.positional.is_empty() {
                rest = Some(self.unknown());
            }
            return self.new_list(List { items: arguments.positional.iter().skip(index).cloned().collect(), rest });
        }
        let is_positional = !parameters[..index].iter().any(|parameter| parameter.is_rest);
        let by_position = if is_positional { arguments.positional.get(index) } else { None };
        let by_keyword = parameters[index].names.iter().find_map(|name| arguments.keyword(name));
        by_keyword.or(by_position).cloned().unwrap_or(Value::Unset)
    }

    /// The same for a name that is a parameter. Any other is `self`, or something that the receiver keeps.
    pub(super) fn input(&mut self, site: Site, name: &str) -> Value {
        match site.receiver {
            _ if site.call.position(name).is_some() => self.argument(site, name),
            Some(receiver) if name == "self" => receiver.clone(),
            Some(receiver) => self.slot(receiver, name).unwrap_or(Value::Unset),
            None => Value::Unset,
        }
    }

    /// What the first of an input's paths leads to that leads anywhere. A parameter that is not given is what the
    /// receiver keeps under its name.
    pub(super) fn given(&mut self, site: Site, input: Option<&Input>) -> Value {
        for path in input.iter().flat_map(|input| &input.paths) {
            let mut value = Value::Unset;
            for (index, step) in path.iter().enumerate() {
                let key = &step.key;
                value = match self.record(&value) {
                    _ if index == 0 => match self.input(site, key) {
                        Value::Unset => site.receiver.and_then(|own| self.slot(own, key)).unwrap_or(Value::Unset),
                        value => value,
                    },
                    Some(record) if record.base.is_none() && (record.is_exact() || record.entry(key).is_some()) => {
                        record.entry(key).map_or(Value::Unset, |entry| entry.value.clone())
                    }
                    _ if value.is_absent() => break,
                    _ => self.item(&value, &Value::text(Text::new(key, site.span)), site.span),
                };
                if step.is_list && !value.is_absent() {
                    value = self.some_item(&value, site.span);
                }
            }
            if !value.is_absent() {
                return value;
            }
        }
        Value::Unset
    }
}
