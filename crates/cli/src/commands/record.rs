//! `seamcheck record`.

use std::path::Path;
use std::process::ExitCode;

use seamcheck_ledger::{Date, Ledger, Side};
use seamcheck_model::counted;

use crate::args::Record;
use crate::audit::Audit;
use crate::base::{Base, Wanted};
use crate::git::Git;
use crate::store::{self, Store};
use crate::survey::Survey;
use crate::{Failure, print};

pub fn record(root: &Path, options: &Record, date: Date) -> Result<ExitCode, Failure> {
    // Before the sources are read, so that a slow run cannot write an older state over a newer.
    let store = Store::lock(root)?;
    let survey = Survey::pinned(root)?;
    let files = store.files()?;
    let side = |side: Side| store::parse(&files, options.merge.then_some(side), "");
    let sides = side(Side::Ours)?.zip(side(Side::Theirs)?);
    let base = Base::open(&survey, &Wanted::given(&survey, &options.base)?)?;
    let accepted: Vec<_> =
        sides.iter().flat_map(|(ours, theirs)| ours.gates.iter().chain(&theirs.gates)).cloned().collect();
    let audit = Audit::new(&survey, &accepted, date)?;
    let mut notices = Vec::new();
    let mut ledger = match &sides {
        None if options.merge || options.upgrade => return Err(store::missing()),
        None => Ledger::adopt(&audit.today),
        Some((ours, theirs)) if ours == theirs => ours.clone(),
        Some((ours, theirs)) => {
            notices
                .push("the conflict is resolved with the gains of both sides; `git add ledger` tells git".to_owned());
            Ledger::merged(ours, theirs, &audit.today, date)
        }
    };
    if let Some(base) = &base {
        let upgraded = audit.upgrade(&ledger, base)?;
        let lowered = upgraded.rows.iter().filter(|(id, rung)| ledger.rows.get(id) > Some(rung)).count();
        let (debts, rows) = (counted(upgraded.debts_beyond(&ledger), "debt"), counted(lowered, "lower row"));
        notices
            .push(format!("admitted {debts} and {rows} that this version also finds in the sources of {}", base.name));
        let lapsed = ledger.debts_beyond(&upgraded);
        if lapsed > 0 {
            notices.push(format!("dropped {} that this version does not find there", counted(lapsed, "debt")));
        }
        ledger = upgraded;
    }
    let mut ratchet = audit.run(&ledger, None)?;
    ratchet.notices = notices;
    // A gate that is gone is forgotten once no row's fall is charged to it.
    let fallen: Vec<_> = ratchet.comparison.losses.iter().flat_map(|loss| &loss.falls).map(|fall| &fall.row).collect();
    ratchet.comparison.raised.gates.retain(|gate| {
        survey.config.gates.contains_key(&gate.gate) || gate.lifts.keys().any(|row| fallen.contains(&row))
    });
    let is_written = store.write(&ratchet.comparison.raised.files())?;
    ratchet.notices.extend(survey.gaps.iter().cloned().chain(ignored(root)));
    print(&ratchet.recorded_with(sides.is_none(), is_written, &survey.grounds()))?;
    Ok(ExitCode::from(u8::from(!ratchet.passes(false))))
}

/// A ledger that is committed without some of its files holds their rows to nothing.
fn ignored(root: &Path) -> Option<String> {
    let mut files = Git(root).ignored(store::FOLDER).ok()?;
    files
        .retain(|path| path.strip_prefix(store::FOLDER).is_some_and(|path| store::holds(path.trim_start_matches('/'))));
    Some(format!(
        "git ignores {} of the ledger, such as {}, and a commit would leave that out; `git check-ignore -v` names the \
         pattern to change",
        counted(files.len(), "file"),
        files.first()?
    ))
}
