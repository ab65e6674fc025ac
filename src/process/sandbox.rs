//! Confines a child with bubblewrap. It may read all that is not hidden, and write only where it
//! has been allowed to.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::output::Output;
use crate::util::error::refuse;
use crate::util::text;

/// The child gets processes of its own, so that it cannot reach our files through /proc.
const BASIC_FLAGS: [&str; 11] = [
    "--ro-bind",
    "/",
    "/",
    "--dev",
    "/dev",
    "--proc",
    "/proc",
    "--unshare-pid",
    "--die-with-parent",
    "--cap-drop",
    "ALL",
];
const REFUSED_WRITE: &str = "Read-only file system";

/// What a child may do with a file or folder. Of two for one path, the later in this list wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Writable,
    ReadOnly,
    Hidden,
}

/// A path that does not exist when the child starts is passed over.
pub type Mount = (PathBuf, Mode);

/// Clones share what they have seen refused.
#[derive(Clone, Debug)]
pub struct Sandbox {
    bubblewrap: PathBuf,
    /// The mounts that are the same in every checkout.
    mounts: Vec<Mount>,
    first_refusal: Arc<OnceLock<String>>,
}

impl Sandbox {
    /// Refuses where bubblewrap does not work.
    pub fn new(mounts: Vec<Mount>) -> Result<Sandbox> {
        const GO_WITHOUT: &str = "or set `sandbox = false` and leave out `--sandbox`";

        if !cfg!(target_os = "linux") {
            return Err(refuse(
                "the sandbox needs bubblewrap, which only Linux has",
                format!("work in a Linux container, {GO_WITHOUT}"),
            ));
        }
        let Ok(bubblewrap) = which::which("bwrap") else {
            return Err(refuse(
                "the sandbox needs bubblewrap, and `bwrap` is not on PATH",
                format!("install the package `bubblewrap`, {GO_WITHOUT}"),
            ));
        };
        let trial = std::process::Command::new(&bubblewrap)
            .args(BASIC_FLAGS)
            .args(["--", "true"])
            .stdin(Stdio::null())
            .output()?;
        if !trial.status.success() {
            let said = text::one_line(&String::from_utf8_lossy(&trial.stderr), 300);
            return Err(refuse(
                format!("bubblewrap cannot make a sandbox here: {said}"),
                format!(
                    "let `bwrap` create user namespaces (Ubuntu needs an AppArmor profile for \
                     that, and a container needs the privilege), {GO_WITHOUT}"
                ),
            ));
        }
        Ok(Sandbox {
            bubblewrap,
            mounts,
            first_refusal: Arc::default(),
        })
    }

    /// The program and the flags that go before the child's own, short of the closing `--`.
    pub(super) fn command_line(&self, own_mounts: &[Mount], folder: &Path) -> Vec<OsString> {
        let mut mounts = Vec::new();
        for (path, mode) in self.mounts.iter().chain(own_mounts) {
            mounts.extend(dunce::canonicalize(path).map(|path| (path, *mode)));
        }
        // A folder sorts before its contents, so the mount for the longer path lies on top.
        mounts.sort();
        mounts.dedup();

        let mut words = vec![self.bubblewrap.clone().into()];
        words.extend(BASIC_FLAGS.map(OsString::from));
        for (path, mode) in mounts {
            match mode {
                Mode::Writable => words.extend(["--bind".into(), path.clone().into()]),
                Mode::ReadOnly => words.extend(["--ro-bind".into(), path.clone().into()]),
                Mode::Hidden if path.is_dir() => words.push("--tmpfs".into()),
                Mode::Hidden => words.extend(["--dev-bind".into(), "/dev/null".into()]),
            }
            words.push(path.into());
        }
        words.extend(["--chdir".into(), folder.into()]);
        words
    }

    pub(super) fn note_refusals(&self, output: &Output) {
        for printed in [&output.stderr, &output.stdout] {
            if let Some((before, _)) = printed.split_once(REFUSED_WRITE) {
                // An agent's events are JSON, where the lines of a command's output end in `\n`.
                let line = before.rsplit('\n').next().unwrap_or_default();
                let line = line.rsplit("\\n").next().unwrap_or_default();
                let end = &line[line.ceil_char_boundary(line.len().saturating_sub(160))..];
                self.first_refusal
                    .get_or_init(|| text::one_line(&format!("{end}{REFUSED_WRITE}"), 200));
            }
        }
    }

    /// A sentence for the user, if any child has complained that it could not write.
    pub fn refusal(&self) -> Option<String> {
        Some(format!(
            "The sandbox refused a write ({}). If it is needed, add the path to `writable`.",
            self.first_refusal.get()?
        ))
    }
}
