//! The functions, containers, queues and topics among Terraform's resources.

use std::collections::BTreeMap;

use seamcheck_model::wiring::{Link, Passage};
use seamcheck_model::words::is_among;
use seamcheck_model::{Kind, Name, SeamId, paths};

use super::eval::Plan;
use super::functions::decoded;
use super::value::Value;
use crate::deployment::{Container, Deployment, Place, Process, Variables, address};

const LAMBDA_MODULE: &str = "terraform-aws-modules/lambda/aws";
/// Each type of resource that is a seam, or source of a module that makes one.
const SEAMS: [(&str, Kind); 7] = [
    ("aws_sqs_queue", Kind::Queue),
    ("aws_sns_topic", Kind::Topic),
    ("aws_kinesis_stream", Kind::Topic),
    ("google_pubsub_topic", Kind::Topic),
    ("google_pubsub_subscription", Kind::Queue),
    ("terraform-aws-modules/sqs/aws", Kind::Queue),
    ("terraform-aws-modules/sns/aws", Kind::Topic),
];
/// What may stand in any block.
const META: &str = "count depends_on for_each lifecycle provider region tags timeouts";
/// The arguments with which a function still gets every message, in the usual envelope.
const MAPPING_KEYS: &str = "\
    batch_size bisect_batch_on_function_error destination_config enabled event_source_arn function_name \
    function_response_types kms_key_arn maximum_batching_window_in_seconds maximum_record_age_in_seconds \
    maximum_retry_attempts metrics_config parallelization_factor scaling_config starting_position \
    starting_position_timestamp tumbling_window_in_seconds";
/// The same for a subscription.
const SUBSCRIPTION_KEYS: &str = "\
    ack_deadline_seconds confirmation_timeout_in_minutes dead_letter_policy delivery_policy enable_exactly_once_delivery \
    enable_message_ordering endpoint endpoint_auto_confirms expiration_policy labels message_retention_duration name \
    project protocol raw_message_delivery redrive_policy retain_acked_messages retry_policy topic topic_arn";

pub(super) fn add(deployment: &mut Deployment, plan: &mut Plan, objects: &[usize]) {
    let mut processes: BTreeMap<usize, Process> = BTreeMap::new();
    for &object in objects {
        match plan.objects[object].kind() {
            "aws_lambda_function" | LAMBDA_MODULE => processes.extend(plan.lambda(object).map(|it| (object, it))),
            "google_cloudfunctions_function" | "google_cloudfunctions2_function" => {
                deployment.processes.push(plan.cloud_function(object));
            }
            _ => deployment.processes.extend(plan.containers(object)),
        }
    }
    for &object in objects {
        deployment.links.extend(plan.link(object));
        let Some((function, seam)) = plan.trigger(object) else { continue };
        let is_meant = |plan: &mut Plan, own: usize| match &function {
            Value::Address(meant) => *meant == own,
            name => name.known().is_some() && plan.argument(own, "function_name").known() == name.known(),
        };
        for (_, process) in processes.iter_mut().filter(|(own, _)| is_meant(plan, **own)) {
            process.triggers.push(seam.clone());
        }
    }
    deployment.processes.extend(processes.into_values());
}

