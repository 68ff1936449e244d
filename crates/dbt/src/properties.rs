//! What a project's YAML files say of its models, seeds, snapshots, sources and groups.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use seamcheck_contracts::tree::Node;
use seamcheck_model::Name;

use crate::Role;

pub(crate) const KINDS: [&str; 3] = ["models", "seeds", "snapshots"];
/// The key that tests stand under, and its name before dbt 1.8.
pub(crate) const TESTS: [&str; 2] = ["data_tests", "tests"];

#[derive(Default)]
pub(crate) struct Properties {
    /// By the name of the node, or for one version of a model, by the name of its file.
    patches: BTreeMap<Name, Patch>,
    /// Those of analyses and singular tests, which may have the name of a model.
    queries: BTreeMap<Name, Patch>,
    /// By the names of the source and the table.
    pub sources: BTreeMap<(Name, Name), (Arc<Node>, Arc<Node>)>,
    /// The names of the sources of packages that it gives other settings.
    pub overrides: BTreeSet<Name>,
    pub owners: BTreeMap<Name, Name>,
    pub exposures: Vec<Arc<Node>>,
    /// One of the files does not parse, so it may have said anything.
    pub is_partial: bool,
}

#[derive(Clone)]
pub(crate) struct Patch {
    pub entry: Arc<Node>,
    pub version: Option<Arc<Node>>,
}

impl Properties {
    pub fn patch(&self, role: Role, key: &str) -> Option<&Patch> {
        if role == Role::Query { self.queries.get(key) } else { self.patches.get(key) }
    }

    pub fn add(&mut self, file: &Node, has_file: &dyn Fn(&str) -> bool) {
        for entry in KINDS.iter().flat_map(|kind| file.list(kind)) {
            let Some(name) = entry.text("name") else { continue };
            let whole = Patch { entry: entry.clone(), version: None };
            for version in entry.list("versions") {
                let patch = Patch { version: Some(version.clone()), ..whole.clone() };
                let usual = format!("{name}_v{}", version.text("v").unwrap_or(""));
                let file = version.text("defined_in").unwrap_or(if has_file(&usual) || !patch.is_latest() {
                    &usual
                } else {
                    name
                });
                self.patches.insert(file.into(), patch);
            }
            if entry.list("versions").is_empty() {
                self.patches.insert(name.into(), whole);
            }
        }
        for entry in TESTS.iter().chain(&["analyses"]).flat_map(|kind| file.list(kind)) {
            let patch = Patch { entry: entry.clone(), version: None };
            self.queries.extend(entry.text("name").map(|name| (name.into(), patch)));
        }
        for source in file.list("sources") {
            if source.get("overrides").is_some() {
                self.overrides.extend(source.text("name").map(Name::from));
            }
            for table in source.list("tables") {
                let names = source.text("name").zip(table.text("name"));
                self.sources.extend(
                    names.map(|(outer, inner)| ((outer.into(), inner.into()), (source.clone(), table.clone()))),
                );
            }
        }
        let owned = |group: &Arc<Node>| Some((group.text("name")?.into(), owner(group)?));
        self.owners.extend(file.list("groups").iter().filter_map(owned));
        self.exposures.extend_from_slice(file.list("exposures"));
    }
}

/// That of a group or an exposure. It may be known by several addresses alone.
pub(crate) fn owner(entry: &Node) -> Option<Name> {
    let owner = entry.get("owner")?;
    let listed: Vec<&str> = owner.list("email").iter().filter_map(|one| one.scalar.as_deref()).collect();
    let single = owner.text("name").or(owner.text("email")).map(Name::from);
    single.or_else(|| (!listed.is_empty()).then(|| listed.join(seamcheck_model::BETWEEN_OWNERS).into()))
}

impl Patch {
    pub fn version(&self) -> Option<&str> {
        self.version.as_ref()?.text("v")
    }

    pub fn is_latest(&self) -> bool {
        let versions = self.entry.list("versions").iter().filter_map(|version| version.text("v"));
        let number = |version: &str| version.parse::<f64>().unwrap_or(0.0);
        let highest = versions.max_by(|a, b| number(a).total_cmp(&number(b)).then(a.cmp(b)));
        self.version() == self.entry.text("latest_version").or(highest)
    }

    /// The entry of each column that is listed for this version.
    pub fn columns(&self) -> Vec<&Arc<Node>> {
        let own = self.version.as_ref().map_or(&[][..], |version| version.list("columns"));
        let rule = own.iter().find(|column| column.get("include").is_some() || column.get("exclude").is_some());
        let has = |list: &[Arc<Node>], name: Option<&str>| list.iter().any(|item| item.scalar.as_deref() == name);
        let is_kept = |column: &&Arc<Node>| {
            let name = column.text("name");
            let is_included = rule.is_none_or(|rule| {
                let takes_all = rule.get("include").is_none_or(|include| include.scalar.is_some());
                (takes_all || has(rule.list("include"), name)) && !has(rule.list("exclude"), name)
            });
            is_included && own.iter().all(|other| other.text("name") != name)
        };
        self.entry
            .list("columns")
            .iter()
            .filter(is_kept)
            .chain(own)
            .filter(|column| column.text("name").is_some())
            .collect()
    }
}
