//! Cuts a command short at a step that writes, repeats it, and compares the end with that of a
//! command that was left alone. `FAULT_SAMPLE` is the number of steps to try for each command and
//! fault, chosen by `CRASH_SEED`. With 0, every step is tried.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use proptest::prelude::Rng;

use crate::stored_runs;
use crate::support::*;

static INJECTOR: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fault-injector.so");
    let mut rustc = Command::new("rustc");
    rustc
        .args(["--edition=2024", "--crate-type=cdylib", "-o"])
        .arg(&library);
    Ran::of(rustc.arg(repository_path("tests/fault_injector/lib.rs"))).exits(0);
    library
});

/// A project that is quick to test, with every kind of uncommitted work.
fn project() -> Sandbox {
    let writer = "#[test]\nfn writes() {\n    std::fs::write(\"out.txt\", \"x\").unwrap();\n}";
    let sandbox = Sandbox::quick_with(&[
        replace(
            "Cargo.toml",
            "doctest = false",
            "doctest = false\ntest = false",
        ),
        replace(
            "Cargo.toml",
            "[workspace]",
            "[workspace]\n[profile.dev]\ndebug = false",
        ),
        append_line("tests/sessions.rs", writer),
        append_line(".gitignore", ".env"),
        write("NOTES.md", "one\n"),
        write("old/file", "old\n"),
    ]);
    sandbox.apply(&[
        append_line("NOTES.md", "stashed"),
        git("stash -q"),
        append_line("NOTES.md", "staged"),
        git("add NOTES.md"),
        append_line("NOTES.md", "not staged"),
        set_mode("SPEC.md", 0o600),
        write(".env", "SECRET=1"),
        write("todo.txt", "untracked"),
    ]);
    let mischief = [edit_the_spec(), write("junk/file", "x"), remove("todo.txt")];
    let work = [solve(), remove("old"), write("new/file", "new\n")];
    sandbox.agent_by_iteration(&[&mischief.map(may_fail), &work.map(may_fail)]);
    sandbox
}

/// The run is complete, and the user has gone on editing.
fn after_a_run() -> Sandbox {
    let sandbox = project();
    sandbox.task().exits(0);
    sandbox.apply(&[append_line(".gitignore", "# mine")]);
    sandbox
}

/// The run has stopped after one call, with this exit code.
fn after_a_stop(work: &[Step], code: i32) -> Sandbox {
    let sandbox = project();
    sandbox.agent(&[&work.iter().cloned().map(may_fail).collect::<Vec<_>>()]);
    sandbox
        .ralph("task fix-auth --max-iterations 1")
        .exits(code);
    sandbox
}

fn add_unsafe() -> Step {
    append_line("src/lib.rs", "pub unsafe fn raw() {}")
}

#[test]
fn task() {
    try_each_step(&project(), "task fix-auth");
}

#[test]
fn task_after_a_persons_commit() {
    let sandbox = after_a_stop(&[dither()], 1);
    sandbox
        .apply(&[git("stash -q")])
        .commit_on_run(&[remove("todo.txt"), edit_the_spec()]);
    try_each_step(sandbox.agent(&[&[may_fail(solve())]]), "task fix-auth");
}

#[test]
fn merge() {
    try_each_step(&after_a_run(), "merge fix-auth");
}

#[test]
fn squash() {
    try_each_step(&after_a_run(), "merge fix-auth --squash");
}

#[test]
fn abort() {
    let sandbox = after_a_stop(&[dither(), remove("old"), write("new/file", "")], 1);
    sandbox
        .runs_checkout()
        .apply(&[append_line("src/lib.rs", "// mine")]);
    try_each_step(&sandbox, "abort fix-auth");
}

#[test]
fn abort_a_run_of_the_first_release() {
    try_each_step(&stored_runs::restore("interrupted"), "abort fix-auth");
}

#[test]
fn approve() {
    try_each_step(
        &after_a_stop(&[solve(), add_unsafe(), request("needed")], 3),
        "approve fix-auth",
    );
}

#[test]
fn approve_an_attempt() {
    try_each_step(
        &after_a_stop(&[solve(), add_unsafe()], 1),
        "approve fix-auth --attempt 1",
    );
}

