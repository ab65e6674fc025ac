//! Masks secrets in those parts of an event that an agent, a test or a command has printed.

use super::agent::Agent;
use super::call::Call;
use super::event::Event;
use super::finding::Finding;
use super::reason::Reason;
use super::secrets::{self, Secrets, Variable};
use super::task::Task;

pub fn mask(mut event: Event, secrets: &Secrets) -> Event {
    for text in texts_of(&mut event) {
        *text = secrets.mask(text);
    }
    event
}

/// The arguments of all the task's agents, in all its stages.
pub fn arguments_of(task: &Task) -> Vec<Variable> {
    let mut task = task.clone();
    commands_of(&mut task)
        .into_iter()
        .flat_map(|words| secrets::in_arguments(words))
        .collect()
}

/// The task as it may be stored. The run itself goes on with the keys.
pub fn mask_arguments(task: &mut Task) {
    let secrets = Secrets::new(&arguments_of(task), &Default::default());
    for word in commands_of(task).into_iter().flatten() {
        *word = secrets.mask(word);
    }
}

fn commands_of(task: &mut Task) -> Vec<&mut Vec<String>> {
    let agents = &mut task.agents;
    let mut commands = vec![&mut agents.args];
    for agent in agents
        .first
        .iter_mut()
        .chain(&mut agents.escalate)
        .chain(&mut task.conditions.reviewer)
    {
        if let Agent::Command(words) = agent {
            commands.push(words);
        }
    }
    let flags = task.config.iter_mut().map(|(_, flags)| flags);
    commands.extend(flags.filter(|flags| flags.iter().any(|it| it.starts_with("reviewer"))));
    commands.extend(task.earlier.iter_mut().flat_map(commands_of));
    commands
}

fn texts_of(event: &mut Event) -> Vec<&mut String> {
    let mut texts = Vec::new();
    match event {
        Event::RunStarted(start) => texts.extend(of_findings(&mut start.findings)),
        Event::IterationStarted { agent: text, .. }
        | Event::Escalated { agent: text }
        | Event::Waiting { message: text, .. }
        | Event::Notice { message: text } => texts.push(text),
        Event::CallDropped { call } | Event::Reviewed { call, .. } => texts.extend(of_call(call)),
        Event::AttemptSaved { attempt, .. } => {
            texts.extend(of_call(&mut attempt.call));
            texts.extend(of_reasons(&mut attempt.violations));
        }
        Event::IterationFinished(iteration) => {
            texts.extend(of_call(&mut iteration.call));
            texts.extend(of_reasons(&mut iteration.reasons));
            texts.extend(of_findings(&mut iteration.findings));
            texts.extend(&mut iteration.remarks);
        }
        Event::RunFinished(summary) => {
            texts.push(&mut summary.message);
            texts.extend(of_reasons(&mut summary.reasons));
            texts.extend(of_findings(&mut summary.findings));
            texts.extend(&mut summary.remarks);
        }
        Event::RunRecovered
        | Event::EditsCommitted { .. }
        | Event::TestsCommitted { .. }
        | Event::Approved { .. }
        | Event::RunClosed { .. } => {}
    }
    texts
}

fn of_call(call: &mut Call) -> impl Iterator<Item = &mut String> {
    [&mut call.answer, &mut call.error]
        .into_iter()
        .chain(&mut call.blocked)
        .chain(&mut call.request)
        .chain(&mut call.summary)
        .chain(&mut call.denials)
}

fn of_reasons(reasons: &mut [Reason]) -> impl Iterator<Item = &mut String> {
    let reasons = reasons.iter_mut();
    reasons.flat_map(|it| [&mut it.message].into_iter().chain(&mut it.output))
}

/// The message stays, since a finding is known by it. It only names what the commit holds.
fn of_findings(findings: &mut [Finding]) -> impl Iterator<Item = &mut String> {
    findings.iter_mut().flat_map(|it| {
        [&mut it.diff]
            .into_iter()
            .chain(&mut it.request)
            .chain(&mut it.reason.output)
    })
}
