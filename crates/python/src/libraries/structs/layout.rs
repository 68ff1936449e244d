//! What a dataclass, an attrs class or a pydantic model declares: its fields, and the settings that bear on its keys.

use std::rc::Rc;

use seamcheck_model::{Name, Span, Text};

use super::field::{Field, declared_field, option};
use crate::libraries::listed::is_among;
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Argument, Class, Expr, ExprKind, Function, Stmt};
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::value::{ClassValue, Value};

/// The settings of pydantic 1 and 2 that bear on no key.
const OTHER_SETTINGS: &str = "title model_title_generator field_title_generator str_strip_whitespace str_min_length \
    str_max_length frozen use_enum_values validate_assignment arbitrary_types_allowed from_attributes loc_by_alias \
    allow_inf_nan json_schema_extra strict revalidate_instances ser_json_timedelta ser_json_temporal val_temporal_unit \
    ser_json_bytes val_json_bytes ser_json_inf_nan validate_default validate_return protected_namespaces \
    hide_input_in_errors defer_build json_schema_serialization_defaults_required json_schema_mode_override \
    coerce_numbers_to_str regex_engine validation_error_cause use_attribute_docstrings cache_strings \
    url_preserve_empty_path orm_mode schema_extra allow_mutation validate_all anystr_strip_whitespace \
    min_anystr_length max_anystr_length smart_union underscore_attrs_are_private copy_on_model_validation \
    env_file env_file_encoding env_prefix env_nested_delimiter env_ignore_empty case_sensitive table";
/// The options of `@dataclass` and of attrs' decorators that leave a class its fields and its `__init__`.
const CLASS_OPTIONS: &str = "repr eq order cmp hash unsafe_hash frozen match_args kw_only slots weakref_slot str \
    cache_hash auto_exc auto_detect getstate_setstate auto_attribs";
/// The decorators of a pydantic model's methods that take no part in validating or dumping it.
const PLAIN_METHODS: &str = "property cached_property setter deleter classmethod staticmethod abstractmethod override \
    overload final lru_cache cache contextmanager asynccontextmanager";
/// The same for its special methods.
const PLAIN_SPECIALS: &str = "__str__ __repr__ __format__ __eq__ __ne__ __lt__ __le__ __gt__ __ge__ __hash__ __bool__ \
    __len__ __contains__ __getitem__ __setitem__ __call__ __add__ __sub__ __enter__ __exit__ \
    __get_pydantic_json_schema__ __modify_schema__";

const VERSION_2: [&str; 5] =
    ["field_validator", "model_validator", "field_serializer", "model_serializer", "computed_field"];

/// What makes fields of a class's attributes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    /// Nothing that is known, or `NamedTuple`.
    #[default]
    Plain,
    Dataclass,
    /// With whether an annotation is enough to declare a field.
    Attrs(bool),
    Model,
    /// A pydantic model whose one field is the whole payload.
    Root,
}

#[derive(Default)]
pub(in crate::libraries) struct Layout<'a> {
    pub(super) fields: Vec<Field<'a>>,
    pub(super) kind: Kind,
    pub is_model: bool,
    /// It derives from a class that is not known.
    pub(super) is_foreign: bool,
    /// It has a setting, a decorator or a hook that is not understood.
    pub(super) is_unclear: bool,
    /// A hook sees the input before the fields do.
    pub(super) rewrites_input: bool,
    /// A hook may add keys to what is dumped, or take them away.
    pub(super) rewrites_output: bool,
    /// A hook may change what any field holds.
    pub(super) rewrites_values: bool,
    /// What is dumped has keys beside the fields.
    pub(super) has_computed: bool,
    /// A field that it is not given may come from the environment.
    pub(super) has_other_sources: bool,
    /// It has a setting or a decorator that only pydantic 2 has.
    pub(super) is_version_2: bool,
    pub(super) keeps_extras: bool,
    pub(super) takes_names: bool,
    pub(super) dumps_aliases: bool,
}

