//! Measures a tree by one stage's metric, against the start or against the best so far.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::rig::Rig;
use crate::checks::rules::Yardstick;
use crate::evaluate::parent::Parent;
use crate::model::change::Change;
use crate::model::id::TreeId;
use crate::model::metric::{Difference, Measurement, Metric, Reading, Standing, sampling};

/// Up to this long, more samples are worth their time in showing that a measure does not vary.
const QUICK: Duration = Duration::from_secs(10);

pub struct Meter<'a> {
    pub parent: &'a Parent<'a>,
    pub stage: &'a str,
    pub metric: &'a Metric,
}

impl Meter<'_> {
    /// Otherwise it is for an earlier stage of the pipeline.
    pub fn is_for_own_stage(&self) -> bool {
        self.stage == self.parent.baseline.task().name
    }

    /// `known` is the start's measurement, if it has been taken.
    pub fn against_start(&self, tree: &TreeId, known: Option<Measurement>) -> Result<Reading> {
        let start_tree = self.start_tree()?;
        let mut at_start = Rig::new(self.parent, self.metric, &start_tree);
        let start = match known {
            Some(known) if *tree != start_tree => known,
            _ => {
                let began = Instant::now();
                sampling::measure(&mut || at_start.sample(), || began.elapsed() > QUICK)?
            }
        };

        let (change, measurement, output) = if *tree == start_tree {
            (Difference::Neither, start, at_start.output)
        } else {
            let mut rig = Rig::new(self.parent, self.metric, tree);
            let (change, measurement) = sampling::confirm(
                self.metric.better,
                start,
                &mut || at_start.sample(),
                &mut || rig.sample(),
            )?;
            (change, measurement, rig.output)
        };
        Ok(Reading {
            standing: Standing::against_start(start, change, measurement),
            best_tree: match change {
                Difference::Neither => start_tree.clone(),
                Difference::Gain | Difference::Loss => tree.clone(),
            },
            measurement,
            has_gained: change == Difference::Gain,
            output,
        })
    }

    /// Without a clear change the best stays where it is, so that losses too small to see cannot
    /// add up.
    pub fn against_best(&self, tree: &TreeId, before: &Reading) -> Result<(Difference, Reading)> {
        let mut best = Rig::new(self.parent, self.metric, &before.best_tree);
        let mut rig = Rig::new(self.parent, self.metric, tree);
        let (change, measurement) = sampling::compare(
            self.metric.better,
            before.standing.best,
            &mut || best.sample(),
            &mut || rig.sample(),
        )?;
        let mut reading = Reading {
            measurement,
            has_gained: change == Difference::Gain,
            output: rig.output,
            ..before.clone()
        };
        if change != Difference::Neither {
            reading.standing.best = measurement;
            reading.best_tree = tree.clone();
        }
        Ok((change, reading))
    }

    /// The tree at which the stage began. If a person has changed the yardstick since, the start is
    /// measured by the new one too.
    fn start_tree(&self) -> Result<TreeId> {
        let (repo, baseline) = (self.parent.tester.repo(), self.parent.baseline);
        let start = baseline.metric_start(self.stage).unwrap_or(baseline.tree());
        let files = repo.files(baseline.tree())?;
        let yardstick = Yardstick::of(self.metric, &files, baseline.inventory());
        let mut changes = repo.changes(start, baseline.tree())?;
        if !changes.iter().any(|change| yardstick.has(&change.path)) {
            return Ok(start.clone());
        }
        // A new yardstick may come with its own target or dependency.
        changes.retain(|change| {
            yardstick.has(&change.path) || change.path.file_name().starts_with("Cargo.")
        });
        let edits = changes.iter().map(Change::to_edit);
        repo.objects().edit_tree(start, edits)
    }
}
