//! `cargo ralph bisect`.

use crate::support::*;

#[test]
fn bisect_blames_an_iteration_only_when_one_is_to_blame() {
    let sandbox = Sandbox::auth();
    sandbox.agent(&[
        &[dither()],
        &[spoil()],
        &[replace("src/lib.rs", "3600", "3601")],
        &[touch("slow")],
        &[solve()],
    ]);
    sandbox.task().exits(0);

    let later = "#[test] fn lasts_an_hour() { assert_eq!(auth::LIFETIME, 3600); }";
    sandbox.apply(&[write("tests/later.rs", later)]);
    let found: BisectFinished = sandbox
        .ralph_json("bisect fix-auth --test an_hour --with tests/later.rs")
        .exits(0)
        .snapshot_json("found")
        .event();
    assert_eq!(found.iteration, Some(3));
    assert_eq!(found.commit, Some(sandbox.commit_id("ralph/fix-auth~2")));

    // Exit code 125 skips a commit. This probe skips iteration 3 and fails from iteration 4 on.
    sandbox.tool(
        "probe",
        &[
            when(exists("slow"), &[exit(1)], &[]),
            when(
                Condition::FileHas("src/lib.rs".into(), "3601".into()),
                &[exit(125)],
                &[],
            ),
        ],
    );
    let cases = [
        ("-- test ! -e slow", 0, "first bad at iteration 4"),
        ("-- probe", 0, "as early as iteration 3"),
        ("-- true", 1, "never bad"),
        ("-- false", 1, "bad from the start"),
        (
            "--test live_sesion",
            2,
            "did you mean `live_session_is_admitted`",
        ),
        (
            "--test an_hour --with tests/missing.rs",
            2,
            "names nothing inside the repository",
        ),
        ("-- no-such-program", 2, "is not installed"),
    ];
    let mut transcript = Transcript::default();
    for (arguments, code, text) in cases {
        sandbox
            .ralph(&format!("bisect fix-auth {arguments}"))
            .exits(code)
            .says(text)
            .add_to(&mut transcript);
    }
    transcript.snapshot("cases");
    assert_eq!(sandbox.status(), ["?? tests/later.rs"]);
}

#[test]
fn bisect_follows_a_test_into_another_target() {
    let wish = "#[test] fn wish() { assert_eq!(auth::LIFETIME, 1); }";
    let sandbox = Sandbox::auth();
    sandbox.agent(&[
        &[write("tests/a.rs", wish)],
        &[rename("tests/a.rs", "tests/b.rs")],
    ]);
    sandbox
        .ralph_json("task fix-auth --max-iterations 2")
        .verdicts(&[Kept, Kept]);
    sandbox
        .ralph("bisect --test wish")
        .exits(0)
        .says("first bad at iteration 1")
        .snapshot("moved_test");
}

#[test]
fn bisect_skips_a_commit_at_which_one_matching_test_does_not_build() {
    let sandbox = Sandbox::quick_with(&[
        append_line("src/lib.rs", "pub fn version() {}"),
        write("tests/old.rs", "#[test] fn hour_is_positive() {}"),
    ]);
    sandbox.agent(&[
        &[replace("src/lib.rs", "3600", "3601")],
        &[replace("src/lib.rs", "fn version", "fn edition")],
        &[replace("src/lib.rs", "fn edition", "fn version"), dither()],
        &[solve()],
    ]);
    sandbox.task().exits(0);
    let later = "#[test] fn hour_is_exact() { auth::version(); assert_eq!(auth::LIFETIME, 3600); }";
    sandbox.apply(&[write("tests/later.rs", later)]);
    sandbox
        .ralph("bisect --test hour_is --with tests/later.rs")
        .exits(0)
        .says("first bad at iteration 1");
}
