//! The time of a proof beside that of the same cargo commands, typed by hand.

use std::path::Path;

use crate::projects::Subject;
use crate::session::{Goal, Session, Verdict};
use crate::times::{self, Times};
use crate::tools::{run, succeeds};
use crate::verdicts::CARGO_TEST;

pub fn print_header() {
    times::print_header(&["project", "dependencies", "by hand", "proof", "ratio"]);
}

pub fn against_cargo(subject: &Subject, project: &Path, samples: usize) {
    let metadata = cargo_metadata::MetadataCommand::new()
        .current_dir(project)
        .exec()
        .unwrap();
    let members = metadata.workspace_packages();
    let mut targets = members.iter().flat_map(|member| &member.targets);
    let mut checks = Vec::new();
    if targets.any(|target| target.is_bench()) {
        checks.push("cargo check --workspace --keep-going --benches");
    }
    if members.iter().any(|member| !member.features.is_empty()) {
        checks.push("cargo check --workspace --keep-going --all-features --all-targets");
        checks.push("cargo check --workspace --keep-going --no-default-features");
    }
    let by_hand = || {
        // Some tests need files that are not published, and some benches build only on nightly.
        succeeds(project, CARGO_TEST);
        for check in &checks {
            succeeds(project, check);
        }
    };
    run(project, "cargo test --workspace --no-run");
    by_hand();

    let binary = Path::new(env!("CARGO_BIN_EXE_cargo-ralph"));
    let mut hand = Times::default();
    let mut proof = Times::default();
    for sample in 0..samples {
        // A call that changes nothing leaves only the proof to do, and only once per invocation.
        let mut session = match sample {
            0 => Session::start(binary, project, Goal::Proof(subject.goal)),
            _ => Session::resume(binary, project),
        };
        proof.time(|| session.iterate(Verdict::Unchanged));
        run(project, "cargo clean --workspace");
        hand.time(by_hand);
    }
    println!(
        "| {} {} | {} | {hand} | {proof} | **{:.2}** |",
        subject.name,
        subject.version,
        metadata.packages.len() - members.len(),
        proof.median() / hand.median(),
    );
}
