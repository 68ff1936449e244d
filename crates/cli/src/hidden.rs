//! Finds the code that was in sight and no longer is, and analyses the estate with it put back.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_analysis::Globs;
use seamcheck_ledger::{Hidden, Item, Ledger, Scope, Veil};
use seamcheck_model::{Refusal, is_read_source, paths};

use crate::base::Base;
use crate::git::Git;
use crate::survey::Survey;
use crate::tracked::Absence;
use crate::walk::Found;
use crate::{Failure, discover, lfs};

fn globs<'g>(patterns: impl IntoIterator<Item = &'g String>) -> Result<Globs, Failure> {
    Globs::new(patterns.into_iter().cloned().collect())
        .map_err(|why| Failure::new(format!("the ledger's scope has a bad glob: {why}")))
}

fn is_analysed(survey: &Survey, path: &str) -> bool {
    survey.estate.sources.id(path).is_some_and(|file| survey.estate.files.contains_key(&file))
}

/// `None` if it is not there. One that cannot be read could not have been analysed either.
fn text(survey: &Survey, path: &str) -> Option<String> {
    discover::read(path, &survey.root.join(path), &[""])?.ok()
}

pub fn find(survey: &Survey, ledger: &Ledger, base: Option<&Base>) -> Result<Vec<Hidden>, Failure> {
    let Narrowed { mut behind, absent, follows_rename } = by_scope(survey, &ledger.scope)?;
    let waived = ledger.waivers.iter().flat_map(|waiver| &waiver.items);
    let mut files: BTreeSet<String> = waived
        .filter_map(|item| if let Item::Veil(Veil::File(path)) = item { Some(path.clone()) } else { None })
        .collect();
    files.extend(base.map(|base| since(survey, base)).transpose()?.into_iter().flatten());
    files.retain(|path| {
        !is_analysed(survey, path) && (follows_rename || behind.values().all(|paths| !paths.contains(path)))
    });
    behind.extend(files.iter().map(|path| (Veil::File(path.clone()), BTreeSet::from([path.clone()]))));

    let mut sources = survey.estate.sources.clone();
    let texts: Vec<_> = behind.values().flatten().filter_map(|path| Some((path, text(survey, path)?))).collect();
    let mut absent: Vec<(String, &str)> = absent.into_iter().map(|(path, absence)| (path, absence.why())).collect();
    let is_pointer = |path: &&String| {
        discover::read(path, &survey.root.join(path), &[""])
            .is_some_and(|text| text.is_err_and(|one| one.why == lfs::WHY))
    };
    absent.extend(behind.values().flatten().filter(is_pointer).map(|path| (path.clone(), lfs::WHY)));
    if texts.is_empty() && absent.is_empty() {
        return Ok(Vec::new());
    }
    texts.into_iter().for_each(|(path, text)| _ = sources.insert(path.as_str(), text));
    for (path, why) in absent {
        sources.refuse(path, Refusal::new(why));
    }
    let mut config = survey.config.clone();
    let named: Vec<String> = files.iter().map(|path| Globs::escape(path)).collect();
    config.settings.include =
        globs(config.settings.include.patterns.iter().chain(&ledger.scope.include).chain(&named))?;
    let unveiled = Survey::of(&survey.root, sources, config);
    let hidden = behind.into_iter().filter_map(|(veil, paths)| {
        let mut hidden = Hidden::find(veil, &paths, &unveiled.estate)?;
        hidden.may_follow_rename = follows_rename && matches!(hidden.veil, Veil::Exclude(_));
        Some(hidden)
    });
    Ok(hidden.collect())
}

/// The files that the ledger's scope has and today's lacks.
#[derive(Default)]
struct Narrowed {
    behind: BTreeMap<Veil, BTreeSet<String>>,
    /// Those of them that the disk lacks as well.
    absent: Vec<(String, Absence)>,
    /// An excluded folder seems to have moved.
    follows_rename: bool,
}

