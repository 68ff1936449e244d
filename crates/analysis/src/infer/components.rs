//! Which component each file belongs to.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_dbt::Workspace;
use seamcheck_model::{Component, FileId, Name, Sources, paths};

use crate::settings::{ComponentSettings, Globs, Settings};

/// The component of the files that lie directly in the root.
const ROOT: &str = "root";

/// Whether a file or folder of this name marks its folder as a project of its own. Only its presence matters.
pub fn marks_project(name: &str) -> bool {
    matches!(name, ".git" | "pyproject.toml" | "setup.py" | "setup.cfg" | "Dockerfile" | "dbt_project.yml")
}

/// Folders that hold components, and are not one.
fn is_container(name: &str) -> bool {
    matches!(
        name,
        ".." | "src"
            | "services"
            | "apps"
            | "packages"
            | "libs"
            | "components"
            | "projects"
            | "repos"
            | "python"
            | "lambdas"
    )
}

/// The folder of the component that `path` would be in without `seams.toml`.
fn inferred<'p>(path: &'p str, projects: &BTreeMap<&str, bool>) -> &'p str {
    let outermost_first: Vec<&str> =
        paths::ancestors(path).filter(|folder| !folder.is_empty()).collect::<Vec<_>>().into_iter().rev().collect();
    // A repository among others is divided up as it would be on its own.
    let repository = outermost_first.iter().rposition(|folder| projects.get(folder) == Some(&true));
    let inside = &outermost_first[repository.map_or(0, |index| index + 1)..];
    let migrations = inside.iter().find(|folder| seamcheck_sql::is_migration_folder(paths::file_name(folder)));
    let project = inside.iter().rfind(|folder| projects.contains_key(*folder));
    let top = inside.iter().find(|folder| !is_container(paths::file_name(folder)));
    migrations.or(project).or(top).or(outermost_first.last()).copied().unwrap_or("")
}

pub(crate) fn assign(
    sources: &Sources,
    files: impl Iterator<Item = FileId>,
    settings: &Settings,
    dbt: &Workspace,
) -> (BTreeMap<FileId, Name>, Vec<Component>) {
    let mut projects: BTreeMap<&str, bool> = BTreeMap::new();
    for (_, path) in sources.iter().filter(|(_, path)| marks_project(paths::file_name(path))) {
        *projects.entry(paths::parent(path)).or_default() |= paths::file_name(path) == ".git";
    }
    let (mut assigned, mut folders) = (BTreeMap::new(), BTreeMap::new());
    let grouped: BTreeMap<FileId, (&Name, Option<&Name>)> =
        dbt.groups().map(|(file, group, owner)| (file, (group, owner))).collect();
    let mut groups: BTreeMap<&Name, Component> = BTreeMap::new();
    let mut by_stem: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, component) in settings.components.iter().enumerate() {
        for stem in component.paths.stems() {
            by_stem.entry(stem).or_default().push(index);
        }
    }
    for file in files {
        let path = sources.path(file);
        let stems = paths::ancestors(path).chain([path]);
        let near: BTreeSet<usize> = stems.filter_map(|stem| by_stem.get(stem)).flatten().copied().collect();
        // The longest pattern is the most specific.
        let specificity =
            |globs: &Globs| globs.patterns.iter().map(|pattern| pattern.trim_end_matches(['*', '/']).len()).max();
        match near
            .into_iter()
            .map(|index| &settings.components[index])
            .filter(|component| component.paths.matches(path))
            .max_by_key(|component| specificity(&component.paths))
        {
            Some(component) => drop(assigned.insert(file, component.name.clone())),
            None if let Some((group, owner)) = grouped.get(&file) => {
                let new = || Component { name: (*group).clone(), paths: Vec::new(), owner: owner.map(Name::to_string) };
                groups.entry(group).or_insert_with(new).paths.push(Globs::escape(path));
                assigned.insert(file, (*group).clone());
            }
            None => folders
                .entry(dbt.layout.component(path).unwrap_or_else(|| inferred(path, &projects)))
                .or_insert_with(Vec::new)
                .push(file),
        }
    }
    let configured = |component: &ComponentSettings| Component {
        name: component.name.clone(),
        paths: component.paths.patterns.clone(),
        owner: component.owner.clone(),
    };
    let mut components: Vec<Component> = settings.components.iter().map(configured).collect();
    groups.retain(|name, _| components.iter().all(|component| component.name != **name));
    for group in groups.values_mut() {
        group.paths.sort();
    }
    components.extend(groups.into_values());
    let mut taken: BTreeSet<Name> = components.iter().map(|component| component.name.clone()).collect();
    for (folder, files) in folders {
        let short: Vec<&str> = paths::segments(folder).filter(|segment| !is_container(segment)).collect();
        let spellings =
            [short.join("/"), if folder.is_empty() { ROOT } else { folder }.to_owned(), format!("./{folder}")];
        let name = spellings
            .into_iter()
            .map(Name::from)
            .find(|name| !name.is_empty() && !taken.contains(name))
            .unwrap_or_default();
        let is_flat =
            folder.is_empty() || is_container(paths::file_name(folder)) || projects.get(folder) == Some(&true);
        let pattern = match (folder, is_flat) {
            ("", _) => "*.*".to_owned(),
            (folder, true) => format!("{}/*.*", Globs::escape(folder)),
            (folder, false) => format!("{}/**", Globs::escape(folder)),
        };
        assigned.extend(files.into_iter().map(|file| (file, name.clone())));
        taken.insert(name.clone());
        components.push(Component { name, paths: vec![pattern], owner: None });
    }
    components.sort_by(|a, b| a.name.cmp(&b.name));
    (assigned, components)
}
