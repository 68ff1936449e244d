//! Headless Chromium, driven over its debugging pipe. It opens files only, and listens on no port.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

/// Only so that a browser that hangs fails its test. No test is timed.
const PATIENCE: Duration = Duration::from_secs(180);

pub fn program() -> Option<String> {
    let names = ["chromium", "chromium-browser", "google-chrome"].map(str::to_owned);
    let works =
        |name: &String| Command::new(name).arg("--version").output().is_ok_and(|output| output.status.success());
    std::env::var("SEAMCHECK_TEST_CHROMIUM").ok().or_else(|| names.into_iter().find(works))
}

pub struct Browser {
    child: Child,
    messages: Receiver<Value>,
    session: Value,
    calls: u64,
    /// What the page asked for, and anything that it logged, threw or put up a dialog for.
    pub requests: Vec<String>,
    pub complaints: Vec<String>,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub fn open(page: &Path) -> Browser {
        let profile = tempfile::tempdir().unwrap();
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --disable-dev-shm-usage --remote-debugging-pipe";
        let mut command = Command::new("sh");
        // The pipe is descriptors 3 and 4.
        command.args([
            "-c",
            "exec \"$0\" \"$@\" 3<&0 4>&1 </dev/null >/dev/null 2>&1",
            &program().expect("Chromium is installed"),
        ]);
        command.args(flags.split(' ')).arg(format!("--user-data-dir={}", profile.path().display()));
        command.args(is_root.then_some("--no-sandbox")).arg("about:blank");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, messages)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            output
                .split(0)
                .map_while(Result::ok)
                .try_for_each(|bytes| sender.send(serde_json::from_slice(&bytes).unwrap()))
        });
        let (requests, complaints) = Default::default();
        let mut browser =
            Browser { child, messages, session: Value::Null, calls: 0, requests, complaints, _profile: profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].clone();
        browser.session =
            browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}))["sessionId"].clone();
        ["Page", "Runtime", "Log", "Network"]
            .iter()
            .for_each(|domain| _ = browser.call(&format!("{domain}.enable"), json!({})));
        browser.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
        browser.resize(1280, 720);
        browser.load("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        browser
    }

    fn send(&mut self, method: &str, parameters: Value) {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": parameters});
        if !self.session.is_null() {
            call["sessionId"] = self.session.clone();
        }
        write!(self.child.stdin.as_ref().unwrap(), "{call}\0").unwrap();
    }

    fn wait(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = self.messages.recv_timeout(PATIENCE).expect("Chromium answers");
            match message["method"].as_str().unwrap_or("") {
                "Network.requestWillBeSent" => {
                    self.requests.push(message["params"]["request"]["url"].as_str().unwrap().to_owned())
                }
                "Page.javascriptDialogOpening" => panic!("a script of the estate's ran: {message}"),
                "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" | "Log.entryAdded" => {
                    self.complaints.push(message.to_string())
                }
                _ if is_wanted(&message) => return message,
                _ => assert!(message["error"].is_null(), "{message}"),
            }
        }
    }

    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.send(method, parameters);
        let id = self.calls;
        let answer = self.wait(|message| message["id"] == id);
        assert!(answer["error"].is_null(), "{method}: {answer}");
        answer["result"].clone()
    }

    pub fn load(&mut self, method: &str, parameters: Value) {
        self.send(method, parameters);
        self.wait(|message| message["method"] == "Page.loadEventFired");
        // The event may have been that of the blank page.
        while self.eval("!!document.querySelector('main h1')") != true {
            assert!(self.complaints.is_empty(), "{:?}", self.complaints);
            self.wait(|message| message["method"] == "Page.loadEventFired");
        }
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        self.call(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}),
        );
    }

    #[track_caller]
    pub fn eval(&mut self, code: &str) -> Value {
        let result =
            self.call("Runtime.evaluate", json!({"expression": code, "returnByValue": true, "awaitPromise": true}));
        assert!(result["exceptionDetails"].is_null(), "{code}: {result}");
        result["result"]["value"].clone()
    }

    /// Does something that changes the address, and waits until the page has drawn that view.
    pub fn navigate(&mut self, act: impl FnOnce(&mut Browser)) {
        self.eval(
            "void (window.drawn = new Promise(done => addEventListener('hashchange', () => done(), {once: true})))",
        );
        act(self);
        self.eval("window.drawn");
    }

    pub fn go(&mut self, hash: &str) {
        self.navigate(|browser| _ = browser.eval(&format!("location.hash = {}", json!(hash))));
    }

    /// The text of each element that matches, with single spaces.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let code = format!(
            "[...document.querySelectorAll({})].map(e => (e.innerText ?? e.textContent).replace(/\\s+/g, ' ').trim())",
            json!(selector)
        );
        serde_json::from_value(self.eval(&code)).unwrap()
    }

    #[track_caller]
    pub fn assert_shows(&mut self, selector: &str, parts: &[&str]) {
        let text = self.texts(selector).join(" ");
        parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in {selector}: {text}"));
    }

    /// With the mouse, on the first element that matches and has this text.
    #[track_caller]
    pub fn click(&mut self, selector: &str, text: &str) {
        let place = self.eval(&format!(
            "(e => (e.scrollIntoView({{block: 'center'}}), (b => [b.x + b.width / 2, b.y + b.height / 2])(e.getClientRects()[0])))\
             ([...document.querySelectorAll({})].find(e => e.textContent.includes({})))",
            json!(selector),
            json!(text)
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            self.call(
                "Input.dispatchMouseEvent",
                json!({"type": kind, "x": place[0], "y": place[1], "button": "left", "clickCount": 1}),
            );
        }
    }

    pub fn follow(&mut self, selector: &str, text: &str) {
        self.navigate(|browser| browser.click(selector, text));
    }

    /// `\t` is Tab, and `\r` is Enter.
    pub fn press(&mut self, keys: &str) {
        for c in keys.chars() {
            let (key, code) = match c {
                '\t' => ("Tab".to_owned(), 9),
                '\r' => ("Enter".to_owned(), 13),
                c => (c.to_string(), 0),
            };
            let text = if c == '\t' { String::new() } else { c.to_string() };
            for kind in ["keyDown", "keyUp"] {
                self.call(
                    "Input.dispatchKeyEvent",
                    json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code}),
                );
            }
        }
    }
}

impl Drop for Browser {
    /// Every test also holds that the page fetched nothing and logged nothing.
    fn drop(&mut self) {
        // Chromium ends, with all of its processes, when the pipe closes.
        drop(self.child.stdin.take());
        if std::thread::panicking() {
            _ = self.child.kill();
        }
        _ = self.child.wait();
        self.requests.retain(|url| !url.starts_with("data:"));
        self.requests.dedup_by(|a, b| a.split('#').next() == b.split('#').next());
        let is_alone = matches!(&self.requests[..], [page] if page.starts_with("file:"));
        assert!(
            std::thread::panicking() || is_alone && self.complaints.is_empty(),
            "{:?}\n{:?}",
            self.requests,
            self.complaints
        );
    }
}
