//! The options of DAGs, groups and tasks that are understood, and what they make a task push.

use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::value::Value;

/// A DAG's callbacks run outside its tasks, and so push nothing for them.
pub(super) const DAG_OPTIONS: Listed = Listed(
    "dag_id description default_args start_date end_date schedule schedule_interval timetable template_searchpath \
     user_defined_macros user_defined_filters max_active_tasks max_active_runs concurrency dagrun_timeout deadline \
     max_consecutive_failed_dag_runs sla_miss_callback on_success_callback on_failure_callback catchup doc_md params \
     access_control is_paused_upon_creation render_template_as_native_obj tags owner_links auto_register fail_fast \
     fail_stop allowed_run_types dag_display_name default_view orientation disable_bundle_versioning \
     rerun_with_latest_version",
);

pub(super) const GROUP_OPTIONS: Listed = Listed(
    "group_id prefix_group_id parent_group dag default_args add_suffix_on_collision tooltip doc_md ui_color ui_fgcolor \
     group_display_name",
);

/// The options of any task that have no bearing on its XComs, and are no templates.
pub(super) const INERT: Listed = Listed(
    "owner email email_on_retry email_on_failure retries retry_delay retry_exponential_backoff max_retry_delay \
     retry_policy start_date end_date depends_on_past ignore_first_depends_on_past wait_for_downstream \
     wait_for_past_depends_before_skipping params priority_weight weight_rule queue pool pool_slots sla \
     execution_timeout trigger_rule resources run_as_user max_active_tis_per_dag max_active_tis_per_dagrun \
     task_concurrency executor executor_config inlets outlets doc doc_md doc_json doc_yaml doc_rst task_display_name \
     logger_name allow_nested_operators render_template_as_native_obj map_index_template on_failure_fail_dagrun \
     show_return_value_in_logs ignore_downstream_trigger_rules provide_context catchup ui_color ui_fgcolor \
     on_failure_callback on_retry_callback on_skipped_callback",
);

/// Those that are read where the task is made.
const MODELLED: Listed =
    Listed("task_id dag task_group default_args python_callable op_args op_kwargs templates_dict templates_exts");

/// Those that take functions, which are handed the task's context in a run that succeeds. What another callback
/// pushes cannot make up for a key that such a run lacks.
const CALLBACKS: Listed = Listed("on_execute_callback on_success_callback pre_execute post_execute");

/// What a task's options make it push.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pushing {
    /// `do_xcom_push=False`.
    pub drops_result: bool,
    /// `multiple_outputs=True`.
    pub splits: bool,
    /// An option that is not understood may make it push anything.
    pub is_open: bool,
}

impl Pushing {
    pub fn with_defaults(self, eval: &Evaluator, arguments: &Arguments) -> Pushing {
        match arguments.keyword("default_args") {
            Some(defaults) if let Some(record) = eval.record(defaults) => {
                let open = !record.is_exact();
                self.with(eval, &Arguments { keywords: record.keywords(), open, ..Arguments::default() })
            }
            Some(defaults) if !defaults.is_absent() => Pushing { is_open: true, ..self },
            _ => self,
        }
    }

    pub fn with(mut self, eval: &Evaluator, options: &Arguments) -> Pushing {
        self.is_open |= options.open || !options.positional.is_empty();
        for (name, _, value) in &options.keywords {
            // What may be replaced out of sight is not sure to be off.
            let is_on = options.open || eval.truth(value) != Some(false);
            match name.as_str() {
                "do_xcom_push" => self.drops_result = !is_on,
                "multiple_outputs" if matches!(value, Value::None) => {}
                "multiple_outputs" => self.splits = is_on,
                name if CALLBACKS.has(name) => self.is_open |= !is_in_sight(eval, value),
                name => self.is_open |= !INERT.has(name) && !MODELLED.has(name),
            }
        }
        self
    }
}

/// The estate's own function is an entry too, and what it pushes there counts for every task.
fn is_in_sight(eval: &Evaluator, callback: &Value) -> bool {
    let is_own = |value: &Value| match value {
        Value::Partial(bound) => matches!(bound.callee, Value::Function(_)),
        _ => matches!(value, Value::None | Value::Function(_)),
    };
    callback.alternatives().all(|(_, callback)| match eval.list(callback) {
        Some(list) => list.items.iter().chain(&list.rest).all(is_own),
        None => is_own(callback),
    })
}
