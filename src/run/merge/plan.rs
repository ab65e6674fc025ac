//! Decides whether a run may be merged, and with what kind of commit. Pure.

use anyhow::Result;

use super::way_on::WayOn;
use crate::git::Merged;
use crate::journal::{Phase, State};
use crate::model::id::TreeId;
use crate::run::commits::Message;
use crate::util::error::{decline, refuse};
use crate::util::text;

/// The flags of `cargo ralph merge`.
#[derive(Clone, Copy, Default)]
pub struct MergeOptions<'a> {
    pub squash: bool,
    pub message: Option<&'a str>,
    pub force: bool,
}

/// "Ours" is the user's branch, and "theirs" is the run's.
pub struct Facts {
    pub merged: Merged,
    /// Of the kept attempts, in all stages.
    pub summaries: Vec<String>,
    pub our_tree: TreeId,
    pub checkpoint_tree: TreeId,
    pub ours_contains_theirs: bool,
    pub theirs_contains_ours: bool,
}

#[derive(Debug, PartialEq)]
pub struct Plan {
    /// What the user's branch is to hold.
    pub tree: TreeId,
    /// Whether the run has never judged that tree.
    pub needs_testing: bool,
    pub commit: Commit,
}

#[derive(Debug, PartialEq)]
pub enum Commit {
    /// The user's branch has the work already.
    None,
    FastForward,
    Merge(Message),
    /// With the whole message.
    Squash(String),
}

