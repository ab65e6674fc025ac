//! The repository, through git2. No git2 type leaves this module.

mod checkout;
mod diff;
mod ignores;
mod index;
mod merge;
mod objects;
mod open;
mod refs;
mod scan;
mod submodules;
mod worktree;

use std::path::{Path, PathBuf};

use git2::{Oid, Repository};

pub use checkout::Checkout;
pub use merge::Merged;
pub use refs::{Head, is_valid_branch};
pub use scan::Loose;
pub use worktree::init;

use crate::change::{Entry, Id, Mode};
use crate::paths;
use crate::process::Launcher;

pub struct Repo {
    git: Repository,
    root: PathBuf,
    launcher: Launcher,
}

impl Repo {
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        if relative.is_empty() {
            self.root.clone()
        } else {
            self.root.join(paths::native(relative))
        }
    }

    /// Starts children so that their git finds this checkout.
    pub fn launcher(&self) -> &Launcher {
        &self.launcher
    }

    /// Our folder for what all checkouts of the repository share.
    pub fn store(&self) -> PathBuf {
        self.git.commondir().join("ralph")
    }

    /// Our folder for what belongs to this checkout alone.
    pub fn private(&self) -> PathBuf {
        self.git.path().join("ralph").join("checkout")
    }

    /// Where files that had to leave the work tree are kept for a person to find.
    fn displaced_folder(&self) -> PathBuf {
        self.store().join("displaced")
    }

    pub fn free_place_for(&self, path: &str) -> PathBuf {
        let folder = |number: u64| self.displaced_folder().join(number.to_string());
        let number = (crate::event::now()..)
            .find(|number| !crate::files::exists(&folder(*number)))
            .unwrap_or_default();
        folder(number).join(paths::native(path))
    }

    fn flag(&self, key: &str) -> Option<bool> {
        self.git.config().ok()?.get_bool(key).ok()
    }
}

fn id(oid: Oid) -> Id {
    Id(oid.to_string())
}

fn oid(id: &Id) -> Result<Oid, git2::Error> {
    id.0.parse()
}

const FOLDER_MODE: i32 = 0o040000;

fn mode_bits(mode: Mode) -> i32 {
    match mode {
        Mode::File => 0o100644,
        Mode::Executable => 0o100755,
        Mode::Link => 0o120000,
        Mode::Submodule => 0o160000,
    }
}

/// `None` for a folder.
fn entry(oid: Oid, bits: i32) -> Option<Entry> {
    let modes = [Mode::File, Mode::Executable, Mode::Link, Mode::Submodule];
    modes
        .into_iter()
        .find(|mode| mode_bits(*mode) == bits)
        .map(|mode| Entry { id: id(oid), mode })
}
