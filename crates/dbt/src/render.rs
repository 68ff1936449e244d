//! One file, rendered: the SQL that it can turn out as, and the tables that it builds.

use seamcheck_model::relation::Built;
use seamcheck_model::{Cause, Doubt, FileId, Problem, Span, Text};

use crate::context::{Context, INCREMENTAL};
use crate::hooks::Effects;
use crate::jinja::{Arguments, Flow, Host, Run, Stmt, Stop, Value, World, explore, placed};
use crate::nodes::Node;
use crate::{Document, Role, Template, Workspace};

/// A variable that dbt declares in front of an incremental model on BigQuery.
const MAX_PARTITION: &str = "_dbt_max_partition";

#[derive(Default)]
pub struct Rendered {
    pub pieces: Vec<Piece>,
    /// The file of each node that it refers to, and the place of the `ref`.
    pub refs: Vec<(FileId, Span)>,
    /// The places past which its SQL is not known.
    pub gaps: Vec<(Span, Doubt)>,
    pub problems: Vec<Problem>,
}

/// A query, in each of the ways that it can turn out, and the table that is built from it.
#[derive(Default)]
pub struct Piece {
    pub variants: Vec<Variant>,
    pub builds: Option<Built>,
}

pub struct Variant {
    pub text: Text,
    /// Whether some run is sure to be able to give this text.
    pub certain: bool,
    /// False for an incremental run, which finds the table already there.
    pub defines: bool,
}

impl Piece {
    pub(crate) fn table(built: Built) -> Piece {
        Piece { variants: Vec::new(), builds: Some(built) }
    }

    pub(crate) fn reader(variant: Variant) -> Piece {
        Piece { variants: vec![variant], builds: None }
    }
}

struct NoHost;

impl Host for NoHost {
    fn lookup(&self, _: &str, _: Span) -> Option<Value> {
        None
    }

    fn call(&self, _: &mut Run, _: &str, _: &Arguments, _: Span) -> Flow<Option<Value>> {
        Ok(None)
    }
}

/// For Jinja outside dbt, whose variables are all unknown.
pub fn render_plain(file: FileId, template: &Template) -> Rendered {
    let mut rendered = Rendered::default();
    let variants = rendered.variants(&NoHost, &template.body, Span::new(file, 0..0));
    Rendered { pieces: vec![Piece { variants, builds: None }], ..rendered }
}

impl Rendered {
    fn variants(&mut self, host: &dyn Host, body: &[Stmt], start: Span) -> Vec<Variant> {
        let (mut variants, mut raised, mut exhausted) = (Vec::<Variant>::new(), None, None);
        let unseen = explore(|world| {
            let mut run = Run::new(host, world, start);
            match run.capture(if exhausted.is_some() { &[] } else { body }) {
                Ok(text) if text.as_str().trim().is_empty() => {}
                Ok(text) => {
                    let (certain, defines) = (run.world.is_certain(), !run.world.has_chosen(INCREMENTAL));
                    match variants.iter_mut().find(|known| known.text == text) {
                        Some(known) => {
                            (known.certain, known.defines) = (known.certain || certain, known.defines || defines)
                        }
                        None => variants.push(Variant { text, certain, defines }),
                    }
                }
                Err(Stop::Exhausted) => exhausted = Some(run.anchor),
                Err(_) => raised = Some(run.anchor),
            }
            run.world
        });
        let mut gap = |at: Span, detail: &str| {
            self.gaps.push((if at.file == start.file { at } else { start }, Doubt::new(Cause::BlindSpot, detail)));
        };
        unseen.into_iter().for_each(|at| gap(at, "this template has more branches than are followed"));
        raised
            .filter(|_| variants.is_empty())
            .into_iter()
            .for_each(|at| gap(at, "with the vars that are set here, this template raises an error"));
        if let Some(span) = exhausted {
            gap(span, "this template was not rendered to its end");
            let message = "this Jinja takes more steps, or nests more calls, than a template is allowed".to_owned();
            self.problems.push(Problem { span, message, internal: false });
        }
        variants
    }
}

