//! Deletes what runs have stored.

use anyhow::Result;

use super::folder::{RunFolder, RunRef, all_runs_folder};
use super::reader::name_of;
use crate::git::Repo;
use crate::util::files;

/// Deletes a run's folder and its refs.
pub fn delete_run(repo: &Repo, folder: &RunFolder) -> Result<()> {
    for name in repo.refs().list(&folder.ref_prefix())? {
        repo.refs().delete(&name)?;
    }
    files::remove(folder.path())
}

/// Deletes the runs of a task that a crash or a full disk ended before their first line.
pub fn delete_false_starts(repo: &Repo, task: &str) -> Result<()> {
    for path in files::children(&all_runs_folder(repo).join(task)) {
        let folder = RunFolder::new(repo, task, &name_of(&path));
        let has_no_line = fs_err::read(folder.journal()).is_ok_and(|bytes| !bytes.contains(&b'\n'));
        let is_published = repo.refs().get(&folder.ref_name(RunRef::Journal)).is_some();
        if has_no_line && !is_published && !folder.is_live() {
            delete_run(repo, &folder)?;
        }
    }
    Ok(())
}
