//! A task from one sentence, and keys from the command line.

use crate::support::*;

/// The project with its bug, and without the test that shows it.
fn green() -> Sandbox {
    Sandbox::quick_with(&[remove("tests/sessions.rs")])
}

fn add_the_test() -> Step {
    let test = r#"#[test] fn late() { assert!(!auth::Session::open("a@b", 0).admits(9000)); }"#;
    write("tests/late.rs", test)
}

fn done() -> Step {
    say("EXIT_SIGNAL: true")
}

#[test]
fn a_sentence_on_a_green_crate_needs_a_test_and_the_agents_word_also_after_a_resume() {
    let sandbox = green();
    sandbox.agent(&[&[solve(), done()], &[add_the_test()], &[done()]]);
    let task = "task --goal 'A session outlives its hour.'";
    let preview = sandbox.ralph(&format!("{task} --dry-run")).exits(0).stdout;
    sandbox
        .ralph_json(&format!("{task} --max-iterations 1"))
        .exits(1)
        .verdicts(&[Kept]);
    assert_eq!(preview.trim_end(), sandbox.prompt(1).trim_end());
    assert_lacks(&preview, "bug");
    snapshot("first_prompt", &preview);

    sandbox
        .ralph_json(task)
        .exits(0)
        .verdicts(&[Kept, Unchanged])
        .says("passes now: `late`");
}

#[test]
fn a_goal_that_begins_like_an_open_one_gets_a_run_of_its_own() {
    let sandbox = green();
    sandbox.agent(&[&[solve(), add_the_test(), done()], &[done()]]);
    let first = "task --goal 'A session outlives its hour.'";
    let second = "task --goal 'A session outlives its hour after a restart.' --max-iterations 1";
    sandbox.ralph(first).exits(0);
    sandbox
        .ralph(second)
        .exits(1)
        .says("Starting a-session-outlives-i-2");
    sandbox
        .ralph(second)
        .exits(1)
        .says("Resuming a-session-outlives-i-2");
}

#[test]
fn a_sentence_needs_no_test_where_no_code_may_change() {
    let sandbox = green();
    sandbox.agent(&[&[touch("NEWS.md")], &[done()]]);
    sandbox
        .ralph_json("task --goal 'Write the news.' --config \"allow='*.md'\"")
        .exits(0)
        .verdicts(&[Kept, Unchanged]);
}

#[test]
fn an_agent_that_is_blocked_on_the_rest_is_not_done_because_the_tests_pass() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[&[solve(), say("RALPH_BLOCKED: the rest needs a key")], &[]]);
    sandbox
        .task()
        .exits(3)
        .verdicts(&[Kept])
        .says("needs a key");
    sandbox.task().exits(0).verdicts(&[Unchanged]);
}

#[test]
fn a_sentence_for_a_feature_is_shown_by_a_test_that_did_not_compile() {
    let sandbox = green();
    sandbox.agent(&[&[
        append_line("src/lib.rs", "pub fn hours() -> u64 { LIFETIME / 3600 }"),
        write(
            "tests/hours.rs",
            "#[test] fn one() { assert_eq!(auth::hours(), 1); }",
        ),
        done(),
    ]]);
    sandbox
        .ralph("task --goal 'Add `hours`.'")
        .exits(0)
        .says("shows new API");
}

#[test]
fn a_sentence_needs_no_test_where_the_user_says_so_or_a_condition_fails() {
    for flag in ["reproduce=false", "checks='\"test -e NEWS.md\"'"] {
        let sandbox = green();
        sandbox.agent(&[&[touch("NEWS.md"), done()]]);
        sandbox
            .ralph_json(&format!("task --goal 'Write the news.' --config {flag}"))
            .exits(0)
            .verdicts(&[Kept]);
    }
}

#[test]
fn an_agent_can_delay_done_and_never_cause_it() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[
        &[done()],
        &[
            solve(),
            say("One part of four.\nRALPH_SUMMARY: Begin\nEXIT_SIGNAL: false"),
        ],
        &[touch("NEWS.md")],
    ]);
    sandbox
        .ralph_json("task fix-auth --max-iterations 2")
        .exits(1)
        .verdicts(&[Unchanged, Kept])
        .says("part of the goal is left");
    sandbox.task().exits(0).verdicts(&[Kept]);
    assert_contains(&sandbox.prompt(3), "One part of four.");
}

#[test]
fn the_word_that_work_is_left_outlasts_a_crash_a_rollback_and_a_blocked_call() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[
        &[solve(), say("EXIT_SIGNAL: false")],
        &[exit(1)],
        &[spoil()],
        &[say("RALPH_BLOCKED: no key")],
        &[],
    ]);
    sandbox
        .ralph_json("task fix-auth --max-iterations 3")
        .exits(1)
        .verdicts(&[Kept, Unchanged, RolledBack]);
    sandbox.task().outcome(Outcome::Blocked);
    sandbox.task().exits(0).verdicts(&[Unchanged]);
}

