//! Downloads dependencies for a confined cargo, to which its home folder is read-only.
//!
//! Our own builds download first. An agent's `cargo` is a link to our executable, which asks the run to
//! download by making a file, waits until that is gone, and then starts the real one.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use escargot::Cargo;

use crate::model::agent::REFUSED_COMMANDS;
use crate::process::{self, Command, Launcher, Role};
use crate::util::files;

/// The variable that names that file.
const REQUEST: &str = "RALPH_DOWNLOADS";
const POLL: Duration = Duration::from_millis(20);
const LONGEST_DOWNLOAD: Duration = Duration::from_secs(30 * 60);

#[derive(Clone)]
pub struct Downloads {
    /// It has no sandbox, so that private registries and repositories are within reach.
    pub launcher: Launcher,
    /// The user's workspace. Started there, cargo takes its settings and its toolchain from the user
    /// and not from an agent.
    pub users_folder: PathBuf,
    /// A folder for the link, which the agent cannot write to.
    pub programs: PathBuf,
    pub request: PathBuf,
}

impl Downloads {
    /// If this fails, the build that follows says why.
    pub(super) fn fetch(&self, workspace: &Path, triples: &[String]) -> Result<()> {
        // Cargo may write the lock file, and would follow a link.
        if workspace.join("Cargo.lock").is_symlink() {
            return Ok(());
        }
        let cargo = Cargo::new().arg("fetch").into_command();
        let command = self.launcher.adopt(Role::Tool, &cargo, &self.users_folder);
        let command = command
            .arg("--manifest-path")
            .arg(workspace.join("Cargo.toml"));
        let command = command.args(triples.iter().map(|it| format!("--target={it}")));
        command.timeout(LONGEST_DOWNLOAD).run().map(drop)
    }

    /// Has the command's `cargo` ask us. `path` is what its PATH would be.
    pub fn serve_for(&self, command: Command, path: Vec<PathBuf>) -> Result<Command> {
        let link = self.programs.join("cargo");
        files::remove(&link)?;
        files::create_parent(&link)?;
        files::link(&env::current_exe()?, &link)?;
        let path = env::join_paths([self.programs.clone()].into_iter().chain(path))?;
        Ok(command.env("PATH", path).env(REQUEST, &self.request))
    }

    /// Answers each request with `fetch`, for as long as the call lasts.
    pub(super) fn answer_during<T>(&self, fetch: impl Fn() + Send, call: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            let (_dropped_at_the_end, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                    if files::exists(&self.request) {
                        fetch();
                        files::remove(&self.request).ok();
                    }
                }
            });
            call()
        })
    }
}

/// Returns the exit code, if an agent has started us as its `cargo`.
pub fn act_as_cargo(args: &[OsString]) -> Option<Result<i32>> {
    Path::new(&env::args_os().next()?)
        .ends_with("cargo")
        .then(|| {
            let mut words = args.iter().filter_map(|it| it.to_str()).peekable();
            while let Some(flag) = words.next_if(|it| it.starts_with(['+', '-'])) {
                words.next_if(|_| matches!(flag, "--color" | "--config" | "-C" | "-Z"));
            }
            let command = format!("cargo {}", words.next().unwrap_or_default());
            ensure!(
                !REFUSED_COMMANDS.contains(&command.as_str()),
                "an agent may not run `{command}`"
            );
            if let Some(request) = env::var_os(REQUEST).map(PathBuf::from) {
                fs_err::write(&request, "")?;
                while request.exists() {
                    std::thread::sleep(POLL);
                }
            }
            let own = env::current_exe()?;
            let mut others = which::which_all("cargo")?
                .filter(|it| !dunce::canonicalize(it).is_ok_and(|it| it == own));
            Ok(process::pass_through(
                others.next().context("cargo is not on PATH")?.as_os_str(),
                args,
            ))
        })
}
