//! What a search looks for: the words for fields, and the words that name their seams.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_model::{Estate, Hole, Kind, Name, SeamId};

use super::models::{Model, Models};
use crate::diff::{Version, contracts};

/// A name that this many seams have, such as `created_at`, says as little as a common word.
const OWNERS_OF_A_COMMON_NAME: usize = 4;

/// What a change did to a field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Loss {
    None,
    /// Its contract may or may not still have it.
    Uncertain,
    /// Its table has it, and the table's model no longer does.
    FromModel,
    FromContract,
    WithSeam,
}

pub(super) struct Field {
    /// An index into [`Wanted::seams`].
    pub seam: usize,
    pub name: Name,
    /// Its last part, or an attribute that stands for it.
    pub word: Name,
    pub loss: Loss,
    /// Whether a read of its seam that holds explains a mention. That read says nothing of a model's attribute.
    pub trusts_reads: bool,
}

pub(super) struct Seam {
    pub id: SeamId,
    pub word: Option<String>,
    /// Its ORM classes, and the class that convention would give it.
    pub classes: BTreeSet<Name>,
}

#[derive(Default)]
pub(super) struct Wanted {
    pub seams: Vec<Seam>,
    pub fields: Vec<Field>,
    /// Whether a mention of a seam is a lead by itself.
    pub with_seams: bool,
    /// For each field's word in lower case, the words of today's seams that have it and are not built from others.
    pub owners: BTreeMap<String, BTreeSet<String>>,
}

impl Wanted {
    pub fn everything(now: Version) -> Wanted {
        let (estate, models) = (now.estate, Models::new(now.analysis));
        let mut names: BTreeMap<&SeamId, BTreeMap<String, &Name>> = BTreeMap::new();
        let written = estate.seams.iter().flat_map(|(id, seam)| {
            seam.writers.iter().flat_map(|writer| &writer.fields).map(move |field| (id, &field.name))
        });
        let read = estate.reads.iter().filter_map(|read| read.seam.as_ref().zip(read.field.as_ref()));
        for (id, name) in written.chain(read) {
            let key = if id.kind() == Kind::Table { name.to_lowercase() } else { name.to_string() };
            names.entry(id).or_default().entry(key).or_insert(name);
        }
        let mut wanted = Wanted { with_seams: true, owners: owners(estate), ..Wanted::default() };
        for id in estate.seams.keys() {
            let seam = wanted.add_seam(id, models.of(id));
            for name in names.remove(id).unwrap_or_default().into_values() {
                wanted.add_field(seam, name, models.of(id), Loss::None);
            }
        }
        wanted
    }

    /// Each field that a contract or a model has lost, or that has become uncertain.
    pub fn lost(before: Version, now: Version) -> Wanted {
        let (old_models, new_models) = (Models::new(before.analysis), Models::new(now.analysis));
        let mut wanted = Wanted { owners: owners(now.estate), ..Wanted::default() };
        let mut places: BTreeMap<&SeamId, usize> = BTreeMap::new();
        for change in contracts(before.estate, now) {
            let (id, model) = (change.seam, old_models.of(change.seam));
            let gone = if change.at.is_some() { Loss::FromContract } else { Loss::WithSeam };
            for (names, loss) in [(change.removed, gone), (change.uncertain, Loss::Uncertain)] {
                for name in names {
                    let seam = *places.entry(id).or_insert_with(|| wanted.add_seam(id, model));
                    wanted.add_field(seam, name, model, loss);
                }
            }
        }
        for id in now.estate.seams.keys() {
            let Some(old) = old_models.of(id) else { continue };
            let kept = || new_models.of(id).into_iter().flat_map(|new| &new.members);
            for (column, attribute) in &old.members {
                if kept().any(|(_, new)| new == attribute) {
                    continue;
                }
                let seam = *places.entry(id).or_insert_with(|| wanted.add_seam(id, Some(old)));
                // Django gives a foreign key a second attribute, which is called as its column is.
                let key = Some(column).filter(|column| column.strip_suffix("_id") == Some(attribute));
                for word in [attribute].into_iter().chain(key) {
                    match wanted.fields.iter_mut().find(|field| field.seam == seam && field.word == *word) {
                        Some(field) => field.trusts_reads = false,
                        None => {
                            let (name, word) = (column.clone(), word.clone());
                            wanted.fields.push(Field { seam, name, word, loss: Loss::FromModel, trusts_reads: false });
                        }
                    }
                }
            }
        }
        wanted
    }

