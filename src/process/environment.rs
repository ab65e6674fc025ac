//! How a child's environment differs from ours.

use std::ffi::{OsStr, OsString};

/// The changes apply in order, so the last one to a variable wins.
#[derive(Clone, Debug, Default)]
pub struct Environment(Vec<Change>);

#[derive(Clone, Debug)]
enum Change {
    Set { name: OsString, value: OsString },
    Remove { name: OsString },
}

impl Environment {
    pub fn set(&mut self, name: &OsStr, value: &OsStr) {
        self.0.push(Change::Set {
            name: name.into(),
            value: value.into(),
        });
    }

    pub fn remove(&mut self, name: &OsStr) {
        self.0.push(Change::Remove { name: name.into() });
    }

    pub fn apply_to(&self, command: &mut std::process::Command) {
        for change in &self.0 {
            match change {
                Change::Set { name, value } => command.env(name, value),
                Change::Remove { name } => command.env_remove(name),
            };
        }
    }
}
