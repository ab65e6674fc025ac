//! How test suites are built and run: as cargo would, only sooner.

use crate::support::Sandbox;

/// Adds the members `leaf` and `other`, whose tests each leave a line in `$SANDBOX/ran`.
const MEMBERS: &str = r#"
replace Cargo.toml '[workspace]' $'[workspace]\nmembers = ["leaf", "other"]'
for name in leaf other; do
    mkdir -p $name/src
    printf '[package]\nname = "%s"\nedition = "2021"\n' $name >$name/Cargo.toml
    cat >$name/src/lib.rs <<EOF
#[test]
fn runs() {
    let log = std::fs::File::options().create(true).append(true).open("$SANDBOX/ran");
    std::io::Write::write_all(&mut log.unwrap(), b"$name\n").unwrap();
}
EOF
done
"#;

#[test]
fn a_test_gets_the_folder_and_variables_that_cargo_gives_it() {
    let sandbox = Sandbox::of("auth");
    sandbox.commit(
        r#"
        replace Cargo.toml 'edition' $'rust-version = "1.80"\nauthors = ["A", "B"]\nlicense = "MIT"\nedition'
        echo 'fn main() { println!("cargo:rustc-env=BUILT=yes"); }' >build.rs
        mkdir .cargo src/bin; echo 'fn main() {}' >src/bin/tool.rs
        printf '[env]\nPLAIN = "1"\nNEAR = { value = "data", relative = true }\n' >.cargo/config.toml
        cat >tests/dump.rs <<'EOF'
#[test]
fn dump() {
    let ours = ["CARGO_", "OUT_DIR", "BUILT", "PLAIN", "NEAR"];
    let mut seen: Vec<_> = std::env::vars().filter(|(name, _)| ours.iter().any(|start| name.starts_with(start))).collect();
    seen.sort();
    std::fs::write(std::env::var("DUMP").unwrap(), format!("{:?}\n{seen:#?}", std::env::current_dir())).unwrap();
}
EOF"#,
    );
    let by_cargo =
        sandbox.sh(r#"DUMP=$SANDBOX/cargo cargo test -q --test dump >&2; cat "$SANDBOX/cargo""#);
    let by_us = sandbox.sh(r#"DUMP=$SANDBOX/us ralph check fix-auth || true; cat "$SANDBOX/us""#);
    assert!(by_cargo.contains("CARGO_BIN_EXE_tool"));
    assert_eq!(by_us, by_cargo);
}

#[test]
fn a_member_out_of_reach_is_run_again_only_for_done() {
    let sandbox = Sandbox::of("auth");
    sandbox.commit(MEMBERS).agent(&[
        r#"rm "$SANDBOX/ran"; echo '// note' >>leaf/src/lib.rs"#,
        r#"mv "$SANDBOX/ran" "$SANDBOX/midway"; solve"#,
    ]);
    sandbox.task().exits(0).verdicts(&["kept", "kept"]);
    assert_eq!(sandbox.sh(r#"xargs <"$SANDBOX/midway""#), "leaf");
    assert_eq!(sandbox.sh(r#"sort "$SANDBOX/ran" | xargs"#), "leaf other");
}

#[test]
fn a_broken_rule_or_no_change_builds_and_runs_nothing() {
    let sandbox = Sandbox::of("auth");
    sandbox
        .commit(MEMBERS)
        .agent(&["rm -r target; solve; echo x >>SPEC.md", "true"]);
    sandbox
        .ralph("task fix-auth --max-iterations 2 --message-format json")
        .verdicts(&["rolled-back", "unchanged"]);
    assert!(!sandbox.project.join("target").exists());
}

#[test]
fn binaries_that_share_a_file_pass_as_under_cargo() {
    let sandbox = Sandbox::of("auth");
    sandbox.commit(
        r#"for name in one two; do cat >tests/$name.rs <<EOF
#[test]
fn holds_the_lock() {
    std::fs::create_dir("$SANDBOX/lock").unwrap();
    std::thread::sleep(std::time::Duration::from_millis(700));
    std::fs::remove_dir("$SANDBOX/lock").unwrap();
}
EOF
done
replace Cargo.toml 'tests = ["expired_session"]' 'test-jobs = 4'"#,
    );
    sandbox.task().exits(0).verdicts(&["kept"]);
}

#[test]
fn the_tests_of_targets_that_build_are_defended_while_another_does_not() {
    let sandbox = Sandbox::of("auth");
    sandbox.commit("echo '#[test] fn expired_session_renews() { auth::renew(); }' >tests/renew.rs");
    sandbox.agent(&["spoil", "solve", "echo 'pub fn renew() {}' >>src/lib.rs"]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&["rolled-back", "kept", "kept"])
        .says("case_does_not_matter");
}

#[test]
fn a_crash_is_pinned_on_its_test_and_spares_the_others() {
    let sandbox = Sandbox::of("auth");
    sandbox.commit("echo '#[test] fn a() {} #[test] fn b() { std::process::abort() } #[test] fn c() {}' >tests/abc.rs");
    let report = &sandbox
        .ralph("check fix-auth --message-format json")
        .exits(1)
        .events("check-finished")[0];
    let tests = report["tests"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|test| test["target"] == "auth test abc");
    assert_eq!(
        tests.map(|test| test["status"].clone()).collect::<Vec<_>>(),
        ["passed", "failed", "passed"]
    );
}

/// Also fails on the day that libtest drops `--logfile`, when every test would get a process of its own.
#[test]
fn the_tests_of_one_binary_share_a_process() {
    let sandbox = Sandbox::of("auth");
    let body = r#"{ std::fs::write(format!("$SANDBOX/pid-{}", std::process::id()), "").unwrap() }"#;
    sandbox.commit(&format!(
        "cat >tests/pids.rs <<EOF\n#[test] fn a() {body}\n#[test] fn b() {body}\nEOF"
    ));
    sandbox.ralph("check fix-auth").exits(1);
    assert_eq!(sandbox.sh(r#"ls "$SANDBOX" | grep -c pid-"#), "1");
}

#[test]
fn a_runner_that_hides_the_log_still_gives_results() {
    let sandbox = Sandbox::of("auth");
    sandbox.program(
        "jail",
        r#"if [[ $* == *--logfile* ]]; then echo 'no such file' >&2; exit 101; fi; exec "$@""#,
    );
    sandbox.commit(
        r#"mkdir .cargo; printf "[target.'cfg(all())']\nrunner = 'jail'\n" >.cargo/config.toml"#,
    );
    sandbox
        .agent(&["spoil", "solve"])
        .task()
        .exits(0)
        .verdicts(&["rolled-back", "kept"]);
}

#[test]
fn skipped_tests_never_run() {
    let sandbox = Sandbox::of("auth");
    sandbox.commit(r##"echo "#[test] fn online() { std::fs::write(\"$SANDBOX/ran\", \"\").unwrap() }" >tests/net.rs"##);
    sandbox.manifest("skip = ['online']").task().exits(0);
    assert!(!sandbox.outside.join("ran").exists());
}

#[test]
fn what_the_tests_write_is_not_held_against_an_agent_that_runs_them() {
    let sandbox = Sandbox::of("auth");
    sandbox.commit(
        r#"echo '#[test] fn logs() { std::fs::write("out.txt", "x").unwrap() }' >tests/log.rs"#,
    );
    sandbox
        .manifest("allow = ['src/**']")
        .agent(&["solve; cargo test -q --test log"]);
    sandbox.task().exits(0).verdicts(&["kept"]);
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
}

/// Cargo builds a proc macro once more for its doctests, apart from the build of the tests.
#[test]
fn the_doctests_of_a_proc_macro_see_the_attempt() {
    let sandbox = Sandbox::of("auth");
    sandbox.commit(
        r#"
        replace Cargo.toml '[workspace]' $'[workspace]\nmembers = ["one"]'
        mkdir -p one/src
        printf '[package]\nname = "one"\nedition = "2021"\n[lib]\nproc-macro = true\n' >one/Cargo.toml
        cat >one/src/lib.rs <<'EOF'
/// ```
/// assert_eq!(one::one!(), 1);
/// ```
#[proc_macro]
pub fn one(_: proc_macro::TokenStream) -> proc_macro::TokenStream { "1".parse().unwrap() }
EOF"#,
    );
    sandbox.agent(&[r#"solve; replace one/src/lib.rs '"1"' '"2"'"#, "solve"]);
    sandbox.task().exits(0).verdicts(&["rolled-back", "kept"]);
}
