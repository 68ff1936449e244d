//! JSON Schema: properties, `required`, `additionalProperties`, arrays, unions and `$ref`.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use seamcheck_model::contract::{Member, Type};
use seamcheck_model::{FileId, Primitive, Problem, Sources, Span, paths};

use crate::tree::{self, Node};
use crate::{Budget, opened, problem};

/// The keywords that are read here, and then those that say nothing of which keys there are or of their types.
const UNDERSTOOD: &str = "\
    $anchor $dynamicAnchor $id $ref $schema additionalProperties allOf anyOf const enum id items nullable oneOf \
    patternProperties properties readOnly required type \
    $comment $defs $vocabulary contentEncoding contentMediaType default definitions deprecated description example \
    examples exclusiveMaximum exclusiveMinimum externalDocs format markdownDescription maxItems maxLength \
    maxProperties maximum minItems minLength minimum multipleOf pattern propertyNames title unevaluatedProperties \
    uniqueItems version";

/// A wider union is not joined arm by arm with another schema.
const MOST_ARMS: usize = 16;

pub(crate) struct Schema<'s> {
    sources: &'s Sources,
    documents: RefCell<BTreeMap<FileId, Rc<Document>>>,
    budget: Budget,
}

/// One file. A schema in it that has an `$id` is a resource of its own, where the pointers and anchors inside it start.
struct Document {
    root: Arc<Node>,
    /// The resource around each `$ref`, by the place of its value.
    bases: BTreeMap<Span, Arc<Node>>,
    resources: Vec<(String, Arc<Node>)>,
    /// By the place of the resource, and the anchor's name.
    anchors: BTreeMap<(Span, String), Arc<Node>>,
    /// Up to draft 7, what stands beside a `$ref` is ignored.
    is_old: bool,
}

/// A type, and whether all of its schema was understood. What was not may bear on the schemas that it is joined with.
type Part = (Type, bool);

pub(crate) fn parse(sources: &Sources, root: Arc<Node>, part: Option<&str>) -> Result<Type, Problem> {
    let document = Rc::new(Document::new(root.clone()));
    let start = document.find(&root, part.unwrap_or("")).cloned();
    let start = start.ok_or_else(|| problem(root.span, format!("this schema has no `{}`", part.unwrap_or(""))))?;
    let documents = BTreeMap::from([(root.span.file, document)]).into();
    match (Schema { sources, documents, budget: Budget::default() }).of(&start, 0)? {
        // A file with none of the keywords that make a type is some other JSON.
        (Type::Any, _) if !["$schema", "$ref", "allOf", "type", "if"].iter().any(|key| start.get(key).is_some()) => {
            Err(problem(start.span, "this schema declares no `type` and no `properties`"))
        }
        (declared, _) => Ok(declared),
    }
}

/// The path of the file that a `$ref` in the file at `from` means. `None` for its own file, and for a URL.
fn referred(from: &str, reference: &str) -> Option<String> {
    let path =
        reference.split('#').next().filter(|path| !path.is_empty() && !path.contains(':') && !path.starts_with('/'))?;
    Some(paths::join(paths::parent(from), path))
}

/// The paths of the files that a schema refers to.
pub fn references(path: &str, text: &str) -> Vec<String> {
    let values = text.split("$ref").skip(1).filter_map(|rest| {
        rest.split([' ', '\t', '"', '\'', '\r', '\n', ',', '}']).find(|word| !matches!(*word, "" | ":"))
    });
    values.filter_map(|value| referred(path, value)).collect()
}

