//! LookML's views, each as one query of all its fields from its table or its derived table.
//!
//! [`syntax`] parses a file, this one puts a view together from its refinements and from what it extends, and [`sql`]
//! writes the query.

mod liquid;
mod sql;
mod syntax;

use std::collections::BTreeMap;

use seamcheck_model::{Cause, Dialect, FileId, Problem, Sources, Text, paths};
use syntax::Entry;

use crate::Queries;

const MANIFEST: &str = "manifest.lkml";
/// Views that extend one another.
const MOST_ANCESTORS: usize = 16;

pub fn is_lookml(path: &str) -> bool {
    path.ends_with(".lkml")
}

/// The files of each project: those under one manifest, or all that are under none.
pub fn projects(sources: &Sources, files: &[FileId]) -> Vec<Vec<FileId>> {
    let mut projects: BTreeMap<Option<&str>, Vec<FileId>> = BTreeMap::new();
    for file in files {
        let root =
            paths::ancestors(sources.path(*file)).find(|folder| sources.id(&paths::join(folder, MANIFEST)).is_some());
        projects.entry(root).or_default().push(*file);
    }
    projects.into_values().collect()
}

/// The engine that a project's connections are called after, or else the one whose quotes it uses.
pub fn dialect(sources: &Sources, project: &[FileId]) -> Option<Dialect> {
    let (mut named, mut habits) = (Vec::new(), Vec::new());
    for text in project.iter().map(|file| sources.text(*file)) {
        for name in text.lines().filter_map(|line| line.trim_start().strip_prefix("connection:")) {
            named.extend(name.to_lowercase().split(|c: char| !c.is_alphanumeric()).filter_map(Dialect::from_word));
        }
        let is_upper = |rest: &str| rest.split('"').next().is_some_and(|name| !name.contains(char::is_lowercase));
        habits.extend(text.split("${TABLE}.\"").nth(1).filter(|rest| is_upper(rest)).map(|_| Dialect::Snowflake));
        // MySQL has these quotes too, and no name of three parts.
        let is_path = |rest: &str| rest.split('`').next().is_some_and(|name| name.matches('.').count() > 0);
        habits.extend(text.split("sql_table_name: `").nth(1).filter(|rest| is_path(rest)).map(|_| Dialect::Bigquery));
    }
    let signs = if named.is_empty() { habits } else { named };
    signs.first().copied().filter(|first| signs.iter().all(|other| other == first))
}

pub struct Project<'t> {
    sources: &'t Sources,
    files: BTreeMap<FileId, Result<Entry<'t>, Problem>>,
    /// Each view and each refinement, by its name as written. The numbers are a file and a place in it.
    views: BTreeMap<&'t str, Vec<(FileId, usize)>>,
    constants: BTreeMap<&'t str, &'t str>,
    /// The views that another extends.
    extended: Vec<&'t str>,
    /// Those that an explore gives rows of its own.
    lent: Vec<&'t str>,
}

/// A view with all that is merged into it.
struct View<'t> {
    whole: Entry<'t>,
    /// Why its table or its fields may be others.
    doubt: Option<String>,
}

/// Lays `upper` over `lower`. A field is merged with the field of its name, and any other parameter replaces its own.
fn merge<'t>(lower: &mut Entry<'t>, upper: &Entry<'t>) {
    const SOURCES: [&str; 2] = ["sql_table_name", "derived_table"];
    for entry in &upper.inner {
        let is_field = sql::FIELDS.contains(&entry.key);
        let is_it = |own: &Entry| {
            if is_field { sql::FIELDS.contains(&own.key) && own.value == entry.value } else { own.key == entry.key }
        };
        lower.inner.retain(|own| own.key == entry.key || !SOURCES.contains(&own.key) || !SOURCES.contains(&entry.key));
        match lower.inner.iter_mut().find(|own| is_it(own)) {
            Some(own) if own.key == entry.key && (is_field || entry.key == "derived_table") => merge(own, entry),
            Some(own) if entry.key != "extends" => *own = entry.clone(),
            _ => lower.inner.push(entry.clone()),
        }
    }
}

