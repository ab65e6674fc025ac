//! Learns from cargo how it would run each library's doctests, so that we can run them ourselves.
//!
//! `cargo test --doc` runs libraries one after another, and narrowing it with `-p` changes the
//! features. So cargo is given our executable as its rustdoc, which prints each call and runs nothing.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::env::search_path;
use super::unit::{Harness, Unit};
use super::workspace::Workspace;
use crate::layout::Role;
use crate::process::{self, LIBRARY_PATH};
use crate::task::Selection;

/// Holds the real rustdoc while our executable stands in for it.
const REAL_RUSTDOC: &str = "CARGO_RALPH_REAL_RUSTDOC";

#[derive(Serialize, Deserialize)]
struct Invocation {
    folder: PathBuf,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
}

/// If cargo started us as rustdoc, acts the part and gives the exit code.
pub fn stand_in(args: &[OsString]) -> Option<i32> {
    let real = env::var_os(REAL_RUSTDOC)?;
    if !args.iter().any(|arg| arg == "--test") {
        return Some(process::pass_through(&real, args));
    }
    let env = env::vars_os()
        .filter(|(name, _)| name != REAL_RUSTDOC && name != "RUSTDOC" && name != "CARGO_TERM_COLOR")
        .collect();
    let invocation = Invocation {
        folder: env::current_dir().ok()?,
        args: args.into(),
        env,
    };
    let line = serde_json::to_string(&invocation).ok()? + "\n";
    Some(i32::from(
        std::io::Write::write_all(&mut std::io::stdout(), line.as_bytes()).is_err(),
    ))
}

impl Workspace {
    /// A unit for each selected library with doctests, or what cargo said if it would not run them.
    pub(super) fn doctest_units(
        &self,
        selection: &Selection,
        timeout: Duration,
    ) -> Result<Result<Vec<Unit>, String>> {
        let toolchain = self.toolchain()?;
        let cargo = self
            .cargo("test")
            .arg("--doc")
            .args(selection.flags())
            .timeout(timeout);
        let output = cargo
            .env("RUSTDOC", process::own_executable()?)
            .env(REAL_RUSTDOC, &toolchain.rustdoc)
            .read()?;
        if !output.succeeded() {
            return Ok(if output.stderr.contains("no library targets found") {
                Ok(Vec::new())
            } else {
                Err(output.stderr)
            });
        }
        let unit = |call: Invocation| {
            let variable = |wanted: &str| {
                call.env
                    .iter()
                    .find(|(name, _)| name == wanted)
                    .map(|(_, value)| value.clone())
            };
            let package = self.layout.package(variable("CARGO_PKG_NAME")?.to_str()?)?;
            let id = package.id(
                package.targets.iter().find(|target| target.doctest)?,
                Role::Doctests,
            );
            let plain = self
                .launcher
                .command(&toolchain.rustdoc, &call.folder)
                .args(&call.args)
                .envs(call.env.clone());
            let libraries = search_path(
                [toolchain.libraries.clone()].into_iter(),
                variable(LIBRARY_PATH),
            );
            let quick = plain
                .clone()
                .args(&toolchain.quick_flags)
                .env(LIBRARY_PATH, libraries);
            Some(Unit {
                id,
                harness: Harness::Rustdoc {
                    plain: plain.into(),
                    quick: quick.into(),
                },
            })
        };
        Ok(Ok(output
            .stdout
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .filter_map(unit)
            .collect()))
    }
}
