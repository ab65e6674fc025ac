//! A task, as the journal stores it.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::command::Check;
use super::convert::{Name, Stored, stored_struct};
use super::metric::Metric;
use crate::model::agent::{self, Preset};
use crate::model::path::RepoPath;
use crate::model::reason::Kind;
use crate::model::rules::Level;
use crate::model::task;

stored_struct! {
    pub struct Task for task::Task {
        name: String,
        package: Option<String>,
        folder: RepoPath,
        workspace: RepoPath,
        is_one_off: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        issue: Option<String>,
        goal: String,
        goal_file: Option<RepoPath>,
        conditions: Conditions,
        rules: Rules,
        selection: Selection,
        #[serde(default, skip_serializing_if = "Services::is_unset")]
        services: Services,
        agents: Agents,
        limits: Limits,
        #[serde(default, skip_serializing_if = "Confinement::is_unset")]
        confinement: Confinement,
        // A journal may come from another machine, and these run with the user's rights.
        #[serde(skip)]
        on_finish: Vec<Check>,
        needs: Vec<String>,
        earlier: Vec<Task>,
        copy: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        config: Vec<(String, Vec<String>)>,
    }
}

stored_struct! {
    #[derive(Default)]
    #[serde(default)]
    pub struct Conditions for task::Conditions {
        tests: Vec<String>,
        test_targets: Vec<String>,
        // The journal has these in the reviews.
        #[serde(skip)]
        reviewers_tests: Vec<String>,
        regressions_only: bool,
        clippy: bool,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        clippy_args: Vec<String>,
        fmt: bool,
        doc: bool,
        checks: Vec<Check>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        invariants: Vec<Check>,
        max_file_lines: Option<usize>,
        checklist: Option<RepoPath>,
        require_signal: bool,
        fixed_point: bool,
        reviewer: Option<Agent>,
        holdout: Option<PathBuf>,
        reproduce: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        metric: Option<Metric>,
    }
}

stored_struct! {
    #[derive(Default)]
    #[serde(default)]
    pub struct Rules for task::Rules {
        protect: Vec<String>,
        allow: Option<Vec<String>>,
        reference: Vec<String>,
        edit_tests: Vec<String>,
        allow_new_dependencies: bool,
        allow_unsafe: bool,
        allow_harness_changes: bool,
        max_changed_lines: Option<usize>,
        max_new_files: Option<usize>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        levels: Vec<(Name<Kind>, Name<Level>)>,
        #[serde(skip_serializing_if = "Option::is_none")]
        warnings: Option<Name<Level>>,
        // Only `check` sets these two, and it stores nothing.
        #[serde(skip)]
        waived: Vec<Name<Kind>>,
        #[serde(skip)]
        other_tasks_may_change: bool,
    }
}

stored_struct! {
    pub struct Selection for task::Selection {
        packages: Vec<String>,
        features: Vec<String>,
        all_features: bool,
        no_default_features: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        profile: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        matrix: Vec<String>,
        #[serde(skip)]
        configuration: Option<String>,
        #[serde(skip)]
        more_flags: Vec<String>,
        skip: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        slow: Vec<String>,
        test_jobs: Option<usize>,
        #[serde(default, skip_serializing_if = "Name::is_default")]
        runner: Name<task::Runner>,
    }
}

stored_struct! {
    #[derive(Default)]
    pub struct Services for task::Services {
        setup: Vec<Check>,
        reset: Vec<Check>,
        teardown: Vec<Check>,
    }
}

impl Services {
    fn is_unset(&self) -> bool {
        self.setup.is_empty() && self.reset.is_empty() && self.teardown.is_empty()
    }
}

stored_struct! {
    pub struct Agents for task::Agents {
        first: Option<Agent>,
        model: Option<String>,
        args: Vec<String>,
        escalate: Vec<Agent>,
        #[serde(skip)]
        declines_review: bool,
    }
}

stored_struct! {
    pub struct Limits for task::Limits {
        max_iterations: usize,
        max_stalls: usize,
        max_time: Option<Duration>,
        max_tokens: Option<u64>,
        max_cost: Option<f64>,
        max_wait: Duration,
        agent_timeout: Duration,
        build_timeout: Option<Duration>,
        test_timeout: Option<Duration>,
    }
}

stored_struct! {
    #[derive(Default)]
    pub struct Confinement for task::Confinement {
        sandbox: Option<bool>,
        writable: Vec<PathBuf>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pass_env: Vec<String>,
    }
}

impl Confinement {
    fn is_unset(&self) -> bool {
        self.sandbox.is_none() && self.writable.is_empty()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Agent {
    Preset {
        name: Name<Preset>,
        model: Option<String>,
    },
    Fix,
    Command(Vec<String>),
}

impl Stored<agent::Agent> for Agent {
    fn store(agent: &agent::Agent) -> Agent {
        match agent.clone() {
            agent::Agent::Preset { preset, model } => Agent::Preset {
                name: Name::store(&preset),
                model,
            },
            agent::Agent::Fix => Agent::Fix,
            agent::Agent::Command(words) => Agent::Command(words),
        }
    }

    fn load(self) -> agent::Agent {
        match self {
            Agent::Preset { name, model } => agent::Agent::Preset {
                preset: name.load(),
                model,
            },
            Agent::Fix => agent::Agent::Fix,
            Agent::Command(words) => agent::Agent::Command(words),
        }
    }
}
