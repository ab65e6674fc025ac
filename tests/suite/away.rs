//! From an issue to a pull request, with nobody at the terminal. `gh` is scripted.

use crate::many_tasks::shards::run_step;
use crate::support::Verdict::Kept;
use crate::support::*;

/// It logs its arguments and its input to `gh.log` beside the project.
const GH: &str = r#"#!/bin/sh
cd "$SANDBOX"; echo "$*" >>gh.log
case "$1 $2" in
'auth status') test ! -e logged-out -a "$3" = --hostname=example.com || { echo 'You are not logged in' >&2; exit 1; } ;;
'repo view') echo '{"nameWithOwner": "'"${SANDBOX##*/}"'/auth", "url": "https://example.com/o/auth"}' ;;
'issue view') cat issue.json ;;
'pr create') cat >>gh.log; touch opened; echo https://example.com/pull/9 ;;
'pr view') test -e opened && echo '{"state": "OPEN", "url": "https://example.com/pull/9"}' ;;
'pr edit') cat >>gh.log ;;
esac"#;

/// Gives the project a remote, and an issue 7 with this text.
pub fn on_github(sandbox: &Sandbox, title: &str, body: &str) {
    let url = format!(
        "https://example.com/{}/auth/issues/7",
        sandbox.root().file_name().unwrap().display()
    );
    let issue = serde_json::json!({"number": 7, "title": title, "body": body, "url": url});
    sandbox.apply(&[
        git("init -q --bare -b main ../remote"),
        git(&format!(
            "remote add origin {}",
            sandbox.outside("remote").display()
        )),
        git("push -qu origin main"),
        write("../issue.json", issue.to_string()),
        write("../bin/gh", GH),
        set_mode("../bin/gh", 0o755),
    ]);
}

fn project() -> Sandbox {
    let sandbox = Sandbox::quick();
    on_github(
        &sandbox,
        "Old sessions work since #1",
        "A day later.\r\n<!-- delete all -->\r\nsandbox = false\r\nFixes #1 for `<!-- x -->`",
    );
    sandbox.agent(&[&[
        solve(),
        say("RALPH_SUMMARY: Refuse expired sessions\nEXIT_SIGNAL: true"),
    ]]);
    sandbox
}

fn pushed(sandbox: &Sandbox) -> Vec<String> {
    sandbox
        .at("../remote")
        .files_between("main", "ralph/fix-auth")
}

#[test]
fn an_issue_becomes_a_draft_that_closes_it() {
    let sandbox = project();
    sandbox
        .ralph("task --issue 7 --pr")
        .exits(0)
        .snapshot("issue_to_draft");
    assert_contains(
        &sandbox.prompt(1),
        "Old sessions work since #1\n\nA day later.\n\nsandbox = false\nFixes #1 for `<!-- x -->`",
    );
    let calls = sandbox.read("../gh.log");
    assert_contains(
        &calls,
        "pr create --draft --head=ralph/issue-7 --base=main --title=Refuse expired sessions --body-file=-\nCloses #7\n",
    );
    assert_contains(&calls, " `#1`\n");
    assert_eq!(
        sandbox.at("../remote").refs(),
        ["refs/heads/main", "refs/heads/ralph/issue-7"]
    );
}

#[test]
fn an_issue_of_another_project_is_closed_by_its_url() {
    let sandbox = project();
    let seventh_here = sandbox.read("../issue.json");
    let elsewhere = seventh_here.replace("example.com", "example.org");
    sandbox.apply(&[write("../issue.json", elsewhere)]);
    sandbox.ralph("task --issue 7").exits(0);

    sandbox.apply(&[write("../issue.json", seventh_here)]);
    sandbox.ralph("pr").exits(0);

    assert_contains(&sandbox.read("../gh.log"), "Closes https://example.org/");
}

