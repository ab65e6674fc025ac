//! Runs that travel between clones, by the steps of the workflows in docs/workflows.

use super::{FINISH, numbered_tasks};
use crate::support::Sandbox;

const NIGHTLY: &str = include_str!("../../../docs/workflows/ralph-nightly.yml");
const CHECK: &str = include_str!("../../../docs/workflows/ralph-check.yml");

/// The script of the step with this name.
fn step(workflow: &str, name: &str) -> String {
    let (_, rest) = workflow.split_once(&format!("- name: {name}")).unwrap();
    rest.split_once("run: |\n")
        .unwrap()
        .1
        .split("\n\n")
        .next()
        .unwrap()
        .into()
}

fn in_clone(sandbox: &Sandbox, clone: &str, script: &str) -> String {
    sandbox.sh(&format!(
        "cd ..; [ -d {clone} ] || git clone -q origin.git {clone}; cd {clone}; export RUNNER_TEMP=$PWD/.git\n{script}"
    ))
}

#[test]
fn twelve_tasks_over_three_shards_are_done_once_each_and_merge_in_a_fourth_clone() {
    let sandbox = numbered_tasks(12);
    sandbox.sh("git clone -q --bare . ../origin.git");
    for name in ["Fetch", "Run", "Push"] {
        for shard in 1..=3 {
            in_clone(
                &sandbox,
                &format!("shard{shard}"),
                &format!("SHARD={shard}/3\n{}", step(NIGHTLY, name)),
            );
        }
    }
    let tasks: Vec<_> = (1..=12).map(|number| format!("t{number:02}")).collect();
    assert_eq!(sandbox.sh("sort ../finished"), tasks.join("\n"));

    let fourth = |script: &str| in_clone(&sandbox, "fourth", script);
    fourth(&step(NIGHTLY, "Fetch"));
    assert!(fourth("ralph log t07").contains("kept"));
    assert!(
        fourth("ralph bisect t07 --message-format json -- grep -q false src/t07.in")
            .contains(r#""iteration":1"#)
    );
    for task in &tasks {
        fourth(&format!("ralph merge {task}"));
    }
    assert!(fourth("cargo test").contains("12 passed; 0 failed"));
    assert_eq!(fourth("git branch; git status --porcelain"), "* main");
}

#[test]
fn the_next_night_resumes_in_a_fresh_clone_and_the_branch_passes_the_gate() {
    let sandbox = numbered_tasks(2);
    sandbox.sh(
        "echo '[package.metadata.ralph]\nmax-iterations = 1' >>Cargo.toml; git commit -qam budget",
    );
    sandbox.sh("git clone -q --bare . ../origin.git");
    for (night, agent) in ["echo \"// $RALPH_TASK\" >>src/lib.rs", FINISH]
        .into_iter()
        .enumerate()
    {
        sandbox.agent(&[agent]);
        let run = format!(
            "code=0; ({}\n) || code=$?; test $code = {}",
            step(NIGHTLY, "Run"),
            1 - night
        );
        for script in [step(NIGHTLY, "Fetch"), run + "\n" + &step(NIGHTLY, "Push")] {
            for shard in 1..=2 {
                in_clone(
                    &sandbox,
                    &format!("night{night}-{shard}"),
                    &format!("SHARD={shard}/2\n{script}"),
                );
            }
        }
    }
    let iterations = "git checkout -q ralph/t02; git log --format='%(trailers:key=Ralph-Iteration,valueonly)' | xargs";
    assert_eq!(in_clone(&sandbox, "review", iterations), "2 1");
    let gate = format!("GITHUB_BASE_REF=main\n{}", step(CHECK, "Judge"));
    in_clone(&sandbox, "review", &gate);
    let refusal = in_clone(
        &sandbox,
        "review",
        &format!(": >src/lib.rs; ({gate}) 2>&1 || echo \"exit $?\""),
    );
    assert!(refusal.ends_with("exit 1"), "{refusal}");
}
