//! Decides what `abort` does. Pure.

use std::path::PathBuf;

use anyhow::Result;

use crate::journal::{PersonsEdit, State};
use crate::model::event::Location;
use crate::model::id::CommitId;
use crate::util::error::refuse;

#[derive(Clone, Default)]
pub struct Facts {
    pub is_on_runs_branch: bool,
    /// The run crashed here during an iteration, and no person has moved HEAD since.
    pub crashed_here: bool,
    /// Where the run's branch is, if it exists.
    pub tip: Option<CommitId>,
    /// Another checkout that is on the run's branch, and is not the run's own worktree.
    pub users_other_checkout: Option<PathBuf>,
    /// What a person edited between the invocations of all stages on the branch.
    pub persons_edits: Vec<PersonsEdit>,
    /// What a person edited on top of an attempt, if a crash left that held.
    pub held_edit: Option<PersonsEdit>,
}

#[derive(Debug, PartialEq)]
pub enum Plan {
    /// The user is elsewhere, so no file of theirs changes.
    OnlyClose,
    GoBackAndClose(GoBack),
}

/// What comes along to the user's branch, besides their uncommitted work from before the run.
#[derive(Debug, PartialEq)]
pub struct GoBack {
    pub committed_edits: Vec<PersonsEdit>,
    /// After a crash in an iteration the uncommitted files are the agent's, and stay with the run.
    pub takes_uncommitted_edits: bool,
    /// The index that the run saved is restored if the user's branch is still at this commit.
    pub saved_index_fits: Option<CommitId>,
}

pub fn plan(state: &State, facts: Facts) -> Result<Plan> {
    let is_in_place = state.setup().location == Location::InPlace;
    let holds_runs_files = facts.is_on_runs_branch || (is_in_place && facts.crashed_here);
    if !holds_runs_files {
        if let Some(other) = facts.users_other_checkout {
            return Err(refuse(
                format!(
                    "the run's branch `{}` is checked out in {}",
                    state.branch(),
                    other.display()
                ),
                "run this command there",
            ));
        }
        return Ok(Plan::OnlyClose);
    }

    // Once the run has stopped in good order, whoever moved its branch was a person.
    let mut committed_edits = facts.persons_edits;
    if let Some(tip) = facts.tip
        && state.phase().summary().is_some()
        && tip != *state.checkpoint()
    {
        committed_edits.push(PersonsEdit {
            before: state.checkpoint().clone(),
            after: tip,
        });
    }
    if state.phase().summary().is_none() {
        committed_edits.extend(facts.held_edit);
    }
    Ok(Plan::GoBackAndClose(GoBack {
        committed_edits,
        takes_uncommitted_edits: !state.phase().is_mid_iteration(),
        saved_index_fits: is_in_place.then(|| state.setup().origin.commit.clone()),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::event::Outcome;
    use crate::run::examples::{self, commit};

    fn go_back(state: &State, facts: Facts) -> GoBack {
        match plan(state, facts).unwrap() {
            Plan::GoBackAndClose(go_back) => go_back,
            Plan::OnlyClose => panic!("the user stays on the run's branch"),
        }
    }

    fn on_branch_at(tip: &str) -> Facts {
        Facts {
            is_on_runs_branch: true,
            tip: Some(commit(tip)),
            ..Facts::default()
        }
    }

    #[test]
    fn from_another_branch_the_run_is_only_closed() {
        let state = examples::stopped(Outcome::Stalled);
        assert_eq!(plan(&state, Facts::default()).unwrap(), Plan::OnlyClose);

        let facts = Facts {
            users_other_checkout: Some("other".into()),
            ..Facts::default()
        };
        let refusal = plan(&state, facts).unwrap_err().to_string();
        assert_eq!(
            refusal,
            "the run's branch `ralph/fix` is checked out in other"
        );
    }

    #[test]
    fn what_a_person_did_after_a_stop_comes_along() {
        let expected = GoBack {
            committed_edits: vec![PersonsEdit {
                before: commit("kept"),
                after: commit("theirs"),
            }],
            takes_uncommitted_edits: true,
            saved_index_fits: Some(commit("origin")),
        };
        assert_eq!(
            go_back(&examples::stopped(Outcome::Stalled), on_branch_at("theirs")),
            expected
        );
        assert!(go_back(&examples::interrupted(), on_branch_at("start")).takes_uncommitted_edits);
    }

    #[test]
    fn edits_that_a_crash_left_held_come_along() {
        let edit = PersonsEdit {
            before: commit("attempt"),
            after: commit("held"),
        };
        let facts = Facts {
            held_edit: Some(edit.clone()),
            ..on_branch_at("start")
        };
        assert_eq!(go_back(&examples::judging(), facts).committed_edits, [edit]);
    }

    #[test]
    fn what_a_crashed_agent_did_stays_with_the_run() {
        let head_moved_by_agent = Facts {
            crashed_here: true,
            ..Facts::default()
        };
        for facts in [on_branch_at("agents"), head_moved_by_agent] {
            for state in [examples::calling(), examples::judging()] {
                let go_back = go_back(&state, facts.clone());
                assert!(go_back.committed_edits.is_empty() && !go_back.takes_uncommitted_edits);
            }
        }
    }
}
