//! The mutants of a table: one more migration where it has migrations, else an edit of its definition.

use std::collections::BTreeSet;

use seamcheck_dbt::Role;
use seamcheck_model::{Access, Edit, Field, Language, Listing, Name, Read, SeamId, Writer};
use seamcheck_sql::NextMigration;

use super::baseline::Baseline;
use super::plan::Plan;
use super::{edits, linked};

const MOST_HEIRS: usize = 8;

/// One definition of a table.
struct Definition<'e> {
    seam: SeamId,
    writer: &'e Writer,
    next: Option<NextMigration<'e>>,
}

pub(super) fn plans<'e>(baseline: &Baseline<'e>, seam: &SeamId) -> Vec<Plan<'e>> {
    let mut definitions = Vec::new();
    for seam in baseline.with_twins(seam) {
        let mut migrations = baseline.analysis.schema.catalog().next_migrations(&seam);
        for writer in &baseline.estate.seams[&seam].writers {
            let next = migrations.extract_if(.., |next| next.writer == writer.span).next();
            definitions.push(Definition { seam: seam.clone(), writer, next });
        }
    }
    let components = |reads: &[&Read]| reads.iter().map(|read| baseline.component(read.span)).collect::<BTreeSet<_>>();
    let (mut plans, mut by_position) = (Vec::new(), Vec::new());
    for (field, mut reads) in baseline.held(seam) {
        by_position.extend(reads.extract_if(.., |read| read.access == Access::Position));
        reads.retain(|read| read.access != Access::Guarded);
        let (mut of_rows, in_sql): (Vec<&Read>, Vec<&Read>) =
            reads.iter().partition(|read| baseline.row_reads.contains(&read.span));
        let direct = components(if in_sql.is_empty() { &of_rows } else { &in_sql });
        if !reads.is_empty() {
            plans.push(renaming(baseline, &definitions, field, reads, &direct, &[]));
        }
        // One cause is reported once, so a reader of another component's query sees nothing until that query follows.
        of_rows.retain(|read| !direct.contains(baseline.component(read.span)));
        if !of_rows.is_empty() {
            plans.push(renaming(baseline, &definitions, field, of_rows.clone(), &components(&of_rows), &in_sql));
        }
    }
    let by_name: BTreeSet<Name> = plans.iter().flat_map(|plan| &plan.covers).map(|(name, _)| name.clone()).collect();
    by_position.retain(|read| !by_name.contains(baseline.component(read.span)));
    if !by_position.is_empty() {
        plans.push(widening(baseline, &definitions, by_position.clone(), &components(&by_position)));
    }
    plans
}

/// The edit to a field's definition, or the next migration, or both where a dump is kept current.
fn naturally(
    baseline: &Baseline,
    definition: &Definition,
    field: &Field,
    in_place: Option<Edit>,
    ddl: impl Fn(&NextMigration) -> String,
) -> Vec<Edit> {
    let Some(next) = &definition.next else { return Vec::from_iter(in_place) };
    let is_dumped = next.current_dump.contains(&field.listing.map_or(field.span, Listing::span).file);
    let (name, sql) = (format!("mutant_{}_{}_{}", next.schema, next.table, field.name), ddl(next));
    let migration = match baseline.analysis.schema.heads(next.path) {
        Some(heads) => {
            let (path, text) = linked::sequel(heads, next.path, &name, &sql);
            Edit { path, range: 0..0, text }
        }
        None => crate::extract::runners::sequel(&baseline.estate.sources, next.path, sql),
    };
    std::iter::once(migration).chain(in_place.filter(|_| is_dumped)).collect()
}

fn plan<'e>(
    definitions: &[&Definition],
    new_field: Name,
    expected: Vec<&'e Read>,
    covers: &BTreeSet<&Name>,
) -> Plan<'e> {
    let seams: BTreeSet<&SeamId> = definitions.iter().map(|definition| &definition.seam).collect();
    Plan {
        seam: expected[0].seam.clone().expect("the reads were chosen by their seam"),
        field: None,
        change: format!("add a column `{new_field}`"),
        new_field,
        ways: Vec::new(),
        arrives_in: seams.into_iter().map(|seam| (seam.clone(), 0)).collect(),
        expected,
        covers: covers.iter().map(|component| ((*component).clone(), 0)).collect(),
        family: BTreeSet::new(),
        ripples: false,
        claims: Vec::new(),
        named_elsewhere: Vec::new(),
        batch: None,
    }
}

