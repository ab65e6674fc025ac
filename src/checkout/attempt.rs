//! Works out the attempt from what an agent has left in a checkout.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::contents::{Contents, Source, Touched};
use super::ignores::Ignores;
use super::leaks::Leaks;
use crate::git::{WorkTree, private};
use crate::model::byproducts;
use crate::model::change::{Change, Edit, Entry};
use crate::model::id::TreeId;
use crate::model::path::RepoPath;
use crate::model::reason::{Kind, Reason};
use crate::util::{files, text};

/// Is given a path with its text before and now, and says what rule that change breaks.
pub type Rule<'a> = &'a dyn Fn(&RepoPath, Option<&str>, Option<&str>) -> Option<Reason>;

/// What the caller knows of the task.
pub struct Bounds<'a> {
    pub leaks: &'a Leaks,
    /// The rules on the diff do not see files outside git, so this is asked about those.
    pub outside_git: Rule<'a>,
    /// Whether a change would break a rule on paths or sizes.
    pub is_costly: &'a dyn Fn(&Change) -> bool,
}

#[derive(Default)]
pub struct Taken {
    pub tree: TreeId,
    /// The rules that were broken outside that tree.
    pub violations: Vec<Reason>,
    /// What else is no part of it, in words for the user.
    pub notices: Vec<String>,
    /// What has to be restored for the checkout to hold that tree.
    pub(super) to_restore: Vec<RepoPath>,
}

impl Taken {
    /// In words, all that was changed and is no part of the tree.
    pub fn left_out(&self) -> impl Iterator<Item = &String> {
        self.violations
            .iter()
            .map(|it| &it.message)
            .chain(&self.notices)
    }
}

struct Examination<'a> {
    contents: &'a Contents,
    bounds: &'a Bounds<'a>,
    staged: &'a BTreeMap<RepoPath, Entry>,
    taken: Taken,
}

/// This changes no file. `staged` is the checkout's index, if the agent has written that.
pub(super) fn examine(
    contents: &Contents,
    touched: &[Touched],
    staged: &BTreeMap<RepoPath, Entry>,
    bounds: &Bounds,
) -> Result<Taken> {
    let mut it = Examination {
        contents,
        bounds,
        staged,
        taken: Taken::default(),
    };
    let new_files = it.new_files(touched)?;
    let mut edits = it.edits(touched, &new_files)?;
    edits.extend(it.staged_modes(&edits)?);
    let moved = it.moved_submodules();

    let mut others = Vec::from_iter(touched);
    others.retain(|other| {
        other.source != Source::Tree
            && !new_files.contains(&other.path)
            && !moved.iter().any(|(folder, _)| other.path.is_within(folder))
    });
    it.look_outside_git(&contents.changed(&others)?);
    let objects = contents.repo.objects();
    let tree = objects.edit_tree(&contents.record.tree, edits.into_iter().chain(moved))?;
    it.taken.tree = contents.without_private_patches(tree.clone())?;
    if it.taken.tree != tree {
        it.taken.to_restore.push(contents.lock_file());
    }
    Ok(it.taken)
}

