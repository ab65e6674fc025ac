//! What all children in one checkout have in common.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::command::{Command, Surroundings};
use super::debug_log::DebugLog;
use super::environment::Environment;
use super::role::Role;
use super::sandbox::{Mode, Mount, Sandbox};

#[derive(Clone, Debug)]
pub struct Launcher(Surroundings);

impl Launcher {
    /// The file `children_lock` stays locked while any child lives, even after we were killed.
    pub fn new(children_lock: Option<PathBuf>) -> Launcher {
        Launcher(Surroundings {
            environment: Environment::default(),
            children_lock,
            log: DebugLog::current(),
            sandbox: None,
            mounts: Vec::new(),
        })
    }

    pub fn set_env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.0.environment.set(name.as_ref(), value.as_ref());
    }

    pub fn remove_env(&mut self, name: impl AsRef<OsStr>) {
        self.0.environment.remove(name.as_ref());
    }

    /// For this launcher and all its clones. `set_env` and `remove_env` override these.
    pub fn set_added_variables(&self, variables: Vec<(String, String)>) {
        *self.0.environment.added() = variables;
    }

    pub(super) fn added_variables(&self) -> Vec<(String, String)> {
        self.0.environment.added().clone()
    }

    /// The value that a child inherits, from those or from us.
    pub fn inherited(&self, name: &str) -> Option<OsString> {
        let added = self.added_variables().into_iter().rfind(|it| it.0 == name);
        added
            .map(|it| it.1.into())
            .or_else(|| std::env::var_os(name))
    }

    /// This counts once there is a sandbox.
    pub fn mount(&mut self, path: &Path, mode: Mode) {
        self.0.mounts.push((path.into(), mode));
    }

    pub fn mounts(&self) -> &[Mount] {
        &self.0.mounts
    }

    pub fn writable(&self) -> impl Iterator<Item = &PathBuf> {
        let mounts = self.0.mounts.iter();
        mounts.filter_map(|(path, mode)| (*mode == Mode::Writable).then_some(path))
    }

    pub fn sandbox(&self) -> Option<&Sandbox> {
        self.0.sandbox.as_ref()
    }

    pub fn with_sandbox(&self, sandbox: Option<&Sandbox>) -> Launcher {
        Launcher(Surroundings {
            sandbox: sandbox.cloned(),
            ..self.0.clone()
        })
    }

    /// Describes a child that is to run in `folder`.
    pub fn command(&self, role: Role, program: impl AsRef<OsStr>, folder: &Path) -> Command {
        Command::new(role, program.as_ref(), folder, self.0.clone()).env("PWD", folder)
    }

    /// The same for a command that a library has composed.
    pub fn adopt(&self, role: Role, composed: &std::process::Command, folder: &Path) -> Command {
        self.command(role, composed.get_program(), folder)
            .args(composed.get_args())
    }
}
