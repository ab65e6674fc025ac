//! The entries of `.git/worktrees`, one for each linked worktree.

use std::path::{Path, PathBuf};

use crate::util::files;

/// The checkout that an entry of `.git/worktrees` stands for. It may be gone.
pub fn folder_of(registration: &Path) -> Option<PathBuf> {
    let text = files::read_text(&registration.join("gitdir")).ok()?;
    // A crash may have left only the start of the path, which could name any folder.
    let dot_git = Path::new(text.strip_suffix('\n')?);
    let folder = dot_git.parent().filter(|_| dot_git.ends_with(".git"))?;
    Some(registration.join(folder))
}
