//! Cuts tokens into items before syn sees them, so that one broken item hides no other.

use std::ops::Range;

use proc_macro2::TokenTree;

use super::attribute::Attribute;
use super::token::Token;

/// The content of a file, a module, an `impl` or a macro.
#[derive(Default)]
pub struct Block {
    pub inner_attributes: Vec<Attribute>,
    pub chunks: Vec<Chunk>,
}

/// The tokens of what is probably one item.
#[derive(Default)]
pub struct Chunk {
    pub attributes: Vec<Attribute>,
    /// All that follows the attributes.
    pub tokens: Vec<TokenTree>,
    /// Where it stands in the file, in bytes.
    pub range: Range<usize>,
}

impl Chunk {
    /// Visibility has to change when code moves, and changes no behaviour, so it is left out.
    pub fn without_visibility(&self) -> &[TokenTree] {
        match self.tokens.as_slice() {
            [first, scope, rest @ ..] if first.is_word("pub") && scope.is_parentheses() => rest,
            [first, rest @ ..] if first.is_word("pub") => rest,
            all => all,
        }
    }

    pub fn is_public(&self) -> bool {
        let mut attributes = self.attributes.iter();
        (self.tokens.first().is_word("pub") && !self.tokens.get(1).is_parentheses())
            || attributes.any(|attribute| attribute.name == "macro_export")
    }

    /// Within a macro, only `#[test]` itself is known to make a test.
    pub fn is_test_in_macro(&self) -> bool {
        self.attributes
            .iter()
            .any(|attribute| attribute.name == "test")
    }

    pub fn line(&self) -> usize {
        self.tokens
            .first()
            .map_or(0, |first| first.span().start().line)
    }
}

pub fn split(tokens: &[TokenTree]) -> Block {
    let mut block = Block::default();
    let mut current = Chunk::default();
    let mut rest = tokens;
    while let Some(token) = rest.first() {
        let attribute = Attribute::at_start_of(rest);
        // An attribute begins a new item, even if the one before it is unfinished.
        if attribute.is_some() && !current.tokens.is_empty() {
            block.chunks.push(std::mem::take(&mut current));
        }
        if current.attributes.is_empty() && current.tokens.is_empty() {
            current.range.start = token.span().byte_range().start;
        }
        if let Some(attribute) = attribute {
            rest = &rest[attribute.token_count()..];
            if attribute.is_inner {
                block.inner_attributes.push(attribute);
            } else {
                current.attributes.push(attribute);
            }
            continue;
        }

        rest = &rest[1..];
        current.tokens.push(token.clone());
        current.range.end = token.span().byte_range().end;
        if token.is_punct(';') || (token.is_braces() && !continues_after_braces(rest.first())) {
            block.chunks.push(std::mem::take(&mut current));
        }
    }
    if !current.tokens.is_empty() {
        block.chunks.push(current);
    }
    block
}

/// Braces also close imports, initialisers and const arguments, after which the item goes on.
fn continues_after_braces(next: Option<&TokenTree>) -> bool {
    match next {
        // These three can begin an item: an attribute, a macro's variable, and `::path!()`.
        Some(TokenTree::Punct(punct)) => !matches!(punct.as_char(), '#' | '$' | ':'),
        _ => next.is_word("else") || next.is_word("as"),
    }
}
