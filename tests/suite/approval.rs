//! Findings and their levels, requests, and what a person can say to them.

use crate::support::*;

const LIB: &str = "src/lib.rs";
const TESTS: &str = "tests/sessions.rs";

fn add_unsafe(name: &str) -> Step {
    append_line(
        LIB,
        &format!("pub fn {name}(p: &u8) -> u8 {{\n    unsafe {{ *(p as *const u8) }}\n}}"),
    )
}

/// The fix breaks an old test, which the agent turns round and asks about.
fn waiting_for_approval() -> (Sandbox, Ran) {
    let pinned = "#[test]\nfn old_session_is_tolerated() {\n    assert!(Session::open(\"a@b\", 0).admits(4000));\n}";
    let sandbox = Sandbox::quick_with(&[append_line(TESTS, pinned)]);
    let turn_round = replace(TESTS, "(Session::open(\"a@b\"", "(!Session::open(\"a@b\"");
    sandbox.agent(&[&[
        solve(),
        turn_round,
        request("that test <b>pinned</b> the bug"),
    ]]);
    let ran = sandbox.task().exits(3);
    (sandbox, ran)
}

#[test]
fn the_morning_after_is_finished_work_and_one_question() {
    let (sandbox, ran) = waiting_for_approval();
    let mut transcript = Transcript::default();
    ran.outcome(Outcome::NeedsApproval).snapshot_json("request");
    for (command, code) in [
        ("task fix-auth", 3),
        ("check", 3),
        ("status", 0),
        ("log", 0),
        ("report --format markdown", 0),
        ("merge", 1),
        ("approve", 0),
        ("approve", 0),
        ("check", 0),
        ("merge", 0),
    ] {
        if command == "merge" && code == 1 {
            let page = sandbox.ralph("report").stdout;
            assert!(
                page.find("Waiting for your approval").unwrap() < page.find("Evidence").unwrap()
            );
            assert_contains(&page, "&#60;b&#62;pinned");
        }
        if command == "check" {
            sandbox.git("switch -q ralph/fix-auth");
        }
        sandbox.ralph(command).exits(code).add_to(&mut transcript);
    }
    transcript.snapshot("morning_after");
    assert_eq!(sandbox.calls(), 1);
}

#[test]
fn an_approval_in_another_clone_travels_back_with_the_run() {
    let (sandbox, _) = waiting_for_approval();
    let fetch = "fetch -q origin refs/heads/ralph/*:refs/heads/ralph/* refs/ralph/*:refs/ralph/*";
    sandbox.git("clone -q . ../other");
    let other = sandbox.at("../other");
    other.git(fetch);
    other.ralph("approve fix-auth").exits(0).says("Complete");
    other.git("push -q origin refs/ralph/*:refs/ralph/*");
    sandbox.ralph("merge fix-auth").exits(0).says("Approved");
    sandbox.assert_only_main();
}

#[test]
fn an_approval_survives_a_crash_before_the_run_is_completed() {
    let (sandbox, _) = waiting_for_approval();
    let journal_ref = sandbox
        .refs()
        .into_iter()
        .find(|name| name.ends_with("/journal"))
        .unwrap();
    sandbox.ralph("approve").exits(0);
    let mut files = files_under(&sandbox.path(".git/ralph/runs")).into_iter();
    let journal = files.find(|file| file.ends_with("journal.jsonl")).unwrap();
    sandbox.apply(&[
        truncate(journal, 9),
        git(&format!("update-ref -d {journal_ref}")),
    ]);
    sandbox.task().exits(0).findings(&["test-edited warn"]);
    assert_eq!(sandbox.calls(), 1);
}

#[test]
fn a_persons_edit_of_the_same_file_answers_the_question_only_by_undoing_it() {
    let (sandbox, _) = waiting_for_approval();
    sandbox.commit_on_run(&[append_line(TESTS, "// Mine.")]);
    sandbox
        .task()
        .exits(3)
        .findings(&["test-edited ask"])
        .says("pinned");
    sandbox.commit_on_run(&[replace(
        TESTS,
        "(!Session::open(\"a@b\", 0).admits(4000)",
        "(Session::open(\"a@b\", 0).admits(40)",
    )]);
    sandbox.task().exits(0).findings(&[]);
}

