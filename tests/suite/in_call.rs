//! `cargo ralph check`, when the agent runs it during a call.

use crate::support::*;

/// Runs the check, and keeps what it printed and its exit code beside the project.
fn check(sandbox: &Sandbox, name: &str) -> Step {
    let command = "sh -c 'cargo ralph check 2>&1; echo \"[exit $?]\"'";
    save_output(command, sandbox.outside("scripts").join(name))
}

#[track_caller]
fn assert_heard(sandbox: &Sandbox, name: &str, parts: &[&str]) {
    for part in parts {
        assert_contains(&sandbox.read(sandbox.outside("scripts").join(name)), part);
    }
}

fn hears_each_verdict(flags: &str) {
    let sandbox = Sandbox::quick().confined();

    let (source, tests) = (
        sandbox.read("src/lib.rs"),
        sandbox.read("tests/sessions.rs"),
    );
    sandbox.agent(&[&[
        check(&sandbox, "idle"),
        spoil(),
        check(&sandbox, "spoilt"),
        write("src/lib.rs", source),
        weaken_the_test(),
        check(&sandbox, "weakened"),
        write("tests/sessions.rs", tests),
        solve(),
        write("tests/new.rs", "#[test] fn new() {}\n"),
        check(&sandbox, "solved"),
    ]]);
    sandbox
        .ralph_json(&format!("task fix-auth {flags}"))
        .exits(0)
        .verdicts(&[Kept]);
    assert_heard(
        &sandbox,
        "idle",
        &["expired_session", "left to do", "[exit 1]"],
    );
    assert_heard(
        &sandbox,
        "spoilt",
        &["case_does_not_matter", "ROLLED BACK\n", "[exit 1]"],
    );
    assert_heard(
        &sandbox,
        "weakened",
        &["ROLLED BACK, unless you ask", "[exit 1]"],
    );
    assert_heard(
        &sandbox,
        "solved",
        &["would be kept, and passes", "[exit 0]"],
    );
}

#[test]
fn the_agent_hears_the_verdict_that_its_work_would_get() {
    hears_each_verdict("--no-sandbox");
}

#[test]
fn it_hears_the_same_in_the_sandbox() {
    if *crate::confinement::HAS_LANDLOCK {
        hears_each_verdict("");
    }
}

#[test]
fn the_check_counts_from_the_checkpoint_and_by_the_runs_own_terms() {
    let sandbox = Sandbox::quick_with(&[
        write(".gitignore", "/target\n.env\n"),
        manifest("checks = 'test -e NEWS.md'\nprotect = '.env'"),
    ]);
    sandbox.apply(&[write(".env", "A=1\n")]);
    sandbox.agent(&[
        &[solve()],
        &[
            replace("src/lib.rs", FIX, BUG),
            check(&sandbox, "undone"),
            solve(),
            replace("Cargo.toml", "test -e NEWS.md", "true"),
            write(".env", "A=2\n"),
            check(&sandbox, "loosened"),
        ],
    ]);
    sandbox
        .ralph_json("task fix-auth --max-iterations 2")
        .verdicts(&[Kept, RolledBack]);
    assert_heard(&sandbox, "undone", &["passed before", "ROLLED BACK"]);
    assert_heard(
        &sandbox,
        "loosened",
        &["metadata.ralph", "`.env` is protected", "ROLLED BACK"],
    );
}

#[test]
fn the_check_tells_nothing_of_held_out_tests() {
    let sandbox = Sandbox::quick_with(&[manifest("holdout = '../unseen'\nmax-iterations = 1")]);
    sandbox.apply(&[write(
        "../unseen/more.rs",
        "#[test] fn secret() { panic!() }",
    )]);
    let unmarked = save_output(
        "sh -c 'env -u RALPH_TASK cargo ralph check 2>&1'",
        sandbox.outside("scripts/unmarked"),
    );
    sandbox.agent(&[&[solve(), check(&sandbox, "heard"), unmarked]]);
    sandbox.task().exits(1);
    assert_heard(&sandbox, "unmarked", &["tests that you cannot see"]);
    assert_heard(
        &sandbox,
        "heard",
        &["tests that you cannot see", "[exit 0]"],
    );
}

#[test]
fn a_worse_number_is_said_to_be_rolled_back_unless_it_may_be_a_repair() {
    let sandbox = Sandbox::quick_with(&[manifest(
        "metric = { command = 'wc -l <src/lib.rs', target = 1 }\nmax-iterations = 2",
    )]);
    sandbox.agent(&[
        &[solve(), dither(), check(&sandbox, "repair")],
        &[dither(), check(&sandbox, "loss")],
    ]);
    sandbox.task().verdicts(&[Kept, RolledBack]);
    assert_heard(&sandbox, "repair", &["45 → 46", "would be kept"]);
    assert_heard(
        &sandbox,
        "loss",
        &["got worse, from 46 to 47", "ROLLED BACK"],
    );
}

#[test]
fn the_check_does_without_the_agents_ignored_files_and_says_what_a_person_must_approve() {
    let sandbox = Sandbox::quick_with(&[write(".gitignore", "/target\n*.log\n")]);
    let reads = |file| format!("#[test] fn reads() {{ std::fs::read({file:?}).unwrap(); }}");
    sandbox.apply(&[write("users.log", "mine")]);
    sandbox.agent(&[&[
        solve(),
        touch("agents.log"),
        write("tests/new.rs", reads("agents.log")),
        check(&sandbox, "ignored"),
        write("tests/new.rs", reads("users.log")),
        append_line("users.log", "more"),
        append_line("src/lib.rs", "pub fn later() { todo!() }"),
        check(&sandbox, "stub"),
    ]]);
    sandbox.task().exits(3);
    assert_heard(
        &sandbox,
        "ignored",
        &["`reads` (tests/new.rs) fails", "[exit 1]"],
    );
    assert_heard(
        &sandbox,
        "stub",
        &["a person would have to approve", "[exit 3]"],
    );
}

#[test]
fn the_check_knows_what_an_invariant_or_an_earlier_stage_would_roll_back() {
    let sandbox = Sandbox::quick_with(&[
        write("DEBT", "1\n2\n"),
        manifest(
            "needs = 'plan'
            invariants = 'test ! -e JUNK'
            [package.metadata.ralph.tasks.plan]
            goal = 'Plan.'
            tests = 'live_session'
            checks = 'test -e PLAN.md'
            metric = { command = 'wc -l <DEBT', target = 1 }",
        ),
    ]);
    let breaches = [
        ("plan", remove("PLAN.md")),
        ("junk", touch("JUNK")),
        ("debt", append_line("DEBT", "2")),
    ];
    let [plan, junk, debt] = breaches.map(|(name, breach)| [breach, check(&sandbox, name)]);
    let first_stage = [touch("PLAN.md"), write("DEBT", "1\n")];
    sandbox.agent(&[&first_stage, &plan, &junk, &debt]);
    sandbox
        .task()
        .verdicts(&[Kept, RolledBack, RolledBack, RolledBack]);
    assert_heard(&sandbox, "plan", &["PLAN.md", "ROLLED BACK"]);
    assert_heard(&sandbox, "junk", &["JUNK", "ROLLED BACK"]);
    assert_heard(&sandbox, "debt", &["DEBT", "ROLLED BACK"]);
}
