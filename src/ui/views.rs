//! A stored run as text, for `status`, `log` and `show`.

use anstyle::Style;

use super::phrases::{
    gist, seconds, tests_passing, tokens_and_cost, uncommitted_at_start, whole_score, with_noise,
};
use super::terminal::{Tone, colored_patch};
use super::{findings, tables};
use crate::journal::{Phase, StoredRun};
use crate::model::event::Event;
use crate::model::evidence::Status;
use crate::model::finding::Finding;
use crate::model::iteration::Iteration;
use crate::model::path::RepoPath;
use crate::util::clock;
use crate::util::text::{count, one_line, printable};

const BOLD: Style = Style::new().bold();

/// What `show` prints of an iteration besides what the journal has.
#[derive(Default)]
pub struct Attachments {
    pub patch: String,
    pub prompt: Option<String>,
    pub transcript: Option<String>,
    /// The reviewer's transcript.
    pub review: Option<String>,
}

fn heading(run: &StoredRun) -> String {
    let state = &run.state;
    let facts = [
        count(state.iterations().len(), "iteration"),
        whole_score(state.history.score()),
        tokens_and_cost(state.history.usage()),
    ];
    format!(
        "{BOLD}{}{BOLD:#}: {} ({})\n  run {} on {}\n",
        state.name(),
        run.status(),
        facts.join(", "),
        run.folder.run_id,
        printable(state.branch())
    )
}

/// `path` is that of the run's checkout.
pub fn status(run: &StoredRun, path: Option<&str>) -> String {
    let mut lines = Vec::new();
    if let Some(last) = run.state.iterations().last() {
        lines.push(format!(
            "iteration {} was {}: {}",
            last.number,
            last.verdict,
            gist(last)
        ));
    }
    if run.folder.is_live() {
        lines.extend(current_activity(run));
    } else if let Some(open) = run.state.phase.open_iteration() {
        lines.push(format!("iteration {} has no verdict yet", open.number));
    }
    if let Some(summary) = run.state.phase.summary()
        && !summary.message.is_empty()
    {
        lines.push(summary.message.clone());
    }
    lines.extend(path.map(|path| format!("its checkout is {path}")));
    lines.extend(next_step(run));

    let mut text = heading(run);
    for line in lines {
        text += &format!("  {}\n", one_line(&line, 400));
    }
    text
}

fn current_activity(run: &StoredRun) -> Option<String> {
    let activity = match (&run.records.last()?.event, &run.state.phase) {
        (
            Event::Waiting {
                seconds: length, ..
            },
            _,
        ) => format!("waiting {} for a usage limit", seconds(*length as f64)),
        (_, Phase::Calling(open)) => format!("iteration {} is with {}", open.number, open.agent),
        (_, phase) => format!(
            "iteration {} is being judged",
            phase.open_iteration()?.number
        ),
    };
    Some(format!(
        "{activity}, for {} now",
        seconds(clock::seconds_since(run.state.last_event))
    ))
}

fn next_step(run: &StoredRun) -> Option<String> {
    let (state, goal) = (&run.state, run.state.pipeline());
    if state.phase.is_closed() {
        None
    } else if run.folder.is_live() {
        Some("next: `cargo ralph hint TEXT` steers it, `cargo ralph stop` ends it".into())
    } else if run.has_hints() {
        Some(format!(
            "next: `cargo ralph task {goal}` calls the agent with your hint"
        ))
    } else if state.needs_approval() {
        Some(format!(
            "next: `cargo ralph log {}` shows what is asked, `cargo ralph approve {goal}` agrees",
            state.name()
        ))
    } else if state.is_complete() && state.name() == goal {
        Some(format!(
            "next: `cargo ralph merge {goal}`, or `cargo ralph pr {goal}` and later `abort`"
        ))
    } else {
        Some(format!(
            "next: `cargo ralph task {goal}` or `cargo ralph abort {goal}`"
        ))
    }
}

