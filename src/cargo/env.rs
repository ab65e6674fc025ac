//! Starts a test binary the way that `cargo test` does: its runner, folder and environment.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use cargo_config2::Config;

use super::compile::Build;
use super::workspace::Workspace;
use crate::layout::{Role, TargetId, TargetKind};
use crate::process::{Command, LIBRARY_PATH};

pub(super) struct Toolchain {
    pub runner: Vec<OsString>,
    pub rustdoc: PathBuf,
    /// Flags that make doctests link sooner. None if the project has a say in how they are built or run.
    pub quick_flags: Vec<&'static str>,
    pub libraries: PathBuf,
    env: Vec<(String, OsString)>,
}

impl Workspace {
    pub(super) fn toolchain(&self) -> Result<&Toolchain> {
        let loaded = self
            .toolchain
            .get_or_init(|| self.load_toolchain().map_err(|error| format!("{error:#}")));
        crate::process::check_interrupt()?;
        loaded
            .as_ref()
            .map_err(|error| anyhow!("could not read cargo's configuration: {error}"))
    }

    fn load_toolchain(&self) -> Result<Toolchain> {
        let config = Config::load_with_cwd(self.directory())?;
        let rustc = self.launcher.command(
            config.build.rustc.as_deref().unwrap_or("rustc".as_ref()),
            &self.directory(),
        );
        let output = rustc
            .args([
                "--print=sysroot",
                "--print=target-libdir",
                "--print=host-tuple",
            ])
            .run()?;
        ensure!(output.succeeded(), "{}", output.stderr.trim());
        let [sysroot, libraries, host] = output
            .stdout
            .lines()
            .collect::<Vec<_>>()
            .try_into()
            .ok()
            .context("rustc printed no sysroot")?;
        let chosen = config.build_target_for_cli(None::<&str>)?;
        let triple = chosen.first().map_or(host, String::as_str);
        let runner = config
            .runner(triple)?
            .map(|runner| [vec![runner.path.into()], runner.args].concat())
            .unwrap_or_default();
        let bundled = Path::new(sysroot)
            .join("bin/rustdoc")
            .with_extension(env::consts::EXE_EXTENSION);
        let applies = |(name, value): &(&String, &cargo_config2::EnvConfigValue)| {
            value.force || env::var_os(name).is_none()
        };
        let has_flags =
            config.rustdocflags(triple)?.is_some() || config.rustflags(triple)?.is_some();
        let mut quick_flags = Vec::new();
        if runner.is_empty() && chosen.is_empty() && !has_flags && config.linker(triple)?.is_none()
        {
            // Most of a doctest's time goes into linking a copy of std, and into threads that have nothing to do.
            quick_flags.extend(["-Cprefer-dynamic", "-Ccodegen-units=1"]);
            let links_with_lld = host == "x86_64-unknown-linux-gnu"
                && Path::new(libraries).with_file_name("bin/gcc-ld").is_dir();
            quick_flags.extend(links_with_lld.then_some("-Clink-arg=-Wl,--threads=1"));
        }
        Ok(Toolchain {
            quick_flags,
            runner,
            rustdoc: config
                .build
                .rustdoc
                .clone()
                .unwrap_or(if bundled.is_file() {
                    bundled
                } else {
                    "rustdoc".into()
                }),
            libraries: libraries.into(),
            env: config
                .env
                .iter()
                .filter(applies)
                .map(|(name, value)| (name.clone(), value.value.clone()))
                .collect(),
        })
    }

    /// The command to which a test binary's path, and then its arguments, are to be added.
    pub(super) fn test_command(
        &self,
        id: &TargetId,
        executable: &Path,
        build: &Build,
    ) -> Result<impl Fn(&Path) -> Command + use<>> {
        let toolchain = self.toolchain()?;
        let package = self
            .metadata
            .packages
            .iter()
            .find(|package| *package.name == id.package)
            .context("no such package")?;
        let folder: PathBuf = package
            .manifest_path
            .parent()
            .context("no package folder")?
            .into();

        let mut variables = toolchain.env.clone();
        let mut set = |name: &str, value: OsString| variables.push((name.into(), value));
        set(
            "CARGO",
            env::var_os("CARGO")
                .or_else(|| which::which("cargo").ok().map(Into::into))
                .unwrap_or_default(),
        );
        set("CARGO_MANIFEST_DIR", folder.clone().into());
        set("CARGO_MANIFEST_PATH", package.manifest_path.clone().into());
        for (name, value) in package_variables(package) {
            set(
                &format!("CARGO_PKG_{name}"),
                value.unwrap_or_default().into(),
            );
        }
        for (name, value) in build.script_env.get(&id.package).into_iter().flatten() {
            set(name, value.into());
        }
        let is_bin = |bin: &TargetId| {
            (&bin.package, bin.kind, bin.role) == (&id.package, TargetKind::Bin, Role::Code)
        };
        for (bin, artifact) in build.artifacts.iter().filter(|(bin, _)| {
            is_bin(bin) && matches!(id.kind, TargetKind::Test | TargetKind::Bench)
        }) {
            set(
                &format!("CARGO_BIN_EXE_{}", bin.name),
                artifact.executable.clone().unwrap_or_default().into(),
            );
        }
        let profile = executable.ancestors().nth(2).context("no profile folder")?;
        let own = build.native_folders.iter().cloned().chain([
            profile.into(),
            profile.join("deps"),
            toolchain.libraries.clone(),
        ]);
        set(LIBRARY_PATH, search_path(own, env::var_os(LIBRARY_PATH)));

        let (launcher, runner) = (self.launcher.clone(), toolchain.runner.clone());
        Ok(move |executable: &Path| {
            let words = [&runner[..], &[executable.into()]].concat();
            launcher
                .command(&words[0], &folder)
                .args(&words[1..])
                .envs(variables.clone())
        })
    }
}

pub(super) fn search_path(
    first: impl Iterator<Item = PathBuf>,
    inherited: Option<OsString>,
) -> OsString {
    env::join_paths(first.chain(inherited.iter().flat_map(env::split_paths))).unwrap_or_default()
}

fn package_variables(package: &cargo_metadata::Package) -> [(&'static str, Option<String>); 14] {
    let version = &package.version;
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
        (
            "LICENSE_FILE",
            package.license_file.as_ref().map(ToString::to_string),
        ),
        ("README", package.readme.as_ref().map(ToString::to_string)),
        // cargo_metadata pads "1.80" to three parts, and nearly every manifest writes two.
        (
            "RUST_VERSION",
            package
                .rust_version
                .as_ref()
                .map(|version| version.to_string().trim_end_matches(".0").into()),
        ),
    ]
}
