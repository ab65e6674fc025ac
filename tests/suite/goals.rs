//! Goals that no existing test states.

mod lints;
mod pipelines;
mod recipes;
mod reproduce;
mod reviews;
mod sentences;
mod unwinnable;

use crate::support::*;

#[test]
fn only_a_clean_idle_pass_on_green_is_a_fixed_point() {
    let sandbox = Sandbox::auth_with(&[manifest(
        "until = 'fixed-point'\nagent-timeout = '4s'\nmax-stalls = 5",
    )]);
    sandbox.agent(&[&[], &[solve()], &[exit(1)], &[sleep_until_killed()], &[]]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Unchanged, Kept, Unchanged, Unchanged, Unchanged])
        .snapshot("fixed_point");
    snapshot("fixed_point_prompt", &sandbox.prompt(5));
}

#[test]
fn a_checklist_is_worked_item_by_item_and_none_may_be_hidden() {
    let sandbox = Sandbox::auth_with(&[manifest("checklist = 'TODO.md'")]);
    sandbox.apply(&[write("TODO.md", "- [ ] first\n- [ ] second\n")]);
    sandbox.agent(&[
        &[
            solve(),
            replace("TODO.md", "[ ] first", "[x] first (done)"),
            append_line("TODO.md", "- [ ] third"),
        ],
        &[replace("TODO.md", "- [ ] second", "<!-- - [ ] second -->")],
        &[remove("TODO.md")],
        &[replace("TODO.md", "[ ] second", "[x] second")],
        &[replace("TODO.md", "[ ] third", "[x] third")],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Kept, RolledBack, RolledBack, Kept, Kept])
        .snapshot("checklist");
    assert_contains(&sandbox.prompt(1), "the next is: first");
    assert_contains(&sandbox.prompt(2), "the next is: second");
    assert_contains(&sandbox.prompt(5), "the next is: third");
    snapshot("checklist_prompt", &sandbox.prompt(5));
}

#[test]
fn a_missing_or_boxless_checklist_is_refused() {
    let sandbox = Sandbox::auth_with(&[manifest("checklist = 'TODO.md'")]);
    sandbox
        .task()
        .exits(2)
        .says("is no file")
        .snapshot("checklist_missing");
    sandbox.apply(&[write("TODO.md", "- first\n")]);
    sandbox
        .task()
        .exits(2)
        .says("has no box")
        .snapshot("checklist_without_boxes");
}

#[test]
fn a_file_of_exactly_the_limit_is_short_enough() {
    let sandbox = Sandbox::auth_with(&[manifest("max-file-lines = 45")]);
    sandbox.agent(&[
        &[solve(), dither()],
        &[replace("src/lib.rs", "// call 1\n", "")],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Kept, Kept])
        .snapshot("file_lines");
    assert_contains(&sandbox.prompt(2), "`src/lib.rs` has 46 lines");
}

#[test]
fn a_signal_counts_only_with_the_work_that_it_is_about() {
    let sandbox = Sandbox::auth_with(&[manifest("require-signal = true")]);
    sandbox.agent(&[
        &[say("EXIT_SIGNAL: true")],
        &[solve()],
        &[spoil(), say("Tidied."), say("EXIT_SIGNAL: true")],
        &[say("- [x] TASK_COMPLETE")],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Unchanged, Kept, RolledBack, Unchanged])
        .snapshot("signal");
    snapshot("signal_prompt", &sandbox.prompt(3));
}

#[test]
fn the_checklist_can_carry_the_signal() {
    let sandbox = Sandbox::auth_with(&[
        write("TODO.md", "- [ ] TASK_COMPLETE\n"),
        manifest("require-signal = true\nchecklist = 'TODO.md'"),
    ]);
    sandbox.agent(&[&[solve()], &[write("TODO.md", "- [x] TASK_COMPLETE\n")]]);
    sandbox.task().exits(0).verdicts(&[Kept, Kept]);
}

