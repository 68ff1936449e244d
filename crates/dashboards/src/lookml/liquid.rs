//! The Liquid in a piece of SQL. Each branch of an `if` is one way for it to turn out, and what is put in is a hole.

use seamcheck_model::{Hole, Span, Text};

/// The branches of one `if` that are tried.
const MOST_BRANCHES: usize = 16;

/// Each tag or output, by its bytes and with what is inside it. `None` if one is never closed.
fn tags(sql: &str) -> Option<Vec<(std::ops::Range<usize>, Option<&str>)>> {
    let (mut tags, mut done) = (Vec::new(), 0);
    for (at, _) in sql.match_indices('{') {
        let close = match sql.get(at..at + 2).filter(|_| at >= done) {
            Some("{%") => "%}",
            Some("{{") => "}}",
            _ => continue,
        };
        let inner = &sql[at + 2..][..sql[at + 2..].find(close)?];
        done = at + inner.len() + 4;
        tags.push((at..done, (close == "%}").then(|| inner.trim_matches(|c: char| c == '-' || c.is_whitespace()))));
    }
    Some(tags)
}

fn word(tag: &str) -> &str {
    &tag[..crate::word_length(tag)]
}

/// Each way in which SQL turns out: with the first branch of every `if`, with the second, and so on. `None` if it has
/// a tag that is not understood, or too many branches.
pub(super) fn variants(sql: &str, span: Span) -> Option<Vec<Text>> {
    let (whole, tags) = (Text::new(sql, span), tags(sql)?);
    // How many branches each `if` has, in order. One with no `else` has an empty one.
    let (mut counts, mut open) = (Vec::<usize>::new(), Vec::new());
    for tag in tags.iter().filter_map(|(_, tag)| *tag) {
        match word(tag) {
            "if" | "unless" => {
                open.push(counts.len());
                counts.push(2);
            }
            "elsif" => counts[*open.last()?] += 1,
            "else" => _ = open.last()?,
            "endif" | "endunless" => _ = open.pop()?,
            "condition"
            | "endcondition"
            | "incrementcondition"
            | "endincrementcondition"
            | "parameter"
            | "date_start"
            | "date_end"
            | "assign" => {}
            _ => return None,
        }
    }
    let most = counts.iter().copied().max().unwrap_or(1);
    if !open.is_empty() || most > MOST_BRANCHES {
        return None;
    }
    let mut variants = Vec::new();
    for chosen in 0..most {
        // For each `if` around: the branch that is wanted, and the one at hand.
        let (mut text, mut done, mut around, mut ifs) =
            (Text::default(), 0, Vec::<(usize, usize)>::new(), counts.iter());
        for (range, tag) in &tags {
            let (is_on, place) = (around.iter().all(|(wanted, own)| wanted == own), whole.span(range.clone())?);
            if is_on {
                text.append_slice(&whole, done..range.start);
            }
            done = range.end;
            match tag.map(word) {
                Some("if" | "unless") => around.push((chosen.min(ifs.next()? - 1), 0)),
                Some("elsif" | "else") => around.last_mut()?.1 += 1,
                Some("endif" | "endunless") => drop(around.pop()),
                _ if !is_on => {}
                Some("condition" | "incrementcondition") => text.push("((", place),
                Some("endcondition" | "endincrementcondition") => text.push("\n) IS NULL)", place),
                Some("date_start" | "date_end") => text.append(&Text::hole(Hole::Value, place)),
                Some("assign") => {}
                _ => text.append(&Text::hole(Hole::Any, place)),
            }
        }
        text.append_slice(&whole, done..sql.len());
        if !text.as_str().trim().is_empty() && !variants.contains(&text) {
            variants.push(text);
        }
    }
    Some(variants)
}
