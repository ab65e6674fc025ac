//! Bounded buffers for output of any size.

use std::io::BufRead;

const HEAD: usize = 64 * 1024;
const TAIL: usize = 448 * 1024;
const LONGEST_LINE: usize = 4 * 1024 * 1024;

/// The start and the end of a stream.
#[derive(Default)]
pub struct Capture {
    head: Vec<u8>,
    tail: Vec<u8>,
    left_out: usize,
}

impl Capture {
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(tail);
        if self.tail.len() > 2 * TAIL {
            let excess = self.tail.len() - TAIL;
            self.tail.drain(..excess);
            self.left_out += excess;
        }
    }

    pub fn text(&self) -> String {
        let excess = self.tail.len().saturating_sub(TAIL);
        let gap = match self.left_out + excess {
            0 => String::new(),
            bytes => format!("\n[… {bytes} bytes left out …]\n"),
        };
        String::from_utf8_lossy(&[&self.head, gap.as_bytes(), &self.tail[excess..]].concat())
            .into_owned()
    }
}

/// Splits chunks into lines, and drops a line that is too long to hold.
#[derive(Default)]
pub struct Lines {
    partial: Vec<u8>,
    overlong: bool,
}

impl Lines {
    pub fn feed(&mut self, mut bytes: &[u8], mut on_line: impl FnMut(&str)) {
        while bytes
            .read_until(b'\n', &mut self.partial)
            .is_ok_and(|length| length > 0)
        {
            self.overlong |= self.partial.len() > LONGEST_LINE;
            if self.partial.ends_with(b"\n") {
                if !std::mem::take(&mut self.overlong) {
                    on_line(String::from_utf8_lossy(&self.partial).trim_end_matches(['\r', '\n']));
                }
                self.partial.clear();
            } else if self.overlong {
                self.partial.clear();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_flood_keeps_its_start_and_its_end() {
        let mut capture = Capture::default();
        capture.push(b"first");
        (0..100).for_each(|_| capture.push(&[b'x'; 50_000]));
        capture.push(b"last");
        let text = capture.text();
        assert!(
            text.starts_with("first") && text.ends_with("last") && text.len() < HEAD + TAIL + 50
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn lines_do_not_depend_on_how_the_stream_is_cut(text in "([a-zé ]{0,9}\r?\n){0,9}", size in 1usize..9) {
            let (mut lines, mut seen) = (Lines::default(), Vec::new());
            text.as_bytes().chunks(size).for_each(|chunk| lines.feed(chunk, |line| seen.push(line.to_owned())));
            prop_assert_eq!(seen, text.lines().collect::<Vec<_>>());
        }
    }
}
