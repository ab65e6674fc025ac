//! The decisions of resuming, each a pure function of the run's state and a few facts.

use crate::journal::{PersonsEdit, Phase, State};
use crate::model::breakers;
use crate::model::event::{Attempt, Stop};
use crate::model::id::CommitId;
use crate::model::task::Task;

/// What git says about the checkout and the run's branch.
#[derive(Clone, Default)]
pub struct CheckoutFacts {
    /// `None` for a detached HEAD.
    pub current_branch: Option<String>,
    /// Where the run's branch is, if it exists.
    pub tip: Option<CommitId>,
    pub is_checked_out_elsewhere: bool,
    /// The run crashed here during an iteration, and no person has moved HEAD since.
    pub crashed_here: bool,
    /// The journal has only its first line.
    pub has_only_started: bool,
    pub checkpoint_contains_head: bool,
    pub head_contains_tip: bool,
}

#[derive(Debug, PartialEq)]
pub enum Reopen {
    /// The files are the run's already, whatever the agent did to HEAD.
    Stay,
    /// The run crashed before it first moved HEAD. The files are right, and only HEAD has to move.
    MoveHead,
    /// The user has gone elsewhere, so the checkout has to switch to this commit.
    Switch(CommitId),
    /// The user has ended the run with git alone, by merging or deleting its branch.
    NothingToResume,
}

pub fn reopen(state: &State, facts: &CheckoutFacts) -> Reopen {
    if facts.current_branch.as_deref() == Some(state.branch()) || facts.crashed_here {
        return Reopen::Stay;
    }
    let is_where_it_began =
        facts.current_branch == state.setup().origin.branch || facts.tip.is_none();
    if facts.has_only_started
        && facts.checkpoint_contains_head
        && is_where_it_began
        && !facts.is_checked_out_elsewhere
    {
        return Reopen::MoveHead;
    }
    match &facts.tip {
        None => Reopen::NothingToResume,
        Some(_) if state.is_complete() && facts.head_contains_tip => Reopen::NothingToResume,
        Some(tip) => Reopen::Switch(tip.clone()),
    }
}

/// What the files in the checkout mean, and so what becomes of them.
#[derive(Debug, PartialEq)]
pub enum Recovery {
    /// The run crashed during the call. The files are its attempt.
    SaveAttempt,
    /// The run crashed while judging. The files are this attempt, perhaps half rolled back by us
    /// and perhaps edited since.
    RepairAttempt(Box<Attempt>),
    /// The run was interrupted. Whatever differs from this attempt is a person's edit, which is
    /// held until the attempt has its verdict.
    HoldEdits(CommitId),
    /// A recovery crashed after it had saved the attempt and the edits. The files could be any mix
    /// of those, so they are only kept under a ref.
    Rescue,
}

