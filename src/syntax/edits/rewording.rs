//! Brings code into a plain form that is the same for all the usual ways to word it.
//!
//! Borrows, conversions, modules in paths, type annotations and the messages of assertions are left
//! out. Every call is written as `name(arguments)`, with a method's receiver as the first argument.

use super::additions::variables;
use super::tree::{Node, Part, word, words};
use crate::syntax::names::is_name;

/// These calls give the value that they were given, in another form.
const CONVERSIONS: [&str; 16] = [
    "from",
    "into",
    "clone",
    "cloned",
    "copied",
    "to_owned",
    "to_string",
    "to_vec",
    "as_ref",
    "as_mut",
    "as_str",
    "as_slice",
    "as_path",
    "borrow",
    "iter",
    "into_iter",
];
const KEYWORDS: [&str; 12] = [
    "let", "mut", "if", "else", "match", "for", "in", "while", "return", "as", "move", "fn",
];
const UNWRAP: &str = "unwrap";

pub fn plain(part: &[Node]) -> Part {
    let mut plain = Part::new();
    // The operand that is being read starts at this position.
    let mut operand = 0;
    let nodes = without_types(part);
    let mut rest = nodes.as_slice();
    while let Some((node, after)) = rest.split_first() {
        rest = after;
        let is_prefix = operand == plain.len();
        match (node.word(), after) {
            ("&" | "&&" | "*" | "::", _) if is_prefix => {}
            ("mut" | "ref" | "async", _) => {}
            (".", [next, more @ ..]) if next.word() == "await" => rest = more,
            (".", [Node::Word(name), Node::Parentheses(arguments), more @ ..]) => {
                let mut all = vec![plain.split_off(operand)];
                all.extend(plain_list(arguments));
                plain.extend(call(name, all));
                rest = more;
            }
            ("?", _) => {
                let value = plain.split_off(operand);
                plain.extend(call(UNWRAP, vec![value]));
            }
            ("vec", [bang, Node::Brackets(_), ..]) if bang.word() == "!" => rest = &after[1..],
            (name, [colons, more @ ..]) if colons.word() == "::" && is_mere_path(name, more) => {
                rest = more;
            }
            (name, [bang, Node::Parentheses(arguments), more @ ..])
                if is_operand(name) && is_name(name) && bang.word() == "!" =>
            {
                plain.extend(call(&format!("{name}!"), plain_list(arguments)));
                rest = more;
            }
            (name, [Node::Parentheses(arguments), more @ ..])
                if is_operand(name) && is_name(name) =>
            {
                plain.extend(call(name, plain_list(arguments)));
                rest = more;
            }
            (text, _) => {
                plain.push(plain_node(node));
                if matches!(node, Node::Word(_)) && !is_operand(text) {
                    operand = plain.len();
                }
            }
        }
    }
    with_one_form_of_not_empty(plain)
}

/// Writes `!list.is_empty()` and `list.len() > 0` as `list.len() != 0`.
fn with_one_form_of_not_empty(mut part: Part) -> Part {
    while let Some(start) = part.windows(4).position(|nodes| {
        matches!(
            top_words(nodes)[..],
            ["len", "", ">", "0"] | ["len", "", ">=", "1"]
        )
    }) {
        part.splice(start + 2..start + 4, [word("!="), word("0")]);
    }
    while let Some(start) = part
        .windows(5)
        .position(|nodes| top_words(nodes) == ["!", "len", "", "==", "0"])
    {
        part[start + 3] = word("!=");
        part.remove(start);
    }
    part
}

/// A group counts as an empty word.
fn top_words(nodes: &[Node]) -> Vec<&str> {
    nodes.iter().map(Node::word).collect()
}

