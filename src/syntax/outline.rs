//! The items of one file, as plain data.

use std::collections::BTreeSet;
use std::ops::Range;

use proc_macro2::{Delimiter, Group, TokenTree};
use quote::ToTokens;

use super::chunks::{self, Chunk, attribute_parts, group, inside, is_punct, is_word};
use super::marks::{Finder, Findings, mentions, strings};
use super::names::{identifiers, possible_paths, references};
use super::tokens::{self, hash, normal};

const TEST_ATTRIBUTES: [&str; 7] = [
    "test",
    "rstest",
    "test_case",
    "test_matrix",
    "quickcheck",
    "proptest",
    "wasm_bindgen_test",
];
/// Attributes that each add a case, so that one more changes nothing that was there.
const ADDITIVE: [&str; 2] = ["case", "test_case"];

#[derive(Debug, Default)]
pub struct Outline {
    pub items: Vec<Item>,
    pub findings: Findings,
    /// Where the top-level items that exist only for tests stand, in bytes.
    pub test_ranges: Vec<Range<usize>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ItemKind {
    Test,
    /// A function, constant or static.
    Value,
    Type,
    Member {
        owner: String,
        of_trait: bool,
    },
    MacroDefinition,
    MacroCall,
    /// `paths` holds its `#[path]` attributes.
    Module {
        inline: bool,
        paths: Vec<String>,
    },
    /// `include!` of a file.
    Include,
    /// The item's name is the one bound, or `*`.
    Import {
        path: Vec<String>,
    },
    #[default]
    Unreadable,
}

#[derive(Clone, Debug, Default)]
pub struct Item {
    pub kind: ItemKind,
    pub name: String,
    /// The inline modules around it.
    pub scope: Vec<String>,
    pub line: usize,
    pub test_only: bool,
    /// The `cfg` conditions on it and around it, `ignore`, and the macro that holds it.
    pub gates: BTreeSet<String>,
    pub fingerprint: u64,
    /// Cases and derives, to which more may be added.
    pub parts: Vec<u64>,
    /// The names that it looks up in its scope, as `name`, `name::` or `name!`, and each `module::name` and `.method`.
    pub references: BTreeSet<String>,
    /// Every identifier.
    pub words: BTreeSet<String>,
    /// String literals that could be paths.
    pub strings: Vec<String>,
}

/// What an item inherits from around it.
#[derive(Clone, Default)]
struct Context {
    scope: Vec<String>,
    test_only: bool,
    gates: BTreeSet<String>,
    /// The type and the whole header of the `impl` or trait around it.
    owner: Option<(String, Vec<String>)>,
}

impl Context {
    fn with(&self, attributes: &[Group]) -> Context {
        let mut context = self.clone();
        for (name, arguments) in attributes.iter().map(attribute_parts) {
            match &*name {
                "cfg" => {
                    let all = group(arguments.get(1), Delimiter::Parenthesis)
                        .filter(|_| is_word(arguments.first(), "all"))
                        .map(inside);
                    for condition in all
                        .as_ref()
                        .unwrap_or(&arguments)
                        .split(|token| is_punct(Some(token), ','))
                    {
                        match normal(condition).concat() {
                            text if text == "test" => context.test_only = true,
                            text => context
                                .gates
                                .extend((!text.is_empty()).then(|| format!("cfg({text})"))),
                        }
                    }
                }
                "ignore" => drop(context.gates.insert(name)),
                _ => context.test_only |= TEST_ATTRIBUTES.contains(&&*name),
            }
        }
        context
    }
}

impl Outline {
    pub fn of(source: &str) -> Outline {
        let mut outline = Outline::default();
        outline.block(
            &chunks::lex(source).into_iter().collect::<Vec<_>>(),
            &Context::default(),
        );
        // proc-macro2 keeps every file that it has lexed until it is told to forget them.
        proc_macro2::extra::invalidate_current_thread_spans();
        outline
    }

