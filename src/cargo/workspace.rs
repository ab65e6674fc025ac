//! A cargo workspace within a repository, and the cargo commands that run in it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};
use cargo_metadata::Metadata;
use escargot::{Cargo, CargoBuild};

use super::dependencies::Dependencies;
use super::downloads::Downloads;
use super::toolchain::Toolchain;
use super::{accepting, metadata};
use crate::model::layout::{Layout, TargetId, TargetKind};
use crate::model::path::RepoPath;
use crate::model::task::Selection;
use crate::process::{self, Command, Launcher, Mode, Role, Sandbox};
use crate::util::error::refuse;
use crate::util::files;

/// These name a compiler cache, which no checkout uses.
pub const WRAPPER_VARIABLES: [&str; 2] = ["RUSTC_WRAPPER", "RUSTC_WORKSPACE_WRAPPER"];

/// The workspace as it was when it was loaded. Clones share their data.
#[derive(Clone)]
pub struct Workspace {
    root: PathBuf,
    folder: RepoPath,
    target_folder: PathBuf,
    /// `None` if nothing is to be borrowed.
    dependencies: Option<Arc<Dependencies>>,
    /// `None` if cargo is not confined, and downloads for itself.
    downloads: Option<Downloads>,
    has_downloaded: Arc<AtomicBool>,
    /// The launcher as it was given, which `reload` starts from.
    original_launcher: Launcher,
    /// The same, with the variables that send builds to `target_folder`.
    launcher: Launcher,
    layout: Arc<Layout>,
    metadata: Arc<Metadata>,
    names_default_members: bool,
    /// Loaded on first use, since only running tests needs it.
    toolchain: Arc<OnceLock<Result<Toolchain, String>>>,
}

impl Workspace {
    /// `root` is the repository's root, and `manifest` is any manifest of the workspace.
    pub fn load(root: &Path, launcher: &Launcher, manifest: &Path) -> Result<Workspace> {
        // An attempt may have removed the manifest's folder. Cargo must still start, to say so.
        let existing = manifest.ancestors().find(|folder| folder.is_dir());
        let cargo = Cargo::new().into_command();
        let cargo = launcher.adopt(Role::Tool, &cargo, existing.unwrap_or(root));
        let metadata = metadata::read(without_colours(cargo), manifest)?;

        let folder = RepoPath::relative(root, metadata.workspace_root.as_ref());
        if folder.is_outside_repository() {
            return Err(refuse(
                format!(
                    "the workspace at {} reaches outside the repository",
                    metadata.workspace_root
                ),
                "the repository must hold the root manifest",
            ));
        }
        let root_manifest =
            metadata::read_manifest(metadata.workspace_root.join("Cargo.toml").as_ref());
        let mut workspace = Workspace {
            names_default_members: root_manifest["workspace"]["default-members"].is_array(),
            root: root.into(),
            folder,
            target_folder: metadata.target_directory.clone().into(),
            dependencies: None,
            downloads: None,
            has_downloaded: Arc::default(),
            original_launcher: launcher.clone(),
            launcher: launcher.clone(),
            layout: Arc::new(metadata::layout(root, &metadata)),
            metadata: Arc::new(metadata),
            toolchain: Arc::default(),
        };
        workspace.isolate();
        if accepting::are_configured_in(&workspace.directory()) {
            let toolchain = workspace.toolchain()?;
            let (name, value) =
                accepting::runner_that_removes(&toolchain.triples[0], &toolchain.runner);
            workspace.launcher.set_env(name, value);
        }
        Ok(workspace)
    }

    /// Loads the workspace again, from the files as they are now.
    pub fn reload(&self) -> Result<Workspace> {
        let manifest = self.directory().join("Cargo.toml");
        let workspace = Workspace::load(&self.root, &self.original_launcher, &manifest)?;
        Ok(workspace.with_dependencies(self.dependencies.clone(), self.downloads.clone()))
    }

    pub fn with_dependencies(
        self,
        dependencies: Option<Arc<Dependencies>>,
        downloads: Option<Downloads>,
    ) -> Workspace {
        Workspace {
            dependencies,
            downloads,
            ..self
        }
    }

    pub fn downloads(&self) -> Option<&Downloads> {
        self.downloads.as_ref()
    }

    /// Before the first build, downloads what a confined cargo could not.
    pub(super) fn download_once(&self) -> Result<()> {
        if self.has_dependencies() && !self.has_downloaded.swap(true, Ordering::Relaxed) {
            self.download()?;
        }
        Ok(())
    }

