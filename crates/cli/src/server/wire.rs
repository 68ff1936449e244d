//! Messages in and out. One that cannot be read is answered with an error, and costs no other.

use std::io::{BufRead, Read};

use lsp_server::{ErrorCode, Message, Notification};
use serde_json::{Value, json};

const HEADER: &[u8] = b"content-length:";
/// A larger length is a fault of the client's, and must not be allocated.
const MOST_BYTES: usize = 1 << 29;

/// `None` at the end of the input. It starts at the next header, wherever the last message left off.
pub fn read(input: &mut impl BufRead) -> Option<Result<Message, String>> {
    let mut line = Vec::new();
    let length = loop {
        line.clear();
        input.read_until(b'\n', &mut line).ok().filter(|count| *count > 0)?;
        if let Some(at) = line.windows(HEADER.len()).rposition(|part| part.eq_ignore_ascii_case(HEADER)) {
            break String::from_utf8_lossy(&line[at + HEADER.len()..]).trim().parse::<usize>();
        }
    };
    let Some(length) = length.ok().filter(|length| *length <= MOST_BYTES) else {
        return Some(Err("the message's length cannot be meant".to_owned()));
    };
    let header = format!("Content-Length: {length}\r\n");
    Message::read(&mut header.as_bytes().chain(input)).map_err(|error| error.to_string()).transpose()
}

/// A client that has gone is noticed at the end of the input.
pub fn send(message: impl Into<Message>) {
    _ = message.into().write(&mut std::io::stdout().lock());
}

pub fn notify(method: &str, params: Value) {
    send(Notification { method: method.to_owned(), params });
}

/// As a warning, where the user sees it.
pub fn show(message: &str) {
    notify("window/showMessage", json!({"type": 2, "message": message}));
}

/// The answer to a message that has no id to answer to.
pub fn refuse(why: &str) {
    let error = json!({"code": ErrorCode::ParseError as i32, "message": why.chars().take(200).collect::<String>()});
    let body = json!({"jsonrpc": "2.0", "id": null, "error": error}).to_string();
    _ = crate::output::print_bytes(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
}
