//! CloudFormation and SAM: the queues and topics that each function is handed or told of, and what subscribes to what.

use std::sync::Arc;

use seamcheck_model::wiring::{Link, Passage};
use seamcheck_model::{FileId, Kind, Name, Problem, SeamId, paths};

use super::{Code, Container, Deployment, Process, Variables, address, serverless};
use crate::tree::{self, Node};

/// Each type of resource that a seam is named by, and the property with its name.
const RESOURCES: [(&str, &str); 4] = [
    ("AWS::SQS::Queue", "QueueName"),
    ("AWS::SNS::Topic", "TopicName"),
    ("AWS::Kinesis::Stream", "Name"),
    ("AWS::S3::Bucket", "BucketName"),
];
/// For each type of event: the kind of its seam, and the property that refers to it.
const EVENTS: [(&str, Kind, &str); 3] =
    [("SQS", Kind::Queue, "Queue"), ("SNS", Kind::Topic, "Topic"), ("Kinesis", Kind::Topic, "Stream")];
/// The properties of an event with which its function still gets every message, in the usual envelope. With any other,
/// such as a filter or `SqsSubscription`, what the function is handed is not known.
const EVENT_KEYS: &str = "\
    BatchSize BisectBatchOnFunctionError DestinationConfig Enabled EventSourceArn FunctionName FunctionResponseTypes KmsKeyArn \
    MaximumBatchingWindowInSeconds MaximumRecordAgeInSeconds MaximumRetryAttempts MetricsConfig ParallelizationFactor \
    ProvisionedPollerConfig Queue RedrivePolicy Region ScalingConfig StartingPosition StartingPositionTimestamp Stream Tags \
    Topic TumblingWindowInSeconds";
/// The same for a subscription. With any other, only some of the messages may get through.
const SUBSCRIPTION_KEYS: &str = "DeliveryPolicy Endpoint Protocol RawMessageDelivery RedrivePolicy Region TopicArn";

pub(super) struct Template<'t> {
    pub path: &'t str,
    pub resources: Option<&'t Node>,
    /// The whole of a `serverless.yml`, whose variables the strings may use.
    pub service: Option<&'t Node>,
}

impl Deployment {
    pub(crate) fn add_stack(&mut self, file: FileId, path: &str, text: &str, code: &Code) -> Result<(), Problem> {
        let wires = ["AWS::Serverless", "AWS::Lambda::", "AWS::SNS::", "AWS::ECS::"];
        if !wires.iter().any(|kind| text.contains(kind)) {
            return Ok(());
        }
        let root = tree::either(file, path, text)?;
        let template = Template { path, resources: root.at(&["Resources"]), service: None };
        for (id, kind, properties) in template.resources() {
            let shared = root.at(&["Globals", "Function"]).filter(|_| kind != "AWS::Lambda::Function");
            self.processes.extend(template.function(id, properties, shared, code));
            self.processes.extend(properties.list("ContainerDefinitions").iter().map(|one| template.task(one, code)));
        }
        self.links.extend(template.links());
        Ok(())
    }
}

/// The function that a value calls, such as `Ref`, and the text that it is given.
fn call(reference: &Node) -> Option<(&str, &str)> {
    let (function, operand) = match reference.named().next() {
        Some((function, operand)) => (function.trim_start_matches("Fn::"), operand),
        None => (reference.tag().unwrap_or(""), reference),
    };
    if function == "Join" {
        // An ARN is often joined from its parts, of which the last is the name.
        let parts = operand.items().get(1)?.items();
        let is_arn = parts.first()?.literal()?.starts_with("arn") && operand.items()[0].literal() == Some(":");
        return Some(("Join", parts.last()?.literal().filter(|_| is_arn)?));
    }
    Some((function, operand.items().first().map_or(operand, |first| first).scalar.as_deref()?))
}

/// The id in `!Ref Resource` and `!GetAtt Resource.Arn`, in any of their spellings.
fn referred_id(reference: &Node) -> Option<&str> {
    let id = match call(reference)? {
        ("Ref" | "GetAtt", text) => text,
        ("Sub", text) => text.strip_prefix("${")?.strip_suffix('}').filter(|inner| !inner.contains('$'))?,
        _ => return None,
    };
    id.split('.').next()
}

