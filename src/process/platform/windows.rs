//! Process handling on Windows.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use tempfile::{NamedTempFile, TempPath};

use crate::process::lifeline;
use crate::process::stream::Chunk;

pub const SHELL: [&str; 2] = ["cmd", "/C"];

/// The variable that lists the folders of dynamic libraries.
pub const LIBRARY_PATH: &str = "PATH";

const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

pub fn command(program: &OsStr, args: &[OsString]) -> Command {
    // Windows finds only an `.exe` by its bare name, and npm installs the agents as `.cmd` files.
    let mut command = Command::new(which::which(program).unwrap_or(program.into()));
    match args {
        // `cmd` does not follow the usual quoting. With `/S`, it only strips the outer quotes.
        [flag, script] if program == SHELL[0] && flag == SHELL[1] => {
            command.raw_arg(format!("/S /C \"{}\"", script.display()))
        }
        _ => command.args(args),
    };
    command
}

pub fn own_executable() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// A third output, which a child opens by name. It is a file, which we read once the child has
/// ended.
pub struct SideChannel(TempPath);

pub struct SideReader(TempPath);

impl SideChannel {
    pub fn new() -> io::Result<SideChannel> {
        Ok(SideChannel(NamedTempFile::new()?.into_temp_path()))
    }

    pub fn path(&self) -> String {
        self.0.display().to_string()
    }

    pub(in crate::process) fn start_reading(self, _: &SyncSender<Chunk>) -> SideReader {
        SideReader(self.0)
    }
}

impl SideReader {
    /// All that the child wrote.
    pub(in crate::process) fn finish(self) -> Option<Vec<u8>> {
        std::fs::read(&self.0).ok()
    }
}

/// Keeps the console's Ctrl-C away from the guard.
pub fn detach(guard: &mut Command, _: Option<&SideChannel>) {
    guard.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// Runs the guard's child and returns its exit code. Windows cannot ask a process to end, so
/// there is no grace.
pub fn supervise(mut command: Command, _grace: Duration) -> io::Result<i32> {
    let mut child = command.spawn()?;
    let pid = child.id().to_string();
    std::thread::spawn(move || {
        lifeline::wait_until_cut();
        Command::new("taskkill")
            .args(["/T", "/F", "/PID", &pid])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .ok();
    });
    Ok(child.wait()?.code().unwrap_or(1))
}
