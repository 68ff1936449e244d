//! Django's `urlpatterns`, and the settings that bear on what its views answer.
//!
//! Each module with `urlpatterns` is a router, and `include` mounts one on another.

use seamcheck_model::wiring::Mount;
use seamcheck_model::{FileId, Hole, Name, Span, paths};

use super::routers::{Framework, Router, doubt_site};
use super::views::{self, Added, Passage};
use super::{middleware, rest};
use crate::libraries::labels::leaves_of;
use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::language::scope::ScopeId;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::budget::Bound;
use seamcheck_eval::machine::hooks::LibraryValue;
use seamcheck_eval::machine::value::Value;
use seamcheck_eval::seams::channels::route_path;

/// The packages whose middleware leaves a view's JSON as it is.
const MIDDLEWARE: Listed = Listed(
    "django corsheaders whitenoise debug_toolbar django_prometheus allauth csp axes waffle simple_history reversion \
     oauth2_provider social_django django_otp django_htmx django_structlog django_ratelimit django_permissions_policy \
     log_request_id silk crum auditlog pghistory mozilla_django_oidc django_browser_reload django_tenants dockerflow",
);
/// The same for renderers.
const RENDERERS: Listed =
    Listed("rest_framework rest_framework_csv rest_framework_xml rest_framework_yaml drf_orjson_renderer");

/// A path, and the view or the further patterns beneath it.
#[derive(Debug)]
pub(super) struct Pattern {
    pub path: String,
    pub target: Value,
    pub span: Span,
}

impl LibraryValue for Pattern {}

/// What `include` gives: a list of patterns, or a module that has some.
#[derive(Debug)]
struct Included(Value);

impl LibraryValue for Included {}

/// The path that a regular expression matches, with a hole for each segment that is not literal.
pub(super) fn regex_path(regex: &str) -> String {
    let regex = regex.trim_start_matches('^').trim_end_matches('$').trim_end_matches("\\Z").trim_end_matches("/?");
    let (mut plain, mut depth, mut letters) = (String::new(), 0usize, regex.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => match letters.next() {
                Some(escaped) if depth == 0 => plain.push(if escaped.is_alphanumeric() { '{' } else { escaped }),
                _ => {}
            },
            '(' | '[' => {
                depth += 1;
                plain.push('{');
            }
            ')' | ']' => depth = depth.saturating_sub(1),
            _ if depth > 0 => {}
            '*' | '+' | '?' | '|' => plain.push('{'),
            _ => plain.push(letter),
        }
    }
    route_path(&plain)
}

pub(super) fn url_function(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    if name == "rest_framework.urlpatterns.format_suffix_patterns" {
        return Some(arguments.given(0, "urlpatterns"));
    }
    let name = name.strip_prefix("django.")?;
    let function = name.strip_prefix("urls.").or_else(|| name.strip_prefix("conf.urls."))?.trim_start_matches("conf.");
    match function {
        "path" | "re_path" | "url" => {
            let rule =
                eval.spellings(&arguments.given(0, if function == "url" { "regex" } else { "route" }), span).remove(0);
            let path = if function == "path" { route_path(&rule) } else { regex_path(&rule) };
            Some(Pattern { path, target: arguments.given(1, "view"), span }.into())
        }
        "include" => {
            let mut included = arguments.given(0, "arg");
            // A pair has the name of an app after the patterns.
            if eval.is_tuple(&included)
                && let Some(pair) = eval.list(&included)
                && let [patterns, Value::Str(_)] = &pair.items[..]
            {
                included = patterns.clone();
            }
            let location = included.known_str().and_then(|module| eval.program.locate(module, 0, span.file));
            Some(Included(location.map_or(included, |location| Value::Module(location.into()))).into())
        }
        _ => None,
    }
}

fn site_of(eval: &Evaluator, file: FileId) -> Name {
    format!("{}:urlpatterns", eval.program.path(file)).into()
}

fn patterns_of(eval: &mut Evaluator, scope: ScopeId) -> Vec<Value> {
    let span = Span::new(eval.scopes[scope].file, 0..0);
    let listed = eval.lookup_in(scope, &"urlpatterns".into()).unwrap_or(Value::Unset);
    leaves_of(eval, &listed, span).into_iter().map(|(pattern, _)| pattern).collect()
}

pub(super) fn serve_patterns(eval: &mut Evaluator, scope: ScopeId) {
    if eval.scopes.visible(scope, &"urlpatterns".into()).is_none() {
        return;
    }
    let span = Span::new(eval.file, 0..0);
    let router = Router { site: site_of(eval, eval.file), prefix: String::new(), framework: Framework::Django };
    eval.as_entry(span, |eval| {
        let patterns = patterns_of(eval, scope);
        if !has_plain_middleware(eval, span) {
            doubt_site(eval, router.site.clone());
        }
        for pattern in patterns {
            serve_pattern(eval, &router, "", &pattern, 0);
        }
    });
}

fn mount(eval: &mut Evaluator, router: &Router, prefix: &str, file: FileId) {
    let (inner, parent) = (site_of(eval, file), Some(router.site.clone()));
    let mount = Mount { router: inner, parent, prefix: prefix.into(), dropped: Name::default() };
    eval.recorder.wire(|wiring| {
        if !wiring.mounts.contains(&mount) {
            wiring.mounts.push(mount);
        }
    });
}