impl Plan<'_> {
    fn has_only(&self, object: usize, understood: &str) -> bool {
        let body = &self.objects[object].block.body;
        let mut names =
            body.attributes().map(|one| one.key.as_str()).chain(body.blocks().map(|one| one.ident.as_str()));
        names.all(|name| is_among(name, understood) || is_among(name, META))
    }

    /// A resource whose name cannot be spelled goes by its address.
    fn seam(&mut self, value: &Value) -> Option<SeamId> {
        let Value::Address(object) = *value else {
            let text = value.text()?.as_str();
            let kind = if text.contains(":sns:") || text.contains(":kinesis:") { Kind::Topic } else { Kind::Queue };
            return Some(SeamId::new(kind, address(text)?, None));
        };
        let (_, kind) = SEAMS.into_iter().find(|(kind, _)| *kind == self.objects[object].kind())?;
        let name = self.argument(object, "name");
        Some(SeamId::new(kind, name.known().unwrap_or(&self.objects[object].address), None))
    }

    fn set(&mut self, variables: &mut Variables, variable: &str, value: &Value) {
        match self.seam(value) {
            Some(seam) => variables.set_to_resource(variable, Name::new(seam.name())),
            None => variables.set(variable, value.known()),
        }
    }

    fn variables(&mut self, object: usize, map: &Value) -> Variables {
        let mut variables = Variables::of(self.code.sources.path(self.objects[object].scope.file));
        for (variable, value) in map.entries() {
            self.set(&mut variables, variable.as_str(), value);
        }
        variables
    }

    /// The folder that an archive is made from, by way of the bucket's object that it is uploaded as.
    fn packed_from(&mut self, archive: &Value) -> Option<String> {
        let Value::Address(mut object) = *archive else { return None };
        if let Value::Address(uploaded) = self.argument(object, "source") {
            object = uploaded;
        }
        let (folder, file) = (self.argument(object, "source_dir"), self.argument(object, "source_file"));
        let scope = &self.objects[object].scope;
        self.path(scope, &folder).or_else(|| Some(paths::parent(&self.path(scope, &file)?).to_owned()))
    }

    /// The same, for a function. It may spell the archive's path out, and take only its hash from it.
    fn source_of(&mut self, object: usize) -> Option<String> {
        let path = self.argument(object, "source_path");
        let path = path
            .items()
            .first()
            .map_or(path.clone(), |first| first.text().map_or(first.get("path"), |_| first.clone()));
        if let Some(path) = self.path(&self.objects[object].scope, &path) {
            return Some(if path.ends_with(".py") { paths::parent(&path).to_owned() } else { path });
        }
        ["filename", "source_code_hash", "s3_key", "source_archive_object"].into_iter().find_map(|name| {
            let archive = self.argument(object, name);
            self.packed_from(&archive)
        })
    }

    fn lambda(&mut self, object: usize) -> Option<Process> {
        if self.argument(object, "runtime").known().is_some_and(|runtime| !runtime.starts_with("python")) {
            return None;
        }
        let map = match self.argument(object, "environment_variables") {
            Value::Null => self.argument(object, "environment").get("0").get("variables"),
            map => map,
        };
        let (variables, folder) = (self.variables(object, &map), self.source_of(object));
        let (handler, label) = (self.argument(object, "handler"), self.objects[object].label());
        let found = handler.known().and_then(|handler| self.code.function(folder.as_deref(), handler, label));
        let (place, handler) = found.unwrap_or_default();
        let mappings = self.argument(object, "event_source_mapping");
        let is_plain = |mapping: &&Value| {
            mapping.entries().iter().all(|(key, _)| is_among(key.as_str(), MAPPING_KEYS))
                && mapping.get("enabled").truth() != Some(false)
        };
        let mappings = mappings.entries().iter().map(|(_, mapping)| mapping).filter(is_plain);
        let triggers = mappings.filter_map(|mapping| self.seam(&mapping.get("event_source_arn"))).collect();
        Some(Process { place, handler: handler.into(), triggers, variables })
    }

    fn cloud_function(&mut self, object: usize) -> Process {
        let map = match self.argument(object, "environment_variables") {
            Value::Null => self.argument(object, "service_config").get("0").get("environment_variables"),
            map => map,
        };
        let place =
            self.source_of(object).map_or_else(Place::default, |folder| Place { entry: None, homes: vec![folder] });
        Process { place, variables: self.variables(object, &map), ..Process::default() }
    }

    /// Those of ECS, of Cloud Run and of Kubernetes.
    fn containers(&mut self, object: usize) -> Vec<Process> {
        let mut waiting = match self.objects[object].kind() {
            "aws_ecs_task_definition" => Vec::from_iter(decoded(&self.argument(object, "container_definitions"))),
            kind if kind.starts_with("google_cloud_run") => vec![self.argument(object, "template")],
            kind if kind.starts_with("kubernetes_") => vec![self.argument(object, "spec")],
            _ => return Vec::new(),
        };
        let mut processes = Vec::new();
        for _ in 0..1000 {
            let Some(value) = waiting.pop() else { break };
            if value.entries().is_empty() || value.get("image").is_null() {
                waiting.extend(value.items().iter().chain(value.entries().iter().map(|(_, inner)| inner)).cloned());
                continue;
            }
            let text = |value: &Value| value.text().map_or("", |text| text.as_str()).to_owned();
            let words = ["entryPoint", "command", "args"].map(|key| value.get(key));
            let container = Container {
                command: Vec::from_iter(words.iter().flat_map(Value::items).map(text)).join(" "),
                image: text(&value.get("image")),
                names: vec![text(&value.get("name")), self.objects[object].label().to_owned()],
                ..Container::default()
            };
            let mut variables = self.variables(object, &Value::Null);
            for entry in ["env", "environment", "secrets"].map(|key| value.get(key)).iter().flat_map(Value::items) {
                self.set(&mut variables, &text(&entry.get("name")), &entry.get("value"));
            }
            processes.push(Process { place: self.code.place(&container, false), variables, ..Process::default() });
        }
        processes
    }

    /// A function, and the seam whose messages it is handed.
    fn trigger(&mut self, object: usize) -> Option<(Value, SeamId)> {
        let (function, source, understood) = match self.objects[object].kind() {
            "aws_lambda_event_source_mapping" => ("function_name", "event_source_arn", MAPPING_KEYS),
            "aws_sns_topic_subscription" => ("endpoint", "topic_arn", SUBSCRIPTION_KEYS),
            _ => return None,
        };
        if !self.has_only(object, understood) || self.argument(object, "enabled").truth() == Some(false) {
            return None;
        }
        let source = self.argument(object, source);
        Some((self.argument(object, function), self.seam(&source)?))
    }

    fn link(&mut self, object: usize) -> Option<Link> {
        let is_filtered = |plan: &Plan| !plan.has_only(object, SUBSCRIPTION_KEYS);
        let span = self.objects[object].scope.span(&self.objects[object].block.ident);
        match self.objects[object].kind() {
            "aws_sns_topic_subscription" if self.argument(object, "protocol").known() == Some("sqs") => {
                let [topic, queue, raw] =
                    ["topic_arn", "endpoint", "raw_message_delivery"].map(|it| self.argument(object, it));
                let passage = Passage::notification(!raw.is_null() && raw.truth()?, is_filtered(self));
                Some(Link { span, from: self.seam(&topic)?, to: self.seam(&queue)?, passage })
            }
            "google_pubsub_subscription" => {
                let topic = self.argument(object, "topic");
                let named = topic.known().map(|name| SeamId::new(Kind::Topic, paths::file_name(name), None));
                let passage = Passage { envelope: Vec::new(), is_filtered: is_filtered(self) };
                Some(Link {
                    span,
                    from: named.or_else(|| self.seam(&topic))?,
                    to: self.seam(&Value::Address(object))?,
                    passage,
                })
            }
            _ => None,
        }
    }
}
