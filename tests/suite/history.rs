//! Reading, bisecting and pruning runs, and the command line itself.

use serde_json::{Value, json};

use crate::support::{BINARY, Ran, Sandbox};

/// The one event with this reason, from a command whose every line is JSON with a reason.
#[track_caller]
fn event(sandbox: &Sandbox, arguments: &str, code: i32, reason: &str) -> Value {
    let ran = sandbox
        .ralph(&format!("--message-format json {arguments}"))
        .exits(code);
    assert!(
        ran.stdout
            .lines()
            .all(|line| serde_json::from_str::<Value>(line).unwrap()["reason"].is_string())
    );
    let mut events = ran.events(reason);
    assert_eq!(events.len(), 1, "{ran:?}");
    events.remove(0)
}

#[test]
fn a_run_can_be_read_until_it_is_pruned() {
    let sandbox = Sandbox::of("auth");
    sandbox
        .ralph("status")
        .exits(0)
        .says("No task has been run");
    sandbox.agent(&[
        "spoil; echo first-answer",
        "ralph status >\"$SANDBOX/live\"; solve",
    ]);
    sandbox.task().exits(0);
    assert!(
        sandbox
            .read("../live")
            .contains("iteration 2 is with scripted-agent")
    );
    sandbox.ralph("status").says("cargo ralph merge fix-auth");
    sandbox
        .ralph("prune --older-than 0s")
        .exits(0)
        .says("0 runs old");
    sandbox.ralph("abort").exits(0);

    sandbox.ralph("list").says("aborted");
    sandbox
        .ralph("log")
        .exits(0)
        .says("rolled-back")
        .says("case_does_not_matter");
    let shown = sandbox
        .ralph("show fix-auth 1 --prompt --transcript")
        .exits(0);
    shown
        .says("+    email.trim().to_owned()")
        .says("## Goal")
        .says("first-answer");
    sandbox
        .ralph("show fix-auth 3")
        .exits(2)
        .says("2 iterations");
    sandbox
        .ralph("log fix-auth --run nope")
        .exits(2)
        .says("the runs are");
    assert_eq!(
        event(&sandbox, "status", 0, "run-status")["state"],
        "aborted"
    );
    assert_eq!(
        event(&sandbox, "log", 0, "run-finished")["cost"],
        Value::Null
    );
    assert!(
        event(&sandbox, "show fix-auth 2", 0, "iteration-finished")["diff"]
            .as_str()
            .unwrap()
            .contains("now <")
    );
    assert!(
        event(&sandbox, "report", 0, "report")["text"]
            .as_str()
            .unwrap()
            .starts_with("<!doctype html>")
    );

    sandbox.sh(
        "git clone -q . ../clone; cd ../clone; git fetch -q origin 'refs/ralph/*:refs/ralph/*'",
    );
    assert!(
        sandbox
            .sh("cd ../clone; ralph show fix-auth 1")
            .contains("+    email.trim().to_owned()")
    );

    sandbox.ralph("prune").exits(0).says("0 runs old");
    assert_eq!(
        event(&sandbox, "prune --older-than 0s --dry-run", 0, "run-pruned")["dry_run"],
        true
    );
    assert_eq!(
        event(&sandbox, "prune --older-than 0s", 0, "run-pruned")["task"],
        "fix-auth"
    );
    assert_eq!(sandbox.sh("git for-each-ref refs/ralph"), "");
    sandbox.ralph("log").exits(2).says("no task has been run");
}

#[test]
fn bisect_blames_an_iteration_only_when_one_is_to_blame() {
    let sandbox = Sandbox::of("auth");
    sandbox
        .agent(&[
            "dither",
            "spoil",
            "replace src/lib.rs 3600 3601",
            "touch slow",
            "solve",
        ])
        .task()
        .exits(0);
    sandbox.sh(
        "echo '#[test] fn lasts_an_hour() { assert_eq!(auth::LIFETIME, 3600); }' >tests/later.rs",
    );
    let found = event(
        &sandbox,
        "bisect fix-auth --test an_hour --with tests/later.rs",
        0,
        "bisect-finished",
    );
    assert_eq!(
        (&found["iteration"], &found["commit"]),
        (&json!(3), &json!(sandbox.sh("git rev-parse HEAD~2")))
    );

    let cases = [
        ("-- test ! -e slow", 0, "first bad at iteration 4"),
        (
            "-- sh -c 'test -e slow && exit 1; grep -q 3601 src/lib.rs && exit 125; true'",
            0,
            "as early as iteration 3",
        ),
        ("-- true", 1, "never bad"),
        ("-- false", 1, "bad from the start"),
        (
            "--test live_sesion",
            2,
            "did you mean `live_session_is_admitted`",
        ),
        (
            "--test an_hour --with tests/missing.rs",
            2,
            "names nothing inside the repository",
        ),
        ("-- no-such-program", 2, "is not installed"),
    ];
    for (arguments, code, words) in cases {
        sandbox
            .ralph(&format!("bisect fix-auth {arguments}"))
            .exits(code)
            .says(words);
    }
    assert_eq!(sandbox.sh("git status --porcelain"), "?? tests/later.rs");
}

