//! The folder through which an agent gets its prompt and keeps its notes. It exists only during a
//! call, and lies in the checkout because agents can write nowhere else.

use std::path::Path;

use anyhow::Result;

use crate::util::files;

/// Relative to the workspace.
pub const CALL_FOLDER: &str = ".ralph/call";
const LONGEST_NOTES: u64 = 256 * 1024;

/// Where the agent writes its notes, as seen from the workspace.
pub fn notes_path() -> String {
    format!("{CALL_FOLDER}/notes.md")
}

/// `notes` is the file that has them between calls.
pub(super) fn open(folder: &Path, prompt: &str, notes: Option<&Path>) -> Result<()> {
    let notes = notes.and_then(|file| files::read_end(file, LONGEST_NOTES));
    files::write(&folder.join(".gitignore"), "*\n")?;
    files::write(&folder.join("notes.md"), notes.unwrap_or_default())?;
    files::write(&folder.join("prompt.md"), prompt)
}

pub(super) fn save_notes(folder: &Path, to: &Path) -> Result<()> {
    let file = folder.join("notes.md");
    match files::read_end(&file, LONGEST_NOTES) {
        // A link could lead to a file that the agent may not read.
        Some(notes) if !file.is_symlink() && !files::have_same_content(&file, to) => {
            files::write(to, notes)
        }
        _ => Ok(()),
    }
}
