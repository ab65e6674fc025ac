//! The git program, for what libgit2 cannot do: filters, split and sparse indexes, and fetching.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::model::path::RepoPath;
use crate::process::{Command, Launcher, Role};
use crate::util::text;

#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub(super) launcher: &'a Launcher,
    pub(super) root: &'a Path,
    /// The repository that takes a guest's new objects.
    pub(super) stand_in: Option<&'a Path>,
}

impl Program<'_> {
    pub fn command(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let objects = self.stand_in.map(|folder| folder.join(".git/objects"));
        self.launcher
            .command(Role::Tool, "git", self.root)
            .envs(objects.map(|folder| ("GIT_OBJECT_DIRECTORY", folder)))
            .args(args)
    }
}

/// Returns what git printed, and fails if git does. It is not cut short by an interrupt.
pub fn output_of(command: Command) -> Result<String> {
    let output = command.run_regardless()?;
    ensure!(
        output.succeeded(),
        "git failed: {}",
        text::clip(output.stderr.trim(), 1_000)
    );
    Ok(output.stdout)
}

/// Runs a command that reads `-z` input. Does nothing if there is none.
pub fn feed(command: Command, input: &[u8]) -> Result<()> {
    if input.is_empty() {
        return Ok(());
    }
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(input)?;
    output_of(command.stdin(file.path())).map(drop)
}

pub fn with_nul_bytes<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> Vec<u8> {
    let with_nul = |path: &RepoPath| [path.to_bytes(), vec![0]].concat();
    paths.into_iter().flat_map(with_nul).collect()
}
