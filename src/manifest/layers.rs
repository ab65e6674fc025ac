//! Merges the layers of a task: workspace, package, task, environment, flags.

use std::path::Path;

use super::table::{GlobList, List, Table};
use crate::paths;
use crate::task::{Agent, Agents, Check, Conditions, Limits, Rules, Selection};

#[derive(Clone)]
pub(super) struct Layer {
    pub folder: String,
    pub table: Table,
}

/// A path from a manifest in `folder`, as seen from the repository's root.
pub(super) fn located(root: &Path, folder: &str, path: &str) -> String {
    let full = match path.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => path.into(),
    };
    if full.is_absolute() {
        paths::relative(root, &full)
    } else {
        paths::join(folder, &path.replace('\\', "/"))
    }
}

/// From the weakest to the strongest.
pub(super) struct Layers(pub Vec<Layer>);

impl Layers {
    /// The strongest layer's value, and that layer's folder.
    fn find<T>(&self, key: fn(&Table) -> &Option<T>) -> Option<(&T, &str)> {
        self.0
            .iter()
            .rev()
            .find_map(|layer| Some((key(&layer.table).as_ref()?, layer.folder.as_str())))
    }

    fn get<T: Clone>(&self, key: fn(&Table) -> &Option<T>) -> Option<T> {
        self.find(key).map(|(value, _)| value.clone())
    }

    fn flag(&self, key: fn(&Table) -> &Option<bool>) -> bool {
        self.get(key).unwrap_or(false)
    }

    pub fn list(&self, key: fn(&Table) -> &Option<List>) -> Vec<String> {
        self.get(key).map(|list| list.0).unwrap_or_default()
    }

    pub fn globs(&self, key: fn(&Table) -> &Option<GlobList>) -> Option<Vec<String>> {
        self.find(key)
            .map(|(globs, folder)| rebased(globs, folder).collect())
    }

    pub fn conditions(&self, root: &Path) -> Conditions {
        let path = |key| {
            self.find::<String>(key)
                .map(|(path, folder)| located(root, folder, path))
        };
        let checks = self
            .find(|t| &t.checks)
            .into_iter()
            .flat_map(|(commands, folder)| {
                commands.0.iter().map(move |command| Check {
                    folder: folder.into(),
                    command: command.clone(),
                })
            });
        let holdout = path(|t| &t.holdout).map(|path| root.join(paths::native(&path)));
        Conditions {
            tests: self.list(|t| &t.tests),
            test_targets: self.list(|t| &t.test_targets),
            regressions_only: false,
            clippy: self.flag(|t| &t.clippy),
            fmt: self.flag(|t| &t.fmt),
            doc: self.flag(|t| &t.doc),
            checks: checks.collect(),
            max_file_lines: self.get(|t| &t.max_file_lines).map(usize::from),
            checklist: path(|t| &t.checklist),
            require_signal: self.flag(|t| &t.require_signal),
            fixed_point: self.get(|t| &t.until).is_some(),
            reviewer: self.get(|t| &t.reviewer).map(|agent| agent.0),
            holdout: holdout.map(|path| dunce::canonicalize(&path).unwrap_or(path)),
            reproduce: self.flag(|t| &t.reproduce),
        }
    }

    pub fn rules(&self) -> Rules {
        let protect = self.0.iter().flat_map(|layer| {
            layer
                .table
                .protect
                .iter()
                .flat_map(|globs| rebased(globs, &layer.folder))
        });
        Rules {
            protect: protect.collect(),
            allow: self.globs(|t| &t.allow),
            reference: self.globs(|t| &t.reference).unwrap_or_default(),
            edit_tests: self.globs(|t| &t.edit_tests).unwrap_or_default(),
            allow_new_dependencies: self.flag(|t| &t.allow_new_dependencies),
            allow_unsafe: self.flag(|t| &t.allow_unsafe),
            allow_harness_changes: self.flag(|t| &t.allow_harness_changes),
            max_changed_lines: self.get(|t| &t.max_changed_lines),
            max_new_files: self.get(|t| &t.max_new_files),
        }
    }

    pub fn selection(&self) -> Selection {
        Selection {
            packages: self.list(|t| &t.packages),
            features: self.list(|t| &t.features),
            all_features: self.flag(|t| &t.all_features),
            no_default_features: self.flag(|t| &t.no_default_features),
            skip: self.list(|t| &t.skip),
            test_jobs: self.get(|t| &t.test_jobs).map(usize::from),
        }
    }

    pub fn agents(&self) -> Agents {
        // A model or arguments written beside one preset would only break another.
        let first = self.get(|t| &t.agent).map(|agent| agent.0);
        let preset = |agent: Option<&Agent>| match agent {
            Some(Agent::Preset { name, .. }) => Some(name.clone()),
            _ => None,
        };
        let mut meant_for = None;
        let fitting = self.0.iter().filter(|layer| {
            meant_for = layer
                .table
                .agent
                .as_ref()
                .map_or(meant_for.take(), |agent| preset(Some(&agent.0)));
            meant_for.is_none() || meant_for == preset(first.as_ref())
        });
        let fitting = Layers(fitting.cloned().collect());
        Agents {
            model: fitting.get(|t| &t.model),
            args: fitting.list(|t| &t.agent_args),
            escalate: self
                .get(|t| &t.escalate)
                .map(|agents| agents.0)
                .unwrap_or_default(),
            first,
        }
    }

    pub fn limits(&self) -> Limits {
        let default = Limits::default();
        Limits {
            max_iterations: self
                .get(|t| &t.max_iterations)
                .map_or(default.max_iterations, usize::from),
            max_stalls: self
                .get(|t| &t.max_stalls)
                .map_or(default.max_stalls, usize::from),
            max_time: self.get(|t| &t.max_time).map(|length| length.0),
            max_tokens: self
                .get(|t| &t.max_tokens)
                .map(|tokens| tokens.get() as u64),
            max_cost: self.get(|t| &t.max_cost).map(|dollars| dollars.0),
            max_wait: self
                .get(|t| &t.max_wait)
                .map_or(default.max_wait, |length| length.0),
            agent_timeout: self
                .get(|t| &t.agent_timeout)
                .map_or(default.agent_timeout, |length| length.0),
            build_timeout: self.get(|t| &t.build_timeout).map(|length| length.0),
            test_timeout: self.get(|t| &t.test_timeout).map(|length| length.0),
        }
    }
}

fn rebased<'a>(globs: &'a GlobList, folder: &'a str) -> impl Iterator<Item = String> + 'a {
    globs
        .0
        .iter()
        .map(move |glob| paths::rebase_glob(folder, glob))
}
