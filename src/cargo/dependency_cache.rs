//! Cuts a target folder down to what was built from a registry or a git repository.
//!
//! It lists what may stay, and all else goes. If cargo changes its layout, the cache is lost, and
//! nothing stale is kept.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::metadata::read_manifest;
use crate::util::files;

/// The folders of a profile in which each entry's name holds the hash of its unit.
const BY_UNIT: [&str; 3] = [".fingerprint", "build", "deps"];

/// `lock_file` says which packages are dependencies. Returns whether anything is left.
pub fn keep_only_dependencies(target_folder: &Path, lock_file: &Path) -> Result<bool> {
    let lock = read_manifest(lock_file);
    let packages = lock["package"].as_array().map_or(&[][..], Vec::as_slice);
    let names_where = |has_source: bool| -> BTreeSet<&str> {
        packages
            .iter()
            .filter(|package| package["source"].is_string() == has_source)
            .filter_map(|package| package["name"].as_str())
            .collect()
    };
    let external = &names_where(true) - &names_where(false);
    prune(target_folder, &external, 2)
}

/// A profile's folder lies in the target folder, or one level further down, under a triple.
fn prune(folder: &Path, external: &BTreeSet<&str>, levels: usize) -> Result<bool> {
    let is_real_folder = folder.is_dir() && !folder.is_symlink();
    let mut keeps_any = false;
    if is_real_folder && folder.join(BY_UNIT[0]).is_dir() {
        keeps_any = prune_profile(folder, external)?;
    } else if is_real_folder && levels > 0 {
        for child in files::children(folder) {
            keeps_any |= prune(&child, external, levels - 1)?;
        }
    }
    if !keeps_any {
        files::remove(folder)?;
    }
    Ok(keeps_any)
}

fn prune_profile(profile: &Path, external: &BTreeSet<&str>) -> Result<bool> {
    let mut hashes = BTreeSet::new();
    for unit in files::children(&profile.join(BY_UNIT[0])) {
        if let Some((package, hash)) = name_and_hash(&unit)
            && external.contains(package)
        {
            hashes.insert(hash.to_owned());
        }
    }
    for child in files::children(profile) {
        if child.is_symlink() || !BY_UNIT.iter().any(|name| child.ends_with(name)) {
            files::remove(&child)?;
            continue;
        }
        for entry in files::children(&child) {
            if !name_and_hash(&entry).is_some_and(|(_, hash)| hashes.contains(hash)) {
                files::remove(&entry)?;
            }
        }
    }
    Ok(!hashes.is_empty())
}

/// Takes apart a name such as `libserde-0123abcd.rlib`.
fn name_and_hash(path: &Path) -> Option<(&str, &str)> {
    let stem = path.file_name()?.to_str()?.split('.').next()?;
    stem.rsplit_once('-')
}
