//! `cargo ralph bisect`

use anyhow::Result;

use crate::cli::args::BisectArgs;
use crate::cli::context::Context;
use crate::model::bisect::Probe;
use crate::run::bisect::{Bisect, Symptom};
use crate::ui::json::Message;
use crate::ui::{Live, Tone};
use crate::util::error::Exit;
use crate::util::text;

pub fn run(context: &Context, args: &BisectArgs) -> Result<Exit> {
    let ((repo, run), terminal) = (context.chosen_run(&args.choice)?, context.terminal);
    let workspace = context.workspace(&repo)?;
    let bisect = Bisect {
        run: &run,
        symptom: match &args.test {
            Some(filter) => Symptom::Test(filter),
            None => Symptom::Command(&args.command),
        },
        carried: &args.with,
        progress: &Live::new(terminal, run.state.name()),
    };
    let conclusion = bisect.search(&repo, &workspace, |point, probe| {
        let (tone, verb) = match probe {
            Probe::Good => (Tone::Good, "Good"),
            Probe::Bad => (Tone::Doubtful, "Bad"),
            Probe::Skip => (Tone::Plain, "Skipped"),
        };
        terminal.status(
            tone,
            verb,
            &format!("{} ({})", point.name, point.commit.short()),
        );
    })?;

    terminal.result(
        &text::printable(&conclusion.message),
        &Message::bisect_finished(run.state.name(), &conclusion),
    );
    Ok(if conclusion.culprit.is_some() {
        Exit::Done
    } else {
        Exit::NotDone
    })
}
