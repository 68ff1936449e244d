//! Replays Django's operations on its own idea of the models, to find what each does to a table.

use std::collections::BTreeMap;
use std::sync::Arc;

use seamcheck_model::frame::Label;
use seamcheck_model::operation::{Action, Declared, MigrationStep, ModelChange, ModelField, Operation, Storage, Tool};
use seamcheck_model::stored::DeclaredTypes;
use seamcheck_model::{Name, Span};
use seamcheck_sql::{Frames, Profile, Script};

use super::Migration;

#[derive(Clone)]
struct Model {
    name: Label,
    db_table: Option<Label>,
    is_stored: bool,
    /// Its options have changed, so Django may manage its table where it did not, or the reverse.
    may_have_switched: bool,
    fields: Vec<ModelField>,
    /// The type that each field was last declared with, by its name in lower case.
    types: BTreeMap<Name, Option<Name>>,
    /// The rank of the last migration that changed it.
    changed: usize,
}

/// By app and by name, in lower case.
type Models = BTreeMap<(Name, Name), Model>;

struct Replay<'r> {
    migration: Migration<'r>,
    app: &'r Name,
    rank: usize,
    profile: &'static Profile,
}

fn lower(name: &str) -> Name {
    name.to_lowercase().into()
}

fn script(table: &Label, action: Action, span: Span, profile: &'static Profile, types: &DeclaredTypes) -> Arc<Script> {
    // `"schema"."table"` is how a `db_table` names a schema.
    let table = table.name.split("\".\"").map(|part| Label::new(part.trim_matches('"'), table.span)).collect();
    Arc::new(Script::of_typed_operation(&Operation { span, table, action }, profile, false, Frames::default(), types))
}

impl Model {
    fn table(&self, app: &str) -> Label {
        self.db_table.clone().unwrap_or_else(|| Label::new(format!("{app}_{}", lower(&self.name.name)), self.name.span))
    }

    fn take(&mut self, field: &Label) -> Option<ModelField> {
        let index = self.fields.iter().position(|own| own.declared.name.name.eq_ignore_ascii_case(&field.name))?;
        Some(self.fields.remove(index))
    }

    /// Puts `new` in the place of `old`.
    fn replace(&mut self, old: Option<ModelField>, new: Option<ModelField>) -> Vec<Action> {
        let is_untold = old.iter().chain(&new).any(|field| field.storage == Storage::Unknown);
        let columns = (old.and_then(|field| field.column()), new.as_ref().and_then(ModelField::column));
        self.fields.extend(new);
        match columns {
            _ if is_untold => vec![Action::Unknown],
            (None, None) => Vec::new(),
            (None, Some(new)) => vec![Action::Add(new)],
            (Some(old), None) => vec![Action::Drop(old.name)],
            (Some(old), Some(Declared { name, not_null, filled })) => {
                let mut actions = Vec::new();
                if old.name.name != name.name {
                    actions.push(Action::Rename(old.name, name.clone()));
                }
                if old.not_null != not_null {
                    actions.push(Action::NotNull(name.clone(), not_null));
                }
                if old.filled != filled {
                    actions.push(Action::Filled(name, filled));
                }
                actions
            }
        }
    }
}

