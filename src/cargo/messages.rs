//! Gathers the JSON messages of one cargo command into a `Build`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{BuildScript, CompilerMessage, Message, PackageId};

use super::metadata;
use super::workspace::Workspace;
use crate::model::evidence::Diagnostic;
use crate::model::layout::{BuiltAs, TargetId};
use crate::model::task::Selection;
use crate::util::{printed, text};

/// More diagnostics than this tell nobody anything new.
const MOST_DIAGNOSTICS: usize = 2_000;

/// What was built of the workspace's own targets.
pub type Artifacts = BTreeMap<TargetId, Artifact>;

#[derive(Default)]
pub struct Artifact {
    pub executable: Option<PathBuf>,
    pub files: Vec<PathBuf>,
}

/// What a cargo command has reported so far.
#[derive(Default)]
pub struct Build {
    /// The entry of `matrix` that it is for.
    configuration: Option<String>,
    pub succeeded: bool,
    pub errors: Vec<Diagnostic>,
    /// Only those of the workspace's own packages.
    pub warnings: Vec<Diagnostic>,
    pub artifacts: Artifacts,
    /// The features that were turned on in the workspace, as `package/feature`.
    pub features: BTreeSet<String>,
    /// The variables that each package's build script passes on to its tests.
    pub script_variables: BTreeMap<String, Vec<(String, String)>>,
    /// The folders within the target folder where build scripts put native libraries.
    pub native_folders: BTreeSet<PathBuf>,
    /// The folders of the Rust libraries that are linked dynamically.
    pub shared_library_folders: BTreeSet<PathBuf>,
    /// What is built or fresh of the packages from a registry or from git.
    pub dependency_files: BTreeSet<PathBuf>,
    pub has_compiled_a_dependency: bool,
}

impl Build {
    pub fn of(selection: &Selection) -> Build {
        Build {
            configuration: selection.configuration.clone(),
            ..Build::default()
        }
    }

    /// Returns whether the line is a message of cargo's. A proc macro may print anything among those.
    pub fn read(&mut self, workspace: &Workspace, line: &str) -> bool {
        match serde_json::from_str(line) {
            Ok(Message::CompilerArtifact(artifact)) => self.read_artifact(workspace, artifact),
            Ok(Message::BuildScriptExecuted(script)) => self.read_build_script(workspace, script),
            Ok(Message::CompilerMessage(message)) => self.read_diagnostic(workspace, &message),
            other => return other.is_ok(),
        }
        true
    }

    /// Whether the compiler reported an error in this target, built as ordinary code or as tests.
    pub fn has_error_in(&self, target: &TargetId) -> bool {
        let code = target.as_code();
        self.errors
            .iter()
            .any(|error| error.target.as_ref() == Some(&code))
    }

    fn read_artifact(&mut self, workspace: &Workspace, built: cargo_metadata::Artifact) {
        if is_dependency(&built.package_id) {
            self.dependency_files
                .extend(built.filenames.iter().map(PathBuf::from));
            self.has_compiled_a_dependency |= !built.fresh;
        }
        if built.target.is_dylib() {
            let folders = built.filenames.iter().filter_map(|file| file.parent());
            self.shared_library_folders
                .extend(folders.map(PathBuf::from));
        }
        let Some(mut target) = self.target_id(workspace, &built.package_id, &built.target) else {
            return;
        };
        if built.profile.test {
            target.built_as = BuiltAs::Tests;
        }
        for feature in &built.features {
            self.features
                .insert(format!("{}/{feature}", target.package));
        }
        // Cargo may build one target twice, such as for the host and for another platform.
        let Artifact { executable, files } = self.artifacts.entry(target).or_default();
        files.extend(built.filenames.iter().map(PathBuf::from));
        *executable = executable.take().or(built.executable.map(PathBuf::from));
    }

    fn read_build_script(&mut self, workspace: &Workspace, script: BuildScript) {
        if is_dependency(&script.package_id) {
            self.dependency_files.insert(script.out_dir.clone().into());
        }
        for linked in &script.linked_paths {
            // The path may have its kind in front, as in `native=/some/folder`.
            let folder = match linked.as_str().split_once('=') {
                Some((_kind, folder)) => Path::new(folder),
                None => linked.as_std_path(),
            };
            if folder.starts_with(workspace.target_folder()) {
                self.native_folders.insert(folder.into());
            }
        }
        let Some(package) = member_name(workspace, &script.package_id) else {
            return;
        };

        let mut variables = script.env;
        variables.push(("OUT_DIR".into(), script.out_dir.into()));
        self.script_variables.insert(package, variables);
    }

    fn read_diagnostic(&mut self, workspace: &Workspace, from_compiler: &CompilerMessage) {
        let message = &from_compiler.message;
        let target = self.target_id(workspace, &from_compiler.package_id, &from_compiler.target);
        let list = match message.level {
            DiagnosticLevel::Error | DiagnosticLevel::Ice => &mut self.errors,
            DiagnosticLevel::Warning if target.is_some() => &mut self.warnings,
            _ => return,
        };
        if is_closing_count(message) || list.len() >= MOST_DIAGNOSTICS {
            return;
        }
        let rendered = message.rendered.as_ref().unwrap_or(&message.message);
        let rendered = text::clip(rendered, printed::LONGEST_MESSAGE);
        // A library and its unit tests report the same thing twice.
        if list.iter().any(|known| known.rendered == rendered) {
            return;
        }

        let mut diagnostic = Diagnostic {
            target,
            file: None,
            line: None,
            code: message.code.as_ref().map(|code| code.code.clone()),
            summary: text::one_line(&message.message, 200),
            rendered,
        };
        // An absolute path lies in a dependency or in the standard library, as with a macro of
        // theirs. The place of its call says more.
        let primary = message.spans.iter().find(|span| span.is_primary);
        let mut callers =
            std::iter::successors(primary, |span| Some(&span.expansion.as_ref()?.span));
        if let Some(span) = callers.find(|span| Path::new(&span.file_name).is_relative()) {
            diagnostic.file = Some(workspace.reported_path(&span.file_name));
            diagnostic.line = Some(span.line_start);
        }
        list.push(diagnostic);
    }

    /// The target built as ordinary code, or `None` if it belongs to a dependency.
    fn target_id(
        &self,
        workspace: &Workspace,
        package: &PackageId,
        target: &cargo_metadata::Target,
    ) -> Option<TargetId> {
        Some(TargetId {
            package: member_name(workspace, package)?,
            kind: metadata::target_kind(target),
            name: target.name.clone(),
            built_as: BuiltAs::Code,
            configuration: self.configuration.clone(),
        })
    }
}

/// Whether this is a line such as "2 warnings emitted".
fn is_closing_count(message: &cargo_metadata::diagnostic::Diagnostic) -> bool {
    let text = &message.message;
    message.spans.is_empty() && (text.starts_with("aborting due to") || text.ends_with(" emitted"))
}

fn is_dependency(id: &PackageId) -> bool {
    !id.repr.contains("path+file:")
}

fn member_name(workspace: &Workspace, id: &PackageId) -> Option<String> {
    let member = workspace.members().iter().find(|member| member.id == *id)?;
    Some(member.name.to_string())
}
