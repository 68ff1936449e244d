//! `seamcheck waive`: the only way down.

use std::io::{BufRead, IsTerminal, Read};
use std::path::Path;
use std::process::ExitCode;

use jiff::Span;
use seamcheck_ledger::{Date, Loss, Waiver};
use seamcheck_report::{Ratchet, printable};

use crate::args::Waive;
use crate::audit::Audit;
use crate::base::{Base, Wanted};
use crate::git::Git;
use crate::store::{self, Store};
use crate::survey::Survey;
use crate::{Failure, print};

/// Thirty-two characters, none of which is easily taken for another.
const ALPHABET: &[u8; 32] = b"23456789abcdefghijkmnpqrstuvwxyz";
const CODE_LENGTH: usize = 6;

pub fn waive(root: &Path, options: &Waive, date: Date) -> Result<ExitCode, Failure> {
    let reason = options.reason.trim();
    if reason.is_empty() {
        return Err(Failure::new("a waiver needs a reason"));
    }
    let expires = options.expires.as_deref().map(|given| last_day(given, date)).transpose()?;
    // seamcheck: guard terminal
    if !std::io::stdin().is_terminal() || !std::io::stdout().is_terminal() {
        let help =
            "run it by hand, with neither its input nor its output redirected, and commit the file that it writes";
        return Err(Failure::with_help("a waiver is approved at a terminal, and there is none", help));
    }
    let by = approver(root, options)?;
    let survey = Survey::pinned(root)?;
    let ledger = store::load(root)?.ok_or_else(store::missing)?;
    let base = Base::open(&survey, &Wanted::of(&survey, &options.against)?)?;
    let survey = survey.since(base.as_ref());
    let ratchet = Audit::new(&survey, &ledger.gates, date)?.run(&ledger, base.as_ref())?;
    let losses = chosen(&ratchet, options)?;

    let shown: String = losses.iter().map(|loss| seamcheck_report::loss(&survey.estate, loss) + "\n").collect();
    let until = expires.map_or("never".to_owned(), |last| format!("after {last}"));
    let terms = format!("By:      {}\nReason:  {}\nExpires: {until}\n", printable(&by), printable(reason));
    print(&format!("This, and nothing else, will be let through:\n\n{shown}{terms}\n"))?;
    if !is_approved()? {
        return print("Declined. Nothing was changed.\n").map(|()| ExitCode::from(1));
    }

    // Not locked while a person reads. The waivers name what was shown, whatever has changed since.
    let store = Store::lock(root)?;
    let mut ledger = store::parse(&store.files()?, None, "")?.ok_or_else(store::missing)?;
    let mut written = String::new();
    for loss in losses {
        let Loss { title, component, items, .. } = loss.clone();
        let waiver = Waiver { by: by.clone(), reason: reason.to_owned(), expires, title, component, items };
        written.push_str(&format!("Wrote ledger/waivers/{}.\n", waiver.file_name()));
        ledger.waivers.retain(|old| Some(old) != loss.waiver.as_ref() || old.items.len() > waiver.items.len());
        ledger.waivers.push(waiver);
    }
    store.write(&ledger.files())?;
    print(&written).map(|()| ExitCode::SUCCESS)
}

fn last_day(given: &str, today: Date) -> Result<Date, Failure> {
    let count = |unit: char| given.strip_suffix(unit).and_then(|number| number.parse::<u16>().ok()).map(i64::from);
    let last = match count('d').or(count('w').map(|weeks| weeks * 7)) {
        Some(days) => Span::new().try_days(days).and_then(|days| today.checked_add(days)),
        None => given.parse(),
    };
    match last {
        Ok(last) if last >= today => Ok(last),
        Ok(last) => Err(Failure::new(format!("--expires {last} is in the past: today is {today}"))),
        Err(_) => Err(Failure::with_help(
            format!("--expires `{given}` is not a date"),
            "write it as YYYY-MM-DD, or as in 30d or 6w",
        )),
    }
}

fn approver(root: &Path, options: &Waive) -> Result<String, Failure> {
    let setting = |key: &str| Git(root).line(&["config", "--get", key]).ok().filter(|value| !value.is_empty());
    let in_git = || {
        let parts = [setting("user.name"), setting("user.email").map(|email| format!("<{email}>"))];
        Some(parts.into_iter().flatten().collect::<Vec<_>>().join(" ")).filter(|name| !name.is_empty())
    };
    let login = || ["USER", "USERNAME", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok());
    let name = options.by.clone().or_else(in_git).or_else(login).filter(|name| !name.trim().is_empty());
    name.ok_or_else(|| {
        Failure::with_help("a waiver records who approved it", "give `--by NAME`, or set git's user.name")
    })
}

fn chosen<'r>(ratchet: &'r Ratchet, options: &Waive) -> Result<Vec<&'r Loss>, Failure> {
    let waivable = || ratchet.comparison.losses.iter().filter(|loss| !loss.items.is_empty());
    let open: Vec<&Loss> = waivable().filter(|loss| loss.fails(ratchet.date, None)).collect();
    let refuse = |message: String| {
        let list: String = open.iter().map(|loss| format!("\n  {}  {}", loss.id(), printable(&loss.title))).collect();
        Failure(Failure::new(message).0 + &list)
    };
    if let Some(id) = options.losses.iter().find(|id| waivable().all(|loss| loss.id() != **id)) {
        return Err(refuse(format!("no loss that can be waived has the id `{id}`; an id changes when its loss does")));
    }
    match open.len() {
        _ if !options.losses.is_empty() => Ok(waivable().filter(|loss| options.losses.contains(&loss.id())).collect()),
        0 => Err(Failure::new("there is no loss to waive")),
        count if count > 1 && !options.all => {
            Err(refuse(format!("there are {count} losses; name one, or give `--all`")))
        }
        _ => Ok(open),
    }
}

/// The code is drawn only now that the text is on the screen, so no key pressed before then can be part of it.
fn is_approved() -> Result<bool, Failure> {
    let mut bytes = [0; CODE_LENGTH];
    // seamcheck: guard random-code
    getrandom::fill(&mut bytes).map_err(|error| Failure::new(format!("cannot draw an approval code: {error}")))?;
    let code: String = bytes.iter().map(|byte| char::from(ALPHABET[usize::from(*byte) % ALPHABET.len()])).collect();
    print(&format!("To approve, type the code {code} and press Enter. Anything else declines: "))?;
    let mut answer = Vec::new();
    let is_read = std::io::stdin().lock().take(256).read_until(b'\n', &mut answer).is_ok();
    // seamcheck: guard typed-code
    Ok(is_read && answer.ends_with(b"\n") && answer.trim_ascii() == code.as_bytes())
}
