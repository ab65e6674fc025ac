//! Test suites are built and run as cargo would do it, only sooner.

use crate::support::*;

/// Adds the members `leaf` and `other`, whose tests each log their package in the sandbox's `ran`.
fn two_members() -> Step {
    let source = r#"
        #[test]
        fn runs() {
            let path = concat!(env!("SANDBOX"), "/ran");
            let log = std::fs::File::options().create(true).append(true).open(path);
            let line = concat!(env!("CARGO_PKG_NAME"), "\n");
            std::io::Write::write_all(&mut log.unwrap(), line.as_bytes()).unwrap();
        }
    "#;
    all_of(&[
        list_members(&["leaf", "other"]),
        package_manifest("leaf", ""),
        write("leaf/src/lib.rs", source),
        package_manifest("other", ""),
        write("other/src/lib.rs", source),
    ])
}

#[test]
fn a_test_gets_the_folder_and_variables_that_cargo_gives_it() {
    let dump = r#"
        #[test]
        fn dump() {
            let ours = ["CARGO_", "OUT_DIR", "BUILT", "PLAIN", "NEAR"];
            let mut seen: Vec<_> = std::env::vars().collect();
            seen.retain(|(name, _)| ours.iter().any(|start| name.starts_with(start)));
            seen.sort();
            let text = format!("{:?}\n{seen:#?}", std::env::current_dir());
            std::fs::write(std::env::var("DUMP").unwrap(), text).unwrap();
        }"#;
    let package_keys = "rust-version = '1.80'\nauthors = ['A', 'B']\nlicense = 'MIT'\nedition";
    let config = "[env]\nPLAIN = '1'\nNEAR = { value = 'data', relative = true }";
    let sandbox = Sandbox::auth_with(&[
        replace("Cargo.toml", "edition", package_keys),
        write(
            "build.rs",
            r#"fn main() { println!("cargo:rustc-env=BUILT=yes"); }"#,
        ),
        write("src/bin/tool.rs", "fn main() {}"),
        write(".cargo/config.toml", config),
        write("tests/dump.rs", dump),
    ]);
    let dumping_to = |name: &str| sandbox.with_env("DUMP", sandbox.outside(name));
    dumping_to("by-us")
        .agent(&[&[]])
        .ralph("task fix-auth --max-iterations 1")
        .exits(1);
    dumping_to("by-cargo")
        .at(sandbox.runs_checkout().project())
        .apply(&[cargo("test -q --test dump")]);
    assert_contains(&sandbox.read("../by-cargo"), "CARGO_BIN_EXE_tool");
    assert_eq!(sandbox.read("../by-us"), sandbox.read("../by-cargo"));
}

#[test]
fn a_member_out_of_reach_is_run_again_only_for_done() {
    let sandbox = Sandbox::auth_with(&[two_members()]);
    sandbox.agent(&[
        &[
            remove(sandbox.outside("ran")),
            append_line("leaf/src/lib.rs", "// note"),
        ],
        &[
            rename(sandbox.outside("ran"), sandbox.outside("midway")),
            solve(),
        ],
    ]);
    sandbox.task().exits(0).verdicts(&[Kept, Kept]);
    assert_eq!(sandbox.lines("../midway"), ["leaf"]);
    let mut at_the_end = sandbox.lines("../ran");
    at_the_end.sort();
    assert_eq!(at_the_end, ["leaf", "other"]);
}

#[test]
fn a_broken_rule_or_no_change_builds_and_runs_nothing() {
    let sandbox = Sandbox::auth_with(&[two_members()]);
    sandbox.agent(&[&[remove("target"), solve(), edit_the_spec()], &[]]);
    sandbox
        .ralph_json("task fix-auth --max-iterations 2")
        .verdicts(&[RolledBack, Unchanged])
        .snapshot_json("broken_rule");
    assert!(!sandbox.runs_checkout().has("target"));
}

#[test]
fn binaries_that_share_a_file_pass_as_under_cargo() {
    let holds_the_lock = r#"
        #[test]
        fn holds_the_lock() {
            let lock = concat!(env!("SANDBOX"), "/lock");
            std::fs::create_dir(lock).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(700));
            std::fs::remove_dir(lock).unwrap();
        }"#;
    let sandbox = Sandbox::auth_with(&[
        write("tests/one.rs", holds_the_lock),
        write("tests/two.rs", holds_the_lock),
        replace(
            "Cargo.toml",
            r#"tests = ["expired_session"]"#,
            "test-jobs = 4",
        ),
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Kept])
        .says("only when they take turns")
        .never_says("Flaky");
}

#[test]
fn the_tests_of_targets_that_build_are_defended_while_another_does_not() {
    let needs_new_api = "#[test] fn expired_session_renews() { auth::renew(); }";
    let sandbox = Sandbox::auth_with(&[write("tests/renew.rs", needs_new_api)]);
    sandbox.agent(&[
        &[spoil()],
        &[solve()],
        &[append_line("src/lib.rs", "pub fn renew() {}")],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, Kept, Kept])
        .says("case_does_not_matter")
        .snapshot("target_that_does_not_build");
}

#[test]
fn a_crash_is_pinned_on_its_test_and_spares_the_others() {
    let source = "#[test] fn a() {} #[test] fn b() { std::process::abort() } #[test] fn c() {}";
    let sandbox = Sandbox::auth_with(&[write("tests/abc.rs", source)]);
    let mut check: CheckFinished = sandbox
        .ralph_json("check fix-auth")
        .exits(1)
        .snapshot_json("check_json")
        .event();
    check.tests.retain(|test| test.target == "auth test abc");
    let statuses: Vec<_> = check.tests.iter().map(|test| &test.status).collect();
    assert_eq!(statuses, ["passed", "failed", "passed"]);
}

