//! Finds the things that rules count, at any depth of an item: `unsafe`, lint levels, doc comments and more.

use proc_macro2::{Delimiter, Group, TokenTree};

use super::chunks::{attribute, attribute_parts, group, inside, is_punct, is_word};
use super::doctests::{self, Doctest};
use super::tokens::{hash, normal, string_value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MarkKind {
    Unsafe,
    /// `allow` or `expect` of a lint, or a way to hide code from a linter.
    Silence,
    /// `warn`, `deny` or `forbid` of a lint.
    Demand,
    /// Code that differs under `cfg(test)`.
    TestBranch,
    /// A call of `exit` whose status may be 0.
    Exit,
    /// Prints a line in libtest's format.
    ResultLine,
}

#[derive(Clone, Debug)]
pub struct Mark {
    pub kind: MarkKind,
    /// For a lint, its name.
    pub detail: String,
    pub item: String,
    /// A hash of the code that it applies to, which stays when the item is renamed.
    pub body: u64,
    pub line: usize,
    pub test_only: bool,
}

#[derive(Debug, Default)]
pub struct Findings {
    pub marks: Vec<Mark>,
    pub doctests: Vec<Doctest>,
    /// Files named by `#[doc = include_str!(…)]`.
    pub included_docs: Vec<String>,
}

/// Looks through one item.
pub struct Finder<'a> {
    pub found: &'a mut Findings,
    pub item: &'a str,
    pub fingerprint: u64,
    pub test_only: bool,
}

pub fn mentions(tokens: &[TokenTree], word: &str) -> bool {
    tokens.iter().any(|token| match token {
        TokenTree::Group(group) => mentions(&inside(group), word),
        _ => is_word(Some(token), word),
    })
}

fn mentions_test(tokens: &[TokenTree]) -> bool {
    mentions(tokens, "test") || mentions(tokens, "doctest")
}

pub fn strings(tokens: &[TokenTree]) -> Vec<String> {
    let each = tokens.iter().flat_map(|token| match token {
        TokenTree::Group(group) => strings(&inside(group)),
        TokenTree::Literal(literal) => string_value(literal).into_iter().collect(),
        _ => Vec::new(),
    });
    each.collect()
}

