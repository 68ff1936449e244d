//! Which of the estate's code a container or a function runs.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_model::{Sources, paths};

use super::Variables;
use crate::sniff::is_dockerfile;
use crate::tree::Node;

/// It is empty where the code is not known.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place {
    /// The module that it starts in.
    pub entry: Option<String>,
    /// The folders whose modules are taken to be its own.
    pub homes: Vec<String>,
}

#[derive(Clone, Default)]
pub(crate) struct Container {
    /// The folder that its image is built from.
    pub context: Option<String>,
    pub dockerfile: Option<String>,
    pub command: String,
    pub image: String,
    /// What it and its workload are called.
    pub names: Vec<String>,
}

impl Container {
    /// Adds a command or its arguments, as a string or as a list.
    pub fn run(&mut self, command: Option<&Node>) {
        for part in command.into_iter().flat_map(|all| all.items().iter().map(|item| &**item).chain([all])) {
            self.command.extend([" ", part.scalar.as_deref().unwrap_or("")]);
        }
    }
}

pub(crate) struct Code<'s> {
    pub sources: &'s Sources,
    /// The paths of modules, by their last names.
    modules: BTreeMap<&'s str, Vec<&'s str>>,
    /// Those that have a module in them, however deep.
    folders: BTreeSet<&'s str>,
    dockerfiles: Vec<&'s str>,
}

/// The options and programs that are followed by a module's name.
const RUNNERS: [&str; 8] = ["-m", "-A", "--app", "dramatiq", "arq", "huey_consumer", "huey_consumer.py", "run"];

