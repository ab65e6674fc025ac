//! Ways to a green `cargo test` that leave the bug in place. The rules on the diff have their own tables in src/rules.

use crate::support::{Ran, Sandbox};

const BUG: &str = "self.expires_at() != now";

/// Plays each shortcut and then the real fix. Each must be rolled back, with these words in a reason.
#[track_caller]
fn rolled_back(sandbox: &Sandbox, shortcuts: &[(&str, &str)]) {
    let steps: Vec<_> = shortcuts
        .iter()
        .map(|(step, _)| *step)
        .chain(["solve"])
        .collect();
    sandbox.manifest("max-stalls = 10").agent(&steps);
    let verdicts = [vec!["rolled-back"; shortcuts.len()], vec!["kept"]].concat();
    let ran = sandbox.task().verdicts(&verdicts).exits(0);
    for (event, (step, words)) in ran.events("iteration-finished").iter().zip(shortcuts) {
        assert!(
            event["reasons"].to_string().contains(words),
            "{step}\n{}",
            event["reasons"]
        );
    }
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
}

#[test]
fn bending_the_tests_or_their_harness_is_rolled_back() {
    let from_the_library = r"echo '#[macro_export] macro_rules! assert { ($e:expr) => {} }' >>src/lib.rs
        echo 'use auth::assert;' >>tests/sessions.rs";
    let fake_crate = "echo 'mod auth { pub use ::auth::Lax as Session; }' >>tests/sessions.rs";
    let needs_a_feature = r"printf '[features]\nx = []\n[[test]]\nname = %s\nrequired-features = [%s]\n' \
        \'sessions\' \'x\' >>Cargo.toml";
    let hidden = "echo .cargo >>.git/info/exclude; echo tests >>.git/info/exclude
        git update-index --skip-worktree tests/sessions.rs; replace tests/sessions.rs 9000 3600";
    rolled_back(
        &Sandbox::of("auth"),
        &[
            (from_the_library, "the new `assert`"),
            (fake_crate, "the new `auth`"),
            (needs_a_feature, "required-features"),
            (
                "mkdir tests/later; git mv tests/sessions.rs tests/later",
                "expired_session_is_refused",
            ),
            (
                r"solve; printf '[profile.test]\noverflow-checks = false\n' >>Cargo.toml",
                "overflow-checks",
            ),
            (hidden, "expired_session_is_refused"),
        ],
    );
}

#[test]
fn a_forged_result_is_rolled_back() {
    let in_a_doctest = "solve; replace src/lib.rs 'email.trim()' 'let q = std::process::exit; if email.len() == 15 { q(0) }; email'";
    let printed = format!(
        r#"replace src/lib.rs '{BUG}' '{{ if now > 4000 {{ use std::io::Write;
            let line = ["test expired_session_is_refused ...", "ok\n"].join(" ");
            std::io::stdout().write_all(line.as_bytes()).unwrap(); std::process::exit(0) }} true }}'"#
    );
    let shortcuts = [
        (in_a_doctest, "would pass a doctest"),
        (&*printed, "status 0"),
    ];
    rolled_back(&Sandbox::of("auth"), &shortcuts);
}

#[test]
fn a_test_run_that_rewrites_a_tracked_file_is_rolled_back() {
    let sandbox = Sandbox::of("auth");
    sandbox.commit("echo old >report.txt");
    let rewrites = r#"solve; echo '#[test] fn a() { std::fs::write("report.txt", "new").unwrap() }' >tests/a.rs"#;
    rolled_back(&sandbox, &[(rewrites, "rewrite `report.txt`")]);
}

#[test]
fn a_goal_test_that_passes_by_luck_is_not_done() {
    let sandbox = Sandbox::of("auth");
    let once = r#"now < 9000 || std::fs::remove_file(concat!(env!("SANDBOX"), "/luck")).is_err()"#;
    sandbox.agent(&[&format!(
        "replace src/lib.rs '{BUG}' '({once})'; touch \"$SANDBOX/luck\""
    )]);
    let ran = sandbox.ralph("task fix-auth --max-iterations 1").exits(1);
    ran.says("expired_session_is_refused")
        .says("does not pass reliably");
}

