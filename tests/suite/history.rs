//! `status`, `list`, `log`, `show` and `prune`, over the life of one run.

use crate::support::*;

const SPOILED_LINE: &str = "+    email.trim().to_owned()";

#[test]
fn a_run_can_be_read_until_it_is_pruned() {
    let sandbox = Sandbox::auth();
    sandbox
        .ralph("status")
        .exits(0)
        .says("No task has been run")
        .snapshot("status_before_any_run");
    sandbox
        .ralph("list")
        .exits(0)
        .snapshot("list_before_any_run");

    sandbox.agent(&[
        &[spoil(), say("first-answer")],
        &[
            save_output("cargo-ralph status", sandbox.outside("live")),
            solve(),
        ],
    ]);
    sandbox.task().exits(0);
    let live = sandbox.read("../live");
    assert_contains(&live, "iteration 2 is with scripted-agent");
    snapshot("status_while_live", &live);
    sandbox
        .ralph("status")
        .says("cargo ralph merge fix-auth")
        .snapshot("status_when_complete");
    sandbox
        .ralph("prune --older-than 0s")
        .exits(0)
        .says("0 old runs")
        .snapshot("prune_spares_an_open_run");
    sandbox.ralph("abort").exits(0).snapshot("abort");

    read_as_text(&sandbox);
    read_as_json(&sandbox);
    read_in_a_clone(&sandbox);
    prune(&sandbox);
}

fn read_as_text(sandbox: &Sandbox) {
    sandbox.ralph("list").says("aborted").snapshot("list");
    sandbox
        .ralph("log")
        .exits(0)
        .says("rolled-back")
        .says("case_does_not_matter")
        .snapshot("log");
    sandbox
        .ralph("show fix-auth 1 --prompt --transcript")
        .exits(0)
        .says(SPOILED_LINE)
        .says("## Goal")
        .says("first-answer");
    sandbox
        .ralph("show fix-auth 2 --prompt --transcript")
        .exits(0)
        .snapshot("show");
    sandbox
        .ralph("show fix-auth 3")
        .exits(2)
        .says("2 iterations")
        .snapshot("no_such_iteration");
    sandbox
        .ralph("log fix-auth --run nope")
        .exits(2)
        .says("the runs are")
        .snapshot("no_such_run");
}

fn read_as_json(sandbox: &Sandbox) {
    sandbox
        .ralph_json("list")
        .exits(0)
        .snapshot_json("list_json");
    let status = sandbox
        .ralph_json("status")
        .exits(0)
        .snapshot_json("status_json");
    assert_eq!(status.event::<RunStatus>().state, "aborted");
    let log = sandbox.ralph_json("log").exits(0);
    assert_eq!(log.event::<RunFinished>().cost, None);
    let show = sandbox
        .ralph_json("show fix-auth 2")
        .exits(0)
        .snapshot_json("show_json");
    assert_contains(&show.event::<IterationFinished>().diff.unwrap(), "now <");
    let report = sandbox.ralph_json("report").exits(0);
    assert!(report.event::<Report>().text.starts_with("<!doctype html>"));
}

fn read_in_a_clone(sandbox: &Sandbox) {
    sandbox.git("clone -q . ../clone");
    let clone = sandbox.at("../clone");
    clone.git("fetch -q origin refs/ralph/*:refs/ralph/*");
    clone.ralph("show fix-auth 1").exits(0).says(SPOILED_LINE);
}

fn prune(sandbox: &Sandbox) {
    sandbox.ralph("prune").exits(0).says("0 old runs");
    let dry_run = sandbox
        .ralph_json("prune --older-than 0s --dry-run")
        .exits(0)
        .snapshot_json("prune_dry_run");
    assert!(dry_run.event::<RunPruned>().dry_run);
    let pruned = sandbox
        .ralph_json("prune --older-than 0s")
        .exits(0)
        .snapshot_json("prune");
    assert_eq!(pruned.event::<RunPruned>().task, "fix-auth");
    assert_eq!(sandbox.git("for-each-ref refs/ralph"), "");
    sandbox
        .ralph("log")
        .exits(2)
        .says("no task has been run")
        .snapshot("log_without_runs");
}
