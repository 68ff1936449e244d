//! A ledger as text. Nothing in it changes unless what it stands for does: no line numbers, dates or totals.

use std::collections::BTreeMap;

use super::line::write;
use super::{COMPONENTS, END, EXTENSION, Files, GATES, MAGIC, SCOPE, VERSION, WAIVERS, digest};
use crate::{Item, Ledger, Site, Veil, Waiver};

const MOST_NAME: usize = 80;

fn file(command: &str, lines: impl IntoIterator<Item = String>) -> String {
    let body: String = lines.into_iter().map(|line| line + "\n").collect();
    format!("# Written by `seamcheck {command}`, and not to be edited.\n{MAGIC} {VERSION}\n{body}\n{END}\n")
}

/// A file's name that is safe on any file system, and whether it tells `name` from every other.
fn stem(name: &str) -> (String, bool) {
    let is_kept = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_' || c == '-';
    let spell =
        |c: char| if c == '/' { '.' } else { Some(c.to_ascii_lowercase()).filter(|c| is_kept(*c)).unwrap_or('_') };
    let stem: String = name.chars().take(MOST_NAME).map(spell).collect();
    let is_device = matches!(stem.split('.').next(), Some("con" | "prn" | "aux" | "nul" | ""));
    let is_exact = !is_device && name.len() <= MOST_NAME && name.chars().all(|c| is_kept(c) || c == '/');
    (if is_device { format!("_{stem}") } else { stem }, is_exact)
}

fn unique_stem(name: &str) -> String {
    match stem(name) {
        (stem, true) => stem,
        (stem, false) => format!("{stem}+{}", digest(name)),
    }
}

fn site_line(site: &Site, component: &str) -> String {
    let Site { field, why, path, symbol, code, .. } = site;
    let pairs =
        [("component", component), ("field", field), ("why", why), ("path", path), ("symbol", symbol), ("code", code)];
    write(site.kind.name(), &site.seam, &pairs)
}

pub(crate) fn item_line(item: &Item) -> String {
    match item {
        Item::Site(site) => site_line(site, &site.component),
        Item::Row(id, rung, why) => write(rung.name(), &id.seam, &[("component", &id.component), ("why", why)]),
        Item::Level(rule, level) => write("rule", rule, &[("level", level.name())]),
        Item::Veil(Veil::Exclude(glob)) => write("exclude", glob, &[]),
        Item::Veil(Veil::DroppedRoot(folder)) => write("dropped-root", folder, &[]),
        Item::Veil(Veil::DroppedInclude(glob)) => write("dropped-include", glob, &[]),
        Item::Veil(Veil::File(path)) => write("hidden", path, &[]),
    }
}

impl Waiver {
    fn lines(&self) -> Vec<String> {
        let head = [
            write("by", &self.by, &[]),
            write("reason", &self.reason, &[]),
            write("expires", &self.expires.map_or("never".to_owned(), |date| date.to_string()), &[]),
            write("loss", &self.title, &[("component", self.component.as_deref().unwrap_or(""))]),
            String::new(),
        ];
        head.into_iter().chain(self.items.iter().map(item_line)).collect()
    }

    /// It ends in a digest of the contents, so that a waiver cannot be widened or prolonged by a quiet edit.
    pub fn file_name(&self) -> String {
        format!(
            "{}-{}{EXTENSION}",
            stem(self.component.as_deref().unwrap_or("scope")).0,
            digest(&self.lines().join("\n"))
        )
    }
}

impl Ledger {
    pub fn files(&self) -> Files {
        let scope = &self.scope;
        let lists = [("root", &scope.roots), ("include", &scope.include), ("exclude", &scope.exclude)];
        let lists =
            lists.into_iter().flat_map(|(keyword, list)| list.iter().map(move |entry| write(keyword, entry, &[])));
        let levels = scope.levels.iter().map(|(rule, level)| item_line(&Item::Level(rule.clone(), *level)));
        let mut files = Files::from([(SCOPE.to_owned(), file("record", lists.chain(levels)))]);

        // A paragraph for each seam. The blank line between two lets git merge changes to both.
        let mut components: BTreeMap<&str, BTreeMap<&str, Vec<String>>> = BTreeMap::new();
        let rows = self.rows.iter().map(|(id, rung)| (&id.component, &id.seam, write(rung.name(), &id.seam, &[])));
        let sites = self.sites.iter().map(|site| (&site.component, &site.seam, format!("  {}", site_line(site, ""))));
        for (component, seam, line) in rows.chain(sites) {
            components.entry(component).or_default().entry(seam).or_insert_with(|| vec![String::new()]).push(line);
        }
        for (component, seams) in components {
            let name = unique_stem(component);
            let lines = [write("component", component, &[])].into_iter().chain(seams.into_values().flatten());
            files.insert(format!("{COMPONENTS}{name}{EXTENSION}"), file("record", lines));
        }
        for crate::Acceptance { gate, definition, runs, platform, lifts } in &self.gates {
            let head = write("gate", gate, &[("definition", definition), ("platform", platform), ("runs", runs)]);
            let lifts = lifts.iter().map(|(id, mutation)| {
                write("lifts", &id.seam, &[("component", &id.component), ("mutation", mutation)])
            });
            files.insert(
                format!("{GATES}{}{EXTENSION}", unique_stem(gate)),
                file("gate accept", [head].into_iter().chain(lifts)),
            );
        }
        files.extend(
            self.waivers
                .iter()
                .map(|waiver| (format!("{WAIVERS}{}", waiver.file_name()), file("waive", waiver.lines()))),
        );
        files
    }
}
