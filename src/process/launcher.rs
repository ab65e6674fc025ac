//! What all children in one checkout have in common.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::debug_log::DebugLog;
use super::sandbox::{Mode, Mount, Sandbox};

#[derive(Clone, Debug)]
pub struct Launcher {
    added_variables: Arc<Mutex<Vec<(String, String)>>>,
    /// These apply after those, and in order. `None` removes a variable.
    variables: Vec<(OsString, Option<OsString>)>,
    pub(super) children_lock: Option<PathBuf>,
    pub(super) log: DebugLog,
    sandbox: Option<Sandbox>,
    /// These add to the sandbox's own.
    pub(super) mounts: Vec<Mount>,
}

impl Launcher {
    /// The file `children_lock` stays locked while any child lives, even after we were killed.
    pub fn new(children_lock: Option<PathBuf>) -> Launcher {
        Launcher {
            added_variables: Arc::default(),
            variables: Vec::new(),
            children_lock,
            log: DebugLog::current(),
            sandbox: None,
            mounts: Vec::new(),
        }
    }

    pub fn set_env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.variables
            .push((name.as_ref().into(), Some(value.as_ref().into())));
    }

    pub fn remove_env(&mut self, name: impl AsRef<OsStr>) {
        self.variables.push((name.as_ref().into(), None));
    }

    /// What `setup` has added. All clones share these, since they are known only after some were made.
    pub fn added_variables(&self) -> MutexGuard<'_, Vec<(String, String)>> {
        self.added_variables
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// The value that a child inherits, from those or from us.
    pub fn inherited(&self, name: &str) -> Option<OsString> {
        match self.added_variables().iter().rfind(|it| it.0 == name) {
            Some((_, value)) => Some(value.into()),
            None => std::env::var_os(name),
        }
    }

    pub(super) fn give_variables_to(&self, command: &mut std::process::Command) {
        command.envs(self.added_variables().clone());
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }

    /// This counts once there is a sandbox.
    pub fn mount(&mut self, path: &Path, mode: Mode) {
        self.mounts.push((path.into(), mode));
    }

    pub fn mounts(&self) -> &[Mount] {
        &self.mounts
    }

    pub fn writable(&self) -> impl Iterator<Item = &PathBuf> {
        let mounts = self.mounts.iter();
        mounts.filter_map(|(path, mode)| (*mode == Mode::Writable).then_some(path))
    }

    pub fn sandbox(&self) -> Option<&Sandbox> {
        self.sandbox.as_ref()
    }

    pub fn with_sandbox(self, sandbox: Option<Sandbox>) -> Launcher {
        Launcher { sandbox, ..self }
    }
}