#[test]
fn bisect_follows_a_test_into_another_target() {
    let sandbox = Sandbox::of("auth");
    sandbox.agent(&[
        "echo '#[test] fn wish() { assert_eq!(auth::LIFETIME, 1); }' >tests/a.rs",
        "mv tests/{a,b}.rs",
    ]);
    sandbox
        .ralph("task fix-auth --max-iterations 2 --message-format json")
        .verdicts(&["kept", "kept"]);
    sandbox
        .ralph("bisect --test wish")
        .exits(0)
        .says("first bad at iteration 1");
}

#[test]
fn a_one_off_task_leaves_the_manifest_alone() {
    let sandbox = Sandbox::of("auth");
    sandbox
        .ralph("task --goal 'Refuse old sessions.' --test expired")
        .exits(0);
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
    sandbox
        .ralph("log refuse-old-sessions")
        .exits(0)
        .says("complete");
}

#[test]
fn bash_completes_commands_flags_and_task_names() {
    let sandbox = Sandbox::of("auth");
    let cases = [
        ("cargo ralph bis", "bisect"),
        ("cargo ralph task fix", "fix-auth"),
        ("cargo ralph task fix-auth ti", "tidy"),
        ("cargo ralph show ti", "tidy"),
        ("cargo ralph report fix-auth --format m", "markdown"),
        ("cargo-ralph log fix", "fix-auth"),
    ];
    for (typed, expected) in cases {
        let offered = sandbox.sh(&format!(
            "set +e; source <(ralph completions bash); COMP_WORDS=({typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             completer=$(complete -p $COMP_WORDS | sed 's/.*-F //; s/ .*//')
             $completer $COMP_WORDS ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}; echo ${{COMPREPLY[@]}}"
        ));
        assert_eq!(offered, expected, "{typed}");
    }
    for shell in ["zsh", "fish"] {
        let script = event(&sandbox, &format!("completions {shell}"), 0, "completions");
        assert!(script["script"].as_str().unwrap().contains("list --names"));
    }
    for shell in ["elvish", "powershell"] {
        sandbox
            .ralph(&format!("completions {shell}"))
            .exits(0)
            .says("bisect");
    }
    assert_eq!(
        event(&sandbox, "schema", 0, "schema")["schema"]["title"],
        "metadata.ralph"
    );
}

#[test]
fn every_command_has_an_example_and_is_in_the_manual() {
    let (sandbox, manual) = (Sandbox::of("auth"), include_str!("../../docs/commands.md"));
    let help = sandbox.ralph("--help").exits(0).stdout;
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = listed
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next());
    let names: Vec<_> = names.filter(|name| *name != "help").collect();
    assert!(names.contains(&"report"), "{help}");
    for name in names {
        sandbox
            .ralph(&format!("{name} --help"))
            .exits(0)
            .says("Example");
        assert!(
            manual.contains(&format!("| `{name}")),
            "docs/commands.md lacks {name}"
        );
    }
}

#[test]
fn bad_surroundings_are_refused_with_a_cause_and_a_remedy() {
    let sandbox = Sandbox::of("auth");
    let refuses = |commands: &[&str], cause: &str| {
        for command in commands {
            sandbox.ralph(command).exits(2).says(cause).says("help: ");
        }
    };
    refuses(
        &["task fix-atuh", "check fix-atuh"],
        "did you mean `fix-auth`",
    );
    refuses(
        &[
            "log nope",
            "status nope",
            "show nope 1",
            "report nope",
            "bisect nope -- true",
        ],
        "no run of `nope`",
    );
    refuses(
        &[
            "list --manifest-path nope/Cargo.toml",
            "log --manifest-path nope/Cargo.toml",
        ],
        "no manifest at",
    );
    refuses(&["add 'a b' --goal g"], "cannot be a task's name");
    refuses(&["add new --goal ' '"], "has no goal");
    refuses(
        &["list -p nope", "add new --goal g -p nope"],
        "no package of this workspace",
    );
    sandbox.sh("rm -rf .git; git init -q");
    refuses(&["task fix-auth", "check fix-auth"], "commit");
    sandbox.sh("rm -rf .git");
    refuses(&["task fix-auth", "log", "init"], "git");
    for command in ["task", "list", "init", "log"] {
        Ran::of(
            sandbox
                .command(BINARY)
                .arg(command)
                .current_dir(&sandbox.outside),
        )
        .exits(2)
        .says("no Cargo.toml");
    }
}
