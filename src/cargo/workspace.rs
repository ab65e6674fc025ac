//! The workspace as `cargo metadata` describes it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;
use cargo_metadata::{Metadata, MetadataCommand};
use serde_json::Value;

use super::env::Toolchain;
use crate::error::refuse;
use crate::layout::{Layout, Package, Target, TargetKind};
use crate::process::{Command, Launcher};
use crate::{manifest, paths, text};

/// What to do about a target folder outside the checkout, where another checkout's builds could pass for ours.
#[derive(Clone, Copy, PartialEq)]
pub enum Isolation {
    /// Use a folder of our own inside it.
    Subfolder,
    /// Build inside the checkout, so that everything goes with it.
    Inside,
}

pub struct Workspace {
    /// The repository's root.
    pub root: PathBuf,
    /// The root manifest's folder, within the repository.
    pub folder: String,
    pub layout: Layout,
    pub target: PathBuf,
    pub launcher: Launcher,
    pub(super) metadata: Metadata,
    pub(super) toolchain: OnceLock<Result<Toolchain, String>>,
}

/// The manifest that cargo would use.
pub fn find_manifest(given: Option<&Path>) -> Result<PathBuf> {
    let found = match given {
        Some(path) if path.is_file() && path.ends_with("Cargo.toml") => std::path::absolute(path)?,
        Some(path) => {
            return Err(refuse(
                format!("there is no manifest at {}", path.display()),
                "`--manifest-path` takes the path of a Cargo.toml",
            ));
        }
        None => {
            let here = std::env::current_dir()?;
            here.ancestors()
                .map(|folder| folder.join("Cargo.toml"))
                .find(|path| path.is_file())
                .ok_or_else(|| {
                    refuse(
                        format!("there is no Cargo.toml in {} or above it", here.display()),
                        "go to a Rust project, or pass `--manifest-path`",
                    )
                })?
        }
    };
    Ok(dunce::canonicalize(found.parent().unwrap_or(&found))?.join("Cargo.toml"))
}

impl Workspace {
    pub fn load(
        root: &Path,
        launcher: &Launcher,
        manifest: &Path,
        isolation: Isolation,
    ) -> Result<Workspace> {
        let mut composed = MetadataCommand::new();
        let composed = composed.no_deps().manifest_path(manifest).cargo_command();
        let folder = manifest
            .ancestors()
            .find(|folder| folder.is_dir())
            .unwrap_or(root);
        let output = adopt(launcher, &composed, folder).read()?;
        if !output.succeeded() {
            let said = output.stderr.trim().trim_start_matches("error: ");
            return Err(refuse(
                format!("cargo cannot read the workspace: {said}"),
                "correct the manifest, so that `cargo metadata` works",
            ));
        }
        let metadata = MetadataCommand::parse(
            output
                .stdout
                .lines()
                .find(|line| line.starts_with('{'))
                .unwrap_or_default(),
        )?;
        let folder = paths::relative(root, metadata.workspace_root.as_ref());
        if paths::is_outside(&folder) {
            return Err(refuse(
                format!(
                    "the workspace at {} reaches outside the repository",
                    metadata.workspace_root
                ),
                "the repository must hold the root manifest",
            ));
        }
        let packages = metadata
            .packages
            .iter()
            .map(|package| package_layout(root, package))
            .collect();
        let mut workspace = Workspace {
            root: root.into(),
            folder,
            layout: Layout { packages },
            target: metadata.target_directory.clone().into(),
            launcher: launcher.clone(),
            metadata,
            toolchain: OnceLock::new(),
        };
        workspace.isolate(isolation);
        Ok(workspace)
    }

    fn isolate(&mut self, isolation: Isolation) {
        let is_shared = |folder: &Path| {
            !dunce::canonicalize(folder)
                .unwrap_or_else(|_| folder.into())
                .starts_with(&self.root)
        };
        if is_shared(&self.target) {
            self.target = match isolation {
                Isolation::Subfolder => self.target.join("ralph").join(paths::tag(&self.root)),
                Isolation::Inside => self.directory().join("target"),
            };
            self.launcher
                .env
                .push(("CARGO_TARGET_DIR".into(), Some(self.target.clone().into())));
        }
        if self.metadata.build_directory.as_ref().is_some_and(|build| {
            *build != self.metadata.target_directory && is_shared(build.as_ref())
        }) {
            self.launcher.env.push((
                "CARGO_BUILD_BUILD_DIR".into(),
                Some(self.target.clone().into()),
            ));
        }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        if relative.is_empty() {
            self.root.clone()
        } else {
            self.root.join(paths::native(relative))
        }
    }

