//! Which folder an import means.

use seamcheck_eval::language::Layout;
use seamcheck_model::paths;

/// The file that gives a folder its import path.
pub const MODULE_FILE: &str = "go.mod";

/// A path without the major version at its end, as the models of libraries spell it.
pub fn unversioned(path: &str) -> String {
    let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    Vec::from_iter(path.split('/').filter(|part| !is_version(part))).join("/")
}

/// The name by which a package is most likely called.
pub fn package_name(path: &str) -> &str {
    let last = paths::file_name(path);
    last.trim_start_matches("go-").split(['-', '.']).next().unwrap_or(last)
}

/// Only the modules above the file are searched. If there is none, the longest end of the path that is a package is.
pub fn locate(module: &str, from: &str, layout: &Layout) -> Option<String> {
    let mut is_in_module = false;
    for folder in paths::ancestors(from) {
        let Some(file) = layout.sources.id(&paths::join(folder, MODULE_FILE)) else { continue };
        let declared = layout.sources.text(file).lines().find_map(|line| line.trim().strip_prefix("module"));
        let Some(own) = declared.and_then(|rest| rest.split_whitespace().next()) else { continue };
        is_in_module = true;
        if let Some(inside) = module.strip_prefix(&unversioned(own.trim_matches('"')))
            && (inside.is_empty() || inside.starts_with('/'))
        {
            return Some(unversioned(&paths::join(folder, inside.trim_start_matches('/'))))
                .filter(|own| layout.has_package(own));
        }
    }
    let ends =
        module.match_indices('/').map(|(at, _)| &module[at + 1..]).filter(|_| !is_in_module && module.contains('.'));
    let mut folders = ends.flat_map(|end| paths::ancestors(from).map(move |folder| paths::join(folder, end)));
    folders.find(|folder| layout.has_package(folder))
}
