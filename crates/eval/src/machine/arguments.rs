//! The arguments of a call, and binding them to a function's parameters.

use seamcheck_model::{Access, Name, Text};

use super::alternatives::any_of;
use super::branch::Flow;
use super::value::{Closure, Entry, Keywords, List, Record, Value};
use crate::Evaluator;
use crate::ir::{Argument, ParameterKind};

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub keywords: Keywords,
    /// What a `*` or `**` of unknown length spreads. With any, a parameter that is not given is not its default.
    pub spread: Vec<Value>,
    pub open: bool,
    /// A message that `**` spreads. Whatever takes it by its parameters' names reads those keys.
    pub mapping: Option<Value>,
}

impl Arguments {
    pub fn of(positional: impl IntoIterator<Item = Value>) -> Self {
        Arguments { positional: positional.into_iter().collect(), ..Arguments::default() }
    }

    /// Arguments of which nothing is known.
    pub fn unknown() -> Self {
        Arguments { open: true, ..Arguments::default() }
    }

    pub fn given(&self, index: usize, name: &str) -> Value {
        self.keyword(name).or(self.positional.get(index)).cloned().unwrap_or(Value::Unset)
    }

    pub fn keyword(&self, name: &str) -> Option<&Value> {
        self.keywords.iter().find(|(keyword, ..)| keyword == name).map(|(.., value)| value)
    }

    /// Gives a keyword that is there another value.
    pub fn replace(&mut self, name: &Name, value: &Value) {
        for (keyword, _, own) in &mut self.keywords {
            if keyword == name {
                *own = value.clone();
            }
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Value> {
        self.positional
            .iter()
            .chain(self.keywords.iter().map(|(.., value)| value))
            .chain(&self.spread)
            .chain(&self.mapping)
    }
}

impl Evaluator<'_> {
    pub fn arguments(&mut self, arguments: &[Argument]) -> Arguments {
        let positional = arguments.iter().filter_map(Argument::positional);
        let List { items, rest } = self.sequence(positional);
        let mut evaluated = Arguments {
            positional: items,
            open: rest.is_some(),
            spread: rest.into_iter().collect(),
            ..Arguments::default()
        };
        for argument in arguments {
            match argument {
                Argument::Positional(_) => {}
                Argument::Keyword(name, span, value) => {
                    evaluated.keywords.push((name.clone(), *span, self.expr(value)))
                }
                Argument::Spread(spread) => {
                    let value = self.expr(spread);
                    if let Some(record) = self.record(&value) {
                        evaluated.keywords.extend(record.keywords());
                        if record.is_exact() {
                            continue;
                        }
                    }
                    if self.is_message_part(&value) && evaluated.mapping.is_none() {
                        evaluated.mapping = Some(value);
                    } else {
                        self.note_spread(&value, spread.span);
                    }
                    evaluated.open = true;
                }
            }
        }
        evaluated
    }

    /// Runs a function's body in a new scope, which has its parameters.
    pub fn run_body(&mut self, closure: &Closure, arguments: Arguments) -> Flow {
        self.in_new_scope(Some(closure.scope), closure.function.span.file, |this| {
            if let (Some(class), Some(receiver)) = (closure.class_scope, arguments.positional.first()) {
                this.scopes.set_method(class, receiver.clone());
            }
            this.bind(closure, arguments);
            if this.stack.len() == 1 {
                this.block(&closure.function.body)
            } else {
                this.block_apart(&closure.function.body)
            }
        })
    }

    fn bind(&mut self, closure: &Closure, arguments: Arguments) {
        let Arguments { positional, mut keywords, spread, open, mapping } = arguments;
        let (mut positional, span) = (positional.into_iter(), closure.function.span);
        for parameter in &closure.function.parameters {
            let given = match parameter.kind {
                ParameterKind::Rest => {
                    let rest = if open { Some(any_of(spread.iter().cloned().chain([self.unknown()]))) } else { None };
                    Some(self.new_list(List { items: positional.by_ref().collect(), rest }))
                }
                ParameterKind::Keywords => {
                    let entries = keywords.drain(..).map(|(key, span, value)| Entry::new(key, span, value)).collect();
                    let mut record = Record { entries, ..Record::new(span) };
                    match &mapping {
                        Some(message) => record.base = self.part_of(message),
                        None if open => record.open = Some(span),
                        None => {}
                    }
                    Some(self.new_record(record))
                }
                ParameterKind::Plain if let Some(value) = positional.next() => Some(value),
                ParameterKind::Plain | ParameterKind::KeywordOnly => {
                    let index = keywords.iter().position(|(name, ..)| *name == parameter.name);
                    index.map(|index| keywords.remove(index).2)
                }
            };
            let value = match (given, &parameter.default) {
                (Some(value), _) => value,
                (None, default) if let Some(message) = &mapping => {
                    let key = Value::text(Text::new(&parameter.name, parameter.span));
                    let access = if default.is_some() { Access::Guarded } else { Access::Required };
                    self.field(message, &key, access, parameter.span)
                }
                (None, Some(default)) if !open => self.in_scope(closure.outer_scope(), default),
                (None, _) => self.unknown(),
            };
            let value = self.annotated(value, parameter.annotation.as_ref());
            self.assign(&parameter.name, value);
        }
    }
}