/// `None` if no iteration was cut short.
pub fn recovery(phase: &Phase) -> Option<Recovery> {
    match phase {
        Phase::Ready | Phase::Stopped(_) | Phase::Closed(..) => None,
        Phase::Calling(_) => Some(Recovery::SaveAttempt),
        Phase::Judging(unjudged) if unjudged.held_edits.is_none() => {
            Some(Recovery::RepairAttempt(Box::new(unjudged.attempt.clone())))
        }
        Phase::Judging(_) | Phase::ApplyingEdits(_) => Some(Recovery::Rescue),
        Phase::Interrupted(unjudged, _) => {
            Some(Recovery::HoldEdits(unjudged.attempt.commit.clone()))
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum GoOn {
    /// The agent's work was done, and nothing has changed since.
    StillFinished,
    /// The files and the terms are as they were.
    AsBefore,
    /// The manifest asks for something else, so the tests are counted afresh.
    WithNewTerms,
    /// This edit is committed as a person's, and the tests are counted afresh.
    WithEdit(PersonsEdit),
}

/// `work` is a commit of the checkout as it is now.
pub fn go_on(state: &State, task: &Task, work: &CommitId) -> GoOn {
    if work != state.checkpoint() {
        return GoOn::WithEdit(PersonsEdit {
            before: state.checkpoint().clone(),
            after: work.clone(),
        });
    }
    if !state.task().means_same_by_done(task) {
        return GoOn::WithNewTerms;
    }
    // A run can crash between its last iteration and its summary.
    let was_finished = state.is_complete()
        || state.needs_approval()
        || state.last_current_iteration().is_some_and(|last| last.done);
    let may_be_lifted = state.needs_approval() && state.task().rules != task.rules;
    if was_finished && !may_be_lifted {
        return GoOn::StillFinished;
    }
    GoOn::AsBefore
}

/// The agent's block, if a crash or an interrupt came before any summary had told of it.
pub fn untold_block(state: &State) -> Option<Stop> {
    if state.outcome().is_some() {
        return None;
    }
    breakers::says_blocked(state.history().iterations_of_invocation().last()?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::event::Outcome;
    use crate::run::examples::{self, commit};

    fn on(branch: &str) -> CheckoutFacts {
        CheckoutFacts {
            current_branch: Some(branch.into()),
            tip: Some(commit("tip")),
            ..CheckoutFacts::default()
        }
    }

    #[test]
    fn a_user_who_went_elsewhere_is_switched_back_and_a_crashed_agent_is_not() {
        let state = examples::calling();
        assert_eq!(reopen(&state, &on("ralph/fix")), Reopen::Stay);
        assert_eq!(reopen(&state, &on("main")), Reopen::Switch(commit("tip")));
        assert_eq!(
            reopen(
                &state,
                &CheckoutFacts {
                    crashed_here: true,
                    ..on("main")
                }
            ),
            Reopen::Stay
        );
    }

    #[test]
    fn a_crash_before_head_first_moved_leaves_the_files_alone() {
        let facts = CheckoutFacts {
            has_only_started: true,
            checkpoint_contains_head: true,
            ..on("main")
        };
        assert_eq!(reopen(&examples::ready(), &facts), Reopen::MoveHead);
        let committed_since = CheckoutFacts {
            checkpoint_contains_head: false,
            ..facts
        };
        assert_eq!(
            reopen(&examples::ready(), &committed_since),
            Reopen::Switch(commit("tip"))
        );
    }

    #[test]
    fn a_run_that_was_ended_with_git_is_not_resumed() {
        let merged = CheckoutFacts {
            head_contains_tip: true,
            ..on("main")
        };
        let deleted = CheckoutFacts {
            tip: None,
            ..on("main")
        };
        let (complete, stalled) = (
            examples::stopped(Outcome::Complete),
            examples::stopped(Outcome::Stalled),
        );
        assert_eq!(reopen(&complete, &merged), Reopen::NothingToResume);
        assert_eq!(reopen(&stalled, &merged), Reopen::Switch(commit("tip")));
        assert_eq!(reopen(&stalled, &deleted), Reopen::NothingToResume);
    }

    #[test]
    fn each_phase_has_its_recovery() {
        let attempt = Attempt {
            commit: commit("attempt"),
            ..Attempt::default()
        };
        let cases = [
            (examples::ready(), None),
            (examples::stopped(Outcome::Stalled), None),
            (examples::calling(), Some(Recovery::SaveAttempt)),
            (
                examples::judging(),
                Some(Recovery::RepairAttempt(Box::new(attempt))),
            ),
            (
                examples::interrupted(),
                Some(Recovery::HoldEdits(commit("attempt"))),
            ),
            (examples::judging_with_held_edits(), Some(Recovery::Rescue)),
            (examples::applying_edits(), Some(Recovery::Rescue)),
        ];
        for (state, expected) in cases {
            assert_eq!(recovery(state.phase()), expected, "{:?}", state.phase());
        }
    }

    #[test]
    fn a_complete_run_goes_on_only_after_an_edit_or_with_new_terms() {
        let state = examples::stopped(Outcome::Complete);
        let mut task = state.task().clone();
        task.limits.max_iterations += 1;
        assert_eq!(go_on(&state, &task, &commit("kept")), GoOn::StillFinished);
        assert_eq!(
            go_on(&examples::stopped(Outcome::Stalled), &task, &commit("kept")),
            GoOn::AsBefore
        );

        let edit = PersonsEdit {
            before: commit("kept"),
            after: commit("edited"),
        };
        assert_eq!(
            go_on(&state, &task, &commit("edited")),
            GoOn::WithEdit(edit)
        );
        task.conditions.clippy = true;
        assert_eq!(go_on(&state, &task, &commit("kept")), GoOn::WithNewTerms);
    }
}
