//! A small copy of ourselves that stands between us and each child.
//!
//! When the child ends, or the guard's lifeline is cut, the guard ends the child and all its
//! descendants. The *lifeline* is its standard input, a pipe whose other end only we hold. That closes
//! when we give up on the child, and also when we are killed.

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, bail};

use super::platform;
use super::role::Role;

/// The first argument that turns our executable into a guard.
pub const FLAG: &str = "--internal-guard";

/// The guard's own arguments. The child's program and arguments follow them.
pub(super) fn arguments(
    role: Role,
    children_lock: Option<&Path>,
    stdin: Option<&Path>,
) -> [OsString; 4] {
    let or_empty = |path: Option<&Path>| path.map(OsString::from).unwrap_or_default();
    [
        FLAG.into(),
        or_empty(children_lock),
        or_empty(stdin),
        role.to_string().into(),
    ]
}

/// Acts as the guard, given the arguments after `FLAG`. Returns the child's exit code.
pub fn main(args: &[OsString]) -> Result<i32> {
    let [children_lock, stdin, role, program, args @ ..] = args else {
        bail!("too few arguments")
    };

    let role: Role = role.to_string_lossy().parse()?;
    let lock = File::open(children_lock);
    if let Ok(lock) = &lock {
        lock.lock_shared()?;
    }

    let mut child = platform::command(program, args);
    if stdin.is_empty() {
        child.stdin(Stdio::null());
    } else {
        child.stdin(File::open(stdin)?);
    }
    platform::supervise(child, role.grace())
        .with_context(|| format!("could not run `{}`", program.display()))
}
