//! The code blocks that rustdoc would run.

use std::collections::BTreeSet;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::tokens::{fingerprint_of, hash};

const FLAGS: [&str; 6] = [
    "rust",
    "no_run",
    "should_panic",
    "compile_fail",
    "test_harness",
    "standalone_crate",
];

#[derive(Clone, Debug)]
pub struct Doctest {
    /// The item that it documents, or nothing for a module.
    pub item: String,
    pub line: usize,
    pub fingerprint: u64,
    /// It is compiled and not run.
    pub no_run: bool,
    /// The block as Markdown, fences included.
    pub block: String,
    pub words: BTreeSet<String>,
}

/// `lines` are those of one doc comment, each with its line in the file.
pub fn in_comment(item: &str, lines: &[(usize, String)]) -> Vec<Doctest> {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = lines
        .iter()
        .filter(|(_, line)| !line.trim().is_empty())
        .map(|(_, line)| indent(line))
        .min()
        .unwrap_or(0);
    let markdown: String = lines
        .iter()
        .flat_map(|(_, line)| [line.get(margin..).unwrap_or_default(), "\n"])
        .collect();
    let mut found = in_markdown(item, &markdown);
    for doctest in &mut found {
        doctest.line = lines.get(doctest.line - 1).map_or(0, |(line, _)| *line);
    }
    found
}

pub fn in_markdown(item: &str, markdown: &str) -> Vec<Doctest> {
    let (mut found, mut open) = (Vec::new(), None::<(String, String)>);
    if !["```", "~~~", "    ", "\t"]
        .iter()
        .any(|opening| markdown.contains(opening))
    {
        return found;
    }
    for (event, range) in
        Parser::new_ext(markdown, pulldown_cmark::Options::ENABLE_FOOTNOTES).into_offset_iter()
    {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), _) => {
                open = Some((info.to_string(), String::new()))
            }
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)), _) => {
                open = Some(Default::default())
            }
            (Event::Text(text), Some((_, code))) => code.push_str(&text),
            (Event::End(TagEnd::CodeBlock), Some((info, code))) => {
                found.extend(doctest(
                    item,
                    info,
                    code,
                    1 + markdown[..range.start].matches('\n').count(),
                ));
                open = None;
            }
            _ => {}
        }
    }
    found
}

fn doctest(item: &str, info: &str, code: &str, line: usize) -> Option<Doctest> {
    let mut flags: BTreeSet<_> = info
        .split([',', ' ', '\t'])
        .filter(|flag| !flag.is_empty())
        .collect();
    let is_known = |flag: &&str| {
        FLAGS.contains(flag)
            || ["edition", "ignore-", "E0"]
                .iter()
                .any(|start| flag.starts_with(start))
    };
    if flags.contains("ignore") || !(flags.contains("rust") || flags.iter().all(is_known)) {
        return None;
    }
    flags.remove("rust");
    let no_run = flags.remove("no_run");
    let shown: Vec<_> = code
        .lines()
        .map(str::trim_start)
        .map(|line| {
            if line == "#" {
                ""
            } else {
                line.strip_prefix("# ").unwrap_or(line)
            }
        })
        .collect();
    let words = code
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .map(String::from)
        .collect();
    let fingerprint = hash((flags, fingerprint_of(&shown.join("\n"))));
    Some(Doctest {
        item: item.into(),
        line,
        fingerprint,
        no_run,
        block: crate::text::fenced(info, code),
        words,
    })
}
