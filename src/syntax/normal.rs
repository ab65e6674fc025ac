//! The normal form of tokens. It is the same before and after rustfmt, even inside macros, and
//! before and after a move to another module.
//!
//! The form is a flat list of words. A word is an identifier, one character of punctuation, a
//! literal, a string's value after a `"`, or one import in the form `use PATH as NAME`.

use proc_macro2::{Delimiter, Group, Literal, TokenTree};

use super::attribute::Attribute;
use super::imports::{self, Import};
use super::lex::parse;
use super::token::{Token, inside, string_value};

pub fn normal(tokens: &[TokenTree]) -> Vec<String> {
    let mut words = Vec::new();
    flatten(tokens, &mut words);
    without_optional_separators(words)
}

/// Drops the commas and semicolons that rustfmt adds and removes.
fn without_optional_separators(words: Vec<String>) -> Vec<String> {
    let mut kept: Vec<String> = Vec::with_capacity(words.len());
    for word in words {
        let previous = kept.last().map_or("", String::as_str);
        match (previous, word.as_str()) {
            ("}" | "," | ";", "," | ";") => continue,
            (",", ")" | "]" | ">" | "{" | "}") | (";", "}") => {
                kept.pop();
            }
            _ => {}
        }
        kept.push(word);
    }
    kept
}

fn flatten(tokens: &[TokenTree], words: &mut Vec<String>) {
    let mut position = 0;
    while position < tokens.len() {
        let (before, rest) = tokens.split_at(position);
        position += flatten_next(before, rest, words);
    }
}

/// Writes the words for the start of `rest`. Returns how many tokens that took.
fn flatten_next(before: &[TokenTree], rest: &[TokenTree], words: &mut Vec<String>) -> usize {
    if let Some(attribute) = Attribute::at_start_of(rest)
        && attribute.is_inert()
    {
        return attribute.token_count();
    }
    if let Some(token_count) = flatten_imports(rest, words) {
        return token_count;
    }
    match &rest[0] {
        TokenTree::Ident(ident) => {
            let word = ident.to_string();
            // These steps of a path have to change when code moves.
            let is_relative_step = matches!(word.as_str(), "crate" | "super" | "self");
            if is_relative_step && rest.get(1).is_punct(':') && rest.get(2).is_punct(':') {
                return 3;
            }
            words.push(word);
        }
        // A match arm may open with a bar, which means nothing.
        TokenTree::Punct(bar) if bar.as_char() == '|' && opens_match_arm(before, rest) => {}
        TokenTree::Punct(punct) => words.push(punct.as_char().into()),
        TokenTree::Literal(literal) => words.push(literal_word(literal)),
        TokenTree::Group(group) => flatten_group(before, group, words),
    }
    1
}

/// A string counts by its value, whether it is raw or not.
fn literal_word(literal: &Literal) -> String {
    let text = literal.to_string();
    if text.starts_with(['"', 'r'])
        && let Some(value) = string_value(literal)
    {
        return format!("\"{value}");
    }
    text
}

fn opens_match_arm(before: &[TokenTree], rest: &[TokenTree]) -> bool {
    let follows_an_arm = before.last().is_punct(',') || before.last().is_braces();
    if !before.is_empty() && !follows_an_arm {
        return false;
    }
    rest.windows(2)
        .take_while(|pair| !pair[0].is_punct(',') && !pair[0].is_punct(';'))
        .any(ends_in_arrow)
}

fn ends_in_arrow(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [.., first, second] if first.is_punct('=') && second.is_punct('>'))
}

fn flatten_group(before: &[TokenTree], group: &Group, words: &mut Vec<String>) {
    let content = inside(group);
    let follows_vec =
        matches!(before, [.., name, bang] if name.is_word("vec") && bang.is_punct('!'));
    let (open, close) = match group.delimiter() {
        // rustfmt gives `vec!` square brackets.
        _ if follows_vec => ("[", "]"),
        Delimiter::Brace if are_braces_optional(before, &content) => {
            flatten_without_braces(before, &content, words);
            return;
        }
        // rustfmt removes doubled parentheses.
        Delimiter::Parenthesis if content.len() == 1 && content[0].is_parentheses() => {
            flatten(&content, words);
            return;
        }
        Delimiter::Brace => ("{", "}"),
        Delimiter::Bracket => ("[", "]"),
        Delimiter::Parenthesis | Delimiter::None => ("(", ")"),
    };
    words.push(open.into());
    flatten(&content, words);
    words.push(close.into());
}

/// rustfmt adds and drops the braces around the one expression of a match arm or a closure, as the
/// line width allows.
fn are_braces_optional(before: &[TokenTree], content: &[TokenTree]) -> bool {
    let Some((_last, leading)) = content.split_last() else {
        return false;
    };
    let is_body = ends_in_arrow(before) || before.last().is_punct('|');
    is_body && !leading.iter().any(|token| token.is_punct(';'))
}

fn flatten_without_braces(before: &[TokenTree], content: &[TokenTree], words: &mut Vec<String>) {
    let expression = match content {
        [expression @ .., last] if last.is_punct(';') => expression,
        expression => expression,
    };
    match expression {
        [TokenTree::Group(nested)] if nested.delimiter() == Delimiter::Brace => {
            flatten_group(before, nested, words);
        }
        _ => flatten(expression, words),
    }
    // Without its braces, an arm would need a comma.
    if ends_in_arrow(before) {
        words.push(",".into());
    }
}

/// If the tokens start with `use` statements, writes their imports in sorted order, and returns
/// how many tokens the statements took.
fn flatten_imports(tokens: &[TokenTree], words: &mut Vec<String>) -> Option<usize> {
    let mut import_words = Vec::new();
    let mut token_count = 0;
    while let Some((statement, length)) = use_statement(&tokens[token_count..]) {
        import_words.extend(imports::of(&statement).into_iter().map(import_word));
        token_count += length;
    }
    if token_count == 0 {
        return None;
    }
    import_words.sort();
    words.extend(import_words);
    Some(token_count)
}

/// The `use` statement that these tokens start with, and its length.
fn use_statement(tokens: &[TokenTree]) -> Option<(syn::ItemUse, usize)> {
    if !tokens.first().is_word("use") {
        return None;
    }
    let length = 1 + tokens.iter().position(|token| token.is_punct(';'))?;
    let statement = parse(tokens[..length].iter().cloned().collect())?;
    Some((statement, length))
}

fn import_word(mut import: Import) -> String {
    import
        .path
        .retain(|step| step != "crate" && step != "super");
    format!("use {} as {}", import.path.join("::"), import.name)
}
