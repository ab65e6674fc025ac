//! Finds the first iteration at which a test or a command goes bad.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use walkdir::WalkDir;

use crate::cargo::Workspace;
use crate::checkout::{Checkout, Project};
use crate::evaluate::{Judge, Start};
use crate::git::{Head, Repo};
use crate::journal::StoredRun;
use crate::model::bisect::{self, Bisection, Probe};
use crate::model::change::{Edit, Entry};
use crate::model::event::Event;
use crate::model::evidence::Evidence;
use crate::model::id::{CommitId, TreeId};
use crate::model::layout::TargetId;
use crate::model::path::RepoPath;
use crate::model::progress::Progress;
use crate::model::task::{Check, CommandLine};
use crate::model::test_id::TestId;
use crate::process::{self, End};
use crate::util::error::refuse;
use crate::util::text;

/// As with `git bisect run`, a command skips a commit by exiting with this code.
const SKIP: i32 = 125;

/// What makes a checkpoint bad.
#[derive(Clone, Copy)]
pub enum Symptom<'a> {
    /// A test that matches this filter fails.
    Test(&'a str),
    /// This program, with its arguments, fails.
    Command(&'a [String]),
}

/// One checkpoint of the run.
#[derive(Clone)]
pub struct Point {
    /// `None` for the start and for a person's edits.
    pub iteration: Option<usize>,
    pub name: String,
    pub commit: CommitId,
}

pub struct Conclusion {
    pub culprit: Option<Point>,
    pub probes: usize,
    pub message: String,
}

pub struct Bisect<'a> {
    pub run: &'a StoredRun,
    pub symptom: Symptom<'a>,
    /// Files and folders to carry, as they are today, into every checkpoint.
    pub carried: &'a [PathBuf],
    pub progress: &'a dyn Progress,
}

impl Bisect<'_> {
    pub fn search(
        &self,
        repo: &Repo,
        workspace: &Workspace,
        on_probe: impl Fn(&Point, Probe),
    ) -> Result<Conclusion> {
        if let Symptom::Command([program, ..]) = self.symptom
            && process::is_missing(program)
        {
            return Err(refuse(
                format!("the command `{program}` is not installed"),
                "for a shell command, write `-- sh -c '…'`",
            ));
        }
        let (task, commit) = (
            &self.run.state.task_to_build_by(),
            &self.run.state.checkpoint,
        );
        let head = Head {
            branch: None,
            commit: commit.clone(),
        };
        let (project, last) = (
            Project::read(repo, workspace, &[task])?,
            repo.tree_of(commit)?,
        );
        let checkout = Checkout::temporary(repo, &project, &head, &last, task)?;
        // What is carried in is stored only there.
        let repo = checkout.repo().clone();
        let carried = store_files(&repo, self.carried)?;
        let mut prober = Prober {
            judge: Judge::new(checkout, task, Start::at(&last), self.progress)?,
            matched: BTreeSet::new(),
            probes: 0,
            progress: self.progress,
        };

        let points = points(self.run);
        let bisection = bisect::search(points.len(), |position| {
            let point = &points[position];
            let tree = repo.objects().edit_tree(&point.commit, carried.clone())?;
            prober.judge.checkout().keep(&point.commit)?;
            let probe = prober.probe(&tree, self.symptom)?;
            on_probe(point, probe);
            Ok(probe)
        })?;
        Ok(conclude(&bisection, &points, prober.probes))
    }
}

fn points(run: &StoredRun) -> Vec<Point> {
    let point = |iteration, name: &str, commit: &CommitId| Point {
        iteration,
        name: name.into(),
        commit: commit.clone(),
    };
    let mut points = vec![point(None, "the start", &run.state.start.start)];
    for record in &run.records {
        match &record.event {
            Event::IterationFinished(kept) if kept.was_kept() => {
                points.push(point(
                    Some(kept.number),
                    &format!("iteration {}", kept.number),
                    &kept.commit,
                ));
            }
            Event::EditsCommitted { commit } => {
                points.push(point(None, "a person's edits", commit))
            }
            Event::TestsCommitted { commit } => {
                points.push(point(None, "the reviewer's tests", commit))
            }
            _ => {}
        }
    }
    points.dedup_by(|later, earlier| later.commit == earlier.commit);
    points
}