/// This also fails on the day that libtest drops `--logfile`, when every test would get a process
/// of its own.
#[test]
fn the_tests_of_one_binary_share_a_process() {
    let source = r#"
        fn leave_the_id() {
            let path = format!("{}/pids/{}", env!("SANDBOX"), std::process::id());
            std::fs::write(path, "").unwrap()
        }
        #[test] fn a() { leave_the_id() }
        #[test] fn b() { leave_the_id() }"#;
    let sandbox = Sandbox::auth_with(&[write("tests/pids.rs", source), make_folder("../pids")]);
    sandbox.ralph("check fix-auth").exits(1);
    assert_eq!(sandbox.names_in("../pids").len(), 1);
}

#[test]
fn a_runner_that_hides_the_log_still_gives_results() {
    let config = "[target.'cfg(all())']\nrunner = 'jail'";
    let sandbox = Sandbox::auth_with(&[write(".cargo/config.toml", config)]);
    sandbox.tool(
        "jail",
        &[when(
            Condition::ArgumentHas("--logfile".into()),
            &[complain("no such file"), exit(101)],
            &[exec_arguments()],
        )],
    );
    sandbox.agent(&[&[spoil()], &[solve()]]);
    sandbox.task().exits(0).verdicts(&[RolledBack, Kept]);
}

#[test]
fn skipped_tests_never_run() {
    let online =
        r#"#[test] fn online() { std::fs::write(concat!(env!("SANDBOX"), "/ran"), "").unwrap() }"#;
    let sandbox =
        Sandbox::auth_with(&[write("tests/net.rs", online), manifest("skip = ['online']")]);
    sandbox.task().exits(0);
    assert!(!sandbox.has("../ran"));
}

#[test]
fn what_the_tests_write_is_not_held_against_an_agent_that_runs_them() {
    let logs = r#"#[test] fn logs() { std::fs::write("out.txt", "x").unwrap() }"#;
    let sandbox =
        Sandbox::auth_with(&[write("tests/log.rs", logs), manifest("allow = ['src/**']")]);
    sandbox.agent(&[&[solve(), cargo("test -q --test log")]]);
    sandbox.task().exits(0).verdicts(&[Kept]);
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
}

/// Cargo builds a proc macro once more for its doctests, apart from the build of the tests.
#[test]
fn the_doctests_of_a_proc_macro_see_the_attempt() {
    let source = r#"
        use proc_macro::TokenStream;
        /// ```
        /// assert_eq!(one::one!(), 1);
        /// ```
        #[proc_macro]
        pub fn one(_: TokenStream) -> TokenStream { "1".parse().unwrap() }"#;
    let sandbox = Sandbox::auth_with(&[
        list_members(&["one"]),
        package_manifest("one", "[lib]\nproc-macro = true"),
        write("one/src/lib.rs", source),
    ]);
    sandbox.agent(&[
        &[solve(), replace("one/src/lib.rs", r#""1""#, r#""2""#)],
        &[solve()],
    ]);
    sandbox.task().exits(0).verdicts(&[RolledBack, Kept]);
}

/// Enough doctests to be merged, one of which has this body.
fn many_doctests(body: &str) -> Step {
    let trivial = "/// ```\n/// assert!(true);\n/// ```\n".repeat(6);
    let source =
        format!("{trivial}pub struct Many;\n/// ```{body}\n/// ```\npub fn odd() {{ panic!() }}");
    append_line("src/lib.rs", &source)
}

#[test]
fn a_merged_doctest_is_defended() {
    let sandbox = Sandbox::auth_with(&[many_doctests("should_panic\n/// auth::odd();")]);
    sandbox.agent(&[&[replace("src/lib.rs", "{ panic!() }", "{}")], &[solve()]]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, Kept])
        .says("`src/lib.rs - odd` (auth doctests) passed before and now fails");
}

#[test]
fn a_doctest_that_needs_its_own_edition_is_neither_broken_nor_flaky() {
    let sandbox = Sandbox::auth_with(&[many_doctests("\n/// let gen = 1; assert_eq!(gen, 1);")]);
    sandbox.agent(&[&[dither()], &[solve()]]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Kept, Kept])
        .never_says("Flaky");
}

#[test]
fn a_library_that_needs_its_own_edition_keeps_its_doctests() {
    let older = append_line("src/lib.rs", "pub fn gen() {}");
    let sandbox = Sandbox::auth_with(&[many_doctests(""), older]);
    sandbox.agent(&[&[solve()]]);
    sandbox.task().exits(0).verdicts(&[Kept]);
}

#[test]
fn a_doctest_that_passes_only_when_merged_is_not_done() {
    let newer = "/// ```\n/// if let Some(x) = Some(true) && x {}\n/// ```\npub struct Newer;";
    let sandbox = Sandbox::auth_with(&[many_doctests("")]);
    sandbox.agent(&[&[solve(), append_line("src/lib.rs", newer)]]);
    sandbox
        .ralph("task fix-auth --max-iterations 1")
        .exits(1)
        .says("in a fresh checkout, test `src/lib.rs - Newer` (auth doctests) fails");
}

#[test]
fn doctests_see_what_a_changed_build_script_says() {
    let says = |mode: &str| format!(r#"fn main() {{ println!("cargo:rustc-env=MODE={mode}"); }}"#);
    let doctest = "/// ```\n/// assert_eq!(env!(\"MODE\"), \"on\");\n/// ```\npub struct Mode;";
    let sandbox = Sandbox::auth_with(&[
        write("build.rs", says("on")),
        append_line("src/lib.rs", doctest),
    ]);
    sandbox.agent(&[&[write("build.rs", says("off"))], &[solve()]]);
    sandbox.task().exits(0).verdicts(&[RolledBack, Kept]);
}