fn serve_pattern(eval: &mut Evaluator, router: &Router, prefix: &str, value: &Value, depth: usize) {
    let Some(Pattern { path, target, span }) = value.of::<Pattern>() else { return };
    if Bound::PayloadDepth.is_passed(depth) {
        return;
    }
    // A module serves its own patterns, also where another imports the list.
    if span.file != eval.file {
        let scope = eval.module_scope(span.file);
        if patterns_of(eval, scope).iter().any(|own| own.same(value)) {
            return mount(eval, router, prefix, span.file);
        }
    }
    let path = format!("{prefix}{path}");
    for (_, target) in target.alternatives() {
        match target.of::<Included>() {
            Some(Included(Value::Module(location))) => {
                if let Some(file) = eval.program.file_at(location) {
                    mount(eval, router, &path, file);
                }
            }
            Some(Included(patterns)) => {
                for (pattern, _) in leaves_of(eval, patterns, *span) {
                    serve_pattern(eval, router, &path, &pattern, depth + 1);
                }
            }
            None if let Some(set) = target.of::<rest::ViewSet>() => rest::serve_set(eval, router, &path, set, *span),
            None => views::serve(eval, &Added::new(router, path.clone(), target.clone(), *span)),
        }
    }
}

/// Each value that the project's settings give a name.
fn setting(eval: &mut Evaluator, name: &str) -> Vec<Value> {
    let (program, mut values) = (eval.program, Vec::new());
    let own = program.path(eval.file);
    // The nearest settings are the project's, where an estate has several.
    let nearness = |file: &FileId| paths::shared_depth(program.path(*file), own);
    let nearest = program.definitions(name).iter().map(|(file, _)| nearness(file)).max();
    for (file, class) in program.definitions(name).iter().filter(|(file, _)| Some(nearness(file)) == nearest) {
        let scope = eval.module_scope(*file);
        let scope = match class.as_ref().and_then(|class| eval.lookup_in(scope, class)) {
            Some(Value::Class(class)) => class.scope,
            _ => scope,
        };
        values.extend(eval.lookup_in(scope, &name.into()));
    }
    values
}

/// Each value that a key of `REST_FRAMEWORK` may have.
pub(super) fn rest_setting(eval: &mut Evaluator, key: &str) -> Vec<Value> {
    let mut values = Vec::new();
    for settings in setting(eval, "REST_FRAMEWORK") {
        match &eval.record(&settings) {
            Some(record) if let Some(entry) = record.entry(key) => values.push(entry.value.clone()),
            Some(record) if record.open.is_none() => {}
            _ => values.push(Value::ANONYMOUS),
        }
    }
    values
}

/// What a dotted name in a setting means. Any other value stands for itself.
pub(super) fn imported(eval: &mut Evaluator, value: &Value) -> Value {
    let Some((module, name)) = value.known_str().and_then(|dotted| dotted.rsplit_once('.')) else {
        return value.clone();
    };
    let from = value.first_span().map_or(eval.file, |span| span.file);
    match eval.program.locate(module, 0, from).and_then(|location| eval.program.file_at(&location)) {
        Some(file) => {
            let scope = eval.module_scope(file);
            eval.lookup_in(scope, &name.into()).unwrap_or(Value::ANONYMOUS)
        }
        None => Value::External(format!("{module}.{name}").into()),
    }
}

fn is_from(value: &Value, packages: Listed) -> bool {
    matches!(value, Value::External(name) if !Hole::is_in(name) && packages.has(name.split('.').next().unwrap_or("")))
}

fn has_plain_middleware(eval: &mut Evaluator, span: Span) -> bool {
    for listed in setting(eval, "MIDDLEWARE") {
        for (name, _) in leaves_of(eval, &listed, span) {
            let one = imported(eval, &name);
            if !is_from(&one, MIDDLEWARE) && !middleware::is_plain_for_django(eval, &one, span) {
                return false;
            }
        }
    }
    true
}

/// What the renderers of a view of the REST framework do to its body.
pub(super) fn rendering(eval: &mut Evaluator, view: Option<&Value>, span: Span) -> Passage {
    let own = view.and_then(|view| eval.member(view, &"renderer_classes".into(), span));
    let chooses = view.is_some_and(|view| eval.member(view, &"get_renderers".into(), span).is_some());
    let mut passage = if chooses { Passage::Unsure } else { Passage::Plain };
    for listed in own.map_or_else(|| rest_setting(eval, "DEFAULT_RENDERER_CLASSES"), |own| vec![own]) {
        for (name, _) in leaves_of(eval, &listed, span) {
            let renderer = imported(eval, &name);
            let lineage = if let Value::Class(own) = &renderer { eval.lineage(own) } else { vec![renderer] };
            let respells = |base: &Value| matches!(base, Value::External(name) if name.contains("camel") || name.contains("json_api"));
            // One that makes a page or a table is not the one that a client of JSON gets.
            let is_for_json = lineage.iter().any(|base| match base {
                Value::External(name) => {
                    !["Browsable", "HTML", "CSV", "XML", "YAML"].iter().any(|word| name.contains(word))
                }
                Value::Class(_) => false,
                _ => true,
            });
            if lineage.iter().any(respells) {
                passage = Passage::Respelled;
            } else if is_for_json && !is_from(&lineage[0], RENDERERS) {
                passage = passage.max(Passage::Unsure);
            }
        }
    }
    passage
}
