//! Kubernetes: each container's code, and its environment from `env`, `envFrom` and ConfigMaps.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use seamcheck_model::paths;

use super::values::{assignments, may_name_channel};
use super::{Code, Container, Deployment, Place, Process, Variables};
use crate::tree::Node;

type Data<'n> = BTreeMap<&'n str, Option<&'n str>>;

/// A ConfigMap, or a Secret, of which only the keys are kept.
struct Store<'n> {
    is_secret: bool,
    name: &'n str,
    namespace: Option<&'n str>,
    folder: &'n str,
    data: Data<'n>,
}

struct Found<'n> {
    container: &'n Node,
    workload: &'n str,
    namespace: Option<&'n str>,
    path: &'n str,
}

#[derive(Default)]
struct Cluster<'n> {
    stores: Vec<Store<'n>>,
    containers: Vec<Found<'n>>,
}

pub(crate) fn add(deployment: &mut Deployment, roots: &[Arc<Node>], code: &Code) {
    let mut cluster = Cluster::default();
    for root in roots {
        // A `List` and one of OpenShift's templates hold other objects.
        for object in root.list("items").iter().chain(root.list("objects")).chain([root]) {
            cluster.take(object, code);
        }
    }
    let containers: Vec<Container> = cluster.containers.iter().map(|found| cluster.container(found)).collect();
    let places: Vec<Place> = containers.iter().map(|container| code.place(container, false)).collect();
    let images: BTreeSet<_> = containers.iter().map(|container| container.image.split(':').next()).collect();
    for ((found, container), mut place) in cluster.containers.iter().zip(&containers).zip(places) {
        if place == Place::default() && images.len() == 1 {
            place = code.place(container, true);
        }
        deployment.processes.push(Process { place, variables: cluster.variables(found), ..Process::default() });
    }
}

impl<'n> Cluster<'n> {
    fn take(&mut self, object: &'n Node, code: &Code<'n>) {
        let path = code.sources.path(object.span.file);
        let (folder, said) = (paths::parent(path), |key| object.at(&["metadata", key]).and_then(Node::literal));
        let (name, namespace) = (said("name").unwrap_or(""), said("namespace"));
        if let Some(kind @ ("ConfigMap" | "Secret")) = object.text("kind") {
            let is_secret = kind == "Secret";
            let entries =
                ["data", "stringData"].into_iter().filter_map(|key| object.get(key)).flat_map(|it| it.named());
            let data = entries.map(|(key, value)| (key, value.literal().filter(|_| !is_secret))).collect();
            return self.stores.push(Store { is_secret, name, namespace, folder, data });
        }
        for generator in object.list("configMapGenerator") {
            let listed = |key| generator.list(key).iter().filter_map(|item| item.literal());
            let files = listed("envs").filter_map(|file| code.text(&paths::join(folder, file)));
            let data = files.chain(listed("literals")).flat_map(assignments).map(|(key, value)| (key, Some(value)));
            let name = generator.text("name").unwrap_or("");
            self.stores.push(Store { is_secret: false, name, namespace: None, folder, data: data.collect() });
        }
        // Each kind of workload keeps its containers at another depth. An alias shares its node.
        let (mut waiting, mut seen) = (Vec::from_iter(object.get("spec")), BTreeSet::new());
        while let Some(node) = waiting.pop() {
            if node.scalar.is_some() || !seen.insert(Arc::as_ptr(node)) {
                continue;
            }
            if node.text("image").is_some() || !node.list("env").is_empty() || !node.list("envFrom").is_empty() {
                self.containers.push(Found { container: node, workload: name, namespace, path });
            }
            let lasting = node.entries().filter(|(key, _)| key.literal() != Some("initContainers"));
            waiting.extend(node.items().iter().chain(lasting.map(|(_, value)| value)));
        }
    }

    /// The container that a patch is for, or else the container itself.
    fn base<'f>(&'f self, found: &'f Found<'n>) -> &'f Found<'n> {
        let is_base = |other: &&Found| {
            other.container.get("image").is_some()
                && (other.workload, other.container.text("name")) == (found.workload, found.container.text("name"))
        };
        if found.container.get("image").is_some() {
            found
        } else {
            self.containers.iter().find(is_base).unwrap_or(found)
        }
    }

    fn container(&self, found: &Found<'n>) -> Container {
        let (own, base) = (found.container, self.base(found).container);
        let names = [own.text("name").unwrap_or(""), found.workload].map(str::to_owned).into();
        let mut container =
            Container { image: base.text("image").unwrap_or("").to_owned(), names, ..Container::default() };
        for key in ["command", "args"] {
            container.run(own.at(&[key]).or(base.at(&[key])));
        }
        container
    }

    /// What the stores of this name agree on. One that lies beside other workloads is theirs, if this one has its own.
    fn data(&self, found: &Found, name: Option<&str>, is_secret: bool) -> Data<'n> {
        let is_meant = |store: &&Store| {
            (Some(store.name), store.is_secret) == (name, is_secret)
                && store.namespace.zip(found.namespace).is_none_or(|(a, b)| a == b)
        };
        let (mut stores, folder): (Vec<&Store>, _) =
            (self.stores.iter().filter(is_meant).collect(), paths::parent(found.path));
        if stores.iter().any(|store| store.folder == folder) {
            let has_workloads = |folder: &str| {
                self.containers
                    .iter()
                    .any(|one| paths::parent(one.path) == folder && one.container.get("image").is_some())
            };
            stores.retain(|store| store.folder == folder || !has_workloads(store.folder));
        }
        let mut data = Data::new();
        for (key, value) in stores.iter().flat_map(|store| &store.data) {
            data.entry(key).and_modify(|known| *known = known.filter(|_| known == value)).or_insert(*value);
        }
        data
    }

    fn variables(&self, found: &Found) -> Variables {
        let mut values: BTreeMap<String, Option<String>> = BTreeMap::new();
        for source in found.container.list("envFrom") {
            for (key, is_secret) in [("configMapRef", false), ("secretRef", true)] {
                let name = source.at(&[key, "name"]).and_then(Node::literal);
                for (key, value) in self.data(found, name, is_secret) {
                    values.insert(format!("{}{key}", source.text("prefix").unwrap_or("")), value.map(str::to_owned));
                }
            }
        }
        for entry in found.container.list("env") {
            let value = match (entry.at(&["valueFrom", "configMapKeyRef"]), entry.text("value")) {
                (Some(from), _) => {
                    let data = self.data(found, from.text("name"), false);
                    from.text("key").and_then(|key| *data.get(key)?).map(str::to_owned)
                }
                (None, Some(value)) => expanded(value, &values),
                (None, None) => entry.get("valueFrom").is_none().then(String::new),
            };
            values.extend(entry.text("name").map(|name| (name.to_owned(), value)));
        }
        let mut variables = Variables::of(found.path);
        values.iter().for_each(|(name, value)| variables.set(name, value.as_deref()));
        variables
    }
}

/// Fills in each `$(NAME)` from the variables before it. Secrets are left out.
fn expanded(value: &str, earlier: &BTreeMap<String, Option<String>>) -> Option<String> {
    const LONGEST: usize = 1000;
    let (mut out, mut rest) = (String::new(), value);
    while let Some((before, after)) = rest.split_once("$(") {
        let (name, next) = after.split_once(')')?;
        out.extend([before, earlier.get(name)?.as_deref().filter(|it| may_name_channel(name) && it.len() < LONGEST)?]);
        rest = next;
    }
    Some(out + rest)
}
