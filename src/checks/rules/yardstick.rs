//! The files by which a metric measures: its scripts, the examples and benches that it runs, and
//! their inputs.
//!
//! Nothing declares which those are. We go by the words of its commands and scripts, and by the
//! string literals of those targets.

use std::collections::BTreeSet;

use super::fixtures::fixed_part;
use super::shell;
use crate::model::change::Files;
use crate::model::inventory::Inventory;
use crate::model::layout::{Package, Target, TargetKind};
use crate::model::metric::Metric;
use crate::model::path::RepoPath;

/// The settings of the tools that measure, which can leave code out.
const TOOL_SETTINGS: [&str; 3] = ["mutants.toml", "tarpaulin.toml", "criterion.toml"];

#[derive(Default)]
pub struct Yardstick {
    /// Files, and folders that hold nothing but inputs.
    paths: BTreeSet<RepoPath>,
    /// The folders of the examples and benches that are run. All but the source in them is input.
    homes: BTreeSet<RepoPath>,
    words: Words,
}

impl Yardstick {
    pub fn of(metric: &Metric, files: &dyn Files, inventory: &Inventory) -> Yardstick {
        let mut yardstick = Yardstick::default();
        for command in metric.commands() {
            yardstick
                .paths
                .extend(shell::scripts_run_by(command, files));
            for text in shell::texts_run_by(command, files) {
                yardstick.words.read(&text);
            }
        }

        let mut inputs = BTreeSet::new();
        for (package, target) in inventory.layout.targets() {
            if yardstick.runs(target) {
                inputs.extend(yardstick.add_source(package, target, inventory));
            }
        }
        // If none of the project's code runs, a file that is named is what is measured.
        if yardstick.words.run_a_program() {
            let words = yardstick.words.0.iter();
            let named = words.filter_map(|word| fixed_part(word));
            inputs.extend(named.map(|word| metric.command.folder.join(word)));
        }
        inputs.retain(|input| is_only_data(input, inventory));
        yardstick.paths.extend(inputs);
        yardstick
    }

    pub fn has(&self, path: &RepoPath) -> bool {
        TOOL_SETTINGS.contains(&path.file_name().trim_start_matches('.'))
            || path.ancestors().any(|part| self.paths.contains(&part))
            || (!path.has_extension("rs") && self.homes.iter().any(|home| path.is_within(home)))
    }

    /// Whether this is an example or a bench that the metric runs.
    pub fn runs(&self, target: &Target) -> bool {
        let (words, name) = (&self.words, target.name.as_str());
        match target.kind {
            // An example that is only linted or built is code like any other.
            TargetKind::Example if words.run_a_program() => {
                let program = format!("/examples/{name}");
                words.have_pair("--example", name)
                    || words.0.iter().any(|it| it.ends_with(&program))
            }
            TargetKind::Bench if words.have("--bench") => words.have_pair("--bench", name),
            TargetKind::Bench => {
                words.have("cargo") && (words.have("bench") || words.have("criterion"))
            }
            _ => false,
        }
    }

    /// Whether the number may be a count of the compiler's or clippy's warnings.
    pub fn counts_warnings(&self) -> bool {
        self.words.have("clippy")
            || (self.words.have("cargo") && self.words.0.iter().any(|it| it.contains("warning")))
    }

    pub fn counts_doc_warnings(&self) -> bool {
        self.words.have_pair("cargo", "doc") || self.words.have_pair("cargo", "rustdoc")
    }

    /// Adds the target's own files, and returns every path that their string literals could mean.
    fn add_source(
        &mut self,
        package: &Package,
        target: &Target,
        inventory: &Inventory,
    ) -> Vec<RepoPath> {
        let home = target.root.parent();
        if ["examples", "benches"]
            .iter()
            .any(|name| home.is_within(&package.folder.join(name)))
        {
            self.homes.insert(home);
        }
        let mut named = Vec::new();
        for (path, file) in &inventory.files {
            if !file.place.crates.contains(&target.root) || file.place.in_library {
                continue;
            }
            self.paths.insert(path.clone());
            let literals = file.outline.items.iter().flat_map(|item| &item.strings);
            for literal in literals.filter_map(|text| fixed_part(text)) {
                named.extend([package.folder.join(literal), path.parent().join(literal)]);
            }
        }
        named
    }
}

/// The code and its manifests are the agent's to change, even where the yardstick reads them.
fn is_only_data(path: &RepoPath, inventory: &Inventory) -> bool {
    let mut sources = inventory.files.keys();
    !path.file_name().starts_with("Cargo.") && !sources.any(|source| source.is_within(path))
}

/// The words of a metric's commands and scripts, in order.
#[derive(Default)]
struct Words(Vec<String>);

impl Words {
    fn read(&mut self, text: &str) {
        for line in text.lines().filter(|line| !line.trim().starts_with('#')) {
            // A script need not be for the shell, so a line is also cut wherever a path cannot go on.
            let quoted = shlex::split(line).unwrap_or_default();
            let bare = line.split(|c: char| c.is_whitespace() || "\"'`=<>|&;,()[]".contains(c));
            self.0
                .extend(bare.filter(|word| !word.is_empty()).map(String::from));
            self.0
                .extend(quoted.into_iter().filter(|word| word.contains(' ')));
        }
    }

    fn have(&self, word: &str) -> bool {
        self.0.iter().any(|other| other == word)
    }

    fn have_pair(&self, first: &str, second: &str) -> bool {
        self.0.windows(2).any(|pair| pair == [first, second])
    }

    fn run_a_program(&self) -> bool {
        (self.have("cargo") && (self.have("run") || self.have("bench")))
            || self.0.iter().any(|word| word.contains("target/"))
    }
}
