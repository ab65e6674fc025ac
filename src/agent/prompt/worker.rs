//! The prompt of the agent that does the work.

use super::briefing::Briefing;
use super::page::{LONGEST_QUOTE, Prompt, bullets};
use super::reasons::list_reasons;
use super::{history, metric, rules};
use crate::checkout;
use crate::checks::conditions;
use crate::model::checklist::OpenItems;
use crate::model::markers::UNQUOTED;
use crate::model::reason::Kind;
use crate::model::task::{Check, Services, Task};
use crate::util::printed::Seen;
use crate::util::text::{self, clip, fenced};

const OPENING: &str = "\
    You are working alone on a Rust project, in the current folder. Edit its files to reach the \
    goal; describing a change does nothing.\n\
    When you stop, your work is built, tested and committed for you, so do not commit. If more is \
    left you will be called again, with no memory of this call.\n";

pub fn for_agent(task: &Task, briefing: &Briefing) -> String {
    let mut prompt = Prompt(OPENING.into());
    let mut seen = Seen::default();
    prompt.section("Goal", &task.goal);
    prompt.section(
        "From the person who started this run",
        &clip(&briefing.hints, LONGEST_QUOTE),
    );
    prompt.section(
        "Done means",
        &bullets(&conditions::describe_for_agent(task)),
    );
    prompt.section("Rules", &rules::describe_rules(task));
    prompt.section("This checkout", &bullets(&about_checkout(task)));
    prompt.section("Done so far", &history::done_so_far(briefing));
    prompt.section("What is left", &what_is_left(briefing, &mut seen));
    if let (Some(metric), Some(reading)) = (&task.conditions.metric, briefing.metric) {
        prompt.section(
            "The metric",
            &metric::about_metric(metric, reading, &briefing.yardstick_files),
        );
    }
    prompt.section(
        "Changes that you may keep",
        &rules::granted(briefing.findings),
    );
    prompt.section(
        "Changes that a person will question",
        &rules::questioned(briefing.findings),
    );
    history::add_last_attempt(&mut prompt, task, briefing, &mut seen);
    prompt.section("Left out of your last attempt", &bullets(briefing.notices));
    if !briefing.notes.trim().is_empty() {
        let notes = clip(&text::printable(&briefing.notes), LONGEST_QUOTE);
        prompt.section("Your notes from earlier calls", &fenced("", &notes));
    }
    prompt.section("Before you stop", &closing(task));
    prompt.0
}

fn about_checkout(task: &Task) -> Vec<String> {
    let shown =
        |commands: &[Check]| text::listing(commands.iter().map(|it| it.command.to_string()));
    let mut lines = Vec::new();
    if let Some(Services { setup, reset, .. }) = task.services() {
        if !setup.is_empty() {
            lines.push(format!(
                "It has been set up with {}, and you have its variables. Do not set it up again.",
                shown(setup)
            ));
        }
        if !reset.is_empty() {
            lines.push(format!(
                "Before the tests we run {}, and so may you. That must keep working.",
                shown(reset)
            ));
        }
    }
    if !task.selection.slow.is_empty() {
        let slow = text::listing(&task.selection.slow);
        lines.push(format!(
            "The tests of {slow} are slow. They must pass in the end, \
             but leave them out while you work."
        ));
    }
    lines
}

fn what_is_left(briefing: &Briefing, seen: &mut Seen) -> String {
    let OpenItems { blocked, others } = &briefing.open_items;
    let mut remaining = briefing.remaining.to_vec();
    // These two are told in more detail below.
    remaining.retain(|reason| reason.kind != Kind::Checklist || blocked.is_empty());
    for reason in remaining.iter_mut().filter(|it| it.kind == Kind::Metric) {
        reason.output = None;
    }

    let mut left = list_reasons(&remaining, seen);
    if let Some(next) = others.first()
        && !blocked.is_empty()
    {
        let blocked = blocked.iter().map(|it| format!("{} ({})", it.item, it.why));
        left += &format!(
            "- the checklist's next item is: {next}\n\nThese items wait for a person. Leave them open:\n\n{}",
            bullets(&Vec::from_iter(blocked))
        );
    }
    if !briefing.missing_in_proof.is_empty() {
        left += &format!(
            "\nGit does not track {}, so the tests ran without what was written there, as in a \
             fresh clone. `git add -f` makes an ignored file part of your work.",
            text::listing(briefing.missing_in_proof)
        );
    }
    left
}

