//! A `cargo ralph` that is still at work, so that a test can send it a signal.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Output};
use std::thread;
use std::time::{Duration, Instant};

use super::place::PATIENCE;
use super::{Ran, Sandbox};

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(i32)]
pub enum Signal {
    Interrupt = libc::SIGINT,
    Terminate = libc::SIGTERM,
    Hangup = libc::SIGHUP,
    Kill = libc::SIGKILL,
}

pub struct Running {
    command: Command,
    child: Child,
    root: PathBuf,
}

impl Sandbox {
    /// Starts `cargo ralph` with these arguments.
    pub fn start(&self, arguments: &str) -> Running {
        // The output goes to files, because a pipe stays open while any descendant lives.
        let mut command = self.ralph_command(arguments);
        command.stdout(File::create(self.outside("stdout")).unwrap());
        command.stderr(File::create(self.outside("stderr")).unwrap());
        let child = command.spawn().unwrap();
        Running {
            command,
            child,
            root: self.root().into(),
        }
    }
}

impl Running {
    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Waits until a scripted program makes this file beside the project, and removes it again.
    #[track_caller]
    pub fn wait_for(mut self, name: &str) -> Running {
        let began = Instant::now();
        while fs::remove_file(self.root.join(name)).is_err() {
            if self.has_ended() || began.elapsed() > PATIENCE {
                panic!("`{name}` never appeared: {:#?}", self.signal(Signal::Kill));
            }
            thread::sleep(Duration::from_millis(20));
        }
        self
    }

    /// Lets a scripted program go on that waits for this file, and waits for the command's end.
    pub fn finish_after(mut self, name: &str) -> Ran {
        File::create(self.root.join(name)).unwrap();
        self.child.wait().unwrap();
        self.signal(Signal::Kill)
    }

    /// Sends the signal, unless the command has ended already, and waits for its end.
    pub fn signal(mut self, signal: Signal) -> Ran {
        if !self.has_ended() {
            // SAFETY: kill reads no memory. The child is not reaped yet, so the id is its own.
            unsafe { libc::kill(self.child.id() as libc::pid_t, signal as i32) };
        }
        let output = Output {
            status: self.child.wait().unwrap(),
            stdout: fs::read(self.root.join("stdout")).unwrap(),
            stderr: fs::read(self.root.join("stderr")).unwrap(),
        };
        Ran::new(&self.command, &output)
    }
}
