//! The environment variables that `cargo test` gives a test binary.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::Package;

use super::messages::Build;
use super::workspace::Workspace;
use crate::model::layout::{TargetId, TargetKind};
use crate::process::LIBRARY_PATH;

/// Of two values for one name, the later one counts.
pub type Variables = Vec<(String, OsString)>;

pub fn variables(
    workspace: &Workspace,
    package: &Package,
    target: &TargetId,
    executable: &Path,
    build: &Build,
) -> Result<Variables> {
    let (toolchain, launcher) = (workspace.toolchain()?, workspace.launcher());
    let mut variables = toolchain.variables(launcher);
    variables.push(("CARGO".into(), cargo_path()));
    variables.push(("CARGO_MANIFEST_DIR".into(), package_folder(package)?.into()));
    variables.push((
        "CARGO_MANIFEST_PATH".into(),
        package.manifest_path.clone().into(),
    ));
    for (name, value) in package_fields(package) {
        variables.push((
            format!("CARGO_PKG_{name}"),
            value.unwrap_or_default().into(),
        ));
    }
    if matches!(target.kind, TargetKind::Test | TargetKind::Bench) {
        for (bin, artifact) in &build.artifacts {
            if bin.package == target.package && bin.kind == TargetKind::Bin && bin.is_code() {
                let path = artifact.executable.clone().unwrap_or_default();
                variables.push((format!("CARGO_BIN_EXE_{}", bin.name), path.into()));
            }
        }
    }

    // That is a folder such as `target/debug`. How deep a test binary lies in it depends on cargo.
    let mut above = executable.ancestors();
    let profile = above.find(|folder| folder.join(".cargo-lock").exists());
    let profile = profile
        .or(executable.ancestors().nth(2))
        .context("no profile folder")?;
    let mut libraries: Vec<PathBuf> = build.native_folders.iter().cloned().collect();
    libraries.extend(build.shared_library_folders.iter().cloned());
    libraries.extend([
        profile.into(),
        profile.join("deps"),
        toolchain.libraries.clone(),
    ]);
    variables.push((
        LIBRARY_PATH.into(),
        search_path(libraries, launcher.inherited(LIBRARY_PATH)),
    ));
    // A build script may even replace the library path.
    if let Some(from_script) = build.script_variables.get(&target.package) {
        for (name, value) in from_script {
            variables.push((name.clone(), value.into()));
        }
    }
    Ok(variables)
}

pub fn package_folder(package: &Package) -> Result<PathBuf> {
    let folder = package
        .manifest_path
        .parent()
        .context("no package folder")?;
    Ok(folder.into())
}

/// A list in the form of PATH, with these folders before the inherited ones.
pub fn search_path(mut folders: Vec<PathBuf>, inherited: Option<OsString>) -> OsString {
    if let Some(inherited) = inherited {
        folders.extend(env::split_paths(&inherited));
    }
    env::join_paths(folders).unwrap_or_default()
}

fn cargo_path() -> OsString {
    match env::var_os("CARGO") {
        Some(path) => path,
        None => which::which("cargo").unwrap_or_default().into(),
    }
}

fn package_fields(package: &Package) -> [(&'static str, Option<String>); 14] {
    let version = &package.version;
    let license_file = package.license_file.as_ref().map(ToString::to_string);
    // cargo_metadata pads "1.80" to three parts, and nearly every manifest writes two.
    let rust_version = package
        .rust_version
        .as_ref()
        .map(|version| version.to_string().trim_end_matches(".0").to_owned());
    [
        ("NAME", Some(package.name.to_string())),
        ("VERSION", Some(version.to_string())),
        ("VERSION_MAJOR", Some(version.major.to_string())),
        ("VERSION_MINOR", Some(version.minor.to_string())),
        ("VERSION_PATCH", Some(version.patch.to_string())),
        ("VERSION_PRE", Some(version.pre.to_string())),
        ("AUTHORS", Some(package.authors.join(":"))),
        ("DESCRIPTION", package.description.clone()),
        ("HOMEPAGE", package.homepage.clone()),
        ("REPOSITORY", package.repository.clone()),
        ("LICENSE", package.license.clone()),
        ("LICENSE_FILE", license_file),
        ("README", package.readme.as_ref().map(ToString::to_string)),
        ("RUST_VERSION", rust_version),
    ]
}
