//! A task once its layers are merged and validated. Most fields are the manifest's keys, which
//! docs/manifest.md explains. Paths and globs are relative to the repository's root.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::agent::Agent;
pub use super::command::{Check, CommandLine, Services};
use super::globs::{self, Globs};
use super::layout::{self, TargetId};
use super::metric::Metric;
use super::path::RepoPath;
use super::reason::Kind;
use super::rules::Level;
pub use super::rules::Rules;
pub use super::selection::{Runner, Selection};
use super::test_id::TestId;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Task {
    pub name: String,
    /// The package that declares the task, or `None` if the workspace does.
    pub package: Option<String>,
    /// The folder of the manifest that declares the task.
    pub folder: RepoPath,
    /// The folder of the workspace's root manifest.
    pub workspace: RepoPath,
    /// Whether the task was given on the command line and is in no manifest.
    pub is_one_off: bool,
    /// The URL of the issue that is its goal.
    pub issue: Option<String>,
    pub goal: String,
    pub goal_file: Option<RepoPath>,
    pub conditions: Conditions,
    pub rules: Rules,
    pub selection: Selection,
    pub services: Services,
    pub agents: Agents,
    pub limits: Limits,
    pub confinement: Confinement,
    pub on_finish: Vec<Check>,
    pub needs: Vec<String>,
    /// The stages before this one in its pipeline. Their conditions must keep holding.
    pub earlier: Vec<Task>,
    /// Globs for what is copied into a checkout however large it is.
    pub copy: Vec<String>,
    /// The values of `--config` that stay with the run, by the stage that they were given for. This
    /// stage's own are part of the other fields already.
    pub config: BTreeMap<String, Vec<String>>,
}

impl Task {
    /// The same task, with its tests started by `cargo test`.
    pub fn left_to_cargo(&self) -> Task {
        let mut task = self.clone();
        task.selection.runner = Runner::Cargo;
        task
    }

    /// The same task, for one of its selection's `configurations`.
    pub fn in_configuration(&self, configuration: Option<&str>) -> Task {
        Task {
            selection: self.selection.in_configuration(configuration),
            ..self.clone()
        }
    }

    /// This task, and then the stages before it.
    pub fn stages(&self) -> impl Iterator<Item = &Task> {
        std::iter::once(self).chain(&self.earlier)
    }

    /// The metric of each stage that has one, with that stage's name.
    pub fn metrics(&self) -> impl Iterator<Item = (&str, &Metric)> {
        self.stages()
            .filter_map(|stage| Some((stage.name.as_str(), stage.conditions.metric.as_ref()?)))
    }

    /// Its own, or else those of an earlier stage, whose tests have to keep passing.
    pub fn services(&self) -> Option<&Services> {
        let mut all = self.stages().map(|stage| &stage.services);
        all.find(|it| it.commands().next().is_some())
    }

    /// The commands whose scripts are protected. Those of a metric are its yardstick instead.
    pub fn protected_commands(&self) -> impl Iterator<Item = &Check> {
        self.stages()
            .flat_map(|stage| stage.conditions.commands().chain(stage.services.commands()))
    }

    /// Every command that any stage runs.
    pub fn all_commands(&self) -> impl Iterator<Item = &Check> {
        self.protected_commands()
            .chain(self.metrics().flat_map(|(_, metric)| metric.commands()))
    }

    /// Whether the task has a metric without a target, and so goes on when all else holds.
    pub fn is_open_ended(&self) -> bool {
        let metric = self.conditions.metric.as_ref();
        metric.is_some_and(|metric| metric.target.is_none())
    }

    /// The manifest that declares the task.
    pub fn manifest(&self) -> RepoPath {
        layout::manifest_in(&self.folder)
    }

    pub fn root_manifest(&self) -> RepoPath {
        layout::manifest_in(&self.workspace)
    }

    /// Whether work that completes one task also completes the other. Rules, agents and limits
    /// may differ, since they do not change what done means.
    pub fn means_same_by_done(&self, other: &Task) -> bool {
        // A task from a journal has the keys among its reviewer's arguments masked.
        let conditions = |task: &Task| Conditions {
            reviewer: task
                .conditions
                .reviewer
                .as_ref()
                .map(Agent::without_arguments),
            ..task.conditions.clone()
        };
        self.goal == other.goal
            && conditions(self) == conditions(other)
            && self.selection == other.selection
    }

    /// The goal file, unless it is also the checklist, in which the agent has to tick boxes.
    pub fn protected_goal_file(&self) -> Option<&RepoPath> {
        if self.goal_file == self.conditions.checklist {
            return None;
        }
        self.goal_file.as_ref()
    }

