//! `needs` and `reference`.

use crate::support::Sandbox;

const PLAN: &str = "echo plan >PLAN.md";

/// A task that is done once it has written NAME.md.
fn writer(name: &str, needs: &str) -> String {
    format!(
        "\n[package.metadata.ralph.tasks.{name}]\ngoal = 'Write {name}.'\ntests = ['live_session']\n\
         checks = ['test -s {}.md']\nneeds = [{needs}]\n",
        name.to_uppercase()
    )
}

fn plan_then_fix() -> Sandbox {
    let sandbox = Sandbox::of("auth");
    sandbox
        .manifest(&format!("needs = ['plan']{}", writer("plan", "")))
        .agent(&[PLAN, "solve"]);
    sandbox
}

#[test]
fn the_example_pipeline_runs_with_its_own_agent() {
    let sandbox = Sandbox::of("pipeline");
    sandbox
        .ralph("task implement --dry-run")
        .exits(0)
        .says("Write PLAN.md");
    sandbox.sh("unset CARGO_RALPH_AGENT; ralph task implement");
    assert_eq!(
        sandbox.changed_files(),
        ["PLAN.md", "examples/prototype.rs", "src/lib.rs"]
    );
    sandbox.sh("ralph merge; cargo test -q");
    assert_eq!(
        sandbox.sh("git log --format=%s main | cut -d: -f1 | xargs"),
        "implement prototype plan prepare"
    );
}

#[test]
fn a_pipeline_resumes_at_its_stage_and_earlier_conditions_keep_holding() {
    for flags in ["", "--worktree"] {
        let sandbox = plan_then_fix();
        sandbox.agent(&["dither", PLAN, "solve; rm PLAN.md", "solve"]);
        let task = || {
            sandbox.ralph(&format!(
                "task fix-auth {flags} --max-iterations 1 --message-format json"
            ))
        };
        task().exits(1).verdicts(&["kept"]);
        sandbox.ralph("merge").exits(1).says("not complete");
        task()
            .exits(1)
            .verdicts(&["kept", "rolled-back"])
            .says("which the stage `plan` needs");
        task().exits(0).verdicts(&["kept"]);
        task().exits(0).verdicts(&[]);
        sandbox
            .ralph("task plan --message-format json")
            .exits(0)
            .verdicts(&[]);
        sandbox.ralph("merge").exits(0);
        assert_eq!(
            sandbox.sh("cat PLAN.md; git branch; git status --porcelain"),
            "plan\n* main"
        );
    }
}

#[test]
fn stop_is_heard_between_two_stages() {
    let sandbox = plan_then_fix();
    sandbox.agent(&[&format!("{PLAN}; ralph stop"), "solve"]);
    sandbox
        .task()
        .exits(130)
        .verdicts(&["kept"])
        .outcome("interrupted");
    sandbox.task().exits(0).verdicts(&["kept"]);
}

#[test]
fn a_stage_that_ran_by_itself_is_not_run_again() {
    for then in [
        "true",
        "ralph merge",
        "ralph merge --squash",
        "git checkout -q main; git merge -q ralph/plan",
    ] {
        let sandbox = Sandbox::of("auth");
        // With `require-signal`, only the journal can show that the stage is finished.
        sandbox.manifest(&format!(
            "needs = ['plan']{}require-signal = true",
            writer("plan", "")
        ));
        sandbox
            .agent(&[&format!("{PLAN}; echo 'EXIT_SIGNAL: true'"), "solve"])
            .sh(&format!("ralph task plan; {then}"));
        sandbox.task().exits(0).verdicts(&["kept"]);
        assert_eq!(
            sandbox.sh("ralph merge fix-auth; cat PLAN.md; git branch"),
            "plan\n* main",
            "{then}"
        );
    }
}

#[test]
fn a_stage_that_is_open_elsewhere_must_be_ended_first() {
    let sandbox = plan_then_fix();
    sandbox
        .agent(&["true", PLAN])
        .ralph("task plan --worktree --max-iterations 1")
        .exits(1);
    sandbox
        .task()
        .exits(2)
        .says("another run of `plan` is open");
    sandbox.ralph("task plan").exits(0);
    sandbox.task().exits(2).says("cargo ralph merge plan");
}

#[test]
fn a_need_added_to_a_begun_task_is_not_taken_as_finished() {
    let sandbox = Sandbox::of("auth");
    sandbox
        .agent(&["dither", "solve"])
        .ralph("task fix-auth --max-iterations 1")
        .exits(1);
    sandbox
        .manifest(&format!("needs = ['plan']{}", writer("plan", "")))
        .task()
        .exits(2)
        .says("began without it");
}

#[test]
fn a_shared_need_runs_once_and_its_sharers_keep_each_others_work() {
    let sandbox = Sandbox::of("auth");
    sandbox.commit("perl -0pi -e 's/\\[package.metadata.ralph.tasks.*//s' Cargo.toml");
    sandbox.manifest(
        &[
            writer("a", "'plan'"),
            writer("b", "'plan'"),
            writer("plan", ""),
        ]
        .concat(),
    );
    sandbox.agent(&[
        PLAN,
        "dither",
        "echo a >A.md",
        "echo b >B.md; rm A.md",
        "echo b >B.md",
    ]);
    sandbox.ralph("task --all --max-iterations 1").exits(1);
    sandbox
        .ralph("task b --message-format json")
        .exits(0)
        .verdicts(&["kept", "rolled-back", "kept"]);
    sandbox.ralph("task --all").exits(0);
    assert_eq!(
        sandbox.sh("ralph merge; cat PLAN.md A.md B.md; git branch"),
        "plan\na\nb\n* main"
    );
    assert_eq!(sandbox.calls(), 5);
}

#[test]
fn cycles_and_unknown_names_are_refused() {
    for (needs, message) in [
        ("'fix-auth'", "fix-auth → plan → fix-auth"),
        ("'tidi'", "`plan` needs `tidi`"),
    ] {
        let sandbox = Sandbox::of("auth");
        sandbox
            .manifest(&format!("needs = ['plan']{}", writer("plan", needs)))
            .task()
            .exits(2)
            .says(message);
        assert_eq!(sandbox.sh("git branch"), "* main");
    }
}
