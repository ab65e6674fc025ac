//! How a child's environment differs from ours.

use std::ffi::{OsStr, OsString};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// What `setup` has added. All clones share this, since it is known only after some were made.
    added: Arc<Mutex<Vec<(String, String)>>>,
    /// These apply after that, and in order, so the last one to a variable wins.
    changes: Vec<Change>,
}

#[derive(Clone, Debug)]
enum Change {
    Set { name: OsString, value: OsString },
    Remove { name: OsString },
}

impl Environment {
    pub fn set(&mut self, name: &OsStr, value: &OsStr) {
        self.changes.push(Change::Set {
            name: name.into(),
            value: value.into(),
        });
    }

    pub fn remove(&mut self, name: &OsStr) {
        self.changes.push(Change::Remove { name: name.into() });
    }

    pub fn added(&self) -> MutexGuard<'_, Vec<(String, String)>> {
        self.added.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn apply_to(&self, command: &mut std::process::Command) {
        command.envs(self.added().clone());
        for change in &self.changes {
            match change {
                Change::Set { name, value } => command.env(name, value),
                Change::Remove { name } => command.env_remove(name),
            };
        }
    }
}
