//! The classes that map tables, and which attribute is which column.

use std::rc::Rc;

use seamcheck_model::frame::Label;
use seamcheck_model::operation::{Action, Declared, Storage};
use seamcheck_model::{Name, Span, Text};

use super::documents::{self, Kept};
use super::managers::{self, Manager};
use super::members::{Count, Relation};
use super::places::{place_alchemy, place_django, place_peewee};
use super::types::note_type;
use super::{Declaration, Orm, Place, State, act, assignments, is_revision, listings, read_mapped, users};
use crate::libraries::listed::is_among;
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Annotation, Expr, ExprKind, Stmt};
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::value::{ClassValue, Value};

/// The special names that a model may define, and still have the table and the attributes that it shows.
const SPECIAL_NAMES: &str = "__tablename__ __table__ __table_args__ __mapper_args__ __abstract__ __allow_unmapped__ \
    __bind_key__ __init__ __post_init__ __str__ __unicode__ __repr__ __format__ __eq__ __ne__ __lt__ __le__ __gt__ \
    __ge__ __hash__ __bool__ __len__ __iter__ __contains__ __getitem__ __setitem__ __getattr__ __setattr__ __call__ \
    __getstate__ __setstate__ __json__ __html__ __doc__ __slots__ __test__";
/// The same for the decorators of its class, and for those of its methods.
const CLASS_DECORATORS: &str =
    "dataclass total_ordering final python_2_unicode_compatible declarative_mixin generic_repr";
const METHOD_DECORATORS: &str = "property cached_property setter getter deleter classmethod staticmethod abstractmethod \
    override overload hybrid_property hybrid_method expression comparator update_expression validates reconstructor \
    atomic display lru_cache cache contextmanager field_validator model_validator validator computed_field";
/// The class decorators of other packages that add no field.
const REGISTERING: [&str; 3] = ["pghistory.track", "reversion.register", "auditlog.registry.auditlog.register"];
const COMPUTED: [&str; 3] = ["declared_attr", "cascading", "directive"];

#[derive(Clone, Debug)]
pub(super) struct Member {
    pub attribute: Name,
    /// `None` for one that has no column, or whose column cannot be told.
    pub column: Option<Label>,
    pub relation: Option<Relation>,
    pub manager: Option<Manager>,
    /// The ORM gives an instance a value for it, which is not what the class has.
    pub is_computed: bool,
    pub kept: Kept,
}