    fn download(&self) -> Result<()> {
        match &self.downloads {
            Some(downloads) => downloads.fetch(&self.directory(), &self.toolchain()?.triples),
            None => Ok(()),
        }
    }

    /// Downloads for the agent's own cargo during its call.
    pub fn downloading_during<T>(&self, call: impl FnOnce() -> T) -> T {
        match &self.downloads {
            Some(downloads) => downloads.answer_during(|| drop(self.download()), call),
            None => call(),
        }
    }

    /// `None` if there is nothing to borrow.
    pub(super) fn dependencies(&self) -> Option<&Dependencies> {
        self.dependencies
            .as_deref()
            .filter(|_| self.has_dependencies())
    }

    fn has_dependencies(&self) -> bool {
        let mut all = self
            .members()
            .iter()
            .flat_map(|package| &package.dependencies);
        all.any(|it| self.layout.package(&it.name).is_none())
    }

    pub fn sandbox(&self) -> Option<&Sandbox> {
        self.launcher.sandbox()
    }

    /// Other checkouts may build in a target folder that lies outside this one, and their artifacts
    /// must not pass for ours.
    fn isolate(&mut self) {
        if self.is_outside_checkout(&self.target_folder) {
            self.target_folder = self.directory().join("target");
            self.launcher
                .set_env("CARGO_TARGET_DIR", &self.target_folder);
        }
        // An empty wrapper keeps cargo from remembering what rustc has told it, so it is set only where needed.
        let may_name_one = |file: PathBuf| {
            files::read_text(&file).is_ok_and(|it| it.contains("wrapper") || it.contains("include"))
        };
        if self.settings_files().into_iter().any(may_name_one) {
            WRAPPER_VARIABLES
                .iter()
                .for_each(|name| self.launcher.set_env(name, ""));
        }
        // A path dependency beside the repository may lie in the temporary folder.
        let all = self
            .metadata
            .packages
            .iter()
            .flat_map(|package| &package.dependencies);
        for path in all.filter_map(|it| it.path.as_deref()) {
            if self.is_outside_checkout(path.as_ref()) {
                self.launcher.mount(path.as_ref(), Mode::ReadOnly);
            }
        }
        if self.build_folder() != self.metadata.target_directory {
            self.launcher
                .set_env("CARGO_BUILD_BUILD_DIR", &self.target_folder);
        }
    }

    /// Each `.cargo/config.toml` that counts here.
    pub fn settings_files(&self) -> Vec<PathBuf> {
        cargo_config2::Walk::new(&self.directory()).collect()
    }

    /// Where plain `cargo build` keeps the dependencies that it has built.
    pub fn build_folder(&self) -> &Path {
        let configured = self.metadata.build_directory.as_ref();
        configured
            .unwrap_or(&self.metadata.target_directory)
            .as_ref()
    }

    fn is_outside_checkout(&self, folder: &Path) -> bool {
        let resolved = dunce::canonicalize(folder).unwrap_or_else(|_| folder.into());
        !resolved.starts_with(&self.root)
    }

    /// The repository's root.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The root manifest's folder, within the repository.
    pub fn folder(&self) -> &RepoPath {
        &self.folder
    }

