//! Asks the system not to sleep, where it can be asked.

use std::process::{Child, Command, Stdio};

use super::platform;

const ASK: &[&str] = if cfg!(target_os = "macos") {
    &["caffeinate", "-i"]
} else {
    &[
        "systemd-inhibit",
        "--what=sleep:idle",
        "--who=cargo-ralph",
        "--why=An agent is at work",
    ]
};

/// The request lasts as long as a `cat` that reads from us, so it ends with us even after `kill -9`.
pub fn stay_awake() -> Option<Child> {
    let mut command = Command::new(ASK[0]);
    command
        .args(&ASK[1..])
        .arg("cat")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    platform::detach(&mut command, None);
    command.spawn().ok()
}
