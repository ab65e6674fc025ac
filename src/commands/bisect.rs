//! `bisect`: the first iteration at which a test or a command goes bad, found in a scratch checkout.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::{Context, chosen_run};
use crate::bisect::{self, Finding, Probe};
use crate::change::{Entry, Id};
use crate::cli::BisectArgs;
use crate::error::{Exit, refuse};
use crate::event::{Event, Record};
use crate::evidence::{Evidence, Status, TestId};
use crate::git::{Head, Repo};
use crate::journal::Stored;
use crate::judge::Rig;
use crate::judge::scratch::Scratch;
use crate::layout::{Role, TargetId};
use crate::process::End;
use crate::progress::Progress;
use crate::task::Task;
use crate::verdict::Verdict;
use crate::view::{Live, Tone};
use crate::{paths, text};

struct Point {
    iteration: Option<usize>,
    name: String,
    commit: Id,
}

fn points(run: &Stored) -> Vec<Point> {
    let later = run.records.iter().filter_map(|record| match &record.event {
        Event::IterationFinished(it) if it.verdict == Verdict::Kept => Some(Point {
            iteration: Some(it.iteration),
            name: format!("iteration {}", it.iteration),
            commit: it.commit.clone(),
        }),
        Event::EditsCommitted { commit } => Some(Point {
            iteration: None,
            name: "a person's edits".into(),
            commit: commit.clone(),
        }),
        _ => None,
    });
    let mut points = vec![Point {
        iteration: None,
        name: "the start".into(),
        commit: run.state.started.start.clone(),
    }];
    points.extend(later);
    points.dedup_by(|later, earlier| later.commit == earlier.commit);
    points
}

pub fn run(context: &Context, args: &BisectArgs) -> Result<Exit> {
    let project = context.project()?;
    let run = chosen_run(&project.repo, &args.choice)?;
    let (points, task) = (points(&run), &run.state.terms().task);
    if let Some(program) = args
        .command
        .first()
        .filter(|program| !program.contains(['/', '\\']) && which::which(program).is_err())
    {
        return Err(refuse(
            format!("the command `{program}` is not installed"),
            "for a shell command, write `-- sh -c '…'`",
        ));
    }
    let mut users = project.rig(&project.repo.head()?.commit)?;
    users.checkout.snapshot(&|_| false)?;
    let (_scratch, mut rig) = Scratch::of(&users, &project.repo.tree_of(&run.state.checkpoint)?)?;
    let (repo, mut carried) = (rig.repo(), Vec::new());
    args.with
        .iter()
        .try_for_each(|path| carry(&project.repo, &repo, path, &mut carried))?;

    let (live, mut probes) = (Live::new(context.terminal, &task.name, false), 0);
    let mut matched = BTreeSet::new();
    let finding = bisect::search(points.len(), |at| {
        let point = &points[at];
        let tree = repo.overlay(&repo.tree_of(&point.commit)?, carried.iter().cloned())?;
        repo.set_head(&Head {
            branch: None,
            commit: point.commit.clone(),
        })?;
        let probe = match &args.test {
            Some(filter) => {
                let evidence = run_matching(&mut rig, &tree, task, &matched, &live)?;
                matched.extend(
                    evidence
                        .tests
                        .keys()
                        .filter(|id| id.name.contains(filter))
                        .cloned(),
                );
                if probes == 0 && matched.is_empty() && evidence.broken().next().is_none() {
                    return Err(no_such_test(filter, &evidence));
                }
                judge_tests(&evidence, filter)
            }
            None => probe_command(&mut rig, &tree, task, &args.command, &live)?,
        };
        probes += 1;
        let (tone, verb) = match probe {
            Probe::Good => (Tone::Good, "Good"),
            Probe::Bad => (Tone::Doubtful, "Bad"),
            Probe::Skip => (Tone::Plain, "Skipped"),
        };
        context.terminal.status(
            tone,
            verb,
            &format!("{} ({})", point.name, point.commit.short()),
        );
        Ok(probe)
    })?;

    let (culprit, message) = explain(&finding, &points);
    let (iteration, commit) = (
        culprit.and_then(|point| point.iteration),
        culprit.map(|point| point.commit.clone()),
    );
    live.event(&Record::now(
        &task.name,
        Event::BisectFinished {
            iteration,
            commit,
            probes,
            message,
        },
    ));
    Ok(if culprit.is_some() {
        Exit::Done
    } else {
        Exit::NotDone
    })
}