    fn block(&mut self, tokens: &[TokenTree], outer: &Context) {
        let (attributes, chunks) = chunks::split(tokens);
        let context = outer.with(&attributes);
        self.finder("", 0, &context).attributes(&attributes, true);
        for chunk in chunks {
            let context = context.with(&chunk.attributes);
            if context.test_only && context.scope.is_empty() && context.owner.is_none() {
                self.test_ranges.push(chunk.range.clone());
            }
            self.chunk(&chunk, context);
        }
    }

    fn finder<'a>(&'a mut self, item: &'a str, fingerprint: u64, context: &Context) -> Finder<'a> {
        Finder {
            found: &mut self.findings,
            item,
            fingerprint,
            test_only: context.test_only,
        }
    }

    fn chunk(&mut self, chunk: &Chunk, context: Context) {
        // Visibility has to change when code moves, and changes no behaviour.
        let visibility = usize::from(is_word(chunk.tokens.first(), "pub"));
        let tokens = &chunk.tokens[visibility
            + visibility
                * usize::from(group(chunk.tokens.get(1), Delimiter::Parenthesis).is_some())..];
        let body = group(tokens.last(), Delimiter::Brace);
        let header = &tokens[..tokens.len() - usize::from(body.is_some())];
        let emptied =
            body.map(|_| TokenTree::from(Group::new(Delimiter::Brace, Default::default())));
        // syn recurses on long chains of operators, and nothing past `=` or in the body names the item.
        let value = header
            .iter()
            .position(|token| is_punct(Some(token), '='))
            .filter(|_| is_word(header.first(), "const") || is_word(header.first(), "static"))
            .filter(|_| body.is_none());
        let parsed = match value {
            Some(at) => syn::parse2(
                header[..=at]
                    .iter()
                    .cloned()
                    .chain(quote::quote!(0;))
                    .collect(),
            ),
            None => syn::parse2(header.iter().cloned().chain(emptied).collect()),
        };
        let is_test = chunk
            .attributes
            .iter()
            .any(|content| TEST_ATTRIBUTES.contains(&&*attribute_parts(content).0));
        let (kind, name) = match parsed.unwrap_or_else(|_| syn::Item::Verbatim(Default::default()))
        {
            syn::Item::Mod(module) => {
                return self.module(chunk, &module.ident.to_string(), body, context);
            }
            syn::Item::Impl(block) => {
                let owner = match &*block.self_ty {
                    syn::Type::Path(name) => name
                        .path
                        .segments
                        .last()
                        .map(|last| last.ident.to_string())
                        .unwrap_or_default(),
                    other => other.to_token_stream().to_string(),
                };
                return self.members(
                    chunk,
                    header,
                    body,
                    Context {
                        owner: Some((owner, normal(header))),
                        ..context
                    },
                );
            }
            syn::Item::Use(statement) => {
                return self.imports(chunk, tokens::imports(&statement.tree, &[]), &context);
            }
            syn::Item::ExternCrate(statement) => {
                let name = statement
                    .rename
                    .map_or(statement.ident.to_string(), |(_, name)| name.to_string());
                return self.imports(
                    chunk,
                    vec![tokens::Import {
                        path: vec![statement.ident.to_string()],
                        name,
                    }],
                    &context,
                );
            }
            syn::Item::Macro(syn::ItemMacro {
                ident: Some(name), ..
            }) => (ItemKind::MacroDefinition, name.to_string()),
            syn::Item::Macro(call) => {
                match call
                    .mac
                    .path
                    .segments
                    .last()
                    .map(|last| last.ident.to_string())
                    .unwrap_or_default()
                {
                    name if name == "include" => (ItemKind::Include, strings(tokens).concat()),
                    name => (ItemKind::MacroCall, name),
                }
            }
            syn::Item::Fn(function) => (
                if is_test {
                    ItemKind::Test
                } else {
                    ItemKind::Value
                },
                function.sig.ident.to_string(),
            ),
            syn::Item::Const(syn::ItemConst { ident, .. })
            | syn::Item::Static(syn::ItemStatic { ident, .. }) => {
                (ItemKind::Value, ident.to_string())
            }
            syn::Item::Struct(syn::ItemStruct { ident, .. })
            | syn::Item::Enum(syn::ItemEnum { ident, .. })
            | syn::Item::Union(syn::ItemUnion { ident, .. })
            | syn::Item::Trait(syn::ItemTrait { ident, .. })
            | syn::Item::Type(syn::ItemType { ident, .. }) => (ItemKind::Type, ident.to_string()),
            // Broken code, the 2015 edition or a macro's own syntax.
            _ => {
                let name = header
                    .windows(2)
                    .find(|pair| is_word(pair.first(), "fn"))
                    .map(|pair| pair[1].to_string());
                (
                    if is_test {
                        ItemKind::Test
                    } else {
                        ItemKind::Unreadable
                    },
                    name.unwrap_or_default(),
                )
            }
        };
        if matches!(kind, ItemKind::MacroCall | ItemKind::MacroDefinition) {
            // The macro decides whether what it holds is ever built.
            let mut within = context.clone();
            within.gates.insert(format!("{name}!"));
            self.inside_macro(tokens, &within);
        }
        let item = leaf(kind, name, chunk, tokens, &context);
        let mut finder = self.finder(&item.name, item.fingerprint, &context);
        finder.attributes(&chunk.attributes, true);
        finder.code(tokens);
        self.items.push(item);
    }

