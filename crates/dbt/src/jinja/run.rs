//! Runs statements and macros.

use std::rc::Rc;
use std::sync::Arc;

use seamcheck_model::{FileId, Hole, Name, Span, Text};

use super::ir::{Argument, Expr, Kind, Loop, Macro, Stmt, Template};
use super::value::{Arguments, Value, Variables};
use super::world::{Subject, World};

/// The file of text that is in none of the estate's: a built-in macro, or a string that is rendered in its turn.
pub(crate) const NOWHERE: FileId = FileId(u32::MAX);
/// For one rendering. A step is an expression, an item of a list, or 16 bytes of text.
const MOST_STEPS: usize = 2_000_000;
const MOST_CALL_DEPTH: usize = 64;
/// How many macros deep a call of `config` is looked for.
const CONFIG_DEPTH: usize = 2;

pub(crate) enum Stop {
    Return(Value),
    Break,
    Continue,
    /// The template refuses to be rendered so.
    Raised,
    Exhausted,
}

pub(crate) type Flow<T> = Result<T, Stop>;

/// What a template sees beyond its own variables.
pub(crate) trait Host {
    /// A name, or a dotted one that starts with a [`Value::Builtin`], as it is seen from `at`.
    fn lookup(&self, name: &str, at: Span) -> Option<Value>;

    /// `None` for a function whose result cannot be told.
    fn call(&self, run: &mut Run, name: &str, arguments: &Arguments, at: Span) -> Flow<Option<Value>>;
}

pub(crate) struct Run<'h> {
    pub(super) host: &'h dyn Host,
    pub world: World,
    /// The file that is being rendered, and the last of its tags that was reached.
    pub anchor: Span,
    /// Only calls of `config` are wanted.
    pub only_configures: bool,
    /// A call was not followed, so it may have had the warehouse do anything.
    pub has_skipped: bool,
    pub(super) variables: Variables,
    /// Where the innermost scope starts in `variables`.
    scope: usize,
    steps: usize,
    depth: usize,
    /// Set inside a loop over something unknown, whose body may run any number of times.
    pub(super) speculating: Option<Span>,
    may_have_returned: bool,
}

impl<'h> Run<'h> {
    pub fn new(host: &'h dyn Host, world: World, anchor: Span) -> Run<'h> {
        Run {
            host,
            world,
            anchor,
            only_configures: false,
            has_skipped: false,
            variables: Vec::new(),
            scope: 0,
            steps: 0,
            depth: 0,
            speculating: None,
            may_have_returned: false,
        }
    }

    pub fn spend(&mut self, steps: usize) -> Flow<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MOST_STEPS { Err(Stop::Exhausted) } else { Ok(()) }
    }

    /// Whether some run of dbt is sure to be able to get here.
    pub fn is_certain(&self) -> bool {
        self.speculating.is_none() && self.world.is_certain()
    }

    pub fn decide(&mut self, subject: &Subject, equals: Option<Name>, at: Span) -> bool {
        self.speculating.is_some() || self.world.decide(subject, equals, at)
    }

    pub fn is_true(&mut self, value: &Value, at: Span) -> bool {
        match value {
            Value::Unknown(subject) => self.decide(subject, None, at),
            _ => value.truth().unwrap_or_else(|| self.decide(&Subject::Place(at), None, at)),
        }
    }

    pub fn capture(&mut self, body: &[Stmt]) -> Flow<Text> {
        let mut out = Text::default();
        self.scoped(|run| run.body(body, &mut out))?;
        Ok(out)
    }

    /// A string that has Jinja in it, as dbt renders one from YAML: a lone expression keeps its type.
    pub fn render_string(&mut self, source: &str, at: Span) -> Flow<Value> {
        self.spend(source.len())?;
        let Ok(template) = Template::parse(NOWHERE, source.trim()) else { return Ok(Value::unknown(at)) };
        self.called(Vec::new(), |run| match &template.body[..] {
            [Stmt::Emit(expr, _)] => run.eval(expr),
            body => Ok(run.capture(body)?.into()),
        })
    }

