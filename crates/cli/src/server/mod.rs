//! `seamcheck server`: the Language Server Protocol, on the analysis that `check` uses.
//!
//! One thread reads messages, and another watches the disk. The third takes in all that has come before it analyses
//! anything, and drops an analysis when a newer edit comes.

mod actions;
mod diagnostics;
mod disk;
mod navigate;
mod places;
mod wire;
mod workspace;

use std::collections::{BTreeSet, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Sender, channel};

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use seamcheck_ledger::Date;
use seamcheck_model::Span;
use serde_json::{Value, json};

use crate::{Failure, discover};
use diagnostics::Published;
use places::Root;
use workspace::{Buffer, Workspace};

const CHANGE: &str = "textDocument/didChange";
const OWN_FAULT: &str = "seamcheck has a bug, so its diagnostics may be out of date; please report it";

enum Event {
    Message(Message),
    Disk,
    End,
}

type Refusal = (ErrorCode, String);

struct Server<'s> {
    given_root: Option<&'s Path>,
    as_of: Option<Date>,
    events: Sender<Event>,
    /// How many edits have been read and not yet taken in.
    waiting: Arc<AtomicUsize>,
    workspace: Option<Workspace>,
    published: Published,
    /// `Some` while diagnostics are due, with the documents whose edits they answer.
    due: Option<BTreeSet<String>>,
    can_create: bool,
    is_shut_down: bool,
}

pub fn serve(root: Option<&Path>, as_of: Option<Date>) -> Result<ExitCode, Failure> {
    let ((events, inbox), waiting) = (channel(), Arc::new(AtomicUsize::new(0)));
    let (sender, count) = (events.clone(), waiting.clone());
    std::thread::spawn(move || {
        let mut input = std::io::stdin().lock();
        while let Some(message) = wire::read(&mut input) {
            let Ok(message) = message.inspect_err(|why| wire::refuse(why)) else { continue };
            count.fetch_add(
                usize::from(matches!(&message, Message::Notification(it) if it.method == CHANGE)),
                Ordering::Relaxed,
            );
            _ = sender.send(Event::Message(message));
        }
        _ = sender.send(Event::End);
    });
    let published = Published::default();
    let mut server = Server {
        given_root: root,
        as_of,
        events,
        waiting,
        workspace: None,
        published,
        due: None,
        can_create: false,
        is_shut_down: false,
    };
    let mut queue = VecDeque::new();
    loop {
        queue.extend(inbox.try_iter());
        if queue.is_empty() && server.due.is_some() {
            server.publish();
            continue;
        }
        match queue.pop_front().or_else(|| inbox.recv().ok()).unwrap_or(Event::End) {
            Event::Message(Message::Request(request)) => {
                let cancels = |event: &Event| matches!(event, Event::Message(Message::Notification(it)) if it.method == "$/cancelRequest" && it.params["id"] == json!(request.id));
                let answer = if queue.iter().any(cancels) {
                    Err((ErrorCode::RequestCanceled, "the request was cancelled".to_owned()))
                } else {
                    catch_unwind(AssertUnwindSafe(|| server.answer(&request)))
                        .unwrap_or(Err((ErrorCode::InternalError, OWN_FAULT.to_owned())))
                };
                wire::send(match answer {
                    Ok(result) => Response::new_ok(request.id, result),
                    Err((code, why)) => Response::new_err(request.id, code as i32, why),
                });
            }
            Event::Message(Message::Notification(notice)) if notice.method != "exit" => _ = server.take_in(notice),
            Event::Message(Message::Response(_)) => {}
            Event::Disk => _ = server.note_disk(),
            _ => return Ok(ExitCode::from(u8::from(!server.is_shut_down))),
        }
    }
}