/// The settings in `model_config`, in `class Config` and after the bases. `None` if they are not spelled out.
fn settings(class: &Class) -> Option<Vec<(&str, &Expr)>> {
    let mut found: Vec<_> = class.options.iter().map(|(name, value)| (name.as_str(), value)).collect();
    for statement in &class.body {
        match statement {
            Stmt::Class(inner) if inner.name == "Config" => {
                if !inner.bases.is_empty() {
                    return None;
                }
                for statement in &inner.body {
                    match statement {
                        Stmt::Assign { targets, value, .. } => found.push((targets.first()?.last_name()?, value)),
                        Stmt::Function(method) if is_among(&method.name, OTHER_SETTINGS) => {}
                        _ => return None,
                    }
                }
            }
            Stmt::Assign { targets, value, .. }
                if targets.first()?.last_name().is_some_and(|name| name == "model_config") =>
            {
                match &value.kind {
                    ExprKind::Call(_, options)
                        if is_among(value.last_name()?, "ConfigDict SettingsConfigDict dict") =>
                    {
                        for option in options {
                            let Argument::Keyword(name, _, value) = option else { return None };
                            found.push((name, value));
                        }
                    }
                    ExprKind::Dict(items) => {
                        for (key, value) in items {
                            let ExprKind::Str(name) = &key.as_ref()?.kind else { return None };
                            found.push((name.as_str(), value));
                        }
                    }
                    _ => return None,
                }
            }
            _ => {}
        }
    }
    Some(found)
}

impl<'a> Layout<'a> {
    pub(super) fn is_understood(&self) -> bool {
        !self.is_foreign && !self.is_unclear
    }

