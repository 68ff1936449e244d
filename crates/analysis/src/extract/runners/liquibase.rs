//! Liquibase runs what its changelog includes, in that order. Files of SQL are replayed, and so are the
//! [`changes`](super::changes) in XML, YAML or JSON that are understood. Any other opens the table that it names.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_contracts::tree::{self, Node};
use seamcheck_model::{FileId, Language, Sources, Span, Text, paths};
use seamcheck_sql::Unseen;

use super::{Listed, Turn, changes, header, is_among, unread};

/// The attributes of an include or a changeset that do not decide whether it runs.
const PLAIN: &str = "id author file path relativeToChangelogFile errorIfMissingOrEmpty errorIfMissing logicalFilePath \
    created comment runOnChange runAlways runInTransaction objectQuotingStrategy validCheckSum splitStatements \
    stripComments endDelimiter rollbackSplitStatements rollbackEndDelimiter encoding rollback";
/// The elements that leave the columns of every table as they are.
const INERT: &str = "property comment rollback validCheckSum preConditions tagDatabase empty output insert update delete \
    loadData loadUpdateData createIndex dropIndex addForeignKeyConstraint dropForeignKeyConstraint addUniqueConstraint \
    dropUniqueConstraint dropPrimaryKey createSequence alterSequence dropSequence renameSequence setTableRemarks \
    setColumnRemarks createProcedure dropProcedure";
/// Changesets do not nest, so real changelogs stop well short of this.
const MOST_DEPTH: usize = 8;

pub(super) fn may_be_changelog(path: &str) -> bool {
    let is_named = || paths::segments(path).rev().take(4).any(seamcheck_sql::is_migration_folder);
    match path.rsplit('.').next() {
        Some("xml" | "yaml" | "yml") => is_named(),
        // Other JSON among migrations is data, and can be large.
        Some("json") => path.to_ascii_lowercase().contains("changelog"),
        _ => false,
    }
}

/// Whether a setting of some preconditions lets the run go on without their changeset.
fn skips(setting: &str, value: &str) -> bool {
    is_among(setting, "onFail onError") && is_among(value.trim_matches('"'), "MARK_RAN CONTINUE")
}

/// Whether a changelog in SQL has a precondition that may skip a changeset. One that asks about the schema is taken
/// to guard against doing the same thing twice.
fn has_open_precondition(text: &str) -> bool {
    let mut may_skip = false;
    for comment in text.lines().filter_map(|line| line.trim().strip_prefix("--")) {
        let first = comment.split_whitespace().next().unwrap_or("").to_ascii_lowercase();
        if first == "preconditions" {
            let mut settings = comment.split_whitespace().filter_map(|word| word.split_once(':'));
            may_skip = settings.any(|(setting, value)| skips(setting, value));
        } else if may_skip
            && first.starts_with("precondition-")
            && !first.ends_with("-exists")
            && !seamcheck_sql::inspects_schema(comment)
        {
            return true;
        }
    }
    false
}

/// For a changelog that is written in SQL.
pub(super) fn has_unknown_directive(text: &str) -> bool {
    if !header(text).next().is_some_and(|first| first.to_ascii_lowercase().starts_with("liquibase formatted sql")) {
        return false;
    }
    if has_open_precondition(text) {
        return true;
    }
    text.lines().filter_map(|line| line.trim().strip_prefix("--")).any(|comment| {
        let mut words = comment.split_whitespace();
        let first = words.next().unwrap_or("").to_ascii_lowercase();
        let mut attributes = words.skip(1).filter_map(|word| word.split_once(':'));
        first.starts_with("ignorelines") || first == "changeset" && attributes.any(|(name, _)| !is_among(name, PLAIN))
    })
}

/// What the three formats have in common.
pub(super) struct Element {
    pub name: String,
    pub span: Span,
    pub attributes: BTreeMap<String, String>,
    /// Where each attribute's value is.
    pub places: BTreeMap<String, Span>,
    pub text: Text,
    pub children: Vec<Element>,
}

impl Element {
    fn read(sources: &Sources, file: FileId) -> Option<Element> {
        let text = sources.text(file);
        if sources.path(file).ends_with(".xml") {
            return Some(Element::of_xml(file, roxmltree::Document::parse(text).ok()?.root_element(), 0));
        }
        Some(Element::of_tree("", tree::yaml(file, text).ok()?.get("databaseChangeLog")?, text, 0))
    }

    fn of_xml(file: FileId, node: roxmltree::Node, depth: usize) -> Element {
        let children = node.children().filter(|child| child.is_element() && depth < MOST_DEPTH);
        let mut text = Text::default();
        for part in node.children().filter(|child| child.is_text()) {
            let (own, range) = (part.text().unwrap_or(""), part.range());
            // It may be inside `<![CDATA[`.
            let found = node.document().input_text()[range.start..node.range().end].find(own);
            text.push(
                own,
                Span::new(file, found.map_or(range.clone(), |at| range.start + at..range.start + at + own.len())),
            );
        }
        Element {
            name: node.tag_name().name().to_owned(),
            span: Span::new(file, node.range().start..node.range().start),
            attributes: node.attributes().map(|one| (one.name().to_owned(), one.value().to_owned())).collect(),
            places: node.attributes().map(|one| (one.name().to_owned(), Span::new(file, one.range_value()))).collect(),
            text,
            children: children.map(|child| Element::of_xml(file, child, depth + 1)).collect(),
        }
    }