/// Declines a run that is not in a phase to be merged.
pub fn verify_ready(state: &State, options: MergeOptions) -> Result<()> {
    if options.message.is_some_and(|text| text.trim().is_empty()) {
        return Err(refuse(
            "the commit's message is empty",
            "give `-m` some text, or leave it out",
        ));
    }
    let name = state.pipeline();
    let go_on = format!("go on with `cargo ralph task {name}`");
    let status = match state.phase() {
        Phase::Calling(_)
        | Phase::Judging(_)
        | Phase::ApplyingEdits(_)
        | Phase::Interrupted(..) => {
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
    if options.force || (state.is_complete() && is_last_stage) {
        return Ok(());
    }
    if state.needs_approval() {
        return Err(decline(
            format!("the run of `{name}` waits for your approval"),
            format!(
                "`cargo ralph log {}` shows what for; give it with `cargo ralph approve {name}`, or merge with `--force`",
                state.name()
            ),
        ));
    }
    Err(decline(
        format!("the run of `{name}` is not complete ({status})"),
        format!("{go_on}, or merge it as it is with `--force`"),
    ))
}

/// `way_on` is asked only after a conflict, since it may have to read all of the user's files.
pub fn plan(
    state: &State,
    options: MergeOptions,
    facts: Facts,
    way_on: impl FnOnce() -> Result<WayOn>,
) -> Result<Plan> {
    let branch = state.branch();
    let tree = match facts.merged {
        Merged::Cleanly(tree) => tree,
        Merged::WithConflicts(paths) => {
            return Err(decline(
                format!(
                    "`{branch}` conflicts with your branch in {}",
                    text::listing(&paths)
                ),
                way_on()?.after_conflict(&paths),
            ));
        }
    };
    let commit = if facts.ours_contains_theirs || (options.squash && tree == facts.our_tree) {
        Commit::None
    } else if options.squash {
        Commit::Squash(options.message.map_or_else(
            || squash_message(state, &facts.summaries).to_string(),
            String::from,
        ))
    } else if facts.theirs_contains_ours {
        Commit::FastForward
    } else {
        Commit::Merge(Message::new(state.pipeline(), &format!("merge {branch}")))
    };
    Ok(Plan {
        needs_testing: tree != facts.checkpoint_tree,
        tree,
        commit,
    })
}

/// One summary says what the whole run did. Of several none does, so then the goal leads.
fn squash_message(state: &State, summaries: &[String]) -> Message {
    const ROOM_FOR_GOAL: usize = 72;
    let goal = text::printable(&text::clip(&state.task().goal, 2_000));
    let message = Message::new(state.pipeline(), &text::one_line(&goal, ROOM_FOR_GOAL));
    if let [only] = summaries
        && state.history().kept().count() == 1
        && state.task().earlier.is_empty()
    {
        return message.with_subject(only).with_body(&goal);
    }
    let mut body = Vec::from_iter((goal.len() > ROOM_FOR_GOAL).then(|| format!("{goal}\n")));
    body.extend(summaries.iter().map(|summary| format!("- {summary}")));
    message.with_body(&body.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::event::Outcome;
    use crate::model::path::RepoPath;
    use crate::run::examples;

    const PLAIN: MergeOptions = MergeOptions {
        squash: false,
        message: None,
        force: false,
    };
    const FORCE: MergeOptions = MergeOptions {
        force: true,
        ..PLAIN
    };
    const SQUASH: MergeOptions = MergeOptions {
        squash: true,
        ..PLAIN
    };

    fn diverged(merged: &str) -> Facts {
        Facts {
            merged: Merged::Cleanly(TreeId::new(merged)),
            summaries: Vec::new(),
            our_tree: TreeId::new("ours"),
            checkpoint_tree: TreeId::new("theirs"),
            ours_contains_theirs: false,
            theirs_contains_ours: false,
        }
    }

    fn plan_for(options: MergeOptions, facts: Facts) -> Result<Plan> {
        let state = examples::stopped(Outcome::Complete);
        plan(&state, options, facts, || Ok(WayOn::default()))
    }

    #[test]
    fn force_merges_an_incomplete_run_but_never_an_unjudged_attempt() {
        assert!(verify_ready(&examples::stopped(Outcome::Complete), PLAIN).is_ok());
        for state in [examples::ready(), examples::stopped(Outcome::Stalled)] {
            assert!(verify_ready(&state, PLAIN).is_err());
            assert!(verify_ready(&state, FORCE).is_ok());
        }
        for state in [
            examples::calling(),
            examples::judging(),
            examples::interrupted(),
            examples::applying_edits(),
        ] {
            assert!(verify_ready(&state, FORCE).is_err(), "{:?}", state.phase());
        }
    }

    #[test]
    fn only_a_tree_that_the_run_never_judged_is_tested() {
        let ahead = plan_for(
            PLAIN,
            Facts {
                theirs_contains_ours: true,
                ..diverged("theirs")
            },
        )
        .unwrap();
        assert_eq!(
            (ahead.commit, ahead.needs_testing),
            (Commit::FastForward, false)
        );
        let combined = plan_for(PLAIN, diverged("both")).unwrap();
        let merge = Commit::Merge(Message::new("fix", "merge ralph/fix"));
        assert_eq!((combined.commit, combined.needs_testing), (merge, true));
    }

    #[test]
    fn work_that_the_branch_has_already_makes_no_commit() {
        let contained = Facts {
            ours_contains_theirs: true,
            ..diverged("ours")
        };
        assert_eq!(plan_for(PLAIN, contained).unwrap().commit, Commit::None);
        assert_eq!(
            plan_for(SQUASH, diverged("ours")).unwrap().commit,
            Commit::None
        );
        assert!(matches!(
            plan_for(SQUASH, diverged("both")).unwrap().commit,
            Commit::Squash(_)
        ));
    }

    #[test]
    fn a_conflict_is_declined_with_its_files() {
        let merged = Merged::WithConflicts(vec![RepoPath::new("src/lib.rs")]);
        let error = plan_for(
            FORCE,
            Facts {
                merged,
                ..diverged("")
            },
        )
        .unwrap_err();
        assert_eq!(
            error.to_string(),
            "`ralph/fix` conflicts with your branch in `src/lib.rs`"
        );
    }
}
