//! Builds and tests whichever tree a working copy holds, and keeps cargo's view of it up to date.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;

use crate::cargo::{BuildRecord, Outcomes, Suites, TestPlan, Tests, Workspace};
use crate::model::change::Change;
use crate::model::evidence::{Diagnostic, Evidence, TargetState};
use crate::model::id::TreeId;
use crate::model::layout::{BuiltAs, Layout, TargetId, TargetKind};
use crate::model::path::RepoPath;
use crate::model::progress::Progress;
use crate::model::task::{Runner, Task};
use crate::model::test_id::TestId;
use crate::util::error::Refusal;
use crate::util::text;
use crate::worktree::{Access, Cleanup, WorkingCopy};

/// A tester serves one working copy, which its methods take as an argument.
pub struct Tester<'a> {
    /// The workspace as cargo last read it without complaint.
    workspace: Workspace,
    /// The tree for which we last asked cargo to read it.
    read_at: TreeId,
    /// Why cargo cannot read the workspace of that tree.
    complaint: Option<String>,
    suites: Suites,
    /// Whether cargo has disagreed with our own runner, and so runs the tests from now on.
    is_left_to_cargo: bool,
    /// The failures that cargo has been asked about, by what they printed.
    shown_to_cargo: BTreeSet<(TestId, String)>,
    progress: &'a dyn Progress,
}

