//! The processes that an estate is deployed as: the code that each runs, its environment, and what triggers it.

mod cloudformation;
mod code;
pub(crate) mod compose;
pub(crate) mod kubernetes;
pub(crate) mod serverless;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

pub(crate) use code::{Code, Container, Place};
use seamcheck_model::wiring::Link;
use seamcheck_model::{FileId, Name, Problem, SeamId, Sources, paths};
pub(crate) use values::{Variables, address};

#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub(crate) struct Process {
    pub place: Place,
    pub handler: Name,
    pub triggers: Vec<SeamId>,
    pub variables: Variables,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Deployment {
    pub(crate) processes: Vec<Process>,
    /// The variables that a file which cannot be read may set.
    doubted: BTreeSet<Name>,
    pub links: Vec<Link>,
}

/// What a variable of the environment is, for some module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setting {
    /// The code's own default stands.
    Unset,
    Is(Name),
    /// It may be set, and to what cannot be told.
    Unknown,
}

impl Deployment {
    /// Adds a template of CloudFormation's or SAM's.
    pub fn add(&mut self, file: FileId, path: &str, text: &str) -> Result<(), Problem> {
        self.add_stack(file, path, text, &Code::new(&Sources::default(), &[]))
    }

    /// Takes each word of `text` that is spelled like a variable for one that it may set.
    pub(crate) fn doubt(&mut self, text: &str) {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let is_variable = |word: &&str| word.len() > 2 && !word.contains(|c: char| c.is_ascii_lowercase());
        self.doubted.extend(words.filter(is_variable).filter(|word| values::may_name_channel(word)).map(Name::new));
    }

    /// All that [`Deployment::triggers`] and [`Deployment::setting`] go by. It holds no place.
    pub fn wiring(&self) -> impl Hash {
        (&self.processes, &self.doubted)
    }

    pub fn triggers(&self, module: &str, handler: &str) -> Vec<SeamId> {
        let is_own = |process: &&Process| process.handler == handler && process.place.entry.as_deref() == Some(module);
        self.processes.iter().filter(is_own).flat_map(|process| process.triggers.iter().cloned()).collect()
    }

    /// The value that the processes which run this module agree on.
    pub fn variable(&self, module: &str, name: &str) -> Option<Name> {
        if let Setting::Is(value) = self.setting(module, name, None) { Some(value) } else { None }
    }

    /// `default` is what the code takes where the variable is not set.
    pub fn setting(&self, module: &str, name: &str, default: Option<&str>) -> Setting {
        let running = self.running(module);
        let values: BTreeSet<Option<&str>> = running.iter().filter_map(|one| one.variables.get(name)).collect();
        // A default may list several topics, of which each process takes one.
        let is_default = |value: &Option<&str>| {
            value
                .zip(default)
                .is_some_and(|(value, default)| value == default || default.split(',').any(|it| it == value))
        };
        let is_partial = running.iter().any(|process| process.variables.get(name).is_none());
        match Vec::from_iter(values)[..] {
            [] => {
                // A container whose code is not known may be this one.
                let mut lost = self.processes.iter().filter(|process| process.place == Place::default());
                let may_be_set = lost.any(|one| one.variables.get(name).is_some_and(|value| !is_default(&value)));
                if may_be_set || self.doubted.contains(name) { Setting::Unknown } else { Setting::Unset }
            }
            [Some(value)] if default.is_none_or(|default| default == value || !is_partial) => Setting::Is(value.into()),
            ref values if values.iter().any(is_default) => Setting::Unset,
            ref values => self.shared_choice(&running, name, values).map_or(Setting::Unknown, Setting::Is),
        }
    }

    /// The processes that start in a module, or else those whose code is nearest around it.
    fn running(&self, module: &str) -> Vec<&Process> {
        let nearness = |Process { place, .. }: &Process| {
            if place.entry.as_deref() == Some(module) {
                return Some(usize::MAX);
            }
            place.homes.iter().filter(|home| paths::is_within(module, home)).map(String::len).max()
        };
        let nearest = self.processes.iter().filter_map(nearness).max();
        self.processes.iter().filter(|process| nearest.is_some() && nearness(process) == nearest).collect()
    }

    /// Staging and production may each have their own topic. If other code has the same choice, one stands for all.
    fn shared_choice(&self, running: &[&Process], name: &str, values: &[Option<&str>]) -> Option<Name> {
        let place = &running.first()?.place;
        let files: BTreeSet<(&str, Option<&str>)> =
            running.iter().filter_map(|one| Some((one.variables.file.as_str(), one.variables.get(name)?))).collect();
        let has_one_each = files.iter().map(|(file, _)| file).collect::<BTreeSet<_>>().len() == files.len();
        let mut others: BTreeMap<(&Place, &Name), BTreeSet<Option<&str>>> = BTreeMap::new();
        for other in self.processes.iter().filter(|other| other.place != *place) {
            for (name, value) in other.variables.iter() {
                others.entry((&other.place, name)).or_default().insert(value);
            }
        }
        let is_shared = others.values().any(|theirs| theirs.iter().eq(values));
        values.first()?.filter(|_| has_one_each && is_shared).map(Name::new)
    }
}
