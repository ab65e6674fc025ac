//! Journals of an old format, of a newer one, and with a damaged line.

use crate::support::*;

/// Version 0.1.0 wrote this. Never edit it: runs that users have stored must keep opening.
const FORMAT_1: &str = include_str!("../fixtures/journal-format-1.jsonl");

fn with_journal(journal: &str) -> Sandbox {
    let sandbox = Sandbox::auth();
    let path = ".git/ralph/runs/fix-auth/20260101-000000-0000/journal.jsonl";
    sandbox.apply(&[write(path, journal)]);
    sandbox
}

#[test]
fn a_journal_of_format_1_opens_whole() {
    let ran = with_journal(FORMAT_1)
        .ralph_json("log fix-auth")
        .exits(0)
        .verdicts(&[RolledBack, Kept])
        .outcome(Outcome::Complete)
        .says("case_does_not_matter")
        .snapshot_json("format_1");
    assert_eq!(ran.events::<RunStarted>().len(), 2);
    assert_eq!(ran.events::<EditsCommitted>().len(), 1);
    assert_eq!(ran.events::<RunFinished>().len(), 2);
    assert_eq!(ran.events::<RunClosed>().len(), 1);
}

#[test]
fn a_newer_or_damaged_journal_is_refused_with_the_way_out() {
    let newer_line = r#"{"reason":"not-yet-invented","format":2}"#;
    with_journal(&format!("{FORMAT_1}{newer_line}\n"))
        .ralph("task fix-auth")
        .exits(2)
        .says("written by a newer cargo-ralph")
        .says("upgrade")
        .snapshot("newer");
    with_journal(&FORMAT_1.replacen('\n', "\n{\"rea\n", 1))
        .ralph("log")
        .says("line 2 of")
        .says("delete that line")
        .snapshot("damaged");
}
