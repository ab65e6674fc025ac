//! From a tree to its evidence, cheapest first. Shared by `task`, `check`, `hook`, `merge` and `bisect`.

mod base;
mod goal;
mod holdout;
mod reach;
mod reproduce;
mod reruns;
mod rig;
pub mod scratch;

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

pub use base::Base;
pub use rig::{CALL_FOLDER, Rig, unseen};

use crate::cargo::Plan;
use crate::change::Id;
use crate::conditions::{self, Scene};
use crate::evidence::{Baseline, Evidence, Owner, Status};
use crate::layout::{Layout, TargetId};
use crate::progress::Progress;
use crate::reason::{Kind, Reason};
use crate::rules::{self, Code, Diff};
use crate::syntax::{Inventory, Outlines};
use crate::task::Task;
use crate::verdict;

pub struct Judge<'a> {
    pub rig: Rig,
    pub task: Task,
    pub base: Base,
    progress: &'a dyn Progress,
    outlines: Outlines,
    scratch: Option<(scratch::Scratch, Rig)>,
}

#[derive(Default)]
pub struct Assessment {
    /// Empty if a rule was broken, since then nothing is built.
    pub evidence: Evidence,
    /// Broken rules and regressions.
    pub violations: Vec<Reason>,
    pub remaining: Vec<Reason>,
    pub remarks: Vec<String>,
}

impl Assessment {
    fn rejected(violations: Vec<Reason>, evidence: Evidence) -> Assessment {
        Assessment {
            violations,
            evidence,
            ..Assessment::default()
        }
    }
}

