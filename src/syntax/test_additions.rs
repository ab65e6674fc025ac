//! Carries the test code that was added to one version of a file over to another, and nothing else.

use std::ops::Range;

use proc_macro2::TokenTree;

use super::chunks::{self, Chunk};
use super::header::{self, Header};
use super::lex::{forget_sources, lex_leniently};
use super::normal::normal;
use super::outline;
use super::surroundings::Surroundings;
use super::token::inside;
use crate::model::outline::{Item, ItemKind};

/// The text of each new item, with the inline modules around it.
#[derive(Default)]
pub struct TestAdditions(Vec<(Vec<String>, String)>);

impl TestAdditions {
    /// With `is_test_file`, every item counts as test code. A new version of an old item is no addition.
    pub fn between(before: &str, after: &str, is_test_file: bool) -> TestAdditions {
        let mut additions = TestAdditions::default();
        let around = Surroundings {
            test_only: is_test_file,
            ..Surroundings::default()
        };
        additions.collect(
            &lex_leniently(before).tokens,
            &lex_leniently(after).tokens,
            after,
            &around,
        );
        forget_sources();
        additions
    }

    fn collect(
        &mut self,
        old: &[TokenTree],
        new: &[TokenTree],
        source: &str,
        outer: &Surroundings,
    ) {
        let old = chunks::split(old).chunks;
        let old_names = Vec::from_iter(old.iter().map(names_of));
        for chunk in chunks::split(new).chunks {
            let (mut around, names) = (outer.under(&chunk.attributes), names_of(&chunk));
            let namesake = old_names
                .iter()
                .position(|it| it.iter().any(|name| names.contains(name)));
            match (header::read(&chunk), namesake) {
                (Header::Module { name }, Some(position)) => {
                    around.scope.push(name);
                    self.collect(&body_of(&old[position]), &body_of(&chunk), source, &around);
                }
                _ if !around.test_only => {}
                (_, None) => self.0.push((
                    around.scope,
                    source[with_comments(source, &chunk.range)]
                        .trim_start()
                        .into(),
                )),
                (Header::Imports(imports), Some(_)) => {
                    let unbound = imports
                        .iter()
                        .zip(&names)
                        .filter(|(_, name)| !old_names.concat().contains(name));
                    for (import, _) in unbound {
                        let path = import.path.join("::");
                        let text = match import.name.as_str() {
                            "*" => format!("use {path}::*;"),
                            name if path.ends_with(name) => format!("use {path};"),
                            name => format!("use {path} as {name};"),
                        };
                        self.0.push((around.scope.clone(), text));
                    }
                }
                (_, Some(_)) => {}
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// All but the tests themselves.
    pub fn helpers(mut self) -> TestAdditions {
        let items = Vec::from_iter(
            self.0
                .iter()
                .flat_map(|(_, text)| outline::read(text).items),
        );
        let tests = items.iter().filter(|it| it.kind == ItemKind::Test);
        self.drop_tests(&Vec::from_iter(tests.map(|it| it.name.as_str())), &[]);
        self
    }

    /// See `without_tests`.
    pub fn drop_tests(&mut self, dropped: &[&str], kept: &[&str]) {
        self.0
            .iter_mut()
            .for_each(|(_, text)| *text = without_tests(text, dropped, kept));
        self.0.retain(|(_, text)| !text.is_empty());
    }

    /// Each item goes to the end of its module, which is made if it is missing.
    pub fn added_to(&self, source: &str) -> String {
        let mut source = source.to_owned();
        let line_end = if source.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        for (scope, text) in &self.0 {
            let items = outline::read(&source).items;
            let is_around = |it: &&Item| {
                let is_inline = matches!(it.kind, ItemKind::Module { inline: true, .. });
                is_inline
                    && scope.starts_with(&it.scope)
                    && scope.get(it.scope.len()) == Some(&it.name)
            };
            let innermost = items
                .iter()
                .filter(is_around)
                .max_by_key(|it| it.scope.len());
            let (depth, end) = innermost.map_or((0, source.len()), |it| {
                (
                    it.scope.len() + 1,
                    source[..it.range.end - 1].trim_end_matches(' ').len(),
                )
            });
            let mut text = format!("{}{text}", "    ".repeat(scope.len()));
            for name in scope[depth..].iter().rev() {
                text = format!("#[cfg(test)]\nmod {name} {{\n{text}\n}}");
            }
            let lines = std::iter::once("")
                .chain(text.lines())
                .flat_map(|it| [it, line_end]);
            source.insert_str(end, &String::from_iter(lines));
        }
        source
    }
}

/// What tells an item from the others of its block. A macro call has only its text.
fn names_of(chunk: &Chunk) -> Vec<String> {
    match header::read(chunk) {
        Header::Imports(imports) => {
            let is_unnamed = |name: &str| name == "*" || name == "_";
            imports
                .into_iter()
                .map(|it| {
                    if is_unnamed(&it.name) {
                        it.path.join("::")
                    } else {
                        it.name
                    }
                })
                .collect()
        }
        Header::Leaf {
            kind: ItemKind::MacroCall | ItemKind::Unreadable,
            ..
        } => vec![normal(&chunk.tokens).join(" ")],
        Header::Leaf { name, .. } => vec![name],
        Header::Module { name } => vec![format!("mod {name}")],
        Header::Impl { .. } => vec![normal(header::split_off_body(&chunk.tokens).0).join(" ")],
    }
}

fn body_of(module: &Chunk) -> Vec<TokenTree> {
    header::split_off_body(&module.tokens)
        .1
        .map(inside)
        .unwrap_or_default()
}

/// The range, with the lines of comment right above it.
fn with_comments(source: &str, range: &Range<usize>) -> Range<usize> {
    let mut start = source[..range.start].trim_end_matches([' ', '\t']).len();
    while let Some(line) = source[..start].split_inclusive('\n').next_back()
        && line.trim_start().starts_with("//")
        && !line.trim_start().starts_with("//!")
    {
        start -= line.len();
    }
    start..range.end
}

/// The source without the tests that `dropped` names. A macro call goes if it names one of those, and
/// none of `kept`.
pub fn without_tests(source: &str, dropped: &[&str], kept: &[&str]) -> String {
    let mut items = outline::read(source).items;
    let mentions = |item: &Item, names: &[&str]| names.iter().any(|it| item.words.contains(*it));
    items.retain(|it| match it.kind {
        ItemKind::Test => dropped.contains(&it.name.as_str()) && !kept.contains(&it.name.as_str()),
        ItemKind::MacroCall => mentions(it, dropped) && !mentions(it, kept),
        _ => false,
    });
    items.sort_by_key(|it| it.range.start);
    let (mut rest, mut from) = (String::new(), 0);
    // A test within a macro call may have gone with that.
    for range in items.iter().map(|it| with_comments(source, &it.range)) {
        rest += source.get(from..range.start).unwrap_or_default().trim_end();
        from = from.max(range.end);
    }
    (rest + &source[from..]).trim_start().into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const OLD: &str = "use a::b;\nfn code() { 1 }\n#[cfg(test)]\nmod tests {\n    use c::{d};\n    #[test]\n    fn old() { 1 }\n}\n";

    #[test]
    fn only_new_test_code_is_carried_over() {
        let new = OLD
            .replace("{ 1 }", "{ 2 }")
            .replace("fn code", "fn more() {}\nfn code")
            .replace("{d};", "{d, e as f};\n    // Why.\n    #[test]\n    fn fails() {}\n    #[test]\n    fn passes() {}\n    case!(passes_too);");
        let mut additions = TestAdditions::between(OLD, &new, false);
        additions.drop_tests(&["passes", "passes_too"], &["fails"]);
        let added = "\n    use c::e as f;\n\n    // Why.\n    #[test]\n    fn fails() {}\n}\n";
        assert_eq!(
            additions.added_to(OLD),
            format!("{}{added}", OLD.strip_suffix("}\n").unwrap())
        );
        assert_eq!(
            additions.added_to(""),
            format!("\n#[cfg(test)]\nmod tests {{{added}")
        );
    }

    proptest! {
        #![proptest_config(crate::util::seeded::config())]

        #[test]
        fn no_line_of_the_old_file_is_lost(new in "(#\\[test\\] |mod tests |fn [a-c]é?\\(\\) |use [a-e]::[a-e];|m!\\(a\\);|[{}]|\\{\\}|// c\r?\n|\n){0,14}") {
            let mut additions = TestAdditions::between(OLD, &new, true);
            additions.drop_tests(&["a"], &["b"]);
            let result = additions.added_to(OLD);
            let mut lines = result.lines();
            prop_assert!(OLD.lines().all(|old| lines.any(|it| it == old)));
        }
    }
}
