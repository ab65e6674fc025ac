//! What a statement that was added to an old test can do to the statements that it had.

use super::tree::{Node, Part, first_word, is_assertion, without_attributes, words};
use crate::syntax::names::is_name;

/// Statements that start with one of these declare a name for their whole block.
const ITEMS: [&str; 9] = [
    "fn",
    "struct",
    "enum",
    "const",
    "static",
    "type",
    "trait",
    "mod",
    "macro_rules",
];
const LOOPS: [&str; 3] = ["for", "while", "loop"];
const ASSIGNMENTS: [&str; 7] = ["=", "+=", "-=", "*=", "/=", "|=", "&="];
/// These calls put more into a collection. Any other use of a mutable variable could empty it.
const GROWING: [&str; 6] = [
    "push",
    "push_back",
    "push_str",
    "insert",
    "extend",
    "extend_from_slice",
];

/// What a pair of braces holds.
#[derive(Clone, Copy, PartialEq)]
pub enum BlockRole {
    /// Statements whose last gives no value.
    Body,
    /// Statements whose last may be the block's value.
    Value,
    Fields,
    Arms,
}

impl BlockRole {
    /// Goes by what stands before the braces in their statement.
    pub fn after(before: &[Node]) -> BlockRole {
        let has = |wanted| before.iter().any(|node| node.word() == wanted);
        let last = before.last().map_or("", Node::word);
        if has("match") || has("macro_rules") {
            BlockRole::Arms
        } else if has("->") {
            BlockRole::Value
        } else if has("fn") || last == "!" || LOOPS.contains(&first_word(before)) {
            BlockRole::Body
        } else if last.starts_with(char::is_uppercase) && !has("if") {
            BlockRole::Fields
        } else {
            BlockRole::Value
        }
    }
}

pub enum Effect {
    None,
    /// It adds to a collection that old statements go on to use.
    AddsInput,
    /// It is an arm of a `match` or a macro, ahead of old ones.
    TakesCases,
    /// It may skip an old statement, or give a name in one another meaning or value.
    Disarms,
}

pub struct Addition<'a> {
    pub statement: &'a [Node],
    pub role: BlockRole,
    /// The old statements that follow it in its block.
    pub later: &'a [Part],
    /// Whether that block is the body of the test itself.
    pub is_outermost: bool,
    pub old_item: &'a [Node],
    /// The variables that the new version declares with `mut`.
    pub mutable: &'a [String],
}

impl Addition<'_> {
    pub fn effect(&self) -> Effect {
        match self.role {
            BlockRole::Arms if !self.later.is_empty() => return Effect::TakesCases,
            BlockRole::Fields | BlockRole::Arms => return Effect::None,
            BlockRole::Body | BlockRole::Value => {}
        }
        let old_words = words(self.old_item);
        if let Some(name) = self.declared_item() {
            // The plain form has every standard assertion as `assert!`.
            let is_taken = matches!(name, "*" | "assert_eq" | "assert_ne")
                || old_words
                    .iter()
                    .any(|word| word.trim_end_matches('!') == name);
            return if is_taken {
                Effect::Disarms
            } else {
                Effect::None
            };
        }

        // In an inner block, such as a loop's, any old statement may come later.
        let used_later = if self.is_outermost {
            self.later.iter().flat_map(|part| words(part)).collect()
        } else {
            old_words.clone()
        };
        let shadows = variables(self.statement)
            .into_iter()
            .any(|name| self.is_read_later(name));
        if shadows || self.skips(&used_later) || assigns_to(self.statement, &used_later) {
            return Effect::Disarms;
        }
        let added = words(self.statement);
        let mut mutable = self.mutable.iter().map(String::as_str);
        if is_assertion(first_word(self.statement))
            || !mutable.any(|name| added.contains(&name) && used_later.contains(&name))
        {
            Effect::None
        } else if GROWING.contains(&first_word(self.statement)) {
            Effect::AddsInput
        } else {
            Effect::Disarms
        }
    }

    /// For the last statement of its block.
    pub fn changes_value_of_block(&self) -> bool {
        let first = first_word(self.statement);
        let has_no_value = is_assertion(first) || first == "let" || LOOPS.contains(&first);
        self.role == BlockRole::Value && !has_no_value
    }

    fn declared_item(&self) -> Option<&str> {
        let first = first_word(self.statement);
        if first.starts_with("use ") {
            return first.rsplit(' ').next().filter(|name| *name != "_");
        }
        let rest = without_attributes(self.statement).iter().skip(1);
        let name = rest.map(Node::word).find(|word| is_name(word))?;
        ITEMS.contains(&first).then_some(name)
    }

    fn skips(&self, used_later: &[&str]) -> bool {
        let added = words(self.statement);
        let is_own_loop = LOOPS.contains(&first_word(self.statement)) && !added.contains(&"'");
        let leaves_loop = added.contains(&"break") || added.contains(&"continue");
        let leaves = added.contains(&"return") || (leaves_loop && !is_own_loop);
        calls(self.statement, "exit") || (leaves && !used_later.is_empty())
    }

    /// Whether an old statement would see this variable in place of what it saw before.
    fn is_read_later(&self, name: &str) -> bool {
        for statement in self.later {
            let declared = variables(statement)
                .iter()
                .filter(|it| **it == name)
                .count();
            // After a dot comes a field or a method.
            let all = [vec![""], words(statement)].concat();
            let all = Vec::from_iter(
                all.windows(2)
                    .filter(|pair| pair[0] != ".")
                    .map(|pair| pair[1]),
            );
            let is_captured =
                |word: &&str| word.starts_with('"') && word.contains(&format!("{{{name}"));
            if all.iter().filter(|word| **word == name).count() > declared
                || all.iter().any(is_captured)
            {
                return true;
            }
            if declared > 0 {
                return false;
            }
        }
        false
    }
}

fn calls(nodes: &[Node], function: &str) -> bool {
    let is_call = |position: usize| {
        nodes[position].word() == function
            && matches!(nodes.get(position + 1), Some(Node::Parentheses(_)))
            && nodes[..position]
                .last()
                .is_none_or(|before| before.word() != ".")
    };
    let mut inner = nodes.iter().flat_map(Node::parts);
    (0..nodes.len()).any(is_call) || inner.any(|part| calls(part, function))
}

/// The variables that a `let` statement declares.
pub fn variables(statement: &[Node]) -> Vec<&str> {
    let [keyword, rest @ ..] = without_attributes(statement) else {
        return Vec::new();
    };
    if keyword.word() != "let" {
        return Vec::new();
    }
    let mut pieces = rest.split(|node| matches!(node.word(), "=" | ":"));
    let mut names = words(pieces.next().unwrap_or_default());
    names.retain(|name| name.starts_with(char::is_lowercase) && !matches!(*name, "mut" | "ref"));
    names
}

/// Whether the statement, or one within it, assigns to one of these variables or to a part of it.
fn assigns_to(statement: &[Node], names: &[&str]) -> bool {
    let operator = statement
        .iter()
        .position(|node| ASSIGNMENTS.contains(&node.word()));
    if let Some(position) = operator {
        let target = words(&statement[..position]);
        let variable = target.iter().find(|word| is_name(word));
        if !target.contains(&"let") && variable.is_some_and(|name| names.contains(name)) {
            return true;
        }
    }
    let blocks = statement
        .iter()
        .filter(|node| matches!(node, Node::Block(_)));
    blocks
        .flat_map(Node::parts)
        .any(|inner| assigns_to(inner, names))
}
