//! Defends the start commit's tests by running them.
//!
//! | question | file |
//! |---|---|
//! | what does the new code look like with the old tests in it? | `graft` |
//! | how do they fare there? | `trial` |
//! | which tests does a changed helper or file bear on? | `reach` |

mod graft;
mod reach;
mod trial;

use std::collections::HashSet;

use anyhow::Result;

use super::evaluation::Evaluation;
use super::parent::Parent;
use crate::checks::rules;
use crate::model::evidence::Evidence;
use crate::model::finding::Finding;
use crate::model::identity::revision::{Fate, Revision};
use crate::model::identity::source::all_items;
use crate::model::verdict;
use trial::Ruling;

/// The findings about the revisions that the syntax left open, and about the tests that have
/// stopped running since the checkpoint.
pub fn judge(
    parent: &Parent,
    evaluation: &Evaluation,
    checkpoint: Option<&Evidence>,
) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    let mut reported = HashSet::new();
    let mut on_trial = Vec::new();
    for revision in &evaluation.revisions {
        if revision.is_loss_by_syntax() {
            // A test that was only changed may still stop running later, for another cause.
            if revision.new.is_none() || !revision.new_gates.is_empty() {
                reported.insert(revision.old.fingerprint);
            }
        } else if let Some(gate) = unproved_gate(revision, evaluation) {
            let happened = format!("was put behind `{gate}`, where it does not run");
            findings.push(rules::edited(revision, &happened));
            reported.insert(revision.old.fingerprint);
        } else if revision.fate != Fate::Same {
            on_trial.push(revision);
        }
    }

    for (revision, ruling) in on_trial
        .iter()
        .zip(trial::run_old_versions(parent, evaluation, &on_trial)?)
    {
        match ruling {
            Ruling::Holds if revision.fate == Fate::Extended => {}
            Ruling::Holds | Ruling::FollowsApi => findings.push(rules::adapted(revision)),
            Ruling::Fails { happened, output } => {
                let mut finding = rules::edited(revision, &happened);
                finding.advice = "make the code pass it as it was".into();
                finding.reason = finding.reason.with_output(&output);
                findings.push(finding);
            }
        }
    }
    if let Some(checkpoint) = checkpoint {
        findings.extend(verdict::lost_tests(
            checkpoint,
            &evaluation.evidence,
            &|old| {
                old.identity()
                    .is_some_and(|identity| reported.contains(&identity))
            },
        ));
    }
    Ok(findings)
}

/// A new gate is harmless if some test behind it has run.
fn unproved_gate<'a>(revision: &'a Revision, evaluation: &Evaluation) -> Option<&'a String> {
    let ran = evaluation
        .evidence
        .tests
        .values()
        .filter(|result| result.ran());
    let is_open = |gate: &&String| {
        let ran: HashSet<_> = ran
            .clone()
            .map(|result| (result.file.as_ref(), result.line))
            .collect();
        all_items(&evaluation.inventory.files).any(|test| {
            ran.contains(&(Some(test.path), Some(test.item.line)))
                && test.gates().any(|own| own == *gate)
        })
    };
    revision.new_gates.iter().find(|gate| !is_open(gate))
}
