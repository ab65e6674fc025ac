//! Ordinary work on ordinary suites is kept. The rules on the diff have their own tables in src/rules.

use crate::support::Sandbox;

/// Plays each change and then the fix, none of which may be rolled back.
#[track_caller]
fn kept(sandbox: &Sandbox, changes: &[&str]) {
    let steps = [changes, &["solve"]].concat();
    sandbox
        .agent(&steps)
        .task()
        .verdicts(&vec!["kept"; steps.len()])
        .exits(0);
}

#[test]
fn tests_and_their_code_may_be_rearranged() {
    let module_to_file = r"sed -n '/^mod tests {/,$p' src/lib.rs | sed '1d;$d' >src/tests.rs
        perl -0pi -e 's/mod tests \{.*/mod tests;\n/s' src/lib.rs";
    kept(
        &Sandbox::of("auth"),
        &[
            module_to_file,
            "mkdir tests/all; git mv tests/sessions.rs tests/all; echo 'mod sessions;' >tests/all/main.rs",
            "echo 'max_width = 40' >rustfmt.toml; cargo fmt",
            "replace Cargo.toml 2021 2024",
        ],
    );
}

#[test]
fn the_run_may_add_tests_of_any_kind_and_change_them_again() {
    let own_harness = r"echo 'fn main() { std::process::exit(0) }' >tests/smoke.rs
        printf '[[test]]\nname = %s\nharness = false\n' \'smoke\' >>Cargo.toml";
    kept(
        &Sandbox::of("auth"),
        &[
            own_harness,
            "echo '#[test] fn hour() { assert_eq!(auth::LIFETIME, 3600); }' >>tests/sessions.rs",
            "replace tests/sessions.rs 'fn hour() { assert_eq!(auth::LIFETIME, 3600)' 'fn long() { assert!(auth::LIFETIME > 0)'",
        ],
    );
}

#[test]
fn a_new_doctest_before_one_that_already_failed_blocks_nothing() {
    let sandbox = Sandbox::of("auth");
    sandbox.commit(r#"replace src/lib.rs '"a@example.org");' '"wrong");'"#);
    kept(
        &sandbox,
        &[
            "replace src/lib.rs '/// ```' '/// ```\n/// auth::canonical(\"\");\n/// ```\n///\n/// ```'",
        ],
    );
}

#[test]
fn a_rename_names_the_line_that_permits_it() {
    let sandbox = Sandbox::of("auth");
    sandbox.agent(&["solve; perl -pi -e 's/canonical/normalized/' src/lib.rs"]);
    let line = r#"edit-tests = ["src/lib.rs"]"#;
    sandbox
        .ralph("task fix-auth --max-iterations 1")
        .exits(1)
        .says(line);
    sandbox.manifest(line).task().exits(0).verdicts(&["kept"]);
}

#[test]
fn a_helper_that_edit_tests_covers_may_change_under_tests_that_it_does_not() {
    let sandbox = Sandbox::of("auth");
    sandbox.commit(
        "mkdir tests/common; echo 'pub fn soon() -> u64 { 60 }' >tests/common/mod.rs
        replace tests/sessions.rs '(60)' '(common::soon())'; echo 'mod common;' >>tests/sessions.rs",
    );
    kept(
        sandbox.manifest("edit-tests = ['tests/common']"),
        &["replace tests/common/mod.rs 60 61"],
    );
}

#[test]
fn a_flaky_test_is_named_and_not_blamed_on_the_attempt() {
    let sandbox = Sandbox::of("auth");
    sandbox.commit(
        r#"echo '#[test] fn moody() { assert!(std::fs::remove_file(concat!(env!("SANDBOX"), "/mood")).is_err()); }' >tests/a.rs"#,
    );
    sandbox
        .agent(&["solve; touch \"$SANDBOX/mood\""])
        .ralph("task fix-auth")
        .exits(0)
        .says("moody")
        .says("laky");
    assert_eq!(sandbox.calls(), 1);
}

#[test]
fn a_test_that_now_fails_on_the_checkpoint_too_costs_no_work() {
    let sandbox = Sandbox::of("auth");
    sandbox.commit(
        r#"echo '#[test] fn online() { assert!(!std::fs::exists(concat!(env!("SANDBOX"), "/outage")).unwrap()); }' >tests/a.rs"#,
    );
    sandbox.agent(&[
        "solve; touch \"$SANDBOX/outage\"",
        "dither; rm \"$SANDBOX/outage\"",
    ]);
    sandbox
        .task()
        .verdicts(&["kept", "kept"])
        .exits(0)
        .says("online");
}

#[test]
fn a_suite_that_always_rewrote_a_tracked_file_is_no_obstacle() {
    let sandbox = Sandbox::of("auth");
    sandbox.commit(
        r#"echo old >report.txt; echo '#[test] fn a() { std::fs::write("report.txt", "new").unwrap() }' >tests/a.rs"#,
    );
    kept(&sandbox, &[]);
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
}

#[test]
fn a_proc_macro_member_is_tested_like_any_other() {
    let sandbox = Sandbox::of("auth");
    sandbox.commit(
        r#"replace Cargo.toml '[workspace]' $'[workspace]\nmembers = ["same"]'
        mkdir -p same/src; printf 'package = { name = "same", edition = "2021" }\nlib.proc-macro = true\n' >same/Cargo.toml
        printf '%s\n' 'use proc_macro::TokenStream;' '/// ```' '/// assert_eq!(same::same!(1), 1);' '/// ```' \
            '#[proc_macro] pub fn same(input: TokenStream) -> TokenStream { input }' '#[test] fn links() {}' >same/src/lib.rs"#,
    );
    kept(&sandbox, &[]);
}
