//! Tells whether the word `exit` could end the process with status 0, which would make a failing
//! test look as if it had passed.

use proc_macro2::{Literal, TokenTree};

use super::token::Token;

/// `before` and `after` are the tokens around the word, within the same brackets.
pub fn may_exit_with_zero(before: &[TokenTree], after: &[TokenTree]) -> bool {
    let qualifier = match before {
        [.., TokenTree::Ident(name), _, colon] if colon.is_punct(':') => name.to_string(),
        _ => String::new(),
    };
    let is_method = before.last().is_punct('.') || qualifier.starts_with(char::is_uppercase);
    if is_method || before.last().is_word("fn") {
        return false;
    }
    let Some(arguments) = after.first().in_parentheses() else {
        // If it is renamed, or used as a value, the status that it gets cannot be seen.
        let is_plain_import = is_within_import(before) && !after.first().is_word("as");
        return qualifier == "process" && !is_plain_import;
    };
    match arguments.as_slice() {
        [] => false,
        [TokenTree::Literal(status)] | [TokenTree::Punct(_), TokenTree::Literal(status)] => {
            may_be_zero(status)
        }
        _ => true,
    }
}

fn is_within_import(before: &[TokenTree]) -> bool {
    before
        .iter()
        .rev()
        .take_while(|token| !token.is_punct(';'))
        .any(|token| token.is_word("use"))
}

fn may_be_zero(status: &Literal) -> bool {
    let syn::Lit::Int(status) = syn::Lit::new(status.clone()) else {
        return false;
    };
    match status.base10_parse::<i64>() {
        // Only the lowest byte of a status reaches the parent.
        Ok(status) => status % 256 == 0,
        Err(_) => true,
    }
}
