//! Holding a call's arguments against the parameters that a model understands.
//!
//! A model asks for each argument by its parameter's name, and gets it whether it was given by position or by keyword.
//! It runs only if [`Given::is_understood`], so it never has to think of the options that it does not ask for. The
//! notation is described at the top of `queries/frames.toml`.

use seamcheck_model::{Name, Span};

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::value::{List, Value};

pub(super) struct Signature {
    parameters: Vec<Parameter>,
    /// How many of them may be given by position.
    positions: usize,
    takes_more: bool,
    takes_names: bool,
}

struct Parameter {
    name: Name,
    /// The values that are understood. With none, all are.
    values: Vec<Name>,
}

/// That of a member which is not modelled.
pub(super) static NO_SIGNATURE: Signature =
    Signature { parameters: Vec::new(), positions: 0, takes_more: false, takes_names: false };

impl Signature {
    pub fn parse(text: &str) -> Signature {
        let mut signature = Signature { parameters: Vec::new(), positions: 0, takes_more: false, takes_names: false };
        let mut is_positional = true;
        for word in text.split_whitespace().map(|word| word.trim_start_matches('~')) {
            if word.starts_with("**") {
                signature.takes_names = true;
            } else if word.starts_with('*') {
                signature.takes_more = word != "*";
                is_positional = false;
            } else {
                let mut parts = word.split(['=', '|']).map(Name::new);
                signature
                    .parameters
                    .push(Parameter { name: parts.next().unwrap_or_default(), values: parts.collect() });
                signature.positions += usize::from(is_positional);
            }
        }
        signature
    }

    fn place_of(&self, name: &str) -> Option<usize> {
        self.parameters.iter().position(|parameter| parameter.name == name)
    }

    /// Makes keywords of the arguments that are given by position, so that they can be held against another signature.
    pub fn name_positions(&self, arguments: &mut Arguments, span: Span) {
        let given = arguments.positional.drain(..self.positions.min(arguments.positional.len()));
        let named = self.parameters.iter().zip(given).map(|(parameter, value)| (parameter.name.clone(), span, value));
        arguments.keywords.splice(..0, named);
    }

    pub fn takes_names(&self) -> bool {
        self.takes_names
    }

    pub fn has(&self, name: &str) -> bool {
        self.place_of(name).is_some()
    }
}

impl Parameter {
    fn understands(&self, eval: &Evaluator, value: &Value) -> bool {
        let fits = |one: &Value, wanted: &str| match wanted {
            "<int>" => matches!(one, Value::Int(_)),
            "<number>" => matches!(one, Value::Int(_) | Value::Number(_)),
            "<list>" => eval.record(one).is_none() && !holds_tuples(eval, one),
            "<key>" => eval.record(one).is_none() && !has_levels(eval, one),
            "None" => matches!(one, Value::None),
            word => !eval.decisions.is_replaceable(one) && one.as_key().is_some_and(|key| key == word),
        };
        self.values.is_empty()
            || value.alternatives().all(|(_, one)| self.values.iter().any(|wanted| fits(one, wanted)))
    }
}

/// Whether a list of names has a sequence in it, which can only be a tuple.
pub(super) fn holds_tuples(eval: &Evaluator, names: &Value) -> bool {
    let Some(contents) = eval.contents(names) else { return false };
    contents.alternatives().any(|(_, list)| {
        let Value::List(list) = list else { return false };
        let mut items = list.items.iter().chain(&list.rest).flat_map(Value::alternatives);
        items.any(|(_, item)| eval.contents(item).is_some())
    })
}

/// Whether one of pandas' keys has a tuple, such as `("price", "max")`. That is one name of several levels.
pub(super) fn has_levels(eval: &Evaluator, key: &Value) -> bool {
    key.alternatives().any(|(_, one)| eval.is_tuple(one) || holds_tuples(eval, one))
}

/// A call's arguments, with the signature that says what each is.
#[derive(Clone, Copy)]
pub(super) struct Given<'a> {
    pub signature: &'static Signature,
    pub arguments: &'a Arguments,
}

impl<'a> Given<'a> {
    fn at(&self, place: usize) -> Option<&'a Value> {
        let by_keyword = self.arguments.keyword(&self.signature.parameters.get(place)?.name);
        if place < self.signature.positions { self.arguments.positional.get(place).or(by_keyword) } else { by_keyword }
    }

    /// `Unset` if it is not given, or if the signature has no such parameter.
    pub fn option(&self, name: &str) -> Value {
        self.signature.place_of(name).and_then(|place| self.at(place)).cloned().unwrap_or(Value::Unset)
    }

    /// The first of these that is given, for a parameter that each library has its own name for.
    pub fn any(&self, names: &[&str]) -> Value {
        names.iter().map(|name| self.option(name)).find(|value| !value.is_absent()).unwrap_or(Value::Unset)
    }

    /// The argument of the first parameter.
    pub fn first(&self) -> Value {
        self.at(0).cloned().unwrap_or(Value::Unset)
    }

    /// What `*name` takes.
    pub fn listed(&self) -> List {
        let items = self.arguments.positional.iter().skip(self.signature.positions).cloned().collect();
        List { items, rest: self.arguments.spread.first().cloned() }
    }

    /// What `**name` takes.
    pub fn named(self) -> impl Iterator<Item = &'a (Name, Span, Value)> {
        self.arguments.keywords.iter().filter(move |(name, ..)| !self.signature.has(name))
    }

    pub fn is_listed(&self) -> bool {
        !std::ptr::eq(self.signature, &NO_SIGNATURE)
    }

    pub fn is_understood(&self, eval: &Evaluator) -> bool {
        let Given { signature, arguments } = *self;
        let has_more = arguments.positional.len() > signature.positions || !arguments.spread.is_empty();
        let has_names = self.named().next().is_some() || arguments.open && arguments.spread.is_empty();
        if !self.is_listed() || has_more && !signature.takes_more || has_names && !signature.takes_names {
            return false;
        }
        let mut parameters = signature.parameters.iter().enumerate();
        parameters.all(|(place, parameter)| self.at(place).is_none_or(|value| parameter.understands(eval, value)))
    }
}