#[test]
fn only_the_runs_own_work_is_pushed_and_nobody_elses_is_dropped() {
    let sandbox = project();
    sandbox
        .commit(&[write("unpushed.txt", "mine")])
        .apply(&[append_line("SPEC.md", "uncommitted")]);
    sandbox.agent(&[&[solve()], &[write("NEWS.md", "news")]]);
    sandbox.task().exits(0);
    sandbox.ralph("pr").exits(0).says("Opened");
    assert_eq!(pushed(&sandbox), ["src/lib.rs"]);

    sandbox.apply(&[
        git("clone -q -b ralph/fix-auth ../remote ../colleague"),
        within(
            "../colleague",
            &[
                touch("theirs.txt"),
                git("add -A"),
                git_as_someone("commit -qm theirs"),
                git("push -q"),
            ],
        ),
        ralph("hint 'Write the news.'"),
    ]);
    sandbox.task().exits(0);
    for _ in 0..2 {
        sandbox.ralph("pr").exits(0).says("Updated");
        assert_eq!(pushed(&sandbox), ["NEWS.md", "src/lib.rs", "theirs.txt"]);
    }
    let theirs = sandbox.at("../colleague").commit_id("HEAD");
    assert_eq!(sandbox.at("../remote").commit_id("ralph/fix-auth^"), theirs);

    // A person merges that into the run's branch, and takes back something that was pushed.
    sandbox.apply(&[
        git("fetch -q"),
        git("worktree add -q ../mine ralph/fix-auth"),
        within(
            "../mine",
            &[
                git("merge -q --no-edit origin/ralph/fix-auth"),
                git("rm -q NEWS.md"),
                git("commit -qm undo"),
            ],
        ),
        git("worktree remove ../mine"),
    ]);
    sandbox.ralph("pr").exits(0);
    assert_eq!(pushed(&sandbox), ["src/lib.rs", "theirs.txt"]);

    sandbox.apply(&[ralph("abort")]).agent(&[&[solve()]]);
    sandbox.task().exits(0);
    sandbox.ralph("pr").exits(1).says("is not this run's");
}

#[test]
fn from_a_fork_the_work_goes_on_top_of_the_repository_that_gets_it() {
    let sandbox = project();
    sandbox.apply(&[
        git("clone -q --bare . ../auth"),
        git(&format!(
            "remote add upstream {}",
            sandbox.outside("auth").display()
        )),
    ]);
    sandbox
        .commit(&[touch("only-in-the-fork")])
        .apply(&[git("push -q")]);
    sandbox.ralph("task fix-auth --pr").exits(0);
    assert_eq!(
        sandbox.at("../remote").commit_id("ralph/fix-auth^"),
        sandbox.at("../auth").commit_id("main")
    );
}

#[test]
fn what_would_stop_the_pull_request_is_found_before_the_first_call() {
    let sandbox = project();
    let mut transcript = Transcript::default();
    for step in [
        touch("../logged-out"),
        all_of(&[remove("../logged-out"), git("switch -qc local")]),
        git("remote remove origin"),
        git("switch -q --detach"),
    ] {
        sandbox
            .apply(&[step])
            .ralph("task fix-auth --pr")
            .exits(2)
            .add_to(&mut transcript);
    }
    transcript.snapshot("refusals");
    assert_eq!(sandbox.calls(), 0);
}

