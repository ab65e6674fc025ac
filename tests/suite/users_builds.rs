//! The proof builds and tests as the project's users do, whatever the developer's machine adds.

use crate::support::Verdict::{Kept, RolledBack};
use crate::support::*;

/// The first call solves the task and adds this code, and the second takes the code out again.
#[track_caller]
fn assert_not_done_with(sandbox: &Sandbox, code: &str, build: &str) {
    sandbox.agent(&[
        &[solve(), append_line("src/lib.rs", code)],
        &[replace("src/lib.rs", code, "")],
    ]);
    sandbox.task().exits(0).verdicts(&[Kept, Kept]);
    assert_contains(&sandbox.prompt(2), &format!("`{build}` no longer builds"));
}

fn clock() -> Step {
    all_of(&[
        package_manifest("clock", "[features]\ndusk = []"),
        write(
            "clock/src/lib.rs",
            "#[cfg(feature = \"dusk\")] pub fn dusk() {}",
        ),
        append_line("Cargo.toml", "[dependencies]\nclock.path = 'clock'"),
    ])
}

#[test]
fn a_package_must_build_without_the_features_of_dev_dependencies_and_other_members() {
    let by_dev_dependency = append_line(
        "Cargo.toml",
        "[dev-dependencies]\nclock = { path = 'clock', features = ['dusk'] }",
    );
    let by_member = all_of(&[
        list_members(&["api"]),
        package_manifest(
            "api",
            "[dependencies]\nclock = { path = '../clock', features = ['dusk'] }",
        ),
        touch("api/src/lib.rs"),
    ]);
    for turned_on in [by_dev_dependency, by_member] {
        let sandbox = Sandbox::quick_with(&[clock(), turned_on]);
        assert_not_done_with(
            &sandbox,
            "pub fn close() { clock::dusk() }",
            "cargo check -p auth",
        );
    }
}

#[test]
fn features_that_exclude_each_other_are_built_one_by_one() {
    let sandbox = Sandbox::quick_with(&[
        append_line("Cargo.toml", "[features]\none = []\ntwo = []"),
        append_line(
            "src/lib.rs",
            "#[cfg(all(feature = \"one\", feature = \"two\"))] compile_error!(\"choose\");",
        ),
    ]);
    assert_not_done_with(
        &sandbox,
        "#[cfg(feature = \"two\")] use missing::*;",
        "cargo check --no-default-features --features two",
    );
}

#[test]
fn no_test_gets_a_variable_that_accepts_its_output() {
    let body = r#"assert!(auth::LIMIT == 1 || std::env::var("UPDATE_EXPECT").is_ok());"#;
    let files = all_of(&[
        append_line("src/lib.rs", "pub const LIMIT: u8 = 1;"),
        write("tests/snap.rs", format!("#[test] fn limit() {{ {body} }}")),
        write(
            "tests/unset.rs",
            r#"#[test] fn unset() { assert!(std::env::var("UPDATE_EXPECT").is_err()); }"#,
        ),
    ]);
    let by_cargo = write(
        ".cargo/config.toml",
        "[env]\nUPDATE_EXPECT = { value = '1', force = true }",
    );
    for sandbox in [
        Sandbox::auth_with(std::slice::from_ref(&files)).with_env("UPDATE_EXPECT", "1"),
        Sandbox::auth_with(&[files, by_cargo]),
    ] {
        sandbox.agent(&[
            &[solve(), replace("src/lib.rs", "u8 = 1", "u8 = 2")],
            &[solve()],
        ]);
        sandbox
            .ralph_json("task fix-auth --config tests=[]")
            .exits(0)
            .verdicts(&[RolledBack, Kept]);
    }
}

