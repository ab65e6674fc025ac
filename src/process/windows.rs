//! Process handling on Windows.

use std::io;
use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::time::Duration;

use super::Chunks;

pub const SHELL: [&str; 2] = ["cmd", "/C"];
pub const INTERRUPTS: &[i32] = &[signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM];
pub const LIBRARY_PATH: &str = "PATH";

const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

pub fn own_executable() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// A third output that a child opens by name: a file, read once the child has ended.
pub struct SideChannel(tempfile::TempPath);

pub struct SideReader(tempfile::TempPath);

impl SideChannel {
    pub fn new() -> io::Result<SideChannel> {
        Ok(SideChannel(
            tempfile::NamedTempFile::new()?.into_temp_path(),
        ))
    }

    pub fn path(&self) -> String {
        self.0.display().to_string()
    }

    pub(super) fn into_reader(self, _: &Chunks) -> SideReader {
        SideReader(self.0)
    }
}

impl SideReader {
    pub(super) fn finish(self) -> Option<Vec<u8>> {
        std::fs::read(&self.0).ok()
    }
}

/// Keeps the console's Ctrl-C away from the guard.
pub fn detach(guard: duct::Expression, _: Option<&SideChannel>) -> duct::Expression {
    guard.before_spawn(|command| {
        command.creation_flags(CREATE_NEW_PROCESS_GROUP);
        Ok(())
    })
}

pub fn supervise(mut command: std::process::Command, _grace: Duration) -> io::Result<i32> {
    let mut child = command.spawn()?;
    let pid = child.id().to_string();
    std::thread::spawn(move || {
        super::guard::await_end_of_lifeline();
        duct::cmd!("taskkill", "/T", "/F", "/PID", pid)
            .stdout_null()
            .stderr_null()
            .unchecked()
            .run()
            .ok();
    });
    Ok(child.wait()?.code().unwrap_or(1))
}
