//! The places that fall short, as the ledger knows them: by what they are, and never by their line.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_model::{Access, Cause, Doubt, Estate, Hole, Read, Span, Verdict};

use crate::ledger::{RowId, bare};

/// The first four are debts, of which no new one is let in. The others are notes. A note fails nothing by itself,
/// but it tells a row that fell through something new from one that fell because old code moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SiteKind {
    Broken,
    Unknown,
    BlindSpot,
    Unparsed,
    Acknowledged,
    Silenced,
    /// Broken, under a rule that is off.
    Muted,
    /// Unknown on a closed seam, through no fault of the read itself.
    Doubted,
}

impl SiteKind {
    pub(crate) const ALL: [(&str, SiteKind); 8] = [
        ("broken", SiteKind::Broken),
        ("unknown", SiteKind::Unknown),
        ("blind-spot", SiteKind::BlindSpot),
        ("unparsed", SiteKind::Unparsed),
        ("acknowledged", SiteKind::Acknowledged),
        ("silenced", SiteKind::Silenced),
        ("muted", SiteKind::Muted),
        ("doubted", SiteKind::Doubted),
    ];

    pub fn name(self) -> &'static str {
        SiteKind::ALL[self as usize].0
    }

    pub fn is_debt(self) -> bool {
        self <= SiteKind::Unparsed
    }

    pub(crate) fn can_be_acknowledged(self) -> bool {
        matches!(self, SiteKind::Unknown | SiteKind::Doubted | SiteKind::BlindSpot)
    }
}

/// An empty string stands for a part that it does not have.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub component: String,
    pub seam: String,
    pub kind: SiteKind,
    pub field: String,
    /// The rule, or the cause of the doubt.
    pub why: String,
    pub path: String,
    pub symbol: String,
    /// The start of its line. It is kept only where there is no seam to know the site by.
    pub code: String,
}

impl Site {
    /// What stays the same when it moves.
    pub(crate) fn identity(&self) -> (SiteKind, String, &str, &str) {
        (self.kind, bare(&self.seam), &self.field, &self.why)
    }

    pub(crate) fn row(&self) -> RowId {
        RowId { seam: self.seam.clone(), component: self.component.clone() }
    }

    /// Whether a reader of any seam could be behind it.
    pub(crate) fn can_hide_readers(&self) -> bool {
        self.kind == SiteKind::Unparsed
            || self.seam.is_empty() && (self.kind == SiteKind::BlindSpot || self.kind == SiteKind::Acknowledged)
    }
}

/// A site in today's sources.
#[derive(Clone, Debug)]
pub(crate) struct Found {
    pub site: Site,
    pub span: Span,
    /// What was said about it there, and at the other places involved.
    pub remarks: Vec<(Span, String)>,
    pub advice: String,
    /// How many unknown reads its line has that count. An ignore comment has to name each.
    pub on_line: usize,
}

const MOST_CODE: usize = 60;

