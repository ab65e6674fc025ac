//! All our work for a task from one sentence, in a project that the user has built.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::session::cache_of;
use crate::times::{self, Times};
use crate::tools::{run, succeeds};
use crate::verdicts::CARGO_TEST;

/// The scripted agent changes a library that the program needs, and in its second call adds a test of that.
const AGENT: &str = r#"if [ "$RALPH_ITERATION" = 1 ]; then
        printf '\n/// How many.\npub fn added() -> usize { 1 }\n' >>grep-printer/src/lib.rs
    else
        echo '#[test] fn is_added() { assert_eq!(added(), 1); }' >>grep-printer/src/lib.rs
        echo 'EXIT_SIGNAL: true'
    fi"#;

/// What a command of `debug.log` is for, by the first of these words that it has.
const PURPOSES: [(&str, &str); 6] = [
    (
        "cargo build --message-format=json --workspace",
        "building the tests",
    ),
    ("cargo build", "the other builds"),
    ("cargo check", "the other builds"),
    ("--no-fail-fast", "`cargo test` in the proof"),
    ("rustdoc", "doctests in quick verdicts"),
    ("/target/", "test binaries"),
];

pub fn against_cargo(project: &Path, samples: usize) {
    let (mut by_hand, mut ours) = (Times::default(), Times::default());
    let mut spent = BTreeMap::<&str, f64>::new();
    run(project, "cargo test --workspace --no-run");
    for _ in 0..samples {
        by_hand.time(|| {
            run(project, "cargo clean --workspace");
            succeeds(project, CARGO_TEST);
        });
        let agent = format!("--config=agent=['sh', '-c', {AGENT:?}]");
        // Some published tests need files that were not published.
        let flags = [
            "task",
            "add",
            "--goal=Add a function.",
            "--config=skip=['feature::f1159', 'gitignore_matched']",
            &agent,
        ];
        ours.time(|| ralph(project, &flags));
        let logs = walkdir::WalkDir::new(project.join(".git/ralph"))
            .into_iter()
            .flatten();
        let log = logs
            .into_iter()
            .find(|it| it.file_name() == "debug.log")
            .unwrap();
        for line in fs::read_to_string(log.path()).unwrap().lines() {
            let seconds = line
                .split_whitespace()
                .nth(1)
                .unwrap()
                .trim_end_matches("s,");
            let purpose = PURPOSES.iter().find(|(words, _)| line.contains(words));
            *spent
                .entry(purpose.map_or("all other commands", |it| it.1))
                .or_default() += seconds.parse::<f64>().unwrap();
        }
        // Each sample begins with an empty cache.
        ralph(project, &["abort"]);
        ralph(project, &["prune", "--older-than=0s"]);
    }
    times::print_header(&["clean and test", "the whole task", "ratio"]);
    println!(
        "| {by_hand} | {ours} | **{:.2}** |\n",
        ours.median() / by_hand.median()
    );
    times::print_header(&["commands", "seconds"]);
    for (purpose, seconds) in spent {
        println!("| {purpose} | {:.1} |", seconds / samples as f64);
    }
    println!();
}

fn ralph(project: &Path, arguments: &[&str]) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-ralph"));
    let command = command.args(arguments).current_dir(project);
    let output = command
        .env("XDG_CACHE_HOME", cache_of(project))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}
