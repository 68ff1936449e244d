//! What is known about code outside the estate, read from the TOML under `queries/` and from `[calls]`.

mod call;
mod written;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use seamcheck_model::{Dialect, Kind, Name};
use serde::Deserialize;

pub use call::{Call, Callback, Destination, Handed, Input, Piece, Returns, Wrapper};
pub use written::CallModel;
pub use written::{Builds, Direction, Part};

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
struct TypeModel {
    /// Words in the name of a variable that give it this type, where nothing else is known about it.
    #[serde(default)]
    names: Vec<String>,
    /// Each object of this type keeps the place where it was made, which is what tells it from the others.
    #[serde(default)]
    keeps_site: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    /// Importing one of these modules shows which engine a file talks to.
    #[serde(default)]
    drivers: BTreeMap<String, String>,
    /// The clients of stores whose queries look like SQL, and are about tables of their own.
    #[serde(default)]
    other_stores: Vec<String>,
    /// Row factories whose rows have the query's own columns.
    #[serde(default)]
    plain_rows: Vec<String>,
    /// The packages whose settings are those of a whole project, and not of the folder that has them.
    #[serde(default)]
    project_settings: Vec<String>,
    #[serde(default)]
    types: BTreeMap<String, TypeModel>,
    #[serde(default)]
    calls: BTreeMap<String, CallModel>,
    /// For some calls, the parameters beside those in their signatures that are known to have no bearing on a seam.
    /// Both are lists of words. Any other argument puts in doubt what the call sends, receives or names.
    #[serde(default)]
    understood: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Libraries {
    calls: FxHashMap<Name, Call>,
    /// For each method name, the calls that have `duck`, or a type with `names`.
    by_method: FxHashMap<Name, Vec<Name>>,
    wildcards: FxHashMap<Name, Wildcards>,
    type_models: FxHashMap<Name, TypeModel>,
    payloads: FxHashMap<Name, Name>,
    types: FxHashSet<Name>,
    seam_methods: FxHashSet<Name>,
    packages: FxHashSet<Name>,
    plain_rows: FxHashSet<Name>,
    project_settings: Vec<String>,
    drivers: BTreeMap<String, Dialect>,
    other_stores: Vec<String>,
    users: Vec<(String, CallModel)>,
}

/// The names of a package's calls that have a `*` in them.
#[derive(Clone, Debug, Default, PartialEq)]
struct Wildcards {
    /// Each `package.*.Name`, by that name.
    by_last: FxHashMap<Name, Name>,
    /// Each `module.*`, by that module.
    by_module: FxHashMap<Name, Name>,
}

impl Libraries {
    pub fn built_in() -> Libraries {
        Libraries::pythons().clone()
    }

    /// The same as [`Libraries::built_in`], with no copy.
    pub fn pythons() -> &'static Libraries {
        static BUILT_IN: LazyLock<Libraries> = LazyLock::new(|| Libraries::embedded(seamcheck_queries::LIBRARIES));
        &BUILT_IN
    }

    /// From the name and the text of each of a language's models.
    pub fn embedded(models: &[(&str, &str)]) -> Libraries {
        let mut libraries = Libraries::default();
        for (name, text) in models {
            libraries.load(text).unwrap_or_else(|error| panic!("the embedded model {name} is invalid: {error}"));
        }
        libraries
    }

    /// These, with the user's `[calls]` that have been added to `other`.
    pub fn with_calls_of(&self, other: &Libraries) -> Libraries {
        let mut libraries = self.clone();
        for (signature, model) in &other.users {
            // One that leans on a model of another language's has no meaning here.
            _ = libraries.insert(signature, model, true);
        }
        libraries
    }

    fn load(&mut self, text: &str) -> Result<(), String> {
        let file: File = toml::from_str(text).map_err(|error| error.to_string())?;
        for (module, dialect) in file.drivers {
            self.drivers.insert(module, Dialect::from_word(&dialect).ok_or(format!("no dialect is called {dialect}"))?);
        }
        self.plain_rows.extend(file.plain_rows.into_iter().map(Name::from));
        self.project_settings.extend(file.project_settings);
        self.other_stores.extend(file.other_stores);
        self.type_models.extend(file.types.into_iter().map(|(name, model)| (name.into(), model)));
        for (signature, model) in &file.calls {
            self.insert(signature, model, false)?;
        }
        for (names, parameters) in &file.understood {
            for name in names.split_whitespace() {
                let call =
                    self.calls.get_mut(name).ok_or(format!("`{name}` is under [understood], and has no model"))?;
                call.understand(parameters.split_whitespace());
            }
        }
        Ok(())
    }

    /// Adds one of the user's `[calls]`. The error says what is wrong with it.
    pub fn add(&mut self, signature: &str, model: CallModel) -> Result<(), String> {
        self.insert(signature, &model, true)?;
        self.users.push((signature.to_owned(), model));
        Ok(())
    }

