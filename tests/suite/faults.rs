//! Signals, crashes at known moments, and floods of output.

use crate::support::*;

/// Runs the task until a scripted program hangs, and then sends the signal.
fn signal_when_ready(sandbox: &Sandbox, signal: Signal) -> Ran {
    sandbox
        .start("task fix-auth")
        .wait_for("ready")
        .signal(signal)
}

/// Ends the run with the signal once its first call has done `work`. Later calls play `next`.
#[track_caller]
fn cut_short(sandbox: &Sandbox, work: &[Step], signal: Signal, next: Step) {
    sandbox.agent(&[&[all_of(work), hang()], &[next]]);
    let ran = signal_when_ready(sandbox, signal);
    if signal == Signal::Kill {
        assert_eq!(ran.code, None);
    } else {
        ran.exits(130);
    }
}

/// Asserts that the agent that hung has ended, and so has its child.
#[track_caller]
fn assert_no_survivor(sandbox: &Sandbox) {
    for id in sandbox.read("../pids").split(' ') {
        // SAFETY: kill reads no memory, and signal 0 only asks whether the process exists.
        let is_alive = unsafe { libc::kill(id.parse().unwrap(), 0) } == 0;
        assert!(!is_alive, "process {id} is still there");
    }
}

#[test]
fn each_signal_ends_the_agent_and_saves_its_work() {
    let sandbox = Sandbox::quick();
    let hangs = [dither(), hang()];
    sandbox.agent(&[&hangs, &hangs, &hangs, &[solve()]]);
    let mut transcript = Transcript::default();
    for (signal, call) in [
        (Signal::Interrupt, 1),
        (Signal::Terminate, 2),
        (Signal::Hangup, 3),
    ] {
        signal_when_ready(&sandbox, signal)
            .exits(130)
            .add_to(&mut transcript);
        assert_no_survivor(&sandbox);
        assert_contains(
            &sandbox.runs_checkout().read("src/lib.rs"),
            &format!("// call {call}"),
        );
    }
    sandbox.ralph("status").exits(0).add_to(&mut transcript);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Kept, Kept])
        .add_to(&mut transcript);
    transcript.snapshot("signals");
    let source = sandbox.result("src/lib.rs");
    assert_eq!(source.matches("// call").count(), 3);
}

#[test]
fn a_live_run_is_refused_to_other_commands() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[&[hang()]]);
    let first = sandbox.start("task fix-auth").wait_for("ready");
    let others = ["task fix-auth", "merge", "abort"].map(|command| sandbox.ralph(command));
    first.signal(Signal::Kill);

    let mut transcript = Transcript::default();
    for other in others {
        other.exits(2).says("at work").add_to(&mut transcript);
    }
    transcript.snapshot("second_run");
}

#[test]
fn a_persons_commit_outlives_the_rollback_of_an_interrupted_attempt() {
    let sandbox = Sandbox::quick();
    cut_short(
        &sandbox,
        &[spoil(), touch("stray.txt")],
        Signal::Interrupt,
        solve(),
    );
    sandbox.commit_on_run(&[
        edit_the_spec(),
        append_line("src/lib.rs", "// mine"),
        write("tests/mine.rs", "\n"),
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, Kept])
        .snapshot("edits_on_an_interrupted_attempt");
    assert_eq!(
        sandbox.changed_files(),
        ["SPEC.md", "src/lib.rs", "tests/mine.rs"]
    );
    assert_contains(&sandbox.result("src/lib.rs"), "// mine");
    assert_contains(&sandbox.result("src/lib.rs"), "to_ascii_lowercase");
}

#[test]
fn a_commit_in_the_runs_checkout_does_not_launder_a_shortcut() {
    let sandbox = Sandbox::quick();
    cut_short(&sandbox, &[weaken_the_test()], Signal::Terminate, solve());
    sandbox.runs_checkout().apply(&[
        append_line("tests/sessions.rs", "// mine"),
        git("commit -qam 'save it all'"),
    ]);
    sandbox.task().exits(0).verdicts(&[RolledBack, Kept]);
    assert_contains(&sandbox.result("tests/sessions.rs"), "9000");
    sandbox.ralph("show fix-auth 1").says("// mine");
}

#[test]
fn after_a_clean_stop_commits_are_a_persons_and_the_task_is_read_again() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[&[dither()], &[spoil()], &[solve()]]);
    sandbox
        .ralph("task fix-auth --max-iterations 1")
        .exits(1)
        .snapshot("max_iterations");
    sandbox.commit_on_run(&[
        edit_the_spec(),
        replace("tests/sessions.rs", "9000", "9001"),
    ]);
    sandbox.apply(&[replace("Cargo.toml", "Expired", "Outdated")]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, Kept])
        .snapshot("edits_after_a_stop");
    assert_contains(&sandbox.prompt(2), "Outdated sessions");
    assert_eq!(
        sandbox.changed_files(),
        ["SPEC.md", "src/lib.rs", "tests/sessions.rs"]
    );
}