    fn of_tree(name: &str, node: &Node, source: &str, depth: usize) -> Element {
        let (mut attributes, mut places, mut children) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for (key, value) in node.entries().chain(node.items().iter().flat_map(|item| item.entries())) {
            let key = key.scalar.as_deref().unwrap_or("");
            match &value.scalar {
                Some(scalar) if node.is_map() => {
                    attributes.insert(key.to_owned(), scalar.clone());
                    places.insert(key.to_owned(), value.inside());
                }
                _ if depth == MOST_DEPTH => {}
                // XML has no element for these lists.
                _ if matches!(key, "changes" | "columns") => {
                    children.append(&mut Element::of_tree(key, value, source, depth + 1).children);
                }
                _ => children.push(Element::of_tree(key, value, source, depth + 1)),
            }
        }
        let keys = ["sql", "selectQuery"].into_iter().filter(|key| attributes.remove(*key).is_some());
        let text = keys.filter_map(|key| node.get(key)).next().map_or(node, |text| text);
        let text = text.scalar.as_deref().map(|own| placed(own, text.span, source)).unwrap_or_default();
        Element {
            name: name.to_owned(),
            span: Span { end: node.span.start, ..node.span },
            attributes,
            places,
            text,
            children,
        }
    }

    pub fn get(&self, attribute: &str) -> Option<&str> {
        self.attributes.get(attribute).map(String::as_str)
    }

    /// As [`has_open_precondition`], for the preconditions of a changeset or a changelog.
    fn has_open_precondition(&self) -> bool {
        self.children.iter().filter(|child| child.name == "preConditions").any(|all| {
            // In YAML, a setting is one more item of the list.
            let may_skip = all.attributes.iter().any(|(setting, value)| skips(setting, value))
                || all.children.iter().any(|item| skips(&item.name, item.text.as_str()));
            may_skip && !all.asks_only_about_schema()
        })
    }

    fn asks_only_about_schema(&self) -> bool {
        match self.name.as_str() {
            "preConditions" | "and" | "or" | "not" => self.children.iter().all(Element::asks_only_about_schema),
            "sqlCheck" => seamcheck_sql::inspects_schema(self.text.as_str()),
            name => name.ends_with("Exists") || name.starts_with("on"),
        }
    }

    /// What a change does that is not a file of SQL.
    fn changes(&self) -> Vec<Unseen> {
        if self.name == "sql" {
            return unread::named_by_ddl(self.text.as_str());
        }
        let table = ["tableName", "viewName", "oldTableName", "oldViewName"].iter().find_map(|key| self.get(key));
        let Some(table) = table.filter(|table| !table.contains("${")) else { return vec![Unseen::Series] };
        let named =
            ["columnName", "oldColumnName", "column1Name", "column2Name"].iter().filter_map(|key| self.get(key));
        let listed = self.children.iter().filter_map(|column| column.get("name"));
        let change = match self.name.as_str() {
            "dropTable" | "dropView" | "renameTable" | "renameView" => Unseen::Gone(table.into()),
            "dropColumn" | "renameColumn" | "mergeColumns" => {
                Unseen::Table(table.into(), named.chain(listed).map(Into::into).collect())
            }
            _ => Unseen::Table(table.into(), Vec::new()),
        };
        let new = self.get("newTableName").or(self.get("newViewName"));
        std::iter::once(change).chain(new.map(|new| Unseen::Table(new.into(), Vec::new()))).collect()
    }
}

/// A scalar of YAML, each of whose words is placed where the file has it.
fn placed(scalar: &str, span: Span, source: &str) -> Text {
    let (mut text, mut from) = (Text::default(), span.start as usize);
    for word in scalar.split_inclusive(char::is_whitespace) {
        let found = source.get(from..span.end as usize).and_then(|rest| rest.find(word.trim_end()));
        let start = from + found.unwrap_or(0);
        from = start + found.map_or(0, |_| word.trim_end().len());
        text.push(word.trim_end(), Span::new(span.file, start..from));
        text.push(&word[word.trim_end().len()..], Span::new(span.file, from..from));
    }
    text
}

struct Walk<'w> {
    sources: &'w Sources,
    changelogs: &'w BTreeMap<FileId, Option<Element>>,
    seen: BTreeSet<FileId>,
    turns: Vec<Turn>,
}

