//! The cache folder bounds itself.

use crate::support::*;

#[test]
fn what_is_gone_or_long_unused_is_removed_and_prune_says_what_is_left() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[&[dither()]]);
    sandbox.apply(&[git("clone -q . ../gone"), git("clone -q . ../old")]);
    let (gone, old) = (sandbox.at("../gone"), sandbox.at("../old"));
    for project in [&gone, &old, &sandbox] {
        project.ralph("task fix-auth --max-iterations 1").exits(1);
    }
    let [of_gone, of_old, own] = [&gone, &old, &sandbox].map(Sandbox::runs_checkout);
    of_old.apply(&[
        write("mine.txt", "an edit"),
        run("touch -d 2001-01-01 ../../0.own"),
    ]);
    sandbox.apply(&[remove("../gone")]);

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
    assert!(own.has("target"));
    let told = sandbox.ralph("prune").exits(0).stderr;
    assert_eq!(told.matches("Cached").count(), 2);
    assert_contains(
        &told,
        &format!("iB for {}\n", sandbox.outside("old").display()),
    );
}