fn is_plain_event(properties: &Node) -> bool {
    properties.get("Enabled").and_then(|enabled| enabled.flag()) != Some(false)
        && properties.key_outside(EVENT_KEYS).is_none()
}

impl<'t> Template<'t> {
    /// Each with its id, its type and its properties.
    fn resources(&self) -> impl Iterator<Item = (&'t str, &'t str, &'t Node)> {
        let all = self.resources.into_iter().flat_map(Node::named);
        all.filter_map(|(id, resource)| Some((id, resource.text("Type")?, resource.at(&["Properties"])?)))
    }

    /// Each subscription, with the name of its topic.
    fn subscriptions(&self) -> impl Iterator<Item = (Name, &'t Node)> {
        self.resources().flat_map(|(id, _, properties)| {
            let inline = properties.list("Subscription").iter().map(|one| (self.name_of(id), &**one));
            let own = (properties.get("TopicArn").and_then(|topic| self.name(topic)), properties);
            Vec::from_iter(inline.chain([own]).filter_map(|(topic, subscription)| Some((topic?, subscription))))
        })
    }

    pub fn links(&self) -> Vec<Link> {
        self.subscriptions().filter_map(|(topic, subscription)| self.link(&topic, subscription)).collect()
    }

    fn function(&self, id: &str, properties: &Node, shared: Option<&Node>, code: &Code) -> Option<Process> {
        let setting = |key: &str| properties.at(&[key]).or_else(|| shared?.at(&[key]));
        if setting("Runtime").and_then(Node::literal).is_some_and(|name| !name.starts_with("python")) {
            return None;
        }
        let packed = setting("CodeUri").or(setting("Code"));
        if setting("InlineCode").is_some() || packed.is_some_and(|packed| packed.get("ZipFile").is_some()) {
            return None;
        }
        // Code that is in a bucket was packed from some folder that has the handler's module.
        let local = packed.map_or(Some(""), Node::literal).filter(|at| !at.contains("://") && !at.ends_with(".zip"));
        let beside = |local: &str| paths::join(paths::parent(self.path), local);
        let (place, handler) =
            match self.resources?.at(&[id, "Metadata"]).filter(|it| it.get("DockerContext").is_some()) {
                Some(image) => {
                    let context = beside(image.text("DockerContext")?);
                    let own =
                        code.own_command(&paths::join(&context, image.text("Dockerfile").unwrap_or("Dockerfile")));
                    let given =
                        properties.at(&["ImageConfig", "Command"]).and_then(|all| all.items().first()?.literal());
                    let handler = given.or_else(|| own.split(['[', ']', '"', ' ']).rfind(|word| !word.is_empty()))?;
                    code.function(Some(&context), handler, id)?
                }
                None => code.function(local.map(beside).as_deref(), setting("Handler")?.literal()?, id)?,
            };
        let mut variables = Variables::of(self.path);
        for owner in shared.into_iter().chain([properties]) {
            for (variable, value) in owner.at(&["Environment", "Variables"]).into_iter().flat_map(Node::named) {
                self.set(&mut variables, variable, value);
            }
        }
        Some(Process { place, handler: handler.into(), triggers: self.triggers(id, properties), variables })
    }

