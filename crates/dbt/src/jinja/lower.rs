//! From minijinja's tree, which borrows the text, to our own.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::machinery::{self, ast};
use seamcheck_model::{FileId, Name, Problem, Span, Text};

use super::expr::goes_on_with_name;
use super::ir::{Argument, Expr, Kind, Loop, Macro, Mentions, Operator, Stmt, Template};
use super::tags::{self, BACKSLASH, Rewritten};

impl Template {
    pub fn parse(file: FileId, source: &str) -> Result<Template, Problem> {
        let rewritten = tags::rewrite(source);
        let parsed = machinery::parse(&rewritten.text, "", Default::default()).map_err(|error| {
            let line = source.split_inclusive('\n').take(error.line().unwrap_or(1).saturating_sub(1));
            let at = error.range().map_or_else(|| line.map(str::len).sum(), |range| range.start);
            let at = source.floor_char_boundary(at);
            let message = format!("this Jinja does not parse: {}", error.detail().unwrap_or("it is malformed"));
            Problem { span: Span::new(file, at..at), message, internal: false }
        })?;
        let lowering = Lowering { file, source: &rewritten, mentions: Cell::default() };
        let body = if let ast::Stmt::Template(whole) = &parsed { lowering.body(&whole.children) } else { Vec::new() };
        Ok(Template { body, materializations: rewritten.materializations, parsed_again: None })
    }
}

struct Lowering<'a> {
    file: FileId,
    source: &'a Rewritten,
    mentions: Cell<Mentions>,
}

