//! The names of columns, as a program's strings, lists and dicts give them.

use seamcheck_model::frame::{Item, Label};
use seamcheck_model::{Name, Span};

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::budget::Bound;
use seamcheck_eval::machine::value::{List, Presence, Value};

pub(super) struct Labels {
    pub list: Vec<Label>,
    /// False if there may be more.
    pub is_whole: bool,
}

impl Labels {
    /// The names, if they are all known for certain.
    pub fn exact(&self) -> Option<Vec<Name>> {
        if !self.is_whole || self.list.iter().any(|label| !label.sure) {
            return None;
        }
        Some(self.list.iter().map(|label| label.name.clone()).collect())
    }

    fn items(self, item: impl Fn(Label) -> Item) -> Vec<Item> {
        let mut items: Vec<Item> = self.list.into_iter().map(item).collect();
        if !self.is_whole {
            items.push(Item::Unknown);
        }
        items
    }

    pub fn kept(self) -> Vec<Item> {
        self.items(Item::Kept)
    }

    pub fn made(self, from: &[Name]) -> Vec<Item> {
        self.items(|label| Item::Made(label, from.to_vec()))
    }
}

pub(super) fn label_of(eval: &Evaluator, value: &Value) -> Option<Label> {
    let Value::Str(text) = value else { return None };
    Some(Label { sure: !eval.decisions.is_replaceable(value), ..Label::new(text.known()?, text.first_span()?) })
}

/// Each thing in a value that may be a list of lists, with whether it is sure to be there.
pub(super) fn leaves_of(eval: &mut Evaluator, value: &Value, span: Span) -> Vec<(Value, bool)> {
    let (mut pending, mut found) = (vec![(value.clone(), true, 0)], Vec::new());
    while let Some((value, sure, depth)) = pending.pop() {
        if let Value::Either(_) = value {
            let possible = value.alternatives().filter(|(when, one)| eval.is_possible(when) && !one.is_absent());
            let possible: Vec<_> = possible.map(|(_, one)| one.clone()).collect();
            let sure = sure && possible.len() == 1;
            pending.extend(possible.into_iter().rev().map(|one| (one, sure, depth)));
        } else if eval.contents(&value).is_some() && !Bound::Nesting.is_reached(depth) {
            let List { items, rest } = eval.iterate(&value, span);
            if let Some(rest) = rest {
                pending.push((rest, false, depth + 1));
            }
            pending.extend(items.into_iter().rev().map(|item| (item, sure, depth + 1)));
        } else if !value.is_absent() {
            found.push((value, sure));
        }
    }
    found
}

/// One name, a list of them, or the keys of a dict.
pub(super) fn labels_in(eval: &mut Evaluator, value: &Value, span: Span) -> Labels {
    let mut labels = Labels { list: Vec::new(), is_whole: true };
    for (leaf, sure) in leaves_of(eval, value, span) {
        let own = match eval.record(&leaf) {
            Some(record) => {
                labels.is_whole &= record.open.is_none() && record.base.is_none();
                let keys = record.present();
                keys.map(|key| Label {
                    sure: key.presence == Presence::Always,
                    ..Label::new(key.key.clone(), key.span)
                })
                .collect()
            }
            None => {
                labels.is_whole &= label_of(eval, &leaf).is_some();
                Vec::from_iter(label_of(eval, &leaf))
            }
        };
        for label in own {
            let is_repeated = !sure && labels.list.iter().any(|known| known.name == label.name);
            if !is_repeated {
                labels.list.push(Label { sure: sure && label.sure, ..label });
            }
        }
    }
    labels
}
