//! The description of a child, and the ways to run it.

use std::ffi::{OsStr, OsString};
use std::io::{self, PipeReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::cores;
use super::follow::{self, Watcher};
use super::guard;
use super::interrupt::check_interrupt;
use super::launcher::Launcher;
use super::output::Output;
use super::platform;
use super::role::Role;
use super::sandbox::Mount;
use super::stream::Stream;

/// `Launcher::command` makes one. It can be run any number of times.
#[derive(Clone, Debug)]
pub struct Command {
    role: Role,
    program: OsString,
    args: Vec<OsString>,
    folder: PathBuf,
    launcher: Launcher,
    stdin: Option<PathBuf>,
    timeout: Duration,
    merges_outputs: bool,
    has_side_channel: bool,
}

impl Launcher {
    /// Describes a child that is to run in `folder`.
    pub fn command(&self, role: Role, program: impl AsRef<OsStr>, folder: &Path) -> Command {
        let command = Command {
            role,
            program: program.as_ref().into(),
            args: Vec::new(),
            folder: folder.into(),
            launcher: self.clone(),
            stdin: None,
            timeout: Duration::MAX,
            merges_outputs: false,
            has_side_channel: false,
        };
        command.env("PWD", folder)
    }

    /// The same for a command that a library has composed.
    pub fn adopt(&self, role: Role, composed: &std::process::Command, folder: &Path) -> Command {
        self.command(role, composed.get_program(), folder)
            .args(composed.get_args())
    }
}

impl Command {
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
        self.launcher.set_env(name, value);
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
        self.launcher.mounts.extend(mounts);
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

    /// Gives the child a third output, which it opens as `SIDE_CHANNEL`. That is a pipe, so opening it
    /// again truncates nothing.
    pub fn with_side_channel(mut self) -> Command {
        self.has_side_channel = true;
        self
    }

    /// The program and its arguments.
    pub fn words(&self) -> Vec<OsString> {
        [std::slice::from_ref(&self.program), &self.args].concat()
    }

    /// An interrupt ends the child and is returned as an error.
    pub fn run(&self) -> Result<Output> {
        self.watch(&mut |_, _: &[u8]| {})
    }

    /// Like `run`, but standard output is kept whole, however long it is.
    pub fn run_with_full_stdout(&self) -> Result<Output> {
        let mut stdout = Vec::new();
        let mut output = self.watch(&mut |stream, bytes: &[u8]| {
            if stream == Stream::Out {
                stdout.extend_from_slice(bytes);
            }
        })?;
        output.stdout = String::from_utf8_lossy(&stdout).into_owned();
        Ok(output)
    }

    /// Like `run`, with a watcher that sees the output as it comes.
    pub fn watch(&self, watcher: &mut dyn Watcher) -> Result<Output> {
        check_interrupt()?;
        let output = self.watch_to_the_end(watcher)?;
        check_interrupt()?;
        Ok(output)
    }

    /// Like `watch`, but an interrupt is reported as `End::Stopped`, so that no output is lost.
    pub fn watch_to_the_end(&self, watcher: &mut dyn Watcher) -> Result<Output> {
        let mut guard = std::process::Command::new(platform::own_executable()?);
        let _turn = cores::take_turn(self.role, &mut guard)?;
        let began = Instant::now();
        let (guard, outputs) = self.start(guard)?;
        let output = follow::follow(guard, outputs, self.timeout, watcher)?;
        self.launcher.log.note(&self.words(), began, &output.end);
        if let Some(sandbox) = self.launcher.sandbox() {
            sandbox.note_refusals(&output);
        }
        Ok(output)
    }

    /// Our copies of the writing ends are closed on return, so that the pipes end when the child does.
    fn start(
        &self,
        mut guard: std::process::Command,
    ) -> Result<(Child, Vec<(Stream, PipeReader)>)> {
        let (stdout, out_end) = io::pipe()?;
        let (stderr, mut err_end) = io::pipe()?;
        if self.merges_outputs {
            err_end = out_end.try_clone()?;
        }
        let (side, side_end) = self.has_side_channel.then(io::pipe).transpose()?.unzip();
        let mut outputs = vec![(Stream::Out, stdout), (Stream::Err, stderr)];
        outputs.extend(side.map(|pipe| (Stream::Side, pipe)));

        guard.current_dir(&self.folder);
        self.launcher.give_variables_to(&mut guard);
        guard.args(guard::arguments(
            self.role,
            self.launcher.children_lock.as_deref(),
            self.stdin.as_deref(),
        ));
        if let Some(sandbox) = self.launcher.sandbox() {
            sandbox.wrap(&mut guard, self.launcher.mounts());
        }
        guard
            .arg(&self.program)
            .args(&self.args)
            .stdin(Stdio::piped())
            .stdout(out_end)
            .stderr(err_end);
        platform::detach(&mut guard, side_end.as_ref());
        let guard = guard
            .spawn()
            .with_context(|| format!("could not start {}", self.program.display()))?;
        Ok((guard, outputs))
    }
}
