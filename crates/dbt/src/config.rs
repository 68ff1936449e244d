//! The part of a node's configuration that bears on its table, and YAML as values.
//!
//! Every setting is either read here or listed as inert. Any other opens the table, since an adapter may act on it.

use seamcheck_contracts::tree::Node;
use seamcheck_model::words::is_among;
use seamcheck_model::{Hole, Name, Span};
use serde::{Deserialize, Serialize};

use crate::jinja::{Flow, Run, Subject, Value};

/// The settings of dbt itself that have no bearing on a table's name or columns.
const INERT: &str = "\
    access batch_size begin check_cols column_types concurrent_batches dbt_valid_to_current description docs \
    error_if event_time fail_calc freshness grants incremental_predicates incremental_strategy \
    invalidate_hard_deletes limit lookback merge_exclude_columns merge_update_columns on_configuration_change \
    packages persist_docs predicates quoting severity static_analysis store_failures \
    store_failures_as strategy tags unique_key updated_at warn_if where";
/// The same for its adapters: how a table is laid out, stored, secured, refreshed and paid for.
const INERT_IN_ADAPTERS: &str = "\
    as_columnstore auto_liquid_cluster auto_refresh automatic_clustering backup base_location_root \
    base_location_subpath bind bucket_count bucketed_by buckets catalog_name cluster_by clustered_by copy_grants \
    copy_tags databricks_compute databricks_tags delete_condition dist distributed_by enable_refresh engine \
    external_location external_volume fast field_delimiter file_format force_batch format grace_period \
    grant_access_to ha hours_to_expiration incremental_apply_config_changes index indexes initialize \
    insert_condition inserts_only kms_key_name labels labels_from_meta lf_grants lf_inherited_tags lf_tags_config \
    liquid_clustered_by location_root matched_condition max_staleness merge_clauses \
    merge_update_columns_default_rule merge_update_columns_rules native_drop not_matched_by_source_action \
    not_matched_by_source_condition not_matched_condition on_table_exists order_by partition_by \
    partition_expiration_days partitioned_by partitions partitions_limit persist_constraints primary_key \
    projections properties query_settings query_tag refresh_interval_minutes refresh_method refresh_mode \
    require_partition_filter row_access_policy row_filter s3_data_dir s3_data_naming s3_tmp_table_dir schedule \
    secure seed_by_insert settings sharding_key skip_matched_step skip_not_matched_step skip_optimize \
    snowflake_warehouse sort sort_by sort_type sorted_by source_alias table_format table_properties table_tag \
    table_type target_alias target_lag tblproperties temp_schema tmp_relation_type transient ttl \
    unique_tmp_table_suffix unlogged update_condition use_safer_relation_operations versions_to_keep view_security \
    view_update_via_alter views_enabled write_compression zorder";

/// What a setting's value may have come from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Inputs {
    pub vars: Vec<Name>,
    /// The target, the environment or a guess had a say, so it may be otherwise in another run.
    pub may_differ: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Config {
    pub is_disabled: bool,
    /// What decided whether it is enabled.
    pub switches: Inputs,
    /// It is taken as enabled, by a value that cannot be told.
    pub may_be_disabled: bool,
    pub materialized: Option<Name>,
    pub alias: Option<Name>,
    pub schema: Option<Name>,
    /// A snapshot's schema, which no macro changes.
    pub target_schema: Option<Name>,
    pub database: Option<Name>,
    pub group: Option<Name>,
    /// From `meta`.
    pub owner: Option<Name>,
    pub is_enforced: bool,
    /// Its `on_schema_change` adds a new column to the table that is there, or cannot be told.
    pub may_add_columns: bool,
    /// Its `full_refresh` is on, or cannot be told.
    pub may_be_rebuilt: bool,
    pub delimiter: Option<Name>,
    pub quotes_columns: Option<bool>,
    pub marks_deletes: bool,
    /// The names that a snapshot gives to the columns that dbt adds.
    pub meta_names: Vec<(Name, Name)>,
    pub pre_hooks: Vec<Name>,
    pub post_hooks: Vec<Name>,
    pub sql_header: Option<Name>,
    /// A setting whose key or value is not understood.
    pub unknown: Option<Name>,
}

impl Config {
    pub fn is_inert(key: &str) -> bool {
        is_among(key, INERT) || is_among(key, INERT_IN_ADAPTERS)
    }

    /// dbt renders these only when it runs them.
    pub fn is_rendered_late(key: &str) -> bool {
        matches!(key, "pre_hook" | "pre-hook" | "post_hook" | "post-hook")
    }

    pub fn set(&mut self, key: &str, value: &Value, inputs: &Inputs, at: Span) {
        if self.try_set(key, value, inputs, at).is_none() {
            self.unknown = Some(key.into());
        }
    }

