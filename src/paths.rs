//! Paths as git spells them: relative to the repository, with forward slashes. The root is "".

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// Bytes that are not UTF-8 are held as characters from this private-use block, so no name is lost.
const RAW_BYTES: u32 = 0x10_ff00;

pub fn from_bytes(bytes: &[u8]) -> String {
    let mut path = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        path.push_str(chunk.valid());
        path.extend(
            chunk
                .invalid()
                .iter()
                .filter_map(|&byte| char::from_u32(RAW_BYTES + u32::from(byte))),
        );
    }
    path
}

pub fn to_bytes(path: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(path.len());
    for c in path.chars() {
        match u32::from(c).checked_sub(RAW_BYTES) {
            Some(byte) => bytes.push(byte as u8),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}

#[cfg(unix)]
pub fn native(path: &str) -> PathBuf {
    <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(to_bytes(path)).into()
}

#[cfg(not(unix))]
pub fn native(path: &str) -> PathBuf {
    path.into()
}

/// Where `path` lies as seen from `root`, starting with `..` if it is outside.
pub fn relative(root: &Path, path: &Path) -> String {
    let shared = root
        .components()
        .zip(path.components())
        .take_while(|(a, b)| a == b)
        .count();
    let up = root.components().skip(shared).map(|_| "..".to_owned());
    let down = path
        .components()
        .skip(shared)
        .map(|part| from_bytes(part.as_os_str().as_encoded_bytes()));
    join("", &up.chain(down).collect::<Vec<_>>().join("/"))
}

/// Joins two paths and resolves `.` and `..`.
pub fn join(folder: &str, path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The path itself, then each folder above it, without the root.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(parent(path))).take_while(|path| !path.is_empty())
}

pub fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty()
        || path
            .strip_prefix(folder)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn is_outside(path: &str) -> bool {
    is_within(path, "..")
}

/// A short name that tells one checkout from another.
pub fn tag(root: &Path) -> String {
    let fnv = |hash: u32, byte: &u8| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193);
    let hash = root
        .as_os_str()
        .as_encoded_bytes()
        .iter()
        .fold(0x811c_9dc5, fnv);
    let name = root
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    format!("{name}-{hash:08x}")
}

/// Rewrites a .gitignore pattern that was declared in `folder` so that it means the same at the root.
pub fn rebase_glob(folder: &str, pattern: &str) -> String {
    let (negation, pattern) = pattern
        .strip_prefix('!')
        .map_or(("", pattern), |rest| ("!", rest));
    let body = pattern.trim_end_matches('/');
    let slash = if body.len() < pattern.len() { "/" } else { "" };
    let folder = escape_glob(folder);
    let rebased = match body {
        "." | "" => join(&folder, "**"),
        _ if body.contains('/') => join(&folder, body),
        _ if folder.is_empty() && !body.starts_with('#') => return format!("{negation}{pattern}"),
        _ => join(&folder, &format!("**/{body}")),
    };
    let anchor = if rebased.contains('/') { "" } else { "/" };
    format!("{negation}{anchor}{rebased}{slash}")
}

pub fn escape_glob(path: &str) -> String {
    path.chars()
        .flat_map(|c| {
            "\\*?[]{}!#"
                .contains(c)
                .then_some('\\')
                .into_iter()
                .chain([c])
        })
        .collect()
}

/// Patterns that match as in a .gitignore file at the root.
pub struct Globs(Gitignore);

impl Globs {
    pub fn validate(pattern: &str) -> Result<(), String> {
        let mut builder = GitignoreBuilder::new("");
        builder.allow_unclosed_class(false);
        builder
            .add_line(None, pattern)
            .map(drop)
            .map_err(|error| error.to_string())
    }

    /// The manifest reader has validated the patterns.
    pub fn new<'a>(patterns: impl IntoIterator<Item = &'a String>) -> Globs {
        let mut builder = GitignoreBuilder::new("");
        for pattern in patterns {
            builder.add_line(None, pattern).ok();
        }
        Globs(builder.build().unwrap_or_else(|_| Gitignore::empty()))
    }

    pub fn matches(&self, path: &str) -> bool {
        self.0.matched_path_or_any_parents(path, false).is_ignore()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn matches(folder: &str, pattern: &str, path: &str) -> bool {
        Globs::new([&rebase_glob(folder, pattern)]).matches(path)
    }

    #[test]
    fn globs_are_relative_to_the_manifest_that_declares_them() {
        assert!(matches("", "*.sql", "db/1.sql"));
        assert!(matches("rust [new]", "*.sql", "rust [new]/db/1.sql"));
        assert!(!matches("rust", "*.sql", "db/1.sql"));
        assert!(matches("rust", "../docs/", "docs/a.md"));
        assert!(matches("", "./SPEC.md", "SPEC.md") && !matches("", "./SPEC.md", "old/SPEC.md"));
        assert!(matches("", "migrations", "migrations/1.sql"));
        assert!(matches("api", ".", "api/src/lib.rs"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_file_name_survives(bytes in proptest::collection::vec(any::<u8>(), 0..40)) {
            prop_assert_eq!(to_bytes(&from_bytes(&bytes)), bytes);
        }
    }
}
