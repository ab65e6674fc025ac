//! What a task's sandbox leaves writable and what it hides, apart from the checkout itself.

use std::env;
use std::path::PathBuf;

use anyhow::Result;

use crate::model::task::Task;
use crate::process::{Mode, Mount, Sandbox};
use crate::util::error::refuse;
use crate::util::files;

/// The usual places of keys, within the home folder.
const KEYS: [&str; 3] = [".ssh", ".aws", ".gnupg"];

/// Within cargo's home folder.
const DOWNLOADS: [&str; 2] = ["registry", "git"];
const DOWNLOAD_LOCKS: [&str; 2] = [".package-cache", ".package-cache-mutate"];
const CREDENTIALS: [&str; 2] = ["credentials", "credentials.toml"];

/// `None` if the task wants no sandbox.
pub fn sandbox_for(task: &Task) -> Result<Option<Sandbox>> {
    if !task.confinement.is_on() {
        return Ok(None);
    }
    let mut mounts = vec![
        (PathBuf::from("/tmp"), Mode::Writable),
        (env::temp_dir(), Mode::Writable),
    ];
    for path in &task.confinement.writable {
        if !path.exists() {
            return Err(refuse(
                format!("`writable` names {}, which does not exist", path.display()),
                "create it first, since nothing in the sandbox can",
            ));
        }
        mounts.push((path.clone(), Mode::Writable));
    }
    let home = env::home_dir().unwrap_or_default();
    mounts.extend(KEYS.map(|name| (home.join(name), Mode::Hidden)));
    for stage in task.stages() {
        mounts.extend(
            stage
                .conditions
                .holdout
                .clone()
                .map(|it| (it, Mode::Hidden)),
        );
    }
    let cargo_home = env::var_os("CARGO_HOME").map_or(home.join(".cargo"), PathBuf::from);
    mounts.extend(of_cargo_home(cargo_home));
    Sandbox::new(mounts).map(Some)
}

/// What is to be writable has to exist beforehand. If we cannot make it, nor could cargo.
fn of_cargo_home(folder: PathBuf) -> Vec<Mount> {
    let mut mounts = Vec::new();
    for path in DOWNLOADS.map(|name| folder.join(name)) {
        std::fs::create_dir_all(&path).ok();
        mounts.push((path, Mode::Writable));
    }
    for path in DOWNLOAD_LOCKS.map(|name| folder.join(name)) {
        files::open_for_append(&path).ok();
        mounts.push((path, Mode::Writable));
    }
    mounts.extend(CREDENTIALS.map(|name| (folder.join(name), Mode::Hidden)));
    mounts.push((folder, Mode::ReadOnly));
    mounts
}
