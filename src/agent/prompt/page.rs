//! A prompt as Markdown.

use crate::util::text::clip;

pub const LONGEST_QUOTE: usize = 8_000;
const LONGEST_LIST: usize = 12_000;

pub struct Prompt(pub String);

impl Prompt {
    /// A section without a body is left out.
    pub fn section(&mut self, title: &str, body: &str) {
        if !body.trim().is_empty() {
            self.0 += &format!("\n## {title}\n\n{}\n", body.trim_end());
        }
    }
}

pub fn bullets(lines: &[String]) -> String {
    let list: String = lines.iter().flat_map(|line| ["- ", line, "\n"]).collect();
    clip(&list, LONGEST_LIST)
}
