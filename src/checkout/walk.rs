//! Lists what is in a folder, trusting nothing but the file system.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::model::path::RepoPath;
use crate::util::permissions;
use crate::util::stamp::Stamp;

/// Each file and link with its stamp. An empty folder has the default stamp.
pub type Listing = BTreeMap<RepoPath, Stamp>;

/// Lists one of our own folders, less the paths that `is_skipped` picks among its folders and any `.git`.
/// Another `.git` counts as an empty folder.
pub fn list(root: &Path, is_skipped: &dyn Fn(&RepoPath) -> bool) -> Result<Listing> {
    let mut found = Vec::new();
    let mut folders = vec![RepoPath::root()];
    while let Some(folder) = folders.pop() {
        let entries: Vec<_> = fs_err::read_dir(folder.under(root))?.collect::<Result<_, _>>()?;
        if entries.is_empty() && !folder.is_root() {
            found.push((folder.clone(), Stamp::default()));
        }
        for entry in entries {
            let path = folder.child(entry.file_name().as_encoded_bytes());
            let metadata = entry.metadata()?;
            permissions::open(&entry.path(), &metadata);
            if path.file_name().eq_ignore_ascii_case(".git") {
                found.extend((!is_skipped(&path)).then(|| (path, Stamp::default())));
            } else if !metadata.is_dir() {
                found.push((path, Stamp::of(&metadata)));
            } else if !is_skipped(&path) {
                folders.push(path);
            }
        }
    }
    Ok(Listing::from_iter(found))
}

/// Other tools mark their caches too, and those may hold what tests need.
pub fn is_target_folder(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").exists() && folder.join(".rustc_info.json").exists()
}
