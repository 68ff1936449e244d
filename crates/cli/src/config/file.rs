//! The shape of `seams.toml`. Its JSON Schema is derived from these types, so their comments are what editors show.

use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use seamcheck_analysis::CallModel;
use seamcheck_model::{Dialect, Kind, Level, rules};
use serde::Deserialize;
use toml::Spanned;

use super::gates::{Gate, Snapshot};
use super::plan::Target;

pub(super) type Strings = Vec<Spanned<String>>;

/// The configuration of seamcheck. Globs and paths start at the folder of this file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "seams.toml")]
pub(super) struct File {
    /// The version of seamcheck that may record, gate and report: one, as in "0.2.0", or a range.
    #[serde(default, rename = "required-version", alias = "required_version")]
    #[schemars(with = "String")]
    pub required_version: Option<Spanned<String>>,
    /// The repository's web address, for the report's links; or a template with {commit}, {path} and {line}.
    #[serde(default)]
    #[schemars(with = "String")]
    pub repository: Option<Spanned<String>>,
    /// The dialect of every file. Without it, each file's is inferred.
    #[serde(default)]
    #[schemars(schema_with = "dialects")]
    pub dialect: Option<Spanned<String>>,
    /// The folders to scan. The default is this one.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub roots: Option<Spanned<Strings>>,
    /// Globs of the files to leave out, beyond what .gitignore names.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub exclude: Strings,
    /// Globs of the files to analyse even if they are ignored, generated or taken for tests.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub include: Strings,
    /// The paths of other repositories' exports.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub imports: Strings,
    /// Paths that name the table which a bare query builds, as in "sql/{schema}/{table}.sql".
    #[serde(default, rename = "table-files", alias = "table_files")]
    #[schemars(with = "Vec<String>")]
    pub table_files: Strings,
    /// The parts that are owned or deployed on their own, by name.
    #[serde(default)]
    pub components: BTreeMap<String, Component>,
    /// The databases, by name.
    #[serde(default)]
    pub databases: BTreeMap<String, Database>,
    /// Each rule's level.
    #[serde(default)]
    #[schemars(schema_with = "levels")]
    pub rules: BTreeMap<Spanned<String>, Spanned<String>>,
    /// What calls to code outside the estate do, by signature, as in "acme.db.fetch(sql)".
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, CallModel>")]
    pub calls: BTreeMap<Spanned<String>, CallModel>,
    /// What is declared about single seams, by id, as in "topic:orders".
    #[serde(default)]
    #[schemars(schema_with = "seams")]
    pub seams: BTreeMap<Spanned<String>, Seam>,
    /// The estate's own checks, by name.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Gate>")]
    pub gates: BTreeMap<Spanned<String>, Gate>,
    /// Live databases, by name.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Snapshot>")]
    pub snapshots: BTreeMap<Spanned<String>, Snapshot>,
    /// The seams that matter, by tier, the most important first. In an id, * stands for any text.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Vec<String>>")]
    pub tiers: BTreeMap<Spanned<String>, Strings>,
    /// How far the rows of a tier or of an owner are to rise, and by when.
    #[serde(default)]
    pub targets: Vec<Target>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Seam {
    /// The path of its declared contract: JSON Schema, Avro, ODCS, or protobuf as in "order.proto#Order".
    #[serde(default)]
    #[schemars(with = "String")]
    pub contract: Option<Spanned<String>>,
    /// The components that read it. The list is kept by hand, and compared with what is found.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub readers: Option<Strings>,
    /// Other ids that deployment gives the same seam. For a table, those of a loader's copies of it.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub aliases: Strings,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Component {
    /// Globs of its files. Among components, the longest pattern that matches wins.
    #[schemars(with = "Vec<String>", length(min = 1))]
    pub paths: Spanned<Strings>,
    /// Who answers for it. Without this, dbt's metadata and CODEOWNERS decide.
    pub owner: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Database {
    /// Globs of the files that define it.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub schema: Strings,
    /// Globs of the files that mean this database, however near another is.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub readers: Strings,
    /// Its engine.
    #[serde(default)]
    #[schemars(schema_with = "dialects")]
    pub dialect: Option<Spanned<String>>,
    /// The schemas in which an unqualified name is looked for.
    #[serde(default, alias = "search-path")]
    pub search_path: Vec<String>,
    /// With true, a table that nothing defines is missing, and not external.
    #[serde(default)]
    #[schemars(with = "bool")]
    pub complete: Option<Spanned<bool>>,
}

fn dialects(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "enum": Dialect::ALL.map(|(name, _)| name)})
}

fn levels(_: &mut SchemaGenerator) -> Schema {
    let names = [Level::Error, Level::Warning, Level::Off].map(Level::name);
    let one = |rule: seamcheck_model::Rule| {
        (rule.name, json_schema!({"enum": names, "default": rule.level.name(), "description": rule.summary()}))
    };
    json_schema!({"type": "object", "properties": BTreeMap::from_iter(rules::every().map(one)), "additionalProperties": false})
}

fn seams(generator: &mut SchemaGenerator) -> Schema {
    let pattern = format!("^({}):.", Kind::ALL.map(|(name, _)| name).join("|"));
    json_schema!({
        "type": "object",
        "propertyNames": {"pattern": pattern},
        "additionalProperties": generator.subschema_for::<Seam>(),
    })
}

/// In draft 7, which editors know best.
pub fn schema() -> String {
    // TOML has no null for an editor to offer.
    let without_nulls = RecursiveTransform(|schema: &mut Schema| {
        schema.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()))
    });
    let schema =
        SchemaSettings::draft07().with_transform(without_nulls).into_generator().into_root_schema_for::<File>();
    serde_json::to_string_pretty(&schema).expect("a schema is JSON already") + "\n"
}
