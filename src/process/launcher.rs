//! What all children in one checkout have in common.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::command::Command;
use super::environment::Environment;
use super::role::Role;

#[derive(Clone, Debug)]
pub struct Launcher {
    environment: Environment,
    children_lock: PathBuf,
}

impl Launcher {
    /// The file `children_lock` stays locked while any child lives, even after we were killed.
    pub fn new(children_lock: PathBuf) -> Launcher {
        Launcher {
            environment: Environment::default(),
            children_lock,
        }
    }

    pub fn set_env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.environment.set(name.as_ref(), value.as_ref());
    }

    pub fn remove_env(&mut self, name: impl AsRef<OsStr>) {
        self.environment.remove(name.as_ref());
    }

    /// Describes a child that is to run in `folder`.
    pub fn command(&self, role: Role, program: impl AsRef<OsStr>, folder: &Path) -> Command {
        let environment = self.environment.clone();
        Command::new(
            role,
            program.as_ref(),
            folder,
            environment,
            &self.children_lock,
        )
        .env("PWD", folder)
    }
}
