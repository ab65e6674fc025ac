//! The description of a child, and the ways to run it.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::cores;
use super::debug_log::DebugLog;
use super::environment::Environment;
use super::follow::{self, Started, Watcher};
use super::guard;
use super::interrupt::check_interrupt;
use super::output::Output;
use super::platform::{self, SideChannel};
use super::role::Role;
use super::sandbox::{Mount, Sandbox};
use super::stream::Stream;

/// What a command takes over from its launcher.
#[derive(Clone, Debug)]
pub(super) struct Surroundings {
    pub environment: Environment,
    pub children_lock: Option<PathBuf>,
    pub log: DebugLog,
    pub sandbox: Option<Sandbox>,
    /// These add to the sandbox's own.
    pub mounts: Vec<Mount>,
}

/// `Launcher::command` makes one. It can be run any number of times.
#[derive(Clone, Debug)]
pub struct Command {
    role: Role,
    program: OsString,
    args: Vec<OsString>,
    folder: PathBuf,
    around: Surroundings,
    stdin: Option<PathBuf>,
    timeout: Duration,
    merges_outputs: bool,
}

impl Command {
    pub(super) fn new(role: Role, program: &OsStr, folder: &Path, around: Surroundings) -> Command {
        Command {
            role,
            program: program.into(),
            args: Vec::new(),
            folder: folder.into(),
            around,
            stdin: None,
            timeout: Duration::MAX,
            merges_outputs: false,
        }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Command {
        self.args.push(arg.as_ref().into());
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        for arg in args {
            self = self.arg(arg);
        }
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Command {
        self.around.environment.set(name.as_ref(), value.as_ref());
        self
    }

    pub fn envs(
        mut self,
        pairs: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Command {
        for (name, value) in pairs {
            self = self.env(name, value);
        }
        self
    }

    /// These count only in a sandbox.
    pub fn mounts(mut self, mounts: Vec<Mount>) -> Command {
        self.around.mounts.extend(mounts);
        self
    }

    /// The file to read as standard input. Without one, the input is empty.
    pub fn stdin(mut self, file: &Path) -> Command {
        self.stdin = Some(file.into());
        self
    }

    /// The limit counts from the start, or from the last output on the side channel.
    pub fn timeout(mut self, timeout: Duration) -> Command {
        self.timeout = timeout;
        self
    }

    /// Sends standard error into standard output, so that the order of their lines is kept.
    pub fn merge_outputs(mut self) -> Command {
        self.merges_outputs = true;
        self
    }

    /// An interrupt ends the child and is returned as an error.
    pub fn run(&self) -> Result<Output> {
        self.watch(&mut Nobody)
    }

    /// Like `run`, but standard output is kept whole, however long it is.
    pub fn run_with_full_stdout(&self) -> Result<Output> {
        let mut stdout = FullStdout::default();
        let mut output = self.watch(&mut stdout)?;
        output.stdout = String::from_utf8_lossy(&stdout.bytes).into_owned();
        Ok(output)
    }

    /// Like `run`, with a watcher that sees the output as it comes.
    pub fn watch(&self, watcher: &mut dyn Watcher) -> Result<Output> {
        self.run_unless_interrupted(watcher, None)
    }

    /// Like `watch`. The caller has to tell the child the side channel's path.
    pub fn watch_with_side_channel(
        &self,
        watcher: &mut dyn Watcher,
        side: SideChannel,
    ) -> Result<Output> {
        self.run_unless_interrupted(watcher, Some(side))
    }

    /// Like `watch`, but an interrupt is reported as `End::Stopped`, so that no output is lost.
    pub fn watch_to_the_end(&self, watcher: &mut dyn Watcher) -> Result<Output> {
        self.follow(watcher, None)
    }

    fn run_unless_interrupted(
        &self,
        watcher: &mut dyn Watcher,
        side: Option<SideChannel>,
    ) -> Result<Output> {
        check_interrupt()?;
        let output = self.follow(watcher, side)?;
        check_interrupt()?;
        Ok(output)
    }

    fn follow(&self, watcher: &mut dyn Watcher, side: Option<SideChannel>) -> Result<Output> {
        let mut guard = std::process::Command::new(platform::own_executable()?);
        let _turn = cores::take_turn(self.role, &mut guard)?;
        let began = Instant::now();
        let guard = self.start_guard(guard, side.as_ref())?;
        let output = follow::follow(guard, side, self.timeout, watcher)?;
        let words = [std::slice::from_ref(&self.program), &self.args].concat();
        self.around.log.note(&words, began, &output.end);
        if let Some(sandbox) = &self.around.sandbox {
            sandbox.note_refusals(&output);
        }
        Ok(output)
    }

    fn start_guard(
        &self,
        mut guard: std::process::Command,
        side: Option<&SideChannel>,
    ) -> Result<Started> {
        let (stdout, out_end) = io::pipe()?;
        let (stderr, mut err_end) = io::pipe()?;
        if self.merges_outputs {
            err_end = out_end.try_clone()?;
        }
        guard.current_dir(&self.folder);
        self.around.environment.apply_to(&mut guard);
        guard.args(guard::arguments(
            self.role,
            self.around.children_lock.as_deref(),
            self.stdin.as_deref(),
        ));
        if let Some(sandbox) = &self.around.sandbox {
            sandbox.wrap(&mut guard, &self.around.mounts);
        }
        guard
            .arg(&self.program)
            .args(&self.args)
            .stdin(Stdio::piped())
            .stdout(out_end)
            .stderr(err_end);
        platform::detach(&mut guard, side);
        Ok(Started {
            guard: guard.spawn().with_context(|| self.could_not_start())?,
            stdout,
            stderr,
        })
    }

    fn could_not_start(&self) -> String {
        format!("could not start {}", self.program.display())
    }
}

struct Nobody;

impl Watcher for Nobody {
    fn output(&mut self, _: Stream, _: &[u8]) {}
}

#[derive(Default)]
struct FullStdout {
    bytes: Vec<u8>,
}

impl Watcher for FullStdout {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        if stream == Stream::Out {
            self.bytes.extend_from_slice(bytes);
        }
    }
}
