//! An estate in a temporary folder, and the binary run on it.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_seamcheck");

pub const ORDERS: (&str, &str) =
    ("db/migrations/1_orders.sql", "CREATE TABLE orders (id bigserial, amount integer);\n");
pub const RENAME: (&str, &str) = ("db/migrations/2_cents.sql", "ALTER TABLE orders RENAME amount TO amount_cents;\n");
pub const READER: (&str, &str) =
    ("billing/totals.py", "def total(conn):\n    return conn.execute(\"SELECT id, amount FROM orders\")\n");

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub struct Estate(tempfile::TempDir);

pub struct Run {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Run {
        let output = command.output().expect("the command starts");
        let text = |bytes| String::from_utf8(bytes).expect("the output is UTF-8");
        Run { status: output.status.code().expect("no signal"), out: text(output.stdout), err: text(output.stderr) }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}; status {}: {}", self.status, self.err))
    }

    #[track_caller]
    pub fn assert_refused(&self, parts: &[&str]) {
        assert_eq!((self.status, self.out.as_str()), (2, ""), "{}", self.err);
        parts.iter().for_each(|part| assert!(self.err.contains(part), "no `{part}` in:\n{}", self.err));
    }
}

impl Estate {
    pub fn new<P: AsRef<Path>, T: AsRef<[u8]>>(files: impl IntoIterator<Item = (P, T)>) -> Estate {
        let estate = Estate(tempfile::Builder::new().prefix("estate").tempdir().unwrap());
        files.into_iter().for_each(|(path, text)| estate.write(path, text));
        estate
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, text: impl AsRef<[u8]>) {
        let path = self.path(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    /// A command in one of the estate's folders, with no setting for colour in its environment.
    pub fn command(&self, program: &str, folder: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.path(folder))
            .env_remove("NO_COLOR")
            .env_remove("CLICOLOR_FORCE")
            .env_remove("CLICOLOR");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(self.command(BINARY, "").args(["--root", "."]).args(arguments))
    }

    pub fn check(&self) -> Run {
        self.run(&["check", "--format", "json", "--reads"])
    }
}

/// Some fields of each item of a list in the JSON, joined by spaces.
pub fn rows(json: &Value, list: &str, fields: &[&str]) -> Vec<String> {
    let spell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    json[list]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| fields.iter().map(|field| spell(&item[field])).collect::<Vec<_>>().join(" "))
        .collect()
}
