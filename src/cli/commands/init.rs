//! `cargo ralph init`, which proposes a first task from what fails.

use std::collections::BTreeSet;

use anyhow::Result;

use super::add::{NewTable, write_tables};
use crate::cli::context::Context;
use crate::config::edit;
use crate::config::{Catalog, Overrides, Terms};
use crate::model::agent::Preset;
use crate::model::task::{Conditions, Runner};
use crate::run::preview;
use crate::ui::{Live, Tone};
use crate::util::error::{Exit, refuse};
use crate::util::text;
use crate::{agent, cargo};

/// With more failures than this, the goal is simply every test.
const MOST_FILTERS: usize = 10;

pub fn run(context: &Context) -> Result<Exit> {
    let (repo, terminal) = (context.repo()?, context.terminal);
    let workspace = context.workspace(&repo)?;
    let catalog = Catalog::read(&workspace, Overrides::default())?;
    let declared: Vec<&str> = catalog.names().map(|(name, _)| name).collect();
    if !declared.is_empty() {
        return Err(refuse(
            format!(
                "this project has tasks already: {}",
                text::listing(declared)
            ),
            "add another with `cargo ralph add NAME --goal \"…\"`",
        ));
    }

    let mut defaults = catalog.one_off("init", "Find what fails.", &[])?;
    defaults.conditions = Conditions::default();
    // Only the user's own code runs here.
    defaults.confinement.sandbox = Some(false);
    let uses_nextest = workspace.directory().join(cargo::NEXTEST_CONFIG).exists()
        && cargo::verify_nextest(&workspace).is_ok();
    if uses_nextest {
        terminal.status(Tone::Good, "Found", "a configuration for nextest");
        defaults.selection.runner = Runner::Nextest;
    }
    let evidence = preview::test_as_is(&repo, &workspace, &defaults, &Live::new(terminal, ""))?;
    let failing: BTreeSet<&str> = evidence
        .failures()
        .map(|(test, _)| test.as_filter())
        .collect();
    let failing: Vec<String> = failing.into_iter().map(String::from).collect();
    let (found, mut task) = if !evidence.everything_builds() {
        ("code that does not build".into(), fix_tests(&[]))
    } else if failing.is_empty() {
        (
            "no failing test, so the first task clears warnings".into(),
            tidy(),
        )
    } else {
        (
            format!("failing: {}", text::listing(&failing)),
            fix_tests(&failing),
        )
    };
    terminal.status(Tone::Good, "Found", &found);
    let next = format!(
        "put the goal in your own words, then `cargo ralph task {}`",
        task.path[1]
    );

    let mut settings = Vec::new();
    let installed = agent::first_installed().map(|agent| agent.to_string());
    if let Some(agent) = &installed {
        terminal.status(Tone::Good, "Found", &format!("the agent {agent}"));
        settings.push(("agent", agent.as_str().into()));
    } else if defaults.agents.first.is_none() {
        terminal.warn(&format!(
            "none of {} is installed; install one, or set `agent`",
            Preset::listing()
        ));
    }

    let nextest = uses_nextest.then_some(("test-runner", "nextest".into()));

    // Defaults that a person has written are left as they are.
    let mut tables = Vec::new();
    let toml = fs_err::read_to_string(context.manifest()?)?;
    if Terms::of(&toml).has_table(edit::parent_table(&toml)) {
        settings.clear();
        task.settings.extend(nextest);
    } else {
        settings.extend(nextest);
    }
    if !settings.is_empty() {
        tables.push(NewTable {
            path: Vec::new(),
            settings,
        });
    }
    tables.push(task);
    write_tables(context, &workspace, &tables)?;
    terminal.status(Tone::Plain, "Next", &next);
    Ok(Exit::Done)
}

fn tidy() -> NewTable<'static> {
    let settings = vec![
        (
            "goal",
            "Clear every clippy warning and format the code.".into(),
        ),
        ("agent", "fix".into()),
        ("clippy", true.into()),
        ("fmt", true.into()),
    ];
    NewTable {
        path: vec!["tasks", "tidy"],
        settings,
    }
}

fn fix_tests(failing: &[String]) -> NewTable<'_> {
    let goal = "Make the failing tests pass by fixing the code that they test.";
    let mut settings = vec![("goal", goal.into())];
    if (1..=MOST_FILTERS).contains(&failing.len()) {
        settings.push(("tests", failing.into()));
    }
    NewTable {
        path: vec!["tasks", "fix-tests"],
        settings,
    }
}
