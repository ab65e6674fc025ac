//! Spares a checkout from compiling dependencies that were built before, by the user or by us.
//!
//! Cargo builds in *units*, and every file of a unit has the unit's hash in its path. Only units of
//! packages from a registry or from git are taken, since cargo never looks at their sources again.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use regex::Regex;
use walkdir::WalkDir;

use super::metadata::read_manifest;
use crate::process::{self, Command};
use crate::util::files;

/// With this variable, our executable stands in for a compiler that refuses to compile.
const ONLY_PLANNING: &str = "RALPH_ONLY_PLANNING";
const LONGEST_PLANNING: Duration = Duration::from_mins(30);

/// The end of a path such as `serde-0123456789abcdef`, or in cargo's new layout `serde/0123…`.
static UNIT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"([^/\\]+)[-/\\]([0-9a-f]{16})(?:[./\\]|$)").expect("the pattern is valid")
});

pub struct Dependencies {
    /// Our own collection, which is asked first.
    store: PathBuf,
    /// Target folders, which are only read.
    lenders: Vec<PathBuf>,
    /// What is built in a checkout where an agent has been is nobody else's to use.
    may_store: AtomicBool,
    planned: Mutex<BTreeSet<Vec<OsString>>>,
}

impl Dependencies {
    pub fn new(store: PathBuf, lenders: Vec<PathBuf>) -> Dependencies {
        Dependencies {
            store,
            lenders,
            may_store: AtomicBool::new(true),
            planned: Mutex::default(),
        }
    }

    pub fn stop_storing(&self) {
        self.may_store.store(false, Ordering::Relaxed);
    }

    /// Copies what `build` will need into its target folder, the first time that it is asked.
    pub(super) fn borrow(&self, build: &Command, workspace: &Path, target: &Path) -> Result<()> {
        let mut sources = Vec::from_iter([&self.store].into_iter().chain(&self.lenders));
        sources.retain(|folder| folder.is_dir());
        let mut planned = self.planned.lock().unwrap_or_else(PoisonError::into_inner);
        if !planned.insert(build.words()) || sources.is_empty() {
            return Ok(());
        }
        let mut wanted = plan(build, workspace, target)?;
        let present = units_in(target);
        wanted.retain(|hash| !present.contains_key(hash));
        for source in sources {
            for (hash, parts) in units_in(source) {
                // A unit that cannot be had, as while the user's cargo replaces it, is compiled.
                if wanted.remove(&hash) {
                    copy_unit(&parts, source, target).ok();
                }
            }
        }
        Ok(())
    }

    /// Keeps the units of these files, if they were built after `since`.
    pub(super) fn store(&self, built: &BTreeSet<PathBuf>, target: &Path, since: SystemTime) {
        if !self.may_store.load(Ordering::Relaxed) {
            return;
        }
        let is_new = |part: &PathBuf| {
            let files = WalkDir::new(target.join(part)).max_depth(2).into_iter();
            let mut times = files
                .flatten()
                .filter_map(|it| it.metadata().ok()?.modified().ok());
            times.any(|time| time >= since)
        };
        let in_target = built.iter().flat_map(|file| file.strip_prefix(target));
        let hashes = BTreeSet::from_iter(in_target.filter_map(|it| Some(unit_of(it)?.1)));
        for (hash, parts) in units_in(target) {
            if hashes.contains(&hash) && parts.iter().any(is_new) {
                copy_unit(&parts, target, &self.store).ok();
            }
        }
    }
}