impl Examination<'_> {
    /// An earlier attempt's ignored file counts too, once it is staged or no longer ignored.
    fn new_files(&mut self, touched: &[Touched]) -> Result<BTreeSet<RepoPath>> {
        let Contents {
            repo,
            root,
            record,
            project,
            ..
        } = self.contents;
        let fresh = touched.iter().filter(|it| it.source == Source::Nowhere);
        let mut paths = BTreeSet::from_iter(fresh.map(|it| it.path.clone()));
        if !self.staged.is_empty() || touched.iter().any(|it| it.path.file_name() == ".gitignore") {
            let source_of = self.contents.sources()?;
            let known = record.stamps.keys();
            paths.extend(known.filter(|it| source_of(it) == Source::Nowhere).cloned());
        }
        let mut ignores = Ignores::new(repo, root);
        let holds_copies = |folder: &RepoPath| {
            let next = record
                .copies
                .range(folder.lower_bound_of_contents()..)
                .next();
            next.is_some_and(|(path, _)| path.is_within(folder))
        };
        paths.retain(|path| {
            let file = path.under(root);
            let is_candidate = (!ignores.ignores(path) || self.staged.contains_key(path))
                && (file.is_file() || file.is_symlink())
                && *path != project.workspace.join("Cargo.lock")
                && !holds_copies(path)
                && !byproducts::is_pending_result(path);
            let leak = || self.bounds.leaks.in_new_file(repo, &record.tree, &file);
            let leak = is_candidate.then(leak).flatten();
            let notice = leak
                .as_ref()
                .map(|leak| format!("`{path}` {leak}, so it is not committed"));
            self.taken.notices.extend(notice);
            is_candidate && leak.is_none()
        });
        Ok(paths)
    }

    fn edits(&mut self, touched: &[Touched], new_files: &BTreeSet<RepoPath>) -> Result<Vec<Edit>> {
        let Contents {
            repo, root, record, ..
        } = self.contents;
        let mut edits = Vec::new();
        let mut to_store = Vec::from_iter(new_files.iter().cloned());
        for it in touched.iter().filter(|it| it.source == Source::Tree) {
            let (path, file) = (&it.path, it.path.under(root));
            if !file.is_file() && !file.is_symlink() || !it.is_file() {
                edits.push((path.clone(), None));
            } else if let Some(leak) = self.bounds.leaks.in_file(repo, &record.tree, &file) {
                // Even an attempt that is rolled back is committed, so this edit cannot stay in it.
                let message = format!("`{path}` {leak}; read it from the environment instead");
                self.refuse(path, Reason::new(Kind::Secret, message));
            } else {
                to_store.push(path.clone());
            }
        }
        for change in WorkTree::new(repo, root)?.store(&record.tree, &to_store)? {
            // An agent that runs the tests leaves what they write, and must not lose its attempt over that.
            if record.written_by_tests.contains(&change.path) && (self.bounds.is_costly)(&change) {
                self.taken.to_restore.push(change.path);
            } else {
                edits.push(change.to_edit());
            }
        }
        Ok(edits)
    }

    /// `git update-index --chmod` changes a mode in the index alone.
    fn staged_modes(&mut self, edits: &[Edit]) -> Result<Vec<Edit>> {
        let before = self.contents.repo.files(&self.contents.record.tree)?;
        let edited = BTreeMap::from_iter(edits.iter().map(|(path, entry)| (path, entry)));
        let is_executable = |entry: &Entry| matches!(entry, Entry::Executable(_));
        let mut modes = Vec::new();
        for (path, staged) in self.staged {
            let old = before.entry(path);
            if is_executable(staged) == old.as_ref().is_some_and(is_executable) {
                continue;
            }
            let entry = match (edited.get(path).map_or(old, |&it| it.clone()), staged) {
                (Some(Entry::File(blob)), Entry::Executable(_)) => Entry::Executable(blob),
                (Some(Entry::Executable(blob)), Entry::File(_)) => Entry::File(blob),
                _ => continue,
            };
            modes.push((path.clone(), Some(entry)));
            self.taken.to_restore.push(path.clone());
        }
        Ok(modes)
    }

    /// Only a commit that the user's submodule has can be checked out elsewhere.
    fn moved_submodules(&self) -> Vec<Edit> {
        let Contents {
            repo,
            root,
            record,
            submodules,
            ..
        } = self.contents;
        let mut moved = Vec::new();
        for it in submodules {
            if let Some(head) = private::head(&it.folder.under(root))
                && head != it.commit
                && it.repo.tree_of(&head).is_ok()
                && repo
                    .files(&record.tree)
                    .is_ok_and(|files| files.entry(&it.folder).is_some())
            {
                moved.push((it.folder.clone(), Some(Entry::Submodule(head))));
            }
        }
        moved
    }

    fn look_outside_git(&mut self, changed: &[&Touched]) {
        let mut undone = Vec::new();
        for it in changed {
            let path = &it.path;
            let is_agents = !self.contents.record.written_by_tests.contains(path)
                && !byproducts::is_pending_result(path)
                && path.file_name() != "Cargo.lock"
                && (it.is_file() || it.source != Source::Nowhere);
            if let Source::Submodule(_) = it.source
                && is_agents
            {
                let message = format!(
                    "`{path}` is inside a submodule, where an edit cannot be committed with the \
                     rest; work around it here"
                );
                self.refuse(path, Reason::new(Kind::Submodule, message));
            } else if is_agents && let Some(reason) = self.broken_rule(it) {
                self.refuse(path, reason);
            } else if it.source != Source::Nowhere {
                undone.extend(is_agents.then_some(path));
                self.taken.to_restore.push(path.clone());
            }
        }
        if !undone.is_empty() {
            self.taken.notices.push(format!(
                "the change to {} is undone: that is only a copy of what is kept out of git",
                text::listing(undone)
            ));
        }
    }

    /// A protected link protects the file that it leads to.
    fn broken_rule(&self, it: &Touched) -> Option<Reason> {
        const LONGEST_SETTINGS: u64 = 64 << 10;
        let Contents {
            root,
            project,
            record,
            ..
        } = self.contents;
        let file = it.path.under(root);
        let read = |root| files::read_end(&it.path.under(root), LONGEST_SETTINGS);
        let before = read(&project.source).filter(|_| it.source == Source::User);
        let mut names = vec![&it.path];
        if it.source == Source::User {
            let is_link_to_it = |link: &&RepoPath| {
                let link = link.under(root);
                link.is_symlink() && dunce::canonicalize(link).is_ok_and(|it| it == file)
            };
            names.extend(record.stamps.keys().filter(is_link_to_it));
        }
        let after = read(root);
        names
            .into_iter()
            .find_map(|name| (self.bounds.outside_git)(name, before.as_deref(), after.as_deref()))
    }

    fn refuse(&mut self, path: &RepoPath, reason: Reason) {
        self.taken.violations.push(reason.with_path(path));
        self.taken.to_restore.push(path.clone());
    }
}
