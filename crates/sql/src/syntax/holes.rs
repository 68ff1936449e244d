//! Gives each hole in a query a grammatical role, so that the rest of the query can still be parsed and judged.
//!
//! A hole is read by where it stands: a relation after FROM, an expression after WHERE, more joins after a relation.

use super::lex::{Token, TokenKind};

pub(super) const HOLE: &str = "\u{F8F0}";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Clause {
    /// Where a query may begin.
    Start,
    List,
    From,
    On,
    /// After INSERT INTO.
    Target,
    /// The parentheses of an INSERT's columns.
    Columns,
    Values,
    /// The parentheses of one row of VALUES.
    Row,
    Set,
    Order,
    Other,
}

#[derive(Clone, Copy)]
struct Frame {
    clause: Clause,
    /// The place of the SELECT, UPDATE or DELETE that this clause belongs to.
    owner: Option<usize>,
}

#[derive(Default)]
pub(super) struct Repaired<'a> {
    pub tokens: Vec<Token<'a>>,
    /// Holes that may name columns.
    pub holes: Vec<Token<'a>>,
    /// Holes that may add relations, each with the place of its SELECT, UPDATE or DELETE.
    pub joins: Vec<(usize, Token<'a>)>,
}

const WANTS_OPERAND: &str = "select distinct all from join into update where and or not on by having limit offset set \
    values returning case when then else in is like ilike between as using union except intersect exists any interval \
    lateral only zone with recursive to escape qualify table";
const FOLLOWS_OPERAND: &str = "from where group order having limit offset fetch for union except intersect join left \
    right inner full cross natural on using and or as asc desc nulls returning set values when then else end is in like \
    ilike between window qualify do over filter into with select insert update delete";

/// Whether the last of `tokens` ends an operand, so that an operator or a new clause comes next.
pub(super) fn ends_operand(tokens: &[Token]) -> bool {
    match tokens {
        [] => false,
        // A star where an operand is wanted is a wildcard.
        [before @ .., last] if last.is("*") => {
            before.last().is_some_and(|token| token.is_any("select distinct returning , . ("))
        }
        [.., last] if last.kind == TokenKind::Symbol => last.is_any(") ] }"),
        [.., dot, _] if dot.is(".") => true,
        [.., last] => !last.is_any(WANTS_OPERAND),
    }
}

fn starts_operand(token: Option<&Token>) -> bool {
    token.is_some_and(|token| match token.kind {
        TokenKind::Symbol => token.is("("),
        TokenKind::Template => !token.is_fragment(),
        _ => !token.is_any(FOLLOWS_OPERAND),
    })
}

pub(super) fn repair<'a>(tokens: &[Token<'a>]) -> Repaired<'a> {
    if !tokens.iter().any(|token| matches!(token.kind, TokenKind::Template | TokenKind::Parameter)) {
        return Repaired { tokens: tokens.to_vec(), ..Repaired::default() };
    }
    let mut out = Repaired::default();
    let (mut frame, mut outer) = (Frame { clause: Clause::Start, owner: None }, Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        let previous = out.tokens.last().copied();
        let after = |words: &str| previous.is_some_and(|previous| previous.is_any(words));
        if token.kind == TokenKind::Parameter || token.is_fragment() {
            out.place(*token, &tokens[index + 1..], frame);
            continue;
        }
        if token.is("(") {
            outer.push(frame);
            frame = match frame.clause {
                Clause::From if after("from join lateral using , (") => frame,
                Clause::Target => Frame { clause: Clause::Columns, owner: None },
                Clause::Values => Frame { clause: Clause::Row, owner: None },
                _ if after("exists as materialized") || frame.clause == Clause::Start && !ends_operand(&out.tokens) => {
                    Frame { clause: Clause::Start, owner: None }
                }
                _ => Frame { clause: Clause::Other, owner: None },
            };
        } else if token.is(")") {
            frame = outer.pop().unwrap_or(frame);
        } else if token.is(",") && frame.clause == Clause::On {
            frame.clause = Clause::From;
        } else if token.kind == TokenKind::Word && !after(". as") || token.is("select") {
            frame = enter(frame, token, after("distinct"), after("for do key"));
        }
        out.tokens.push(*token);
    }
    out
}

fn enter(frame: Frame, word: &Token, after_distinct: bool, within_clause: bool) -> Frame {
    let own = |clause| Frame { clause, owner: Some(word.at) };
    let clause = match word.text.to_ascii_lowercase().as_str() {
        "select" => return own(Clause::List),
        "update" | "delete" if !within_clause => return own(Clause::From),
        "insert" | "replace" if frame.clause == Clause::Start => return own(Clause::Target),
        "from" if frame.owner.is_some() && !after_distinct => Clause::From,
        "join" => Clause::From,
        "on" if frame.clause == Clause::From => Clause::On,
        "values" => Clause::Values,
        "set" => Clause::Set,
        "returning" => Clause::List,
        "order" => Clause::Order,
        "union" | "except" | "intersect" => Clause::Start,
        "where" | "group" | "having" | "limit" | "offset" | "window" | "conflict" | "for" => Clause::Other,
        _ => frame.clause,
    };
    Frame { clause, ..frame }
}

