//! Ordinary work on ordinary suites is kept. The rules on the diff have unit tests of their own.

use crate::support::*;

/// Plays each change as one attempt and then the fix. None may be rolled back.
#[track_caller]
fn assert_kept(sandbox: &Sandbox, changes: &[&[Step]]) {
    let fix = [solve()];
    let mut calls = changes.to_vec();
    calls.push(&fix);
    sandbox
        .agent(&calls)
        .task()
        .verdicts(&vec![Kept; calls.len()])
        .exits(0);
}

#[test]
fn tests_and_their_code_may_be_rearranged() {
    let sandbox = Sandbox::auth();
    let source = sandbox.read("src/lib.rs");
    let (code, module) = source.split_once("mod tests {\n").unwrap();
    let tests = module.strip_suffix("}\n").unwrap();
    assert_kept(
        &sandbox,
        &[
            &[
                write("src/lib.rs", format!("{code}mod tests;\n")),
                write("src/tests.rs", tests),
            ],
            &[
                write("tests/all/main.rs", "mod sessions;\n"),
                git("mv tests/sessions.rs tests/all"),
            ],
            &[write("rustfmt.toml", "max_width = 40\n"), cargo("fmt")],
            &[replace("Cargo.toml", "2021", "2024")],
        ],
    );
}

#[test]
fn the_run_may_add_tests_of_any_kind_and_change_them_again() {
    let first = "#[test] fn hour() { assert_eq!(auth::LIFETIME, 3600); }";
    let second = "#[test] fn long() { assert!(auth::LIFETIME > 0); }";
    assert_kept(
        &Sandbox::auth(),
        &[
            &[
                write("tests/smoke.rs", "fn main() { std::process::exit(0) }"),
                manifest("[[test]]\nname = 'smoke'\nharness = false"),
            ],
            &[append_line("tests/sessions.rs", first)],
            &[replace("tests/sessions.rs", first, second)],
        ],
    );
}

#[test]
fn a_new_doctest_before_one_that_already_failed_blocks_nothing() {
    let sandbox = Sandbox::auth_with(&[replace(
        "src/lib.rs",
        r#""a@example.org");"#,
        r#""wrong");"#,
    )]);
    let one_more = "/// ```\n/// auth::canonical(\"\");\n/// ```\n///\n/// ```";
    assert_kept(&sandbox, &[&[replace("src/lib.rs", "/// ```", one_more)]]);
}

#[test]
fn a_helper_that_edit_tests_covers_may_change_under_tests_that_it_does_not() {
    let sandbox = Sandbox::auth_with(&[
        write("tests/common/mod.rs", "pub fn soon() -> u64 { 60 }"),
        replace("tests/sessions.rs", "(60)", "(common::soon())"),
        append_line("tests/sessions.rs", "mod common;"),
        manifest("edit-tests = ['tests/common']"),
    ]);
    assert_kept(&sandbox, &[&[replace("tests/common/mod.rs", "60", "61")]]);
}

#[test]
fn a_flaky_test_is_named_and_not_blamed_on_the_attempt() {
    let fails_once = r#"
        #[test]
        fn moody() {
            assert!(std::fs::remove_file(concat!(env!("SANDBOX"), "/mood")).is_err());
        }"#;
    let sandbox = Sandbox::auth_with(&[write("tests/a.rs", fails_once)]);
    sandbox.agent(&[&[solve(), touch(sandbox.outside("mood"))]]);
    sandbox
        .ralph("task fix-auth")
        .exits(0)
        .says("moody")
        .says("Flaky")
        .snapshot("flaky");
    assert_eq!(sandbox.calls(), 1);
}

#[test]
fn a_test_that_now_fails_on_the_checkpoint_too_costs_no_work() {
    let needs_a_service = r#"
        #[test]
        fn online() {
            assert!(!std::fs::exists(concat!(env!("SANDBOX"), "/outage")).unwrap());
        }"#;
    let sandbox = Sandbox::auth_with(&[write("tests/a.rs", needs_a_service)]);
    sandbox.agent(&[
        &[solve(), touch(sandbox.outside("outage"))],
        &[dither(), remove(sandbox.outside("outage"))],
    ]);
    sandbox
        .task()
        .verdicts(&[Kept, Kept])
        .exits(0)
        .says("online")
        .snapshot("outage");
}

#[test]
fn a_suite_that_always_rewrote_a_tracked_file_is_no_obstacle() {
    let rewrites = r#"#[test] fn a() { std::fs::write("report.txt", "new").unwrap() }"#;
    let sandbox = Sandbox::auth_with(&[write("report.txt", "old"), write("tests/a.rs", rewrites)]);
    assert_kept(&sandbox, &[]);
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
}

#[test]
fn a_proc_macro_member_is_tested_like_any_other() {
    let source = "
        use proc_macro::TokenStream;
        /// ```
        /// assert_eq!(same::same!(1), 1);
        /// ```
        #[proc_macro]
        pub fn same(input: TokenStream) -> TokenStream { input }
        #[test]
        fn links() {}";
    let sandbox = Sandbox::auth_with(&[
        list_members(&["same"]),
        package_manifest("same", "[lib]\nproc-macro = true"),
        write("same/src/lib.rs", source),
    ]);
    assert_kept(&sandbox, &[]);
}
