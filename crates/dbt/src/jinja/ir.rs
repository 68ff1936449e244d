//! A template that owns its text, with a place for each piece of it.

use std::sync::{Arc, OnceLock};

use seamcheck_model::{Name, Span, Text};

#[derive(Debug)]
pub struct Template {
    pub(crate) body: Vec<Stmt>,
    /// The names of the materializations that it defines.
    pub(crate) materializations: Vec<Name>,
    /// Set where `body` has been dropped to save room.
    pub(crate) parsed_again: Option<OnceLock<Vec<Stmt>>>,
}

#[derive(Debug)]
pub(crate) struct Macro {
    pub name: Name,
    pub parameters: Vec<(Name, Option<Expr>)>,
    pub body: Vec<Stmt>,
    pub mentions: Mentions,
}

/// Which of the names that have a special meaning a macro's own body uses.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mentions {
    pub config: bool,
    /// Only a macro that mentions these takes more arguments than it has parameters.
    pub varargs: bool,
    pub kwargs: bool,
}

#[derive(Debug)]
pub(crate) enum Stmt {
    Raw(Text),
    /// With the place of the whole tag.
    Emit(Expr, Span),
    Do(Expr),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    For(Box<Loop>),
    Set(Expr, Expr),
    Scope(Vec<Stmt>),
    Macro(Arc<Macro>),
    /// A `snapshot` or a `block`.
    Block(Name, Span, Vec<Stmt>),
    Break,
    Continue,
}

#[derive(Debug)]
pub(crate) struct Loop {
    pub target: Expr,
    pub items: Expr,
    pub filter: Option<Expr>,
    pub body: Vec<Stmt>,
    pub otherwise: Vec<Stmt>,
}

#[derive(Debug)]
pub(crate) struct Expr {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Unknown,
    None,
    Bool(bool),
    Integer(f64),
    Float(f64),
    Text(Arc<Text>),
    Variable(Name),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Dict(Vec<(Expr, Expr)>),
    Attribute(Box<Expr>, Name),
    Item(Box<Expr>, Box<Expr>),
    /// The subject, and its start, stop and step.
    Slice(Box<[Expr; 4]>),
    Not(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// The test, and the value if it holds and if not.
    Choice(Box<Expr>, Box<Expr>, Option<Box<Expr>>),
    Call(Box<Expr>, Vec<Argument>),
    Filter(Name, Box<Expr>, Vec<Argument>),
    Test(Name, Box<Expr>, Vec<Argument>),
    /// What is printed right in front of the rest of a name, as in `{{ this }}_old`.
    Stem(Box<Expr>),
    /// What some statements print.
    Capture(Vec<Stmt>),
    /// The body of a `call` block.
    Caller(Arc<Macro>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    And,
    Or,
    Equal,
    Less,
    Greater,
    In,
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    Concat,
}

#[derive(Debug)]
pub(crate) enum Argument {
    Plain(Expr),
    Named(Name, Expr),
    /// `*list` or `**dict`.
    Spread(Expr),
}

impl Template {
    pub(crate) fn macros(&self) -> impl Iterator<Item = &Arc<Macro>> {
        self.body.iter().filter_map(|stmt| if let Stmt::Macro(found) = stmt { Some(found) } else { None })
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = (&Name, Span, &[Stmt])> {
        self.body.iter().filter_map(|stmt| match stmt {
            Stmt::Block(name, span, body) => Some((name, *span, &body[..])),
            _ => None,
        })
    }
}
