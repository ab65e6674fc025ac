//! Learns from cargo how it would run each library's doctests, so that we can run them ourselves.
//!
//! `cargo test --doc` runs libraries one after another, and narrowing it with `-p` changes the
//! features. So cargo is given our executable as its rustdoc, which prints each call and runs
//! nothing.

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::doctests::Doctests;
use super::test_env;
use super::toolchain::Toolchain;
use super::workspace::Workspace;
use crate::model::layout::BuiltAs;
use crate::model::task::Selection;
use crate::process::{self, LIBRARY_PATH, Role};

/// The variable that holds the real rustdoc's path while our executable stands in for it.
const REAL_RUSTDOC: &str = "CARGO_RALPH_REAL_RUSTDOC";
const MERGING_EDITION: &str = "--edition=2024";

/// One call that cargo made to rustdoc.
#[derive(Serialize, Deserialize)]
struct RustdocCall {
    folder: PathBuf,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
}

impl RustdocCall {
    fn variable(&self, wanted: &str) -> Option<OsString> {
        let (_, value) = self.env.iter().find(|(name, _)| name == wanted)?;
        Some(value.clone())
    }
}

/// If cargo started us as its rustdoc, prints the call and returns the exit code.
pub fn act_as_rustdoc(args: &[OsString]) -> Option<i32> {
    let real = env::var_os(REAL_RUSTDOC)?;
    if !args.iter().any(|arg| arg == "--test") {
        return Some(process::pass_through(&real, args));
    }
    // `find_doctests` set these for cargo alone, and the doctests must not see them.
    let ours = [REAL_RUSTDOC, "RUSTDOC", "CARGO_TERM_COLOR"];
    let call = RustdocCall {
        folder: env::current_dir().ok()?,
        args: args.into(),
        env: env::vars_os()
            .filter(|(name, _)| !ours.iter().any(|own| name == own))
            .collect(),
    };
    let line = serde_json::to_string(&call).ok()? + "\n";
    match std::io::stdout().write_all(line.as_bytes()) {
        Ok(()) => Some(0),
        Err(_) => Some(1),
    }
}

/// Those of each selected library that has them turned on, or else cargo's complaint.
pub fn find_doctests(
    workspace: &Workspace,
    selection: &Selection,
    timeout: Duration,
) -> Result<Result<Vec<Doctests>, String>> {
    let toolchain = workspace.toolchain()?;
    // In a sandbox, /proc does not show our process.
    let stand_in = match workspace.sandbox() {
        Some(_) => env::current_exe()?,
        None => process::own_executable()?,
    };
    let output = workspace
        .cargo(Role::Build, "test")
        .arg("--doc")
        .args(selection.flags())
        .env("RUSTDOC", stand_in)
        .env(REAL_RUSTDOC, &toolchain.rustdoc)
        .timeout(timeout)
        .run_with_full_stdout()?;
    if !output.succeeded() {
        if output.stderr.contains("no library targets found") {
            return Ok(Ok(Vec::new()));
        }
        return Ok(Err(output.stderr));
    }

    let mut found = Vec::new();
    for line in output.stdout.lines() {
        if let Ok(call) = serde_json::from_str(line)
            && let Some(doctests) = doctests_of(workspace, toolchain, selection, &call)
        {
            found.push(doctests);
        }
    }
    Ok(Ok(found))
}

fn doctests_of(
    workspace: &Workspace,
    toolchain: &Toolchain,
    selection: &Selection,
    call: &RustdocCall,
) -> Option<Doctests> {
    let package_name = call.variable("CARGO_PKG_NAME")?;
    let package = workspace.layout().package(package_name.to_str()?)?;
    let library = package.targets.iter().find(|target| target.doctest)?;

    let rustdoc = workspace
        .launcher()
        .command(Role::Test, &toolchain.rustdoc, &call.folder)
        .envs(call.env.clone());
    // The quick flags link std dynamically, so the doctests have to be able to find it.
    let libraries = test_env::search_path(
        vec![toolchain.libraries.clone()],
        call.variable(LIBRARY_PATH),
    );
    // Link-time optimisation needs a static std.
    let has_lto = call
        .args
        .iter()
        .any(|arg| arg.to_string_lossy().starts_with("lto"));
    let quick_flags: &[&str] = if has_lto { &[] } else { &toolchain.quick_flags };
    let quick = rustdoc
        .clone()
        .args(quick_flags)
        .env(LIBRARY_PATH, libraries);

    let mut merged = None;
    let is_edition = |arg: &&OsString| arg.to_string_lossy().starts_with("--edition=");
    let edition = call.args.iter().find(is_edition);
    if !quick_flags.is_empty()
        && toolchain.can_merge_doctests
        && edition.is_some_and(|own| own.as_os_str() < MERGING_EDITION)
    {
        let others = call.args.iter().filter(|arg| !is_edition(arg));
        merged = Some(quick.clone().args(others).arg(MERGING_EDITION));
    }
    Some(Doctests {
        target: selection.configured(package.target_id(library, BuiltAs::Doctests)),
        exact: rustdoc.args(&call.args),
        quick: quick.args(&call.args),
        merged,
    })
}