/// `followers` are the reads that take up the new name.
fn renaming<'e>(
    baseline: &Baseline<'e>,
    definitions: &[Definition],
    name: &Name,
    expected: Vec<&'e Read>,
    covers: &BTreeSet<&Name>,
    followers: &[&Read],
) -> Plan<'e> {
    let sources = &baseline.estate.sources;
    let (new_field, suffix) = baseline.fresh(&definitions[0].seam, name);
    let find = |definition: &Definition<'_>| {
        let fields = || definition.writer.fields.iter();
        fields()
            .find(|field| field.name == *name)
            .or_else(|| fields().find(|field| field.name.eq_ignore_ascii_case(name)))
            .cloned()
    };
    let (having, fields): (Vec<&Definition>, Vec<Field>) =
        definitions.iter().filter_map(|definition| Some((definition, find(definition)?))).unzip();
    // One list of names may both make a table and read it. To edit that list renames the reads too.
    let is_own_read = |field: &Field| {
        let Some(Listing::Bare(at)) = field.listing else { return false };
        expected.iter().any(|read| read.span == at)
    };
    let in_place = |field: &Field| edits::rename(sources, field, &field.name, &suffix).filter(|_| !is_own_read(field));
    let natural = having.iter().zip(&fields).flat_map(|(definition, field)| {
        naturally(baseline, definition, field, in_place(field), |next| {
            next.rename(&field.name, &format!("{}{suffix}", field.name))
        })
    });
    let at_source = fields.iter().filter_map(|field| edits::lengthen(sources, field.span, name, &suffix));
    let mut ways: Vec<Vec<Edit>> =
        vec![natural.collect(), fields.iter().filter_map(in_place).collect(), at_source.collect()];
    let mut listed_at = None;
    if let ([definition], [field]) = (&having[..], &fields[..])
        && baseline.is_query(definition.writer)
    {
        let (file, listed) = (definition.writer.span.file, field.listing.map_or(field.span, Listing::span));
        let is_declared = Language::of(sources.path(listed.file)).is_none()
            && matches!(baseline.analysis.extracted.role(listed.file), None | Some(Role::Properties));
        let is_spelled = listed.file == file
            && sources.text(file)[listed.range()].trim_matches(['"', '`', '\'']).eq_ignore_ascii_case(name);
        // Where many models take it through `*`, one edit at its listing is the mutant of them all.
        let is_inherited = listed.file != file
            && baseline.analysis.extracted.role(listed.file) == Some(Role::Model)
            && baseline.heirs(listed) > MOST_HEIRS;
        let place = usize::from(is_spelled || is_declared || is_inherited);
        ways.insert(place, edits::wrap(sources, file, name, &new_field));
        if !ways[0].is_empty() && !is_declared && followers.is_empty() {
            listed_at = Some(listed);
        }
    }
    for way in ways.iter_mut().filter(|way| !way.is_empty()) {
        // A schema that allows more columns would keep the old name in the table.
        let listed = Vec::from_iter(way.iter().filter_map(|edit| baseline.in_schema_beside(&edit.path, name)));
        way.extend(listed.into_iter().filter_map(|span| edits::lengthen(sources, span, name, &suffix)));
        way.extend(followers.iter().filter_map(|read| edits::lengthen(sources, read.span, name, &suffix)));
    }
    let also = if followers.is_empty() { "" } else { ", in its queries too" };
    let change = format!("rename `{name}` to `{new_field}`{also}");
    let plan = Plan { field: Some(name.clone()), change, ways, ..plan(&having, new_field, expected, covers) };
    let named = fields.iter().map(|field| field.span);
    match listed_at {
        Some(listed) => baseline.tie_to_listing(Plan { named_elsewhere: named.collect(), ..plan }, listed),
        None => baseline.tie(plan, named),
    }
}

/// No rename can break a read by position. One more column breaks a row that is unpacked.
fn widening<'e>(
    baseline: &Baseline<'e>,
    definitions: &[Definition],
    expected: Vec<&'e Read>,
    covers: &BTreeSet<&Name>,
) -> Plan<'e> {
    let sources = &baseline.estate.sources;
    let (new, _) = baseline.fresh(&definitions[0].seam, "added");
    let (having, firsts): (Vec<&Definition>, Vec<&Field>) =
        definitions.iter().filter_map(|definition| Some((definition, definition.writer.fields.first()?))).unzip();
    let in_place = |field: &Field| match field.listing.map(Listing::span) {
        Some(span) => edits::insert(sources, span.file, span.end, format!(", 1 AS {new}")),
        None => edits::insert(sources, field.span.file, field.span.start, format!("{new} integer, ")),
    };
    let natural = having.iter().zip(&firsts).flat_map(|(definition, field)| {
        naturally(baseline, definition, field, Some(in_place(field)), |next| next.add(&new))
    });
    let ways = vec![natural.collect(), firsts.iter().map(|field| in_place(field)).collect()];
    let plan = Plan { ways, ripples: true, ..plan(&having, new.clone(), expected, covers) };
    baseline.tie(plan, firsts.iter().map(|field| field.span))
}
