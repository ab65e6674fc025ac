//! The copies that a run kept of the user's untracked files. Only a crash has left any.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;

use crate::git::Repo;
use crate::model::path::RepoPath;
use crate::run::session::Session;
use crate::util::{files, permissions};

pub struct Backups {
    root: PathBuf,
    folder: PathBuf,
    ledger: Ledger,
}

/// What was untracked when the run last began.
#[derive(Default, Deserialize)]
struct Ledger {
    files: BTreeMap<RepoPath, Backup>,
    folders: BTreeSet<RepoPath>,
}

#[derive(Deserialize)]
struct Backup {
    /// The name of its file, unless it is packed.
    copy: Option<usize>,
    packed: Option<Packed>,
}

/// Where a small file lies in the pack.
#[derive(Deserialize)]
struct Packed {
    offset: usize,
    length: usize,
    mode: u32,
}

impl Backups {
    pub fn of(checkout: &Repo) -> Result<Backups> {
        let git_folder = checkout.git(["rev-parse", "--absolute-git-dir"]).line()?;
        let folder = PathBuf::from(git_folder).join("ralph/checkout");
        let ledger = files::read_json(&folder.join("untracked.json")).unwrap_or_default();
        Ok(Backups {
            root: checkout.root().into(),
            folder,
            ledger,
        })
    }

    pub fn users_files(&self) -> Vec<RepoPath> {
        self.ledger.files.keys().cloned().collect()
    }

    pub fn is_users(&self, path: &RepoPath) -> bool {
        self.ledger.files.contains_key(path)
            || path.ancestors().any(|it| self.ledger.folders.contains(&it))
    }

    /// Puts back the files that are missing. Of one that differs, the original goes to the run's folder.
    pub fn restore(&self, session: &Session) -> Result<()> {
        for (path, original) in self.originals()? {
            let file = path.under(&self.root);
            if !files::exists(&file) {
                files::relocate(&original, &file)?;
            } else if !files::have_same_content(&original, &file) && !original.is_symlink() {
                let kept = path.under(&session.folder().path.join("originals"));
                files::relocate(&original, &kept)?;
                let message = format!(
                    "your untracked `{path}` changed during the run; the original is {}",
                    kept.display()
                );
                session.progress.warn(&message);
            }
        }
        Ok(())
    }

    fn originals(&self) -> Result<BTreeMap<RepoPath, PathBuf>> {
        let mut originals = BTreeMap::new();
        let pack = std::fs::read(self.folder.join("copies/pack")).unwrap_or_default();
        for (path, backup) in &self.ledger.files {
            let Some(copy) = backup
                .copy
                .map(|it| self.folder.join(format!("copies/{it}")))
            else {
                continue;
            };
            if let Some(Packed {
                offset,
                length,
                mode,
            }) = backup.packed
                && let Some(content) = pack
                    .get(offset..offset + length)
                    .filter(|_| !pack.is_empty())
            {
                files::write(&copy, content)?;
                permissions::set_mode(&copy, mode);
            }
            originals.insert(path.clone(), copy);
        }
        // The first release also moved them aside while the tests ran.
        let aside: Vec<RepoPath> =
            files::read_json(&self.folder.join("aside/paths.json")).unwrap_or_default();
        let aside = aside
            .into_iter()
            .zip((0..).map(|it| self.folder.join(format!("aside/{it}"))));
        originals.extend(aside.filter(|(_, file)| files::exists(file)));
        originals.retain(|path, file| files::exists(file) && !path.is_outside_repository());
        Ok(originals)
    }

    /// They may hold secrets.
    pub fn remove(self) -> Result<()> {
        files::remove(&self.folder)
    }
}