pub fn log(run: &StoredRun) -> String {
    let iterations = tables::iterations(run.state.iterations());
    let mut text = format!("{}\n{iterations}", heading(run));
    for finding in findings::in_order(run.state.findings.standing()) {
        text += &format!("\n{}", about_finding(finding));
        if finding.is_open() {
            text += &colored_patch(&finding.diff);
        }
    }
    for record in &run.records {
        match &record.event {
            Event::Notice { message } => text += &format!("\nNotice: {}\n", printable(message)),
            Event::Reviewed {
                iteration, tests, ..
            } if !tests.is_empty() => {
                text += &format!("\nThe reviewer's tests of iteration {iteration}:\n");
                for it in tests {
                    let result = it
                        .status
                        .map_or("does not build, or is in no target", Status::phrase);
                    let fate = if it.fails() {
                        "joins the goal"
                    } else {
                        "is dropped"
                    };
                    text += &printable(&format!(
                        "    `{}` in {} {result}, and {fate}\n",
                        it.name(),
                        it.path
                    ));
                }
            }
            _ => {}
        }
    }
    text
}

fn about_finding(finding: &Finding) -> String {
    let mut text = format!(
        "{}: {}\n",
        findings::label(finding),
        findings::headline(finding)
    );
    if let Some(why) = &finding.request {
        text += &format!("    the reason given: {}\n", one_line(why, 1_000));
    }
    text
}

/// `patch` leads from the first stage's start to the run's checkpoint.
pub fn whole_run(
    run: &StoredRun,
    summaries: &[String],
    included: &[RepoPath],
    patch: &str,
) -> String {
    let mut text = heading(run);
    for summary in summaries {
        text += &format!("  - {summary}\n");
    }
    text.extend(uncommitted_at_start(included).map(|it| format!("  {}\n", printable(&it))));
    format!("{text}\n{}", colored_patch(patch))
}

pub fn show(task: &str, iteration: &Iteration, attachments: &Attachments) -> String {
    let Iteration {
        number,
        verdict,
        commit,
        ..
    } = iteration;
    let style = if iteration.was_kept() {
        Tone::Good.style()
    } else {
        Tone::Doubtful.style()
    };
    let mut text =
        format!("{task}, iteration {number}: {style}{verdict}{style:#}\ncommit {commit}\n");
    text += &format!(
        "by {} in {}, {}; {}\n",
        printable(&iteration.agent),
        seconds(iteration.seconds),
        tokens_and_cost(iteration.usage),
        tests_passing(iteration.score)
    );
    if let Some(measurement) = iteration.measurement {
        text += &format!("metric {}\n", with_noise(measurement));
    }

    let why = if iteration.was_rolled_back() {
        "Why it was rolled back"
    } else {
        "What was left"
    };
    let kept_findings = iteration
        .findings
        .iter()
        .filter(|finding| !finding.is_refused());
    let sections = [
        (why, reasons(iteration)),
        ("Findings", kept_findings.map(about_finding).collect()),
        ("Tests that changed", changed_tests(iteration)),
        ("The agent's answer", indented(&iteration.call.answer)),
        ("Prompt", attachments.prompt.clone().unwrap_or_default()),
        (
            "Transcript",
            attachments.transcript.clone().unwrap_or_default(),
        ),
        (
            "The reviewer's transcript",
            attachments.review.clone().unwrap_or_default(),
        ),
    ];
    for (title, body) in sections {
        if !body.trim().is_empty() {
            text += &format!("\n{BOLD}{title}{BOLD:#}\n{}\n", printable(body.trim_end()));
        }
    }
    format!("{text}\n{}", colored_patch(&attachments.patch))
}

fn reasons(iteration: &Iteration) -> String {
    let mut list = String::new();
    for reason in &iteration.reasons {
        list += &format!(
            "- {}\n{}",
            reason.message,
            indented(reason.output.as_deref().unwrap_or_default())
        );
    }
    list
}

fn changed_tests(iteration: &Iteration) -> String {
    let name = |status: Option<Status>| status.map_or("absent".into(), |status| status.to_string());
    let mut list = String::new();
    for change in &iteration.changed_tests {
        list += &format!(
            "- {}: {} → {}\n",
            change.test,
            name(change.before),
            name(change.after)
        );
    }
    list
}

fn indented(text: &str) -> String {
    text.lines().flat_map(|line| ["    ", line, "\n"]).collect()
}
