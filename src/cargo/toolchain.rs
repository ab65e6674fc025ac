//! What cargo's configuration and rustc say about running tests.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use cargo_config2::{Config, EnvConfigValue};

use super::accepting::ACCEPTING_VARIABLES;
use crate::process::{Launcher, Role};

pub struct Toolchain {
    /// The program and arguments that go before a test binary. It is usually empty.
    pub runner: Vec<OsString>,
    /// The platforms that are built for: the host, and any that the configuration names.
    pub triples: Vec<String>,
    pub rustdoc: PathBuf,
    /// Flags that make doctests link sooner. There are none if the project has a say in how its
    /// doctests are built or run.
    pub quick_flags: Vec<&'static str>,
    /// Whether rustdoc knows edition 2024, in which it compiles doctests as one program.
    pub can_merge_doctests: bool,
    /// The folder of the standard library.
    pub libraries: PathBuf,
    /// The configuration's `[env]` table.
    env: BTreeMap<String, EnvConfigValue>,
}

impl Toolchain {
    pub fn load(launcher: &Launcher, folder: &Path) -> Result<Toolchain> {
        let config = Config::load_with_cwd(folder)?;
        let rustc = Rustc::ask(&config, launcher, folder)?;
        let configured_targets = config.build_target_for_cli(None::<&str>)?;
        let triple = configured_targets.first().unwrap_or(&rustc.host).as_str();

        let mut runner = Vec::new();
        if let Some(configured) = config.runner(triple)? {
            runner.push(configured.path.into());
            runner.extend(configured.args);
        }
        let has_flags =
            config.rustdocflags(triple)?.is_some() || config.rustflags(triple)?.is_some();
        let is_customised = has_flags
            || !runner.is_empty()
            || !configured_targets.is_empty()
            || config.linker(triple)?.is_some();
        let quick_flags = if is_customised {
            Vec::new()
        } else {
            rustc.quick_flags()
        };

        Ok(Toolchain {
            runner,
            triples: [&configured_targets[..], std::slice::from_ref(&rustc.host)].concat(),
            rustdoc: config
                .build
                .rustdoc
                .clone()
                .unwrap_or_else(|| rustc.rustdoc()),
            quick_flags,
            can_merge_doctests: rustc.minor_version >= 85,
            libraries: rustc.libraries,
            env: config.env.clone(),
        })
    }

    /// The variables from `[env]` that a test is to get.
    pub fn variables(&self, launcher: &Launcher) -> Vec<(String, OsString)> {
        let effective = self.env.iter().filter(|(name, setting)| {
            (setting.force || launcher.inherited(name).is_none())
                && !ACCEPTING_VARIABLES.contains(&name.as_str())
        });
        effective
            .map(|(name, setting)| (name.clone(), setting.value.clone()))
            .collect()
    }
}

/// The 83 in `cargo 1.83.0 (…)`.
pub fn minor_version(version: &str) -> Option<u32> {
    version.split('.').nth(1)?.parse().ok()
}

/// What rustc says about itself.
struct Rustc {
    sysroot: PathBuf,
    libraries: PathBuf,
    host: String,
    minor_version: u32,
}

impl Rustc {
    fn ask(config: &Config, launcher: &Launcher, folder: &Path) -> Result<Rustc> {
        let program = config.build.rustc.as_deref().unwrap_or(Path::new("rustc"));
        let ask = |flags: &[&str]| {
            let output = launcher
                .command(Role::Tool, program, folder)
                .args(flags)
                .run()?;
            ensure!(output.succeeded(), "{}", output.stderr.trim());
            Ok(output.stdout)
        };
        let (folders, version) = (
            ask(&["--print=sysroot", "--print=target-libdir"])?,
            ask(&["-vV"])?,
        );
        let host = version.lines().find_map(|line| line.strip_prefix("host: "));
        let ([sysroot, libraries], Some(host)) = (&Vec::from_iter(folders.lines())[..], host)
        else {
            bail!("rustc printed no sysroot or no host");
        };
        Ok(Rustc {
            sysroot: sysroot.into(),
            libraries: libraries.into(),
            host: host.into(),
            minor_version: minor_version(&version).unwrap_or(0),
        })
    }

    fn rustdoc(&self) -> PathBuf {
        let bundled = self
            .sysroot
            .join("bin/rustdoc")
            .with_extension(env::consts::EXE_EXTENSION);
        if bundled.is_file() {
            bundled
        } else {
            "rustdoc".into()
        }
    }

    /// Most of a doctest's time goes into linking a copy of std, and into starting threads that
    /// have nothing to do.
    fn quick_flags(&self) -> Vec<&'static str> {
        let mut flags = vec!["-Cprefer-dynamic", "-Ccodegen-units=1"];
        let links_with_lld = self.host == "x86_64-unknown-linux-gnu"
            && self.minor_version >= 90
            && self.libraries.with_file_name("bin/gcc-ld").is_dir();
        if links_with_lld {
            flags.push("-Clink-arg=-Wl,--threads=1");
        }
        flags
    }
}