    fn triggers(&self, id: &str, properties: &Node) -> Vec<SeamId> {
        let of_event = |(_, event): (&str, &Node)| {
            let (_, kind, property) = EVENTS.into_iter().find(|(name, ..)| event.text("Type") == Some(name))?;
            let properties = event.get("Properties").filter(|properties| is_plain_event(properties))?;
            Some(SeamId::new(kind, &self.name(properties.get(property)?)?, None))
        };
        let is_own = |reference: Option<&Arc<Node>>| reference.and_then(|one| referred_id(one)) == Some(id);
        let of_mapping = |(.., mapping): (&str, &str, &Node)| {
            let source = mapping.get("EventSourceArn").filter(|_| is_own(mapping.get("FunctionName")))?;
            let typed = referred_id(source).and_then(|id| self.resources?.get(id)?.text("Type"));
            let said = typed.or(call(source).map(|(_, text)| text))?.to_ascii_lowercase();
            let kind =
                [(":sqs:", Kind::Queue), (":kinesis:", Kind::Topic)].into_iter().find(|it| said.contains(it.0))?.1;
            Some(SeamId::new(kind, &self.name(source).filter(|_| is_plain_event(mapping))?, None))
        };
        let subscribed = self.subscriptions().filter(|(_, subscription)| {
            is_own(subscription.get("Endpoint")) && subscription.key_outside(SUBSCRIPTION_KEYS).is_none()
        });
        let events = properties.at(&["Events"]).into_iter().flat_map(Node::named).filter_map(of_event);
        let topics = subscribed.map(|(topic, _)| SeamId::new(Kind::Topic, &topic, None));
        events.chain(self.resources().filter_map(of_mapping)).chain(topics).collect()
    }

    /// A container of ECS.
    fn task(&self, definition: &Node, code: &Code) -> Process {
        let text = |key| definition.get(key).and_then(|value| call(value)).map_or("", |(_, text)| text).to_owned();
        let mut container = Container { image: text("Image"), names: vec![text("Name")], ..Container::default() };
        container.run(definition.at(&["EntryPoint"]));
        container.run(definition.at(&["Command"]));
        let mut variables = Variables::of(self.path);
        for entry in definition.list("Environment").iter().chain(definition.list("Secrets")) {
            match (entry.text("Name"), entry.get("Value")) {
                (Some(variable), Some(value)) => self.set(&mut variables, variable, value),
                (Some(variable), None) => variables.set(variable, None),
                _ => {}
            }
        }
        Process { place: code.place(&container, false), variables, ..Process::default() }
    }

    pub fn set(&self, variables: &mut Variables, variable: &str, value: &Node) {
        match self.name(value) {
            Some(name) => variables.set_to_resource(variable, name),
            None => variables.set(variable, self.text(value).as_deref()),
        }
    }

    /// A string that no function of CloudFormation's computes.
    fn text(&self, node: &Node) -> Option<String> {
        self.filled(node.literal()?)
    }

    fn filled(&self, text: &str) -> Option<String> {
        self.service.map_or(Some(text.to_owned()), |root| serverless::filled(root, text, 0))
    }

    fn link(&self, topic: &str, subscription: &Node) -> Option<Link> {
        let queue = subscription.get("Endpoint").filter(|_| subscription.text("Protocol") == Some("sqs"))?;
        let is_raw = match subscription.get("RawMessageDelivery") {
            Some(flag) => flag.literal()?.eq_ignore_ascii_case("true") || flag.flag() == Some(true),
            None => false,
        };
        Some(Link {
            span: queue.span,
            from: SeamId::new(Kind::Topic, topic, None),
            to: SeamId::new(Kind::Queue, &self.name(queue)?, None),
            passage: Passage::notification(is_raw, subscription.key_outside(SUBSCRIPTION_KEYS).is_some()),
        })
    }

    /// From an ARN, a URL, or a reference to a resource.
    pub fn name(&self, reference: &Node) -> Option<Name> {
        let reference = self.service.map_or(reference, |root| serverless::referred(root, reference));
        if let Some(id) = referred_id(reference) {
            return self.name_of(id);
        }
        match call(reference)? {
            ("Sub" | "", text) => address(&self.filled(text)?).map(Name::new),
            ("Join", name) => self.filled(name).filter(|name| !name.contains('$')).map(Name::from),
            _ => None,
        }
    }

    /// A resource that AWS names, or whose name has a parameter, goes by its id in the template.
    fn name_of(&self, id: &str) -> Option<Name> {
        let resource = self.resources?.get(id)?;
        let (.., property) = RESOURCES.into_iter().find(|(name, ..)| resource.text("Type") == Some(name))?;
        let given = resource.at(&["Properties", property]).and_then(|name| self.text(name));
        let own = || paths::segments(paths::parent(self.path)).chain([id]).collect::<Vec<_>>().join(".");
        Some(given.filter(|name| !name.contains('$')).unwrap_or_else(own).into())
    }
}
