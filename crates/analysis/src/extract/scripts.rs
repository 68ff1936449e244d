//! One file's SQL, parsed: as it stands, or in each of the ways that its template turns out.

use std::sync::Arc;

use seamcheck_contracts::{bigquery, prisma};
use seamcheck_dbt::{Piece, Rendered, Template};
use seamcheck_model::relation::Built;
use seamcheck_model::{Cause, Doubt, FileId, Name, Problem, Read, Refusal, Span, Symbols, Text};
use seamcheck_sql::{Origin, Profile, Script};
use serde::{Deserialize, Serialize};

use super::files::Files;
use super::{imports, runners};
use crate::memo::{Answer, Digest, Shelf, Stored, hashed};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Scripts {
    /// Each query, in each of its variants.
    pub queries: Vec<Vec<Variant>>,
    pub refs: Vec<(FileId, Span)>,
    pub gaps: Vec<Read>,
    pub problems: Vec<Problem>,
    /// Digests of the file, and of what its project rendered it to.
    own: Option<Digest>,
    rendered: Option<Digest>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Variant {
    pub script: Arc<Script>,
    pub certain: bool,
    pub defines: bool,
}

pub(crate) struct Inputs<'i>(pub(super) &'i Files);

impl Answer for Scripts {
    type Inputs<'i> = Inputs<'i>;

    fn work_out(file: FileId, Inputs(files): &Inputs) -> Scripts {
        let (parsed, source, own) = (&files.parsed[file], files.sources.text(file), files.digest(file));
        if let Some(refusal) = files.sources.refusal(file)
            && parsed.document.is_none()
        {
            return Scripts { own, ..Scripts::refused(refusal, &files.origins[&file]) };
        }
        let plain = |text: Text| {
            let variants = vec![seamcheck_dbt::Variant { text, certain: true, defines: true }];
            Rendered { pieces: vec![Piece { variants, builds: None }], ..Rendered::default() }
        };
        let mut rendered = match &parsed.import {
            Some(import) => plain(import.as_deref().map(imports::sql).unwrap_or_default()),
            None if let Some(snapshot) = &parsed.snapshot => {
                let tables = snapshot.iter().flat_map(|saved| &saved.tables);
                let pieces = tables.map(|built| Piece { variants: Vec::new(), builds: Some(built.clone()) });
                Rendered { pieces: pieces.collect(), ..Rendered::default() }
            }
            None if let Some(tables) = files.declared.tables.get(&file) => {
                let piece = |table: &bigquery::Table| {
                    let variant = |text| seamcheck_dbt::Variant { text, certain: true, defines: true };
                    Piece {
                        variants: Vec::from_iter(table.query.clone().map(variant)),
                        builds: Some(table.built.clone()),
                    }
                };
                Rendered { pieces: tables.iter().map(piece).collect(), ..Rendered::default() }
            }
            None if let Some(read) = files.dashboards.queries(file, &files.sources, files.origins[&file].dialect) => {
                let piece = |texts: Vec<Text>| {
                    let certain = texts.len() == 1;
                    let variant = |text| seamcheck_dbt::Variant { text, certain, defines: false };
                    Piece { variants: texts.into_iter().map(variant).collect(), builds: None }
                };
                let pieces = read.queries.into_iter().map(piece).collect();
                Rendered { pieces, gaps: read.gaps, problems: read.problems, ..Rendered::default() }
            }
            None if prisma::is_schema(files.sources.path(file)) => {
                let pieces = prisma::queries(file, source).into_iter().flat_map(|query| plain(query).pieces);
                Rendered { pieces: pieces.collect(), ..Rendered::default() }
            }
            // Its changes take their turns in a series, which `runners` works out.
            None if parsed.document.is_none() && runners::is_changelog(&files.sources, file) => Rendered::default(),
            None if parsed.document.is_some() => files.dbt.render(file),
            None if source.contains("{%")
                && let Ok(template) = Template::parse(file, source) =>
            {
                seamcheck_dbt::render_plain(file, &template)
            }
            None => plain(Text::of_file(file, source)),
        };
        let place = || files.table_files.iter().find_map(|pattern| pattern.place(files.sources.path(file)));
        let mut named = if parsed.document.is_none() {
            place().map(|place| Built::new(place, Span::new(file, 0..0)))
        } else {
            None
        };
        if let Some(built) = &mut named {
            bigquery::hold_to_schema(built, &files.sources, files.sources.path(file));
        }
        let gap = |(span, doubt): (Span, Doubt)| Read::unknown(span, None, doubt);
        let mut scripts = Scripts {
            own,
            rendered: parsed.document.as_ref().map(|_| digest(&rendered, file, files)),
            refs: rendered.refs,
            gaps: rendered.gaps.into_iter().map(gap).collect(),
            problems: rendered.problems,
            queries: Vec::new(),
        };
        let types = files.dbt.contract_types(file);
        for piece in rendered.pieces.drain(..) {
            scripts.add(piece, named.as_ref(), &types, Profile::of(files.origins[&file].dialect));
        }
        scripts.queries.shrink_to_fit();
        scripts.refs.shrink_to_fit();
        scripts
    }