impl Document {
    fn new(root: Arc<Node>) -> Document {
        let is_old = root.text("$schema").is_some_and(|draft| draft.contains("/draft-0"));
        let (mut bases, mut resources, mut anchors) = (BTreeMap::new(), Vec::new(), BTreeMap::new());
        // An alias in YAML shares its node.
        let (mut waiting, mut seen) = (vec![(&root, &root)], BTreeSet::new());
        while let Some((node, mut base)) = waiting.pop() {
            if node.scalar.is_some() || !seen.insert(Arc::as_ptr(node)) {
                continue;
            }
            let id = node.text("$id").or(if is_old { node.text("id") } else { None }).unwrap_or("");
            let (address, fragment) = id.split_once('#').unwrap_or((id, ""));
            // Generators give every property an `$id` that is only its own pointer.
            if !address.is_empty() && fragment.is_empty() && !address.starts_with("/properties/") {
                resources.push((address.to_owned(), node.clone()));
                base = node;
            }
            for anchor in [node.text("$anchor"), node.text("$dynamicAnchor"), Some(fragment)].into_iter().flatten() {
                if !anchor.is_empty() {
                    anchors.insert((base.span, anchor.to_owned()), node.clone());
                }
            }
            bases.extend(node.get("$ref").map(|reference| (reference.span, base.clone())));
            waiting
                .extend(node.items().iter().chain(node.entries().map(|(_, value)| value)).map(|inner| (inner, base)));
        }
        Document { root: root.clone(), bases, resources, anchors, is_old }
    }

    /// By a JSON pointer, an anchor or the name of a definition.
    fn find<'d>(&'d self, base: &'d Arc<Node>, fragment: &str) -> Option<&'d Arc<Node>> {
        let pointer = percent_decode_str(fragment).decode_utf8_lossy();
        if !pointer.is_empty() && !pointer.starts_with('/') {
            let defined = || ["$defs", "definitions"].iter().find_map(|defs| base.get(defs)?.get(&pointer));
            return self.anchors.get(&(base.span, pointer.to_string())).or_else(defined);
        }
        let mut steps = pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"));
        steps.try_fold(base, |node, step| node.get(&step).or_else(|| node.items().get(step.parse::<usize>().ok()?)))
    }

    /// The resource in this file that an address means, where it is written inside `base`.
    fn resource(&self, base: &Arc<Node>, address: &str) -> Option<&Arc<Node>> {
        let whole = |address: &str, base: &Arc<Node>| {
            let own = self.resources.iter().find(|(_, node)| Arc::ptr_eq(node, base)).map_or("", |(id, _)| id);
            match (address.contains(':'), address.starts_with('/')) {
                (true, _) => paths::join("", address),
                // The scheme and the host are the first two segments.
                (_, true) => paths::join(&paths::segments(own).take(2).collect::<Vec<_>>().join("/"), address),
                _ => paths::join(paths::parent(own), address),
            }
        };
        let wanted = whole(address, base);
        self.resources.iter().find(|(id, _)| id == address || whole(id, &self.root) == wanted).map(|(_, node)| node)
    }
}