    /// What a call of the class gives a field.
    pub(super) fn argument<'v>(&self, field: &Field, arguments: &'v Arguments) -> Option<&'v Value> {
        let by_alias = field.aliases[0].as_ref().and_then(|alias| arguments.keyword(alias.as_str()));
        let mut positional = self.fields.iter().filter(|own| own.is_positional);
        let by_position = || arguments.positional.get(positional.position(|own| own.name == field.name)?);
        by_alias.or(arguments.keyword(field.name)).or_else(by_position)
    }

    fn note_base(&mut self, name: &str) {
        let (package, class) = (name.split('.').next().unwrap_or(""), name.rsplit('.').next().unwrap_or(""));
        match (package, class) {
            ("pydantic", "RootModel") => self.kind = Kind::Root,
            ("pydantic", "BaseModel" | "GenericModel") | ("pydantic" | "pydantic_settings", "BaseSettings") => {
                self.has_other_sources |= class == "BaseSettings";
                if self.kind != Kind::Root {
                    self.kind = Kind::Model;
                }
            }
            ("typing" | "typing_extensions", "Generic" | "NamedTuple") | ("abc", "ABC") | ("builtins", "object") => {}
            _ => self.is_foreign = true,
        }
        self.is_model = matches!(self.kind, Kind::Model | Kind::Root);
    }

    /// What a class's decorators make of it, and whether they have its fields given by keyword alone.
    fn note_decorators(&mut self, eval: &mut Evaluator, own: &ClassValue) -> (Kind, bool) {
        let (mut kind, mut is_by_keyword) = (Kind::Plain, false);
        for decorator in &own.class.decorators {
            let (callee, options) = match &decorator.kind {
                ExprKind::Call(callee, options) => (&**callee, &options[..]),
                _ => (decorator, &[][..]),
            };
            let outer = eval.scopes[own.scope].parent.unwrap_or(own.scope);
            let name = if let Value::External(name) = eval.in_scope(outer, callee) { name } else { Name::default() };
            let flag = |name: &str| option(options, name).map(|flag| !matches!(flag.kind, ExprKind::Bool(false)));
            match name.as_str() {
                "dataclasses.dataclass" | "pydantic.dataclasses.dataclass" => kind = Kind::Dataclass,
                "attr.s" | "attr.attrs" | "attr.attributes" => kind = Kind::Attrs(flag("auto_attribs") == Some(true)),
                "attr.dataclass" | "attr.define" | "attr.frozen" | "attr.mutable" | "attrs.define" | "attrs.frozen"
                | "attrs.mutable" => {
                    let is_bare = |member: &Stmt| {
                        matches!(member, Stmt::Assign { annotation: None, value, .. }
                            if value.last_name().is_some_and(|maker| is_among(maker, "field ib attrib")))
                    };
                    kind = Kind::Attrs(flag("auto_attribs").unwrap_or(!own.class.body.iter().any(is_bare)));
                }
                "typing.final" | "functools.total_ordering" => {}
                // It adds methods, whose calls are not followed.
                "dataclasses_json.dataclass_json" => continue,
                _ => self.is_unclear = true,
            }
            is_by_keyword |= flag("kw_only") == Some(true);
            self.is_unclear |= !options
                .iter()
                .all(|option| matches!(option, Argument::Keyword(name, ..) if is_among(name, CLASS_OPTIONS)));
        }
        (kind, is_by_keyword)
    }

    fn note_method(&mut self, method: &Function, is_validated: bool) {
        match method.name.as_str() {
            "__init__" | "__new__" => self.rewrites_input = true,
            "model_post_init" => self.rewrites_values = true,
            name if self.is_model && name.starts_with("__") && name.ends_with("__") => match name {
                // pydantic 1 dumps what it iterates over, but a root model has it for its own items.
                "__iter__" if self.kind == Kind::Root => {}
                _ => self.is_unclear |= !is_among(name, PLAIN_SPECIALS),
            },
            _ => {}
        }
        for decorator in &method.decorators {
            let options = if let ExprKind::Call(_, options) = &decorator.kind { &options[..] } else { &[] };
            let mode = option(options, "mode")
                .map(|mode| if let ExprKind::Str(mode) = &mode.kind { mode.as_str() } else { "" });
            match (decorator.last_name().map_or("", Name::as_str), &decorator.kind) {
                // attrs' `@grams.default` and `@grams.validator`.
                (name @ ("default" | "validator"), ExprKind::Attribute(owner, ..)) => {
                    for field in self.fields.iter_mut().filter(|field| Some(field.name) == owner.last_name()) {
                        field.required &= name != "default";
                    }
                }
                ("model_validator", _) => {
                    self.rewrites_input |= mode != Some("after");
                    self.rewrites_values = true;
                }
                ("root_validator", _) => (self.rewrites_input, self.rewrites_output) = (true, true),
                ("model_serializer", _) => self.rewrites_output = true,
                ("computed_field", _) => self.has_computed = true,
                (name @ ("field_validator" | "validator" | "field_serializer"), _) => {
                    let is_plain = |option: &Argument| match option {
                        Argument::Keyword(name, ..) => is_among(name, "mode check_fields always each_item allow_reuse"),
                        _ => true,
                    };
                    let is_after = matches!(mode, None | Some("after")) && options.iter().all(is_plain);
                    let names = |field: &Field, argument: &Argument| match argument {
                        Argument::Positional(Expr { kind: ExprKind::Str(name), .. }) => {
                            name.as_str() == "*" || field.name == name.as_str()
                        }
                        Argument::Keyword(..) => false,
                        _ => true,
                    };
                    for field in self.fields.iter_mut().filter(|field| options.iter().any(|one| names(field, one))) {
                        field.is_rewritten = true;
                        field.is_rewritten_first |= name != "field_serializer" && !is_after;
                    }
                }
                (name, _) => self.is_unclear |= is_validated && !is_among(name, PLAIN_METHODS),
            }
        }
    }

    fn note_setting(&mut self, name: &str, value: &Expr) {
        let flag = if let ExprKind::Bool(flag) = value.kind { Some(flag) } else { None };
        match (name, flag) {
            ("populate_by_name" | "validate_by_name" | "allow_population_by_field_name", _) => {
                self.takes_names = flag != Some(false)
            }
            ("serialize_by_alias", Some(flag)) => self.dumps_aliases = flag,
            ("validate_by_alias", Some(true)) => {}
            ("extra", _) => {
                let spelled = match &value.kind {
                    ExprKind::Str(text) => Some(text.as_str()),
                    _ => value.last_name().map(Name::as_str),
                };
                self.keeps_extras = !matches!(spelled, Some("ignore" | "forbid"));
            }
            ("json_encoders" | "str_to_lower" | "str_to_upper" | "anystr_lower" | "anystr_upper", _) => {
                self.rewrites_values = true
            }
            ("metaclass", _) if value.last_name().is_some_and(|name| name == "ABCMeta") => {}
            _ => self.is_unclear |= !is_among(name, OTHER_SETTINGS),
        }
    }

    fn add_fields<'p: 'a>(
        &mut self,
        eval: &mut Evaluator<'p>,
        own: &'a ClassValue,
        kind: Kind,
        mut is_by_keyword: bool,
    ) {
        for statement in &own.class.body {
            match statement {
                Stmt::Assign { annotation: Some(annotation), .. } if annotation.is(&["KW_ONLY"]) => {
                    is_by_keyword = true
                }
                Stmt::Assign { targets, value, annotation: None }
                    if self.is_model
                        && matches!(value.kind, ExprKind::Call(..))
                        && targets[0].last_name().is_some_and(|name| name != "model_config") =>
                {
                    // It may be a validator that is shared, or in pydantic 1 a field.
                    self.is_unclear |= value.last_name().is_none_or(|maker| maker != "PrivateAttr");
                }
                Stmt::Assign { targets, annotation: None, .. } if self.is_model => {
                    // In pydantic 1 it is a field, or gives one of a base a default.
                    let Some(name) = targets[0].last_name() else { continue };
                    self.has_computed |= !name.starts_with('_') && name != "model_config";
                    for field in self.fields.iter_mut().filter(|field| field.name == name) {
                        (field.required, field.is_rewritten) = (false, true);
                    }
                }
                Stmt::Assign { .. } => {
                    let Some(mut field) = declared_field(eval, statement, own.scope, kind) else { continue };
                    field.is_positional &= !is_by_keyword;
                    match self.fields.iter_mut().find(|known| known.name == field.name) {
                        Some(known) => *known = field,
                        None => self.fields.push(field),
                    }
                }
                Stmt::Function(_) | Stmt::Class(_) | Stmt::Expr(_) | Stmt::Import(..) => {}
                // A field may be declared on a branch.
                _ => self.is_unclear = true,
            }
        }
    }
}

