//! Deletes what runs have stored.

use anyhow::Result;

use super::folder::{RunFolder, RunRef, all_runs_folder};
use super::heading::name_of;
use crate::git::Repo;
use crate::util::files;

/// Deletes a run's folder and its refs. The journal's ref goes last, so that a run which is half
/// deleted can still be found.
pub fn delete_run(repo: &Repo, folder: &RunFolder) -> Result<()> {
    let journal = folder.ref_name(RunRef::Journal);
    let mut others = repo.refs().list(&(folder.ref_prefix() + "*"))?;
    others.retain(|name| *name != journal);
    delete_refs(repo, &others)?;
    files::remove(&folder.path)?;
    delete_refs(repo, &[journal])
}

fn delete_refs(repo: &Repo, names: &[String]) -> Result<()> {
    for name in names {
        if let Some(commit) = repo.refs().get(name) {
            repo.refs().delete(name, &commit)?;
        }
    }
    Ok(())
}

/// Deletes the runs of a task that a crash or a full disk ended before their first line.
pub fn delete_false_starts(repo: &Repo, task: &str) -> Result<()> {
    for path in files::children(&all_runs_folder(repo).join(task)) {
        let folder = RunFolder::new(repo, task, &name_of(&path));
        let has_no_line = !folder.journal().exists()
            || fs_err::read(folder.journal()).is_ok_and(|bytes| !bytes.contains(&b'\n'));
        let is_published = repo.refs().get(&folder.ref_name(RunRef::Journal)).is_some();
        if has_no_line && !is_published && !folder.is_live() {
            delete_run(repo, &folder)?;
        }
    }
    Ok(())
}
