//! The lines by which an agent speaks to the loop. They count only whole, and never in an echo of the prompt. Pure.

use std::collections::HashMap;

use crate::{checklist, text};

/// A goal may show the very block that the agent is to print, so a short match is no echo.
const LONGEST_OWN_QUOTE: usize = 15;

/// The answer without the stretches that repeat the prompt.
pub fn without_echo(answer: &str, prompt: &str) -> String {
    let (said, asked): (Vec<_>, Vec<_>) = (
        answer.lines().map(str::trim_end).collect(),
        prompt.lines().map(str::trim_end).collect(),
    );
    let mut places: HashMap<&str, Vec<usize>> = HashMap::new();
    asked
        .iter()
        .enumerate()
        .filter(|(_, line)| !line.is_empty())
        .for_each(|(at, line)| places.entry(line).or_default().push(at));
    let (mut own, mut at) = (Vec::new(), 0);
    while let Some(line) = said.get(at) {
        let shared = |from: &usize| {
            said[at..]
                .iter()
                .zip(&asked[*from..])
                .take_while(|(a, b)| a == b)
                .count()
        };
        let length = places
            .get(line)
            .into_iter()
            .flatten()
            .take(64)
            .map(shared)
            .max()
            .unwrap_or(0);
        if length > LONGEST_OWN_QUOTE
            || length > 1
                && said[at..at + length]
                    .iter()
                    .any(|line| line.starts_with("## "))
        {
            at += length;
        } else {
            own.push(*line);
            at += 1;
        }
    }
    own.join("\n")
}

/// What follows `KEY:` on each line that starts with it. Models like to set such a line in bold.
fn values<'a>(answer: &'a str, key: &'a str) -> impl DoubleEndedIterator<Item = &'a str> {
    answer.lines().filter_map(move |line| {
        Some(
            line.trim()
                .trim_matches('*')
                .strip_prefix(key)?
                .strip_prefix(':')?
                .trim_start_matches('*')
                .trim(),
        )
    })
}

/// The last `EXIT_SIGNAL` line decides.
pub fn signals_exit(answer: &str) -> bool {
    let is_ticked = |line: &str| {
        let rest = line.trim().trim_start_matches(['-', '*', '+']).trim_start();
        rest.strip_prefix("[x]")
            .or(rest.strip_prefix("[X]"))
            .is_some_and(|text| text.trim() == checklist::COMPLETE)
    };
    values(answer, "EXIT_SIGNAL").next_back().map_or_else(
        || answer.lines().any(is_ticked),
        |value| value.eq_ignore_ascii_case("true"),
    )
}

pub fn blocked(answer: &str) -> Option<String> {
    values(answer, "RALPH_BLOCKED")
        .rfind(|why| *why != "<why>")
        .map(|why| text::one_line(why, 600))
}

/// `None` if the reviewer gave no verdict. Anything but a clear pass is a no.
pub fn review_passed(answer: &str) -> Option<bool> {
    values(answer, "RALPH_VERDICT")
        .map(|value| value == "PASS")
        .reduce(|all, one| all && one)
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
        assert_eq!(review_passed("Looks good."), None);
    }
}