    pub fn directory(&self) -> PathBuf {
        self.path(&self.folder)
    }

    pub fn cargo(&self, subcommand: &str) -> Command {
        adopt(
            &self.launcher,
            &escargot::Cargo::new().arg(subcommand).into_command(),
            &self.directory(),
        )
    }

    /// `--all` would take in path dependencies outside the workspace too.
    pub fn rustfmt(&self, selection: &crate::task::Selection) -> Command {
        let selected = self
            .layout
            .packages
            .iter()
            .filter(|package| selection.includes(&package.name));
        self.cargo("fmt")
            .args(selected.map(|package| format!("--package={}", package.name)))
    }

    /// These packages and every member that depends on one of them.
    pub fn dependents(&self, mut names: BTreeSet<String>) -> BTreeSet<String> {
        loop {
            let depends = |package: &&cargo_metadata::Package| {
                package
                    .dependencies
                    .iter()
                    .any(|dependency| names.contains(&dependency.name))
            };
            let more: Vec<_> = self
                .metadata
                .packages
                .iter()
                .filter(depends)
                .map(|package| package.name.to_string())
                .filter(|name| !names.contains(name))
                .collect();
            if more.is_empty() {
                return names;
            }
            names.extend(more);
        }
    }

    /// How many folders above the repository its path dependencies reach.
    pub fn outward_reach(&self) -> usize {
        let dependencies = self
            .metadata
            .packages
            .iter()
            .flat_map(|package| &package.dependencies);
        let mut folders: Vec<_> = dependencies
            .filter_map(|dependency| {
                Some(paths::relative(
                    &self.root,
                    dependency.path.as_ref()?.as_ref(),
                ))
            })
            .collect();
        let root_manifest = read_manifest(&self.directory().join("Cargo.toml"));
        let patches = root_manifest["patch"]
            .as_object()
            .into_iter()
            .flat_map(|sources| sources.values())
            .filter_map(Value::as_object);
        folders.extend(
            patches
                .flat_map(|source| source.values())
                .filter_map(|patch| Some(paths::join(&self.folder, patch["path"].as_str()?))),
        );
        folders
            .iter()
            .map(|folder| folder.split('/').take_while(|part| *part == "..").count())
            .max()
            .unwrap_or(0)
    }
}

/// Takes over a command that escargot or cargo_metadata composed: their own runners have no deadline.
pub(super) fn adopt(
    launcher: &Launcher,
    composed: &std::process::Command,
    folder: &Path,
) -> Command {
    launcher
        .command(composed.get_program(), folder)
        .args(composed.get_args())
        .env("CARGO_TERM_COLOR", "never")
}

pub(super) fn kind_of(kind: &str) -> TargetKind {
    match kind {
        "bin" => TargetKind::Bin,
        "test" => TargetKind::Test,
        "example" => TargetKind::Example,
        "bench" => TargetKind::Bench,
        "custom-build" => TargetKind::BuildScript,
        _ => TargetKind::Lib,
    }
}

fn read_manifest(path: &Path) -> Value {
    manifest::to_json(&text::decode(&std::fs::read(path).unwrap_or_default()))
}

fn package_layout(root: &Path, package: &cargo_metadata::Package) -> Package {
    // Cargo reports `harness` nowhere.
    let written = read_manifest(package.manifest_path.as_ref());
    let targets = package.targets.iter().map(|target| {
        let kind = kind_of(
            &target
                .kind
                .first()
                .map(ToString::to_string)
                .unwrap_or_default(),
        );
        let tables = &written[crate::event::word(kind)];
        let table = tables.as_array().map_or(Some(tables), |tables| {
            tables.iter().find(|table| table["name"] == *target.name)
        });
        Target {
            kind,
            name: target.name.clone(),
            root: paths::relative(root, target.src_path.as_ref()),
            test: target.test,
            doctest: target.doctest && kind == TargetKind::Lib,
            harness: table.is_none_or(|table| table["harness"] != false),
            required_features: target.required_features.clone(),
        }
    });
    let manifest = paths::relative(root, package.manifest_path.as_ref());
    Package {
        name: package.name.to_string(),
        folder: paths::parent(&manifest).into(),
        targets: targets.collect(),
    }
}
