//! `Checkout`: a private clone. Make it, put a tree in, and take a tree out.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;

use super::attempt::{self, Bounds, Taken};
use super::call_folder::{self, CALL_FOLDER};
use super::contents::{Contents, Record, Saved, Source, Touched};
use super::ignores::Ignores;
use super::project::Project;
use super::services::Services;
use super::slot::{Cache, Owner, Slot};
use super::walk::{self, Listing};
use super::{launcher, surroundings};
use crate::cargo::{Dependencies, Downloads, Workspace};
use crate::git::private::{self, OnDisk};
use crate::git::{Head, Repo, WorkTree};
use crate::model::change::Change;
use crate::model::globs;
use crate::model::id::{CommitId, TreeId};
use crate::model::layout::manifest_in;
use crate::model::path::RepoPath;
use crate::model::progress::Progress;
use crate::model::task::Task;
use crate::util::files;
use crate::util::stamp::file_time;

/// In a run's checkout, this file says where its `Saved` is.
pub(super) const SIGNPOST: &str = ".git/ralph-checkout.json";

pub struct Checkout {
    contents: Contents,
    /// What `.git` was last written for, and how it looked then.
    git: Option<(CommitId, Listing)>,
    /// Cargo does not notice when a file that one of these read or wrote comes or goes.
    build_scripts: Vec<RepoPath>,
    dependencies: Arc<Dependencies>,
    slot: Slot,
}

impl Checkout {
    /// A checkout of `head`, which goes when it is dropped. Nothing that it stores reaches `repo`.
    /// It has the surroundings that `later` needs too.
    pub fn temporary(
        repo: &Repo,
        project: &Project,
        head: &Head,
        later: &TreeId,
        task: &Task,
    ) -> Result<Checkout> {
        let slot = project.cache.free_slot(None)?;
        let repo = repo.with_own_objects(&slot.own.join("objects"))?;
        let trees = [&repo.tree_of(&head.commit)?, later];
        let root = surroundings::lay_out(&repo, &trees, task, &slot.folder, 1)?;
        let mut checkout = Checkout::empty(&repo, project, slot, root)?;
        // It may build an agent's code.
        checkout.dependencies.stop_storing();
        checkout.start_over(project, head)?;
        Ok(checkout)
    }

    /// A temporary checkout of `tree`, with the user's files as this one has them.
    pub fn fresh(&self, tree: &TreeId, later: &TreeId, task: &Task) -> Result<Checkout> {
        let Contents {
            project,
            record,
            root,
            ..
        } = &self.contents;
        let mut project = project.clone();
        // `setup` starts from the originals, and may have changed our copies.
        if record.set_up.is_empty() {
            project.source.clone_from(root);
        }
        project
            .outside
            .copied
            .retain(|it| record.copies.contains_key(it));
        project
            .outside
            .absent
            .retain(|it| !record.stamps.contains_key(it));
        let mut fresh =
            Checkout::temporary(self.repo(), &project, &self.head_at(tree)?, later, task)?;
        fresh.contents.record.head = self.head();
        Ok(fresh)
    }

    /// A checkout of `head` that stays for its owner's next command. Whatever an earlier one left
    /// there is undone. A new one goes to `elsewhere`, if that is given.
    pub fn kept(
        repo: &Repo,
        project: &Project,
        head: &Head,
        task: &Task,
        owner: &Owner,
        elsewhere: Option<&Path>,
    ) -> Result<Checkout> {
        let cache = &project.cache;
        let mut slot = match cache.kept_for(owner)? {
            Some(slot) => slot,
            None => cache.free_slot(elsewhere)?,
        };
        // In a folder that the user chose, they expect the files themselves.
        let least_levels = usize::from(slot.folder.starts_with(&cache.folder));
        let tree = repo.tree_of(&head.commit)?;
        let lay_out =
            |slot: &Slot| surroundings::lay_out(repo, &[&tree], task, &slot.folder, least_levels);
        let mut saved = load(repo, &slot);
        let mut root = lay_out(&slot)?;
        saved.take_if(|(_, old_root, _)| *old_root != root);
        if saved.is_none() && slot.label.is_some() {
            slot.empty()?;
            root = lay_out(&slot)?;
        }
        fs_err::create_dir_all(&root)?;
        cache.keep(&mut slot, owner, &root)?;

        let mut checkout = match saved {
            Some(saved) => Checkout::taken_up(repo, slot, saved)?,
            None => Checkout::empty(repo, project, slot, root)?,
        };
        checkout.start_over(project, head)?;
        checkout.save(false)?;
        Ok(checkout)
    }

