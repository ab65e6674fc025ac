//! Process handling on Windows.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

pub const SHELL: [&str; 2] = ["cmd", "/C"];

/// The variable that lists the folders of dynamic libraries.
pub const LIBRARY_PATH: &str = "PATH";

/// There is none here, so cargo starts the tests.
pub const SIDE_CHANNEL: &str = "NUL";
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

/// Keeps the console's Ctrl-C away from the guard.
pub fn detach(guard: &mut Command, _: Option<&io::PipeWriter>) {
    guard.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// Runs the guard's child and returns its exit code. Windows cannot ask a process to end, so
/// there is no grace.
pub fn supervise(mut command: Command, _grace: Duration) -> io::Result<i32> {
    let mut child = command.spawn()?;
    let pid = child.id().to_string();
    std::thread::spawn(move || {
        // Nothing is ever written to our lifeline, so this waits until it is cut.
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        Command::new("taskkill")
            .args(["/T", "/F", "/PID", &pid])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .ok();
    });
    Ok(child.wait()?.code().unwrap_or(1))
}
