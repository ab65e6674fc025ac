//! What gets built, and with which toolchain and configuration.

use std::env;

use crate::support::*;

const FOR_A_BOARD: &str =
    "#[cfg(not(target_os = \"none\"))]\ncompile_error!(\"for the board\");\nfn main() {}";

pub fn all_tests_are_the_goal() -> Step {
    replace("Cargo.toml", "tests = [\"expired_session\"]", "")
}

#[test]
fn what_cargo_test_leaves_alone_blocks_nothing_unless_the_run_breaks_it() {
    let members =
        "[workspace]\nmembers = ['board', 'tool', 'slow']\ndefault-members = ['.', 'tool']";
    let sandbox = Sandbox::quick_with(&[
        all_tests_are_the_goal(),
        replace("Cargo.toml", "[workspace]", members),
        package_manifest("board", ""),
        write("board/src/lib.rs", FOR_A_BOARD),
        package_manifest(
            "tool",
            "[[bin]]\nname = 'tool'\npath = 'src/main.rs'\ntest = false",
        ),
        write("tool/src/main.rs", FOR_A_BOARD),
        package_manifest("slow", ""),
        write(
            "slow/src/lib.rs",
            "pub fn f() {}\n#[test]\nfn needs_a_server() { panic!() }",
        ),
    ]);
    sandbox.agent(&[
        &[solve(), replace("slow/src/lib.rs", "f() {}", "f() { 1 }")],
        &[solve()],
    ]);
    sandbox.task().exits(0).verdicts(&[RolledBack, Kept]);
}

#[test]
fn a_cdylib_is_built_once_under_panic_abort() {
    let sandbox = Sandbox::quick_with(&[replace(
        "Cargo.toml",
        "[lib]",
        "[profile.dev]\npanic = 'abort'\n[lib]\ncrate-type = ['cdylib', 'rlib']",
    )]);
    let aborts = Condition::ArgumentHas("panic=abort".into());
    sandbox.tool(
        "wrapper",
        &[
            when(aborts, &[touch(sandbox.outside("aborts"))], &[]),
            exec_arguments(),
        ],
    );
    sandbox
        .with_env("RUSTC_WRAPPER", "wrapper")
        .task()
        .exits(0)
        .verdicts(&[Kept]);
    assert!(!sandbox.has("../aborts"));
}

#[test]
fn our_runner_knows_a_build_scripts_library_path_and_cargos_new_layout() {
    let script = "fn main() { println!(\"cargo:rustc-env=LD_LIBRARY_PATH=/own\"); }";
    let own_path =
        "#[test]\nfn path() { assert_eq!(std::env::var(\"LD_LIBRARY_PATH\").unwrap(), \"/own\"); }";
    let sandbox =
        Sandbox::quick_with(&[write("build.rs", script), write("tests/path.rs", own_path)]);
    sandbox.task().exits(0).never_says("from here on");

    Sandbox::auth()
        .with_env("RUSTC_BOOTSTRAP", "1")
        .with_env("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", "true")
        .task()
        .exits(0)
        .verdicts(&[Kept])
        .never_says("from here on")
        .never_says("in place");
}

#[test]
fn a_configuration_above_the_repository_reaches_the_runs_checkout() {
    let realm = "#[test]\nfn realm() { std::env::var(\"REALM\").unwrap(); }";
    let sandbox = Sandbox::quick_with(&[all_tests_are_the_goal(), write("tests/realm.rs", realm)]);
    let cache = tempfile::tempdir().unwrap();
    sandbox.apply(&[write("../.cargo/config.toml", "[env]\nREALM = 'test'")]);
    sandbox
        .with_env("XDG_CACHE_HOME", cache.path())
        .ralph("task fix-auth")
        .exits(0);
}

#[test]
fn a_should_panic_doctest_of_edition_2024_can_be_fixed() {
    let doctest = "/// ```should_panic\n/// assert!(auth::Session::open(\"a@b\", 0).admits(9000));\n/// ```\npub fn f() {}";
    let sandbox = Sandbox::auth_with(&[
        all_tests_are_the_goal(),
        replace("Cargo.toml", "2021", "2024"),
        append_line("src/lib.rs", doctest),
    ]);
    sandbox.task().exits(0).verdicts(&[Kept]);
}

#[test]
fn a_toolchain_that_is_too_old_is_refused() {
    let sandbox = Sandbox::quick();
    let has = |word: &str| Condition::ArgumentHas(word.into());
    let cargo = sandbox.run("sh -c 'command -v cargo'").stdout;
    sandbox.tool(
        "age",
        &[
            when(
                has("--version"),
                &[say("cargo 1.73.0 (9c4383fb5 2023-08-26)"), exit(1)],
                &[],
            ),
            when(
                has("--keep-going"),
                &[complain("error: the flag is unstable"), exit(101)],
                &[],
            ),
        ],
    );
    sandbox.apply(&[
        write(
            "../old-cargo",
            format!("#!/bin/sh\nage \"$@\" && exec {} \"$@\"", cargo.trim()),
        ),
        set_mode("../old-cargo", 0o755),
    ]);
    sandbox
        .with_env("CARGO", sandbox.outside("old-cargo"))
        .task()
        .exits(2)
        .snapshot("too_old");
}

/// The variable lists folders, as PATH does, each with the `cargo` and `rustc` of one version.
#[test]
#[ignore = "needs OLD_TOOLCHAINS"]
fn the_loop_works_with_older_toolchains() {
    let doctest = "/// ```\n/// assert!(true);\n/// ```\n".repeat(6);
    for folder in env::split_paths(&env::var_os("OLD_TOOLCHAINS").unwrap()) {
        let sandbox = Sandbox::auth_with(&[
            append_line("src/lib.rs", &format!("{doctest}pub fn many() {{}}")),
            append_line(
                "src/lib.rs",
                "/// ```compile_fail\n/// let _: u8 = \"\";\n/// ```\npub fn wrong() {}",
            ),
        ]);
        let path = [folder]
            .into_iter()
            .chain(env::split_paths(sandbox.env("PATH")));
        let sandbox = sandbox.with_env("PATH", env::join_paths(path).unwrap());
        sandbox.commit(&[remove("Cargo.lock")]);
        println!("{}", sandbox.run("rustc -V").stdout.trim());
        sandbox.agent(&[&[spoil()], &[dither()], &[solve()]]);
        sandbox
            .task()
            .exits(0)
            .verdicts(&[RolledBack, Kept, Kept])
            .says("12/12 tests pass")
            .never_says("Flaky")
            .never_says("warning");
    }
}
