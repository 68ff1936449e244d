//! A call's model, with its strings parsed. The evaluator sees only this form.

use seamcheck_model::frame::Library;
use seamcheck_model::{Kind, Name};

use super::written::{Builds, CallModel, Direction, Part};

/// Under `from`, the request that the current function serves.
const ROUTE: &str = "<route>";
/// Under `calls`, every keyword argument.
const KEYWORDS: &str = "**";

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub name: Name,
    /// `None` for a property.
    parameters: Option<Vec<Parameter>>,
    /// Further parameters, which have no bearing on what it does at a seam.
    understood: Vec<Name>,
    /// So has any keyword at all: the signature ends in `**_`.
    takes_any_keyword: bool,
    pub model: Model,
    pub is_users: bool,
}

/// One of a signature's: `sql`, `data|mapping` or `*args`.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// It goes by any of these.
    pub names: Vec<Name>,
    /// It takes the remaining positional arguments.
    pub is_rest: bool,
}

/// [`CallModel`] says what each field means.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub runs: Option<Input>,
    pub statement: Option<Vec<Piece>>,
    pub may_run: bool,
    pub files: bool,
    pub rows: Option<Destination>,
    pub frame: Option<Library>,
    pub sends: Option<Input>,
    pub to: Option<Input>,
    pub receives: Option<Destination>,
    pub from: Option<Input>,
    /// What it receives is the request that the current function serves.
    pub is_from_route: bool,
    pub kind: Option<Kind>,
    pub leaf: bool,
    pub within: Option<Input>,
    pub raw: bool,
    pub once: bool,
    pub succeeds: bool,
    pub unless: Option<Input>,
    pub adds: Option<Input>,
    pub header: Option<Input>,
    pub method: Option<Input>,
    pub links: Option<Input>,
    pub envelope: bool,
    pub filter: Option<Input>,
    pub declares: Option<Input>,
    pub copies: Option<Direction>,
    pub picks: Option<Input>,
    pub fills: bool,
    pub schema: Option<Input>,
    pub exchange: Option<Input>,
    pub calls: Vec<Callback>,
    pub stream: Option<Input>,
    pub part: Option<Part>,
    pub through: Option<Input>,
    pub returns: Option<Returns>,
    pub keeps: Vec<(Name, Input)>,
    pub builds: Option<Builds>,
    pub dialect: Option<String>,
    pub alters: bool,
    pub forwards: bool,
    pub duck: bool,
}

/// Where a value is to be found: `body`, `Entries[].MessageBody`, or `a|b` for the first that is there.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    /// The whole, as it is written.
    pub name: Name,
    /// Each starts with a parameter, or with something that the receiver keeps.
    pub paths: Vec<Vec<InputStep>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct InputStep {
    pub key: Name,
    /// What is under the key is a list, and any of its items is meant.
    pub is_list: bool,
}

/// A part of a `statement`.
#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Text(Name),
    Input(Name),
    /// An input and a dot, or nothing if the input is not given.
    Qualifier(Name),
}

/// What a value is put in on its way out of a call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wrapper {
    /// `[]`
    List,
    /// `{}`: a dict, as its values.
    Dict,
    /// `()` and `<>`: a pair or a triple, after this many other items.
    Last(usize),
}

/// Where rows or a message go.
#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    /// The innermost wrapper comes first.
    Result(Vec<Wrapper>),
    /// To the function that is given for this parameter.
    Callback(Name),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Returns {
    pub name: Name,
    /// The name is that of a type, of which the call makes an object. Any other is a parameter's, or `self`.
    pub is_type: bool,
    pub wrappers: Vec<Wrapper>,
}

/// A function that a call runs for each message.
#[derive(Clone, Debug, PartialEq)]
pub struct Callback {
    /// `None` where each keyword is the name of a seam, and its value the function.
    pub function: Option<Input>,
    pub arguments: Vec<Handed>,
    /// The library's type of the envelope.
    pub envelope: Option<Name>,
}

/// What a callback is given for one of its parameters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Handed {
    Receiver,
    Raw,
    Payload,
    /// Anything else about the message.
    Other,
    /// An object that wraps the message.
    Envelope,
}

impl Call {
    /// `signature` is `module.name(parameters)`, or for a property `module.name`.
    pub(super) fn new(signature: &str, model: &CallModel, is_users: bool) -> Result<Call, String> {
        let (name, parameters) = match signature.trim().split_once('(') {
            Some((name, rest)) => {
                let list = rest.strip_suffix(')').ok_or("the signature's parenthesis is not closed")?;
                let list = list.split(',').map(str::trim).filter(|name| !name.is_empty());
                (name.trim(), Some(list.map(Parameter::new).collect()))
            }
            None => (signature.trim(), None),
        };
        let (understood, takes_any_keyword) = (Vec::new(), signature.contains("**"));
        Ok(Call { name: name.into(), parameters, understood, takes_any_keyword, model: Model::new(model), is_users })
    }

