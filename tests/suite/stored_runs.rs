//! Runs that the first release stored can still be read, resumed, recovered, merged and aborted.
//! `record` tells their story.

mod record;

use crate::support::*;

/// Rebuilds the repository of tests/fixtures/first-release/NAME, on the run's branch.
pub fn restore(name: &str) -> Sandbox {
    let fixture = repository_path("tests/fixtures/first-release").join(name);
    let sandbox = Sandbox::empty().without_scripted_agent();
    sandbox.init_repository().apply(&[
        copy(fixture.join("repository.bundle"), "../bundle"),
        copy(fixture.join("uncommitted.patch"), "../patch"),
        git("fetch -q --update-head-ok ../bundle refs/*:refs/*"),
        git("checkout -qf ralph/fix-auth"),
        git("apply ../patch"),
        ignored_file(),
        copy(fixture.join("ralph"), ".git/ralph"),
    ]);
    sandbox
}

fn ignored_file() -> Step {
    write(".env", "KEY=1\n")
}

/// Answers as claude does, with tokens and a cost.
fn reply(answer: &str) -> Step {
    let result = serde_json::json!({
        "type": "result",
        "subtype": "success",
        "result": answer,
        "total_cost_usd": 0.25,
        "usage": {"input_tokens": 900, "output_tokens": 100},
    });
    say(&result.to_string())
}

/// Installs a stand-in that plays these calls as the worker, and approves as the reviewer.
fn install_claude(sandbox: &Sandbox, calls: &[&[Step]]) {
    let is_reviewer = Condition::ArgumentHas("sonnet".into());
    let approve = [reply("RALPH_VERDICT: PASS")];
    let steps: Vec<_> = calls
        .iter()
        .map(|work| when(is_reviewer.clone(), &approve, work))
        .collect();
    sandbox.agent_named("claude", &steps.chunks(1).collect::<Vec<_>>());
}

/// Does all that the stopped run has left to do.
fn finish_the_work() -> Step {
    let test = r#"#[test]
fn on_the_dot() {
    assert!(!auth::Session::open("a@b", 0).admits(3601));
}
"#;
    all_of(&[
        solve(),
        write("tests/boundary.rs", test),
        replace("TODO.md", "[ ]", "[x]"),
    ])
}

/// Asserts that the user's untracked and ignored files are as they were before the run.
#[track_caller]
fn assert_users_files_intact(sandbox: &Sandbox) {
    assert_eq!(sandbox.read("todo.txt"), "Untracked.\n");
    assert_eq!(sandbox.read(".env"), "KEY=1\n");
}

#[test]
fn each_stored_run_has_its_status_and_log() {
    for name in ["stopped", "interrupted", "killed", "complete"] {
        let sandbox = restore(name);
        let mut transcript = Transcript::default();
        for command in ["status", "list", "log"] {
            transcript.add(&sandbox.ralph(command).exits(0));
        }
        transcript.add_json(&sandbox.ralph_json("status").exits(0));
        transcript.exact_snapshot(&format!("{name}_status"));
    }
}

#[test]
fn a_complete_run_is_shown_and_reported() {
    let sandbox = restore("complete");
    let commands = [
        ("plan_log", "log plan"),
        ("json_log", "log fix-auth --message-format json"),
        ("rolled_back", "show fix-auth 1 --prompt --transcript"),
        ("kept", "show fix-auth 3"),
        (
            "reviewed_json",
            "show fix-auth 4 --prompt --transcript --message-format json",
        ),
        ("markdown", "report fix-auth --format markdown"),
        ("html", "report fix-auth --format html"),
    ];
    for (name, command) in commands {
        exact_snapshot(name, &sandbox.ralph(command).exits(0).stdout);
    }
}

#[test]
fn a_complete_run_needs_no_further_call_and_merges() {
    let sandbox = restore("complete");

    // No agent is installed. This passes only if the stored task equals that of the manifest.
    sandbox
        .ralph_json("task fix-auth")
        .exits(0)
        .verdicts(&[])
        .outcome(Outcome::Complete)
        .snapshot("complete_again");

    sandbox
        .ralph("merge")
        .exits(1)
        .says("commit that first")
        .snapshot("needs_a_commit");
    sandbox.apply(&[git("commit -qam mine")]);
    sandbox.ralph("merge").exits(0).snapshot("merge");
    sandbox.assert_only_main();
    assert_contains(&sandbox.read("src/lib.rs"), FIX);
    assert_eq!(sandbox.status(), ["?? todo.txt"]);
    assert_users_files_intact(&sandbox);
    snapshot("refs_after_merge", &sandbox.refs().join("\n"));
    sandbox.ralph("list").exits(0).snapshot("list_after_merge");
}

