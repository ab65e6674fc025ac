//! Runs the cargo commands that compile: `build`, `clippy` and `doc`.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use escargot::Cargo;
use regex::Regex;

use super::messages::Build;
use super::room::verify_room;
use super::version::verify_version;
use super::workspace::Workspace;
use crate::model::evidence::Diagnostic;
use crate::model::layout::{BuiltAs, TargetKind};
use crate::model::progress::Progress;
use crate::model::task::Selection;
use crate::process::{Command, End, Lines, Stream};
use crate::util::text;

/// Only its progress bar tells how many crates cargo has yet to build.
const OUR_FLAGS: [&str; 3] = [
    "--keep-going",
    "--config=term.progress.when='always'",
    "--config=term.progress.width=80",
];
/// Each bar ends in a carriage return, and so do the blanks that wipe it.
static PROGRESS_BAR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?: *Building \[[^\]]*\] (\d+)/(\d+)[^\r\n]*| +)\r|\x1b\[K")
        .expect("the pattern is valid")
});

/// Runs `cargo clippy` or `cargo doc`. Returns its errors, and then its warnings.
///
/// A bench that is written for a nightly compiler is left out, since nobody can mend it.
pub fn lint(
    workspace: &Workspace,
    subcommand: &str,
    flags: &[&str],
    selection: &Selection,
    timeout: Duration,
    progress: &dyn Progress,
) -> Result<Vec<Diagnostic>> {
    const UNSTABLE_FEATURE: [&str; 2] = ["E0554", "E0658"];

    let build = compile(workspace, subcommand, flags, selection, timeout, progress)?;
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
pub fn build_tests(
    workspace: &Workspace,
    selection: &Selection,
    timeout: Duration,
    progress: &dyn Progress,
) -> Result<Build> {
    let flags = flags_for_tests(workspace, selection);
    compile(workspace, "build", &flags, selection, timeout, progress)
}

/// Gets what `build_tests` will need ahead of time, for a `setup` that runs cargo itself.
pub fn gather_dependencies(workspace: &Workspace, selection: &Selection) -> Result<()> {
    let flags = flags_for_tests(workspace, selection);
    gather(workspace, &command(workspace, "build", &flags, selection))
}

fn flags_for_tests(workspace: &Workspace, selection: &Selection) -> Vec<String> {
    let mut flags = vec!["--tests".into()];
    if selection.profile.is_none() {
        flags.push("--profile=test".into());
    }
    // Cargo complains about a flag that selects nothing.
    for (kind, flag) in [
        (TargetKind::Lib, "--lib"),
        (TargetKind::Bin, "--bins"),
        (TargetKind::Example, "--examples"),
    ] {
        if workspace.selects_any(kind, selection) {
            flags.push(flag.into());
        }
    }
    flags.extend(unwind_like_tests(workspace, selection));
    flags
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

fn command(
    workspace: &Workspace,
    subcommand: &str,
    flags: &[impl AsRef<str>],
    selection: &Selection,
) -> Command {
    let build = Cargo::new().build_with(subcommand).args(selection.flags());
    workspace.cargo_build(build.args(flags.iter().map(AsRef::as_ref)))
}

/// Downloads the dependencies, and copies those that were built elsewhere.
fn gather(workspace: &Workspace, build: &Command) -> Result<()> {
    workspace.download_once()?;
    match workspace.dependencies() {
        Some(dependencies) => {
            dependencies.borrow(build, &workspace.directory(), workspace.target_folder())
        }
        None => Ok(()),
    }
}

pub(super) fn compile(
    workspace: &Workspace,
    subcommand: &str,
    flags: &[impl AsRef<str>],
    selection: &Selection,
    timeout: Duration,
    progress: &dyn Progress,
) -> Result<Build> {
    gather(workspace, &command(workspace, subcommand, flags, selection))?;
    let flags = OUR_FLAGS.into_iter().chain(flags.iter().map(AsRef::as_ref));
    let command = command(workspace, subcommand, &Vec::from_iter(flags), selection);
    let (mut build, mut lines) = (Build::of(selection), Lines::default());
    let began = SystemTime::now();
    let output = command
        .timeout(timeout)
        .watch(&mut |stream, bytes: &[u8]| match stream {
            Stream::Out => {
                for line in lines.push(bytes) {
                    build.read(workspace, &line);
                }
            }
            _ => show_count(&String::from_utf8_lossy(bytes), progress),
        })?;
    let stderr = PROGRESS_BAR.replace_all(&output.stderr, "").into_owned();
    if let Some(dependencies) = workspace.dependencies()
        && build.has_compiled_a_dependency
    {
        dependencies.store(&build.dependency_files, workspace.target_folder(), began);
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
            let first_error = stderr.lines().find(|line| line.starts_with("error"));
            first_error.unwrap_or("cargo failed").to_owned()
        }
        End::Exited(_) | End::Stopped => return Ok(build),
    };
    build.errors.push(Diagnostic::of_cargo(summary, stderr));
    Ok(build)
}

fn show_count(stderr: &str, progress: &dyn Progress) {
    for bar in PROGRESS_BAR.captures_iter(stderr) {
        if let [Some(done), Some(total)] = [1, 2].map(|it| bar.get(it)?.as_str().parse().ok()) {
            progress.count("crates built", done, total);
        }
    }
}
