//! Where a run stands. The loop, resuming and every view fold the same events into this.

use std::collections::{BTreeMap, BTreeSet};

use super::findings::Findings;
use super::phase::Phase;
use crate::config;
use crate::model::event::{Event, Outcome, Record, RunStart, Setup, Stop, Summary};
use crate::model::history::History;
use crate::model::id::{CommitId, TreeId};
use crate::model::iteration::{Iteration, Score, Verdict};
use crate::model::markers;
use crate::model::path::RepoPath;
use crate::model::reason::{Kind, Reason};
use crate::model::review::{ReviewedTest, what_was_tried};
use crate::model::task::Task;
use crate::util::clock::{self, Millis};
use crate::util::text;

#[derive(Clone, Debug, Default)]
pub struct State {
    /// The opening of the latest invocation.
    pub start: RunStart,
    pub phase: Phase,
    pub history: History,
    pub checkpoint: CommitId,
    /// The files that the user had not committed at the start.
    pub included: Vec<RepoPath>,
    pub edits: Vec<Edit>,
    /// Whether some of those came after the tests were last counted.
    pub has_new_edits: bool,
    /// The notices since the last call began.
    pub notices: Vec<String>,
    /// The reviewer's objections under the present terms, by the number of their iteration.
    vetoes: BTreeMap<usize, String>,
    /// Those of all reviews.
    pub reviewed_tests: Vec<ReviewedTest>,
    /// The commit with a reviewer's failing tests, until the checkpoint has them.
    pub tests_to_commit: Option<CommitId>,
    pub findings: Findings,
    /// The first iteration under the present `protect`, `allow` and limits on size.
    bounds_since: usize,
    /// The first iteration under the present meaning of done.
    terms_since: usize,
    /// The score of the start commit.
    pub first_score: Score,
    pub began: Millis,
    pub last_event: Millis,
}

/// The checkpoint before and after a commit that is no attempt. The rules do not apply to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub before: CommitId,
    pub after: CommitId,
    /// Otherwise it is a person's.
    pub is_reviewers: bool,
}

impl State {
    /// Returns `None` if the records do not open with the start of a run.
    pub fn replay(records: &[Record]) -> Option<State> {
        if !matches!(records.first()?.event, Event::RunStarted(_)) {
            return None;
        }
        let mut state = State::default();
        for record in records {
            state.apply(record);
        }
        Some(state)
    }