#[test]
fn a_reviewer_can_veto_and_leaves_no_trace() {
    let sandbox = Sandbox::auth_with(&[manifest(
        "reviewer = ['scripted-reviewer']\nmax-iterations = 5",
    )]);
    sandbox.agent(&[
        &[dither()],
        &[solve(), say("private"), write_notes("private")],
        &[dither()],
        &[],
        &[dither()],
    ]);
    sandbox.agent_named(
        "scripted-reviewer",
        &[
            &[
                copy(".ralph/call", sandbox.outside("seen")),
                say("RALPH_VERDICT: PASS"),
                exit(1),
            ],
            &[say("Name the boundary."), say("RALPH_VERDICT: FAIL")],
            &[
                spoil(),
                touch("stray"),
                git("add -A"),
                git("commit -qm mine"),
                git("checkout -qb aside"),
                say("RALPH_VERDICT: PASS"),
            ],
        ],
    );
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Kept, Kept, Kept, Unchanged, Kept])
        .snapshot_json("reviewed");
    assert_contains(&sandbox.prompt(3), "the reviewer failed");
    assert_contains(&sandbox.prompt(4), "Name the boundary.");
    snapshot("prompt_with_objections", &sandbox.prompt(4));
    snapshot(
        "reviewers_prompt",
        &sandbox.prompt_of("scripted-reviewer", 1),
    );

    // The worker reads its own notes, and the reviewer finds them nowhere.
    assert_contains(&sandbox.prompt(3), "private");
    assert_eq!(sandbox.calls_of("scripted-reviewer"), 3);
    for call in 1..=3 {
        assert_lacks(&sandbox.prompt_of("scripted-reviewer", call), "private");
    }
    for file in files_under(&sandbox.outside("seen")) {
        assert_lacks(&sandbox.read(file), "private");
    }

    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
    assert_contains(
        &sandbox.runs_checkout().read("src/lib.rs"),
        "to_ascii_lowercase",
    );
    assert_eq!(sandbox.runs_checkout().current_branch(), "ralph/fix-auth");
}

#[test]
fn a_blocked_item_waits_for_a_person_while_the_others_are_done() {
    let sandbox = Sandbox::quick_with(&[
        solve(),
        manifest("checklist = 'TODO.md'\nmax-stalls = 1"),
        write(
            "TODO.md",
            "- [ ] get a key\n- [ ] sign\n- [ ] write the news\n",
        ),
    ]);
    sandbox.agent(&[
        &[say("RALPH_BLOCKED: only a person can")],
        &[say("RALPH_BLOCKED: there is no key")],
        &[replace("TODO.md", "[ ] write", "[x] write")],
        &[write(
            "TODO.md",
            "- [x] get a key\n- [x] sign\n- [x] write the news\n",
        )],
    ]);
    sandbox
        .task()
        .exits(3)
        .verdicts(&[Unchanged, Unchanged, Kept])
        .outcome(Outcome::Blocked)
        .says("`get a key`: only a person can; and on `sign`: there is no key");
    assert_contains(&sandbox.prompt(3), "next item is: write the news");
    assert_contains(&sandbox.prompt(3), "- sign (there is no key)");

    sandbox.task().exits(0);
    assert_contains(&sandbox.prompt(4), "the next is: get a key");
}

#[test]
fn a_block_goes_to_the_item_that_it_names_and_a_ticked_one_stops_the_run() {
    let sandbox = Sandbox::quick_with(&[
        solve(),
        manifest("checklist = 'TODO.md'"),
        write("TODO.md", "- [ ] one\n- [ ] two\n- [ ] three\n"),
    ]);
    sandbox.agent(&[
        &[say("RALPH_BLOCKED: two: no key")],
        &[
            replace("TODO.md", "[ ] one", "[x] one"),
            say("RALPH_BLOCKED: one: half of it"),
        ],
    ]);
    sandbox
        .task()
        .exits(3)
        .verdicts(&[Unchanged, Kept])
        .says("one: half of it; the agent says it is blocked on `two`: no key");
    assert_contains(&sandbox.prompt(2), "next item is: one");
}
