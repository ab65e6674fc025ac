//! Finds the marks and the doctests of an item, at any depth within it.

use proc_macro2::{Ident, TokenTree};

use super::attribute::Attribute;
use super::doctests::{self, DocLine};
use super::exit::may_exit_with_zero;
use super::fingerprint::hash;
use super::normal::normal;
use super::surroundings::Surroundings;
use super::token::{Token, inside, mentions, split_at_commas, string_value, strings};
use crate::model::outline::{Fingerprint, Mark, MarkKind, Outline};

/// Looks through one item, and adds what it finds to the outline.
pub struct MarkFinder<'a> {
    outline: &'a mut Outline,
    item: &'a str,
    code: Fingerprint,
    test_only: bool,
    /// Whether we are past the keywords of an `unsafe fn`, and not yet past its body.
    is_in_unsafe_fn: bool,
}

/// What an attribute stands on.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    Item,
    /// A statement, a field or the like.
    WithinItem,
}

impl<'a> MarkFinder<'a> {
    pub fn new(
        outline: &'a mut Outline,
        item: &'a str,
        code: Fingerprint,
        around: &Surroundings,
    ) -> MarkFinder<'a> {
        MarkFinder {
            outline,
            item,
            code,
            test_only: around.test_only,
            is_in_unsafe_fn: false,
        }
    }

    pub fn item_attributes(&mut self, attributes: &[Attribute]) {
        self.attributes(attributes, Position::Item);
    }

    pub fn code(&mut self, tokens: &[TokenTree]) {
        let was_in_unsafe_fn = self.is_in_unsafe_fn;
        let mut position = 0;
        while let Some(token) = tokens.get(position) {
            let mut attributes = Vec::new();
            while let Some(attribute) = Attribute::at_start_of(&tokens[position..]) {
                position += attribute.token_count();
                attributes.push(attribute);
            }
            if !attributes.is_empty() {
                self.attributes(&attributes, position_of(&attributes, tokens.get(position)));
                continue;
            }
            match token {
                TokenTree::Group(group) => self.code(&inside(group)),
                TokenTree::Ident(word) => {
                    self.word(word, &tokens[..position], &tokens[position + 1..])
                }
                TokenTree::Punct(_) | TokenTree::Literal(_) => {}
            }
            if token.is_braces() || token.is_punct(';') {
                self.is_in_unsafe_fn = was_in_unsafe_fn;
            }
            position += 1;
        }
        self.is_in_unsafe_fn = was_in_unsafe_fn;
    }

    fn attributes(&mut self, attributes: &[Attribute], position: Position) {
        let mut comment = Vec::new();
        for attribute in attributes {
            if let Some(lines) = doc_lines(attribute) {
                comment.extend(lines);
                continue;
            }
            let includes_docs = mentions(&attribute.arguments, "include_str")
                && mentions(&attribute.content, "doc");
            if includes_docs && !self.test_only {
                self.outline
                    .included_docs
                    .extend(strings(&attribute.arguments));
            }
            if differs_under_test(attribute, position) {
                self.mark(MarkKind::TestBranch, attribute.line());
            }
            self.lint_attribute(&attribute.content, attribute.line());
        }
        // rustdoc does not see code that exists only for tests.
        if !self.test_only {
            self.outline
                .doctests
                .extend(doctests::in_comment(self.item, &comment));
        }
    }

    /// Marks the attributes that set a lint's level or hide code from a tool. `content` is what
    /// stands between an attribute's brackets.
    fn lint_attribute(&mut self, content: &[TokenTree], line: usize) {
        let Some(name) = content.first().map(ToString::to_string) else {
            return;
        };
        if name == "rustfmt" || name == "rustfmt_skip" {
            self.mark_lint(MarkKind::LintSilenced, "rustfmt::skip", line);
        }
        if name == "clippy" && mentions(content, "msrv") {
            self.mark_lint(MarkKind::LintSilenced, "clippy::msrv", line);
        }
        if let Some(attribute) = hides_from_a_measure(&name, content) {
            self.mark_lint(MarkKind::Unmeasured, attribute, line);
        }
        let Some(arguments) = content.get(1).in_parentheses() else {
            return;
        };
        match name.as_str() {
            "allow" | "expect" => self.mark_each_lint(MarkKind::LintSilenced, &arguments, line),
            "warn" => self.mark_each_lint(MarkKind::LintDemanded, &arguments, line),
            "deny" | "forbid" => {
                self.mark_each_lint(MarkKind::LintDenied, &arguments, line);
                self.mark_each_lint(MarkKind::LintDemanded, &arguments, line);
            }
            "cfg_attr" => {
                for nested in split_at_commas(&arguments).skip(1) {
                    self.lint_attribute(nested, line);
                }
            }
            "cfg" if mentions(&arguments, "clippy") => {
                self.mark_lint(MarkKind::LintSilenced, "cfg(clippy)", line);
            }
            "cfg" if mentions(&arguments, "doc") && mentions(&arguments, "not") => {
                self.mark_lint(MarkKind::LintSilenced, "rustdoc::all", line);
            }
            "doc" if mentions(&arguments, "hidden") => {
                self.mark_lint(MarkKind::LintSilenced, "doc(hidden)", line);
            }
            _ => {}
        }
    }

    fn word(&mut self, word: &Ident, before: &[TokenTree], after: &[TokenTree]) {
        let is_macro = after.first().is_punct('!');
        let kind = match word.to_string().as_str() {
            // Edition 2024 wants the keyword in these places, where it allows nothing new.
            "unsafe" if self.is_in_unsafe_fn || opens_plain_extern_block(after) => return,
            "unsafe" => {
                self.is_in_unsafe_fn = declares_function(after);
                // The mark is tied to the unsafe code alone, so that it can move to another item.
                let code = hash(normal(through_first_block(after)));
                self.push(MarkKind::Unsafe, "", code, word.span().start().line);
                return;
            }
            "cfg" if is_macro && mentions_test(&call_arguments(after)) => MarkKind::TestBranch,
            "cfg_select" if is_macro && selects_on_test(after.get(1)) => MarkKind::TestBranch,
            "exit" | "_exit" if may_exit_with_zero(before, after) => MarkKind::Exit,
            "print" | "println" | "eprint" | "eprintln" | "write" | "writeln" | "write_all"
                if has_result_line(&call_arguments(after)) =>
            {
                MarkKind::ResultLine
            }
            _ => return,
        };
        self.mark(kind, word.span().start().line);
    }

    fn mark_each_lint(&mut self, kind: MarkKind, arguments: &[TokenTree], line: usize) {
        for lint in split_at_commas(arguments) {
            if !lint.is_empty() && !lint[0].is_word("reason") {
                let name: String = lint.iter().map(ToString::to_string).collect();
                self.mark_lint(kind, &name, line);
            }
        }
    }

    fn mark_lint(&mut self, kind: MarkKind, lint: &str, line: usize) {
        self.push(kind, lint, self.code, line);
    }

    fn mark(&mut self, kind: MarkKind, line: usize) {
        self.push(kind, "", self.code, line);
    }

    fn push(&mut self, kind: MarkKind, lint: &str, code: Fingerprint, line: usize) {
        self.outline.marks.push(Mark {
            kind,
            lint: lint.into(),
            item: self.item.into(),
            code,
            line,
            test_only: self.test_only,
        });
    }
}

