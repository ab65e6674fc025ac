//! Converts between git2's types and ours.

use git2::{IndexEntry, IndexTime, ObjectFormat, Oid};

use crate::model::change::Entry;
use crate::model::id::{BlobId, CommitId, TreeId};
use crate::model::path::RepoPath;

pub const FOLDER_MODE: i32 = 0o040000;
const FILE_MODE: i32 = 0o100644;
const EXECUTABLE_MODE: i32 = 0o100755;
const LINK_MODE: i32 = 0o120000;
const SUBMODULE_MODE: i32 = 0o160000;

pub trait ObjectId {
    fn from_oid(oid: Oid) -> Self
    where
        Self: Sized;
    fn oid(&self) -> Result<Oid, git2::Error>;
}

macro_rules! convert_ids {
    ($($name:ident),*) => {$(
        impl ObjectId for $name {
            fn from_oid(oid: Oid) -> $name {
                $name::new(oid.to_string())
            }

            fn oid(&self) -> Result<Oid, git2::Error> {
                parse(self.as_str())
            }
        }
    )*};
}

convert_ids!(BlobId, CommitId, TreeId);

/// A tree, or a commit that stands for its tree.
pub trait Treeish: ObjectId {}

impl Treeish for TreeId {}
impl Treeish for CommitId {}

fn parse(hash: &str) -> Result<Oid, git2::Error> {
    match hash.len() {
        64 => Oid::from_str_ext(hash, ObjectFormat::Sha256),
        _ => Oid::from_str_ext(hash, ObjectFormat::Sha1),
    }
}

/// Returns `None` for a folder.
pub fn entry(oid: Oid, mode: i32) -> Option<Entry> {
    match mode {
        FILE_MODE => Some(Entry::File(BlobId::from_oid(oid))),
        EXECUTABLE_MODE => Some(Entry::Executable(BlobId::from_oid(oid))),
        LINK_MODE => Some(Entry::Link(BlobId::from_oid(oid))),
        SUBMODULE_MODE => Some(Entry::Submodule(CommitId::from_oid(oid))),
        _ => None,
    }
}

pub fn oid_and_mode(entry: &Entry) -> Result<(Oid, i32), git2::Error> {
    Ok(match entry {
        Entry::File(blob) => (blob.oid()?, FILE_MODE),
        Entry::Executable(blob) => (blob.oid()?, EXECUTABLE_MODE),
        Entry::Link(blob) => (blob.oid()?, LINK_MODE),
        Entry::Submodule(commit) => (commit.oid()?, SUBMODULE_MODE),
    })
}

/// The entry has no file times, so git will read the file again when it next looks.
pub fn index_entry(path: &RepoPath, entry: &Entry) -> Result<IndexEntry, git2::Error> {
    let (id, mode) = oid_and_mode(entry)?;
    Ok(IndexEntry {
        ctime: IndexTime::new(0, 0),
        mtime: IndexTime::new(0, 0),
        dev: 0,
        ino: 0,
        mode: mode as u32,
        uid: 0,
        gid: 0,
        file_size: 0,
        id,
        flags: 0,
        flags_extended: 0,
        path: path.to_bytes(),
    })
}
