//! One field of a dataclass, an attrs class or a pydantic model, with its options and its annotation.

use seamcheck_model::{FileId, Name, Span, Text};

use super::layout::Kind;
use crate::libraries::listed::is_among;
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Annotation, Argument, Expr, ExprKind, Stmt};
use seamcheck_eval::language::scope::ScopeId;
use seamcheck_eval::machine::budget::Bound;
use seamcheck_eval::machine::value::Value;

/// The options of `Field`, `field` and `attr.ib` that bear on no key.
const OTHER_OPTIONS: &str = "title field_title_generator description examples example discriminator deprecated \
    json_schema_extra frozen validate_default repr pattern regex strict coerce_numbers_to_str gt ge lt le multiple_of \
    allow_inf_nan max_digits decimal_places min_length max_length min_items max_items unique_items union_mode fail_fast \
    const allow_mutation env hash compare metadata validator cmp type eq order on_setattr";
/// What `Annotated[…]` may hold that only refuses some values, or describes them.
const CONSTRAINTS: &str = "Gt Ge Lt Le Interval MultipleOf MinLen MaxLen Len Predicate Strict AllowInfNan \
    StringConstraints UuidVersion UrlConstraints WithJsonSchema Examples Discriminator Tag Doc FailFast";
/// The packages whose types carry no options for a field, and whose functions make none.
const PLAIN_PACKAGES: &str = "builtins typing typing_extensions collections datetime decimal enum fractions ipaddress \
    os pathlib re time uuid zoneinfo pydantic pydantic_extra_types";

pub(super) struct Field<'a> {
    pub name: &'a Name,
    pub span: Span,
    pub scope: ScopeId,
    /// Its annotation, or what that is a name for, and the scope in which that is written.
    pub annotation: Option<&'a Annotation>,
    pub type_scope: ScopeId,
    pub may_be_none: bool,
    pub required: bool,
    pub default: Option<&'a Expr>,
    /// Its name in what the class is given, and in what is dumped by alias.
    pub aliases: [Option<Text>; 2],
    /// Nothing that is not understood may give it another of those names, or a default.
    pub is_named: bool,
    /// Nor may such a thing leave it out of what is dumped.
    pub is_understood: bool,
    /// The class can be given it, and can be given it by position.
    pub is_taken: bool,
    pub is_positional: bool,
    pub is_dumped: bool,
    /// A hook may change what it holds, and may do so before it is validated.
    pub is_rewritten: bool,
    pub is_rewritten_first: bool,
}

pub(super) fn option<'a>(options: &'a [Argument], wanted: &str) -> Option<&'a Expr> {
    options.iter().find_map(|option| match option {
        Argument::Keyword(name, _, value) if name == wanted => Some(value),
        _ => None,
    })
}

/// `...`, or no value at all.
fn is_nothing(value: &Expr) -> bool {
    matches!(&value.kind, ExprKind::Other(parts) if parts.is_empty())
}

/// The options of a call that declares a field.
fn options_of(value: &Expr) -> Option<&[Argument]> {
    match &value.kind {
        ExprKind::Call(_, options) if is_among(value.last_name()?, "Field field ib attrib") => Some(options),
        _ => None,
    }
}

/// Whether a type, or something that is called for a default, is sure to bring no options of its own.
fn is_plain(eval: &mut Evaluator, scope: ScopeId, callee: &Expr) -> bool {
    if matches!(&callee.kind, ExprKind::Name(name) if is_among(name, "str int float bool bytes list dict set tuple")) {
        return true;
    }
    // In `date: date`, the type is not the field.
    let is_hidden = matches!((&callee.kind, &eval.scopes[scope].class), (ExprKind::Name(name), Some(own)) if own.class.fields.contains(name));
    let scope = if is_hidden { eval.scopes[scope].parent.unwrap_or(scope) } else { scope };
    match eval.in_scope(scope, callee) {
        Value::Class(_) => true,
        // With the first of these a field may be left out, and the second is `Field` under another name.
        Value::External(name) => {
            is_among(name.split('.').next().unwrap_or(""), PLAIN_PACKAGES)
                && !name.ends_with(".OnErrorOmit")
                && !name.ends_with(".Field")
        }
        _ => false,
    }
}

