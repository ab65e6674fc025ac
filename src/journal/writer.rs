//! Appends to a run's journal, and holds the locks that keep writers apart.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::folder::{JOURNAL_FILE, RunFolder, RunRef};
use super::state::State;
use super::{reader, stored};
use crate::git::Repo;
use crate::model::event::{Event, Record};
use crate::model::id::CommitId;
use crate::model::masking;
use crate::model::path::RepoPath;
use crate::util::error::refuse;
use crate::util::files;
use crate::util::lock::Lock;

/// `status` holds a run's lock for a moment to see whether it is free, so we wait that long.
const LOCK_PATIENCE: Duration = Duration::from_millis(300);
/// Iterations that are rolled back within this time share one wait for the disk.
const LONGEST_UNFLUSHED: Duration = Duration::from_secs(1);

/// Keeps every other `task`, `merge` and `abort` away from the runs on this branch.
pub fn lock_branch(repo: &Repo, branch: &str) -> Result<Lock> {
    acquire(
        &repo.store().join("locks").join(branch.replace('/', "+")),
        branch,
    )
}

fn acquire(path: &Path, name: &str) -> Result<Lock> {
    Lock::acquire(path, LOCK_PATIENCE)?.ok_or_else(|| {
        refuse(
            format!("another command is at work on `{name}`"),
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
    /// The refs that were set since the last flush, with their commits.
    unflushed: Vec<(String, CommitId)>,
    flushed_at: Instant,
    _lock: Lock,
}

impl Journal {
    pub fn open(repo: &Repo, folder: &RunFolder) -> Result<Journal> {
        let lock = acquire(&folder.lock(), &folder.task)?;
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
        files::flush(&folder.path);
        Ok(Journal {
            repo: repo.clone(),
            folder: folder.clone(),
            state: State::replay(&reader::parse(folder, &text)?).unwrap_or_default(),
            file,
            unflushed: Vec::new(),
            flushed_at: Instant::now(),
            _lock: lock,
        })
    }

    pub fn folder(&self) -> &RunFolder {
        &self.folder
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// The commits that a line names are on the disk before the line is.
    pub fn append(&mut self, event: Event) -> Result<Record> {
        let can_wait = match &event {
            Event::IterationFinished(iteration) => !iteration.was_kept(),
            Event::IterationStarted { .. } | Event::AttemptSaved { .. } => true,
            _ => false,
        };
        let is_due = !can_wait || self.flushed_at.elapsed() > LONGEST_UNFLUSHED;
        if is_due {
            self.flush_refs()?;
        }
        self.write(Record::now(&self.folder.task, event), is_due)
    }

    /// For the last line of a command. It is committed first, so no crash leaves it only in this clone.
    pub fn append_and_publish(&mut self, event: Event) -> Result<Record> {
        let record = Record::now(&self.folder.task, event);
        self.publish_with(&(stored::encode(&record)? + "\n"))?;
        self.write(record, true)
    }

    fn write(&mut self, record: Record, is_due: bool) -> Result<Record> {
        let mut masked = record.clone();
        if let Event::RunStarted(start) = &mut masked.event {
            masking::mask_arguments(&mut start.setup.task);
        }
        let line = stored::encode(&masked)? + "\n";
        self.file
            .write_all(line.as_bytes())
            .and_then(|()| {
                if is_due {
                    self.file.sync_data()
                } else {
                    Ok(())
                }
            })
            .context("could not write the journal")?;
        self.state.apply(&record);
        Ok(record)
    }

    fn flush_refs(&mut self) -> Result<()> {
        for (name, commit) in std::mem::take(&mut self.unflushed) {
            self.repo.flush(&commit)?;
            files::flush(&self.repo.git_folder().join(name));
        }
        self.flushed_at = Instant::now();
        Ok(())
    }

    /// Keeps a commit reachable under one of the run's refs.
    pub fn set_ref(&mut self, which: RunRef, commit: &CommitId) -> Result<()> {
        let name = self.folder.ref_name(which);
        self.repo.refs().set(&name, commit)?;
        self.unflushed.retain(|(other, _)| *other != name);
        self.unflushed.push((name, commit.clone()));
        Ok(())
    }

    /// Commits the journal, so that the run travels with `refs/ralph/*`.
    pub fn publish(&mut self) -> Result<()> {
        self.publish_with("")
    }

    fn publish_with(&mut self, last_line: &str) -> Result<()> {
        let objects = self.repo.objects();
        let journal = [&fs_err::read(self.folder.journal())?, last_line.as_bytes()].concat();
        let tree = objects.with_file(
            &objects.empty_tree()?,
            &RepoPath::new(JOURNAL_FILE),
            journal,
        )?;
        let previous = self.repo.refs().get(&self.folder.ref_name(RunRef::Journal));
        if previous
            .as_ref()
            .is_some_and(|it| objects.tree_of(it).is_ok_and(|it| it == tree))
        {
            return Ok(());
        }
        let message = format!("Journal of {} {}", self.folder.task, self.folder.run_id);
        let commit = self
            .repo
            .write_commit(&tree, &Vec::from_iter(&previous), &message)?;
        self.set_ref(RunRef::Checkpoint, &self.state.checkpoint.clone())?;
        self.set_ref(RunRef::Journal, &commit)?;
        self.flush_refs()
    }
}
