//! A small copy of ourselves that stands between us and each child.
//!
//! Its standard input is a pipe that only we hold. When the child ends, or the pipe does (we gave
//! up on the child, or we were killed), it ends the child and all its descendants.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::{Command, platform};
use crate::files;

/// The first argument that turns our executable into a guard.
pub const FLAG: &str = "--internal-guard";

pub(super) fn arguments(command: &Command) -> [OsString; 4] {
    let path = |path: &Option<PathBuf>| path.clone().unwrap_or_default().into_os_string();
    [
        FLAG.into(),
        path(&command.launcher.children_lock),
        path(&command.stdin),
        command.grace.as_millis().to_string().into(),
    ]
}

/// The file that a guard touches when a child that was given input, which is an agent, has ended.
///
/// After a crash, its time separates what the agent did from what a person did later.
pub fn call_clock(children_lock: &Path) -> PathBuf {
    children_lock.with_file_name("call-ended")
}

/// Gives the child's exit code.
pub fn main(args: &[OsString]) -> Result<i32> {
    let [lock, stdin, grace, program, args @ ..] = args else {
        bail!("too few arguments")
    };
    let grace = Duration::from_millis(grace.to_string_lossy().parse()?);
    let held = (!lock.is_empty())
        .then(|| files::open_lock(lock.as_ref()))
        .transpose()?;
    if let Some(held) = &held {
        held.lock_shared()?;
    }
    let mut child = std::process::Command::new(program);
    child.args(args).stdin(if stdin.is_empty() {
        Stdio::null()
    } else {
        File::open(stdin)?.into()
    });
    let code = platform::supervise(child, grace)
        .with_context(|| format!("could not run `{}`", program.display()))?;
    if held.is_some() && !stdin.is_empty() {
        files::touch(&call_clock(lock.as_ref()));
    }
    Ok(code)
}

pub(super) fn await_end_of_lifeline() {
    std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).ok();
}