impl<'a> Tester<'a> {
    /// The workspace must have been read while the checkout held `tree`.
    pub fn new(workspace: Workspace, tree: &TreeId, progress: &'a dyn Progress) -> Tester<'a> {
        Tester {
            workspace,
            read_at: tree.clone(),
            complaint: None,
            suites: Suites::default(),
            is_left_to_cargo: false,
            shown_to_cargo: BTreeSet::new(),
            progress,
        }
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub fn can_read_workspace(&self) -> bool {
        self.complaint.is_none()
    }

    pub fn progress(&self) -> &'a dyn Progress {
        self.progress
    }

    /// When the last build ended.
    pub fn built_at(&self) -> Option<SystemTime> {
        self.suites.built_at()
    }

    pub fn build_timeout(&self, task: &Task) -> Duration {
        self.suites.build_timeout(task)
    }

    pub fn patience(&self, task: &Task) -> Duration {
        self.suites.patience(task)
    }

    /// Has cargo read the workspace again, if the working copy's tree may have changed it.
    pub fn refresh_workspace(&mut self, copy: &WorkingCopy<impl Access>) -> Result<()> {
        let changes = copy.repo().diff(&self.read_at, copy.tree()).changes()?;
        if changes.iter().any(may_change_workspace) {
            match self.workspace.reload() {
                Ok(workspace) => {
                    self.workspace = workspace;
                    self.complaint = None;
                }
                Err(error) => self.complaint = Some(error.downcast::<Refusal>()?.cause),
            }
        }
        self.read_at = copy.tree().clone();
        Ok(())
    }

    /// Builds everything, and runs the tests that the plan wants.
    pub fn test(
        &mut self,
        copy: &WorkingCopy<impl Access>,
        task: &Task,
        plan: &TestPlan,
    ) -> Result<Evidence> {
        self.refresh_workspace(copy)?;
        let task = &self.with_runner(task);
        let mut evidence = match &self.complaint {
            Some(complaint) => self.nothing_builds(complaint),
            None => {
                let record = self.expire_stale_builds(copy);
                let (evidence, artifacts) =
                    self.suites
                        .run(&self.workspace, task, plan, self.progress)?;
                record.save(&self.workspace, copy.tree(), &artifacts)?;
                evidence
            }
        };
        evidence.tree = copy.tree().clone();
        evidence.is_left_to_cargo = self.is_left_to_cargo;
        Ok(evidence)
    }

    fn with_runner<'t>(&self, task: &'t Task) -> Cow<'t, Task> {
        if self.is_left_to_cargo {
            return Cow::Owned(task.left_to_cargo());
        }
        Cow::Borrowed(task)
    }

    pub fn uses_own_runner(&self, task: &Task) -> bool {
        task.selection.runner == Runner::Own && !self.is_left_to_cargo
    }

    /// `why` completes a sentence about the tests.
    pub fn leave_to_cargo(&mut self, why: &str) {
        self.is_left_to_cargo = true;
        self.progress.warn(&format!(
            "`cargo test` runs the tests from here on, which is slower, since {why}"
        ));
    }

    /// Returns whether this is the first time for that failure.
    pub fn note_shown_to_cargo(&mut self, test: &TestId, output: &str) -> bool {
        // Line numbers and the ids of threads differ from one run to the next.
        let gist = output.replace(|it: char| it.is_ascii_digit(), "");
        self.shown_to_cargo.insert((test.clone(), gist))
    }

    /// Cargo trusts modification times. So we touch each file that differs from the tree that we
    /// last built, and each crate that someone else has built since.
    fn expire_stale_builds(&self, copy: &WorkingCopy<impl Access>) -> BuildRecord {
        let mut record = BuildRecord::load(&self.workspace);
        match copy.repo().diff(record.tree(), copy.tree()).changes() {
            Ok(changes) => {
                copy.touch(changes.iter().map(|change| &change.path));
                copy.touch(possible_readers(self.workspace.layout(), &changes));
            }
            // There was no such build, or git has pruned its tree.
            Err(_) => record.forget_artifacts(),
        }
        copy.touch(&record.stale_crate_roots(&self.workspace));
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
        evidence.errors.push(Diagnostic::of_cargo(
            text::one_line(complaint, 200),
            complaint.into(),
        ));
        evidence
    }

    /// Builds everything and runs nothing, so that any test can be rerun.
    pub fn build(&mut self, copy: &WorkingCopy<impl Access>, task: &Task) -> Result<()> {
        self.test(copy, task, &TestPlan::of(&|_| false))?;
        self.build_for_doctests(task)
    }

    /// Builds only the libraries, so that doctests can be rerun.
    pub fn build_for_doctests(&mut self, task: &Task) -> Result<()> {
        self.suites.find_doctests(&self.workspace, task)
    }

    /// Clears away all that the tests wrote, and returns the tree that the working copy then holds.
    pub fn clean_for_rerun(&self, copy: &mut WorkingCopy<impl Access>) -> Result<TreeId> {
        let built_at = self.built_at().unwrap_or(UNIX_EPOCH);
        copy.undo_test_writes(Cleanup::BeforeRerun { built_at }, &self.workspace)
    }

    /// Runs tests of the last build again, with no other test binary running.
    pub fn rerun(&self, task: &Task, target: &TargetId, tests: Tests) -> Result<Outcomes> {
        self.suites
            .rerun(&self.workspace, &self.with_runner(task), target, tests)
    }

    /// Returns whether the target's doctests were being compiled as one program.
    pub fn stop_merging(&mut self, target: &TargetId) -> bool {
        self.suites.stop_merging(target)
    }

    /// Runs tests of the binary that `pin` kept. If there is none, there are no outcomes.
    pub fn rerun_pinned(&self, task: &Task, target: &TargetId, tests: Tests) -> Result<Outcomes> {
        self.suites
            .rerun_pinned(&self.with_runner(task), target, tests)
    }

    /// Keeps the last build's test binaries, where later builds do not replace them.
    pub fn pin(&mut self) -> Result<()> {
        self.suites.pin(&self.workspace)
    }

    pub fn unpin(&mut self) -> Result<()> {
        self.suites.unpin(&self.workspace)
    }
}

/// Cargo finds targets by looking for files, so a new or removed one may add or drop a target.
fn may_change_workspace(change: &Change) -> bool {
    let comes_or_goes = change.is_addition() || change.is_removal();
    change.path.file_name() == "Cargo.toml"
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
