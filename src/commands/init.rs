//! `init`: propose a first task from what fails.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Context, add};
use crate::error::{Exit, refuse};
use crate::judge::Judge;
use crate::manifest::edit::{self, Setting};
use crate::manifest::{self, Overrides};
use crate::untracked::Untracked;
use crate::view::{Live, Tone};
use crate::{agent, text};

/// With more failures than this, the goal is simply every test.
const MOST_FILTERS: usize = 10;

pub fn run(context: &Context) -> Result<Exit> {
    let (project, terminal) = (context.project()?, context.terminal);
    let catalog = project.catalog(Overrides::default())?;
    if catalog.names().next().is_some() {
        let cause = format!(
            "this project has tasks already: {}",
            text::listing(catalog.names().map(|(name, _)| name))
        );
        return Err(refuse(
            cause,
            "add another with `cargo ralph add NAME --goal \"…\"`",
        ));
    }
    let mut probe = catalog.undeclared("init", "Find what fails.", &[])?;
    probe.conditions = Default::default();
    let mut rig = project.rig(&project.repo.head()?.commit)?;
    let tree = rig.snapshot_users_work(&[&probe], &Untracked::default())?;
    let live = Live::new(terminal, "", false);
    let evidence = Judge::new(
        rig,
        probe.clone(),
        &tree,
        &project.workspace.layout,
        None,
        &live,
    )?
    .survey()?
    .evidence;
    drop(live);

    let failing = evidence
        .tests
        .iter()
        .filter(|(_, result)| result.status.is_failure())
        .map(|(id, _)| id);
    let failing: BTreeSet<_> = failing
        .map(|id| id.name.split(" #").next().unwrap_or_default().to_owned())
        .collect();
    let (failing, builds) = (Vec::from_iter(failing), evidence.broken().next().is_none());
    let (name, task) = if failing.is_empty() && builds {
        terminal.status(
            Tone::Good,
            "Found",
            "no failing test, so the first task clears warnings",
        );
        (
            "tidy",
            vec![
                (
                    "goal",
                    Setting::Text("Clear every clippy warning and format the code."),
                ),
                ("agent", Setting::Text("fix")),
                ("clippy", Setting::Flag(true)),
                ("fmt", Setting::Flag(true)),
            ],
        )
    } else {
        terminal.status(
            Tone::Good,
            "Found",
            &if builds {
                format!("failing: {}", text::listing(&failing))
            } else {
                "code that does not build".into()
            },
        );
        let mut task = vec![(
            "goal",
            Setting::Text("Make the failing tests pass by fixing the code that they test."),
        )];
        task.extend(
            (builds && failing.len() <= MOST_FILTERS).then_some(("tests", Setting::List(&failing))),
        );
        ("fix-tests", task)
    };

    let toml = std::fs::read_to_string(context.manifest()?)?;
    let has_defaults =
        !manifest::to_json(&toml)[edit::parent_table(&toml)]["metadata"]["ralph"].is_null();
    let installed = agent::first_installed().map(|agent| agent.to_string());
    match &installed {
        Some(agent) => terminal.status(Tone::Good, "Found", &format!("the agent {agent}")),
        None if probe.agents.first.is_some() => {}
        None => terminal.warn(&format!(
            "none of {} is installed; install one, or set `agent`",
            text::listing(crate::task::Agent::PRESETS)
        )),
    }
    let defaults: Vec<_> = installed
        .iter()
        .filter(|_| !has_defaults)
        .map(|agent| ("agent", Setting::Text(agent)))
        .collect();
    let tables: [add::NewTable; 2] = [(&[], &defaults), (&["tasks", name], &task)];
    add::write(
        context,
        &project,
        &tables[usize::from(defaults.is_empty())..],
    )?;
    terminal.status(
        Tone::Plain,
        "Next",
        &format!("put the goal in your own words, then `cargo ralph task {name}`"),
    );
    Ok(Exit::Done)
}
