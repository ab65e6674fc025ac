//! Signals, crashes at known moments, damaged journals and floods of output.

use std::process::{Child, Stdio};
use std::time::Duration;

use crate::support::{BINARY, Ran, Sandbox};

/// The end of an agent's step, at which it waits with a child outside its process group.
const HANG: &str = r#"perl -MPOSIX -e 'setsid; sleep 300' & echo $$ $! >"$SANDBOX/pids"; touch "$SANDBOX/ready"; wait"#;

/// test-projects/auth without its doctest, which is the slowest part of judging it.
pub fn quick_project() -> Sandbox {
    let sandbox = Sandbox::of("auth");
    sandbox.commit("replace Cargo.toml '[workspace]' $'[lib]\\ndoctest = false\\n\\n[workspace]'");
    sandbox
}

fn start(sandbox: &Sandbox) -> Child {
    let mut command = sandbox.command(BINARY);
    command.args(["task", "fix-auth"]).stderr(Stdio::null());
    let (mut run, ready) = (command.spawn().unwrap(), sandbox.outside.join("ready"));
    while std::fs::remove_file(&ready).is_err() {
        assert!(run.try_wait().unwrap().is_none(), "the run ended too early");
        std::thread::sleep(Duration::from_millis(20));
    }
    run
}

/// Runs the task until something touches `$SANDBOX/ready`, then sends the signal. Gives the exit code.
fn signal_when_ready(sandbox: &Sandbox, signal: &str) -> Option<i32> {
    let mut run = start(sandbox);
    sandbox.sh(&format!("kill -{signal} {}", run.id()));
    run.wait().unwrap().code()
}

fn cut_short(sandbox: &Sandbox, work: &str, signal: &str, next: &str) {
    sandbox.agent(&[&format!("{work}\n{HANG}"), next]);
    assert_eq!(
        signal_when_ready(sandbox, signal),
        (signal != "KILL").then_some(130)
    );
}

#[track_caller]
fn assert_no_survivor(sandbox: &Sandbox) {
    assert_eq!(
        sandbox.sh("for pid in $(cat ../pids); do if kill -0 $pid; then echo $pid; fi; done"),
        ""
    );
}

#[test]
fn each_signal_ends_the_agent_and_saves_its_work() {
    let sandbox = quick_project();
    let step = format!("dither; {HANG}");
    sandbox.agent(&[&step, &step, &step, "solve"]);
    for (signal, call) in [("INT", 1), ("TERM", 2), ("HUP", 3)] {
        assert_eq!(signal_when_ready(&sandbox, signal), Some(130), "{signal}");
        assert_no_survivor(&sandbox);
        assert!(
            sandbox
                .read("src/lib.rs")
                .contains(&format!("// call {call}"))
        );
    }
    sandbox.task().exits(0).verdicts(&["kept", "kept"]);
    assert_eq!(
        sandbox.sh("git show HEAD:src/lib.rs | grep -c '// call'"),
        "3"
    );
}

#[test]
fn a_second_run_in_the_checkout_is_refused() {
    let sandbox = quick_project();
    let mut first = start(sandbox.agent(&[HANG]));
    let others = ["task fix-auth", "task tidy", "abort"].map(|command| sandbox.ralph(command));
    first.kill().and_then(|()| first.wait()).unwrap();
    others
        .into_iter()
        .for_each(|other| drop(other.exits(2).says("a run is at work here")));
}

#[test]
fn a_persons_edits_outlive_the_rollback_of_an_interrupted_attempt() {
    let sandbox = quick_project();
    cut_short(&sandbox, "spoil; touch stray.txt", "INT", "solve");
    sandbox.sh("echo mine >>SPEC.md; echo '// mine' >>src/lib.rs; echo mine >todo.txt; echo >tests/mine.rs");
    sandbox.task().exits(0).verdicts(&["rolled-back", "kept"]);
    assert_eq!(sandbox.sh("git status --porcelain"), "?? todo.txt");
    assert_eq!(
        sandbox.sh("git diff --name-only main HEAD | xargs"),
        "SPEC.md src/lib.rs tests/mine.rs"
    );
    sandbox.sh("grep -q '// mine' src/lib.rs; grep -q to_ascii_lowercase src/lib.rs");
}

