//! Runs the commands of docs/guide. Those of its page on databases are in `services`.

use crate::away::on_github;
use crate::support::*;

fn summary(text: &str) -> Step {
    say(&format!("RALPH_SUMMARY: {text}"))
}

#[test]
fn from_an_issue_to_a_pull_request() {
    let sandbox = Sandbox::quick_with(&[replace("tests/sessions.rs", "9000", "3600")]);
    on_github(&sandbox, "A session still works a day after it expired", "");
    let test = "#[test]\nfn a_day_later() {\n    assert!(!auth::Session::open(\"a@b\", 0).admits(90_000));\n}\n";
    sandbox.agent(&[&[
        solve(),
        write("tests/late.rs", test),
        summary("Refuse a session once it has expired"),
        say("EXIT_SIGNAL: true"),
    ]]);
    sandbox.follow_page("issue.md");
    assert_contains(&sandbox.read("../gh.log"), "Closes #7");
}

#[test]
fn a_run_that_stops_and_asks() {
    let old_test =
        "#[test]\nfn late_is_fine() {\n    assert!(Session::open(\"a@b\", 0).admits(4000));\n}";
    let sandbox = Sandbox::quick_with(&[append_line("tests/sessions.rs", old_test)]);
    sandbox.agent(&[
        &[solve(), summary("Refuse expired sessions")],
        &[say("RALPH_BLOCKED: `late_is_fine` contradicts SPEC.md")],
        &[
            solve(),
            replace(
                "tests/sessions.rs",
                "(Session::open(\"a@b",
                "(!Session::open(\"a@b",
            ),
            summary("Refuse expired sessions"),
            request("that test pinned the bug"),
        ],
    ]);
    sandbox.follow_page("stopped.md");
    assert_contains(&sandbox.read("src/lib.rs"), FIX);
}

#[test]
fn two_tasks_overnight() {
    let sandbox = Sandbox::quick();
    sandbox.agent_by_iteration(&[&[
        in_task("fix-auth", &[solve()]),
        in_task("news", &[write("CHANGELOG.md", "# Changelog\n")]),
    ]]);
    sandbox.follow_page("overnight.md");
    assert_contains(&sandbox.read("src/lib.rs"), FIX);
    assert!(sandbox.has("CHANGELOG.md"));
}

#[test]
fn a_number_as_the_goal() {
    let page = include_str!("../../docs/guide/faster.md");
    let task = page.split("```").nth(1).unwrap().strip_prefix("toml");
    let sandbox = Sandbox::of("words", &[manifest(task.unwrap())]);
    sandbox.agent(&[
        &[
            replace("examples/workload.rs", "2_000", "20"),
            summary("Count fewer words"),
        ],
        &[
            replace(
                "src/lib.rs",
                "word in text.split_whitespace()",
                "word in text.split_whitespace().map(str::to_lowercase)",
            ),
            replace("src/lib.rs", "&word.to_lowercase()", "&word"),
            replace("src/lib.rs", "word.to_lowercase()", "word"),
            summary("Lower each word only once"),
        ],
    ]);
    sandbox.follow_page("faster.md");
    assert_contains(&sandbox.read("src/lib.rs"), "seen.push(word)");
}
