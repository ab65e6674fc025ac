//! Finds and kills every process that a guard's child started, even one that left its group.
//!
//! Linux hands orphans to the guard. Other systems do not, so there the guard has to note each
//! descendant while its parent still lives.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{Pid, RawPid, Signal, WaitOptions};

/// A process that we may not signal must not hold up the run for longer than this.
const PATIENCE: Duration = Duration::from_secs(5);
/// The child's group has been killed already, and waiting for it is quicker than a search.
const TIME_TO_DIE: Duration = Duration::from_millis(10);

/// The guard's descendants when they were last looked for.
static KNOWN: Mutex<BTreeSet<RawPid>> = Mutex::new(BTreeSet::new());

struct Process {
    pid: RawPid,
    parent: RawPid,
}

/// Makes the guard adopt orphans, and makes the child die if the guard is killed.
#[cfg(target_os = "linux")]
pub fn track(child: &mut Command) {
    use std::os::unix::process::CommandExt;

    rustix::process::set_child_subreaper(Some(rustix::process::getpid())).ok();
    // SAFETY: The closure makes one async-signal-safe call.
    unsafe {
        child.pre_exec(|| {
            rustix::process::set_parent_process_death_signal(Some(Signal::KILL)).ok();
            Ok(())
        });
    }
}

/// Looks for new descendants several times a second.
#[cfg(not(target_os = "linux"))]
pub fn track(_: &mut Command) {
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(Duration::from_millis(250));
            find();
        }
    });
}

pub fn kill_all() {
    if !cfg!(target_os = "linux") {
        kill_found();
        return;
    }
    let began = Instant::now();
    while began.elapsed() < PATIENCE {
        match rustix::process::wait(WaitOptions::NOHANG) {
            // The guard has no child left, so it has no descendant either.
            Err(_) => return,
            Ok(Some(_reaped)) => {}
            Ok(None) if began.elapsed() < TIME_TO_DIE => std::thread::sleep(TIME_TO_DIE / 50),
            Ok(None) => {
                kill_found();
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }
}

fn kill_found() {
    for pid in find().into_iter().filter_map(Pid::from_raw) {
        rustix::process::kill_process(pid, Signal::KILL).ok();
    }
}

fn find() -> BTreeSet<RawPid> {
    let processes = all_processes();
    let guard = rustix::process::getpid().as_raw_pid();
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    // The id of a process that has ended may be given to a stranger.
    known.retain(|pid| processes.iter().any(|process| process.pid == *pid));
    loop {
        let count = known.len();
        for process in &processes {
            if process.parent == guard || known.contains(&process.parent) {
                known.insert(process.pid);
            }
        }
        if known.len() == count {
            return known.clone();
        }
    }
}

#[cfg(target_os = "linux")]
fn all_processes() -> Vec<Process> {
    let folders = crate::util::files::children("/proc".as_ref());
    folders
        .iter()
        .filter_map(|folder| read_process(folder))
        .collect()
}

#[cfg(target_os = "linux")]
fn read_process(folder: &std::path::Path) -> Option<Process> {
    let pid = folder.file_name()?.to_str()?.parse().ok()?;
    let stat = std::fs::read(folder.join("stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The line reads `PID (NAME) STATE PARENT …`, and the name may hold anything.
    let (_, after_name) = stat.rsplit_once(") ")?;
    let parent = after_name.split(' ').nth(1)?.parse().ok()?;
    Some(Process { pid, parent })
}

#[cfg(not(target_os = "linux"))]
fn all_processes() -> Vec<Process> {
    let table = run_ps().unwrap_or_default();
    let mut processes = Vec::new();
    for line in table.lines() {
        let mut numbers = line.split_whitespace().map(str::parse);
        if let (Some(Ok(pid)), Some(Ok(parent))) = (numbers.next(), numbers.next()) {
            processes.push(Process { pid, parent });
        }
    }
    processes
}

#[cfg(not(target_os = "linux"))]
fn run_ps() -> Option<String> {
    // The main thread reaps every child, so `ps` is read to its end and never waited for.
    let ps = Command::new("/bin/ps")
        .args(["-A", "-o", "pid=", "-o", "ppid="])
        .stdout(std::process::Stdio::piped())
        .spawn()
        .ok()?;
    std::io::read_to_string(ps.stdout?).ok()
}