    /// The root manifest's folder, on disk.
    pub fn directory(&self) -> PathBuf {
        self.folder.under(&self.root)
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Where our builds go.
    pub fn target_folder(&self) -> &Path {
        &self.target_folder
    }

    /// Our folder in there. A link that an agent has put in its place must not lead us outside.
    pub(super) fn claim_own_folder(&self) -> PathBuf {
        let folder = self.target_folder.join("ralph");
        if let Some(link) = folder
            .ancestors()
            .take(2)
            .filter(|it| it.is_symlink())
            .last()
        {
            std::fs::remove_file(link).ok();
        }
        folder
    }

    /// Any cargo that a child of this launcher starts builds in `target_folder` too.
    pub fn launcher(&self) -> &Launcher {
        &self.launcher
    }

    pub fn cargo(&self, role: Role, subcommand: &str) -> Command {
        without_colours(self.plain_cargo(role, subcommand))
    }

    /// Like `cargo`, but without the variable that turns colours off, which tests would see.
    pub(super) fn plain_cargo(&self, role: Role, subcommand: &str) -> Command {
        let cargo = Cargo::new().arg(subcommand).into_command();
        self.launcher.adopt(role, &cargo, &self.directory())
    }

    pub(super) fn cargo_build(&self, build: CargoBuild) -> Command {
        let cargo = build.into_command();
        without_colours(self.launcher.adopt(Role::Build, &cargo, &self.directory()))
    }

    pub fn rustfmt(&self, selection: &Selection) -> Command {
        // Each package is named, since `--all` would take in path dependencies outside the
        // workspace too.
        let mut command = self.cargo(Role::Build, "fmt");
        for package in self.layout.package_names() {
            if selection.includes(package) {
                command = command.arg(format!("--package={package}"));
            }
        }
        command
    }

    /// Whether a selected package has a target of this kind.
    pub fn selects_any(&self, kind: TargetKind, selection: &Selection) -> bool {
        self.layout
            .targets()
            .any(|(package, target)| target.kind == kind && selection.includes(&package.name))
    }

    /// This is false for a target with `harness = false`.
    pub(super) fn uses_libtest(&self, target: &TargetId) -> bool {
        target.is_doctests() || self.layout.target(target).is_none_or(|it| it.harness)
    }

    /// Whether this is a library that no running test could load, unlike a shared one.
    pub(super) fn is_only_linked(&self, target: &TargetId) -> bool {
        let mut declared = self
            .member(&target.package)
            .into_iter()
            .flat_map(|package| &package.targets);
        target.kind == TargetKind::Lib
            && !declared
                .any(|target| target.is_dylib() || target.is_cdylib() || target.is_staticlib())
    }

    /// Whether plain `cargo test` leaves this target alone, though the task's packages include it.
    pub(super) fn is_beyond_cargo(&self, target: &TargetId, selection: &Selection) -> bool {
        let Some(package) = self.layout.package(&target.package) else {
            return false;
        };
        if selection.packages.is_empty() && self.is_no_default_member(&package.name) {
            return true;
        }
        // Programs are built only for integration tests, which may start them.
        let mut targets = package.targets.iter();
        target.kind == TargetKind::Bin
            && target.is_code()
            && !targets.any(|it| it.kind == TargetKind::Test && it.test)
    }

    /// Only the key `default-members` counts. Without it, the whole workspace is meant.
    fn is_no_default_member(&self, name: &str) -> bool {
        let defaults = &self.metadata.workspace_default_members;
        self.names_default_members
            && defaults.is_available()
            && self
                .member(name)
                .is_some_and(|it| !defaults.contains(&it.id))
    }

    /// These packages, and every member that depends on one of them, however indirectly.
    pub fn dependents(&self, mut names: BTreeSet<String>) -> BTreeSet<String> {
        loop {
            let count = names.len();
            for package in self.members() {
                let dependencies = &package.dependencies;
                if dependencies.iter().any(|other| names.contains(&other.name)) {
                    names.insert(package.name.to_string());
                }
            }
            if names.len() == count {
                return names;
            }
        }
    }

    /// The features that the selected packages declare, as `package/feature`.
    pub fn features(&self, selection: &Selection) -> BTreeSet<String> {
        let mut features = BTreeSet::new();
        for package in self
            .members()
            .iter()
            .filter(|package| selection.includes(&package.name))
        {
            features.extend(
                package
                    .features
                    .keys()
                    .map(|name| format!("{}/{name}", package.name)),
            );
        }
        features
    }

    pub(super) fn member(&self, name: &str) -> Option<&cargo_metadata::Package> {
        self.members().iter().find(|it| *it.name == name)
    }

    pub(super) fn members(&self) -> &[cargo_metadata::Package] {
        &self.metadata.packages
    }

    /// Converts a path that rustc or rustdoc printed, which is relative to the root manifest.
    pub(super) fn reported_path(&self, path: &str) -> RepoPath {
        RepoPath::relative(&self.root, &self.directory().join(path))
    }

    pub(super) fn toolchain(&self) -> Result<&Toolchain> {
        let loaded = self.toolchain.get_or_init(|| {
            Toolchain::load(&self.launcher, &self.directory()).map_err(|error| format!("{error:#}"))
        });
        // If an interrupt made the loading fail, the stored text no longer tells.
        process::check_interrupt()?;
        match loaded {
            Ok(toolchain) => Ok(toolchain),
            Err(error) => Err(anyhow!("could not read cargo's configuration: {error}")),
        }
    }
}

fn without_colours(cargo: Command) -> Command {
    cargo.env("CARGO_TERM_COLOR", "never")
}
