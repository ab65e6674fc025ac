//! The time of a verdict beside that of `cargo test` and nextest.

use std::fs;
use std::path::Path;

use crate::contest::{Contest, Samples, SideBySide};
use crate::projects::{Subject, add_a_function, break_a_rule};
use crate::session::{Goal, Verdict};
use crate::times::{self, Times};
use crate::tools::{run, succeeds, twin};

pub const CARGO_TEST: &str = "cargo test --workspace --no-fail-fast";

fn run_nextest(checkout: &Path) {
    run(checkout, "cargo nextest run --workspace --no-fail-fast");
    run(checkout, "cargo test --workspace --doc");
}

pub fn print_header() {
    times::print_header(&[
        "project",
        "`cargo test`",
        "nextest + doctests",
        "kept attempt",
        "ratio",
        "`cargo test`, broken",
        "broken test",
        "ratio",
        "broken rule",
        "no change",
    ]);
}

/// Prints the subject's row. Gives the ratios to `cargo test` of a kept attempt, and of one that breaks a test.
pub fn against_peers(
    subject: &Subject,
    project: &Path,
    samples: usize,
    side_by_side: &mut SideBySide,
) -> [f64; 2] {
    // Each peer has a checkout of its own, so that all build the same edit from the same state.
    let for_cargo = twin(project, "cargo");
    let for_nextest = twin(project, "nextest");
    run(&for_cargo, CARGO_TEST);
    run_nextest(&for_nextest);
    let mut contest = Contest::start(project, Goal::Midway);

    let mut cargo = Times::default();
    let mut nextest = Times::default();
    let mut good = Samples::default();
    let mut cargo_broken = Times::default();
    let mut broken_test = Samples::default();

    let mut broken_rule = Samples::default();
    for sample in 0..samples {
        let edit = |checkout: &Path| add_a_function(&checkout.join(subject.library), sample);
        contest.edit(edit);
        edit(&for_cargo);
        edit(&for_nextest);
        cargo.time(|| run(&for_cargo, CARGO_TEST));
        nextest.time(|| run_nextest(&for_nextest));
        contest.judge(Verdict::Kept, &mut good);

        let fragile = for_cargo.join(subject.fragile_file);
        let intact = fs::read(&fragile).unwrap();
        subject.break_a_test(&for_cargo, sample);
        cargo_broken.time(|| assert!(!succeeds(&for_cargo, CARGO_TEST)));
        fs::write(&fragile, &intact).unwrap();
        contest.edit(|checkout| subject.break_a_test(checkout, sample));
        contest.judge(Verdict::RolledBack, &mut broken_test);
        contest.edit(|checkout| break_a_rule(checkout, sample));
        contest.judge(Verdict::RolledBack, &mut broken_rule);

        // One untimed edit, so that on all sides the next sample follows a good build.
        let edit =
            |checkout: &Path| add_a_function(&checkout.join(subject.library), samples + sample);
        contest.edit(edit);
        edit(&for_cargo);
        edit(&for_nextest);
        run(&for_cargo, "cargo test --workspace --no-run");
        contest.judge(Verdict::Kept, &mut Samples::default());
    }

    let mut no_change = Samples::default();
    contest.judge(Verdict::Unchanged, &mut no_change);

    let label = format!("{} {}", subject.name, subject.version);
    let ratios = [
        good.ours.median() / cargo.median(),
        broken_test.ours.median() / cargo_broken.median(),
    ];
    let cells = [
        label.clone(),
        cargo.to_string(),
        nextest.to_string(),
        good.ours.to_string(),
        format!("**{:.2}**", ratios[0]),
        cargo_broken.to_string(),
        broken_test.ours.to_string(),
        format!("**{:.2}**", ratios[1]),
        format!("{:.3}", broken_rule.ours.median() / cargo.median()),
        format!("{:.3}", no_change.ours.median() / cargo.median()),
    ];
    println!("| {} |", cells.join(" | "));
    side_by_side.add(&format!("{label}, kept attempt"), &good);
    side_by_side.add(&format!("{label}, broken test"), &broken_test);
    side_by_side.add(&format!("{label}, broken rule"), &broken_rule);
    side_by_side.add(&format!("{label}, no change"), &no_change);
    ratios
}

/// Times only a kept attempt, which edits this file.
pub fn kept_only(
    label: &str,
    project: &Path,
    file: &str,
    samples: usize,
    side_by_side: &mut SideBySide,
) {
    let for_cargo = twin(project, "cargo");
    succeeds(&for_cargo, CARGO_TEST);
    let mut contest = Contest::start(project, Goal::Midway);

    let mut cargo = Times::default();
    let mut verdict = Samples::default();
    for sample in 0..samples {
        let edit = |checkout: &Path| add_a_function(&checkout.join(file), sample);
        contest.edit(edit);
        edit(&for_cargo);
        cargo.time(|| _ = succeeds(&for_cargo, CARGO_TEST));
        contest.judge(Verdict::Kept, &mut verdict);
    }
    let ours = &verdict.ours;
    let ratio = ours.median() / cargo.median();
    println!("{label}: `cargo test` {cargo}, verdict {ours}, ratio **{ratio:.2}**\n");
    side_by_side.add(label, &verdict);
}