impl Member {
    pub fn new(attribute: Name, column: Option<Label>) -> Member {
        Member { attribute, column, relation: None, manager: None, is_computed: true, kept: Kept::Nothing }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Model {
    pub(super) orm: Orm,
    /// `None` for a table.
    pub(super) class: Option<Rc<ClassValue>>,
    pub(super) place: Place,
    pub(super) members: Vec<Member>,
    /// The model with a table of its own that it derives from.
    pub(super) parent: Option<Rc<Model>>,
    /// The columns that the ORM adds by itself.
    pub(super) implied: Vec<Label>,
    /// The table has no other columns.
    pub(super) is_whole: bool,
    /// The ORM would create the table from this class.
    pub(super) defines: bool,
    /// No class that cannot be seen gives it more attributes.
    pub(super) is_known: bool,
    /// Nothing that cannot be seen maps more columns, but for those that a field adds beside its own.
    pub(super) lists_columns: bool,
    /// The fields that one of a library's bases may give it.
    pub(super) inherits: &'static str,
    /// The query at hand gives its instances more attributes.
    pub(super) has_extras: bool,
    /// Those may have the name of any column.
    pub(super) is_joined: bool,
    /// Nothing that is not understood may give it another table, or its columns other names.
    pub(super) is_placed: bool,
    /// It is Django's own `User`, of which only the relations that lead to it are known.
    pub(super) is_user: bool,
    /// It is SQLModel's, so an annotation declares a column, and it has pydantic's methods.
    pub(super) is_pydantic: bool,
}

impl Model {
    pub(super) fn new(orm: Orm, place: Place) -> Self {
        Model {
            orm,
            class: None,
            place,
            members: Vec::new(),
            parent: None,
            implied: Vec::new(),
            is_whole: true,
            defines: false,
            is_known: false,
            lists_columns: true,
            inherits: "",
            has_extras: false,
            is_joined: false,
            is_placed: true,
            is_user: false,
            is_pydantic: false,
        }
    }

    /// This one, and each model with a table that it derives from.
    pub(super) fn line(self: &Rc<Model>) -> impl Iterator<Item = &Rc<Model>> {
        std::iter::successors(Some(self), |model| model.parent.as_ref())
    }

    /// Something that is not understood may add attributes and columns.
    fn open_up(&mut self) {
        (self.is_whole, self.is_known, self.lists_columns) = (false, false, false);
    }

    /// Something that is not understood may also rename them, or the table.
    pub(super) fn unsettle(&mut self) {
        self.open_up();
        self.is_placed = false;
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = Label> {
        let columns = self.members.iter().filter_map(|member| member.column.clone());
        columns.map(|column| Label { sure: column.sure && self.is_placed, ..column })
    }

    /// It reads each column that it declares, as the ORM selects them all.
    pub(super) fn declare(&self, eval: &mut Evaluator, span: Span) {
        read_mapped(eval, &self.place, self.columns().collect(), span);
        if self.defines && self.columns().next().is_some() && !is_revision(eval) {
            let columns = self.implied.iter().cloned().chain(self.columns()).map(Declared::new).collect();
            act(eval, &self.place, Action::Map(columns, self.is_whole), span);
        }
    }
}

/// `None` for a class that has no table, as an abstract one has not.
pub(super) fn model_of(eval: &mut Evaluator, class: &Rc<ClassValue>) -> Option<Rc<Model>> {
    if class.class.bases.is_empty() {
        return None;
    }
    let models = &mut eval.state_mut::<State>().models;
    if let Some(known) = models.get(&class.scope) {
        return known.clone();
    }
    // While it is being worked out, a member that leads back to it finds no model.
    models.insert(class.scope, None);
    let model = eval.quietly(|eval| work_out_model(eval, class)).map(Rc::new);
    eval.state_mut::<State>().models.insert(class.scope, model.clone());
    model
}

/// The dotted name of a base that is not the estate's. Flask-SQLAlchemy's `db.Model` has only its last part.
fn base_name(eval: &Evaluator, base: &Value) -> Option<Name> {
    match base {
        Value::Class(_) => None,
        Value::External(name) => Some(name.clone()),
        _ if let Some(Declaration::Base { is_flask, .. }) = base.of() => {
            Some(if *is_flask { "db.Model" } else { "sqlalchemy.orm.Base" }.into())
        }
        _ if eval.unknowns.name_of(base).is_some_and(|name| name.rsplit('.').next() == Some("Model")) => {
            Some("db.Model".into())
        }
        _ => Some(Name::default()),
    }
}

/// What a class, or the `declared_attr` that it has of that name, gives.
pub(super) fn setting_of(eval: &mut Evaluator, class: &Rc<ClassValue>, owners: &[Rc<ClassValue>], name: &str) -> Value {
    match owners.iter().find_map(|owner| eval.lookup_in(owner.scope, &name.into())) {
        Some(Value::Function(closure)) => {
            eval.enter(&closure, Arguments::of([Value::Class(class.clone())]), closure.function.span)
        }
        found => found.unwrap_or(Value::Unset),
    }
}

fn work_out_model(eval: &mut Evaluator, class: &Rc<ClassValue>) -> Option<Model> {
    let lineage = eval.lineage(class);
    let bases: Vec<Name> = lineage.iter().filter_map(|base| base_name(eval, base)).collect();
    let has = |prefixes: &[&str]| bases.iter().any(|base| prefixes.iter().any(|prefix| base.starts_with(prefix)));
    let classes: Vec<_> = lineage
        .iter()
        .filter_map(|one| if let Value::Class(class) = one { Some(class.clone()) } else { None })
        .collect();
    let names_table = classes
        .iter()
        .any(|one| assignments(&one.class.body).any(|(name, ..)| name == "__tablename__" || name == "__table__"));
    let is_django = |base: &Name| {
        base.starts_with("django.")
            && base.contains(".models.")
            && (base.ends_with(".Model") || base.contains(".Abstract"))
            || users::is_base(base)
    };
    let orm = match () {
        _ if bases.iter().any(is_django) => Orm::Django,
        _ if bases.iter().any(|base| {
            (base.starts_with("peewee.") || base.starts_with("playhouse.")) && base.ends_with(".Model")
        }) =>
        {
            Orm::Peewee
        }
        _ if names_table || has(&["sqlalchemy.orm", "sqlmodel.", "db.Model"]) => Orm::Alchemy,
        _ => return None,
    };
    // peewee copies every field of its bases into its own table.
    let candidates = if orm == Orm::Peewee { &[] } else { &classes[1..] };
    let parent = candidates.iter().find_map(|base| Some((base.clone(), model_of(eval, base)?)));
    let inherited = parent.as_ref().map(|(base, _)| eval.lineage(base)).unwrap_or_default();
    let is_inherited = |one: &&Rc<ClassValue>| {
        inherited.iter().any(|base| matches!(base, Value::Class(base) if Rc::ptr_eq(base, one)))
    };
    let owners: Vec<_> = classes.iter().filter(|one| !is_inherited(one)).cloned().collect();
    let is_usual = |base: &Name| {
        ["sqlalchemy.", "sqlmodel.", "peewee.", "playhouse.", "db.Model", "builtins.", "typing.", "abc."]
            .iter()
            .any(|own| base.starts_with(own))
            || base == "django.db.models.Model"
    };
    let mut model = Model::new(orm, Place { schema: Value::Unset, name: Value::Unset });
    (model.is_known, model.parent) = (bases.iter().all(is_usual), parent.map(|(_, model)| model));
    model.is_known &= !lineage.iter().any(|base| matches!(base.of(), Some(Declaration::Base { is_known: false, .. })));
    (model.is_whole, model.lists_columns, model.defines) = (model.is_known, model.is_known, true);
    if bases.iter().any(|base| users::is_base(base)) && bases.iter().all(|base| is_usual(base) || users::is_base(base))
    {
        (model.lists_columns, model.inherits) = (true, users::FIELDS);
    }
    model.class = Some(class.clone());
    for (owner, decorator) in owners.iter().flat_map(|owner| owner.class.decorators.iter().map(move |one| (owner, one)))
    {
        if !are_among(std::slice::from_ref(decorator), CLASS_DECORATORS) {
            let lists_columns = model.lists_columns && maps_no_column(eval, owner, decorator);
            model.open_up();
            model.lists_columns = lists_columns;
        }
    }
    // A metaclass and `__init_subclass__` see each class that derives from theirs before the ORM does.
    let takes_part = |one: &Rc<ClassValue>| {
        one.class.options.iter().any(|(name, _)| !is_among(name, "table kw_only init repr eq order unsafe_hash"))
            || one.class.body.iter().any(|member| {
                matches!(member, Stmt::Function(own) if is_among(&own.name, "__init_subclass__ __table_cls__"))
            })
    };
    if classes.iter().any(takes_part) {
        model.unsettle();
    }
    model.is_pydantic = has(&["sqlmodel."]);
    let has_key = add_members(eval, &mut model, class, &owners);
    documents::settle(&mut model, &classes);
    match orm {
        Orm::Alchemy => place_alchemy(eval, &mut model, [&classes, &owners], &bases, has_key)?,
        Orm::Django => place_django(eval, &mut model, &owners, has_key)?,
        Orm::Peewee => place_peewee(eval, &mut model, &owners, has_key)?,
    }
    Some(model)
}

/// Whether a class decorator only registers the class somewhere.
fn maps_no_column(eval: &mut Evaluator, class: &ClassValue, decorator: &Expr) -> bool {
    let callee = if let ExprKind::Call(callee, _) = &decorator.kind { callee } else { decorator };
    match eval.in_scope(eval.scopes[class.scope].parent.unwrap_or(class.scope), callee) {
        Value::External(name) => REGISTERING.iter().any(|own| *own == name),
        Value::Function(own) => {
            let is_plain = |statement: &Stmt| match statement {
                Stmt::Assign { targets, .. } => matches!(targets[0].kind, ExprKind::Index(..)),
                _ => matches!(statement, Stmt::Return(_) | Stmt::Expr(_)),
            };
            own.function.body.iter().all(is_plain)
                && own.function.methods_called.iter().all(|name| is_among(name, "append add lower"))
        }
        _ => false,
    }
}

fn are_among(decorators: &[Expr], names: &str) -> bool {
    decorators.iter().all(|decorator| decorator.last_name().is_some_and(|name| is_among(name, names)))
}

/// Whether a member's value is sure to be no column: a constant, a container, a function or a plain object.
fn is_no_column(eval: &mut Evaluator, value: &Value) -> bool {
    value.alternatives().all(|(_, one)| {
        match eval.object(one).and_then(|object| object.class.clone()) {
        Some(class) => eval.lineage(&class).iter().all(|base| {
            matches!(base, Value::Class(own) if eval.lookup_in(own.scope, &"contribute_to_class".into()).is_none())
        }),
        None => !matches!(one, Value::Unknown(_) | Value::Library(_)),
    }
    })
}

/// Says whether one of them is the primary key.
fn add_members(eval: &mut Evaluator, model: &mut Model, class: &Rc<ClassValue>, owners: &[Rc<ClassValue>]) -> bool {
    let mut has_key = false;
    for (owner, statement) in
        owners.iter().flat_map(|owner| owner.class.body.iter().map(move |statement| (owner, statement)))
    {
        let (name, span, annotation, written) = match statement {
            Stmt::Assign { targets, annotation, value } if let Some(name) = targets[0].last_name() => {
                (name, targets[0].span, annotation.as_deref(), Some(value))
            }
            Stmt::Function(method) => (&method.name, method.span, None, None),
            Stmt::Class(_) | Stmt::Expr(_) | Stmt::Import(..) => continue,
            _ => {
                model.open_up();
                continue;
            }
        };
        let is_special = name.starts_with("__") && name.ends_with("__");
        if is_special && !is_among(name, SPECIAL_NAMES) {
            model.open_up();
        }
        if name.starts_with("__") || model.members.iter().any(|member| member.attribute == *name) {
            continue;
        }
        let mut value = match statement {
            Stmt::Function(method) if !method.is_decorated(&COMPUTED) => {
                model.is_whole &= are_among(&method.decorators, METHOD_DECORATORS);
                Value::None
            }
            _ => setting_of(eval, class, std::slice::from_ref(owner), name),
        };
        if model.is_pydantic && !value.is::<Declaration>() {
            for metadata in annotation.iter().flat_map(|own| &own.metadata) {
                let declared = eval.in_scope(owner.scope, metadata);
                if let Some(Declaration::Field(_)) = declared.of() {
                    value = declared;
                }
            }
        }
        let (label, is_call) =
            (Label::new(name.clone(), span), written.is_none_or(|value| matches!(value.kind, ExprKind::Call(..))));
        let manager = written.filter(|_| model.orm == Orm::Django && !value.is::<Declaration>());
        let manager = manager.and_then(|written| managers::declared(eval, owner.scope, name, written));
        let relation = relation_in(eval, &value, annotation, owner);
        let column = match value.of() {
            // One that cannot be seen may take any keywords.
            _ if let Some(manager) = &manager => {
                model.is_known &= manager.is_known;
                None
            }
            // peewee takes fields only from the bases that are models.
            Some(Declaration::Field(_)) if model.orm == Orm::Peewee && owner.class.bases.is_empty() => None,
            Some(Declaration::Field(field)) => {
                has_key |= field.is_primary;
                model.is_whole &= field.storage != Storage::Unknown;
                // Such a field may add others, as an amount of money adds its currency.
                if !field.is_understood {
                    (model.is_whole, model.is_known) = (false, false);
                }
                match field.storage {
                    Storage::Unknown => Some(Label { sure: false, ..label }),
                    _ => field.column_for(label),
                }
            }
            Some(_) => None,
            _ if !is_call
                && annotation.is_some_and(|own| {
                    own.is(&["Mapped"]) || model.is_pydantic && !own.is(&["ClassVar"]) && !name.starts_with('_')
                }) =>
            {
                Some(label)
            }
            _ => {
                let callee = written.and_then(|value| value.last_name()).map_or("", Name::as_str);
                if is_call && callee != "property" && !is_no_column(eval, &value) {
                    // Only Django lets what a member holds add other members.
                    model.is_known &= model.orm != Orm::Django;
                    model.is_whole = false;
                }
                None
            }
        };
        let is_computed = value.is::<Declaration>()
            || matches!(statement, Stmt::Function(method) if method.is_decorated(&["hybrid_property"]));
        let mut kept = Kept::Nothing;
        if let (Some(Declaration::Field(field)), Some(column)) = (value.of(), &column) {
            note_type(eval, &field.data_type, column.span);
            kept = Kept::of(eval, field, name);
        }
        model.members.push(Member { attribute: name.clone(), column, relation, manager, is_computed, kept });
    }
    has_key
}

/// The relation that a member is. Its annotation may give the model, and say whether it leads to one or to many.
fn relation_in(
    eval: &mut Evaluator,
    value: &Value,
    annotation: Option<&Annotation>,
    owner: &ClassValue,
) -> Option<Relation> {
    let mut relation = match value.of()? {
        Declaration::Field(field) => field.relation.clone()?,
        Declaration::Relation(relation) => relation.clone(),
        _ => return None,
    };
    let inner = annotation.and_then(|own| if own.is(&["Mapped"]) { own.argument.as_deref() } else { Some(own) });
    if let Some(inner) = inner.filter(|inner| {
        !inner.is_union && value.of::<Declaration>().is_some_and(|own| matches!(own, Declaration::Relation(_)))
    }) {
        let class = &inner.argument.as_deref().unwrap_or(inner).class;
        relation.count = if inner.argument.is_some() { Count::Many } else { Count::Untold };
        if relation.target.is_absent() {
            relation.target = match (eval.in_scope(owner.scope, class), class.last_name()) {
                (class @ Value::Class(_), _) => class,
                (_, name) => Value::text(Text::new(name?, class.span)),
            };
        }
    }
    Some(Relation { scope: Some(owner.scope), ..relation })
}

pub(super) fn declare_model(eval: &mut Evaluator, class: &Rc<ClassValue>) {
    if let Some(model) = model_of(eval, class) {
        model.declare(eval, class.class.span);
        documents::declare(eval, &model);
        listings::read_own_meta(eval, class, &model);
        managers::run_methods(eval, &model);
    }
}
