//! The keys of a task, as written. Their doc comments are public: they are the descriptions in the
//! JSON Schema, where a line break would show, so each stays on one line.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;

use super::levels::Levels;
use super::metric::MetricTable;
use super::values::{
    AgentList, AgentName, ClippyArgs, Commands, Dollars, GlobList, Length, List, Reviewer,
};

/// A task, or the defaults for all tasks.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Table {
    /// What to achieve, in prose.
    pub goal: Option<String>,
    /// A file that holds the goal. It is protected unless it is the `checklist`.
    pub goal_file: Option<String>,
    /// The tests matching these `cargo test` filters pass. With neither this nor `test-targets`, all tests do.
    pub tests: Option<List>,
    /// Every test of these targets passes.
    pub test_targets: Option<List>,
    /// Clippy has no warning on any target. In place of `true`, give lint groups such as `"pedantic"`, or arguments such as `"-W clippy::unwrap_used"`.
    pub clippy: Option<ClippyArgs>,
    /// `cargo fmt` would change nothing.
    pub fmt: Option<bool>,
    /// `cargo doc` has no warning.
    pub doc: Option<bool>,
    /// Each command exits 0. A string runs in the shell, an array as it is. A script that it runs is protected.
    pub checks: Option<Commands>,
    /// Commands as in `checks`. An attempt that makes one of them fail is rolled back.
    pub invariants: Option<Commands>,
    /// No Rust source file is longer.
    pub max_file_lines: Option<NonZeroUsize>,
    /// This Markdown file has no open box. Dropping an item breaks a rule.
    pub checklist: Option<String>,
    /// The agent also says it is done, with the line `EXIT_SIGNAL: true` or `[x] TASK_COMPLETE`.
    pub require_signal: Option<bool>,
    /// With `"fixed-point"`, one whole pass also changes nothing.
    pub until: Option<Until>,
    /// This agent attacks the result with tests of its own, which must pass, and answers `RALPH_VERDICT: PASS`. With `false`, a task from one sentence gets no reviewer.
    pub reviewer: Option<Reviewer>,
    /// The test files in this folder outside the repository also pass. The agent never sees them.
    pub holdout: Option<String>,
    /// The run adds or changes a test so that it fails on the start commit's code and passes now.
    pub reproduce: Option<bool>,
    /// A number that we measure reaches its target. An attempt that makes it worse is rolled back.
    pub metric: Option<MetricTable>,

    /// No matching path may be touched, even an untracked one. These lists add up.
    pub protect: Option<GlobList>,
    /// Only matching paths may be touched. By default, all.
    pub allow: Option<GlobList>,
    /// Protected paths that the prompt names as material to follow.
    pub reference: Option<GlobList>,
    /// The level of each kind of finding, as in `rules.unsafe = "forbid"`. Layers merge kind by kind.
    pub rules: Option<Levels>,
    /// Existing tests, helpers and fixtures may change or go in these paths, with a warning.
    pub edit_tests: Option<GlobList>,
    /// Dependencies may be added or redirected, with a warning.
    pub allow_new_dependencies: Option<bool>,
    /// `unsafe` may be added, with a warning.
    pub allow_unsafe: Option<bool>,
    /// The way that tests are built, found or run may change, and lints may be silenced, with a warning.
    pub allow_harness_changes: Option<bool>,
    /// The most lines added and removed since the start commit, Cargo.lock aside.
    pub max_changed_lines: Option<usize>,
    /// The most files added since the start commit.
    pub max_new_files: Option<usize>,

    /// `"claude"`, `"codex"`, `"gemini"`, `"opencode"`, `"fix"`, or a command as an array. By default, the first preset installed.
    pub agent: Option<AgentName>,
    /// The model for `agent`, if that is a preset.
    pub model: Option<String>,
    /// More arguments for `agent`, if that is a preset.
    pub agent_args: Option<List>,
    /// Agents to move on to, in order, each time the run would stop as stalled or repeating.
    pub escalate: Option<AgentList>,
    /// Tasks to finish first, on the same branch. Their conditions keep holding.
    pub needs: Option<List>,
    /// Commands that run in your own folder, unconfined, when an invocation ends. They get the `run-finished` line on standard input.
    pub on_finish: Option<Commands>,
    /// The packages to build and test. By default, the whole workspace.
    pub packages: Option<List>,
    /// The features to turn on.
    pub features: Option<List>,
    /// Turns on all features.
    pub all_features: Option<bool>,
    /// Turns off the default features.
    pub no_default_features: Option<bool>,
    /// The cargo profile to build with.
    pub profile: Option<String>,
    /// More configurations in which the tests are tracked, each a string of cargo flags, such as `"--release"`.
    pub matrix: Option<List>,
    /// Filters for tests never to run, such as those that need a network.
    pub skip: Option<List>,
    /// Filters for tests that only the proof runs, or names of test targets. One that fails there runs for every attempt from then on.
    pub slow: Option<List>,
    /// By default `"cargo"`: we start cargo's test binaries for the quick verdict, and `cargo test` gives the proof. With `"nextest"`, the project's own nextest set-up runs the tests, and cargo the doctests.
    pub test_runner: Option<TestRunner>,
    /// How many test binaries run at once. By default, one for each core.
    pub test_jobs: Option<NonZeroUsize>,
    /// Commands as in `checks`, run once in each checkout before its first build. They may leave servers running, and write `KEY=VALUE` lines to `$RALPH_ENV`.
    pub setup: Option<Commands>,
    /// Commands that run before each run of the tests and after each rollback, to clear what the last one left.
    pub reset: Option<Commands>,
    /// Commands that run when a checkout is no longer used, however the command ends.
    pub teardown: Option<Commands>,
    /// Folders and files outside git to copy into each checkout, though they are too large.
    pub copy: Option<GlobList>,
    /// Confines the agent and every build, test and check. By default, `true`.
    pub sandbox: Option<bool>,
    /// More files and folders that may be written in the sandbox. They must exist.
    pub writable: Option<List>,
    /// Variables that can publish or push, such as `GH_TOKEN`, to pass into the sandbox even so.
    pub pass_env: Option<List>,

    /// The most iterations in one invocation. By default, 10.
    pub max_iterations: Option<NonZeroUsize>,
    /// The longest that one invocation calls agents, such as `"2h"`.
    pub max_time: Option<Length>,
    /// The most tokens in one invocation, cached ones included.
    pub max_tokens: Option<NonZeroUsize>,
    /// The most US dollars in one invocation.
    pub max_cost: Option<Dollars>,
    /// The most iterations in a row with nothing kept, or with no gain in a `metric`. By default, 3.
    pub max_stalls: Option<NonZeroUsize>,
    /// The longest that one invocation waits, in all, for usage limits to lift. By default, `"6h"`.
    pub max_wait: Option<Length>,
    /// The limit for one call, whose work is still judged. By default, `"30m"`.
    pub agent_timeout: Option<Length>,
    /// The limit for one build, lint or check. By default, ten times the first build and at least 15 minutes.
    pub build_timeout: Option<Length>,
    /// How long a test binary may go without finishing a test. By default, five times its longest run and at least 20 seconds, and three times that once a test is run by itself.
    pub test_timeout: Option<Length>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum Until {
    FixedPoint,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum TestRunner {
    Cargo,
    Nextest,
}
