//! Replaces what sqlparser refuses by something that it accepts and that names the same columns.

use super::cursor::{Cursor, parts};
use super::holes::{HOLE, ends_operand};
use super::lex::{Token, TokenKind};

pub(super) fn simplify<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut out: Vec<Token> = Vec::with_capacity(tokens.len());
    let mut cursor = Cursor::new(tokens);
    while let Some(&token) = cursor.take() {
        if reorder(token, &mut cursor, &mut out).is_some() {
            continue;
        }
        let previous = out.last().copied();
        let after = |words: &str| previous.is_some_and(|previous| previous.is_any(words));
        let replacement: Option<&[&'static str]> = match token.kind {
            TokenKind::Word if after(".") && token.is_any("true false null") && cursor.at("(") => Some(&["function"]),
            // A column may be called anything once it is qualified.
            TokenKind::Word if after(".") => None,
            TokenKind::Word => simplify_word(&token, &mut cursor, &out),
            TokenKind::Symbol
                if token.is("*") && matches!(out[..], [.., close, dot] if close.is_any(") ]") && dot.is(".")) =>
            {
                out.push(token.beside(HOLE));
                if cursor.at("except exclude") && cursor.has_at(1, "(") && !cursor.has_at(2, "select") {
                    cursor.take();
                    cursor.group();
                }
                if let Some(replaced) = cursor.eat("replace").then(|| cursor.group()).flatten() {
                    out.push(token.beside(","));
                    out.extend(simplify(replaced));
                }
                Some(&[])
            }
            TokenKind::Symbol if token.is("[") && in_insert_columns(&out) => {
                cursor.until(", )");
                Some(&[])
            }
            // Oracle's mark of an outer join.
            TokenKind::Symbol if token.is("(") && cursor.eat("+ )") => Some(&[]),
            // Adjacent literals are one.
            TokenKind::String if previous.is_some_and(|previous| previous.kind == TokenKind::String) => Some(&[]),
            TokenKind::Symbol if token.is("[") && assigns_to_element(cursor, &out) => {
                cursor.until("=");
                Some(&[])
            }
            // sqlparser takes `INSERT INTO t (VALUES …)` and `(WITH …)` for a list of columns.
            TokenKind::Symbol if token.is("(") && cursor.at("values with") && ends_insert_target(&out) => {
                Some(&["SELECT", "*", "FROM", "("])
            }
            _ => None,
        };
        match replacement {
            Some(words) => out.extend(words.iter().map(|word| token.beside(word))),
            None => out.push(token),
        }
        if token.is("conflict") && after("on") {
            conflict_target(&mut cursor, &mut out);
        }
    }
    out
}

/// Whether the last clause outside any brackets is a list of what is selected.
fn ends_in_bare_select(tokens: &[Token]) -> bool {
    let mut depth = 0;
    let last = tokens.iter().rev().find(|token| {
        depth += i32::from(token.is(")")) - i32::from(token.is("("));
        depth == 0 && token.is_any("select from where values group order limit insert")
    });
    last.is_some_and(|token| token.is("select"))
}

