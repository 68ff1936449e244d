//! Docker Compose: each service's code and environment.

use std::sync::Arc;

use seamcheck_model::paths;

use super::values::assignments;
use super::{Code, Container, Deployment, Place, Process, Variables};
use crate::tree::Node;

const MOST_EXTENSIONS: usize = 8;

/// A service's definition, and the path of its file.
type Layer<'n> = (&'n Node, &'n str);

struct Project<'p> {
    files: Vec<Layer<'p>>,
    code: &'p Code<'p>,
}

fn is_base(path: &str) -> bool {
    matches!(paths::file_name(path).rsplit_once('.'), Some(("compose" | "docker-compose", _)))
}

fn is_for_tests(path: &str) -> bool {
    paths::words(paths::file_name(path)).any(|word| matches!(&*word, "test" | "tests" | "testing" | "ci" | "e2e"))
}

pub(crate) fn add(deployment: &mut Deployment, roots: &[Arc<Node>], code: &Code) {
    let files = roots.iter().map(|root| (&**root, code.sources.path(root.span.file)));
    let project = Project { files: files.filter(|(_, path)| !is_for_tests(path)).collect(), code };
    for &(root, path) in &project.files {
        for (name, service) in root.get("services").into_iter().flat_map(|all| all.named()) {
            // `docker compose` lays an override on the base unasked, so the base never runs without it.
            if is_base(path) && project.beside(path, name, |other| other.contains(".override.")).is_some() {
                continue;
            }
            let is_whole = service.get("build").is_some() && !path.contains(".override.");
            let base = project.beside(path, name, is_base).filter(|_| !is_whole);
            let mut layers: Vec<Layer> =
                [(service, path)].into_iter().chain(base).flat_map(|it| project.extended(it)).collect();
            layers.reverse();
            deployment.processes.extend(project.process(name, &layers));
        }
    }
}

