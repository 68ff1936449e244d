//! Tells which hits in one file are leads, and ranks them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use seamcheck_model::{Kind, Rank, paths};

use super::explained::Explained;
use super::files::Written;
use super::index::{Hit, Index, is_in_word};
use super::python::{Part, Zones};
use super::wanted::{Field, Wanted, is_single, usual_class};
use crate::extract::words::is_among;

/// A query mostly names its table within this many lines of each column.
const NEAR_LINES: usize = 20;
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// A lead, in a file that may have no number yet.
pub(super) struct Mention {
    pub seam: usize,
    pub field: Option<usize>,
    pub at: Range<usize>,
    pub rank: Rank,
    pub names_seam: bool,
}

pub(super) struct Scan<'s> {
    pub wanted: &'s Wanted,
    pub index: &'s Index,
    pub explained: &'s Explained<'s>,
    pub written: Written,
    pub text: &'s str,
}

/// Where a file names seams.
#[derive(Default)]
struct Named<'s> {
    /// The lines, for each seam.
    lines: BTreeMap<usize, Vec<usize>>,
    /// The words that stand where a table's name would, by their offsets.
    tables: Vec<(&'s Hit, &'s str)>,
}

impl<'s> Scan<'s> {
    pub fn mentions(&self) -> Vec<Mention> {
        let mut hits = self.index.hits(self.text);
        hits.retain(|hit| !self.is_in_comment(hit));
        if hits.is_empty() {
            return Vec::new();
        }
        let zones = if self.written == Written::Python { Some(Zones::new(self.text)) } else { None };
        let (mut named, mut mentions, mut seen) = (Named::default(), Vec::new(), BTreeSet::new());
        for hit in &hits {
            let (word, meaning) = &self.index.words[hit.word];
            let is_class = |seam: &&usize| self.wanted.seams[**seam].classes.contains(self.spelled(hit));
            for seam in meaning.seams.iter().chain(meaning.classes.iter().filter(is_class)) {
                named.lines.entry(*seam).or_default().push(hit.line);
            }
            if self.follows_keyword(hit) {
                named.tables.push((hit, word));
            }
        }
        // To try each seam that has an `id` at each `id` would take long, so those that cannot count go first.
        let mut candidates: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        let mut by_line = BTreeMap::new();
        for hit in &hits {
            let (word, meaning) = &self.index.words[hit.word];
            let part = zones.as_ref().map(|zones| zones.part(self.text, self.identifier(hit)));
            if matches!(part, Some(Part::Nothing)) {
                continue;
            }
            // What is explained for one namesake is no lead for another.
            if self.wanted.with_seams
                && !meaning.seams.iter().any(|seam| self.explained.has_seam(&self.wanted.seams[*seam].id))
            {
                for seam in &meaning.seams {
                    if let Some(rank) = self.rank_of_seam(hit, *seam)
                        && seen.insert(*seam)
                    {
                        mentions.push(Mention { seam: *seam, field: None, at: hit.at.clone(), rank, names_seam: true });
                    }
                }
            }
            let fields = candidates.entry(hit.word).or_insert_with(|| {
                let may_count = |index: &usize| {
                    let field = &self.wanted.fields[*index];
                    named.lines.contains_key(&field.seam) || !self.wanted.is_common(&field.word)
                };
                meaning.fields.iter().copied().filter(may_count).collect()
            });
            let receiver = self.receiver(hit);
            let of_receiver =
                |index: &&usize| !receiver.is_empty() && self.is_class_of(self.wanted.fields[**index].seam, &receiver);
            for index in fields.iter().chain(meaning.fields.iter().filter(of_receiver)) {
                let field = &self.wanted.fields[*index];
                let distrusted = if field.trusts_reads { None } else { Some(&self.wanted.seams[field.seam].id) };
                if let Some(rank) = self.rank_of_field(hit, field, part.as_ref(), &named, &receiver)
                    && !self.explained.has(word, &hit.at, distrusted)
                {
                    let names_seam = named.lines.contains_key(&field.seam);
                    let at = hit.at.clone();
                    let mention = Mention { seam: field.seam, field: Some(*index), at, rank, names_seam };
                    // A line is one lead, at its best mention: the second `id` of `link(id=order.id)`.
                    let place = *by_line.entry((field.seam, &field.name, hit.line)).or_insert(mentions.len());
                    match mentions.get_mut(place) {
                        Some(known) if known.rank <= rank => {}
                        Some(known) => *known = mention,
                        None => mentions.push(mention),
                    }
                }
            }
        }
        mentions
    }

