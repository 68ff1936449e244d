//! A small client of `seamcheck server`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::estate::{BINARY, Estate};

/// Only so that a server which hangs fails its test.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Client<'e> {
    estate: &'e Estate,
    pub server: Child,
    inbox: Receiver<Value>,
    count: u64,
    /// The last diagnostics of each file.
    published: BTreeMap<String, Value>,
    /// The messages that the user has been shown.
    pub shown: Vec<String>,
}

impl<'e> Client<'e> {
    pub fn start(estate: &'e Estate) -> Client<'e> {
        let mut command = estate.command(BINARY, "");
        let mut server = command.arg("server").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, (sender, inbox)) = (BufReader::new(server.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            let mut header = String::new();
            while output.read_line(&mut header).is_ok_and(|count| count > 0) {
                let mut body = vec![0; header["Content-Length:".len()..].trim().parse::<usize>().unwrap() + 2];
                output.read_exact(&mut body).unwrap();
                _ = sender.send(serde_json::from_slice(&body).unwrap());
                header.clear();
            }
        });
        let mut client = Client { estate, server, inbox, count: 0, published: BTreeMap::new(), shown: Vec::new() };
        let edits = json!({"workspaceEdit": {"documentChanges": true, "resourceOperations": ["create"]}});
        client.ask("initialize", json!({"rootUri": client.uri(""), "capabilities": {"workspace": edits}}));
        client
    }

    pub fn uri(&self, path: &str) -> String {
        format!("file://{}", self.estate.path(path).display()).replace(' ', "%20")
    }

    pub fn path(&self, uri: &Value) -> String {
        uri.as_str().unwrap().strip_prefix(&self.uri("")).unwrap().replace("%20", " ")
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.server.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn framed(message: &Value) -> String {
        format!("Content-Length: {}\r\n\r\n{message}", message.to_string().len())
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(Client::framed(&json!({"jsonrpc": "2.0", "method": method, "params": params})).as_bytes());
    }

    pub fn until(&mut self, is_it: impl Fn(&Client, &Value) -> bool) -> Value {
        loop {
            let message =
                self.inbox.recv_timeout(PATIENCE).unwrap_or_else(|error| panic!("{error}: {:#?}", self.published));
            let params = &message["params"];
            match message["method"].as_str() {
                Some("textDocument/publishDiagnostics") => {
                    _ = self.published.insert(self.path(&params["uri"]), params["diagnostics"].clone())
                }
                Some("window/showMessage") => self.shown.push(params["message"].as_str().unwrap().to_owned()),
                _ => {}
            }
            if is_it(self, &message) {
                return message;
            }
        }
    }

    /// The whole response.
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.count += 1;
        let id = self.count;
        self.write(Client::framed(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})).as_bytes());
        self.until(|_, message| message["id"] == id)
    }

    /// Asks about the place in a file on disk at which `text` is first found.
    pub fn at(&mut self, method: &str, path: &str, text: &str, mut params: Value) -> Value {
        let whole = self.estate.read(path);
        let before = &whole[..whole.find(text).unwrap()];
        let position = json!({"line": before.matches('\n').count(), "character": before.rsplit('\n').next().unwrap().encode_utf16().count()});
        params["textDocument"] = json!({"uri": self.uri(path)});
        params["range"] = json!({"start": position, "end": position});
        params["position"] = position;
        let mut response = self.ask(&format!("textDocument/{method}"), params);
        if response["error"].is_null() { response["result"].take() } else { response["error"].take() }
    }

    /// Opens a file with this text, and waits for the diagnostics that follow.
    pub fn open(&mut self, path: &str, text: &str) {
        self.count += 1;
        let version = self.count;
        self.notify(
            "textDocument/didOpen",
            json!({"textDocument": {"uri": self.uri(path), "version": version, "text": text}}),
        );
        self.until(|_, message| message["params"]["version"] == version);
    }

    pub fn change(&mut self, path: &str, change: Value) {
        self.count += 1;
        let (version, document) = (self.count, json!({"uri": self.uri(path), "version": self.count}));
        self.notify("textDocument/didChange", json!({"textDocument": document, "contentChanges": [change]}));
        self.until(|_, message| message["params"]["version"] == version);
    }

    /// `path:line:column code`, both from 0.
    pub fn diagnostics(&self) -> Vec<String> {
        let line = |path: &String, one: &Value| {
            let start = &one["range"]["start"];
            format!("{path}:{}:{} {}", start["line"], start["character"], one["code"].as_str().unwrap_or("note"))
        };
        self.published
            .iter()
            .flat_map(|(path, all)| all.as_array().unwrap().iter().map(move |one| line(path, one)))
            .collect()
    }

    pub fn wait_for(&mut self, diagnostics: &[&str]) {
        if self.diagnostics() != diagnostics {
            self.until(|client, _| client.diagnostics() == diagnostics);
        }
    }

    /// Makes a workspace edit on disk. The files are ASCII.
    pub fn apply(&self, edit: &Value) {
        let listed = edit["documentChanges"].as_array().into_iter().flatten().filter(|one| one["kind"].is_null());
        let mut all = Vec::from_iter(listed.map(|one| (one["textDocument"]["uri"].clone(), &one["edits"])));
        all.extend(edit["changes"].as_object().into_iter().flatten().map(|(uri, edits)| (json!(uri), edits)));
        for (uri, edits) in all {
            let mut text = std::fs::read_to_string(self.estate.path(self.path(&uri))).unwrap_or_default();
            for one in edits.as_array().unwrap().iter().rev() {
                let [start, end] = ["start", "end"].map(|end| {
                    let [line, column] =
                        ["line", "character"].map(|part| one["range"][end][part].as_u64().unwrap() as usize);
                    text.split_inclusive('\n').take(line).map(str::len).sum::<usize>() + column
                });
                text.replace_range(start..end, one["newText"].as_str().unwrap());
            }
            self.estate.write(self.path(&uri), text);
        }
    }
}

impl Drop for Client<'_> {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}
