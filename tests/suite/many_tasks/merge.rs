//! `cargo ralph merge`.

use crate::support::*;

/// Asserts that the merge is declined for this reason and changes nothing.
#[track_caller]
fn assert_declined(sandbox: &Sandbox, flags: &str, reason: &str) -> Ran {
    let before = sandbox.repository_state();
    let ran = sandbox
        .ralph(&format!("merge {flags}"))
        .exits(1)
        .says(reason);
    assert_eq!(sandbox.repository_state(), before);
    ran
}

/// Changes the line that the fix changes, in another way.
fn conflicting_edit() -> Step {
    replace("src/lib.rs", "!= now", ">= now")
}

#[test]
fn a_moved_branch_is_merged_only_if_the_combination_holds() {
    let sandbox = Sandbox::auth_with(&[manifest("checks = ['test ! -e FORBIDDEN']")]);
    sandbox.git("tag start");
    sandbox.agent(&[&[solve(), replace("src/lib.rs", "pub const", "const")]]);
    sandbox.task().exits(0);

    let needs_the_bug =
        r#"#[test] fn late() { assert!(auth::Session::open("a@b", 0).admits(5000)); }"#;
    let needs_the_constant = "#[test] fn hour() { assert_eq!(auth::LIFETIME, 3600); }";
    let moves = [
        (
            conflicting_edit(),
            "conflicts with your branch in `src/lib.rs`",
        ),
        (write("tests/late.rs", needs_the_bug), "late"),
        (
            write("tests/hour.rs", needs_the_constant),
            "hour does not build",
        ),
        (touch("FORBIDDEN"), "FORBIDDEN"),
    ];
    let mut transcript = Transcript::default();
    for (change, reason) in moves {
        sandbox.commit(&[change]);
        assert_declined(&sandbox, "--force", reason).add_to(&mut transcript);
        sandbox.git("reset -q --hard start");
    }
    transcript.snapshot("combinations_that_fail");

    // A test that fails on main alone is not the run's doing.
    sandbox.commit(&[write("tests/wish.rs", "#[test] fn wish() { panic!() }")]);
    sandbox.ralph("merge").exits(0).snapshot("replayed");
    assert_eq!(sandbox.git("rev-list --merges main"), "");
    assert_contains(&sandbox.git("log -1 --format=%B"), "Ralph-Iteration: 1");
    sandbox.assert_only_main();
    sandbox.assert_clean();
    sandbox.apply(&[cargo("test -q --test sessions")]);
}

/// Types each command that a declined merge gave, in a subfolder. Returns the last one's result.
fn follow_the_advice(sandbox: &Sandbox, declined: &Ran, resolve: &[Step]) -> Ran {
    let user = sandbox.at("tests");
    let mut last = None;
    let (_, commands) = declined.stderr.split_once("To go on:\n").unwrap();
    for line in commands.lines().map(str::trim) {
        if line.starts_with('#') {
            sandbox.apply(resolve);
        } else {
            last = Some(user.bash(line).exits(line.starts_with("git merge").into()));
        }
    }
    last.unwrap()
}

#[test]
fn the_commands_that_a_conflict_gives_lead_to_the_merge() {
    for merge in ["", "--squash -m 'Fix it'"] {
        let sandbox = Sandbox::quick();
        sandbox.task().exits(0);
        let resolved = sandbox.file_at("ralph/fix-auth", "src/lib.rs") + "\n// Resolved.\n";
        sandbox.apply(&[write("../resolved", &resolved)]);
        sandbox.commit(&[conflicting_edit()]);
        let mut ran = assert_declined(&sandbox, merge, "conflicts");
        if merge.is_empty() {
            ran = ran.snapshot("conflict");
        }

        follow_the_advice(&sandbox, &ran, &[copy("../resolved", "src/lib.rs")]);
        sandbox.assert_only_main();
        sandbox.assert_clean();
        assert_eq!(sandbox.read("src/lib.rs"), resolved);
    }
}

#[test]
fn those_commands_mind_uncommitted_work_and_a_test_that_is_dropped_is_named() {
    let sandbox = Sandbox::auth();
    let test = |name: &str| write("tests/new.rs", format!("#[test] fn {name}() {{}}\n"));
    let documented = "/// ```\n/// auth::noted();\n/// ```\npub fn noted() {}";
    sandbox.apply(&[edit_the_spec(), write("tests/draft.rs", "// A draft.\n")]);
    sandbox.agent(&[&[
        solve(),
        append_line("src/lib.rs", documented),
        test("by_agent"),
    ]]);
    sandbox.task().exits(0);
    // The doctest moves down a line, and is still the same test.
    let shifted = format!("// Moved.\n{}", sandbox.read("src/lib.rs"));
    sandbox.apply(&[
        test("by_person"),
        write("src/lib.rs", shifted),
        git("add tests/new.rs src/lib.rs"),
        git("commit -qm Mine"),
    ]);
    let spec = sandbox.read("SPEC.md");

    let declined = assert_declined(&sandbox, "", "conflicts");
    follow_the_advice(&sandbox, &declined, &[test("by_person")])
        .says("the merge lacks `by_agent")
        .never_says("noted");
    sandbox.assert_only_main();
    assert_eq!(sandbox.read("SPEC.md"), spec);
    assert_eq!(sandbox.read("tests/draft.rs"), "// A draft.\n");
    assert_eq!(sandbox.git("stash list"), "");
}

