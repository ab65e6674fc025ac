//! Appends to a run's journal, and holds the locks that keep writers apart.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::folder::{JOURNAL_FILE, RunFolder, RunRef};
use super::state::State;
use super::{reader, stored};
use crate::git::Repo;
use crate::model::change::Entry;
use crate::model::event::{Event, Record};
use crate::model::id::CommitId;
use crate::model::path::RepoPath;
use crate::util::error::refuse;
use crate::util::files;
use crate::util::lock::Lock;

/// `status` holds a run's lock for a moment to see whether it is free, so we wait that long.
const LOCK_PATIENCE: Duration = Duration::from_millis(300);
const CHILDREN_PATIENCE: Duration = Duration::from_secs(15);

/// Keeps every other run, merge and abort out of this checkout.
pub fn lock_checkout(repo: &Repo) -> Result<Lock> {
    let lock = acquire(&repo.checkout_store().join("run.lock"))?;
    // The children of a run that was just killed may still be writing.
    if Lock::acquire(&repo.children_lock(), CHILDREN_PATIENCE)?.is_none() {
        return Err(refuse(
            "processes of an earlier run are still at work here",
            "wait for them to end, and try again",
        ));
    }
    Ok(lock)
}

fn acquire(path: &Path) -> Result<Lock> {
    Lock::acquire(path, LOCK_PATIENCE)?.ok_or_else(|| {
        refuse(
            "a run is at work here",
            "see `cargo ralph status`, or end it with `cargo ralph stop`",
        )
    })
}

/// The one writer of a run's journal. The run counts as live for as long as this exists.
pub struct Journal {
    repo: Repo,
    folder: RunFolder,
    state: State,
    file: File,
    _lock: Lock,
}

impl Journal {
    pub fn open(repo: &Repo, folder: &RunFolder) -> Result<Journal> {
        let lock = acquire(&folder.lock())?;
        let text = reader::read(repo, folder)?;
        // The lengths differ if the last line is torn, or if another clone has come further.
        let length_on_disk = folder
            .journal()
            .metadata()
            .map_or(0, |metadata| metadata.len());
        if length_on_disk != text.len() as u64 {
            files::write(&folder.journal(), &text)?;
        }
        let file = files::open_for_append(&folder.journal())?;
        files::sync_parent(&folder.journal());
        Ok(Journal {
            repo: repo.clone(),
            folder: folder.clone(),
            state: State::replay(&reader::parse(folder, &text)?).unwrap_or_default(),
            file,
            _lock: lock,
        })
    }

    pub fn folder(&self) -> &RunFolder {
        &self.folder
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn append(&mut self, event: Event) -> Result<Record> {
        let record = Record::now(self.folder.task(), event);
        let line = stored::encode(&record)? + "\n";
        self.file
            .write_all(line.as_bytes())
            .and_then(|()| self.file.sync_data())
            .context("could not write the journal")?;
        self.state.apply(&record);
        Ok(record)
    }

    /// Keeps a commit reachable under one of the run's refs.
    pub fn set_ref(&self, which: RunRef, commit: &CommitId) -> Result<()> {
        self.repo.refs().set(&self.folder.ref_name(which), commit)
    }

    /// Commits the journal, so that the run travels with `refs/ralph/*`.
    pub fn publish(&self) -> Result<()> {
        let objects = self.repo.objects();
        let blob = objects.write_blob(&fs_err::read(self.folder.journal())?)?;
        let edit = (RepoPath::new(JOURNAL_FILE), Some(Entry::File(blob)));
        let tree = objects.edit_tree(&objects.empty_tree()?, [edit])?;
        let previous = self.repo.refs().get(&self.folder.ref_name(RunRef::Journal));
        if previous
            .as_ref()
            .is_some_and(|it| objects.tree_of(it).is_ok_and(|it| it == tree))
        {
            return Ok(());
        }
        let message = format!("Journal of {} {}", self.folder.task(), self.folder.run_id());
        let commit = objects.write_commit(&tree, &Vec::from_iter(&previous), &message)?;
        self.set_ref(RunRef::Checkpoint, self.state.checkpoint())?;
        self.set_ref(RunRef::Journal, &commit)
    }
}
