//! `WorkingCopy`, and what can be done with every kind of it. The files beside this one add what
//! only some kinds can do.

pub mod call_folder;
pub mod for_run;
mod git_view;
mod guarding;
mod killed_tests;
pub mod scratch;
pub mod testing;

use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::Result;

use super::hidden::Hidden;
use super::scan::{Admit, Untracked};
use super::tracked::TrackedFiles;
use super::untracked::ledger::Ledger;
use super::untracked::listing::files_in;
use crate::cargo::Workspace;
use crate::git::{Head, Repo};
use crate::model::byproducts;
use crate::model::globs::Globs;
use crate::model::id::{CommitId, TreeId};
use crate::model::layout::{Layout, manifest_in};
use crate::model::path::RepoPath;
use crate::model::task::Task;
use crate::util::files;
use crate::util::stamp::{FileTime, Stamp, file_time};

/// An untracked folder with more files than this is not copied into another checkout.
pub const LARGEST_COPIED_FOLDER: usize = 1_000;

/// Where an agent finds its prompt and notes, relative to the workspace.
const CALL_FOLDER: &str = ".ralph/call";

/// A checkout on disk, and the git tree that it holds. `A` says what may be touched:
///
/// | `A` | constructor | what we may do |
/// |---|---|---|
/// | `ReadOnly` | `look_at` | build and test the user's files as they are; undo cargo's update of Cargo.lock |
/// | `InCall` | `look_at_attempt` | build and test an agent's files as they are |
/// | `ForRun` | `for_run` | replace tracked files; guard the user's untracked ones |
/// | `Scratch` | `scratch` | anything, since the checkout is ours and goes when it is dropped |
pub struct WorkingCopy<A> {
    repo: Repo,
    tracked: TrackedFiles,
    /// What the last snapshot left out.
    untracked: Vec<Untracked>,
    /// Paths that belong to cargo or to us. Unless git tracks them, snapshots pass over them.
    excluded: Vec<RepoPath>,
    /// Always empty for `ReadOnly`.
    ledger: Ledger,
    hidden: Hidden,
    test_traces: TestTraces,
    git_view: GitView,
    access: A,
}

/// What we have done to HEAD and the index.
#[derive(Default)]
struct GitView {
    /// The tree that we last put in the index, and the index's stamp just afterwards.
    last_indexed: Option<(TreeId, Option<Stamp>)>,
    /// Where HEAD belongs. For the tests it goes to a commit on top of that.
    true_head: Option<Head>,
    /// The commit at which we last put HEAD.
    last_commit: Option<CommitId>,
    /// When we began to work here.
    since: FileTime,
}

/// What the build and the tests have done to the checkout.
#[derive(Default)]
struct TestTraces {
    /// The untracked files from before the current tests, so that new ones can be told apart.
    untracked_before: BTreeSet<RepoPath>,
    /// The tracked files that the current tests have written to.
    rewritten: BTreeSet<RepoPath>,
    /// Every path that any tests have written since the working copy was opened.
    ever_written: BTreeSet<RepoPath>,
}

/// What may be touched in a working copy.
pub trait Access {
    /// Whether what the tests wrote may be cleared away.
    const MAY_MOVE_FILES: bool;
    /// Whether the ledger says whose each untracked file is. If not, all are the user's.
    const HAS_LEDGER: bool = true;
}

/// The kinds of working copy whose tracked files we may replace.
pub trait Writable: Access {}

/// The user's checkout, for commands such as `check` that must leave it as it is.
pub struct ReadOnly;

impl Access for ReadOnly {
    const MAY_MOVE_FILES: bool = false;
    const HAS_LEDGER: bool = false;
}

impl WorkingCopy<ReadOnly> {
    /// The files of HEAD count as tracked.
    pub fn look_at(repo: &Repo, workspace: &Workspace) -> Result<WorkingCopy<ReadOnly>> {
        let mut copy = WorkingCopy::open(repo, &repo.head_tree()?, ReadOnly)?;
        copy.respect_sparse_index()?;
        copy.exclude_build_output(workspace);
        Ok(copy)
    }
}

/// A run's checkout as its agent sees it during a call. It is left as it is too.
pub struct InCall;

