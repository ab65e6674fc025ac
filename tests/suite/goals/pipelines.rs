//! Tasks that are linked by `needs` and `reference`.

use crate::support::*;

fn write_the_plan() -> Step {
    write("PLAN.md", "plan")
}

/// Adds a task that is done once it has written NAME.md.
fn writing_task(name: &str, needs: &[&str]) -> Step {
    let file = name.to_uppercase();
    manifest(&format!(
        "[package.metadata.ralph.tasks.{name}]
        goal = 'Write {name}.'
        tests = ['live_session']
        checks = ['test -s {file}.md']
        needs = {needs:?}"
    ))
}

/// Makes `fix-auth` need a new task `plan`, which has these needs of its own.
fn need_a_plan(needs: &[&str]) -> Step {
    all_of(&[manifest("needs = ['plan']"), writing_task("plan", needs)])
}

#[test]
fn the_example_pipeline_runs_with_its_own_agent() {
    let sandbox = Sandbox::of("pipeline", &[]).without_scripted_agent();
    sandbox
        .ralph("task implement --dry-run")
        .exits(0)
        .says("Write PLAN.md")
        .snapshot("example_dry_run");
    sandbox.ralph("task implement").exits(0).snapshot("example");
    assert_eq!(
        sandbox.changed_files(),
        ["PLAN.md", "examples/prototype.rs", "src/lib.rs"]
    );
    sandbox.ralph("list").exits(0).snapshot("example_list");
    sandbox.ralph("merge").exits(0).snapshot("example_merge");
    sandbox.apply(&[cargo("test -q")]);

    let subjects = sandbox.git_lines("log --format=%s main");
    let stages: Vec<_> = subjects
        .iter()
        .map(|subject| subject.split(':').next().unwrap())
        .collect();
    assert_eq!(stages, ["implement", "prototype", "plan", "prepare"]);
}

#[test]
fn a_pipeline_resumes_at_its_stage_and_earlier_conditions_keep_holding() {
    let sandbox = Sandbox::auth_with(&[need_a_plan(&[])]);
    sandbox.agent(&[
        &[dither()],
        &[write_the_plan()],
        &[solve(), remove("PLAN.md")],
        &[solve()],
    ]);
    let task = || sandbox.ralph_json("task fix-auth --max-iterations 1");
    let mut transcript = Transcript::default();

    task().exits(1).verdicts(&[Kept]).add_to(&mut transcript);
    sandbox
        .ralph("merge")
        .exits(1)
        .says("not complete")
        .add_to(&mut transcript);
    task()
        .exits(1)
        .verdicts(&[Kept, RolledBack])
        .says("which the stage `plan` needs")
        .add_to(&mut transcript);
    task().exits(0).verdicts(&[Kept]).add_to(&mut transcript);
    task().exits(0).verdicts(&[]).add_to(&mut transcript);
    sandbox
        .ralph_json("task plan")
        .exits(0)
        .verdicts(&[])
        .add_to(&mut transcript);
    sandbox.ralph("merge").exits(0).add_to(&mut transcript);

    transcript.snapshot("resumed");
    assert_eq!(sandbox.read("PLAN.md"), "plan");
    sandbox.assert_only_main();
    sandbox.assert_clean();
}

#[test]
fn stop_is_heard_between_two_stages() {
    let sandbox = Sandbox::auth_with(&[need_a_plan(&[])]);
    sandbox.agent(&[&[write_the_plan(), ralph("stop")], &[solve()]]);
    sandbox
        .task()
        .exits(130)
        .verdicts(&[Kept])
        .outcome(Outcome::Interrupted)
        .snapshot("stop_between_stages");
    sandbox.task().exits(0).verdicts(&[Kept]);
}

#[test]
fn a_stage_that_ran_by_itself_is_not_run_again() {
    let afterwards: [&[Step]; 4] = [
        &[],
        &[ralph("merge")],
        &[ralph("merge --squash")],
        &[git("merge -q ralph/plan")],
    ];
    for steps in afterwards {
        println!("after the stage: {steps:?}");
        // With `require-signal`, only the journal can show that the stage is finished.
        let sandbox = Sandbox::auth_with(&[need_a_plan(&[]), manifest("require-signal = true")]);
        sandbox.agent(&[&[write_the_plan(), say("EXIT_SIGNAL: true")], &[solve()]]);
        sandbox.ralph("task plan").exits(0);
        sandbox.apply(steps);
        sandbox.task().exits(0).verdicts(&[Kept]);
        sandbox.ralph("merge fix-auth").exits(0);
        assert_eq!(sandbox.read("PLAN.md"), "plan");
        sandbox.assert_only_main();
    }
}

