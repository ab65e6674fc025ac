//! The boxes of a Markdown checklist.

use pulldown_cmark::{Event, Options, Parser};

/// The text of the box that an agent ticks to say it is done. That box is no piece of work.
pub const COMPLETE: &str = "TASK_COMPLETE";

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
    open.retain(|entry| !entry.ticked && entry.text != COMPLETE);
    open
}

#[cfg(test)]
mod tests {
    use super::*;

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
