//! Reads the outline of one file.

use proc_macro2::TokenTree;

use super::chunks::{self, Chunk};
use super::fingerprint::hash;
use super::header::{self, Header};
use super::item;
use super::lex::lex_leniently;
use super::marks::MarkFinder;
use super::normal::normal;
use super::surroundings::{ImplBlock, Surroundings};
use super::token::{Token, inside, mentions};
use crate::model::outline::{Fingerprint, Item, ItemKind, Outline};

/// Stands for the code of a mark that is on a whole module or on an import.
const NO_CODE: Fingerprint = Fingerprint(0);

pub fn read(source: &str) -> Outline {
    let lexed = lex_leniently(source);
    let mut outline = Outline {
        is_beyond_limits: lexed.is_too_deep,
        ..Outline::default()
    };
    read_block(&mut outline, &lexed.tokens, &Surroundings::default());
    super::lex::forget_sources();
    outline
}

fn read_block(outline: &mut Outline, tokens: &[TokenTree], outer: &Surroundings) {
    let block = chunks::split(tokens);
    let within = outer.under(&block.inner_attributes);
    MarkFinder::new(outline, "", NO_CODE, &within).item_attributes(&block.inner_attributes);
    for chunk in &block.chunks {
        let around = within.under(&chunk.attributes);
        if around.test_only && around.is_top_level() {
            outline.test_ranges.push(chunk.range.clone());
        }
        read_chunk(outline, chunk, around);
    }
}

fn read_chunk(outline: &mut Outline, chunk: &Chunk, around: Surroundings) {
    match header::read(chunk) {
        Header::Module { name } => read_module(outline, &name, chunk, around),
        Header::Impl { owner } => read_impl(outline, owner, chunk, around),
        Header::Leaf { kind, name } => read_leaf(outline, kind, &name, chunk, &around),
        Header::Imports(imports) => {
            MarkFinder::new(outline, "use", NO_CODE, &around).item_attributes(&chunk.attributes);
            for import in imports {
                outline.items.push(item::import(import, chunk, &around));
            }
        }
    }
}

fn read_module(outline: &mut Outline, name: &str, chunk: &Chunk, mut around: Surroundings) {
    let module = item::module(name, chunk, &around);
    MarkFinder::new(outline, &module.name, NO_CODE, &around).item_attributes(&chunk.attributes);
    around.scope.push(module.name.clone());
    outline.items.push(module);
    if let (_, Some(body)) = header::split_off_body(&chunk.tokens) {
        read_block(outline, &inside(body), &around);
    }
}

/// The block is no item itself. Each of its members is one.
fn read_impl(outline: &mut Outline, owner: String, chunk: &Chunk, mut around: Surroundings) {
    let (header_tokens, body) = header::split_off_body(chunk.without_visibility());
    let header = normal(header_tokens);
    let mut finder = MarkFinder::new(outline, &owner, hash(&header), &around);
    finder.item_attributes(&chunk.attributes);
    finder.code(header_tokens);
    around.impl_block = Some(ImplBlock { owner, header });
    if let Some(body) = body {
        read_block(outline, &inside(body), &around);
    }
}

fn read_leaf(
    outline: &mut Outline,
    kind: ItemKind,
    name: &str,
    chunk: &Chunk,
    around: &Surroundings,
) {
    let tokens = chunk.without_visibility();
    if matches!(kind, ItemKind::MacroCall | ItemKind::MacroDefinition) {
        // The macro decides whether what it holds is ever built.
        let mut within = around.clone();
        within.gates.insert(format!("{name}!"));
        find_items_in_macro(&mut outline.items, tokens, &within);
    }
    let item = item::leaf(kind, name, chunk, around);
    let mut finder = MarkFinder::new(outline, &item.name, item.fingerprint, around);
    finder.item_attributes(&chunk.attributes);
    finder.code(tokens);
    outline.items.push(item);
}