impl<'p> Project<'p> {
    /// The service of this name in another file of the same folder.
    fn beside(&self, path: &str, name: &str, is_wanted: fn(&str) -> bool) -> Option<Layer<'p>> {
        let is_beside = |other: &str| other != path && paths::parent(other) == paths::parent(path) && is_wanted(other);
        let others = self.files.iter().filter(|(_, other)| is_beside(other));
        others.filter_map(|(root, other)| Some((root.at(&["services", name])?, *other))).next()
    }

    /// A service, and then those that it extends.
    fn extended(&self, layer: Layer<'p>) -> Vec<Layer<'p>> {
        let next = |(service, path): &Layer<'p>| {
            let extends = service.get("extends")?;
            let file = extends.text("file").map_or(path.to_string(), |file| paths::join(paths::parent(path), file));
            let (root, path) = self.files.iter().find(|(_, other)| *other == file)?;
            Some((root.at(&["services", extends.literal().or(extends.text("service"))?])?, *path))
        };
        std::iter::successors(Some(layer), next).take(MOST_EXTENSIONS).collect()
    }

    /// Later layers win. `None` for a service that runs none of the estate's code.
    fn process(&self, name: &str, layers: &[Layer<'p>]) -> Option<Process> {
        let last = |key: &str| layers.iter().rev().find_map(|(service, path)| Some((&**service.get(key)?, *path)));
        let mut container = Container { names: vec![name.to_owned()], ..Container::default() };
        container.image = last("image").and_then(|(image, _)| image.literal()).unwrap_or("").to_owned();
        if let Some((build, path)) = last("build").or_else(|| self.builder_of(&container.image)) {
            let context = paths::join(paths::parent(path), build.literal().or(build.text("context")).unwrap_or("."));
            container.dockerfile = build.text("dockerfile").map(|file| paths::join(&context, file));
            container.context = Some(context).filter(|context| !context.contains(['$', ':']));
        } else if let Some((volumes, path)) = last("volumes").filter(|_| container.image.starts_with("python")) {
            let mounted =
                volumes.items().iter().filter_map(|one| one.literal().or(one.text("source"))?.split(':').next());
            container.context =
                mounted.filter(|from| from.starts_with('.')).map(|from| paths::join(paths::parent(path), from)).next();
        }
        for key in ["entrypoint", "command"] {
            container.run(last(key).map(|(command, _)| command));
        }
        let mut variables = Variables::of(layers.last()?.1);
        if let Some(context) = &container.context {
            let dockerfile = container.dockerfile.clone().unwrap_or_else(|| paths::join(context, "Dockerfile"));
            self.code.set_from_image(&dockerfile, &mut variables);
        }
        for (service, path) in layers {
            let listed = service.get("env_file").into_iter().flat_map(|all| all.items().iter().chain([all]));
            let files = listed.filter_map(|one| one.literal().or(one.text("path")));
            for text in files.filter_map(|file| self.code.text(&paths::join(paths::parent(path), file))) {
                assignments(text).for_each(|(variable, value)| self.set(&mut variables, variable, Some(value), path));
            }
        }
        for (environment, path) in layers.iter().filter_map(|(service, path)| Some((service.get("environment")?, path)))
        {
            for (variable, value) in environment.named() {
                let is_null = value.is_plain && matches!(value.literal(), Some("" | "~" | "null"));
                self.set(&mut variables, variable, value.literal().filter(|_| !is_null), path);
            }
            for item in environment.items().iter().filter_map(|item| item.literal()) {
                let (variable, value) = item.split_once('=').map_or((item, None), |(name, value)| (name, Some(value)));
                self.set(&mut variables, variable, value, path);
            }
        }
        let place = self.code.place(&container, false);
        // An image with no registry or owner in its name is one of Docker's own, such as `redis`.
        let is_stock =
            container.context.is_none() && !container.image.contains(['/', '$']) && place == Place::default();
        (!is_stock).then(|| Process { place, variables, ..Process::default() })
    }

    /// The `build` of the service that makes an image.
    fn builder_of(&self, image: &str) -> Option<Layer<'p>> {
        self.files.iter().find_map(|(root, path)| {
            let services = root.get("services")?.named().map(|(_, service)| service);
            services.filter(|one| one.text("image") == Some(image)).find_map(|one| Some((&**one.get("build")?, *path)))
        })
    }

    /// With no value, a variable is passed on from the shell.
    fn set(&self, variables: &mut Variables, variable: &str, value: Option<&str>, path: &str) {
        let dotenv = self.code.text(&paths::join(paths::parent(path), ".env")).unwrap_or("");
        let given = |name: &str| {
            let found = assignments(dotenv).filter(|(own, _)| *own == name).last();
            // A secret stays one, whichever variable it is handed to.
            found.map(|(_, value)| if super::values::may_name_channel(name) { value } else { "$" })
        };
        let Some(value) = value else { return variables.set(variable, given(variable)) };
        let filled = interpolated(value, &given);
        let whole = value.strip_prefix('$').map(|rest| rest.trim_start_matches('{').trim_end_matches('}'));
        let whole = whole.and_then(|inner| inner.split([':', '?']).next()).filter(|_| value.matches('$').count() == 1);
        let is_name = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let uses = |name: &str| self.code.text(path).unwrap_or("").matches(&format!("${{{name}}}")).count();
        match whole.filter(is_name) {
            // Whatever the shell gives it, each service gets the same.
            Some(name) if filled.is_none() && uses(name) > 1 => {
                let symbol = format!("${name}");
                let parts: Vec<&str> = paths::segments(paths::parent(path)).chain([&*symbol]).collect();
                variables.set_to_symbol(variable, parts.join(".").into());
            }
            _ => variables.set(variable, filled.as_deref()),
        }
    }
}

/// Fills in `$NAME`, `${NAME}` and `${NAME:-default}`. `None` if the shell has to.
fn interpolated<'v>(value: &'v str, given: &dyn Fn(&str) -> Option<&'v str>) -> Option<String> {
    let (mut out, mut rest) = (String::new(), value);
    let end_of_name = |text: &str| text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    while let Some((before, after)) = rest.split_once('$') {
        let (inner, next) = match after.strip_prefix('{') {
            Some(braced) => braced.split_once('}')?,
            None => after.split_at(end_of_name(after)),
        };
        let (name, operator) = inner.split_at(end_of_name(inner));
        let operator = operator.trim_start_matches(':');
        let default =
            operator.strip_prefix('-').map(|default| if super::values::may_name_channel(name) { default } else { "$" });
        out.extend([before, given(name).filter(|_| !operator.starts_with('+')).or(default)?]);
        rest = next;
    }
    Some(out + rest)
}
