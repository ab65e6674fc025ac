//! What it costs to give a run a checkout of its own, in a project that the user has built.

use std::env;
use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

use crate::session::{Goal, Session, cache_of};
use crate::times::{self, Times};
use crate::tools::{megabytes, run, succeeds, twin};
use crate::verdicts::CARGO_TEST;

const BINARY: &str = env!("CARGO_BIN_EXE_cargo-ralph");
const NEW_LAYOUT: [(&str, &str); 2] = [
    ("RUSTC_BOOTSTRAP", "1"),
    ("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", "true"),
];

pub fn against_cargo(project: &Path, samples: usize) {
    let with_new_layout = twin(project, "new-layout");
    times::print_header(&[
        "build layout",
        "clean and test",
        "to the first call",
        "ratio",
        "dependencies compiled",
    ]);
    first_call("today's", project, samples);
    // SAFETY: no other thread is running.
    NEW_LAYOUT
        .iter()
        .for_each(|(name, value)| unsafe { env::set_var(name, value) });
    first_call("new", &with_new_layout, samples);
    // SAFETY: as above.
    NEW_LAYOUT
        .iter()
        .for_each(|(name, _)| unsafe { env::remove_var(name) });
    disk(project);
}

fn first_call(layout: &str, project: &Path, samples: usize) {
    let (mut by_hand, mut ours, mut compiled) = (Times::default(), Times::default(), 0);
    run(project, "cargo test --workspace --no-run");
    for sample in 0..samples {
        by_hand.time(|| {
            run(project, "cargo clean --workspace");
            succeeds(project, CARGO_TEST);
        });
        let (began, mut session) = (SystemTime::now(), None);
        ours.time(|| {
            session = Some(match sample {
                0 => Session::start(BINARY.as_ref(), project, Goal::Midway),
                _ => Session::resume(BINARY.as_ref(), project),
            });
        });
        compiled += dependencies_compiled(&session.unwrap().checkout, began);
        // Each sample begins with an empty cache.
        ralph(project, &["abort"]);
        ralph(project, &["prune"]);
    }
    let ratio = ours.median() / by_hand.median();
    println!("| {layout} | {by_hand} | {ours} | **{ratio:.2}** | {compiled} |");
}

/// A copy keeps the time of its original, so a library that is newer was compiled here.
fn dependencies_compiled(checkout: &Path, since: SystemTime) -> usize {
    let files = walkdir::WalkDir::new(checkout.join("target"))
        .into_iter()
        .flatten();
    let new = files.filter(|file| file.metadata().unwrap().modified().unwrap() > since);
    let names = new.map(|file| file.file_name().to_string_lossy().into_owned());
    let libraries = names.filter(|name| name.ends_with(".rlib") || name.ends_with(".so"));
    let is_member = |name: &str| {
        checkout
            .join(name["lib".len()..].split(['-', '.']).next().unwrap())
            .exists()
    };
    libraries.filter(|name| !is_member(name)).count()
}

fn disk(project: &Path) {
    println!(
        "\nThe user's target folder: {} MB",
        megabytes(&project.join("target"))
    );
    for runs in 1..=10 {
        let flags = [
            "--goal=Stay open.",
            "--agent=true",
            "--max-iterations=1",
            "--config=checks='false'",
        ];
        ralph(
            project,
            &[&["task", &format!("open-{runs}")], &flags[..]].concat(),
        );
        if runs == 1 || runs == 10 {
            println!(
                "The cache with {runs} open: {} MB",
                megabytes(&cache_of(project))
            );
        }
    }
    println!();
}

fn ralph(project: &Path, arguments: &[&str]) {
    let mut command = Command::new(BINARY);
    command
        .args(arguments)
        .current_dir(project)
        .env("XDG_CACHE_HOME", cache_of(project));
    let output = command.output().unwrap();
    assert!(matches!(output.status.code(), Some(0 | 1)), "{output:?}");
}
