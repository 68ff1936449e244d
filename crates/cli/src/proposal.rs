//! The components that `init` proposes. Where many are inferred, they are folded into the few that a team would name.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_analysis::Globs;
use seamcheck_model::{Component, Estate, Name, paths};

const MOST_COMPONENTS: usize = 12;

pub fn components(estate: &Estate) -> Vec<Component> {
    if estate.components.len() <= MOST_COMPONENTS {
        return estate.components.clone();
    }
    let places =
        estate.seams.values().flat_map(|seam| seam.writers.iter().map(|one| one.built).chain(seam.mentions.clone()));
    let places = places.chain(estate.reads.iter().map(|read| read.span));
    let busy: BTreeSet<&Name> = places.filter_map(|span| estate.component_of(span.file)).collect();
    let (mut folders, mut kept) = (BTreeMap::new(), Vec::new());
    for component in estate.components.iter().filter(|component| busy.contains(&component.name)) {
        match folder(estate, component) {
            Some(folder) => drop(folders.insert(folder, component.clone())),
            None => kept.push(component.clone()),
        }
    }
    // An application's migrations belong with it, where there are many such.
    let is_series = |folder: &&str| matches!(paths::file_name(folder), "migrations" | "versions");
    let series: Vec<&str> = folders.keys().copied().filter(is_series).collect();
    for parent in series.iter().filter(|_| series.len() > 2).map(|folder| paths::parent(folder)) {
        if !parent.is_empty() && is_of_one_owner(&folders, parent) {
            fold(&mut folders, parent);
        }
    }
    while folders.len() + kept.len() > MOST_COMPONENTS {
        let Some(parent) = fullest(&folders) else { break };
        // With its models as one, a dbt project is one.
        let project = Some(paths::parent(parent)).filter(|up| paths::file_name(parent) == "models" && !up.is_empty());
        let parent = project.filter(|up| is_of_one_owner(&folders, up)).unwrap_or(parent);
        fold(&mut folders, parent);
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

fn is_of_one_owner(folders: &BTreeMap<&str, Component>, parent: &str) -> bool {
    let inside = folders.iter().filter(|(folder, _)| paths::is_within(folder, parent));
    BTreeSet::from_iter(inside.filter_map(|(_, component)| component.owner.as_ref())).len() < 2
}

/// The folder that has the most components right in it, or failing that, anywhere below it.
fn fullest<'f>(folders: &BTreeMap<&'f str, Component>) -> Option<&'f str> {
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

fn fold<'f>(folders: &mut BTreeMap<&'f str, Component>, parent: &'f str) {
    let inside: Vec<Component> =
        folders.extract_if(.., |folder, _| paths::is_within(folder, parent)).map(|(_, one)| one).collect();
    let owner = inside.into_iter().find_map(|component| component.owner);
    folders
        .insert(parent, Component { name: parent.into(), paths: vec![format!("{}/**", Globs::escape(parent))], owner });
}