/// The hashes of the dependencies' units. Cargo tells them only as it builds, but it makes a folder
/// for each before it starts the first compiler.
fn plan(build: &Command, workspace: &Path, target: &Path) -> Result<BTreeSet<String>> {
    let temporary = tempfile::tempdir()?;
    let folder = temporary.path().join("target");
    let build = build
        .clone()
        .env(ONLY_PLANNING, "1")
        .timeout(LONGEST_PLANNING);
    build
        .env("RUSTC_WRAPPER", std::env::current_exe()?)
        .env("CARGO_TARGET_DIR", &folder)
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        .run()?;
    // Cargo marks a target folder as a cache only if it makes that folder itself.
    files::copy(&folder.join("CACHEDIR.TAG"), &target.join("CACHEDIR.TAG")).ok();

    let lock = read_manifest(&workspace.join("Cargo.lock"));
    let packages = lock["package"].as_array().map_or(&[][..], Vec::as_slice);
    let is_dependency = |name: &str| {
        let mut namesakes = packages.iter().filter(|it| it["name"] == name).peekable();
        namesakes.peek().is_some() && namesakes.all(|it| it["source"].is_string())
    };
    let parts = units_in(&folder).into_values().flatten();
    let units = parts.filter_map(|part| unit_of(&part));
    Ok(units
        .filter_map(|(name, hash)| is_dependency(&name).then_some(hash))
        .collect())
}

/// Returns the exit code, if cargo has started us as the compiler of `plan`.
pub fn act_as_compiler(args: &[OsString]) -> Option<i32> {
    std::env::var_os(ONLY_PLANNING)?;
    let (compiler, args) = args.split_first()?;
    if args
        .iter()
        .any(|arg| arg.as_encoded_bytes().starts_with(b"--emit"))
    {
        return Some(1);
    }
    Some(process::pass_through(compiler, args))
}

/// The name and the hash in a path within a target folder.
fn unit_of(path: &Path) -> Option<(String, String)> {
    let (_, [name, hash]) = UNIT.captures(path.to_str()?)?.extract();
    Some((name.into(), hash.into()))
}

/// The outermost files and folders of each unit, by its hash.
fn units_in(target: &Path) -> BTreeMap<String, Vec<PathBuf>> {
    let mut units = BTreeMap::<_, Vec<_>>::new();
    // The deepest lie in TRIPLE/PROFILE/build/NAME/HASH.
    let mut walk = WalkDir::new(target)
        .max_depth(5)
        .sort_by_file_name()
        .into_iter();
    while let Some(entry) = walk.next() {
        let Ok(entry) = entry else { continue };
        let part = entry.path().strip_prefix(target).unwrap_or(target);
        let unit = unit_of(part);
        if entry.file_type().is_dir() && (unit.is_some() || part.ends_with("incremental")) {
            walk.skip_current_dir();
        }
        if let Some((_, hash)) = unit {
            units.entry(hash).or_default().push(part.to_owned());
        }
    }
    units
}

/// Each part appears whole or not at all, and cargo builds a unit again if one is missing. Nothing is
/// hard-linked, since cargo and rustc write some files in place.
fn copy_unit(parts: &[PathBuf], from: &Path, to: &Path) -> Result<()> {
    fs_err::create_dir_all(to)?;
    let temporary = tempfile::tempdir_in(to)?;
    let partial = temporary.path().join("part");
    for part in parts {
        files::copy(&from.join(part), &partial)?;
        files::remove(&to.join(part))?;
        files::relocate(&partial, &to.join(part))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_is_found_in_both_of_cargos_layouts() {
        const HASH: &str = "0123456789abcdef";
        let target = tempfile::tempdir().unwrap();
        let parts = [
            format!("debug/.fingerprint/proc-macro2-{HASH}"),
            format!("debug/build/proc-macro2/{HASH}"),
            format!("debug/deps/libproc_macro2-{HASH}.rlib"),
        ];
        for file in [
            &format!("{}/lib", parts[0]),
            &format!("{}/out/a", parts[1]),
            &parts[2],
        ] {
            files::write(&target.path().join(file), "").unwrap();
        }
        files::write(&target.path().join("debug/libshop.rlib"), "").unwrap();

        let parts = parts.map(PathBuf::from);
        assert_eq!(
            units_in(target.path()),
            [(HASH.into(), parts.to_vec())].into()
        );
        for part in &parts[..2] {
            assert_eq!(unit_of(part), Some(("proc-macro2".into(), HASH.into())));
        }
    }
}
