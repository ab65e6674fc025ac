//! The oldest toolchain that a project may be pinned to.

use anyhow::Result;

use super::toolchain::minor_version;
use super::workspace::Workspace;
use crate::process::Role;
use crate::util::error::refuse;

/// Before 1.74, cargo cannot go on past a target that does not build.
const OLDEST: u32 = 74;

/// To be called when cargo has failed without pointing at any source.
pub fn verify_version(workspace: &Workspace) -> Result<()> {
    let said = workspace.cargo(Role::Tool, "--version").run()?.stdout;
    match minor_version(&said) {
        Some(minor) if minor < OLDEST => Err(refuse(
            format!("this project's cargo is 1.{minor}, and 1.{OLDEST} is the oldest that works"),
            "choose a newer toolchain for the run, as in `cargo +stable ralph …`",
        )),
        _ => Ok(()),
    }
}
