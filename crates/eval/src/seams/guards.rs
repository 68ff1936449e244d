//! The less direct ways in which a reader finds out about a message before it reads a field.

use seamcheck_model::facts::{OK_KEY, STATUS_KEY};
use seamcheck_model::{Guard, Hole, Name, Step};

use super::received::{Received, ReceivedId};
use crate::Evaluator;
use crate::ir::Comparison;
use crate::machine::arguments::Arguments;
use crate::machine::budget::Bound;
use crate::machine::decisions::{Choice, When, some_kind};
use crate::machine::store::Changes;
use crate::machine::value::Value;

/// What a check of a response's status raises.
const STATUS_ERRORS: [&str; 2] = ["HTTPError", "HTTPStatusError"];

fn size(test: &Guard) -> usize {
    match test {
        Guard::Not(inner) => size(inner),
        Guard::All(tests) => tests.iter().map(size).sum(),
        _ => 1,
    }
}

/// Adds the keys of a message itself that a test asks about.
fn asked(test: &Guard, keys: &mut Vec<Name>) {
    match test {
        Guard::Has(path) | Guard::Truthy(path) if let [Step::Key(key)] = &path[..] => keys.push(key.clone()),
        Guard::Not(inner) => asked(inner, keys),
        Guard::All(tests) => {
            for test in tests {
                asked(test, keys);
            }
        }
        _ => {}
    }
}