pub(crate) fn sites(estate: &Estate) -> Vec<Found> {
    let at = |span: Span, kind: SiteKind, seam: String| {
        let line = Some(estate.sources.shown_line(span)).filter(|_| seam.is_empty());
        let words = line.iter().flat_map(|line| estate.sources.text(span.file)[line.range()].split_whitespace());
        Site {
            component: estate.component_of(span.file).map(ToString::to_string).unwrap_or_default(),
            kind,
            field: String::new(),
            why: String::new(),
            path: estate.sources.path(span.file).to_owned(),
            symbol: estate.symbol_at(span).map(|name| Hole::show(name)).unwrap_or_default(),
            code: words
                .flat_map(|word| word.chars().chain([' ']))
                .take(MOST_CODE)
                .collect::<String>()
                .trim_end()
                .to_owned(),
            seam,
        }
    };
    let blame = Blame::new(estate);
    let (mut found, mut guarded) = (Vec::new(), BTreeSet::new());
    for read in &estate.reads {
        let Some(kind) = blame.kind(read) else { continue };
        let (why, mut remarks, advice) = match &read.verdict {
            Verdict::Holds(_) => {
                ("", vec![(read.span, "it holds, but its line has an ignore comment".to_owned())], None)
            }
            Verdict::Unknown(doubt) => {
                let elsewhere = doubt.at.filter(|at| estate.sources.place(*at) != estate.sources.place(read.span));
                let remarks = [(read.span, doubt.detail.to_string())].into_iter();
                let remarks = remarks.chain(elsewhere.map(|at| (at, "because of this".to_owned())));
                (doubt.cause.name(), remarks.collect(), Some(doubt.cause.advice().to_owned()))
            }
            Verdict::Broken(fault) => {
                let related = fault.related.iter().map(|related| (related.span, related.label.clone()));
                let remarks = [(read.span, format!("{} [{}]", fault.message, fault.rule.name))].into_iter();
                (fault.rule.name, remarks.chain(related).collect(), fault.help.clone())
            }
        };
        remarks.truncate(3);
        let seam = read.seam.as_ref().map(ToString::to_string).unwrap_or_default();
        let field = read.field.as_deref().map(Hole::show).unwrap_or_default();
        let why = if why == kind.name() { "" } else { why };
        let site = Site { field, why: why.to_owned(), ..at(read.span, kind, seam) };
        // A test for a key and the reads behind that test are one thing.
        if read.access == Access::Guarded && !guarded.insert(site.clone()) {
            continue;
        }
        found.push(Found { site, span: read.span, remarks, advice: advice.unwrap_or_default(), on_line: 1 });
    }
    let line = |span: Span| (span.file, estate.sources.line(span));
    let mut lines: BTreeMap<_, BTreeSet<(Span, String)>> = BTreeMap::new();
    for one in found.iter().filter(|one| one.site.kind.can_be_acknowledged()) {
        lines.entry(line(one.span)).or_default().insert((one.span, one.site.field.clone()));
    }
    found.iter_mut().for_each(|one| one.on_line = lines.get(&line(one.span)).map_or(1, BTreeSet::len));
    // Where such code has reads they stand for it, because they can be acknowledged in place.
    let with_reads: BTreeSet<_> = estate
        .reads
        .iter()
        .filter(|read| read.doubt().is_some_and(|doubt| doubt.cause == Cause::Unparsed))
        .map(|read| (read.span.file, estate.symbol_at(read.span)))
        .collect();
    for problem in &estate.problems {
        if !with_reads.contains(&(problem.span.file, estate.symbol_at(problem.span))) {
            found.push(Found {
                site: at(problem.span, SiteKind::Unparsed, String::new()),
                span: problem.span,
                remarks: vec![(problem.span, problem.message.clone())],
                advice: Cause::Unparsed.advice().to_owned(),
                on_line: 1,
            });
        }
    }
    found
}

/// Tells what a reader owes from what it only suffers.
struct Blame<'e> {
    estate: &'e Estate,
    of_contracts: BTreeSet<(&'e str, Option<Span>)>,
    /// The unknown reads that blame no other place.
    roots: BTreeSet<Span>,
}

impl<'e> Blame<'e> {
    fn new(estate: &'e Estate) -> Blame<'e> {
        let open = estate.seams.values().flat_map(|seam| &seam.writers).filter_map(|writer| writer.open.as_ref());
        let roots = estate.reads.iter().filter(|read| read.doubt().is_some_and(|doubt| doubt.at.is_none()));
        Blame {
            estate,
            of_contracts: open.map(|doubt| (&*doubt.detail, doubt.at)).collect(),
            roots: roots.map(|read| read.span).collect(),
        }
    }

    fn is_readers_own(&self, doubt: &Doubt) -> bool {
        // A forwarded row's columns are named by its query, so a change to the table is caught there.
        !matches!(doubt.cause, Cause::External | Cause::Open | Cause::Conflicting | Cause::Forwarded)
            && !self.of_contracts.contains(&(&*doubt.detail, doubt.at))
            // One cause is one debt: the columns of a table whose name is built at run time are not debts again.
            && !doubt.at.is_some_and(|at| self.roots.contains(&at))
    }

    /// A cached string, or a third party's reply: no writer has a field that a reader could be held to.
    fn has_no_fields(&self, read: &Read) -> bool {
        let seam = read.seam.as_ref().filter(|seam| seam.kind().is_often_external());
        seam.is_some_and(|seam| self.estate.seams[seam].writers.iter().all(|writer| writer.fields.is_empty()))
    }

    fn kind(&self, read: &Read) -> Option<SiteKind> {
        let is_closed = || read.seam.as_ref().is_some_and(|seam| self.estate.seams[seam].is_closed());
        Some(match (&read.verdict, read.excuse.is_some()) {
            (Verdict::Holds(_), false) => return None,
            (Verdict::Unknown(doubt), _) if !self.is_readers_own(doubt) && !is_closed() => return None,
            (Verdict::Unknown(doubt), _) if doubt.cause == Cause::Escaped && self.has_no_fields(read) => return None,
            (Verdict::Unknown(_), true) => SiteKind::Acknowledged,
            (Verdict::Unknown(doubt), false) => match doubt.cause {
                _ if !self.is_readers_own(doubt) => SiteKind::Doubted,
                Cause::BlindSpot => SiteKind::BlindSpot,
                Cause::Unparsed => SiteKind::Unparsed,
                _ => SiteKind::Unknown,
            },
            (_, true) => SiteKind::Silenced,
            (Verdict::Broken(_), false) if self.estate.is_reported(read) => SiteKind::Broken,
            (Verdict::Broken(_), false) => SiteKind::Muted,
        })
    }
}
