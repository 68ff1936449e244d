//! An estate in a temporary folder, and the binary run on it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_seamcheck");

pub const ORDERS: (&str, &str) =
    ("db/migrations/1_orders.sql", "CREATE TABLE orders (id bigserial, amount integer);\n");
pub const RENAME: (&str, &str) = ("db/migrations/2_cents.sql", "ALTER TABLE orders RENAME amount TO amount_cents;\n");
pub const READER: (&str, &str) =
    ("billing/totals.py", "def total(conn):\n    return conn.execute(\"SELECT id, amount FROM orders\")\n");

pub const SCHEMA: (&str, &str) = (
    "db/migrations/1_shop.sql",
    "CREATE TABLE orders (id bigserial, amount integer);\nCREATE TABLE users (id bigserial, email text);\n",
);
pub const MAILER: (&str, &str) =
    ("crm/mail.py", "def addresses(conn):\n    return conn.execute(\"SELECT email FROM users\")\n");
/// A reader that is broken from the start.
pub const LEGACY: (&str, &str) =
    ("billing/legacy.py", "def taxes(conn):\n    return conn.execute(\"SELECT tax FROM orders\")\n");
pub const PRODUCER: (&str, &str) = (
    "shop/events.py",
    "import json\nfrom kafka import KafkaProducer\n\nproducer = KafkaProducer()\n\n\
     def placed(order):\n    producer.send(\"orders\", json.dumps({\"id\": order.id, \"total\": order.total}))\n",
);
pub const CONSUMER: (&str, &str) = (
    "stats/count.py",
    "import json\nfrom kafka import KafkaConsumer\n\ndef run():\n    for message in KafkaConsumer(\"orders\"):\n        \
     event = json.loads(message.value)\n        print(event[\"total\"])\n",
);

/// A module with one function, which runs one query.
pub fn query(function: &str, sql: &str) -> String {
    format!("def {function}(conn, name):\n    return conn.execute(f\"{sql}\")\n")
}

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
    pub fn assert(&self, status: i32, parts: &[&str]) {
        assert_eq!(self.status, status, "{}{}", self.out, self.err);
        parts.iter().for_each(|part| assert!(self.out.contains(part), "no `{part}` in:\n{}{}", self.out, self.err));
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

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "no `{old}` in {path}:\n{text}");
        self.write(path, text.replace(old, new));
    }

    pub fn remove(&self, path: &str) {
        std::fs::remove_file(self.path(path)).or_else(|_| std::fs::remove_dir_all(self.path(path))).unwrap();
    }

    pub fn rename(&self, from: &str, to: &str) {
        std::fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        std::fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// Every file under a folder, hidden ones too, but for git's own.
    pub fn files(&self, folder: &str) -> BTreeMap<String, String> {
        let mut files = BTreeMap::new();
        for entry in std::fs::read_dir(self.path(folder)).into_iter().flatten().map(Result::unwrap) {
            let path = Path::new(folder).join(entry.file_name()).to_string_lossy().into_owned();
            match entry.path().is_dir() {
                true if entry.file_name() == ".git" => {}
                true => files.append(&mut self.files(&path)),
                false => {
                    _ = files.insert(path, String::from_utf8_lossy(&std::fs::read(entry.path()).unwrap()).into_owned())
                }
            }
        }
        files
    }

    /// The rows and sites of the ledger, each after the name of its file.
    pub fn ledger(&self) -> Vec<String> {
        let is_content =
            |line: &&str| !["", "#", "seamcheck-ledger", "component", "end"].contains(&line.split(' ').next().unwrap());
        let lines = |(path, text): (String, String)| {
            let name = Path::new(&path).file_stem().unwrap().to_string_lossy().into_owned();
            text.lines().map(str::trim).filter(is_content).map(|line| format!("{name}: {line}")).collect::<Vec<_>>()
        };
        self.files("ledger/components").into_iter().flat_map(lines).collect()
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let run = Run::of(self.command("git", "").args(arguments));
        assert_eq!(run.status, 0, "git {arguments:?}: {}{}", run.out, run.err);
        run.out.trim().to_owned()
    }

    pub fn commit(&self) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "change"]);
    }

    /// An estate whose `main` has a ledger, with the branch `work` checked out.
    pub fn adopted<P: AsRef<Path>, T: AsRef<[u8]>>(files: impl IntoIterator<Item = (P, T)>) -> Estate {
        let estate = Estate::new(files);
        estate.git(&["init", "-q", "-b", "main"]);
        estate.run(&["record"]).assert(0, &["Created ledger/"]);
        estate.commit();
        estate.git(&["checkout", "-q", "-b", "work"]);
        estate
    }

    /// A command in one of the estate's folders, with no setting for colour, git, CI or a database in its environment.
    pub fn command(&self, program: &str, folder: &str) -> Command {
        let mut command = Command::new(program);
        let is_setting = |name: &str| {
            ["NO_COLOR", "CLICOLOR", "GIT", "CI_", "PG", "SEAMCHECK_"].iter().any(|start| name.starts_with(start))
        };
        std::env::vars_os()
            .filter(|(name, _)| is_setting(&name.to_string_lossy()))
            .for_each(|(name, _)| _ = command.env_remove(name));
        let git = [("user.name", "Tester"), ("user.email", "tester@example.com")];
        command
            .current_dir(self.path(folder))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_GLOBAL", self.path("none"));
        command.env("GIT_CONFIG_COUNT", git.len().to_string());
        for (index, (key, value)) in git.into_iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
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
