//! The tracked files of a checkout. A *snapshot* turns them into a git tree, and a *switch* turns a
//! git tree into them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::displaced::displace_with_notice;
use super::scan::{Admit, TrackedFile, Untracked, scan};
use super::switch::Switch;
use crate::git::{Repo, submodules};
use crate::model::change::{Change, Entry};
use crate::model::id::{BlobId, CommitId, TreeId};
use crate::model::path::RepoPath;
use crate::util::{files, permissions};

pub struct TrackedFiles {
    repo: Repo,
    /// What the work tree held at the last snapshot or switch.
    tree: TreeId,
    files: BTreeMap<RepoPath, TrackedFile>,
    /// Tracked files that are missing on purpose, as in a sparse checkout.
    absent: BTreeSet<RepoPath>,
    /// The unusual modes that the first snapshot found. A switch gives them back.
    first_modes: BTreeMap<RepoPath, u32>,
    has_scanned: bool,
    /// The root of the checkout from which missing submodules are borrowed.
    lender: Option<PathBuf>,
}

impl TrackedFiles {
    /// `tree` says which files count as tracked. The first snapshot finds how they differ from it.
    pub fn open(repo: &Repo, tree: &TreeId) -> Result<TrackedFiles> {
        let mut files = BTreeMap::new();
        for (path, entry) in repo.entries(tree)? {
            files.insert(path, TrackedFile::new(entry));
        }
        // Git's own stamps spare the first snapshot from reading every file.
        for cached in repo.index().cached_files() {
            if let Some(file) = files.get_mut(&cached.path)
                && file.entry.blob() == Some(&cached.blob)
            {
                file.stamp = Some(cached.stamp);
            }
        }
        Ok(TrackedFiles {
            repo: repo.clone(),
            tree: tree.clone(),
            files,
            absent: BTreeSet::new(),
            first_modes: BTreeMap::new(),
            has_scanned: false,
            lender: None,
        })
    }

    pub fn tree(&self) -> &TreeId {
        &self.tree
    }

    /// Counts every file in the index as tracked, even one that git would ignore.
    pub fn track_staged(&mut self) -> Result<()> {
        for (path, _) in self.repo.index().paths()? {
            if self.files.contains_key(&path) {
                continue;
            }
            // No real content has the empty id, so the next snapshot sees a change.
            let placeholder = if self.repo.path(&path).is_dir() {
                Entry::Submodule(CommitId::default())
            } else {
                Entry::File(BlobId::default())
            };
            self.files.insert(path, TrackedFile::new(placeholder));
        }
        Ok(())
    }

    /// Stores the work tree as the new `tree()`, and returns what that leaves out.
    pub fn snapshot(&mut self, excluded: &[RepoPath], admit: Admit) -> Result<Vec<Untracked>> {
        let scanned = scan(
            &self.repo,
            &mut self.files,
            &mut self.absent,
            excluded,
            admit,
        )?;
        self.tree = self.repo.objects().edit_tree(&self.tree, scanned.edits)?;
        if !std::mem::replace(&mut self.has_scanned, true) {
            self.first_modes.extend(scanned.unusual_modes);
        }
        Ok(scanned.untracked)
    }

    /// From now on, snapshots take these files to be as they are committed.
    pub fn hide(&mut self, paths: &BTreeSet<RepoPath>) {
        for (path, file) in &mut self.files {
            file.is_hidden = paths.contains(path);
        }
    }

    /// From now on, these files are neither missed nor written, unless someone else writes them.
    pub fn mark_absent(&mut self, paths: impl IntoIterator<Item = RepoPath>) {
        self.absent.extend(paths);
    }

    pub fn absent(&self) -> &BTreeSet<RepoPath> {
        &self.absent
    }

    /// Makes the work tree hold `tree`. Only the files that differ from the last snapshot are
    /// touched, and whatever that snapshot lacks is displaced, never overwritten.
    pub fn switch(&mut self, tree: &TreeId) -> Result<()> {
        let changes = self.repo.diff(&self.tree, tree).changes()?;
        // These say how the other files are written, so they go first.
        let attributes = changes
            .iter()
            .filter(|it| it.path.file_name() == ".gitattributes");
        let halfway = self
            .repo
            .objects()
            .edit_tree(&self.tree, attributes.map(Change::to_edit))?;
        self.apply_changes_up_to(&halfway)?;
        self.apply_changes_up_to(tree)
    }

