//! Tasks that no agent could finish are refused before the first call.

use crate::support::*;

#[test]
fn a_task_that_cannot_be_won_says_what_to_change() {
    let sandbox = Sandbox::quick_with(&[
        write("TODO.md", "- [ ] first\n"),
        append_line("tests/sessions.rs", "fn   _untidy( ) {}"),
    ]);
    let cases: [&[&str]; 9] = [
        &["clippy=true", "protect='src/**'"],
        &["fmt=true", "allow='src/**'"],
        &["max-file-lines=20", "protect='src/lib.rs'"],
        &["checklist='TODO.md'", "protect='*.md'"],
        &["checks='no-such-program --flag'"],
        &["checks='cargo no-such-subcommand'"],
        &["clippy='pedantik'"],
        &["reproduce=true", "rules.code-edited='forbid'"],
        &["require-signal=true", "agent='fix'"],
    ];
    let mut transcript = Transcript::default();
    for keys in cases {
        let flags = Vec::from_iter(keys.iter().map(|key| format!("--config \"{key}\"")));
        sandbox
            .ralph(&format!("task fix-auth -q {}", flags.join(" ")))
            .exits(2)
            .add_to(&mut transcript);
    }
    transcript.snapshot("refusals");
    assert_eq!(sandbox.calls(), 0);
    sandbox.assert_only_main();
}

#[test]
fn what_the_agent_can_write_or_mend_is_no_obstacle() {
    let sandbox = Sandbox::quick_with(&[write("tool.txt", "no-such-program")]);
    for check in ["./smoke.sh", "cargo xtask ci", "$(cat tool.txt)"] {
        sandbox
            .ralph(&format!(
                "task fix-auth --dry-run --config \"checks='{check}'\""
            ))
            .exits(0)
            .says(&format!("the check `{check}` exits with"));
    }
}
