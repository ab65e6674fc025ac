//! Files that git converts between its objects and the work tree.

use crate::support::*;

const ROT13: &str =
    "[filter \"rot\"]\nclean = tr a-z n-za-m\nsmudge = tr a-z n-za-m\nrequired = true\n";

/// A test that passes only if `FILE.dat` has been converted. It hides that name, so that the file is
/// not taken for test data.
fn reads(file: &str) -> Step {
    let check = format!(
        "assert!(std::fs::read_to_string(concat!({file:?}, \".dat\")).unwrap().starts_with(\"hello\"));"
    );
    write(
        "tests/data.rs",
        format!("#[test]\nfn greets() {{ {check} }}"),
    )
}

/// Rolls an edit of `big é.dat` back, keeps another, and merges that.
#[track_caller]
fn assert_conversion_holds(sandbox: &Sandbox) {
    sandbox.agent(&[
        &[
            write("big é.dat", "junk"),
            write("new.dat", "junk"),
            edit_the_spec(),
        ],
        &[
            solve(),
            append_line("big é.dat", "world"),
            write("new.dat", "new\n"),
        ],
    ]);
    sandbox.task().exits(0).verdicts(&[RolledBack, Kept]);
    sandbox.ralph("merge").exits(0);
    assert_eq!(sandbox.read("big é.dat"), "hello\nworld\n");
    assert_eq!(sandbox.read("new.dat"), "new\n");
    sandbox.assert_clean();
}

#[test]
fn git_lfs_works() {
    if !is_installed("git lfs version") {
        return;
    }

    let sandbox = Sandbox::quick_with(&[
        git("lfs install --local"),
        git("lfs track *.dat"),
        write("big é.dat", "hello\n"),
        reads("big é"),
    ]);
    assert_conversion_holds(&sandbox);
    assert_contains(&sandbox.file_at("main", "new.dat"), "oid sha256:");
    sandbox.git("lfs fsck");
}

#[test]
fn a_filter_that_only_the_git_program_sees_is_honoured() {
    let sandbox = Sandbox::quick();
    let sandbox = sandbox.with_env("GIT_CONFIG_GLOBAL", sandbox.outside("gitconfig"));
    sandbox.apply(&[write("../gitconfig", ROT13)]).commit(&[
        write(".gitattributes", "*.dat filter=rot\n"),
        write("big é.dat", "hello\n"),
        reads("big é"),
    ]);
    assert_conversion_holds(&sandbox);
    assert_eq!(sandbox.file_at("main", "new.dat"), "arj");
}

#[test]
fn a_working_tree_encoding_outlasts_a_rollback() {
    let sandbox = Sandbox::quick_with(&[
        write(".gitattributes", "*.txt working-tree-encoding=latin1\n"),
        write("old.txt", b"caf\xe9\n"),
    ]);
    sandbox.agent(&[
        &[remove("old.txt"), edit_the_spec()],
        &[solve(), copy("old.txt", "new.txt")],
    ]);
    sandbox.task().exits(0).verdicts(&[RolledBack, Kept]);
    assert_eq!(
        std::fs::read(sandbox.runs_checkout().path("old.txt")).unwrap(),
        b"caf\xe9\n"
    );
    assert_eq!(sandbox.result("new.txt"), "café\n");
}

#[test]
fn a_filter_within_a_submodule_is_honoured() {
    let sandbox = Sandbox::quick_with(&[
        write("../home/.gitconfig", ROT13),
        write("../lib/.gitattributes", "*.dat filter=rot\n"),
        write("../lib/big.dat", "hello\n"),
        within(
            "../lib",
            &[git("init -q"), git("add ."), git_as_someone("commit -qm 1")],
        ),
        git("-c protocol.file.allow=always submodule -q add ../lib sub"),
        reads("sub/big"),
    ]);
    sandbox.agent(&[&[solve(), write("sub/big.dat", "junk")], &[solve()]]);
    sandbox.task().exits(0).verdicts(&[RolledBack, Kept]);
    assert_eq!(sandbox.runs_checkout().read("sub/big.dat"), "hello\n");
    sandbox.assert_clean();
}

#[test]
fn a_file_that_became_a_folder_comes_back() {
    let sandbox = Sandbox::quick_with(&[write("notes", "mine\n")]);
    let swap = [remove("notes"), write("notes/inside", ""), spoil()];
    sandbox.agent(&[&swap, &[solve()]]);
    sandbox.task().exits(0).verdicts(&[RolledBack, Kept]);
    assert_eq!(sandbox.runs_checkout().read("notes"), "mine\n");
}
