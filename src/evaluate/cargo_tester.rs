//! Builds and tests trees in one checkout, and keeps cargo's view of it up to date.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, anyhow};

use super::preparation::{self, Preparation};
use super::reruns;
use super::tester::{By, Tester};
use crate::cargo::{
    self, BuildRecord, Outcomes, PlainRequest, Suite, Tally, TestPlan, Tests, Wants, Workspace,
};
use crate::checkout::Checkout;
use crate::checks::conditions::Subject;
use crate::git::Repo;
use crate::model::change::Change;
use crate::model::evidence::{Diagnostic, Evidence, TargetState};
use crate::model::id::TreeId;
use crate::model::layout::{BuiltAs, Layout, TargetId, TargetKind};
use crate::model::path::RepoPath;
use crate::model::progress::Progress;
use crate::model::reason::Reason;
use crate::model::task::{Runner, Selection, Task};
use crate::model::test_id::TestId;
use crate::util::error::{Interrupted, Refusal};
use crate::util::text;

pub struct CargoTester<'a> {
    /// It comes first, so that the teardown runs while the checkout is still there.
    preparation: Preparation<'a>,
    pub checkout: Checkout,
    /// Its `skip` also has the slow tests that wait for the proof.
    pub task: Task,
    /// The task's own `skip`, which is all that plain `cargo test` leaves out.
    pub never_run: Vec<String>,
    /// The workspace as cargo last read it without complaint.
    pub workspace: Workspace,
    /// The tree that cargo could read at first.
    readable: TreeId,
    /// The tree for which we last asked it.
    read_at: TreeId,
    /// Why cargo cannot read the workspace of that tree.
    complaint: Option<String>,
    suite: Suite,
    /// Whether anything has run since the checkout was last cleaned.
    is_dirty: bool,
    /// The tracked files that the build or the tests have written to since `finish`.
    rewritten: BTreeSet<RepoPath>,
    /// How many tests each target is thought to have, for showing how far a run is.
    test_counts: BTreeMap<TargetId, usize>,
    pub progress: &'a dyn Progress,
}

