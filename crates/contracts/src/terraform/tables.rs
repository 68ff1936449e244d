//! `google_bigquery_table`.

use seamcheck_model::relation::{Built, Place};
use seamcheck_model::{Hole, Language, Name, Span};

use super::eval::Plan;
use super::functions::decoded;
use super::value::Value;
use crate::bigquery::Table;

/// The arguments and blocks that leave a table with the columns of its schema.
const UNDERSTOOD: &str = "\
    clustering count dataset_id deletion_policy deletion_protection depends_on description encryption_configuration \
    expiration_time for_each friendly_name labels lifecycle materialized_view max_staleness project provider \
    range_partitioning require_partition_filter resource_tags schema table_constraints table_id table_metadata_view \
    time_partitioning timeouts view";

pub(super) fn of(plan: &mut Plan, object: usize) -> Option<Table> {
    let own = plan.objects[object].clone();
    if own.kind() != "google_bigquery_table" {
        return None;
    }
    let (body, name) = (&own.block.body, plan.argument(object, "table_id"));
    let dataset = plan.argument(object, "dataset_id");
    // A dataset that differs from one environment to the next has `{}` in its name.
    let schema = dataset.text().map_or("{}".into(), |text| Hole::show(text.as_str()).into());
    let place = Place { catalog: None, schema, name: name.known()?.into() };
    let mut built = Built::new(place, own.scope.span(&body.get_attribute("table_id")?.value));
    let views = ["view", "materialized_view"].map(|kind| plan.argument(object, kind));
    if let Some(view) = views.iter().find_map(|view| view.items().first()) {
        let is_in_sight = |span: Span| {
            span.file == own.scope.file || Language::of(plan.code.sources.path(span.file)) == Some(Language::Sql)
        };
        let is_standard = view.get("use_legacy_sql").truth() != Some(true);
        let query = view.get("query").text().filter(|text| is_standard && text.spans().all(is_in_sight)).cloned();
        built.why_open = query.is_none().then(|| "is a view whose query cannot be read".into());
        return Some(Table { built, query });
    }
    let (mut declared, mut is_whole) = (Vec::new(), true);
    match decoded(&plan.argument(object, "schema")) {
        Some(Value::List(fields)) => {
            for field in fields.iter().map(|field| field.get("name")) {
                let column = field.known().map(Name::new).zip(field.text().and_then(|text| text.first_span()));
                is_whole &= column.is_some();
                declared.extend(column);
            }
        }
        _ => is_whole = false,
    }
    let names = body.attributes().map(|one| one.key.as_str()).chain(body.blocks().map(|one| one.ident.as_str()));
    let mut others = names.filter(|name| UNDERSTOOD.split(' ').all(|known| known != *name));
    let mut ignored = body.get_blocks("lifecycle").filter_map(|block| block.body.get_attribute("ignore_changes"));
    let covers_schema = |list: String| list.contains("schema") || list.trim() == "all";
    built.why_open = if !is_whole || declared.is_empty() {
        Some("has a schema that cannot be worked out in full".into())
    } else if ignored.any(|list| covers_schema(list.value.to_string())) {
        Some("has a schema whose changes Terraform ignores".into())
    } else {
        others.next().map(|other| format!("has `{other}`, which may give it more columns").into())
    };
    built.declared = Some(declared).filter(|declared| !declared.is_empty());
    Some(Table { built, query: None })
}
