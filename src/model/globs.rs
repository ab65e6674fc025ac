//! The patterns of `protect`, `allow` and the like, which match as in a .gitignore file.

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::path::RepoPath;

/// Patterns that are relative to the repository's root.
pub struct Globs(Gitignore);

impl Globs {
    /// Says what is wrong with a pattern, if anything.
    pub fn validate(pattern: &str) -> Result<(), String> {
        let mut builder = GitignoreBuilder::new("");
        builder.allow_unclosed_class(false);
        match builder.add_line(None, pattern) {
            Ok(_) => Ok(()),
            Err(error) => Err(error.to_string()),
        }
    }

    /// The patterns must have passed `validate`, as all those of a task have.
    pub fn new<'a>(patterns: impl IntoIterator<Item = &'a String>) -> Globs {
        let mut builder = GitignoreBuilder::new("");
        // There the file system takes `Spec.md` for `SPEC.md`.
        builder
            .case_insensitive(cfg!(any(target_os = "macos", windows)))
            .ok();
        for pattern in patterns {
            builder.add_line(None, pattern).ok();
        }
        Globs(builder.build().unwrap_or_else(|_| Gitignore::empty()))
    }

    /// Whether a pattern matches this file or a folder above it.
    pub fn matches(&self, path: &RepoPath) -> bool {
        self.0
            .matched_path_or_any_parents(path.as_str(), false)
            .is_ignore()
    }

    /// Whether any file in this folder would match, whatever its name.
    pub fn matches_contents_of(&self, folder: &RepoPath) -> bool {
        self.matches(&folder.join("*"))
    }
}

/// Rewrites a pattern that was declared in `folder`, so that it means the same at the root.
pub fn rebase(folder: &RepoPath, pattern: &str) -> String {
    let (negation, pattern) = match pattern.strip_prefix('!') {
        Some(rest) => ("!", rest),
        None => ("", pattern),
    };
    let body = pattern.trim_end_matches('/');
    let trailing_slash = if body.len() < pattern.len() { "/" } else { "" };
    let folder = RepoPath::new(&escape(folder));
    let rebased = match body {
        "." | "" => folder.join("**"),
        _ if body.contains('/') => folder.join(body),
        // A pattern that starts with `#` would be read as a comment.
        _ if folder.is_root() && !body.starts_with('#') => return format!("{negation}{pattern}"),
        _ => folder.join(format!("**/{body}")),
    };
    // Without any slash, a pattern would match at every depth.
    let anchor = if rebased.as_str().contains('/') {
        ""
    } else {
        "/"
    };
    format!("{negation}{anchor}{rebased}{trailing_slash}")
}

/// The path as a pattern in which no character has a special meaning.
pub fn escape(path: &RepoPath) -> String {
    let mut pattern = String::new();
    for c in path.as_str().chars() {
        if "\\*?[]{}!#".contains(c) {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    pattern
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(folder: &str, pattern: &str, path: &str) -> bool {
        Globs::new([&rebase(&RepoPath::new(folder), pattern)]).matches(&RepoPath::new(path))
    }

    #[test]
    fn globs_are_relative_to_the_manifest_that_declares_them() {
        assert!(matches("", "*.sql", "db/1.sql"));
        assert!(matches("rust [new]", "*.sql", "rust [new]/db/1.sql"));
        assert!(!matches("rust", "*.sql", "db/1.sql"));
        assert!(matches("rust", "../docs/", "docs/a.md"));
        assert!(matches("", "./SPEC.md", "SPEC.md"));
        assert!(!matches("", "./SPEC.md", "old/SPEC.md"));
        assert!(matches("", "migrations", "migrations/1.sql"));
        assert!(matches("api", ".", "api/src/lib.rs"));
    }
}