fn by_scope(survey: &Survey, recorded: &Scope) -> Result<Narrowed, Failure> {
    let today = survey.config.scope();
    let (veils, mut behind) = (recorded.narrowings(&today), BTreeMap::new());
    if veils.is_empty() {
        return Ok(Narrowed::default());
    }
    let roots: Vec<String> = recorded
        .roots
        .iter()
        .map(|root| paths::join("", root))
        .filter(|root| survey.root.join(root).is_dir())
        .collect();
    let listing = discover::listing(&survey.root, &roots, &globs(&recorded.include)?);
    let (listed, excluded) = (|| listing.iter().map(|found| &found.path), globs(&recorded.exclude)?);
    let is_code = |found: &&Found| is_read_source(&found.path) || found.absence == Some(Absence::Submodule);
    let is_lost = |found: &&Found| !found.is_among(&excluded) && !is_analysed(survey, &found.path);
    let lost: Vec<&Found> = listing.iter().filter(is_code).filter(is_lost).collect();
    let mut emptied = 0;
    for glob in recorded.exclude.difference(&today.exclude) {
        let glob = globs([glob])?;
        emptied += usize::from(!listed().any(|path| glob.matches(path)));
    }
    for veil in veils {
        let glob = match &veil {
            Veil::Exclude(glob) | Veil::DroppedInclude(glob) => globs([glob])?,
            Veil::DroppedRoot(path) | Veil::File(path) => globs([&Globs::escape(path)])?,
        };
        behind.insert(veil, lost.iter().filter(|one| one.is_among(&glob)).map(|one| one.path.clone()).collect());
    }
    Ok(Narrowed {
        behind,
        absent: lost.iter().filter_map(|found| Some((found.path.clone(), found.absence?))).collect(),
        follows_rename: emptied > 0 && emptied >= today.exclude.difference(&recorded.exclude).count(),
    })
}

/// The files that were analysed at the base, under the names that they have now.
fn since(survey: &Survey, base: &Base) -> Result<Vec<String>, Failure> {
    let lost = base.analysed().filter(|(path, _)| !is_analysed(survey, path));
    let (in_place, gone): (Vec<_>, Vec<_>) = lost.partition(|(path, _)| survey.root.join(path).is_file());
    let mut found: Vec<String> = in_place.into_iter().map(|(path, _)| path.to_owned()).collect();
    if gone.is_empty() {
        return Ok(found);
    }
    let mut files = BTreeSet::new();
    for folder in &base.folders {
        let own = Git(&survey.root.join(folder)).work_files();
        let own = own.map_err(|why| Failure::new(format!("cannot list the work tree: {why}")))?;
        files.extend(own.iter().map(|path| paths::join(folder, path)));
    }
    let mut new: Vec<String> = files.into_iter().filter(|path| is_read_source(path) && !base.has(path)).collect();
    // A file that has moved to where it is still analysed is not hidden by a copy of it elsewhere.
    new.sort_by_key(|path| !is_analysed(survey, path));
    // For each line, the files that are gone and had it, once for each time.
    let (mut had, mut lengths): (BTreeMap<&str, Vec<usize>>, Vec<Option<usize>>) = Default::default();
    for (index, (_, old)) in gone.iter().enumerate() {
        let lines = old.lines().map(str::trim).filter(|line| !line.is_empty());
        lengths.push(Some(lines.clone().count()));
        for line in lines {
            had.entry(line).or_default().push(index);
        }
    }
    for path in new {
        let Some(text) = text(survey, &path) else { continue };
        let mut shared: BTreeMap<usize, usize> = BTreeMap::new();
        for line in text.lines().map(str::trim).collect::<BTreeSet<_>>() {
            for index in had.get(line).into_iter().flatten() {
                *shared.entry(*index).or_default() += 1;
            }
        }
        let is_mostly_here = |(index, count): &(usize, usize)| lengths[*index].is_some_and(|all| count * 5 > all * 4);
        if let Some((index, _)) = shared.into_iter().find(is_mostly_here) {
            lengths[index] = None;
            found.push(path);
        }
    }
    Ok(found)
}
