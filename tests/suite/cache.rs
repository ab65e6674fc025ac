//! The cache folder bounds itself.

use crate::support::*;

#[test]
fn what_is_gone_or_long_unused_is_removed_and_prune_says_what_is_left() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[&[dither()]]);
    sandbox.apply(&[
        git("clone -q . ../gone"),
        git("clone -q . ../old"),
        git("clone -q . ../edited"),
    ]);
    let (gone, old) = (sandbox.at("../gone"), sandbox.at("../old"));
    let edited = sandbox.at("../edited");
    for project in [&gone, &old, &edited, &sandbox] {
        project.ralph("task fix-auth --max-iterations 1").exits(1);
    }
    let [of_gone, of_old, own] = [&gone, &old, &sandbox].map(Sandbox::runs_checkout);
    of_old.apply(&[
        write("mine.txt", "an edit"),
        run("touch -d 2001-01-01 ../../0.own"),
    ]);
    let of_moved = edited.runs_checkout();
    of_moved.apply(&[write("mine.txt", "an edit")]);
    sandbox.apply(&[remove("../gone"), rename("../edited", "../moved")]);

    sandbox.ralph("check fix-auth").exits(1);
    assert!(
        !of_gone
            .project()
            .parent()
            .unwrap()
            .parent()
            .unwrap()
            .exists()
    );
    assert!(of_old.has("mine.txt") && !of_old.has("target"));
    assert!(of_moved.has("mine.txt") && own.has("target"));
    let told = sandbox.ralph("prune").exits(0).stderr;
    assert_eq!(told.matches("Cached").count(), 3);
    assert_contains(
        &told,
        &format!("MB for {}\n", sandbox.outside("old").display()),
    );
}
