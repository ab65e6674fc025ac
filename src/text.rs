//! Small helpers for text that comes from users, agents and tools.

use std::time::Duration;

/// Decodes a file as editors save it: UTF-8 or UTF-16, with or without a BOM, with LF or CRLF.
pub fn decode(bytes: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units)
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    };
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
    format!(
        "{head}\n[… {} bytes left out …]\n{tail}",
        text.len() - head.len() - tail.len()
    )
}

/// Drops escape sequences and control characters, so that a terminal shows the text and obeys none of it.
pub fn printable(text: &str) -> String {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut plain = String::with_capacity(text.len());
    // Line by line, so that an unfinished sequence cannot swallow what follows.
    for line in text.split_inclusive('\n') {
        let parts = anstream::adapter::strip_str(line.trim_end_matches('\n'));
        plain.extend(
            parts
                .flat_map(str::chars)
                .filter(|&c| c == '\t' || !(c.is_control() || reorders(c))),
        );
        if line.ends_with('\n') {
            plain.push('\n');
        }
    }
    plain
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

/// A Markdown code block that the text cannot close.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_matches('\n'))
}

/// "1 test", "2 tests".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few names in backticks, and how many more there are.
pub fn listing<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 12;
    let mut names = names.into_iter();
    let shown: Vec<_> = names
        .by_ref()
        .take(SHOWN)
        .map(|name| format!("`{}`", name.as_ref()))
        .collect();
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

/// The candidate that `word` was most likely meant to be.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let scored = candidates
        .into_iter()
        .map(|candidate| (similarity(&word, candidate), candidate));
    scored
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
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
        assert_eq!(
            printable("a\x1b[2Jb\x1b]0;title\x07c\r\n\x1b]open\nd"),
            "abc\n\nd"
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_text_is_cut_to_size(text in "(?s).{0,400}", limit in 1usize..100) {
            prop_assert!(clip(&text, limit).len() <= limit + 40);
            let line = one_line(&text, limit);
            prop_assert!(line.chars().count() <= limit && !line.contains(char::is_control));
        }
    }
}
