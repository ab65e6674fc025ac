//! Process handling on Linux and macOS.

use std::collections::BTreeSet;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use libc::{SIGKILL, SIGTERM, pid_t};

use super::{Chunks, Stream};

pub const SHELL: [&str; 2] = ["sh", "-c"];
pub const INTERRUPTS: &[i32] = &[libc::SIGINT, SIGTERM, libc::SIGHUP];
pub const LIBRARY_PATH: &str = if cfg!(target_os = "macos") {
    "DYLD_FALLBACK_LIBRARY_PATH"
} else {
    "LD_LIBRARY_PATH"
};

/// Shells pass on only single-digit descriptors reliably, and a test runner may be a script.
const SIDE_FD: i32 = 9;

pub fn own_executable() -> io::Result<PathBuf> {
    // This path still works when a new version is installed in the middle of a run.
    let running = PathBuf::from(format!("/proc/{}/exe", std::process::id()));
    match std::fs::read_link(&running) {
        Ok(target) if std::fs::read_link("/proc/self/exe").is_ok_and(|own| own == target) => {
            Ok(running)
        }
        _ => std::env::current_exe(),
    }
}

/// A third output that a child opens by name. It is a pipe, so opening it again truncates nothing.
pub struct SideChannel(PipeReader, PipeWriter);

pub struct SideReader;

impl SideChannel {
    pub fn new() -> io::Result<SideChannel> {
        io::pipe().map(|(reader, writer)| SideChannel(reader, writer))
    }

    pub fn path(&self) -> String {
        format!("/dev/fd/{SIDE_FD}")
    }

    pub(super) fn into_reader(self, chunks: &Chunks) -> SideReader {
        super::forward(Stream::Side, self.0, chunks.clone());
        SideReader
    }
}

impl SideReader {
    pub(super) fn finish(self) -> Option<Vec<u8>> {
        None
    }
}

/// Gives the guard a session of its own, out of reach of the terminal's signals.
pub fn detach(guard: duct::Expression, side: Option<&SideChannel>) -> duct::Expression {
    let side = side.map(|side| side.1.as_raw_fd());
    guard.before_spawn(move |command| {
        // SAFETY: these calls are async-signal-safe, and the descriptor stays open until after the spawn.
        unsafe {
            command.pre_exec(move || {
                libc::setsid();
                if let Some(side) = side {
                    libc::dup2(side, SIDE_FD);
                    libc::fcntl(SIDE_FD, libc::F_SETFD, 0);
                }
                Ok(())
            });
        }
        Ok(())
    })
}

/// The guard's descendants as last seen. Only Linux hands orphans to the guard; elsewhere it must watch.
static SEEN: Mutex<BTreeSet<pid_t>> = Mutex::new(BTreeSet::new());

pub fn supervise(mut command: std::process::Command, grace: Duration) -> io::Result<i32> {
    adopt_orphans(&mut command);
    let child = command.process_group(0).spawn()?.id() as pid_t;
    std::thread::spawn(move || {
        super::guard::await_end_of_lifeline();
        signal(-child, SIGTERM);
        std::thread::sleep(grace);
        signal(-child, SIGKILL);
        signal(child, SIGKILL);
    });
    let mut status = 0;
    loop {
        match reap(&mut status, 0) {
            pid if pid == child => break,
            -1 if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted => {
                return Err(io::Error::last_os_error());
            }
            _ => {}
        }
    }
    signal(-child, SIGKILL);
    end_descendants();
    Ok(if libc::WIFEXITED(status) {
        libc::WEXITSTATUS(status)
    } else {
        128 + libc::WTERMSIG(status)
    })
}

fn end_descendants() {
    if !cfg!(target_os = "linux") {
        return descendants()
            .into_iter()
            .for_each(|pid| signal(pid, SIGKILL));
    }
    // A process that we may not signal must not hold up the run.
    let deadline = Instant::now() + Duration::from_secs(5);
    while Instant::now() < deadline {
        match reap(&mut 0, libc::WNOHANG) {
            -1 => break,
            0 => {
                descendants()
                    .into_iter()
                    .for_each(|pid| signal(pid, SIGKILL));
                std::thread::sleep(Duration::from_millis(1));
            }
            _ => {}
        }
    }
}

fn descendants() -> BTreeSet<pid_t> {
    let table = parents();
    let guard = std::process::id() as pid_t;
    let mut seen = SEEN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    *seen = table
        .iter()
        .map(|(pid, _)| *pid)
        .filter(|pid| seen.contains(pid))
        .collect();
    loop {
        let known = seen.len();
        for (pid, parent) in &table {
            if *parent == guard || seen.contains(parent) {
                seen.insert(*pid);
            }
        }
        if seen.len() == known {
            return seen.clone();
        }
    }
}

#[cfg(target_os = "linux")]
fn adopt_orphans(child: &mut std::process::Command) {
    // SAFETY: prctl with these options reads no memory and is async-signal-safe.
    unsafe {
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
        child.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, SIGKILL);
            Ok(())
        });
    }
}

#[cfg(not(target_os = "linux"))]
fn adopt_orphans(_: &mut std::process::Command) {
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(Duration::from_millis(250));
            descendants();
        }
    });
}

/// Every process with its parent.
#[cfg(target_os = "linux")]
fn parents() -> Vec<(pid_t, pid_t)> {
    let entry = |entry: io::Result<std::fs::DirEntry>| {
        let pid: pid_t = entry.ok()?.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        let parent = String::from_utf8_lossy(&stat)
            .rsplit_once(") ")?
            .1
            .split(' ')
            .nth(1)?
            .parse()
            .ok()?;
        Some((pid, parent))
    };
    std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .filter_map(entry)
        .collect()
}

#[cfg(not(target_os = "linux"))]
fn parents() -> Vec<(pid_t, pid_t)> {
    // The main thread reaps any child, so `ps` is read to its end and never waited for.
    let mut command = std::process::Command::new("/bin/ps");
    let ps = command
        .args(["-A", "-o", "pid=", "-o", "ppid="])
        .stdout(std::process::Stdio::piped())
        .spawn();
    let table = ps
        .ok()
        .and_then(|ps| io::read_to_string(ps.stdout?).ok())
        .unwrap_or_default();
    let numbers: Vec<pid_t> = table
        .split_whitespace()
        .filter_map(|number| number.parse().ok())
        .collect();
    numbers
        .as_chunks()
        .0
        .iter()
        .map(|[pid, parent]| (*pid, *parent))
        .collect()
}

fn signal(pid: pid_t, signal: i32) {
    // SAFETY: kill reads no memory.
    unsafe { libc::kill(pid, signal) };
}

fn reap(status: &mut i32, options: i32) -> pid_t {
    // SAFETY: `status` is valid for a write.
    unsafe { libc::waitpid(-1, status, options) }
}