    pub(super) fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::RunStarted(start) => {
                if !start.resumed {
                    self.checkpoint = start.start.clone();
                    self.first_score = start.score;
                    self.began = record.time;
                    self.included.clone_from(&start.included);
                }
                if !self.task().means_same_by_done(&start.setup.task) {
                    self.vetoes.clear();
                    self.terms_since = self.history.next_number();
                }
                if !self.task().rules.have_same_bounds(&start.setup.task.rules) {
                    self.bounds_since = self.history.next_number();
                }
                if start.goes_on {
                    self.history.go_on(start.score);
                } else {
                    self.history.begin_invocation(record.time, start.score);
                }
                if self.phase.unjudged().is_some() {
                    self.history.carry_attempt_over();
                }
                self.has_new_edits = false;
                self.start = RunStart::clone(start);
            }
            Event::EditsCommitted { commit } if *commit != self.checkpoint => {
                self.add_edit(commit, false)
            }
            Event::TestsCommitted { commit } => {
                self.add_edit(commit, true);
                self.tests_to_commit = None;
                // Only a person's word can bring the vetoed tree back, so that gets a new review.
                self.vetoes.clear();
            }
            // Recovery may save an attempt a second time, and its call is paid for only once.
            Event::AttemptSaved { attempt, .. } if matches!(self.phase, Phase::Calling(_)) => {
                self.history.add_usage(attempt.call.usage);
            }
            Event::CallDropped { call } => self.history.add_usage(call.usage),
            Event::Reviewed {
                iteration,
                passed,
                call,
                tests,
                failing,
            } => {
                self.history.add_usage(call.usage);
                self.reviewed_tests.extend(tests.iter().cloned());
                self.tests_to_commit.clone_from(failing);
                // A reviewer that gave no verdict may be asked again.
                if failing.is_some()
                    || (!passed && markers::review_passed(&call.answer) == Some(false))
                {
                    self.vetoes.insert(*iteration, call.answer.clone());
                }
            }
            Event::IterationFinished(iteration) => {
                if iteration.was_kept() {
                    self.checkpoint = iteration.commit.clone();
                }
                self.history.add_iteration(Iteration::clone(iteration));
            }
            Event::IterationStarted { .. } => self.notices.clear(),
            Event::Notice { message } => self.notices.push(message.clone()),
            Event::Waiting { seconds, .. } => self.history.add_wait(*seconds),
            Event::Escalated { .. } => self.history.escalate(),
            _ => {}
        }
        self.findings.apply(&record.event);
        self.phase = std::mem::take(&mut self.phase).after(record);
        self.last_event = record.time;
    }

    fn add_edit(&mut self, commit: &CommitId, is_reviewers: bool) {
        self.has_new_edits = true;
        let before = std::mem::replace(&mut self.checkpoint, commit.clone());
        self.edits.push(Edit {
            before,
            after: commit.clone(),
            is_reviewers,
        });
    }

    pub fn setup(&self) -> &Setup {
        &self.start.setup
    }

    /// The task for building the run's commits again, confined if the run was and this machine is.
    pub fn task_to_build_by(&self) -> Task {
        let mut task = self.task().clone();
        task.confinement.sandbox =
            Some(task.confinement.was_on() && !config::is_sandbox_off_here());
        task
    }

    pub fn task(&self) -> &Task {
        &self.setup().task
    }

    pub fn name(&self) -> &str {
        &self.task().name
    }

    /// The name of the last stage of the run's pipeline. It is `name()` for a task without stages.
    pub fn pipeline(&self) -> &str {
        &self.setup().pipeline
    }

    /// Whether a user who types this name means this run.
    pub fn answers_to(&self, name: &str) -> bool {
        self.name() == name || self.pipeline() == name
    }

    pub fn branch(&self) -> &str {
        &self.start.branch
    }

    pub fn iterations(&self) -> &[Iteration] {
        self.history.iterations()
    }

    /// The attempt that waits for its verdict, or else the checkpoint.
    pub fn latest_commit(&self) -> &CommitId {
        let unjudged = self.phase.unjudged();
        unjudged.map_or(&self.checkpoint, |it| &it.attempt.commit)
    }

    /// Whether the iteration was held to the same paths and size as this task's next would be.
    pub fn had_bounds_of(&self, iteration: &Iteration, task: &Task) -> bool {
        iteration.number >= self.bounds_since && self.task().rules.have_same_bounds(&task.rules)
    }

    /// How the last invocation ended, if it did.
    pub fn outcome(&self) -> Option<Outcome> {
        Some(self.phase.summary()?.outcome)
    }

    pub fn is_complete(&self) -> bool {
        self.outcome() == Some(Outcome::Complete)
    }

    pub fn needs_approval(&self) -> bool {
        self.outcome() == Some(Outcome::NeedsApproval)
    }

    /// The last iteration, unless a person has changed the files or the terms since.
    pub fn last_current_iteration(&self) -> Option<&Iteration> {
        let last = self
            .iterations()
            .last()
            .filter(|it| it.number >= self.terms_since)?;
        let checkpoint_then = if last.verdict == Verdict::Unchanged {
            &last.commit
        } else {
            let last_kept = self.history.kept().last();
            last_kept.map_or(&self.start.start, |kept| &kept.commit)
        };
        (*checkpoint_then == self.checkpoint).then_some(last)
    }

    /// What the reviewer has objected to in this tree, which the open iteration is judging.
    pub fn veto_of(&self, tree: &TreeId) -> Option<&str> {
        let finished = self.iterations().iter().filter(|it| it.tree == *tree);
        let open = self.history.next_number();
        let mut numbers = finished.map(|it| it.number).chain([open]);
        numbers.find_map(|number| self.vetoes.get(&number).map(String::as_str))
    }

    /// The reviewer's last objection. It stands until the reviewer passes an attempt.
    pub fn objection(&self) -> Option<&Reason> {
        self.task().conditions.reviewer.as_ref()?;
        let newest_first = self.iterations().iter().rev();
        let since_pass = newest_first.take_while(|it| !it.leaves_nothing_to_do());
        let mut reasons = since_pass.flat_map(|iteration| &iteration.reasons);
        reasons.find(|reason| reason.kind == Kind::Reviewer)
    }

    /// Whether a proof in this run has shown that the quick verdict cannot be relied on.
    pub fn distrusts_quick_verdict(&self) -> bool {
        self.iterations()
            .iter()
            .any(|it| it.quick_verdict_was_wrong)
    }

    /// Every test that was flaky in some iteration.
    pub fn flaky_tests(&self) -> BTreeSet<String> {
        self.iterations()
            .iter()
            .flat_map(|iteration| iteration.flaky.clone())
            .collect()
    }

    /// The summary for an invocation that ends now, as far as the journal can tell it. A run is not
    /// complete while a finding waits for a person.
    pub fn summarize(&self, mut stop: Stop) -> Summary {
        let is_finished = stop.outcome == Outcome::Complete;
        let open = self.findings.open().len();
        if is_finished && open > 0 {
            let message = format!(
                "your approval is needed for {}",
                text::count(open, "change")
            );
            stop = Stop::new(Outcome::NeedsApproval, message);
        }
        let last = self.last_current_iteration();
        let mut remarks = last.map(|it| it.remarks.clone()).unwrap_or_default();
        remarks.extend(what_was_tried(&self.reviewed_tests));
        Summary {
            findings: self.findings.standing().into(),
            permits: if is_finished {
                Vec::new()
            } else {
                self.permits()
            },
            iterations: self.iterations().len(),
            usage: self.history.usage(),
            seconds: clock::seconds_since(self.history.invocation().began),
            branch: Some(self.branch().to_owned()),
            score: self.history.score(),
            flaky: self.flaky_tests().into_iter().collect(),
            remarks,
            ..Summary::without_run(stop)
        }
    }

    /// The lines that would allow what this invocation rolled back. All test files share one line.
    fn permits(&self) -> Vec<String> {
        let mut lines = BTreeSet::new();
        let mut test_files = BTreeSet::new();
        for reason in self
            .history
            .iterations_of_invocation()
            .iter()
            .flat_map(|it| &it.reasons)
        {
            let Some(permit) = &reason.permit else {
                continue;
            };
            if matches!(reason.kind, Kind::TestEdited | Kind::TestGone) {
                test_files.extend(&reason.path);
            } else {
                lines.insert(permit.clone());
            }
        }
        if !test_files.is_empty() {
            lines.insert(self.task().edit_tests_line(test_files));
        }
        lines.into_iter().collect()
    }

    /// A run on the branch `ralph/fix`, started from the commit `origin` on `main`, after these
    /// events.
    #[cfg(test)]
    pub fn example(events: impl IntoIterator<Item = Event>) -> State {
        let mut start = RunStart {
            branch: "ralph/fix".into(),
            start: CommitId::new("start"),
            ..RunStart::default()
        };
        start.setup.task.name = "fix".into();
        start.setup.pipeline = "fix".into();
        start.setup.origin.branch = Some("main".into());
        start.setup.origin.commit = CommitId::new("origin");
        let mut state = State::default();
        for event in [Event::RunStarted(Box::new(start))]
            .into_iter()
            .chain(events)
        {
            state.apply(&Record::now("fix", event));
        }
        state
    }
}