impl<'s> Schema<'s> {
    /// For a file that has many schemas in it.
    pub(crate) fn within(sources: &'s Sources, root: &Arc<Node>) -> Schema<'s> {
        let documents = BTreeMap::from([(root.span.file, Rc::new(Document::new(root.clone())))]).into();
        Schema { sources, documents, budget: Budget::default() }
    }

    /// One that cannot be read may hold anything.
    pub(crate) fn type_of(&self, node: &Node) -> Type {
        self.budget.0.set(0);
        self.of(node, 0).map_or(Type::Any, |(declared, _)| declared)
    }

    /// The node itself, or the one that it refers to.
    pub(crate) fn followed(&self, node: &Arc<Node>) -> Option<Arc<Node>> {
        let mut node = node.clone();
        for _ in 0..crate::MOST_DEPTH {
            let Some(reference) = node.get("$ref") else { return Some(node) };
            node = self.target(reference, reference.scalar.as_deref()?).ok()??;
        }
        None
    }

    fn document(&self, file: FileId) -> Result<Rc<Document>, Problem> {
        if !self.documents.borrow().contains_key(&file) {
            let parse = if self.sources.path(file).ends_with(".json") { tree::json } else { tree::yaml };
            self.documents.borrow_mut().insert(file, Rc::new(Document::new(parse(file, self.sources.text(file))?)));
        }
        Ok(self.documents.borrow()[&file].clone())
    }

    /// `None` for a schema that is not among the sources.
    fn target(&self, reference: &Node, spelled: &str) -> Result<Option<Arc<Node>>, Problem> {
        let (address, fragment) = spelled.split_once('#').unwrap_or((spelled, ""));
        let mut document = self.document(reference.span.file)?;
        let mut base = document.bases.get(&reference.span).unwrap_or(&document.root).clone();
        if !address.is_empty() {
            if let Some(resource) = document.resource(&base, address) {
                base = resource.clone();
            } else {
                let path = referred(self.sources.path(reference.span.file), spelled);
                let Some(file) = path.and_then(|path| self.sources.id(&path)) else { return Ok(None) };
                document = self.document(file)?;
                base = document.root.clone();
            }
        }
        // Many validators start a pointer at the top of the file, whatever `$id` stands between.
        match document.find(&base, fragment).or_else(|| document.find(&document.root, fragment)) {
            Some(found) => Ok(Some(found.clone())),
            None => {
                Err(problem(reference.span, format!("`{spelled}` is not in {}", self.sources.path(base.span.file))))
            }
        }
    }

    fn of(&self, node: &Node, depth: usize) -> Result<Part, Problem> {
        if !node.is_map() {
            return Ok((Type::Any, true));
        } else if !self.budget.allows(depth) {
            return Ok((Type::Any, false));
        }
        let each =
            |key: &str| node.list(key).iter().map(|inner| self.of(inner, depth + 1)).collect::<Result<Vec<_>, _>>();
        let mut parts = each("allOf")?;
        if let Some((reference, spelled)) = node.get("$ref").and_then(|to| Some((to, to.scalar.as_deref()?))) {
            let target = self.target(reference, spelled)?;
            let part = target.map_or(Ok((Type::Any, false)), |target| self.of(&target, depth + 1))?;
            if self.document(node.span.file)?.is_old {
                return Ok((or_null(node, part.0), part.1));
            }
            parts.push(part);
        }
        for arms in [each("oneOf")?, each("anyOf")?] {
            let is_whole = arms.iter().all(|(_, is_whole)| *is_whole);
            if !arms.is_empty() {
                parts.push((Type::OneOf(arms.into_iter().map(|(arm, _)| arm).collect()), is_whole));
            }
        }
        // An extension of OpenAPI's is only a note.
        let is_understood = node.keys_outside(UNDERSTOOD).all(|key| key.starts_with("x-"));
        let is_wide = |(part, _): &Part| matches!(part, Type::OneOf(arms) if arms.len() > MOST_ARMS);
        parts.push((self.own(node, is_understood, depth)?, is_understood));
        let is_joined = parts.iter().filter(|(part, _)| *part != Type::Any).count() > 1;
        let is_whole = parts.iter().all(|part| part.1 && !(is_joined && is_wide(part)));
        // An arm of a union that was not understood has opened itself, and leaves the other arms as they are.
        let is_open = !is_whole && (is_joined || parts.iter().any(|(part, is_whole)| *part == Type::Any && !is_whole))
            || !is_understood;
        let joined = or_null(node, parts.into_iter().map(|(part, _)| part).reduce(both).unwrap_or(Type::Any));
        Ok((if is_open { opened(joined) } else { joined }, is_whole))
    }

    /// What a schema says itself, apart from those that it refers to or joins.
    fn own(&self, node: &Node, is_understood: bool, depth: usize) -> Result<Type, Problem> {
        let named = node.get("type").into_iter().flat_map(|kind| std::iter::once(kind).chain(kind.items()));
        let mut kinds: Vec<(&str, Span)> = Vec::new();
        for kind in named {
            match kind.scalar.as_deref() {
                Some("any") => return Ok(Type::Any),
                Some(name) => kinds.push((name, kind.span)),
                None if kind.is_map() => return Ok(Type::Any),
                None => {}
            }
        }
        if kinds.is_empty() && (node.get("properties").is_some() || !node.list("required").is_empty()) {
            kinds.push(("object", node.span));
        }
        let only =
            node.get("const").or(Some(node.list("enum")).filter(|values| values.len() == 1).map(|values| &values[0]));
        let only =
            only.and_then(|value| value.scalar.as_deref()).filter(|value| !matches!(*value, "true" | "false" | "null"));
        let own = kinds.into_iter().map(|(kind, span)| match kind {
            "object" => self.object(node, depth),
            // Another keyword may take some of the items away from `items`, as `prefixItems` does.
            "array" if is_understood && let Some(items) = node.get("items") => {
                Ok(Type::List(Box::new(self.of(items, depth + 1)?.0)))
            }
            "array" => Ok(Type::List(Box::new(Type::Any))),
            "null" => Ok(Type::Null),
            "string" => Ok(Type::Scalar(Primitive::Text, only.map(Into::into))),
            "integer" | "number" => Ok(Type::Scalar(Primitive::Number, only.map(Into::into))),
            "boolean" => Ok(Type::Scalar(Primitive::Boolean, None)),
            other => Err(problem(span, format!("`{other}` is not a type of JSON Schema"))),
        });
        let mut own: Vec<Type> = own.collect::<Result<_, _>>()?;
        Ok(match (own.len(), only) {
            (0, Some(value)) => Type::Scalar(Primitive::Any, Some(value.into())),
            (0 | 1, _) => own.pop().unwrap_or(Type::Any),
            _ => Type::OneOf(own),
        })
    }

    fn object(&self, node: &Node, depth: usize) -> Result<Type, Problem> {
        let member = |name: &Node, value: Type, is_required: bool| Member {
            name: name.scalar.as_deref().unwrap_or("").into(),
            span: name.span,
            must_be_sent: is_required,
            always_arrives: is_required,
            value,
        };
        let (required, mut members) = (node.list("required"), Vec::new());
        for (name, schema) in node.get("properties").into_iter().flat_map(|properties| properties.entries()) {
            // Draft 3 says so in the property itself.
            let is_required = required.iter().any(|one| one.scalar == name.scalar) || is_true(schema, "required");
            let mut value = self.of(schema, depth + 1)?.0;
            // `properties` alone says what an object must be like, and not that there must be one.
            let is_typed = ["type", "$ref", "allOf"].iter().any(|key| schema.get(key).is_some());
            if !is_typed && matches!(value, Type::Record { .. }) {
                value = Type::OneOf(vec![value, Type::Null]);
            }
            let mut member = member(name, value, is_required);
            // Its owner fills it in.
            member.must_be_sent &= !is_true(schema, "readOnly");
            members.push(member);
        }
        let forbids = node.get("additionalProperties").and_then(|allowed| allowed.flag()) == Some(false);
        let is_closed = forbids && node.get("patternProperties").is_none();
        for name in required {
            if !is_closed && members.iter().all(|known| name.scalar.as_deref() != Some(&known.name)) {
                members.push(member(name, Type::Any, true));
            }
        }
        Ok(Type::Record { span: node.span, members, is_closed, forbids_others: is_closed })
    }
}

fn is_true(node: &Node, key: &str) -> bool {
    node.get(key).and_then(|value| value.flag()) == Some(true)
}

/// OpenAPI's way of allowing null.
fn or_null(node: &Node, declared: Type) -> Type {
    let is_nullable = is_true(node, "nullable") || is_true(node, "x-nullable");
    if is_nullable && declared != Type::Any { Type::OneOf(vec![declared, Type::Null]) } else { declared }
}

/// What satisfies both.
fn both(a: Type, b: Type) -> Type {
    match (a, b) {
        (Type::OneOf(arms), other) | (other, Type::OneOf(arms)) if arms.len() <= MOST_ARMS => {
            Type::OneOf(arms.into_iter().map(|arm| both(arm, other.clone())).collect())
        }
        (Type::Record { span, mut members, is_closed, .. }, Type::Record { members: more, is_closed: other, .. }) => {
            for member in more {
                match members.iter_mut().find(|known| known.name == member.name) {
                    Some(known) => {
                        known.must_be_sent |= member.must_be_sent;
                        known.always_arrives |= member.always_arrives;
                        known.value = both(std::mem::replace(&mut known.value, Type::Any), member.value);
                    }
                    None => members.push(member),
                }
            }
            Type::Record { span, members, is_closed: is_closed || other, forbids_others: is_closed || other }
        }
        (Type::List(a), Type::List(b)) => Type::List(Box::new(both(*a, *b))),
        (Type::Any, other) | (other, _) => other,
    }
}
