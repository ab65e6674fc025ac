//! A task once its layers are merged and validated. Paths and globs are relative to the repository.
//!
//! The journal stores this type, so a new field needs a default and no field may be renamed.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::paths;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub name: String,
    /// The package that declares the task, unless the workspace does.
    pub package: Option<String>,
    /// The folder of the manifest that declares the task.
    pub folder: String,
    /// The folder of the workspace's root manifest.
    pub workspace: String,
    /// Given on the command line, and in no manifest.
    pub is_one_off: bool,
    pub goal: String,
    pub goal_file: Option<String>,
    pub conditions: Conditions,
    pub rules: Rules,
    pub selection: Selection,
    pub agents: Agents,
    pub limits: Limits,
    pub needs: Vec<String>,
    /// The finished stages before this one, whose conditions keep holding.
    pub earlier: Vec<Task>,
    /// Untracked files to copy into a worktree.
    pub copy: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conditions {
    pub tests: Vec<String>,
    pub test_targets: Vec<String>,
    /// No test is the goal, so only new failures count: the gate for a pull request.
    pub regressions_only: bool,
    pub clippy: bool,
    pub fmt: bool,
    pub doc: bool,
    pub checks: Vec<Check>,
    pub max_file_lines: Option<usize>,
    pub checklist: Option<String>,
    pub require_signal: bool,
    pub fixed_point: bool,
    pub reviewer: Option<Agent>,
    pub holdout: Option<PathBuf>,
    pub reproduce: bool,
}

impl Conditions {
    pub fn names_tests(&self) -> bool {
        !self.tests.is_empty() || !self.test_targets.is_empty()
    }

    /// Whether done takes the word of an agent, besides the evidence.
    pub fn needs_a_call(&self) -> bool {
        self.require_signal || self.fixed_point || self.reviewer.is_some()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    pub protect: Vec<String>,
    pub allow: Option<Vec<String>>,
    pub reference: Vec<String>,
    pub edit_tests: Vec<String>,
    pub allow_new_dependencies: bool,
    pub allow_unsafe: bool,
    pub allow_harness_changes: bool,
    pub max_changed_lines: Option<usize>,
    pub max_new_files: Option<usize>,
}

/// What cargo builds and which tests run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    pub packages: Vec<String>,
    pub features: Vec<String>,
    pub all_features: bool,
    pub no_default_features: bool,
    pub skip: Vec<String>,
    pub test_jobs: Option<usize>,
}

impl Selection {
    pub fn includes(&self, package: &str) -> bool {
        self.packages.is_empty() || self.packages.iter().any(|name| name == package)
    }

    pub fn skips(&self, test: &str) -> bool {
        self.skip.iter().any(|filter| test.contains(filter))
    }

    /// The flags for any cargo command that builds.
    pub fn flags(&self) -> Vec<String> {
        let mut flags: Vec<_> = self
            .packages
            .iter()
            .map(|name| format!("--package={name}"))
            .collect();
        flags.extend(self.packages.is_empty().then(|| "--workspace".into()));
        flags.extend(
            (!self.features.is_empty()).then(|| format!("--features={}", self.features.join(","))),
        );
        flags.extend(self.all_features.then(|| "--all-features".into()));
        flags.extend(
            self.no_default_features
                .then(|| "--no-default-features".into()),
        );
        flags
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Agents {
    /// Unset, the first preset that is installed.
    pub first: Option<Agent>,
    pub model: Option<String>,
    pub args: Vec<String>,
    pub escalate: Vec<Agent>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Agent {
    Preset { name: String, model: Option<String> },
    Fix,
    Command(Vec<String>),
}

impl Agent {
    pub const PRESETS: [&str; 4] = ["claude", "codex", "gemini", "opencode"];

    /// Reads `fix`, `claude` or `claude:MODEL`.
    pub fn named(text: &str) -> Option<Agent> {
        let (name, model) = text
            .split_once(':')
            .map_or((text, None), |(name, model)| (name, Some(model.into())));
        match text {
            "fix" => Some(Agent::Fix),
            _ => Agent::PRESETS.contains(&name).then(|| Agent::Preset {
                name: name.into(),
                model,
            }),
        }
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Agent::Preset {
                name,
                model: Some(model),
            } => write!(f, "{name}:{model}"),
            Agent::Preset { name, model: None } => f.write_str(name),
            Agent::Fix => f.write_str("fix"),
            Agent::Command(words) => {
                let short: Vec<_> = words
                    .iter()
                    .take(3)
                    .map(|word| paths::file_name(word))
                    .collect();
                f.write_str(&crate::text::one_line(&short.join(" "), 48))
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// Where it runs: the folder of the manifest that declares it.
    pub folder: String,
    pub command: CommandLine,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum CommandLine {
    Shell(String),
    Words(Vec<String>),
}

impl fmt::Display for CommandLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            CommandLine::Shell(script) => f.write_str(script),
            CommandLine::Words(words) => f.write_str(
                &shlex::try_join(words.iter().map(String::as_str))
                    .unwrap_or_else(|_| words.join(" ")),
            ),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    pub max_iterations: usize,
    pub max_stalls: usize,
    pub max_time: Option<Duration>,
    pub max_tokens: Option<u64>,
    pub max_cost: Option<f64>,
    pub max_wait: Duration,
    pub agent_timeout: Duration,
    pub build_timeout: Option<Duration>,
    pub test_timeout: Option<Duration>,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            max_iterations: 10,
            max_stalls: 3,
            max_time: None,
            max_tokens: None,
            max_cost: None,
            max_wait: Duration::from_hours(6),
            agent_timeout: Duration::from_mins(30),
            build_timeout: None,
            test_timeout: None,
        }
    }
}

impl Task {
    /// This task and the stages before it.
    pub fn stages(&self) -> impl Iterator<Item = &Task> {
        std::iter::once(self).chain(&self.earlier)
    }

    /// The line that lets the task change the tests in these files, as its own manifest would spell it.
    pub fn edit_tests_line<'a>(&self, files: impl IntoIterator<Item = &'a str>) -> String {
        let folder = std::path::Path::new(&self.folder);
        let granted = self
            .rules
            .edit_tests
            .iter()
            .map(|glob| glob.trim_start_matches('/').to_owned());
        let globs = granted.chain(files.into_iter().map(paths::escape_glob));
        let quoted: Vec<_> = globs
            .map(|glob| serde_json::Value::from(paths::relative(folder, glob.as_ref())).to_string())
            .collect();
        format!("edit-tests = [{}]", quoted.join(", "))
    }
}
