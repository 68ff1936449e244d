//! OpenAPI's documents. One describes routes of the estate's own, or stands in for a service that is outside it.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_contracts::openapi::{Bodies, Document, Operation};
use seamcheck_model::contract::Type;
use seamcheck_model::facts::{OK_KEY, STATUS_KEY};
use seamcheck_model::{Cause, Doubt, Key, Kind, Primitive, SeamId, Shape, Span, paths};

use super::naming::{Names, at_any_host};
use crate::extract::Extracted;

/// An operation, with the index of its document.
pub(crate) type Described<'d> = (usize, &'d Operation);

pub(crate) struct Documents<'d> {
    extracted: &'d Extracted,
    /// The routes that the estate serves.
    pub own: BTreeMap<SeamId, Vec<Described<'d>>>,
    /// Those that it does not.
    pub others: BTreeMap<SeamId, Vec<Described<'d>>>,
}

fn route(operation: &Operation, host: &str, base: &str) -> SeamId {
    SeamId::new(Kind::Http, &format!("{} {host}{base}{}", operation.method, operation.path), None)
}

/// The estate's route that has an operation's path. A proxy may add the base path.
fn served(operation: &Operation, names: &Names) -> Option<SeamId> {
    let bases = operation.servers.iter().map(|(_, base)| base.as_str()).chain([""]);
    bases.map(|base| route(operation, "", base)).find_map(|named| {
        let holes = |seam: &SeamId| seam.name().matches("{}").count();
        Some(names.seam(&named)).filter(|own| names.routes.contains(own) && holes(own) == holes(&named))
    })
}

impl<'d> Documents<'d> {
    pub fn new(extracted: &'d Extracted, names: &Names) -> Documents<'d> {
        let mut all = Documents { extracted, own: BTreeMap::new(), others: BTreeMap::new() };
        for (index, document) in extracted.declarations().documents.iter().enumerate() {
            let routes: Vec<Option<SeamId>> = document.operations.iter().map(|one| served(one, names)).collect();
            let is_own = all.is_own(document, &routes, names);
            for (operation, own) in document.operations.iter().zip(routes) {
                if let Some(own) = own.filter(|_| is_own) {
                    all.own.entry(own).or_default().push((index, operation));
                    continue;
                }
                let seams = operation.servers.iter().map(|(host, base)| route(operation, host, base));
                // A route of the estate's that takes a client's path outranks a document.
                let is_free = |seam: &SeamId| {
                    let mut asked = names.routes.iter();
                    !asked.any(|own| {
                        own.could_be(seam) && own.name().split('/').count() == seam.name().split('/').count()
                    })
                };
                for seam in BTreeSet::from_iter(seams.filter(is_free)) {
                    all.others.entry(seam).or_default().push((index, operation));
                }
            }
        }
        all
    }

    /// Any two services may share a path or two. A document is the estate's if it serves most of them, and for a
    /// public host's only path, if the document lies beside the code too.
    fn is_own(&self, document: &Document, routes: &[Option<SeamId>], names: &Names) -> bool {
        let (sources, own) = (self.extracted.sources(), BTreeSet::from_iter(routes.iter().flatten()));
        let folder = paths::parent(sources.path(document.file()));
        let is_foreign = paths::words(folder).any(|word| matches!(&*word, "vendor" | "third" | "external" | "clients"));
        let is_public = document.operations.iter().flat_map(|one| &one.servers).all(|(host, _)| !host.is_empty());
        let is_beside = || {
            let sends = self.extracted.facts().flat_map(|facts| &facts.sends);
            let mut responses = sends.filter(|send| own.contains(&names.seam(&send.seam)));
            responses.any(|send| folder.is_empty() || paths::shared_depth(folder, sources.path(send.span.file)) > 0)
        };
        let count = routes.iter().flatten().count();
        !is_foreign && count * 2 >= routes.len() && (count > 1 || !is_public && count == routes.len() || is_beside())
    }

    /// The routes that only a document shows.
    pub fn outside(&self) -> impl Iterator<Item = &SeamId> {
        self.others.keys()
    }

    /// Gives each document's reader of schemas, which is made when it is first wanted.
    pub fn bodies<'b>(&self, known: &'b mut BTreeMap<usize, Bodies<'d>>, document: usize) -> &'b Bodies<'d> {
        let extracted = self.extracted;
        known
            .entry(document)
            .or_insert_with(|| extracted.declarations().documents[document].bodies(extracted.sources()))
    }

    /// What the outside routes among `read` answer.
    pub fn responses(&self, read: &BTreeSet<SeamId>) -> Vec<(SeamId, Span, Shape)> {
        let (mut all, mut known) = (Vec::new(), BTreeMap::new());
        for (seam, described) in
            self.others.iter().filter(|(it, _)| read.contains(it) || read.contains(&at_any_host(it)))
        {
            for (document, operation) in described {
                let responses = self.bodies(&mut known, *document).responses(operation);
                let has_success = responses.iter().any(|(status, _)| status.starts_with('2'));
                for (status, body) in responses {
                    // As with the estate's own routes, what a framework may answer at any time is not a writer.
                    if status.starts_with('2') || status == "default" && !has_success {
                        let mut shape =
                            response(with_keys_as_listed(body).shape(operation.span), status, operation.span);
                        if described.len() > 1 {
                            let why = "several documents describe the route";
                            shape = shape.unsure(&Doubt::new(Cause::Open, why));
                        }
                        all.push((seam.clone(), operation.span, shape));
                    }
                }
            }
        }
        all
    }
}

/// Many documents never say `required`. Where an object's schema does not, its properties are taken to be there.
fn with_keys_as_listed(mut body: Type) -> Type {
    let mut waiting = vec![&mut body];
    while let Some(declared) = waiting.pop() {
        match declared {
            Type::List(item) => waiting.push(item),
            Type::OneOf(arms) => waiting.extend(arms),
            Type::Record { members, .. } => {
                let is_silent = members.iter().all(|member| !member.always_arrives);
                for member in members {
                    member.always_arrives |= is_silent;
                    waiting.push(&mut member.value);
                }
            }
            _ => {}
        }
    }
    body
}

fn response(mut body: Shape, status: &str, at: Span) -> Shape {
    match &mut body {
        Shape::Either(arms) => *arms = arms.drain(..).map(|arm| response(arm, status, at)).collect(),
        Shape::Record { keys, .. } => {
            let key =
                |name, text: Option<&str>| Key::new(name, at, Shape::Scalar(text.map(Into::into), Primitive::Any));
            keys.extend([
                key(STATUS_KEY, Some(status).filter(|it| it.parse::<u16>().is_ok())),
                key(OK_KEY, Some("True")),
            ]);
        }
        _ => {}
    }
    body
}
