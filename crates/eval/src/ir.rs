//! Code, cut down to what the evaluator needs. Its forms are Python's, and the other languages are lowered to them.

use std::sync::Arc;

use seamcheck_model::{Access, Name, Problem, Span, Symbols, Text};
use serde::{Deserialize, Serialize};

use crate::top_level::TopLevel;

/// One parsed file. It depends on that file's text alone. Only its outline is serialised, and not its code.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Module {
    #[serde(skip)]
    pub body: Vec<Stmt>,
    pub top: TopLevel,
    /// The types that its top level gives a name, as in `Grams = Annotated[int, Field(ge=0)]`.
    #[serde(skip)]
    pub aliases: Vec<(Name, Annotation)>,
    /// Names that a function declares `global`, so that their value at import is not their only one.
    pub rebound: Vec<Name>,
    /// The names of the dicts and lists that its functions change, and that are not their own.
    #[serde(skip)]
    pub mutated: Vec<Name>,
    /// It imports a module that it never names again, and so does it for what that module changes elsewhere.
    #[serde(skip)]
    pub imports_for_effect: bool,
    /// The modules that it imports by absolute name, anywhere in the file.
    pub imports: Vec<Name>,
    /// Each name that one of its imports may load as a module, after the number of dots in front of it.
    pub loads: Vec<(usize, Name)>,
    /// The last name of each class that one of its classes derives from.
    pub bases: Vec<Name>,
    /// Each upper-case name that its top level assigns, or else the class at its top level that does.
    pub constants: Vec<(Name, Option<Name>)>,
    /// Each method of each top-level class, as the names of the two. A name in angle brackets is no method, but says
    /// that the class may be a model, or has a relation to one.
    pub methods: Vec<(Name, Name)>,
    /// The names that it may give an ORM's model from outside its class: back references, annotations, assignments.
    pub attached: Vec<Name>,
    /// In a language that has packages, the one that it is in, and the names that it gives that package.
    pub package: Option<Name>,
    pub declared: Vec<Name>,
    pub symbols: Symbols,
    /// The statements that do not parse.
    pub unreadable: Vec<Span>,
    pub problems: Vec<Problem>,
}

impl Module {
    /// Leaves only its outline.
    pub fn drop_code(&mut self) {
        (self.body, self.aliases) = (Vec::new(), Vec::new());
    }
}

#[derive(Debug)]
pub enum Stmt {
    Expr(Expr),
    Assign {
        targets: Vec<Expr>,
        value: Expr,
        annotation: Option<Box<Annotation>>,
    },
    Augment {
        target: Expr,
        operator: Operator,
        value: Expr,
    },
    Delete(Vec<Expr>),
    Return(Option<Expr>),
    Raise(Option<Expr>),
    Break,
    Continue,
    If {
        test: Condition,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    /// `while` has no target. `assigned` are the names whose values the body changes.
    Loop {
        target: Option<Expr>,
        over: Condition,
        body: Vec<Stmt>,
        otherwise: Vec<Stmt>,
        assigned: Vec<Name>,
    },
    With {
        items: Vec<(Expr, Option<Expr>)>,
        body: Vec<Stmt>,
    },
    Try {
        body: Vec<Stmt>,
        handlers: Vec<Handler>,
        otherwise: Vec<Stmt>,
        finally: Vec<Stmt>,
    },
    Function(Arc<Function>),
    Class(Arc<Class>),
    /// With the name that it binds, or none for `*`.
    Import(Option<Name>, Arc<Import>),
    /// `global` and `nonlocal`.
    Outer(Vec<Name>),
    /// A statement that does not parse: the names in it, each with whether it seems to be assigned.
    Broken(Span, Vec<(Name, bool)>),
}

#[derive(Debug)]
pub struct Import {
    /// The number of leading dots.
    pub level: usize,
    pub module: Name,
    pub member: Option<Name>,
}

/// An expression that is branched on. Tests with the same text have the same `key`.
#[derive(Debug)]
pub struct Condition {
    pub expr: Expr,
    pub key: u64,
    /// The text is that of `key`, negated.
    pub negated: bool,
}

#[derive(Debug)]
pub struct Handler {
    /// The last part of each exception's name.
    pub catches: Vec<Name>,
    pub name: Option<Name>,
    pub body: Vec<Stmt>,
}

#[derive(Debug)]
pub struct Function {
    pub name: Name,
    pub span: Span,
    pub parameters: Vec<Parameter>,
    pub decorators: Vec<Expr>,
    pub body: Vec<Stmt>,
    pub is_generator: bool,
    pub returns: Option<Annotation>,
    /// The last name of each callee in its body.
    pub methods_called: Vec<Name>,
    /// The last name of each thing whose `get` it calls as a queue's is called.
    pub takes_from: Vec<Name>,
    /// The names of the dicts and lists that it changes, and that are not its own.
    pub mutated: Vec<Name>,
    /// The attributes of `self` that it names, unless it uses `self` in some other way too.
    pub own_attributes: Option<Box<[Name]>>,
}

impl Function {
    pub fn is_abstract(&self) -> bool {
        matches!(self.body[..], [] | [Stmt::Raise(_)] | [Stmt::Expr(Expr { kind: ExprKind::Other(_), .. })])
    }

