//! Makes each part of a task from its layers. The strongest layer that sets a key wins, except
//! where a comment says otherwise.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::layers::{Layer, Layers};
use super::levels::Levels;
use super::table::TestRunner;
use super::values::{Commands, Length};
use crate::model::agent::{Agent, Preset};
use crate::model::task::{
    Agents, Check, Conditions, Confinement, Limits, Rules, Runner, Selection, Services,
};

/// `root` is the repository's root.
pub fn conditions(layers: &Layers, root: &Path) -> Conditions {
    let clippy_args = layers.get(|table| &table.clippy).and_then(|args| args.0);
    Conditions {
        tests: layers.list(|table| &table.tests),
        test_targets: layers.list(|table| &table.test_targets),
        reviewers_tests: Vec::new(),
        regressions_only: false,
        clippy: clippy_args.is_some(),
        clippy_args: clippy_args.unwrap_or_default(),
        fmt: layers.flag(|table| &table.fmt),
        doc: layers.flag(|table| &table.doc),
        checks: checks(layers.find(|table| &table.checks)),
        invariants: checks(layers.find(|table| &table.invariants)),
        max_file_lines: layers.get(|table| &table.max_file_lines).map(usize::from),
        checklist: layers.path(root, |table| &table.checklist),
        require_signal: layers.flag(|table| &table.require_signal),
        fixed_point: layers.get(|table| &table.until).is_some(),
        reviewer: layers
            .get(|table| &table.reviewer)
            .and_then(|agent| agent.0),
        holdout: holdout(layers, root),
        reproduce: layers.flag(|table| &table.reproduce),
        metric: layers
            .find(|table| &table.metric)
            .map(|(table, layer)| table.to_metric(&layer.folder)),
    }
}

pub fn services(layers: &Layers) -> Services {
    Services {
        setup: checks(layers.find(|table| &table.setup)),
        reset: checks(layers.find(|table| &table.reset)),
        teardown: checks(layers.find(|table| &table.teardown)),
    }
}

pub fn on_finish(layers: &Layers) -> Vec<Check> {
    checks(layers.find(|table| &table.on_finish))
}

fn checks(found: Option<(&Commands, &Layer)>) -> Vec<Check> {
    let Some((commands, layer)) = found else {
        return Vec::new();
    };
    let mut checks = Vec::new();
    for command in &commands.0 {
        checks.push(Check {
            folder: layer.folder.clone(),
            command: command.clone(),
        });
    }
    checks
}

fn holdout(layers: &Layers, root: &Path) -> Option<PathBuf> {
    let folder = root.join(layers.path(root, |table| &table.holdout)?.to_native());
    Some(dunce::canonicalize(&folder).unwrap_or(folder))
}

pub fn rules(layers: &Layers) -> Rules {
    // The lists of `protect` add up, so that a task cannot lift what its workspace protects.
    let mut protect = Vec::new();
    let mut levels = Levels::default();
    for layer in layers.weakest_first() {
        if let Some(own) = &layer.table.rules {
            levels.by_kind.extend(&own.by_kind);
            levels.warnings = own.warnings.or(levels.warnings);
        }
        if let Some(patterns) = &layer.table.protect {
            protect.extend(layer.rebase(patterns));
        }
    }
    Rules {
        protect,
        allow: layers.globs(|table| &table.allow),
        reference: layers.globs(|table| &table.reference).unwrap_or_default(),
        edit_tests: layers.globs(|table| &table.edit_tests).unwrap_or_default(),
        allow_new_dependencies: layers.flag(|table| &table.allow_new_dependencies),
        allow_unsafe: layers.flag(|table| &table.allow_unsafe),
        allow_harness_changes: layers.flag(|table| &table.allow_harness_changes),
        max_changed_lines: layers.get(|table| &table.max_changed_lines),
        max_new_files: layers.get(|table| &table.max_new_files),
        levels: levels.by_kind,
        warnings: levels.warnings,
        waived: Vec::new(),
        other_tasks_may_change: false,
    }
}

