//! Lowers tree-sitter's tree to the IR: the file here, and the rest in `classes`, `stmt` and `expr`.

mod classes;
mod expr;
mod stmt;

use std::cell::RefCell;
use std::collections::BTreeMap;

use seamcheck_eval::Module;
use seamcheck_eval::ir::{Expr, Stmt};
use seamcheck_front::tree::{child, children};
use seamcheck_front::{Builder, make};
use seamcheck_model::{FileId, Span};
use tree_sitter::{Node, Parser, Tree};

pub(crate) const CONSTRUCTOR: &str = "__init__";

/// Among a class's decorators: it is a record.
pub(crate) const RECORD: &str = "<record>";

/// Among a field's tags: it has that modifier.
pub(crate) const TRANSIENT: &str = "Transient";
pub(crate) const PUBLIC: &str = "<public>";

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new({
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_java::LANGUAGE.into()).expect("the grammar fits this tree-sitter");
        parser
    });
}

/// A class whose body is being lowered.
struct Enclosing<'s> {
    name: &'s str,
    /// Its fields and classes, and its methods, each with whether it is static.
    values: BTreeMap<&'s str, bool>,
    methods: BTreeMap<&'s str, bool>,
    has_bases: bool,
    /// It is declared at the top level or in another class, so its name leads to it.
    is_member: bool,
}

struct Lowering<'s> {
    b: Builder<'s>,
    classes: Vec<Enclosing<'s>>,
    /// What each static import names: its package, and the classes that lead to it.
    statics: BTreeMap<&'s str, &'s str>,
    /// The classes all of whose static members are imported.
    stars: Vec<&'s str>,
    /// The code is in a method, and not in its class's body.
    is_in_method: bool,
}

pub fn parse(file: FileId, text: &str) -> Module {
    let b = Builder::new(file, text, "Java");
    let mut lowering =
        Lowering { b, classes: Vec::new(), statics: BTreeMap::new(), stars: Vec::new(), is_in_method: false };
    lowering.b.module.package = Some("".into());
    let Some(tree) = PARSER.with_borrow_mut(|parser| tree(parser, text)) else {
        return lowering.b.finish(vec![]);
    };
    crate::marks(text).into_iter().for_each(|mark| lowering.b.attach(mark));
    let mut top = Vec::new();
    for node in children(tree.root_node()) {
        let mut lowered = Vec::new();
        match node.kind() {
            "package_declaration" => {
                lowering.b.module.package = children(node).pop().map(|own| lowering.b.spelling(own).into())
            }
            "import_declaration" => lowering.import(node, &mut lowered),
            _ => lowering.statement(node, &mut lowered),
        }
        top.extend(lowered.into_iter().map(|own| (lowering.b.span(node), own)));
    }
    lowering.b.note_errors(tree.root_node());
    lowering.b.finish(top)
}

/// The grammar takes neither `final` in a pattern nor a dot in the type of a record's pattern. Without them, each byte
/// stays where it is.
fn tree(parser: &mut Parser, text: &str) -> Option<Tree> {
    let tree = parser.parse(text, None)?;
    if !tree.root_node().has_error() {
        return Some(tree);
    }
    let mut plain = text.as_bytes().to_vec();
    for (at, word) in text.match_indices("case ").chain(text.match_indices("instanceof ")) {
        let start = at + word.len();
        let pattern = text[start..].split(['\n', '{', ';', '>', '&', '?']).next().unwrap_or("");
        pattern.match_indices("final ").for_each(|(at, _)| plain[start + at..][.."final".len()].fill(b' '));
        let kind = pattern.split_once('(').map_or("", |(kind, _)| kind).trim_start_matches("final ");
        if let Some(from) = pattern.find(kind).filter(|_| !kind.contains([' ', ')', '"'])) {
            kind.match_indices('.').for_each(|(at, _)| plain[start + from + at] = b'_');
        }
    }
    parser.parse(plain, None).filter(|other| !other.root_node().has_error()).or(Some(tree))
}

