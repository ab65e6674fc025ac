//! Turns text into tokens.

use proc_macro2::{TokenStream, TokenTree};
use syn::parse::Parse;

use super::token::{Token, inside};

/// Deeper nesting would overflow the stack of every recursive reader.
const DEEPEST: usize = 200;
/// syn also recurses where there are no brackets, as in `Box<Box<…>>` and `&&…T`.
const LONGEST_CHAIN: usize = 250;

/// The tokens of a file.
pub struct Lexed {
    /// If its brackets do not balance, only those of the parts in which they do.
    pub tokens: Vec<TokenTree>,
    /// Whether some are left out that the compiler may well accept.
    pub is_too_deep: bool,
}

pub fn lex_leniently(source: &str) -> Lexed {
    // A shebang line becomes a comment of the same length.
    let source = match source.strip_prefix("#!") {
        Some(rest) if !rest.trim_start().starts_with('[') => &format!("//{rest}"),
        _ => source,
    };
    if let Some(tokens) = lex(source) {
        return Lexed {
            tokens,
            is_too_deep: false,
        };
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
    Lexed {
        tokens: lex(&repaired).unwrap_or_default(),
        is_too_deep: source.parse::<TokenStream>().is_ok(),
    }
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

/// Has syn read the tokens, unless that could overflow the stack.
pub fn parse<T: Parse>(tokens: TokenStream) -> Option<T> {
    let mut parsed = Vec::from_iter(tokens.clone());
    // syn does not look into a macro, whose longest form is `macro_rules! name (…);`.
    if let Some(bang) = parsed.iter().position(|token| token.is_punct('!'))
        && parsed.len() - bang <= 4
    {
        parsed.truncate(bang);
    }
    if longest_chain(&parsed) > LONGEST_CHAIN {
        return None;
    }
    syn::parse2(tokens).ok()
}

/// The most tokens that one type, path or expression could have nested in each other.
fn longest_chain(tokens: &[TokenTree]) -> usize {
    let (mut longest, mut length, mut open_lists) = (0, 0, 0usize);
    for (position, token) in tokens.iter().enumerate() {
        length += 1;
        // A closure's parameters are a list too. Its two bars look alike, so it never closes.
        if token.is_punct('<') || token.is_punct('|') {
            open_lists += 1;
        } else if token.is_punct('>') && !tokens[..position].last().is_punct('-') {
            open_lists = open_lists.saturating_sub(1);
        } else if token.is_punct(',') && open_lists == 0 {
            length = 0;
        }
        let within = match token {
            TokenTree::Group(group) => longest_chain(&inside(group)),
            _ => 0,
        };
        longest = longest.max(length + within);
    }
    longest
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

/// proc-macro2 keeps all that it has lexed until this is called. No token may be used afterwards.
pub fn forget_sources() {
    proc_macro2::extra::invalidate_current_thread_spans();
}
