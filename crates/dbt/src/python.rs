//! The relations that a Python model asks for. dbt takes only literal arguments there, and finds the calls without
//! running the file.

use seamcheck_model::relation::{Built, HANDED, Place};
use seamcheck_model::{Span, Text};

use crate::context::Context;
use crate::jinja::{Relation, Run, Value, World};
use crate::nodes::Node;
use crate::{Piece, Variant, Workspace};

impl Workspace {
    /// One piece for each `dbt.ref(…)` and `dbt.source(…)`, at the place of its last string that has no keyword.
    pub(crate) fn handed(&self, node: &Node, context: &Context) -> Vec<Piece> {
        let source = self.sources.text(node.file);
        let piece = |(at, prefix): (usize, &str)| {
            let (line, start) = (source[..at].rsplit('\n').next()?, at + prefix.len());
            if line.contains('#') || line.ends_with(|c: char| c.is_alphanumeric() || "_.".contains(c)) {
                return None;
            }
            let function = ["ref(", "source("].into_iter().find(|name| source[start..].starts_with(name))?;
            let call = &source[start..=start + source[start..].find(')')?];
            let plain = call.split('=').next()?;
            let close = plain.rfind(['"', '\''])?;
            let open = plain[..close].rfind(['"', '\'']).filter(|open| *open >= function.len())?;
            let span = Span::new(node.file, start + open + 1..start + close);
            let value = Run::new(context, World::default(), span).render_string(&format!("{{{{ {call} }}}}"), span);
            let Ok(Value::Relation(relation)) = value else { return None };
            let mut text = Text::new("SELECT * FROM ", Span { end: span.start, ..span });
            text.append(&Relation { span, ..(*relation).clone() }.text());
            let place = Place { catalog: None, schema: HANDED.into(), name: HANDED.into() };
            // A call that is only quoted in a string does not run. One that runs is reported by the program.
            let variants = vec![Variant { text, certain: false, defines: true }];
            Some(Piece { variants, builds: Some(Built::new(place, span)) })
        };
        source.match_indices("dbt.").filter_map(piece).collect()
    }
}