impl Access for InCall {
    const MAY_MOVE_FILES: bool = false;
}

impl WorkingCopy<InCall> {
    /// Takes the snapshot that a run would take if the agent stopped now.
    pub fn look_at_attempt(
        repo: &Repo,
        workspace: &Workspace,
        checkpoint: &TreeId,
    ) -> Result<WorkingCopy<InCall>> {
        let mut copy = WorkingCopy::open(repo, checkpoint, InCall)?;
        copy.respect(Hidden::load(repo));
        copy.exclude_build_output(workspace);
        let ledger = Ledger::load(repo);
        copy.snapshot_with(&|path| {
            ledger.admits(repo, path) && !byproducts::is_pending_result(path)
        })?;
        copy.ledger = ledger;
        Ok(copy)
    }

    /// The user's untracked files that are protected, and that a call has changed.
    pub fn trespasses(&self, protected: &Globs) -> Vec<RepoPath> {
        let mut changed = self.ledger.changed_files(&self.repo);
        changed.retain(|path| self.ledger.is_protected(path, protected));
        changed
    }
}

impl<A: Access> WorkingCopy<A> {
    fn open(repo: &Repo, tree: &TreeId, access: A) -> Result<WorkingCopy<A>> {
        Ok(WorkingCopy {
            repo: repo.clone(),
            tracked: TrackedFiles::open(repo, tree)?,
            untracked: Vec::new(),
            excluded: Vec::new(),
            ledger: Ledger::default(),
            test_traces: TestTraces::default(),
            hidden: Hidden::default(),
            git_view: GitView {
                since: file_time(SystemTime::now()),
                ..GitView::default()
            },
            access,
        })
    }

    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    /// What the work tree held at the last snapshot or switch.
    pub fn tree(&self) -> &TreeId {
        self.tracked.tree()
    }

    /// Keeps what cargo and we write out of snapshots.
    pub fn exclude_build_output(&mut self, workspace: &Workspace) {
        self.exclude_usual_build_output(workspace.folder());
        self.excluded.push(RepoPath::relative(
            workspace.root(),
            workspace.target_folder(),
        ));
    }

    /// Like `exclude_build_output`, for when cargo may be unable to read the workspace.
    pub fn exclude_usual_build_output(&mut self, workspace_folder: &RepoPath) {
        let names = ["Cargo.lock", "target", CALL_FOLDER];
        self.excluded = names.map(|name| workspace_folder.join(name)).into();
    }

    /// Keeps what the user has hidden from git out of snapshots, and its flags in the index. To be
    /// called before the first snapshot, and only while the index is a person's.
    pub fn respect_hidden_edits(&mut self) -> Result<()> {
        self.respect(Hidden::from_index(&self.repo, self.tree())?);
        Ok(())
    }

    /// Takes the index's word for which files a sparse checkout lacks.
    fn respect_sparse_index(&mut self) -> Result<()> {
        if self.repo.settings().is_sparse() {
            self.mark_absent(Hidden::from_index(&self.repo, self.tree())?.absent);
        }
        Ok(())
    }

    fn respect(&mut self, hidden: Hidden) {
        self.tracked.hide(&hidden.edited);
        self.tracked.mark_absent(hidden.absent.clone());
        self.hidden = hidden;
    }

    /// The tracked files that a sparse checkout lacks. A checkout that is made from it lacks them too.
    pub fn absent_files(&self) -> BTreeSet<RepoPath> {
        if !self.repo.settings().is_sparse() {
            return BTreeSet::new();
        }
        self.tracked.absent().clone()
    }

    /// To be called before the first switch of a new checkout.
    pub fn mark_absent(&mut self, paths: BTreeSet<RepoPath>) {
        self.tracked.mark_absent(paths);
    }

    pub fn has_hidden_edit(&self, path: &RepoPath) -> bool {
        self.hidden.edited.contains(path)
    }

    /// Stores the tracked files as they are now, and the new files that `admit` picks.
    pub fn snapshot_with(&mut self, admit: Admit) -> Result<TreeId> {
        self.untracked = self.tracked.snapshot(&self.excluded, admit)?;
        Ok(self.tree().clone())
    }

