//! A run's journal and its working copy, which have to move together.

use anyhow::Result;

use super::commits::Message;
use super::settings::SettingsWatch;
use crate::git::{Head, Repo};
use crate::journal::{Journal, RunFolder, RunRef, State};
use crate::model::agent::AgentRole;
use crate::model::call::Call;
use crate::model::event::{Attempt, Event, Record, Summary};
use crate::model::id::{CommitId, TreeId};
use crate::model::masking;
use crate::model::progress::Progress;
use crate::model::reason::Reason;
use crate::model::task::Task;
use crate::worktree::{ForRun, WorkingCopy, notices};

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
        self.progress.event(&self.append(event)?);
        Ok(())
    }

    /// Writes an event to the journal that is only bookkeeping.
    pub fn record(&mut self, event: Event) -> Result<()> {
        self.append(event)?;
        Ok(())
    }

    /// The notices that are waiting go before the event, unless that opens an invocation.
    fn append(&mut self, event: Event) -> Result<Record> {
        let secrets = self.copy.secrets();
        if !matches!(event, Event::RunStarted(_)) {
            notices::deliver(self.copy.repo(), |message| {
                let notice = masking::mask(Event::Notice { message }, secrets);
                self.progress.event(&self.journal.append(notice)?);
                Ok(())
            })?;
        }
        self.journal.append(masking::mask(event, secrets))
    }

    /// Keeps a commit reachable under one of the run's refs.
    pub fn set_ref(&self, which: RunRef, commit: &CommitId) -> Result<()> {
        self.journal.set_ref(which, commit)
    }

    /// Writes a commit on top of the checkpoint. No ref moves.
    pub fn commit(&self, tree: &TreeId, message: &Message) -> Result<CommitId> {
        let message = message.masked(self.copy.secrets()).to_string();
        self.repo()
            .objects()
            .write_commit(tree, &[self.state().checkpoint()], &message)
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

    /// Keeps a tree reachable that is about to be overwritten and may hold a person's edits.
    pub fn rescue(&self, tree: &TreeId, what: &str) -> Result<()> {
        let commit = self.commit(tree, &Message::new(self.state().name(), what))?;
        self.set_ref(RunRef::Rescued(&commit), &commit)?;
        let kept_as = self.folder().ref_name(RunRef::Rescued(&commit));
        notices::add(
            self.repo(),
            format!("{what} may have edits of yours, and is kept as {kept_as}"),
        )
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
        self.copy.wait_for_git(self.progress);
        self.point_head_at(commit)?;
        let tree = self.repo().tree_of(commit)?;
        self.copy.set_index(&tree)
    }

    /// The same without the index.
    pub fn point_head_at(&mut self, commit: &CommitId) -> Result<()> {
        let head = Head::on(self.state().branch(), commit);
        self.copy.point_head_at(&head)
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
        let record = self.append(Event::RunFinished(Box::new(summary)))?;
        self.journal.publish()?;
        self.progress.event(&record);
        Ok(())
    }
}