#[test]
fn a_crash_in_the_middle_of_an_agents_git_commands_is_put_right() {
    // The agent cleans the checkout, moves `main`, and leaves a merge with conflicts on it.
    let havoc = [
        git("clean -fdxq"),
        write("SPEC.md", "one\n"),
        git("commit -qam one"),
        git("switch -q main"),
        write("SPEC.md", "two\n"),
        git("commit -qam two"),
        may_fail(git("merge -q ralph/fix-auth")),
    ];
    let mut transcript = Transcript::default();
    for command in ["task fix-auth", "abort"] {
        let sandbox = Sandbox::quick();
        let before = sandbox.apply(&[write("todo.txt", "mine")]).users_things();
        cut_short(&sandbox, &havoc, Signal::Kill, solve());
        assert!(sandbox.runs_checkout().has(".git/MERGE_HEAD"));
        sandbox.ralph(command).exits(0).add_to(&mut transcript);
        assert_no_survivor(&sandbox);
        assert_eq!(sandbox.users_things(), before);
    }
    transcript.snapshot("crash_in_a_merge");
}

#[test]
fn a_torn_journal_line_and_stale_locks_do_not_stop_a_resume() {
    let sandbox = Sandbox::quick();
    cut_short(&sandbox, &[solve()], Signal::Interrupt, spoil());
    // This is the state after a power cut.
    let run = sandbox.names_in(".git/ralph/runs/fix-auth").remove(0);
    sandbox.apply(&[
        git(&format!("update-ref -d refs/ralph/fix-auth/{run}/journal")),
        truncate(format!(".git/ralph/runs/fix-auth/{run}/journal.jsonl"), 30),
        touch(format!(".git/refs/ralph/fix-auth/{run}/journal.lock")),
        touch(".git/refs/heads/ralph/fix-auth.lock"),
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Kept])
        .snapshot("after_a_power_cut");
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
    sandbox.ralph("log").exits(0).says("kept");
}

#[test]
fn a_start_that_never_wrote_its_first_line_is_swept_away() {
    let sandbox = Sandbox::quick();
    sandbox.apply(&[
        write(".git/ralph/runs/fix-auth/torn/journal.jsonl", r#"{"rea"#),
        git("update-ref refs/ralph/fix-auth/torn/start HEAD"),
    ]);
    sandbox.task().exits(0);
    assert!(!sandbox.has(".git/ralph/runs/fix-auth/torn"));
    assert_lacks(&sandbox.git("for-each-ref"), "torn");
}

#[test]
fn a_run_is_resumed_or_aborted_from_another_branch() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[&[dither()]]);
    sandbox.ralph("task fix-auth --max-iterations 1").exits(1);
    sandbox.apply(&[git("switch -qc other main"), edit_the_spec()]);
    sandbox.ralph("task fix-auth --max-iterations 1").exits(1);
    assert_eq!(sandbox.result("src/lib.rs").matches("// call").count(), 2);
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
    sandbox
        .ralph("abort")
        .exits(0)
        .snapshot("abort_from_another_branch");
    assert_eq!(sandbox.current_branch(), "other");
    assert_eq!(sandbox.status(), [" M SPEC.md"]);
}

#[test]
fn floods_of_output_leave_small_logs_and_prompts() {
    let noisy = r#"
        #[test]
        fn noisy() {
            for _ in 0..30_000 { println!("{:x<999}", 1); }
            panic!()
        }"#;
    let sandbox = Sandbox::quick();
    sandbox.agent(&[
        &[write("tests/noisy.rs", noisy), flood(30_000_000)],
        &[remove("tests/noisy.rs"), solve()],
    ]);
    sandbox.task().exits(0).verdicts(&[Kept, Kept]);
    assert!(sandbox.prompt(2).len() < 100_000);
    assert_contains(&sandbox.prompt(2), "noisy");
    for file in files_under(&sandbox.path(".git")) {
        assert!(file.metadata().unwrap().len() <= 2 << 20, "{file:?}");
    }
}

#[test]
fn a_call_that_is_dropped_under_new_terms_does_not_bring_the_old_done_back() {
    let sandbox = Sandbox::quick();
    sandbox.task().exits(0);
    sandbox.apply(&[manifest("checks = 'test -e NEWS'")]);
    signal_when_ready(sandbox.agent(&[&[hang()]]), Signal::Interrupt).exits(130);
    sandbox
        .agent(&[&[touch("NEWS")]])
        .task()
        .exits(0)
        .verdicts(&[Kept]);
}

#[test]
fn edits_in_the_checkout_of_a_complete_run_get_a_verdict() {
    let sandbox = Sandbox::quick();
    sandbox.apply(&[ralph("task fix-auth"), ralph("task fix-auth")]);
    sandbox.runs_checkout().apply(&[dither()]);
    sandbox
        .ralph("merge")
        .exits(1)
        .says("edited after its last verdict");
    sandbox.task().exits(0).verdicts(&[Kept]);
    assert_eq!(sandbox.calls(), 1);
}
