//! The lines by which an agent speaks to the loop. They count only as whole lines, and never in an
//! echo of the prompt.

use std::collections::HashMap;

use super::checklist;
use crate::util::text;

/// Ends every sentence that asks for a marker. Small models copy the quotes around one, and a
/// quoted marker does not count.
pub const UNQUOTED: &str = "with no quotes or backticks around it";

/// The markers that a reader of the answer would not miss, since they are shown elsewhere.
const KEYS: [&str; 3] = ["EXIT_SIGNAL", "RALPH_SUMMARY", "RALPH_REQUEST"];

/// A goal may show the very block that the agent is to print, so a match of up to this many lines
/// is no echo, unless it holds one of the prompt's headings.
const LONGEST_OWN_QUOTE: usize = 15;
/// This bounds the work for a line that the prompt repeats very often.
const MOST_STARTS_TRIED: usize = 64;

/// The answer without the stretches that repeat the prompt.
pub fn without_echo(answer: &str, prompt: &str) -> String {
    let answer: Vec<&str> = answer.lines().map(str::trim_end).collect();
    let prompt: Vec<&str> = prompt.lines().map(str::trim_end).collect();
    let mut positions: HashMap<&str, Vec<usize>> = HashMap::new();
    for (position, line) in prompt.iter().enumerate() {
        if !line.is_empty() {
            positions.entry(line).or_default().push(position);
        }
    }

    let mut own_lines = Vec::new();
    let mut rest = answer.as_slice();
    while let Some(line) = rest.first() {
        let mut longest = 0;
        if let Some(starts) = positions.get(line) {
            for &start in starts.iter().take(MOST_STARTS_TRIED) {
                longest = longest.max(shared_lines(rest, &prompt[start..]));
            }
        }
        if is_echo(&rest[..longest]) {
            rest = &rest[longest..];
        } else {
            own_lines.push(*line);
            rest = &rest[1..];
        }
    }
    own_lines.join("\n")
}

fn shared_lines(one: &[&str], other: &[&str]) -> usize {
    one.iter().zip(other).take_while(|(a, b)| a == b).count()
}

fn is_echo(repeated: &[&str]) -> bool {
    let has_heading = repeated.iter().any(|line| line.starts_with("## "));
    repeated.len() > LONGEST_OWN_QUOTE || (repeated.len() > 1 && has_heading)
}

/// What follows `KEY:` on each line that starts with it.
fn values<'a>(answer: &'a str, key: &str) -> Vec<&'a str> {
    let prefix = format!("{key}:");
    let mut values = Vec::new();
    for line in answer.lines() {
        // Models like to set the line, or only its key, in bold.
        if let Some(value) = line.trim().trim_matches('*').strip_prefix(&prefix) {
            values.push(value.trim_start_matches('*').trim());
        }
    }
    values
}

/// Whether the agent says that it is done. The last `EXIT_SIGNAL` line decides, if there is one.
pub fn signals_exit(answer: &str) -> bool {
    match values(answer, "EXIT_SIGNAL").last() {
        Some(value) => value.eq_ignore_ascii_case("true"),
        None => answer.lines().any(ticks_complete_box),
    }
}

/// Whether the agent's last `EXIT_SIGNAL` line says that work is left.
pub fn says_unfinished(answer: &str) -> bool {
    let last = values(answer, "EXIT_SIGNAL").pop();
    last.is_some_and(|value| value.eq_ignore_ascii_case("false"))
}

/// What the agent says to people.
pub fn without_markers(answer: &str) -> String {
    let is_marker = |line: &str| KEYS.iter().any(|key| !values(line, key).is_empty());
    let lines = Vec::from_iter(answer.lines().filter(|line| !is_marker(line)));
    lines.join("\n").trim().into()
}

fn ticks_complete_box(line: &str) -> bool {
    let item = line.trim().trim_start_matches(['-', '*', '+']).trim_start();
    let ticked = item.strip_prefix("[x]").or(item.strip_prefix("[X]"));
    ticked.is_some_and(|text| text.trim() == checklist::COMPLETE)
}

/// Why the agent says that it cannot go on, if it does.
pub fn blocked(answer: &str) -> Option<String> {
    // `<why>` is the prompt's own placeholder.
    let why = values(answer, "RALPH_BLOCKED")
        .into_iter()
        .rfind(|why| *why != "<why>")?;
    Some(text::one_line(why, 600))
}

/// Why the agent asks a person to allow what it has done, if it does. Several lines add up.
pub fn request(answer: &str) -> Option<String> {
    let mut reasons = values(answer, "RALPH_REQUEST");
    reasons.retain(|why| !why.is_empty() && *why != "<why>");
    reasons.dedup();
    (!reasons.is_empty()).then(|| text::one_line(&reasons.join(" "), 1_000))
}

/// What the agent says that it has done, if it does.
pub fn summary(answer: &str) -> Option<String> {
    let said = values(answer, "RALPH_SUMMARY").into_iter();
    let mut lines = said.map(|line| text::one_line(line, 200));
    lines.rfind(|line| !line.is_empty() && line != "<what I did>")
}

/// Returns `None` if the reviewer gave no verdict. Anything but a clear pass is a no.
pub fn review_passed(answer: &str) -> Option<bool> {
    let verdicts = values(answer, "RALPH_VERDICT");
    if verdicts.is_empty() {
        return None;
    }
    Some(verdicts.iter().all(|verdict| *verdict == "PASS"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLOCK: &str = "RALPH_STATUS:\nSTATUS: COMPLETE\nEXIT_SIGNAL: true\n";

    #[test]
    fn a_block_that_the_goal_shows_counts_when_said_and_not_when_echoed() {
        let prompt =
            format!("Work.\n\n## Goal\n\nWhen done, print:\n{BLOCK}\n## Rules\n\n- None.\n");
        assert!(signals_exit(&without_echo(
            &format!("Fixed.\n{BLOCK}"),
            &prompt
        )));
        assert!(!signals_exit(&without_echo(&prompt, &prompt)));
        assert!(signals_exit(&without_echo(
            &format!("{prompt}Fixed.\n{BLOCK}"),
            &prompt
        )));
    }

    #[test]
    fn markers_are_whole_lines() {
        assert!(!signals_exit(
            "I will say EXIT_SIGNAL: true and [x] TASK_COMPLETE later."
        ));
        assert!(!signals_exit("EXIT_SIGNAL: true\nEXIT_SIGNAL: false"));
        assert_eq!(
            blocked("**RALPH_BLOCKED:** no key\r\n").as_deref(),
            Some("no key")
        );
        assert_eq!(
            review_passed("RALPH_VERDICT: FAIL\nRALPH_VERDICT: PASS"),
            Some(false)
        );
        assert_eq!(
            request("I could say RALPH_REQUEST: x\nRALPH_REQUEST:"),
            None
        );
        assert_eq!(
            request("RALPH_REQUEST: One.\nRALPH_REQUEST: Two.").as_deref(),
            Some("One. Two.")
        );
        assert_eq!(review_passed("Looks good."), None);
    }
}
