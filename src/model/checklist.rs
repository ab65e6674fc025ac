//! The boxes of a Markdown checklist.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser};
use regex::{Captures, Regex};

/// The text of the box that an agent ticks to say it is done. That box is no piece of work.
pub const COMPLETE: &str = "TASK_COMPLETE";

/// A box as people type it, such as `- []`, `-[ ]`, `* [x ]` or `[~]`. A link is none.
static LOOSE_BOX: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^([ \t>]*)([-*+]|\d+[.)])?[ \t]*\[([ \t]*[xX✓✔~?/_.-]?[ \t]*)\][ \t]*([^(\[:\s].*|[ \t][(\[:].*)$").expect("the pattern is valid")
});

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub text: String,
    pub line: usize,
    pub ticked: bool,
}

/// Boxes in code blocks and comments are only examples, and are left out.
pub fn entries(markdown: &str) -> Vec<Entry> {
    // Text that was pasted from a web page has no-break spaces, which would hide a box.
    let markdown = markdown.replace('\u{a0}', " ");
    let markdown = LOOSE_BOX.replace_all(&markdown, |it: &Captures| {
        let mark = if it[3].contains(['x', 'X', '✓', '✔']) {
            'x'
        } else {
            ' '
        };
        format!(
            "{}{} [{mark}] {}",
            &it[1],
            it.get(2).map_or("-", |it| it.as_str()),
            &it[4]
        )
    });
    let mut entries = Vec::new();
    let mut line = 1;
    let mut counted_up_to = 0;
    for (event, range) in Parser::new_ext(&markdown, Options::ENABLE_TASKLISTS).into_offset_iter() {
        let Event::TaskListMarker(ticked) = event else {
            continue;
        };
        line += markdown[counted_up_to..range.start].matches('\n').count();
        counted_up_to = range.start;
        let rest_of_line = markdown[range.end..].lines().next().unwrap_or_default();
        let text = rest_of_line
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        entries.push(Entry { text, line, ticked });
    }
    entries
}

pub fn open_items(markdown: &str) -> Vec<Entry> {
    let mut open = entries(markdown);
    open.retain(Entry::is_open);
    open
}

impl Entry {
    fn is_open(&self) -> bool {
        !self.ticked && self.text != COMPLETE
    }
}

#[derive(Default)]
pub struct OpenItems {
    pub blocked: Vec<BlockedItem>,
    pub others: Vec<String>,
}

/// An item that is left to a person, with the agent's reason.
pub struct BlockedItem {
    pub item: String,
    pub why: String,
}

/// Parts the open items. `blocked` has the text that each of those had then, and the reason.
pub fn set_aside<'a>(
    markdown: &str,
    blocked: impl Iterator<Item = (&'a str, &'a str)>,
) -> OpenItems {
    let mut rest = entries(markdown);
    let mut items = OpenItems::default();
    for (text, why) in blocked {
        let same = |entry: &Entry| entry.text == text;
        let open = rest.iter().position(|entry| same(entry) && !entry.ticked);
        let annotated = rest.iter().position(|entry| entry.text.starts_with(text));
        if let Some(position) = open.or(rest.iter().position(same)).or(annotated) {
            let entry = rest.remove(position);
            let why = why.strip_prefix(&format!("{text}:")).unwrap_or(why).trim();
            if !entry.ticked {
                items.blocked.push(BlockedItem {
                    item: entry.text,
                    why: why.into(),
                });
            }
        }
    }
    rest.retain(Entry::is_open);
    items.others = rest.into_iter().map(|entry| entry.text).collect();
    items
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_counts_however_it_is_typed() {
        let open = [
            "- [] a", "-[ ] a", "-[]a", "* [  ] a", "1.[ ] a", "[ ] a", "- [~] a", "> - [] a",
            "- [] (a)",
        ];
        let closed = [
            "-[x] a",
            "- [ X] a",
            "- [x](link)",
            "- [1] a",
            "```\n- [] a\n```",
            "<!--\n- [] a\n-->",
        ];
        for (texts, count) in [(&open[..], 1), (&closed, 0)] {
            for text in texts {
                assert_eq!(open_items(&format!("{text}\r\n")).len(), count, "{text}");
            }
        }
    }

    #[test]
    fn a_blocked_item_is_followed_through_a_note_and_never_mistaken_for_a_longer_one() {
        let others = |markdown| set_aside(markdown, [("Add parser", "why")].into_iter()).others;
        let tests = ["Add parser tests"];
        assert_eq!(
            others("- [ ] Add parser (stuck)\n- [ ] Add parser tests"),
            tests
        );
        assert_eq!(others("- [x] Add parser\n- [ ] Add parser tests"), tests);
        assert_eq!(others("- [ ] Add parser tests\n- [ ] Add parser"), tests);
    }

    #[test]
    fn every_kind_of_list_counts_and_code_does_not() {
        let lists = "- [\u{a0}] one\n  * [X] two\n\n1. [ ] three\n\n";
        let examples = "```\n- [ ] no\n```\n<!--\n- [ ] no\n-->\n";
        let found = entries(&format!("{lists}{examples}"));
        let found: Vec<_> = found
            .iter()
            .map(|entry| (entry.text.as_str(), entry.line, entry.ticked))
            .collect();
        assert_eq!(
            found,
            [("one", 1, false), ("two", 2, true), ("three", 4, false)]
        );
    }
}