impl Replay<'_> {
    fn types(&self) -> &DeclaredTypes {
        &self.migration.unit.columns.types
    }

    /// Notes the types that a change declares. Django alters a column only if its own idea of the type has changed.
    fn retype(&self, model: &mut Model, change: &ModelChange) -> Option<Action> {
        let mut declare = |field: &ModelField| {
            let column = field.column()?.name;
            let new = self.types().of(column.span).cloned();
            let old = model.types.insert(lower(&field.declared.name.name), new.clone());
            old.is_some_and(|old| old != new).then(|| Action::retype(column))
        };
        match change {
            ModelChange::AlterField(field) => return declare(field),
            ModelChange::AddField(field) => drop(declare(field)),
            ModelChange::Create { fields, .. } => fields.iter().for_each(|field| drop(declare(field))),
            ModelChange::RenameField(old, new) => {
                let own = model.types.remove(&lower(&old.name)).flatten();
                model.types.insert(lower(&new.name), own);
            }
            _ => {}
        }
        None
    }

    /// With no `out`, the steps change only Django's idea of the models.
    fn steps(&self, steps: &[MigrationStep], models: &mut Models, out: Option<&mut Vec<Arc<Script>>>) {
        let (is_state, mut unused) = (out.is_none(), Vec::new());
        let out = out.unwrap_or(&mut unused);
        for step in steps {
            match step {
                MigrationStep::Run(range) => {
                    out.extend(self.migration.scripts(&self.migration.unit.facts.executions[range.clone()]))
                }
                MigrationStep::Apart(database, state) => {
                    let mut own = if matches!(database[..], [] | [MigrationStep::Run(_)]) {
                        Models::new()
                    } else {
                        models.clone()
                    };
                    self.steps(database, &mut own, Some(out));
                    self.steps(state, models, None);
                }
                MigrationStep::Model(name, _) if name.name.is_empty() => {
                    let own = models.iter().filter(|((app, _), model)| app == self.app && model.is_stored);
                    out.extend(own.map(|(_, model)| {
                        script(&model.table(self.app), Action::Unknown, name.span, self.profile, self.types())
                    }));
                }
                MigrationStep::Model(name, ModelChange::Unknown) if is_state => {
                    if let Some(model) = models.get_mut(&(self.app.clone(), lower(&name.name))) {
                        model.may_have_switched |= !model.is_stored;
                    }
                }
                MigrationStep::Model(name, change) => {
                    let (table, actions) = self.change(name, change, models);
                    out.extend(
                        actions.into_iter().map(|action| script(&table, action, name.span, self.profile, self.types())),
                    );
                }
            }
        }
    }

    /// The table as it was called before, and what is done to it.
    fn change(&self, name: &Label, change: &ModelChange, models: &mut Models) -> (Label, Vec<Action>) {
        let known = models.remove(&(self.app.clone(), lower(&name.name)));
        let is_known = known.is_some();
        let mut model = known.unwrap_or(Model {
            name: name.clone(),
            db_table: None,
            is_stored: true,
            may_have_switched: false,
            fields: Vec::new(),
            types: BTreeMap::new(),
            changed: 0,
        });
        let (mut table, mut is_deleted) = (model.table(self.app), false);
        table.span = name.span;
        let mut actions = match change {
            ModelChange::Create { fields, table: db_table, is_stored, is_whole } => {
                model = Model {
                    name: name.clone(),
                    db_table: db_table.clone(),
                    is_stored: *is_stored,
                    may_have_switched: false,
                    fields: fields.clone(),
                    types: BTreeMap::new(),
                    changed: 0,
                };
                table = model.table(self.app);
                let is_whole = *is_whole && fields.iter().all(|field| field.storage != Storage::Unknown);
                vec![Action::Create(fields.iter().filter_map(ModelField::column).collect(), is_whole)]
            }
            _ if !is_known => return (table, vec![Action::Unknown]),
            ModelChange::Unknown => {
                model.may_have_switched = true;
                vec![Action::Unknown]
            }
            ModelChange::Delete => {
                is_deleted = true;
                vec![Action::DropTable]
            }
            ModelChange::Rename(new) => {
                self.redirect(&name.name, new, models.values_mut().chain([&mut model]));
                model.name = new.clone();
                Vec::new()
            }
            ModelChange::Table(new) => {
                model.db_table.clone_from(new);
                Vec::new()
            }
            ModelChange::AddField(field) => model.replace(None, Some(field.clone())),
            ModelChange::AlterField(ModelField { declared: Declared { name: field, .. }, .. })
            | ModelChange::RemoveField(field)
            | ModelChange::RenameField(field, _) => {
                match (model.take(field), change) {
                    (None, _) => vec![Action::Unknown],
                    (Some(mut old), change) => {
                        let new = match change {
                            ModelChange::AlterField(new) => Some(new.clone()),
                            ModelChange::RenameField(_, new) => Some(ModelField {
                                declared: Declared { name: new.clone(), ..old.declared.clone() },
                                ..old.clone()
                            }),
                            _ => None,
                        };
                        // The column is lost here, and not where it was declared.
                        old.declared.name.span = field.span;
                        if let Some(column) = &mut old.db_column {
                            column.span = field.span;
                        }
                        model.replace(Some(old), new)
                    }
                }
            }
        };
        actions.extend(self.retype(&mut model, change));
        let now = model.table(self.app);
        if now.name != table.name {
            actions.push(Action::RenameTable(now));
        }
        if model.may_have_switched {
            // What takes a column or the table away may not have reached the database.
            for action in &mut actions {
                if !model.is_stored || !matches!(action, Action::Add(_)) {
                    *action = Action::Unknown;
                }
            }
        } else if !model.is_stored {
            actions.clear();
        }
        model.changed = self.rank;
        if !is_deleted {
            models.insert((self.app.clone(), lower(&model.name.name)), model);
        }
        (table, actions)
    }

    /// Points each many-to-many field that leads to a model at its new name.
    fn redirect<'m>(&self, old: &str, new: &Label, models: impl Iterator<Item = &'m mut Model>) {
        for field in models.flat_map(|model| &mut model.fields) {
            if let Storage::Junction(to, _) = &mut field.storage
                && (to.name.eq_ignore_ascii_case(&format!("{}.{old}", self.app)) || to.name.eq_ignore_ascii_case(old))
            {
                to.name = format!("{}.{}", self.app, new.name).into();
            }
        }
    }
}

/// The scripts of each migration, given in their order.
pub(super) fn replay(migrations: &[Migration], profile: &'static Profile) -> Vec<Vec<Arc<Script>>> {
    let (mut models, mut scripts) = (Models::new(), vec![Vec::new(); migrations.len()]);
    for (rank, migration) in migrations.iter().enumerate() {
        if let Tool::Django(app, steps) = &migration.revision.tool {
            Replay { migration: *migration, app, rank, profile }.steps(steps, &mut models, Some(&mut scripts[rank]));
        }
    }
    // A table between two models takes its names from both, so it is made once, as it is in the end.
    for ((app, own), model) in models.iter().filter(|(_, model)| model.is_stored) {
        for ModelField { declared: Declared { name, .. }, storage, .. } in &model.fields {
            let Storage::Junction(to, db_table) = storage else { continue };
            let other = lower(to.name.rsplit('.').next().filter(|other| *other != "self").unwrap_or(own));
            let keys = if other == *own {
                [format!("from_{own}_id"), format!("to_{own}_id")]
            } else {
                [format!("{own}_id"), format!("{other}_id")]
            };
            let columns =
                ["id".to_owned()].into_iter().chain(keys).map(|column| Declared::new(Label::new(column, name.span)));
            let table = db_table
                .clone()
                .unwrap_or_else(|| Label::new(format!("{}_{}", model.table(app).name, name.name), name.span));
            scripts[model.changed].push(script(
                &table,
                Action::Create(columns.collect(), true),
                name.span,
                profile,
                &DeclaredTypes::default(),
            ));
        }
    }
    scripts
}
