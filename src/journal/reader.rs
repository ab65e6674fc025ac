//! Finds the runs of a repository and reads their journals.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};
use fs_err as fs;

use super::folder::{JOURNAL_FILE, RunFolder, RunRef, all_runs_folder};
use super::phase::Phase;
use super::state::State;
use super::stored::{self, Unreadable};
use crate::git::Repo;
use crate::model::change::Files;
use crate::model::event::{Event, Record};
use crate::model::id::CommitId;
use crate::model::path::RepoPath;
use crate::util::error::refuse;
use crate::util::files;

/// A run as its journal tells it.
#[derive(Clone)]
pub struct StoredRun {
    pub folder: RunFolder,
    pub records: Vec<Record>,
    pub state: State,
}

impl StoredRun {
    /// One word for where the run stands, such as `running`, `stalled` or `merged`.
    pub fn status(&self) -> String {
        match self.state.phase() {
            Phase::Closed(how, _) => how.to_string(),
            _ if self.folder.is_live() => "running".into(),
            Phase::Interrupted(_, summary) | Phase::Stopped(summary) => summary.outcome.to_string(),
            Phase::Ready | Phase::Calling(_) | Phase::Judging(_) | Phase::ApplyingEdits(_) => {
                "crashed".into()
            }
        }
    }

    /// Whether a person has said something that no agent has answered yet.
    pub fn has_hints(&self) -> bool {
        !self.folder.open_hints(self.state.history()).is_empty()
    }

    /// Whether the run is open, and this checkout is on its branch.
    pub fn is_checked_out(&self, repo: &Repo) -> bool {
        !self.state.phase().is_closed() && repo.refs().is_on(self.state.branch())
    }

    /// Whether the run is complete and `commit` has its work, squashed or not.
    pub fn is_complete_in(&self, repo: &Repo, commit: &CommitId) -> bool {
        let merged_as = match self.records.last().map(|record| &record.event) {
            Some(Event::RunClosed { commit, .. }) => commit.as_ref(),
            _ => None,
        };
        let mut versions = merged_as.into_iter().chain([self.state.checkpoint()]);
        self.state.is_complete() && versions.any(|work| repo.graph().contains(commit, work))
    }
}

/// The runs of one task or of all tasks, oldest first. Runs fetched from other clones count too.
pub fn runs(repo: &Repo, task: Option<&str>) -> Result<Vec<StoredRun>> {
    let mut known = BTreeSet::new();
    for task_folder in files::children(&all_runs_folder(repo)) {
        for run_folder in files::children(&task_folder) {
            known.insert((name_of(&task_folder), name_of(&run_folder)));
        }
    }
    for name in repo.refs().list("refs/ralph/")? {
        if let ["refs", "ralph", task, run_id, "journal"] = Vec::from_iter(name.split('/'))[..] {
            known.insert((task.to_owned(), run_id.to_owned()));
        }
    }

    let mut found = Vec::new();
    for (name, run_id) in known {
        if task.is_some_and(|wanted| wanted != name) {
            continue;
        }
        let folder = RunFolder::new(repo, &name, &run_id);
        let records = parse(&folder, &read(repo, &folder)?)?;
        if let Some(state) = State::replay(&records) {
            found.push(StoredRun {
                folder,
                records,
                state,
            });
        }
    }
    found.sort_by_key(|run| run.state.began());
    Ok(found)
}

/// The runs that were neither merged nor aborted, oldest first.
pub fn open_runs(repo: &Repo) -> Result<Vec<StoredRun>> {
    let mut all = runs(repo, None)?;
    all.retain(|run| !run.state.phase().is_closed());
    Ok(all)
}

pub fn name_of(folder: &Path) -> String {
    folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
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

    if let Some(commit) = repo.refs().get(&folder.ref_name(RunRef::Journal))
        && let Some(blob) = repo
            .files(&repo.tree_of(&commit)?)?
            .blob(&RepoPath::new(JOURNAL_FILE))
        && repo.objects().blob_size(&blob) > Some(bytes.len())
    {
        bytes = repo.objects().read_blob(&blob)?;
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn parse(folder: &RunFolder, text: &str) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        match stored::decode(line) {
            Ok(record) => records.push(record),
            Err(Unreadable::NewerFormat) => {
                let (run_id, task) = (folder.run_id(), folder.task());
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
