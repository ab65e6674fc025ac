//! Finds the code blocks that rustdoc would run.

use std::collections::BTreeSet;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::fingerprint::{fingerprint_of, hash};
use crate::model::outline::Doctest;
use crate::util::text;

/// Any other word at the opening fence names a language that is not Rust, unless one of these
/// comes first.
const FLAGS: [&str; 6] = [
    "rust",
    "no_run",
    "should_panic",
    "compile_fail",
    "test_harness",
    "standalone_crate",
];
const FLAG_PREFIXES: [&str; 3] = ["edition", "ignore-", "E0"];

/// One line of a doc comment.
pub struct DocLine {
    /// Its line in the file.
    number: usize,
    text: String,
}

/// Splits the text of one `doc` attribute, which has several lines if it is a block comment.
pub fn comment_lines(text: &str, first_line: usize) -> Vec<DocLine> {
    // A block comment may have a column of stars, which is not part of its text.
    let has_stars = text.contains('\n')
        && text
            .lines()
            .skip(1)
            .map(str::trim)
            .all(|line| line.is_empty() || line.starts_with('*'));
    let mut lines = Vec::new();
    for (number, mut line) in (first_line..).zip(text.split('\n')) {
        if has_stars && let Some(rest) = line.trim_start().strip_prefix('*') {
            line = rest;
        }
        lines.push(DocLine {
            number,
            text: line.to_owned(),
        });
    }
    lines
}

/// The doctests in the doc comment of `item`.
pub fn in_comment(item: &str, lines: &[DocLine]) -> Vec<Doctest> {
    let margin = lines
        .iter()
        .filter(|line| !line.text.trim().is_empty())
        .map(|line| indentation(&line.text))
        .min()
        .unwrap_or(0);
    let mut markdown = String::new();
    for line in lines {
        markdown.push_str(line.text.get(margin..).unwrap_or_default());
        markdown.push('\n');
    }
    let mut doctests = in_markdown(item, &markdown);
    for doctest in &mut doctests {
        doctest.line = lines.get(doctest.line - 1).map_or(0, |line| line.number);
    }
    doctests
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

pub fn in_markdown(item: &str, markdown: &str) -> Vec<Doctest> {
    // Most comments have no code block, and need not be parsed.
    const OPENINGS: [&str; 4] = ["```", "~~~", "    ", "\t"];
    if !OPENINGS.iter().any(|opening| markdown.contains(opening)) {
        return Vec::new();
    }
    let mut doctests = Vec::new();
    let mut open_block = None;
    for (event, range) in Parser::new_ext(markdown, Options::ENABLE_FOOTNOTES).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                let info = match kind {
                    CodeBlockKind::Fenced(info) => info.to_string(),
                    CodeBlockKind::Indented => String::new(),
                };
                let line = 1 + markdown[..range.start].matches('\n').count();
                open_block = Some(CodeBlock {
                    info,
                    code: String::new(),
                    line,
                });
            }
            Event::Text(text) => {
                if let Some(block) = &mut open_block {
                    block.code.push_str(&text);
                }
            }
            Event::End(TagEnd::CodeBlock) => {
                if let Some(block) = open_block.take() {
                    doctests.extend(block.into_doctest(item));
                }
            }
            _ => {}
        }
    }
    doctests
}

struct CodeBlock {
    /// What follows the opening fence.
    info: String,
    code: String,
    line: usize,
}

impl CodeBlock {
    /// Returns `None` if rustdoc would not even compile the block.
    fn into_doctest(self, item: &str) -> Option<Doctest> {
        // Braces hold a class for the rendered page, as in `{.example}`.
        let mut in_order = Vec::from_iter(self.info.split([',', ' ', '\t']));
        in_order.retain(|flag| !flag.is_empty() && !flag.contains(['{', '}']));
        let mut flags = BTreeSet::from_iter(in_order.iter().copied());
        let is_rust =
            flags.contains("rust") || in_order.first().is_none_or(|flag| is_rustdoc_flag(flag));
        if !is_rust || flags.contains("ignore") {
            return None;
        }
        flags.remove("rust");
        // This flag stays outside the fingerprint, since dropping it makes the test stronger.
        let no_run = flags.remove("no_run");

        let compiled: Vec<&str> = self.code.lines().map(without_hiding_mark).collect();
        let code = compiled.join("\n");
        let words = self.code.split(|c: char| !c.is_alphanumeric() && c != '_');
        Some(Doctest {
            item: item.into(),
            line: self.line,
            fingerprint: hash((&flags, fingerprint_of(&code))),
            no_run,
            flags: flags.into_iter().map(String::from).collect(),
            code,
            block: text::fenced(&self.info, &self.code),
            words: words.map(String::from).collect(),
        })
    }
}

fn is_rustdoc_flag(flag: &str) -> bool {
    FLAGS.contains(&flag) || FLAG_PREFIXES.iter().any(|prefix| flag.starts_with(prefix))
}

/// A line that starts with `#` is hidden from readers, but compiled like any other.
fn without_hiding_mark(line: &str) -> &str {
    match line.trim_start() {
        "#" => "",
        line => line.strip_prefix("# ").unwrap_or(line),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn an_unknown_tag_hides_no_block_that_rustdoc_runs() {
        let is_doctest = |info| !in_markdown("", &format!("```{info}\nf();\n```")).is_empty();
        for info in ["", "should_panic,odd", "odd,rust", "{.example}"] {
            assert!(is_doctest(info), "{info}");
        }
        for info in ["text", "sh,no_run", "rust,ignore"] {
            assert!(!is_doctest(info), "{info}");
        }
    }

    proptest! {
        #![proptest_config(crate::util::seeded::config())]

        #[test]
        fn a_doctest_stands_on_a_line_of_its_comment(
            text in "(```|~~~|\n|\r|\r\n|\t|    | \\* |> |- |# |é|\u{a0}|rust|,|\\{|\\[\\^a\\]: ){0,24}"
        ) {
            let lines = comment_lines(&text, 7);
            for doctest in in_comment("f", &lines) {
                prop_assert!((7..7 + lines.len()).contains(&doctest.line));
            }
        }
    }
}
