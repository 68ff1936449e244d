//! What an estate is called, by its committed files. Its folder's name differs between machines.

use std::path::Path;

use seamcheck_model::paths;

use crate::survey::Survey;
use crate::{decode, discover};

/// A longer heading is a slogan, and no name.
const MOST_CHARACTERS: usize = 48;

pub fn of(survey: &Survey) -> Option<String> {
    let of_clones = || {
        let names: Vec<String> = survey.clones().iter().map(|folder| paths::file_name(folder).to_owned()).collect();
        Some(names.join(", ")).filter(|names| (1..=2 * MOST_CHARACTERS).contains(&names.len()))
    };
    of_folder(&survey.root).or_else(|| of_folder(discover::top(&survey.root))).or_else(of_clones)
}

fn of_folder(folder: &Path) -> Option<String> {
    let text = |name: &str| std::fs::read(folder.join(name)).ok().map(|bytes| decode::roughly(name, bytes));
    let after =
        |name: &str, start: &str| Some(text(name)?.lines().find_map(|line| line.strip_prefix(start))?.to_owned());
    let of_python = || {
        let table: toml::Table = toml::from_str(&text("pyproject.toml")?).ok()?;
        let project = table.get("project").or_else(|| table.get("tool")?.get("poetry"))?;
        Some(project.get("name")?.as_str()?.to_owned())
    };
    let of_node =
        || Some(serde_json::from_str::<serde_json::Value>(&text("package.json")?).ok()?["name"].as_str()?.to_owned());
    // Further down, a line that starts so may be a section's heading, or a comment in an example.
    let of_readme =
        || Some(text("README.md")?.lines().find(|line| !line.trim().is_empty())?.strip_prefix("# ")?.to_owned());
    let names = [
        of_readme().filter(|heading| !heading.contains(['[', '<'])),
        of_python(),
        after("dbt_project.yml", "name:").map(|name| name.split('#').next().unwrap_or("").replace(['\'', '"'], "")),
        after("go.mod", "module "),
        of_node(),
    ];
    let mut names = names.into_iter().flatten().map(|name| name.trim().to_owned());
    names.find(|name| (1..=MOST_CHARACTERS).contains(&name.chars().count()))
}
