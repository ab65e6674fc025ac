//! What a checkout holds. We note a stamp for every file that we write or have read, so whatever has
//! another stamp was written by someone else, whatever they did to its times or to git's index.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::call_folder::CALL_FOLDER;
use super::ignores::Ignores;
use super::project::Project;
use super::{outside, walk};
use crate::git::Head;
use crate::git::{Repo, WorkTree};
use crate::model::change::{Change, Entry};
use crate::model::id::{CommitId, TreeId};
use crate::model::path::RepoPath;
use crate::util::files;
use crate::util::stamp::Stamp;

/// The part that is stored between commands. A new field needs a default, or the checkout is made anew.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    /// The checkpoint. For the tests, HEAD goes to a commit on top of that.
    pub head: Head,
    pub tree: TreeId,
    /// `None` if an edit might not change the stamp, so that the file has to be read again.
    pub stamps: BTreeMap<RepoPath, Option<Stamp>>,
    /// The copies of the user's files, each with the stamp of its original.
    pub copies: BTreeMap<RepoPath, Option<Stamp>>,
    /// The files outside git that were written since the checkpoint.
    pub since_checkpoint: BTreeSet<RepoPath>,
    /// What `setup` and `reset` wrote outside git. Like build output, it is not watched or rolled back.
    pub set_up: BTreeSet<RepoPath>,
    /// Every path that a build or a test has been seen to write.
    pub written_by_tests: BTreeSet<RepoPath>,
    /// Whether the last invocation left the files in good order, so that any edit is a person's.
    pub is_at_rest: bool,
}

/// What a later command needs to take a checkout up again: its project, its root and its record.
pub type Saved = (Project, PathBuf, Record);

pub struct Contents {
    pub repo: Repo,
    pub project: Project,
    pub root: PathBuf,
    pub record: Record,
    /// Each comes after the one that holds it.
    pub submodules: Vec<Submodule>,
}

/// One that the user has checked out. The others stay empty here too.
pub struct Submodule {
    pub folder: RepoPath,
    pub repo: Repo,
    pub commit: CommitId,
}

/// Where the right version of a path comes from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Tree,
    /// With its position in `submodules`.
    Submodule(usize),
    User,
    Nowhere,
}

/// A path whose stamp is not the one that we noted. It has none if it is gone.
pub struct Touched {
    pub path: RepoPath,
    pub stamp: Option<Stamp>,
    pub source: Source,
}

impl Touched {
    pub fn is_file(&self) -> bool {
        self.stamp.is_some_and(|it| it != Stamp::default())
    }
}

impl Contents {
    pub fn new(repo: &Repo, (project, root, record): Saved) -> Result<Contents> {
        Ok(Contents {
            submodules: submodules(repo, &record.tree, &RepoPath::root())?,
            repo: repo.clone(),
            project,
            root,
            record,
        })
    }

    pub fn lock_file(&self) -> RepoPath {
        self.project.workspace.join("Cargo.lock")
    }

    /// For a tree that cargo has made of the recorded one.
    pub fn without_private_patches(&self, tree: TreeId) -> Result<TreeId> {
        self.project
            .patches
            .undo(&self.repo, &self.lock_file(), &self.record.tree, tree)
    }

    pub fn sources(&self) -> Result<impl Fn(&RepoPath) -> Source> {
        let mut trees = vec![(
            Source::Tree,
            RepoPath::root(),
            self.repo.files(&self.record.tree)?,
        )];
        for (position, it) in self.submodules.iter().enumerate() {
            let tracked = it.repo.files(&it.commit)?;
            trees.push((Source::Submodule(position), it.folder.clone(), tracked));
        }
        Ok(move |path: &RepoPath| {
            if self.record.copies.contains_key(path) {
                return Source::User;
            }
            let tree = trees.iter().find(|(_, folder, tracked)| {
                let entry = path.strip_prefix(folder).and_then(|it| tracked.entry(&it));
                entry.is_some_and(|it| !it.is_submodule())
            });
            tree.map_or(Source::Nowhere, |(source, ..)| *source)
        })
    }