fn plain_node(node: &Node) -> Node {
    match node {
        Node::Word(number) if number.starts_with(char::is_numeric) => {
            word(&number.replace('_', ""))
        }
        Node::Word(_) => node.clone(),
        Node::Block(statements) => {
            let checks = statements.iter().filter(|part| !is_plain_import(part));
            Node::Block(checks.map(|part| plain(part)).collect())
        }
        Node::Parentheses(parts) => Node::Parentheses(plain_list(parts)),
        Node::Brackets(parts) => Node::Brackets(plain_list(parts)),
    }
}

fn plain_list(parts: &[Part]) -> Vec<Part> {
    parts.iter().map(|part| plain(part)).collect()
}

/// Whether the word can be part of what a method is called on.
fn is_operand(word: &str) -> bool {
    let is_literal = word.starts_with(['"', '\'']) || word.starts_with(char::is_numeric);
    is_literal || matches!(word, "." | "::") || (is_name(word) && !KEYWORDS.contains(&word))
}

/// Whether `step::` only says where to find what follows. `Error::Empty` and `u8::MAX` say more.
fn is_mere_path(step: &str, following: &[Node]) -> bool {
    let bits = step.strip_prefix(['u', 'i', 'f']).unwrap_or_default();
    let is_number_type = bits == "size" || bits.parse::<u8>().is_ok();
    let is_function = following
        .first()
        .is_some_and(|next| next.word().starts_with(char::is_lowercase));
    is_name(step)
        && !KEYWORDS.contains(&step)
        && !is_number_type
        && (is_function || step.starts_with(char::is_lowercase))
}

/// An import that renames nothing is only another way to write a path.
fn is_plain_import(statement: &[Node]) -> bool {
    let [Node::Word(import)] = statement else {
        return false;
    };
    match import
        .strip_prefix("use ")
        .and_then(|rest| rest.split_once(" as "))
    {
        Some((path, name)) => matches!(name, "*" | "_") || path.rsplit("::").next() == Some(name),
        None => false,
    }
}

/// Leaves out each `::<…>`, and the type in `let name: Type = …`.
fn without_types(part: &[Node]) -> Vec<Node> {
    let mut kept: Vec<Node> = Vec::new();
    let mut depth = 0;
    for node in part {
        match node.word() {
            "<" if depth > 0 => depth += 1,
            "<" if kept.pop_if(|last| last.word() == "::").is_some() => depth = 1,
            ">" if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            _ => kept.push(node.clone()),
        }
    }
    // The normal form cannot tell `Vec<u8> = …` from `>=`.
    let equals = kept
        .iter()
        .position(|node| matches!(node.word(), "=" | ">="));
    let colon = kept.iter().position(|node| node.word() == ":");
    if let (Some(colon), Some(equals)) = (colon, equals)
        && colon < equals
        && kept[0].word() == "let"
    {
        kept.splice(colon..=equals, [word("=")]);
    }
    kept
}

/// The arguments are plain already.
fn call(name: &str, mut arguments: Vec<Part>) -> Part {
    match name {
        _ if CONVERSIONS.contains(&name) && arguments.len() == 1 => return arguments.remove(0),
        "format!" if arguments.len() == 2 && string(&arguments[0]) == Some("\"{}") => {
            return arguments.remove(1);
        }
        "expect" | "expect_err" => {
            arguments.truncate(1);
            return call(&name.replace("expect", UNWRAP), arguments);
        }
        "is_empty" => return [call("len", arguments), vec![word("=="), word("0")]].concat(),
        "assert!" | "assert_eq!" | "assert_ne!" => {
            if let Some(condition) = asserted(name, &arguments) {
                return vec![word("assert!"), Node::Parentheses(vec![condition])];
            }
        }
        _ if name.ends_with('!') => inline_format_arguments(&mut arguments),
        _ => {}
    }
    if name == "format!"
        && let [format] = arguments.as_slice()
        && let Some(variable) = string(format).and_then(only_variable_in)
    {
        return vec![word(variable)];
    }
    vec![word(name), Node::Parentheses(arguments)]
}

