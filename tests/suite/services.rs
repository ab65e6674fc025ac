//! `setup`, `reset` and `teardown`.

pub mod recipes;

use crate::support::Verdict::{Kept, RolledBack};
use crate::support::*;

/// Puts keys among the defaults of the project's manifest.
pub fn defaults(toml: &str) -> Step {
    const HEADER: &str = "[package.metadata.ralph]";
    replace(
        "Cargo.toml",
        HEADER,
        &format!("{HEADER}\n{}", toml.trim_start_matches(HEADER)),
    )
}

/// The server is a `sleep`, and the database a file. `up` and `down` beside the project list the checkouts.
fn project(more: &[Step]) -> Sandbox {
    let setup = r#"echo "$RALPH_CHECKOUT" >>"$SANDBOX/up"
        mkdir -p assets/deep && echo built >assets/deep/app.js && echo made >made.txt
        flock -s "$SANDBOX/alive" sleep 600 &
        printf 'SERVER=%s\r\nDB=%s/db %s\n' $! "$SANDBOX" "$RALPH_CHECKOUT" >>"$RALPH_ENV""#;
    let test = r#"#[test]
        fn uses_all() {
            let db = std::env::var("DB").unwrap();
            assert_eq!(std::fs::read_to_string(&db).unwrap(), "users\n");
            std::fs::write(db, "rows").unwrap();
            assert!(std::fs::exists("assets/deep/app.js").unwrap() && std::fs::exists("made.txt").unwrap());
        }"#;
    Sandbox::quick_with(&[
        write("setup.sh", setup),
        write("schema.sql", "users\n"),
        write("tests/db.rs", test),
        append_line(".gitignore", "/assets"),
        defaults(
            r#"setup = 'sh setup.sh'
            reset = 'kill -0 $SERVER && ! grep oops schema.sql && cat schema.sql >"$DB"'
            teardown = 'echo "$RALPH_CHECKOUT" >>"$SANDBOX/down"'"#,
        ),
        all_of(more),
    ])
}

#[track_caller]
fn assert_all_torn_down(sandbox: &Sandbox, checkouts: usize) {
    let [mut up, mut down] = ["../up", "../down"].map(|it| sandbox.lines(it));
    up.sort();
    down.sort();
    up.dedup();
    assert_eq!((up.len(), &up), (checkouts, &down));
    sandbox.run("flock -n ../alive true").exits(0);
}

#[test]
fn each_checkout_is_set_up_once_and_no_tree_sees_what_another_left() {
    for sandbox in [project(&[]), project(&[]).confined()] {
        let is_confined = sandbox.env("CARGO_RALPH_SANDBOX") == "true";
        if is_confined && !*crate::confinement::HAS_LANDLOCK {
            continue;
        }
        sandbox.agent(&[
            &[solve(), write("schema.sql", "oops\n")],
            &[solve(), append_line("setup.sh", "# mine")],
            &[spoil()],
            &[run(r#"sh -c 'grep -x users "$DB" && test -e made.txt && test -e assets/deep/app.js'"#), solve()],
        ]);
        let ran = sandbox
            .ralph_json("task fix-auth --config max-stalls=9")
            .exits(0)
            .verdicts(&[RolledBack, RolledBack, RolledBack, Kept]);
        if !is_confined {
            ran.snapshot("rollbacks");
        }
        assert_contains(&sandbox.prompt(2), "oops");
        assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
        assert_all_torn_down(&sandbox, 2);
    }
}

#[test]
fn the_teardown_follows_an_interrupt_at_once_and_a_kill_with_the_next_command() {
    let sandbox = project(&[]);
    sandbox.agent(&[&[hang()], &[hang()], &[solve()]]);
    sandbox
        .start("task fix-auth")
        .wait_for("ready")
        .signal(Signal::Interrupt)
        .exits(130);
    assert_all_torn_down(&sandbox, 1);
    sandbox
        .start("task fix-auth")
        .wait_for("ready")
        .signal(Signal::Kill);
    sandbox.ralph("status").exits(0);
    assert_all_torn_down(&sandbox, 2);
    sandbox.task().exits(0).verdicts(&[Kept]);
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
    assert_all_torn_down(&sandbox, 4);
}

#[test]
fn a_server_that_the_agent_ends_is_started_again() {
    let sandbox = project(&[]);
    sandbox.agent(&[
        &[
            dither(),
            run("sh -c 'kill $SERVER'"),
            replace("schema.sql", "users", "oops"),
        ],
        &[solve()],
    ]);
    sandbox.commit(&[replace(
        "Cargo.toml",
        "kill -0 $SERVER",
        "ps -o stat= -p $SERVER | grep -qv Z",
    )]);
    sandbox.task().exits(0).verdicts(&[RolledBack, Kept]);
    assert_all_torn_down(&sandbox, 3);
}

#[test]
fn a_failure_that_no_attempt_has_caused_stops_the_run_with_its_output() {
    let sandbox = project(&[append_line("setup.sh", "\necho no such package; exit 3")]);
    sandbox.task().exits(2).snapshot("failure_at_the_start");
    assert_eq!(sandbox.calls(), 0);
    assert_all_torn_down(&sandbox, 1);

    let sandbox = project(&[append_line(
        "setup.sh",
        "\nmkdir \"$SANDBOX/port\" 2>/dev/null || { echo port in use; exit 1; }",
    )]);
    sandbox.task().exits(2).snapshot("fixed_port");
    sandbox.commit(&[replace(
        "Cargo.toml",
        "'sh setup.sh'",
        "'sh setup.sh; true'",
    )]);
    sandbox.task().exits(0).verdicts(&[Kept]);
    assert_eq!(sandbox.calls(), 1);
}

#[test]
fn an_attempt_on_which_the_setup_fails_is_rolled_back_by_the_proof() {
    let sandbox = project(&[
        write("packages.txt", ""),
        append_line("setup.sh", "\n! grep missing packages.txt"),
    ]);
    sandbox.agent(&[&[solve(), write("packages.txt", "missing")], &[solve()]]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, Kept])
        .says(r#""kind":"setup""#);
}

#[test]
fn work_in_an_empty_folder_that_the_setup_made_is_committed() {
    let sandbox = project(&[append_line("setup.sh", "\nmkdir -p migrations")]);
    sandbox.agent(&[&[solve(), write("migrations/1.sql", "more")]]);
    sandbox.task().exits(0);
    assert_eq!(sandbox.changed_files(), ["migrations/1.sql", "src/lib.rs"]);
}