/// The type that a module gives a name, or imports under it.
fn alias_in<'p>(eval: &Evaluator<'p>, mut file: FileId, name: &Name) -> Option<(&'p Annotation, FileId)> {
    let (program, mut name) = (eval.program, name.clone());
    for _ in 0..Bound::Reexports.most() {
        let module = program.module_for(file, Some(&name))?;
        if let Some((_, annotation)) = module.aliases.iter().rev().find(|(own, _)| *own == name) {
            return Some((annotation, file));
        }
        let import = module.body.iter().rev().find_map(|statement| match statement {
            Stmt::Import(Some(own), import) if *own == name => Some(import),
            _ => None,
        })?;
        name = import.member.clone()?;
        file = program.file_at(&program.locate(&import.module, import.level, file)?)?;
    }
    None
}

pub(in crate::libraries) fn alias_of<'p>(
    eval: &mut Evaluator<'p>,
    scope: ScopeId,
    class: &Expr,
) -> Option<(&'p Annotation, ScopeId)> {
    let (annotation, file) = match &class.kind {
        ExprKind::Name(name) => alias_in(eval, class.span.file, name)?,
        ExprKind::Attribute(owner, name, _) => {
            let Value::Module(location) = eval.in_scope(scope, owner) else { return None };
            alias_in(eval, eval.program.file_at(&location)?, name)?
        }
        _ => return None,
    };
    Some((annotation, eval.module_scope(file)))
}

impl<'a> Field<'a> {
    fn open_up(&mut self) {
        (self.is_named, self.is_understood) = (false, false);
    }

    fn note_options(&mut self, options: &'a [Argument], kind: Kind) {
        for (index, given) in options.iter().enumerate() {
            let (name, value) = match given {
                Argument::Positional(value) if index == 0 => ("default", value),
                Argument::Keyword(name, _, value) => (name.as_str(), value),
                _ => return self.open_up(),
            };
            match (name, &value.kind) {
                ("default", _) => self.set_default(value),
                ("default_factory" | "factory", _) => self.required = false,
                ("alias", ExprKind::Str(alias)) => {
                    let names = ["validation_alias", "serialization_alias"];
                    let count = if matches!(kind, Kind::Attrs(_)) { 1 } else { 2 };
                    for (own, name) in self.aliases.iter_mut().zip(names).take(count) {
                        if option(options, name).is_none() {
                            *own = Some((**alias).clone());
                        }
                    }
                }
                ("validation_alias", ExprKind::Str(alias)) => self.aliases[0] = Some((**alias).clone()),
                ("serialization_alias", ExprKind::Str(alias)) => self.aliases[1] = Some((**alias).clone()),
                ("alias" | "validation_alias" | "serialization_alias", _) => self.is_named = false,
                ("exclude", ExprKind::Bool(flag)) => self.is_dumped = !flag,
                ("kw_only", ExprKind::Bool(flag)) => self.is_positional &= !flag,
                ("init", ExprKind::Bool(true)) => {}
                ("init", ExprKind::Bool(false)) if !matches!(kind, Kind::Model | Kind::Root) => {
                    (self.is_taken, self.is_positional, self.required) = (false, false, false);
                }
                ("converter", _) => (self.is_rewritten, self.is_rewritten_first) = (true, true),
                _ if is_among(name, OTHER_OPTIONS) => {}
                _ => self.open_up(),
            }
        }
    }

    fn set_default(&mut self, value: &'a Expr) {
        if !is_nothing(value) {
            (self.default, self.required) = (Some(value), false);
        }
    }