    /// The checkout that is kept for `check` and its like, so that they build only what has changed.
    pub fn for_checks(
        repo: &Repo,
        project: &Project,
        commit: &CommitId,
        task: &Task,
    ) -> Result<Checkout> {
        let head = Head {
            commit: commit.clone(),
            ..project.head.clone()
        };
        Checkout::kept(
            repo,
            project,
            &head,
            task,
            &Owner::Checks(project.root.clone()),
            None,
        )
    }

    /// The checkout of the runs on this branch, as someone has left it. `None` if they have none.
    pub fn as_left(repo: &Repo, branch: &str) -> Result<Option<Checkout>> {
        let slot = Cache::of(repo).kept_for(&Owner::Run(branch.into()))?;
        let Some((saved, slot)) = slot.and_then(|slot| Some((load(repo, &slot)?, slot))) else {
            return Ok(None);
        };
        Checkout::taken_up(repo, slot, saved).map(Some)
    }

    fn empty(repo: &Repo, project: &Project, slot: Slot, root: PathBuf) -> Result<Checkout> {
        fs_err::create_dir_all(&root)?;
        let record = Record {
            tree: repo.objects().empty_tree()?,
            ..Record::default()
        };
        Checkout::new(repo, slot, (project.clone(), root, record))
    }

    fn taken_up(repo: &Repo, slot: Slot, saved: Saved) -> Result<Checkout> {
        let checkout = Checkout::new(repo, slot, saved)?;
        // An agent may have been here.
        checkout.dependencies.stop_storing();
        Ok(checkout)
    }

    fn new(repo: &Repo, slot: Slot, saved: Saved) -> Result<Checkout> {
        let (project, ..) = &saved;
        let dependencies = Dependencies::new(project.cache.dependencies(), project.built.clone());
        Ok(Checkout {
            contents: Contents::new(repo, saved)?,
            git: None,
            build_scripts: Vec::new(),
            dependencies: Arc::new(dependencies),
            slot,
        })
    }

    fn start_over(&mut self, project: &Project, head: &Head) -> Result<()> {
        if self.was_at_rest() {
            self.save(false)?;
        }
        self.contents.project = project.clone();
        self.discard_changes()?;
        self.contents.record.head = head.clone();
        self.put(&self.repo().tree_of(&head.commit)?)?;
        self.contents.copy_users_files()
    }

    fn save(&mut self, is_at_rest: bool) -> Result<()> {
        self.contents.record.is_at_rest = is_at_rest;
        let it = &self.contents;
        files::write_json(
            &self.slot.record_file(),
            &(&it.project, &it.root, &it.record),
        )
    }

    /// The user's repository, through a handle that can read all that this checkout has stored.
    pub fn repo(&self) -> &Repo {
        &self.contents.repo
    }

    pub fn project(&self) -> &Project {
        &self.contents.project
    }

    pub fn root(&self) -> &Path {
        &self.contents.root
    }

    pub fn tree(&self) -> &TreeId {
        &self.contents.record.tree
    }

    pub fn was_at_rest(&self) -> bool {
        self.contents.record.is_at_rest
    }

    fn head(&self) -> Head {
        self.contents.record.head.clone()
    }

    /// The workspace as cargo reads it here. Its children run in the task's sandbox, if it has one.
    pub fn workspace(&mut self, task: &Task) -> Result<Workspace> {
        let project = self.project();
        let unconfined = || launcher::for_checkout(self.repo(), project, &self.slot, self.root());
        let downloads = task.confinement.is_on().then(|| Downloads {
            launcher: unconfined(),
            users_folder: project.workspace.under(&project.root),
            programs: self.slot.own.join("programs"),
            request: self.slot.checks_folder().join("download"),
        });
        let launcher = launcher::confined(unconfined(), project, task)?;

        let manifest = manifest_in(&project.workspace).under(self.root());
        let workspace = Workspace::load(self.root(), &launcher, &manifest)?;
        // Cargo takes vendored sources never to change, and an attempt may change them.
        let mut paths = self.contents.record.stamps.keys();
        let is_vendored = paths.any(|path| path.file_name() == ".cargo-checksum.json");
        self.note_layout(&workspace);
        Ok(workspace
            .with_dependencies((!is_vendored).then(|| self.dependencies.clone()), downloads))
    }

