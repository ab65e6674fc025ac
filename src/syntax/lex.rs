//! Turns text into tokens.

use proc_macro2::{TokenStream, TokenTree};

/// Deeper nesting would overflow the stack of every recursive reader.
const DEEPEST: usize = 200;

/// The tokens of a file. If its brackets do not balance, only those of the parts in which they do.
pub fn lex_leniently(source: &str) -> Vec<TokenTree> {
    // A shebang line becomes a comment of the same length.
    let source = match source.strip_prefix("#!") {
        Some(rest) if !rest.trim_start().starts_with('[') => &format!("//{rest}"),
        _ => source,
    };
    if let Some(tokens) = lex(source) {
        return tokens;
    }
    // In formatted code, a brace on a line of its own ends a top-level item.
    let mut repaired = String::with_capacity(source.len());
    for part in source.split_inclusive("\n}\n") {
        if lex(part).is_some() {
            repaired.push_str(part);
        } else {
            repaired.extend(blanked(part));
        }
    }
    lex(&repaired).unwrap_or_default()
}

/// White space with the same lines and the same length, so that what follows keeps its position.
fn blanked(text: &str) -> impl Iterator<Item = char> {
    text.bytes()
        .map(|byte| if byte == b'\n' { '\n' } else { ' ' })
}

/// Returns `None` if the text is not made of Rust tokens, or if it nests too deeply.
pub fn lex(source: &str) -> Option<Vec<TokenTree>> {
    let tokens: TokenStream = source.parse().ok()?;
    if !nests_less_than(tokens.clone(), DEEPEST) {
        return None;
    }
    Some(tokens.into_iter().collect())
}

pub fn is_balanced(source: &str) -> bool {
    lex(source).is_some()
}

fn nests_less_than(tokens: TokenStream, depth: usize) -> bool {
    if depth == 0 {
        return false;
    }
    for token in tokens {
        if let TokenTree::Group(group) = token
            && !nests_less_than(group.stream(), depth - 1)
        {
            return false;
        }
    }
    true
}