impl<'a> Repaired<'a> {
    fn emit(&mut self, at: Token<'a>, words: &[&'static str]) {
        self.tokens.extend(words.iter().map(|word| at.beside(word)));
    }

    fn place(&mut self, hole: Token<'a>, following: &[Token<'a>], frame: Frame) {
        let next = following.first();
        let before = |words: &str| next.is_some_and(|next| next.is_any(words));
        let previous = self.tokens.last().copied();
        let after = |words: &str| previous.is_some_and(|previous| previous.is_any(words));
        let query = ["SELECT", "*", "FROM", HOLE];
        if before(".") || after(".") {
            return self.emit(hole, &[HOLE]);
        }
        // More branches of a CASE.
        if before("when else end") && (after("case") || ends_operand(&self.tokens)) {
            self.holes.push(hole);
            return self.emit(hole, &["WHEN", "NULL", "THEN", "NULL"]);
        }
        // T-SQL's `SELECT TOP 1 @a = b`.
        let is_assigned = hole.text.starts_with('@') && frame.clause == Clause::List && before("=");
        if hole.kind == TokenKind::Parameter && (after("date time timestamp output") || is_assigned) {
            return self.tokens.push(hole);
        }
        if after("first next") && before("row rows") {
            // The count may be left out.
            return;
        }
        if ends_operand(&self.tokens) {
            return self.place_after_operand(hole, next, frame);
        }
        match frame.clause {
            Clause::Start if before("select with insert update delete merge") => {
                if after("with recursive ,") {
                    self.tokens.pop();
                }
            }
            Clause::Start if !before("as") => self.emit(hole, &query),
            Clause::From if after("(") && before(")") => self.emit(hole, &query),
            Clause::Start | Clause::From | Clause::Target | Clause::Columns => self.emit(hole, &[HOLE]),
            Clause::Values => self.emit(hole, &["(", HOLE, ")"]),
            _ if after("in") => self.emit(hole, &["(", HOLE, ")"]),
            Clause::Set if after("set ,") => {
                self.holes.push(hole);
                if !starts_operand(next) {
                    self.emit(hole, if before("=") { &[HOLE] } else { &[HOLE, "=", "NULL"] });
                }
            }
            _ if hole.kind == TokenKind::Parameter => self.tokens.push(hole),
            _ => {
                let in_list = frame.clause == Clause::List && after("select distinct returning ,");
                let starts_condition =
                    after("where and or not on by having when ,") || after("(") && frame.clause != Clause::Row;
                let in_values =
                    frame.clause == Clause::Row || self.tokens.iter().rev().nth(1).is_some_and(|token| token.is("in"));
                if in_list || starts_condition && !in_values {
                    self.holes.push(hole);
                }
                let aliased = following.get(1).is_none_or(|token| token.is_any(", from )"));
                let is_star =
                    before("*") && following.get(1).is_some_and(|token| token.is_any(", from except exclude replace"));
                if in_list && (starts_operand(next) && !aliased || is_star) {
                    self.emit(hole, &[HOLE, ","]);
                } else if in_list || !starts_condition || !starts_operand(next) || before("(") {
                    self.emit(hole, &[HOLE]);
                }
            }
        }
    }

    fn place_after_operand(&mut self, hole: Token<'a>, next: Option<&Token<'a>>, frame: Frame) {
        let before = |words: &str| next.is_some_and(|next| next.is_any(words));
        let operator = starts_operand(next) && !matches!(frame.clause, Clause::Start | Clause::From | Clause::Target);
        if operator && !(hole.text != "?" && matches!(frame.clause, Clause::List | Clause::Columns | Clause::Row)) {
            return self.emit(hole, &["="]);
        }
        match frame.clause {
            Clause::Start | Clause::Target if before("select with ( insert update delete") => {}
            Clause::Target if before("values") => self.emit(hole, &["(", HOLE, ")"]),
            Clause::Start | Clause::Target => return self.emit(hole, &["SELECT", "*", "FROM", HOLE]),
            Clause::List | Clause::Columns | Clause::Row => {
                self.emit(hole, if operator { &[",", HOLE, ","] } else { &[",", HOLE] });
            }
            Clause::From | Clause::On | Clause::Set => {
                self.joins.extend(frame.owner.map(|owner| (owner, hole)));
                if frame.clause == Clause::From && starts_operand(next) {
                    self.emit(hole, &["JOIN"]);
                }
            }
            // ASC or DESC.
            Clause::Order => return,
            Clause::Values | Clause::Other => {}
        }
        self.holes.push(hole);
    }
}

/// A definition takes no bound values, so a `:name` that is a whole item of its select list is a variable of psql,
/// which may hold any text.
pub(super) fn for_variables<'t, 'a>(tokens: &'t [Token<'a>]) -> std::borrow::Cow<'t, [Token<'a>]> {
    let mut changed = std::borrow::Cow::Borrowed(tokens);
    let (mut depth, mut lists) = (0usize, Vec::new());
    for (index, three) in tokens.windows(3).enumerate() {
        let [before, token, after] = three else { continue };
        depth = (depth + usize::from(before.is("("))).saturating_sub(usize::from(before.is(")")));
        lists.extend(before.is("select").then_some(depth));
        lists.pop_if(|list| *list > depth || *list == depth && before.is("from"));
        let is_variable = token.kind == TokenKind::Parameter
            && token.text.strip_prefix(':').is_some_and(|name| !name.starts_with(['\'', '"']));
        if is_variable && lists.last() == Some(&depth) && before.is_any("select distinct ,") && after.is_any("from ,") {
            changed.to_mut()[index + 1] = token.beside(HOLE);
        }
    }
    changed
}
