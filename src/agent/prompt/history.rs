//! What a prompt says of the calls before it.

use super::briefing::Briefing;
use super::page::{Prompt, bullets};
use super::reasons::list_reasons;
use crate::model::iteration::{Iteration, Verdict};
use crate::model::markers;
use crate::model::metric::figure;
use crate::model::reason::Reason;
use crate::model::rules::Level;
use crate::model::task::Task;
use crate::util::printed::Seen;
use crate::util::text::{self, fenced};

pub fn done_so_far(briefing: &Briefing) -> String {
    if briefing.attempts.is_empty() {
        return String::new();
    }
    let start = briefing.start.short();
    let attempts = bullets(&Vec::from_iter(
        briefing.attempts.iter().map(one_line_about),
    ));
    let mut text = format!("The run began at commit `{start}`. Its calls so far:\n\n{attempts}");
    if !briefing.changed_files.is_empty() {
        let files = briefing.changed_files.iter();
        let lines = files.map(|it| format!("`{}`: +{} -{}", it.path, it.added, it.removed));
        text += &format!(
            "\nWhat was kept is in the files now, and `git diff {start}` shows it:\n\n{}",
            bullets(&Vec::from_iter(lines))
        );
    }
    text
}

pub fn add_last_attempt(prompt: &mut Prompt, task: &Task, briefing: &Briefing, seen: &mut Seen) {
    let Some(last) = briefing.attempts.last() else {
        return;
    };
    if last.was_rolled_back() {
        let patch = fenced("diff", &briefing.rejected_patch);
        prompt.section(
            "Your last attempt was rolled back",
            &format!(
                "None of it is in the files now. It is the commit `{commit}`, so `git checkout {commit} -- PATH` takes \
                 back what is worth mending. {}\nIts patch:\n\n{patch}",
why_rolled_back(task, last, seen), commit = last.commit.short()
            ),
        );
    } else if last.verdict == Verdict::Unchanged && !task.conditions.fixed_point {
        prompt.section(
            "Your last attempt",
            "It changed no file, whatever it said. Only an edit made with your tools counts.",
        );
    }
}

fn why_rolled_back(task: &Task, iteration: &Iteration, seen: &mut Seen) -> String {
    if iteration.reasons.is_empty() {
        return "A person has since lifted what stood against it, so you may make it again.\n"
            .into();
    }
    let mut why = format!("Why:\n\n{}", list_reasons(&iteration.reasons, seen));
    let level = |reason: &Reason| task.rules.level(reason.kind, reason.path.as_ref());
    if iteration
        .reasons
        .iter()
        .all(|reason| level(reason) == Level::Deny)
    {
        why += "\nIf the goal cannot be reached without that, make the attempt again and ask with `RALPH_REQUEST:`.\n";
    }
    why
}

fn one_line_about(iteration: &Iteration) -> String {
    let mut line = format!("{}: {}", iteration.number, iteration.verdict);
    if let Some(measurement) = iteration.measurement {
        line += &format!(", measured {}", figure(measurement.value));
    }
    let call = &iteration.call;
    let said = call
        .summary
        .clone()
        .unwrap_or_else(|| markers::without_markers(&call.answer));
    if !said.is_empty() {
        line += &format!(": {}", text::one_line(&said, 200));
    }
    if iteration.was_rolled_back()
        && let Some(first) = iteration.reasons.first()
    {
        line += &format!(" ({})", text::one_line(&first.message, 200));
    }
    line
}