impl<'a> Judge<'a> {
    /// Rules count from `base`, whose workspace has this layout. With no baseline, the first survey gives it.
    pub fn new(
        rig: Rig,
        task: Task,
        base: &Id,
        layout: &Layout,
        baseline: Option<Baseline>,
        progress: &'a dyn Progress,
    ) -> Result<Judge<'a>> {
        let mut outlines = Outlines::default();
        let inventory = Inventory::of(layout, &rig.repo().files(base)?, &mut outlines);
        Ok(Judge {
            rig,
            task,
            base: Base::new(base.clone(), inventory, baseline),
            progress,
            outlines,
            scratch: None,
        })
    }

    /// Refuses a task that could never be judged.
    pub fn verify(&self) -> Result<()> {
        holdout::verify(&self.task, &self.rig.workspace)?;
        conditions::verify(&self.task, &self.rig.workspace)
    }

    /// Everything about the tree that is checked out, with nothing to compare it with.
    pub fn survey(&mut self) -> Result<Assessment> {
        let tree = self.rig.checkout.tree().clone();
        let is_first = self.base.baseline.is_none();
        let mut assessment = self.in_clean_room(|judge| {
            let inventory = judge.inventory()?;
            let mut evidence = judge.test(
                &inventory,
                &Plan {
                    wants: &|_| true,
                    alarm: &|_, _| false,
                },
                &Evidence::default(),
            )?;
            if is_first {
                // If nothing else is wrong, a test that flaked is what the task is about, and must prove itself.
                let mut baseline = Baseline::of(&evidence);
                evidence
                    .flaky()
                    .for_each(|id| baseline.set(id, Status::Failed));
                judge.base.baseline = Some(baseline);
            }
            judge.gather_conditions(&mut evidence)?;
            judge.prove(&inventory, evidence)
        })?;
        if is_first {
            self.base.baseline = Some(Baseline::of(&assessment.evidence));
        }
        // A Cargo.lock that was stale is not ours to change here.
        if self.rig.untracked.is_some() || self.rig.rewritten.is_empty() {
            self.rig.checkout.switch(&tree)?;
        }
        assessment.evidence.tree = tree;
        Ok(assessment)
    }

    /// Counts from the tests as a person has left them, and gives what then remains.
    pub fn accept_edits(&mut self, evidence: &mut Evidence) -> Result<Vec<Reason>> {
        self.base.amend(evidence);
        let inventory = self.inventory()?;
        self.base.label(&self.task, &inventory, evidence);
        Ok(verdict::remaining(
            &self.task,
            self.base.baseline(),
            evidence,
        ))
    }

    /// The rules that the tree that is checked out breaks.
    pub fn broken_rules(&mut self) -> Result<Vec<Reason>> {
        Ok([
            self.with_diff(|task, diff, _| rules::check_diff(task, diff))?,
            self.check_code()?.0,
        ]
        .concat())
    }

    /// Judges the tree that is checked out against the checkpoint. A rejected one may be left either way.
    pub fn assess(&mut self, checkpoint: &Evidence) -> Result<Assessment> {
        let violations = self.with_diff(|task, diff, _| rules::check_diff(task, diff))?;
        if !violations.is_empty() {
            return Ok(Assessment::rejected(violations, Evidence::default()));
        }
        let mut assessment = self.in_clean_room(|judge| match judge.check_code()? {
            (violations, _) if !violations.is_empty() => {
                Ok(Assessment::rejected(violations, Evidence::default()))
            }
            (_, inventory) => judge.compare(checkpoint, &inventory),
        })?;
        if assessment.violations.is_empty() {
            assessment.violations = verdict::regressions(
                &self.task,
                self.base.baseline(),
                checkpoint,
                &assessment.evidence,
            );
        }
        Ok(assessment)
    }

    fn compare(&mut self, checkpoint: &Evidence, inventory: &Inventory) -> Result<Assessment> {
        let defended = checkpoint
            .tests
            .iter()
            .filter(|(_, result)| result.status == Status::Passed && result.owner == Owner::Start);
        let defended: HashSet<_> = defended
            .map(|(id, result)| (&id.target, reach::without_line(&result.label)))
            .collect();
        let mut known = reach::unreached(&self.rig, &self.base.inventory, inventory, checkpoint)?;
        let (mut may_stop, mut flaky, mut unmet) = (true, BTreeSet::new(), None);
        loop {
            let alarm = |target: &TargetId, label: &str| {
                may_stop && defended.contains(&(target, reach::without_line(label)))
            };
            let mut evidence = self.test(
                inventory,
                &Plan {
                    wants: &|target| !known.targets.contains_key(target),
                    alarm: &alarm,
                },
                checkpoint,
            )?;
            let stopped_early = !evidence.is_full_run();
            evidence.tests.append(&mut known.tests.clone());
            self.confirm_on_checkpoint(checkpoint, &mut evidence)?;
            flaky.extend(evidence.flaky().cloned());
            evidence.tests.iter_mut().for_each(|(id, result)| {
                result.flaky |= result.status == Status::Passed && flaky.contains(id)
            });

            let mut lost =
                verdict::regressions(&self.task, self.base.baseline(), checkpoint, &evidence);
            lost.retain(|reason| !stopped_early || reason.kind == Kind::Test);
            if !lost.is_empty() {
                return Ok(Assessment::rejected(lost, evidence));
            }
            if stopped_early {
                may_stop = false;
                continue;
            }
            match unmet.take() {
                Some(gathered) => (evidence.unmet, evidence.unmet_earlier) = gathered,
                None => self.gather_conditions(&mut evidence)?,
            }
            unmet = Some((evidence.unmet.clone(), evidence.unmet_earlier.clone()));
            // Done rests on a full run, so what was carried over runs now.
            if evidence.is_full_run()
                || !verdict::remaining(&self.task, self.base.baseline(), &evidence).is_empty()
            {
                return self.prove(inventory, evidence);
            }
            known = reach::already_run(evidence, &known);
        }
    }

    /// Builds and tests, gives each failure a second chance, and says whose each test is.
    fn test(
        &mut self,
        inventory: &Inventory,
        plan: &Plan,
        checkpoint: &Evidence,
    ) -> Result<Evidence> {
        let mut evidence = self.rig.test(&self.task, plan, self.progress)?;
        self.base.label(&self.task, inventory, &mut evidence);
        self.retry_failures(&mut evidence, checkpoint)?;
        Ok(evidence)
    }

    fn gather_conditions(&mut self, evidence: &mut Evidence) -> Result<()> {
        let timeout = self.rig.suite.build_timeout(&self.task);
        let scene = Scene {
            workspace: &self.rig.workspace,
            repo: &self.rig.checkout.repo,
            tree: &evidence.tree,
            timeout,
            progress: self.progress,
        };
        let earlier = self.task.earlier.iter().map(|stage| {
            let of_stage = |reason: Reason| Reason {
                message: format!("{}, which the stage `{}` needs", reason.message, stage.name),
                ..reason
            };
            Ok(conditions::unmet(stage, &scene)?
                .into_iter()
                .map(of_stage)
                .collect())
        });
        let earlier: Vec<Vec<_>> = earlier.collect::<Result<_>>()?;
        (evidence.unmet, evidence.unmet_earlier) =
            (conditions::unmet(&self.task, &scene)?, earlier.concat());
        Ok(())
    }

    /// The dearest proofs, each only if nothing else is left.
    fn prove(&mut self, inventory: &Inventory, mut evidence: Evidence) -> Result<Assessment> {
        let mut remarks = Vec::new();
        let is_done = |judge: &Judge, evidence: &Evidence| {
            verdict::remaining(&judge.task, judge.base.baseline(), evidence).is_empty()
        };
        if is_done(self, &evidence) {
            self.rule_out_luck(&mut evidence)?;
        }
        if self.task.conditions.reproduce && is_done(self, &evidence) {
            let unmet = self.reproduce(inventory, &evidence, &mut remarks)?;
            evidence.unmet.extend(unmet);
        }
        if is_done(self, &evidence) {
            let unmet = self.holdout(&evidence)?;
            evidence.unmet.extend(unmet);
        }
        let remaining = verdict::remaining(&self.task, self.base.baseline(), &evidence);
        Ok(Assessment {
            evidence,
            violations: Vec::new(),
            remaining,
            remarks,
        })
    }

    /// Does `work` with the agent's stray files out of sight, and cleans up however it ends.
    fn in_clean_room(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<Assessment>,
    ) -> Result<Assessment> {
        let (tree, loose) = (
            self.rig.checkout.tree().clone(),
            self.rig.checkout.loose.clone(),
        );
        let built_before = self.rig.suite.built_at;
        let hidden = self.rig.enter_clean_room();
        let mut outcome = hidden.and_then(|hidden| {
            let mut assessment = work(self)?;
            assessment.evidence.hidden = hidden;
            Ok(assessment)
        });
        let ran = outcome.is_err() || self.rig.suite.built_at != built_before;
        let tidied = if ran {
            self.rig.tidy(false, self.progress)
        } else {
            Ok(tree.clone())
        };
        let restored = if outcome.is_err() && self.rig.untracked.is_some() {
            self.rig.checkout.switch(&tree)
        } else {
            Ok(())
        };
        self.rig.leave_clean_room().and(restored)?;
        let hidden_loose: Vec<_> = loose
            .into_iter()
            .filter(|old| {
                !self
                    .rig
                    .checkout
                    .loose
                    .iter()
                    .any(|new| new.path == old.path)
            })
            .collect();
        self.rig.checkout.loose.extend(hidden_loose);
        if let Ok(assessment) = &mut outcome {
            assessment.evidence.tree = tidied?;
            assessment.evidence.rewritten = self.rig.rewritten.clone();
        }
        outcome
    }

    fn inventory(&mut self) -> Result<Inventory> {
        self.rig.refresh()?;
        Ok(Inventory::of(
            &self.rig.workspace.layout,
            &self.rig.repo().files(self.rig.checkout.tree())?,
            &mut self.outlines,
        ))
    }

    /// A workspace that cargo cannot read is left for the build to report.
    fn check_code(&mut self) -> Result<(Vec<Reason>, Inventory)> {
        let inventory = self.inventory()?;
        if self.rig.refresh()?.is_some() {
            return Ok((Vec::new(), inventory));
        }
        let start = self.base.inventory.clone();
        let violations = self.with_diff(|task, diff, outlines| {
            rules::check_code(task, diff, &Code::new(diff, &start, &inventory, outlines))
        })?;
        Ok((violations, inventory))
    }

    fn with_diff<T>(&mut self, check: impl FnOnce(&Task, &Diff, &mut Outlines) -> T) -> Result<T> {
        let (repo, base, tree) = (self.rig.repo(), &self.base.tree, self.rig.checkout.tree());
        let is_limited =
            self.task.rules.max_changed_lines.is_some() || self.task.rules.max_new_files.is_some();
        let stats = if is_limited {
            repo.stats(base, tree)?
        } else {
            Vec::new()
        };
        let diff = Diff {
            changes: &repo.changes(base, tree)?,
            stats: &stats,
            before: &repo.files(base)?,
            after: &repo.files(tree)?,
        };
        Ok(check(&self.task, &diff, &mut self.outlines))
    }

    /// Tests a tree in the scratch checkout, which stays warm for the rest of the run. `edit` works on that checkout's repository.
    fn test_in_scratch(
        &mut self,
        tree: &Id,
        edit: impl FnOnce(&crate::git::Repo) -> Result<Id>,
        wants: &(dyn Fn(&TargetId) -> bool + Sync),
    ) -> Result<Evidence> {
        let (_, rig) = match &mut self.scratch {
            Some(scratch) => scratch,
            empty => empty.insert(scratch::Scratch::of(&self.rig, self.rig.checkout.tree())?),
        };
        let edited = edit(&rig.repo())?;
        let evidence = rig.probe(&edited, &self.task, wants, self.progress);
        // Held-out tests must not lie about while an agent works.
        rig.checkout.switch(tree)?;
        evidence
    }
}