impl Lowering<'_> {
    fn span(&self, theirs: machinery::Span) -> Span {
        Span { file: self.file, start: theirs.start_offset, end: theirs.end_offset.max(theirs.start_offset) }
    }

    fn body(&self, statements: &[ast::Stmt]) -> Vec<Stmt> {
        let mut body = Vec::with_capacity(statements.len());
        for statement in statements.iter().filter_map(|statement| self.statement(statement)) {
            if let (Some(Stmt::Emit(before, _)), Stmt::Raw(text)) = (body.last_mut(), &statement)
                && goes_on_with_name(text)
            {
                let kind = std::mem::replace(&mut before.kind, Kind::Unknown);
                before.kind = Kind::Stem(Box::new(Expr { kind, span: before.span }));
            }
            body.push(statement);
        }
        body
    }

    fn statement(&self, statement: &ast::Stmt) -> Option<Stmt> {
        let at = |kind: Kind, span: machinery::Span| Expr { kind, span: self.span(span) };
        Some(match statement {
            ast::Stmt::EmitRaw(raw) => {
                let start = (raw.raw.as_ptr() as usize).checked_sub(self.source.text.as_ptr() as usize);
                let start = start.filter(|start| *start <= self.source.text.len());
                let span =
                    start.map_or(self.span(raw.span()), |start| Span::new(self.file, start..start + raw.raw.len()));
                Stmt::Raw(Text::new(raw.raw, span))
            }
            ast::Stmt::EmitExpr(emit) => {
                let (Span { start, end, .. }, text) = (self.span(emit.span()), &self.source.text);
                let start =
                    text.get(..start as usize + 2).and_then(|before| before.rfind("{{")).unwrap_or(start as usize);
                let end =
                    end as usize + text.get(end as usize..).and_then(|rest| rest.find("}}")).map_or(0, |at| at + 2);
                match self.expr(&emit.expr) {
                    expr if self.source.silent.contains(&start) => Stmt::Do(expr),
                    expr => Stmt::Emit(expr, Span::new(self.file, start..end)),
                }
            }
            ast::Stmt::ForLoop(each) => Stmt::For(Box::new(Loop {
                target: self.expr(&each.target),
                items: if each.recursive { at(Kind::Unknown, each.span()) } else { self.expr(&each.iter) },
                filter: each.filter_expr.as_ref().map(|filter| self.expr(filter)),
                body: self.body(&each.body),
                otherwise: self.body(&each.else_body),
            })),
            ast::Stmt::IfCond(test) => {
                Stmt::If(self.expr(&test.expr), self.body(&test.true_body), self.body(&test.false_body))
            }
            ast::Stmt::WithBlock(with) => {
                let sets =
                    with.assignments.iter().map(|(target, value)| Stmt::Set(self.expr(target), self.expr(value)));
                Stmt::Scope(sets.chain(self.body(&with.body)).collect())
            }
            ast::Stmt::Set(set) => Stmt::Set(self.expr(&set.target), self.expr(&set.expr)),
            ast::Stmt::SetBlock(set) => Stmt::Set(
                self.expr(&set.target),
                self.filtered(set.filter.as_ref(), at(Kind::Capture(self.body(&set.body)), set.span())),
            ),
            ast::Stmt::FilterBlock(block) => {
                let value = self.filtered(Some(&block.filter), at(Kind::Capture(self.body(&block.body)), block.span()));
                Stmt::Emit(value, self.span(block.span()))
            }
            ast::Stmt::AutoEscape(block) => Stmt::Scope(self.body(&block.body)),
            ast::Stmt::Block(block) => Stmt::Block(block.name.into(), self.span(block.span()), self.body(&block.body)),
            ast::Stmt::Macro(definition) => Stmt::Macro(self.definition(definition)),
            ast::Stmt::CallBlock(block) => {
                let mut arguments = self.arguments(&block.call.args);
                arguments.push(Argument::Named(
                    "caller".into(),
                    at(Kind::Caller(self.definition(&block.macro_decl)), block.span()),
                ));
                Stmt::Emit(
                    at(Kind::Call(self.boxed(&block.call.expr), arguments), block.span()),
                    self.span(block.span()),
                )
            }
            // A template cannot read files. What an import would define stays unknown.
            ast::Stmt::Include(tag) => Stmt::Emit(at(Kind::Unknown, tag.span()), self.span(tag.span())),
            ast::Stmt::Extends(tag) => Stmt::Emit(at(Kind::Unknown, tag.span()), self.span(tag.span())),
            ast::Stmt::Continue(_) => Stmt::Continue,
            ast::Stmt::Break(_) => Stmt::Break,
            ast::Stmt::Template(_) | ast::Stmt::Import(_) | ast::Stmt::FromImport(_) | ast::Stmt::Do(_) => return None,
        })
    }

    fn definition(&self, theirs: &ast::Spanned<ast::Macro>) -> Arc<Macro> {
        let required = theirs.args.len().saturating_sub(theirs.defaults.len());
        let parameter = |(index, name): (usize, &ast::Expr)| {
            let name = if let ast::Expr::Var(variable) = name { variable.id.into() } else { Name::default() };
            (name, index.checked_sub(required).map(|index| self.expr(&theirs.defaults[index])))
        };
        let parameters = theirs.args.iter().enumerate().map(parameter).collect();
        let outer = self.mentions.take();
        let (body, mentions) = (self.body(&theirs.body), self.mentions.get());
        // The body of a `call` block is a macro too, and what it mentions counts for the one around it.
        self.mentions.set(Mentions {
            config: outer.config || mentions.config,
            varargs: outer.varargs || mentions.varargs,
            kwargs: outer.kwargs || mentions.kwargs,
        });
        Arc::new(Macro { name: theirs.name.into(), parameters, body, mentions })
    }

    /// A chain of filters that has no subject of its own, applied to `subject`.
    fn filtered(&self, chain: Option<&ast::Expr>, subject: Expr) -> Expr {
        let Some(ast::Expr::Filter(filter)) = chain else { return subject };
        let subject = Box::new(self.filtered(filter.expr.as_ref(), subject));
        Expr { span: subject.span, kind: Kind::Filter(filter.name.into(), subject, self.arguments(&filter.args)) }
    }

    fn arguments(&self, arguments: &[ast::CallArg]) -> Vec<Argument> {
        let lower = |argument: &ast::CallArg| match argument {
            ast::CallArg::Pos(value) => Argument::Plain(self.expr(value)),
            ast::CallArg::Kwarg(name, value) => Argument::Named((*name).into(), self.expr(value)),
            ast::CallArg::PosSplat(value) | ast::CallArg::KwargSplat(value) => Argument::Spread(self.expr(value)),
        };
        arguments.iter().map(lower).collect()
    }

    fn boxed(&self, expr: &ast::Expr) -> Box<Expr> {
        Box::new(self.expr(expr))
    }

    fn expr(&self, expr: &ast::Expr) -> Expr {
        let span = self.span(expr.span());
        let list = |items: &[ast::Expr]| items.iter().map(|item| self.expr(item)).collect();
        let kind = match expr {
            ast::Expr::Var(variable) => {
                let Mentions { config, varargs, kwargs } = self.mentions.get();
                self.mentions.set(Mentions {
                    config: config || variable.id == "config",
                    varargs: varargs || variable.id == "varargs",
                    kwargs: kwargs || variable.id == "kwargs",
                });
                Kind::Variable(variable.id.into())
            }
            ast::Expr::Const(constant) => self.constant(&constant.value, span),
            ast::Expr::Slice(slice) => {
                let bound = |bound: &Option<ast::Expr>| {
                    bound.as_ref().map_or(Expr { kind: Kind::None, span }, |bound| self.expr(bound))
                };
                Kind::Slice(Box::new([
                    self.expr(&slice.expr),
                    bound(&slice.start),
                    bound(&slice.stop),
                    bound(&slice.step),
                ]))
            }
            ast::Expr::UnaryOp(unary) => match unary.op {
                ast::UnaryOpKind::Not => Kind::Not(self.boxed(&unary.expr)),
                _ => Kind::Binary(
                    Operator::Subtract,
                    Box::new(Expr { kind: Kind::Integer(0.0), span }),
                    self.boxed(&unary.expr),
                ),
            },
            ast::Expr::BinOp(binary) => self.binary(operator(&binary.op), &binary.left, &binary.right, span),
            ast::Expr::Compare(chain) => {
                let lefts = std::iter::once(&chain.expr).chain(chain.ops.iter().map(|step| &step.expr));
                let steps =
                    lefts.zip(&chain.ops).map(|(left, step)| self.binary(comparison(&step.op), left, &step.expr, span));
                let both = |a, b| {
                    Kind::Binary(Operator::And, Box::new(Expr { kind: a, span }), Box::new(Expr { kind: b, span }))
                };
                steps.reduce(both).unwrap_or(Kind::Unknown)
            }
            ast::Expr::IfExpr(choice) => Kind::Choice(
                self.boxed(&choice.test_expr),
                self.boxed(&choice.true_expr),
                choice.false_expr.as_ref().map(|other| self.boxed(other)),
            ),
            ast::Expr::Filter(filter) => match &filter.expr {
                Some(subject) => Kind::Filter(filter.name.into(), self.boxed(subject), self.arguments(&filter.args)),
                None => Kind::Unknown,
            },
            ast::Expr::Test(test) => Kind::Test(test.name.into(), self.boxed(&test.expr), self.arguments(&test.args)),
            ast::Expr::GetAttr(get) => Kind::Attribute(self.boxed(&get.expr), get.name.into()),
            ast::Expr::GetItem(get) => Kind::Item(self.boxed(&get.expr), self.boxed(&get.subscript_expr)),
            ast::Expr::Call(call) => Kind::Call(self.boxed(&call.expr), self.arguments(&call.args)),
            ast::Expr::List(items) => Kind::List(list(&items.items)),
            ast::Expr::Tuple(items) => Kind::Tuple(list(&items.items)),
            ast::Expr::Map(map) => Kind::Dict(self.entries(map)),
        };
        Expr { kind, span }
    }

    /// A key that is written twice keeps its first position and its last value.
    fn entries(&self, map: &ast::Map) -> Vec<(Expr, Expr)> {
        let (mut entries, mut positions) = (Vec::<(Expr, Expr)>::new(), BTreeMap::new());
        for (key, value) in map.keys.iter().zip(&map.values) {
            let position = match key {
                ast::Expr::Const(constant) if let Some(text) = constant.value.as_str() => {
                    *positions.entry(text).or_insert(entries.len())
                }
                _ => entries.len(),
            };
            match entries.get_mut(position) {
                Some(entry) => entry.1 = self.expr(value),
                None => entries.push((self.expr(key), self.expr(value))),
            }
        }
        entries
    }

    fn binary(
        &self,
        (operator, is_negated): (Operator, bool),
        left: &ast::Expr,
        right: &ast::Expr,
        span: Span,
    ) -> Kind {
        let kind = Kind::Binary(operator, self.boxed(left), self.boxed(right));
        if is_negated { Kind::Not(Box::new(Expr { kind, span })) } else { kind }
    }

    fn constant(&self, value: &minijinja::Value, span: Span) -> Kind {
        use minijinja::value::ValueKind;
        match (value.kind(), value.as_str()) {
            (_, Some(text)) => {
                let inside =
                    Span { start: span.start + 1, end: span.end.saturating_sub(1).max(span.start + 1), ..span };
                Kind::Text(Arc::new(Text::new(&text.replace(BACKSLASH, "\\"), inside)))
            }
            (ValueKind::None, _) => Kind::None,
            (ValueKind::Bool, _) => Kind::Bool(value.is_true()),
            _ if value.is_integer() => value.to_string().parse().map_or(Kind::Unknown, Kind::Integer),
            _ => value.to_string().parse().map_or(Kind::Unknown, Kind::Float),
        }
    }
}

/// With whether its result is negated.
fn operator(theirs: &ast::BinOpKind) -> (Operator, bool) {
    use ast::BinOpKind::*;
    let operator = match theirs {
        Eq | Ne => Operator::Equal,
        Lt | Gte => Operator::Less,
        Gt | Lte => Operator::Greater,
        ScAnd => Operator::And,
        ScOr => Operator::Or,
        Add => Operator::Add,
        Sub => Operator::Subtract,
        Mul => Operator::Multiply,
        Div => Operator::Divide,
        FloorDiv => Operator::FloorDivide,
        Rem => Operator::Remainder,
        Pow => Operator::Power,
        Concat => Operator::Concat,
        In => Operator::In,
    };
    (operator, matches!(theirs, Ne | Gte | Lte))
}

fn comparison(theirs: &ast::CompareOpKind) -> (Operator, bool) {
    use ast::CompareOpKind::*;
    let operator = match theirs {
        Eq | Ne => Operator::Equal,
        Lt | Gte => Operator::Less,
        Gt | Lte => Operator::Greater,
        In | NotIn => Operator::In,
    };
    (operator, matches!(theirs, Ne | Gte | Lte | NotIn))
}
