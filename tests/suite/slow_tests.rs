//! `slow`, with the recipe of docs/guide/database.md.

use crate::services::{defaults, recipes::recipe};
use crate::support::Verdict::Kept;
use crate::support::*;

/// A test that adds its name to the file `ran` beside the project.
fn logged(name: &str, body: &str) -> String {
    format!(
        r#"#[test] fn {name}() {{
            use std::io::Write;
            let log = std::env::var("SANDBOX").unwrap() + "/ran";
            std::fs::File::options().create(true).append(true).open(log).unwrap().write_all(b"{name}\n").unwrap();
            {body}
        }}"#
    )
}

fn project(soak_long: &str) -> Sandbox {
    let sandbox = Sandbox::quick_with(&[
        defaults(recipe("Slow tests")),
        write(
            "tests/long.rs",
            logged("soak_long", soak_long) + &logged("soak_other", ""),
        ),
        write("tests/end_to_end.rs", logged("checkout", "")),
        append_line("src/lib.rs", "pub const LIMIT: u8 = 1;"),
    ]);
    sandbox.apply(&[touch("../ran")]);
    sandbox
}

#[test]
fn one_that_fails_in_the_proof_joins_the_quick_verdict_for_good_and_the_others_do_not() {
    let sandbox = project("assert_eq!(auth::LIMIT, 1);");
    let (ran, before) = (sandbox.outside("ran"), sandbox.outside("before"));
    sandbox.agent(&[
        &[dither()],
        &[
            copy(&ran, &before),
            solve(),
            replace("src/lib.rs", "u8 = 1", "u8 = 2"),
        ],
        &[dither()],
        &[
            copy(&ran, sandbox.outside("between")),
            replace("src/lib.rs", "u8 = 2", "u8 = 1"),
        ],
    ]);
    sandbox
        .ralph_json("task fix-auth --max-iterations 2")
        .exits(1)
        .verdicts(&[Kept, Kept])
        .snapshot("joins");
    assert_eq!(sandbox.read(before), "");

    sandbox.apply(&[write(&ran, "")]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Kept, Kept])
        .says("the proof also ran 2 slow tests");
    assert_contains(&sandbox.prompt(4), "soak_long");
    let mut between = sandbox.lines("../between");
    between.dedup();
    assert_eq!(between, ["soak_long"]);
}

#[test]
fn one_that_failed_at_the_start_blocks_no_goal_that_does_not_name_it() {
    project("panic!();").task().exits(0).verdicts(&[Kept]);
}

#[test]
fn one_that_the_goal_names_or_the_run_adds_runs_at_once() {
    let sandbox = project("");
    let test = logged(
        "soak_late",
        r#"assert!(!auth::Session::open("a@b", 0).admits(90000));"#,
    );
    sandbox.agent(&[&[
        copy(sandbox.outside("ran"), sandbox.outside("before")),
        solve(),
        write("tests/late.rs", test),
    ]]);
    sandbox
        .ralph("task fix-auth --config \"tests=['soak_other']\" --config reproduce=true")
        .exits(0)
        .says("`expired_session_is_refused`, `soak_late`");
    assert_eq!(sandbox.lines("../before"), ["soak_other"]);
}

#[test]
fn one_that_crashes_its_process_is_not_taken_for_flaky() {
    let sandbox = project("if auth::LIMIT != 1 { std::process::abort(); }");
    sandbox.agent(&[
        &[solve(), replace("src/lib.rs", "u8 = 1", "u8 = 2")],
        &[dither()],
        &[replace("src/lib.rs", "u8 = 2", "u8 = 1")],
    ]);
    sandbox.task().exits(0).verdicts(&[Kept, Kept, Kept]);
    assert_contains(&sandbox.prompt(3), "`soak_long`");
}
