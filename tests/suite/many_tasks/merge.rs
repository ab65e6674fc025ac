//! `merge`.

use crate::support::Sandbox;

const EVERYTHING: &str = "git for-each-ref; git symbolic-ref -q HEAD; git status --porcelain; git diff; git diff --cached";

/// Asserts that the merge is declined for this reason and changes nothing.
#[track_caller]
fn assert_declined(sandbox: &Sandbox, flags: &str, reason: &str) {
    let before = sandbox.sh(EVERYTHING);
    sandbox
        .ralph(&format!("merge {flags}"))
        .exits(1)
        .says(reason);
    assert_eq!(sandbox.sh(EVERYTHING), before);
}

#[test]
fn a_moved_branch_is_merged_only_if_the_combination_holds() {
    let sandbox = Sandbox::of("auth");
    sandbox
        .manifest("checks = ['test ! -e FORBIDDEN']")
        .sh("git tag start");
    sandbox
        .agent(&["solve; replace src/lib.rs 'pub const' 'const'"])
        .ralph("task fix-auth --worktree")
        .exits(0);
    let moves = [
        (
            "replace src/lib.rs '!= now' '>= now'",
            "conflicts with your branch in `src/lib.rs`",
        ),
        (
            r#"echo '#[test] fn late() { assert!(auth::Session::open("a@b", 0).admits(5000)); }' >tests/late.rs"#,
            "late",
        ),
        (
            "echo '#[test] fn hour() { assert_eq!(auth::LIFETIME, 3600); }' >tests/hour.rs",
            "hour does not build",
        ),
        ("touch FORBIDDEN", "FORBIDDEN"),
    ];
    for (change, reason) in moves {
        assert_declined(sandbox.commit(change), "--force", reason);
        sandbox.sh("git reset -q --hard start");
    }
    // What fails on main alone is not the run's doing.
    sandbox
        .commit("echo '#[test] fn wish() { panic!() }' >tests/wish.rs")
        .ralph("merge")
        .exits(0);
    assert_eq!(
        sandbox.sh("git log -1 --format=%p | wc -w | xargs; git branch; git status --porcelain"),
        "2\n* main"
    );
    sandbox.sh("cargo test -q --test sessions");
}

#[test]
fn a_conflict_is_resolved_on_the_runs_branch_as_the_message_says() {
    let sandbox = Sandbox::of("auth");
    sandbox.sh("ralph task fix-auth; git checkout -q main");
    assert_declined(
        sandbox.commit("replace src/lib.rs '!= now' '>= now'"),
        "",
        "conflicts",
    );
    sandbox.sh("git checkout -q ralph/fix-auth; git merge -q -X ours --no-edit main; ralph task; ralph merge");
    assert_eq!(
        sandbox.sh("git branch; grep -c 'now < self' src/lib.rs"),
        "* main\n1"
    );
}

#[test]
fn a_squash_that_a_hook_refuses_changes_nothing_and_can_be_tried_again() {
    for flags in ["", "--worktree"] {
        let sandbox = Sandbox::of("auth");
        sandbox
            .agent(&["dither", "solve"])
            .ralph(&format!("task fix-auth {flags}"))
            .exits(0);
        sandbox.program("hook", "echo not-today; exit 1");
        sandbox.sh("cp ../bin/hook .git/hooks/pre-commit; echo staged >>SPEC.md; git add SPEC.md");
        assert_declined(&sandbox, "--squash", "not-today");
        sandbox.sh("rm .git/hooks/pre-commit; ralph merge --squash");
        let after = sandbox.sh(
            "git rev-list --count HEAD; git show --format= --name-only; git status --porcelain",
        );
        assert_eq!(after, "2\nsrc/lib.rs\nM  SPEC.md");
    }
}

#[test]
fn an_unfinished_run_takes_force_and_the_task_then_starts_anew() {
    let sandbox = Sandbox::of("auth");
    sandbox
        .agent(&["dither", "solve"])
        .ralph("task fix-auth --max-iterations 1")
        .exits(1);
    assert_declined(&sandbox, "", "--force");
    assert_eq!(
        sandbox.sh("ralph merge --force; git branch; tail -1 src/lib.rs"),
        "* main\n// call 1"
    );
    assert_eq!(
        sandbox.task().exits(0).events("iteration-finished")[0]["iteration"],
        1
    );
    sandbox.ralph("merge").exits(0);
    sandbox.ralph("merge").exits(2).says("no run is open");
}

#[test]
fn uncommitted_work_is_kept_or_stops_the_merge() {
    let sandbox = Sandbox::of("auth");
    sandbox
        .agent(&["solve; echo theirs >NEWS"])
        .ralph("task fix-auth --worktree")
        .exits(0);
    sandbox.sh("echo mine >NEWS");
    assert_declined(&sandbox, "", "uncommitted work in `NEWS`");
    sandbox.sh("mv NEWS notes; echo '// mine' >>src/lib.rs");
    assert_declined(&sandbox, "", "uncommitted work in `src/lib.rs`");
    sandbox.sh("git checkout -q src; echo more >>SPEC.md; ralph merge");
    assert_eq!(sandbox.sh("git status --porcelain"), " M SPEC.md\n?? notes");
}

#[test]
fn a_run_from_a_detached_head_merges_into_one() {
    for flags in ["", "--squash"] {
        let sandbox = Sandbox::of("auth");
        sandbox.sh("git checkout -q --detach; ralph task fix-auth");
        sandbox
            .ralph(&format!("merge {flags}"))
            .exits(0)
            .says("detached HEAD");
        assert_eq!(sandbox.sh("git branch --show-current"), "");
        assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
    }
}
