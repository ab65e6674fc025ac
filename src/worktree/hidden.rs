//! The edits that the user has hidden from git, with `skip-worktree` or `assume-unchanged`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::{Flags, Repo};
use crate::model::change::Entry;
use crate::model::id::TreeId;
use crate::model::path::RepoPath;
use crate::util::files;

/// This is stored while a run is at work, since the flags in the index may then be an agent's.
#[derive(Default, Serialize, Deserialize)]
pub struct Hidden {
    pub flags: Flags,
    /// The flagged files that differ from what is committed.
    pub edited: BTreeSet<RepoPath>,
    /// Those that are missing, as in a sparse checkout.
    pub absent: BTreeSet<RepoPath>,
}

fn file(repo: &Repo) -> PathBuf {
    repo.checkout_store().join("hidden.json")
}

impl Hidden {
    pub fn from_index(repo: &Repo, committed: &TreeId) -> Result<Hidden> {
        let committed = repo.files(committed)?;
        let mut hidden = Hidden::default();
        for (path, flag) in repo.index().paths()? {
            let Some(flag) = flag else {
                continue;
            };
            if !files::exists(&repo.path(&path)) {
                hidden.absent.insert(path.clone());
            } else if !holds(repo, &path, committed.entry(&path)) {
                hidden.edited.insert(path.clone());
            }
            hidden.flags.insert(path, flag);
        }
        Ok(hidden)
    }

    /// What a run that crashed here has stored.
    pub fn load(repo: &Repo) -> Hidden {
        files::read_json(&file(repo)).unwrap_or_default()
    }

    pub fn store(&self, repo: &Repo) -> Result<()> {
        files::write_json(&file(repo), self)
    }

    pub fn forget(repo: &Repo) -> Result<()> {
        files::remove(&file(repo))
    }
}

/// Hashing the file would store it, so we compare its content, whatever its line ends.
fn holds(repo: &Repo, path: &RepoPath, entry: Option<Entry>) -> bool {
    let Some(Entry::File(blob) | Entry::Executable(blob)) = entry else {
        return true;
    };
    let (Ok(mut ours), Ok(mut theirs)) = (
        std::fs::read(repo.path(path)),
        repo.objects().read_blob(&blob),
    ) else {
        return false;
    };
    ours.retain(|byte| *byte != b'\r');
    theirs.retain(|byte| *byte != b'\r');
    ours == theirs
}