#[test]
fn a_block_is_told_even_if_its_verdict_was_cut_short() {
    for signal in [Signal::Terminate, Signal::Kill] {
        let sandbox = Sandbox::quick_with(&[manifest("checks = 'hang-once'")]);
        let armed = sandbox.outside("armed");
        let hang_once = when(exists(&armed), &[remove(&armed), hang()], &[]);
        sandbox.tool("hang-once", &[hang_once]);
        sandbox.agent(&[&[solve(), touch(&armed), say("RALPH_BLOCKED: no key")], &[]]);
        sandbox
            .start("task fix-auth")
            .wait_for("ready")
            .signal(signal);

        sandbox.task().outcome(Outcome::Blocked).says("no key");
        assert_eq!(sandbox.calls(), 1);
        sandbox.task().exits(0);
    }
}

#[test]
fn each_task_keeps_its_own_flags_when_several_resume() {
    let tasks = "needs = 'plan'
        [package.metadata.ralph.tasks.plan]
        goal = 'Plan.'
        tests = 'live_session'
        checks = 'test -e PLAN.md'";
    let sandbox =
        Sandbox::quick_with(&[manifest(tasks), replace("Cargo.toml", "clippy = true", "")]);
    sandbox.agent(&[
        &[dither()],
        &[
            in_task("plan", &[touch("PLAN.md")]),
            in_task("fix-auth", &[solve()]),
        ],
    ]);
    let news = "--config 'checks=\"test -e NEWS.md\"'";
    sandbox
        .ralph(&format!("task fix-auth --max-iterations 1 {news}"))
        .exits(1);
    let ends = sandbox
        .ralph_json("task --all --max-iterations 1")
        .exits(1)
        .says("NEWS.md")
        .events::<RunFinished>();
    let outcomes = Vec::from_iter(ends.iter().map(|end| end.outcome));
    assert_eq!(
        outcomes,
        [Outcome::Complete, Outcome::Complete, Outcome::MaxIterations]
    );
}

#[test]
fn a_sentence_is_not_called_done_because_only_fix_is_at_hand() {
    let sandbox = green();
    let task = "task --goal 'A session outlives its hour.' --agent fix";
    sandbox.ralph(task).exits(2).says("choose another agent");
    sandbox.ralph(&format!("{task} --config fmt=true")).exits(0);
}

#[test]
fn a_condition_from_the_command_line_stays_with_the_run_and_a_budget_does_not() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[&[solve()], &[dither()], &[touch("NEWS.md")]]);
    let news = "--config 'checks=[\"test -e NEWS.md\"]'";
    sandbox
        .ralph_json(&format!("task fix-auth {news} --config max-iterations=1"))
        .outcome(Outcome::MaxIterations);
    sandbox
        .apply(&[git("switch -q ralph/fix-auth")])
        .ralph("check")
        .exits(1)
        .says("NEWS.md");
    sandbox.ralph("check --config checks=[]").exits(0);
    sandbox.git("switch -q main");
    sandbox.task().exits(0).verdicts(&[Kept, Kept]);
}

#[test]
fn a_wrong_config_flag_is_refused_before_anything_changes() {
    let sandbox = Sandbox::quick();
    let mut transcript = Transcript::default();
    for flag in [
        "max-time=2h",
        "clipy=true",
        "fmt=3",
        "max-cost=nan",
        "''",
        "tasks.a.goal='\"b\"'",
    ] {
        for command in ["task fix-auth", "add new --goal New."] {
            let ran = sandbox
                .ralph(&format!("{command} --config {flag}"))
                .exits(2);
            if command.starts_with("task") {
                transcript.add(&ran);
            }
        }
    }
    transcript.snapshot("wrong_flags");
    sandbox.assert_only_main();
    sandbox.assert_clean();
}

#[test]
fn remove_undoes_add_and_refuses_a_task_that_is_in_use() {
    let sandbox = Sandbox::quick();
    let saved_on_windows = format!("\u{feff}{}", sandbox.read("Cargo.toml").trim_end());
    sandbox.commit(&[write("Cargo.toml", saved_on_windows.replace('\n', "\r\n"))]);
    sandbox.apply(&[
        ralph("add plan --goal Plan. --config rules.unsafe='\"forbid\"'"),
        ralph("add build --goal Build. --config needs='\"plan\"'"),
    ]);
    sandbox
        .ralph("remove plan")
        .exits(2)
        .says("`needs` of `build`");
    sandbox.apply(&[ralph("remove build"), ralph("remove plan")]);
    sandbox.assert_clean();

    sandbox.ralph("remove fix-auht").exits(2).says("fix-auth");
    sandbox.task().exits(0);
    sandbox.ralph("remove fix-auth").exits(2).says("is open");
}
