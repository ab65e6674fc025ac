//! Builds and tests trees in one checkout, and keeps cargo's view of it up to date.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Result, anyhow};

use super::reruns;
use super::tester::{By, Tester};
use crate::cargo::{
    self, BuildRecord, Outcomes, PlainRequest, Suites, TestPlan, Tests, Wants, Workspace,
};
use crate::checkout::Checkout;
use crate::checks::conditions::{ScratchTests, Subject};
use crate::git::Repo;
use crate::model::change::Change;
use crate::model::evidence::{Diagnostic, Evidence, TargetState};
use crate::model::id::TreeId;
use crate::model::layout::{BuiltAs, Layout, TargetId, TargetKind};
use crate::model::path::RepoPath;
use crate::model::progress::Progress;
use crate::model::task::{Runner, Task};
use crate::util::error::{Interrupted, Refusal};
use crate::util::text;

/// For a tree whose quick verdict ran no test, and so measured nothing.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);

pub struct CargoTester<'a> {
    pub checkout: Checkout,
    pub task: Task,
    /// The workspace as cargo last read it without complaint.
    pub workspace: Workspace,
    /// The tree that cargo could read at first.
    readable: TreeId,
    /// The tree for which we last asked it.
    read_at: TreeId,
    /// Why cargo cannot read the workspace of that tree.
    complaint: Option<String>,
    suites: Suites,
    /// Whether anything has run since the checkout was last cleaned.
    is_dirty: bool,
    /// The tracked files that the build or the tests have written to since `finish`.
    rewritten: BTreeSet<RepoPath>,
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
            complaint: None,
            suites: Suites::default(),
            is_dirty: false,
            rewritten: BTreeSet::new(),
            progress,
        })
    }

    /// A tester in a fresh checkout of `tree`, with the time limit that this one has measured.
    pub fn fresh(&self, tree: &TreeId) -> Result<CargoTester<'a>> {
        let mut task = self.task.clone();
        task.limits.test_timeout = Some(self.suites.patience(&task).max(LEAST_PATIENCE));
        let set_up = || {
            // It begins at a sound tree, so that a manifest which the agent broke is a failed build,
            // and no fault of the set-up.
            let checkout = self.checkout.fresh(&self.readable, tree, &task)?;
            let mut fresh = CargoTester::new(checkout, &task, self.progress)?;
            fresh.put(tree)?;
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
        self.checkout.show_as_committed()?;
        self.is_dirty = true;
        Ok(Subject {
            repo: self.checkout.repo(),
            workspace: &self.workspace,
            tree: self.checkout.tree(),
            timeout: self.suites.build_timeout(&self.task),
            progress: self.progress,
        })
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
        self.suites.pin(&self.workspace)
    }

    /// Runs some tests of any tree, with no rules and no verdict.
    pub fn probe(&mut self, tree: &TreeId, wants: Wants) -> Result<Evidence> {
        let mut evidence = self.test(tree, &TestPlan::of(wants))?;
        reruns::retry_failures_once(self, &mut evidence)?;
        Ok(evidence)
    }

    /// Builds everything, going on past a target that does not build, and has plain `cargo test` run
    /// all tests but those with these labels.
    pub fn test_plainly(&mut self, left_out: Vec<String>) -> Result<Evidence> {
        let tree = self.checkout.tree().clone();
        let mut evidence = self.test(&tree, &TestPlan::of(&|_| false))?;
        let patience = self.task.limits.test_timeout.unwrap_or_default();
        let request = PlainRequest {
            left_out,
            // Cargo runs all of a target's tests side by side, with no second try for a slow one.
            patience: patience.saturating_mul(2),
            build_timeout: self.suites.build_timeout(&self.task),
            ..PlainRequest::for_all_of(&evidence)
        };
        self.progress.step("Proving", "with `cargo test`");
        let results = cargo::test_plainly(&self.workspace, &self.task.selection, &request)?;
        evidence.tests = results.tests;
        evidence.errors.extend(results.errors);
        Ok(evidence)
    }

    /// Cargo trusts modification times. So we touch each file that differs from the tree that we
    /// last built, and each crate that someone else has built since.
    fn expire_stale_builds(&self) -> BuildRecord {
        let mut record = BuildRecord::load(&self.workspace);
        match self
            .repo()
            .diff(record.tree(), self.checkout.tree())
            .changes()
        {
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
        let mut evidence = Evidence::default();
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
        let changes = self.repo().diff(&self.read_at, tree).changes()?;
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
            return Ok(Evidence {
                tree: tree.clone(),
                ..self.nothing_builds(complaint)
            });
        }
        self.checkout.show_as_committed()?;
        self.is_dirty = true;
        let record = self.expire_stale_builds();
        let (evidence, artifacts) =
            self.suites
                .run(&self.workspace, &self.task, plan, self.progress)?;
        record.save(&self.workspace, tree, &artifacts)?;
        Ok(Evidence {
            tree: tree.clone(),
            ..evidence
        })
    }

    fn rerun(&mut self, by: By, target: &TargetId, tests: Tests) -> Result<Outcomes> {
        self.is_dirty = true;
        let (workspace, task) = (&self.workspace, &self.task);
        match by {
            By::Us => self.suites.rerun(workspace, task, target, tests),
            By::Cargo => self
                .suites
                .rerun(workspace, &task.left_to_cargo(), target, tests),
            By::PinnedBinary => self.suites.rerun_pinned(task, target, tests),
        }
    }

    /// What build scripts may have written stays.
    fn clean(&mut self) -> Result<()> {
        let has_scripts = self.workspace.layout().build_scripts().next().is_some();
        let built_at = self.suites.built_at().filter(|_| has_scripts);
        self.undo_writes(built_at.unwrap_or(UNIX_EPOCH))
    }

    fn test_afresh(&mut self, tree: &TreeId, left_out: Vec<String>) -> Result<Evidence> {
        self.fresh(tree)?.test_plainly(left_out)
    }

    fn uses_own_runner(&self) -> bool {
        self.task.selection.runner == Runner::Own
    }

    fn leave_to_cargo(&mut self) {
        self.task = self.task.left_to_cargo();
    }

    fn stop_merging(&mut self, target: &TargetId) -> bool {
        self.suites.stop_merging(target)
    }

    fn progress(&self) -> &dyn Progress {
        self.progress
    }
}

impl ScratchTests for CargoTester<'_> {
    fn test_tree(
        &mut self,
        make_tree: &dyn Fn(&Repo) -> Result<TreeId>,
        wants: Wants,
    ) -> Result<Evidence> {
        self.probe(&make_tree(self.repo())?, wants)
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