impl Server<'_> {
    fn date(&self) -> Date {
        self.as_of.unwrap_or_else(crate::today)
    }

    fn publish(&mut self) {
        let (date, edited) = (self.date(), self.due.take().unwrap_or_default());
        let Some(workspace) = &mut self.workspace else { return };
        let is_stale = || self.waiting.load(Ordering::Relaxed) > 0;
        let update = || workspace.refresh(&is_stale).then(|| self.published.update(workspace, &edited, date));
        match catch_unwind(AssertUnwindSafe(update)) {
            Ok(Some(())) => {
                let spent = std::mem::take(&mut workspace.spent);
                rayon::spawn(move || drop(spent));
            }
            Ok(None) => self.due = Some(edited),
            Err(_) => {
                workspace.forget_edits();
                wire::show(OWN_FAULT);
            }
        }
    }

    fn note_disk(&mut self) -> Option<()> {
        self.workspace.as_mut()?.note_disk();
        self.due.get_or_insert_default();
        Some(())
    }

    /// `None` for one that says nothing which matters here, or that cannot be understood.
    fn take_in(&mut self, Notification { method, params }: Notification) -> Option<()> {
        self.waiting.fetch_sub(usize::from(method == CHANGE), Ordering::Relaxed);
        if method == "workspace/didChangeWatchedFiles" {
            return self.note_disk();
        }
        let (workspace, document) = (self.workspace.as_mut()?, &params["textDocument"]);
        let (uri, version) = (document["uri"].as_str()?, document["version"].clone());
        let path = workspace.root.path(uri)?;
        match method.as_str() {
            "textDocument/didOpen" => {
                workspace.open.insert(
                    path.clone(),
                    Buffer { uri: uri.to_owned(), version, text: document["text"].as_str()?.to_owned() },
                );
            }
            CHANGE => {
                let buffer = workspace.open.get_mut(&path)?;
                for change in params["contentChanges"].as_array()? {
                    let ends = ["start", "end"].map(|end| places::offset(&buffer.text, &change["range"][end]));
                    let (start, end) = ends[0].zip(ends[1]).unwrap_or((0, buffer.text.len()));
                    buffer.text.replace_range(start..end.max(start), change["text"].as_str()?);
                }
                buffer.version = version;
            }
            "textDocument/didClose" => {
                workspace.open.remove(&path);
                // It may have been saved since the disk was read.
                workspace.note_disk();
            }
            _ => return None,
        }
        workspace.note_edit(&path);
        self.due.get_or_insert_default().insert(path);
        Some(())
    }

    fn initialize(&mut self, params: &Value) -> Result<Value, Refusal> {
        let uri = params["workspaceFolders"][0]["uri"].as_str().or(params["rootUri"].as_str());
        let opened =
            uri.and_then(places::on_disk).or(params["rootPath"].as_str().map(PathBuf::from)).unwrap_or(".".into());
        let root = match self.given_root {
            Some(given) => discover::root(Some(given)),
            None => discover::root_from(&opened),
        };
        let root =
            root.map_err(|Failure(why)| (ErrorCode::InvalidParams, anstream::adapter::strip_str(&why).to_string()))?;
        let edits = &params["capabilities"]["workspace"]["workspaceEdit"];
        self.can_create = edits["resourceOperations"].as_array().is_some_and(|all| all.contains(&json!("create")));
        let (events, watched, stamp) = (self.events.clone(), root.clone(), disk::stamp(&root));
        std::thread::spawn(move || disk::watch(watched, stamp, || events.send(Event::Disk).is_ok()));
        (self.workspace, self.due) = (Some(Workspace::new(Root::new(root, &opened))), Some(BTreeSet::new()));
        Ok(json!({
            "serverInfo": {"name": "seamcheck", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {
                "textDocumentSync": {"openClose": true, "change": 2},
                "hoverProvider": true,
                "definitionProvider": true,
                "referencesProvider": true,
                "renameProvider": {"prepareProvider": true},
                "completionProvider": {"triggerCharacters": [".", "\"", "'"]},
                "codeActionProvider": {"codeActionKinds": ["quickfix"]},
            },
        }))
    }

    fn answer(&mut self, Request { method, params, .. }: &Request) -> Result<Value, Refusal> {
        const METHODS: [&str; 7] =
            ["hover", "definition", "references", "completion", "prepareRename", "rename", "codeAction"];
        let (date, asked) = (self.date(), method.strip_prefix("textDocument/").filter(|asked| METHODS.contains(asked)));
        let (workspace, asked) = match (&mut self.workspace, asked) {
            (None, _) if method == "initialize" => return self.initialize(params),
            (None, _) => return Err((ErrorCode::ServerNotInitialized, "the first request is `initialize`".to_owned())),
            _ if self.is_shut_down => return Err((ErrorCode::InvalidRequest, "the server is shut down".to_owned())),
            _ if method == "shutdown" => {
                (self.is_shut_down, self.due) = (true, None);
                return Ok(Value::Null);
            }
            (_, None) => return Err((ErrorCode::MethodNotFound, format!("`{method}` is not served"))),
            (Some(workspace), Some(asked)) => (workspace, asked),
        };
        workspace.refresh(&|| false);
        workspace.complete();
        let position = if asked == "codeAction" { &params["range"]["start"] } else { &params["position"] };
        let Some((version, at)) = workspace.version().zip(workspace.place(params, position)) else {
            return Ok(Value::Null);
        };
        let result = match asked {
            "hover" => navigate::hover(version, at),
            "definition" => navigate::definition(workspace, version, at),
            "references" => {
                navigate::references(workspace, version, at, params["context"]["includeDeclaration"] == true)
            }
            "completion" => Some(navigate::completion(version, at)),
            "prepareRename" => actions::prepare_rename(version, at),
            "rename" => {
                let edit =
                    actions::rename(workspace, version, at, params["newName"].as_str().unwrap_or(""), self.can_create);
                Some(edit.map_err(|why| (ErrorCode::RequestFailed, why))?)
            }
            _ => {
                let end = workspace.place(params, &params["range"]["end"]).map_or(at.end, |end| end.end);
                Some(actions::fixes(workspace, version, Span { end, ..at }, date))
            }
        };
        Ok(result.unwrap_or_default())
    }
}
