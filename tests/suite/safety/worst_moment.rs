//! A person saves or removes a file between our seeing it and our reaching for it. Every such
//! moment of a run is tried, and the run must go on to its end.

use super::every_step::{INJECTOR, copy_contents};
use super::random_person::texts_within_reach;
use crate::support::*;

#[test]
fn a_file_is_saved_as_it_is_read() {
    let sandbox = project();
    at_each(&sandbox, &["open"], "saves", "NOTES.md", |ran| {
        let within_reach = texts_within_reach(&sandbox, &ran.stderr);
        assert_contains(&within_reach, "a person's line");
    });
}

#[test]
fn a_file_that_never_stops_changing_is_named() {
    let sandbox = project();
    sandbox
        .with_env("LD_PRELOAD", &*INJECTOR)
        .with_env("PERSON_FILE", sandbox.path("NOTES.md"))
        .with_env("PERSON_AT", "each")
        .task()
        .exits(101)
        .says("`NOTES.md`: it changes each time that it is read");
    sandbox.task().exits(0);
    assert_contains(&sandbox.read("NOTES.md"), "notes\n");
}

#[test]
fn a_tracked_file_goes() {
    remove_at_each(&["open"], "NOTES.md");
}

#[test]
fn a_tracked_folder_goes() {
    remove_at_each(&["opendir"], "docs/api");
}

#[test]
fn a_file_goes_that_a_rollback_would_remove() {
    remove_at_each(&["open", "unlink"], "junk.txt");
}

#[test]
fn a_file_goes_that_would_be_displaced() {
    remove_at_each(&["rename"], "out.txt");
}

#[test]
fn an_untracked_file_goes_as_it_is_copied() {
    remove_at_each(&["open64"], "todo.txt");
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

fn remove_at_each(calls: &[&str], file: &str) {
    let sandbox = project();
    at_each(&sandbox, calls, "removes", file, |_| {
        assert_contains(&sandbox.read("src/lib.rs"), FIX);
    });
}

/// Makes one run for each time that an undisturbed run reaches for the file with one of `calls`.
fn at_each(sandbox: &Sandbox, calls: &[&str], act: &str, file: &str, check: impl Fn(&Ran)) {
    let saved = tempfile::tempdir().unwrap();
    copy_contents(sandbox.root(), saved.path());
    let watched = sandbox
        .with_env("LD_PRELOAD", &*INJECTOR)
        .with_env("PERSON", act)
        .with_env("PERSON_FILE", sandbox.path(file));
    let undisturbed = watched.task().exits(0);
    let lines = undisturbed.stderr.lines();
    let reaches = Vec::from_iter(lines.filter_map(|line| line.strip_prefix("reach: ")));
    for call in calls {
        assert!(reaches.contains(call), "no `{call}` among {reaches:?}");
    }
    for (number, _) in (1..).zip(reaches).filter(|(_, call)| calls.contains(call)) {
        copy_contents(saved.path(), sandbox.root());
        let ran = watched.with_env("PERSON_AT", number.to_string()).task();
        check(&ran.exits(0));
    }
}
