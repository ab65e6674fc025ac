//! Tests that pass only as cargo or nextest runs them.

use super::builds::all_tests_are_the_goal;
use crate::support::*;

const LEFT_TO_CARGO: &str = "`cargo test` runs the tests from here on";

fn test_file(name: &str, body: &str) -> Step {
    append_line(
        format!("tests/{name}.rs"),
        &format!("#[test]\nfn {name}() {{\n    {body}\n}}"),
    )
}

#[track_caller]
fn assert_cargo_takes_over(sandbox: &Sandbox) {
    sandbox.agent(&[&[spoil()], &[solve()]]);
    let ran = sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, Kept])
        .never_says("Flaky");
    assert_eq!(
        ran.stderr.matches(LEFT_TO_CARGO).count(),
        1,
        "{}",
        ran.stderr
    );
    assert_contains(&ran.stderr, "5/5 tests pass");
}

#[test]
fn a_test_that_reads_its_command_line_is_left_to_cargo() {
    let parse = "if std::env::args().len() > 1 { std::process::exit(2) }";
    assert_cargo_takes_over(&Sandbox::quick_with(&[test_file("parses", parse)]));
}

#[test]
fn a_test_that_needs_an_included_configuration_is_left_to_cargo() {
    assert_cargo_takes_over(&Sandbox::quick_with(&[
        write(".cargo/config.toml", "include = ['more.toml']"),
        write(".cargo/more.toml", "[env]\nREALM = 'test'"),
        test_file("realm", "std::env::var(\"REALM\").unwrap();"),
    ]));
}

#[test]
fn results_are_read_where_libtest_has_no_logfile() {
    let sandbox = Sandbox::quick_with(&[test_file("plain", "")]);
    let refuse = [complain("error: Unrecognized option: 'logfile'"), exit(101)];
    let has_flag = Condition::ArgumentHas("--logfile".into());
    sandbox.tool("future", &[when(has_flag, &refuse, &[exec_arguments()])]);
    let config = "[target.'cfg(all())']\nrunner = 'future'";
    assert_cargo_takes_over(sandbox.apply(&[write("../.cargo/config.toml", config)]));
}

#[test]
fn cargo_does_not_overrule_an_early_exit() {
    let forge = "use std::io::Write;
    std::io::stdout().write_all(b\"\\ntest leaves ... ok\\ntest result: ok\\n\").unwrap();
    std::process::exit(0)";
    Sandbox::quick_with(&[
        solve(),
        test_file("leaves", forge),
        all_tests_are_the_goal(),
    ])
    .ralph("check fix-auth")
    .exits(1)
    .says("leaves")
    .never_says(LEFT_TO_CARGO);
}

#[test]
fn a_hang_under_cargo_hides_no_later_target() {
    let sandbox = Sandbox::quick_with(&[
        test_file("a_parses", "assert_eq!(std::env::args().len(), 1);"),
        test_file("b_hangs", "loop { std::thread::park() }"),
        manifest("test-timeout = '2s'"),
        all_tests_are_the_goal(),
        test_file("z_fails", "panic!();"),
    ]);
    sandbox
        .ralph("check fix-auth")
        .exits(1)
        .says(LEFT_TO_CARGO)
        .says("z_fails");
}

#[test]
fn an_attempt_that_starts_to_read_the_command_line_is_kept() {
    let sandbox = Sandbox::quick();
    let parse = "assert_eq!(std::env::args().nth(1), None);\n        self.email.contains";
    sandbox.agent(&[&[solve(), replace("src/lib.rs", "self.email.contains", parse)]]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[Kept])
        .says(LEFT_TO_CARGO);
}

fn sharing_a_global() -> Step {
    let set_up = "LOGGER.set(()).unwrap();";
    write(
        "tests/global.rs",
        format!(
            "static LOGGER: std::sync::OnceLock<()> = std::sync::OnceLock::new();
            #[test] fn first() {{ {set_up} }}
            #[test] fn second() {{ {set_up} }}"
        ),
    )
}

#[test]
fn nextest_runs_the_tests_by_the_projects_configuration_and_cargo_the_doctests() {
    if !is_installed("cargo nextest --version") {
        return;
    }
    let config = "[profile.default]\ndefault-filter = 'not test(never)'\n";
    let sandbox = Sandbox::auth_with(&[
        replace(
            "Cargo.toml",
            "tests = [\"expired_session\"]",
            "test-runner = 'nextest'\nmax-stalls = 5",
        ),
        write(".config/nextest.toml", config),
        write(
            "src/main.rs",
            "fn main() {}\n#[test]\nfn in_the_program() {}",
        ),
        sharing_a_global(),
        test_file("never", "panic!()"),
    ]);
    sandbox.agent(&[
        &[spoil()],
        &[replace(".config/nextest.toml", "never", "expired")],
        &[replace(
            "src/lib.rs",
            "self.email.contains",
            "std::process::exit(0);\n        self.email.contains",
        )],
        &[solve()],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, RolledBack, RolledBack, Kept])
        .snapshot("nextest");
    assert_contains(&sandbox.prompt(1), "cargo nextest run");
}

#[test]
fn a_harness_that_nextest_cannot_list_is_run_by_cargo() {
    if !is_installed("cargo nextest --version") {
        return;
    }
    let harness =
        "fn main() { println!(\"checking\"); assert!(!std::path::Path::new(\"bad\").exists()) }";
    let sandbox = Sandbox::quick_with(&[
        manifest("test-runner = 'nextest'\n[[test]]\nname = 'whole'\nharness = false"),
        write("tests/whole.rs", harness),
    ]);
    sandbox.agent(&[&[solve(), touch("bad")], &[solve()]]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, Kept])
        .says("5/5 tests pass");
}