/// The usual spelling of the attribute, if it keeps code from a tool for coverage or mutation.
fn hides_from_a_measure(name: &str, content: &[TokenTree]) -> Option<&'static str> {
    const COVERAGE_FLAGS: [&str; 4] = [
        "coverage",
        "coverage_nightly",
        "tarpaulin",
        "tarpaulin_include",
    ];
    match name {
        "mutants" => Some("mutants::skip"),
        "coverage" if mentions(content, "off") => Some("coverage(off)"),
        "no_coverage" | "tarpaulin" => Some("coverage(off)"),
        "cfg" if COVERAGE_FLAGS.iter().any(|flag| mentions(content, flag)) => Some("cfg(coverage)"),
        _ => None,
    }
}

/// Within a macro, attributes may stand on a whole test or module that it expands to.
fn position_of(attributes: &[Attribute], next: Option<&TokenTree>) -> Position {
    if next.is_word("mod") || attributes.iter().any(|attribute| attribute.name == "test") {
        Position::Item
    } else {
        Position::WithinItem
    }
}

/// The lines of a doc comment, or `None` for any other attribute.
fn doc_lines(attribute: &Attribute) -> Option<Vec<DocLine>> {
    match attribute.arguments.as_slice() {
        [_equals, TokenTree::Literal(text)] if attribute.name == "doc" => {
            let text = string_value(text).unwrap_or_default();
            Some(doctests::comment_lines(&text, attribute.line()))
        }
        _ => None,
    }
}

/// `#[cfg(test)]` on a whole item only adds test code. Anywhere else, or negated, it makes the
/// code under test differ from the code that ships.
fn differs_under_test(attribute: &Attribute, position: Position) -> bool {
    let arguments = &attribute.arguments;
    let changes_code = match attribute.name.as_str() {
        "cfg" => position == Position::WithinItem || mentions(arguments, "not"),
        "cfg_attr" => mentions(arguments, "path") || mentions(arguments, "cfg"),
        _ => false,
    };
    changes_code && mentions_test(arguments)
}

fn mentions_test(tokens: &[TokenTree]) -> bool {
    mentions(tokens, "test") || mentions(tokens, "doctest")
}

/// Whether an arm of `cfg_select!` has `test` in its condition.
fn selects_on_test(arms: Option<&TokenTree>) -> bool {
    let Some(TokenTree::Group(arms)) = arms else {
        return false;
    };
    let mut conditions = inside(arms);
    conditions.retain(|token| !token.is_braces());
    mentions_test(&conditions)
}

/// The arguments of a function or a macro, given the tokens after its name.
fn call_arguments(after: &[TokenTree]) -> Vec<TokenTree> {
    let parentheses = if after.first().is_punct('!') {
        after.get(1)
    } else {
        after.first()
    };
    parentheses.in_parentheses().unwrap_or_default()
}

/// Whether these tokens, which follow `unsafe`, go on as in `extern "C" fn name`.
fn declares_function(after: &[TokenTree]) -> bool {
    let mut start = after.windows(2).take(3);
    start.any(|pair| pair[0].is_word("fn") && matches!(pair[1], TokenTree::Ident(_)))
        && !after.first().is_braces()
}

/// Whether they go on as in `extern "C" { … }`, with nothing in it declared `safe`.
fn opens_plain_extern_block(after: &[TokenTree]) -> bool {
    let block = through_first_block(after);
    after.first().is_word("extern") && block.len() <= 3 && !mentions(block, "safe")
}

fn through_first_block(tokens: &[TokenTree]) -> &[TokenTree] {
    match tokens.iter().position(|token| token.is_braces()) {
        Some(block) => &tokens[..=block],
        None => tokens,
    }
}

/// Whether a string among the tokens holds a line that libtest would print for a pass.
fn has_result_line(tokens: &[TokenTree]) -> bool {
    strings(tokens)
        .iter()
        .flat_map(|text| text.lines())
        .any(|line| {
            line.starts_with("test result: ok")
                || (line.starts_with("test ") && line.ends_with("... ok"))
        })
}
