//! `seamcheck report`. Nothing of the machine goes into the page: no clock, no folder and no remote.

use std::path::Path;
use std::process::ExitCode;

use seamcheck_analysis::{Dependents, Prover};
use seamcheck_ledger::{Date, Ladder, Ledger, Loss, Today};
use seamcheck_model::{Outcome, Proofs};
use seamcheck_report::{Detail, Page, Since, printable};

use crate::args::Report;
use crate::base::{Base, Wanted};
use crate::git::Git;
use crate::host::Host;
use crate::survey::Survey;
use crate::{Failure, discover, hidden, history, output, print, store, title, unborn};

/// `today` judges waivers only where there is neither `as_of` nor a commit.
pub fn report(root: &Path, options: &Report, as_of: Option<Date>, today: Date) -> Result<ExitCode, Failure> {
    let is_printed = options.out == Path::new("-");
    if !is_printed {
        may_replace(&options.out)?;
    }
    let (survey, git) = (Survey::pinned(root)?, Git(root));
    let base = Base::open(&survey, &Wanted::given(&survey, options.since.as_slice())?)?;
    let mut survey = survey.since(base.as_ref()).with_owners()?;
    let commit = history::commit(&git, "HEAD");
    let date = as_of.or(commit.as_ref().map(|commit| commit.date)).unwrap_or(today);
    let ledger = store::load(root)?;
    let proofs = survey.prove_against(ledger.as_ref(), Prover::default(), date)?;
    let leads = survey.leads();
    let before = base.as_ref().map(|base| (base, base.survey(root)));
    let since = before.as_ref().map(|(base, before)| since(base, before, &survey)).transpose()?;
    let (trend, mut notes) = history::trend(&git);
    if commit.is_some() && history::has_changes(&survey) {
        notes.push("This includes changes that are not committed".to_owned());
    }
    if commit.is_none() && discover::top(root).join(".git").exists() && !unborn::is_unborn(&git) {
        let why = git.line(&["rev-list", "--max-count=1", "HEAD", "--"]).err().unwrap_or_default();
        // What git said may name a folder, so it stays out of the page.
        crate::note(&format!("note: the report has no commit and no trend: {why}"));
        notes.push("git could not be asked, so this has no commit and no trend".to_owned());
    }
    let host = options.repository.as_ref().or(survey.config.repository.as_ref());
    let name = options.title.clone().or(host.and_then(Host::name).map(str::to_owned)).or_else(|| title::of(&survey));
    let dependents = Dependents::with_leads(survey.version()?.analysis, &survey.estate, &leads);
    let programme = survey.programme(&proofs, dependents.exposures(), date)?;
    let (losses, debts) =
        ledger.as_ref().map(|ledger| held_against(&survey, ledger, &proofs, date)).transpose()?.unzip();
    let page = Page {
        title: name.as_deref().unwrap_or("Seam report"),
        estate: &survey.estate,
        proofs: &proofs,
        known: &survey.known_to(ledger.as_ref(), date),
        ledger: &ledger,
        link: host.map(Host::template),
        prefix: &discover::prefix(root),
        date,
        commit,
        since,
        trend,
        notes,
    };
    if let Some(origin) = host.is_none().then(|| Host::of_origin(root)).flatten() {
        crate::note(&format!(
            "note: for links to the code, put this at the top of seams.toml: repository = \"{}\"",
            origin.url()
        ));
    }
    let html = page.html_in(Detail {
        grounds: &survey.grounds(),
        leads: &leads,
        programme: &programme,
        lineage: &dependents.lineage(),
        exposures: dependents.exposures(),
        losses: &losses.unwrap_or_default(),
        debts,
    });
    if is_printed {
        return output::print_exactly(&html).map(|()| ExitCode::SUCCESS);
    }
    let folder = options.out.parent().unwrap_or(Path::new(""));
    std::fs::create_dir_all(folder).map_err(|error| Failure::io("create", folder, &error))?;
    crate::replace(&output::target(&options.out), html)?;
    print(&format!("Wrote {}.\n", printable(&options.out.display().to_string()))).map(|()| ExitCode::SUCCESS)
}

/// Today's losses, and how many debts there are with those among them.
fn held_against(survey: &Survey, ledger: &Ledger, proofs: &Proofs, date: Date) -> Result<(Vec<Loss>, usize), Failure> {
    // A mutant that hid behind a paid debt would look like a loss, and the ratchet's own proofs have none such.
    let today = match Today::new(&survey.estate, proofs, survey.config.scope()) {
        Ok(today) if proofs.count(Outcome::Survived) == 0 => today,
        _ => survey.today(&ledger.gates)?,
    };
    let losses = ledger.compare(&today, &hidden::find(survey, ledger, None)?, date).losses;
    Ok((losses, Ledger::adopt(&today).debts().count()))
}

/// The earlier revision is proved afresh, so that like is compared with like, and no ledger is needed.
fn since<'s>(base: &'s Base, before: &'s Survey, now: &'s Survey) -> Result<Since<'s>, Failure> {
    let commit = history::commit(&Git(&now.root.join(&base.folders[0])), &base.commit);
    let commit = commit.ok_or_else(|| Failure::new(format!("cannot read the date of `{}`", base.name)))?;
    let proofs = before.prove_against(base.ledger.as_ref(), Prover::default(), commit.date)?;
    let diff = seamcheck_analysis::diff(before.version()?, now.version()?);
    Ok(Since { name: &base.name, commit, ladder: Ladder::new(&before.estate, &proofs), diff })
}

/// A slip after `--out` must not cost a source file.
fn may_replace(path: &Path) -> Result<(), Failure> {
    let is_report = |bytes: Vec<u8>| {
        bytes.is_empty() || String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]).contains("content=\"seamcheck\"")
    };
    // By the name of what a link leads to, which is what would be lost.
    let is_page = output::target(path).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("html"));
    if path.symlink_metadata().is_err() || path.is_file() && (is_page || std::fs::read(path).is_ok_and(is_report)) {
        return Ok(());
    }
    let message = format!("{} is there already, and is not a report", path.display());
    Err(Failure::with_help(message, "name another file, or use `--out -` for standard output"))
}
