//! Composes builds with escargot and decodes their messages.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use escargot::format::diagnostic::DiagnosticLevel;
use escargot::format::{self, Message};

use super::workspace::{Workspace, adopt, kind_of};
use crate::evidence::Diagnostic;
use crate::layout::{Role, TargetId, TargetKind};
use crate::process::{End, Lines, Stream, Watcher};
use crate::task::Selection;
use crate::{paths, text};

/// More diagnostics than this tell nobody anything new.
const MOST_DIAGNOSTICS: usize = 2_000;

#[derive(Default)]
pub struct Build {
    pub succeeded: bool,
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// The workspace's own.
    pub(super) artifacts: BTreeMap<TargetId, Artifact>,
    /// What each package's build script passes on to its tests.
    pub(super) script_env: BTreeMap<String, Vec<(String, String)>>,
    pub(super) native_folders: BTreeSet<PathBuf>,
}

pub(super) struct Artifact {
    pub executable: Option<PathBuf>,
    pub files: Vec<PathBuf>,
}

impl Workspace {
    /// Runs `cargo clippy` or `cargo doc` and gives what it reports.
    pub fn lint(
        &self,
        subcommand: &str,
        flags: &[&str],
        selection: &Selection,
        timeout: Duration,
    ) -> Result<Build> {
        self.compile(
            subcommand,
            flags,
            selection,
            timeout,
            &AtomicBool::new(false),
            &mut |_| {},
        )
    }

    /// Builds what `cargo test` would, and goes on past a broken target, which `cargo test` does not.
    pub(super) fn build_tests(
        &self,
        selection: &Selection,
        timeout: Duration,
        stop: &AtomicBool,
        on_artifact: &mut dyn FnMut(&Build),
    ) -> Result<Build> {
        let has = |kind| {
            self.layout
                .targets()
                .any(|(package, target)| target.kind == kind && selection.includes(&package.name))
        };
        let mut flags = vec!["--tests", "--profile=test"];
        let optional = [
            (TargetKind::Lib, "--lib"),
            (TargetKind::Bin, "--bins"),
            (TargetKind::Example, "--examples"),
        ];
        flags.extend(
            optional
                .into_iter()
                .filter(|(kind, _)| has(*kind))
                .map(|(_, flag)| flag),
        );
        self.compile("build", &flags, selection, timeout, stop, on_artifact)
    }

    fn compile(
        &self,
        subcommand: &str,
        flags: &[&str],
        selection: &Selection,
        timeout: Duration,
        stop: &AtomicBool,
        on_artifact: &mut dyn FnMut(&Build),
    ) -> Result<Build> {
        let composed = escargot::Cargo::new()
            .build_with(subcommand)
            .args(flags)
            .args(selection.flags())
            .arg("--keep-going")
            .into_command();
        let mut reader = Reader {
            workspace: self,
            build: Build::default(),
            lines: Lines::default(),
            stop,
            on_artifact,
        };
        let output = adopt(&self.launcher, &composed, &self.directory())
            .timeout(timeout)
            .watch(&mut reader, None)?;
        let mut build = reader.build;
        build.succeeded = output.succeeded();
        // Says nothing of the code, so it must not become a verdict.
        let says_full =
            |line: &str| line.contains("No space left on device") && !line.contains(" | ");
        if !build.succeeded
            && build
                .errors
                .iter()
                .map(|error| &error.rendered)
                .chain([&output.stderr])
                .any(|text| text.lines().any(says_full))
        {
            anyhow::bail!(
                "the disk is full: `cargo {subcommand}` could not write to {}",
                self.target.display()
            );
        }
        let summary = match output.end {
            End::TimedOut => {
                format!(
                    "`cargo {subcommand}` did not end within {} (`build-timeout`)",
                    text::duration(timeout)
                )
            }
            End::Exited(1..) if build.errors.is_empty() => output
                .stderr
                .lines()
                .find(|line| line.starts_with("error"))
                .unwrap_or("cargo failed")
                .into(),
            _ => return Ok(build),
        };
        build.errors.push(Diagnostic {
            target: None,
            file: None,
            line: None,
            summary,
            rendered: output.stderr,
        });
        Ok(build)
    }

