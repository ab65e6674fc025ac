//! Hashes of code that formatting does not change.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::lex::lex;
use super::normal::normal;
use crate::model::outline::Fingerprint;

pub fn hash(value: impl Hash) -> Fingerprint {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    Fingerprint(hasher.finish())
}

/// The fingerprint of any Rust text. Text that is not Rust counts word for word.
pub fn fingerprint_of(source: &str) -> Fingerprint {
    match lex(source) {
        Some(tokens) => hash(normal(&tokens)),
        None => hash(source.split_whitespace().collect::<Vec<_>>()),
    }
}

#[cfg(test)]
mod tests {
    use super::fingerprint_of;

    #[test]
    fn formatting_is_no_change() {
        for (one, other) in [
            ("f(a, b,)", "f( a,b ) // note"),
            ("m.map(|x| { x + 1 })", "m.map(|x| x + 1)"),
            (
                "match x { | A => { f() } B => { return; } C => if a { 1 } else { 2 } }",
                "match x { A => f(), B => return, C => { if a { 1 } else { 2 } }, }",
            ),
            (
                "{ use b::{z, y}; use a::x; x() }",
                "{ use a::{x}; use b::{y, z}; x() }",
            ),
            ("fn f<T>() where T: A {}", "fn f<T,>() where T: A, {}"),
            (
                "#[allow(unused)] let v = vec!(((1)));",
                "let v = vec![(1)];",
            ),
            ("assert!(super::ok(r\"a\"))", "assert!(crate::ok(\"a\"))"),
        ] {
            assert_eq!(fingerprint_of(one), fingerprint_of(other), "{one}");
        }
    }

    #[test]
    fn a_change_of_meaning_is_a_change() {
        for (one, other) in [
            ("assert!(!ok())", "assert!(ok())"),
            ("[1, -1]", "[1 - 1]"),
            ("(a + b) * c", "a + b * c"),
            ("f(\"a b\")", "f(\"a  b\")"),
            ("{ use a::x; }", "{ use a::y as x; }"),
            ("#[cfg(any())] f();", "f();"),
        ] {
            assert_ne!(fingerprint_of(one), fingerprint_of(other), "{one}");
        }
    }
}
