//! Tells a build that failed for lack of room from one that the code made fail.

use anyhow::{Result, ensure};

use super::workspace::Workspace;

/// A compiler removes what it could not finish, so even a full disk has this much free afterwards.
const LEAST_FREE_MIB: u64 = 256;

/// To be called when cargo has failed without pointing at any source. On a full disk that says
/// nothing about the code, so it must not become a verdict.
pub fn verify_room(workspace: &Workspace) -> Result<()> {
    let folder = workspace.target_folder();
    let free = folder
        .ancestors()
        .find_map(|it| fs4::available_space(it).ok());
    let free_mib = free.unwrap_or(u64::MAX) >> 20;
    ensure!(
        free_mib >= LEAST_FREE_MIB,
        "the disk is full: cargo failed with {free_mib} MiB left for {}",
        folder.display()
    );
    Ok(())
}