    fn fingerprint(&self, file: FileId, Inputs(files): &Inputs) -> Digest {
        let workspace = if files.parsed[file].document.is_some() { Some(files.workspace_digest) } else { None };
        hashed((files.digest(file), workspace))
    }

    /// An edit to one macro or one file of properties changes what few models render to.
    fn carried_over(&self, file: FileId, Inputs(files): &Inputs) -> Option<Scripts> {
        let is_same = self.own == files.digest(file) && self.rendered? == digest(&files.dbt.render(file), file, files);
        is_same.then(|| self.clone())
    }
}

fn digest(Rendered { pieces, refs, gaps, problems }: &Rendered, file: FileId, files: &Files) -> Digest {
    let pieces = pieces.iter().map(|Piece { variants, builds }| {
        let variants =
            variants.iter().map(|seamcheck_dbt::Variant { text, certain, defines }| (text, certain, defines));
        (Vec::from_iter(variants), builds)
    });
    files.digester.of(&(Vec::from_iter(pieces), refs, gaps, problems, files.dbt.contract_types(file)))
}

impl Stored for Scripts {
    const SHELF: Shelf = Shelf::Scripts;
}

impl Scripts {
    fn refused(refusal: &Refusal, origin: &Origin) -> Scripts {
        let (at, profile) = (Span::new(origin.file, 0..0), Profile::of(origin.dialect));
        let script = seamcheck_sql::refused(&refusal.sample, at, profile, &refusal.why);
        Scripts {
            queries: vec![vec![Variant { script: Arc::new(script), certain: true, defines: true }]],
            gaps: vec![Read::unknown(at, None, Doubt::new(Cause::BlindSpot, refusal.why.as_str()))],
            problems: vec![refusal.problem(origin.file)],
            ..Scripts::default()
        }
    }

    /// `named` is the table that the file's path names, which it builds only if it is a bare query.
    fn add(&mut self, piece: Piece, named: Option<&Built>, types: &[(Name, Name)], profile: &'static Profile) {
        let parse = |variant: &seamcheck_dbt::Variant| {
            (seamcheck_sql::parse(&variant.text, profile), variant.certain, variant.defines)
        };
        let mut variants: Vec<(Script, bool, bool)> = piece.variants.iter().map(parse).collect();
        if piece.builds.is_some() && !variants.iter().any(|(.., defines)| *defines) {
            variants.push((seamcheck_sql::parse(&Text::default(), profile), true, true));
        }
        let everywhere: Vec<Problem> = variants
            .iter()
            .map(|(script, ..)| script.problems.clone())
            .reduce(|all, own| all.into_iter().filter(|problem| own.contains(problem)).collect())
            .unwrap_or_default();
        for (script, certain, defines) in &mut variants {
            // Branches that are never taken together need not make sense.
            self.problems.extend(script.problems.drain(..).filter(|problem| *certain || everywhere.contains(problem)));
            let built = piece.builds.as_ref().or(if script.ends_in_query() { named } else { None });
            if let Some(built) = built
                && *defines
            {
                script.build(built);
                script.hold_to_types(types);
            }
        }
        self.queries.push(
            variants
                .into_iter()
                .map(|(script, certain, defines)| Variant { script: Arc::new(script), certain, defines })
                .collect(),
        );
    }

    /// Unlike its fingerprint, this stays the same for as long as the file's SQL does.
    pub fn digest(&self) -> Digest {
        hashed((self.own, self.rendered))
    }

    pub fn defining(&self) -> impl Iterator<Item = &Arc<Script>> {
        self.queries.iter().flatten().filter(|variant| variant.defines).map(|variant| &variant.script)
    }

    pub fn symbols(&self) -> Symbols {
        self.defining().next().map(|script| script.symbols()).unwrap_or_default()
    }
}