impl<'t> Project<'t> {
    pub fn new(sources: &'t Sources, files: &[FileId]) -> Project<'t> {
        let files = files.iter().map(|file| (*file, syntax::parse(*file, sources.text(*file)))).collect();
        let mut project = Project {
            sources,
            files,
            views: BTreeMap::new(),
            constants: BTreeMap::new(),
            extended: Vec::new(),
            lent: Vec::new(),
        };
        for (file, root) in project.files.iter().filter_map(|(file, root)| Some((*file, root.as_ref().ok()?))) {
            for (index, entry) in root.inner.iter().enumerate() {
                match entry.key {
                    "view" => {
                        project.views.entry(entry.value).or_default().push((file, index));
                        project
                            .extended
                            .extend(entry.all("extends").flat_map(|list| &list.inner).map(|base| base.value));
                    }
                    "constant" => project.constants.extend(entry.get("value").map(|own| (entry.value, own.value))),
                    "explore" => {
                        for user in entry.all("join").chain([entry]) {
                            if user.get("sql").or(user.get("sql_table_name")).is_some() {
                                project.lent.push(user.get("from").or(user.get("view_name")).unwrap_or(user).value);
                            }
                        }
                    }
                    _ => {}
                }
            }
        }
        for places in project.views.values_mut() {
            places.sort_by_key(|(file, index)| (sources.path(*file), *index));
        }
        project
    }

    fn called(&self, name: &str) -> impl Iterator<Item = &Entry<'t>> + use<'_, 't> {
        let places = self.views.get(name).into_iter().flatten();
        places.filter_map(|(file, index)| self.files[file].as_ref().ok().map(|root| &root.inner[*index]))
    }

    /// The view that a name means in a file. Of several, it is the nearest, as includes mostly have it.
    fn find(&self, name: &str, from: FileId) -> Option<&Entry<'t>> {
        let nearness = |view: &Entry| {
            (view.span.file == from, paths::shared_depth(self.sources.path(view.span.file), self.sources.path(from)))
        };
        let nearest = self.called(name).max_by_key(|view| nearness(view))?;
        (self.called(name).filter(|view| nearness(view) == nearness(nearest)).count() == 1).then_some(nearest)
    }

    fn view(&self, base: &Entry<'t>, depth: usize) -> View<'t> {
        let mut own = View { whole: base.clone(), doubt: None };
        let is_of_it = |one: &&Entry| self.find(base.value, one.span.file).is_some_and(|found| found.span == base.span);
        let refinements = Vec::from_iter(self.called(&format!("+{}", base.value)).filter(is_of_it));
        let moves = |one: &&&Entry| one.get("sql_table_name").or(one.get("derived_table")).is_some();
        if refinements.iter().filter(moves).count() > 1 {
            own.doubt = Some("several refinements give it a table, and the order of includes is not followed".into());
        }
        for refinement in refinements {
            merge(&mut own.whole, refinement);
        }
        let mut view = View { whole: Entry { inner: Vec::new(), ..base.clone() }, doubt: own.doubt };
        for name in own.whole.all("extends").flat_map(|list| &list.inner) {
            // One that extends itself twice would take for ever.
            let parent = self
                .find(name.value, name.span.file)
                .filter(|parent| parent.span != base.span && depth < MOST_ANCESTORS);
            let Some(parent) = parent
                .map(|parent| self.view(parent, depth + own.whole.all("extends").flat_map(|list| &list.inner).count()))
            else {
                view.doubt = Some(format!("it extends `{}`, which cannot be told", name.value));
                continue;
            };
            view.doubt = view.doubt.or(parent.doubt);
            merge(&mut view.whole, &parent.whole);
        }
        view.whole.inner.retain(|entry| entry.key != "extension");
        merge(&mut view.whole, &own.whole);
        view
    }

    /// Those of the views that a file declares. `parses` says whether some SQL does.
    pub fn queries(&self, file: FileId, parses: &dyn Fn(&Text) -> bool) -> Queries {
        let mut queries = Queries::default();
        let root = match self.files.get(&file) {
            Some(Ok(root)) => root,
            Some(Err(problem)) => return Queries::unreadable(problem.clone()),
            None => return queries,
        };
        for entry in root.all("view") {
            match entry.value.strip_prefix('+') {
                Some(name) if self.find(name, file).is_none() && sql::reads_columns(entry) => {
                    queries.gap(
                        entry.span,
                        Cause::BlindSpot,
                        format!("the view `{name}` that this refines cannot be told"),
                    );
                }
                Some(_) => {}
                None => sql::add_view(self, &self.view(entry, 0), parses, &mut queries),
            }
        }
        for explore in root.all("explore") {
            let parts = explore.all("join").chain([explore]).flat_map(|part| &part.inner);
            for clause in parts.filter(|clause| clause.key.starts_with("sql") && sql::names_columns(clause.value)) {
                queries.gap(clause.span, Cause::Unresolved, "a column that an explore names by itself is not followed");
            }
        }
        queries
    }
}
