//! Runs every child process, through duct: with a deadline, bounded output and no survivors.

mod capture;
pub mod guard;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

pub use capture::{Capture, Lines};
pub use platform::{LIBRARY_PATH, SHELL, SideChannel, own_executable};

use crate::error::Interrupted;

const POLL: Duration = Duration::from_millis(10);

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn catch_interrupts() -> Result<()> {
    for signal in platform::INTERRUPTS {
        signal_hook::flag::register(*signal, Arc::clone(&INTERRUPTED))?;
    }
    Ok(())
}

pub fn check_interrupt() -> Result<()> {
    if INTERRUPTED.load(Ordering::Relaxed) {
        Err(Interrupted.into())
    } else {
        Ok(())
    }
}

/// What all children in one checkout have in common.
#[derive(Clone, Debug, Default)]
pub struct Launcher {
    /// Variables to set, or with `None` to remove.
    pub env: Vec<(OsString, Option<OsString>)>,
    /// A file that stays locked while any child lives, even after we were killed.
    pub children_lock: Option<PathBuf>,
}

impl Launcher {
    pub fn command(&self, program: impl AsRef<OsStr>, folder: &Path) -> Command {
        Command {
            program: program.as_ref().into(),
            args: Vec::new(),
            folder: folder.into(),
            launcher: self.clone(),
            stdin: None,
            timeout: Duration::MAX,
            grace: Duration::ZERO,
        }
        .env("PWD", folder)
    }
}

#[derive(Clone, Debug)]
pub struct Command {
    program: OsString,
    args: Vec<OsString>,
    folder: PathBuf,
    launcher: Launcher,
    stdin: Option<PathBuf>,
    timeout: Duration,
    grace: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
    Side,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// A death by signal is 128 plus its number, as in the shell.
    Exited(i32),
    TimedOut,
    Stopped,
}

/// Follows a child while it runs.
pub trait Watcher {
    fn output(&mut self, _stream: Stream, _bytes: &[u8]) {}

    /// Asked many times a second.
    fn wants_stop(&mut self) -> bool {
        false
    }
}

impl<F: FnMut(Stream, &[u8])> Watcher for F {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        self(stream, bytes);
    }
}

pub struct Output {
    pub end: End,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.end == End::Exited(0)
    }

    pub fn combined(&self) -> String {
        format!("{}\n{}", self.stdout.trim_end(), self.stderr.trim_end())
            .trim_matches('\n')
            .into()
    }
}

