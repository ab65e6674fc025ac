//! Splits a stream into lines as it arrives.

const LONGEST_LINE: usize = 4 * 1024 * 1024;

/// Holds the start of a line until its end arrives. A line that is too long to hold is dropped.
#[derive(Default)]
pub struct Lines {
    partial: Vec<u8>,
    is_too_long: bool,
}

impl Lines {
    /// Returns the lines that these bytes complete, without their line ends.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<String> {
        let mut lines = Vec::new();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.partial.extend_from_slice(piece);
            if self.partial.len() > LONGEST_LINE {
                self.is_too_long = true;
                self.partial.clear();
            }
            if !piece.ends_with(b"\n") {
                continue;
            }
            if !self.is_too_long {
                let line = String::from_utf8_lossy(&self.partial);
                lines.push(line.trim_end_matches(['\r', '\n']).to_owned());
            }
            self.partial.clear();
            self.is_too_long = false;
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_line_that_is_too_long_is_dropped_whole() {
        let mut lines = Lines::default();
        assert!(lines.push(&vec![b'x'; LONGEST_LINE + 1]).is_empty());
        assert_eq!(lines.push(b"its end\nnext\n"), ["next"]);
    }

    proptest! {
        #![proptest_config(crate::util::seeded::config())]

        #[test]
        fn lines_do_not_depend_on_how_the_stream_is_cut(
            text in "([a-zé ]{0,9}\r?\n){0,9}",
            size in 1usize..9,
        ) {
            let mut lines = Lines::default();
            let mut seen = Vec::new();
            for chunk in text.as_bytes().chunks(size) {
                seen.extend(lines.push(chunk));
            }
            prop_assert_eq!(seen, text.lines().collect::<Vec<_>>());
        }
    }
}
