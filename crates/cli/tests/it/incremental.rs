//! An analysis after an edit must be that of a cold start, for a fraction of the work.

use std::sync::Arc;

use fastrand::Rng;
use libtest_mimic::Trial;
use seamcheck_analysis::{Analysis, Settings, Work};
use seamcheck_model::Sources;

use crate::estate::{ORDERS, READER, RENAME};

pub fn trials() -> Vec<Trial> {
    crate::trials![any_edit_gives_what_a_cold_start_does, only_what_depends_on_an_edit_is_done_again]
}

pub fn analyse<'f>(files: impl IntoIterator<Item = (&'f str, &'f str)>) -> Analysis {
    let mut sources = Sources::default();
    files.into_iter().for_each(|(path, text)| _ = sources.insert(path, text));
    Analysis::new(sources, Arc::new(Settings::default()))
}

pub fn json(analysis: &Analysis) -> String {
    seamcheck_report::json(
        seamcheck_report::Check { estate: &analysis.estate(), known: &Default::default(), all: false },
        true,
    )
}

/// Renames a word, drops a line, cuts a file short, or removes or adds a file.
pub fn edit(rng: &mut Rng, sources: &mut Sources) {
    let files: Vec<(String, String)> =
        sources.iter().map(|(file, path)| (path.to_owned(), sources.text(file).to_owned())).collect();
    let Some((path, text)) = rng.choice(&files) else { return };
    let at = text.floor_char_boundary(rng.usize(..=text.len()));
    let (head, tail) = text.split_at(at);
    match rng.u8(..6) {
        0 | 1 => _ = sources.insert(path.as_str(), format!("{head}_v2{tail}")),
        2 => {
            _ = sources.insert(
                path.as_str(),
                format!("{}{}", &head[..head.rfind('\n').unwrap_or(0)], &tail[tail.find('\n').unwrap_or(0)..]),
            )
        }
        3 => _ = sources.insert(path.as_str(), head),
        4 => sources.remove(path),
        _ => _ = sources.insert(path.replace('.', "9."), text.replace("id", "key")),
    }
}

/// It doubles as a fuzzer: no mangled case may make the analysis panic.
fn any_edit_gives_what_a_cold_start_does() {
    let mut rng = Rng::with_seed(7);
    let (mut edits, mut changed) = (0, 0);
    for case in crate::cases::all() {
        let mut analysis = analyse(case.files.iter().map(|(path, text)| (path.as_str(), text.as_str())));
        for _ in 0..crate::oracle::rounds(3) {
            let mut sources = analysis.sources().clone();
            edit(&mut rng, &mut sources);
            let before = json(&analysis);
            analysis = analysis.edited(sources.clone());
            let after = json(&analysis);
            // Files get other ids in a cold start, which must not matter either.
            let mut files: Vec<(&str, &str)> = sources.iter().map(|(file, path)| (path, sources.text(file))).collect();
            files.reverse();
            assert_eq!(after, json(&analyse(files.clone())), "{}: {files:#?}", case.name);
            assert!(!after.contains("\"internal\": true"), "{after}\n{files:#?}");
            (edits, changed) = (edits + 1, changed + usize::from(before != after));
        }
    }
    assert!(changed * 2 > edits, "only {changed} of {edits} edits changed a result");
}

fn only_what_depends_on_an_edit_is_done_again() {
    let analysis = analyse([
        ORDERS,
        READER,
        ("db/migrations/0_users.sql", "CREATE TABLE users (id bigserial);\n"),
        ("crm/names.py", "TABLE = 'users'\n"),
        (
            "crm/users.py",
            "from crm.names import TABLE\n\ndef ids(conn):\n    conn.execute(f'SELECT id FROM {TABLE}')\n",
        ),
    ]);
    let edited = |(path, text): (&str, &str)| {
        let mut sources = analysis.sources().clone();
        sources.insert(path, text);
        let edited = analysis.edited(sources);
        (edited.work(), edited.estate().summary().holds)
    };
    assert_eq!(analysis.estate().summary().holds, 3);
    // One more migration: no Python is evaluated, and of the readers only the table's is judged.
    assert_eq!(edited(RENAME), (Work { parsed: 1, evaluated: 0, judged: 2, replayed_schema: true }, 2));
    // A constant: its own module and the one that uses it, and no migration.
    assert_eq!(
        edited(("crm/names.py", "TABLE = 'people'\n")),
        (Work { parsed: 1, evaluated: 2, judged: 2, replayed_schema: false }, 2)
    );
}
