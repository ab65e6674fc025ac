//! Cuts source into items before syn sees them, so that one broken item hides no other.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

/// Deeper nesting would overflow the stack of every recursive reader.
const DEEPEST: usize = 200;

/// One item: the content of each outer attribute, and all that follows them.
#[derive(Default)]
pub struct Chunk {
    pub attributes: Vec<Group>,
    pub tokens: Vec<TokenTree>,
    /// Where it stands in the file, in bytes.
    pub range: std::ops::Range<usize>,
}

/// The tokens of a file. Where brackets do not balance, those of the parts in which they do.
pub fn lex(source: &str) -> TokenStream {
    let source = match source.strip_prefix("#!") {
        Some(rest) if !rest.trim_start().starts_with('[') => &format!("//{rest}"),
        _ => source,
    };
    if let Some(tokens) = lex_exactly(source) {
        return tokens;
    }
    let blank = |part: &str| {
        part.bytes()
            .map(|byte| if byte == b'\n' { '\n' } else { ' ' })
            .collect()
    };
    let parts = source.split_inclusive("\n}\n").map(|part| {
        if lex_exactly(part).is_some() {
            part.to_owned()
        } else {
            blank(part)
        }
    });
    lex_exactly(&parts.collect::<String>()).unwrap_or_default()
}

pub fn lex_exactly(source: &str) -> Option<TokenStream> {
    fn is_shallow(tokens: TokenStream, room: usize) -> bool {
        room > 0
            && tokens
                .into_iter()
                .all(|token| !matches!(token, TokenTree::Group(group) if !is_shallow(group.stream(), room - 1)))
    }
    source
        .parse()
        .ok()
        .filter(|tokens: &TokenStream| is_shallow(tokens.clone(), DEEPEST))
}

pub fn is_punct(token: Option<&TokenTree>, wanted: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == wanted)
}

pub fn is_word(token: Option<&TokenTree>, wanted: &str) -> bool {
    matches!(token, Some(TokenTree::Ident(ident)) if ident == wanted)
}

pub fn group(token: Option<&TokenTree>, delimiter: Delimiter) -> Option<&Group> {
    match token {
        Some(TokenTree::Group(group)) if group.delimiter() == delimiter => Some(group),
        _ => None,
    }
}

pub fn inside(group: &Group) -> Vec<TokenTree> {
    group.stream().into_iter().collect()
}

/// The attribute that starts these tokens, and how many tokens it takes: 2 if outer, 3 if inner.
pub fn attribute(tokens: &[TokenTree]) -> Option<(&Group, usize)> {
    let length = if is_punct(tokens.get(1), '!') { 3 } else { 2 };
    group(tokens.get(length - 1), Delimiter::Bracket)
        .filter(|_| is_punct(tokens.first(), '#'))
        .map(|content| (content, length))
}

/// The last segment of an attribute's path, and its arguments.
pub fn attribute_parts(content: &Group) -> (String, Vec<TokenTree>) {
    let tokens = inside(content);
    let path = tokens
        .iter()
        .take_while(|token| matches!(token, TokenTree::Ident(_)) || is_punct(Some(token), ':'));
    let length = path.count();
    let name = tokens[..length]
        .last()
        .map(ToString::to_string)
        .unwrap_or_default();
    let arguments = group(tokens.get(length), Delimiter::Parenthesis)
        .map_or_else(|| tokens[length..].to_vec(), inside);
    (name, arguments)
}

/// The inner attributes and the items of a file or a block.
pub fn split(tokens: &[TokenTree]) -> (Vec<Group>, Vec<Chunk>) {
    let (mut inner, mut chunks, mut current) = (Vec::new(), Vec::new(), Chunk::default());
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let found = attribute(&tokens[at..]);
        if found.is_some() && !current.tokens.is_empty() {
            chunks.push(std::mem::take(&mut current));
        }
        if current.attributes.is_empty() && current.tokens.is_empty() {
            current.range.start = token.span().byte_range().start;
        }
        if let Some((content, length)) = found {
            if length == 3 {
                &mut inner
            } else {
                &mut current.attributes
            }
            .push(content.clone());
            at += length;
            continue;
        }
        at += 1;
        current.tokens.push(token.clone());
        // Braces also close imports, initialisers and const arguments, after which the item goes on.
        let goes_on = || {
            matches!(tokens.get(at), Some(TokenTree::Punct(next)) if next.as_char() != '#' && next.as_char() != '$' && next.as_char() != ':')
                || is_word(tokens.get(at), "else")
                || is_word(tokens.get(at), "as")
        };
        if is_punct(Some(token), ';')
            || group(Some(token), Delimiter::Brace).is_some() && !goes_on()
        {
            current.range.end = token.span().byte_range().end;
            chunks.push(std::mem::take(&mut current));
        }
    }
    chunks.extend((!current.tokens.is_empty()).then_some(current));
    (inner, chunks)
}
