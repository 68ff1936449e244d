//! The part that each mention of a name plays, for whoever renames it.

use std::ops::Range;

use seamcheck_model::Name;
use tree_sitter::Node;

use super::PARSER;

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Role {
    /// `in_function` is false at the top level, and directly in the body of a class.
    Variable { in_function: bool },
    /// It is declared in the class of this name, which has these bytes.
    Member(Name, Range<usize>),
    /// The same, for a function.
    Parameter(Name, Range<usize>),
    /// With the text of its object.
    Attribute(String),
    /// With the text of what is called.
    Keyword(String),
    /// It names a function, a class or a module.
    Other,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mention {
    pub range: Range<usize>,
    pub role: Role,
}

fn around(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node.parent(), Node::parent)
}

fn role(name: Node, text: &str) -> Option<Role> {
    let parent = name.parent()?;
    let is = |field: &str| parent.child_by_field_name(field) == Some(name);
    let part = |node: Node, field: &str| Some(text[node.child_by_field_name(field)?.byte_range()].to_owned());
    let scope = around(name).find(|node| matches!(node.kind(), "function_definition" | "class_definition" | "lambda"));
    let owner = || Some((Name::from(part(scope?, "name").unwrap_or_default()), scope?.byte_range()));
    let in_function = scope.is_some_and(|scope| scope.kind() != "class_definition");
    Some(match parent.kind() {
        "attribute" if is("attribute") => Role::Attribute(part(parent, "object")?),
        "keyword_argument" if is("name") => Role::Keyword(part(parent.parent()?.parent()?, "function")?),
        "function_definition" | "class_definition" | "dotted_name" | "aliased_import" => Role::Other,
        "parameters" | "lambda_parameters" | "typed_parameter" => {
            owner().map(|(name, body)| Role::Parameter(name, body))?
        }
        "default_parameter" | "typed_default_parameter" if is("name") => {
            owner().map(|(name, body)| Role::Parameter(name, body))?
        }
        "assignment" if is("left") && scope.is_some() && !in_function => {
            owner().map(|(name, body)| Role::Member(name, body))?
        }
        _ => Role::Variable { in_function },
    })
}

/// Each identifier that is one of `words`.
pub fn mentions(text: &str, words: &[&str]) -> Vec<Mention> {
    let Some(tree) = PARSER.with_borrow_mut(|parser| parser.parse(text, None)) else { return Vec::new() };
    let places = words.iter().flat_map(|word| text.match_indices(word)).map(|(at, word)| at..at + word.len());
    let mention = |range: Range<usize>| {
        let node = tree.root_node().descendant_for_byte_range(range.start, range.end)?;
        let is_whole = node.kind() == "identifier" && node.byte_range() == range;
        is_whole.then(|| Mention { role: role(node, text).unwrap_or(Role::Other), range })
    };
    places.filter_map(mention).collect()
}

/// The bytes of the innermost call that has these bytes in it.
pub fn call_around(text: &str, inner: Range<usize>) -> Option<Range<usize>> {
    let tree = PARSER.with_borrow_mut(|parser| parser.parse(text, None))?;
    let node = tree.root_node().descendant_for_byte_range(inner.start, inner.end)?;
    around(node).find(|node| node.kind() == "call").map(|call| call.byte_range())
}