impl Workspace {
    pub fn render(&self, file: FileId) -> Rendered {
        let mut rendered = Rendered::default();
        let Some(((project, role), document)) = self.roles.get(&file).zip(self.documents.get(&file)) else {
            return rendered;
        };
        let nodes = || self.nodes_of(file);
        match (role, &**document) {
            (_, Document::Malformed(problem)) => {
                rendered.problems.push(problem.clone());
                let doubt = Doubt::new(Cause::Unparsed, problem.message.as_str());
                rendered.gaps.extend(nodes().next().map(|_| (problem.span, doubt)));
            }
            (Role::Properties, Document::Tree(tree)) => {
                rendered.pieces = self.tests(*project, file, tree);
                rendered.pieces.append(&mut self.unit_tests(*project, file, tree));
                rendered.pieces.append(&mut self.declared_sources(*project, file, tree));
            }
            (Role::Catalog, Document::Tree(tree)) => rendered.pieces = self.catalogued(*project, tree),
            _ => {}
        }
        nodes().filter(|node| !node.is_dead()).for_each(|node| self.render_node(node, &mut rendered));
        rendered
    }

    fn render_node(&self, node: &Node, rendered: &mut Rendered) {
        let (context, start) = (Context::rendering(self, node), Span::new(node.file, 0..0));
        let relation = self
            .patch(node)
            .and_then(|patch| patch.entry.get("relation"))
            .filter(|relation| relation.span.file == node.file);
        let mut variants = match (self.body(node), relation) {
            (Some(body), _) => rendered.variants(&context, body, start),
            (None, Some(relation)) => {
                let source = format!("SELECT * FROM {{{{ {} }}}}", relation.scalar.as_deref().unwrap_or(""));
                let sql = Run::new(&context, World::default(), relation.inside()).render_string(&source, start).ok();
                Vec::from_iter(sql.map(|sql| Variant {
                    text: placed(&sql.printed(start), relation.inside()),
                    certain: true,
                    defines: true,
                }))
            }
            (None, None) => Vec::new(),
        };
        let (mut asked, mut effects) = (Vec::<(Text, bool)>::new(), Effects::default());
        for (sql, certain) in context.queries.take() {
            effects.add(sql.as_str());
            if starts_with_any(sql.as_str(), &["select", "with"]) && asked.iter().all(|(known, _)| *known != sql) {
                asked.push((sql, certain));
            }
        }
        let mut handed = if node.role == Role::PythonModel { self.handed(node, &context) } else { Vec::new() };
        rendered.refs.append(&mut context.refs.take());
        let is_run = self.is_run(node) && !context.is_redirected.get();
        let stands_alone = self.stands_alone(node, &context);
        for variant in &mut variants {
            variant.certain &= is_run && stands_alone;
            if variant.text.as_str().contains(MAX_PARTITION) {
                variant.text = variant.text.replace(MAX_PARTITION, &Text::new("coalesce(null)", start));
            }
        }
        let builds = (node.role != Role::Query).then(|| self.built(node, &context, &effects, rendered));
        rendered.pieces.push(Piece { variants, builds });
        rendered.pieces.append(&mut handed);
        rendered.pieces.append(&mut self.configured(node, &context, is_run && stands_alone));
        let readers =
            asked.into_iter().map(|(text, certain)| Variant { text, certain: certain && is_run, defines: false });
        rendered.pieces.extend(readers.map(Piece::reader));
    }

    /// What a var keeps switched off is not built, and may have been left to rot.
    pub(crate) fn is_run(&self, node: &Node) -> bool {
        !node.config.is_disabled
            && !node.config.may_be_disabled
            && self.layout.projects[node.project].settings.is_some()
    }
}

fn starts_with_any(sql: &str, words: &[&str]) -> bool {
    let first = sql.split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty()).unwrap_or("");
    words.iter().any(|word| word.eq_ignore_ascii_case(first))
}
