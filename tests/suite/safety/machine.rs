//! The machine's trouble is not the agent's, and the reverse.

use crate::support::*;

/// From now on, linking fails whenever the file `trouble` exists, and then plays these steps.
fn troubled_linker(sandbox: &Sandbox, then: &[Step]) {
    let fail = [
        all_of(then),
        complain("ld terminated with signal 7"),
        exit(1),
    ];
    let cc = sandbox.run("sh -c 'command -v cc'").stdout;
    sandbox.tool(
        "trouble",
        &[when(exists(sandbox.outside("trouble")), &fail, &[])],
    );
    sandbox.apply(&[
        write(
            "../bin/cc",
            format!("#!/bin/sh\ntrouble && exec {} \"$@\"", cc.trim()),
        ),
        set_mode("../bin/cc", 0o755),
    ]);
    sandbox.agent(&[&[solve(), touch(sandbox.outside("trouble"))], &[]]);
}

#[test]
fn a_linker_that_fails_on_the_checkpoint_too_gives_no_verdict() {
    let sandbox = Sandbox::quick();
    troubled_linker(&sandbox, &[]);
    sandbox
        .task()
        .exits(101)
        .verdicts(&[])
        .snapshot("linker_fails");
    sandbox.apply(&[remove("../trouble")]);
    sandbox.task().exits(0).verdicts(&[Kept]);
    assert_eq!(sandbox.calls(), 1);
}

#[test]
fn a_linker_that_fails_once_costs_no_attempt() {
    let sandbox = Sandbox::quick();
    troubled_linker(&sandbox, &[may_fail(remove(sandbox.outside("trouble")))]);
    sandbox.task().exits(0).verdicts(&[Kept]);
}

#[test]
fn errors_that_the_code_causes_are_the_agents_whatever_they_say() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[
        &[append_line(
            "src/lib.rs",
            "compile_error!(\"No space left on device\");",
        )],
        &[write(
            "build.rs",
            "fn main() {\n    panic!(\"No space left on device\");\n}",
        )],
        &[solve()],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, RolledBack, Kept]);
}

#[test]
#[cfg(target_os = "linux")]
fn read_only_folders_do_not_stop_an_ordinary_user() {
    // SAFETY: geteuid has no preconditions.
    let as_user = match unsafe { libc::geteuid() } {
        0 => "setpriv --bounding-set=-dac_override,-dac_read_search --inh-caps=-all",
        _ => "",
    };
    let sandbox = Sandbox::quick();
    let lock_up =
        |folder: &str| all_of(&[write(format!("{folder}/a"), "x"), set_mode(folder, 0o555)]);
    sandbox.agent(&[
        &[spoil(), lock_up("gen"), set_mode("src", 0o555)],
        &[
            dither(),
            lock_up("kept"),
            write("shut", "x"),
            set_mode("shut", 0),
        ],
    ]);
    let ralph = |arguments: &str| sandbox.run(&format!("{as_user} cargo-ralph {arguments}"));
    ralph("task fix-auth --max-iterations 2 --message-format json")
        .exits(1)
        .verdicts(&[RolledBack, Kept]);
    let checkout = sandbox.runs_checkout();
    ralph("abort").exits(0);
    assert!(!checkout.has("."));
}

#[test]
fn a_run_under_nohup_outlives_a_hangup() {
    let sandbox = Sandbox::quick();
    // `nohup` becomes cargo-ralph, so that has the id which the shell writes down.
    let hang_up = run("sh -c 'kill -HUP $(cat $SANDBOX/pid) && sleep 0.3'");
    sandbox.agent(&[&[hang_up, solve()]]);
    sandbox
        .bash("echo $$ >../pid; exec nohup cargo-ralph task fix-auth")
        .exits(0);
}
