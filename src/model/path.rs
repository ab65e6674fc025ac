//! Paths as git spells them: relative to the repository's root, with forward slashes.

use std::borrow::Borrow;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Bytes that are not UTF-8 are held as characters of this private-use block, so that every file
/// name survives the trip through a `String`.
const RAW_BYTES: u32 = 0x10_ff00;

/// The path of a file or folder. The root is the empty path, and a path that lies outside the
/// repository starts with `..`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RepoPath(String);

impl RepoPath {
    pub const fn root() -> RepoPath {
        RepoPath(String::new())
    }

    /// Resolves any `.` and `..` in the text.
    pub fn new(path: &str) -> RepoPath {
        RepoPath::root().join(path)
    }

    /// Reads a path that git gave, or the name of one file.
    pub fn from_bytes(bytes: &[u8]) -> RepoPath {
        let mut path = String::with_capacity(bytes.len());
        push_bytes(&mut path, bytes);
        RepoPath(path)
    }

    /// The path of `full` as seen from the folder `root`.
    pub fn relative(root: &Path, full: &Path) -> RepoPath {
        let pairs = root.components().zip(full.components());
        let shared = pairs.take_while(|(ours, theirs)| ours == theirs).count();
        let mut path = "../".repeat(root.components().count() - shared);
        for part in full.components().skip(shared) {
            push_bytes(&mut path, part.as_os_str().as_encoded_bytes());
            path.push('/');
        }
        RepoPath::new(&path)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.0.len());
        for c in self.0.chars() {
            match u32::from(c).checked_sub(RAW_BYTES) {
                Some(raw) => bytes.push(raw as u8),
                None => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        bytes
    }

    /// The same relative path, as the operating system spells it.
    #[cfg(unix)]
    pub fn to_native(&self) -> PathBuf {
        use std::os::unix::ffi::OsStringExt;
        std::ffi::OsString::from_vec(self.to_bytes()).into()
    }

    /// The same relative path, as the operating system spells it.
    #[cfg(not(unix))]
    pub fn to_native(&self) -> PathBuf {
        PathBuf::from(&self.0)
    }

    /// Where this path lies on disk, in the checkout at `root`.
    pub fn under(&self, root: &Path) -> PathBuf {
        if self.is_root() {
            root.to_owned()
        } else {
            root.join(self.to_native())
        }
    }

    /// Appends a relative path, and resolves any `.` and `..` in it.
    pub fn join(&self, relative: impl AsRef<str>) -> RepoPath {
        let mut parts: Vec<&str> = Vec::new();
        for part in self.0.split('/').chain(relative.as_ref().split('/')) {
            match part {
                "" | "." => {}
                ".." if parts.last().is_some_and(|last| *last != "..") => {
                    parts.pop();
                }
                _ => parts.push(part),
            }
        }
        RepoPath(parts.join("/"))
    }

    /// Appends one name from a listing of this folder.
    pub fn child(&self, name: &[u8]) -> RepoPath {
        let mut path = String::with_capacity(self.0.len() + 1 + name.len());
        path.push_str(&self.0);
        if !self.is_root() {
            path.push('/');
        }
        push_bytes(&mut path, name);
        RepoPath(path)
    }

    /// The folder that holds this path. The root is its own parent.
    pub fn parent(&self) -> RepoPath {
        let folder = self.0.rsplit_once('/').map_or("", |(folder, _)| folder);
        RepoPath(folder.to_owned())
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, name)| name)
    }

    /// Whether the name ends in a dot and this extension.
    pub fn has_extension(&self, extension: &str) -> bool {
        self.0
            .rsplit_once('.')
            .is_some_and(|(_, end)| end == extension)
    }

    /// Whether this is a Rust file or a manifest. A dotfile may be an editor's lock on one.
    pub fn is_rust_source(&self) -> bool {
        let name = self.file_name();
        name == "Cargo.toml" || (self.has_extension("rs") && !name.starts_with('.'))
    }

    /// The path itself and then each folder above it, without the root.
    pub fn ancestors(&self) -> impl Iterator<Item = RepoPath> + use<> {
        std::iter::successors(Some(self.clone()), |path| Some(path.parent()))
            .take_while(|path| !path.is_root())
    }

    pub fn is_in_tests_folder(&self) -> bool {
        self.as_str().split('/').any(|part| part == "tests")
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether this is `folder` itself or lies anywhere below it.
    pub fn is_within(&self, folder: &RepoPath) -> bool {
        self.part_below(folder).is_some()
    }

    /// This path as seen from `folder`, if it lies within it.
    pub fn strip_prefix(&self, folder: &RepoPath) -> Option<RepoPath> {
        Some(RepoPath(self.part_below(folder)?.to_owned()))
    }

    fn part_below(&self, folder: &RepoPath) -> Option<&str> {
        let rest = self.0.strip_prefix(&folder.0)?;
        if folder.is_root() || rest.is_empty() {
            return Some(rest);
        }
        rest.strip_prefix('/')
    }

    pub fn is_outside_repository(&self) -> bool {
        self.levels_above_root() > 0
    }

    /// How many `..` the path starts with.
    pub fn levels_above_root(&self) -> usize {
        self.0.split('/').take_while(|part| *part == "..").count()
    }

    /// The first path in sort order that could lie below this folder, for searching a sorted set.
    pub fn lower_bound_of_contents(&self) -> RepoPath {
        RepoPath(format!("{}/", self.0))
    }
}

fn push_bytes(path: &mut String, bytes: &[u8]) {
    for chunk in bytes.utf8_chunks() {
        path.push_str(chunk.valid());
        for &byte in chunk.invalid() {
            path.extend(char::from_u32(RAW_BYTES + u32::from(byte)));
        }
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl AsRef<str> for RepoPath {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for RepoPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn joining_resolves_dots() {
        let folder = RepoPath::new("crates/api");
        assert_eq!(folder.join("./src/../../cli").as_str(), "crates/cli");
        assert_eq!(folder.join("../../../../sibling").levels_above_root(), 2);
    }

    #[test]
    fn a_folder_holds_only_whole_names() {
        let folder = RepoPath::new("src");
        assert!(RepoPath::new("src/lib.rs").is_within(&folder));
        assert!(folder.is_within(&folder) && folder.is_within(&RepoPath::root()));
        assert!(!RepoPath::new("src2/lib.rs").is_within(&folder));
    }

    #[test]
    fn a_path_outside_the_root_starts_with_dots() {
        let path = RepoPath::relative(Path::new("/a/b"), Path::new("/a/c/d"));
        assert_eq!(path.as_str(), "../c/d");
    }

    proptest! {
        #![proptest_config(crate::util::seeded::config())]

        #[test]
        fn any_file_name_survives(bytes in proptest::collection::vec(any::<u8>(), 0..40)) {
            prop_assert_eq!(RepoPath::from_bytes(&bytes).to_bytes(), bytes);
        }
    }
}
