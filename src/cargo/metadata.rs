//! Runs `cargo metadata`, and turns its answer into a `Layout`.

use std::path::Path;

use anyhow::Result;
use cargo_metadata::{Metadata, MetadataCommand};
use serde_json::Value;

use crate::model::layout::{Layout, Package, Target, TargetKind};
use crate::model::path::RepoPath;
use crate::process::Command;
use crate::util::error::refuse;
use crate::util::{files, toml};

/// `cargo` is the command without any argument yet.
pub fn read(cargo: Command, manifest: &Path) -> Result<Metadata> {
    let output = cargo
        .args(["metadata", "--format-version", "1", "--no-deps"])
        .arg("--manifest-path")
        .arg(manifest)
        .run_with_full_stdout()?;
    if !output.succeeded() {
        let said = output.stderr.trim().trim_start_matches("error: ");
        return Err(refuse(
            format!("cargo cannot read the workspace: {said}"),
            "correct the manifest, so that `cargo metadata` works",
        ));
    }
    // A wrapper around cargo may print lines of its own.
    let json = output.stdout.lines().find(|line| line.starts_with('{'));
    Ok(MetadataCommand::parse(json.unwrap_or_default())?)
}

/// `root` is the repository's root.
pub fn layout(root: &Path, metadata: &Metadata) -> Layout {
    let mut packages = Vec::new();
    for package in &metadata.packages {
        packages.push(package_layout(root, package));
    }
    Layout { packages }
}

fn package_layout(root: &Path, package: &cargo_metadata::Package) -> Package {
    let manifest = read_manifest(package.manifest_path.as_ref());
    let mut targets = Vec::new();
    for target in &package.targets {
        let kind = target_kind(target);
        targets.push(Target {
            kind,
            name: target.name.clone(),
            root: RepoPath::relative(root, target.src_path.as_ref()),
            test: target.test,
            doctest: target.doctest && kind == TargetKind::Lib,
            harness: has_harness(&manifest, kind, &target.name),
            required_features: target.required_features.clone(),
        });
    }
    Package {
        name: package.name.to_string(),
        folder: RepoPath::relative(root, package.manifest_path.as_ref()).parent(),
        targets,
    }
}

/// Cargo reports `harness` nowhere, so it has to be read from the manifest.
fn has_harness(manifest: &Value, kind: TargetKind, name: &str) -> bool {
    // `[lib]` is one table, and the other kinds are arrays of tables.
    let table = match &manifest[kind.to_string()] {
        Value::Array(tables) => tables.iter().find(|table| table["name"] == name),
        table => Some(table),
    };
    table.is_none_or(|table| table["harness"] != false)
}

pub fn target_kind(target: &cargo_metadata::Target) -> TargetKind {
    match target.kind.first() {
        Some(cargo_metadata::TargetKind::Bin) => TargetKind::Bin,
        Some(cargo_metadata::TargetKind::Test) => TargetKind::Test,
        Some(cargo_metadata::TargetKind::Example) => TargetKind::Example,
        Some(cargo_metadata::TargetKind::Bench) => TargetKind::Bench,
        Some(cargo_metadata::TargetKind::CustomBuild) => TargetKind::BuildScript,
        _ => TargetKind::Lib,
    }
}

/// Returns null if the manifest cannot be read.
pub fn read_manifest(path: &Path) -> Value {
    toml::to_json(&files::read_text(path).unwrap_or_default())
}
