//! Small questions about tokens.

use proc_macro2::{Delimiter, Group, Literal, TokenTree};

/// A token, or the place of one that may be missing, such as `tokens.get(3)`.
pub trait Token {
    fn token(&self) -> Option<&TokenTree>;

    fn is_punct(&self, wanted: char) -> bool {
        matches!(self.token(), Some(TokenTree::Punct(punct)) if punct.as_char() == wanted)
    }

    fn is_word(&self, wanted: &str) -> bool {
        matches!(self.token(), Some(TokenTree::Ident(ident)) if ident == wanted)
    }

    fn is_braces(&self) -> bool {
        as_group(self.token(), Delimiter::Brace).is_some()
    }

    fn is_parentheses(&self) -> bool {
        as_group(self.token(), Delimiter::Parenthesis).is_some()
    }

    /// The tokens between the parentheses, if that is what this token is.
    fn in_parentheses(&self) -> Option<Vec<TokenTree>> {
        as_group(self.token(), Delimiter::Parenthesis).map(inside)
    }
}

impl Token for TokenTree {
    fn token(&self) -> Option<&TokenTree> {
        Some(self)
    }
}

impl Token for Option<&TokenTree> {
    fn token(&self) -> Option<&TokenTree> {
        *self
    }
}

pub fn as_group(token: Option<&TokenTree>, delimiter: Delimiter) -> Option<&Group> {
    match token {
        Some(TokenTree::Group(group)) if group.delimiter() == delimiter => Some(group),
        _ => None,
    }
}

pub fn inside(group: &Group) -> Vec<TokenTree> {
    group.stream().into_iter().collect()
}

pub fn split_at_commas(tokens: &[TokenTree]) -> impl Iterator<Item = &[TokenTree]> {
    tokens.split(|token| token.is_punct(','))
}

/// Whether the identifier occurs at any depth.
pub fn mentions(tokens: &[TokenTree], word: &str) -> bool {
    tokens.iter().any(|token| match token {
        TokenTree::Group(group) => mentions(&inside(group), word),
        _ => token.is_word(word),
    })
}

/// The values of the string literals at any depth.
pub fn strings(tokens: &[TokenTree]) -> Vec<String> {
    let mut values = Vec::new();
    for token in tokens {
        match token {
            TokenTree::Group(group) => values.extend(strings(&inside(group))),
            TokenTree::Literal(literal) => values.extend(string_value(literal)),
            TokenTree::Ident(_) | TokenTree::Punct(_) => {}
        }
    }
    values
}

pub fn string_value(literal: &Literal) -> Option<String> {
    match syn::Lit::new(literal.clone()) {
        syn::Lit::Str(text) => Some(text.value()),
        syn::Lit::ByteStr(bytes) => Some(String::from_utf8_lossy(&bytes.value()).into_owned()),
        _ => None,
    }
}
