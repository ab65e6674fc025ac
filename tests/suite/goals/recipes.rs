//! Runs the manifests of docs/recipes.md.

use crate::support::*;

const PAGE: &str = include_str!("../../../docs/recipes.md");

/// The files that the recipes name.
fn files() -> Vec<Step> {
    let held_out = r#"#[test] fn late() { assert!(!auth::Session::open("a@b", 0).admits(3601)); }"#;
    // The recipe runs this with `sh`. It approves a diff that has one of `dither`'s comments.
    let review = r#"grep -q "// call" && echo "RALPH_VERDICT: PASS""#;
    vec![
        write("TODO.md", "- [ ] expiry\n- [ ] comment\n"),
        write("review.sh", review),
        append_line(".gitignore", "/.env"),
        write(".env", "KEY=1"),
        write("../held-out/late.rs", held_out),
    ]
}

/// One step for each call. The last of them finishes the task, and no earlier one does.
fn calls(task: &str, sandbox: &Sandbox) -> Vec<Step> {
    let tick = || replace("TODO.md", "[ ]", "[x]");
    match task {
        "expiry" | "aside" | "portable" => vec![solve()],
        "bug" => {
            let test =
                r#"#[test] fn day() { assert!(!auth::Session::open("a@b", 0).admits(90000)); }"#;
            vec![all_of(&[solve(), write("tests/day.rs", test)])]
        }
        "cover" => {
            let more = r#"admits(60)); assert!(Session::open("a@b", 0).admits(3599));"#;
            vec![replace("tests/sessions.rs", "admits(60));", more)]
        }
        "lints" => vec![],
        "changelog" => vec![write("CHANGELOG.md", "## 0.1.0\n")],
        "polish" => vec![solve(), all_of(&[])],
        "backlog" => vec![all_of(&[solve(), tick()]), tick()],
        "split" => {
            let source = sandbox.read("src/lib.rs");
            let (sessions, address) = source.split_at(source.find("/// The form").unwrap());
            let library = format!("{sessions}mod address;\npub use address::canonical;\n");
            vec![all_of(&[
                write("src/lib.rs", library),
                write("src/address.rs", address),
            ])]
        }
        "spec" => vec![solve(), say("EXIT_SIGNAL: true")],
        "reviewed" => vec![solve(), dither()],
        "general" => vec![
            replace("src/lib.rs", "!= now", "!= now && now != 9000"),
            replace("src/lib.rs", "!= now &&", "> now &&"),
        ],
        "build" => vec![write("PLAN.md", "Compare with <.\n"), solve()],
        _ => panic!("the recipe `{task}` has no scripted agent"),
    }
}

fn manifests() -> Vec<&'static str> {
    let blocks = PAGE.split("```toml\n").skip(1);
    blocks
        .map(|rest| rest.split_once("```").unwrap().0)
        .collect()
}

fn last_task(toml: &str) -> &str {
    let (_, header) = toml.rsplit_once(".tasks.").unwrap();
    header.split_once(']').unwrap().0
}

#[test]
fn every_recipe_runs_to_completion() {
    assert_eq!(manifests().len(), PAGE.matches("\n## ").count());
    for toml in manifests() {
        let task = last_task(toml);
        let sandbox = Sandbox::auth_with(&[all_of(&files()), manifest(toml)]);
        let steps = calls(task, &sandbox);
        let one_in_each_call: Vec<_> = steps.chunks(1).collect();
        sandbox.agent(&one_in_each_call);
        let flags = match task {
            "lints" => "--agent fix",
            _ => "",
        };
        sandbox
            .ralph(&format!("task {task} {flags}"))
            .exits(0)
            .snapshot(task);
        assert_eq!(sandbox.calls(), steps.len(), "{task}");
        let changed = sandbox.files_between("main", &format!("ralph/{task}"));
        assert!(!changed.is_empty(), "{task}");
        if !steps.is_empty() {
            snapshot(&format!("{task}_prompt"), &sandbox.prompt(steps.len()));
        }
    }
}
