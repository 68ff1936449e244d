//! One field that a serializer's class declares.

use seamcheck_model::frame::Label;
use seamcheck_model::{Name, Span};

use super::declared::{Library, library_of};
use crate::libraries::labels::label_of;
use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Argument, Expr, ExprKind};
use seamcheck_eval::language::scope::ScopeId;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::value::Value;

/// The options with which a field does without its attribute.
const DEFAULTS: [&str; 6] = ["default", "dump_default", "missing", "load_default", "allow_null", "allow_none"];
/// The fields that take no attribute of their own name.
const COMPUTED: Listed =
    Listed("Function Method SerializerMethodField Constant HyperlinkedIdentityField URLFor AbsoluteURLFor Hyperlinks");

#[derive(Clone)]
pub(super) enum Holds {
    Value,
    /// What a method of the serializer returns.
    Method(Name),
    /// What another serializer makes: a class, an instance, or a function that gives either.
    Nested {
        schema: Value,
        arguments: Arguments,
        is_list: bool,
    },
}

#[derive(Clone)]
pub(super) struct Member {
    pub name: Name,
    pub key: Label,
    /// The attribute of the object that it reads, with the place that names it.
    pub attribute: Option<(Name, Span)>,
    pub is_required: bool,
    pub is_dumped: bool,
    pub holds: Holds,
}

impl Member {
    /// One that a model gives.
    pub fn of_model(key: Label) -> Member {
        Member {
            name: key.name.clone(),
            key,
            attribute: None,
            is_required: false,
            is_dumped: true,
            holds: Holds::Value,
        }
    }
}

/// What an assignment in the class is.
pub(super) enum Declaration {
    Field(Box<Member>),
    /// It may be a field, under any key.
    NotKnown,
    Other,
}

/// The name of the library's class or function that makes a field, if `maker` is one or derives from one.
fn field_kind(eval: &mut Evaluator, maker: &Value) -> Option<Name> {
    let lineage = if let Value::Class(class) = maker { eval.lineage(class) } else { vec![maker.clone()] };
    lineage.iter().find_map(|base| {
        let Value::External(name) = base else { return None };
        let (package, last) = (name.split('.').next()?, name.rsplit('.').next()?);
        (package.contains("marshmallow") || package == "rest_framework" || last.ends_with("Field")).then(|| last.into())
    })
}

fn call_in(eval: &mut Evaluator, scope: ScopeId, call: &Expr) -> Option<(Value, Arguments)> {
    let ExprKind::Call(callee, written) = &call.kind else { return None };
    Some(eval.within(scope, |eval| eval.quietly(|eval| (eval.expr(callee), eval.arguments(written)))))
}

/// The options of a field that are its serializer's.
fn handed_on(arguments: &Arguments) -> Arguments {
    let keywords = arguments.keywords.iter().filter(|(name, ..)| matches!(name.as_str(), "many" | "only" | "exclude"));
    Arguments { keywords: keywords.cloned().collect(), open: arguments.open, ..Arguments::default() }
}

fn holds(
    eval: &mut Evaluator,
    scope: ScopeId,
    name: &Name,
    call: &Expr,
    maker: &Value,
    arguments: &Arguments,
) -> Holds {
    if let Value::Class(class) = maker {
        // A field of the estate's may make anything of its value.
        let is_serializer = library_of(eval, class) == Some(Library::Rest);
        let nested = Holds::Nested { schema: maker.clone(), arguments: arguments.clone(), is_list: false };
        return if is_serializer { nested } else { Holds::Value };
    }
    match field_kind(eval, maker).as_deref() {
        Some("SerializerMethodField") => {
            Holds::Method(arguments.given(0, "method_name").as_key().unwrap_or_else(|| format!("get_{name}").into()))
        }
        Some("Method") => arguments.given(0, "serialize").as_key().map_or(Holds::Value, Holds::Method),
        Some("Nested") => {
            let mut schema = arguments.given(0, "nested");
            if let Some(class) = schema.known_str() {
                schema = eval.in_scope(scope, &Expr { kind: ExprKind::Name(class.into()), span: call.span });
            }
            Holds::Nested { schema, arguments: handed_on(arguments), is_list: false }
        }
        Some("List" | "ListField" | "ListSerializer") => {
            let ExprKind::Call(_, written) = &call.kind else { return Holds::Value };
            let item = written.iter().find_map(|argument| match argument {
                Argument::Keyword(name, _, item) if name == "child" => Some(item),
                other => other.positional(),
            });
            let Some((item, (maker, arguments))) = item.and_then(|item| Some((item, call_in(eval, scope, item)?)))
            else {
                return Holds::Value;
            };
            match holds(eval, scope, name, item, &maker, &arguments) {
                Holds::Nested { schema, arguments, is_list: false } if arguments.keyword("many").is_none() => {
                    Holds::Nested { schema, arguments, is_list: true }
                }
                _ => Holds::Value,
            }
        }
        _ => Holds::Value,
    }
}

pub(super) fn declaration(
    eval: &mut Evaluator,
    library: Library,
    scope: ScopeId,
    name: Label,
    value: &Expr,
) -> Declaration {
    let Some((maker, arguments)) = call_in(eval, scope, value) else {
        let may_be_field = matches!(value.kind, ExprKind::Name(_) | ExprKind::Attribute(..) | ExprKind::Index(..))
            && matches!(eval.lookup_in(scope, &name.name), Some(Value::Unknown(_) | Value::Ref(_)));
        return if may_be_field { Declaration::NotKnown } else { Declaration::Other };
    };
    let Some(kind) = field_kind(eval, &maker) else { return Declaration::NotKnown };
    let flag = |eval: &Evaluator, name: &str| arguments.keyword(name).map(|flag| eval.truth(flag));
    let (hidden, renamed, source) = match library {
        Library::Rest => (flag(eval, "write_only"), None, arguments.keyword("source")),
        Library::Marshmallow => (
            flag(eval, "load_only"),
            arguments.keyword("data_key").or(arguments.keyword("dump_to")),
            arguments.keyword("attribute"),
        ),
    };
    let key = renamed.map_or(Some(name.clone()), |key| label_of(eval, key));
    let Some(key) = key.filter(|_| !arguments.open && hidden != Some(None)) else { return Declaration::NotKnown };
    let holds = holds(eval, scope, &name.name, value, &maker, &arguments);
    let is_own = matches!(maker, Value::Class(_)) && matches!(holds, Holds::Value);
    let attribute = match source {
        _ if is_own || COMPUTED.has(&kind) || matches!(holds, Holds::Method(_)) => None,
        Some(source) => label_of(eval, source).filter(|source| !source.name.contains(['*', '.'])),
        None => Some(name.clone()),
    };
    let is_optional = DEFAULTS.iter().any(|option| arguments.keyword(option).is_some())
        || flag(eval, "required") == Some(Some(false))
        || library == Library::Rest && flag(eval, "read_only").is_some_and(|is_so| is_so != Some(false));
    // marshmallow passes over an attribute that is not there, so a field may be meant for input alone.
    let is_for_output =
        library == Library::Rest || ["required", "dump_only"].iter().any(|name| flag(eval, name) == Some(Some(true)));
    Declaration::Field(Box::new(Member {
        name: name.name,
        key,
        attribute: attribute.map(|label| (label.name, label.span)),
        is_required: is_for_output && !is_optional,
        is_dumped: hidden != Some(Some(true)) && kind != "HiddenField",
        holds,
    }))
}