#[test]
fn a_stage_that_is_open_is_carried_on_with_a_persons_commits() {
    let sandbox = Sandbox::quick_with(&[need_a_plan(&[])]);
    sandbox.agent(&[&[dither()], &[solve()]]);
    sandbox.ralph("task plan --max-iterations 1").exits(1);
    sandbox
        .ralph("task fix-auth --branch other")
        .exits(2)
        .says("another run of `plan` is open");
    sandbox.commit_on_run(&[write_the_plan()]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Kept])
        .snapshot("stage_carried_on");
    sandbox.ralph("merge fix-auth").exits(0);
    assert_eq!(sandbox.read("PLAN.md"), "plan");
}

#[test]
fn a_need_added_to_a_begun_task_is_not_taken_as_finished() {
    let sandbox = Sandbox::auth();
    sandbox.agent(&[&[dither()], &[solve()]]);
    sandbox.ralph("task fix-auth --max-iterations 1").exits(1);
    sandbox.commit(&[need_a_plan(&[])]);
    sandbox
        .task()
        .exits(2)
        .says("began without it")
        .snapshot("need_added_later");
}

#[test]
fn a_shared_need_runs_once_and_its_sharers_keep_each_others_work() {
    let sandbox = Sandbox::auth();
    let toml = sandbox.read("Cargo.toml");
    let (without_tasks, _) = toml.split_once("[package.metadata.ralph.tasks").unwrap();
    sandbox.commit(&[
        write("Cargo.toml", without_tasks),
        writing_task("a", &["plan"]),
        writing_task("b", &["plan"]),
        writing_task("plan", &[]),
    ]);
    sandbox.agent(&[
        &[write_the_plan()],
        &[dither()],
        &[write("A.md", "a")],
        &[write("B.md", "b"), remove("A.md")],
        &[write("B.md", "b")],
    ]);
    sandbox
        .ralph("task --all --max-iterations 1")
        .exits(1)
        .snapshot("shared_need");
    sandbox
        .ralph_json("task b")
        .exits(0)
        .verdicts(&[Kept, RolledBack, Kept]);
    sandbox.ralph("task --all").exits(0);
    sandbox.ralph("merge").exits(0);

    let files = ["PLAN.md", "A.md", "B.md"].map(|file| sandbox.read(file));
    assert_eq!(files, ["plan", "a", "b"]);
    sandbox.assert_only_main();
    assert_eq!(sandbox.calls(), 5);
}

#[test]
fn cycles_and_unknown_names_are_refused() {
    let cases = [
        ("fix-auth", "fix-auth → plan → fix-auth"),
        ("tidi", "`plan` needs `tidi`"),
    ];
    let mut transcript = Transcript::default();
    for (need, message) in cases {
        let sandbox = Sandbox::auth_with(&[need_a_plan(&[need])]);
        sandbox
            .task()
            .exits(2)
            .says(message)
            .add_to(&mut transcript);
        sandbox.assert_only_main();
    }
    transcript.snapshot("bad_needs");
}

#[test]
fn the_description_the_diff_and_a_squash_have_every_stage() {
    let sandbox = Sandbox::quick_with(&[need_a_plan(&[])]);
    sandbox.agent(&[
        &[touch(".github/workflows/ci.yml")],
        &[write_the_plan(), say("RALPH_SUMMARY: Write the plan")],
        &[solve(), say("RALPH_SUMMARY: Follow it")],
    ]);
    let describe = || sandbox.ralph("report fix-auth --format markdown").exits(0);
    sandbox.ralph("task fix-auth --max-iterations 1").exits(1);
    describe().says("This is not done");

    sandbox.task().exits(0);
    sandbox
        .ralph("show")
        .says("- Write the plan\n  - Follow it")
        .says("b/PLAN.md")
        .says("b/src/lib.rs");
    sandbox.ralph("report").says("after <code>plan</code>");
    sandbox.ralph("merge --squash").exits(0);
    let message = sandbox.git("log -1 --format=%B");
    assert_contains(&message, "> - Write the plan\n> - Follow it");
    describe()
        .says("## Stage `plan`")
        .says("ci-edited")
        .says("## Stage `fix-auth`");
}
