//! Process handling on Linux and macOS.

use std::ffi::{OsStr, OsString};
use std::io::{self, PipeWriter};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use rustix::io::{Errno, FdFlags};
use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, kill_process, kill_process_group};

use super::descendants;

pub const SHELL: [&str; 2] = ["sh", "-c"];

/// The variable that lists the folders of dynamic libraries.
pub const LIBRARY_PATH: &str = if cfg!(target_os = "macos") {
    "DYLD_FALLBACK_LIBRARY_PATH"
} else {
    "LD_LIBRARY_PATH"
};

/// Shells pass on only single-digit descriptors reliably, and a test runner may be a script.
const SIDE_FD: RawFd = 9;
pub const SIDE_CHANNEL: &str = "/dev/fd/9";

pub fn command(program: &OsStr, args: &[OsString]) -> Command {
    let mut command = Command::new(program);
    command.args(args);
    command
}

pub fn own_executable() -> io::Result<PathBuf> {
    // This path still works when a new version is installed in the middle of a run. It has to be
    // checked, since /proc may be missing or may number the processes differently.
    let running = PathBuf::from(format!("/proc/{}/exe", std::process::id()));
    if let Ok(target) = std::fs::read_link(&running)
        && let Ok(own) = std::fs::read_link("/proc/self/exe")
        && own == target
    {
        return Ok(running);
    }
    std::env::current_exe()
}

/// Gives the guard a session of its own, out of reach of the terminal's signals, and hands it the
/// side channel. The channel must stay open until the guard has been spawned.
pub fn detach(guard: &mut Command, side: Option<&PipeWriter>) {
    let side = side.map(PipeWriter::as_raw_fd);
    // SAFETY: The closure makes only async-signal-safe calls. The caller keeps `side` open, and
    // `SIDE_FD` is only the target of `dup2`, and is never closed here.
    unsafe {
        guard.pre_exec(move || {
            rustix::process::setsid().ok();
            if let Some(side) = side {
                let mut inherited = ManuallyDrop::new(OwnedFd::from_raw_fd(SIDE_FD));
                rustix::io::dup2(BorrowedFd::borrow_raw(side), &mut inherited).ok();
                // If the pipe already had this number, it is still marked to close on exec.
                rustix::io::fcntl_setfd(&*inherited, FdFlags::empty()).ok();
            }
            Ok(())
        });
    }
}

/// Runs the guard's child, and then ends all that it started. Returns the child's exit code.
pub fn supervise(mut command: Command, grace: Duration) -> io::Result<i32> {
    descendants::track(&mut command);
    let child = Pid::from_child(&command.process_group(0).spawn()?);
    std::thread::spawn(move || {
        // Nothing is ever written to our lifeline, so this waits until it is cut.
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        kill_process_group(child, Signal::TERM).ok();
        std::thread::sleep(grace);
        kill_process_group(child, Signal::KILL).ok();
        // The child may have left its group.
        kill_process(child, Signal::KILL).ok();
    });

    let status = wait_for(child)?;
    kill_process_group(child, Signal::KILL).ok();
    descendants::kill_all();
    match status.exit_status() {
        Some(code) => Ok(code),
        None => Ok(128 + status.terminating_signal().unwrap_or(0)),
    }
}

/// Also reaps the orphans that the guard adopts in the meantime.
fn wait_for(child: Pid) -> io::Result<WaitStatus> {
    loop {
        match rustix::process::wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == child => return Ok(status),
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}
