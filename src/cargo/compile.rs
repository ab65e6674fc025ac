//! Runs the cargo commands that compile: `build`, `clippy` and `doc`.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use escargot::Cargo;

use super::messages::Build;
use super::room::verify_room;
use super::version::verify_version;
use super::workspace::Workspace;
use crate::model::evidence::Diagnostic;
use crate::model::layout::{BuiltAs, TargetId, TargetKind};
use crate::model::task::Selection;
use crate::process::{End, Lines, Stream, Watcher};
use crate::util::text;

/// Follows a build while it runs.
pub trait BuildWatcher {
    /// One more target of the workspace has been built.
    fn artifact_built(&mut self, so_far: &Build);

    fn wants_stop(&self) -> bool;
}

pub(super) struct Nobody;

impl BuildWatcher for Nobody {
    fn artifact_built(&mut self, _: &Build) {}

    fn wants_stop(&self) -> bool {
        false
    }
}

/// Runs `cargo clippy` or `cargo doc`. Returns its errors, and then its warnings.
///
/// A bench that is written for a nightly compiler is left out, since nobody can mend it.
pub fn lint(
    workspace: &Workspace,
    subcommand: &str,
    flags: &[&str],
    selection: &Selection,
    timeout: Duration,
) -> Result<Vec<Diagnostic>> {
    const UNSTABLE_FEATURE: [&str; 2] = ["E0554", "E0658"];

    let build = compile(
        workspace,
        subcommand,
        flags,
        selection,
        timeout,
        &mut Nobody,
    )?;
    let mut for_nightly = Vec::new();
    for error in &build.errors {
        if error
            .code
            .as_deref()
            .is_some_and(|code| UNSTABLE_FEATURE.contains(&code))
        {
            for_nightly.extend(
                error
                    .target
                    .clone()
                    .filter(|it| it.kind == TargetKind::Bench),
            );
        }
    }
    let mut found = [build.errors, build.warnings].concat();
    found.retain(|it| {
        it.target
            .as_ref()
            .is_none_or(|target| !for_nightly.contains(target))
    });
    Ok(found)
}

/// Builds what `cargo test` would, but goes on past a broken target, which `cargo test` cannot.
///
/// With `only`, the other test binaries are left out where cargo allows it. Libraries and programs
/// never are, since any test may load or start them.
pub fn build_tests(
    workspace: &Workspace,
    selection: &Selection,
    only: Option<&TargetId>,
    timeout: Duration,
    watcher: &mut dyn BuildWatcher,
) -> Result<Build> {
    let mut flags = match only {
        Some(target) if target.is_doctests() => vec![],
        Some(target) if target.kind == TargetKind::Test => vec!["--test", &target.name],
        _ => vec!["--tests"],
    };
    if selection.profile.is_none() {
        flags.push("--profile=test");
    }
    // Cargo complains about a flag that selects nothing.
    for (kind, flag) in [
        (TargetKind::Lib, "--lib"),
        (TargetKind::Bin, "--bins"),
        (TargetKind::Example, "--examples"),
    ] {
        if workspace.selects_any(kind, selection) {
            flags.push(flag);
        }
    }
    let unwind = unwind_like_tests(workspace, selection);
    flags.extend(unwind.as_deref());
    compile(workspace, "build", &flags, selection, timeout, watcher)
}

/// With `panic = "abort"`, `cargo build` makes a library once for the tests and once more. If its
/// file has no hash in its name, the two builds race. `cargo test` makes only the first.
fn unwind_like_tests(workspace: &Workspace, selection: &Selection) -> Option<String> {
    let mut targets = workspace.layout().targets();
    let has_unhashed_file = targets.any(|(package, target)| {
        target.kind == TargetKind::Lib
            && !workspace.is_only_linked(&package.target_id(target, BuiltAs::Code))
    });
    let profile = match selection.profile.as_deref() {
        None | Some("test") => "dev",
        Some("bench") => "release",
        Some(other) => other,
    };
    has_unhashed_file.then(|| format!("--config=profile.{profile}.panic='unwind'"))
}

pub(super) fn compile(
    workspace: &Workspace,
    subcommand: &str,
    flags: &[&str],
    selection: &Selection,
    timeout: Duration,
    watcher: &mut dyn BuildWatcher,
) -> Result<Build> {
    let mut reader = MessageReader {
        workspace,
        build: Build::default(),
        lines: Lines::default(),
        watcher,
    };
    let command = |keep_going: Option<&str>| {
        let build = Cargo::new().build_with(subcommand).args(selection.flags());
        workspace
            .cargo_build(build.args(keep_going).args(flags))
            .timeout(timeout)
    };
    workspace.download_once()?;
    let target = workspace.target_folder();
    if let Some(dependencies) = workspace.dependencies() {
        // A build of one test needs nothing that the build of all has not had.
        let mut kind = [vec![subcommand.to_owned()], selection.flags()].concat();
        kind.extend((subcommand != "build").then(|| flags.join(" ")));
        dependencies.borrow(kind, &command(None), &workspace.directory(), target)?;
    }
    let began = SystemTime::now();
    let output = command(Some("--keep-going")).watch(&mut reader)?;

    let mut build = reader.build;
    if let Some(dependencies) = workspace.dependencies()
        && build.has_compiled_a_dependency
    {
        dependencies.store(&build.dependency_files, target, began);
    }
    build.succeeded = output.succeeded();

    let blames_the_source = build.errors.iter().any(|error| error.file.is_some());
    if matches!(output.end, End::Exited(1..)) && !blames_the_source {
        verify_room(workspace)?;
        verify_version(workspace)?;
    }

    let summary = match output.end {
        End::TimedOut => format!(
            "`cargo {subcommand}` did not end within {} (`build-timeout`)",
            text::duration(timeout)
        ),
        End::Exited(1..) if build.errors.is_empty() => {
            let first_error = output.stderr.lines().find(|line| line.starts_with("error"));
            first_error.unwrap_or("cargo failed").to_owned()
        }
        End::Exited(_) | End::Stopped => return Ok(build),
    };
    build
        .errors
        .push(Diagnostic::of_cargo(summary, output.stderr));
    Ok(build)
}

struct MessageReader<'a> {
    workspace: &'a Workspace,
    build: Build,
    lines: Lines,
    watcher: &'a mut dyn BuildWatcher,
}

impl Watcher for MessageReader<'_> {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        if stream != Stream::Out {
            return;
        }
        for line in self.lines.push(bytes) {
            // A proc macro may print anything here.
            let Ok(message) = serde_json::from_str(&line) else {
                continue;
            };
            let is_new_artifact = self.build.read(self.workspace, message);
            if is_new_artifact {
                self.watcher.artifact_built(&self.build);
            }
        }
    }

    fn wants_stop(&mut self) -> bool {
        self.watcher.wants_stop()
    }
}