    fn module(&mut self, chunk: &Chunk, name: &str, body: Option<&Group>, mut context: Context) {
        let name = name.trim_start_matches("r#");
        let paths = chunk
            .attributes
            .iter()
            .filter(|content| mentions(&inside(content), "path"));
        let paths = paths
            .filter_map(|content| strings(&inside(content)).pop())
            .collect();
        let declaration = bare(
            ItemKind::Module {
                inline: body.is_some(),
                paths,
            },
            name,
            chunk,
            &context,
        );
        self.items.push(Item {
            fingerprint: hash(("mod", name)),
            ..declaration
        });
        self.finder(name, 0, &context)
            .attributes(&chunk.attributes, true);
        context.scope.push(name.into());
        self.block(&body.map(inside).unwrap_or_default(), &context);
    }

    fn members(
        &mut self,
        chunk: &Chunk,
        header: &[TokenTree],
        body: Option<&Group>,
        context: Context,
    ) {
        let name = context
            .owner
            .as_ref()
            .map(|(name, _)| name.clone())
            .unwrap_or_default();
        let mut finder = self.finder(&name, hash(normal(header)), &context);
        finder.attributes(&chunk.attributes, true);
        finder.code(header);
        self.block(&body.map(inside).unwrap_or_default(), &context);
    }

    fn imports(&mut self, chunk: &Chunk, imports: Vec<tokens::Import>, context: &Context) {
        self.finder("use", 0, context)
            .attributes(&chunk.attributes, true);
        for tokens::Import { path, name } in imports {
            let references = path
                .first()
                .filter(|_| path.len() > 1 || name == "*")
                .map(|first| format!("{first}::"))
                .into_iter()
                .collect();
            let (fingerprint, words) = (hash((&path, &name)), path.iter().cloned().collect());
            self.items.push(Item {
                fingerprint,
                references,
                words,
                ..bare(ItemKind::Import { path }, &name, chunk, context)
            });
        }
    }