impl Walk<'_> {
    fn file(&mut self, file: FileId, perhaps: bool) {
        if !self.seen.insert(file) {
            return;
        }
        match self.changelogs.get(&file) {
            Some(Some(changelog)) => self.children(changelog, perhaps),
            None if Language::of(self.sources.path(file)) == Some(Language::Sql) => {
                self.turns.push(if perhaps { Turn::Perhaps(file) } else { Turn::Run(file) });
            }
            _ => self.turns.push(Turn::Unseen(Span::new(file, 0..0), vec![Unseen::Series])),
        }
    }

    fn children(&mut self, parent: &Element, perhaps: bool) {
        let is_in_doubt = perhaps || parent.has_open_precondition();
        for element in parent.children.iter().filter(|element| !is_among(&element.name, INERT)) {
            let perhaps = is_in_doubt || element.attributes.keys().any(|name| !is_among(name, PLAIN));
            match element.name.as_str() {
                "changeSet" => self.children(element, perhaps),
                "include" | "includeAll" | "sqlFile" => {
                    let files = self.named_by(element);
                    if files.is_empty() {
                        self.turns.push(Turn::Unseen(element.span, vec![Unseen::Series]));
                    }
                    for file in files {
                        self.file(file, perhaps);
                    }
                }
                // `modifySql` rewrites what each change of its changeset runs.
                _ if parent.children.iter().all(|other| other.name != "modifySql")
                    && let Some(changes) = changes::of(element) =>
                {
                    self.turns.push(Turn::Change(element.span.file, changes, is_in_doubt));
                }
                _ => self.turns.push(Turn::Unseen(element.span, element.changes())),
            }
        }
    }

    /// The search path is set outside the changelog, so each folder that holds the changelog is tried.
    fn named_by(&self, element: &Element) -> Vec<FileId> {
        let Some(named) = element.get("file").or(element.get("path")) else { return Vec::new() };
        let named = named.trim_start_matches("classpath*:").trim_start_matches("classpath:");
        let mut folders: Vec<&str> = paths::ancestors(self.sources.path(element.span.file)).collect();
        if element.get("relativeToChangelogFile") == Some("true") {
            folders.truncate(1);
        } else {
            folders.rotate_left(1);
        }
        let at = |folder: &str| -> Vec<FileId> {
            let place = paths::join(folder, named);
            if element.name != "includeAll" {
                return Vec::from_iter(self.sources.id(&place));
            }
            let is_step = |file, path| self.changelogs.contains_key(&file) || Language::of(path) == Some(Language::Sql);
            let inside =
                self.sources.iter().filter(|(file, path)| paths::is_within(path, &place) && is_step(*file, path));
            inside.map(|(file, _)| file).collect()
        };
        folders.into_iter().map(at).find(|files| !files.is_empty()).unwrap_or_default()
    }
}

pub(in crate::extract) fn is_changelog(sources: &Sources, file: FileId) -> bool {
    matches!(sources.path(file).rsplit('.').next(), Some("xml" | "yaml" | "yml" | "json"))
        && sources.text(file).contains("databaseChangeLog")
}

/// The changelog that runs `step`, and that no other includes.
pub(super) fn root(sources: &Sources, files: &[FileId], step: FileId) -> Option<FileId> {
    let changelogs = files.iter().map(|file| (*file, Element::read(sources, *file))).collect();
    let reach = |file: &FileId| {
        let mut walk = Walk { sources, changelogs: &changelogs, seen: BTreeSet::new(), turns: Vec::new() };
        walk.file(*file, false);
        let runs =
            |turn: &Turn| matches!(turn, Turn::Run(own) | Turn::Perhaps(own) | Turn::Change(own, ..) if *own == step);
        walk.turns.iter().any(runs).then_some((walk.seen.len(), *file))
    };
    files.iter().filter_map(reach).max().map(|(_, file)| file)
}

/// One for each changelog that no other includes.
pub(super) fn series<'s>(sources: &'s Sources, files: &[FileId]) -> Vec<Listed<'s>> {
    let changelogs = files.iter().map(|file| (*file, Element::read(sources, *file))).collect();
    let mut walks = Vec::new();
    for &file in files {
        let mut walk = Walk { sources, changelogs: &changelogs, seen: BTreeSet::new(), turns: Vec::new() };
        walk.file(file, false);
        walks.push((file, walk));
    }
    walks.sort_by_key(|(_, walk)| std::cmp::Reverse(walk.seen.len()));
    let (mut included, mut all) = (BTreeSet::new(), Vec::<Listed>::new());
    for (file, mut walk) in walks {
        if included.contains(&file) {
            continue;
        }
        included.append(&mut walk.seen);
        let folder = paths::parent(sources.path(file));
        match all.iter_mut().find(|listed| listed.folder == folder) {
            // Something that we do not see chooses between the changelogs of one folder, or runs them all.
            Some(listed) => listed.turns.extend(walk.turns.into_iter().map(|turn| match turn {
                Turn::Run(file) => Turn::Perhaps(file),
                Turn::Change(file, changes, _) => Turn::Change(file, changes, true),
                turn => turn,
            })),
            None => all.push(Listed { folder, turns: walk.turns }),
        }
    }
    all
}