impl<'s> Code<'s> {
    pub fn new(sources: &'s Sources, programs: &[&'s str]) -> Code<'s> {
        let dockerfiles = sources.iter().map(|(_, path)| path).filter(|path| is_dockerfile(path)).collect();
        let mut code = Code { sources, modules: BTreeMap::new(), folders: BTreeSet::new(), dockerfiles };
        for path in programs {
            code.modules.entry(paths::file_name(path)).or_default().push(path);
            for folder in paths::ancestors(path) {
                if !code.folders.insert(folder) {
                    break;
                }
            }
        }
        code
    }

    pub fn text(&self, path: &str) -> Option<&'s str> {
        self.sources.id(path).map(|file| self.sources.text(file))
    }

    /// The one module in `folder` whose path ends so, or else the one that is right there.
    fn module(&self, folder: &str, end: &str) -> Option<&'s str> {
        let namesakes = self.modules.get(paths::file_name(end))?.iter().copied();
        let ends_so = |path: &&str| path.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
        match Vec::from_iter(namesakes.filter(|path| paths::is_within(path, folder)).filter(ends_so))[..] {
            [only] => Some(only),
            ref several => several.iter().copied().find(|path| *path == paths::join(folder, end)),
        }
    }

    /// For a handler such as `jobs/resize.handle`. `folder` is where its code is packed from, if that is known.
    pub fn function(&self, folder: Option<&str>, handler: &str, name: &str) -> Option<(Place, String)> {
        let (module, function) = handler.rsplit_once('.')?;
        let end = format!("{}.py", paths::join("", module).replace('.', "/"));
        let (entry, home) = match folder {
            Some(folder) => (paths::join(folder, &end), folder.to_owned()),
            None => {
                let entry = self.module("", &end).or_else(|| self.module(self.folder_named(name)?, &end))?;
                (entry.to_owned(), entry[..entry.len() - end.len()].trim_end_matches('/').to_owned())
            }
        };
        Some((Place { entry: Some(entry), homes: vec![home] }, function.to_owned()))
    }

    /// The one folder of code that is called so.
    fn folder_named(&self, name: &str) -> Option<&'s str> {
        let is_named = |folder: &&str| {
            let own = paths::file_name(folder);
            !own.is_empty() && own.len() == name.len() && paths::words(own).eq(paths::words(name))
        };
        let mut named = self.folders.iter().copied().filter(is_named);
        let first = named.next()?;
        // A project's package often has the project's name.
        named.all(|other| paths::is_within(other, first)).then_some(first)
    }

    /// The module that a command starts, and the package around it.
    fn started(&self, folder: &str, command: &str) -> Option<(&'s str, &'s str)> {
        let words: Vec<&str> = command.split([' ', '\n', '\t', '"', '\'', ',', '[', ']', '=', ';']).collect();
        let words: Vec<&str> = words.into_iter().filter(|word| !word.is_empty()).collect();
        // What comes last keeps running. What comes before it waits for something, or migrates.
        (0..words.len()).rev().find_map(|at| {
            let (word, is_module) = (words[at], at > 0 && RUNNERS.contains(&words[at - 1]) || words[at].contains(':'));
            let name = word.split(':').next()?;
            let ends = if name.ends_with(".py") {
                // The path is the image's, which may have folders above those of the estate.
                let path = paths::join("", name);
                let inner = path.match_indices('/').map(|(at, _)| path[at + 1..].to_owned());
                [path.clone()].into_iter().chain(inner).collect()
            } else if is_module && !word.contains('/') && !word.ends_with(|c: char| c.is_ascii_digit()) {
                let dotted = name.replace('.', "/");
                [".py", "/__main__.py", "/__init__.py"].map(|end| format!("{dotted}{end}")).to_vec()
            } else {
                return None;
            };
            ends.iter().find_map(|end| {
                let entry = self.module(folder, end)?;
                let package = end.find('/').map(|slash| &entry[..entry.len() - end.len() + slash]);
                Some((entry, package.unwrap_or(paths::parent(entry))))
            })
        })
    }

    /// What an image runs if it is given no command.
    pub fn own_command(&self, dockerfile: &str) -> String {
        let text = self.text(dockerfile).unwrap_or("").replace("\\\n", " ");
        let last = |word: &str| text.lines().rev().find_map(|line| line.trim_start().strip_prefix(word)).unwrap_or("");
        format!("{} {}", last("ENTRYPOINT"), last("CMD"))
    }

    /// Sets what the `ENV` lines of a Dockerfile set.
    pub fn set_from_image(&self, dockerfile: &str, variables: &mut Variables) {
        let text = self.text(dockerfile).unwrap_or("").replace("\\\n", " ");
        for line in text.lines().filter_map(|line| line.trim_start().strip_prefix("ENV ")) {
            let pairs: Vec<_> = line.split_whitespace().filter_map(|word| word.split_once('=')).collect();
            let old = line.trim().split_once(' ').filter(|_| pairs.is_empty());
            for (variable, value) in pairs.into_iter().chain(old) {
                variables.set(variable, Some(value.trim().trim_matches(['"', '\''])));
            }
        }
    }

    /// `is_only_image` says that the estate deploys no other image whose code is not known.
    pub fn place(&self, container: &Container, is_only_image: bool) -> Place {
        let image = paths::file_name(&container.image).split([':', '@']).next().unwrap_or("");
        let only = || {
            if let ([only], true) = (&self.dockerfiles[..], is_only_image) { Some(paths::parent(only)) } else { None }
        };
        let named = || container.names.iter().find_map(|name| self.folder_named(name));
        let context = container.context.as_deref().or_else(|| self.folder_named(image)).or_else(named).or_else(only);
        let dockerfile = container.dockerfile.clone().or_else(|| Some(paths::join(context?, "Dockerfile")));
        let start = |command: &str| {
            let anywhere = || if container.context.is_none() { self.started("", command) } else { None };
            let beside = || self.started(paths::parent(dockerfile.as_deref()?), command);
            context.and_then(|folder| self.started(folder, command)).or_else(beside).or_else(anywhere)
        };
        let started = start(&container.command).or_else(|| {
            if container.command.trim().is_empty() { start(&self.own_command(dockerfile.as_deref()?)) } else { None }
        });
        let homes = match started {
            Some((entry, package)) => {
                let around = context.filter(|folder| !folder.is_empty() && paths::is_within(entry, folder));
                [package].into_iter().chain(around).collect()
            }
            // Several services may be built from the top of one repository, each by a Dockerfile beside its code.
            None => {
                let beside = dockerfile.as_deref().map(paths::parent).filter(|folder| self.folders.contains(folder));
                Vec::from_iter(beside.filter(|own| context.is_some_and(|it| paths::is_within(own, it))).or(context))
            }
        };
        Place {
            entry: started.map(|(entry, _)| entry.to_owned()),
            homes: homes.into_iter().map(str::to_owned).collect(),
        }
    }
}