/// A dotted name as its package, and all from its first class on.
fn split_at_class(path: &str) -> Option<(&str, &str)> {
    let dot = path.match_indices('.').map(|(at, _)| at).find(|at| path[at + 1..].starts_with(char::is_uppercase))?;
    Some((&path[..dot], &path[dot + 1..]))
}

impl<'s> Lowering<'s> {
    fn import(&mut self, node: Node, out: &mut Vec<Stmt>) {
        let Some(path) = children(node).first().map(|own| self.b.spelling(*own)) else { return };
        let Some((package, inside)) = split_at_class(path) else { return out.push(self.b.import(None, path, None)) };
        let (class, last) = (inside.split('.').next().unwrap_or(inside), inside.rsplit('.').next().unwrap_or(inside));
        if child(node, "asterisk").is_some() {
            self.stars.push(path);
        } else if class == inside {
            return out.push(self.b.import(Some(class.into()), package, Some(class)));
        } else {
            self.statics.insert(last, path);
        }
        out.push(self.b.import(Some(format!("{package}.{class}").into()), package, Some(class)));
    }

    /// What a static import names.
    fn imported(&self, path: &str, span: Span) -> Option<Expr> {
        let (package, inside) = split_at_class(path)?;
        let mut parts = inside.split('.');
        let class = make::name(format!("{package}.{}", parts.next()?), span);
        Some(parts.fold(class, |owner, name| make::attribute(owner, name, span)))
    }

    /// The class at this depth of those that enclose the code.
    fn class_at(&self, index: usize, span: Span) -> Expr {
        let start = self.classes[..=index].iter().rposition(|own| !own.is_member).unwrap_or(0);
        let outermost = self.b.variable(self.classes[start].name, span);
        self.classes[start + 1..=index].iter().fold(outermost, |owner, inner| make::attribute(owner, inner.name, span))
    }

    /// What has the field or the method that a bare name means, if that is not a variable or a class.
    fn owner(&self, name: &str, is_method: bool, span: Span) -> Option<Expr> {
        let innermost = self.classes.len().checked_sub(1)?;
        for (index, class) in self.classes.iter().enumerate().rev() {
            match if is_method { &class.methods } else { &class.values }.get(name) {
                // A class's body runs before its name is bound, and sees its members as variables.
                Some(true) if !self.is_in_method => return None,
                Some(true) => return Some(self.class_at(index, span)),
                Some(false) if index == innermost => return Some(make::name("self", span)),
                Some(false) => return Some(make::unknown(span)),
                None => {}
            }
        }
        if let Some(path) = self.statics.get(name) {
            return self.imported(path.rsplit_once('.')?.0, span);
        }
        let may_inherit = self.classes[innermost].has_bases && self.is_in_method;
        (may_inherit && name.starts_with(char::is_lowercase)).then(|| make::name("self", span))
    }

    fn name(&self, name: &str, span: Span) -> Expr {
        let own = self.b.variable(name, span);
        if self.b.is_local(name) {
            return own;
        } else if let Some(owner) = self.owner(name, false, span) {
            return make::attribute(owner, name, span);
        }
        // A constant that the file does not declare may be inherited, or be that of a class which is imported whole.
        let inherits = self.is_in_method && self.classes.last().is_some_and(|class| class.has_bases);
        let inherited = inherits.then(|| self.class_at(self.classes.len() - 1, span));
        let owners = inherited.into_iter().chain(self.stars.iter().filter_map(|path| self.imported(path, span)));
        let is_elsewhere =
            !name.contains(char::is_lowercase) && self.classes.iter().all(|class| !class.values.contains_key(name));
        let places = Vec::from_iter(owners.filter(|_| is_elsewhere).map(|owner| make::attribute(owner, name, span)));
        if places.is_empty() {
            own
        } else {
            make::intrinsic("<first known>", places.into_iter().chain([own]).collect(), span)
        }
    }
}
