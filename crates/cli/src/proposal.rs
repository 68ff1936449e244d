//! The components that `init` proposes. Where many are inferred, they are folded into the few that a team would name.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_analysis::{Globs, PROJECT_FILE};
use seamcheck_model::{Component, Estate, Name, paths};

/// So few are proposed as they were inferred.
const FEW_COMPONENTS: usize = 8;
const MOST_COMPONENTS: usize = 12;
/// Fewer tell a team nothing.
const LEAST_COMPONENTS: usize = 4;

type Folders<'f> = BTreeMap<&'f str, Component>;

pub fn components(estate: &Estate) -> Vec<Component> {
    if estate.components.len() <= FEW_COMPONENTS {
        return estate.components.clone();
    }
    let places =
        estate.seams.values().flat_map(|seam| seam.writers.iter().map(|one| one.built).chain(seam.mentions.clone()));
    let places = places.chain(estate.reads.iter().map(|read| read.span));
    let mut busy: BTreeMap<&Name, usize> = BTreeMap::new();
    places.filter_map(|span| estate.component_of(span.file)).for_each(|name| *busy.entry(name).or_default() += 1);
    let (mut folders, mut kept, mut weights) = (Folders::new(), Vec::new(), BTreeMap::new());
    for component in &estate.components {
        let Some(weight) = busy.get(&component.name) else { continue };
        match folder(estate, component) {
            Some(folder) => {
                folders.insert(folder, component.clone());
                weights.insert(folder, *weight);
            }
            None => kept.push(component.clone()),
        }
    }
    // A dbt project's layers have names. Its seeds, macros and tests belong to it as a whole.
    let projects = estate.sources.iter().filter(|(_, path)| paths::file_name(path) == PROJECT_FILE);
    for project in projects.map(|(_, path)| paths::parent(path)).filter(|folder| !folder.is_empty()) {
        let is_part = |folder: &str| folder == project || paths::parent(folder) == project;
        if folders.keys().any(|folder| is_part(folder)) && is_of_one_owner(&folders, project) {
            fold(&mut folders, project, &|folder| !is_part(folder));
        }
    }
    // An application's migrations belong with it, where there are many such.
    let is_series = |folder: &&str| matches!(paths::file_name(folder), "migrations" | "versions");
    let series: Vec<&str> = folders.keys().copied().filter(is_series).collect();
    for parent in series.iter().filter(|_| series.len() > 2).map(|folder| paths::parent(folder)) {
        if !parent.is_empty() && is_of_one_owner(&folders, parent) {
            fold(&mut folders, parent, &|_| false);
        }
    }
    while folders.len() + kept.len() > MOST_COMPONENTS {
        let Some(parent) = fullest(&folders) else { break };
        // With its models as one, a dbt project is one.
        let project = Some(paths::parent(parent)).filter(|up| paths::file_name(parent) == "models" && !up.is_empty());
        let parent = project.filter(|up| is_of_one_owner(&folders, up)).unwrap_or(parent);
        let mut inside = Vec::from_iter(folders.keys().copied().filter(|folder| paths::is_within(folder, parent)));
        let others = folders.len() + kept.len() - inside.len() + 1;
        // Where one package holds everything, its busiest parts stay.
        let weight = |part: &str| {
            weights.iter().filter(|(own, _)| paths::is_within(own, part)).map(|(_, one)| one).sum::<usize>()
        };
        inside.retain(|folder| *folder != parent && others < LEAST_COMPONENTS);
        inside.sort_by_cached_key(|folder| std::cmp::Reverse(weight(folder)));
        inside.truncate(MOST_COMPONENTS.saturating_sub(others));
        fold(&mut folders, parent, &|folder| inside.contains(&folder));
    }
    let all: Vec<&str> = folders.keys().copied().collect();
    for (folder, component) in folders {
        let is_free = |name: &String| {
            let is_alike = |other: &&str| *other != folder && endings(other).contains(name);
            !all.iter().any(is_alike) && kept.iter().all(|other| other.name != **name)
        };
        let name = endings(folder).into_iter().find(is_free).unwrap_or_else(|| format!("./{folder}"));
        kept.push(Component { name: name.into(), ..component });
    }
    kept.sort_by(|a, b| a.name.cmp(&b.name));
    kept
}

/// `None` for a dbt group, which its team has named, and for the files that lie in the root.
fn folder<'e>(estate: &'e Estate, component: &Component) -> Option<&'e str> {
    let [pattern] = &component.paths[..] else { return None };
    let stem = pattern.strip_suffix("/**").or(pattern.strip_suffix("/*.*"))?;
    let (file, _) = estate.files.iter().find(|(_, name)| **name == component.name)?;
    paths::ancestors(estate.sources.path(*file)).find(|folder| Globs::escape(folder) == stem)
}

/// The names that a folder could go by, the shortest first.
fn endings(folder: &str) -> Vec<String> {
    let telling: Vec<&str> = paths::segments(folder).filter(|one| !matches!(*one, "models" | "src" | "..")).collect();
    (0..telling.len()).rev().map(|start| telling[start..].join("/")).chain([folder.to_owned()]).collect()
}

fn is_of_one_owner(folders: &Folders, parent: &str) -> bool {
    let inside = folders.iter().filter(|(folder, _)| paths::is_within(folder, parent));
    BTreeSet::from_iter(inside.filter_map(|(_, component)| component.owner.as_ref())).len() < 2
}

/// The folder that has the most components right in it, or failing that, anywhere below it.
fn fullest<'f>(folders: &Folders<'f>) -> Option<&'f str> {
    let mut counts: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
    for folder in folders.keys() {
        for (height, parent) in [*folder].into_iter().chain(paths::ancestors(folder)).enumerate() {
            let (near, all) = counts.entry(parent).or_default();
            (*near, *all) = (*near + usize::from(height < 2), *all + 1);
        }
    }
    counts.retain(|parent, (_, all)| *all > 1 && !matches!(*parent, "" | "..") && is_of_one_owner(folders, parent));
    counts.into_iter().max_by_key(|(parent, (near, _))| (*near, parent.len())).map(|(parent, _)| parent)
}

fn fold<'f>(folders: &mut Folders<'f>, parent: &'f str, stays: &dyn Fn(&str) -> bool) {
    let inside: Vec<Component> = folders
        .extract_if(.., |folder, _| paths::is_within(folder, parent) && !stays(folder))
        .map(|(_, one)| one)
        .collect();
    let owner = inside.into_iter().find_map(|component| component.owner);
    folders
        .insert(parent, Component { name: parent.into(), paths: vec![format!("{}/**", Globs::escape(parent))], owner });
}
