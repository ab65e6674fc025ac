//! Looks for all of an old version in a new one.

use super::additions::{Addition, BlockRole, Effect};
use super::rewording;
use super::tree::{self, Node, Part, is_assertion};
use crate::model::identity::renames::Renames;
use crate::model::identity::revision::Fate;
use crate::syntax::names::is_name;

pub struct Matcher<'a> {
    old: Vec<Node>,
    /// Such a test passes as soon as anything in it fails, so any addition could disarm it.
    must_fail: bool,
    /// The whole file that the old version stands in.
    old_file: &'a str,
    /// The variables that the new version declares with `mut`, which the plain form leaves out.
    mutable: Vec<String>,
    /// `None` while wording counts.
    renames: Option<&'a Renames>,
}

/// Where in the old version we are.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Item,
    /// A statement of the item, at any depth.
    Statement,
    /// A list there is an input or an expected value, and no table.
    Assertion,
}

impl<'a> Matcher<'a> {
    pub fn new(old_words: &[String], must_fail: bool, old_file: &'a str) -> Matcher<'a> {
        Matcher {
            old: tree::read(old_words),
            must_fail,
            old_file,
            mutable: Vec::new(),
            renames: None,
        }
    }

    pub fn fate_as(mut self, new_words: &[String], renames: &Renames) -> Fate {
        let declarations = new_words.windows(2).filter(|pair| pair[0] == "mut");
        self.mutable = declarations.map(|pair| pair[1].clone()).collect();
        let new = tree::read(new_words);
        if self.is_contained_in(&new) {
            Fate::Extended
        } else if self.is_reworded_as(&new, renames) {
            Fate::Adapted
        } else {
            Fate::Edited
        }
    }

    /// Whether the new version is the old one with harmless additions.
    fn is_contained_in(&self, new: &[Node]) -> bool {
        self.parts_match(&self.old, new, Within::Item)
    }

    /// The same, once wording is set aside.
    fn is_reworded_as(&self, new: &[Node], renames: &Renames) -> bool {
        let old = rewording::with_variables_of(new, &self.old);
        let plain = Matcher {
            old: rewording::plain(&old),
            renames: Some(renames),
            mutable: self.mutable.clone(),
            ..*self
        };
        plain.is_contained_in(&rewording::plain(new))
    }

    fn parts_match(&self, old: &[Node], new: &[Node], within: Within) -> bool {
        if self.renames.is_some()
            && let Some(inner) = rewording::without_new_unwrap(old, new)
            && self.parts_match(old, &inner, within)
        {
            return true;
        }
        let within = if old.iter().any(|node| is_assertion(node.word())) && within != Within::Item {
            Within::Assertion
        } else {
            within
        };
        for (position, (one, other)) in old.iter().zip(new).enumerate() {
            let before = &old[..position];
            // A closure or an arm of one expression gets braces along with its second statement.
            if let (Node::Word(_), [Node::Block(statements)]) = (one, &new[position..])
                && matches!(last_word(before), "|" | "||" | "=>")
            {
                let only = [old[position..].to_vec()];
                return self.blocks_match(&only, statements, BlockRole::Value, within);
            }
            if !self.nodes_match(one, other, before, within) {
                return false;
            }
        }
        old.len() == new.len()
    }

    /// `before` is what leads up to the old node in its part.
    fn nodes_match(&self, old: &Node, new: &Node, before: &[Node], within: Within) -> bool {
        match (old, new) {
            (Node::Word(old), Node::Word(new)) => {
                old == new
                    || self
                        .renames
                        .is_some_and(|renames| is_rename(renames, old, new))
            }
            (Node::Block(old), Node::Block(new)) => {
                self.blocks_match(old, new, BlockRole::after(before), within)
            }
            (Node::Brackets(old), Node::Brackets(new)) => {
                let is_type = last_word(before) == ":";
                let is_table =
                    within != Within::Assertion && !self.must_fail && !self.declares_lookup(before);
                (is_type && differ_only_in_length(old, new))
                    || self.lists_match(old, new, within, is_table)
            }
            (Node::Parentheses(old), Node::Parentheses(new)) => {
                let callee = last_word(before);
                let has_new_signature = self.renames.is_some_and(|it| it.changed.contains(callee));
                let is_table = within == Within::Item && (callee == "!" || callee.ends_with('!'));
                self.lists_match(old, new, within, has_new_signature || is_table)
            }
            _ => false,
        }
    }

    /// Whether these nodes declare a list in which tests look things up. More entries in a list of
    /// what is accepted or skipped make a test weaker.
    fn declares_lookup(&self, before: &[Node]) -> bool {
        let mut names = before
            .iter()
            .map(Node::word)
            .skip(1)
            .filter(|word| *word != "mut");
        matches!(tree::first_word(before), "let" | "const" | "static")
            && names
                .next()
                .is_some_and(|name| self.old_file.contains(&format!("{name}.contains(")))
    }

    fn lists_match(&self, old: &[Part], new: &[Part], within: Within, may_grow: bool) -> bool {
        let within = if within == Within::Item {
            Within::Statement
        } else {
            within
        };
        let mut remaining = new.iter();
        (old.len() == new.len() || may_grow)
            && old
                .iter()
                .all(|part| remaining.any(|other| self.parts_match(part, other, within)))
    }

    fn blocks_match(&self, old: &[Part], new: &[Part], role: BlockRole, within: Within) -> bool {
        let is_outermost = within == Within::Item;
        let inner = if is_outermost {
            Within::Statement
        } else {
            within
        };
        let mut later = old;
        let mut last_addition = None;
        for statement in new {
            if let Some((next, rest)) = later.split_first()
                && self.parts_match(next, statement, inner)
            {
                (later, last_addition) = (rest, None);
                continue;
            }
            let addition = Addition {
                statement,
                role,
                later,
                is_outermost,
                old_item: &self.old,
                mutable: &self.mutable,
            };
            if !self.accepts(&addition) {
                return false;
            }
            last_addition = Some(addition);
        }
        later.is_empty() && last_addition.is_none_or(|last| !last.changes_value_of_block())
    }

    fn accepts(&self, addition: &Addition) -> bool {
        match addition.effect() {
            _ if self.must_fail && addition.role != BlockRole::Fields => false,
            Effect::None => true,
            Effect::AddsInput => self.renames.is_some(),
            Effect::TakesCases => self.renames.is_some_and(|renames| {
                let mut words = tree::words(addition.statement).into_iter();
                words.any(|word| renames.new_in_product.contains(word))
            }),
            Effect::Disarms => false,
        }
    }
}

fn is_rename(renames: &Renames, old: &str, new: &str) -> bool {
    let may_change = |word| is_name(word) && !is_assertion(word);
    may_change(old) && may_change(new) && renames.allows(old, new)
}

fn last_word(nodes: &[Node]) -> &str {
    nodes.last().map_or("", Node::word)
}

/// As `[Row; 2]` and `[Row; 3]` do.
fn differ_only_in_length(old: &[Part], new: &[Part]) -> bool {
    match (old, new) {
        ([old], [new]) => {
            let element = &old[..old.len() - 1];
            last_word(element) == ";" && new[..new.len() - 1] == *element
        }
        _ => false,
    }
}
