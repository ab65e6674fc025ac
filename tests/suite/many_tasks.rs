//! Tasks side by side, and the way back into the user's branch.

mod merge;
mod shards;
mod worktrees;

use crate::support::Sandbox;

/// Finishes a task of `numbered_tasks`, and logs that it did.
const FINISH: &str = r#"echo true >"src/$RALPH_TASK.in"; echo "$RALPH_TASK" >>"$SANDBOX/finished""#;

/// The tasks t01, t02 and so on, each with a failing test and a source file of its own.
fn numbered_tasks(count: usize) -> Sandbox {
    let sandbox = Sandbox::of("auth");
    sandbox.commit(&format!(
        r#"git rm -qr tests; : >src/lib.rs
        printf '[package]\nname = "many"\nedition = "2021"\n[lib]\ndoctest = false\n[workspace]\n' >Cargo.toml
        for task in $(seq -f t%02g {count}); do
            echo false >src/$task.in
            echo "pub const $task: bool = include!(\"$task.in\"); #[test] fn ${{task}}_holds() {{ assert!($task); }}" >>src/lib.rs
            printf '[package.metadata.ralph.tasks.%s]\ngoal = "Make it hold."\ntests = ["%s_holds"]\n' $task $task >>Cargo.toml
        done"#
    ));
    sandbox.agent(&[FINISH]);
    sandbox
}

#[test]
fn jobs_run_at_the_same_time_and_one_failure_stops_no_other() {
    let sandbox = numbered_tasks(4);
    sandbox.manifest("checklist = 'MISSING.md'");
    // No agent goes on until three are at work.
    let meet = r#"touch "$SANDBOX/here.$RALPH_TASK"
        for _ in $(seq 1200); do [ -e "$SANDBOX/here.t01" -a -e "$SANDBOX/here.t02" -a -e "$SANDBOX/here.t03" ] && met=1 && break; sleep 0.1; done"#;
    sandbox.agent(&[&format!(
        "{meet}\n[ $met = 1 -a $RALPH_TASK != t02 ] || exit 0\n{FINISH}"
    )]);
    let ran = sandbox
        .ralph("task --all --jobs 4 --max-iterations 1")
        .exits(2);
    assert_eq!(
        summary(&ran.stderr),
        [
            "t01 complete",
            "t02 max-iterations",
            "t03 complete",
            "t04 error"
        ]
    );
    assert_eq!(
        sandbox.sh("git branch --show-current; git status --porcelain"),
        "main"
    );
    sandbox.sh("ralph merge t01; ralph merge t03; cargo test -q -- t01 t03");
    sandbox
        .ralph("task --all --branch one")
        .exits(2)
        .says("each need their own");
}

#[test]
fn ctrl_c_stops_every_job_and_the_same_command_resumes() {
    let sandbox = numbered_tasks(3);
    let interrupt = r#"touch "$SANDBOX/here.$RALPH_TASK"
        if [ $RALPH_TASK = t01 ]; then
            for _ in $(seq 1200); do [ -e "$SANDBOX/here.t02" ] && break; sleep 0.1; done
            kill -INT "$(cat "$SANDBOX/pid")"
        fi
        sleep 120"#;
    sandbox.agent(&[&format!("{FINISH}\n{interrupt}")]);
    let script = "echo $$ >../pid; exec cargo-ralph task --all --jobs 2";
    let ran = crate::support::Ran::of(sandbox.command("bash").args(["-c", script])).exits(130);
    assert_eq!(
        summary(&ran.stderr),
        ["t01 interrupted", "t02 interrupted", "t03 not"]
    );
    sandbox
        .agent(&[FINISH])
        .ralph("task --all --jobs 2")
        .exits(0);
    assert_eq!(
        sandbox.sh("sort ../finished | xargs; git worktree list | wc -l | xargs"),
        "t01 t02 t03\n1"
    );
}

/// The first two words of each row.
fn summary(stderr: &str) -> Vec<String> {
    let rows = stderr.split_once("Summary").unwrap().1.lines().skip(1);
    rows.map(|row| row.split_whitespace().take(2).collect::<Vec<_>>().join(" "))
        .collect()
}