#[test]
fn a_configuration_that_nextest_refuses_costs_no_call() {
    if !is_installed("cargo nextest --version") {
        return;
    }
    let sandbox = Sandbox::quick_with(&[
        manifest("test-runner = 'nextest'"),
        write(".config/nextest.toml", "profile.default.retries = 'x'"),
    ]);
    sandbox.agent(&[&[solve()]]);
    sandbox.task().exits(2).says("profile.default.retries");
}

#[test]
fn a_hang_under_nextest_is_pinned_on_its_test() {
    if !is_installed("cargo nextest --version") {
        return;
    }
    let sandbox = Sandbox::quick_with(&[manifest("test-runner = 'nextest'\ntest-timeout = '3s'")]);
    let hang = replace(
        "src/lib.rs",
        BUG,
        "{ while now == 9000 { std::thread::park() } self.expires_at() != now }",
    );
    sandbox.agent(&[&[hang], &[git("checkout main src"), solve()]]);
    sandbox
        .task()
        .exits(0)
        .says("`expired_session_is_refused` (tests/sessions.rs) hangs");
}

#[test]
fn init_proposes_nextest_where_it_is_set_up() {
    if !is_installed("cargo nextest --version") {
        return;
    }
    let sandbox = Sandbox::quick_with(&[write(".config/nextest.toml", ""), sharing_a_global()]);
    let manifest = sandbox.read("Cargo.toml");
    let (plain, _) = manifest.split_once("[package.metadata").unwrap();
    sandbox
        .apply(&[write("Cargo.toml", plain)])
        .ralph("init")
        .exits(0)
        .never_says("`second`")
        .never_says("`first`");
    assert_contains(&sandbox.read("Cargo.toml"), "test-runner = \"nextest\"");
}

#[test]
fn a_test_that_fails_among_the_others_on_the_checkpoint_too_costs_no_attempt() {
    let tests = r#"
        static TAKEN: std::sync::OnceLock<()> = std::sync::OnceLock::new();
        #[test]
        fn first() {
            if std::path::Path::new(concat!(env!("SANDBOX"), "/called")).exists() { TAKEN.set(()).ok(); }
        }
        #[test]
        fn second() {
            std::thread::sleep(std::time::Duration::from_millis(200));
            TAKEN.set(()).unwrap();
        }"#;
    let sandbox = Sandbox::quick_with(&[
        write("tests/global.rs", tests),
        manifest("max-iterations = 1"),
    ]);
    sandbox.agent(&[&[solve(), touch(sandbox.outside("called"))]]);
    sandbox.task().exits(1).verdicts(&[Kept]);
}
