//! Which files are programs in TypeScript, Go or Java, and which of those are the estate's own work.

use crate::paths;

/// A bundle or a table of data is larger than this, and a file that people write is not.
const MOST_BYTES: usize = 1 << 20;

/// A file whose lines are longer than this on average has been minified.
const LONGEST_USUAL_LINE: usize = 250;

/// The languages of programs that [`Language`](crate::Language) does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Code {
    /// JavaScript too.
    TypeScript,
    Go,
    Java,
}

impl Code {
    pub fn of(path: &str) -> Option<Code> {
        match paths::file_name(path).rsplit_once('.')?.1 {
            "ts" | "tsx" | "mts" | "cts" | "js" | "jsx" | "mjs" | "cjs" => Some(Code::TypeScript),
            "go" => Some(Code::Go),
            "java" => Some(Code::Java),
            _ => None,
        }
    }

    /// Whether its path shows such a file to be another project's, or a tool's output.
    pub fn is_vendored(path: &str) -> bool {
        const FOLDERS: [&str; 8] = [
            "vendor",
            "vendors",
            "third_party",
            "third-party",
            "bower_components",
            "dist",
            "generated",
            "__generated__",
        ];
        const ENDS: [&str; 7] = [".min", "-min", ".bundle", ".d", ".pb", ".gen", ".generated"];
        let Some(code) = Code::of(path) else { return false };
        // In Java, a folder is a package, which may well be about vendors.
        let is_folder = |folder: &str| {
            FOLDERS.contains(&folder) && (code == Code::TypeScript || code == Code::Go && folder == "vendor")
        };
        let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
        ENDS.iter().any(|end| stem.ends_with(end)) || paths::segments(paths::parent(path)).any(is_folder)
    }

    /// The same, going by its text too. sqlc's copies of a file of SQL are among these.
    pub fn is_generated(path: &str, text: &str) -> bool {
        let start = &text[..text.floor_char_boundary(1024)];
        let is_marked = |line: &str| {
            line.trim_start().starts_with(['/', '*']) && (line.contains("DO NOT EDIT") || line.contains("@generated"))
        };
        let is_library = path.ends_with(".js") && (start.starts_with("/*!") || start.contains("@license"));
        let is_minified = || {
            text.len() > 8 * LONGEST_USUAL_LINE && text.len() > LONGEST_USUAL_LINE * text.split(['\n', '\r']).count()
        };
        Code::of(path).is_some()
            && (Code::is_vendored(path)
                || text.len() > MOST_BYTES
                || is_library
                || start.lines().any(is_marked)
                || path.ends_with("js") && is_minified())
    }

    /// Whether its name shows it to be a test, by the habits of its language.
    pub fn is_test(path: &str) -> bool {
        let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
        match Code::of(path) {
            Some(Code::TypeScript) => {
                [".test", ".spec", ".stories", ".cy", ".e2e-spec", ".mock"].iter().any(|end| stem.ends_with(end))
                    || paths::segments(paths::parent(path)).any(|folder| matches!(folder, "cypress" | "playwright"))
            }
            Some(Code::Go) => {
                stem.ends_with("_test") || stem.ends_with("_mock") || paths::file_name(stem).starts_with("mock_")
            }
            _ => false,
        }
    }
}
