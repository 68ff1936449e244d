//! Which file an import means.

use seamcheck_eval::Libraries;
use seamcheck_model::{Sources, paths};

const EXTENSIONS: [&str; 8] = ["ts", "tsx", "js", "jsx", "mts", "mjs", "cts", "cjs"];

/// The file at a path that may lack its extension or its `index`, or that has the extension of the compiled file.
fn file_at(path: &str, sources: &Sources) -> Option<String> {
    let stem =
        path.rsplit_once('.').filter(|(_, extension)| EXTENSIONS.contains(extension)).map_or(path, |(stem, _)| stem);
    if stem != path && sources.id(path).is_some() {
        return Some(path.to_owned());
    }
    for mut tried in [format!("{stem}."), paths::join(path, "index.")] {
        let length = tried.len();
        for extension in EXTENSIONS {
            tried.replace_range(length.., extension);
            if sources.id(&tried).is_some() {
                return Some(tried);
            }
        }
    }
    None
}

/// An alias such as `@/lib/db`, or a path from a base such as `src/lib/db`, is looked for from each folder above the
/// file, and from the `src` in it. No `tsconfig.json` is read.
pub fn locate(module: &str, from: &str, sources: &Sources, libraries: &Libraries) -> Option<String> {
    if module.starts_with('.') {
        return file_at(&paths::join(paths::parent(from), module), sources);
    }
    let (first, rest) = module.split_once('/')?;
    let inside = match first {
        "@" | "~" | "#" | "$" => rest,
        _ if libraries.is_package(first) || libraries.is_package(module) => return None,
        _ => module.trim_start_matches(['@', '~', '#', '$']),
    };
    let bases = paths::ancestors(from).flat_map(|folder| [paths::join(folder, "src"), folder.to_owned()]);
    let is_near = |base: &String| {
        !paths::is_within(from, base)
            || !paths::segments(base).any(|own| own == "src")
            || paths::file_name(base) == "src"
    };
    bases.filter(is_near).find_map(|base| file_at(&paths::join(&base, inside), sources)).filter(|found| found != from)
}
