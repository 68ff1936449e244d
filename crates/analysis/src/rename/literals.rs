//! What the text around a name shows: the string that it is in, and its part in a query.

use std::ops::Range;

use seamcheck_model::Code;
use seamcheck_model::words::is_among_in_any_case as is_among;

use super::names::is_name_part;

/// The quote that opened the string in which a byte of a program lies, and where it did.
pub(crate) fn string_at(path: &str, text: &str, place: usize) -> Option<(&'static str, usize)> {
    let code = Code::of(path);
    let quotes: &[&str] = match code {
        None => &["\"\"\"", "'''", "\"", "'"],
        Some(Code::Java) => &["\"\"\"", "\"", "'"],
        Some(_) => &["`", "\"", "'"],
    };
    // The open strings, and the braces that are open in a template's `${…}`.
    let (mut open, mut at) = (Vec::<(&'static str, usize)>::new(), 0);
    while at < place {
        let rest = &text.as_bytes()[at..];
        let starts = |sign: &str| rest.starts_with(sign.as_bytes());
        let past = |end: &str| text[at..].find(end).unwrap_or(rest.len()).max(1);
        at += match open.last().map(|(quote, _)| *quote).filter(|quote| *quote != "{") {
            Some(quote) if starts("\\") && (quote != "`" || code != Some(Code::Go)) => 2,
            Some("`") if starts("${") && code == Some(Code::TypeScript) => {
                open.push(("{", at));
                2
            }
            Some(quote) if starts(quote) || starts("\n") && matches!(quote, "\"" | "'") => {
                open.pop();
                quote.len()
            }
            Some(_) => 1,
            None if starts(if code.is_some() { "//" } else { "#" }) => past("\n"),
            None if starts("/*") && code.is_some() => past("*/"),
            None if let Some(quote) = quotes.iter().find(|quote| starts(quote)) => {
                open.push((quote, at));
                quote.len()
            }
            None => {
                if starts("{") && !open.is_empty() {
                    open.push(("{", at));
                } else if starts("}") {
                    open.pop();
                }
                1
            }
        };
    }
    open.pop().filter(|(quote, _)| *quote != "{")
}

/// The same bytes with the quotes that are directly around them, if there are any.
pub(super) fn with_quotes(text: &str, name: &Range<usize>) -> Option<Range<usize>> {
    const PAIRS: [(&str, &str); 6] =
        [("\\\"", "\\\""), ("\\`", "\\`"), ("\"", "\""), ("'", "'"), ("`", "`"), ("[", "]")];
    let (before, after) = (&text[..name.start], &text[name.end..]);
    let (open, close) = PAIRS.iter().find(|(open, close)| before.ends_with(open) && after.starts_with(close))?;
    Some(name.start - open.len()..name.end + close.len())
}

/// Whether a name is a whole item of a select list, so that it names a column of the result too.
pub(super) fn is_bare_item(text: &str, name: &Range<usize>) -> bool {
    const CLAUSES: &str = "select returning from where by on using set into values having qualify join";
    let after = text[name.end..].trim_start();
    let next = after.split(|c| !is_name_part(c)).next().unwrap_or("");
    let ends = after.is_empty()
        || [",", ")", ";", "--", "/*", "{%", "{#", "\"\"\""].iter().any(|sign| after.starts_with(sign))
        || is_among(next, "from into");
    let mut before = &text[..name.start];
    while let Some(qualifier) = before.strip_suffix('.') {
        before = qualifier.trim_end_matches(|c| is_name_part(c) || "\"`[]".contains(c));
    }
    let lines = before.rsplit('\n').map(|line| line.split("--").next().unwrap_or(line).trim_end());
    let mut signs = lines.flat_map(|line| line.split_inclusive(|c| !is_name_part(c)).rev()).map(str::trim);
    let Some(previous) = signs.find(|sign| !sign.is_empty()) else { return false };
    if !ends || !previous.ends_with([',', '}']) && !is_among(previous, "select distinct returning") {
        return false;
    }
    let mut depth = 0;
    for sign in [previous].into_iter().chain(signs) {
        depth += i32::from(sign.ends_with(')')) - i32::from(sign.ends_with('('));
        let word = sign.trim_end_matches(|c| !is_name_part(c));
        if depth < 0 || depth == 0 && is_among(word, CLAUSES) && !sign.ends_with('(') {
            return depth == 0 && is_among(word, "select returning");
        }
    }
    false
}