impl<'a> CargoTester<'a> {
    pub fn new(
        mut checkout: Checkout,
        task: &Task,
        progress: &'a dyn Progress,
    ) -> Result<CargoTester<'a>> {
        Ok(CargoTester {
            workspace: checkout.workspace(task)?,
            readable: checkout.tree().clone(),
            read_at: checkout.tree().clone(),
            checkout,
            task: task.clone(),
            never_run: task.selection.skip.clone(),
            complaint: None,
            suite: Suite::default(),
            is_dirty: false,
            rewritten: BTreeSet::new(),
            preparation: Preparation::default(),
            test_counts: BTreeMap::new(),
            progress,
        })
    }

    /// A tester in a fresh checkout of `tree`.
    pub fn fresh(&self, tree: &TreeId) -> Result<CargoTester<'a>> {
        let task = self.task.clone();
        let set_up = || {
            // It begins at a sound tree, so that a manifest which the agent broke is a failed build,
            // and no fault of the set-up.
            let checkout = self.checkout.fresh(&self.readable, tree, &task)?;
            let mut fresh = CargoTester::new(checkout, &task, self.progress)?;
            fresh.put(tree)?;
            fresh
                .suite
                .deadlines
                .take_test_runs_from(&self.suite.deadlines);
            fresh.never_run.clone_from(&self.never_run);
            fresh.test_counts.clone_from(&self.test_counts);
            anyhow::Ok(fresh)
        };
        set_up().map_err(|error| match error.is::<Interrupted>() {
            true => error,
            false => anyhow!("could not set up a fresh checkout: {error:#}"),
        })
    }

    pub fn repo(&self) -> &Repo {
        self.checkout.repo()
    }

    pub fn can_read_workspace(&self) -> bool {
        self.complaint.is_none()
    }

    /// The checkout, for commands other than the tests.
    pub fn subject(&mut self) -> Result<Subject<'_>> {
        if !self.preparation.is_for(self.checkout.tree()) {
            self.prepare()?;
        }
        self.checkout.show_as_committed()?;
        self.is_dirty = true;
        Ok(Subject {
            repo: self.checkout.repo(),
            workspace: &self.workspace,
            tree: self.checkout.tree(),
            timeout: self.suite.deadlines.for_build(&self.task),
            progress: self.progress,
        })
    }

    /// Runs `setup` if that is due, and `reset`. Returns their failure.
    pub fn prepare(&mut self) -> Result<Option<Reason>> {
        if self.task.services().is_none() {
            return Ok(None);
        }
        self.checkout.show_as_committed()?;
        self.is_dirty = true;
        let timeout = self.suite.deadlines.for_build(&self.task);
        self.preparation.run(
            &mut self.checkout,
            &self.workspace,
            &self.task,
            timeout,
            self.progress,
        )
    }

    /// The same for a tree on which they have worked before. A failure now is no attempt's.
    pub fn prepare_again(&mut self) -> Result<()> {
        if self.prepare()?.is_some() {
            // An attempt may have ended a server, or spoilt it beyond what `reset` mends.
            self.tear_down();
            if let Some(failure) = self.prepare()? {
                return Err(preparation::refusal(
                    &failure,
                    "where it has worked before",
                    "mend what it needs, and give the same command again",
                ));
            }
        }
        Ok(())
    }

    /// Runs `teardown`, and ends whatever `setup` has started.
    pub fn tear_down(&mut self) {
        self.preparation = Preparation::default();
    }

    /// From now on, the tests that match these filters do not run.
    pub fn skip(&mut self, filters: Vec<String>) {
        if self
            .task
            .selection
            .skip
            .iter()
            .any(|it| !filters.contains(it))
        {
            self.suite.deadlines.forget_test_runs();
        }
        self.task.selection.skip = filters;
    }

    /// Undoes what was written, except to ignored files, which stay as they would after `cargo test`.
    /// Returns the tracked files that were written to.
    pub fn finish(&mut self) -> Result<BTreeSet<RepoPath>> {
        self.undo_writes(SystemTime::now())?;
        Ok(std::mem::take(&mut self.rewritten))
    }

    fn undo_writes(&mut self, spared_until: SystemTime) -> Result<()> {
        if std::mem::take(&mut self.is_dirty) {
            self.rewritten
                .extend(self.checkout.undo_writes(spared_until)?);
        }
        Ok(())
    }

    /// Keeps the last build's test binaries, where later builds do not replace them.
    pub fn pin(&mut self) -> Result<()> {
        self.suite.pin(&self.workspace)
    }

    /// Runs some tests of any tree, with no rules and no verdict.
    pub fn probe(&mut self, tree: &TreeId, wants: Wants) -> Result<Evidence> {
        let mut evidence = self.test(tree, &TestPlan::of(wants))?;
        reruns::retry_failures_once(self, &mut evidence)?;
        Ok(evidence)
    }

    /// Builds everything, going on past a target that does not build, and has plain `cargo test` run
    /// the wanted targets' tests, less those with these labels.
    pub fn test_plainly(&mut self, wants: Wants, left_out: Vec<String>) -> Result<Evidence> {
        let tree = self.checkout.tree().clone();
        let mut evidence = self.test(&tree, &TestPlan::of(&|_| false))?;
        // A test may take far longer the first time than it has in the run's checkout.
        let limit = self
            .task
            .limits
            .test_timeout
            .unwrap_or(cargo::FIRST_TEST.max(self.suite.deadlines.patience(&self.task)));
        let request = PlainRequest {
            left_out,
            // Cargo runs all of a target's tests side by side, with no second try for a slow one.
            patience: limit.saturating_mul(2),
            build_timeout: self.suite.deadlines.for_build(&self.task),
            ..PlainRequest::for_all_of(&evidence).narrowed_to(wants)
        };
        self.progress.step("Testing", "with `cargo test`");
        let selection = Selection {
            skip: self.never_run.clone(),
            ..self.task.selection.clone()
        };
        let tally = self.tally(wants);
        evidence.extend(cargo::test_plainly(
            &self.workspace,
            &selection,
            &request,
            &tally,
        )?);
        Ok(evidence)
    }

    /// Takes in tests that have run, or that the source shows.
    pub fn expect_tests<'t>(&mut self, tests: impl Iterator<Item = &'t TestId>) {
        let mut counts = BTreeMap::<_, usize>::new();
        for test in tests.filter(|it| {
            self.task.selection.includes(&it.target.package) && !self.task.selection.skips(&it.name)
        }) {
            *counts.entry(&test.target).or_default() += 1;
        }
        for (target, count) in counts {
            let known = self.test_counts.entry(target.clone()).or_default();
            *known = count.max(*known);
        }
    }

    fn tally(&self, wants: Wants) -> Tally<'a> {
        let wanted = self.test_counts.iter().filter(|(target, _)| wants(target));
        Tally::new(self.progress, wanted.map(|(_, count)| count).sum())
    }

    /// Cargo trusts modification times. So we touch each file that differs from the tree that we
    /// last built, and each crate that someone else has built since.
    fn expire_stale_builds(&self) -> BuildRecord {
        let mut record = BuildRecord::load(&self.workspace);
        match self.repo().changes(record.tree(), self.checkout.tree()) {
            Ok(changes) => {
                self.checkout
                    .touch(changes.iter().map(|change| &change.path));
                self.checkout
                    .touch(possible_readers(self.workspace.layout(), &changes));
            }
            // There was no such build, or git has pruned its tree.
            Err(_) => record.forget_artifacts(),
        }
        self.checkout
            .touch(&record.stale_crate_roots(&self.workspace));
        record
    }

    fn nothing_builds(&self, complaint: &str) -> Evidence {
        let mut evidence = Evidence {
            tree: self.checkout.tree().clone(),
            ..Evidence::default()
        };
        for (package, target) in self.workspace.layout().targets() {
            let built_as = if target.kind == TargetKind::Test {
                BuiltAs::Tests
            } else {
                BuiltAs::Code
            };
            evidence
                .targets
                .insert(package.target_id(target, built_as), TargetState::Broken);
        }
        evidence.errors.push(Diagnostic {
            file: Some(self.task.root_manifest()),
            ..Diagnostic::of_cargo(text::one_line(complaint, 200), complaint.into())
        });
        evidence
    }
}

