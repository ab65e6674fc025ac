//! The policy on reruns, flakiness and the proof, with scripted results. On the checkpoint the test
//! `goal` has failed and the others have passed. Each script says when a test passes from then on.

use proptest::prelude::*;

use super::attempt::Attempt;
use super::baseline::{Baseline, Start};
use super::evaluation::Evaluation;
use super::proof::dispute;
use super::reruns;
use super::scripted::{Run, Scripted};
use super::tester::{By, Tester};
use crate::cargo::TestPlan;
use crate::model::evidence::{Evidence, StartResults};
use crate::model::id::TreeId;
use crate::model::inventory::Inventory;
use crate::model::task::Task;

const CHECKPOINT: &str = "checkpoint";
const ATTEMPT: &str = "attempt";

#[derive(Debug, PartialEq)]
enum Verdict {
    Done,
    Kept,
    RolledBack,
}

struct Judged {
    verdict: Verdict,
    flaky: Vec<String>,
    is_left_to_cargo: bool,
    runs: usize,
}

/// Takes the steps of `Judge::judge` and `Judge::prove` that depend on the tests' results.
fn judge(script: impl Fn(&Run) -> bool) -> Judged {
    let (before, tree) = (TreeId::new(CHECKPOINT), TreeId::new(ATTEMPT));
    let mut at_first = Scripted::new(&before, &|run| run.label != "goal");
    let checkpoint: Evidence = at_first.test(&before, &TestPlan::of(&|_| true)).unwrap();
    let mut task = Task::default();
    task.conditions.tests = vec!["goal".into()];
    let start = Start {
        results: Some(StartResults::of(&checkpoint)),
        ..Start::at(&before)
    };
    let baseline = Baseline::new(&task, start, Inventory::default());

    let mut tester = Scripted::new(&before, &script);
    let mut evaluation = Evaluation::default();
    let attempt = Attempt {
        tree: &tree,
        source: &evaluation,
        baseline: &baseline,
        checkpoint: &checkpoint,
        known: &Evidence::default(),
        shown_to_cargo: &mut Default::default(),
    };
    (evaluation.evidence, evaluation.violations) = attempt.test(&mut tester).unwrap();
    evaluation.remaining = baseline.remaining(&evaluation.evidence);
    if evaluation.awaits_proof() {
        let fresh = tester.test_afresh(&tree, Vec::new()).unwrap();
        dispute::settle(
            &mut tester,
            &baseline,
            fresh,
            &mut evaluation,
            Some(&checkpoint),
        )
        .unwrap();
    }
    if evaluation.reasons().is_empty() {
        reruns::rule_out_luck(&mut tester, &baseline, &mut evaluation.evidence).unwrap();
        evaluation.remaining = baseline.remaining(&evaluation.evidence);
    }
    Judged {
        verdict: match (
            evaluation.violations.is_empty(),
            evaluation.remaining.is_empty(),
        ) {
            (false, _) => Verdict::RolledBack,
            (true, false) => Verdict::Kept,
            (true, true) => Verdict::Done,
        },
        flaky: evaluation
            .evidence
            .flaky_tests()
            .map(|it| it.name.clone())
            .collect(),
        is_left_to_cargo: !tester.uses_own_runner(),
        runs: tester
            .runs
            .iter()
            .filter(|(_, label)| label == "old")
            .count(),
    }
}

/// The attempt fixes the goal, and the test `old` passes when the script says so.
fn with_old_test(script: impl Fn(&Run) -> bool) -> Judged {
    judge(|run| match run.label {
        "goal" => run.tree == ATTEMPT,
        "old" => script(run),
        _ => true,
    })
}

#[test]
fn a_fix_is_done_and_an_old_test_runs_only_for_the_verdict_and_the_proof() {
    let judged = with_old_test(|_| true);
    assert_eq!((judged.verdict, judged.runs), (Verdict::Done, 2));
}

#[test]
fn a_test_that_the_attempt_breaks_costs_it() {
    assert_eq!(
        with_old_test(|run| run.tree == CHECKPOINT).verdict,
        Verdict::RolledBack
    );
}

#[test]
fn a_test_that_fails_once_is_flaky_and_costs_nothing() {
    let judged = with_old_test(|run| run.tree == CHECKPOINT || run.earlier_runs > 0);
    assert_eq!(
        (judged.verdict, judged.flaky),
        (Verdict::Done, vec!["old".into()])
    );
}

#[test]
fn a_test_that_passes_only_by_itself_costs_the_attempt() {
    assert_eq!(
        with_old_test(|run| run.tree == CHECKPOINT || run.is_alone).verdict,
        Verdict::RolledBack
    );
}

#[test]
fn a_test_that_now_fails_on_the_checkpoint_too_costs_nothing() {
    let judged = with_old_test(|_| false);
    assert_ne!(judged.verdict, Verdict::RolledBack);
    assert_eq!(judged.flaky, ["old"]);
}

#[test]
fn a_failure_of_the_pinned_binary_alone_excuses_nothing() {
    assert_eq!(
        with_old_test(|run| run.tree == CHECKPOINT && run.by != By::PinnedBinary).verdict,
        Verdict::RolledBack
    );
}

#[test]
fn a_test_that_fails_only_in_a_fresh_checkout_costs_the_attempt_unless_it_did_so_before() {
    assert_eq!(
        with_old_test(|run| run.tree == CHECKPOINT || !run.is_fresh).verdict,
        Verdict::RolledBack
    );
    assert_eq!(with_old_test(|run| !run.is_fresh).verdict, Verdict::Kept);
}

#[test]
fn a_goal_that_passes_only_under_cargo_leaves_the_tests_to_cargo() {
    let judged = judge(|run| run.label != "goal" || run.by == By::Cargo);
    assert_eq!(
        (judged.verdict, judged.is_left_to_cargo),
        (Verdict::Done, true)
    );
}

#[test]
fn a_goal_that_passes_by_luck_or_only_here_is_not_done() {
    assert_eq!(
        judge(|run| run.label != "goal" || run.earlier_runs % 3 != 2).verdict,
        Verdict::Kept
    );
    assert_eq!(
        judge(|run| run.label != "goal" || !run.is_fresh).verdict,
        Verdict::Kept
    );
}

#[test]
fn a_goal_that_needs_the_other_tests_is_done() {
    assert_eq!(
        judge(|run| run.label != "goal" || !run.is_alone).verdict,
        Verdict::Done
    );
}

proptest! {
    #[test]
    fn whatever_the_other_runs_show_a_goal_that_fails_in_a_fresh_checkout_is_not_done(passes: [bool; 32]) {
        let judged = judge(|run| !(run.label == "goal" && run.is_fresh) && passes[(run.earlier_runs + run.label.len() * 7) % 32]);
        prop_assert_ne!(judged.verdict, Verdict::Done);
    }

    #[test]
    fn however_the_goal_fares_an_attempt_that_breaks_nothing_is_kept(passes: [bool; 32]) {
        let judged = judge(|run| run.label != "goal" || passes[run.earlier_runs % 32]);
        prop_assert_ne!(judged.verdict, Verdict::RolledBack);
    }
}