    fn rank_of_seam(&self, hit: &Hit, seam: usize) -> Option<Rank> {
        let (seam, before, after) = (&self.wanted.seams[seam], self.before(hit), self.after(hit));
        let is_exact = seam.word.as_deref() == Some(self.spelled(hit));
        let is_quoted = is_exact && before.ends_with(QUOTES) && after.starts_with(QUOTES);
        match seam.id.kind() {
            Kind::Table if self.follows_keyword(hit) => Some(Rank::Likely),
            Kind::Http => {
                let mut segments = paths::segments(seam.id.name().split('[').next()?).skip(1);
                let is_path = before.ends_with('/')
                    && segments.all(|one| one == "{}" || one == self.spelled(hit) || before.contains(one));
                if is_exact && is_path && !self.is_import(hit) { Some(Rank::Possible) } else { None }
            }
            _ if !is_quoted => None,
            _ if self.wanted.is_common(self.spelled(hit)) => Some(Rank::Remote),
            _ => Some(Rank::Possible),
        }
    }

    fn rank_of_field(
        &self,
        hit: &Hit,
        field: &Field,
        part: Option<&Part>,
        named: &Named,
        receiver: &str,
    ) -> Option<Rank> {
        let (seam, spelled) = (&self.wanted.seams[field.seam], self.spelled(hit));
        let is_table = seam.id.kind() == Kind::Table;
        let is_common = self.wanted.is_common(&field.word);
        // The table of the query that the hit is in, as far as nearness can tell.
        let queried = named.tables.iter().filter(|(table, _)| table.line.abs_diff(hit.line) <= NEAR_LINES);
        let queried = queried.min_by_key(|(table, _)| table.at.start.abs_diff(hit.at.start)).map(|(_, word)| *word);
        let is_queried = is_table && queried.zip(seam.word.as_ref()).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b));
        // SQL takes a name in any case, but elsewhere `Status` and `STATUS` are other things than `status`.
        let may_differ = is_table && !matches!(part, Some(Part::Member)) && (!is_common || queried.is_some());
        let is_placeholder = part.is_some() && self.before(hit).ends_with("%(");
        if spelled != field.word && !may_differ || is_placeholder || self.is_import(hit) {
            return None;
        }
        if let Some(Part::Text(string)) = part
            && is_common
            && queried.is_none()
            && self.text[string.clone()].contains(' ')
            && !self.before(hit).ends_with(['.', '\'', '"'])
        {
            // It is a word in a sentence.
            return None;
        }
        let lines = named.lines.get(&field.seam).map_or(&[][..], Vec::as_slice);
        let is_near = lines.iter().any(|line| line.abs_diff(hit.line) <= NEAR_LINES);
        let owners = || self.wanted.owners.get(&field.word.to_lowercase()).into_iter().flatten();
        let is_other = |owner: &String| seam.word.as_ref().is_none_or(|own| !own.eq_ignore_ascii_case(owner));
        let is_of_rival = !is_queried && owners().any(|owner| is_other(owner) && queried == Some(owner));
        let is_own = self.is_class_of(field.seam, receiver);
        let is_rivals_member = || {
            !receiver.is_empty()
                && owners().any(|owner| is_other(owner) && usual_class(owner).eq_ignore_ascii_case(receiver))
        };
        // Nearness says nothing for an `id`, since every file has one of some table's.
        let is_everywhere = is_single(spelled) && (self.wanted.is_widespread(spelled) || receiver == "this");
        let rank = match () {
            () if is_own => Rank::Likely,
            () if is_common && is_rivals_member() => return None,
            () if is_of_rival && lines.is_empty() => return None,
            () if is_of_rival => Rank::Remote,
            () if is_queried && !matches!(part, Some(Part::Member)) && self.looks_like_column(hit) => Rank::Likely,
            () if is_queried && !is_common => Rank::Likely,
            () if is_common && is_near && !is_everywhere => Rank::Possible,
            () if is_common => Rank::Remote,
            () if is_near || !owners().any(is_other) => Rank::Likely,
            () => Rank::Possible,
        };
        // A parser has been through the SQL, and configuration mostly describes a field without reading it.
        let is_weak = self.written == Written::Sql || self.written == Written::Configuration && !is_queried;
        Some(match rank {
            Rank::Likely if is_weak => Rank::Possible,
            _ if is_weak => Rank::Remote,
            _ => rank,
        })
    }

    fn spelled(&self, hit: &Hit) -> &'s str {
        &self.text[hit.at.clone()]
    }

    fn before(&self, hit: &Hit) -> &'s str {
        &self.text[hit.line_at.start..hit.at.start]
    }

    fn after(&self, hit: &Hit) -> &'s str {
        &self.text[hit.at.end..hit.line_at.end]
    }

    /// With the parts that `__` joins to it.
    fn identifier(&self, hit: &Hit) -> Range<usize> {
        let (before, after) = (self.before(hit), self.after(hit));
        hit.line_at.start + before.trim_end_matches(is_in_word).len()
            ..hit.line_at.end - after.trim_start_matches(is_in_word).len()
    }

    /// The `orderline` of `order_line.sku` and of `order_line__sku`, or nothing.
    fn receiver(&self, hit: &Hit) -> String {
        let before = self.before(hit);
        let Some(owner) = [".", "->", "__"].iter().find_map(|joint| before.strip_suffix(joint)) else {
            return String::new();
        };
        let owner = owner.trim_end_matches(['?', '!']);
        let name = &owner[owner.trim_end_matches(is_in_word).len()..];
        name.rsplit("__").next().unwrap_or(name).replace('_', "")
    }

    fn is_class_of(&self, seam: usize, receiver: &str) -> bool {
        !receiver.is_empty() && self.wanted.seams[seam].classes.iter().any(|class| class.eq_ignore_ascii_case(receiver))
    }

    /// As in `FROM shop."orders"`.
    fn follows_keyword(&self, hit: &Hit) -> bool {
        let mut before = self.before(hit).trim_end_matches(['"', '`', '[', '\\']);
        while let Some(rest) = before.strip_suffix('.') {
            before = rest.trim_end_matches(|c: char| is_in_word(c) || "\"`[]{}$\\".contains(c));
        }
        if !before.is_empty() && !before.ends_with([' ', '\t']) {
            return false;
        }
        let before = self.text[..hit.line_at.start + before.len()].trim_end();
        let keyword = &before[before.trim_end_matches(char::is_alphabetic).len()..];
        is_among(keyword, "from join into update") && !self.after(hit).starts_with('.') && !self.is_import(hit)
    }

    /// A variable beside a query is mostly in a call, a declaration or an attribute, and a column is not.
    fn looks_like_column(&self, hit: &Hit) -> bool {
        let (before, after) = (self.before(hit), self.after(hit));
        let previous = before.trim_end().rsplit([' ', '(']).next().unwrap_or("");
        let is_type = previous.starts_with(char::is_uppercase)
            && previous.contains(char::is_lowercase)
            && !previous.ends_with([',', '.']);
        !is_type
            && !before.ends_with([':', '{', '$', '@'])
            && !after.starts_with(['(', '.', ';', ':'])
            && !after.starts_with(" :=")
    }

    fn is_import(&self, hit: &Hit) -> bool {
        let line = self.text[hit.line_at.clone()].trim_start();
        line.starts_with("import ")
            || line.starts_with("package ")
            || line.starts_with("} from ")
            || line.starts_with("from ") && line.contains(" import ")
    }

    /// Only a comment that has its line to itself can be told without knowing the language's strings.
    fn is_in_comment(&self, hit: &Hit) -> bool {
        let before = self.before(hit).trim_start();
        let starts = |marks: &[&str]| marks.iter().any(|mark| before.starts_with(mark));
        match self.written {
            Written::Python => before.starts_with('#'),
            Written::Sql => {
                before.starts_with("--") || before.contains("-- ") || starts(&["/*", "{#"]) && !before.contains("*/")
            }
            _ => starts(&["//", "/*", "* ", "# ", "## ", "-- ", "<!--", "{#"]) && !before.contains("*/"),
        }
    }
}
