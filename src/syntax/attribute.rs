//! One attribute, such as `#[test]` or `#![allow(unused)]`. A doc comment is one too.

use proc_macro2::{Delimiter, Span, TokenTree};

use super::token::{Token, as_group, inside, split_at_commas};

const TEST_ATTRIBUTES: [&str; 7] = [
    "test",
    "rstest",
    "test_case",
    "test_matrix",
    "quickcheck",
    "proptest",
    "wasm_bindgen_test",
];

/// Attributes that change nothing about what a test checks.
const INERT: [&str; 10] = [
    "doc",
    "allow",
    "expect",
    "warn",
    "deny",
    "forbid",
    "skip",
    "inline",
    "must_use",
    "track_caller",
];

pub struct Attribute {
    /// The last segment of its path, such as `test` for `#[tokio::test]`.
    pub name: String,
    /// What stands in the parentheses after the path. Without any, all that follows the path.
    pub arguments: Vec<TokenTree>,
    /// All that stands between the brackets.
    pub content: Vec<TokenTree>,
    pub is_inner: bool,
    span: Span,
}

impl Attribute {
    /// The attribute that these tokens start with, if they do.
    pub fn at_start_of(tokens: &[TokenTree]) -> Option<Attribute> {
        if !tokens.first().is_punct('#') {
            return None;
        }
        let is_inner = tokens.get(1).is_punct('!');
        let after_opening = tokens.get(if is_inner { 2 } else { 1 });
        let brackets = as_group(after_opening, Delimiter::Bracket)?;
        let content = inside(brackets);
        let path_length = content
            .iter()
            .take_while(|token| matches!(token, TokenTree::Ident(_)) || token.is_punct(':'))
            .count();
        let (path, rest) = content.split_at(path_length);
        Some(Attribute {
            name: path.last().map(ToString::to_string).unwrap_or_default(),
            arguments: rest
                .first()
                .in_parentheses()
                .unwrap_or_else(|| rest.to_vec()),
            content,
            is_inner,
            span: brackets.span(),
        })
    }

    pub fn token_count(&self) -> usize {
        if self.is_inner { 3 } else { 2 }
    }

    pub fn line(&self) -> usize {
        self.span.start().line
    }

    /// Whether it makes a function a test.
    pub fn is_test(&self) -> bool {
        TEST_ATTRIBUTES.contains(&self.name.as_str())
    }

    /// Whether it may keep a test from running.
    pub fn is_gate(&self) -> bool {
        match self.name.as_str() {
            "cfg" | "ignore" => true,
            "cfg_attr" => {
                let mut applied = split_at_commas(&self.arguments).skip(1);
                applied.all(|attribute| attribute.is_empty() || attribute.first().is_word("ignore"))
            }
            _ => false,
        }
    }

    pub fn is_inert(&self) -> bool {
        INERT.contains(&self.name.as_str())
    }
}
