//! Paths inside an estate: relative, with `/`, and never touching a disk.

pub fn file_name(path: &str) -> &str {
    &path[last_slash(path).map_or(0, |slash| slash + 1)..]
}

/// The folder that holds `path`; empty for the root.
pub fn parent(path: &str) -> &str {
    &path[..last_slash(path).unwrap_or(0)]
}

/// It is near the end, where this is much quicker than `rfind`.
fn last_slash(path: &str) -> Option<usize> {
    path.bytes().rposition(|byte| byte == b'/')
}

pub fn segments(path: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    path.split('/').filter(|segment| !segment.is_empty())
}

/// The folders that hold `path`, innermost first, ending with the root.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(parent(path)), |folder| (!folder.is_empty()).then(|| parent(folder)))
}

pub fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// How many leading segments the two paths share.
pub fn shared_depth(a: &str, b: &str) -> usize {
    segments(a).zip(segments(b)).take_while(|(a, b)| a == b).count()
}

/// Joins two paths and resolves `.` and `..`.
pub fn join(folder: &str, path: &str) -> String {
    let mut joined: Vec<&str> = Vec::new();
    for segment in segments(folder).chain(segments(path)) {
        match segment {
            "." => {}
            ".." if joined.last().is_some_and(|last| *last != "..") => drop(joined.pop()),
            _ => joined.push(segment),
        }
    }
    joined.join("/")
}

/// The lower-case words of a name: `Schema_Changes-v2` gives `schema`, `changes` and `v2`.
pub fn words(name: &str) -> impl Iterator<Item = String> {
    name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// How the path of a snapshot of a live database ends.
pub const SNAPSHOT: &str = ".snapshot.json";

/// For the path of a snapshot, its name.
pub fn snapshot(path: &str) -> Option<&str> {
    file_name(path).strip_suffix(SNAPSHOT).filter(|name| !name.is_empty())
}
