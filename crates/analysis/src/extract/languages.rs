//! The front end for each language that programs are written in.

use seamcheck_eval::Language;
use seamcheck_model::Code;

/// `None` stands for Python.
pub(super) fn front_end(code: Option<Code>) -> &'static dyn Language {
    match code {
        Some(Code::TypeScript) => &seamcheck_typescript::TypeScript,
        Some(Code::Go) => &seamcheck_go::Go,
        Some(Code::Java) => &seamcheck_java::Java,
        _ => &seamcheck_python::Python,
    }
}

/// That of a file which is known to be a program.
pub(super) fn of(path: &str) -> &'static dyn Language {
    front_end(Code::of(path))
}