    fn try_set(&mut self, key: &str, value: &Value, inputs: &Inputs, at: Span) -> Option<()> {
        let is_absent = matches!(value, Value::None | Value::Undefined);
        let name = || if is_absent { None } else { Some(Name::from(value.printed(at).as_str().trim())) };
        let field = |value: &Value, key: &str| value.item(&Value::text(key, at));
        match key {
            "enabled" => {
                (self.is_disabled, self.switches) = (flag(value) == Some(false), inputs.clone());
                self.may_be_disabled = flag(value).is_none() && !matches!(value, Value::Unknown(Subject::Setting(_)));
            }
            "materialized" => self.materialized = name(),
            "on_schema_change" => {
                self.may_add_columns = !is_absent && !matches!(value.known(), Some("ignore" | "fail"))
            }
            "full_refresh" => self.may_be_rebuilt = !is_absent && flag(value) != Some(false),
            "alias" => self.alias = name(),
            "schema" | "dataset" => self.schema = name(),
            "target_schema" | "target_dataset" => self.target_schema = name(),
            "database" | "target_database" | "project" | "target_project" | "catalog" => {
                self.database = name().filter(|name| !Hole::is_in(name))
            }
            "group" => self.group = value.known().map(Name::from),
            "meta" => {
                let named = |owner: Value| {
                    let all = if let Value::List(_) = owner { owner.items()? } else { vec![owner] };
                    let names: Vec<&str> = all.iter().filter_map(Value::known).collect();
                    (!names.is_empty()).then(|| Name::from(names.join(seamcheck_model::BETWEEN_OWNERS)))
                };
                let owner = ["owner", "owners", "team"].iter().find_map(|key| named(field(value, key)?));
                self.owner = owner.or(self.owner.take());
            }
            // dbt merges a contract's settings key by key.
            "contract" => match field(value, "enforced") {
                Some(Value::Undefined) => {}
                enforced => self.is_enforced = enforced.as_ref().and_then(flag) == Some(true),
            },
            "delimiter" => self.delimiter = Some(value.known()?.into()),
            "quote_columns" if is_absent => self.quotes_columns = None,
            "quote_columns" => self.quotes_columns = Some(flag(value)?),
            "hard_deletes" => {
                self.marks_deletes = match value.spelled()?.as_str() {
                    "new_record" => true,
                    "ignore" | "invalidate" | "None" => false,
                    _ => return None,
                }
            }
            "snapshot_meta_column_names" => {
                self.meta_names.clear();
                for key in value.items()? {
                    match value.item(&key)? {
                        Value::None => {}
                        name => self.meta_names.push((key.spelled()?, name.known()?.into())),
                    }
                }
            }
            "sql_header" => self.sql_header = name(),
            _ if Config::is_rendered_late(key) => {
                let hooks = match value {
                    Value::List(_) => value.items()?,
                    _ if is_absent => Vec::new(),
                    _ => vec![value.clone()],
                };
                for hook in hooks {
                    let sql = if let Value::Dict(_) = hook { field(&hook, "sql")? } else { hook };
                    let sql = Name::from(sql.printed(at).as_str());
                    let known = if key.starts_with("pre") { &mut self.pre_hooks } else { &mut self.post_hooks };
                    if !known.contains(&sql) {
                        known.push(sql);
                    }
                }
            }
            _ if Config::is_inert(key) => {}
            _ => return None,
        }
        Some(())
    }

    pub fn is(&self, materialization: &str) -> bool {
        self.materialized.as_deref() == Some(materialization)
    }
}

pub(crate) fn flag(value: &Value) -> Option<bool> {
    match value.known().map(|word| word.trim().to_ascii_lowercase()).as_deref() {
        Some("false") => Some(false),
        _ => value.truth(),
    }
}

/// With `renders`, a string that has Jinja in it is rendered.
pub(crate) fn value_of(node: &Node, run: &mut Run, renders: bool) -> Flow<Value> {
    run.spend(1)?;
    let at = run.anchor;
    Ok(match node.scalar.as_deref() {
        Some(text) if renders && (text.contains("{{") || text.contains("{%")) => run.render_string(text, at)?,
        Some(text) => match (node.flag(), text) {
            (Some(truth), _) => Value::Bool(truth),
            _ if node.is_tagged => Value::unknown(at),
            (_, "" | "~" | "null" | "Null" | "NULL") if node.is_plain => Value::None,
            _ if node.is_plain => plain(text, at),
            _ => Value::text(text, at),
        },
        None if node.is_map() => {
            let entries =
                node.entries().map(|(key, value)| Ok((value_of(key, run, false)?, value_of(value, run, renders)?)));
            Value::dict(entries.collect::<Flow<Vec<_>>>()?)
        }
        None => Value::list(node.items().iter().map(|item| value_of(item, run, renders)).collect::<Flow<Vec<_>>>()?),
    })
}

/// A scalar without quotes, which is a number if it looks like one.
fn plain(text: &str, at: Span) -> Value {
    let digits = text.trim_start_matches(['-', '+']);
    if !digits.starts_with(|c: char| c.is_ascii_digit())
        || !digits.chars().all(|c| c.is_ascii_digit() || "._".contains(c))
    {
        return Value::text(text, at);
    }
    match text.replace('_', "").parse::<f64>() {
        Ok(number) if digits.contains('.') => Value::Float(number),
        // To YAML 1.1, a zero in front means octal, unless one of the digits is too large for that.
        Ok(_) if digits.len() > 1 && digits.starts_with('0') => {
            if digits.contains(['8', '9']) {
                Value::text(text, at)
            } else {
                Value::unknown(at)
            }
        }
        Ok(number) => Value::Integer(number),
        Err(_) => Value::text(text, at),
    }
}