#[test]
fn an_approved_test_may_not_be_turned_off_later() {
    let (sandbox, _) = waiting_for_approval();
    sandbox.ralph("approve").exits(0);
    sandbox.ralph("hint 'Tidy up.'").exits(0);
    let turn_off = [
        replace(
            TESTS,
            "#[test]\nfn old_",
            "#[cfg(any())] mod off {\n#[test]\nfn old_",
        ),
        append_line(TESTS, "}"),
    ];
    sandbox.agent(&[&turn_off]);
    sandbox
        .ralph_json("task fix-auth --max-iterations 1")
        .verdicts(&[RolledBack]);
}

#[test]
fn a_request_covers_no_later_change_and_outlasts_a_stop() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[
        &[add_unsafe("first"), request("it is faster")],
        &[add_unsafe("second")],
        &[cargo("fmt"), solve()],
    ]);
    sandbox
        .ralph_json("task fix-auth --max-iterations 2")
        .verdicts(&[Kept, RolledBack]);
    sandbox
        .task()
        .exits(3)
        .findings(&["unsafe ask"])
        .says("it is faster");
    snapshot("prompt_after_a_refusal", &sandbox.prompt(3));
}

#[test]
fn a_test_that_only_the_run_shows_to_be_gone_waits_for_a_person_too() {
    let sandbox = Sandbox::quick_with(&[
        write(
            "build.rs",
            r#"fn main() { println!("cargo:rustc-cfg=more"); }"#,
        ),
        append_line(TESTS, "#[cfg(more)] #[test] fn more() {}"),
    ]);
    let turn_off = || write("build.rs", "fn main() {}");
    sandbox.agent(&[
        &[turn_off()],
        &[turn_off(), request("it is obsolete")],
        &[solve()],
    ]);
    sandbox
        .ralph_json("task fix-auth --max-iterations 2")
        .verdicts(&[RolledBack, Kept]);
    sandbox.task().exits(3).findings(&["test-gone ask"]);
}

#[test]
fn a_rolled_back_attempt_is_taken_back_on_top_of_later_work() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[
        &[add_unsafe("raw")],
        &[edit_the_spec()],
        &[spoil()],
        &[solve()],
    ]);
    sandbox.commit(&[manifest("max-stalls = 9")]);
    sandbox.ralph("task fix-auth").exits(0);

    let mut transcript = Transcript::default();
    for (number, code) in [(4, 2), (2, 1), (3, 1), (1, 0)] {
        let command = format!("approve fix-auth --attempt {number}");
        sandbox.ralph(&command).exits(code).add_to(&mut transcript);
    }
    transcript.snapshot("taken_back");
    sandbox.ralph("approve fix-auth --attempt 3").exits(1);
    sandbox.ralph("merge fix-auth").exits(0);
    assert_contains(&sandbox.read(LIB), "fn raw");
    assert_contains(&sandbox.read(LIB), FIX);
    assert_eq!(sandbox.calls(), 4);
}

#[test]
fn a_refusal_that_a_person_has_lifted_leaves_the_prompt() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[
        &[edit_the_spec()],
        &[add_unsafe("raw")],
        &[add_unsafe("raw"), solve()],
    ]);
    sandbox
        .ralph("task fix-auth --max-iterations 2")
        .exits(1)
        .snapshot("permit_suggested");
    sandbox.apply(&[
        manifest("allow-unsafe = true"),
        replace("Cargo.toml", "protect = ", "# "),
    ]);
    sandbox.task().exits(0).findings(&["unsafe warn"]);
    for refusal in ["safe Rust", "Add no `unsafe`", "is protected"] {
        assert_lacks(&sandbox.prompt(3), refusal);
    }
}

#[test]
fn a_hint_reopens_a_finished_run_and_is_repeated_after_a_rollback() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[&[solve()], &[spoil()], &[touch("NEWS")]]);
    sandbox.ralph("task fix-auth").exits(0);
    sandbox.ralph("hint 'Write the news.'").exits(0);
    sandbox.task().exits(0).verdicts(&[RolledBack, Kept]);
    assert_contains(&sandbox.prompt(3), "Write the news.");
    sandbox.task().exits(0).verdicts(&[]);
}

