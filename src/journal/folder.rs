//! The names of the files and refs that belong to one run. docs/git.md lists them for users.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::time::SystemTime;

use crate::git::Repo;
use crate::model::agent::AgentRole;
use crate::model::history::History;
use crate::model::iteration::Iteration;

use crate::util::lock::Lock;

/// The journal's name, in the run's folder and in the commit that carries it to other clones.
pub const JOURNAL_FILE: &str = "journal.jsonl";

/// The folder of a run that was fetched from another clone does not exist yet.
#[derive(Clone, Debug)]
pub struct RunFolder {
    pub task: String,
    pub run_id: String,
    pub path: PathBuf,
}

/// The refs that keep a run's commits reachable.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum RunRef {
    Start,
    Checkpoint,
    Journal,
    /// Where we last put the run's branch, or took a person's commits from it.
    Followed,
    /// The run's tip when `pr` last pushed its work.
    Pushed,
    /// The run's branch, when the run was closed.
    Tip,
    /// Files of the run's checkout that never became an attempt.
    Unsaved,
    /// The files of the checkout in which an earlier release left the run.
    Migrated,
    #[strum(to_string = "attempts/{0}")]
    Attempt(usize),
    /// The failing tests that the reviewer of this iteration has added.
    #[strum(to_string = "reviews/{0}")]
    Review(usize),
    /// A person's edits or a reviewer's tests, numbered from 1.
    #[strum(to_string = "edits/{0}")]
    Edits(usize),
}

/// Holds a folder for each task, and in that a folder for each run.
pub fn all_runs_folder(repo: &Repo) -> PathBuf {
    repo.store().join("runs")
}

impl RunFolder {
    pub(super) fn new(repo: &Repo, task: &str, run_id: &str) -> RunFolder {
        RunFolder {
            task: task.to_owned(),
            run_id: run_id.to_owned(),
            path: all_runs_folder(repo).join(task).join(run_id),
        }
    }

    /// The id is the time and a random part, such as `20260102-030405-1a2b`.
    pub fn for_new_run(repo: &Repo, task: &str) -> RunFolder {
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let time = time.replace(['-', ':', 'Z'], "").replace('T', "-");
        let random = RandomState::new().hash_one(&time) as u16;
        RunFolder::new(repo, task, &format!("{time}-{random:04x}"))
    }

    /// Whether the run has worked in this clone.
    pub fn is_local(&self) -> bool {
        self.path.exists()
    }

    /// Whether a process is working on the run right now.
    pub fn is_live(&self) -> bool {
        Lock::is_held(&self.lock())
    }

    pub fn ref_prefix(&self) -> String {
        format!("refs/ralph/{}/{}/", self.task, self.run_id)
    }

    pub fn ref_name(&self, which: RunRef) -> String {
        format!("{}{which}", self.ref_prefix())
    }

    pub(super) fn journal(&self) -> PathBuf {
        self.path.join(JOURNAL_FILE)
    }

    pub(super) fn lock(&self) -> PathBuf {
        self.path.join("lock")
    }

    pub fn debug_log(&self) -> PathBuf {
        self.path.join("debug.log")
    }

    /// The agent's notes, between calls.
    pub fn notes(&self) -> PathBuf {
        self.path.join("notes.md")
    }

    /// The hints that no prompt has carried yet.
    pub fn new_hints(&self) -> PathBuf {
        self.path.join("hints.md")
    }

    /// `cargo ralph stop` creates this file.
    pub fn stop_request(&self) -> PathBuf {
        self.path.join("stop")
    }

    pub fn hints_of(&self, iteration: usize) -> PathBuf {
        self.iteration_folder(iteration).join("hints.md")
    }

    /// The files of the hints that no iteration has answered yet, oldest first.
    pub fn open_hints(&self, history: &History) -> Vec<PathBuf> {
        self.hints_after(history, Iteration::answers_hints)
    }

    /// The same for all hints since the run was last complete.
    pub fn standing_hints(&self, history: &History) -> Vec<PathBuf> {
        self.hints_after(history, |it| it.done)
    }

    fn hints_after(&self, history: &History, is_last: fn(&Iteration) -> bool) -> Vec<PathBuf> {
        let last = history.iterations().iter().rfind(|it| is_last(it));
        let since = last.map_or(0, |it| it.number) + 1..=history.next_number();
        let delivered = since.map(|number| self.hints_of(number));
        let all = delivered.chain([self.new_hints()]);
        all.filter(|file| file.exists()).collect()
    }

    /// The `--config` flags that choose the run's agents. They may hold keys, so they stay out of the journal.
    pub fn agent_flags(&self) -> PathBuf {
        self.path.join("agent.json")
    }

    pub fn prompt_of(&self, iteration: usize, role: AgentRole) -> PathBuf {
        self.iteration_folder(iteration).join(match role {
            AgentRole::Worker => "prompt.md",
            AgentRole::Reviewer => "review-prompt.md",
        })
    }

    pub fn transcript_of(&self, iteration: usize, role: AgentRole) -> PathBuf {
        self.iteration_folder(iteration).join(match role {
            AgentRole::Worker => "agent.log",
            AgentRole::Reviewer => "review.log",
        })
    }

    fn iteration_folder(&self, iteration: usize) -> PathBuf {
        self.path.join(iteration.to_string())
    }
}