    /// Removes what an earlier `setup` has left, and gets ready for the commands of a new one.
    pub fn open_services<'a>(
        &mut self,
        workspace: &Workspace,
        task: &Task,
        progress: &'a dyn Progress,
    ) -> Result<Services<'a>> {
        if !self.contents.record.set_up.is_empty() {
            self.contents.copy_users_files()?;
        }
        let teardown = task.services().map_or(&[][..], |it| &it.teardown);
        Services::open(
            &self.slot,
            self.root(),
            workspace.launcher(),
            &task.confinement,
            teardown,
            progress,
        )
    }

    /// Whatever `setup` or `reset` writes outside git stays as it is from then on.
    pub fn setting_up<T>(&mut self, commands: impl FnOnce() -> T) -> Result<T> {
        let look = |contents: &Contents| {
            let outside_git = contents
                .touched()?
                .into_iter()
                .filter(|it| it.source >= Source::User);
            anyhow::Ok(BTreeMap::from_iter(
                outside_git.map(|it| (it.path, it.stamp)),
            ))
        };
        let before = look(&self.contents)?;
        let result = commands();
        let mut written = look(&self.contents)?;
        written.retain(|path, stamp| {
            before.get(path) != Some(stamp) && path.file_name() != "Cargo.lock"
        });
        if !written.is_empty() {
            self.contents.leave_to_setup(written.into_keys())?;
            self.git = None;
            self.save(false)?;
        }
        Ok(result)
    }

    pub fn note_layout(&mut self, workspace: &Workspace) {
        self.build_scripts = workspace.layout().build_scripts().cloned().collect();
    }

    /// Makes the checkout hold `tree`. Only the files that differ are written.
    pub fn put(&mut self, tree: &TreeId) -> Result<()> {
        self.contents.put(tree)
    }

    /// Has git show the files as committed, since tests and checks may ask git.
    pub fn show_as_committed(&mut self) -> Result<()> {
        let is_shown = |commit| {
            self.repo()
                .tree_of(commit)
                .is_ok_and(|it| it == *self.tree())
        };
        match &self.git {
            Some((commit, _)) if is_shown(commit) && self.is_git_untouched() => Ok(()),
            _ => self.write_git(&self.head_at(self.tree())?),
        }
    }

    /// Has git show the files as staged on top of the checkpoint.
    pub fn show_as_staged(&mut self) -> Result<()> {
        self.show_as_committed()?;
        let Head { branch, commit } = self.head();
        let head = branch.map_or("HEAD".into(), |it| format!("refs/heads/{it}"));
        files::write(&self.root().join(".git").join(head), format!("{commit}\n"))
    }

    fn head_at(&self, tree: &TreeId) -> Result<Head> {
        let mut head = self.head();
        if self.repo().tree_of(&head.commit)? != *tree {
            let message = "An attempt, while it is tested\n";
            head.commit = self.repo().write_commit(tree, &[&head.commit], message)?;
        }
        Ok(head)
    }

    fn list_git(&self) -> Option<Listing> {
        let folder = self.root().join(".git");
        walk::list(&folder, &|_| false)
            .ok()
            .filter(|_| !folder.is_symlink())
    }

    fn is_git_untouched(&self) -> bool {
        self.git
            .as_ref()
            .is_some_and(|(_, then)| self.list_git().as_ref() == Some(then))
    }

    fn write_git(&mut self, head: &Head) -> Result<()> {
        let Contents {
            repo,
            project,
            root,
            record,
            submodules,
        } = &self.contents;
        let on_disk = |path: &RepoPath| match record.stamps.get(path) {
            _ if record.copies.contains_key(path) => OnDisk::Hidden,
            None if project.outside.absent.contains(path) => OnDisk::Hidden,
            stamp => OnDisk::Unchanged(stamp.copied().flatten()),
        };
        private::write(repo, root, head, &on_disk)?;
        for it in submodules
            .iter()
            .filter(|it| !project.outside.absent.contains(&it.folder))
            // A link in place of the folder could lead to someone else's `.git`.
            .filter(|it| self.contents.obstacle_to(&it.folder.join(".git")).is_none())
        {
            let head = Head {
                branch: None,
                commit: it.commit.clone(),
            };
            private::write(&it.repo, &it.folder.under(root), &head, &|path| {
                on_disk(&it.folder.join(path))
            })?;
        }

        // So `git add -A` and `git clean` pass over what is no part of any attempt.
        let lock_file = project.workspace.join("Cargo.lock");
        let others = project.left_out.iter().chain(&project.outside.linked);
        let others = others
            .chain(&record.set_up)
            .chain(&project.target_folders)
            .chain([&lock_file]);
        let lines = String::from_iter(others.map(|it| format!("\n/{}", globs::escape(it))));
        files::open_for_append(&root.join(".git/info/exclude"))?.write_all(lines.as_bytes())?;
        if self
            .slot
            .label
            .as_ref()
            .is_some_and(|it| matches!(it.owner, Owner::Run(_)))
        {
            files::write_json(&root.join(SIGNPOST), &self.slot.record_file())?;
        }
        self.git = self
            .list_git()
            .map(|listing| (head.commit.clone(), listing));
        Ok(())
    }

    /// Makes cargo build from these files again. Only their modification time changes.
    pub fn touch<'p>(&self, paths: impl IntoIterator<Item = &'p RepoPath>) {
        for file in paths.into_iter().map(|path| path.under(self.root())) {
            if dunce::canonicalize(&file).is_ok_and(|it| it.starts_with(self.root())) {
                files::touch(&file);
            }
        }
    }

    /// Undoes what builds and tests have written, and returns the tracked files among that. Cargo's
    /// update of Cargo.lock becomes part of `tree()`. Ignored files stay unless they are newer than
    /// `spared_until`.
    pub fn undo_writes(&mut self, spared_until: SystemTime) -> Result<Vec<RepoPath>> {
        let touched = self.contents.touched()?;
        let Contents {
            repo,
            project,
            root,
            record,
            ..
        } = &self.contents;
        let lock_file = project.workspace.join("Cargo.lock");
        let mut ignores = Ignores::new(repo, root);
        let (mut tree, mut undone, mut rewritten) = (record.tree.clone(), Vec::new(), Vec::new());
        let changed = self.contents.changed(&Vec::from_iter(&touched))?;
        for it in &changed {
            let is_early = it
                .stamp
                .is_some_and(|it| it.modified < file_time(spared_until));
            let stays = match it.source {
                _ if it.path == lock_file => it.is_file(),
                Source::Nowhere => is_early && ignores.ignores(&it.path),
                Source::User | Source::Tree | Source::Submodule(_) => false,
            };
            if !stays {
                undone.push(it.path.clone());
                rewritten.extend((it.source == Source::Tree).then(|| it.path.clone()));
            } else if it.source == Source::Tree {
                let changes =
                    WorkTree::new(repo, root)?.store(&tree, std::slice::from_ref(&lock_file))?;
                let written = repo
                    .objects()
                    .edit_tree(&tree, changes.iter().map(Change::to_edit))?;
                tree = self.contents.without_private_patches(written.clone())?;
                undone.extend((tree != written).then(|| lock_file.clone()));
            }
        }
        let written = changed.iter().map(|it| it.path.clone());
        self.contents.record.written_by_tests.extend(written);
        self.contents.record.tree = tree;
        self.contents.accept(touched);
        self.restore(&undone)?;
        Ok(rewritten)
    }

    /// Undoes all that anyone has written since we last looked.
    pub fn discard_changes(&mut self) -> Result<()> {
        let tree = self.tree().clone();
        let written_by_tests = self.contents.record.written_by_tests.clone();
        self.undo_writes(UNIX_EPOCH)?;
        self.contents.record.written_by_tests = written_by_tests;
        self.put(&tree)
    }

    fn restore(&mut self, paths: &[RepoPath]) -> Result<()> {
        if !paths.is_empty() {
            self.contents.restore(paths)?;
            self.touch(&self.build_scripts);
        }
        Ok(())
    }

    /// Puts `.git` right and returns the call's folder, which has the prompt and these notes.
    pub fn open_call(&mut self, prompt: &str, notes: Option<&Path>) -> Result<PathBuf> {
        self.dependencies.stop_storing();
        let is_at_head = self
            .git
            .as_ref()
            .is_some_and(|(commit, _)| *commit == self.head().commit);
        if !is_at_head || !self.is_git_untouched() {
            self.write_git(&self.head())?;
        }
        fs_err::create_dir_all(self.slot.checks_folder())?;
        let path = self.project().workspace.join(CALL_FOLDER);
        self.contents.make_room(&path)?;
        call_folder::open(&path.under(self.root()), prompt, notes)?;
        Ok(path.under(self.root()))
    }

    /// Saves the agent's notes, if a call is open, and removes its folder.
    pub fn close_call(&self, notes: Option<&Path>) -> Result<()> {
        let path = self.project().workspace.join(CALL_FOLDER);
        if let Some(notes) = notes {
            call_folder::save_notes(&path.under(self.root()), notes)?;
        }
        self.contents.make_room(&path)
    }

    /// The attempt that the files would make. Nothing changes.
    pub fn look(&self, bounds: &Bounds) -> Result<Taken> {
        self.examine(&self.contents.touched()?, bounds)
    }

    fn examine(&self, touched: &[Touched], bounds: &Bounds) -> Result<Taken> {
        let mut staged = BTreeMap::new();
        if !self.is_git_untouched() {
            staged = private::staged(self.repo(), self.root());
        }
        attempt::examine(&self.contents, touched, &staged, bounds)
    }

    /// Makes an attempt of the files. Afterwards the checkout holds that, and ignored files.
    pub fn take(&mut self, bounds: &Bounds) -> Result<Taken> {
        let touched = self.contents.touched()?;
        let taken = self.examine(&touched, bounds)?;
        self.contents.accept(touched);
        self.contents.adopt(&taken.tree)?;
        self.restore(&taken.to_restore)?;
        Ok(taken)
    }

    /// The files that an agent has left outside git, which a fresh checkout lacks.
    pub fn ignored_files(&self) -> Result<Vec<RepoPath>> {
        let source_of = self.contents.sources()?;
        let mut found = Vec::from_iter(self.contents.record.stamps.keys().cloned());
        found.retain(|it| {
            source_of(it) == Source::Nowhere
                && !self.contents.record.written_by_tests.contains(it)
                && it.under(self.root()).is_file()
        });
        Ok(found)
    }

    /// Makes this commit the checkpoint. The ignored files that are here now outlast any rollback.
    pub fn keep(&mut self, commit: &CommitId) -> Result<()> {
        self.contents.record.head.commit = commit.clone();
        self.put(&self.repo().tree_of(commit)?)?;
        self.contents.record.since_checkpoint.clear();
        self.save(false)
    }

    /// Goes back to the checkpoint, and leaves nothing of the attempt but build output.
    pub fn roll_back(&mut self) -> Result<()> {
        let written = std::mem::take(&mut self.contents.record.since_checkpoint);
        let source_of = self.contents.sources()?;
        let outside_git = Vec::from_iter(
            written
                .into_iter()
                .filter(|it| source_of(it) != Source::Tree),
        );
        drop(source_of);
        self.restore(&outside_git)?;
        self.put(&self.repo().tree_of(&self.head().commit)?)
    }

    /// Leaves the checkout, with this tree in it, to any person who visits it.
    pub fn leave(&mut self, tree: &TreeId) -> Result<()> {
        self.close_call(None)?;
        self.discard_changes()?;
        self.put(tree)?;
        self.write_git(&self.head())?;
        self.save(true)
    }

    /// Stores what we know of the files now, which are no longer a person's edits.
    pub fn note_taken(&mut self) -> Result<()> {
        self.save(false)
    }
}

/// `None` if the checkout was never finished, or git has since pruned what it was made from.
fn load(repo: &Repo, slot: &Slot) -> Option<Saved> {
    let saved: Saved = files::read_json(&slot.record_file())?;
    let (_, root, record) = &saved;
    (root.is_dir() && repo.entries(&record.tree).is_ok()).then_some(saved)
}
