//! Gives the words of the normal form a shape: statements in blocks, and elements in lists.

use std::iter::Peekable;

use crate::syntax::names::is_name;

/// One statement, argument, row, field or match arm.
pub type Part = Vec<Node>;

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Word(String),
    Block(Vec<Part>),
    Parentheses(Vec<Part>),
    Brackets(Vec<Part>),
}

const OPERATORS: [&str; 17] = [
    "::", "==", "!=", "<=", ">=", "=>", "->", "&&", "||", "..", "..=", "+=", "-=", "*=", "/=",
    "|=", "&=",
];
/// A statement that starts with one of these may have commas of its own.
const DECLARING: [&str; 7] = ["let", "fn", "for", "impl", "type", "const", "static"];

impl Node {
    pub fn word(&self) -> &str {
        match self {
            Node::Word(word) => word,
            _ => "",
        }
    }

    pub fn parts(&self) -> &[Part] {
        match self {
            Node::Word(_) => &[],
            Node::Block(parts) | Node::Parentheses(parts) | Node::Brackets(parts) => parts,
        }
    }
}

pub fn word(text: &str) -> Node {
    Node::Word(text.into())
}

/// Every word at any depth, in order.
pub fn words(nodes: &[Node]) -> Vec<&str> {
    let mut found = Vec::new();
    for node in nodes {
        match node {
            Node::Word(word) => found.push(word.as_str()),
            group => found.extend(group.parts().iter().flat_map(|part| words(part))),
        }
    }
    found
}

/// The part without the attributes that it starts with.
pub fn without_attributes(mut part: &[Node]) -> &[Node] {
    while let [hash, Node::Brackets(_), rest @ ..] = part
        && hash.word() == "#"
    {
        part = rest;
    }
    part
}

pub fn first_word(part: &[Node]) -> &str {
    without_attributes(part).first().map_or("", Node::word)
}

/// Whether the word at the start of the part is a macro or a function whose job is to check.
pub fn is_assertion(name: &str) -> bool {
    name.contains("assert")
}

pub fn read(words: &[String]) -> Vec<Node> {
    read_group(&mut words.iter().map(String::as_str).peekable())
}

/// Reads up to the end of the present group, and takes its closing word too.
fn read_group<'a>(words: &mut Peekable<impl Iterator<Item = &'a str>>) -> Vec<Node> {
    let mut nodes = Vec::new();
    while let Some(next) = words.next() {
        nodes.push(match next {
            ")" | "]" | "}" => break,
            "{" => Node::Block(split(read_group(words), &[",", ";"])),
            "(" => Node::Parentheses(split(read_group(words), &[","])),
            "[" => Node::Brackets(split(read_group(words), &[","])),
            _ => {
                let mut joined = next.to_owned();
                while let Some(more) =
                    words.next_if(|more| OPERATORS.contains(&format!("{joined}{more}").as_str()))
                {
                    joined += more;
                }
                Node::Word(joined)
            }
        });
    }
    nodes
}

/// The normal form has no separator after a block or an import, so a part may end there too.
fn split(nodes: Vec<Node>, separators: &[&str]) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut part = Part::new();
    for node in nodes {
        let is_own_comma = node.word() == "," && DECLARING.contains(&first_word(&part));
        let is_separator = separators.contains(&node.word()) && !is_own_comma;
        let has_ended = match part.last() {
            Some(Node::Block(_)) => !continues_after_block(node.word()),
            Some(last) => last.word().starts_with("use "),
            None => false,
        };
        if is_separator || has_ended {
            parts.push(std::mem::take(&mut part));
        }
        if !is_separator {
            part.push(node);
        }
    }
    parts.push(part);
    parts.retain(|part| !part.is_empty());
    parts
}

fn continues_after_block(next: &str) -> bool {
    if is_name(next) {
        return matches!(next, "else" | "as" | "in");
    }
    matches!(
        next,
        "." | "?" | "=" | "=>" | "==" | "!=" | "+" | "&&" | "||" | ":"
    )
}
