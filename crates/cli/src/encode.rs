//! Makes edits in a file's bytes, so that all else stays: its encoding, its byte-order mark and its line ends.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use seamcheck_model::Edit;

use crate::decode;

/// `None` if the encoding lacks one of its characters.
fn encoded(text: &str, encoding: &'static Encoding) -> Option<Vec<u8>> {
    if encoding == UTF_16LE || encoding == UTF_16BE {
        let bytes = |unit: u16| if encoding == UTF_16LE { unit.to_le_bytes() } else { unit.to_be_bytes() };
        return Some(text.encode_utf16().flat_map(bytes).collect());
    }
    let (bytes, _, has_others) = encoding.encode(text);
    (!has_others).then(|| bytes.into_owned())
}

/// `seen` is the text that the edits are for, which for a seed is only the start. They are in order.
pub fn edited(path: &str, bytes: &[u8], seen: &str, edits: &[Edit]) -> Result<Vec<u8>, String> {
    let (encoding, mark) = decode::encoding_of(path, bytes);
    let mut text = encoding.decode_without_bom_handling(&bytes[mark..]).0.into_owned();
    let as_read = decode::with_line_feeds(text.clone());
    let has_lone_returns = as_read != text;
    if as_read != seen && !(path.ends_with(".csv") && as_read.starts_with(seen)) {
        return Err("it has changed since it was read".to_owned());
    }
    if encoded(&text, encoding).as_deref() != Some(&bytes[mark..]) {
        return Err(format!("to write it as {} again would change other bytes; save it as UTF-8", encoding.name()));
    }
    for edit in edits.iter().rev() {
        text.replace_range(
            edit.range.clone(),
            &if has_lone_returns { edit.text.replace('\n', "\r") } else { edit.text.clone() },
        );
    }
    let new = encoded(&text, encoding)
        .ok_or_else(|| format!("its encoding, {}, cannot write the new name", encoding.name()))?;
    Ok([&bytes[..mark], &new].concat())
}