impl Finder<'_> {
    fn mark(&mut self, kind: MarkKind, detail: &str, body: u64, line: usize) {
        self.found.marks.push(Mark {
            kind,
            detail: detail.into(),
            item: self.item.into(),
            body,
            line,
            test_only: self.test_only,
        });
    }

    /// `on_item` is false for attributes further in, such as on a statement or a field.
    pub fn attributes(&mut self, attributes: &[Group], on_item: bool) {
        let mut comment = Vec::new();
        for content in attributes {
            let (name, arguments) = attribute_parts(content);
            let line = content.span().start().line;
            if let ("doc", [_, TokenTree::Literal(text)]) = (&*name, &arguments[..]) {
                let text = string_value(text).unwrap_or_default();
                let starred = text.contains('\n')
                    && text
                        .lines()
                        .skip(1)
                        .all(|part| part.trim().is_empty() || part.trim_start().starts_with('*'));
                let bare = |part: &str| {
                    if starred {
                        part.trim_start().strip_prefix('*').unwrap_or(part)
                    } else {
                        part
                    }
                    .to_owned()
                };
                comment.extend(
                    text.split('\n')
                        .enumerate()
                        .map(|(offset, part)| (line + offset, bare(part))),
                );
                continue;
            }
            if mentions(&arguments, "include_str")
                && mentions(&inside(content), "doc")
                && !self.test_only
            {
                self.found.included_docs.extend(strings(&arguments));
            }
            let branches = match &*name {
                "cfg" => !on_item || mentions(&arguments, "not"),
                "cfg_attr" => mentions(&arguments, "path") || mentions(&arguments, "cfg"),
                _ => false,
            };
            if branches && mentions_test(&arguments) {
                self.mark(MarkKind::TestBranch, "", self.fingerprint, line);
            }
            self.lint_levels(&inside(content), line);
        }
        if !self.test_only {
            self.found
                .doctests
                .extend(doctests::in_comment(self.item, &comment));
        }
    }

    fn lint_levels(&mut self, tokens: &[TokenTree], line: usize) {
        if is_word(tokens.first(), "rustfmt") || is_word(tokens.first(), "rustfmt_skip") {
            self.mark(MarkKind::Silence, "rustfmt::skip", self.fingerprint, line);
        }
        if is_word(tokens.first(), "clippy") && mentions(tokens, "msrv") {
            self.mark(MarkKind::Silence, "clippy::msrv", self.fingerprint, line);
        }
        let Some(arguments) = group(tokens.get(1), Delimiter::Parenthesis).map(inside) else {
            return;
        };
        let parts = arguments.split(|token| is_punct(Some(token), ','));
        let kind = match &*tokens[0].to_string() {
            "allow" | "expect" => MarkKind::Silence,
            "warn" | "deny" | "forbid" => MarkKind::Demand,
            "cfg_attr" => return parts.skip(1).for_each(|part| self.lint_levels(part, line)),
            "unsafe" => return self.mark(MarkKind::Unsafe, "", self.fingerprint, line),
            "cfg" if mentions(&arguments, "clippy") => {
                return self.mark(MarkKind::Silence, "cfg(clippy)", self.fingerprint, line);
            }
            "cfg" if mentions(&arguments, "doc") && mentions(&arguments, "not") => {
                return self.mark(MarkKind::Silence, "rustdoc::all", self.fingerprint, line);
            }
            "doc" if mentions(&arguments, "hidden") => {
                return self.mark(MarkKind::Silence, "doc(hidden)", self.fingerprint, line);
            }
            _ => return,
        };
        for lint in parts.filter(|part| !part.is_empty() && !is_word(part.first(), "reason")) {
            self.mark(
                kind,
                &lint.iter().map(ToString::to_string).collect::<String>(),
                self.fingerprint,
                line,
            );
        }
    }

    pub fn code(&mut self, tokens: &[TokenTree]) {
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            let mut attributes = Vec::new();
            while let Some((content, length)) = attribute(&tokens[at..]) {
                attributes.push(content.clone());
                at += length;
            }
            if !attributes.is_empty() {
                // A macro may expand to a test module.
                let on_item = is_word(tokens.get(at), "mod")
                    || attributes
                        .iter()
                        .any(|content| attribute_parts(content).0 == "test");
                self.attributes(&attributes, on_item);
                continue;
            }
            at += 1;
            match token {
                TokenTree::Group(group) => self.code(&inside(group)),
                TokenTree::Ident(word) => {
                    self.word(&word.to_string(), &tokens[..at - 1], &tokens[at..], || {
                        word.span().start().line
                    })
                }
                _ => {}
            }
        }
    }

    fn word(
        &mut self,
        word: &str,
        before: &[TokenTree],
        after: &[TokenTree],
        line: impl Fn() -> usize,
    ) {
        let arguments = || {
            group(
                after.get(usize::from(is_punct(after.first(), '!'))),
                Delimiter::Parenthesis,
            )
            .map(inside)
            .unwrap_or_default()
        };
        match word {
            "unsafe" => {
                let end = after
                    .iter()
                    .position(|token| group(Some(token), Delimiter::Brace).is_some())
                    .map_or(after.len(), |at| at + 1);
                self.mark(MarkKind::Unsafe, "", hash(normal(&after[..end])), line());
            }
            "cfg" if is_punct(after.first(), '!') && mentions_test(&arguments()) => {
                self.mark(MarkKind::TestBranch, "", self.fingerprint, line())
            }
            "cfg_select" if is_punct(after.first(), '!') && selects_on_test(after.get(1)) => {
                self.mark(MarkKind::TestBranch, "", self.fingerprint, line())
            }
            "exit" | "_exit" if may_exit_with_zero(before, after) => {
                self.mark(MarkKind::Exit, "", self.fingerprint, line())
            }
            "print" | "println" | "eprint" | "eprintln" | "write" | "writeln" | "write_all" => {
                let is_result = |line: &str| {
                    line.starts_with("test result: ok")
                        || line.starts_with("test ") && line.ends_with("... ok")
                };
                if strings(&arguments())
                    .iter()
                    .any(|text| text.lines().any(is_result))
                {
                    self.mark(MarkKind::ResultLine, "", self.fingerprint, line());
                }
            }
            _ => {}
        }
    }
}

/// Whether an arm of `cfg_select!` has `test` in its condition.
fn selects_on_test(arms: Option<&TokenTree>) -> bool {
    let Some(TokenTree::Group(arms)) = arms else {
        return false;
    };
    let outside_blocks = inside(arms)
        .into_iter()
        .filter(|token| group(Some(token), Delimiter::Brace).is_none());
    mentions_test(&outside_blocks.collect::<Vec<_>>())
}

/// Judges the word `exit` by the tokens around it.
fn may_exit_with_zero(before: &[TokenTree], after: &[TokenTree]) -> bool {
    let qualifier = match before {
        [.., TokenTree::Ident(name), _, colon] if is_punct(Some(colon), ':') => name.to_string(),
        _ => String::new(),
    };
    let is_method = is_punct(before.last(), '.') || qualifier.starts_with(char::is_uppercase);
    if is_method || is_word(before.last(), "fn") {
        return false;
    }
    let Some(arguments) = group(after.first(), Delimiter::Parenthesis).map(inside) else {
        // Under another name, or as a value, its status cannot be seen.
        let mut statement = before
            .iter()
            .rev()
            .take_while(|token| !is_punct(Some(token), ';'));
        let is_import = statement.any(|token| is_word(Some(token), "use"));
        return qualifier == "process" && (!is_import || is_word(after.first(), "as"));
    };
    match &arguments[..] {
        [] => false,
        [TokenTree::Literal(status)] | [TokenTree::Punct(_), TokenTree::Literal(status)] => {
            let syn::Lit::Int(status) = syn::Lit::new(status.clone()) else {
                return false;
            };
            !status
                .base10_parse::<i64>()
                .is_ok_and(|status| status % 256 != 0)
        }
        _ => true,
    }
}
