//! A checkout with its cargo workspace: where trees are built and tested, and cleaned up after.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;

use crate::cargo::{Isolation, Plan, Suite, Workspace};
use crate::change::Id;
use crate::error::Refusal;
use crate::evidence::{Diagnostic, Evidence, TargetState};
use crate::files::{self, Stamp};
use crate::git::{Checkout, Repo};
use crate::layout::{Role, TargetKind};
use crate::progress::Progress;
use crate::task::Task;
use crate::untracked::{self, Untracked};
use crate::{paths, rules};

/// Where an agent finds its prompt and notes, within the workspace.
pub const CALL_FOLDER: &str = ".ralph/call";

pub struct Rig {
    pub checkout: Checkout,
    /// The last one that cargo could read.
    pub workspace: Rc<Workspace>,
    pub suite: Suite,
    /// Without this the checkout is only looked at, and nothing in it is moved or put back.
    pub untracked: Option<Untracked>,
    isolation: Isolation,
    /// The tree for which the workspace was last read, and cargo's complaint if it could not be.
    read_for: (Id, Option<String>),
    /// What lay outside git before our own runs began.
    known_loose: BTreeSet<String>,
    pub(super) rewritten: BTreeSet<String>,
    /// Every path that our own runs have been seen to write.
    byproducts: BTreeSet<String>,
}

impl Rig {
    /// The workspace must have been read from the checkout as it is.
    pub fn new(mut checkout: Checkout, workspace: Rc<Workspace>, isolation: Isolation) -> Rig {
        checkout.unseen = [
            unseen(&workspace.folder),
            vec![paths::relative(&workspace.root, &workspace.target)],
        ]
        .concat();
        let read_for = (checkout.tree().clone(), None);
        Rig {
            checkout,
            workspace,
            suite: Suite::default(),
            untracked: None,
            isolation,
            read_for,
            known_loose: BTreeSet::new(),
            rewritten: BTreeSet::new(),
            byproducts: BTreeSet::new(),
        }
    }

    pub fn repo(&self) -> Rc<Repo> {
        self.checkout.repo.clone()
    }

    /// Stores a person's work: all tracked files, and the untracked ones that are plainly part of these tasks.
    pub fn snapshot_users_work(&mut self, tasks: &[&Task], earlier: &Untracked) -> Result<Id> {
        let (repo, workspace) = (self.repo(), self.workspace.clone());
        let named: Vec<_> = tasks
            .iter()
            .flat_map(|task| task.stages())
            .flat_map(|task| task.goal_file.iter().chain(&task.conditions.checklist))
            .collect();
        let references = paths::Globs::new(tasks.iter().flat_map(|task| &task.rules.reference));
        let admit = |path: &str| {
            let belongs = named.iter().any(|named| *named == path)
                || references.matches(path)
                || workspace.layout.is_source(path)
                || path == paths::join(&workspace.folder, "Cargo.toml");
            belongs && !earlier.is_leftover(&repo, path)
        };
        self.checkout.track_staged()?;
        let tree = self.checkout.snapshot(&admit)?;
        self.read_for = (tree.clone(), None);
        Ok(tree)
    }

    /// Stores an agent's work.
    pub fn snapshot(&mut self) -> Result<Id> {
        let (repo, untracked) = (self.repo(), &self.untracked);
        self.checkout.snapshot(&|path| {
            untracked
                .as_ref()
                .is_some_and(|untracked| untracked.admits(&repo, path))
        })
    }

    /// An agent that runs the tests leaves what they write, and must not lose its attempt over that.
    pub fn drop_forbidden_byproducts(&mut self, task: &Task, checkpoint: &Id) -> Result<Id> {
        let (repo, tree) = (self.repo(), self.checkout.tree().clone());
        let mut changes = repo.changes(checkpoint, &tree)?;
        changes.retain(|change| {
            let counts_as_new = change.before.is_none() && task.rules.max_new_files.is_some();
            let is_forbidden = || {
                counts_as_new
                    || !rules::out_of_bounds(task, std::slice::from_ref(change)).is_empty()
            };
            change.after.is_some() && self.byproducts.contains(&change.path) && is_forbidden()
        });
        changes
            .iter()
            .try_for_each(|change| self.checkout.displace(&change.path))?;
        let without = repo.overlay(
            &tree,
            changes
                .into_iter()
                .map(|change| (change.path, change.before)),
        )?;
        self.checkout.switch(&without).map(|()| without)
    }