/// `order_id` as `orderId`, or as `OrderId`. A name with digits or capitals comes out in ways that differ by version.
fn camel(name: &str, is_pascal: bool) -> Option<String> {
    if !name.split('_').all(|word| !word.is_empty() && word.bytes().all(|c| c.is_ascii_lowercase())) {
        return None;
    }
    let capitalised = |(index, word): (usize, &str)| {
        if index > 0 || is_pascal { word[..1].to_uppercase() + &word[1..] } else { word.to_owned() }
    };
    Some(name.split('_').enumerate().map(capitalised).collect())
}

/// `None` for a class that declares no fields.
pub(in crate::libraries) fn layout_of<'c, 'p: 'c>(
    eval: &mut Evaluator<'p>,
    class: &'c Rc<ClassValue>,
) -> Option<Layout<'c>> {
    let (mut layout, mut generator, mut classes) = (Layout::default(), None, Vec::new());
    // The bases come first, so that each class overrides those that it derives from.
    for base in eval.ancestors(class).iter().rev() {
        match base {
            Value::Class(own) => classes.push(own),
            Value::External(name) => layout.note_base(name),
            _ => layout.is_foreign = true,
        }
    }
    classes.push(class);
    if classes.iter().all(|own| own.class.fields.is_empty() && own.class.decorators.is_empty()) {
        return None;
    }
    let kinds: Vec<(Kind, bool)> = classes.iter().map(|own| layout.note_decorators(eval, own)).collect();
    let is_decorated = kinds.iter().any(|(kind, _)| *kind != Kind::Plain);
    for (own, (kind, is_by_keyword)) in classes.iter().zip(kinds) {
        // Among dataclasses, the annotations of a class that is not one itself declare nothing.
        if layout.is_model || kind != Kind::Plain || !is_decorated {
            layout.add_fields(eval, own, if layout.is_model { layout.kind } else { kind }, is_by_keyword);
        }
        let settings = settings(&own.class);
        layout.is_unclear |= settings.is_none();
        for (name, value) in settings.into_iter().flatten() {
            if name == "alias_generator" {
                generator = Some((value, own.scope));
            } else {
                layout.note_setting(name, value);
            }
        }
    }
    // A base's validator sees the fields of the classes that derive from it.
    for statement in classes.iter().flat_map(|own| &own.class.body) {
        layout.is_version_2 |= match statement {
            Stmt::Function(method) => method.is_decorated(&VERSION_2),
            Stmt::Assign { targets, .. } => targets[0].last_name().is_some_and(|name| name == "model_config"),
            _ => false,
        };
        if let Stmt::Function(method) = statement {
            layout.note_method(method, layout.is_model);
        }
    }
    if let Some((generator, scope)) = generator {
        let generator = eval.in_scope(scope, generator);
        for field in layout.fields.iter_mut().filter(|field| field.aliases.contains(&None)) {
            let alias = generated_alias(eval, &generator, field.name, field.span);
            field.is_named &= alias.is_some();
            for own in &mut field.aliases {
                *own = own.take().or(alias.clone());
            }
        }
    }
    if layout.fields.is_empty() { None } else { Some(layout) }
}

fn generated_alias(eval: &mut Evaluator, generator: &Value, name: &str, span: Span) -> Option<Text> {
    let alias = match generator {
        Value::External(own) if matches!(own.as_str(), "pydantic.alias_generators.to_camel" | "humps.camelize") => {
            camel(name, false)
        }
        Value::External(own) if own == "pydantic.alias_generators.to_pascal" => camel(name, true),
        _ => {
            let name = Arguments::of([Value::text(Text::new(name, span))]);
            eval.quietly(|eval| eval.call(generator, name, span)).known_str().map(str::to_owned)
        }
    };
    alias.map(|alias| Text::new(&alias, span))
}