fn simplify_word(word: &Token, cursor: &mut Cursor, out: &[Token]) -> Option<&'static [&'static str]> {
    let after = |words: &str| out.last().is_some_and(|previous| previous.is_any(words));
    let mut buffer = [0; 12];
    let lower = buffer.get_mut(..word.text.len())?;
    lower.copy_from_slice(word.text.as_bytes());
    lower.make_ascii_lowercase();
    match &*lower {
        b"isnull" | b"notnull" if ends_operand(out) => Some(&["IS", "NULL"]),
        b"glob" | b"regexp" | b"match" if (ends_operand(out) || after("not")) && !cursor.at(", from ( )") => {
            Some(&["LIKE"])
        }
        b"is" => {
            let mut ahead = *cursor;
            ahead.eat("not");
            let standard = ahead.at("null true false unknown distinct json normalized nfc nfd nfkc nfkd");
            (!standard).then(|| *cursor = ahead).map(|()| &["="][..])
        }
        b"like" | b"ilike" if cursor.at("any all some") => {
            Some(if after("not") { &["BETWEEN", "NULL", "AND", "NULL", "="] } else { &["="] })
        }
        b"next" if cursor.eat("value for") => {
            while cursor.take().is_some() && cursor.eat(".") {}
            Some(&["NULL"])
        }
        // pg_dump's `OPERATOR(public.=)`.
        b"operator" if cursor.has_at(2, ".") && cursor.has_at(4, ")") => cursor.group().map(|_| &["="][..]),
        b"raise" => cursor.group().map(|_| &["NULL"][..]),
        b"sqlc" if cursor.eat(". embed") => cursor.group().map(|_| &[HOLE][..]),
        b"sqlc" if cursor.eat(".") => cursor.take().and_then(|_| cursor.group()).map(|_| &["NULL"][..]),
        b"exclude" if ["current row", "group", "ties", "no others"].iter().any(|rows| cursor.eat(rows)) => Some(&[]),
        b"unique" if after("select") && !cursor.at("from as , . )") => Some(&["DISTINCT"]),
        b"distinct" if after("by") => Some(&[]),
        b"ignore" | b"respect" if cursor.eat("nulls") => Some(&[]),
        b"similar" if !cursor.at("to") && ends_operand(out) && cursor.has("escape") => Some(&["FROM"]),
        b"escape" if out.iter().rev().nth(1).is_some_and(|token| token.is("from")) => Some(&["FOR"]),
        b"on"
            if cursor.at("conflict")
                && out.iter().any(|token| token.is("conflict"))
                && cursor.eat("conflict do nothing") =>
        {
            Some(&[])
        }
        // sqlparser takes the `ON` after a list of values for an alias of the last.
        b"on" if cursor.at("conflict") && ends_in_bare_select(out) => Some(&["WHERE", "TRUE", "ON"]),
        b"from"
            if (out.is_empty() || after("( union all"))
                && !matches!(out, [.., before, _] if before.is("as"))
                && !Cursor::new({ *cursor }.until(") union")).has("select")
                && !is_call(out) =>
        {
            Some(&["SELECT", "*", "FROM"])
        }
        b"asof" if cursor.at("join left inner") => Some(&[]),
        b"positional" if cursor.at("join") => Some(&["CROSS"]),
        b"using" if cursor.eat("sample") => {
            cursor.until("where group order limit union )");
            Some(&[])
        }
        b"variadic" | b"symmetric" | b"asymmetric" => Some(&[]),
        b"indexed" if cursor.eat("by") => cursor.take().map(|_| &[][..]),
        b"not" if cursor.eat("indexed") => Some(&[]),
        b"current" if after("where") && cursor.eat("of") => cursor.take().map(|_| &["TRUE"][..]),
        b"for" if cursor.eat("no key update") || cursor.eat("key share") => Some(&["FOR", "UPDATE"]),
        b"of" if after("update share") => {
            cursor.until("nowait skip limit for )");
            Some(&[])
        }
        b"table" if out.is_empty() || after("( union all except intersect )") && !cursor.at("(") => {
            Some(&["SELECT", "*", "FROM"])
        }
        b"rows" if after("from join lateral ,") && cursor.eat("from") => {
            cursor.group().map(|_| &["rows_from", "(", ")"][..])
        }
        // `f() AS (a int)` has no alias, which sqlparser needs.
        b"as" if after(")") && cursor.at("(") && is_column_list(cursor.rest) => Some(&["AS", "record"]),
        b"using" if cursor.at("< >") => cursor.take().map(|_| &[][..]),
        b"with" if cursor.eat("no data") || cursor.rest.len() == 1 && cursor.eat("data") => Some(&[]),
        b"with"
            if cursor.eat("check option")
                || cursor.eat("local check option")
                || cursor.eat("cascaded check option") =>
        {
            Some(&[])
        }
        b"with" if cursor.eat("no schema binding") || cursor.eat("read only") => Some(&[]),
        b"xmlelement" | b"xmlforest" | b"xmlparse" | b"xmlserialize" | b"xmlexists" | b"normalize" => {
            cursor.group().map(|_| &[HOLE][..])
        }
        _ => None,
    }
}

/// Whether `out` ends in the opening parenthesis of a call, as in `trim(FROM x)`.
fn is_call(out: &[Token]) -> bool {
    matches!(out, [.., name, open] if open.is("(") && name.is("trim"))
}

fn in_insert_columns(out: &[Token]) -> bool {
    let open = out.iter().rposition(|token| !token.is_name() && !token.is(","));
    open.is_some_and(|open| {
        out[open].is("(")
            && !out[..open].last().is_some_and(|word| word.is("values"))
            && ends_insert_target(&out[..open])
            && !out[open..].iter().any(|word| word.is("select"))
    })
}

/// The rewrites that move tokens. `None` if none starts at `token`.
fn reorder<'a>(token: Token<'a>, cursor: &mut Cursor<'_, 'a>, out: &mut Vec<Token<'a>>) -> Option<()> {
    let words = |words: &[&'static str]| words.iter().map(|word| token.beside(word)).collect::<Vec<_>>();
    let mut ahead = *cursor;
    let replacement = if token.is("[") && !ends_operand(out) && Cursor::new({ ahead }.until("]")).has("for") {
        // DuckDB's `[value FOR name IN list IF test]`.
        let value = simplify(ahead.until("for"));
        let (name, list) = (ahead.until("in").get(1..)?, simplify(ahead.until("if ]").get(1..)?));
        let test = if ahead.eat("if") { [words(&[","]), simplify(ahead.until("]"))].concat() } else { Vec::new() };
        ahead.take();
        [
            words(&["list_transform", "("]),
            list,
            words(&[",", "("]),
            name.to_vec(),
            words(&[")", "->", "("]),
            value,
            test,
            words(&[")", ")"]),
        ]
        .concat()
    } else if token.is_any("pivot unpivot") && out.last().is_none_or(|last| last.is_any("( )")) {
        pivot_statement(token, &mut ahead)?
    } else if token.is_name()
        && out.last()?.is_any("select ,")
        && ahead.eat(":")
        && ahead.peek()?.at > token.end() + 1
        && !out.iter().any(|open| open.is_any("{ [ lambda"))
    {
        // DuckDB's `alias: value`.
        [simplify(ahead.until(", from where )")), words(&["AS"]), vec![token]].concat()
    } else if token.is_any("search cycle")
        && out.last()?.is(")")
        && (ahead.eat("depth first")
            || ahead.eat("breadth first")
            || token.is("cycle") && out[0].is("with") && ahead.has("using"))
    {
        // These add columns to a recursive CTE, as a second CTE of its name would.
        let name = cte_name(out)?;
        let clause = ahead.until("select insert update delete");
        let added = clause
            .windows(2)
            .filter(|pair| pair[0].is_any("set using"))
            .flat_map(|pair| [words(&[",", "NULL", "AS"]), vec![pair[1]]].concat());
        let next = clause
            .windows(3)
            .position(|three| three[0].is(",") && three[2].is_any("as ("))
            .map_or(&[][..], |comma| &clause[comma..]);
        [
            words(&[","]),
            vec![name],
            words(&["AS", "(", "SELECT", "*"]),
            added.collect(),
            words(&["FROM"]),
            vec![name],
            words(&[")"]),
            simplify(next),
        ]
        .concat()
    } else {
        return None;
    };
    out.extend(replacement);
    *cursor = ahead;
    Some(())
}

