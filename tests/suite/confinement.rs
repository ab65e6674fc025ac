//! `sandbox = true`, with the real bubblewrap. A test's own folder lies in /tmp, which stays
//! writable, so what has to be out of reach lies in /var/tmp.

use std::io::Write;
use std::process::Command;

use tempfile::TempDir;

use crate::support::*;

/// A folder that the sandbox does not let anything write to. `None` where bubblewrap cannot run.
pub fn forbidden_folder() -> Option<TempDir> {
    let trial = Command::new("bwrap")
        .args(words("--ro-bind / / --proc /proc --unshare-pid true"))
        .output();
    if !trial.is_ok_and(|output| output.status.success()) {
        // libtest would swallow `eprintln!`.
        let line = b"skipped: bubblewrap cannot run here\n";
        std::io::stderr().write_all(line).unwrap();
        return None;
    }
    Some(TempDir::new_in("/var/tmp").unwrap())
}

#[test]
fn neither_the_agent_nor_its_code_writes_outside() {
    let Some(outside) = forbidden_folder() else {
        return;
    };
    let file = |name: &str| outside.path().join(name);
    let write_to = |name| format!("std::fs::write({:?}, \"\").ok();", file(name));
    let keys = format!(
        "sandbox = true\nwritable = [{:?}]\nchecks = ['touch {}; true']",
        file("open"),
        file("check").display()
    );
    let sandbox = Sandbox::auth_with(&[manifest(&keys), make_folder(file("open"))]);
    let doctest = format!(
        "/// ```\n/// {}\n/// ```\npub fn f() {{}}",
        write_to("doctest")
    );
    sandbox.agent(&[&[
        solve(),
        may_fail(touch(file("agent"))),
        touch(file("open/agent")),
        may_fail(git("branch mine")),
        write("build.rs", format!("fn main() {{ {} }}", write_to("build"))),
        write(
            "tests/new.rs",
            format!("#[test] fn t() {{ {} }}", write_to("test")),
        ),
        append_line("src/lib.rs", &doctest),
    ]]);
    sandbox
        .ralph("task fix-auth")
        .exits(0)
        .says("in the sandbox")
        .says("add the path to `writable`");
    sandbox
        .apply(&[git("switch -q ralph/fix-auth")])
        .ralph("check")
        .exits(0);
    assert_eq!(files_under(outside.path()).len(), 1);
    assert!(file("open/agent").exists());
    assert_eq!(sandbox.git("branch --list mine"), "");
    assert_contains(
        &sandbox.ralph("report --format markdown").stdout,
        ", confined.",
    );
}

#[test]
fn keys_and_held_out_tests_are_hidden() {
    if forbidden_folder().is_none() {
        return;
    }
    let sandbox = Sandbox::quick_with(&[manifest("holdout = '../unseen'")]);
    sandbox.apply(&[
        write("../unseen/more.rs", "#[test] fn secret() {}"),
        write("../home/.ssh/id", "secret"),
        write("../home/notes", "plain"),
    ]);
    let search = "sh -c 'cd $SANDBOX; cat unseen/* home/.ssh/* home/notes; true'";
    sandbox.agent(&[&[solve(), save_output(search, sandbox.outside("seen"))]]);
    sandbox.ralph("task fix-auth --sandbox").exits(0);
    assert_eq!(sandbox.read("../seen").trim(), "plain");
}

#[test]
fn a_run_that_began_with_the_flag_stays_confined() {
    let Some(outside) = forbidden_folder() else {
        return;
    };
    let sandbox = Sandbox::quick();
    let stray = outside.path().join("stray");
    sandbox.agent(&[&[dither()], &[solve(), may_fail(touch(&stray))]]);
    sandbox
        .ralph("task fix-auth --sandbox --max-iterations 1")
        .exits(1);
    assert_contains(&sandbox.task().exits(0).stdout, r#""sandbox":true"#);
    assert!(!stray.exists());
}

#[test]
fn without_a_working_sandbox_no_agent_is_called() {
    let sandbox = Sandbox::quick_with(&[manifest("sandbox = true")]);
    sandbox.tool("bwrap", &[complain("bwrap: no permission"), exit(1)]);
    for command in ["task fix-auth", "check fix-auth"] {
        sandbox.ralph(command).exits(2).says("`sandbox = false`");
    }
    assert_eq!(sandbox.calls(), 0);
    sandbox.assert_only_main();
}

#[test]
fn init_turns_the_sandbox_on_where_it_works() {
    let Some(outside) = forbidden_folder() else {
        return;
    };
    let package = "[package]\nname = 'auth'\nedition = '2021'\n";
    let sandbox = Sandbox::auth_with(&[write("Cargo.toml", package)]);
    sandbox.ralph("init").exits(0);
    sandbox.ralph("task").exits(0).says("in the sandbox");

    let file = outside.path().join("data");
    let test = format!("#[test] fn t() {{ std::fs::write({file:?}, \"\").unwrap(); }}");
    sandbox.apply(&[write("Cargo.toml", package), write("tests/new.rs", test)]);
    sandbox.ralph("init").exits(0).says("the sandbox stays off");
    assert_lacks(&sandbox.read("Cargo.toml"), "sandbox");
}
