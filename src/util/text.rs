//! Helpers for text that comes from users, agents and tools.

use std::ops::Range;
use std::time::Duration;

use similar::TextDiff;

/// Decodes a file as editors save it. A BOM chooses the encoding, and line ends become `\n`.
pub fn decode(bytes: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\n') {
        text.replace("\r\n", "\n")
    } else {
        text.replace('\r', "\n")
    }
}

/// Keeps the start and the end of a text that is longer than `limit` bytes.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let head = &text[..text.floor_char_boundary(limit / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - limit / 2)..];
    // Whole lines are kept, unless that would cost half of what there is room for.
    let head = head
        .rsplit_once('\n')
        .map(|(lines, _)| lines)
        .filter(|it| it.len() > limit / 4)
        .unwrap_or(head);
    let tail = tail
        .split_once('\n')
        .map(|(_, lines)| lines)
        .filter(|it| it.len() > limit / 4)
        .unwrap_or(tail);
    let left_out = text.len() - head.len() - tail.len();
    format!("{head}\n[… {left_out} bytes left out …]\n{tail}")
}

/// Drops escape sequences and control characters, so that the text cannot steer a terminal.
pub fn printable(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    // Each line is stripped by itself, so that an unfinished sequence cannot swallow the next.
    for line in text.split_inclusive('\n') {
        for part in anstream::adapter::strip_str(line.trim_end_matches('\n')) {
            plain.extend(part.chars().filter(|&c| is_harmless(c)));
        }
        if line.ends_with('\n') {
            plain.push('\n');
        }
    }
    plain
}

fn is_harmless(c: char) -> bool {
    let changes_direction = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c == '\t' || !(c.is_control() || changes_direction)
}

/// The text on one printable line of at most `width` characters.
pub fn one_line(text: &str, width: usize) -> String {
    let start = printable(&text[..text.floor_char_boundary(width * 16)]);
    let line = start.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() <= width {
        return line;
    }
    line.chars().take(width - 1).chain(['…']).collect()
}

/// A Markdown code block whose fence is longer than any run of backticks in the text.
pub fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_matches('\n'))
}

/// The hunks of a unified diff, each with the lines of the new text that it covers, from 1.
pub fn hunks(old: &str, new: &str) -> Vec<(Range<usize>, String)> {
    let (old, new) = (
        format!("{}\n", old.trim_end()),
        format!("{}\n", new.trim_end()),
    );
    let diff = TextDiff::configure()
        .timeout(Duration::from_secs(1))
        .diff_lines(old.trim_start_matches('\n'), new.trim_start_matches('\n'));
    let mut hunks = Vec::new();
    for hunk in diff.unified_diff().iter_hunks() {
        let mut lines = String::new();
        for change in hunk.iter_changes() {
            lines += &format!("{}{}", change.tag(), change.value());
        }
        if let (Some(first), Some(last)) = (hunk.ops().first(), hunk.ops().last()) {
            hunks.push((first.new_range().start + 1..last.new_range().end + 1, lines));
        }
    }
    hunks
}

/// A number with its noun: "1 test", "2 tests".
pub fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// The first few names in backticks, and how many more there are.
pub fn listing(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const SHOWN: usize = 12;
    let mut names = names.into_iter();
    let mut shown = Vec::new();
    for name in names.by_ref().take(SHOWN) {
        shown.push(format!("`{}`", name.as_ref()));
    }
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A length of time as cargo prints it.
pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        0..60 => format!("{:.1}s", time.as_secs_f64()),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// How alike two texts are, from 0 to 1.
pub fn similarity(one: &str, other: &str) -> f64 {
    rapidfuzz::fuzz::ratio(one.chars(), other.chars())
}

/// A question to put before a message's advice. It is empty if there is no candidate.
pub fn guess<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(word, candidates).map_or(String::new(), |it| format!("did you mean `{it}`? "))
}

/// The candidate that `word` was most likely meant to be.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .max_by(|a, b| similarity(&word, a).total_cmp(&similarity(&word, b)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn decodes_what_windows_editors_save() {
        assert_eq!(decode(b"\xef\xbb\xbfa\r\nb"), "a\nb");
        assert_eq!(decode(b"\xff\xfea\0\r\0\n\0\xe9\0"), "a\né");
    }

    #[test]
    fn escape_sequences_do_not_reach_the_terminal() {
        let hostile = "a\x1b[2Jb\x1b]0;title\x07c\r\n\x1b]open\nd";
        assert_eq!(printable(hostile), "abc\n\nd");
    }

    proptest! {
        #![proptest_config(crate::util::seeded::config())]

        #[test]
        fn any_text_is_cut_to_size(text in "(?s).{0,400}", limit in 1usize..100) {
            prop_assert!(clip(&text, limit).len() <= limit + 40);
            let line = one_line(&text, limit);
            prop_assert!(line.chars().count() <= limit && !line.contains(char::is_control));
        }
    }
}
