//! Finds the manifest that a command is about.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::util::error::refuse;

/// The manifest that cargo would use. `given` is the value of `--manifest-path`.
pub fn find_manifest(given: Option<&Path>) -> Result<PathBuf> {
    let manifest = match given {
        Some(path) => verify_given(path)?,
        None => search_upwards()?,
    };
    // Only the folder is resolved, since the manifest itself may be a link.
    let folder = manifest.parent().unwrap_or(&manifest);
    Ok(dunce::canonicalize(folder)?.join("Cargo.toml"))
}

fn verify_given(path: &Path) -> Result<PathBuf> {
    if !path.is_file() || !path.ends_with("Cargo.toml") {
        return Err(refuse(
            format!("there is no manifest at {}", path.display()),
            "`--manifest-path` takes the path of a Cargo.toml",
        ));
    }
    Ok(std::path::absolute(path)?)
}

fn search_upwards() -> Result<PathBuf> {
    let here = std::env::current_dir()?;
    for folder in here.ancestors() {
        let manifest = folder.join("Cargo.toml");
        if manifest.is_file() {
            return Ok(manifest);
        }
    }
    Err(refuse(
        format!("there is no Cargo.toml in {} or above it", here.display()),
        "go to a Rust project, or pass `--manifest-path`",
    ))
}
