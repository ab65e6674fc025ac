//! What we have to know about an agent CLI in order to drive it.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use super::transcript::Transcript;
use crate::agent::request::Request;
use crate::model::call::Ending;
use crate::process::{Command, Mode, Mount};
use crate::util::files;

/// Every preset is installed from npm, takes `--model`, and reports its tokens.
pub struct Cli {
    pub program: &'static str,
    pub npm_package: &'static str,
    /// The variables that make it bill an API account instead of a subscription.
    pub api_keys: &'static [&'static str],
    pub reports_cost: bool,
    /// The exit codes that say more than "it failed".
    pub exit_codes: &'static [(i32, Ending)],
    /// Where it keeps its login and its sessions, and which of its settings lie in there. The
    /// sandbox leaves the first writable, and the second not.
    pub own_files: fn() -> OwnFiles,
    /// Adds what makes it run without a person.
    pub add_flags: fn(Command, &Request) -> Result<Command>,
    /// Takes in one event of its stream, which may have any shape.
    pub read_event: fn(&mut Transcript, &Value),
}

#[derive(Default)]
pub struct OwnFiles {
    pub folders: Vec<PathBuf>,
    pub files: Vec<PathBuf>,
    /// These hold permissions and hooks, which would later run outside the sandbox.
    pub settings: Vec<PathBuf>,
}

impl OwnFiles {
    /// Also makes the folders, since a confined CLI could not, and empty settings, since only what
    /// exists can be kept read-only.
    pub fn into_mounts(self) -> Vec<Mount> {
        for folder in &self.folders {
            std::fs::create_dir_all(folder).ok();
        }
        for path in self.settings.iter().filter(|it| !files::exists(it)) {
            match path.extension() {
                None => std::fs::create_dir_all(path).ok(),
                Some(ending) if ending == "json" || ending == "jsonc" => {
                    std::fs::write(path, "{}\n").ok()
                }
                Some(_) => std::fs::write(path, "").ok(),
            };
        }
        let writable = self.folders.into_iter().chain(self.files);
        let settings = self.settings.into_iter().map(|it| (it, Mode::ReadOnly));
        writable
            .map(|it| (it, Mode::Writable))
            .chain(settings)
            .collect()
    }
}

/// The folder that the variable names, or else this one in the home folder.
pub fn folder_from(variable: &str, in_home: &str) -> PathBuf {
    let default = || env::home_dir().unwrap_or_default().join(in_home);
    env::var_os(variable).map_or_else(default, PathBuf::from)
}
