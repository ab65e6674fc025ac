//! What came of one call of an agent.

use std::time::Duration;

use crate::model::call::{Call, Ending, Usage};
use crate::process::{End, Output};
use crate::util::text;

const LONGEST_ERROR: usize = 400;

pub struct Reply {
    pub call: Call,
    /// The whole answer, without any echo of the prompt. `call` holds only its start and its end.
    pub answer: String,
    /// How long it is until a usage limit lifts, if the agent said.
    pub until_reset: Option<Duration>,
}

impl Reply {
    /// A reply whose ending is judged by how the process ended, and by nothing else.
    pub(super) fn from_process(process: &Output, answer: String, usage: Usage) -> Reply {
        let (ending, error) = match process.end {
            End::Exited(0) => (Ending::Finished, String::new()),
            End::Exited(code) => {
                let error = format!("exit code {code}: {}", last_words(process));
                (Ending::Failed, error.trim_end_matches([':', ' ']).into())
            }
            End::TimedOut => (Ending::TimedOut, "it ran out of time".into()),
            End::Stopped => (Ending::Interrupted, "it was stopped".into()),
        };
        Reply {
            call: Call {
                ending,
                error,
                usage,
                ..Call::default()
            },
            answer,
            until_reset: None,
        }
    }
}

fn last_words(process: &Output) -> String {
    let mut printed = process.stderr.trim_end();
    if printed.is_empty() {
        printed = process.stdout.trim_end();
    }
    let start = printed.floor_char_boundary(printed.len().saturating_sub(LONGEST_ERROR));
    text::one_line(&printed[start..], LONGEST_ERROR)
}