    /// Every path that `protect`, `reference` or `goal-file` protects.
    pub fn protected(&self) -> Globs {
        let goal_file = self
            .protected_goal_file()
            .map(|path| format!("/{}", globs::escape(path)));
        let patterns = self.rules.protect.iter().chain(&self.rules.reference);
        Globs::new(patterns.chain(&goal_file))
    }

    /// The line that a person could add to the task to let such a finding through.
    pub fn permit_for(&self, kind: Kind, path: Option<&RepoPath>) -> Option<String> {
        match kind {
            _ if self.rules.warnings >= Some(Level::Deny) => None,
            Kind::TestEdited | Kind::TestGone => Some(self.edit_tests_line([path?])),
            _ => self.rules.allow_line(kind),
        }
    }

    /// The line for this task's manifest that would also let it change the tests in these files.
    pub fn edit_tests_line<'a>(&self, files: impl IntoIterator<Item = &'a RepoPath>) -> String {
        let mut patterns = Vec::new();
        for granted in &self.rules.edit_tests {
            patterns.push(granted.trim_start_matches('/').to_owned());
        }
        patterns.extend(files.into_iter().map(globs::escape));

        let mut quoted = Vec::new();
        for pattern in &patterns {
            let from_manifest =
                RepoPath::relative(Path::new(self.folder.as_str()), Path::new(pattern));
            quoted.push(serde_json::Value::from(from_manifest.as_str()).to_string());
        }
        format!("edit-tests = [{}]", quoted.join(", "))
    }
}

/// What must hold when the task is done.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conditions {
    pub tests: Vec<String>,
    pub test_targets: Vec<String>,
    /// The tests of a reviewer that have failed in the run, as their ids are shown.
    pub reviewers_tests: Vec<String>,
    /// No test is the goal, so only new failures count. `check --base` without a task sets this.
    pub regressions_only: bool,
    pub clippy: bool,
    /// More arguments for `cargo clippy`. Those for the lints follow a `--`.
    pub clippy_args: Vec<String>,
    pub fmt: bool,
    pub doc: bool,
    pub checks: Vec<Check>,
    pub invariants: Vec<Check>,
    pub max_file_lines: Option<usize>,
    pub checklist: Option<RepoPath>,
    pub require_signal: bool,
    /// `until = "fixed-point"`.
    pub fixed_point: bool,
    pub reviewer: Option<Agent>,
    pub holdout: Option<PathBuf>,
    pub reproduce: bool,
    pub metric: Option<Metric>,
}

impl Conditions {
    /// The commands of `checks` and `invariants`.
    pub fn commands(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().chain(&self.invariants)
    }

    /// Whether the goal is some tests in particular. Otherwise it is all of them.
    pub fn names_tests(&self) -> bool {
        !self.tests.is_empty() || !self.test_targets.is_empty()
    }

    /// Whether the test has to pass for the task to be done.
    pub fn is_goal_test(&self, test: &TestId) -> bool {
        self.tests.iter().any(|filter| test.matches(filter))
            || self.is_goal_target(&test.target)
            || self
                .reviewers_tests
                .iter()
                .any(|it| *it == test.to_string())
    }

    /// Whether every test of the target has to pass for the task to be done.
    pub fn is_goal_target(&self, target: &TargetId) -> bool {
        if !self.names_tests() {
            return !self.regressions_only;
        }
        target.is_test_binary() && self.test_targets.iter().any(|name| target.is_named(name))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Agents {
    /// The key `agent`. Without it, the first preset that is installed is called.
    pub first: Option<Agent>,
    /// `model` and `args` are for the first agent only.
    pub model: Option<String>,
    pub args: Vec<String>,
    pub escalate: Vec<Agent>,
    /// `reviewer = false`.
    pub declines_review: bool,
}

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Confinement {
    /// `None` if neither the key nor the flag is given.
    pub sandbox: Option<bool>,
    /// Absolute paths.
    pub writable: Vec<PathBuf>,
    pub pass_env: Vec<String>,
}

impl Confinement {
    pub fn is_on(&self) -> bool {
        self.sandbox != Some(false)
    }

    /// For a task from a journal. In earlier releases, the sandbox was off unless something turned it on.
    pub fn was_on(&self) -> bool {
        self.sandbox == Some(true)
    }

    /// A run stays as it began, until the task or a flag says otherwise.
    pub fn go_on_from(&mut self, earlier: Option<&Task>) {
        self.sandbox = self
            .sandbox
            .or(earlier.and_then(|it| it.confinement.sandbox));
        self.sandbox = Some(self.is_on());
    }
}

#[derive(Clone, Debug, PartialEq)]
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
