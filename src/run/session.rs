//! A run's journal while a command has it open, and the run's branch, which follows it.

use anyhow::Result;

use super::commits::Message;
use crate::checkout::{Leaks, Taken};
use crate::git::Repo;
use crate::journal::{Journal, RunFolder, RunRef, State};
use crate::model::call::Call;
use crate::model::change::Files;
use crate::model::event::{Attempt, Event, Record, Summary};
use crate::model::id::{CommitId, TreeId};
use crate::model::masking;
use crate::model::progress::Progress;
use crate::model::reason::Reason;
use crate::model::task::Task;

pub struct Session<'a> {
    pub repo: Repo,
    journal: Journal,
    pub leaks: Leaks,
    pub progress: &'a dyn Progress,
}

impl<'a> Session<'a> {
    pub fn open(
        repo: &Repo,
        folder: &RunFolder,
        progress: &'a dyn Progress,
    ) -> Result<Session<'a>> {
        Ok(Session {
            repo: repo.clone(),
            journal: Journal::open(repo, folder)?,
            leaks: Leaks::new(repo.root(), &[], &Default::default()),
            progress,
        })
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

    pub fn checkpoint_tree(&self) -> Result<TreeId> {
        self.repo.tree_of(&self.state().checkpoint)
    }

    /// The task's checklist, as this tree has it.
    pub fn checklist(&self, tree: &TreeId) -> Result<Option<String>> {
        let (files, path) = (self.repo.files(tree)?, &self.task().conditions.checklist);
        Ok(path.as_ref().and_then(|path| files.text(path)))
    }

    pub fn is_asked_to_stop(&self) -> bool {
        self.folder().stop_request().exists()
    }

    /// Writes an event to the journal, and tells the user.
    pub fn announce(&mut self, event: Event) -> Result<()> {
        let record = self.record(event)?;
        self.progress.event(&record);
        Ok(())
    }

    /// Writes an event to the journal that is only bookkeeping.
    pub fn record(&mut self, event: Event) -> Result<Record> {
        let checkpoint = self.state().checkpoint.clone();
        let record = self
            .journal
            .append(masking::mask(event, self.leaks.secrets()))?;
        if self.state().checkpoint != checkpoint {
            self.move_branch()?;
        }
        Ok(record)
    }

    /// Puts the branch at the checkpoint, unless a person has it checked out or has moved it. Returns
    /// whether it is there.
    pub fn move_branch(&mut self) -> Result<bool> {
        let (refs, state) = (self.repo.refs(), self.journal.state());
        let (branch, checkpoint) = (state.branch(), state.checkpoint.clone());
        let (now, followed) = (refs.branch(branch), self.get_ref(RunRef::Followed));
        let is_ours = now.is_none() || now == followed;
        let is_there = now.as_ref() == Some(&checkpoint)
            || (is_ours
                && refs.checkout_on(branch).is_none()
                && refs.move_branch(branch, now.as_ref(), &checkpoint)?);
        if is_there {
            self.set_ref(RunRef::Followed, &checkpoint)?;
        }
        Ok(is_there)
    }

    pub fn get_ref(&self, which: RunRef) -> Option<CommitId> {
        self.repo.refs().get(&self.folder().ref_name(which))
    }

    /// Keeps a commit reachable under one of the run's refs.
    pub fn set_ref(&mut self, which: RunRef, commit: &CommitId) -> Result<()> {
        self.journal.set_ref(which, commit)
    }

    /// Writes a commit on top of the checkpoint. No ref moves.
    pub fn commit(&self, tree: &TreeId, message: &Message) -> Result<CommitId> {
        let message = message.masked(self.leaks.secrets()).to_string();
        self.repo
            .write_commit(tree, &[&self.state().checkpoint], &message)
    }

    /// Commits the attempt before it is judged, so that nothing that follows can lose it.
    pub fn save_attempt(
        &mut self,
        tree: &TreeId,
        call: Call,
        violations: Vec<Reason>,
    ) -> Result<()> {
        let iteration = self.state().history.next_number();
        let message = Message::for_iteration(self.state().name(), iteration, "not yet judged");
        let commit = self.commit(tree, &message)?;
        self.set_ref(RunRef::Attempt(iteration), &commit)?;
        let attempt = Attempt {
            commit,
            call,
            violations,
        };
        self.record(Event::AttemptSaved { iteration, attempt })
            .map(drop)
    }

    /// Ends a call. One that `was_cut_short` before it changed anything does not count.
    pub fn end_call(&mut self, taken: Taken, call: Call, was_cut_short: bool) -> Result<()> {
        for message in taken.notices {
            self.announce(Event::Notice { message })?;
        }
        if was_cut_short && taken.violations.is_empty() && taken.tree == self.checkpoint_tree()? {
            return self.record(Event::CallDropped { call }).map(drop);
        }
        self.save_attempt(&taken.tree, call, taken.violations)
    }

    /// Keeps files reachable that are about to go without a verdict, unless a commit of the run has them.
    pub fn save_apart(&mut self, tree: &TreeId) -> Result<()> {
        let state = self.state();

        let earlier = self.get_ref(RunRef::Unsaved);
        let own = [&state.checkpoint, &state.start.start, state.latest_commit()];
        let has_it = |commit| self.repo.tree_of(commit).is_ok_and(|it| it == *tree);
        if own.into_iter().chain(&earlier).any(has_it)
            || state.iterations().iter().any(|it| it.tree == *tree)
        {
            return Ok(());
        }
        let parents = Vec::from_iter([&state.checkpoint].into_iter().chain(&earlier));
        let message = Message::new(state.name(), "files that got no verdict").to_string();
        let commit = self.repo.write_commit(tree, &parents, &message)?;
        self.set_ref(RunRef::Unsaved, &commit)?;
        let message = format!(
            "the run's checkout had changes that got no verdict; `git show {}` has them",
            self.folder().ref_name(RunRef::Unsaved)
        );
        self.announce(Event::Notice { message })
    }

    /// Ends the invocation. The user hears of it only once the journal is committed.
    pub fn finish(&mut self, summary: Summary) -> Result<()> {
        self.conclude(Event::RunFinished(Box::new(summary)))
    }

    pub fn conclude(&mut self, event: Event) -> Result<()> {
        let record = self
            .journal
            .append_and_publish(masking::mask(event, self.leaks.secrets()))?;
        self.progress.event(&record);
        Ok(())
    }
}
