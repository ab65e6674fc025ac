//! `--worktree` and `--branch`.

use crate::support::Sandbox;

const CHECKOUT: &str =
    "git branch --show-current; git rev-parse HEAD; git status --porcelain; git diff HEAD";

#[test]
fn a_worktree_has_uncommitted_work_submodules_siblings_and_copied_files() {
    let sandbox = Sandbox::of("auth");
    sandbox.commit(
        r#"for name in sibling inner; do
            mkdir -p ../$name/src; echo 'pub const ONE: u8 = 1;' >../$name/src/lib.rs
            printf '[package]\nname = "%s"\nedition = "2021"\n' $name >../$name/Cargo.toml
        done
        (cd ../inner; git init -q; git add -A; git -c user.name=T -c user.email=t@example.org commit -qm inner)
        git -c protocol.file.allow=always submodule -q add ../inner inner
        replace Cargo.toml '[workspace]' $'[dependencies]\nsibling.path = "../sibling"\ninner.path = "inner"\n[workspace]'
        echo /.env >>.gitignore"#,
    );
    sandbox.manifest("copy = ['.env', 'absent']\nchecks = ['test -s .env -a -s tests/new.rs']");
    sandbox.agent(&["test ! -e secret && solve"]);
    sandbox.sh("echo KEY=1 >.env; touch secret; echo '// mine' >>src/lib.rs
        echo '#[test] fn ones() { assert_eq!(sibling::ONE, inner::ONE); }' >tests/new.rs");
    let before = sandbox.sh(CHECKOUT);
    sandbox
        .ralph("task fix-auth --worktree")
        .exits(0)
        .says("no untracked file for `absent`");
    assert_eq!(sandbox.sh(CHECKOUT), before);
    sandbox.sh("echo 1 >NEWS; git add NEWS; git commit -qm news");
    sandbox.ralph("merge").exits(0);
    assert_eq!(
        sandbox.sh("git status --porcelain; git ls-files .env; tail -1 src/lib.rs"),
        "?? secret\n// mine"
    );
    sandbox.sh("cargo test -q; test -s ../sibling/src/lib.rs");
}

#[test]
fn a_stopped_worktree_resumes_even_if_its_folder_is_gone_and_abort_leaves_nothing() {
    let sandbox = Sandbox::of("auth");
    sandbox
        .agent(&["dither; pwd >\"$SANDBOX/place\""])
        .sh("echo '// mine' >>src/lib.rs");
    let before = sandbox.sh(CHECKOUT);
    sandbox
        .ralph("task fix-auth --worktree --max-iterations 1")
        .exits(1)
        .says("the worktree stays");
    sandbox.ralph("task --max-iterations 1").exits(1);
    sandbox.sh("rm -r \"$(cat ../place)\"");
    sandbox.ralph("task fix-auth --max-iterations 1").exits(1);
    assert_eq!(
        sandbox.sh("git show ralph/fix-auth:src/lib.rs | tail -4 | xargs"),
        "// mine // call 1 // call 2 // call 3"
    );
    sandbox.ralph("abort").exits(0);
    assert_eq!(sandbox.sh(CHECKOUT), before);
    assert_eq!(
        sandbox.sh("test ! -e \"$(cat ../place)\"; git branch"),
        "* main"
    );
    sandbox
        .agent(&["solve"])
        .ralph("task fix-auth --worktree")
        .exits(0);
}

#[test]
fn a_persons_untracked_file_outlives_the_worktree() {
    for (agent, ending) in [
        ("solve", "ralph task; ralph merge"),
        ("true", "ralph abort"),
    ] {
        let sandbox = Sandbox::of("auth");
        sandbox
            .agent(&["pwd >\"$SANDBOX/place\"", agent])
            .ralph("task fix-auth --worktree --max-iterations 1")
            .exits(1);
        sandbox.sh(&format!(
            "echo thoughts >\"$(cat ../place)/ideas.txt\"; {ending}"
        ));
        let found = sandbox.sh("find .git -name ideas.txt; git log --all --format=%h -- ideas.txt");
        assert_ne!(found, "", "{ending}");
    }
}

#[test]
fn no_worktree_starts_on_top_of_unfinished_work() {
    let sandbox = Sandbox::of("auth");
    sandbox
        .agent(&["dither"])
        .ralph("task fix-auth --max-iterations 1")
        .exits(1);
    sandbox
        .ralph("task tidy --worktree")
        .exits(2)
        .says("in the middle of the task `fix-auth`");
}

#[test]
fn a_chosen_branch_is_remembered_and_never_takes_over_another() {
    for flags in ["", "--worktree"] {
        let sandbox = Sandbox::of("auth");
        sandbox.agent(&["dither", "solve"]).sh("git branch taken");
        let task = |more: &str| sandbox.ralph(&format!("task fix-auth {flags} {more}"));
        for bad in ["main", "taken", "taken/below", "'no good'"] {
            task(&format!("--branch {bad}")).exits(2);
        }
        task("--branch topic/auth --max-iterations 1").exits(1);
        task("--branch other").exits(2).says("topic/auth");
        task("").exits(0).says("topic/auth");
        assert_eq!(sandbox.sh("ralph merge; git branch"), "* main\n  taken");
    }
}
