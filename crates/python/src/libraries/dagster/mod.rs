//! Dagster's assets: each gets the assets that its parameters name, and is what it returns. Its ops are in [`ops`].

mod ops;

use std::rc::Rc;

use seamcheck_model::{Cause, Doubt, Kind, Name, SeamId, Span};

use super::decorators::{Decorator, Wrapping, find_decorator};
use super::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::calls::apply::UNLISTED;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::Hooks;
use seamcheck_eval::machine::value::{Closure, Value};

/// The options of `@asset` that leave alone what it is handed and what its readers get. An IO manager of its own may
/// load something other than it stored, and a reader of several partitions gets a dict of them.
const OPTIONS: Listed = Listed(
    "name key key_prefix ins deps non_argument_deps metadata tags op_tags description config_schema hooks group_name \
     required_resource_keys dagster_type output_required automation_condition auto_materialize_policy retry_policy \
     freshness_policy legacy_freshness_policy backfill_policy code_version check_specs owners kinds compute_kind pool",
);

/// These bear only on what its readers get.
const OUTPUT_OPTIONS: Listed = Listed("partitions_def io_manager_key io_manager_def");

/// The asset that the entry is.
#[derive(Clone, Default)]
struct Asset {
    /// `None` if its name cannot be told.
    seam: Option<SeamId>,
    /// Its readers get what it returns, as it is.
    is_plain: bool,
}

pub(super) fn add_hooks(hooks: &mut Hooks) {
    ops::add_hooks(hooks);
    hooks.entry.push(serve_asset);
    hooks.returned.push(materialise);
    hooks.yielded.push(materialise_output);
}

/// The parts of a key, which is a string, a list or an `AssetKey`. `None` if they cannot be told.
fn asset_key(eval: &Evaluator, key: Option<&Value>) -> Option<Vec<Name>> {
    match key.filter(|key| !key.is_absent()) {
        Some(key) if let Some(object) = eval.object(key) => asset_key(eval, Some(object.get("path")?)),
        Some(key) => key.as_key().map(|name| vec![name]).or_else(|| eval.members(key)),
        None => Some(Vec::new()),
    }
}

fn asset_name(eval: &Evaluator, key: Option<&Value>, prefix: Option<&Value>, name: &str) -> Option<String> {
    let key = asset_key(eval, key)?;
    Some([asset_key(eval, prefix)?, if key.is_empty() { vec![name.into()] } else { key }].concat().join("/"))
}

fn serve_asset(eval: &mut Evaluator, closure: &Rc<Closure>, arguments: &mut Arguments, _turn: usize) -> bool {
    let is_asset = |_: &mut Evaluator, own: &Decorator| if own.is("dagster", "asset") { Some(()) } else { None };
    let Some((asset, ())) = find_decorator(eval, closure, is_asset) else { return false };
    let wrapping = Wrapping::of(eval, closure, asset.others(closure));
    let mut on_inputs = asset.arguments.clone();
    on_inputs.keywords.retain(|(name, ..)| !OUTPUT_OPTIONS.has(name));
    let keeps_inputs = wrapping.keeps_arguments && OPTIONS.covers(&on_inputs, 0);
    let given = |name: &str| asset.arguments.keyword(name);
    let own = asset_name(eval, given("key").or(given("name")), given("key_prefix"), &closure.function.name);
    *eval.entry_state_mut() = Asset {
        seam: own.map(|name| SeamId::new(Kind::Asset, &name, None)),
        is_plain: wrapping.keeps_result && OPTIONS.covers(&asset.arguments, 0),
    };
    let ins = given("ins").map(|ins| eval.record(ins).filter(|ins| ins.is_exact()));
    for parameter in closure.function.parameters.iter().filter(|parameter| parameter.is_named()) {
        let is_data =
            parameter.annotation.as_ref().is_none_or(|own| own.is(&["dict", "list", "any", "mapping", "sequence"]));
        let mut is_sure = keeps_inputs;
        let name = match ins.as_ref().map(|ins| ins.as_ref().map(|ins| ins.entry(&parameter.name))) {
            Some(None) => None,
            Some(Some(Some(mapped))) => eval.object(&mapped.value).and_then(|input| {
                is_sure &= input.get(UNLISTED).is_none();
                asset_name(eval, input.get("key"), input.get("prefix"), &parameter.name)
            }),
            _ => Some(parameter.name.to_string()),
        };
        if let Some(name) = name
            && is_data
            && !matches!(parameter.name.as_str(), "context" | "config")
        {
            let input = eval.message_from(Kind::Asset, &name, parameter.span);
            if !is_sure && let Some((message, _)) = eval.part_of(&input) {
                eval.inbox.doubt(message);
            }
            arguments.replace(&parameter.name, &input);
        }
    }
    false
}

fn output_of(eval: &Evaluator, result: &Value) -> Option<Value> {
    let output = eval.object(result).filter(|object| object.library_type.as_deref() == Some("Dagster.Output"))?;
    Some(output.get("value").cloned().unwrap_or(Value::None))
}

fn materialise(eval: &mut Evaluator, result: &Value, span: Span) {
    let Some(Asset { seam: Some(seam), is_plain }) = eval.entry_state().cloned() else { return };
    eval.each(result, |eval, result| {
        let mut value = output_of(eval, result).unwrap_or_else(|| result.clone());
        if !value.is_absent() && (!is_plain || eval.slot(result, UNLISTED).is_some()) {
            let doubt = Doubt::new(Cause::Open, "an option or a decorator may change what the asset's readers get");
            value = Value::Encoded(Rc::new(eval.shape(&value, span, 1).unsure(&doubt.at(span))));
        }
        eval.send_to(&seam, &value, span);
        Value::Unset
    });
}

/// An asset may yield its output among events.
fn materialise_output(eval: &mut Evaluator, value: &Value, span: Span) {
    if output_of(eval, value).is_some() {
        materialise(eval, value, span);
    }
}