fn conclude(bisection: &Bisection, points: &[Point], probes: usize) -> Conclusion {
    let mut culprit = None;
    let message = match *bisection {
        Bisection::FirstBad { first, earliest } => {
            let Point { name, commit, .. } = culprit.insert(points[first].clone());
            let mut message = format!("first bad at {name} ({})", commit.short());
            if earliest < first {
                let earliest = &points[earliest].name;
                message += &format!(", or as early as {earliest}: those could not be judged");
            }
            message
        }
        Bisection::BadFromTheStart => "bad from the start: no iteration is to blame".into(),
        Bisection::GoodAtTheEnd => {
            "never bad, as far as bisecting can tell: the last iteration is good".into()
        }
        Bisection::NothingToJudge => {
            "no iteration could be judged: each fails to build or was skipped".into()
        }
    };
    Conclusion {
        culprit,
        probes,
        message,
    }
}

/// Stores files of the user's checkout.
fn store_files(repo: &Repo, paths: &[PathBuf]) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    for path in paths {
        let full = dunce::canonicalize(path).unwrap_or_default();
        if !full.starts_with(repo.root()) || full == repo.root() {
            return Err(refuse(
                format!(
                    "`--with {}` names nothing inside the repository",
                    path.display()
                ),
                "give the path of a file or folder where it would lie",
            ));
        }
        for found in WalkDir::new(full).follow_links(true) {
            let file = found?.into_path();
            if file.is_dir() {
                continue;
            }
            let blob = repo.objects().write_blob(&fs_err::read(&file)?)?;
            let is_executable = which::which(&file).is_ok();
            let entry = if is_executable {
                Entry::Executable(blob)
            } else {
                Entry::File(blob)
            };
            edits.push((RepoPath::relative(repo.root(), &file), Some(entry)));
        }
    }
    Ok(edits)
}

/// Tries one tree after another.
struct Prober<'a> {
    judge: Judge<'a>,
    /// The tests that have matched the filter so far.
    matched: BTreeSet<TestId>,
    probes: usize,
    progress: &'a dyn Progress,
}

impl Prober<'_> {
    fn probe(&mut self, tree: &TreeId, symptom: Symptom) -> Result<Probe> {
        self.probes += 1;
        match symptom {
            Symptom::Test(filter) => self.probe_test(tree, filter),
            Symptom::Command(words) => self.probe_command(tree, words),
        }
    }

    fn probe_test(&mut self, tree: &TreeId, filter: &str) -> Result<Probe> {
        let evidence = self.run_likely_targets(tree)?;
        let matching = || {
            evidence
                .tests
                .iter()
                .filter(|(test, _)| test.matches(filter))
        };
        self.matched
            .extend(matching().map(|(test, _)| test.clone()));
        if self.probes == 1 && self.matched.is_empty() && evidence.everything_builds() {
            return Err(no_such_test(filter, &evidence));
        }
        if matching().any(|(_, result)| result.status.is_failure()) {
            return Ok(Probe::Bad);
        }
        // A test that a macro generates shows in no source, but an earlier probe may have met it.
        let all_built = !evidence
            .unbuilt_tests
            .iter()
            .any(|test| test.matches(filter))
            && !self
                .matched
                .iter()
                .any(|test| evidence.is_broken(&test.target));
        if all_built && matching().any(|(_, result)| result.passed()) {
            return Ok(Probe::Good);
        }
        Ok(Probe::Skip)
    }

    /// Runs only the targets in which earlier probes found the tests, unless one has moved.
    fn run_likely_targets(&mut self, tree: &TreeId) -> Result<Evidence> {
        if !self.matched.is_empty() {
            let targets: BTreeSet<&TargetId> =
                self.matched.iter().map(|test| &test.target).collect();
            let evidence = self.judge.probe(tree, &|target| targets.contains(target))?;
            let is_in_place = |test: &TestId| {
                evidence.tests.contains_key(test) || evidence.is_broken(&test.target)
            };
            if self.matched.iter().all(is_in_place) {
                return Ok(evidence);
            }
        }
        self.judge.probe(tree, &|target| !target.is_code())
    }

    fn probe_command(&mut self, tree: &TreeId, words: &[String]) -> Result<Probe> {
        let build = self.judge.probe(tree, &|_| false)?;
        if build.broken_targets().any(TargetId::is_code) {
            return Ok(Probe::Skip);
        }

        self.progress.step("Running", &words.join(" "));
        let subject = self.judge.subject()?;
        let output = subject.run(&Check {
            folder: subject.workspace.folder().clone(),
            command: CommandLine::Words(words.into()),
        })?;
        self.progress.activity(&output.combined());

        Ok(match output.end {
            End::Exited(0) => Probe::Good,
            End::Exited(SKIP) => Probe::Skip,
            _ => Probe::Bad,
        })
    }
}

fn no_such_test(filter: &str, evidence: &Evidence) -> anyhow::Error {
    let guess = text::guess(filter, evidence.tests.keys().map(TestId::short_name));
    refuse(
        format!("no test of the run's last commit matches `{filter}`"),
        format!("{guess}`--with PATH` carries in a test that was written later"),
    )
}
