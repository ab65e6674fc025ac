//! A run's journal and its working copy, which have to move together.

use anyhow::Result;

use super::commits::Message;
use super::settings::SettingsWatch;
use crate::git::{Head, Repo};
use crate::journal::{Journal, RunFolder, RunRef, State};
use crate::model::agent::AgentRole;
use crate::model::call::Call;
use crate::model::event::{Attempt, Event, Summary};
use crate::model::id::{CommitId, TreeId};
use crate::model::progress::Progress;
use crate::model::reason::Reason;
use crate::model::task::Task;
use crate::worktree::{ForRun, WorkingCopy};

pub struct Session<'a> {
    journal: Journal,
    copy: WorkingCopy<ForRun>,
    progress: &'a dyn Progress,
}

impl<'a> Session<'a> {
    pub fn new(
        journal: Journal,
        copy: WorkingCopy<ForRun>,
        progress: &'a dyn Progress,
    ) -> Session<'a> {
        Session {
            journal,
            copy,
            progress,
        }
    }

    pub fn state(&self) -> &State {
        self.journal.state()
    }

    pub fn task(&self) -> &Task {
        self.state().task()
    }

    pub fn folder(&self) -> &RunFolder {
        self.journal.folder()
    }

    pub fn repo(&self) -> &Repo {
        self.copy.repo()
    }

    pub fn working_copy(&self) -> &WorkingCopy<ForRun> {
        &self.copy
    }

    pub fn working_copy_mut(&mut self) -> &mut WorkingCopy<ForRun> {
        &mut self.copy
    }

    pub fn progress(&self) -> &'a dyn Progress {
        self.progress
    }

    pub fn checkpoint_tree(&self) -> Result<TreeId> {
        self.repo().tree_of(self.state().checkpoint())
    }

    pub fn is_asked_to_stop(&self) -> bool {
        self.folder().stop_request().exists()
    }

    /// Writes an event to the journal, and tells the user.
    pub fn announce(&mut self, event: Event) -> Result<()> {
        self.progress.event(&self.journal.append(event)?);
        Ok(())
    }

    /// Writes an event to the journal that is only bookkeeping.
    pub fn record(&mut self, event: Event) -> Result<()> {
        self.journal.append(event)?;
        Ok(())
    }

    /// Keeps a commit reachable under one of the run's refs.
    pub fn set_ref(&self, which: RunRef, commit: &CommitId) -> Result<()> {
        self.journal.set_ref(which, commit)
    }

    /// Writes a commit on top of the checkpoint. No ref moves.
    pub fn commit(&self, tree: &TreeId, message: &Message) -> Result<CommitId> {
        self.repo()
            .objects()
            .write_commit(tree, &[self.state().checkpoint()], &message.to_string())
    }

    /// Commits the attempt before it is judged, so that nothing that follows can lose it.
    pub fn save_attempt(
        &mut self,
        tree: &TreeId,
        call: Call,
        violations: Vec<Reason>,
    ) -> Result<()> {
        let iteration = self.state().history().next_number();
        let message = Message::for_iteration(self.state().name(), iteration, "not yet judged");
        let commit = self.commit(tree, &message)?;
        self.set_ref(RunRef::Attempt(iteration), &commit)?;
        self.record(Event::AttemptSaved {
            iteration,
            attempt: Attempt {
                commit,
                call,
                violations,
            },
        })
    }

    pub fn settings(&self, role: AgentRole) -> SettingsWatch<'_> {
        SettingsWatch {
            repo: self.repo(),
            store: self
                .folder()
                .saved_settings(self.state().history().next_number(), role),
            task: self.task(),
        }
    }

    /// Records a call that left no attempt.
    pub fn drop_call(&mut self, call: Call) -> Result<()> {
        self.settings(AgentRole::Worker).restore(self.progress())?;
        self.record(Event::CallDropped { call })
    }

    /// Puts HEAD, the run's branch and the index at this commit. No file changes.
    pub fn point_git_at(&mut self, commit: &CommitId) -> Result<()> {
        self.repo()
            .refs()
            .set_head(&Head::on(self.state().branch(), commit))?;
        let tree = self.repo().tree_of(commit)?;
        self.copy.set_index(&tree)
    }

    pub fn point_git_at_checkpoint(&mut self) -> Result<()> {
        self.point_git_at(&self.state().checkpoint().clone())
    }

    /// Makes the files, HEAD, the run's branch and the index all hold this commit.
    pub fn check_out(&mut self, commit: &CommitId) -> Result<()> {
        let tree = self.repo().tree_of(commit)?;
        self.copy.settle_on(&tree)?;
        self.point_git_at(commit)
    }

    /// Leaves the checkout to its owner.
    pub fn release(&mut self) -> Result<()> {
        self.copy.note_agents_files()?;
        self.copy.release_backups()
    }

    /// Ends the invocation. The user hears of it only once the journal is committed.
    pub fn finish(mut self, summary: Summary) -> Result<()> {
        self.release()?;
        let record = self.journal.append(Event::RunFinished(Box::new(summary)))?;
        self.journal.publish()?;
        self.progress.event(&record);
        Ok(())
    }
}