impl Command {
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Command {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        self.args
            .extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub fn env(self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Command {
        self.envs([(name, value)])
    }

    pub fn envs(
        mut self,
        pairs: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Command {
        self.launcher.env.extend(
            pairs
                .into_iter()
                .map(|(name, value)| (name.as_ref().into(), Some(value.as_ref().into()))),
        );
        self
    }

    pub fn stdin(self, file: &Path) -> Command {
        Command {
            stdin: Some(file.into()),
            ..self
        }
    }

    /// The limit counts from the start, or from the last report on the side channel.
    pub fn timeout(self, timeout: Duration) -> Command {
        Command { timeout, ..self }
    }

    /// How long the child has to tidy up once it is asked to end.
    pub fn grace(self, grace: Duration) -> Command {
        Command { grace, ..self }
    }

    pub fn run(&self) -> Result<Output> {
        self.watch(&mut |_, _: &[u8]| {}, None)
    }

    /// Like `run`, but standard output is kept whole.
    pub fn read(&self) -> Result<Output> {
        let mut stdout = Vec::new();
        let mut collect = |stream, bytes: &[u8]| {
            if stream == Stream::Out {
                stdout.extend_from_slice(bytes);
            }
        };
        let output = self.watch(&mut collect, None)?;
        Ok(Output {
            stdout: String::from_utf8_lossy(&stdout).into_owned(),
            ..output
        })
    }

    pub fn watch(&self, watcher: &mut dyn Watcher, side: Option<SideChannel>) -> Result<Output> {
        check_interrupt()?;
        let output = self.watch_to_the_end(watcher, side)?;
        check_interrupt().map(|()| output)
    }

    /// Like `watch`, but an interrupt is reported as `End::Stopped`, so that the output is not lost.
    pub fn watch_to_the_end(
        &self,
        watcher: &mut dyn Watcher,
        side: Option<SideChannel>,
    ) -> Result<Output> {
        let (lifeline_end, lifeline) = std::io::pipe()?;
        let (stdout, stdout_end) = std::io::pipe()?;
        let (stderr, stderr_end) = std::io::pipe()?;
        let args = guard::arguments(self)
            .into_iter()
            .chain([self.program.clone()])
            .chain(self.args.clone());
        let mut guarded = self.expression(own_executable()?.as_os_str(), args);
        guarded = guarded
            .stdin_file(lifeline_end)
            .stdout_file(stdout_end)
            .stderr_file(stderr_end);
        guarded = platform::detach(guarded, side.as_ref());
        let handle = guarded
            .start()
            .with_context(|| format!("could not start {}", self.program.display()))?;
        drop(guarded);

        let (sender, chunks) = mpsc::sync_channel(16);
        forward(Stream::Out, stdout, sender.clone());
        forward(Stream::Err, stderr, sender.clone());
        let side = side.map(|side| side.into_reader(&sender));
        drop(sender);

        let mut captures = [Capture::default(), Capture::default()];
        let (mut lifeline, mut cut_short, mut since) = (Some(lifeline), None, Instant::now());
        let mut silent_since_exit = 0;
        loop {
            match chunks.recv_timeout(POLL) {
                Ok((stream, bytes)) => {
                    match stream {
                        Stream::Out => captures[0].push(&bytes),
                        Stream::Err => captures[1].push(&bytes),
                        Stream::Side => since = Instant::now(),
                    }
                    watcher.output(stream, &bytes);
                }
                Err(RecvTimeoutError::Disconnected) => break,
                // Something that escaped the guard may hold a pipe open for ever.
                Err(RecvTimeoutError::Timeout) if silent_since_exit > 200 => break,
                Err(RecvTimeoutError::Timeout) => {
                    silent_since_exit += usize::from(handle.try_wait()?.is_some())
                }
            }
            if lifeline.is_some() {
                if check_interrupt().is_err() || watcher.wants_stop() {
                    cut_short = Some(End::Stopped);
                } else if since.elapsed() > self.timeout {
                    cut_short = Some(End::TimedOut);
                }
                lifeline = lifeline.filter(|_| cut_short.is_none());
            }
        }
        let code = handle.wait()?.status.code().unwrap_or(128);
        if let Some(rest) = side.and_then(platform::SideReader::finish) {
            watcher.output(Stream::Side, &rest);
        }
        let [stdout, stderr] = captures.map(|capture| capture.text());
        Ok(Output {
            end: cut_short.unwrap_or(End::Exited(code)),
            stdout,
            stderr,
        })
    }

    /// Runs on the user's terminal, for a program that may ask for a passphrase. Its output goes to standard error.
    pub fn run_attended(&self) -> Result<bool> {
        let output = self
            .expression(&self.program, self.args.clone())
            .stdout_to_stderr()
            .run();
        Ok(output
            .with_context(|| format!("could not start {}", self.program.display()))?
            .status
            .success())
    }

    fn expression(
        &self,
        program: &OsStr,
        args: impl IntoIterator<Item = OsString>,
    ) -> duct::Expression {
        // In duct the innermost setting wins, so the latest goes on first.
        self.launcher.env.iter().rev().fold(
            duct::cmd(program, args).dir(&self.folder).unchecked(),
            |inner, (name, value)| match value {
                Some(value) => inner.env(name, value),
                None => inner.env_remove(name),
            },
        )
    }
}

/// Runs a program in our place, on our standard streams, and gives its exit code.
pub fn pass_through(program: &OsStr, args: &[OsString]) -> i32 {
    duct::cmd(program, args)
        .unchecked()
        .run()
        .ok()
        .and_then(|output| output.status.code())
        .unwrap_or(127)
}

type Chunks = SyncSender<(Stream, Vec<u8>)>;

fn forward(stream: Stream, mut pipe: impl Read + Send + 'static, chunks: Chunks) {
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 * 1024];
        loop {
            match pipe.read(&mut buffer) {
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
                Ok(length @ 1..) if chunks.send((stream, buffer[..length].to_vec())).is_ok() => {}
                _ => break,
            }
        }
    });
}
