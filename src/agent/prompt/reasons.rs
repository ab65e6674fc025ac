//! Reasons as a Markdown list.

use crate::model::reason::{self, Reason};
use crate::util::printed::Seen;
use crate::util::text::{self, fenced};

const ROOM_FOR_OUTPUTS: usize = 20_000;
const LONGEST_LIST: usize = 24_000;

/// Each comes with its output for as long as there is room, less the errors that have been `seen`.
pub fn list_reasons(reasons: &[Reason], seen: &mut Seen) -> String {
    let mut list = String::new();
    let reasons = reason::abridged(reasons);
    for (position, reason) in reasons.iter().enumerate() {
        if list.len() > LONGEST_LIST {
            return format!("{list}- and {} more\n", reasons.len() - position);
        }
        list += &format!("- {}\n", text::one_line(&reason.message, 1_000));
        let output = reason.output.as_deref().unwrap_or_default();
        if list.len() + output.len() < ROOM_FOR_OUTPUTS {
            let news = seen.without_repeats(output);
            if !news.trim().is_empty() {
                list += &format!("\n{}\n\n", fenced("text", &news));
            }
        }
    }
    list
}
