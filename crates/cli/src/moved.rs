//! Where an estate was at its base, if its folder has been renamed since.

use std::collections::BTreeSet;

use seamcheck_model::{is_read_source, paths};

use crate::git::{Git, TreeEntry};
use crate::survey::Survey;
use crate::{discover, store};

/// The estate's folder in `tree`, where that is not `prefix`. It had a ledger that is gone from there, and most of its
/// code is here under the same file names. Without this, a renamed estate's ledger would pass for its first.
pub fn former_folder(survey: &Survey, prefix: &str, tree: &[TreeEntry]) -> Option<String> {
    let scope = format!("{}/scope.seams", store::FOLDER);
    let folders = tree.iter().filter_map(|entry| entry.path.strip_suffix(&scope));
    let folders: Vec<&str> = folders.filter(|folder| folder.is_empty() || folder.ends_with('/')).collect();
    if folders.is_empty() || folders.contains(&prefix) {
        return None;
    }
    let top = discover::top(&survey.root);
    let is_gone = |folder: &&str| {
        let path = format!("{folder}{scope}");
        !top.join(&path).exists() && Git(top).index(&path).is_ok_and(|index| index.iter().all(|one| !one.is_skipped))
    };
    let today: BTreeSet<&str> = survey.estate.sources.iter().map(|(_, path)| paths::file_name(path)).collect();
    let likeness = |folder: &str| {
        let code = tree.iter().filter(|entry| entry.path.starts_with(folder) && is_read_source(&entry.path));
        let names: BTreeSet<&str> = code.map(|entry| paths::file_name(&entry.path)).collect();
        let shared = names.intersection(&today).count();
        if shared * 2 > names.len().min(survey.estate.files.len()) { Some(shared) } else { None }
    };
    let (_, folder) = folders.into_iter().filter(is_gone).filter_map(|one| Some((likeness(one)?, one))).max()?;
    Some(folder.to_owned())
}