#[test]
fn prune() {
    let sandbox = after_a_run();
    sandbox.ralph("abort").exits(0);
    try_each_step(&sandbox, "prune --older-than 0s");
}

fn try_each_step(sandbox: &Sandbox, command: &str) {
    let saved = tempfile::tempdir().unwrap();
    copy_contents(sandbox.root(), saved.path());
    let mut random = seeded();
    let mut differences = Vec::new();
    for fault in ["kill", "full-disk"] {
        let faulty = sandbox
            .with_env("LD_PRELOAD", &*INJECTOR)
            .with_env("FAULT", fault);
        copy_contents(saved.path(), sandbox.root());
        let steps = steps_of(&faulty.ralph(command).exits(0)).len();
        let expected = end_state(sandbox);

        let chosen: Vec<usize> = match setting("FAULT_SAMPLE", 2) {
            0 => (1..=steps).collect(),
            count => (0..count)
                .map(|_| 1 + random.next_u64() as usize % steps)
                .collect(),
        };
        for &step in &chosen {
            copy_contents(saved.path(), sandbox.root());
            let cut_short = faulty.with_env("FAULT_AT", step.to_string()).ralph(command);
            let again = sandbox.ralph(command);
            let state = end_state(sandbox);
            // A fault in the very last steps leaves the second command nothing to do.
            let has_ended = again.code == Some(0) || again.stderr.contains("is open");
            if state != expected || !has_ended || cut_short.stderr.contains("panicked") {
                let diff = similar::TextDiff::from_lines(&expected, &state);
                let at = steps_of(&cut_short).get(step - 1).copied();
                println!(
                    "{fault} at {step}, {at:?}:\n{}{}",
                    again.stderr,
                    diff.unified_diff()
                );
                differences.push((fault, step));
            }
        }
        println!(
            "`{command}`, {fault}: tried {} of {steps} steps",
            chosen.len()
        );
    }
    assert_eq!(differences, []);
}

fn steps_of(ran: &Ran) -> Vec<&str> {
    let lines = ran.stderr.lines();
    lines
        .filter_map(|line| line.strip_prefix("step: "))
        .collect()
}

/// Makes `to` the same as `from`, with the files' times.
fn copy_contents(from: &Path, to: &Path) {
    fs::remove_dir_all(to).unwrap();
    Ran::of(Command::new("cp").arg("-a").args([from, to])).exits(0);
}

/// All that a user could see, apart from commit ids, times, and how many calls the work took.
fn end_state(sandbox: &Sandbox) -> String {
    let mut state = String::new();
    for arguments in [
        "status --short --branch",
        "diff",
        "diff --cached",
        "stash list",
        "for-each-ref --format=%(refname):%(tree) refs/heads",
        "log --format=%T main",
        "fsck --no-dangling --no-progress",
    ] {
        let ran = sandbox.run(&format!("git {arguments}"));
        state += &format!("git {arguments}: {:?}\n{}", ran.code, ran.stdout);
    }

    let status = sandbox.ralph("status fix-auth").stdout;
    state += &format!("{}\n", status.split(" (").next().unwrap());
    for name in sandbox.refs() {
        if name.ends_with("/tip") {
            state += &format!("{}\n", sandbox.commit_id(&format!("{name}^{{tree}}")));
        } else if name.ends_with("/journal") {
            let published = sandbox.file_at(&name, "journal.jsonl");
            let local = name.replace("refs/ralph", ".git/ralph/runs") + ".jsonl";
            let is_whole = published.starts_with(sandbox.read(local).trim_end());
            state += &format!("the journal is published whole: {is_whole}\n");
        }
    }

    // What a person has left in the run's checkout is under some ref.
    state += &format!(
        "{}\n",
        sandbox
            .git("log --all -p -S '// mine' --format=")
            .contains("// mine")
    );
    for file in files_under(sandbox.project()) {
        let path = file.strip_prefix(sandbox.project()).unwrap();
        let is_gits_lock = path.extension().is_some_and(|it| it == "lock")
            && !path.iter().any(|it| it == "ralph" || it == "target");
        if is_gits_lock || !(path.starts_with(".git") || path.starts_with("target")) {
            let mode = file.metadata().unwrap().permissions().mode();
            state += &format!(
                "{path:?} {mode:o}\n{}\n",
                fs::read_to_string(&file).unwrap()
            );
        }
    }
    state
}
