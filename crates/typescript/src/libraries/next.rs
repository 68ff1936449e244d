//! The routes that Next.js serves by the paths of files. They are there so that a call of one is not taken for a call of
//! another server's route with the same path.

use seamcheck_eval::Evaluator;
use seamcheck_eval::language::scope::ScopeId;
use seamcheck_eval::machine::hooks::Hooks;
use seamcheck_front::routes::{self, Route};
use seamcheck_model::Span;

use crate::syntax::DEFAULT;

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.module.push(|eval, scope| _ = serve(eval, scope));
}

fn serve(eval: &mut Evaluator, scope: ScopeId) -> Option<()> {
    let file = eval.program.path(eval.file);
    if !file.contains("/route.") && !file.contains("pages/api/") {
        return None;
    }
    let stem = format!("/{}", file.rsplit_once('.')?.0);
    let in_app = stem.strip_suffix("/route").and_then(|folder| folder.rsplit_once("/app/"));
    let (root, path) = in_app.or(stem.trim_end_matches("/index").split_once("/pages/"))?;
    let parts = path.split('/').filter(|part| !part.starts_with('('));
    let path = String::from_iter(parts.flat_map(|part| ["/", if part.starts_with('[') { "{}" } else { part }]));
    for method in ["GET", "POST", "PUT", "PATCH", "DELETE"] {
        if eval.lookup_in(scope, &if in_app.is_some() { method } else { DEFAULT }.into()).is_some() {
            let (router, method, path) =
                (format!("{root}/next").trim_start_matches('/').into(), method.into(), path.clone());
            let route = Route { router, method, path, changes_request: false, changes_response: false };
            routes::serve_unseen(eval, &route, Span::new(eval.file, 0..0));
        }
    }
    Some(())
}