impl Evaluator<'_> {
    /// From here on, a message has passed this test.
    pub fn assume(&mut self, source: ReceivedId, test: Guard) {
        let passed = self.decisions.fresh();
        self.decisions.set_guard(passed, source, test);
        self.context.path.push(passed);
    }

    /// In a handler of a `try` whose body went on only with a response that was a success, and made the choices
    /// `tried`. The error that is caught may be that it was not.
    pub fn after_failed_check(&mut self, tried: &[Choice], catches: &[Name]) {
        // The names of modules are among them.
        let mut errors = catches.iter().filter(|name| name.starts_with(char::is_uppercase)).peekable();
        let is_sure = errors.peek().is_some() && errors.all(|error| STATUS_ERRORS.contains(&error.as_str()));
        let is_check = |test: &Guard| matches!(test, Guard::Truthy(path) if *path == [Step::Key(OK_KEY.into())]);
        let guards = tried.iter().filter_map(|choice| self.decisions.guard(choice));
        let checked: Vec<_> = guards.filter(|(_, test)| is_check(test)).cloned().collect();
        for (response, test) in &checked {
            let is_its = is_sure && checked.len() == 1;
            self.assume(*response, if is_its { test.clone().negated() } else { some_kind() });
        }
    }

    /// Goes on from several ways through some code, of which the others left it. A message has taken one of these.
    pub fn go_on_from(&mut self, ways: &[(When, Changes)]) {
        let Some((first, _)) = ways.first() else { return };
        let mut sources: Vec<ReceivedId> =
            first.iter().filter_map(|choice| Some(self.decisions.guard(choice)?.0)).collect();
        sources.sort_unstable();
        sources.dedup();
        for source in sources {
            let about = |choice: &Choice| self.decisions.guard(choice).filter(|(about, _)| *about == source);
            let is_shared = |choice: &&Choice| ways.iter().all(|(when, _)| when.contains(choice));
            let mut passed: Vec<Guard> =
                first.iter().filter(is_shared).filter_map(|one| Some(about(one)?.1.clone())).collect();
            let own = |when: &When| {
                when.iter().filter(|one| !is_shared(one)).filter(|one| about(one).is_some()).copied().collect()
            };
            let mut rests: Vec<When> = ways.iter().map(|(when, _)| own(when)).collect();
            cancel(&mut rests);
            let all = |when: &When| Guard::All(when.iter().filter_map(|one| Some(about(one)?.1.clone())).collect());
            if self.is_message(source) && rests.iter().all(|rest| !rest.is_empty()) {
                let any = Guard::any(rests.iter().map(all));
                passed.push(if Bound::GuardSize.is_passed(size(&any)) { Guard::Opaque } else { any });
            }
            for test in passed {
                self.assume(source, test);
            }
        }
    }

    /// `REQUIRED - message.keys()` and its like, whichever way round.
    pub fn probe(&mut self, left: &Value, right: &Value) -> Option<Value> {
        let (message, keys) = if self.is_message_part(left) { (left, right) } else { (right, left) };
        let (source, path) = self.part_of(message).filter(|(source, _)| self.is_message(*source))?;
        Some(Value::guard(source, Guard::Probes(path, self.members(keys)?)))
    }

    /// `REQUIRED.issubset(message)`, `kind.startswith("order.")` and their like.
    pub fn probe_by_method(&mut self, receiver: &Value, method: &str, arguments: &Arguments) -> Option<Value> {
        let [other] = &arguments.positional[..] else { return None };
        match method {
            "issubset" | "issuperset" | "difference" | "intersection" | "isdisjoint" => self.probe(receiver, other),
            "startswith" | "endswith" if self.is_message_part(receiver) => {
                let (source, path) = self.part_of(receiver)?;
                let (ends, any) =
                    (other.as_key().map(|end| vec![end]).or_else(|| self.members(other))?, Hole::Any.as_char());
                let pattern =
                    |end: &Name| if method == "startswith" { format!("{end}{any}") } else { format!("{any}{end}") };
                Some(Value::guard(source, Guard::OneOf(path, ends.iter().map(|end| pattern(end).into()).collect())))
            }
            _ => None,
        }
    }

    /// `response.status_code < 400`, and the other orders.
    pub fn compare_status(&mut self, left: &Value, comparison: Comparison, right: &Value) -> Option<Value> {
        let (Value::Int(bound), Comparison::Greater | Comparison::Less) = (right, comparison) else { return None };
        let (source, path) = self.part_of(left).filter(|(_, path)| *path == [Step::Key(STATUS_KEY.into())])?;
        let fits = |status: &i64| if comparison == Comparison::Less { status < bound } else { status > bound };
        let statuses = (100..600).filter(fits).map(|status| status.to_string().into());
        Some(Value::guard(source, Guard::OneOf(path, statuses.collect())))
    }

    /// For a list of the messages that got past a test, what it says that the list is empty or not. That is known
    /// only in part: the reader has asked about those keys.
    pub fn filter_of(&self, contents: &Value) -> Option<(ReceivedId, Guard)> {
        let item = contents.alternatives().find_map(|(_, list)| {
            let Value::List(list) = list else { return None };
            list.rest.as_ref().or(list.items.first())
        })?;
        let (copy, _) = self.part_of(item)?;
        let Received { original, passed, .. } = &self.inbox[copy];
        let (original, mut keys) = ((*original)?, Vec::new());
        asked(passed.first()?, &mut keys);
        Some((original, if keys.is_empty() { Guard::Opaque } else { Guard::Probes(Vec::new(), keys) }))
    }

    /// Whether a value is a row, and a test has been made since it was fetched. Where a variable holds the row on only
    /// some branches, that test may be what tells them apart.
    pub fn is_tested_since(&self, value: &Value) -> bool {
        let Some((row, _)) = self.part_of(value) else { return false };
        let is_later = |choice: &Choice| choice.is_of_test() && !self.inbox[row].path.contains(choice);
        !self.is_message(row) && self.context.path.iter().any(is_later)
    }
}

/// Makes one way of each two that differ only in their last choice, so that a branch which rejoins says nothing.
fn cancel(ways: &mut Vec<When>) {
    let are_twins = |a: &When, b: &When| match (a.split_last(), b.split_last()) {
        (Some((a, before)), Some((b, other))) => {
            before == other && a.decision == b.decision && a.outcome ^ b.outcome == 1
        }
        _ => false,
    };
    ways.dedup();
    while let Some((a, b)) =
        (0..ways.len()).find_map(|a| Some((a, (a + 1..ways.len()).find(|b| are_twins(&ways[a], &ways[*b]))?)))
    {
        ways.remove(b);
        ways[a].pop();
        ways.dedup();
    }
}
