//! Gives each node its configuration and its table, or takes them from an earlier workspace.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};
use seamcheck_model::relation::Place;
use seamcheck_model::{FileId, Name};
use serde::{Deserialize, Serialize};

use crate::Workspace;
use crate::config::Config;
use crate::nodes::Node;

/// What one file's nodes came to, for a later process to draw on.
#[derive(Serialize, Deserialize)]
pub struct Settled {
    /// A hash of the vars that were switched on.
    switched_on: u64,
    nodes: Vec<SettledNode>,
}

#[derive(Serialize, Deserialize)]
struct SettledNode {
    key: Name,
    /// Before any var was switched on.
    first: Config,
    /// `None` if it is the same.
    last: Option<Box<Config>>,
    place: Place,
}

fn hash(switched_on: &BTreeSet<(usize, Name)>) -> u64 {
    FxBuildHasher.hash_one(switched_on)
}

impl Workspace {
    pub(crate) fn settle(&mut self, nodes: &mut [Node], old: &Workspace, stored: &BTreeMap<FileId, Settled>) {
        let (is_alike, sources) = (self.shares_all_with(old), self.sources.clone());
        let earlier = |index: usize, node: &Node| {
            let is_same = |(_, other): &&(Arc<Config>, Arc<Node>)| (other.file, &other.key) == (node.file, &node.key);
            old.stages.get(index).filter(|_| is_alike && sources.unchanged(&old.sources, node.file)).filter(is_same)
        };
        let restored = |node: &Node| stored.get(&node.file)?.nodes.iter().find(|one| one.key == node.key);
        // Most nodes are configured alike.
        let configs = Mutex::new(FxHashSet::<Arc<Config>>::default());
        let shared = |config: Config| {
            let (config, mut known) = (Arc::new(config), configs.lock().expect("no holder panics"));
            known.insert(config.clone());
            known.get(&config).cloned().unwrap_or(config)
        };
        nodes.par_iter_mut().enumerate().for_each(|(index, node)| {
            node.config = match (earlier(index, node), restored(node)) {
                (Some((first, _)), _) => first.clone(),
                (_, Some(restored)) => shared(restored.first.clone()),
                _ => shared(self.configure(node)),
            };
        });
        // A model that waits for a var which nothing here sets is one that its users switch on.
        let waiting =
            nodes.iter().filter(|node| node.config.is_disabled && self.layout.projects[node.project].parent.is_none());
        let switches =
            waiting.flat_map(|node| node.config.switches.vars.iter().map(|name| (node.project, name.clone())));
        self.switched_on = switches.filter(|(project, name)| self.var(*project, name).is_none()).collect();
        let switched_on = hash(&self.switched_on);
        let settle = |(index, node): (usize, &mut Node)| {
            let first = node.config.clone();
            if let Some((_, settled)) = earlier(index, node).filter(|_| self.switched_on == old.switched_on) {
                node.clone_from(settled);
                return (first, settled.clone());
            }
            if let Some(restored) = restored(node).filter(|_| stored[&node.file].switched_on == switched_on) {
                if let Some(last) = &restored.last {
                    node.config = shared((**last).clone());
                }
                node.place = restored.place.clone();
            } else {
                if !self.switched_on.is_empty() {
                    node.config = shared(self.configure(node));
                }
                node.place = self.place(node);
            }
            (first, Arc::new(node.clone()))
        };
        self.stages = nodes.par_iter_mut().enumerate().map(settle).collect();
    }

    /// For [`Workspace::restored`]. `None` for a file with no node, or with two of one name.
    pub fn settled(&self, file: FileId) -> Option<Settled> {
        let mut nodes: Vec<SettledNode> = Vec::new();
        for (first, node) in self.by_file.get(&file)?.iter().map(|index| &self.stages[*index]) {
            if nodes.iter().any(|known| known.key == node.key) {
                return None;
            }
            let last = if node.config == *first { None } else { Some(Box::new((*node.config).clone())) };
            nodes.push(SettledNode {
                key: node.key.clone(),
                first: (**first).clone(),
                last,
                place: node.place.clone(),
            });
        }
        Some(Settled { switched_on: hash(&self.switched_on), nodes })
    }
}
