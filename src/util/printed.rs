//! Shortens what cargo, rustc and tests have printed, message by message.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::text;

/// Even one message of the compiler has to end somewhere.
pub const LONGEST_MESSAGE: usize = 12_000;

/// Progress, links, and the advice to silence a lint.
static CLUTTER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?mx)
        ^ (?: \ +(?:Compiling|Checking|Documenting|Downloaded)\ \S+\ v[0-9]
            | \ +Finished\ `
            | \ *=\ \w+:\ for\ (?:further|more)\ information,?\ (?:visit|see)\ <?http
            | \ *=\ help:\ to\ override\ `-
            | For\ more\ information\ about\ (?:this|an)\ error
            | Some\ errors\ have\ detailed\ explanations
        ) .* \n?";
    Regex::new(pattern).expect("the pattern is valid")
});

static THREAD_ID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\([0-9]+\) panicked").expect("the pattern is valid"));

/// Drops the clutter, and then whole messages until about `limit` bytes are left. Only text that is
/// no message of the compiler is cut within.
pub fn shorten(output: &str, limit: usize) -> String {
    let output = CLUTTER.replace_all(output, "");
    if output.len() <= limit {
        return output.trim_end().into();
    }
    let pieces = pieces(&output);
    let shortened = Vec::from_iter(pieces.iter().map(|piece| match pieces.len() {
        _ if is_from_compiler(piece) => text::clip(piece, LONGEST_MESSAGE),
        1 => text::clip(piece, limit),
        _ => text::clip(piece, limit / 3),
    }));
    // Warnings get what room is left. The last piece also holds whatever was printed at the end.
    let mut by_rank = Vec::from_iter(0..pieces.len());
    by_rank.sort_by_key(|&at| pieces[at].starts_with("warning") && at + 1 < pieces.len());
    let (mut chosen, mut length) = (BTreeSet::new(), 0);
    for at in by_rank {
        if length == 0 || length + shortened[at].len() <= limit {
            chosen.insert(at);
            length += shortened[at].len();
        }
    }
    let kept = String::from_iter(chosen.iter().map(|&at| shortened[at].as_str()));
    let left_out = pieces.len() - chosen.len();
    match left_out {
        0 => kept.trim_end().into(),
        _ => format!(
            "{}\n\n[… {} left out …]",
            kept.trim_end(),
            text::count(left_out, "more message")
        ),
    }
}

/// The messages that a reader has been given so far.
#[derive(Default)]
pub struct Seen(HashSet<String>);

impl Seen {
    pub fn without_repeats(&mut self, output: &str) -> String {
        let mut pieces = pieces(output);
        pieces.retain(|piece| self.0.insert(identity(piece)));
        pieces.concat().trim_end().into()
    }
}

/// Cuts before each message of the compiler and each panic.
fn pieces(output: &str) -> Vec<&str> {
    let (mut pieces, mut start, mut end) = (Vec::new(), 0, 0);
    for line in output.split_inclusive('\n') {
        if end > start && (is_from_compiler(line) || is_panic(line)) {
            pieces.push(&output[start..end]);
            start = end;
        }
        end += line.len();
    }
    pieces.push(&output[start..]);
    pieces
}

/// The first two lines of a message say what and where. What follows varies with the command.
fn identity(piece: &str) -> String {
    let lines = Vec::from_iter(piece.lines().map(str::trim));
    match lines.as_slice() {
        [what, place, ..] if is_from_compiler(what) && place.starts_with("-->") => {
            [*what, place].concat()
        }
        [place, what, ..] if is_panic(place) => THREAD_ID.replace(place, "").into_owned() + what,
        _ => piece.trim().into(),
    }
}

fn is_from_compiler(text: &str) -> bool {
    let starts = ["error:", "error[", "warning:", "warning["];
    starts.iter().any(|start| text.starts_with(start))
}

fn is_panic(text: &str) -> bool {
    text.starts_with("thread '")
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn message(number: usize, lines: usize) -> String {
        format!(
            "error[E0425]: no `x`\n --> a.rs:{number}:1\n{}end {number}\n\n",
            "  | code\n".repeat(lines)
        )
    }

    #[test]
    fn progress_and_links_go() {
        let output = "    Checking a v0.1.0 (/a)\nwarning: x\n  = help: for further information visit https://a\n  = help: try y\n";
        assert_eq!(shorten(output, 1_000), "warning: x\n  = help: try y");
    }

    #[test]
    fn warnings_do_not_crowd_out_an_error_or_the_last_words() {
        let warnings = "warning: unused\n --> a.rs:1:1\n\n".repeat(50);
        let output = format!("{warnings}{}{warnings}FAILED: smoke", message(1, 1));
        let short = shorten(&output, 200);
        assert!(
            short.contains(&message(1, 1)) && short.contains("FAILED: smoke"),
            "{short}"
        );
    }

    #[test]
    fn a_message_comes_once_whatever_follows_it() {
        let mut seen = Seen::default();
        let panic = |id| format!("thread 't' ({id}) panicked at a.rs:1:1:\nno\n");
        seen.without_repeats(&(message(1, 1) + &panic(7)));
        let again = message(1, 2) + &message(2, 0) + &panic(8);
        assert_eq!(seen.without_repeats(&again), message(2, 0).trim_end());
    }

    proptest! {
        #![proptest_config(crate::util::seeded::config())]

        #[test]
        fn a_message_is_whole_or_gone(sizes in proptest::collection::vec(0usize..60, 1..20), limit in 50usize..2_000) {
            let all = Vec::from_iter(sizes.iter().enumerate().map(|(number, lines)| message(number, *lines)));
            let short = shorten(&all.concat(), limit);
            let whole = all.iter().filter(|it| short.contains(it.trim_end())).count();
            prop_assert!(whole > 0 && short.len() <= limit.max(all[0].len()) + 50);
            prop_assert_eq!(short.matches("error[").count(), whole);
        }
    }
}
