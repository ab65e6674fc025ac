//! What the numbers mean for an evaluation: at the opening of a run, for an attempt, and in the
//! proof.

use anyhow::Result;

use super::meter::Meter;
use super::rig::NoNumber;
use crate::evaluate::evaluation::Evaluation;
use crate::evaluate::parent::Parent;
use crate::model::evidence::Evidence;
use crate::model::id::TreeId;
use crate::model::layout::manifest_in;
use crate::model::metric::{Difference, Reading, Target, figure};
use crate::model::reason::{Kind, Reason};
use crate::util::error::refuse;

/// Measures the start, and this tree against it.
pub fn measure_checkpoint(parent: &Parent, evidence: &mut Evidence) -> Result<()> {
    for meter in meters(parent) {
        let reading = meter.against_start(&evidence.tree, None).map_err(refusal)?;
        if meter.is_for_own_stage() {
            verify_target(&meter, &reading)?;
        }
        store(&meter, reading, evidence);
    }
    Ok(())
}

/// An attempt that is worse than the best so far, or that gives no number, gets a violation. One
/// that `is_repair` may be worse, since code that is right comes before code that is fast.
pub fn measure_attempt(
    parent: &Parent,
    evaluation: &mut Evaluation,
    checkpoint: &Evidence,
    is_repair: bool,
) -> Result<()> {
    let tree = evaluation.evidence.tree.clone();
    for meter in meters(parent) {
        let Some(before) = stored(&meter, checkpoint) else {
            continue;
        };
        let (change, reading) = match meter.against_best(&tree, before) {
            Ok(compared) => compared,
            Err(error) => {
                evaluation.violations.push(fault_of(&tree, error)?);
                break;
            }
        };
        let is_excused = if meter.is_for_own_stage() {
            is_repair
        } else {
            // A later stage may use up what an earlier one gained beyond its target.
            meter.metric.is_met(reading.standing)
        };
        if change == Difference::Loss && !is_excused {
            evaluation.violations.push(loss(&meter, before, &reading));
        }
        store(&meter, reading, &mut evaluation.evidence);
    }
    Ok(())
}

/// Measures the tree against the start once more, since the best of many samples may have been luck.
pub fn prove(parent: &Parent, evidence: &mut Evidence) -> Result<()> {
    for meter in meters(parent) {
        let known = stored(&meter, evidence).cloned();
        if known.is_some() && !meter.is_for_own_stage() {
            continue;
        }
        let start = known.as_ref().map(|known| known.standing.start);
        match meter.against_start(&evidence.tree, start) {
            Ok(mut reading) => {
                if known.is_some_and(|known| !known.has_gained) {
                    // The proof of an attempt that gained nothing must not move the best to it.
                    if meter.metric.is_met(reading.standing) {
                        continue;
                    }
                    reading.has_gained = false;
                }
                store(&meter, reading, evidence);
            }
            Err(error) => evidence.unmet.push(fault_of(&evidence.tree, error)?),
        }
    }
    Ok(())
}

/// An earlier stage's gain can be checked only where its run tells us from what it counts.
fn meters<'a>(parent: &'a Parent<'a>) -> impl Iterator<Item = Meter<'a>> {
    let all = parent
        .baseline
        .task()
        .metrics()
        .map(move |(stage, metric)| Meter {
            parent,
            stage,
            metric,
        });
    all.filter(|meter| {
        meter.is_for_own_stage()
            || matches!(meter.metric.target, Some(Target::Value(_)))
            || parent.baseline.metric_start(meter.stage).is_some()
    })
}

fn stored<'e>(meter: &Meter, evidence: &'e Evidence) -> Option<&'e Reading> {
    if meter.is_for_own_stage() {
        evidence.metric.as_ref()
    } else {
        evidence.earlier_metrics.get(meter.stage)
    }
}

fn store(meter: &Meter, reading: Reading, evidence: &mut Evidence) {
    if meter.is_for_own_stage() {
        evidence.metric = Some(reading);
    } else {
        evidence.earlier_metrics.insert(meter.stage.into(), reading);
    }
}

/// Says before any agent is paid that the target makes no sense, or will be hard to show.
fn verify_target(meter: &Meter, reading: &Reading) -> Result<()> {
    let (metric, start) = (meter.metric, reading.standing.start);
    if start.value == 0.0 && matches!(metric.target, Some(Target::Share(_))) {
        return Err(refuse(
            format!(
                "the {} is 0 at the start, so no share of it can be gained",
                metric.subject()
            ),
            "check the command, or give `target` a value",
        ));
    }
    let asked = metric.bar(start.value).map(|bar| (bar - start.value).abs());
    if let Some(asked) = asked
        && start.noise > asked
        && !metric.is_met(reading.standing)
    {
        meter.parent.tester.progress.warn(&format!(
            "the metric's noise of {} is larger than the gain of {} that is asked for, so only a \
             larger gain will show; measure a longer run, or count instructions instead",
            figure(start.noise),
            figure(asked)
        ));
    }
    Ok(())
}

fn loss(meter: &Meter, before: &Reading, now: &Reading) -> Reason {
    let mut message = format!(
        "the {} got worse, from {} to {}",
        meter.metric.subject(),
        figure(before.standing.best.value),
        figure(now.measurement.value)
    );
    if !meter.is_for_own_stage() {
        let demand = meter.metric.demand(now.standing.start.value);
        message += &format!(", and the stage `{}` needs it {demand}", meter.stage);
    }
    Reason::new(Kind::Metric, message)
        .with_path(&manifest_in(&meter.metric.command.folder))
        .with_output(&now.output)
}

/// Why this tree gave no number. If it was the other tree that gave none, nobody's work is at fault.
fn fault_of(tree: &TreeId, error: anyhow::Error) -> Result<Reason> {
    match error.downcast_ref::<NoNumber>() {
        Some(fault) if fault.tree == *tree => Ok(fault.reason.clone()),
        _ => Err(refusal(error)),
    }
}

fn refusal(error: anyhow::Error) -> anyhow::Error {
    let Some(NoNumber { reason, .. }) = error.downcast_ref() else {
        return error;
    };
    let printed = match &reason.output {
        Some(output) => format!("; it printed:\n{output}"),
        None => ", and printed nothing".into(),
    };
    refuse(
        format!("{}{printed}", reason.message),
        "the command has to give a number in a fresh checkout; put that right, and run the task again",
    )
}