pub fn selection(layers: &Layers) -> Selection {
    Selection {
        packages: layers.list(|table| &table.packages),
        features: layers.list(|table| &table.features),
        all_features: layers.flag(|table| &table.all_features),
        no_default_features: layers.flag(|table| &table.no_default_features),
        profile: layers.get(|table| &table.profile),
        matrix: layers.list(|table| &table.matrix),
        configuration: None,
        more_flags: Vec::new(),
        skip: layers.list(|table| &table.skip),
        slow: layers.list(|table| &table.slow),
        test_jobs: layers.get(|table| &table.test_jobs).map(usize::from),
        runner: match layers.get(|table| &table.test_runner) {
            Some(TestRunner::Nextest) => Runner::Nextest,
            // There a test binary has no side channel for its log.
            _ if cfg!(windows) => Runner::Cargo,
            Some(TestRunner::Cargo) | None => Runner::Own,
        },
    }
}

pub fn agents(layers: &Layers) -> Agents {
    let first = layers.get(|table| &table.agent).map(|agent| agent.0);
    let fitting = layers_that_fit(layers, first.as_ref().and_then(Agent::preset));
    Agents {
        declines_review: layers
            .get(|table| &table.reviewer)
            .is_some_and(|it| it.0.is_none()),
        first,
        model: fitting.get(|table| &table.model),
        args: fitting.list(|table| &table.agent_args),
        escalate: layers
            .get(|table| &table.escalate)
            .map(|agents| agents.0)
            .unwrap_or_default(),
    }
}

/// Leaves out the layers that were written for another preset, whose `model` and `agent-args`
/// would only break the chosen one. A layer that names no agent is for that of the layer below.
fn layers_that_fit(layers: &Layers, chosen: Option<Preset>) -> Layers {
    let mut fitting = Layers::default();
    let mut written_for = None;
    for layer in layers.weakest_first() {
        if let Some(agent) = &layer.table.agent {
            written_for = agent.0.preset();
        }
        if written_for.is_none() || written_for == chosen {
            fitting = fitting.with(&layer.folder, layer.table.clone());
        }
    }
    fitting
}

pub fn confinement(layers: &Layers, root: &Path) -> Confinement {
    let mut writable = Vec::new();
    if let Some((paths, layer)) = layers.find(|table| &table.writable) {
        for path in &paths.0 {
            let path = root.join(layer.locate(root, path).to_native());
            writable.push(dunce::canonicalize(&path).unwrap_or(path));
        }
    }
    Confinement {
        sandbox: layers.get(|table| &table.sandbox),
        writable,
        pass_env: layers
            .get(|table| &table.pass_env)
            .map(|it| it.0)
            .unwrap_or_default(),
    }
}

pub fn limits(layers: &Layers) -> Limits {
    let default = Limits::default();
    let max_iterations = layers.get(|table| &table.max_iterations);
    let max_stalls = layers.get(|table| &table.max_stalls);
    let max_tokens = layers.get(|table| &table.max_tokens);
    Limits {
        max_iterations: max_iterations.map_or(default.max_iterations, usize::from),
        max_stalls: max_stalls.map_or(default.max_stalls, usize::from),
        max_time: duration(layers.get(|table| &table.max_time)),
        max_tokens: max_tokens.map(|tokens| tokens.get() as u64),
        max_cost: layers.get(|table| &table.max_cost).map(|dollars| dollars.0),
        max_wait: duration(layers.get(|table| &table.max_wait)).unwrap_or(default.max_wait),
        agent_timeout: duration(layers.get(|table| &table.agent_timeout))
            .unwrap_or(default.agent_timeout),
        build_timeout: duration(layers.get(|table| &table.build_timeout)),
        test_timeout: duration(layers.get(|table| &table.test_timeout)),
    }
}

fn duration(length: Option<Length>) -> Option<Duration> {
    Some(length?.0)
}
