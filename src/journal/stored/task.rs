//! A task, as the journal stores it.

use std::path::PathBuf;
use std::time::Duration;

use super::command::Check;
use super::convert::{Name, Stored, stored_enum, stored_struct};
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
        issue: Option<String>,
        goal: String,
        goal_file: Option<RepoPath>,
        conditions: Conditions,
        rules: Rules,
        selection: Selection,
        #[serde(default)]
        services: Services,
        agents: Agents,
        limits: Limits,
        #[serde(default)]
        confinement: Confinement,
        // A journal may come from another machine, and these run with the user's rights.
        #[serde(skip)]
        on_finish: Vec<Check>,
        needs: Vec<String>,
        earlier: Vec<Task>,
        copy: Vec<String>,
        #[serde(default)]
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
        clippy_args: Vec<String>,
        fmt: bool,
        doc: bool,
        checks: Vec<Check>,
        invariants: Vec<Check>,
        max_file_lines: Option<usize>,
        checklist: Option<RepoPath>,
        require_signal: bool,
        fixed_point: bool,
        reviewer: Option<Agent>,
        holdout: Option<PathBuf>,
        reproduce: bool,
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
        levels: Vec<(Name<Kind>, Name<Level>)>,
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
        profile: Option<String>,
        #[serde(default)]
        matrix: Vec<String>,
        #[serde(skip)]
        configuration: Option<String>,
        #[serde(skip)]
        more_flags: Vec<String>,
        skip: Vec<String>,
        #[serde(default)]
        slow: Vec<String>,
        test_jobs: Option<usize>,
        #[serde(default)]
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
        #[serde(default)]
        pass_env: Vec<String>,
    }
}

stored_enum! {
    #[serde(rename_all = "kebab-case")]
    pub enum Agent for agent::Agent {
        Preset {
            #[serde(rename = "name")]
            preset: Name<Preset>,
            model: Option<String>,
        },
        Fix,
        Command(words: Vec<String>),
    }
}