/// The condition of a standard assertion, as `assert!` would take it.
fn asserted(name: &str, arguments: &[Part]) -> Option<Part> {
    let (values, message) = arguments.split_at_checked(if name == "assert!" { 1 } else { 2 })?;
    if message
        .first()
        .is_some_and(|format| string(format).is_none())
    {
        return None;
    }
    let operator = if name == "assert_eq!" { "==" } else { "!=" };
    Some(match (values, operator) {
        ([condition], _) => condition.clone(),
        ([value, other] | [other, value], "==") if words(other) == ["true"] => value.clone(),
        ([value, other] | [other, value], "==") if words(other) == ["false"] => {
            [vec![word("!")], value.clone()].concat()
        }
        _ => values.join(&word(operator)),
    })
}

/// Turns `("{} {:?}", a, b)` into `("{a} {b:?}")`, if all the values are variables.
fn inline_format_arguments(arguments: &mut Vec<Part>) {
    let Some(position) = arguments.iter().position(|part| string(part).is_some()) else {
        return;
    };
    let mut format = string(&arguments[position]).unwrap_or_default().to_owned();
    for value in &arguments[position + 1..] {
        let slot = ["{}", "{:"]
            .iter()
            .filter_map(|slot| format.find(slot))
            .min();
        match (value.as_slice(), slot) {
            ([Node::Word(name)], Some(slot)) if is_name(name) => format.insert_str(slot + 1, name),
            _ => return,
        }
    }
    arguments.splice(position.., [vec![Node::Word(format)]]);
}

/// The variable, if the format string is like `"{name}"`.
fn only_variable_in(format: &str) -> Option<&str> {
    let name = format.strip_prefix("\"{")?.strip_suffix('}')?;
    (is_name(name) && !name.contains([':', '{'])).then_some(name)
}

/// The word of a string literal, if that is all of the part.
fn string(part: &[Node]) -> Option<&str> {
    match part {
        [Node::Word(text)] if text.starts_with('"') => Some(text),
        _ => None,
    }
}

/// The new part without its first `unwrap` that the old part has nothing like. A value that has
/// become a `Result` needs one, and it only adds a check.
pub fn without_new_unwrap(old: &[Node], new: &[Node]) -> Option<Part> {
    let is_unwrap = |node: &&Node| node.word() == UNWRAP;
    if new.iter().filter(is_unwrap).count() <= old.iter().filter(is_unwrap).count() {
        return None;
    }
    let position = new.iter().position(|node| node.word() == UNWRAP)?;
    let [value] = new.get(position + 1)?.parts() else {
        return None;
    };
    Some([&new[..position], value, &new[position + 2..]].concat())
}

/// The old code, with the names that its variables have in the new code. Variables that only one
/// side has are paired in the order of their `let` statements.
pub fn with_variables_of(new: &[Node], old: &[Node]) -> Vec<Node> {
    let only_in = |one, other| {
        let (mut names, other_words) = (declared_within(one), words(other));
        names.retain(|name| !other_words.contains(name));
        names
    };
    let pairs = Vec::from_iter(only_in(old, new).into_iter().zip(only_in(new, old)));
    renamed(old, &pairs)
}

fn declared_within(nodes: &[Node]) -> Vec<&str> {
    let mut names = variables(nodes);
    for part in nodes.iter().flat_map(Node::parts) {
        for name in declared_within(part) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
    }
    names
}

fn renamed(nodes: &[Node], pairs: &[(&str, &str)]) -> Vec<Node> {
    let each = |parts: &[Part]| parts.iter().map(|part| renamed(part, pairs)).collect();
    let rename = |node: &Node| match node {
        Node::Word(name) => word(
            pairs
                .iter()
                .find(|(old, _)| old == name)
                .map_or(name, |(_, new)| new),
        ),
        Node::Block(parts) => Node::Block(each(parts)),
        Node::Parentheses(parts) => Node::Parentheses(each(parts)),
        Node::Brackets(parts) => Node::Brackets(each(parts)),
    };
    nodes.iter().map(rename).collect()
}
