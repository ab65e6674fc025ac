//! Awkward repositories, and agents that use git.

use crate::faults::quick_project;
use crate::support::{BINARY, Ran, Sandbox};

/// Everything that git shows of the user's checkout.
const GIT_STATE: &str =
    "git status --porcelain=v2 --branch; git diff; git diff --cached; git stash list";

#[track_caller]
fn rolls_back_then_solves(sandbox: &Sandbox, mischief: &str) {
    sandbox.agent(&[&format!("{mischief}\necho broken >>SPEC.md"), "solve"]);
    sandbox.task().exits(0).verdicts(&["rolled-back", "kept"]);
    assert_eq!(
        sandbox.sh("git diff --name-only HEAD~ HEAD; git fsck --no-dangling"),
        "src/lib.rs"
    );
}

#[test]
fn whatever_the_agent_does_with_git_folds_into_one_attempt() {
    let sandbox = quick_project();
    let users = "git rev-parse main; git stash list | tail -1 | cut -d: -f2-; cat todo.txt .env";
    let before = sandbox.sh(&format!(
        "echo x >>SPEC.md; git stash -q; echo mine >todo.txt; echo .env >.git/info/exclude; echo 1 >.env; {users}"
    ));
    sandbox.agent(&[
        "git switch -q main; dither; git add -A; git commit -qm mine; git branch -qD ralph/fix-auth",
        "spoil; git stash -qu; git clean -fdxq",
        "git switch -qc side; echo a >f; git add f; git commit -qm a; git switch -q -
        echo b >f; git add f; git commit -qm b; git merge side; echo x >>SPEC.md",
        "solve; git checkout -q --orphan nowhere; touch .git/index.lock",
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&["kept", "unchanged", "rolled-back", "kept"]);
    assert_eq!(sandbox.sh(users), before);
    assert_eq!(
        sandbox.sh("test ! -e .git/MERGE_HEAD; git status -sb"),
        "## ralph/fix-auth\n?? todo.txt"
    );
    assert_eq!(
        sandbox.sh("git rev-list --count main..; git diff --name-only main"),
        "2\nsrc/lib.rs"
    );
}

#[test]
fn what_a_rollback_leaves_behind_stays_out_of_later_snapshots() {
    let sandbox = quick_project();
    rolls_back_then_solves(
        &sandbox,
        "printf 'dump\\nout/\\n' >>.gitignore; mkdir out; touch dump out/a; git init -q clone; touch clone/b",
    );
    sandbox.sh("test -e dump -a -e out/a -a -e clone/b");
}

#[test]
fn the_original_of_an_untracked_file_that_the_agent_overwrote_is_kept() {
    let sandbox = quick_project();
    sandbox.sh("echo mine >todo.txt; echo SECRET >.env");
    rolls_back_then_solves(&sandbox, "echo theirs >todo.txt");
    assert_eq!(
        sandbox.sh("cat todo.txt .git/ralph/displaced/*/todo.txt"),
        "theirs\nmine"
    );
    assert_eq!(sandbox.sh("grep -rl SECRET .git || true"), "");
}

#[test]
fn links_modes_odd_names_and_nested_repositories_come_through_a_rollback() {
    let sandbox = quick_project();
    // The file systems of macOS take only UTF-8.
    let odd = if cfg!(target_os = "linux") {
        r"$'caf\xe9 [1]*'"
    } else {
        "'café [1]*'"
    };
    sandbox.commit(&format!(
        "mkdir ../elsewhere data; echo safe >../elsewhere/f; echo x >data/f; echo x >{odd}; echo true >run; chmod +x run
        ln -s run link; ln -s nowhere dangling; ln -s ../elsewhere out"
    ));
    sandbox.sh(&format!(
        "git init -q nested; echo work >nested/f; echo mine >{odd}.txt"
    ));
    let before = sandbox.sh("git status --porcelain");
    rolls_back_then_solves(
        &sandbox,
        &format!(
            "chmod -x run; rm -r link dangling out data caf*; ln -s ../elsewhere data
            mkdir link out; touch link/f out/f dangling {odd}.new"
        ),
    );
    assert_eq!(sandbox.sh("git status --porcelain"), before);
    assert_eq!(
        sandbox.sh("cat ../elsewhere/f nested/f caf*.txt"),
        "safe\nwork\nmine"
    );
}

#[test]
fn a_negation_in_a_subfolder_is_honoured() {
    let sandbox = quick_project();
    sandbox.commit("echo '*.dat' >>.gitignore; mkdir data; echo '!keep.dat' >data/.gitignore");
    sandbox
        .agent(&["solve; touch keep.dat data/keep.dat data/other.dat"])
        .task()
        .exits(0);
    assert_eq!(sandbox.changed_files(), ["data/keep.dat", "src/lib.rs"]);
}

#[test]
fn a_submodule_is_put_back_and_an_edit_inside_it_breaks_a_rule() {
    let sandbox = quick_project();
    let commit = "git -c user.name=T -c user.email=t@example.org commit -q";
    sandbox.commit(&format!(
        "git init -q ../lib; (cd ../lib; echo 1 | tee f >g; git add .; {commit} -m 1)
        git -c protocol.file.allow=always submodule -q add \"$SANDBOX/lib\" sub"
    ));
    let before = sandbox.sh("echo mine >sub/g; git submodule status; cat sub/f sub/g");
    let moves = format!("(cd sub; echo 3 >f; {commit} -m 3 f); echo x >>SPEC.md");
    sandbox.agent(&["solve; echo 2 >sub/f", &moves, "solve"]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&["rolled-back", "rolled-back", "kept"])
        .says("inside a submodule");
    assert_eq!(
        sandbox.sh("git submodule status; cat sub/f sub/g")[..41],
        before[..41]
    );
    assert_eq!(
        sandbox.sh("cat sub/f sub/g; git diff --name-only main HEAD"),
        "1\nmine\nsrc/lib.rs"
    );
}

#[test]
fn abort_gives_back_staged_and_unstaged_work_with_either_kind_of_index() {
    for setup in [
        "git switch -q --detach",
        "git config core.splitIndex true; git update-index --split-index",
    ] {
        let sandbox = quick_project();
        sandbox.commit("echo 1 | tee gone >half").sh(&format!(
            "echo 2 >half; echo new | tee staged intended only-staged >untracked; git add half staged only-staged
            git add -N intended; rm only-staged gone; echo 3 >half; {setup}"
        ));
        let before = sandbox.sh(GIT_STATE);
        rolls_back_then_solves(&sandbox, "rm staged intended half; git status");
        assert_eq!(
            sandbox.sh("git status --porcelain"),
            "?? untracked",
            "{setup}"
        );
        assert_eq!(
            sandbox.sh("git diff --name-only main HEAD~ | xargs"),
            "gone half intended staged"
        );
        sandbox.ralph("abort").exits(0);
        assert_eq!(sandbox.sh(GIT_STATE), before, "{setup}");
    }
}

#[test]
fn a_shallow_clone_with_crlf_hooks_signing_and_no_identity_works() {
    let sandbox = quick_project();
    sandbox.sh(r#"git clone -q --bare . ../origin; rm -rf .git .gitignore ./*
        git clone -q --depth 1 -c core.autocrlf=true -c core.safecrlf=true -c commit.gpgsign=true "file://$SANDBOX/origin" .
        printf '#!/bin/sh\nexit 1\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"#);
    rolls_back_then_solves(&sandbox, "rm tests/sessions.rs");
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
    assert!(sandbox.read("tests/sessions.rs").contains("\r\n"));
}

#[test]
fn git_dir_counts_only_where_the_project_has_no_repository() {
    for setup in ["git init -q --bare ../other", "mv .git ../other"] {
        let sandbox = quick_project();
        sandbox
            .agent(&["solve; git branch --show-current >../seen"])
            .sh(setup);
        let mut command = sandbox.command(BINARY);
        Ran::of(
            command
                .args(["task", "fix-auth"])
                .env("GIT_DIR", sandbox.outside.join("other")),
        )
        .exits(0);
        assert_eq!(sandbox.sh("cat ../seen"), "ralph/fix-auth", "{setup}");
        assert_eq!(
            sandbox.outside.join("other/ralph").exists(),
            setup.starts_with("mv")
        );
    }
}

#[test]
fn a_repository_that_libgit2_would_get_wrong_is_refused_untouched() {
    let again = |option: &str| {
        format!(
            "rm -rf .git; git init -q {option}; git add -A; git -c user.name=T -c user.email=t@example.org commit -qm 1"
        )
    };
    let mut cases = vec![
        ("git sparse-checkout set src".into(), "sparse checkout"),
        (
            "git sparse-checkout set --sparse-index src".into(),
            "sparse checkout",
        ),
        (
            "git config filter.lfs.clean cat; echo '*.md filter=lfs' >.gitattributes".into(),
            "filter=lfs",
        ),
        (
            "echo '*.md working-tree-encoding=latin1' >.git/info/attributes".into(),
            "working-tree-encoding",
        ),
        ("git bisect start".into(), "bisect is in progress"),
        (again("--object-format=sha256"), "SHA-256"),
    ];
    // Git has had reftable since 2.45.
    if Sandbox::of("auth")
        .sh("git init -h 2>&1 || true")
        .contains("ref-format")
    {
        cases.push((again("--ref-format=reftable"), "reftable"));
    }
    for (setup, cause) in cases {
        let (sandbox, state) = (
            Sandbox::of("auth"),
            format!("{GIT_STATE}; git for-each-ref"),
        );
        let before = sandbox.sh(&format!("({setup}) >/dev/null; {state}"));
        sandbox.task().exits(2).says(cause);
        assert_eq!(
            (sandbox.sh(&state), sandbox.calls()),
            (before, 0),
            "{setup}"
        );
    }
}
