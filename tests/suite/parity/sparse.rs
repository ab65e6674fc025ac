//! Checkouts that lack files, and clones that lack objects.

use crate::support::*;

fn with_a_website() -> Sandbox {
    Sandbox::quick_with(&[write("website/index.html", "one\n")])
}

#[track_caller]
fn assert_website_is_only_in_git(sandbox: &Sandbox) {
    assert!(!sandbox.has("website"));
    sandbox.assert_clean();
    assert_eq!(sandbox.git("ls-files -v website"), "S website/index.html");
}

#[test]
fn a_sparse_checkout_stays_sparse_and_loses_no_file() {
    for (index, ending) in [("", "merge --squash"), ("--sparse-index", "merge")] {
        println!("{index} {ending}");
        let sandbox = with_a_website();
        sandbox.git(&format!("sparse-checkout set {index} src tests"));
        let look = save_output("git status --porcelain", sandbox.outside("status"));
        sandbox.agent(&[&[spoil()], &[look, solve()]]);
        sandbox.task().exits(0).verdicts(&[RolledBack, Kept]);
        assert_eq!(sandbox.read("../status"), "");
        assert_eq!(
            sandbox.files_between("main", "ralph/fix-auth"),
            ["src/lib.rs"]
        );
        sandbox.ralph(ending).exits(0);
        assert_website_is_only_in_git(&sandbox);
    }
}

#[test]
fn a_partial_clone_fetches_what_it_needs_and_no_more() {
    let origin = with_a_website();
    origin.apply(&[
        git("config uploadpack.allowFilter true"),
        git("switch -qc topic"),
    ]);
    origin.commit(&[weaken_the_test(), solve()]);
    origin.apply(&[git("switch -q main")]);
    let url = format!("file://{}", origin.project().display());
    for filter in ["blob:none", "tree:0"] {
        origin.apply(&[may_fail(remove("../clone"))]);
        origin.git(&format!(
            "clone -q --sparse --filter={filter} -b topic '{url}' ../clone"
        ));
        let clone = origin.at("../clone");
        clone.git("sparse-checkout set src tests");
        clone
            .ralph("check --base origin/main")
            .exits(1)
            .says("expired_session_is_refused");

        clone.git("switch -q main");
        clone.agent_by_iteration(&[&[spoil()], &[solve()]]);
        clone.task().exits(0).verdicts(&[RolledBack, Kept]);
        clone.apply(&[
            touch("other"),
            git("add other"),
            git_as_someone("commit -qm other"),
        ]);
        clone.ralph("merge").exits(0);
        assert_website_is_only_in_git(&clone);
        let page = origin.commit_id("main:website/index.html");
        assert_contains(
            &clone.git("rev-list --objects --missing=print main"),
            &format!("?{page}"),
        );
    }
}

#[test]
fn a_file_that_the_agent_brings_into_the_cone_is_in_the_proof() {
    let sandbox = with_a_website();
    sandbox.git("sparse-checkout set src tests");
    let embed = "pub const PAGE: &str = include_str!(\"../website/index.html\");";
    sandbox.agent(&[&[
        git("checkout --ignore-skip-worktree-bits HEAD website"),
        solve(),
        append_line("src/lib.rs", embed),
    ]]);
    sandbox.task().exits(0).verdicts(&[Kept]);
}

#[test]
fn conflicts_in_an_index_that_only_git_can_read_are_refused() {
    let sandbox = with_a_website();
    sandbox.apply(&[
        write("website/index.html", "two\n"),
        git_as_someone("stash"),
    ]);
    sandbox.commit(&[write("website/index.html", "three\n")]);
    sandbox.apply(&[
        may_fail(git("stash pop")),
        git("update-index --split-index"),
    ]);
    sandbox.agent(&[&[solve()]]);
    sandbox.task().exits(2).says("unresolved conflicts");
}
