//! Confines a child. It may read all that is not hidden, and write only where it has been allowed to.

mod bubblewrap;
#[cfg(target_os = "linux")]
pub mod landlock;
mod mounts;
mod seatbelt;

use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};

use anyhow::{Result, ensure};
pub use mounts::{Mode, Mount};

use super::output::Output;
use super::short::Short;
use crate::util::error::refuse;
use crate::util::{files, text};

/// This variable is set for every confined child.
const MARK: &str = "RALPH_SANDBOX";

#[derive(Debug)]
struct BackEnd {
    name: &'static str,
    os: &'static str,
    /// The words that go before the child's own.
    command_line: fn(Vec<Mount>) -> Vec<OsString>,
    /// What the system says to a write that it refuses.
    refused_write: &'static str,
    /// Whether a writable folder still takes new files if it holds something read-only.
    can_shut_a_part: bool,
}

/// The first that holds is used.
const BACK_ENDS: &[BackEnd] = &[
    BackEnd {
        name: "bubblewrap",
        os: "linux",
        command_line: bubblewrap::command_line,
        refused_write: "Read-only file system",
        can_shut_a_part: true,
    },
    #[cfg(target_os = "linux")]
    BackEnd {
        name: "Landlock",
        os: "linux",
        command_line: landlock::command_line,
        refused_write: "Permission denied",
        can_shut_a_part: false,
    },
    BackEnd {
        name: "Seatbelt",
        os: "macos",
        command_line: seatbelt::command_line,
        refused_write: "Operation not permitted",
        can_shut_a_part: true,
    },
];

/// Or else why each has failed.
static CHOSEN: LazyLock<Result<&BackEnd, String>> = LazyLock::new(|| {
    let mut failures = String::new();
    for back_end in BACK_ENDS.iter().filter(|it| it.os == std::env::consts::OS) {
        match back_end.probe() {
            Ok(()) => return Ok(back_end),
            Err(error) => {
                failures += &format!(
                    "\n  - {}: {}",
                    back_end.name,
                    text::one_line(&format!("{error:#}"), 300)
                )
            }
        }
    }
    Err(failures)
});

impl BackEnd {
    fn probe(&self) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let path = |name| folder.path().join(name);
        let mounts = [
            (path(""), Mode::Writable),
            (path("shut"), Mode::ReadOnly),
            (path("hidden"), Mode::Hidden),
        ];
        for name in ["open/file", "shut/file", "hidden/file"] {
            files::write(&path(name), "old")?;
        }
        let mut words = (self.command_line)(mounts::resolve(mounts.iter()));
        words.extend(
            ["sh", "-c", "cat hidden/file; rm -f shut/file; rm open/file"].map(OsString::from),
        );
        let seen = Short::new(&words[0], &words[1..], folder.path()).bytes()?;
        ensure!(
            seen.is_empty() && path("shut/file").exists(),
            "it does not hold"
        );
        Ok(())
    }
}

/// Clones share what they have seen refused, and are lifted together.
#[derive(Clone, Debug)]
pub struct Sandbox {
    back_end: &'static BackEnd,
    /// The mounts that are the same in every checkout.
    mounts: Vec<Mount>,
    /// The variables that a child is not given.
    withheld: Vec<String>,
    first_refusal: Arc<OnceLock<String>>,
    is_lifted: Arc<AtomicBool>,
}

impl Sandbox {
    /// Refuses where no back end holds.
    pub fn new(mounts: Vec<Mount>, withheld: Vec<String>) -> Result<Sandbox> {
        let back_end = CHOSEN.as_ref().map_err(|failures| {
            refuse(
                format!("there is no sandbox on this machine{failures}"),
                "`--no-sandbox` or `sandbox = false` lets the agent and its code run with your rights",
            )
        })?;
        Ok(Sandbox {
            back_end,
            mounts,
            withheld,
            first_refusal: Arc::default(),
            is_lifted: Arc::default(),
        })
    }

    /// Whether this process is confined itself.
    pub fn is_around_us() -> bool {
        std::env::var_os(MARK).is_some()
    }

    pub fn can_shut_a_part(&self) -> bool {
        self.back_end.can_shut_a_part
    }

    /// The children of `work` are not confined, so none of them may run an agent's code.
    pub fn lifted_for<T>(&self, work: impl FnOnce() -> T) -> T {
        self.is_lifted.store(true, Ordering::SeqCst);
        let result = work();
        self.is_lifted.store(false, Ordering::SeqCst);
        result
    }

    /// Adds all that goes between the guard's own arguments and the child's.
    pub(super) fn wrap(&self, guard: &mut std::process::Command, own_mounts: &[Mount]) {
        if self.is_lifted.load(Ordering::SeqCst) {
            return;
        }
        guard.args((self.back_end.command_line)(mounts::resolve(
            self.mounts.iter().chain(own_mounts),
        )));
        guard.env(MARK, "1");
        for name in &self.withheld {
            guard.env_remove(name);
        }
        // A test's library path holds folders that the agent can write to. The guard and the back end
        // must load nothing from there, so a shell inside sets it.
        let variables = guard
            .get_envs()
            .filter_map(|(name, value)| Some((name.to_str()?.to_owned(), value?.to_owned())));
        for (name, value) in Vec::from_iter(
            variables.filter(|(name, _)| name.starts_with("LD_") || name.starts_with("DYLD_")),
        ) {
            let script = r#"export "$0=$1"; shift; exec "$@""#;
            guard
                .env_remove(&name)
                .args(["/bin/sh", "-c", script, &name])
                .arg(value);
        }
    }

    pub(super) fn note_refusals(&self, output: &Output) {
        let refused = self.back_end.refused_write;
        for printed in [&output.stderr, &output.stdout] {
            if let Some((before, _)) = printed.split_once(refused) {
                // An agent's events are JSON, where the lines of a command's output end in `\n`.
                let line = before.rsplit('\n').next().unwrap_or_default();
                let line = line.rsplit("\\n").next().unwrap_or_default();
                let end = &line[line.ceil_char_boundary(line.len().saturating_sub(160))..];
                self.first_refusal
                    .get_or_init(|| text::one_line(&format!("{end}{refused}"), 200));
            }
        }
    }

    /// A sentence for the user, if any child has complained that it could not write.
    pub fn refusal(&self) -> Option<String> {
        Some(format!(
            "The sandbox seems to have refused a write ({}). If it is needed, add the path to `writable`.",
            self.first_refusal.get()?
        ))
    }
}