    fn target_id(
        &self,
        manifest: Option<&Path>,
        target: &format::Target,
        role: Role,
    ) -> Option<TargetId> {
        let package = self
            .metadata
            .packages
            .iter()
            .find(|package| Some(package.manifest_path.as_std_path()) == manifest)?;
        Some(TargetId {
            package: package.name.to_string(),
            kind: kind_of(target.kind.first()?),
            name: target.name.to_string(),
            role,
        })
    }
}

struct Reader<'a> {
    workspace: &'a Workspace,
    build: Build,
    lines: Lines,
    stop: &'a AtomicBool,
    on_artifact: &'a mut dyn FnMut(&Build),
}

impl Watcher for Reader<'_> {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        let mut lines = std::mem::take(&mut self.lines);
        // A proc macro may print anything here.
        lines.feed(if stream == Stream::Out { bytes } else { &[] }, |line| {
            serde_json::from_str(line)
                .into_iter()
                .for_each(|message| self.read(message))
        });
        self.lines = lines;
    }

    fn wants_stop(&mut self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

impl Reader<'_> {
    fn read(&mut self, message: Message) {
        match message {
            Message::CompilerArtifact(artifact) => {
                let role = if artifact.profile.test {
                    Role::Tests
                } else {
                    Role::Code
                };
                let Some(id) = self.workspace.target_id(
                    artifact.manifest_path.as_deref(),
                    &artifact.target,
                    role,
                ) else {
                    return;
                };
                let known = self.build.artifacts.entry(id).or_insert(Artifact {
                    executable: artifact.executable.map(Into::into),
                    files: Vec::new(),
                });
                known
                    .files
                    .extend(artifact.filenames.into_iter().map(PathBuf::from));
                (self.on_artifact)(&self.build);
            }
            Message::BuildScriptExecuted(script) => {
                let folders = script
                    .linked_paths
                    .iter()
                    .map(|path| path.to_string_lossy())
                    .map(|path| {
                        PathBuf::from(path.split_once('=').map_or(&*path, |(_, folder)| folder))
                    });
                self.build
                    .native_folders
                    .extend(folders.filter(|folder| folder.starts_with(&self.workspace.target)));
                let id = serde_json::to_value(&script.package_id).unwrap_or_default();
                let Some(package) = self
                    .workspace
                    .metadata
                    .packages
                    .iter()
                    .find(|package| id == *package.id.repr)
                else {
                    return;
                };
                let out_dir = script
                    .out_dir
                    .map(|folder| ("OUT_DIR".into(), folder.display().to_string()));
                let env = script
                    .env
                    .into_iter()
                    .map(|(name, value)| (name.into(), value.into()))
                    .chain(out_dir);
                self.build
                    .script_env
                    .insert(package.name.to_string(), env.collect());
            }
            Message::CompilerMessage(from) => self.diagnostic(&from),
            _ => {}
        }
    }

    fn diagnostic(&mut self, from: &format::FromCompiler) {
        let message = &from.message;
        let target =
            self.workspace
                .target_id(from.manifest_path.as_deref(), &from.target, Role::Code);
        let list = match message.level {
            DiagnosticLevel::Error | DiagnosticLevel::Ice => &mut self.build.errors,
            DiagnosticLevel::Warning if target.is_some() => &mut self.build.warnings,
            _ => return,
        };
        let rendered = text::clip(
            message.rendered.as_deref().unwrap_or(&message.message),
            4_000,
        );
        let is_tally = message.spans.is_empty()
            && (message.message.starts_with("aborting due to")
                || message.message.ends_with(" emitted"));
        // A library and its unit tests report the same thing twice.
        if is_tally
            || list.len() >= MOST_DIAGNOSTICS
            || list.iter().any(|known| known.rendered == rendered)
        {
            return;
        }
        let span = message
            .spans
            .iter()
            .find(|span| span.is_primary)
            .filter(|span| span.file_name.is_relative());
        let file = span.map(|span| {
            paths::relative(
                &self.workspace.root,
                &self.workspace.directory().join(&span.file_name),
            )
        });
        list.push(Diagnostic {
            target,
            file,
            line: span.map(|span| span.line_start),
            summary: text::one_line(&message.message, 200),
            rendered,
        });
    }
}
