//! What a topic, a queue, a file or a URL is called, however the source spells it.

use seamcheck_model::wiring::{Link, Passage};
use seamcheck_model::{Hole, Kind, Name, SeamId, Span, Text, paths};

use crate::Evaluator;
use crate::machine::alternatives::any_of;
use crate::machine::value::Value;

/// The slots in which a library's object keeps what it stands for.
const NAMING_SLOTS: [&str; 2] = ["name", "path"];
const DATA_FILES: [&str; 9] = [".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".feather", ".orc", ".avro"];
/// The routing key under which a fanout exchange hands on all that it gets.
const EVERY_KEY: &str = "<any>";

/// How a library names the seams of one call.
#[derive(Clone)]
pub struct Naming {
    pub kind: Kind,
    /// The name is the last part of an ARN, a URL or a resource's path.
    pub leaf: bool,
    /// An exchange, a bucket or a base URL.
    pub within: Value,
    /// A data frame is read from it or written to it, so it holds records whatever it is called.
    pub is_dataset: bool,
}

impl Naming {
    pub fn of(kind: Kind) -> Self {
        Naming { kind, leaf: false, within: Value::Unset, is_dataset: false }
    }
}

/// The path of a URL, with a hole for each parameter. A public host stays, as it is not the estate's.
pub fn url_path(url: &str) -> Option<String> {
    let url = Hole::show(url.split(['?', '#']).next()?);
    let (host, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        // The base may end in the slash.
        None if let Some(path) = url.strip_prefix("{}").filter(|path| path.starts_with(char::is_alphabetic)) => {
            ("{}", path.contains('/').then_some(path)?)
        }
        None => url.split_once('/').filter(|(host, _)| matches!(*host, "" | "{}"))?,
    };
    let name = host.split(':').next().unwrap_or("");
    let is_inside = [".local", ".internal", ".svc"].iter().any(|end| name.ends_with(end)) || name == "127.0.0.1";
    let host = if name.contains('.') && !is_inside || name == "{}" { name } else { "" };
    let path = route_path(path);
    if path.contains(char::is_alphanumeric) { Some(format!("{host}{path}")) } else { None }
}

/// Each segment after a slash, with a hole for one that has a parameter.
pub fn route_path(rule: &str) -> String {
    let segments = paths::segments(rule).filter(|segment| !segment.is_empty());
    segments
        .flat_map(|segment| ["/", if segment.contains(['{', '<']) || Hole::is_in(segment) { "{}" } else { segment }])
        .collect()
}

fn spelled(naming: &Naming, within: Option<&str>, name: &str) -> Option<SeamId> {
    let name = if naming.leaf { name.rsplit([':', '/']).next()? } else { name };
    let within = within.filter(|within| !within.is_empty());
    let whole = within.map_or_else(|| name.to_owned(), |within| format!("{}/{name}", within.trim_end_matches('/')));
    let (kind, whole) = match naming.kind {
        Kind::Queue if within.is_some() => (Kind::Topic, whole),
        Kind::File => {
            // A bucket is the first folder, whichever client names it.
            let whole = whole.split_once("://").map_or(&*whole, |(_, rest)| rest).replace('*', "{}");
            let stem = DATA_FILES.iter().find_map(|extension| whole.trim_end_matches(".gz").strip_suffix(extension));
            let stem = match stem {
                Some(stem) => stem,
                None if naming.is_dataset => whole.rsplit_once('.').map_or(&*whole, |(stem, _)| stem),
                None => return None,
            };
            if !stem.contains(char::is_alphanumeric) {
                return None;
            }
            (Kind::File, paths::join("", &whole))
        }
        kind => (kind, whole),
    };
    if whole.contains(char::is_alphanumeric) { Some(SeamId::new(kind, &whole, None)) } else { None }
}

impl Evaluator<'_> {
    /// Any one of the names that a value stands for: it may be a list or a dict of them, or a library's object.
    pub fn names(&mut self, value: &Value, span: Span) -> Value {
        // An unknown beside a library's object is mostly that same object, made elsewhere.
        let has_object =
            value.alternatives().any(|(_, one)| matches!(one, Value::Ref(_)) && self.object(one).is_some());
        self.each(value, |this, value| {
            if has_object && matches!(value, Value::Unknown(_)) {
                return Value::Unset;
            }
            let is_many =
                this.contents(value).is_some() || this.record(value).is_some_and(|record| record.base.is_none());
            let one = if is_many { this.some_item(value, span) } else { value.clone() };
            this.each(&one, |this, one| this.name(one, span))
        })
    }

    fn name(&mut self, value: &Value, span: Span) -> Value {
        let object = self.object(value).filter(|object| object.library_type.is_some());
        let kept = object.as_ref().and_then(|object| NAMING_SLOTS.iter().find_map(|slot| object.get(slot).cloned()));
        let kept = kept.map(|kept| {
            let kept = if self.contents(&kept).is_some() { self.some_item(&kept, span) } else { kept };
            self.each(
                &kept,
                |this, kept| if this.object(kept).is_some() { kept.clone() } else { this.name(kept, span) },
            )
        });
        // A queue that knows its binding makes it when it is first used.
        if let Some((queue, exchange)) = object.as_ref().and_then(|queue| Some((queue, queue.get("bound_to")?))) {
            let naming = Naming { within: exchange.clone(), ..Naming::of(Kind::Queue) };
            return self.bind_queue(
                &naming,
                queue.get("bound_by").unwrap_or(&Value::Unset),
                kept.unwrap_or(Value::Unset),
                span,
            );
        }
        kept.or_else(|| self.setting_name(value, span)).unwrap_or_else(|| value.clone())
    }

    /// Binds a queue, and gives its name. One that the broker names goes by what it is bound to.
    pub fn bind_queue(&mut self, naming: &Naming, key: &Value, mut queue: Value, span: Span) -> Value {
        if queue.is_absent() {
            let text = |text: &str| Value::text(Text::new(text, span));
            let (exchanges, keys) = (self.spellings(&naming.within, span), self.spellings(key, span));
            let names = exchanges.iter().flat_map(|exchange| keys.iter().map(move |key| (exchange, key)));
            let names: Vec<_> = names.map(|(exchange, key)| (text(key), text(&format!("{exchange}/{key}")))).collect();
            for (key, name) in &names {
                self.link(naming, key, name, &Passage::default(), span);
            }
            queue = any_of(names.into_iter().map(|(_, name)| name));
        } else {
            self.link(naming, key, &queue, &Passage::default(), span);
        }
        queue
    }

    /// Each way in which a part of a name can be spelled. One that cannot be worked out is a hole.
    pub fn spellings(&mut self, value: &Value, span: Span) -> Vec<Name> {
        let names = self.names(value, span);
        let spell = |(_, name): (_, &Value)| match name {
            Value::Str(text) => Name::new(text.as_str()),
            _ => Hole::Any.as_char().to_string().into(),
        };
        let given: Vec<Name> = names.alternatives().filter(|(_, name)| !name.is_absent()).map(spell).collect();
        if given.is_empty() { vec![Name::default()] } else { given }
    }

    /// The seams that a call means. Where a broker's cannot be told, that is a blind spot.
    pub fn channels(&mut self, naming: &Naming, value: &Value, call: Span, verb: &str) -> Vec<SeamId> {
        let (names, withins) = (self.names(value, call), self.spellings(&naming.within, call));
        let mut seams = Vec::new();
        let alternatives: Vec<Value> =
            names.alternatives().map(|(_, name)| name.clone()).filter(|name| !name.is_absent()).collect();
        for name in if alternatives.is_empty() { vec![Value::None] } else { alternatives } {
            let text = self.spellings(&name, call).remove(0);
            let found: Vec<SeamId> = withins.iter().filter_map(|within| spelled(naming, Some(within), &text)).collect();
            if found.is_empty() && !naming.kind.is_often_external() {
                let kind = naming.kind.name();
                let why = match self.variable(&name) {
                    Some(variable) => format!(
                        "comes from the environment; give it a default, or list \"{kind}:${variable}\" under a seam's `aliases`"
                    ),
                    None => "cannot be worked out".to_owned(),
                };
                self.blind_spot(&name, call, &format!("the {kind} that this call {verb} {why}"));
            }
            seams.extend(found);
        }
        seams
    }

    fn note_link(&mut self, from: SeamId, to: SeamId, passage: &Passage, span: Span) {
        let link = Link { span, from, to, passage: passage.clone() };
        self.recorder.wire(|wiring| {
            if !wiring.links.contains(&link) {
                wiring.links.push(link);
            }
        });
    }

    /// A subscription to a topic, or with an exchange in `naming`, a binding by a routing key.
    pub fn link(&mut self, naming: &Naming, from: &Value, to: &Value, passage: &Passage, span: Span) {
        let (plain, exchanges) =
            (Naming { within: Value::Unset, ..naming.clone() }, self.spellings(&naming.within, span));
        let (keys, queues) = (self.spellings(from, span), self.spellings(to, span));
        for queue in queues.iter().filter_map(|queue| spelled(&plain, None, queue)) {
            for (exchange, key) in exchanges.iter().flat_map(|exchange| keys.iter().map(move |key| (exchange, key))) {
                let sources = match (exchange.is_empty(), naming.leaf) {
                    (true, true) => vec![spelled(&Naming { kind: Kind::Topic, ..plain.clone() }, None, key)],
                    (true, false) => Vec::new(),
                    // Given no key, a client binds by the queue's name.
                    (false, _) => [key.as_str(), EVERY_KEY, if key.is_empty() { queue.name() } else { EVERY_KEY }]
                        .map(|key| spelled(naming, Some(exchange), key))
                        .into(),
                };
                for source in sources.into_iter().flatten() {
                    self.note_link(source, queue.clone(), passage, span);
                }
            }
        }
    }

    /// A fanout exchange takes no notice of routing keys.
    pub fn declare_exchange(&mut self, naming: &Naming, exchange_type: &Value, span: Span) {
        let is_fanout = match exchange_type {
            Value::External(name) => name.ends_with("fanout"),
            other => other.known_str() == Some("fanout"),
        };
        for exchange in self.spellings(&naming.within, span).iter().filter(|name| is_fanout && !name.is_empty()) {
            if let [Some(from), Some(to)] = ["{}", EVERY_KEY].map(|key| spelled(naming, Some(exchange), key)) {
                self.note_link(from, to, &Passage::default(), span);
            }
        }
    }
}