/// DuckDB's `PIVOT t ON a USING sum(b) GROUP BY c` becomes `SELECT c, columns(a, sum(b)) FROM t`. That names the same
/// columns, and its output is as open. UNPIVOT goes the same way.
fn pivot_statement<'a>(keyword: Token<'a>, cursor: &mut Cursor<'_, 'a>) -> Option<Vec<Token<'a>>> {
    const CLAUSES: &str = "on using group into order limit )";
    let words = |words: &[&'static str]| words.iter().map(|word| keyword.beside(word)).collect::<Vec<_>>();
    // The clause of the same name has an aggregate or a name between its parentheses.
    if cursor.at("include exclude") || cursor.at("(") && !cursor.has_at(1, "select from with values pivot unpivot") {
        return None;
    }
    let source = simplify(cursor.until(CLAUSES));
    let (mut named, mut read) = (Vec::new(), Vec::new());
    while let Some(clause) = cursor.peek().filter(|clause| clause.is_any("on using group into")) {
        cursor.take();
        cursor.eat("by");
        for part in parts(cursor.until(CLAUSES), ",") {
            if clause.is("into") {
                let names = part.iter().filter(|name| name.is_name());
                let names = names.enumerate().filter(|(at, name)| at % 2 == 1 || !name.is_any("name value values"));
                named.extend(names.flat_map(|(_, name)| [words(&["NULL", "AS"]), vec![*name], words(&[","])].concat()));
            } else if clause.is("group") {
                named.extend([simplify(part), words(&[","])].concat());
            } else if !part[0].is("*") {
                read.extend([simplify(Cursor::new(part).until("as in")), words(&[","])].concat());
            }
        }
    }
    if source.is_empty() || named.is_empty() && read.is_empty() {
        return None;
    }
    Some([words(&["SELECT"]), named, words(&["columns", "("]), read, words(&["NULL", ")", "FROM"]), source].concat())
}

/// The name of the CTE whose definition `out` ends in.
fn cte_name<'a>(out: &[Token<'a>]) -> Option<Token<'a>> {
    let mut depth = 0;
    let mut outside = out.iter().rev().filter(|token| {
        depth += i32::from(token.is(")")) - i32::from(token.is("("));
        depth == 0 && token.is_name() && !token.is_any("as not materialized")
    });
    outside.next().copied()
}

fn ends_insert_target(out: &[Token]) -> bool {
    out.iter().rev().take(7).take_while(|token| !token.is_any("( select using")).any(|token| token.is("into"))
}

fn is_column_list(tokens: &[Token]) -> bool {
    matches!(tokens, [_, name, data_type, ..] if name.is_name() && data_type.is_name()
        && !name.is_any("select with values insert update delete table from partition order pivot unpivot"))
}

/// `SET tags[1] = …` assigns to `tags`.
fn assigns_to_element(mut cursor: Cursor, out: &[Token]) -> bool {
    let [.., lead, _] = out else { return false };
    let last_clause = || out.iter().rev().find(|token| token.is_any("set select where from returning values"));
    cursor.until("]");
    lead.is_any("set ,") && cursor.eat("]") && cursor.at("= [") && last_clause().is_some_and(|clause| clause.is("set"))
}

/// sqlparser takes only plain columns in `ON CONFLICT (…)`, so expressions move to the predicate.
fn conflict_target<'a>(cursor: &mut Cursor<'_, 'a>, out: &mut Vec<Token<'a>>) {
    let mut ahead = *cursor;
    let Some(target) = ahead.group().filter(|target| parts(target, ",").any(|part| part.len() > 1)) else { return };
    let at = target[0];
    out.extend(["(", HOLE, ")", "WHERE", "("].map(|word| at.beside(word)));
    out.extend(target);
    out.push(at.beside(")"));
    if ahead.eat("where") {
        out.push(at.beside("AND"));
    }
    *cursor = ahead;
}
