//! A project's part of the cache folder, and the numbered slots in it. Each slot has room for one
//! checkout, and beside that a folder for what we know of it.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::Repo;
use crate::util::error::refuse;
use crate::util::files;
use crate::util::lock::Lock;

/// The children of a command that was just killed may still be writing.
const CHILDREN_PATIENCE: Duration = Duration::from_secs(15);

/// Beside a run's checkout, the folder for the checkouts of an agent's own `check`.
pub(super) const CHECKS_FOLDER: &str = "checks";
/// It names the git directory of the project that a part of the cache folder is for.
const PROJECT_FILE: &str = "project.json";
const TEARDOWN_NOTE: &str = "teardown.json";

/// For whom a checkout is kept between commands.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Owner {
    /// The runs on this branch.
    Run(String),
    /// `check`, `hook` and the like, in this checkout of the user's.
    Checks(PathBuf),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Cache {
    pub(super) folder: PathBuf,
    /// The names of two projects' folders may collide, and this tells their slots apart.
    pub(super) git_folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Label {
    git_folder: PathBuf,
    pub owner: Owner,
    folder: PathBuf,
    /// The user may have removed a folder that they chose, and made one of their own by that name.
    created: Option<SystemTime>,
    pub root: PathBuf,
}

/// It is ours alone until this is dropped. A checkout without an owner goes then.
pub(super) struct Slot {
    pub folder: PathBuf,
    pub own: PathBuf,
    pub label: Option<Label>,
    _lock: Lock,
}

impl Cache {
    /// It lies outside the repository, so that checkouts do not inherit cargo's settings twice.
    pub fn of(repo: &Repo) -> Cache {
        let usable = dirs::cache_dir().filter(|cache| {
            !cache.starts_with(repo.root())
                && std::fs::create_dir_all(cache.join("cargo-ralph")).is_ok()
        });
        let cache = usable.unwrap_or_else(std::env::temp_dir);
        let cache = dunce::canonicalize(&cache).unwrap_or(cache);
        // Later releases have to find these folders, so the hash (FNV-1a) must stay.
        let bytes = repo.git_folder().as_os_str().as_encoded_bytes().iter();
        let hash = bytes.fold(0x811c_9dc5_u32, |hash, byte| {
            (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193)
        });
        Cache {
            folder: cache.join(format!("cargo-ralph/{:06x}", hash >> 8)),
            git_folder: repo.git_folder().into(),
        }
    }

    /// Those in the same cache folder that have ever had a checkout.
    pub(super) fn of_all_projects(&self) -> Vec<Cache> {
        let folders = files::children(self.folder.parent().unwrap_or(&self.folder));
        let read = |folder: PathBuf| {
            Some(Cache {
                git_folder: files::read_json(&folder.join(PROJECT_FILE))?,
                folder,
            })
        };
        folders.into_iter().filter_map(read).collect()
    }

    /// The dependencies that we have built for the project.
    pub fn dependencies(&self) -> PathBuf {
        self.folder.join("dependencies")
    }

    pub(super) fn npm(&self) -> PathBuf {
        self.folder.join("npm")
    }

    fn numbers(&self) -> impl Iterator<Item = usize> {
        let all = files::children(&self.folder).into_iter();
        let locks = all.filter(|it| it.extension().is_some_and(|end| end == "lock"));
        locks.filter_map(|it| it.file_stem()?.to_str()?.parse().ok())
    }

    fn own_folder(&self, number: usize) -> PathBuf {
        self.folder.join(format!("{number}.own"))
    }

    fn label(&self, number: usize) -> Option<Label> {
        let label: Label = files::read_json(&self.own_folder(number).join("label.json"))?;
        let is_known = label.created.is_some() || label.folder.starts_with(&self.folder);
        (is_known && label.folder.is_dir() && created(&label.folder) == label.created)
            .then_some(label)
    }

    fn find(&self, owner: Owner) -> impl Iterator<Item = (usize, Label)> {
        let labelled = self.numbers().filter_map(|it| Some((it, self.label(it)?)));
        labelled
            .filter(move |(_, label)| label.owner == owner && label.git_folder == self.git_folder)
    }

    /// The root of the checkout of the runs on this branch, if they have one.
    pub fn root_of(&self, branch: &str) -> Option<PathBuf> {
        Some(self.find(Owner::Run(branch.into())).next()?.1.root)
    }

    /// The folder that holds that checkout and its surroundings.
    pub fn folder_of(&self, branch: &str) -> Option<PathBuf> {
        Some(self.find(Owner::Run(branch.into())).next()?.1.folder)
    }

    /// `None` if another command has it, or children of a killed one do not leave it in time.
    fn lock(&self, number: usize, patience: Duration) -> Result<Option<Slot>> {
        let own = self.own_folder(number);
        let Some(lock) = Lock::acquire(&own.with_extension("lock"), Duration::ZERO)? else {
            return Ok(None);
        };
        if Lock::acquire(&own.with_extension("children"), patience)?.is_none() {
            return Ok(None);
        }
        let label = self.label(number);
        let folder = label
            .as_ref()
            .map_or(own.with_extension(""), |it| it.folder.clone());
        Ok(Some(Slot {
            folder,
            own,
            label,
            _lock: lock,
        }))
    }

    /// The slot that is kept for this owner, if there is one.
    pub(super) fn kept_for(&self, owner: &Owner) -> Result<Option<Slot>> {
        for (number, label) in self.find(owner.clone()) {
            match self.lock(number, CHILDREN_PATIENCE)? {
                Some(slot) => return Ok(Some(slot)),
                None if matches!(owner, Owner::Checks(_)) => {}
                None => {
                    return Err(refuse(
                        format!(
                            "processes of an earlier command are still at work in {}",
                            label.root.display()
                        ),
                        "wait for them to end, and try again",
                    ));
                }
            }
        }
        Ok(None)
    }

    /// The slots whose command has ended without its teardown.
    pub(super) fn owing_a_teardown(&self) -> Result<Vec<Slot>> {
        let owing = self.numbers().filter(|it| self.owes_a_teardown(*it));
        owing
            .filter_map(|it| self.lock(it, CHILDREN_PATIENCE).transpose())
            .collect()
    }

    fn owes_a_teardown(&self, number: usize) -> bool {
        self.own_folder(number).join(TEARDOWN_NOTE).exists()
    }

    /// Those that no command is using, as far as `picks` them by their own folder and their label.
    pub(super) fn idle_slots(
        &self,
        picks: &dyn Fn(&Path, Option<&Label>) -> bool,
    ) -> Result<Vec<Slot>> {
        let picked = self.numbers().filter(|&number| {
            let label = self.label(number);
            let is_ours = label
                .as_ref()
                .is_none_or(|it| it.git_folder == self.git_folder);
            is_ours
                && picks(&self.own_folder(number), label.as_ref())
                && !(self.owes_a_teardown(number) && self.git_folder.exists())
        });
        picked
            .filter_map(|it| self.lock(it, Duration::ZERO).transpose())
            .collect()
    }

    /// Whether no command is using any slot.
    pub(super) fn is_idle(&self) -> bool {
        let lock = |number| {
            Lock::acquire(
                &self.own_folder(number).with_extension("lock"),
                Duration::ZERO,
            )
        };
        self.numbers().all(|it| matches!(lock(it), Ok(Some(_))))
    }

    pub(super) fn has_runs(&self) -> bool {
        self.numbers()
            .filter_map(|it| self.label(it))
            .any(|it| matches!(it.owner, Owner::Run(_)))
    }

    pub(super) fn has_checkouts(&self) -> bool {
        self.numbers().any(|it| self.label(it).is_some())
    }

    /// An empty slot. With `elsewhere`, its checkout goes to that folder.
    pub(super) fn free_slot(&self, elsewhere: Option<&Path>) -> Result<Slot> {
        files::write_json(&self.folder.join(PROJECT_FILE), &self.git_folder)?;
        let mut number = 0;
        loop {
            if self.label(number).is_none()
                && !self.owes_a_teardown(number)
                && let Some(mut slot) = self.lock(number, Duration::ZERO)?
                && slot.label.is_none()
            {
                slot.empty()?;
                slot.folder = elsewhere.map_or(slot.folder.clone(), PathBuf::from);
                fs_err::create_dir_all(&slot.folder)?;
                slot.folder = dunce::canonicalize(&slot.folder)?;
                return Ok(slot);
            }
            number += 1;
        }
    }

    pub(super) fn keep(&self, slot: &mut Slot, owner: &Owner, root: &Path) -> Result<()> {
        let label = Label {
            git_folder: self.git_folder.clone(),
            owner: owner.clone(),
            folder: slot.folder.clone(),
            created: created(&slot.folder),
            root: root.into(),
        };
        files::write_json(&slot.own.join("label.json"), &label)?;
        slot.label = Some(label);
        Ok(())
    }

    /// Removes the checkout of the runs on this branch.
    pub fn free(&self, branch: &str) -> Result<()> {
        match self.kept_for(&Owner::Run(branch.into()))? {
            Some(mut slot) => slot.empty(),
            None => Ok(()),
        }
    }

    /// Removes the built dependencies, and the checkouts that no command and no open run is using.
    /// Returns where they were.
    pub fn prune(&self, is_open: &dyn Fn(&str) -> bool, dry_run: bool) -> Result<Vec<PathBuf>> {
        let mut pruned = Vec::new();
        let is_needed =
            |label: &Label| matches!(&label.owner, Owner::Run(branch) if is_open(branch));
        for mut slot in self.idle_slots(&|_, label| !label.is_some_and(is_needed))? {
            pruned.extend(slot.folder.exists().then(|| slot.folder.clone()));
            if !dry_run {
                slot.empty()?;
            }
        }
        // An open run could not build them again for others to use, since an agent has been in its checkout.
        let has_open_run = self
            .numbers()
            .any(|it| self.label(it).as_ref().is_some_and(is_needed));
        for folder in [self.dependencies(), self.npm()]
            .into_iter()
            .filter(|_| !has_open_run)
        {
            pruned.extend((!files::children(&folder).is_empty()).then(|| folder.clone()));
            if !dry_run {
                files::children(&folder)
                    .iter()
                    .try_for_each(|it| files::remove(it))?;
            }
        }
        Ok(pruned)
    }
}

impl Slot {
    pub fn children_lock(&self) -> PathBuf {
        self.own.with_extension("children")
    }

    pub fn teardown_note(&self) -> PathBuf {
        self.own.join(TEARDOWN_NOTE)
    }

    pub fn checks_folder(&self) -> PathBuf {
        self.own.join(CHECKS_FOLDER)
    }

    pub fn record_file(&self) -> PathBuf {
        self.own.join("checkout.json")
    }

    /// The record goes first, so that half a checkout never passes for an attempt.
    pub fn empty(&mut self) -> Result<()> {
        files::remove(&self.record_file())?;
        files::remove(&self.folder)?;
        self.label = None;
        files::remove(&self.own)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        if self.label.is_none() {
            // The next user of the slot removes whatever is left.
            self.empty().ok();
        }
    }
}

fn created(folder: &Path) -> Option<SystemTime> {
    folder.metadata().ok()?.created().ok()
}