/// Macros such as `proptest!` and `cfg_if!` hold whole tests and module declarations.
fn find_items_in_macro(items: &mut Vec<Item>, tokens: &[TokenTree], outer: &Surroundings) {
    for token in tokens {
        let TokenTree::Group(group) = token else {
            continue;
        };
        let content = inside(group);
        if !mentions(&content, "test") && !mentions(&content, "mod") {
            continue;
        }
        for chunk in chunks::split(&content).chunks {
            let around = outer.under(&chunk.attributes);
            if chunk.is_test_in_macro() || declares_module(&chunk) {
                // Only the items are kept. The marks are found along with those of the macro.
                let mut nested = Outline::default();
                read_chunk(&mut nested, &chunk, around);
                items.extend(nested.items);
            } else {
                find_items_in_macro(items, &chunk.tokens, &around);
            }
        }
    }
}

fn declares_module(chunk: &Chunk) -> bool {
    match chunk.tokens.as_slice() {
        [.., keyword, _name, end] => keyword.is_word("mod") && end.is_punct(';'),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn tests_in(source: &str) -> Vec<String> {
        read(source)
            .items
            .into_iter()
            .filter(|item| item.kind == ItemKind::Test)
            .map(|item| item.name)
            .collect()
    }

    #[test]
    fn a_broken_item_hides_no_test() {
        assert_eq!(
            tests_in("oops\n#[test] fn a() {}\nfn f(u8) {}\n#[tokio::test] async fn b() {}"),
            ["a", "b"]
        );
        assert_eq!(
            tests_in("fn open() {\n    (\n}\n#[test]\nfn a() {\n}\n"),
            ["a"]
        );
    }

    #[test]
    fn tests_are_found_inside_macros() {
        assert_eq!(
            tests_in("proptest! { #[test] fn a(x in 0..9) {} #[test] fn b() {} }"),
            ["a", "b"]
        );
    }

    #[test]
    fn a_doctest_has_the_line_of_its_fence() {
        let outline = read(
            "/// Adds.\n///\n/// ```\n/// # let a = 1;\n/// ```\n/// ```text\n/// no\n/// ```\nfn add() {}",
        );
        let found: Vec<_> = outline
            .doctests
            .iter()
            .map(|doctest| (&*doctest.item, doctest.line))
            .collect();
        assert_eq!(found, [("add", 3)]);
    }

    #[test]
    fn absurd_nesting_is_unreadable_and_no_crash() {
        assert!(
            tests_in(&format!(
                "#[test] fn a() {{ {}{} }}",
                "(".repeat(5000),
                ")".repeat(5000)
            ))
            .is_empty()
        );
    }

    #[test]
    fn a_long_chain_without_brackets_is_no_crash() {
        for (start, link, end) in [
            ("type T = ", "Box<u8, ", "u8;"),
            ("fn f(a: ", "&", "u8) {}"),
            ("type T = ", "fn() -> ", "u8;"),
            ("type T = [u8; ", "|a, b| ", "0];"),
            ("fn f() { use ", "a::", "b; }"),
        ] {
            let source = format!("{start}{}{end} #[test] fn a() {{}}", link.repeat(20_000));
            assert_eq!(tests_in(&source), ["a"], "{link}");
        }
    }

    proptest! {
        #![proptest_config(crate::util::seeded::config())]

        #[test]
        fn a_test_is_found_after_any_rubbish(rubbish in RUBBISH) {
            let source = format!("{rubbish};\n#[test] fn last() {{}}");
            prop_assert!(tests_in(&source).contains(&"last".to_owned()));
        }
    }

    const RUBBISH: &str = concat!(
        "(pub |fn |mod |impl |use |const |a |é |unsafe |",
        "#\\[\\]|#\\[cfg\\(\\)\\]|#!\\[doc\\]|[;=!|<>:,]|\\(\\)|\\{\\}|\"s\" |/// d\n){0,14}",
    );
}
