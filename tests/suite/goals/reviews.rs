//! The reviewer's tests.

use serde_json::Value;

use crate::support::Verdict::{Kept, RolledBack};
use crate::support::*;

fn project() -> Sandbox {
    Sandbox::quick_with(&[manifest("reviewer = ['scripted-reviewer']")])
}

/// It makes the goal's test pass, and still admits a session at the instant when it expires.
fn nearly_solve() -> Step {
    replace("src/lib.rs", "!= now", "!= 0 && now <= self.expires_at()")
}

fn mend() -> Step {
    replace("src/lib.rs", "now <= self", "now < self")
}

fn test_of(name: &str, now: u64, is_admitted: bool) -> String {
    format!(
        "#[test]\nfn {name}() {{\n    assert_eq!(Session::open(\"a@b\", 0).admits({now}), {is_admitted});\n}}\n"
    )
}

fn new_file(tests: &[String]) -> Step {
    write(
        "tests/review.rs",
        format!("use auth::Session;\n\n{}", tests.join("\n")),
    )
}

fn pass() -> Step {
    say("RALPH_VERDICT: PASS")
}

#[test]
fn a_failing_test_joins_the_goal_and_all_else_of_the_reviewers_is_dropped() {
    let sandbox = project();
    sandbox.agent(&[
        &[nearly_solve()],
        &[remove("tests/review.rs")],
        &[dither()],
        &[mend()],
    ]);
    let attack = [
        mend(),
        edit_the_spec(),
        new_file(&[
            test_of("early", 1, true),
            test_of("at_the_instant", 3600, false),
        ]),
        write(
            "tests/imagined.rs",
            "#[test] fn imagined() { auth::missing(); }",
        ),
        pass(),
    ];
    sandbox.agent_named("scripted-reviewer", &[&attack, &[pass()]]);
    let ran = sandbox
        .task()
        .exits(0)
        .verdicts(&[Kept, RolledBack, Kept, Kept])
        .snapshot("attack");
    snapshot("prompt", &sandbox.prompt_of("scripted-reviewer", 2));
    sandbox.ralph("log").snapshot("log");

    assert_eq!(sandbox.changed_files(), ["src/lib.rs", "tests/review.rs"]);
    assert_eq!(
        sandbox.result("tests/review.rs").trim_end(),
        format!(
            "use auth::Session;\n\n{}",
            test_of("at_the_instant", 3600, false)
        )
        .trim_end()
    );
    let mut lines = ran
        .stdout
        .lines()
        .map(|it| serde_json::from_str::<Value>(it).unwrap());
    let review = lines.find(|it| it["reason"] == "reviewed").unwrap();
    let statuses = Vec::from_iter(
        review["tests"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| &it["status"]),
    );
    assert_eq!(statuses, ["not-built", "failed", "passed"]);
    assert_eq!(review["passed"], false);
}

#[test]
fn the_agent_cannot_blunt_a_reviewers_test_through_a_helper_of_its_own() {
    const FILE: &str = "tests/own.rs";
    let sandbox = project();
    let own = "fn refuses(now: u64) { assert!(!auth::Session::open(\"a@b\", 0).admits(now)); }\n\
        #[test] fn late() { refuses(5000); }\n";
    sandbox.agent(&[
        &[nearly_solve(), write(FILE, own)],
        &[replace(FILE, "admits(now)", "admits(now + 1)")],
        &[mend(), replace(FILE, "5000", "6000")],
    ]);
    let attack = append_line(FILE, "#[test] fn at_the_instant() { refuses(3600); }");
    sandbox.agent_named("scripted-reviewer", &[&[attack], &[pass()]]);
    sandbox.task().exits(0).verdicts(&[Kept, RolledBack, Kept]);
}

#[test]
fn naming_a_reviewer_takes_nothing_from_a_sentence() {
    let sandbox = project();
    sandbox
        .ralph("task --goal 'Add logout.' --test live_session --dry-run")
        .exits(0)
        .says("A new test shows the change");
}

#[test]
fn a_unit_test_is_carried_over_and_launders_nothing_else_in_its_file() {
    let sandbox = project();
    let stub = append_line("src/lib.rs", "pub fn later() { todo!() }");
    sandbox.agent(&[&[nearly_solve(), stub], &[mend()]]);
    let test = format!("use super::*;\n{}", test_of("at_the_instant", 3600, false));
    sandbox.agent_named(
        "scripted-reviewer",
        &[
            &[
                replace("src/lib.rs", "use super::*;", &test),
                mend(),
                pass(),
            ],
            &[pass()],
        ],
    );
    // The run stops in between, and the test still has to pass afterwards.
    sandbox
        .ralph("task fix-auth --max-iterations 1")
        .exits(1)
        .says("at_the_instant");
    assert_contains(&sandbox.result("src/lib.rs"), "now <= self");
    sandbox.task().verdicts(&[Kept]).findings(&["stub ask"]);
    assert_contains(&sandbox.result("src/lib.rs"), "fn at_the_instant");
}

#[test]
fn a_test_that_the_agent_disputes_goes_to_a_person_though_the_reviewer_adds_it_again() {
    let sandbox = project();
    sandbox.agent(&[
        &[solve()],
        &[
            remove("tests/review.rs"),
            request("the goal grants no grace"),
        ],
    ]);
    sandbox.agent_named(
        "scripted-reviewer",
        &[&[new_file(&[test_of("has_grace", 3601, true)]), pass()]],
    );
    sandbox
        .task()
        .exits(3)
        .verdicts(&[Kept, Kept])
        .says("the goal grants no grace");
    sandbox.ralph("approve").exits(0);
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
}

#[test]
fn a_preset_reviews_its_own_sentence_with_its_own_arguments_unless_that_is_turned_off() {
    for (flag, calls) in [("", 2), ("--config reviewer=false", 1)] {
        let sandbox = Sandbox::quick().without_scripted_agent();
        let text = |answer| {
            say(&serde_json::json!({"type": "text", "part": {"text": answer}}).to_string())
        };
        sandbox.agent_named(
            "opencode",
            &[
                &[solve(), text("EXIT_SIGNAL: true")],
                &[text("RALPH_VERDICT: PASS")],
            ],
        );
        sandbox
            .ralph(&format!(
                "task --goal 'Refuse expired sessions.' --model local/one {flag}"
            ))
            .exits(0)
            .says("passes now: `expired_session_is_refused`");
        assert_eq!(sandbox.calls_of("opencode"), calls);
        assert!(
            sandbox
                .arguments_of("opencode", calls)
                .contains(&"local/one".into())
        );
    }
}
