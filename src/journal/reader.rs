//! Reads a run's whole journal.

use anyhow::{Context, Result, bail};
use fs_err as fs;

use super::folder::{JOURNAL_FILE, RunFolder, RunRef};
use super::phase::Phase;
use super::state::State;
use super::stored::{self, Unreadable};
use crate::git::Repo;
use crate::model::change::Files;
use crate::model::event::{Event, Record};
use crate::model::id::{BlobId, CommitId};
use crate::model::path::RepoPath;
use crate::util::error::refuse;

/// A run as its journal tells it.
#[derive(Clone)]
pub struct StoredRun {
    pub folder: RunFolder,
    pub records: Vec<Record>,
    pub state: State,
}

impl StoredRun {
    pub fn read(repo: &Repo, folder: &RunFolder) -> Result<StoredRun> {
        let records = parse(folder, &read(repo, folder)?)?;
        let state = State::replay(&records)
            .with_context(|| format!("{} lacks its first line", folder.journal().display()))?;
        Ok(StoredRun {
            folder: folder.clone(),
            records,
            state,
        })
    }

    /// One word for where the run stands, such as `running`, `stalled` or `merged`.
    pub fn status(&self) -> String {
        match &self.state.phase {
            Phase::Closed(how, _) => how.to_string(),
            _ if self.folder.is_live() => "running".into(),
            Phase::Interrupted(_, summary) | Phase::Stopped(summary) => summary.outcome.to_string(),
            Phase::Ready | Phase::Calling(_) | Phase::Judging(_) => "crashed".into(),
        }
    }

    /// Whether a person has said something that no agent has answered yet.
    pub fn has_hints(&self) -> bool {
        !self.folder.open_hints(&self.state.history).is_empty()
    }

    /// Whether the run is complete and `commit` has its work, squashed or not.
    pub fn is_complete_in(&self, repo: &Repo, commit: &CommitId) -> bool {
        let merged_as = match self.records.last().map(|record| &record.event) {
            Some(Event::RunClosed { commit, .. }) => commit.as_ref(),
            _ => None,
        };
        let mut versions = merged_as.into_iter().chain([&self.state.checkpoint]);
        self.state.is_complete() && versions.any(|work| repo.graph().contains(commit, work))
    }
}

/// The whole lines of the local journal or of the committed one, whichever has come further.
pub fn read(repo: &Repo, folder: &RunFolder) -> Result<String> {
    // A journal that cannot be read must not pass for an empty one, or it would be overwritten.
    let mut bytes = Vec::new();
    if folder.journal().exists() {
        bytes = fs::read(folder.journal())?;
    }
    // A crash may have torn the last line.
    let last_line_end = bytes.iter().rposition(|byte| *byte == b'\n');
    bytes.truncate(last_line_end.map_or(0, |end| end + 1));

    if let Some(blob) = published_beyond(repo, folder, bytes.len()) {
        bytes = repo.objects().read_blob(&blob)?;
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The committed journal, if it is longer than this.
pub fn published_beyond(repo: &Repo, folder: &RunFolder, length: usize) -> Option<BlobId> {
    let commit = repo.refs().get(&folder.ref_name(RunRef::Journal))?;
    let files = repo.files(&commit).ok()?;
    let blob = files.blob(&RepoPath::new(JOURNAL_FILE))?;
    (repo.objects().blob_size(&blob)? > length).then_some(blob)
}

pub fn parse(folder: &RunFolder, text: &str) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        match stored::decode(line) {
            Ok(record) => records.push(record),
            Err(Unreadable::NewerFormat) => {
                let (run_id, task) = (&folder.run_id, &folder.task);
                return Err(refuse(
                    format!("the run {run_id} of `{task}` was written by a newer cargo-ralph"),
                    "upgrade with `cargo install cargo-ralph`",
                ));
            }
            Err(Unreadable::Damaged) => {
                let journal = folder.journal();
                bail!(
                    "line {number} of {} is damaged, or from a newer cargo-ralph; upgrade, or \
                     else delete that line",
                    journal.display()
                );
            }
        }
    }
    Ok(records)
}