#[test]
fn a_squash_that_a_hook_refuses_changes_nothing_and_can_be_tried_again() {
    let sandbox = Sandbox::auth();
    sandbox.agent(&[&[dither()], &[solve()]]);
    sandbox.task().exits(0);
    sandbox.git_hook("pre-commit", &[say("not-today"), exit(1)]);
    sandbox.apply(&[edit_the_spec(), git("add SPEC.md")]);
    assert_declined(&sandbox, "--squash", "not-today").snapshot("squash_refused_by_a_hook");

    sandbox.apply(&[remove(".git/hooks/pre-commit")]);
    sandbox.ralph("merge --squash").exits(0).snapshot("squash");
    assert_eq!(sandbox.git("rev-list --count HEAD"), "2");
    assert_eq!(sandbox.files_between("HEAD^", "HEAD"), ["src/lib.rs"]);
    assert_eq!(sandbox.status(), ["M  SPEC.md"]);
    snapshot("message_of_a_squash", &sandbox.git("log -1 --format=%B"));
}

#[test]
fn an_unfinished_run_takes_force_and_the_task_then_starts_anew() {
    let sandbox = Sandbox::auth();
    sandbox.agent(&[&[dither()], &[solve()]]);
    sandbox.ralph("task fix-auth --max-iterations 1").exits(1);
    assert_declined(&sandbox, "", "--force").snapshot("unfinished");
    sandbox.ralph("merge --force").exits(0).snapshot("forced");
    sandbox.assert_only_main();
    assert!(sandbox.read("src/lib.rs").ends_with("\n// call 1\n"));

    let anew: IterationFinished = sandbox.task().exits(0).event();
    assert_eq!(anew.iteration, 1);
    sandbox
        .ralph_json("merge")
        .exits(0)
        .snapshot_json("fast_forward");
    sandbox
        .ralph("merge")
        .exits(2)
        .says("no run is open")
        .snapshot("nothing_to_merge");
}

#[test]
fn uncommitted_work_is_kept_or_stops_the_merge() {
    let sandbox = Sandbox::auth();
    sandbox.agent(&[&[solve(), write("NEWS", "theirs")]]);
    sandbox.task().exits(0);

    sandbox.apply(&[write("NEWS", "mine")]);
    assert_declined(&sandbox, "", "uncommitted work in `NEWS`").snapshot("uncommitted_work");
    sandbox.apply(&[
        rename("NEWS", "notes"),
        append_line("src/lib.rs", "// mine"),
    ]);
    assert_declined(&sandbox, "", "uncommitted work in `src/lib.rs`");
    sandbox.apply(&[git("checkout -q src"), edit_the_spec(), ralph("merge")]);
    assert_eq!(sandbox.status(), [" M SPEC.md", "?? notes"]);
}

#[test]
fn a_run_from_a_detached_head_merges_into_one() {
    let mut transcript = Transcript::default();
    for flags in ["", "--squash"] {
        let sandbox = Sandbox::auth();
        sandbox.apply(&[git("checkout -q --detach"), ralph("task fix-auth")]);
        sandbox
            .ralph(&format!("merge {flags}"))
            .exits(0)
            .says("detached HEAD")
            .add_to(&mut transcript);
        assert_eq!(sandbox.current_branch(), "");
        assert_eq!(sandbox.files_between("main", "HEAD"), ["src/lib.rs"]);
    }
    transcript.snapshot("detached_head");
}

#[test]
fn work_that_was_uncommitted_at_the_start_is_named_and_stays_out() {
    let sandbox = Sandbox::quick();
    sandbox.apply(&[
        edit_the_spec(),
        write("src/helper.rs", "pub fn help() {}\n"),
    ]);
    sandbox
        .agent(&[&[append_line("src/lib.rs", "pub mod helper;")], &[solve()]])
        .task()
        .exits(0);
    sandbox
        .ralph("show")
        .says("uncommitted work in `SPEC.md`, `src/helper.rs`");
    assert_declined(&sandbox, "", "commit that first").snapshot("needs_uncommitted_work");

    sandbox.apply(&[git("add src"), git("commit -qm helper"), ralph("merge")]);
    assert_eq!(sandbox.status(), [" M SPEC.md"]);
    assert_eq!(sandbox.git("rev-list --count main"), "4");
}
