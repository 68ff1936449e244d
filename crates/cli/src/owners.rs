//! CODEOWNERS, as GitHub and GitLab read it. The last pattern that matches a path wins, in each of GitLab's sections.

use std::collections::BTreeMap;
use std::path::Path;

use globset::{GlobBuilder, GlobSet};
use seamcheck_model::{Name, paths};

use crate::host::Host;
use crate::{Failure, decode, discover};

const PLACES: [&str; 4] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"];

/// The file of each repository that has one, by the estate's folder that is in it.
pub struct CodeOwners(BTreeMap<String, File>);

struct File {
    /// That folder, from the one that the patterns start at.
    prefix: String,
    globs: GlobSet,
    /// For each glob.
    rules: Vec<Rule>,
}

#[derive(Clone)]
struct Rule {
    section: usize,
    /// Empty where its line takes the owners away.
    owners: Vec<String>,
    /// GitLab's `!pattern`, which no later line of the section can undo.
    is_exclusion: bool,
}

impl CodeOwners {
    /// `clones` are the folders that are in other repositories.
    pub fn load(root: &Path, clones: &[String], host: Option<&Host>) -> Result<CodeOwners, Failure> {
        let mut files = BTreeMap::new();
        for folder in clones.iter().map(String::as_str).chain([""]) {
            let on_disk = root.join(folder).canonicalize().unwrap_or_else(|_| root.to_owned());
            for (top, prefix) in [(discover::top(&on_disk), discover::prefix(&on_disk)), (&on_disk, String::new())] {
                let Some(place) = PLACES.into_iter().find(|place| top.join(place).is_file()) else { continue };
                let path = top.join(place);
                let bytes = std::fs::read(&path).map_err(|error| Failure::io("read", &path, &error))?;
                let text = decode::needed(&path.to_string_lossy(), bytes)?;
                let is_gitlabs = place.starts_with(".gitlab")
                    || top.join(".gitlab-ci.yml").is_file()
                    || folder.is_empty() && host.is_some_and(Host::is_gitlab)
                    || text.lines().any(|line| heading(line.trim()).is_some());
                files
                    .insert(folder.to_owned(), File::parse(&text, prefix, is_gitlabs && !place.starts_with(".github")));
                break;
            }
        }
        Ok(CodeOwners(files))
    }

    pub fn of(&self, path: &str) -> Option<Name> {
        let mut holders = self.0.iter().rev().filter(|(folder, _)| folder.is_empty() || paths::is_within(path, folder));
        holders.find_map(|(folder, file)| file.of(path[folder.len()..].trim_start_matches('/')))
    }
}

impl File {
    /// A line that cannot be read is passed over, as the hosts do.
    fn parse(text: &str, prefix: String, is_gitlabs: bool) -> File {
        let (mut globs, mut rules) = (GlobSet::builder(), Vec::new());
        let (mut sections, mut section, mut of_section) = (vec![String::new()], 0, Vec::new());
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some((name, rest)) = heading(line) {
                let name = name.to_lowercase();
                section = sections.iter().position(|known| *known == name).unwrap_or(sections.len());
                sections.extend((section == sections.len()).then_some(name));
                of_section = named(rest);
                continue;
            }
            let is_exclusion = line.starts_with('!');
            if is_exclusion && !is_gitlabs {
                continue;
            }
            let line = line.trim_start_matches('!');
            let is_end = |(at, c): &(usize, char)| c.is_whitespace() && !line[..*at].ends_with('\\');
            let (pattern, rest) = line.split_at(line.char_indices().find(is_end).map_or(line.len(), |(at, _)| at));
            let owners = Some(named(rest)).filter(|owners| !owners.is_empty()).unwrap_or_else(|| of_section.clone());
            for spelling in spellings(pattern, is_gitlabs) {
                let Ok(glob) = GlobBuilder::new(&spelling).literal_separator(true).backslash_escape(true).build()
                else {
                    continue;
                };
                globs.add(glob);
                rules.push(Rule { section, owners: owners.clone(), is_exclusion });
            }
        }
        File { prefix, globs: globs.build().unwrap_or_default(), rules }
    }

    fn of(&self, path: &str) -> Option<Name> {
        let path = Some(paths::join(&self.prefix, path)).filter(|path| !paths::is_within(path, ".."))?;
        let mut last: BTreeMap<usize, &Rule> = BTreeMap::new();
        for rule in self.globs.matches(path).into_iter().map(|index| &self.rules[index]) {
            if last.get(&rule.section).is_none_or(|earlier| !earlier.is_exclusion) {
                last.insert(rule.section, rule);
            }
        }
        let mut owners: Vec<&str> = Vec::new();
        for owner in last.values().filter(|rule| !rule.is_exclusion).flat_map(|rule| &rule.owners) {
            if !owners.contains(&owner.as_str()) {
                owners.push(owner);
            }
        }
        (!owners.is_empty()).then(|| owners.join(" ").into())
    }
}

/// For GitLab's `^[Section][2] @owner`, the section's name, and the owners of its lines that have none.
fn heading(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.trim_start_matches('^').strip_prefix('[')?.split_once(']')?;
    let rest = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or(rest, |(_, rest)| rest);
    // `[Dd]ocs/` is a pattern.
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then_some((name, rest))
}

fn named(text: &str) -> Vec<String> {
    text.split_whitespace().take_while(|word| !word.starts_with('#')).map(str::to_owned).collect()
}

/// As in .gitignore, except that `docs/*` does not reach into the folders in `docs`. On GitLab, only a slash at its
/// start ties a pattern to the top.
fn spellings(pattern: &str, is_gitlabs: bool) -> Vec<String> {
    let is_anchored = if is_gitlabs { pattern.starts_with('/') } else { pattern.trim_end_matches('/').contains('/') };
    let glob = format!("{}{}", if is_anchored { "" } else { "**/" }, pattern.trim_matches('/'));
    match pattern {
        "/" => vec!["**".to_owned()],
        _ if pattern.ends_with('/') => vec![format!("{glob}/**")],
        _ if pattern.ends_with("/*") => vec![glob],
        _ => vec![format!("{glob}/**"), glob],
    }
}