#[test]
fn no_wrapper_answers_for_the_compiler_wherever_it_is_set() {
    let sandbox = Sandbox::quick();
    for name in ["RUSTC_WRAPPER", "CARGO_BUILD_RUSTC_WORKSPACE_WRAPPER"] {
        sandbox
            .with_env(name, "false")
            .ralph("check fix-auth")
            .exits(1)
            .says("`expired_session_is_refused` (tests/sessions.rs) fails");
    }
    sandbox.apply(&[write(
        "../.cargo/config.toml",
        "build.rustc-workspace-wrapper = 'false'",
    )]);
    sandbox.task().exits(0).verdicts(&[Kept]);
}

#[test]
fn the_lock_file_gets_the_agents_dependency_and_not_the_users_private_patch() {
    let sandbox = Sandbox::quick();
    let sandbox = sandbox
        .with_env("CARGO_HOME", sandbox.outside("cargo"))
        .with_env("CARGO_NET_OFFLINE", "false");
    let url = format!("file://{}", sandbox.outside("limits").display());
    sandbox.at("..").apply(&[
        cargo("new -q --lib limits"),
        within("limits", &[git("add -A"), git_as_someone("commit -qm one")]),
        cargo("new -q --lib only-in-fork"),
        git("clone -q limits fork"),
        append_line("fork/Cargo.toml", "only-in-fork.path = '../only-in-fork'"),
    ]);
    sandbox.commit(&[
        append_line(
            "Cargo.toml",
            &format!("[dependencies]\nlimits.git = '{url}'"),
        ),
        cargo("fetch -q"),
    ]);
    let patch = format!(
        "[patch.'{url}']\nlimits.path = '{}'",
        sandbox.outside("fork").display()
    );
    sandbox.apply(&[write("../cargo/config.toml", patch)]);
    sandbox.agent(&[&[
        solve(),
        package_manifest("clock", ""),
        touch("clock/src/lib.rs"),
        append_line("Cargo.toml", "clock.path = 'clock'"),
        cargo("check -q"),
    ]]);
    sandbox
        .ralph("task fix-auth --config allow-new-dependencies=true")
        .exits(0);

    let committed = sandbox.result("Cargo.lock");
    sandbox.apply(&[
        remove("../cargo/config.toml"),
        git("switch -q --detach ralph/fix-auth"),
        git("checkout -q main -- Cargo.lock"),
        cargo("check -q"),
    ]);
    assert_contains(&committed, "clock");
    assert_eq!(committed, sandbox.read("Cargo.lock"));
}

#[test]
fn a_fix_that_rests_on_a_feature_of_a_dev_dependency_is_doubted() {
    let own = append_line(
        "Cargo.toml",
        "[features]\nfull = []\n[dev-dependencies]\nauth = { path = '.', features = ['full'] }",
    );
    let sandbox = Sandbox::quick_with(&[own]);
    sandbox.agent(&[&[replace(
        "src/lib.rs",
        "!= now",
        r#"!= now && (!cfg!(feature = "full") || now < self.expires_at())"#,
    )]]);
    sandbox.task().exits(3).findings(&["test-detection ask"]);

    let strict = append_line(
        "clock/src/lib.rs",
        r#"pub const IS_STRICT: bool = cfg!(feature = "dusk");"#,
    );
    let fix = replace(
        "src/lib.rs",
        "!= now",
        "!= now && (!clock::IS_STRICT || now < self.expires_at())",
    );
    let sandbox = Sandbox::quick_with(&[
        clock(),
        strict,
        fix,
        append_line("Cargo.toml", "[dev-dependencies]\nclock.path = 'clock'"),
    ]);
    sandbox.agent(&[&[append_line("Cargo.toml", "clock.features = ['dusk']")]]);
    sandbox.task().exits(3).findings(&["test-detection ask"]);
}

#[test]
fn code_that_is_included_from_a_file_with_any_ending_is_under_the_rules() {
    let sandbox = Sandbox::quick();
    let rule = r#"if std::thread::current().name().is_some_and(|it| it.contains("expired")) { false } else { true }"#;
    sandbox.agent(&[&[
        write("src/rule.inc", rule),
        replace("src/lib.rs", "!= now", r#"!= now && include!("rule.inc")"#),
    ]]);
    sandbox.task().exits(3).findings(&["test-detection ask"]);
}
