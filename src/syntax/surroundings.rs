//! What an item inherits from the modules, blocks and attributes around it.

use std::collections::BTreeSet;

use proc_macro2::TokenTree;

use super::attribute::Attribute;
use super::normal::normal;
use super::token::{Token, split_at_commas};

#[derive(Clone, Default)]
pub struct Surroundings {
    /// The inline modules.
    pub scope: Vec<String>,
    pub test_only: bool,
    /// See `Item::gates`.
    pub gates: BTreeSet<String>,
    pub impl_block: Option<ImplBlock>,
}

#[derive(Clone, Hash)]
pub struct ImplBlock {
    /// The name of the type.
    pub owner: String,
    /// The normal form of all that stands before the braces.
    pub header: Vec<String>,
}

impl Surroundings {
    /// The surroundings of the code that these attributes apply to.
    pub fn under(&self, attributes: &[Attribute]) -> Surroundings {
        let mut inner = self.clone();
        for attribute in attributes {
            if attribute.name == "cfg" {
                inner.add_cfg(&attribute.arguments);
            } else if attribute.name == "ignore" {
                inner.gates.insert("ignore".into());
            } else if attribute.is_gate() {
                inner.gates.insert(gate(&attribute.content));
            } else if attribute.is_test() {
                inner.test_only = true;
            }
        }
        inner
    }

    /// `cfg(all(a, b))` counts as `cfg(a)` and `cfg(b)`.
    fn add_cfg(&mut self, arguments: &[TokenTree]) {
        let conditions = match arguments.get(1).in_parentheses() {
            Some(conditions) if arguments[0].is_word("all") => conditions,
            _ => arguments.to_vec(),
        };
        for condition in split_at_commas(&conditions) {
            let condition = gate(condition);
            if condition == "test" {
                self.test_only = true;
            } else if !condition.is_empty() {
                self.gates.insert(format!("cfg({condition})"));
            }
        }
    }

    pub fn is_top_level(&self) -> bool {
        self.scope.is_empty() && self.impl_block.is_none()
    }
}

/// The tokens without any white space between them.
fn gate(tokens: &[TokenTree]) -> String {
    let mut text = String::new();
    for word in normal(tokens) {
        text += &word;
        // In the normal form, a string has no closing quote.
        if word.starts_with('"') {
            text.push('"');
        }
    }
    text
}
