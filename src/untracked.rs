//! The files outside git: the user's are guarded, and the agent's are out of sight while we judge.
//!
//! All of this is kept on disk, so that it can be put right after a crash.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::files::{self, Stamp};
use crate::git::{Checkout, Loose, Repo};
use crate::paths::{self, Globs};
use crate::reason::{Kind, Reason};

/// An ignored folder with more entries than this is neither watched nor copied, unless it is protected.
const LARGEST_FOLDER: usize = 1_000;
const LARGEST_COPY: u64 = 8 << 20;
const ALL_COPIES: u64 = 64 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Untracked {
    /// The untracked files that the user had.
    files: BTreeMap<String, UserFile>,
    /// The user's nested repositories and large ignored folders.
    folders: BTreeSet<String>,
    /// What the run left outside git.
    leftovers: BTreeMap<String, Stamp>,
    /// The leftovers that a rollback exposed. They stay out of snapshots until they are written again.
    held_back: BTreeSet<String>,
    submodule_edits: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct UserFile {
    stamp: Option<Stamp>,
    copy: Option<usize>,
}

fn ledger(repo: &Repo) -> PathBuf {
    repo.private().join("untracked.json")
}

fn copies(repo: &Repo) -> PathBuf {
    repo.private().join("copies")
}

fn aside(repo: &Repo) -> PathBuf {
    repo.private().join("aside")
}

impl Untracked {
    /// What the last run in this checkout knew.
    pub fn load(repo: &Repo) -> Untracked {
        files::read_json(&ledger(repo)).unwrap_or_default()
    }

    /// Takes what the last snapshot left out as the user's, but for the leftovers that `earlier` knows.
    pub fn survey(checkout: &Checkout, protected: &Globs, earlier: Untracked) -> Result<Untracked> {
        let repo = &checkout.repo;
        let mut found = Untracked {
            submodule_edits: checkout.submodule_edits().into_iter().collect(),
            ..Untracked::default()
        };
        let mut names = Vec::new();
        for loose in &checkout.loose {
            let limit = if protected.matches(&format!("{}/*", loose.path)) {
                usize::MAX
            } else {
                LARGEST_FOLDER
            };
            match list(repo, loose, limit) {
                Some(inside) if !earlier.is_leftover(repo, &loose.path) => names.extend(inside),
                None if !earlier.is_leftover(repo, &loose.path) => {
                    drop(found.folders.insert(loose.path.clone()))
                }
                _ => {}
            }
        }
        names.retain(|path| !earlier.is_leftover(repo, path));
        names.sort_by_cached_key(|path| (!protected.matches(path), path.matches('/').count()));
        earlier.release(repo)?;
        (found.leftovers, found.held_back) = (earlier.leftovers, earlier.held_back);

        // Until the new copies are whole, no ledger may point at them.
        files::write_json(&ledger(repo), &found)?;
        let (mut room, began) = (ALL_COPIES, SystemTime::now());
        for (number, path) in names.into_iter().enumerate() {
            let Some(stamp) = Stamp::read(&repo.path(&path)) else {
                continue;
            };
            let fits = stamp.size <= room.min(LARGEST_COPY) || protected.matches(&path);
            let copied = fits
                && files::copy(&repo.path(&path), &copies(repo).join(number.to_string())).is_ok();
            room = room.saturating_sub(if copied { stamp.size } else { 0 });
            let stamp = Some(stamp).filter(|stamp| !copied || stamp.settled_by(began));
            found.files.insert(
                path,
                UserFile {
                    stamp,
                    copy: copied.then_some(number),
                },
            );
        }
        files::write_json(&ledger(repo), &found)?;
        Ok(found)
    }

    /// Whether a new file may enter a snapshot.
    pub fn admits(&self, repo: &Repo, path: &str) -> bool {
        let is_held_back = paths::ancestors(path).any(|part| self.held_back.contains(part))
            && self.is_leftover(repo, path);
        !self.is_users(path) && !is_held_back
    }

    pub fn is_users(&self, path: &str) -> bool {
        self.files.contains_key(path)
            || paths::ancestors(path).any(|folder| self.folders.contains(folder))
    }

    /// Whether this is a file of the user's, or a folder with one inside.
    pub fn holds_users_files(&self, path: &str) -> bool {
        let prefix = format!("{path}/");
        let inside = |next: Option<&String>| next.is_some_and(|next| next.starts_with(&prefix));
        self.is_users(path)
            || inside(
                self.files
                    .range(prefix.clone()..)
                    .next()
                    .map(|(next, _)| next),
            )
            || inside(self.folders.range(prefix.clone()..).next())
    }

    pub fn is_leftover(&self, repo: &Repo, path: &str) -> bool {
        paths::ancestors(path).any(|part| {
            let Some(then) = self.leftovers.get(part) else {
                return false;
            };
            let now = Stamp::read(&repo.path(path));
            now.is_some_and(|now| {
                if part == path {
                    now.modified == then.modified
                } else {
                    now.modified <= then.changed
                }
            })
        })
    }

    /// Whatever the last snapshot left out that is not the user's.
    pub fn strays(&self, checkout: &Checkout) -> Vec<String> {
        let mut strays = Vec::new();
        for loose in checkout
            .loose
            .iter()
            .filter(|loose| !self.is_users(&loose.path))
        {
            if self.holds_users_files(&loose.path) {
                strays.extend(
                    list(&checkout.repo, loose, usize::MAX)
                        .into_iter()
                        .flatten()
                        .filter(|path| !self.is_users(path)),
                );
            } else {
                strays.push(loose.path.clone());
            }
        }
        strays
    }

    /// Remembers the strays, before a rollback or a stop can make them look like something else.
    pub fn note_leftovers(&mut self, checkout: &Checkout, exposed: bool) -> Result<()> {
        let stamp = |path: String| {
            let stamp = Stamp::read(&checkout.repo.path(&path))?;
            Some((
                path,
                Stamp {
                    changed: files::timestamp(SystemTime::now()),
                    ..stamp
                },
            ))
        };
        let leftovers: BTreeMap<_, _> = self
            .strays(checkout)
            .into_iter()
            .filter_map(stamp)
            .collect();
        if !(leftovers.is_empty() && self.leftovers.is_empty()) {
            self.held_back
                .extend(leftovers.keys().filter(|_| exposed).cloned());
            self.leftovers = leftovers;
            files::write_json(&ledger(&checkout.repo), self)?;
        }
        Ok(())
    }

    /// Undoes what a call must not do outside git, and says which rules that broke and which files came back.
    pub fn enforce(
        &mut self,
        checkout: &mut Checkout,
        protected: &Globs,
    ) -> Result<(Vec<Reason>, Vec<String>)> {
        let repo = &checkout.repo.clone();
        let (mut violations, mut restored) = (Vec::new(), Vec::new());
        let touched = |path: &str| {
            Reason::new(
                Kind::Protect,
                format!("`{path}` is protected, though git does not track it; leave it alone"),
            )
            .at(path)
        };
        for (path, file) in self
            .files
            .iter_mut()
            .filter(|(path, file)| file.differs(repo, path))
        {
            let (full, is_protected) = (repo.path(path), protected.matches(path));
            violations.extend(is_protected.then(|| touched(path)));
            match file.copy {
                Some(number) if is_protected || !files::exists(&full) => {
                    if files::exists(&full) {
                        checkout.displace(path)?;
                    }
                    put_back(repo, number, &full)?;
                    restored.push(path.clone());
                }
                Some(_) => {}
                None => file.stamp = Stamp::read(&full),
            }
        }
        for path in self.strays(checkout) {
            if (protected.matches(&path) || protected.matches(&format!("{path}/*")))
                && !self.is_leftover(repo, &path)
            {
                checkout.displace(&path)?;
                checkout.loose.retain(|loose| loose.path != path);
                violations.push(touched(&path));
            }
        }
        for path in checkout
            .submodule_edits()
            .iter()
            .filter(|path| !self.submodule_edits.contains(*path))
        {
            checkout.undo_submodule_edit(path)?;
            let message = format!(
                "`{path}` is inside a submodule, where an edit cannot be committed with the rest; work around it here"
            );
            violations.push(Reason::new(Kind::Submodule, message).at(path));
        }
        Ok((violations, restored))
    }

    /// Leaves only what a fresh clone and the user's own files would give. `reveal` undoes it.
    pub fn hide(&self, checkout: &Checkout) -> Result<Vec<String>> {
        let repo = checkout.repo.clone();
        let edited = self
            .files
            .iter()
            .filter(|(path, file)| file.copy.is_some() && file.differs(&repo, path));
        let mut hidden = self.strays(checkout);
        hidden.extend(edited.map(|(path, _)| path.clone()));
        hidden.retain(|path| files::exists(&repo.path(path)));
        if !hidden.is_empty() {
            files::write_json(&aside(&repo).join("paths.json"), &hidden)?;
        }
        for (number, path) in hidden.iter().enumerate() {
            files::relocate(&repo.path(path), &aside(&repo).join(number.to_string()))?;
            if let Some(copy) = self.files.get(path).and_then(|file| file.copy) {
                put_back(&repo, copy, &repo.path(path))?;
            }
        }
        Ok(hidden)
    }

    /// The copies may hold secrets, so they go as soon as nothing runs, but for those of changed files.
    pub fn release(&self, repo: &Repo) -> Result<()> {
        for (path, file) in &self.files {
            if let Some(number) = file.copy.filter(|_| file.differs(repo, path)) {
                files::relocate(
                    &copies(repo).join(number.to_string()),
                    &repo.free_place_for(path),
                )?;
            }
        }
        files::remove(&copies(repo))
    }
}

/// In one step, since half a file would pass for an edit after a crash.
fn put_back(repo: &Repo, copy: usize, full: &Path) -> Result<()> {
    let partial = copies(repo).join("partial");
    files::remove(&partial)?;
    files::copy(&copies(repo).join(copy.to_string()), &partial)?;
    files::relocate(&partial, full)
}

/// Brings back what `hide` moved away.
pub fn reveal(checkout: &Checkout) -> Result<()> {
    let repo = &checkout.repo;
    let hidden: Vec<String> = files::read_json(&aside(repo).join("paths.json")).unwrap_or_default();
    let users = if hidden.is_empty() {
        BTreeMap::new()
    } else {
        Untracked::load(repo).files
    };
    for (number, path) in hidden.iter().enumerate() {
        let (kept, full) = (aside(repo).join(number.to_string()), repo.path(path));
        if !files::exists(&kept) {
            continue;
        }
        if same_content(&kept, &full) {
            files::remove(&full)?;
        } else if files::exists(&full) {
            let copy = users.get(path).and_then(|file| file.copy);
            match copy.is_some_and(|copy| same_content(&copies(repo).join(copy.to_string()), &full))
            {
                true => files::remove(&full)?,
                false => checkout.displace(path)?,
            }
            // Cargo may have built from the other version.
            files::touch(&kept);
        }
        files::relocate(&kept, &full)?;
    }
    files::remove(&aside(repo))
}

impl UserFile {
    fn differs(&self, repo: &Repo, path: &str) -> bool {
        let full = repo.path(path);
        match (Stamp::read(&full), self.copy) {
            (now, _) if now.is_some() && now == self.stamp => false,
            (now, None) => now != self.stamp,
            (_, Some(number)) => {
                let copy = copies(repo).join(number.to_string());
                files::exists(&copy) && !same_content(&copy, &full)
            }
        }
    }
}

fn same_content(one: &Path, other: &Path) -> bool {
    let (Ok(a), Ok(b)) = (fs::symlink_metadata(one), fs::symlink_metadata(other)) else {
        return false;
    };
    match (
        a.len() == b.len() && a.permissions() == b.permissions(),
        a.is_file() && b.is_file(),
    ) {
        (false, _) => false,
        (true, true) => {
            fs::read(one).is_ok_and(|content| fs::read(other).is_ok_and(|other| other == content))
        }
        (true, false) => fs::read_link(one)
            .is_ok_and(|target| fs::read_link(other).is_ok_and(|other| other == target)),
    }
}

/// The files in a loose entry, or `None` for a repository or a folder with more than `limit` entries.
pub fn list(repo: &Repo, loose: &Loose, limit: usize) -> Option<Vec<String>> {
    if !loose.is_folder {
        return Some(vec![loose.path.clone()]);
    }
    let (mut found, mut folders) = (Vec::new(), vec![loose.path.clone()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(repo.path(&folder)).ok()?.flatten() {
            let path = format!(
                "{folder}/{}",
                paths::from_bytes(entry.file_name().as_encoded_bytes())
            );
            if entry.file_name() == ".git" || found.len() + folders.len() > limit {
                return None;
            }
            if entry.file_type().ok()?.is_dir() {
                folders.push(path)
            } else {
                found.push(path)
            }
        }
    }
    Some(found)
}