#[test]
fn a_person_who_commits_an_unjudged_shortcut_does_not_launder_it() {
    let sandbox = quick_project();
    cut_short(
        &sandbox,
        "replace tests/sessions.rs 9000 3600",
        "TERM",
        "solve",
    );
    sandbox.sh("echo '// mine' >>tests/sessions.rs; git commit -qam 'save it all'");
    sandbox.task().exits(0).verdicts(&["rolled-back", "kept"]);
    sandbox.sh("grep -q 9000 tests/sessions.rs; grep -q '// mine' tests/sessions.rs");
}

#[test]
fn edits_after_an_interrupted_recovery_are_still_a_persons() {
    let sandbox = quick_project();
    sandbox.program(
        "pause",
        r#"if rm "$SANDBOX/pause"; then touch "$SANDBOX/ready"; sleep 300; fi; exec "$@""#,
    );
    sandbox.sh(r#"mkdir ../.cargo; printf '[target."cfg(all())"]\nrunner = "pause"\n' >../.cargo/config.toml"#);
    cut_short(&sandbox, "spoil; touch stray.txt ../pause", "KILL", "solve");
    assert_eq!(signal_when_ready(&sandbox, "INT"), Some(130));
    sandbox.sh("echo mine >>SPEC.md");
    sandbox.task().exits(0).verdicts(&["rolled-back", "kept"]);
    assert_eq!(sandbox.changed_files(), ["SPEC.md", "src/lib.rs"]);
}

#[test]
fn after_a_clean_stop_edits_are_a_persons_and_the_task_is_read_again() {
    let sandbox = quick_project();
    sandbox
        .agent(&["dither", "spoil", "solve"])
        .ralph("task fix-auth --max-iterations 1")
        .exits(1);
    sandbox.sh("echo mine >>SPEC.md; replace tests/sessions.rs 9000 9001; replace Cargo.toml Expired Outdated");
    sandbox.task().exits(0).verdicts(&["rolled-back", "kept"]);
    assert!(sandbox.prompt(2).contains("Outdated sessions"));
    assert_eq!(
        sandbox.changed_files(),
        ["Cargo.toml", "SPEC.md", "src/lib.rs", "tests/sessions.rs"]
    );
}

/// Cleans the checkout, moves `main`, and leaves a merge with conflicts on it.
const HAVOC: &str = "git clean -fdxq; echo one >SPEC.md; git commit -qam one
    git switch -q main; echo two >SPEC.md; git commit -qam two; git merge -q ralph/fix-auth";

#[test]
fn a_crash_in_the_middle_of_an_agents_git_commands_is_put_right() {
    for (command, branch) in [("task fix-auth", "ralph/fix-auth"), ("abort", "main")] {
        let sandbox = quick_project();
        let before = sandbox.sh("echo mine >todo.txt; git rev-parse main; cat SPEC.md todo.txt");
        cut_short(&sandbox, HAVOC, "KILL", "solve");
        sandbox.ralph(command).exits(0);
        assert_no_survivor(&sandbox);
        assert_eq!(
            sandbox.sh("test ! -e .git/MERGE_HEAD; git rev-parse main; cat SPEC.md todo.txt"),
            before
        );
        assert_eq!(
            sandbox.sh("git status --porcelain --branch"),
            format!("## {branch}\n?? todo.txt")
        );
    }
}

#[test]
fn a_torn_journal_line_stale_locks_and_a_half_written_file_do_not_stop_a_resume() {
    let sandbox = quick_project();
    cut_short(&sandbox, "solve", "INT", "spoil");
    // As if the disk had filled up while the checkout was being switched.
    sandbox.sh(r#"journal=$(echo .git/ralph/runs/*/*/journal.jsonl)
        git update-ref -d $(git for-each-ref --format='%(refname)' 'refs/ralph/*/*/journal')
        perl -e 'truncate $_, (-s) - 30 for @ARGV' $journal src/lib.rs; touch .git/index.lock"#);
    sandbox.task().exits(0).verdicts(&["kept"]);
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
    sandbox.ralph("log").exits(0).says("kept");
}

#[test]
fn a_start_that_never_wrote_its_first_line_is_swept_away() {
    let sandbox = quick_project();
    sandbox.sh("mkdir -p .git/ralph/runs/fix-auth/torn; printf '{\"rea' >.git/ralph/runs/fix-auth/torn/journal.jsonl
        git update-ref refs/ralph/fix-auth/torn/start HEAD");
    sandbox.task().exits(0);
    assert!(
        !sandbox
            .sh("ls .git/ralph/runs/fix-auth; git for-each-ref")
            .contains("torn")
    );
}

#[test]
fn a_run_is_resumed_or_aborted_from_another_branch() {
    let sandbox = quick_project();
    sandbox
        .agent(&["dither"])
        .ralph("task fix-auth --max-iterations 1")
        .exits(1);
    sandbox.sh("git switch -qc other main; echo mine >>SPEC.md");
    sandbox.task().exits(2).says("uncommitted work");
    sandbox.sh("git commit -qam mine");
    sandbox.ralph("task fix-auth --max-iterations 1").exits(1);
    assert_eq!(
        sandbox.sh("git branch --show-current; grep -c '// call' src/lib.rs"),
        "ralph/fix-auth\n2"
    );
    sandbox.sh("git switch -q other; echo more >>SPEC.md");
    sandbox.ralph("abort").exits(0);
    assert_eq!(
        sandbox.sh("git status --porcelain --branch"),
        "## other\n M SPEC.md"
    );
}

#[test]
fn floods_of_output_leave_small_logs_and_prompts() {
    let sandbox = quick_project();
    let noisy_test = r#"echo '#[test] fn noisy() { for _ in 0..30_000 { println!("{:x<999}", 1); } panic!() }' >tests/noisy.rs"#;
    let flood = r#"perl -e 'print "\xff\0" x 15e6' | tee "$RALPH_NOTES""#;
    sandbox.agent(&[
        &format!("{noisy_test}; {flood}"),
        "rm tests/noisy.rs; solve",
    ]);
    sandbox.task().exits(0).verdicts(&["kept", "kept"]);
    assert!(sandbox.prompt(2).len() < 100_000 && sandbox.prompt(2).contains("noisy"));
    assert_eq!(sandbox.sh("find .git -type f -size +2048k"), "");
}

fn with_journal(journal: &str, command: &str) -> Ran {
    let sandbox = Sandbox::of("auth");
    let folder = sandbox
        .project
        .join(".git/ralph/runs/fix-auth/20260101-000000-0000");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("journal.jsonl"), journal).unwrap();
    sandbox.ralph(command)
}

/// Written by version 0.1.0. Never edit it: runs that users have stored must keep opening.
const FORMAT_1: &str = include_str!("../fixtures/journal-format-1.jsonl");

#[test]
fn a_journal_of_format_1_opens_whole() {
    let ran = with_journal(FORMAT_1, "log fix-auth --message-format json").exits(0);
    for (reason, count) in [
        ("run-started", 2),
        ("edits-committed", 1),
        ("run-finished", 2),
        ("run-closed", 1),
    ] {
        assert_eq!(ran.events(reason).len(), count, "{reason}");
    }
    ran.verdicts(&["rolled-back", "kept"])
        .outcome("complete")
        .says("case_does_not_matter");
}

#[test]
fn a_newer_or_damaged_journal_is_refused_with_the_way_out() {
    let newer = format!(
        "{FORMAT_1}{}\n",
        r#"{"reason":"not-yet-invented","format":2}"#
    );
    with_journal(&newer, "task fix-auth")
        .exits(2)
        .says("written by a newer cargo-ralph")
        .says("upgrade");
    with_journal(&FORMAT_1.replacen('\n', "\n{\"rea\n", 1), "log")
        .says("line 2 of")
        .says("delete it");
}