    pub fn is_decorated(&self, names: &[&str]) -> bool {
        self.decorators.iter().any(|decorator| decorator.last_name().is_some_and(|name| names.contains(&name.as_str())))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    Plain,
    KeywordOnly,
    Rest,
    Keywords,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: Name,
    pub span: Span,
    pub kind: ParameterKind,
    pub default: Option<Expr>,
    pub annotation: Option<Annotation>,
}

impl Parameter {
    /// Whether it takes one argument, as `*args` and `**kwargs` do not.
    pub fn is_named(&self) -> bool {
        matches!(self.kind, ParameterKind::Plain | ParameterKind::KeywordOnly)
    }
}

/// What a type's spelling says.
#[derive(Debug)]
pub struct Annotation {
    /// The class that it names, through `Optional[…]`, `… | None`, `Annotated[…]`, quotes and type arguments.
    pub class: Expr,
    /// For a list, the class of its items.
    pub item: Option<Expr>,
    /// The first of its type arguments, for a type that holds or gives things of that type.
    pub argument: Option<Box<Annotation>>,
    pub may_be_none: bool,
    /// It has several types besides `None`.
    pub is_union: bool,
    /// What follows the type in `Annotated[…]`, but for strings.
    pub metadata: Vec<Expr>,
    /// Some of that is about a member of a union, and not about the whole.
    pub has_inner_metadata: bool,
    /// Some of it is other than a description or a constraint, so it may say where a value comes from.
    pub has_options: bool,
    /// The strings in `Literal[…]`.
    pub literals: Vec<Name>,
}

impl Annotation {
    pub fn is(&self, names: &[&str]) -> bool {
        self.class.last_name().is_some_and(|own| names.iter().any(|name| own.eq_ignore_ascii_case(name)))
    }
}

#[derive(Debug)]
pub struct Class {
    pub name: Name,
    pub span: Span,
    pub bases: Vec<Expr>,
    pub decorators: Vec<Expr>,
    /// The keywords after its bases.
    pub options: Vec<(Name, Expr)>,
    pub body: Vec<Stmt>,
    /// Its annotated attributes, which are a dataclass's arguments.
    pub fields: Vec<Name>,
    /// In a language whose classes declare their fields, those.
    pub members: Vec<Member>,
    /// Attributes of `self` that a method other than `__init__` assigns or mutates, each with that method.
    pub unsettled: Vec<(Name, Name)>,
    /// Those of them that the method gives another value, and does not only change in place.
    pub reassigned: Vec<(Name, Name)>,
}

#[derive(Debug)]
pub struct Member {
    pub name: Name,
    pub span: Span,
    pub annotation: Option<Annotation>,
    /// Its annotations, decorators or tags, each as a call or a name.
    pub tags: Vec<Expr>,
}

/// `owner.key` or `owner[key]`, in a language where the place of a read decides what a missing key does.
#[derive(Debug)]
pub struct Property {
    pub owner: Expr,
    pub key: Expr,
    /// The key, if it is a literal.
    pub name: Option<Name>,
    pub access: Access,
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

impl Expr {
    /// `c` in `a.b.c`, in `c` and in `a.c(…)`.
    pub fn last_name(&self) -> Option<&Name> {
        match &self.kind {
            ExprKind::Name(name) | ExprKind::Attribute(_, name, _) => Some(name),
            ExprKind::Property(property) => property.name.as_ref(),
            ExprKind::Call(callee, _) => callee.last_name(),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Multiply,
    Divide,
    Modulo,
    Or,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    In,
    Greater,
    Less,
    Other,
}

#[derive(Debug)]
pub enum ExprKind {
    None,
    Bool(bool),
    Int(i64),
    Number,
    Str(Arc<Text>),
    /// An f-string: its literal pieces and its expressions, in order.
    Format(Vec<Expr>),
    Name(Name),
    /// With the place of the attribute's name.
    Attribute(Box<Expr>, Name, Span),
    Index(Box<Expr>, Box<Expr>),
    Property(Box<Property>),
    Slice(Box<Expr>, Option<Box<Expr>>, Option<Box<Expr>>),
    /// `a[b, c]`. A bare `:` in it is `None`, and another slice is a list of its bounds and of more that is not known.
    Axes(Box<Expr>, Vec<Expr>),
    Call(Box<Expr>, Vec<Argument>),
    Binary(Box<Expr>, Operator, Box<Expr>),
    /// `is` counts as `==`, and the negative forms are wrapped in `Not`.
    Compare(Box<Expr>, Comparison, Box<Expr>),
    Not(Box<Expr>),
    /// `and` or `or`.
    Logical {
        left: Box<Condition>,
        is_and: bool,
        right: Box<Expr>,
    },
    Choice {
        test: Box<Condition>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    /// A list, tuple or set, with whether it is a tuple.
    Sequence(Vec<Expr>, bool),
    /// An item without a key is `**spread`.
    Dict(Vec<(Option<Expr>, Expr)>),
    Comprehension(Box<Comprehension>),
    Star(Box<Expr>),
    Lambda(Arc<Function>),
    Yield(Box<Expr>),
    YieldFrom(Box<Expr>),
    Walrus(Name, Box<Expr>),
    /// Its parts are evaluated, and its value is unknown.
    Other(Vec<Expr>),
}

#[derive(Debug)]
pub enum Argument {
    /// It may be a `Star`.
    Positional(Expr),
    Keyword(Name, Span, Expr),
    Spread(Expr),
}

impl Argument {
    pub fn positional(&self) -> Option<&Expr> {
        if let Argument::Positional(value) = self { Some(value) } else { None }
    }
}

#[derive(Debug)]
pub struct Comprehension {
    /// Present for a dict comprehension.
    pub key: Option<Expr>,
    pub value: Expr,
    pub clauses: Vec<Clause>,
}

#[derive(Debug)]
pub enum Clause {
    For(Expr, Expr),
    If(Condition),
}
