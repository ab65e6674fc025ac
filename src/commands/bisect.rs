//! `bisect`: the first iteration at which a test or a command goes bad, found in a scratch checkout.

use std::path::Path;

use anyhow::Result;

use super::{Context, chosen_run};
use crate::bisect::{self, Finding, Probe};
use crate::change::{Entry, Id};
use crate::cli::BisectArgs;
use crate::error::{Exit, refuse};
use crate::event::{Event, Record};
use crate::evidence::Status;
use crate::git::{Head, Repo};
use crate::journal::Stored;
use crate::judge::Rig;
use crate::judge::scratch::Scratch;
use crate::layout::Role;
use crate::paths;
use crate::process::End;
use crate::progress::Progress;
use crate::task::Task;
use crate::verdict::Verdict;
use crate::view::{Live, Tone};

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
        Event::EditsCommitted { commit } => {
            Some(Point { iteration: None, name: "a person's edits".into(), commit: commit.clone() })
        }
        _ => None,
    });
    [Point { iteration: None, name: "the start".into(), commit: run.state.started.start.clone() }]
        .into_iter()
        .chain(later)
        .collect()
}

pub fn run(context: &Context, args: &BisectArgs) -> Result<Exit> {
    let project = context.project()?;
    let run = chosen_run(&project.repo, &args.choice)?;
    let (points, task) = (points(&run), &run.state.terms().task);
    if let Some(program) =
        args.command.first().filter(|program| !program.contains(['/', '\\']) && which::which(program).is_err())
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
    args.with.iter().try_for_each(|path| carry(&project.repo, &repo, path, &mut carried))?;

    let (live, mut probes) = (Live::new(context.terminal, &task.name, false), 0);
    let finding = bisect::search(points.len(), |at| {
        let point = &points[at];
        let tree = repo.overlay(&repo.tree_of(&point.commit)?, carried.iter().cloned())?;
        repo.set_head(&Head { branch: None, commit: point.commit.clone() })?;
        let probe = match &args.test {
            Some(filter) => probe_tests(&mut rig, &tree, task, filter, &live)?,
            None => probe_command(&mut rig, &tree, task, &args.command, &live)?,
        };
        probes += 1;
        let verb = [(Probe::Good, "Good"), (Probe::Bad, "Bad"), (Probe::Skip, "Skipped")]
            .into_iter()
            .find(|(kind, _)| *kind == probe)
            .map_or("", |(_, verb)| verb);
        context.terminal.status(
            if probe == Probe::Good { Tone::Good } else { Tone::Doubtful },
            verb,
            &format!("{} ({})", point.name, point.commit.short()),
        );
        Ok(probe)
    })?;

    let (culprit, message) = match finding {
        Finding::FirstBad { first, earliest } => {
            let doubt = if earliest < first {
                format!("; what lies between {} and it could not be judged", points[earliest.saturating_sub(1)].name)
            } else {
                String::new()
            };
            (
                Some(&points[first]),
                format!("first bad at {} ({}){doubt}", points[first].name, points[first].commit.short()),
            )
        }
        Finding::BadFromTheStart => (None, "bad from the start: no iteration is to blame".into()),
        Finding::GoodAtTheEnd => (None, "never bad, as far as bisecting can tell: the last iteration is good".into()),
        Finding::NothingToJudge => {
            (None, "no iteration could be judged: none builds and has such a test; `--with PATH` carries one in".into())
        }
    };
    let (iteration, commit) = (culprit.and_then(|point| point.iteration), culprit.map(|point| point.commit.clone()));
    live.event(&Record::now(&task.name, Event::BisectFinished { iteration, commit, probes, message }));
    Ok(if culprit.is_some() { Exit::Done } else { Exit::NotDone })
}

/// Stores today's files in the scratch repository.
fn carry(from: &Repo, to: &Repo, path: &Path, carried: &mut Vec<(String, Option<Entry>)>) -> Result<()> {
    let full = dunce::canonicalize(path).ok().filter(|full| full.starts_with(from.root()) && full != from.root());
    let full = full.ok_or_else(|| {
        refuse(
            format!("`--with {}` names nothing inside the repository", path.display()),
            "give the path of a file or folder where it would lie",
        )
    })?;
    if full.is_dir() {
        return std::fs::read_dir(full)?.try_for_each(|entry| carry(from, to, &entry?.path(), carried));
    }
    let mode = if which::which(&full).is_ok() { crate::change::Mode::Executable } else { crate::change::Mode::File };
    let relative = paths::relative(from.root(), &full);
    carried.push((relative, Some(Entry { mode, ..to.store_file(&std::fs::read(full)?)? })));
    Ok(())
}

fn probe_tests(rig: &mut Rig, tree: &Id, task: &Task, filter: &str, progress: &dyn Progress) -> Result<Probe> {
    let evidence = rig.probe(tree, task, &|target| target.role != Role::Code, progress)?;
    let statuses: Vec<_> =
        evidence.tests.iter().filter(|(id, _)| id.name.contains(filter)).map(|(_, result)| result.status).collect();
    Ok(match statuses.iter().any(|status| status.is_failure()) {
        true => Probe::Bad,
        false if statuses.contains(&Status::Passed) => Probe::Good,
        false => Probe::Skip,
    })
}

fn probe_command(rig: &mut Rig, tree: &Id, task: &Task, words: &[String], progress: &dyn Progress) -> Result<Probe> {
    let evidence = rig.probe(tree, task, &|_| false, progress)?;
    if evidence.broken().any(|target| target.role == Role::Code) {
        return Ok(Probe::Skip);
    }
    rig.checkout.sync_index(tree)?;
    progress.step("Running", &words.join(" "));
    let command = rig.workspace.launcher.command(&words[0], &rig.workspace.directory()).args(&words[1..]);
    let output = command.timeout(rig.suite.build_timeout(task)).run()?;
    progress.activity(&output.combined());
    rig.discard_writes()?;
    Ok(match output.end {
        End::Exited(0) => Probe::Good,
        End::Exited(125) => Probe::Skip,
        _ => Probe::Bad,
    })
}
