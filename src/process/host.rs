//! Runs commands one after another, and keeps alive whatever they leave running.
//!
//! They are all children of one copy of our executable, the *host*, and so share one sandbox. Otherwise
//! one command could neither see nor signal a server that another has started.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::capture::Capture;
use super::debug_log::DebugLog;
use super::follow::Watcher;
use super::interrupt::check_interrupt;
use super::launcher::Launcher;
use super::lines::Lines;
use super::output::{End, Output};
use super::role::Role;
use super::stream::Stream;
use crate::util::files;

/// The first argument that turns our executable into a host.
pub const FLAG: &str = "--internal-host";
/// The host prints this and the exit code when a job has ended.
const ENDED: &str = "\0ended with ";
const POLL: Duration = Duration::from_millis(10);

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub words: Vec<String>,
    pub folder: PathBuf,
}

/// When this is dropped, the host ends with all that its jobs have started.
pub struct Host {
    launcher: Launcher,
    /// The host reads this as it grows, a job on each line.
    jobs: File,
    shared: Arc<Mutex<Shared>>,
    follower: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    printed: Capture,
    end: Option<End>,
    is_over: bool,
}

impl Host {
    /// The file `jobs` is made anew.
    pub fn start(launcher: &Launcher, folder: &Path, jobs: &Path) -> Result<Host> {
        files::write(jobs, "")?;
        let command = launcher.command(Role::Check, std::env::current_exe()?, folder);
        let command = command.arg(FLAG).stdin(jobs).merge_outputs();
        let shared = Arc::<Mutex<Shared>>::default();
        let mut reader = Reader {
            shared: shared.clone(),
            lines: Lines::default(),
        };
        let follower = thread::spawn(move || {
            command.watch_to_the_end(&mut reader).ok();
            lock(&reader.shared).is_over = true;
        });
        Ok(Host {
            launcher: launcher.clone(),
            jobs: files::open_for_append(jobs)?,
            shared,
            follower: Some(follower),
        })
    }

    pub fn is_alive(&self) -> bool {
        !lock(&self.shared).is_over
    }

    /// A job that is cut short takes the host with it. An interrupt does that only if it is new, so
    /// that we can still tidy up after one.
    pub fn run(&mut self, job: &Job, timeout: Duration) -> Result<Output> {
        let (began, was_interrupted) = (Instant::now(), check_interrupt().is_err());
        lock(&self.shared).printed = Capture::default();
        writeln!(
            self.jobs,
            "{}",
            serde_json::to_string(&(job, &*self.launcher.added_variables()))?
        )?;
        let end = loop {
            thread::sleep(POLL);
            let mut shared = lock(&self.shared);
            if let Some(end) = shared.end.take() {
                break end;
            }
            let is_late = began.elapsed() > timeout;
            if shared.is_over || is_late || check_interrupt().is_err() != was_interrupted {
                shared.is_over = true;
                break if is_late { End::TimedOut } else { End::Stopped };
            }
        };
        DebugLog::current().note(
            &Vec::from_iter(job.words.iter().map(Into::into)),
            began,
            &end,
        );
        let stdout = std::mem::take(&mut lock(&self.shared).printed).into_text();
        Ok(Output {
            end,
            stdout,
            stderr: String::new(),
        })
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        lock(&self.shared).is_over = true;
        self.follower.take().map(JoinHandle::join);
    }
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Reader {
    shared: Arc<Mutex<Shared>>,
    lines: Lines,
}

impl Watcher for Reader {
    fn output(&mut self, _: Stream, bytes: &[u8]) {
        let mut shared = lock(&self.shared);
        for line in self.lines.push(bytes) {
            let (printed, code) = line.split_once(ENDED).unwrap_or((&line, ""));
            shared.printed.push(format!("{printed}\n").as_bytes());
            shared.end = shared.end.or(code.parse().ok().map(End::Exited));
        }
    }

    fn wants_stop(&mut self) -> bool {
        lock(&self.shared).is_over
    }

    fn outlasts_interrupts(&self) -> bool {
        true
    }
}

/// Acts as the host, until its guard ends it.
pub fn main() -> Result<i32> {
    let mut line = String::new();
    loop {
        io::stdin().read_line(&mut line)?;
        if !line.ends_with('\n') {
            thread::sleep(POLL);
            continue;
        }
        let (job, variables): (Job, Vec<(String, String)>) =
            serde_json::from_str(&std::mem::take(&mut line))?;
        let mut command = std::process::Command::new(&job.words[0]);
        command
            .args(&job.words[1..])
            .envs(variables)
            .stdin(Stdio::null());
        match command
            .current_dir(&job.folder)
            .env("PWD", &job.folder)
            .status()
        {
            Ok(status) => println!("{ENDED}{}", status.code().unwrap_or(128)),
            Err(error) => println!("could not run `{}`: {error}{ENDED}127", job.words[0]),
        }
    }
}