    pub(super) fn understand<'p>(&mut self, parameters: impl Iterator<Item = &'p str>) {
        self.understood.extend(parameters.map(Name::new));
    }

    /// Whether the model accounts for a keyword. A user's model need name only the parameters that matter, since
    /// it is their word on what the call does.
    pub fn understands(&self, keyword: &str) -> bool {
        self.is_users
            || self.takes_any_keyword
            || self.position(keyword).is_some()
            || self.understood.iter().any(|own| own == keyword)
    }

    /// The same for a number of positional arguments.
    pub fn has_room_for(&self, count: usize) -> bool {
        let parameters = self.parameters();
        self.is_users || count <= parameters.len() + self.understood.len() || parameters.iter().any(|one| one.is_rest)
    }

    pub fn is_property(&self) -> bool {
        self.parameters.is_none()
    }

    pub fn parameters(&self) -> &[Parameter] {
        self.parameters.as_deref().unwrap_or_default()
    }

    /// The index of the parameter that goes by a name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.parameters().iter().position(|parameter| parameter.names.iter().any(|own| own == name))
    }
}

impl Parameter {
    fn new(written: &str) -> Parameter {
        let names = written.trim_start_matches('*').split('|').map(Name::new).collect();
        Parameter { names, is_rest: written.starts_with('*') }
    }
}

impl Model {
    fn new(model: &CallModel) -> Model {
        let input = |written: &Option<String>| written.as_deref().map(Input::new);
        // `encodes` and `decodes` are short for `builds` with `from`.
        let (from, builds) = match (&model.encodes, &model.decodes) {
            (_, Some(_)) => (&model.decodes, Some(Builds::Decoded)),
            (Some(_), None) => (&model.encodes, Some(Builds::Encoded)),
            (None, None) => (&model.from, model.builds),
        };
        Model {
            runs: input(&model.runs),
            statement: model.statement.as_deref().map(pieces),
            may_run: model.may_run,
            files: model.files,
            rows: model.rows.as_deref().map(Destination::new),
            frame: model.frame.as_deref().map(|name| if name == "polars" { Library::Polars } else { Library::Pandas }),
            sends: input(&model.sends),
            to: input(&model.to),
            receives: model.receives.as_deref().map(Destination::new),
            from: input(from),
            is_from_route: from.as_deref() == Some(ROUTE),
            kind: model.kind.as_deref().and_then(Kind::named),
            leaf: model.leaf,
            within: input(&model.within),
            raw: model.raw,
            once: model.once,
            succeeds: model.succeeds,
            unless: input(&model.unless),
            adds: input(&model.adds),
            header: input(&model.header),
            method: input(&model.method),
            links: input(&model.links),
            envelope: model.envelope,
            filter: input(&model.filter),
            declares: input(&model.declares),
            copies: model.copies,
            picks: input(&model.picks),
            fills: model.fills,
            schema: input(&model.schema),
            exchange: input(&model.exchange),
            calls: model.calls.iter().map(|(function, arguments)| Callback::new(function, arguments)).collect(),
            stream: input(&model.stream),
            part: model.part,
            through: input(&model.through),
            returns: model.returns.as_deref().map(Returns::new),
            keeps: model.keeps.iter().map(|(slot, written)| (slot.into(), Input::new(written))).collect(),
            builds,
            dialect: model.dialect.clone(),
            alters: model.alters,
            forwards: model.forwards,
            duck: model.duck,
        }
    }
}

impl Input {
    fn new(written: &str) -> Input {
        // A dot parts the steps, so a dot in a key is written as a slash.
        let step = |step: &str| InputStep {
            key: step.trim_end_matches("[]").replace('/', ".").into(),
            is_list: step.ends_with("[]"),
        };
        let paths = written.split('|').map(|path| path.split('.').map(step).collect()).collect();
        Input { name: written.into(), paths }
    }
}

fn pieces(statement: &str) -> Vec<Piece> {
    let piece = |(index, part): (usize, &str)| match part.strip_suffix('.') {
        _ if index % 2 == 0 => Piece::Text(part.into()),
        Some(name) => Piece::Qualifier(name.into()),
        None => Piece::Input(part.into()),
    };
    statement.split(['{', '}']).enumerate().map(piece).collect()
}

fn wrappers(brackets: &str) -> Vec<Wrapper> {
    let wrapper = |bracket: char| match bracket {
        '[' => Some(Wrapper::List),
        '{' => Some(Wrapper::Dict),
        '(' => Some(Wrapper::Last(1)),
        '<' => Some(Wrapper::Last(2)),
        _ => None,
    };
    brackets.chars().filter_map(wrapper).collect()
}

impl Destination {
    fn new(written: &str) -> Destination {
        match written.strip_prefix("return") {
            Some(brackets) => Destination::Result(wrappers(brackets)),
            None => Destination::Callback(written.into()),
        }
    }
}

impl Returns {
    pub(super) fn new(written: &str) -> Returns {
        let name = written.trim_end_matches(['[', ']', '{', '}']);
        Returns { name: name.into(), is_type: name.contains('.'), wrappers: wrappers(&written[name.len()..]) }
    }

    pub fn is_receiver(&self) -> bool {
        self.name == "self" && self.wrappers.is_empty()
    }
}

impl Callback {
    fn new(function: &str, arguments: &[String]) -> Callback {
        let handed = |what: &String| match what.as_str() {
            "self" => Handed::Receiver,
            "raw" => Handed::Raw,
            "payload" => Handed::Payload,
            "_" => Handed::Other,
            _ => Handed::Envelope,
        };
        Callback {
            function: if function == KEYWORDS { None } else { Some(Input::new(function)) },
            arguments: arguments.iter().map(handed).collect(),
            envelope: arguments.iter().find(|name| name.contains('.')).map(Name::new),
        }
    }
}