fn closing(task: &Task) -> String {
    let blocked = match task.conditions.checklist {
        Some(_) => {
            "`RALPH_BLOCKED: <the item's text>: <why>`, if your item cannot be done honestly within \
             the rules. Leave it open for a person"
        }
        None => {
            "`RALPH_BLOCKED: <why>`, if the goal cannot be reached honestly within the rules. Do not \
             fake it; a person will look"
        }
    };
    let signal = if task.conditions.require_signal {
        "`EXIT_SIGNAL: true`, if all of the goal is done, or else `EXIT_SIGNAL: false`"
    } else if task.is_open_ended() {
        "`EXIT_SIGNAL: false`, only if something is half done. Room for further gains is no reason, \
         since you are called again anyway"
    } else {
        "`EXIT_SIGNAL: false`, if part of the goal is left, even though the check passes"
    };
    format!(
        "Run `cargo ralph check`. It builds, tests, applies the rules and tells you the verdict that \
         your work would get, so you can mend it first. Write what your next self should know in \
         `{}`, which outlives a rollback.\n\n\
         End your answer with those of these lines that apply, each on a line of its own and {UNQUOTED}:\n\n\
         - `RALPH_SUMMARY: <what I did>`, always. It becomes the commit's subject, so keep it under \
         70 characters. The text above it goes into the commit and the pull request: tell a maintainer \
         why, and leave out that checks pass.\n\
         - {signal}.\n\
         - {blocked}. \"This test is wrong\" is a welcome answer, there \
         or in a request.",
        checkout::notes_path()
    )
}

#[cfg(test)]
mod tests {
    use super::super::briefing::{ATTEMPTS_SHOWN, LONGEST_REJECTED_PATCH};
    use super::*;
    use crate::model::finding::Finding;
    use crate::model::iteration::{Iteration, Verdict};
    use crate::model::path::RepoPath;
    use crate::model::reason::Reason;

    #[test]
    fn the_prompt_stays_bounded_whatever_the_run_has_gathered() {
        let flood = "é wide line ``` of output\n".repeat(4_000);
        let names: Vec<String> = (0..2_000)
            .map(|number| format!("some/long/name/{number}"))
            .collect();
        let reasons = vec![Reason::new(Kind::Test, &flood).with_output(&flood); 300];
        let mut task = Task {
            goal: "The goal.".into(),
            ..Task::default()
        };
        task.rules.protect = names.clone();
        task.conditions.tests = names.clone();
        let attempt = Iteration {
            reasons: reasons[..45].into(),
            ..Iteration::example(Verdict::RolledBack, "")
        };
        let briefing = Briefing {
            remaining: &reasons,
            missing_in_proof: &Vec::from_iter(names.iter().map(|name| RepoPath::new(name))),
            attempts: vec![attempt; ATTEMPTS_SHOWN],
            findings: &vec![
                Finding {
                    is_approved: true,
                    ..Finding::of(reasons[0].clone(), "")
                };
                300
            ],
            rejected_patch: "+".repeat(LONGEST_REJECTED_PATCH),
            notes: format!("{flood}the latest note"),
            hints: format!("{flood}the latest hint"),
            ..Briefing::default()
        };

        let prompt = for_agent(&task, &briefing);
        assert!(prompt.len() < 135_000, "{}", prompt.len());
        for part in [
            "The goal.",
            "the latest note",
            "the latest hint",
            "was rolled back",
            "RALPH_BLOCKED:",
        ] {
            assert!(prompt.contains(part), "{part}");
        }
    }
}
