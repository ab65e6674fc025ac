//! Finds the literal values in some code, and whether the code decides anything by them.

use proc_macro2::{Delimiter, Group, Literal, TokenTree};

use super::attribute::Attribute;
use super::lex::lex;
use super::token::{Token, inside, string_value};

/// The arguments of these functions and macros are compared with something, or looked up.
const LOOKUPS: [&str; 10] = [
    "matches",
    "eq",
    "ne",
    "eq_ignore_ascii_case",
    "contains",
    "contains_key",
    "starts_with",
    "ends_with",
    "insert",
    "get",
];
/// These give the value that they are given, in another form.
const WRAPPERS: [&str; 5] = ["from", "vec", "into", "to_string", "to_owned"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    /// Its decimal digits, whatever base and suffix it was written with.
    Number(String),
    Text(String),
    /// A variable or a constant, which may stand for a value.
    Name(String),
}

pub struct Mention {
    pub value: Value,
    /// Counted from the code's first line, which is 1.
    pub line: usize,
    /// Whether the code branches on it, looks it up, or returns it.
    pub decides: bool,
    /// The variable or constant that is declared with this as its whole value.
    pub declares: Option<String>,
}

pub fn values_in(code: &str) -> Vec<Mention> {
    let mut mentions = Vec::new();
    find(&lex(code).unwrap_or_default(), Around::Call, &mut mentions);
    super::lex::forget_sources();
    mentions
}

/// What the brackets around some tokens do with them.
#[derive(Clone, Copy, PartialEq)]
enum Around {
    Block,
    /// Each value within them decides, as in a table or in `Some(…) =>`.
    Decision,
    Call,
}

fn find(tokens: &[TokenTree], around: Around, mentions: &mut Vec<Mention>) {
    let mut position = 0;
    while let Some(token) = tokens.get(position) {
        if let Some(attribute) = Attribute::at_start_of(&tokens[position..]) {
            // The cases of a test may stand in its attributes.
            if attribute.name != "doc" {
                find(&attribute.arguments, Around::Call, mentions);
            }
            position += attribute.token_count();
            continue;
        }
        let (before, after) = (&tokens[..position], &tokens[position + 1..]);
        position += 1;
        let value = match token {
            TokenTree::Literal(literal) => value_of(literal),
            TokenTree::Ident(name) => Some(Value::Name(name.to_string())),
            TokenTree::Group(group) => {
                find(
                    &inside(group),
                    role_of(group, before, after, around),
                    mentions,
                );
                None
            }
            TokenTree::Punct(_) => None,
        };
        mentions.extend(value.map(|value| Mention {
            value,
            line: token.span().start().line,
            decides: decides(before, after, around),
            declares: declared_name(before, after),
        }));
    }
}

fn value_of(literal: &Literal) -> Option<Value> {
    match syn::Lit::new(literal.clone()) {
        syn::Lit::Int(number) => Some(Value::Number(number.base10_digits().into())),
        syn::Lit::Float(number) => Some(Value::Number(number.base10_digits().into())),
        _ => string_value(literal).map(Value::Text),
    }
}

fn role_of(group: &Group, before: &[TokenTree], after: &[TokenTree], around: Around) -> Around {
    if group.delimiter() == Delimiter::Brace {
        return Around::Block;
    }
    let is_in_path = |token: &&TokenTree| token.is_punct(':') || is_plain_name(token);
    let before_bang = match before {
        [rest @ .., bang] if bang.is_punct('!') && rest.last().is_some_and(is_plain_name) => rest,
        _ => before,
    };
    let callee = before_bang.last().filter(|token| is_plain_name(token));
    let callee = callee.map(ToString::to_string).unwrap_or_default();
    let path_length = before_bang.iter().rev().take_while(is_in_path).count();

    let is_table = group.delimiter() == Delimiter::Bracket
        && (callee.is_empty() || callee == "vec")
        && group.stream().into_iter().any(|token| token.is_punct(','));
    let only_wraps = callee.is_empty()
        || callee.starts_with(char::is_uppercase)
        || WRAPPERS.contains(&callee.as_str());
    let before_path = &before_bang[..before_bang.len() - path_length];
    if is_table
        || LOOKUPS.contains(&callee.as_str())
        || (only_wraps && decides(before_path, after, around))
    {
        Around::Decision
    } else {
        Around::Call
    }
}

fn is_plain_name(token: &TokenTree) -> bool {
    let keywords = ["return", "if", "match", "in", "let", "else", "while"];
    matches!(token, TokenTree::Ident(_)) && !keywords.iter().any(|word| token.is_word(word))
}

/// Whether the value between these tokens is compared, matched or returned as it is.
fn decides(before: &[TokenTree], after: &[TokenTree], around: Around) -> bool {
    let (before, after) = (without_sign(before), without_conversions(after));
    let mut leading = Vec::from_iter(before.iter().rev().map_while(punctuation));
    leading.reverse();
    let leading = String::from_iter(leading);
    let trailing = String::from_iter(after.iter().map_while(punctuation).take(2));

    let is_arithmetic = |operator: &str| {
        matches!(operator, "<<" | ">>" | "&")
            || operator.starts_with(['+', '-', '*', '/', '%', '^'])
    };
    let is_comparison =
        |operator: &str| matches!(operator, "==" | "!=" | "<=" | ">=" | "<" | ">" | "=>");
    let starts_statement = before.is_empty() || leading == ";" || before.last().is_braces();
    if is_arithmetic(&leading) || is_arithmetic(&trailing) {
        return false;
    }
    around == Around::Decision
        || is_comparison(&leading)
        || is_comparison(&trailing)
        || trailing == "|"
        || after.first().is_word("if")
        || before.last().is_word("return")
        || before.last().is_word("let")
        || (around == Around::Block && starts_statement && after.is_empty())
}

fn punctuation(token: &TokenTree) -> Option<char> {
    match token {
        TokenTree::Punct(punct) => Some(punct.as_char()),
        _ => None,
    }
}

/// Leaves out a `-` or `&` that belongs to the value.
fn without_sign(before: &[TokenTree]) -> &[TokenTree] {
    match before {
        [rest @ .., sign] if sign.is_punct('-') || sign.is_punct('&') => {
            let follows_operand = rest
                .last()
                .is_some_and(|last| punctuation(last).is_none() && !last.is_word("return"));
            if follows_operand { before } else { rest }
        }
        _ => before,
    }
}

fn without_conversions(mut after: &[TokenTree]) -> &[TokenTree] {
    while let [dot, method, _arguments, rest @ ..] = after
        && dot.is_punct('.')
        && WRAPPERS.iter().any(|name| method.is_word(name))
    {
        after = rest;
    }
    after
}

/// The name in `let name = value;` or `const NAME: Type = value;`.
fn declared_name(before: &[TokenTree], after: &[TokenTree]) -> Option<String> {
    if !without_sign(before).last().is_punct('=') || !after.first().is_punct(';') {
        return None;
    }
    let statement = before
        .rsplit(|it| it.is_punct(';') || it.is_braces())
        .next()?;
    let is_keyword =
        |it: &TokenTree| it.is_word("let") || it.is_word("const") || it.is_word("static");
    let keyword = statement.iter().position(is_keyword)?;
    statement.get(keyword + 1).map(ToString::to_string)
}