fn explain<'a>(finding: &Finding, points: &'a [Point]) -> (Option<&'a Point>, String) {
    let blameless = |message: &str| (None, message.into());
    match *finding {
        Finding::FirstBad { first, earliest } => {
            let culprit = &points[first];
            let mut message = format!("first bad at {} ({})", culprit.name, culprit.commit.short());
            if earliest < first {
                message += &format!(
                    ", or as early as {}: those could not be judged",
                    points[earliest].name
                );
            }
            (Some(culprit), message)
        }
        Finding::BadFromTheStart => blameless("bad from the start: no iteration is to blame"),
        Finding::GoodAtTheEnd => {
            blameless("never bad, as far as bisecting can tell: the last iteration is good")
        }
        Finding::NothingToJudge => {
            blameless("no iteration could be judged: each fails to build or was skipped")
        }
    }
}

/// Stores today's files in the scratch repository.
fn carry(
    from: &Repo,
    to: &Repo,
    path: &Path,
    carried: &mut Vec<(String, Option<Entry>)>,
) -> Result<()> {
    let full = dunce::canonicalize(path)
        .ok()
        .filter(|full| full.starts_with(from.root()) && full != from.root());
    let full = full.ok_or_else(|| {
        refuse(
            format!(
                "`--with {}` names nothing inside the repository",
                path.display()
            ),
            "give the path of a file or folder where it would lie",
        )
    })?;
    if full.is_dir() {
        return std::fs::read_dir(full)?
            .try_for_each(|entry| carry(from, to, &entry?.path(), carried));
    }
    let mode = if which::which(&full).is_ok() {
        crate::change::Mode::Executable
    } else {
        crate::change::Mode::File
    };
    let relative = paths::relative(from.root(), &full);
    carried.push((
        relative,
        Some(Entry {
            mode,
            ..to.store_file(&std::fs::read(full)?)?
        }),
    ));
    Ok(())
}

/// Runs only the targets in which earlier probes found the tests, unless one of those tests is no longer there.
fn run_matching(
    rig: &mut Rig,
    tree: &Id,
    task: &Task,
    matched: &BTreeSet<TestId>,
    progress: &dyn Progress,
) -> Result<Evidence> {
    if !matched.is_empty() {
        let targets: BTreeSet<&TargetId> = matched.iter().map(|id| &id.target).collect();
        let evidence = rig.probe(tree, task, &|target| targets.contains(target), progress)?;
        let is_accounted_for = |id: &TestId| {
            evidence.tests.contains_key(id) || evidence.broken().any(|target| *target == id.target)
        };
        if matched.iter().all(is_accounted_for) {
            return Ok(evidence);
        }
    }
    rig.probe(tree, task, &|target| target.role != Role::Code, progress)
}

fn judge_tests(evidence: &Evidence, filter: &str) -> Probe {
    let statuses = || {
        evidence
            .tests
            .iter()
            .filter(|(id, _)| id.name.contains(filter))
            .map(|(_, result)| result.status)
    };
    let is_partial = evidence.unbuilt.iter().any(|id| id.name.contains(filter));
    match statuses().any(Status::is_failure) {
        true => Probe::Bad,
        false if !is_partial && statuses().any(|status| status == Status::Passed) => Probe::Good,
        false => Probe::Skip,
    }
}

fn no_such_test(filter: &str, evidence: &Evidence) -> anyhow::Error {
    let nearest = text::nearest(filter, evidence.tests.keys().map(TestId::leaf));
    let guess = nearest
        .map(|name| format!("did you mean `{name}`? "))
        .unwrap_or_default();
    refuse(
        format!("no test of the run's last commit matches `{filter}`"),
        format!("{guess}`--with PATH` carries in a test that was written later"),
    )
}

fn probe_command(
    rig: &mut Rig,
    tree: &Id,
    task: &Task,
    words: &[String],
    progress: &dyn Progress,
) -> Result<Probe> {
    let evidence = rig.probe(tree, task, &|_| false, progress)?;
    if evidence.broken().any(|target| target.role == Role::Code) {
        return Ok(Probe::Skip);
    }
    rig.checkout.sync_index(tree)?;
    progress.step("Running", &words.join(" "));
    let command = rig
        .workspace
        .launcher
        .command(&words[0], &rig.workspace.directory())
        .args(&words[1..]);
    let output = command.timeout(rig.suite.build_timeout(task)).run()?;
    progress.activity(&output.combined());
    rig.discard_writes()?;
    Ok(match output.end {
        End::Exited(0) => Probe::Good,
        End::Exited(125) => Probe::Skip,
        _ => Probe::Bad,
    })
}
