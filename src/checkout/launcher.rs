//! What every child in a checkout gets: its variables, and its view of the folders around.

use std::path::Path;

use anyhow::Result;

use super::project::Project;
use super::slot::Slot;
use crate::cargo;
use crate::git::{LOCATION_VARIABLES, Repo};
use crate::model::task::Task;
use crate::process::{Launcher, Mode};

/// Its mounts count once it is `confined`.
pub fn for_checkout(repo: &Repo, project: &Project, slot: &Slot, root: &Path) -> Launcher {
    let mut launcher = Launcher::new(Some(slot.children_lock()));
    for name in LOCATION_VARIABLES.iter().chain(&cargo::ACCEPTING_VARIABLES) {
        launcher.remove_env(name);
    }
    if let Some(toolchain) = &project.toolchain {
        launcher.set_env("RUSTUP_TOOLCHAIN", toolchain);
    }
    // A compiler cache may answer with stale output, and its server would run an agent's macros unconfined.
    for name in cargo::WRAPPER_VARIABLES {
        launcher.remove_env(name);
        launcher.remove_env(format!("CARGO_BUILD_{name}"));
    }
    launcher.set_env("CCACHE_DISABLE", "1");
    if slot.label.is_none() {
        // What an incremental build stores would go with the checkout.
        launcher.set_env("CARGO_INCREMENTAL", "0");
    }
    for folder in [repo.root(), repo.git_folder(), &project.cache.folder] {
        launcher.mount(folder, Mode::ReadOnly);
    }
    for folder in &project.holdouts {
        launcher.mount(folder, Mode::Hidden);
    }
    launcher.mount(root, Mode::Writable);
    launcher.mount(&slot.checks_folder(), Mode::Writable);
    launcher
}

/// The launcher with the task's sandbox, if it has one.
pub fn confined(mut launcher: Launcher, project: &Project, task: &Task) -> Result<Launcher> {
    let sandbox = cargo::sandbox_for(&task.confinement)?;
    if sandbox.is_some() {
        // npm installs nothing without a cache to write to. It checks what it takes from there.
        let npm = project.cache.npm();
        fs_err::create_dir_all(&npm)?;
        launcher.mount(&npm, Mode::Writable);
        launcher.set_env("npm_config_cache", npm);
    }
    Ok(launcher.with_sandbox(sandbox))
}
