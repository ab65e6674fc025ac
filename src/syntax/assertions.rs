//! Tells whether test code could fail for a wrong result, and not just for a missing name.

use proc_macro2::TokenTree;

use super::lex::{forget_sources, lex};
use super::token::{Token, inside};

const CHECKS: [&str; 9] = [
    "compile_fail",
    "expect",
    "expect_err",
    "panic",
    "should_panic",
    "unreachable",
    "unwrap",
    "unwrap_err",
    "verify",
];

pub fn asserts(code: &str) -> bool {
    let found = has_assertion(&lex(code).unwrap_or_default());
    forget_sources();
    found
}

fn has_assertion(tokens: &[TokenTree]) -> bool {
    tokens
        .iter()
        .enumerate()
        .any(|(position, token)| match token {
            TokenTree::Group(group) => has_assertion(&inside(group)),
            // `assert!(true)` and `assert_eq!(1, 1)` look at nothing.
            TokenTree::Ident(name) if name.to_string().contains("assert") => {
                match &tokens[position + 1..] {
                    [bang, arguments, ..] if bang.is_punct('!') => names_something(arguments),
                    _ => !tokens[..position].last().is_word("fn"),
                }
            }
            TokenTree::Ident(name) => CHECKS.iter().any(|it| name == it),
            _ => token.is_punct('?'),
        })
}

fn names_something(token: &TokenTree) -> bool {
    match token {
        TokenTree::Group(group) => inside(group).iter().any(names_something),
        TokenTree::Ident(name) => name != "true" && name != "false",
        TokenTree::Punct(_) | TokenTree::Literal(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_alone_and_a_tautology_assert_nothing() {
        for code in [
            "f();",
            "let _ = f(); assert!(true, \"ok\");",
            "assert_eq!(1, 1);",
            "fn asserts_all() { f(); }",
        ] {
            assert!(!asserts(code), "{code}");
        }
        for code in [
            "assert!(f());",
            "f().unwrap();",
            "f()?;",
            "insta::assert_snapshot!(f());",
            "run().assert().success();",
        ] {
            assert!(asserts(code), "{code}");
        }
    }
}
