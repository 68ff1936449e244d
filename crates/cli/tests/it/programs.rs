//! Random writers and readers of one topic. Every message has a `type`, and no value in one is `None`.

use fastrand::Rng;

const KEYS: [&str; 5] = ["a", "b", "c", "d", "e"];
const TYPES: [&str; 3] = ["made", "paid", "sent"];

pub struct Programs {
    rng: Rng,
    topic: String,
    /// Definitions that go above the code that uses them.
    helpers: Vec<String>,
    /// The writer's flags that are settled here, or the reader's that are still free. To test one twice would make a
    /// dead branch, which seamcheck checks like any other.
    settled: Vec<&'static str>,
}

fn indented(lines: Vec<String>) -> Vec<String> {
    lines.into_iter().map(|line| format!("    {line}")).collect()
}

fn block(head: &str, body: Vec<String>) -> Vec<String> {
    [vec![format!("{head}:")], indented(body)].concat()
}

impl Programs {
    pub fn new(seed: u64) -> Programs {
        Programs { rng: Rng::with_seed(seed), topic: format!("topic{seed}"), helpers: Vec::new(), settled: Vec::new() }
    }

    fn pick(&mut self, names: &[&'static str]) -> &'static str {
        names[self.rng.usize(..names.len())]
    }

    fn keys(&mut self) -> Vec<&'static str> {
        KEYS.into_iter().filter(|_| self.rng.u8(..10) < 6).collect()
    }

    fn pairs(&mut self, spell: fn(&str) -> String) -> String {
        self.keys().into_iter().map(|key| spell(key) + ", ").collect()
    }

    fn define(&mut self, parameters: &str, body: Vec<String>) -> String {
        let name = format!("helper{}", self.helpers.len());
        self.helpers.push(block(&format!("def {name}({parameters})"), body).join("\n"));
        name
    }

    fn module(&mut self, head: &str, body: Vec<String>) -> String {
        [vec![head.to_owned()], std::mem::take(&mut self.helpers), body].concat().join("\n") + "\n"
    }

    fn payload(&mut self) -> String {
        let (kind, entry) = (self.pick(&TYPES), |key: &str| format!("'{key}': 1"));
        let (pairs, meta) = (self.pairs(entry), format!("{{{}}}", self.pairs(entry)));
        match self.rng.u8(..6) {
            0 => format!("dict({}type='{kind}', meta={meta})", self.pairs(|key| format!("{key}=1"))),
            1 => format!("{{**{{key: 1 for key in {:?}}}, 'type': '{kind}', 'meta': {meta}}}", self.keys()),
            2 => {
                let helper =
                    self.define("kind, **more", vec![format!("return {{'type': kind, 'meta': {meta}, **more}}")]);
                format!("{helper}('{kind}', {})", self.pairs(|key| format!("{key}=1")))
            }
            3 => {
                let (name, fields) = (format!("Event{}", self.helpers.len()), self.keys());
                let fields = fields.iter().map(|key| format!("{key}: int = 1"));
                let body = ["type: str".to_owned(), "meta: dict".to_owned()].into_iter().chain(fields).collect();
                self.helpers.push(block(&format!("@dataclass\nclass {name}"), body).join("\n"));
                format!("asdict({name}('{kind}', {meta}))")
            }
            _ => format!("{{{pairs}'type': '{kind}', 'meta': {meta}}}"),
        }
    }

    fn changes(&mut self, depth: usize, may_send: bool) -> Vec<String> {
        (0..self.rng.usize(1..4)).flat_map(|_| self.change(depth, may_send)).collect()
    }

    fn change(&mut self, depth: usize, may_send: bool) -> Vec<String> {
        let (key, name, kind) = (self.pick(&KEYS), self.pick(&["x", "y", "z"]), self.pick(&TYPES));
        let flag = if self.rng.u8(..4) == 0 { format!("not {name}") } else { name.to_owned() };
        let branch = |this: &mut Self| {
            this.settled.push(name);
            let body = this.changes(depth + 1, may_send);
            this.settled.retain(|other| *other != name);
            body
        };
        let line = match self.rng.u8(..if depth < 2 { 15 } else { 10 }) {
            7 | 10..=12 if self.settled.contains(&name) => "pass".to_owned(),
            0 | 1 => format!("event['{key}'] = 1"),
            2 => format!("event.update({key}=1)"),
            3 => format!("event.pop('{key}', None)"),
            4 => format!("event.setdefault('{key}', 1)"),
            5 => format!("event['meta']['{key}'] = 1"),
            6 => format!("event['type'] = '{kind}'"),
            7 => format!("event |= {{'{key}': 1}} if {flag} else {{}}"),
            8 if may_send => format!("event = {{**event, '{key}': 1}}"),
            9 if may_send => format!("event = {}", self.payload()),
            10 => return block(&format!("if {flag}"), branch(self)),
            11 => return [block(&format!("if {flag}"), branch(self)), block("else", branch(self))].concat(),
            12 if may_send => {
                let body = [branch(self), vec!["send(event)".to_owned(), "return".to_owned()]];
                self.settled.push(name);
                return block(&format!("if {flag}"), body.concat());
            }
            13 => {
                let body = self.changes(depth + 1, false);
                format!("{}(event, x, y, z)", self.define("event, x, y, z", body))
            }
            14 => return block(&format!("for name in {:?}", self.keys()), vec!["event[name] = 1".to_owned()]),
            _ => "pass".to_owned(),
        };
        vec![line]
    }

    pub fn writer(&mut self) -> String {
        let mut functions = Vec::new();
        for index in 0..self.rng.usize(1..4) {
            let body =
                [vec![format!("event = {}", self.payload())], self.changes(0, true), vec!["send(event)".to_owned()]];
            self.settled.clear();
            functions.extend(block(&format!("def publish{index}(x, y, z)"), body.concat()));
        }
        let (options, value) =
            if self.rng.bool() { ("value_serializer=json.dumps", "event") } else { ("", "json.dumps(event).encode()") };
        let head = "import json\nfrom dataclasses import asdict, dataclass\nfrom kafka import KafkaProducer";
        let send = format!("def send(event):\n    KafkaProducer({options}).send('{}', {value})", self.topic);
        self.module(&format!("{head}\n{send}"), functions)
    }

    fn reads(&mut self, depth: usize) -> Vec<String> {
        (0..self.rng.usize(1..if depth == 0 { 6 } else { 3 })).flat_map(|_| self.read(depth)).collect()
    }

    fn test(&mut self) -> String {
        let (key, kind, other) = (self.pick(&KEYS), self.pick(&TYPES), self.pick(&TYPES));
        match self.rng.u8(..9) {
            0 | 1 => format!("m['type'] == '{kind}'"),
            2 => format!("m.get('type') != '{kind}'"),
            3 => format!("m['type'] in ('{kind}', '{other}')"),
            4 => format!("'{key}' in m"),
            5 => format!("'{key}' not in m"),
            6 => format!("'{key}' in m['meta']"),
            7 => format!("m['type'] == '{kind}' {} '{key}' in m", self.pick(&["and", "or"])),
            _ => self.settled.pop().map_or(format!("'{key}' in m"), |name| format!("flag['{name}']")),
        }
    }

    fn handler(&mut self, depth: usize) -> String {
        let body = self.reads(depth + 1);
        self.define("m, flag", body)
    }

    fn read(&mut self, depth: usize) -> Vec<String> {
        let (key, kind) = (self.pick(&KEYS), self.pick(&TYPES));
        let line = match self.rng.u8(..if depth < 2 { 17 } else { 9 }) {
            0..=3 => format!("print(m['{key}'])"),
            4 => format!("print(m.get('{key}'))"),
            5 => format!("print(m['meta']['{key}'])"),
            6 => [format!("m['{key}'] = 1"), format!("m.setdefault('{key}', 1)"), format!("m.pop('{key}', None)")]
                [self.rng.usize(..3)]
            .clone(),
            7 => format!("m = {}", self.pick(&["dict(m)", "m.copy()", "{'a': 1, **m}"])),
            8 => {
                return [
                    block("try", vec![format!("print(m['{key}'])")]),
                    block("except KeyError", vec!["pass".to_owned()]),
                ]
                .concat();
            }
            9 | 10 => return block(&format!("if {}", self.test()), self.reads(depth + 1)),
            11 => {
                let mut arms = block(&format!("if {}", self.test()), self.reads(depth + 1));
                arms.extend(block(&format!("elif {}", self.test()), self.reads(depth + 1)));
                let last = if self.rng.bool() { vec!["return".to_owned()] } else { self.reads(depth + 1) };
                return [arms, block("else", last)].concat();
            }
            12 => return block(&format!("if {}", self.test()), vec!["return".to_owned()]),
            13 => format!("{}(m, flag)", self.handler(depth)),
            14 => {
                let (first, second, other) = (self.handler(depth), self.handler(depth), self.pick(&TYPES));
                format!("{{'{kind}': {first}, '{other}': {first}}}.get(m['type'], {second})(m, flag)")
            }
            _ => {
                let first = block(&format!("case {{'type': '{kind}', '{key}': _}}"), self.reads(depth + 1));
                return block("match m", [first, block("case _", self.reads(depth + 1))].concat());
            }
        };
        vec![line]
    }

    pub fn reader(&mut self) -> String {
        self.settled = vec!["x", "y"];
        let body = self.reads(0);
        let handle = self.define("m, flag", body);
        let (options, value) = if self.rng.bool() {
            (", value_deserializer=json.loads", "record.value")
        } else {
            ("", "json.loads(record.value)")
        };
        let each = block(
            &format!("for record in KafkaConsumer('{}'{options})", self.topic),
            vec![format!("{handle}({value}, flag)")],
        );
        self.module("import json\nfrom kafka import KafkaConsumer", block("def run(flag)", each))
    }
}
