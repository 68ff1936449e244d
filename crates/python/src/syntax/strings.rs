//! Decodes the inside of a string literal, keeping the place of every character.

use std::ops::Range;

/// Gives `push` each stretch of `source`, with its character if it is an escape. In an f-string (`braces`), `{{` is `{`.
pub(super) fn decode(source: &str, raw: bool, braces: bool, mut push: impl FnMut(Option<char>, Range<usize>)) {
    let (mut from, mut at) = (0, 0);
    while let Some(found) = source[at..].find(|c| c == '\\' && !raw || braces && matches!(c, '{' | '}')) {
        at += found;
        let rest = &source[at..];
        let decoded = match rest.as_bytes() {
            [b'{', b'{', ..] => Some((Some('{'), 2)),
            [b'}', b'}', ..] => Some((Some('}'), 2)),
            [b'\\', ..] => escape(&rest[1..]).map(|(c, length)| (c, length + 1)),
            _ => None,
        };
        let Some((c, length)) = decoded else {
            at += 1;
            continue;
        };
        push(None, from..at);
        if c.is_some() {
            push(c, at..at + length);
        }
        at += length;
        from = at;
    }
    push(None, from..source.len());
}

/// The character that an escape stands for (none for a continued line), and its length after the backslash.
fn escape(rest: &str) -> Option<(Option<char>, usize)> {
    let code = |digits: &str, radix| {
        u32::from_str_radix(digits, radix).ok().map(|code| char::from_u32(code).or(Some('\u{fffd}')))
    };
    let hex = |length: usize| Some((code(rest.get(1..=length)?, 16)?, length + 1));
    match rest.chars().next()? {
        '\n' => Some((None, 1)),
        '\r' => Some((None, if rest.starts_with("\r\n") { 2 } else { 1 })),
        c @ ('\\' | '\'' | '"') => Some((Some(c), 1)),
        'n' => Some((Some('\n'), 1)),
        'r' => Some((Some('\r'), 1)),
        't' => Some((Some('\t'), 1)),
        'a' | 'b' | 'f' | 'v' => Some((Some(' '), 1)),
        'x' => hex(2),
        'u' => hex(4),
        'U' => hex(8),
        'N' => rest.find('}').filter(|_| rest.starts_with("N{")).map(|end| (Some('\u{fffd}'), end + 1)),
        '0'..='7' => {
            let length = rest.bytes().take(3).take_while(|byte| (b'0'..=b'7').contains(byte)).count();
            Some((code(&rest[..length], 8)?, length))
        }
        _ => None,
    }
}