    /// The repository, the tree and the folder of a source's tracked files.
    fn tracked_by(&self, source: Source) -> Result<(&Repo, TreeId, RepoPath)> {
        let Source::Submodule(position) = source else {
            return Ok((&self.repo, self.record.tree.clone(), RepoPath::root()));
        };
        let Submodule {
            folder,
            repo,
            commit,
        } = &self.submodules[position];
        Ok((repo, repo.tree_of(commit)?, folder.clone()))
    }

    pub fn touched(&self) -> Result<Vec<Touched>> {
        let stamps = &self.record.stamps;
        let is_skipped = |folder: &RepoPath| {
            if folder.file_name() == ".git" {
                let above = folder.parent();
                return above.is_root() || self.submodules.iter().any(|it| it.folder == above);
            }
            let next = stamps.range(folder.lower_bound_of_contents()..).next();
            !next.is_some_and(|(path, _)| path.is_within(folder))
                && (self.project.target_folders.contains(folder)
                    || self.record.set_up.contains(folder)
                    || *folder == self.project.workspace.join(CALL_FOLDER)
                    || walk::is_target_folder(&folder.under(&self.root)))
        };
        let mut found = walk::list(&self.root, &is_skipped)?;
        let mut touched = Vec::new();
        for (path, noted) in stamps {
            let stamp = found.remove(path);
            if stamp.is_none() || stamp != *noted {
                touched.push((path.clone(), stamp));
            }
        }
        found.retain(|path, _| !self.record.set_up.contains(path));
        touched.extend(found.into_iter().map(|(path, stamp)| (path, Some(stamp))));
        let source_of = self.sources()?;
        let with_source = |(path, stamp)| Touched {
            source: source_of(&path),
            path,
            stamp,
        };
        Ok(touched.into_iter().map(with_source).collect())
    }

