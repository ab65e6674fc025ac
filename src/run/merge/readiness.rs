//! Decides whether a run may be merged. Pure.

use anyhow::Result;

use crate::journal::{Phase, State};
use crate::util::error::decline;

/// The flags of `cargo ralph merge`.
#[derive(Clone, Copy, Default)]
pub struct MergeOptions<'a> {
    pub squash: bool,
    pub message: Option<&'a str>,
    pub force: bool,
}

/// Declines a run that is not in a phase to be merged.
pub fn verify_ready(state: &State, force: bool) -> Result<()> {
    let name = state.pipeline();
    let go_on = format!("go on with `cargo ralph task {name}`");
    let status = match &state.phase {
        Phase::Calling(_) | Phase::Judging(_) | Phase::Interrupted(..) => {
            return Err(decline(
                format!("the run of `{name}` has an attempt that was never judged"),
                format!("{go_on}, or drop the run with `cargo ralph abort {name}`"),
            ));
        }
        Phase::Ready => "crashed".to_owned(),
        Phase::Stopped(summary) => summary.outcome.to_string(),
        Phase::Closed(how, _) => how.to_string(),
    };
    let is_last_stage = state.name() == name;
    if force || (state.is_complete() && is_last_stage) {
        return Ok(());
    }
    if state.needs_approval() {
        return Err(decline(
            format!("the run of `{name}` waits for your approval"),
            format!(
                "`cargo ralph log {}` shows what for; give it with `cargo ralph approve {name}`, or take it with `--force`",
                state.name()
            ),
        ));
    }
    Err(decline(
        format!("the run of `{name}` is not complete ({status})"),
        format!("{go_on}, or take it as it is with `--force`"),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::event::Outcome;

    use crate::run::examples;

    #[test]
    fn force_merges_an_incomplete_run_but_never_an_unjudged_attempt() {
        assert!(verify_ready(&examples::stopped(Outcome::Complete), false).is_ok());
        for state in [examples::ready(), examples::stopped(Outcome::Stalled)] {
            assert!(verify_ready(&state, false).is_err());
            assert!(verify_ready(&state, true).is_ok());
        }
        for state in [
            examples::calling(),
            examples::judging(),
            examples::interrupted(),
        ] {
            assert!(verify_ready(&state, true).is_err(), "{:?}", state.phase);
        }
    }
}