#[test]
fn a_run_is_not_done_while_its_hint_has_met_only_rollbacks_and_crashes() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[&[solve()], &[spoil()], &[exit(1)], &[touch("NEWS")]]);
    sandbox.task().exits(0);
    sandbox.ralph("hint 'Write the news.'").exits(0);
    let one_call = || sandbox.ralph_json("task fix-auth --max-iterations 1");
    one_call().exits(1).verdicts(&[RolledBack]);
    one_call().exits(1).verdicts(&[Unchanged]).says("a hint");
    one_call().exits(0).verdicts(&[Kept]);
    assert_contains(&sandbox.prompt(4), "Write the news.");
}

#[test]
fn levels_merge_kind_by_kind_and_the_reviewer_hears_of_findings() {
    let sandbox = Sandbox::quick_with(&[
        replace(
            "Cargo.toml",
            "protect = ",
            "rules = { unsafe = 'warn', other-build = 'forbid' }\nprotect = ",
        ),
        manifest(
            "rules.other-build = 'warn'\nrules.warnings = 'ask'\nreviewer = ['scripted-reviewer']",
        ),
        manifest("[features]\nextra = []"),
    ]);
    sandbox.tool("scripted-reviewer", &[say("RALPH_VERDICT: PASS")]);
    let breaks_a_feature = append_line(LIB, "#[cfg(feature = \"extra\")] compile_error!(\"no\");");
    sandbox.agent(&[&[solve(), add_unsafe("raw"), breaks_a_feature]]);
    sandbox
        .task()
        .exits(3)
        .findings(&["unsafe ask", "other-build ask"]);
    sandbox
        .ralph("show fix-auth 1 --transcript")
        .says("Asking: `raw` in `src/lib.rs` adds `unsafe`");
    let mut files = files_under(&sandbox.path(".git/ralph/runs")).into_iter();
    let prompt = files
        .find(|file| file.ends_with("review-prompt.md"))
        .unwrap();
    assert_contains(&sandbox.read(prompt), "adds `unsafe`");
}

#[test]
fn a_misspelt_kind_or_level_is_refused_with_its_line() {
    let mut transcript = Transcript::default();
    for toml in [
        "[package.metadata.ralph.rules]\nunsafe = 'warn'\ndependancy = 'warn'",
        "rules.unsafe = 'forbidden'",
        "rules.unsafe = true",
        "rules.protect = 'allow'",
        "rules = 'warn'",
        "rule.unsafe = 'warn'",
    ] {
        transcript.note(toml);
        let sandbox = Sandbox::quick_with(&[manifest(toml)]);
        sandbox
            .ralph("task fix-auth")
            .exits(2)
            .add_to(&mut transcript);
    }
    for kind in ["unsave", "build"] {
        let command = format!("check --base main --allow {kind}");
        Sandbox::quick()
            .ralph(&command)
            .exits(2)
            .add_to(&mut transcript);
    }
    transcript.snapshot("misspelt_levels");
}

#[test]
fn the_gate_lets_through_only_what_a_maintainer_allows() {
    let sandbox = Sandbox::quick();
    sandbox.apply(&[git("switch -qc pr")]).commit(&[
        solve(),
        replace(TESTS, "admits(60));", "admits(60)); assert!(true);"),
        replace("Cargo.toml", "tasks.tidy", "tasks.clean"),
    ]);
    sandbox.ralph("check fix-auth --base main").exits(0);

    sandbox.commit(&[spoil(), manifest("max-stalls = 9")]);
    sandbox
        .ralph("check fix-auth --base main")
        .exits(1)
        .says("`metadata.ralph`");
    sandbox
        .ralph("check fix-auth --base main --allow terms")
        .exits(1)
        .says("now fails");
    sandbox
        .ralph("check fix-auth --base main --allow terms --allow test")
        .exits(0)
        .snapshot("allowed");
}

#[test]
fn a_merge_names_the_hint_that_it_leaves_out() {
    let sandbox = Sandbox::quick();
    sandbox.task().exits(0);
    sandbox.ralph("hint shorter").exits(0);
    let status = sandbox.ralph("status").stdout;
    assert_contains(&status, "calls the agent with your hint");
    sandbox
        .ralph("merge")
        .exits(0)
        .says("no agent has answered your last hint");
}
