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
use crate::model::layout::{BuiltAs, TargetId, TargetKind};
use crate::model::progress::Progress;
use crate::model::task::Selection;
use crate::process::{Command, End, Lines, Stream, Watcher};
use crate::util::text;

const LONGEST_PLANNING: Duration = Duration::from_mins(30);

/// Only its progress bar tells how many crates cargo has yet to build.
const WITH_PROGRESS_BAR: [&str; 2] = [
    "--config=term.progress.when='always'",
    "--config=term.progress.width=80",
];
/// Each bar ends in a carriage return, and so do the blanks that wipe it.
static PROGRESS_BAR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?: *Building \[[^\]]*\] (\d+)/(\d+)[^\r\n]*| +)\r|\x1b\[K")
        .expect("the pattern is valid")
});

/// Follows a build while it runs.
pub trait BuildWatcher {
    /// One more target of the workspace has been built.
    fn artifact_built(&mut self, so_far: &Build);

    fn wants_stop(&self) -> bool;

    fn progress(&self) -> &dyn Progress;
}

/// Only shows how far the build is.
pub(super) struct Onlooker<'a>(pub &'a dyn Progress);

impl BuildWatcher for Onlooker<'_> {
    fn artifact_built(&mut self, _: &Build) {}

    fn progress(&self) -> &dyn Progress {
        self.0
    }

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
    progress: &dyn Progress,
) -> Result<Vec<Diagnostic>> {
    const UNSTABLE_FEATURE: [&str; 2] = ["E0554", "E0658"];

    let build = compile(
        workspace,
        subcommand,
        flags,
        selection,
        timeout,
        &mut Onlooker(progress),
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
    let flags = flags_for_tests(workspace, selection, only);
    compile(
        workspace,
        "build",
        &Vec::from_iter(flags.iter().map(String::as_str)),
        selection,
        timeout,
        watcher,
    )
}

/// Gets what `build_tests` will need ahead of time, for a `setup` that runs cargo itself.
pub fn gather_dependencies(workspace: &Workspace, selection: &Selection) -> Result<()> {
    let flags = flags_for_tests(workspace, selection, None);
    gather(
        workspace,
        "build",
        &Vec::from_iter(flags.iter().map(String::as_str)),
        selection,
    )
}

fn flags_for_tests(
    workspace: &Workspace,
    selection: &Selection,
    only: Option<&TargetId>,
) -> Vec<String> {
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
    flags
        .into_iter()
        .map(String::from)
        .chain(unwind_like_tests(workspace, selection))
        .collect()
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
    flags: &[&str],
    selection: &Selection,
) -> Command {
    workspace.cargo_build(
        Cargo::new()
            .build_with(subcommand)
            .args(selection.flags())
            .args(flags),
    )
}

/// Downloads the dependencies, and copies those that were built elsewhere.
fn gather(
    workspace: &Workspace,
    subcommand: &str,
    flags: &[&str],
    selection: &Selection,
) -> Result<()> {
    workspace.download_once()?;
    let Some(dependencies) = workspace.dependencies() else {
        return Ok(());
    };
    // A build of one test needs nothing that the build of all has not had.
    let mut kind = [vec![subcommand.to_owned()], selection.flags()].concat();
    kind.extend((subcommand != "build").then(|| flags.join(" ")));
    let build = command(workspace, subcommand, flags, selection).timeout(LONGEST_PLANNING);
    dependencies.borrow(
        kind,
        &build,
        &workspace.directory(),
        workspace.target_folder(),
    )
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
    gather(workspace, subcommand, flags, selection)?;
    let began = SystemTime::now();
    let flags = [&["--keep-going"], &WITH_PROGRESS_BAR[..], flags].concat();
    let output = command(workspace, subcommand, &flags, selection)
        .timeout(timeout)
        .watch(&mut reader)?;
    let stderr = PROGRESS_BAR.replace_all(&output.stderr, "").into_owned();

    let mut build = reader.build;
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

struct MessageReader<'a> {
    workspace: &'a Workspace,
    build: Build,
    lines: Lines,
    watcher: &'a mut dyn BuildWatcher,
}

impl Watcher for MessageReader<'_> {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        if stream != Stream::Out {
            let text = String::from_utf8_lossy(bytes);
            let bars = PROGRESS_BAR.captures_iter(&text);
            let counts = bars.filter_map(|it| {
                Some((
                    it.get(1)?.as_str().parse().ok()?,
                    it.get(2)?.as_str().parse().ok()?,
                ))
            });
            if let Some((done, total)) = counts.last() {
                self.watcher.progress().count("crates built", done, total);
            }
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
