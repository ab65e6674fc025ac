//! A small copy of ourselves that stands between us and each child.
//!
//! When the child ends, or the guard's lifeline is cut, the guard ends the child and all its
//! descendants. So nothing that we started keeps running, even if we are killed.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail};

use super::platform;
use super::role::Role;
use crate::util::files;

/// The first argument that turns our executable into a guard.
pub const FLAG: &str = "--internal-guard";

/// The guard's own arguments. The child's program and arguments follow them.
pub(super) fn arguments(role: Role, children_lock: &Path, stdin: Option<&Path>) -> [OsString; 4] {
    let stdin = stdin.map(OsString::from).unwrap_or_default();
    [
        FLAG.into(),
        children_lock.into(),
        stdin,
        role.to_string().into(),
    ]
}

/// The file that a guard touches when an agent has ended.
///
/// After a crash, its time separates what the agent did from what a person did later.
pub fn call_clock(children_lock: &Path) -> PathBuf {
    children_lock.with_file_name("call-ended")
}

/// The same for the project's builds, tests and checks.
pub fn test_clock(children_lock: &Path) -> PathBuf {
    children_lock.with_file_name("tests-ended")
}

/// Acts as the guard, given the arguments after `FLAG`. Returns the child's exit code.
pub fn main(args: &[OsString]) -> Result<i32> {
    let [children_lock, stdin, role, program, args @ ..] = args else {
        bail!("too few arguments")
    };
    let children_lock = Path::new(children_lock);
    let role: Role = role.to_string_lossy().parse()?;
    let lock = files::open_for_append(children_lock)?;
    lock.lock_shared()?;

    let mut child = std::process::Command::new(program);
    child.args(args);
    if stdin.is_empty() {
        child.stdin(Stdio::null());
    } else {
        child.stdin(File::open(stdin)?);
    }
    let code = platform::supervise(child, role.grace())
        .with_context(|| format!("could not run `{}`", program.display()))?;
    match role {
        Role::Agent => files::touch(&call_clock(children_lock)),
        Role::Build | Role::Test | Role::Check => files::touch(&test_clock(children_lock)),
        Role::Tool => {}
    }
    Ok(code)
}
