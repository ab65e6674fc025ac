//! A person saves or removes a file between our seeing it and our reaching for it. The run must go
//! on to its end, and lose nothing.
//!
//! libgit2 opens files with `open`, and Rust's standard library with `open64`.

use std::path::Path;

use super::every_step::{INJECTOR, copy_contents};
use super::random_person::texts_within_reach;
use crate::support::*;

#[test]
fn a_file_is_saved_as_it_is_read() {
    let sandbox = project();
    at_each(&sandbox, "open", "saves", "NOTES.md", |ran| {
        let within_reach = texts_within_reach(&sandbox, &ran.stderr);
        assert_contains(&within_reach, "a person's line");
    });
}

#[test]
fn a_file_that_an_editor_replaces_is_not_deleted() {
    let sandbox = project();
    at_each(&sandbox, "open", "replaces", "NOTES.md", |ran| {
        let within_reach = texts_within_reach(&sandbox, &ran.stderr);
        assert_contains(&within_reach, "a person's line");
        assert_eq!(sandbox.git_lines("ls-files NOTES.md"), ["NOTES.md"]);
    });
}

#[test]
fn a_hook_that_an_editor_replaces_as_it_is_copied_is_not_the_agents() {
    let hook = ".git/hooks/pre-push";
    let sandbox = Sandbox::quick_with(&[]);
    sandbox.apply(&[write(hook, "mine\n")]);
    sandbox.agent(&[&[solve()]]);
    run_beside_person(&sandbox, "replaces", &sandbox.path(hook), "open64 1").exits(0);
    assert_eq!(sandbox.read(hook), "mine\na person's line\n");
}

#[test]
fn a_tracked_file_is_saved_as_we_make_room_for_ours() {
    assert_no_hurried_save_is_lost(&project(), "NOTES.md");
}

#[test]
fn an_untracked_file_is_saved_as_we_put_it_back() {
    let sandbox = Sandbox::quick_with(&[manifest("protect = ['todo.txt']")]);
    sandbox.apply(&[write("todo.txt", "mine\n")]);
    sandbox.agent(&[&[write("todo.txt", "the agent's")], &[solve()]]);
    assert_no_hurried_save_is_lost(&sandbox, "todo.txt");
    assert_eq!(sandbox.read("todo.txt"), "mine\n");
}

#[test]
fn a_file_that_never_stops_changing_is_named() {
    let sandbox = project();
    run_beside_person(&sandbox, "saves", &sandbox.path("NOTES.md"), "open")
        .exits(101)
        .says("`NOTES.md`: it changes each time that it is read");
    let resumed = sandbox.task().exits(0);
    let within_reach = texts_within_reach(&sandbox, &resumed.stderr);
    assert_contains(&sandbox.read("NOTES.md"), "notes\n");
    assert_contains(&within_reach, "a person's line");
}

#[test]
fn a_tracked_file_goes() {
    remove_at_each("open", "NOTES.md");
}

#[test]
fn a_tracked_folder_goes() {
    remove_at_each("opendir", "docs/api");
}

#[test]
fn a_checkout_that_goes_is_not_taken_for_an_empty_one() {
    let sandbox = project();
    run_beside_person(&sandbox, "removes", sandbox.project(), "opendir 1")
        .exits(101)
        .says("could not read the folder");
}

#[test]
fn a_file_goes_that_a_rollback_would_remove() {
    remove_at_each("open", "junk.txt");
    remove_at_each("unlink", "junk.txt");
}

#[test]
fn a_file_goes_that_would_be_displaced() {
    remove_at_each("rename", "out.txt");
}

#[test]
fn an_untracked_file_goes_as_it_is_copied() {
    remove_at_each("open64", "todo.txt");
}

#[test]
fn a_file_goes_while_git_filters_another() {
    let sandbox = Sandbox::quick_with(&[write(".gitattributes", "*.dat filter=slow\n")]);
    let filter = "[filter \"slow\"]\nclean = \"rm -f b.dat; cat\"";
    sandbox.apply(&[append_line(".git/config", filter)]);
    sandbox.agent(&[&[solve(), write("a.dat", "a"), write("b.dat", "b")]]);
    sandbox.task().exits(0);
    assert_eq!(sandbox.git_lines("ls-files *.dat"), ["a.dat"]);
}

/// The first attempt is rolled back, and the second is complete.
fn project() -> Sandbox {
    let writer = "#[test]\nfn writes() {\n    std::fs::write(\"out.txt\", \"x\").unwrap();\n}";
    let sandbox = Sandbox::quick_with(&[
        append_line("tests/sessions.rs", writer),
        write("NOTES.md", "notes\n"),
        write("docs/guide.md", "guide\n"),
        write("docs/api/index.md", "index\n"),
    ]);
    sandbox.apply(&[write("todo.txt", "mine\n")]);
    let note = append_line("NOTES.md", "the agent was here");
    sandbox.agent_by_iteration(&[
        &[edit_the_spec(), write("junk.txt", "junk"), note.clone()],
        &[solve(), append_line("todo.txt", "the agent's"), note],
    ]);
    sandbox
}

fn assert_no_hurried_save_is_lost(sandbox: &Sandbox, file: &str) {
    let ran = run_beside_person(sandbox, "hurries", &sandbox.path(file), "").exits(0);
    let within_reach = texts_within_reach(sandbox, &ran.stderr);
    assert_contains(&ran.stderr, "person: line 0");
    for line in ran.stderr.lines().filter(|it| it.starts_with("person: ")) {
        assert_contains(&within_reach, line);
    }
}

fn remove_at_each(call: &str, file: &str) {
    let sandbox = project();
    at_each(&sandbox, call, "removes", file, |_| {
        assert_contains(&sandbox.read("src/lib.rs"), FIX);
        assert_eq!(sandbox.git_lines("status --short -uno"), [""; 0]);
        assert_eq!(sandbox.read("docs/guide.md"), "guide\n");
    });
}

/// Makes one run for each `call` for the file. How many there are depends on timing, since a file
/// that was written a moment ago is read twice.
fn at_each(sandbox: &Sandbox, call: &str, act: &str, file: &str, check: impl Fn(&Ran)) {
    let saved = tempfile::tempdir().unwrap();
    copy_contents(sandbox.root(), saved.path());
    for number in 1.. {
        let moment = format!("{call} {number}");
        let ran = run_beside_person(sandbox, act, &sandbox.path(file), &moment).exits(0);
        if !ran.stderr.contains("person: ") {
            assert!(number > 1, "no `{call}` reached for `{file}`");
            return;
        }
        check(&ran);
        copy_contents(saved.path(), sandbox.root());
    }
}

fn run_beside_person(sandbox: &Sandbox, act: &str, file: &Path, moment: &str) -> Ran {
    sandbox
        .with_env("LD_PRELOAD", &*INJECTOR)
        .with_env("PERSON", act)
        .with_env("PERSON_FILE", file)
        .with_env("PERSON_AT", moment)
        .task()
}