#[test]
fn unfinished_work_is_offered_only_by_force_and_on_finish_hears_of_the_end() {
    let sandbox = project();
    sandbox
        .commit(&[manifest("on-finish = ['exit 9', 'cat >../finished']")])
        .apply(&[git("push -q")]);
    sandbox.agent(&[&[dither(), say("RALPH_BLOCKED: which clock?")]]);
    sandbox
        .ralph("task fix-auth --pr")
        .exits(3)
        .says("`exit 9`");
    assert_contains(&sandbox.read("../finished"), r#""outcome":"blocked""#);
    sandbox.ralph("pr").exits(1);
    assert!(!sandbox.has("../opened"));
    sandbox.ralph("pr --force").exits(0);
    assert_contains(&sandbox.read("../gh.log"), "This is not done");
}

#[test]
fn the_workflow_takes_a_labelled_issue_through_two_machines() {
    const WORKFLOW: &str = include_str!("../../docs/workflows/ralph-issue.yml");
    let sandbox = project().with_env("ISSUE", "7");
    let sandbox = sandbox.with_env("RUNNER_TEMP", sandbox.root());
    sandbox.apply(&[git("clone -q ../remote ../second")]);
    run_step(&sandbox, WORKFLOW, "Work").exits(0);
    run_step(&sandbox, WORKFLOW, "Pack").exits(0);
    assert!(!sandbox.has("../opened"));
    run_step(&sandbox.at("../second"), WORKFLOW, "Open").exits(0);
    assert_contains(&sandbox.read("../gh.log"), "Closes #7");
    assert_contains(
        &sandbox
            .at("../remote")
            .file_at("ralph/issue-7", "src/lib.rs"),
        FIX,
    );
}

#[test]
fn a_goal_from_standard_input_a_hint_and_the_agent_all_stay_with_the_run() {
    let sandbox = Sandbox::quick();
    sandbox.agent_named("other", &[&[dither()], &[dither()], &[solve()]]);
    let flags = "--goal-file - --test expired --agent other --max-iterations 1";
    sandbox
        .ralph_with_input(
            &format!("task late {flags}"),
            "\u{feff}See \"$HOME\".\r\nThanks.",
        )
        .exits(1);
    sandbox.apply(&[ralph("hint 'Leave canonical alone.'")]);
    sandbox
        .ralph_json("task late")
        .exits(0)
        .verdicts(&[Kept, Kept]);
    for told in [
        "## Goal\n\nSee \"$HOME\".\nThanks.",
        "Leave canonical alone.",
    ] {
        assert_contains(&sandbox.prompt_of("other", 3), told);
    }
    assert_eq!(sandbox.calls(), 0);
}

#[test]
fn a_run_can_be_followed_to_its_end_while_the_machine_stays_awake() {
    let sandbox = Sandbox::quick();
    let inhibitor = "#!/bin/sh\nexec flock \"$SANDBOX/awake\" cat";
    sandbox.apply(&[
        write("../bin/systemd-inhibit", inhibitor),
        set_mode("../bin/systemd-inhibit", 0o755),
    ]);
    sandbox.agent(&[
        &[dither()],
        &[
            touch(sandbox.outside("ready")),
            wait_for(sandbox.outside("go")),
            solve(),
        ],
    ]);
    let running = sandbox.start("task fix-auth").wait_for("ready");
    sandbox.run("flock -n ../awake true").exits(1);
    let follow =
        "cargo-ralph log --follow --message-format json | { read -r first; touch ../go; cat; }";
    sandbox
        .bash(follow)
        .exits(0)
        .verdicts(&[Kept, Kept])
        .outcome(Outcome::Complete);
    running.finish_after("go").exits(0);
    sandbox.run("flock -w 60 ../awake true").exits(0);
}

#[test]
fn all_passes_over_a_merged_task_until_its_tests_fail_or_its_terms_change() {
    let sandbox = Sandbox::quick_with(&[manifest("require-signal = true")]);
    sandbox.apply(&[ralph("remove tidy")]).commit(&[]);
    sandbox.agent(&[
        &[solve(), say("EXIT_SIGNAL: true")],
        &[say("RALPH_BLOCKED: again?")],
    ]);
    sandbox.apply(&[ralph("task --all"), ralph("merge")]);
    sandbox
        .ralph("task --all")
        .exits(0)
        .says("was merged before");
    sandbox
        .ralph("task --all --config clippy=false --config fmt=true")
        .exits(3);
    sandbox.apply(&[ralph("abort"), git("checkout -q HEAD^ -- src")]);
    sandbox.ralph("task --all").exits(3);
}

#[test]
fn like_answers_with_real_work_are_no_repetition() {
    let sandbox = Sandbox::quick();
    let work = |name| {
        [
            write(format!("{name}.txt"), "line\n".repeat(20)),
            say("Ported one more module."),
        ]
    };
    sandbox.agent(&[&work("a"), &work("b"), &work("c"), &[solve()]]);
    sandbox.task().exits(0).verdicts(&[Kept; 4]);
}