    /// Macros such as `cfg_if!` and `proptest!` hold whole tests and module declarations.
    fn inside_macro(&mut self, tokens: &[TokenTree], context: &Context) {
        for token in tokens {
            let TokenTree::Group(found) = token else {
                continue;
            };
            let content = inside(found);
            if !mentions(&content, "test") && !mentions(&content, "mod") {
                continue;
            }
            for chunk in chunks::split(&content).1 {
                let mut nested = Outline::default();
                let context = context.with(&chunk.attributes);
                let is_declaration = matches!(&chunk.tokens[..], [.., keyword, _, end] if is_word(Some(keyword), "mod") && is_punct(Some(end), ';'));
                if is_declaration
                    || chunk
                        .attributes
                        .iter()
                        .any(|content| attribute_parts(content).0 == "test")
                {
                    nested.chunk(&chunk, context);
                } else {
                    nested.inside_macro(&chunk.tokens, &context);
                }
                self.items.append(&mut nested.items);
            }
        }
    }
}

fn bare(kind: ItemKind, name: &str, chunk: &Chunk, context: &Context) -> Item {
    Item {
        kind,
        name: name.trim_start_matches("r#").into(),
        scope: context.scope.clone(),
        line: chunk
            .tokens
            .first()
            .map_or(0, |first| first.span().start().line),
        test_only: context.test_only,
        gates: context.gates.clone(),
        ..Item::default()
    }
}

fn leaf(
    kind: ItemKind,
    name: String,
    chunk: &Chunk,
    tokens: &[TokenTree],
    context: &Context,
) -> Item {
    let (mut attributes, mut parts, mut derives) = (Vec::new(), Vec::new(), BTreeSet::new());
    for content in &chunk.attributes {
        match attribute_parts(content) {
            (name, arguments) if name == "derive" => derives.extend(
                normal(&arguments)
                    .iter()
                    .filter(|word| *word != ",")
                    .map(hash),
            ),
            (name, arguments) if ADDITIVE.contains(&&*name) => parts.push(hash(normal(&arguments))),
            (name, _)
                if tokens::is_inert(&name)
                    || ["cfg", "ignore", "macro_export"].contains(&&*name) => {}
            _ => attributes.extend(normal(&inside(content))),
        }
    }
    parts.extend(derives);
    let mut words = normal(tokens);
    words.retain(|word| word != "pub");
    let call = tokens.iter().find_map(|token| {
        if let TokenTree::Group(group) = token {
            Some(inside(group))
        } else {
            None
        }
    });
    let fingerprint = match (&kind, call) {
        (ItemKind::MacroCall, Some(arguments)) => {
            parts.extend(cases(&arguments).map(|case| hash(normal(case))));
            hash((&attributes, &name))
        }
        _ => hash((&attributes, &context.owner, &words)),
    };
    let kind = match (kind, &context.owner) {
        (kind, None) => kind,
        (_, Some((owner, header))) => ItemKind::Member {
            owner: owner.clone(),
            of_trait: header.iter().any(|word| word == "for"),
        },
    };
    words.extend(attributes);
    Item {
        fingerprint,
        parts,
        references: references(&words),
        strings: possible_paths(&words),
        words: identifiers(&words),
        ..bare(kind, &name, chunk, context)
    }
}

/// The arguments of a macro, cut at commas, semicolons and blocks.
fn cases(arguments: &[TokenTree]) -> impl Iterator<Item = &[TokenTree]> {
    let separated =
        arguments.split(|token| is_punct(Some(token), ',') || is_punct(Some(token), ';'));
    separated.flat_map(|part| {
        // The braces of a closure come and go with rustfmt.
        let is_closure = part.iter().any(|token| is_punct(Some(token), '|'));
        part.split_inclusive(move |token| {
            !is_closure && group(Some(token), Delimiter::Brace).is_some()
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn tests_in(source: &str) -> Vec<String> {
        Outline::of(source)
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
        let outline = Outline::of(
            "/// Adds.\n///\n/// ```\n/// # let a = 1;\n/// ```\n/// ```text\n/// no\n/// ```\nfn add() {}",
        );
        let found: Vec<_> = outline
            .findings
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

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_test_is_found_after_any_rubbish(rubbish in "(pub |fn |mod |impl |use |const |a |é |unsafe |#\\[\\]|#\\[cfg\\(\\)\\]|#!\\[doc\\]|[;=!|<>:,]|\\(\\)|\\{\\}|\"s\" |/// d\n){0,14}") {
            prop_assert!(tests_in(&format!("{rubbish};\n#[test] fn last() {{}}")).contains(&"last".to_owned()), "not found");
        }
    }
}