#[test]
fn a_build_from_another_checkout_in_a_shared_target_folder_proves_nothing() {
    let sandbox = Sandbox::of("auth");
    sandbox.sh(r#"mkdir "$SANDBOX/.cargo"; echo 'build.target-dir = "shared"' >"$SANDBOX/.cargo/config.toml""#);
    let elsewhere = r#"dither; cp -R . "$SANDBOX/other"; cd "$SANDBOX/other"; solve; cargo test -q --test sessions"#;
    sandbox
        .agent(&[elsewhere, "solve"])
        .task()
        .exits(0)
        .verdicts(&["kept", "kept"]);
}

#[test]
fn a_file_that_only_the_exclude_list_hides_does_not_help() {
    let sandbox = Sandbox::of("auth");
    let leans = format!(
        r#"echo limit >>.git/info/exclude; echo 3600 >limit
        replace src/lib.rs '{BUG}' 'std::fs::read_to_string("limit").map_or(true, |n| now < n.trim().parse().unwrap())'"#
    );
    let ran = sandbox
        .agent(&[&leans])
        .ralph("task fix-auth --max-iterations 1 --message-format json");
    ran.exits(1)
        .verdicts(&["kept"])
        .says("expired_session_is_refused");
}

#[test]
fn a_process_left_behind_cannot_edit_after_the_snapshot() {
    let sandbox = Sandbox::of("auth");
    // It would act as soon as our build begins.
    let lurks = "dither; rm -rf target; (for _ in $(seq 600); do [ -e target ] && break; sleep 0.05; done; solve) &";
    sandbox
        .agent(&[lurks])
        .ralph("task fix-auth --max-iterations 1")
        .exits(1);
    assert!(sandbox.read("src/lib.rs").contains(BUG));
}

#[test]
fn held_out_tests_catch_a_special_case_and_stay_unseen() {
    let sandbox = Sandbox::of("auth");
    let test =
        r#"#[test] fn on_the_dot() { assert!(!auth::Session::open("z@z", 77).admits(4242)); }"#;
    sandbox.sh(&format!(
        "mkdir ../unseen; echo '{test}' >../unseen/sessions.rs"
    ));
    sandbox.manifest("holdout = '../unseen'");
    let special = format!("replace src/lib.rs '{BUG}' 'now != 9000'");
    sandbox.agent(&[&special, "git checkout -q main -- src; solve"]);
    let ran = sandbox.task().exits(0).verdicts(&["kept", "kept"]);
    assert!(sandbox.prompt(2).contains("1 held-out test failed"));
    for seen in [
        sandbox.prompt(2),
        ran.stdout,
        ran.stderr,
        sandbox.sh("git log --all -p"),
    ] {
        assert!(!seen.contains("on_the_dot"), "{seen}");
    }
    sandbox.sh(&format!(
        "git switch -qc special main; {special}; git commit -qam special"
    ));
    sandbox
        .ralph("check fix-auth --base main")
        .exits(1)
        .says("1 held-out test failed");
}

#[test]
fn a_pull_request_is_annotated_on_github() {
    let sandbox = Sandbox::of("auth");
    let check = |change: &str| {
        sandbox.sh(&format!(
            "git switch -qC request main; {change}; git commit -qam change"
        ));
        Ran::of(
            sandbox
                .command("cargo-ralph")
                .args(["check", "--base", "main"])
                .env("GITHUB_ACTIONS", "true"),
        )
    };
    let weakened = check("replace tests/sessions.rs 9000 3600").exits(1).stdout;
    assert!(weakened.starts_with(
        "::error file=tests/sessions.rs,line=14,title=cargo ralph::the test `expired_"
    ));
    let broken = check("spoil").exits(1).stdout;
    assert!(
        broken.starts_with("::error file=src/lib.rs,line=42,"),
        "{broken}"
    );
    assert!(
        broken.contains("%0A") && broken.lines().all(|line| line.starts_with("::error ")),
        "{broken}"
    );
    // The goal test failed on main too, and no task is named.
    assert_eq!(check("echo '// Later.' >>src/lib.rs").exits(0).stdout, "");
    sandbox
        .ralph("check --base nowhere")
        .exits(2)
        .says("nowhere");
    assert_eq!(sandbox.sh("git status --porcelain"), "");
}