    fn apply_changes_up_to(&mut self, tree: &TreeId) -> Result<()> {
        let mut changes = self.repo.diff(&self.tree, tree).changes()?;
        let is_absent = |change: &mut Change| {
            self.absent.contains(&change.path) && !files::exists(&self.repo.path(&change.path))
        };
        for change in Vec::from_iter(changes.extract_if(.., is_absent)) {
            self.note(&change);
        }
        if !changes.is_empty() {
            let repo = self.repo.clone();
            let switch = Switch::prepare(&repo, &changes)?;
            // A file may have to go before a folder can take its name.
            changes.sort_by_key(|change| !change.is_removal());
            for change in &changes {
                self.apply(&switch, change)?;
            }
        }
        self.tree = tree.clone();
        Ok(())
    }

    fn apply(&mut self, switch: &Switch, change: &Change) -> Result<()> {
        let path = &change.path;
        let known = self.files.get(path).and_then(|file| file.stamp);
        match &change.after {
            None => switch.remove(change, known)?,
            Some(Entry::Submodule(commit)) => {
                switch.remove(change, known)?;
                self.check_out_submodule(path, commit)?;
            }
            Some(_) => switch.install(change, known, self.mode_to_keep(path))?,
        }
        self.note(change);
        Ok(())
    }

    fn note(&mut self, change: &Change) {
        match change.after.clone() {
            Some(entry) => self
                .files
                .insert(change.path.clone(), TrackedFile::new(entry)),
            None => self.files.remove(&change.path),
        };
    }

    fn mode_to_keep(&self, path: &RepoPath) -> Option<u32> {
        if self.has_scanned {
            return self.first_modes.get(path).copied();
        }
        let metadata = self.repo.path(path).symlink_metadata().ok()?;
        metadata.is_file().then(|| permissions::mode_of(&metadata))
    }

    pub fn links(&self) -> impl Iterator<Item = &RepoPath> {
        let links = self
            .files
            .iter()
            .filter(|(_, file)| matches!(file.entry, Entry::Link(_)));
        links.map(|(path, _)| path)
    }

    fn submodules(&self) -> impl Iterator<Item = (&RepoPath, &CommitId)> {
        self.files
            .iter()
            .filter_map(|(path, file)| match &file.entry {
                Entry::Submodule(commit) => Some((path, commit)),
                _ => None,
            })
    }

    fn check_out_submodule(&self, path: &RepoPath, commit: &CommitId) -> Result<()> {
        let lender = self.lender.as_ref().map(|root| path.under(root));
        submodules::check_out(&self.repo.path(path), commit, lender.as_deref())
    }

    /// From now on, a submodule that is not checked out is borrowed from the checkout at `lender`.
    pub fn borrow_submodules_from(&mut self, lender: &Path) -> Result<()> {
        self.lender = Some(lender.to_owned());
        for (path, commit) in self.submodules() {
            if submodules::head(&self.repo.path(path)).is_none() && !self.absent.contains(path) {
                self.check_out_submodule(path, commit)?;
            }
        }
        Ok(())
    }

    /// The edited files inside submodules, which no snapshot sees.
    pub fn submodule_edits(&self) -> Vec<RepoPath> {
        let mut edits = Vec::new();
        for (submodule, _) in self.submodules() {
            let inside = submodules::edited_files(&self.repo.path(submodule));
            edits.extend(inside.iter().map(|path| submodule.join(path)));
        }
        edits
    }

    pub fn undo_submodule_edit(&self, path: &RepoPath) -> Result<()> {
        if files::exists(&self.repo.path(path)) {
            let subject = format!("the edited `{path}` of a submodule");
            displace_with_notice(&self.repo, path, &subject)?;
        }
        for (submodule, _) in self.submodules() {
            if let Some(inside) = path.strip_prefix(submodule) {
                submodules::restore_file(&self.repo.path(submodule), &inside)?;
            }
        }
        Ok(())
    }
}
