//! What a condition is, and what it gets to look at in each tier.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use crate::cargo::{Wants, Workspace};
use crate::checks::rules;
use crate::git::Repo;
use crate::model::call::Call;
use crate::model::evidence::{Evidence, StartResults};
use crate::model::id::TreeId;
use crate::model::identity::revision::Revision;
use crate::model::inventory::Inventory;
use crate::model::iteration::Verdict;
use crate::model::path::RepoPath;
use crate::model::progress::Progress;
use crate::model::reason::Reason;
use crate::model::task::{Check, Task};
use crate::process::{self, End, Output, Role};
use crate::util::error::refuse;
use crate::util::text;

/// Something that must hold when a task is done. Its other fields count only if it `is_requested`.
pub struct Condition {
    pub is_requested: fn(&Task) -> bool,
    /// Gives its sentences, for the prompt and the reports.
    pub describe: fn(&Task) -> Vec<String>,
    /// Refuses a task for which it could never be checked.
    pub validate: Option<fn(&Task, &Workspace) -> Result<()>>,
    pub tier: Tier,
}

/// What it costs to check a condition, from the cheapest, with the function that checks it.
pub enum Tier {
    /// Free, since `model::verdict` reads it off the tests that every attempt runs anyway.
    TestResults,
    /// Reads the attempt's files or runs a command on them. It is checked for every attempt that
    /// is kept, so that the agent hears what is left.
    EveryAttempt(fn(&Task, &Subject) -> Result<Vec<Reason>>),
    /// `evaluate/metric/` measures every attempt that breaks nothing, and once more in the proof.
    Measured,
    /// Builds another tree. It is checked in the proof, once all cheaper ones hold there.
    SecondBuild(fn(&Task, &Candidate, Probe) -> Result<Judgement>),
    /// Takes an agent's word, which can delay done but never cause it. It is checked last, and
    /// only in a run.
    AgentsWord(fn(&Word) -> Option<Reason>),
    /// `run/review.rs` asks the reviewer, once everything else holds.
    Review,
}

/// The attempt, and the checkout that holds it.
pub struct Subject<'a> {
    pub repo: &'a Repo,
    pub workspace: &'a Workspace,
    pub tree: &'a TreeId,
    /// The limit for any one command.
    pub timeout: Duration,
    pub progress: &'a dyn Progress,
}

impl Subject<'_> {
    pub fn run(&self, check: &Check) -> Result<Output> {
        let launcher = self.workspace.launcher();
        let folder = check.folder.under(self.workspace.root());
        let words = process::words_of(&check.command);
        let command = launcher
            .command(Role::Check, &words[0], &folder)
            .args(&words[1..]);
        command.timeout(self.timeout).run()
    }

    /// Completes a sentence about a command that has failed.
    pub fn phrase(&self, end: End) -> String {
        let limit = text::duration(self.timeout);
        match end {
            End::Exited(code) => format!("exits with {code}"),
            _ => format!("did not end within {limit} (`build-timeout`)"),
        }
    }
}

/// A tree on which all cheaper conditions hold.
pub struct Candidate<'a> {
    /// Nothing that is written to it reaches the user's repository.
    pub repo: &'a Repo,
    pub evidence: &'a Evidence,
    pub inventory: &'a Inventory,
    pub revisions: &'a [Revision],
    pub start_tree: &'a TreeId,
    pub start_results: &'a StartResults,
    pub start_inventory: &'a Inventory,
}

/// Runs some tests of any tree, in a fresh checkout.
pub type Probe<'a> = &'a mut dyn FnMut(&TreeId, Wants) -> Result<Evidence>;

#[derive(Default)]
pub struct Judgement {
    /// `None` if the condition holds.
    pub unmet: Option<Reason>,
    /// What a person should know even so.
    pub remarks: Vec<String>,
}

impl Judgement {
    pub fn unmet(reason: Reason) -> Judgement {
        Judgement {
            unmet: Some(reason),
            remarks: Vec::new(),
        }
    }
}

/// What the agent has said and done in the iteration that has just been judged.
pub struct Word<'a> {
    pub call: &'a Call,
    pub verdict: Verdict,
    /// The task's checklist, as the attempt has it.
    pub checklist: Option<String>,
}

/// Refuses a task that needs a cargo subcommand whose rustup component is not installed.
pub fn require_subcommand(workspace: &Workspace, subcommand: &str, component: &str) -> Result<()> {
    if workspace
        .cargo(Role::Tool, subcommand)
        .arg("--version")
        .run()?
        .succeeded()
    {
        return Ok(());
    }
    Err(refuse(
        format!("the task asks for `{subcommand}`, and `cargo {subcommand}` is not installed"),
        format!("run `rustup component add {component}`"),
    ))
}

/// What a person has to do if these files must change, and the rules close any of them.
pub fn beyond_reach<'a>(
    task: &Task,
    files: impl IntoIterator<Item = &'a RepoPath>,
) -> Option<String> {
    let closed = rules::closed_among(task, BTreeSet::from_iter(files));
    (!closed.is_empty()).then(|| {
        format!(
            "the agent may not touch {}; mend that yourself, or change `protect` or `allow`",
            text::listing(closed)
        )
    })
}