#[test]
fn a_stopped_run_resumes_with_its_notes_and_hint() {
    let sandbox = restore("stopped");
    install_claude(
        &sandbox,
        &[
            &[finish_the_work(), reply("Fixed.")],
            &[reply("EXIT_SIGNAL: true")],
        ],
    );
    sandbox
        .ralph_json("task fix-auth")
        .exits(0)
        .verdicts(&[Kept, Unchanged])
        .outcome(Outcome::Complete)
        .snapshot("resumed");
    let prompt = sandbox.prompt_of("claude", 1);
    assert_contains(&prompt, "Leave canonical alone.");
    assert_contains(&prompt, "Mind the boundary.");
    snapshot("resumed_prompt", &prompt);
    snapshot("resumed_reviewers_prompt", &sandbox.prompt_of("claude", 3));
    assert_users_files_intact(&sandbox);
}

#[test]
fn the_saved_attempt_of_an_interrupted_run_gets_its_verdict() {
    let sandbox = restore("interrupted");
    install_claude(&sandbox, &[&[reply("EXIT_SIGNAL: true")]]);
    sandbox
        .ralph_json("task fix-auth")
        .exits(0)
        .verdicts(&[Kept, Unchanged])
        .outcome(Outcome::Complete)
        .snapshot("recovered");
    assert_contains(&sandbox.result("src/lib.rs"), FIX);
    assert_contains(&sandbox.result("SPEC.md"), "A person wrote this.");
    assert_users_files_intact(&sandbox);
}

#[test]
fn the_attempt_of_a_killed_run_is_judged_by_the_users_manifest() {
    let sandbox = restore("killed");
    // The attempt took SPEC.md out of the manifest's `protect`.
    assert_lacks(&sandbox.read("Cargo.toml"), r#""SPEC.md", ".env""#);
    install_claude(&sandbox, &[&[reply("RALPH_BLOCKED: enough")]]);
    sandbox
        .ralph_json("task fix-auth")
        .exits(3)
        .verdicts(&[RolledBack, Unchanged])
        .says("`SPEC.md` is protected")
        .snapshot("recovered_after_a_kill");
    assert_lacks(&sandbox.read("SPEC.md"), "More.");
    assert_eq!(sandbox.status(), ["A  NEWS", " M SPEC.md", "?? todo.txt"]);
    assert_users_files_intact(&sandbox);
}

#[test]
fn abort_gives_back_the_work_from_before_each_stored_run() {
    let mut transcript = Transcript::default();
    // In two of the runs a person edited SPEC.md after the first stop, and that edit comes along.
    let cases = [
        ("stopped", "Not staged.\n"),
        ("killed", "Not staged.\n"),
        ("interrupted", "Not staged.\nA person wrote this.\n"),
        ("complete", "Not staged.\nA person wrote this.\n"),
    ];
    for (name, end_of_the_spec) in cases {
        let sandbox = restore(name);
        let main = sandbox.commit_id("main");
        transcript.note(name);
        sandbox.ralph("abort").exits(0).add_to(&mut transcript);
        sandbox.assert_only_main();
        assert_eq!(sandbox.commit_id("main"), main);
        assert_eq!(sandbox.status(), ["A  NEWS", " M SPEC.md", "?? todo.txt"]);
        assert!(sandbox.read("SPEC.md").ends_with(end_of_the_spec), "{name}");
        assert_users_files_intact(&sandbox);
    }
    transcript.snapshot("abort");
}

#[test]
fn an_untracked_file_in_the_way_of_the_users_branch_is_saved() {
    let sandbox = restore("stopped");
    sandbox.apply(&[
        git("rm -q GOAL.md"),
        git("commit -qm gone"),
        write("GOAL.md", "my new notes"),
    ]);
    sandbox.ralph("abort").exits(0);
    assert_contains(&sandbox.git("log -p --glob=refs/ralph"), "my new notes");
}
