//! Lists folders. Asking for each file's times is most of what a snapshot costs, so all cores help.

use std::collections::HashMap;
use std::fs::{self, FileType, Metadata};
use std::path::Path;
use std::{io, thread};

use crate::model::path::RepoPath;
use crate::util::stamp::Stamp;
use crate::util::{files, permissions};

/// Fewer folders than this are not worth a thread.
const LEAST_SHARE: usize = 16;

pub type Listing = Vec<Found>;

pub struct Found {
    pub path: RepoPath,
    pub kind: FileType,
    pub mode: u32,
    pub stamp: Stamp,
}

impl Found {
    pub fn new(path: RepoPath, metadata: &Metadata) -> Found {
        Found {
            path,
            kind: metadata.file_type(),
            mode: permissions::mode_of(metadata),
            stamp: Stamp::of(metadata),
        }
    }
}

pub fn list(root: &Path, folder: &RepoPath) -> io::Result<Listing> {
    let mut listing = Listing::new();
    for entry in fs::read_dir(folder.under(root))? {
        let entry = entry?;
        let name = entry.file_name();
        // Git refuses to store the first two. The second is Windows' short form of the first.
        if [".git", "git~1", files::PARTIAL]
            .iter()
            .any(|it| name.eq_ignore_ascii_case(it))
        {
            continue;
        }
        let metadata = match entry.metadata() {
            // The file has gone since the folder was read.
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            metadata => metadata?,
        };
        listing.push(Found::new(folder.child(name.as_encoded_bytes()), &metadata));
    }
    // Looking paths up is quicker in this order.
    listing.sort_unstable_by(|one, other| one.path.cmp(&other.path));
    Ok(listing)
}

/// Leaves out any folder that cannot be read.
pub fn list_all(root: &Path, folders: &[RepoPath]) -> HashMap<RepoPath, Listing> {
    let list_share = |share: &[RepoPath]| {
        let listed = |folder: &RepoPath| Some((folder.clone(), list(root, folder).ok()?));
        Vec::from_iter(share.iter().filter_map(listed))
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let mut shares = folders.chunks(folders.len().div_ceil(cores).max(LEAST_SHARE));
    let own_share = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let helpers = Vec::from_iter(shares.map(|share| scope.spawn(|| list_share(share))));
        let own = list_share(own_share);
        let theirs = helpers
            .into_iter()
            .flat_map(|it| it.join().unwrap_or_default());
        own.into_iter().chain(theirs).collect()
    })
}
