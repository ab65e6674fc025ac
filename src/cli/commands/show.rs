//! `cargo ralph show`

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};

use crate::cli::args::ShowArgs;
use crate::cli::context::Context;
use crate::git::{Repo, TreeDiff};
use crate::journal::StoredRun;
use crate::model::agent::AgentRole;
use crate::model::event::{Event, Record};
use crate::model::id::CommitId;
use crate::model::iteration::{Iteration, Verdict};
use crate::run::lookup;
use crate::ui::json::Message;
use crate::ui::views::{self, Attachments};
use crate::util::error::{Exit, refuse};
use crate::util::{files, text};

const LONGEST_PATCH: usize = 16 << 20;

pub fn run(context: &Context, args: &ShowArgs) -> Result<Exit> {
    let ((repo, run), terminal) = (context.chosen_run(&args.choice)?, context.terminal);
    let Some(number) = args.iteration else {
        return show_whole_run(context, &repo, &run);
    };
    let (record, iteration) = find_iteration(&run, number)?;

    let mut attachments = Attachments {
        patch: patch(&repo, iteration, LONGEST_PATCH)?,
        ..Attachments::default()
    };
    let transcript = |role| files::read_text(&run.folder.transcript_of(number, role)).ok();
    if args.prompt {
        attachments.prompt =
            files::read_text(&run.folder.prompt_of(number, AgentRole::Worker)).ok();
    }
    if args.transcript {
        attachments.transcript = transcript(AgentRole::Worker);
        attachments.review = transcript(AgentRole::Reviewer);
    }
    let Attachments {
        patch,
        prompt,
        transcript,
        review,
    } = &attachments;
    let mut texts = BTreeMap::new();
    for (key, text) in [
        ("prompt", prompt),
        ("transcript", transcript),
        ("review", review),
    ] {
        texts.extend(text.as_deref().map(|text| (key, text)));
    }
    if (args.prompt || args.transcript) && texts.is_empty() {
        terminal.warn("prompts and transcripts stay in the clone where the run was made");
    }
    texts.insert("diff", patch);

    let line = Message::of_record(record).context("an iteration has a line")?;
    let text = views::show(run.state.name(), iteration, &attachments);
    terminal.result(&text, &line.with_texts(texts));
    Ok(Exit::Done)
}

fn show_whole_run(context: &Context, repo: &Repo, run: &StoredRun) -> Result<Exit> {
    let stages = lookup::with_earlier_stages(repo, run)?;
    let (start, commit) = (&stages[0].state.start.start, &run.state.checkpoint);
    let diff = &diff_of(repo, start, commit)?.patch(LONGEST_PATCH)?;
    let (task, id) = (run.state.name(), &run.folder.run_id);
    let included = &stages[0].state.included;
    let line = Message::RunDiff {
        task,
        run: id,
        start,
        commit,
        included,
        diff,
    };
    let text = views::whole_run(run, &lookup::summaries(&stages), included, diff);
    context.terminal.result(&text, &line);
    Ok(Exit::Done)
}

/// Also fetches what a partial clone needs to compare the two.
pub fn diff_of<'a>(
    repo: &'a Repo,
    start: &'a CommitId,
    checkpoint: &'a CommitId,
) -> Result<TreeDiff<'a>> {
    if repo.tree_of(start).and(repo.tree_of(checkpoint)).is_err() {
        return Err(refuse(
            "this clone lacks the run's commits",
            "fetch them: git fetch origin 'refs/ralph/*:refs/ralph/*'",
        ));
    }
    repo.fetch_differences(start, checkpoint)?;
    Ok(repo.diff(start, checkpoint))
}

fn find_iteration(run: &StoredRun, number: usize) -> Result<(&Record, &Iteration)> {
    for record in &run.records {
        if let Event::IterationFinished(iteration) = &record.event
            && iteration.number == number
        {
            return Ok((record, iteration));
        }
    }
    let name = run.state.name();
    let iterations = text::count(run.state.iterations().len(), "iteration");
    Err(refuse(
        format!("the run of `{name}` has no iteration {number}"),
        format!("it has {iterations}; `cargo ralph log {name}` lists them"),
    ))
}

/// What an attempt changed, whether it was kept or not.
pub fn patch(repo: &Repo, iteration: &Iteration, limit: usize) -> Result<String> {
    if iteration.verdict == Verdict::Unchanged {
        return Ok(String::new());
    }
    // A clone may have fetched the journal and not every attempt.
    let Ok(parent) = repo.objects().first_parent(&iteration.commit) else {
        return Ok(
            "This clone lacks the commit. Fetch it: git fetch origin 'refs/ralph/*:refs/ralph/*'\n"
                .into(),
        );
    };
    repo.fetch_differences(&parent, &iteration.commit)?;
    repo.diff(&parent, &iteration.tree).patch(limit)
}