    /// Stores the tracked files as they are now, and no new file.
    pub fn snapshot_tracked(&mut self) -> Result<TreeId> {
        self.snapshot_with(&|_| false)
    }

    /// Like `snapshot_tracked`, but new files that the user has staged count too.
    pub fn snapshot_staged(&mut self) -> Result<TreeId> {
        self.tracked.track_staged()?;
        self.snapshot_tracked()
    }

    /// Stores what a person has written: tracked and staged files, and the untracked ones that are
    /// source code or that one of the tasks names. Other untracked files may be secrets.
    pub fn snapshot_persons_work(
        &mut self,
        workspace_folder: &RepoPath,
        layout: &Layout,
        tasks: &[&Task],
    ) -> Result<TreeId> {
        let mut named = BTreeSet::from([manifest_in(workspace_folder)]);
        for stage in tasks.iter().flat_map(|task| task.stages()) {
            named.extend(stage.goal_file.clone());
            named.extend(stage.conditions.checklist.clone());
            named.extend(
                stage
                    .conditions
                    .metric
                    .iter()
                    .flat_map(|it| it.named_scripts()),
            );
        }
        let references = Globs::new(tasks.iter().flat_map(|task| &task.rules.reference));
        // A checkout that we only look at has no ledger of its own.
        let stored = Ledger::load(&self.repo);
        let is_work = |path: &RepoPath| {
            (named.contains(path) || references.matches(path) || layout.is_source(path))
                && !stored.is_from_a_run(&self.repo, path)
        };
        self.tracked.track_staged()?;
        self.untracked = self.tracked.snapshot(&self.excluded, &is_work)?;
        Ok(self.tree().clone())
    }

    /// Whether the last snapshot left out something at exactly this path.
    pub fn has_untracked(&self, path: &RepoPath) -> bool {
        self.untracked.iter().any(|entry| entry.path == *path)
    }

    /// What `git status` would list as untracked, apart from what a run left behind.
    pub fn visibly_untracked(&self) -> Vec<RepoPath> {
        self.untracked
            .iter()
            .filter(|entry| {
                !entry.is_ignored && !self.ledger.was_left_behind(&self.repo, &entry.path)
            })
            .map(|entry| entry.path.clone())
            .collect()
    }

    /// The untracked files that another checkout of this project may need. Cargo.lock is always
    /// among them.
    pub fn users_untracked_files(&self, workspace: &Workspace) -> Vec<RepoPath> {
        let mut found = Vec::new();
        for entry in &self.untracked {
            found.extend(files_in(&self.repo, entry, LARGEST_COPIED_FOLDER).unwrap_or_default());
        }
        if A::HAS_LEDGER {
            found.retain(|path| self.ledger.is_users(path));
        }
        found.push(workspace.folder().join("Cargo.lock"));
        found
    }

    /// The untracked files that an agent or a test has left, which a fresh checkout lacks.
    pub fn agents_untracked_files(&self) -> Vec<RepoPath> {
        if !A::HAS_LEDGER {
            return Vec::new();
        }
        let mut found = self.ledger.agents_files(&self.repo, &self.untracked);
        found.extend(self.ledger.changed_files(&self.repo));
        found
    }

    /// Makes cargo rebuild from these files. Only their modification time changes.
    pub fn touch<'p>(&self, paths: impl IntoIterator<Item = &'p RepoPath>) {
        for path in paths {
            files::touch(&self.repo.path(path));
        }
    }
}

impl<A: Writable> WorkingCopy<A> {
    /// Makes the work tree hold `tree`. Only the files that differ from `self.tree()` are written.
    pub fn switch(&mut self, tree: &TreeId) -> Result<()> {
        self.tracked.switch(tree)
    }

    /// Copies those of the files that `source` has and this checkout lacks.
    pub fn copy_missing<'p>(
        &self,
        source: &Repo,
        paths: impl IntoIterator<Item = &'p RepoPath>,
    ) -> Result<()> {
        for path in paths {
            let (from, to) = (source.path(path), self.repo.path(path));
            if files::exists(&from) && !files::exists(&to) {
                files::copy_unless_gone(&from, &to)?;
            }
        }
        Ok(())
    }
}
