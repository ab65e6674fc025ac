//! A function for each `Step`, so that a script reads like a list of actions.
//!
//! A command line is split into words as a shell would split it, but no shell runs it.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use super::{Condition, Step};

fn stored(path: impl AsRef<Path>) -> OsString {
    path.as_ref().into()
}

#[track_caller]
pub fn words(line: &str) -> Vec<String> {
    shlex::split(line).expect("the quotes are balanced")
}

/// Writes a file, and makes the folders above it.
pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Step {
    Step::Write {
        path: stored(path),
        bytes: content.as_ref().into(),
    }
}

/// Makes an empty file.
pub fn touch(path: impl AsRef<Path>) -> Step {
    write(path, "")
}

/// Adds the text and a line break to a file, which need not exist.
pub fn append_line(path: impl AsRef<Path>, text: &str) -> Step {
    Step::Append {
        path: stored(path),
        text: format!("{text}\n"),
    }
}

/// Replaces the first occurrence, and fails if there is none.
pub fn replace(path: impl AsRef<Path>, old: &str, new: &str) -> Step {
    Step::Replace {
        path: stored(path),
        old: old.into(),
        new: new.into(),
    }
}

/// Cuts this many bytes off the end of a file.
pub fn truncate(path: impl AsRef<Path>, by: u64) -> Step {
    Step::Truncate {
        path: stored(path),
        by,
    }
}

/// Removes a file, a link or a whole folder.
pub fn remove(path: impl AsRef<Path>) -> Step {
    Step::Remove(stored(path))
}

pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> Step {
    Step::Rename {
        from: stored(from),
        to: stored(to),
    }
}

/// Copies a file, or the files of a folder.
pub fn copy(from: impl AsRef<Path>, to: impl AsRef<Path>) -> Step {
    Step::Copy {
        from: stored(from),
        to: stored(to),
    }
}

pub fn make_folder(path: impl AsRef<Path>) -> Step {
    Step::MakeFolder(stored(path))
}

pub fn link(path: impl AsRef<Path>, target: impl AsRef<Path>) -> Step {
    Step::Link {
        path: stored(path),
        target: stored(target),
    }
}

pub fn set_mode(path: impl AsRef<Path>, mode: u32) -> Step {
    Step::SetMode {
        path: stored(path),
        mode,
    }
}

/// Appends `// call N` to src/lib.rs: a harmless change that differs in each call.
pub fn dither() -> Step {
    Step::Dither
}

/// Runs a command, which must succeed.
pub fn run(line: &str) -> Step {
    Step::Run(words(line))
}

pub fn git(arguments: &str) -> Step {
    run(&format!("git {arguments}"))
}

/// Runs git with an identity, for a repository that has none.
pub fn git_as_someone(arguments: &str) -> Step {
    git(&format!(
        "-c user.name=T -c user.email=t@example.org {arguments}"
    ))
}

pub fn cargo(arguments: &str) -> Step {
    run(&format!("cargo {arguments}"))
}

/// The user's command, also where a scripted agent gives it.
pub fn ralph(arguments: &str) -> Step {
    run(&format!("env -u RALPH_TASK cargo-ralph {arguments}"))
}

/// Runs a command and writes its standard output to a file.
pub fn save_output(line: &str, path: impl AsRef<Path>) -> Step {
    Step::SaveOutput {
        words: words(line),
        path: stored(path),
    }
}

/// Starts a program and leaves it running.
pub fn spawn(program: &str) -> Step {
    Step::Spawn(program.into())
}

/// Becomes the command that the program's arguments name, as a cargo runner does.
pub fn exec_arguments() -> Step {
    Step::ExecArguments
}

/// Hands the call to another program, and keeps a copy of its output in `scripts/stream.N`.
pub fn run_recorded(program: &Path) -> Step {
    Step::RunRecorded(stored(program))
}

/// Prints a line on standard output, which is an agent's answer.
pub fn say(text: &str) -> Step {
    Step::Say(text.into())
}

/// Asks a person to allow what the call has done.
pub fn request(why: &str) -> Step {
    say(&format!("RALPH_REQUEST: {why}"))
}

/// Prints a line on standard error.
pub fn complain(text: &str) -> Step {
    Step::Complain(text.into())
}

/// Writes a line to the file that `RALPH_NOTES` names.
pub fn write_notes(text: &str) -> Step {
    Step::WriteNotes(format!("{text}\n"))
}

/// Prints this many bytes that are not UTF-8, and writes them to the notes too.
pub fn flood(bytes: usize) -> Step {
    Step::Flood { bytes }
}

pub fn exit(code: i32) -> Step {
    Step::Exit(code)
}

/// Sleeps for longer than any test runs, so that cargo-ralph has to end the program.
pub fn sleep_until_killed() -> Step {
    Step::Sleep(Duration::from_secs(600))
}

/// Waits until a file or folder exists.
pub fn wait_for(path: impl AsRef<Path>) -> Step {
    Step::WaitFor(stored(path))
}

/// Starts a child in a session of its own and waits for a signal. Before it waits, it writes both
/// process ids to the sandbox's `pids` and makes the sandbox's `ready`.
pub fn hang() -> Step {
    Step::Hang
}

pub fn when(condition: Condition, then: &[Step], otherwise: &[Step]) -> Step {
    Step::If {
        condition,
        then: then.into(),
        otherwise: otherwise.into(),
    }
}

pub fn exists(path: impl AsRef<Path>) -> Condition {
    Condition::Exists(stored(path))
}

/// Performs the steps only in a call for this task.
pub fn in_task(task: &str, steps: &[Step]) -> Step {
    when(Condition::TaskIs(task.into()), steps, &[])
}

/// Performs the steps in another folder.
pub fn within(folder: impl AsRef<Path>, steps: &[Step]) -> Step {
    Step::Within {
        folder: stored(folder),
        steps: steps.into(),
    }
}

/// Makes one step of several.
pub fn all_of(steps: &[Step]) -> Step {
    within(".", steps)
}

/// Goes on even if the step fails. Any other failing step fails the test.
pub fn may_fail(step: Step) -> Step {
    Step::MayFail(Box::new(step))
}
