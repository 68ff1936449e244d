//! A diff as a comment on a pull request.
//!
//! All that comes from the estate goes inside code spans. Backslashes would stop Markdown's own syntax, but not the
//! mentions, issue numbers and bare links that code hosts find in the text afterwards.

use seamcheck_ledger::Standing;
use seamcheck_model::{Estate, Grounds, Lead, Leads, Level, Span, counted};

use super::{Review, listed, ranked, readers, retyped_in, summary};
use crate::printable;

/// GitHub refuses a comment of more than 65,536 characters, and there are five lists.
const MOST_BYTES_OF_A_LIST: usize = 12_000;

fn code(text: &str) -> String {
    let text = printable(text);
    // seamcheck: guard markdown-fence
    let fence = "`".repeat(1 + text.split(|c| c != '`').map(str::len).max().unwrap_or(0));
    let padding = if fence.len() > 1 || text.is_empty() || text.starts_with(' ') { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// One of our messages, in which names stand between backticks or bare. Each word that is not plain becomes code.
fn prose(message: &str) -> String {
    let word = |word: &str| {
        let bare = word.trim_end_matches([',', ';', ':', '.']);
        let is_plain = bare.chars().all(|c| c.is_alphabetic() || c == '\'') || bare.chars().all(|c| c.is_ascii_digit());
        if is_plain { word.to_owned() } else { code(bare) + &word[bare.len()..] }
    };
    let message = printable(message);
    if message.matches('`').count() % 2 == 1 || message.contains("``") {
        return code(&message);
    }
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => part.split(' ').map(word).collect::<Vec<_>>().join(" "),
        _ => code(part),
    };
    // Two spans that touch would be read as one with a longer fence.
    let apart = |so_far: String, next: String| {
        if so_far.ends_with('`') && next.starts_with('`') { so_far + " " + &next } else { so_far + &next }
    };
    message.split('`').enumerate().map(part).fold(String::new(), apart)
}

fn place(estate: &Estate, span: Span) -> String {
    code(&estate.sources.place(span))
}

fn section(heading: &str, items: Vec<String>) -> String {
    let (mut out, mut shown) = (String::new(), 0);
    for item in &items {
        if out.len() + item.len() > MOST_BYTES_OF_A_LIST {
            break;
        }
        (out, shown) = (out + "- " + item + "\n", shown + 1);
    }
    out.extend(
        (shown < items.len()).then(|| format!("- and {} more, which `seamcheck diff` lists\n", items.len() - shown)),
    );
    if items.is_empty() { out } else { format!("\n#### {heading}\n\n{out}") }
}

impl Review<'_> {
    pub fn markdown(self) -> String {
        self.markdown_with(&Grounds::default())
    }

    pub fn markdown_with(self, grounds: &Grounds) -> String {
        self.markdown_with_leads(grounds, &Leads::default(), &[])
    }

    pub fn markdown_with_leads(self, grounds: &Grounds, leads: &Leads, retyped: &[seamcheck_model::Retyped]) -> String {
        let (diff, today) = (self.diff, self.diff.today);
        let headline = match (self.count(Level::Error), diff.hazards.len()) {
            (0, 0) if self.count(Level::Warning) > 0 => counted(self.count(Level::Warning), "new warning"),
            (0, 0) if diff.unknown.len() + diff.unparsed.len() > 0 || self.caveat(leads).is_some() => {
                "no break found, but not all could be checked".to_owned()
            }
            (0, 0) if !diff.broken.is_empty() => "no break that is not waived".to_owned(),
            (0, 0) => "no reader is broken".to_owned(),
            (0, _) => "this change needs care in how it is deployed".to_owned(),
            (errors, _) => format!("this change breaks {}", counted(errors, "read")),
        };
        let (name, commit) = (code(self.base.0), self.base.1);
        // The comment lets a bot find its last post, to replace it.
        let mut out = format!(
            "<!-- seamcheck diff -->\n### seamcheck: {headline}\n\nAgainst {name} ({commit:.10}): {}.\n",
            self.totals()
        );
        // To repeat a note for each of forty readers would push some of them off the list.
        let mut said = std::collections::BTreeSet::new();
        let broken = diff.broken.iter().map(|finding| {
            let level = if self.standing(finding) == Standing::Waived { "waived" } else { finding.level.name() };
            let file = finding.span.file;
            let team = today.component_of(file).map(|name| name.as_str()).into_iter().chain(today.owner_of(file));
            let related = finding
                .fault
                .related
                .iter()
                .take(3)
                .map(|one| format!("\n  - {}: {}", place(today, one.span), prose(&one.label)));
            let new = grounds.of(finding).iter().filter(|ground| said.insert(&ground.note));
            let notes = new.map(|ground| format!("\n  - {}", prose(&ground.note)));
            let team = Some(team.map(code).collect::<Vec<_>>().join(", ")).filter(|team| !team.is_empty());
            format!(
                "**{level}** at {}{}: {} ({}){}",
                place(today, finding.span),
                team.map(|team| format!(" ({team})")).unwrap_or_default(),
                prose(&finding.fault.message),
                code(finding.fault.rule.name),
                related.chain(notes).collect::<String>(),
            )
        });
        out += &section("Newly broken", broken.collect());
        let hazards = diff.hazards.iter().map(|hazard| {
            let places = [("At the base", diff.base, &hazard.before), ("Now", today, &hazard.now)].map(
                |(when, estate, spans)| {
                    let places = listed(spans.iter().map(|span| place(estate, *span)).collect());
                    if spans.is_empty() { places } else { format!("\n  - {when}: {places}") }
                },
            );
            format!("{}{}\n  - **Remedy:** {}", prose(&hazard.message), places.concat(), hazard.remedy)
        });
        out += &section("Deploy-order hazards", hazards.collect());
        let contracts = diff.contracts.iter().map(|change| {
            let readers =
                (!change.readers.is_empty()).then(|| format!("\n  - Read by {}", readers(today, change, &code)));
            let mut text = format!("{}: {}", code(&self.seam(change)), summary(change, retyped, &code));
            text.extend(readers);
            for one in retyped_in(change, retyped).into_iter().filter(|one| !one.dependents.is_empty()) {
                let places = listed(one.dependents.iter().map(|span| place(today, *span)).collect());
                text += &format!("\n  - {} is used at {places}", code(&one.field));
            }
            text
        });
        out += &section("Contracts", contracts.collect());
        let unparsed = diff.unparsed.iter().map(|problem| (problem.span, problem.message.as_str()));
        let unknown = diff.unknown.iter().filter_map(|read| Some((read.span, &*read.doubt()?.detail)));
        let mut lines: Vec<String> =
            unparsed.chain(unknown).map(|(span, why)| format!("{}: {}", place(today, span), prose(why))).collect();
        lines.dedup();
        out += &section("New, and could not be checked", lines);
        let lead = |lead: &Lead| {
            let (field, seam) = (code(lead.field.as_deref().unwrap_or("")), code(&today.name_of(&lead.seam)));
            format!("{}: {field} of {seam} ({})", place(today, lead.span), lead.rank.name())
        };
        out += &section(crate::leads::HEADING, ranked(leads).into_iter().map(lead).collect());
        out + &self.caveat(leads).map(|caveat| format!("\n{caveat}\n")).unwrap_or_default()
    }
}
