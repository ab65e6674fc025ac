//! The folder through which an agent gets its prompt and keeps its notes. It exists only during a
//! call, and lies in the work tree because sandboxed agents can write nowhere else.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::for_run::ForRun;
use super::{CALL_FOLDER, WorkingCopy};
use crate::model::agent::AgentRole;
use crate::model::path::RepoPath;
use crate::util::files;

const LONGEST_NOTES: u64 = 256 * 1024;
/// An empty file of this name shows, even after a crash, that the call was the reviewer's.
const REVIEW_MARKER: &str = "review";

/// Where the agent writes its notes, as seen from the workspace.
pub fn notes_path() -> String {
    format!("{CALL_FOLDER}/notes.md")
}

impl WorkingCopy<ForRun> {
    /// Returns the folder. The reviewer gets empty notes, since it is to see only the diff.
    pub fn open_call_folder(
        &self,
        workspace_folder: &RepoPath,
        role: AgentRole,
        prompt: &str,
        saved_notes: &Path,
    ) -> Result<PathBuf> {
        let folder = self.repo.path(&workspace_folder.join(CALL_FOLDER));
        files::write(&folder.join(".gitignore"), "*\n")?;
        let notes = match role {
            AgentRole::Worker => files::read_end(saved_notes, LONGEST_NOTES).unwrap_or_default(),
            AgentRole::Reviewer => {
                files::write(&folder.join(REVIEW_MARKER), "")?;
                String::new()
            }
        };
        files::write(&folder.join("notes.md"), notes)?;
        files::write(&folder.join("prompt.md"), prompt)?;
        Ok(folder)
    }

    /// Saves the agent's notes and removes the folder, if it is there.
    pub fn close_call_folder(&self, workspace_folder: &RepoPath, saved_notes: &Path) -> Result<()> {
        let path = workspace_folder.join(CALL_FOLDER);
        let folder = self.repo.path(&path);
        if !folder.join(REVIEW_MARKER).exists()
            && let Some(notes) = files::read_end(&folder.join("notes.md"), LONGEST_NOTES)
        {
            files::write(saved_notes, notes)?;
        }
        files::remove(&folder)?;
        // This fails if the user keeps something of their own in `.ralph`.
        std::fs::remove_dir(self.repo.path(&path.parent())).ok();
        Ok(())
    }
}