    fn scoped<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, self.variables.len());
        let result = run(self);
        self.variables.truncate(self.scope);
        self.scope = outer;
        result
    }

    fn body(&mut self, body: &[Stmt], out: &mut Text) -> Flow<()> {
        body.iter().try_for_each(|statement| self.statement(statement, out))
    }

    fn statement(&mut self, statement: &Stmt, out: &mut Text) -> Flow<()> {
        let skips = self.only_configures && self.depth == 0;
        match statement {
            Stmt::Raw(_) | Stmt::For(_) if skips => {}
            Stmt::Emit(expr, _) if skips && !self.configures(expr, CONFIG_DEPTH) => {}
            Stmt::Raw(text) => {
                self.spend(text.as_str().len() / 16)?;
                out.append(text);
            }
            Stmt::Emit(expr, tag) => {
                self.reach(*tag);
                let text = self.eval(expr)?.printed(expr.span);
                self.spend(text.as_str().len() / 16)?;
                out.append(&if tag.file == self.anchor.file { placed(&text, *tag) } else { text });
            }
            Stmt::Do(expr) => {
                self.reach(expr.span);
                self.eval(expr)?;
            }
            Stmt::If(test, then, otherwise) => {
                let value = self.eval(test)?;
                let holds = self.is_true(&value, test.span);
                let result = self.body(if holds { then } else { otherwise }, out);
                if self.speculating.is_none() {
                    return result;
                }
                // The test may have gone the other way, and that side may change something too.
                self.perhaps(result)?;
                let result = self.capture(if holds { otherwise } else { then });
                self.perhaps(result.map(drop))?;
            }
            Stmt::For(each) => self.each(each, out)?,
            Stmt::Set(target, value) => {
                self.reach(target.span);
                let value = self.eval(value)?;
                self.assign(target, value)?;
            }
            Stmt::Scope(body) | Stmt::Block(_, _, body) => self.scoped(|run| run.body(body, out))?,
            Stmt::Macro(definition) => {
                let value = self.closure(definition);
                self.variables.push((definition.name.clone(), value));
            }
            Stmt::Break => return Err(Stop::Break),
            Stmt::Continue => return Err(Stop::Continue),
        }
        Ok(())
    }

    fn reach(&mut self, at: Span) {
        if at.file == self.anchor.file {
            self.anchor = at;
        }
    }

    fn configures(&mut self, expr: &Expr, depth: usize) -> bool {
        let Kind::Call(callee, arguments) = &expr.kind else { return false };
        match (self.eval(callee), &arguments[..]) {
            (Ok(Value::Builtin(name)), [Argument::Plain(result)]) if name == "return" => self.configures(result, depth),
            (Ok(Value::Builtin(name)), _) => name == "config" || name == "config.set",
            (Ok(Value::Macro(definition, _)), _) => {
                definition.mentions.config || depth > 0 && self.any_configures(&definition.body, depth - 1)
            }
            _ => false,
        }
    }

    fn any_configures(&mut self, body: &[Stmt], depth: usize) -> bool {
        body.iter().any(|statement| match statement {
            Stmt::Emit(expr, _) | Stmt::Do(expr) => self.configures(expr, depth),
            Stmt::If(_, then, otherwise) => self.any_configures(then, depth) || self.any_configures(otherwise, depth),
            _ => false,
        })
    }

    /// What a call that is not followed gives.
    pub fn skip(&mut self, arguments: &Arguments, at: Span) -> Value {
        self.has_skipped = true;
        arguments.forget(at);
        Value::unknown(at)
    }

    /// Goes on after something that may not have been reached.
    pub(super) fn perhaps(&mut self, result: Flow<()>) -> Flow<()> {
        self.may_have_returned |= matches!(result, Err(Stop::Return(_)));
        result.or_else(|stop| if matches!(stop, Stop::Exhausted) { Err(stop) } else { Ok(()) })
    }

    fn assign(&mut self, target: &Expr, value: Value) -> Flow<()> {
        match &target.kind {
            Kind::Variable(name) => {
                // Either side of a test may have set it.
                let is_repeat =
                    self.speculating.is_some() && self.variables[self.scope..].iter().any(|(own, _)| own == name);
                let value = if is_repeat { Value::unknown(target.span) } else { value };
                match self.variables[self.scope..].iter_mut().rfind(|(own, _)| own == name) {
                    Some((_, own)) => *own = value,
                    None => self.variables.push((name.clone(), value)),
                }
            }
            Kind::List(targets) | Kind::Tuple(targets) => {
                let values = value.items().filter(|values| values.len() == targets.len());
                for (index, target) in targets.iter().enumerate() {
                    self.assign(
                        target,
                        values.as_ref().map_or(Value::unknown(target.span), |values| values[index].clone()),
                    )?;
                }
            }
            Kind::Attribute(namespace, name) => {
                if let Value::Dict(dict) = self.eval(namespace)? {
                    dict.insert(
                        Value::text(name, target.span),
                        self.speculating.map_or(value, Value::unknown),
                        target.span,
                    );
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn each(&mut self, each: &Loop, out: &mut Text) -> Flow<()> {
        let at = each.items.span;
        let Some(all) = self.eval(&each.items)?.items() else { return self.each_unknown(each, out) };
        self.spend(all.len())?;
        let mut items = Vec::new();
        for item in all {
            let passes = |run: &mut Self, filter: &Expr| {
                run.assign(&each.target, item.clone())?;
                run.eval(filter).map(|value| run.is_true(&value, filter.span))
            };
            if each.filter.as_ref().map_or(Ok(true), |filter| self.scoped(|run| passes(run, filter)))? {
                items.push(item);
            }
        }
        for index in 0..items.len() {
            match self.turn(each, &items, index, at, out) {
                Err(Stop::Break) => break,
                Err(Stop::Continue) => {}
                result => result?,
            }
        }
        if items.is_empty() { self.body(&each.otherwise, out) } else { Ok(()) }
    }

    fn turn(&mut self, each: &Loop, items: &[Value], index: usize, at: Span, out: &mut Text) -> Flow<()> {
        self.spend(8)?;
        let (count, number) = (items.len(), |number: usize| Value::Integer(number as f64));
        let neighbour =
            |index: Option<usize>| index.and_then(|index| items.get(index)).cloned().unwrap_or(Value::Undefined);
        let state = [
            ("index", number(index + 1)),
            ("index0", number(index)),
            ("revindex", number(count - index)),
            ("revindex0", number(count - index - 1)),
            ("length", number(count)),
            ("previtem", neighbour(index.checked_sub(1))),
            ("nextitem", neighbour(Some(index + 1))),
            ("first", Value::Bool(index == 0)),
            ("last", Value::Bool(index + 1 == count)),
        ];
        self.scoped(|run| {
            run.variables.push(("loop".into(), Value::record(state, at)));
            run.assign(&each.target, items[index].clone())?;
            run.body(&each.body, out)
        })
    }

    /// One turn shows what the loop changes, and what kind of thing it prints.
    fn each_unknown(&mut self, each: &Loop, out: &mut Text) -> Flow<()> {
        let (at, mut once) = (each.items.span, Text::default());
        let outer = self.speculating.replace(at);
        let result = self.turn(each, &[Value::unknown(at)], 0, at, &mut once);
        let otherwise = self.capture(&each.otherwise).map(drop);
        self.speculating = outer;
        self.perhaps(result)?;
        self.perhaps(otherwise)?;
        let code = once.as_str().lines().map(|line| line.split("--").next().unwrap_or("").trim());
        let code = code.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
        let is_query =
            code.trim_start_matches(['(', ' ']).get(..7).is_some_and(|word| word.eq_ignore_ascii_case("select "));
        if !code.is_empty() {
            let comma = |has_one: bool| if has_one { " , " } else { " " };
            let hole = Hole::Any.as_char();

            let text = if is_query {
                format!(" SELECT * FROM {hole} ")
            } else {
                format!("{}{hole}{}", comma(code.starts_with(',')), comma(code.ends_with(',')))
            };
            out.push(&text, at);
        }
        Ok(())
    }

    pub(super) fn closure(&self, definition: &Arc<Macro>) -> Value {
        Value::Macro(definition.clone(), Some(Rc::new(self.variables.clone())))
    }

    /// Runs something that sees only these variables, and that may `return`.
    fn called(&mut self, variables: Variables, run: impl FnOnce(&mut Self) -> Flow<Value>) -> Flow<Value> {
        if self.depth >= MOST_CALL_DEPTH {
            return Err(Stop::Exhausted);
        }
        self.spend(variables.len())?;
        let outer = (
            std::mem::replace(&mut self.variables, variables),
            std::mem::take(&mut self.scope),
            std::mem::take(&mut self.may_have_returned),
        );
        self.depth += 1;
        let result = seamcheck_model::with_stack(|| run(self));
        self.depth -= 1;
        let is_unsure = self.may_have_returned;
        (self.variables, self.scope, self.may_have_returned) = outer;
        match result {
            Ok(_) | Err(Stop::Return(_) | Stop::Raised) if is_unsure => Ok(Value::unknown(self.anchor)),
            Err(Stop::Return(value)) => Ok(value),
            result => result,
        }
    }

    pub fn call(&mut self, callee: &Value, arguments: Arguments, at: Span) -> Flow<Value> {
        let (definition, around) = match callee {
            Value::Macro(definition, around) if takes(definition, &arguments) => (definition, around),
            Value::Builtin(name) => {
                let host = self.host;
                return Ok(host.call(self, name, &arguments, at)?.unwrap_or(Value::unknown(at)));
            }
            _ => return Ok(self.skip(&arguments, at)),
        };
        let mut variables = around.as_deref().cloned().unwrap_or_default();
        variables.extend(around.is_some().then(|| (definition.name.clone(), callee.clone())));
        self.called(variables, |run| {
            for (index, (name, default)) in definition.parameters.iter().enumerate() {
                let value = match (arguments.get(index, name), default) {
                    (Some(value), _) => value.clone(),
                    (None, Some(default)) => run.eval(default)?,
                    (None, None) => Value::Undefined,
                };
                run.variables.push((name.clone(), value));
            }
            let Arguments { plain, mut named, .. } = arguments;
            named.retain(|(name, _)| definition.parameters.iter().all(|(own, _)| own != name));
            run.variables.extend(named.extract_if(.., |(name, _)| name == "caller"));
            run.variables.push(("varargs".into(), Value::list(plain.into_iter().skip(definition.parameters.len()))));
            run.variables.push((
                "kwargs".into(),
                Value::dict(named.into_iter().map(|(name, value)| (Value::text(&name, at), value))),
            ));
            Ok(run.capture(&definition.body)?.into())
        })
    }
}

/// Jinja refuses a call with other arguments. For a built-in macro, they are options of the real one that it lacks.
fn takes(definition: &Macro, arguments: &Arguments) -> bool {
    let is_parameter = |name: &Name| name == "caller" || definition.parameters.iter().any(|(own, _)| own == name);
    !arguments.is_partial
        && (definition.mentions.varargs || arguments.plain.len() <= definition.parameters.len())
        && (definition.mentions.kwargs || arguments.named.iter().all(|(name, _)| is_parameter(name)))
}

/// Puts what a tag prints at that tag, but for its own arguments and for SQL that is written out elsewhere in its file.
pub(crate) fn placed(text: &Text, tag: Span) -> Text {
    let is_prose = std::cell::Cell::new(false);
    let at_tag = text.relocated(|piece, span| {
        is_prose.set(
            is_prose.get()
                || span.file == tag.file && !tag.contains(span) && piece.trim().contains(char::is_whitespace),
        );
        if tag.contains(span) { span } else { tag }
    });
    if is_prose.get() { text.relocated(|_, span| if span.file == tag.file { span } else { tag }) } else { at_tag }
}