    /// pydantic takes options from `Annotated[…]`, also where a name stands for that.
    fn note_annotation<'p: 'a>(&mut self, eval: &mut Evaluator<'p>, kind: Kind) {
        let (mut layers, mut is_inner, mut is_union) = (Vec::new(), false, false);
        while let Some(annotation) = self.annotation {
            layers.push((annotation, is_inner || annotation.has_inner_metadata));
            self.may_be_none |= annotation.may_be_none;
            is_inner |= annotation.may_be_none;
            is_union |= annotation.is_union;
            if is_union || is_plain(eval, self.type_scope, &annotation.class) {
                break;
            }
            match alias_of(eval, self.type_scope, &annotation.class) {
                Some((alias, scope)) if !Bound::Reexports.is_reached(layers.len()) => {
                    (self.annotation, self.type_scope) = (Some(alias), scope)
                }
                _ => {
                    self.open_up();
                    break;
                }
            }
        }
        for (annotation, is_inner) in layers.into_iter().rev() {
            for metadata in &annotation.metadata {
                match (options_of(metadata), metadata.last_name().map_or("", Name::as_str)) {
                    // What the options of a union's member do to the field differs by version.
                    (Some(options), _) if is_inner => {
                        if !options
                            .iter()
                            .all(|one| matches!(one, Argument::Keyword(name, ..) if is_among(name, OTHER_OPTIONS)))
                        {
                            self.open_up();
                        }
                    }
                    (Some(options), _) => self.note_options(options, kind),
                    (_, "AfterValidator" | "PlainSerializer" | "WrapSerializer" | "SerializeAsAny") => {
                        self.is_rewritten = true
                    }
                    (_, "BeforeValidator" | "PlainValidator" | "WrapValidator" | "SkipValidation" | "Json") => {
                        (self.is_rewritten, self.is_rewritten_first) = (true, true)
                    }
                    (_, name) if is_among(name, CONSTRAINTS) => {}
                    _ => self.open_up(),
                }
            }
        }
    }
}

/// The field that a statement in a class declares, if any.
pub(super) fn declared_field<'a, 'p: 'a>(
    eval: &mut Evaluator<'p>,
    statement: &'a Stmt,
    scope: ScopeId,
    kind: Kind,
) -> Option<Field<'a>> {
    let Stmt::Assign { targets, value, annotation } = statement else { return None };
    let (name, annotation, options) = (targets.first()?.last_name()?, annotation.as_deref(), options_of(value));
    let is_model = matches!(kind, Kind::Model | Kind::Root);
    let is_field = match (kind, annotation) {
        _ if is_model && (name.starts_with('_') || name == "model_config") => false,
        (Kind::Attrs(false), _) => options.is_some(),
        (_, Some(annotation)) => !annotation.is(&["ClassVar"]),
        (_, None) => kind == Kind::Plain && options.is_some() && value.last_name()? != "Field",
    };
    if !is_field {
        return None;
    }
    let mut field = Field {
        name,
        span: targets[0].span,
        scope,
        annotation,
        type_scope: scope,
        may_be_none: annotation.is_none_or(|own| own.may_be_none),
        required: true,
        default: None,
        aliases: [None, None],
        is_named: true,
        is_understood: true,
        is_taken: true,
        is_positional: kind != Kind::Model,
        is_dumped: annotation.is_none_or(|own| !own.is(&["InitVar"])),
        is_rewritten: false,
        is_rewritten_first: false,
    };
    if is_model {
        field.note_annotation(eval, kind);
    } else if annotation.is_some_and(|own| own.metadata.iter().any(|one| options_of(one).is_some())) {
        // Only pydantic's dataclasses look at them.
        field.open_up();
    }
    if matches!(kind, Kind::Attrs(_)) && name.starts_with('_') {
        let bare = name.trim_start_matches('_');
        let start = field.span.start + (name.len() - bare.len()) as u32;
        field.aliases[0] = Some(Text::new(bare, Span { start, ..field.span }));
    }
    match (options, &value.kind) {
        (Some(options), _) => field.note_options(options, kind),
        // A function of the estate's may make a field, and a name may stand for one.
        (_, ExprKind::Call(callee, _))
            if value.last_name().is_none_or(|maker| maker != "Factory") && !is_plain(eval, scope, callee) =>
        {
            field.required = false;
            field.open_up();
        }
        (_, ExprKind::Name(_) | ExprKind::Attribute(..)) if is_model => {
            field.set_default(value);
            let own = eval.lookup_in(scope, name).unwrap_or(Value::Unset);
            field.is_named &= !matches!(own, Value::Unknown(_)) && !eval.decisions.is_replaceable(&own);
        }
        _ => field.set_default(value),
    }
    // pydantic takes such a name for a constant of the class.
    if is_model && field.default.is_some() && annotation.is_some_and(|own| own.is(&["Final"])) {
        field.open_up();
    }
    Some(field)
}
