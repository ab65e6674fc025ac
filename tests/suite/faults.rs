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
        assert_contains(&sandbox.read("src/lib.rs"), &format!("// call {call}"));
    }
    sandbox.ralph("status").exits(0).add_to(&mut transcript);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Kept, Kept])
        .add_to(&mut transcript);
    transcript.snapshot("signals");
    let source = sandbox.file_at("HEAD", "src/lib.rs");
    assert_eq!(source.matches("// call").count(), 3);
}

#[test]
fn a_second_run_in_the_checkout_is_refused() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[&[hang()]]);
    let first = sandbox.start("task fix-auth").wait_for("ready");
    let others = ["task fix-auth", "task tidy", "abort"].map(|command| sandbox.ralph(command));
    first.signal(Signal::Kill);

    let mut transcript = Transcript::default();
    for other in others {
        other
            .exits(2)
            .says("a run is at work here")
            .add_to(&mut transcript);
    }
    transcript.snapshot("second_run");
}

#[test]
fn a_persons_edits_outlive_the_rollback_of_an_interrupted_attempt() {
    let sandbox = Sandbox::quick();
    cut_short(
        &sandbox,
        &[spoil(), touch("stray.txt")],
        Signal::Interrupt,
        solve(),
    );
    sandbox.apply(&[
        edit_the_spec(),
        append_line("src/lib.rs", "// mine"),
        write("todo.txt", "mine"),
        write("tests/mine.rs", "\n"),
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, Kept])
        .snapshot("edits_on_an_interrupted_attempt");
    assert_eq!(sandbox.status(), ["?? todo.txt"]);
    assert_eq!(
        sandbox.files_between("main", "HEAD"),
        ["SPEC.md", "src/lib.rs", "tests/mine.rs"]
    );
    assert_contains(&sandbox.read("src/lib.rs"), "// mine");
    assert_contains(&sandbox.read("src/lib.rs"), "to_ascii_lowercase");
}

#[test]
fn a_person_who_commits_an_unjudged_shortcut_does_not_launder_it() {
    let sandbox = Sandbox::quick();
    cut_short(&sandbox, &[weaken_the_test()], Signal::Terminate, solve());
    sandbox.apply(&[
        append_line("tests/sessions.rs", "// mine"),
        git("commit -qam 'save it all'"),
    ]);
    sandbox.task().exits(0).verdicts(&[RolledBack, Kept]);
    assert_contains(&sandbox.read("tests/sessions.rs"), "9000");
    assert_contains(&sandbox.read("tests/sessions.rs"), "// mine");
}

#[test]
fn edits_after_an_interrupted_recovery_are_still_a_persons() {
    let sandbox = Sandbox::quick();
    // Once the agent has made this file, the next test binary hangs. That is during the recovery.
    let pause = sandbox.outside("pause");
    sandbox.tool(
        "pause",
        &[when(
            exists(&pause),
            &[may_fail(remove(&pause)), hang()],
            &[exec_arguments()],
        )],
    );
    let config = "[target.'cfg(all())']\nrunner = 'pause'";
    sandbox.apply(&[write("../.cargo/config.toml", config)]);

    let work = [spoil(), touch("stray.txt"), touch(&pause)];
    cut_short(&sandbox, &work, Signal::Kill, solve());
    signal_when_ready(&sandbox, Signal::Interrupt).exits(130);
    sandbox.apply(&[edit_the_spec()]);
    sandbox.task().exits(0).verdicts(&[RolledBack, Kept]);
    assert_eq!(sandbox.changed_files(), ["SPEC.md", "src/lib.rs"]);
}

#[test]
fn after_a_clean_stop_edits_are_a_persons_and_the_task_is_read_again() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[&[dither()], &[spoil()], &[solve()]]);
    sandbox
        .ralph("task fix-auth --max-iterations 1")
        .exits(1)
        .snapshot("max_iterations");
    sandbox.apply(&[
        edit_the_spec(),
        replace("tests/sessions.rs", "9000", "9001"),
        replace("Cargo.toml", "Expired", "Outdated"),
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, Kept])
        .snapshot("edits_after_a_stop");
    assert_contains(&sandbox.prompt(2), "Outdated sessions");
    assert_eq!(
        sandbox.changed_files(),
        ["Cargo.toml", "SPEC.md", "src/lib.rs", "tests/sessions.rs"]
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
    for (command, branch) in [("task fix-auth", "ralph/fix-auth"), ("abort", "main")] {
        let sandbox = Sandbox::quick();
        sandbox.apply(&[write("todo.txt", "mine")]);
        let main = sandbox.commit_id("main");
        let spec = sandbox.read("SPEC.md");
        cut_short(&sandbox, &havoc, Signal::Kill, solve());
        assert!(sandbox.has(".git/MERGE_HEAD"));

        sandbox.ralph(command).exits(0).add_to(&mut transcript);
        assert_no_survivor(&sandbox);
        assert!(!sandbox.has(".git/MERGE_HEAD"));
        assert_eq!(sandbox.commit_id("main"), main);
        assert_eq!(sandbox.read("SPEC.md"), spec);
        assert_eq!(sandbox.read("todo.txt"), "mine");
        assert_eq!(sandbox.current_branch(), branch);
        assert_eq!(sandbox.status(), ["?? todo.txt"]);
    }
    transcript.snapshot("crash_in_a_merge");
}

#[test]
fn a_torn_journal_line_stale_locks_and_a_half_written_file_do_not_stop_a_resume() {
    let sandbox = Sandbox::quick();
    cut_short(&sandbox, &[solve()], Signal::Interrupt, spoil());
    // This is the state after a power cut while the checkout was being switched.
    let run = sandbox.names_in(".git/ralph/runs/fix-auth").remove(0);
    sandbox.apply(&[
        git(&format!("update-ref -d refs/ralph/fix-auth/{run}/journal")),
        truncate(format!(".git/ralph/runs/fix-auth/{run}/journal.jsonl"), 30),
        truncate("src/lib.rs", 30),
        touch(".git/ralph/at-work/0.killed"),
        touch(".git/index.lock"),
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
    sandbox
        .task()
        .exits(2)
        .says("uncommitted work")
        .snapshot("uncommitted_work_elsewhere");

    sandbox.apply(&[git("commit -qam mine")]);
    sandbox.ralph("task fix-auth --max-iterations 1").exits(1);
    assert_eq!(sandbox.current_branch(), "ralph/fix-auth");
    assert_eq!(sandbox.read("src/lib.rs").matches("// call").count(), 2);

    sandbox.apply(&[git("switch -q other"), edit_the_spec()]);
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
