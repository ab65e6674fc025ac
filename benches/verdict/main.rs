//! Times our verdict beside `cargo test` and nextest, on the same edits in one run, and prints
//! Markdown tables. docs/performance.md explains the method.
//!
//! The arguments pick parts: the name of a published crate, `workspace`, `proof` (or one row of it, as
//! `proof-semver`), `start`, `toml`, `sentence`, `sandbox`, `leaf`, `files`, `untracked` and `growth`.
//! `SAMPLES` sets the number of samples. `OTHER_RALPH` names another release build, which gets the
//! same edits in turns with ours, and a last table compares the two.

mod contest;
mod projects;
mod proof;
mod sandbox;
mod scale;
mod sentence;
mod session;
mod start;
mod times;
mod tools;
mod verdicts;

use std::env;

use contest::SideBySide;
use projects::{PUBLISHED, REAL_WORKSPACE, WORKSPACE};

fn main() {
    // Backtraces would make a failing test slow on all sides, and the other two would redirect us.
    for name in ["RUST_BACKTRACE", "CARGO_TARGET_DIR", "CARGO_RALPH_AGENT"] {
        // SAFETY: no other thread runs yet.
        unsafe { env::remove_var(name) };
    }
    let parts: Vec<_> = env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    let is_wanted = |part: &str| parts.is_empty() || parts.iter().any(|name| name == part);
    let samples = match env::var("SAMPLES") {
        Ok(count) => count.parse().expect("SAMPLES is a number"),
        Err(_) => 5,
    };
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    let mut side_by_side = SideBySide::default();

    verdicts::print_header();
    let mut ratios = Vec::new();
    for subject in PUBLISHED.iter().filter(|subject| is_wanted(subject.name)) {
        let project = projects::fetch(subject, folder);
        ratios.push(verdicts::against_peers(
            subject,
            &project,
            samples,
            &mut side_by_side,
        ));
    }
    if is_wanted("workspace") {
        let project = projects::workspace(&folder.join("workspace"));
        ratios.push(verdicts::against_peers(
            &WORKSPACE,
            &project,
            samples,
            &mut side_by_side,
        ));
    }
    if !ratios.is_empty() {
        let [kept, broken] = [0, 1]
            .map(|case| times::geometric_mean(&Vec::from_iter(ratios.iter().map(|row| row[case]))));
        println!("\nGeometric means: kept {kept:.2}, broken {broken:.2}");
    }
    println!();

    let mut proved = Vec::from_iter(PUBLISHED.iter().chain([&REAL_WORKSPACE]));
    proved.retain(|subject| is_wanted("proof") || is_wanted(&format!("proof-{}", subject.name)));
    if !proved.is_empty() {
        proof::print_header();
        for subject in proved {
            let project = if subject.name == REAL_WORKSPACE.name {
                projects::real_workspace(&folder.join("real-workspace"))
            } else {
                projects::fetch(subject, &folder.join("proof"))
            };
            proof::against_cargo(subject, &project, samples);
        }
        println!();
    }
    if is_wanted("start") {
        start::against_cargo(&projects::real_workspace(&folder.join("start")), samples);
    }
    if is_wanted("sentence") {
        sentence::against_cargo(&projects::ripgrep(&folder.join("ripgrep")), samples);
    }
    if is_wanted("sandbox") {
        sandbox::print_header();
        let ratios = PUBLISHED.each_ref().map(|subject| {
            let project = projects::fetch(subject, &folder.join("sandbox"));
            sandbox::against_unconfined(subject, &project, samples * 3)
        });
        println!("\nGeometric mean: {:.2}\n", times::geometric_mean(&ratios));
    }
    if is_wanted("leaf") {
        let project = projects::workspace(&folder.join("leaf"));
        verdicts::kept_only(
            "One leaf of 50",
            &project,
            projects::LEAF,
            samples,
            &mut side_by_side,
        );
    }
    if is_wanted("toml") {
        let project = projects::real_workspace(&folder.join("toml"));
        verdicts::kept_only(
            "The toml workspace",
            &project,
            REAL_WORKSPACE.library,
            samples,
            &mut side_by_side,
        );
    }
    if is_wanted("files") {
        scale::many_files(folder, samples * 3, &mut side_by_side);
    }
    if is_wanted("untracked") {
        scale::many_untracked_files(folder, samples);
    }
    if is_wanted("growth") {
        times::print_header(&["size", "seconds", "peak memory"]);
        scale::many_tests(folder, &mut side_by_side);
        scale::many_iterations(folder, &mut side_by_side);
    }
    side_by_side.print();
}
