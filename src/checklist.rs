//! The boxes of a Markdown checklist. Pure.

use pulldown_cmark::{Event, Options, Parser};

/// The box by which an agent says it is done. It is no piece of work.
pub const COMPLETE: &str = "TASK_COMPLETE";

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub text: String,
    pub line: usize,
    pub ticked: bool,
}

/// Boxes in code blocks and comments are examples, not entries.
pub fn entries(markdown: &str) -> Vec<Entry> {
    // Text pasted from a web page has no-break spaces, with which a box would not count.
    let markdown = &markdown.replace('\u{a0}', " ");
    let (mut line, mut counted) = (1, 0);
    let boxes = Parser::new_ext(markdown, Options::ENABLE_TASKLISTS)
        .into_offset_iter()
        .filter_map(|(event, range)| {
            let Event::TaskListMarker(ticked) = event else {
                return None;
            };
            line += markdown[counted..range.start].matches('\n').count();
            counted = range.start;
            let text = markdown[range.end..].lines().next().unwrap_or_default();
            Some(Entry {
                text: text.split_whitespace().collect::<Vec<_>>().join(" "),
                line,
                ticked,
            })
        });
    boxes.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_list_counts_and_code_does_not() {
        let found = entries(
            "- [\u{a0}] one\n  * [X] two\n\n1. [ ] three\n\n```\n- [ ] no\n```\n<!--\n- [ ] no\n-->\n",
        );
        let found: Vec<_> = found
            .iter()
            .map(|entry| (&*entry.text, entry.line, entry.ticked))
            .collect();
        assert_eq!(
            found,
            [("one", 1, false), ("two", 2, true), ("three", 4, false)]
        );
    }
}