    /// Those that differ from their source in more than their times.
    pub fn changed<'t>(&self, touched: &[&'t Touched]) -> Result<Vec<&'t Touched>> {
        let mut changed = Vec::new();
        let mut to_read = BTreeMap::<Source, Vec<&Touched>>::new();
        for &it in touched {
            match it.source {
                Source::Tree | Source::Submodule(_) if it.is_file() => {
                    to_read.entry(it.source).or_default().push(it);
                }
                Source::User if self.is_like_original(&it.path) => {}
                _ => changed.push(it),
            }
        }
        for (source, mut suspects) in to_read {
            let (repo, tree, folder) = self.tracked_by(source)?;
            let inside = suspects
                .iter()
                .filter_map(|it| it.path.strip_prefix(&folder));
            let root = folder.under(&self.root);
            let changes = WorkTree::new(repo, &root)?.compare(&tree, &Vec::from_iter(inside))?;
            let differing = BTreeSet::from_iter(changes.iter().map(|it| folder.join(&it.path)));
            suspects.retain(|it| differing.contains(&it.path));
            changed.extend(suspects);
        }
        Ok(changed)
    }

    fn is_like_original(&self, path: &RepoPath) -> bool {
        let (copy, original) = (path.under(&self.root), path.under(&self.project.source));
        (copy.is_dir() && original.is_dir()) || files::have_same_content(&copy, &original)
    }

    /// Takes the files to be right as they are.
    pub fn accept(&mut self, touched: Vec<Touched>) {
        for Touched {
            path,
            stamp,
            source,
        } in touched
        {
            if source >= Source::User {
                self.record.since_checkpoint.insert(path.clone());
            }
            self.note(path, stamp);
        }
    }

    fn note(&mut self, path: RepoPath, stamp: Option<Stamp>) {
        match stamp {
            Some(stamp) => {
                let reliable = stamp.is_reliable_at(SystemTime::now()).then_some(stamp);
                self.record.stamps.insert(path, reliable)
            }
            None => self.record.stamps.remove(&path),
        };
    }

    /// Stops watching these paths, and the ignored folders that hold them.
    pub fn leave_to_setup(&mut self, paths: impl Iterator<Item = RepoPath>) -> Result<()> {
        let (tracked, mut ignores) = (
            self.repo.files(&self.record.tree)?,
            Ignores::new(&self.repo, &self.root),
        );
        let Record {
            stamps,
            since_checkpoint,
            set_up,
            ..
        } = &mut self.record;
        for path in paths {
            let above = path
                .parent()
                .ancestors()
                .take_while(|it| !tracked.has_folder(it));
            let outermost = above.filter(|it| ignores.ignores_folder(it)).last();
            let is_open_folder =
                is_real_folder(&path.under(&self.root)) && !ignores.ignores_folder(&path);
            match outermost {
                // An agent may put its work into an empty folder.
                None if is_open_folder => drop(stamps.insert(path, Some(Stamp::default()))),
                _ => drop(set_up.insert(outermost.unwrap_or(path))),
            }
        }
        let is_watched = |path: &RepoPath| !path.ancestors().any(|it| set_up.contains(&it));
        stamps.retain(|path, _| is_watched(path));
        since_checkpoint.retain(is_watched);
        Ok(())
    }

    /// Makes each path as its source has it, and removes those that have none.
    pub fn restore(&mut self, paths: &[RepoPath]) -> Result<()> {
        let mut by_source = BTreeMap::<Source, Vec<&RepoPath>>::new();
        let source_of = self.sources()?;
        for path in paths {
            let (full, source) = (path.under(&self.root), source_of(path));
            by_source.entry(source).or_default().push(path);
            if source == Source::Nowhere && self.obstacle_to(path).is_some() {
                continue;
            }
            // A folder that was empty once may hold other files now.
            let is_folder = is_real_folder(&full) && path.file_name() != ".git";
            if !is_folder || std::fs::remove_dir(full).is_ok() {
                self.make_room(path)?;
            }
        }
        drop(source_of);
        for (source, paths) in by_source {
            match source {
                Source::Tree | Source::Submodule(_) => self.write_tracked(source, &paths)?,
                Source::User => paths.iter().try_for_each(|path| self.write_copy(path))?,
                Source::Nowhere => {}
            }
        }
        for path in paths {
            let full = path.under(&self.root);
            let stamp = match is_real_folder(&full) {
                _ if self.obstacle_to(path).is_some() => None,
                true => files::children(&full).is_empty().then(Stamp::default),
                false => Stamp::read(&full),
            };
            self.note(path.clone(), stamp);
        }
        Ok(())
    }

    /// A file or a link in place of one of the folders above the path.
    pub fn obstacle_to(&self, path: &RepoPath) -> Option<PathBuf> {
        let above = path.parent().ancestors().map(|it| it.under(&self.root));
        above.filter(|it| it.is_symlink() || it.is_file()).last()
    }

    /// Removes what is at the path or in the way to it, and the folders left empty.
    pub fn make_room(&self, path: &RepoPath) -> Result<()> {
        files::remove(&self.obstacle_to(path).unwrap_or(path.under(&self.root)))?;
        let is_ours = |folder: &RepoPath| !self.record.copies.contains_key(folder);
        for folder in path.parent().ancestors().take_while(is_ours) {
            if std::fs::remove_dir(folder.under(&self.root)).is_err() {
                break;
            }
        }
        Ok(())
    }

    fn write_tracked(&self, source: Source, paths: &[&RepoPath]) -> Result<()> {
        let (repo, tree, folder) = self.tracked_by(source)?;
        let (tracked, root) = (repo.files(&tree)?, folder.under(&self.root));
        let inside = Vec::from_iter(paths.iter().filter_map(|it| it.strip_prefix(&folder)));
        let entries = inside
            .iter()
            .filter_map(|it| Some((it, tracked.entry(it)?)));
        fs_err::create_dir_all(&root)?;
        WorkTree::new(repo, &root)?.write(&Vec::from_iter(entries))
    }

    fn write_copy(&self, path: &RepoPath) -> Result<()> {
        let copy = path.under(&self.root);
        let is_linked = self.project.outside.linked.contains(path);
        if is_linked || !is_real_folder(&path.under(&self.project.source)) {
            files::remove(&copy)?;
        }
        if is_linked {
            files::create_parent(&copy)?;
            return Ok(files::link(&self.repo.path(path), &copy)?);
        }
        outside::copy(path, &self.project.source, &self.root)?;
        // Cargo may have built from another version, and goes by modification times.
        if self.record.stamps.contains_key(path) && !copy.is_symlink() {
            files::touch(&copy);
        }
        Ok(())
    }

    /// Goes from the recorded tree to this one. Only the files that differ are written.
    pub fn put(&mut self, tree: &TreeId) -> Result<()> {
        let changes = self.repo.changes(&self.record.tree, tree)?;
        self.record.tree = tree.clone();
        let (mut paths, mut gitlinks) = (Vec::new(), Vec::new());
        for change in changes {
            let is_absent = self.project.outside.absent.contains(&change.path)
                && !self.record.stamps.contains_key(&change.path);
            if change.is_addition() {
                self.record.copies.remove(&change.path);
            }
            if change
                .before
                .iter()
                .chain(&change.after)
                .any(Entry::is_submodule)
            {
                gitlinks.push(change.clone());
            }
            if !is_absent && !self.record.copies.contains_key(&change.path) {
                paths.push(change.path);
            }
        }
        if !gitlinks.is_empty() {
            self.submodules = submodules(&self.repo, tree, &RepoPath::root())?;
        }
        for change in &gitlinks {
            self.make_room(&change.path)?;
            self.record
                .stamps
                .retain(|path, _| !path.is_within(&change.path));
            for it in self
                .submodules
                .iter()
                .filter(|it| it.folder.is_within(&change.path))
            {
                let entries = it.repo.entries(&it.commit)?;
                paths.extend(entries.iter().map(|(path, _)| it.folder.join(path)));
            }
        }
        self.restore(&paths)?;
        for change in gitlinks
            .iter()
            .filter(|it| it.after.as_ref().is_some_and(Entry::is_submodule))
        {
            let folder = change.path.under(&self.root);
            if !folder.exists() && !self.project.outside.absent.contains(&change.path) {
                fs_err::create_dir_all(folder)?;
                self.note(change.path.clone(), Some(Stamp::default()));
            }
        }
        Ok(())
    }

    /// Takes `tree` to be what the files hold, except that a submodule which it moves is written anew.
    pub fn adopt(&mut self, tree: &TreeId) -> Result<()> {
        let mut changes = self.repo.changes(&self.record.tree, tree)?;
        changes.retain(|it| it.after.as_ref().is_some_and(Entry::is_submodule));
        self.record.tree = self
            .repo
            .objects()
            .edit_tree(tree, changes.iter().map(Change::to_undo))?;
        self.put(tree)
    }

    /// Brings the copies up to date with the user's files, and removes what `setup` has left.
    pub fn copy_users_files(&mut self) -> Result<()> {
        for path in std::mem::take(&mut self.record.set_up) {
            if !self.record.stamps.keys().any(|it| it.is_within(&path)) {
                self.record.copies.retain(|it, _| !it.is_within(&path));
                self.make_room(&path)?;
            }
        }
        let (outside, tracked) = (&self.project.outside, self.repo.files(&self.record.tree)?);
        let others = outside.copied.iter().chain(&outside.linked);
        let has_room = |path: &&RepoPath| {
            let is_in_use = |it: RepoPath| tracked.entry(&it).is_some();
            !path.ancestors().any(is_in_use) && !tracked.has_folder(path)
        };
        let mut copies = BTreeMap::new();
        for path in others.filter(has_room).chain(&outside.edited) {
            copies.insert(path.clone(), Stamp::read(&path.under(&self.project.source)));
        }
        drop(tracked);
        let old = std::mem::replace(&mut self.record.copies, copies);
        let new = &self.record.copies;
        let mut outdated = BTreeSet::from_iter(old.keys().chain(new.keys()).cloned());
        outdated.retain(|path| old.get(path) != new.get(path));
        self.restore(&Vec::from_iter(outdated))
    }
}

/// `repo` lies at `folder` in the user's checkout.
fn submodules(repo: &Repo, tree: &TreeId, folder: &RepoPath) -> Result<Vec<Submodule>> {
    let mut found = Vec::new();
    for (path, entry) in repo.entries(tree)? {
        if let Entry::Submodule(commit) = entry
            && repo.path(&path).join(".git").exists()
            && let Ok(inner) = Repo::open(&repo.path(&path))
        {
            // As with git, a commit that was never fetched leaves the submodule where it is.
            let commit = match inner.tree_of(&commit) {
                Ok(_) => commit,
                Err(_) => inner.refs().head()?.commit,
            };
            let folder = folder.join(path);
            let nested = submodules(&inner, &inner.tree_of(&commit)?, &folder)?;
            found.push(Submodule {
                folder,
                repo: inner,
                commit,
            });
            found.extend(nested);
        }
    }
    Ok(found)
}

fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.is_dir())
}
