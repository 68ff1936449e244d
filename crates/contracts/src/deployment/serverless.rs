//! The Serverless Framework. Its `resources` are CloudFormation's, and its strings have variables of its own.

use seamcheck_model::{Kind, Name, SeamId, paths};

use super::cloudformation::Template;
use super::{Code, Process, Variables};
use crate::Declarations;
use crate::tree::Node;

/// For each type of event: the kind of its seam, and the options with which its function still gets every message.
const EVENTS: [(&str, Kind, &str); 3] = [
    ("sqs", Kind::Queue, "arn batchSize enabled functionResponseType maximumBatchingWindow maximumConcurrency"),
    ("sns", Kind::Topic, "arn displayName redrivePolicy topicName"),
    (
        "stream",
        Kind::Topic,
        "arn batchSize batchWindow bisectBatchOnFunctionError consumer destinations enabled functionResponseType \
         maximumRecordAgeInSeconds maximumRetryAttempts parallelizationFactor startingPosition \
         startingPositionTimestamp tumblingWindowInSeconds type",
    ),
];
const MOST_DEPTH: usize = 8;
const LONGEST: usize = 1000;

pub(crate) fn add(all: &mut Declarations, root: &Node, code: &Code) {
    let path = code.sources.path(root.span.file);
    let lists = root.list("resources").iter().map(|part| &**part).chain(root.at(&["resources"]));
    let resources = lists.filter_map(|part| part.at(&["Resources"])).next();
    let template = Template { path, resources, service: Some(root) };
    let functions = root.list("functions").iter().map(|part| &**part).chain(root.at(&["functions"]));
    for (name, function) in functions.flat_map(Node::named) {
        all.deployment.processes.extend(process(&template, root, name, function, code));
    }
    all.deployment.links.extend(template.links());
    let included = code.sources.text(root.span.file).find("${file(");
    if let Some(at) = included.filter(|_| code.sources.text(root.span.file).contains("python")) {
        let why = "this takes settings from another file, so what that sets up is not known";
        all.templated.push(crate::problem(seamcheck_model::Span::new(root.span.file, at..at), why));
    }
}

fn process(template: &Template, root: &Node, name: &str, function: &Node, code: &Code) -> Option<Process> {
    let runtime = function.at(&["runtime"]).or(root.at(&["provider", "runtime"])).and_then(Node::literal);
    if runtime.is_some_and(|runtime| !runtime.starts_with(['p', '$'])) {
        return None;
    }
    let folder = paths::join(paths::parent(template.path), function.text("module").unwrap_or(""));
    let (place, handler) = code.function(Some(&folder), function.text("handler")?, name)?;
    let mut variables = Variables::of(template.path);
    for environment in [root.at(&["provider", "environment"]), function.at(&["environment"])].into_iter().flatten() {
        for (variable, value) in referred(root, environment).named() {
            template.set(&mut variables, variable, value);
        }
    }
    let events = function.list("events").iter().flat_map(|event| event.named());
    let triggers = events.filter_map(|(kind, event)| trigger(template, root, kind, event)).collect();
    Some(Process { place, handler: handler.into(), triggers, variables })
}

fn trigger(template: &Template, root: &Node, kind: &str, event: &Node) -> Option<SeamId> {
    let (_, seam_kind, options) = EVENTS.into_iter().find(|(name, ..)| *name == kind)?;
    let named = event.get("arn").or(event.get("topicName"));
    let is_off = event.get("enabled").and_then(|flag| flag.flag()) == Some(false);
    let is_table = event.text("type") == Some("dynamodb");
    if is_off || is_table || named.is_some() && event.key_outside(options).is_some() {
        return None;
    }
    let named = named.map_or(event, |named| &**named);
    // A topic that is given by a bare name is made under that name.
    let bare = || filled(root, named.literal()?, 0).filter(|name| kind == "sns" && !name.contains([':', '$']));
    Some(SeamId::new(seam_kind, &template.name(named).or_else(|| bare().map(Name::from))?, None))
}

fn own<'n>(root: &'n Node, reference: &str) -> Option<&'n Node> {
    root.at(&Vec::from_iter(reference.trim().strip_prefix("self:")?.split('.')))
}

/// What a value that is just `${self:custom.queue}` stands for. Any other stands for itself.
pub(super) fn referred<'n>(root: &'n Node, node: &'n Node) -> &'n Node {
    let next = |node: &&'n Node| own(root, node.literal()?.strip_prefix("${")?.strip_suffix('}')?);
    std::iter::successors(Some(node), next).take(MOST_DEPTH).last().unwrap_or(node)
}

/// A string with the variables that the file itself settles filled in. The stage is `STAGE`, whichever it is, and
/// any other variable is `$`.
pub(super) fn filled(root: &Node, text: &str, depth: usize) -> Option<String> {
    let mut text = text.to_owned();
    while let Some(start) = text.rfind("${") {
        let end = start + text[start..].find('}')?;
        let reference = text[start + 2..end].split(',').next()?.trim();
        let value = match own(root, reference).and_then(Node::literal) {
            _ if matches!(reference, "sls:stage" | "opt:stage" | "self:provider.stage") => STAGE.to_owned(),
            Some(value) if depth < MOST_DEPTH && text.len() < LONGEST => filled(root, value, depth + 1)?,
            _ => "$".to_owned(),
        };
        // What is put in must not make a new variable with what follows it.
        text.replace_range(start..=end, &if text[end + 1..].starts_with('{') { "?".to_owned() } else { value });
    }
    Some(text).filter(|text| text.len() < LONGEST)
}

const STAGE: &str = "STAGE";