    /// Reads the workspace again if the tree may have changed it. Gives cargo's complaint if it cannot.
    pub fn refresh(&mut self) -> Result<Option<String>> {
        let (repo, tree) = (self.repo(), self.checkout.tree().clone());
        let shapes = |change: &crate::change::Change| {
            let comes_or_goes = change.before.is_none() || change.after.is_none();
            paths::file_name(&change.path) == "Cargo.toml"
                || change.path.contains(".cargo/")
                || comes_or_goes && change.path.ends_with(".rs")
        };
        if repo.changes(&self.read_for.0, &tree)?.iter().any(shapes) {
            let manifest = self.workspace.directory().join("Cargo.toml");
            self.read_for.1 =
                match Workspace::load(repo.root(), repo.launcher(), &manifest, self.isolation) {
                    Ok(workspace) => {
                        self.workspace = Rc::new(workspace);
                        None
                    }
                    Err(error) => Some(error.downcast::<Refusal>()?.cause),
                };
        }
        self.read_for.0 = tree;
        Ok(self.read_for.1.clone())
    }

    /// Builds and tests the tree that is checked out.
    pub fn test(&mut self, task: &Task, plan: &Plan, progress: &dyn Progress) -> Result<Evidence> {
        let tree = self.checkout.tree().clone();
        let Some(rendered) = self.refresh()? else {
            return self.suite.run(
                &self.workspace,
                &self.checkout.repo,
                &tree,
                task,
                plan,
                progress,
            );
        };
        let all = self.workspace.layout.targets().map(|(package, target)| {
            package.id(
                target,
                if target.kind == TargetKind::Test {
                    Role::Tests
                } else {
                    Role::Code
                },
            )
        });
        let error = Diagnostic {
            target: None,
            file: None,
            line: None,
            summary: crate::text::one_line(&rendered, 200),
            rendered,
        };
        Ok(Evidence {
            tree,
            targets: all.map(|id| (id, TargetState::Broken)).collect(),
            errors: vec![error],
            ..Evidence::default()
        })
    }

    /// Tests some targets of another tree, and gives a failure one more run by itself.
    pub fn probe(
        &mut self,
        tree: &Id,
        task: &Task,
        wants: &(dyn Fn(&crate::layout::TargetId) -> bool + Sync),
        progress: &dyn Progress,
    ) -> Result<Evidence> {
        self.checkout.switch(tree)?;
        self.enter_clean_room()?;
        let mut evidence = self.test(
            task,
            &Plan {
                wants,
                alarm: &|_, _| false,
            },
            progress,
        )?;
        for (target, labels) in super::reruns::by_target(
            evidence
                .tests
                .iter()
                .filter(|(_, result)| result.status.is_failure()),
        ) {
            let again = self.suite.rerun(task, &target, Some(&labels))?;
            for (_, result) in evidence
                .tests
                .iter_mut()
                .filter(|(id, _)| id.target == target)
            {
                result.status = again
                    .get(&result.label)
                    .map_or(result.status, |(status, _)| *status);
            }
        }
        self.leave_clean_room()?;
        self.discard_writes().map(|()| evidence)
    }

    /// For a scratch checkout, where nothing that a run wrote is worth keeping.
    pub fn discard_writes(&mut self) -> Result<()> {
        let tree = self.checkout.tree().clone();
        self.snapshot()?;
        let strays = self
            .untracked
            .as_ref()
            .map(|untracked| untracked.strays(&self.checkout))
            .unwrap_or_default();
        strays
            .iter()
            .try_for_each(|path| files::remove(&self.checkout.repo.path(path)))?;
        self.checkout
            .loose
            .retain(|loose| !strays.contains(&loose.path));
        if !strays.is_empty() || *self.checkout.tree() != tree {
            self.workspace.expire_build_scripts();
        }
        self.checkout.switch(&tree)
    }

