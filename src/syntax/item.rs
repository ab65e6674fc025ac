//! Makes the model's `Item` from a chunk.

use std::collections::BTreeSet;

use proc_macro2::TokenTree;

use super::chunks::{self, Chunk};
use super::fingerprint::hash;
use super::imports::Import;
use super::names::{identifiers, possible_paths};
use super::normal::normal;
use super::references::references;
use super::surroundings::Surroundings;
use super::token::{Token, inside, mentions, strings};
use crate::model::outline::{Fingerprint, Item, ItemKind};

/// The declaration of a module, without what the module holds.
pub fn module(name: &str, chunk: &Chunk, around: &Surroundings) -> Item {
    let mut paths = Vec::new();
    for attribute in &chunk.attributes {
        // This also finds a `path` within `cfg_attr`.
        if mentions(&attribute.content, "path") {
            paths.extend(strings(&attribute.content).pop());
        }
    }
    let inline = chunk.tokens.last().is_braces();
    let mut item = placed(ItemKind::Module { inline, paths }, name, chunk, around);
    item.fingerprint = hash(("mod", &item.name));
    item
}

pub fn import(import: Import, chunk: &Chunk, around: &Surroundings) -> Item {
    let Import { path, name } = import;
    let mut references = BTreeSet::new();
    if let Some(first) = path.first()
        && (path.len() > 1 || name == "*")
    {
        references.insert(format!("{first}::"));
    }
    Item {
        fingerprint: hash((&path, &name)),
        references,
        words: path.iter().cloned().collect(),
        ..placed(ItemKind::Import { path }, &name, chunk, around)
    }
}

/// An item that is treated as a whole, such as a function, a type or a macro call.
pub fn leaf(kind: ItemKind, name: &str, chunk: &Chunk, around: &Surroundings) -> Item {
    let tokens = chunk.without_visibility();
    let Attributes {
        words: attribute_words,
        mut parts,
    } = sort_attributes(chunk);
    let mut words = normal(tokens);
    // The visibility of fields has to change too when code moves.
    words.retain(|word| word != "pub");

    // A macro call is often a table of tests. Each of its cases is a part, so that it may grow.
    let fingerprint = if kind == ItemKind::MacroCall
        && let Some(arguments) = first_group(tokens)
    {
        parts.extend(case_fingerprints(&arguments));
        hash((&attribute_words, name))
    } else {
        hash((&attribute_words, &around.impl_block, &words))
    };
    let signature = match kind {
        ItemKind::Value => hash(words.split(|word| word == "{" || word == "=").next()),
        _ => fingerprint,
    };
    let kind = match &around.impl_block {
        Some(block) => ItemKind::Member {
            owner: block.owner.clone(),
            of_trait: block.header.iter().any(|word| word == "for"),
        },
        None => kind,
    };

    words.extend(attribute_words);
    Item {
        fingerprint,
        signature,
        parts,
        references: references(&words),
        strings: possible_paths(&words),
        includes: includes(tokens),
        words: identifiers(&words),
        ..placed(kind, name, chunk, around)
    }
}

/// An item with its name and its place, and nothing about its code.
fn placed(kind: ItemKind, name: &str, chunk: &Chunk, around: &Surroundings) -> Item {
    Item {
        kind,
        name: name.trim_start_matches("r#").into(),
        scope: around.scope.clone(),
        line: chunk.line(),
        range: chunk.range.clone(),
        test_only: around.test_only,
        is_public: chunk.is_public(),
        gates: around.gates.clone(),
        ..Item::default()
    }
}

struct Attributes {
    /// The normal form of those that belong to the item's fingerprint.
    words: Vec<String>,
    /// One for each case and each derived trait.
    parts: Vec<Fingerprint>,
}

fn sort_attributes(chunk: &Chunk) -> Attributes {
    let mut words = Vec::new();
    let mut parts = Vec::new();
    let mut derives = BTreeSet::new();
    for attribute in &chunk.attributes {
        match attribute.name.as_str() {
            "derive" => {
                let traits = normal(&attribute.arguments);
                derives.extend(traits.iter().filter(|word| *word != ",").map(hash));
            }
            "case" | "test_case" => parts.push(hash(normal(&attribute.arguments))),
            // This is a kind of visibility.
            "macro_export" => {}
            _ if attribute.is_inert() || attribute.is_gate() => {}
            _ => words.extend(normal(&attribute.content)),
        }
    }
    parts.extend(derives);
    Attributes { words, parts }
}

/// Of a path that `concat!` puts together, only the end is known.
fn includes(tokens: &[TokenTree]) -> Vec<String> {
    let mut found = Vec::new();
    for (position, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else {
            continue;
        };
        match &tokens[..position] {
            [.., name, bang] if name.is_word("include") && bang.is_punct('!') => {
                found.extend(strings(&inside(group)).pop())
            }
            _ => found.extend(includes(&inside(group))),
        }
    }
    found
}

fn first_group(tokens: &[TokenTree]) -> Option<Vec<TokenTree>> {
    for token in tokens {
        if let TokenTree::Group(group) = token {
            return Some(inside(group));
        }
    }
    None
}

/// Cuts the arguments of a macro at commas and semicolons, and after blocks. A whole test among them
/// is an item of its own, and no case.
fn case_fingerprints(arguments: &[TokenTree]) -> Vec<Fingerprint> {
    let mut arguments = arguments.to_vec();
    for chunk in chunks::split(&arguments).chunks {
        if chunk.is_test_in_macro() {
            arguments.retain(|token| !chunk.range.contains(&token.span().byte_range().start));
        }
    }
    let mut cases = Vec::new();
    for argument in arguments.split(|token| token.is_punct(',') || token.is_punct(';')) {
        // The braces of a closure come and go with rustfmt, so they must not end a case.
        if argument.iter().any(|token| token.is_punct('|')) {
            cases.push(hash(normal(argument)));
            continue;
        }
        for case in argument.split_inclusive(|token| token.is_braces()) {
            cases.push(hash(normal(case)));
        }
    }
    cases
}