impl Tester for CargoTester<'_> {
    /// Cargo reads the workspace again if that may have changed.
    fn put(&mut self, tree: &TreeId) -> Result<()> {
        self.clean()?;
        self.checkout.put(tree)?;
        let changes = self.repo().changes(&self.read_at, tree)?;
        if changes.iter().any(may_change_workspace) {
            match self.workspace.reload() {
                Ok(workspace) => {
                    self.checkout.note_layout(&workspace);
                    self.workspace = workspace;
                    self.complaint = None;
                }
                Err(error) => self.complaint = Some(error.downcast::<Refusal>()?.cause),
            }
        }
        self.read_at = tree.clone();
        Ok(())
    }

    fn test(&mut self, tree: &TreeId, plan: &TestPlan) -> Result<Evidence> {
        self.put(tree)?;
        if let Some(complaint) = &self.complaint {
            return Ok(self.nothing_builds(complaint));
        }
        if let Some(failure) = self.prepare()? {
            let mut evidence = self.nothing_builds(&failure.message);
            evidence.setup_failure = Some(failure);
            return Ok(evidence);
        }
        self.checkout.show_as_committed()?;
        self.is_dirty = true;
        let (record, tally) = (self.expire_stale_builds(), self.tally(plan.wants));
        let (evidence, artifacts) = self.suite.run(&self.workspace, &self.task, plan, &tally)?;
        record.save(&self.workspace, tree, &artifacts)?;
        self.expect_tests(evidence.tests.keys());
        Ok(Evidence {
            tree: tree.clone(),
            ..evidence
        })
    }

    fn rerun(&mut self, by: By, target: &TargetId, tests: Tests) -> Result<Outcomes> {
        self.prepare_again()?;
        self.is_dirty = true;
        let (workspace, task) = (&self.workspace, &self.task);
        match by {
            By::Us => self.suite.rerun(workspace, task, target, tests),
            By::Cargo => self
                .suite
                .rerun(workspace, &task.left_to_cargo(), target, tests),
            By::PinnedBinary => self.suite.rerun_pinned(task, target, tests),
        }
    }

    /// What build scripts may have written stays.
    fn clean(&mut self) -> Result<()> {
        let has_scripts = self.workspace.layout().build_scripts().next().is_some();
        let built_at = self.suite.built_at.filter(|_| has_scripts);
        self.undo_writes(built_at.unwrap_or(UNIX_EPOCH))
    }

    fn test_afresh(&mut self, tree: &TreeId, left_out: Vec<String>) -> Result<Evidence> {
        self.fresh(tree)?.test_plainly(&|_| true, left_out)
    }

    fn uses_own_runner(&self) -> bool {
        self.task.selection.runner == Runner::Own
    }

    fn leave_to_cargo(&mut self) {
        self.task = self.task.left_to_cargo();
    }

    fn stop_merging(&mut self, target: &TargetId) -> bool {
        self.suite.stop_merging(target)
    }

    fn progress(&self) -> &dyn Progress {
        self.progress
    }
}

/// Cargo finds targets by looking for files, so a new or removed one may add or drop a target.
fn may_change_workspace(change: &Change) -> bool {
    let comes_or_goes = change.is_addition() || change.is_removal();
    matches!(change.path.file_name(), "Cargo.toml" | "Cargo.lock")
        || change.path.as_str().contains(".cargo/")
        || (comes_or_goes && change.path.has_extension("rs"))
}

/// The crate roots that may read one of the changed files without telling cargo, as a build script
/// does with a C header, or a macro with a folder that it embeds.
fn possible_readers<'a>(layout: &'a Layout, changes: &[Change]) -> BTreeSet<&'a RepoPath> {
    let mut roots = BTreeSet::new();
    for Change { path, .. } in changes {
        if path.has_extension("rs") || matches!(path.file_name(), "Cargo.toml" | "Cargo.lock") {
            continue;
        }
        let owner = layout.owner(path);
        for (package, target) in layout.targets() {
            let is_near = owner.is_none_or(|owner| owner.name == package.name);
            if is_near || target.kind == TargetKind::BuildScript {
                roots.insert(&target.root);
            }
        }
    }
    roots
}