    /// Leaves only what a fresh clone and the user's files would give, and says what it hid.
    pub(super) fn enter_clean_room(&mut self) -> Result<Vec<String>> {
        let strays = self
            .untracked
            .as_ref()
            .map(|untracked| untracked.strays(&self.checkout))
            .unwrap_or_default();
        let hidden = self
            .untracked
            .as_ref()
            .map_or(Ok(Vec::new()), |untracked| untracked.hide(&self.checkout))?;
        self.known_loose = self
            .checkout
            .loose
            .iter()
            .map(|loose| loose.path.clone())
            .filter(|path| !strays.contains(path))
            .collect();
        self.rewritten.clear();
        if !hidden.is_empty() {
            self.workspace.expire_build_scripts();
        }
        Ok(hidden)
    }

    pub(super) fn leave_clean_room(&mut self) -> Result<()> {
        if self.untracked.is_some() {
            untracked::reveal(&self.checkout)
        } else {
            Ok(())
        }
    }

    /// Undoes what our own runs wrote. Gives the tree as it is with the Cargo.lock that cargo wrote.
    ///
    /// Before a rerun, ignored files go too, so that no test passes on what its first run left.
    pub(super) fn tidy(&mut self, before_rerun: bool, progress: &dyn Progress) -> Result<Id> {
        let (repo, tree) = (self.repo(), self.checkout.tree().clone());
        let written = self.checkout.snapshot(&|_| false)?;
        let lock = paths::join(&self.workspace.folder, "Cargo.lock");
        let (locks, others): (Vec<_>, Vec<_>) = repo
            .changes(&tree, &written)?
            .into_iter()
            .partition(|change| change.path == lock);
        let with_lock = repo.overlay(
            &tree,
            locks.into_iter().map(|change| (change.path, change.after)),
        )?;
        self.rewritten
            .extend(others.iter().map(|change| change.path.clone()));
        if self.untracked.is_none() {
            return Ok(with_lock);
        }

        let built_at = files::timestamp(self.suite.built_at.unwrap_or(std::time::UNIX_EPOCH));
        let has_scripts = self
            .workspace
            .layout
            .targets()
            .any(|(_, target)| target.kind == TargetKind::BuildScript);
        let build_needs = |path: &str| {
            before_rerun
                && has_scripts
                && Stamp::read(&repo.path(path)).is_some_and(|stamp| stamp.modified <= built_at)
        };
        let is_users = |path: &str| {
            self.untracked
                .as_ref()
                .is_some_and(|untracked| untracked.holds_users_files(path))
        };
        let is_new = |loose: &&crate::git::Loose| {
            !self.known_loose.contains(&loose.path)
                && !is_users(&loose.path)
                && (before_rerun || !loose.ignored)
                && !build_needs(&loose.path)
        };
        let new = self
            .checkout
            .loose
            .iter()
            .filter(is_new)
            .map(|loose| &loose.path);
        // It could be a person's edit, made while we were judging.
        let moved: Vec<_> = new
            .chain(
                others
                    .iter()
                    .filter(|change| change.after.is_some())
                    .map(|change| &change.path),
            )
            .cloned()
            .collect();
        moved
            .iter()
            .try_for_each(|path| self.checkout.displace(path))?;
        self.checkout
            .loose
            .retain(|loose| !moved.contains(&loose.path));
        self.checkout.switch(&with_lock)?;
        self.byproducts.extend(moved.iter().cloned());
        if !moved.is_empty() {
            self.workspace.expire_build_scripts();
            let (names, folder) = (
                crate::text::listing(&moved),
                self.checkout.displaced_folder(),
            );
            progress.warn(&format!(
                "{names} appeared or changed while the tests ran; what was written is now in {}",
                folder.display()
            ));
        }
        Ok(with_lock)
    }
}

/// The untracked paths of a workspace that belong to cargo or to us, and are nobody's work.
pub fn unseen(workspace: &str) -> Vec<String> {
    ["Cargo.lock", "target", CALL_FOLDER]
        .map(|name| paths::join(workspace, name))
        .into()
}
