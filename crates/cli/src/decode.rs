//! Bytes as people save them, to text.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use seamcheck_model::Refusal;

use crate::Failure;

/// Text has no NUL in this many bytes at its start, and UTF-16 without its mark has.
const START_BYTES: usize = 64;

/// Goes by a byte-order mark, else a Python file's coding line, else UTF-8, else the library's guess. A refusal has as
/// much of the text as can be made out.
pub fn text(path: &str, bytes: Vec<u8>) -> Result<String, Refusal> {
    let refusal = |why: String, text: &str| Refusal { why, sample: text.replace('\0', "") };
    let given = match (Encoding::for_bom(&bytes), coding_line(path, &bytes)) {
        (Some((marked, _)), _) => Some(marked),
        (None, Some(label)) if !bytes.is_ascii() => Some(encoding(&label).ok_or_else(|| {
            let why = format!("this file cannot be decoded: `{label}` is not a supported encoding; save it as UTF-8");
            refusal(why, &String::from_utf8_lossy(&bytes))
        })?),
        _ => None,
    };
    let decoded = |encoding: &'static Encoding, bytes: &[u8]| match encoding.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (text, used, true) => {
            let line = text.split('\u{fffd}').next().unwrap_or("").matches('\n').count() + 1;
            Err(refusal(format!("this file cannot be decoded: line {line} is not {}", used.name()), &text))
        }
    };
    let text = match given {
        Some(encoding) => decoded(encoding, &bytes)?,
        None => String::from_utf8(bytes).or_else(|error| decoded(guess(error.as_bytes()), error.as_bytes()))?,
    };
    if text.bytes().take(START_BYTES).any(|byte| byte == 0) {
        let why = "this file cannot be decoded: it has NUL bytes, as UTF-32 has, or UTF-16 without a byte-order mark; \
            save it as UTF-8";
        return Err(refusal(why.to_owned(), &text));
    }
    Ok(with_line_feeds(text))
}

/// Old Macs end a line with a lone carriage return.
pub fn with_line_feeds(text: String) -> String {
    if text.contains('\r') && !text.contains('\n') { text.replace('\r', "\n") } else { text }
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Deny)
}

/// The encoding by which [`text`] reads a file, and the length of its byte-order mark.
pub fn encoding_of(path: &str, bytes: &[u8]) -> (&'static Encoding, usize) {
    let named = coding_line(path, bytes).and_then(|label| encoding(&label));
    let unmarked = || named.unwrap_or_else(|| if str::from_utf8(bytes).is_ok() { UTF_8 } else { guess(bytes) });
    Encoding::for_bom(bytes).unwrap_or_else(|| (unmarked(), 0))
}

/// For a file without which a command cannot go on.
pub fn needed(path: &str, bytes: Vec<u8>) -> Result<String, Failure> {
    text(path, bytes).map_err(|refusal| Failure::new(format!("{path}: {}", refusal.why)))
}

/// For a part of a file, which may end inside a character, and for a file that is only searched or compared.
pub fn roughly(path: &str, bytes: Vec<u8>) -> String {
    text(path, bytes).unwrap_or_else(|refusal| refusal.sample)
}

/// The name in `# -*- coding: … -*-`, which Python looks for in the comments of a file's first two lines.
fn coding_line(path: &str, bytes: &[u8]) -> Option<String> {
    if !path.rsplit('.').next()?.eq_ignore_ascii_case("py") {
        return None;
    }
    let lines = bytes.split(|byte| *byte == b'\n').take(2).map(<[u8]>::trim_ascii);
    lines.take_while(|line| line.is_empty() || line.starts_with(b"#")).find_map(|line| {
        let line = String::from_utf8_lossy(line);
        let rest = line.split("coding").skip(1).find_map(|rest| rest.strip_prefix([':', '=']))?;
        let label = rest.trim_start().split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next()?;
        if label.is_empty() { None } else { Some(label.to_owned()) }
    })
}

/// By one of Python's names, which are not all the web's.
fn encoding(label: &str) -> Option<&'static Encoding> {
    let label = label.to_ascii_lowercase().replace('_', "-");
    let web = match &*label {
        "cp874" => "windows-874",
        "cp932" => "sjis",
        "cp936" => "gbk",
        "cp949" | "euckr" => "euc-kr",
        "cp950" => "big5",
        "eucjp" => "euc-jp",
        "mac-roman" => "macintosh",
        // Emacs adds the kind of line ending.
        _ if label.starts_with("utf-8-") => return Some(UTF_8),
        _ if label.starts_with("latin-1-") => "latin1",
        _ => &label,
    };
    [web, &web.replace('-', "")].into_iter().find_map(|name| Encoding::for_label_no_replacement(name.as_bytes()))
}
