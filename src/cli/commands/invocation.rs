//! The part of `cargo ralph task` that runs one pipeline, and then tells whoever has walked away.

use anyhow::Result;

use super::pr;
use crate::checkout::Project;
use crate::git::Repo;
use crate::model::event::{Event, Outcome, Record, Summary};
use crate::model::pipeline::Pipeline;
use crate::model::task::Task;
use crate::process::{self, Short};
use crate::run::{Options, stages};
use crate::ui::json::Message;
use crate::ui::{Live, Terminal};

#[derive(Clone)]
pub struct Invocation<'a> {
    pub terminal: &'a Terminal,
    pub project: &'a Project,
    pub options: Options<'a>,
    /// `--pr`.
    pub wants_pull_request: bool,
}

impl Invocation<'_> {
    pub fn run(&self, pipeline: &Pipeline, live: &Live) -> Result<Outcome> {
        let outcome = stages::run(self.project, pipeline, &self.options, live)?;
        let (task, summary) = (pipeline.last_stage(), live.last_summary());
        let has_work = summary.as_ref().is_some_and(|it| it.branch.is_some());
        let mut offered = Ok(());
        if self.wants_pull_request && outcome == Outcome::Complete && has_work {
            offered = pr::offer(
                &Repo::open(&self.project.root)?,
                self.terminal,
                Some(&task.name),
                false,
            );
        }
        if let Some(summary) = summary {
            self.terminal.notify(&format!("{}: {outcome}", task.name));
            self.on_finish(task, summary);
        }
        offered.map(|()| outcome)
    }

    fn on_finish(&self, task: &Task, summary: Summary) {
        let record = Record::now(&task.name, Event::RunFinished(Box::new(summary)));
        let line = Message::of_record(&record)
            .map(|it| it.to_line() + "\n")
            .unwrap_or_default();
        for check in &task.on_finish {
            let words = process::words_of(&check.command);
            let command = Short::new(
                &words[0],
                &words[1..],
                &check.folder.under(&self.project.root),
            );
            if let Err(error) = command.input(line.clone()).attended() {
                self.terminal.warn(&format!(
                    "the `on-finish` command `{}`: {error:#}",
                    check.command
                ));
            }
        }
    }
}
