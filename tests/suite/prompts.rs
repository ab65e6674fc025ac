//! What a prompt says of earlier calls, and of errors.

use crate::support::*;

#[test]
fn the_summaries_reach_later_prompts_the_commits_and_the_diff_of_the_run() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[
        &[
            write("PLAN.md", "Compare.\n"),
            say("RALPH_SUMMARY: Write a plan"),
        ],
        &[spoil(), say("RALPH_SUMMARY: Keep the case")],
        &[dither()],
        &[solve()],
    ]);
    sandbox.task().verdicts(&[Kept, RolledBack, Kept, Kept]);
    let prompt = sandbox.prompt(4);
    assert_contains(&prompt, &sandbox.commit_id("main")[..8]);
    let (_, history) = prompt.split_once("## Done so far").unwrap();
    snapshot("done_so_far", history.split("## ").next().unwrap());
    assert_eq!(
        sandbox.git_lines("log --reverse --format=%s main..ralph/fix-auth"),
        [
            "Write a plan",
            "fix-auth: change src/lib.rs",
            "fix-auth: mend the test expired_session_is_refused"
        ]
    );

    sandbox.apply(&[ralph("merge --squash -m 'fix: refuse old sessions'")]);
    assert_eq!(
        sandbox.git("log -1 --format=%B"),
        "fix: refuse old sessions"
    );
    sandbox
        .ralph("show fix-auth")
        .exits(0)
        .snapshot("whole_run");
}

#[test]
fn an_error_that_several_commands_meet_is_given_once_and_whole() {
    let broken = (0..80).map(|n| format!("pub fn f{n}() -> u8 {{ missing_{n} }}"));
    let sandbox = Sandbox::quick_with(&[
        append_line("src/lib.rs", &Vec::from_iter(broken).join("\n")),
        manifest("clippy = true\nchecks = ['cargo check', 'cargo build']"),
    ]);
    let prompt = sandbox.ralph("task fix-auth --dry-run").exits(0).stdout;
    let first = "error[E0425]: cannot find value `missing_0` in this scope\n";
    assert_eq!(prompt.matches(first).count(), 1, "{prompt}");
    assert_eq!(
        prompt.matches("\nerror[E0425]").count(),
        prompt.matches("^ not found in this scope\n").count()
    );
    assert_lacks(&prompt, "bytes left out");
}

#[test]
fn a_squash_takes_its_subject_from_a_single_summary() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[&[solve(), say("RALPH_SUMMARY: Refuse old sessions")]]);
    sandbox.apply(&[ralph("task fix-auth"), ralph("merge --squash")]);
    assert_eq!(sandbox.git("log -1 --format=%s"), "Refuse old sessions");
}
