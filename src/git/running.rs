//! Looks for git processes that could be holding a lock.

use std::path::PathBuf;

use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use crate::util::stamp::FileTime;

/// These can run for hours, behind a pager or for an editor, and take no lock.
const READERS: [&str; 7] = [
    "blame",
    "cat-file",
    "credential-cache--daemon",
    "diff",
    "fsmonitor--daemon",
    "log",
    "show",
];
/// The start of a process is known only to the second, and is counted from the system's own start.
const SLACK_IN_SECONDS: i64 = 2;

/// Whether a git that began no later than `time` still runs in one of the folders. One whose folder
/// we may not know counts too.
pub fn is_git_at_work(folders: &[PathBuf], time: FileTime) -> bool {
    let details = ProcessRefreshKind::nothing()
        .with_cwd(UpdateKind::Always)
        .with_cmd(UpdateKind::Always)
        .without_tasks();
    let Ok(mut system) = System::new() else {
        return true;
    };
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    system.processes().values().any(|process| {
        let subcommand = process.cmd().get(1).and_then(|word| word.to_str());
        let is_here = |folder: &PathBuf| process.cwd().is_none_or(|it| it.starts_with(folder));
        (process.name() == "git" || process.name() == "git.exe")
            && process.status() != ProcessStatus::Zombie
            && process.start_time() as i64 <= time.0 + SLACK_IN_SECONDS
            && !subcommand.is_some_and(|it| READERS.contains(&it))
            && folders.iter().any(is_here)
    })
}
