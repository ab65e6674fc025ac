//! Runs the manifests of docs/recipes.md.

use crate::support::Sandbox;

const PAGE: &str = include_str!("../../../docs/recipes.md");

const FILES: &str = r#"
printf -- '- [ ] expiry\n- [ ] comment\n' >TODO.md
echo 'grep -q "// call" && echo "RALPH_VERDICT: PASS"' >review.sh
echo /.env >>.gitignore; echo KEY=1 >.env
mkdir ../held-out
echo '#[test] fn late() { assert!(!auth::Session::open("a@b", 0).admits(3601)); }' >../held-out/late.rs
"#;

/// Steps that finish the task with the last of them and no sooner.
fn steps(task: &str) -> &'static [&'static str] {
    match task {
        "expiry" | "aside" => &["solve"],
        "bug" => &[
            "solve",
            r#"echo '#[test] fn day() { assert!(!auth::Session::open("a@b", 0).admits(90000)); }' >tests/day.rs"#,
        ],
        "lints" => &[],
        "changelog" => &["echo '## 0.1.0' >CHANGELOG.md"],
        "polish" => &["solve", "true"],
        "backlog" => &["solve; replace TODO.md '[ ]' '[x]'", "replace TODO.md '[ ]' '[x]'"],
        "split" => &["sed -n '/^... The form/,$p' src/lib.rs >src/address.rs
            perl -0pi -e 's|/// The form.*|mod address;\\npub use address::canonical;\\n|s' src/lib.rs"],
        "spec" => &["solve", "echo 'EXIT_SIGNAL: true'"],
        "reviewed" => &["solve", "dither"],
        "general" => {
            &["replace src/lib.rs '!= now' '!= now && now != 9000'", "replace src/lib.rs '!= now &&' '> now &&'"]
        }
        "build" => &["echo 'Compare with <.' >PLAN.md", "solve"],
        _ => panic!("the recipe `{task}` has no scripted agent"),
    }
}

#[test]
fn every_recipe_runs_to_completion() {
    let manifests: Vec<_> = PAGE
        .split("```toml\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect();
    assert_eq!(manifests.len(), PAGE.matches("\n## ").count());
    for manifest in manifests {
        let task = manifest
            .rsplit(".tasks.")
            .next()
            .unwrap()
            .split(']')
            .next()
            .unwrap();
        let sandbox = Sandbox::of("auth");
        sandbox.commit(FILES).manifest(manifest).agent(steps(task));
        let flags = match task {
            "lints" => "--agent fix",
            "aside" => "--worktree",
            _ => "",
        };
        sandbox.ralph(&format!("task {task} {flags}")).exits(0);
        assert_eq!(sandbox.calls(), steps(task).len(), "{task}");
        assert_ne!(
            sandbox.sh(&format!("git diff --name-only main ralph/{task}")),
            ""
        );
    }
}
