//! `--all` and `--jobs`.

use super::{finish, finished_tasks, for_each_task, numbered_tasks};
use crate::support::*;

/// Leaves the file `here.TASK` beside the project.
fn announce(sandbox: &Sandbox, count: usize) -> Step {
    for_each_task(count, |task| {
        vec![touch(sandbox.outside(&format!("here.{task}")))]
    })
}

/// The table at the end. The lines above it come in no fixed order.
fn summary(ran: &Ran) -> &str {
    ran.stderr.split_once("Summary").unwrap().1
}

/// The first two words of each row of the summary.
fn outcomes(ran: &Ran) -> Vec<String> {
    let mut rows = Vec::new();
    for row in summary(ran).lines().skip(1) {
        let cells: Vec<_> = row.split_whitespace().take(2).collect();
        rows.push(cells.join(" "));
    }
    rows
}

#[test]
fn jobs_run_at_the_same_time_and_one_failure_stops_no_other() {
    let sandbox = numbered_tasks(4);
    // The last task cannot start, the second does nothing, and no agent goes on until three work.
    sandbox.commit(&[manifest("checklist = 'MISSING.md'")]);
    sandbox.agent(&[&[
        announce(&sandbox, 4),
        wait_for(sandbox.outside("here.t01")),
        wait_for(sandbox.outside("here.t02")),
        wait_for(sandbox.outside("here.t03")),
        in_task("t02", &[exit(0)]),
        finish(&sandbox, 4),
    ]]);
    let ran = sandbox
        .ralph("task --all --jobs 4 --max-iterations 1")
        .exits(2);
    assert_eq!(
        outcomes(&ran),
        [
            "t01 complete",
            "t02 max-iterations",
            "t03 complete",
            "t04 error"
        ]
    );
    snapshot("summary", summary(&ran));
    assert_eq!(sandbox.current_branch(), "main");
    sandbox.assert_clean();

    sandbox.apply(&[
        ralph("merge t01"),
        ralph("merge t03"),
        cargo("test -q -- t01 t03"),
    ]);
    sandbox
        .ralph("task --all --branch one")
        .exits(2)
        .says("each need their own")
        .snapshot("one_branch_for_all");
}

#[test]
fn ctrl_c_stops_every_job_and_the_same_command_resumes() {
    let sandbox = numbered_tasks(3);
    sandbox.agent(&[&[
        finish(&sandbox, 3),
        announce(&sandbox, 3),
        sleep_until_killed(),
    ]]);
    let ran = sandbox
        .start("task --all --jobs 2")
        .wait_for("here.t01")
        .wait_for("here.t02")
        .signal(Signal::Interrupt)
        .exits(130);
    assert_eq!(
        outcomes(&ran),
        ["t01 interrupted", "t02 interrupted", "t03 not"]
    );
    snapshot("summary_after_ctrl_c", summary(&ran));

    sandbox.agent(&[&[finish(&sandbox, 3)]]);
    sandbox.ralph("task --all --jobs 2").exits(0);
    assert_eq!(finished_tasks(&sandbox), ["t01", "t02", "t03"]);
}

#[test]
fn jobs_share_the_cores_that_one_build_would_get() {
    // The compiler fails if it finds another at work.
    let compiler = r#"#!/bin/sh
        case "$*" in *--emit*) exec flock -n "$SANDBOX/core" sh -c 'sleep 0.1; rustc "$@"' - "$@";; esac
        exec rustc "$@""#;
    let sandbox = numbered_tasks(3);
    sandbox.apply(&[
        write("../bin/compiler", compiler),
        set_mode("../bin/compiler", 0o755),
    ]);
    sandbox.agent(&[&[finish(&sandbox, 3)]]);
    let sandbox = sandbox
        .with_env("RUSTC", "compiler")
        .with_env("CARGO_BUILD_JOBS", "1");
    sandbox
        .ralph("task --all --jobs 3 --max-iterations 1")
        .exits(0);
}
