//! Runs that travel between clones, by the scripts of the workflows in docs/workflows.

use super::{finish, finished_tasks, for_each_task, numbered_tasks, task_names};
use crate::support::*;

const NIGHTLY: &str = include_str!("../../../docs/workflows/ralph-nightly.yml");
const CHECK: &str = include_str!("../../../docs/workflows/ralph-check.yml");

/// Runs the script of the workflow's step whose name starts like this.
pub fn run_step(machine: &Sandbox, workflow: &str, name: &str) -> Ran {
    let (_, step) = workflow.split_once(&format!("- name: {name}")).unwrap();
    let (_, rest) = step.split_once("run: |\n").unwrap();
    machine.bash(rest.split("\n\n").next().unwrap())
}

fn publish(sandbox: &Sandbox) {
    sandbox.git("clone -q --bare . ../origin.git");
}

/// A fresh clone of what was published, as a CI machine has it.
fn machine(sandbox: &Sandbox, name: &str) -> Sandbox {
    sandbox.git(&format!("clone -q ../origin.git ../{name}"));
    let clone = sandbox.at(sandbox.outside(name));
    clone.with_env("RUNNER_TEMP", clone.path(".git"))
}

/// Runs the nightly workflow on that many fresh machines, whose tasks must exit with this code.
/// All of them fetch before any of them pushes, as when they run at the same time.
#[track_caller]
fn run_a_night(sandbox: &Sandbox, night: &str, shards: usize, code: i32) {
    let mut machines = Vec::new();
    for shard in 1..=shards {
        let machine = machine(sandbox, &format!("{night}-{shard}"));
        machines.push(machine.with_env("SHARD", format!("{shard}/{shards}")));
    }
    for (step, code) in [("Fetch", 0), ("Run", code), ("Push", 0)] {
        for machine in &machines {
            run_step(machine, NIGHTLY, step).exits(code);
        }
    }
}

#[test]
fn twelve_tasks_over_three_shards_are_done_once_each_and_merge_in_a_fourth_clone() {
    let sandbox = numbered_tasks(12);
    publish(&sandbox);
    run_a_night(&sandbox, "night", 3, 0);
    assert_eq!(finished_tasks(&sandbox), task_names(12));

    let fourth = machine(&sandbox, "fourth");
    run_step(&fourth, NIGHTLY, "Fetch").exits(0);
    fourth.ralph("log t07").exits(0).says("kept");
    let bisect = fourth
        .ralph_json("bisect t07 -- grep -q false src/t07.in")
        .exits(0);
    assert_eq!(bisect.event::<BisectFinished>().iteration, Some(1));
    for task in task_names(12) {
        fourth.ralph(&format!("merge {task}")).exits(0);
    }
    fourth
        .run("cargo test")
        .exits(0)
        .says("12 passed; 0 failed");
    fourth.assert_only_main();
    fourth.assert_clean();
}

#[test]
fn the_next_night_resumes_in_a_fresh_clone_and_the_branch_passes_the_gate() {
    let sandbox = numbered_tasks(2);
    sandbox.commit(&[manifest("[package.metadata.ralph]\nmax-iterations = 1")]);
    publish(&sandbox);

    let comment = for_each_task(2, |task| {
        vec![append_line("src/lib.rs", &format!("// {task}"))]
    });
    sandbox.agent(&[&[comment]]);
    run_a_night(&sandbox, "first", 2, 1);
    sandbox.agent(&[&[finish(&sandbox, 2)]]);
    run_a_night(&sandbox, "second", 2, 0);

    let review = machine(&sandbox, "review").with_env("GITHUB_BASE_REF", "main");
    review.git("checkout -q ralph/t02");
    let trailers = review.git("log --format=%(trailers:key=Ralph-Iteration,valueonly)");
    assert_eq!(words(&trailers), ["2", "1"]);
    run_step(&review, CHECK, "Judge").exits(0);
    review.apply(&[append_line("src/lib.rs", "pub unsafe fn raw() {}")]);
    run_step(&review, CHECK, "Judge").exits(1);
    let labelled = review.with_env("LABELS", "good first issue,ralph-allow-unsafe");
    run_step(&labelled, CHECK, "Judge").exits(0).says("`raw`");
    review.apply(&[
        write("src/lib.rs", ""),
        write(".cargo/config.toml", "alias.ralph = 'version'"),
    ]);
    run_step(&review, CHECK, "Judge").exits(1);
}
