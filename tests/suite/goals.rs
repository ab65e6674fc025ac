//! Goals that no existing test states.

mod pipelines;
mod recipes;
mod reproduce;

use crate::support::Sandbox;

#[test]
fn only_a_clean_idle_pass_on_green_is_a_fixed_point() {
    let sandbox = Sandbox::of("auth");
    sandbox.manifest("until = 'fixed-point'\nagent-timeout = '4s'\nmax-stalls = 5");
    sandbox.agent(&["true", "solve", "exit 1", "sleep 60", "true"]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&["unchanged", "kept", "unchanged", "unchanged", "unchanged"]);
}

#[test]
fn a_checklist_is_worked_item_by_item_and_none_may_be_hidden() {
    let sandbox = Sandbox::of("auth");
    sandbox
        .manifest("checklist = 'TODO.md'")
        .sh("printf -- '- [ ] first\\n- [ ] second\\n' >TODO.md");
    sandbox.agent(&[
        "solve; replace TODO.md '[ ] first' '[x] first (done)'; echo '- [ ] third' >>TODO.md",
        "replace TODO.md '- [ ] second' '<!-- - [ ] second -->'",
        "rm TODO.md",
        "replace TODO.md '[ ] second' '[x] second'",
        "replace TODO.md '[ ] third' '[x] third'",
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&["kept", "rolled-back", "rolled-back", "kept", "kept"]);
    for (call, item) in [(1, "first"), (2, "second"), (5, "third")] {
        assert!(
            sandbox
                .prompt(call)
                .contains(&format!("the next is: {item}")),
            "{item}"
        );
    }
}

#[test]
fn a_missing_or_boxless_checklist_is_refused() {
    let sandbox = Sandbox::of("auth");
    sandbox
        .manifest("checklist = 'TODO.md'")
        .task()
        .exits(2)
        .says("is no file");
    sandbox.sh("echo '-[] first' >TODO.md");
    sandbox.task().exits(2).says("has no box");
}

#[test]
fn a_file_of_exactly_the_limit_is_short_enough() {
    let sandbox = Sandbox::of("auth");
    sandbox.manifest("max-file-lines = 45").agent(&[
        "solve; dither",
        "sed -i.old '$d' src/lib.rs; rm src/lib.rs.old",
    ]);
    sandbox.task().exits(0).verdicts(&["kept", "kept"]);
    assert!(sandbox.prompt(2).contains("`src/lib.rs` has 46 lines"));
}

#[test]
fn a_signal_counts_only_with_the_work_that_it_is_about() {
    let sandbox = Sandbox::of("auth");
    let signal = "echo 'EXIT_SIGNAL: true'";
    sandbox.manifest("require-signal = true").agent(&[
        signal,
        "solve",
        &format!("spoil; echo Tidied.; {signal}"),
        "echo '- [x] TASK_COMPLETE'",
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&["unchanged", "kept", "rolled-back", "unchanged"]);
}

#[test]
fn the_checklist_can_carry_the_signal() {
    let sandbox = Sandbox::of("auth");
    sandbox
        .commit("echo '- [ ] TASK_COMPLETE' >TODO.md")
        .manifest("require-signal = true\nchecklist = 'TODO.md'");
    sandbox
        .agent(&["solve", "echo '- [x] TASK_COMPLETE' >TODO.md"])
        .task()
        .exits(0)
        .verdicts(&["kept", "kept"]);
}

#[test]
fn a_reviewer_can_veto_and_leaves_no_trace() {
    let sandbox = Sandbox::of("auth");
    sandbox.manifest("reviewer = ['scripted-reviewer']\nmax-iterations = 5");
    sandbox.agent(&[
        "dither",
        "solve; echo private | tee \"$RALPH_NOTES\"",
        "dither",
        "true",
        "dither",
    ]);
    sandbox.script(
        "reviewer",
        &[
            "cat .ralph/call/notes* >\"$SANDBOX/seen\"; echo 'RALPH_VERDICT: PASS'; exit 1",
            "echo 'Name the boundary.'; echo 'RALPH_VERDICT: FAIL'",
            "spoil; touch stray; git add -A; git commit -qm mine; git checkout -qb aside; echo 'RALPH_VERDICT: PASS'",
        ],
    );
    sandbox
        .task()
        .exits(0)
        .verdicts(&["kept", "kept", "kept", "unchanged", "kept"]);
    assert!(
        sandbox.prompt(3).contains("the reviewer failed")
            && sandbox.prompt(4).contains("Name the boundary.")
    );
    assert!(sandbox.prompt(3).contains("private"));
    sandbox.sh("test ! -e ../reviewer.4; test -z \"$(grep -l private ../reviewer.* ../seen)\"");
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
    assert!(sandbox.read("src/lib.rs").contains("to_ascii_lowercase"));
    assert_eq!(sandbox.sh("git branch --show-current"), "ralph/fix-auth");
}