    fn insert(&mut self, signature: &str, written: &CallModel, is_users: bool) -> Result<(), String> {
        let mut call = Call::new(signature, written, is_users)?;
        let name = call.name.clone();
        let (owner, method) =
            name.rsplit_once('.').ok_or("name the callee with its module, as in `acme.db.fetch(sql)`")?;
        if is_users {
            written.validate(&call, self.calls.get(owner))?;
            if !written.keeps.is_empty() && method.starts_with(char::is_uppercase) {
                call.model.returns.get_or_insert_with(|| Returns::new(&name));
            }
            // A method's class makes the object that has it.
            if owner.rsplit('.').next().is_some_and(|class| class.starts_with(char::is_uppercase)) {
                let made = CallModel { returns: Some(owner.to_owned()), ..CallModel::default() };
                let constructor = Call::new(&format!("{owner}(*_, **_)"), &made, false)?;
                self.calls.entry(owner.into()).or_insert(constructor);
            }
        } else if let Some(package) = name.split('.').next()
            && package.starts_with(char::is_lowercase)
        {
            self.packages.insert(package.into());
        }
        if let Some(package) = name.split('.').next()
            && package != "*"
            && name.contains('*')
        {
            let wild = self.wildcards.entry(package.into()).or_default();
            match method {
                "*" => wild.by_module.insert(owner.into(), name.clone()),
                _ => wild.by_last.insert(method.into(), name.clone()),
            };
        }
        self.by_method.entry(method.into()).or_default().push(name.clone());
        self.types.insert(owner.into());
        let model = &call.model;
        if !model.kind.is_some_and(Kind::is_often_external) {
            // `run`, `copy` and their like are too common as words to say anything.
            let is_telling = method.len() > 4 || model.sends.is_some() && model.kind.is_none();
            let is_client = model.dialect.is_some() || !model.keeps.is_empty();
            if is_telling && (model.runs.is_some() && !model.may_run || model.sends.is_some() || is_client) {
                self.seam_methods.insert(method.into());
            }
            if model.receives.is_some() && model.part.is_none() && (call.is_property() || model.once) {
                self.payloads.insert(owner.into(), method.into());
            }
        }
        self.calls.insert(name, call);
        Ok(())
    }

    /// The names of the user's `[calls]`.
    pub fn users_calls(&self) -> Vec<Name> {
        let mut names: Vec<Name> =
            self.calls.values().filter(|call| call.is_users).map(|call| call.name.clone()).collect();
        names.sort();
        names
    }

    /// The engine that importing `module` points to.
    pub fn driver(&self, module: &str) -> Option<Dialect> {
        let mut prefixes =
            std::iter::successors(Some(module), |module| module.rsplit_once(['.', '/']).map(|(parent, _)| parent));
        prefixes.find_map(|prefix| self.drivers.get(prefix)).copied()
    }

    pub(crate) fn other_stores(&self) -> &[String] {
        &self.other_stores
    }

    /// By its dotted name; else as `package.*.Name`, for what a package exports from several places; else as `module.*`.
    pub fn call(&self, name: &str) -> Option<&Call> {
        self.calls.get(name).or_else(|| {
            let ((package, _), (module, last)) = (name.split_once('.')?, name.rsplit_once('.')?);
            let wild = self.wildcards.get(package)?;
            self.calls.get(wild.by_last.get(last).or_else(|| wild.by_module.get(module))?)
        })
    }

    pub fn member(&self, type_name: &str, member: &str) -> Option<&Call> {
        self.methods(member)
            .find(|call| call.name.strip_suffix(member).and_then(|owner| owner.strip_suffix('.')) == Some(type_name))
    }

    /// The property that holds the payload, for a type that wraps a message.
    pub fn payload_of(&self, type_name: &str) -> Option<&Name> {
        self.payloads.get(type_name)
    }

    /// Every call whose last name is `method`.
    pub fn methods(&self, method: &str) -> impl Iterator<Item = &Call> {
        self.by_method.get(method).into_iter().flatten().filter_map(|name| self.calls.get(name))
    }

    /// Whether a name is that of a library's class, whose constructor returns a type that has members.
    pub fn is_class(&self, name: &str) -> bool {
        let returns = self.call(name).and_then(|call| call.model.returns.as_ref());
        returns.is_some_and(|returns| returns.wrappers.is_empty() && self.types.contains(&returns.name))
    }

    pub fn keeps_site(&self, type_name: &str) -> bool {
        self.type_models.get(type_name).is_some_and(|model| model.keeps_site)
    }

    /// By the dotted name of a setting.
    pub fn is_project_setting(&self, name: &str) -> bool {
        name.split_once('.').is_some_and(|(package, _)| self.project_settings.iter().any(|own| own == package))
    }

    /// Whether a variable of this name is taken to be what `call` is a method of.
    pub fn suggests(&self, variable: &str, call: &Call) -> bool {
        let model = call.name.rsplit_once('.').and_then(|(owner, _)| self.type_models.get(owner));
        model.is_some_and(|model| seamcheck_model::paths::words(variable).any(|word| model.names.contains(&word)))
    }

    /// Whether a function or method of this name may run SQL, send or receive, or make a client.
    pub fn is_at_seam(&self, method: &str) -> bool {
        self.seam_methods.contains(method)
    }

    pub fn is_package(&self, name: &str) -> bool {
        self.packages.contains(name)
    }

    pub fn has_plain_rows(&self, factory: &str) -> bool {
        self.plain_rows.contains(factory)
    }
}