    pub fn add_lost(&mut self, id: &SeamId, name: &Name) {
        let seam = self.seams.iter().position(|seam| seam.id == *id).unwrap_or_else(|| self.add_seam(id, None));
        if !self.fields.iter().any(|field| field.seam == seam && field.name == *name) {
            self.add_field(seam, name, None, Loss::FromContract);
        }
    }

    fn add_seam(&mut self, id: &SeamId, model: Option<&Model>) -> usize {
        let word = word_of_seam(id);
        let mut classes = model.map(|model| model.classes.clone()).unwrap_or_default();
        if classes.is_empty() && id.kind() == Kind::Table {
            classes.extend(word.as_deref().map(usual_class));
        }
        self.seams.push(Seam { id: id.clone(), word, classes });
        self.seams.len() - 1
    }

    fn add_field(&mut self, seam: usize, name: &Name, model: Option<&Model>, loss: Loss) {
        let Some(own) = word_of_field(name) else { return };
        let members = model.into_iter().flat_map(|model| &model.members);
        let attributes = members.filter(|(column, _)| column == name).map(|(_, attribute)| attribute.as_str());
        for word in attributes.chain([own]).collect::<BTreeSet<_>>() {
            // An attribute that the model still has is no mention of the column that it used to stand for.
            if loss == Loss::None || word == own {
                self.fields.push(Field { seam, name: name.clone(), word: word.into(), loss, trusts_reads: true });
            }
        }
    }

    /// A single word is common, since no list of words could be complete.
    pub fn is_common(&self, word: &str) -> bool {
        is_single(word) || self.is_widespread(word)
    }

    pub fn is_widespread(&self, word: &str) -> bool {
        self.owners.get(&word.to_lowercase()).is_some_and(|all| all.len() >= OWNERS_OF_A_COMMON_NAME)
    }
}

pub(super) fn is_single(word: &str) -> bool {
    let has_hump = word.as_bytes().windows(2).any(|two| two[0].is_ascii_lowercase() && two[1].is_ascii_uppercase());
    !has_hump && !word.trim_matches('_').contains(['_', '-', ' '])
}

/// Payloads repeat the names of the tables that they are made from, so they count only where no table has the name.
fn owners(estate: &Estate) -> BTreeMap<String, BTreeSet<String>> {
    let [mut tables, mut payloads] = <[BTreeMap<String, BTreeSet<String>>; 2]>::default();
    for (id, seam) in estate.seams.iter().filter(|(_, seam)| seam.sources.is_empty()) {
        let Some(owner) = word_of_seam(id) else { continue };
        let owners = if id.kind() == Kind::Table { &mut tables } else { &mut payloads };
        let fields = seam.writers.iter().flat_map(|writer| &writer.fields);
        for word in fields.filter_map(|field| word_of_field(&field.name)) {
            owners.entry(word.to_lowercase()).or_default().insert(owner.to_lowercase());
        }
    }
    payloads.append(&mut tables);
    payloads
}

/// The `sku` of `items[].sku`. `None` where the name is not known, or is a position.
pub(super) fn word_of_field(name: &str) -> Option<&str> {
    let word = name.trim_end_matches("[]").rsplit('.').next()?;
    let is_known = !word.starts_with('?') && !Hole::is_in(word) && word.contains(char::is_alphabetic);
    if is_known { Some(word) } else { None }
}

/// The last literal part of a seam's name: `orders`, for `GET /shop/orders/{}`.
fn word_of_seam(id: &SeamId) -> Option<String> {
    let name = id.short_name().split('[').next()?;
    let name = match id.kind() {
        Kind::Http => name.split_once(' ')?.1,
        Kind::Xcom => name.rsplit('.').nth(1)?,
        _ => name,
    };
    let parts = name.split('/').flat_map(|segment| segment.split("{}"));
    let parts = parts.map(|part| part.trim_matches(|c: char| !c.is_alphanumeric() && c != '_'));
    parts.filter(|part| part.contains(char::is_alphabetic)).last().map(str::to_owned)
}

/// `OrderLine`, for `order_lines`.
pub(super) fn usual_class(table: &str) -> Name {
    let table = table.to_lowercase();
    let one = match table.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None if ["sses", "xes", "ches", "uses"].iter().any(|end| table.ends_with(end)) => {
            table[..table.len() - 2].into()
        }
        None if table.ends_with("ss") || table.ends_with("us") => table,
        None => table.strip_suffix('s').unwrap_or(&table).to_owned(),
    };
    let capital = |word: &str| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect();
    one.split('_').map(capital).collect::<Vec<String>>().concat().into()
}
