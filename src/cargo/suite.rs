//! Builds and runs the tests of the tree that is checked out, and runs some again on request.

use std::collections::BTreeMap;
use std::time::{Instant, SystemTime};

use anyhow::Result;

use super::compile;
use super::deadlines::Deadlines;
use super::messages::{Artifacts, Build};
use super::outcome::{Outcomes, add_results, is_whole_process, outcomes_of};
use super::plain_request::PlainRequest;
use super::plain_test::test_plainly;
use super::programs::{self, DoctestSearch, Program};
use super::run_options::{RunOptions, TestPlan, Tests};
use super::side_by_side;
use super::tally::Tally;
use super::target_states::target_states;
use super::workspace::Workspace;
use crate::model::evidence::{Evidence, Status, TargetState};
use crate::model::layout::{TargetId, TargetKind};
use crate::model::progress::Silent;
use crate::model::task::{Runner, Task};
use crate::util::files;

/// Doctests that are compiled as one program take about as long to build as this many single ones.
const LEAST_TO_MERGE: usize = 6;

#[derive(Default)]
pub struct Suite {
    pub deadlines: Deadlines,
    /// When the last build ended.
    pub built_at: Option<SystemTime>,
    /// The targets of the last build, and how they fared. It has no tests.
    built: Evidence,
    /// Its test programs. Doctests are looked for only once they are wanted.
    programs: BTreeMap<TargetId, Program>,
    /// The test binaries of the build that `pin` kept.
    pinned: BTreeMap<TargetId, Program>,
    /// Whose doctests are merged. A first run never is, so the start's results are those that cargo would give.
    merges: BTreeMap<TargetId, bool>,
}

impl Suite {
    /// Builds every selected target in every configuration, and runs the tests that the plan wants. The
    /// caller fills in the evidence's `tree`.
    pub fn run(
        &mut self,
        workspace: &Workspace,
        task: &Task,
        plan: &TestPlan,
        tally: &Tally,
    ) -> Result<(Evidence, Artifacts)> {
        let (mut evidence, mut artifacts) = (Evidence::default(), Artifacts::default());
        self.built = Evidence::default();
        self.programs.clear();
        for configuration in task.selection.configurations() {
            let task = &task.in_configuration(configuration);
            let (mut found, build) = self.build(workspace, task, tally)?;
            if task.selection.runner == Runner::Own {
                self.test(workspace, task, plan, tally, &mut found)?;
            } else {
                let (request, began) = (self.request(task, &found, plan.wants), Instant::now());
                found.extend(test_plainly(workspace, &task.selection, &request, tally)?);
                let has_hung = found.tests.values().any(|it| it.status == Status::TimedOut);
                for target in &request.targets {
                    self.deadlines
                        .note_test_run(target, began.elapsed(), has_hung);
                }
            }
            evidence.extend(found);
            artifacts.extend(build.artifacts);
            if evidence.stopped_early() {
                break;
            }
        }
        Ok((evidence, artifacts))
    }

    fn build(
        &mut self,
        workspace: &Workspace,
        task: &Task,
        tally: &Tally,
    ) -> Result<(Evidence, Build)> {
        tally.progress.step("Building", "the tests");
        let (selection, began) = (&task.selection, Instant::now());
        let timeout = self.deadlines.for_build(task);
        let build = std::thread::scope(|scope| {
            // The tests need the toolchain, so it is loaded meanwhile. Any error comes up again then.
            scope.spawn(|| workspace.toolchain().ok());
            compile::build_tests(workspace, selection, timeout, tally.progress)
        })?;
        if build.succeeded {
            self.deadlines.note_successful_build(task, began.elapsed());
        }
        self.built_at = Some(SystemTime::now());
        tally.progress.step("Testing", "");
        tally.add(0);

        let targets = target_states(workspace.layout(), selection, &build);
        let beyond_cargo = targets
            .keys()
            .filter(|it| workspace.is_beyond_cargo(it, selection));
        let built = Evidence {
            beyond_cargo: beyond_cargo.cloned().collect(),
            targets,
            errors: build.errors.clone(),
            features: build.features.clone(),
            ..Evidence::default()
        };
        self.built.targets.extend(built.targets.clone());
        self.keep(programs::binaries(workspace, &build, &built)?);
        Ok((built, build))
    }

    fn keep(&mut self, programs: Vec<Program>) {
        self.programs
            .extend(programs.into_iter().map(|it| (it.target().clone(), it)));
    }

    /// Starts the test programs of one configuration ourselves, and adds their results.
    fn test(
        &mut self,
        workspace: &Workspace,
        task: &Task,
        plan: &TestPlan,
        tally: &Tally,
        found: &mut Evidence,
    ) -> Result<()> {
        let wanted = PlainRequest::for_all_of(found)
            .narrowed_to(plan.wants)
            .targets;
        let binaries = wanted
            .iter()
            .filter_map(|it| self.programs.get(it))
            .cloned();
        let (mut search, timeout) = (Ok(DoctestSearch::default()), self.deadlines.for_build(task));
        let find_doctests = || {
            if wanted.iter().any(TargetId::is_doctests) {
                search = programs::doctests(workspace, &task.selection, found, timeout);
            }
            search.as_ref().map_or(Vec::new(), |it| it.found.clone())
        };
        // A binary shows a regression sooner, so cargo is asked about doctests once all of those have begun.
        let queue = binaries.chain(std::iter::once_with(find_doctests).flatten());
        let runs = side_by_side::run(queue, plan, task.selection.test_jobs, |program| {
            let options = self.options(task, program.target(), tally);
            match program {
                Program::Doctests(it) if self.merges.get(&it.target) == Some(&true) => {
                    it.run_merged(options)
                }
                _ => program.run(Tests::All, options),
            }
        })?;
        let search = search?;

        let is_stopped = runs.iter().any(|run| run.stops);
        for target in wanted {
            if is_stopped {
                found.targets.insert(target, TargetState::NotRun);
            } else if target.is_doctests() && search.error.is_some() {
                found.targets.insert(target, TargetState::Broken);
            }
        }
        self.keep(search.found);
        found.errors.extend(search.error);
        for run in runs {
            let has_hung = run
                .outcomes
                .values()
                .any(|it| it.status == Status::TimedOut);
            self.deadlines
                .note_test_run(&run.target, run.took, has_hung);
            found.targets.insert(run.target.clone(), TargetState::Built);
            if matches!(&self.programs[&run.target], Program::Doctests(it) if it.merged.is_some())
                && run.outcomes.len() >= LEAST_TO_MERGE
            {
                self.merges.entry(run.target.clone()).or_insert(true);
            }
            add_results(found, workspace, run.target, run.outcomes);
        }
        Ok(())
    }

    fn options<'a>(&self, task: &'a Task, target: &TargetId, tally: &'a Tally) -> RunOptions<'a> {
        RunOptions {
            selection: &task.selection,
            timeouts: self.deadlines.for_tests(task, target),
            tally,
        }
    }

    fn request(
        &self,
        task: &Task,
        built: &Evidence,
        wants: impl Fn(&TargetId) -> bool,
    ) -> PlainRequest {
        let mut request = PlainRequest::for_all_of(built).narrowed_to(wants);
        let limits = request
            .targets
            .iter()
            .map(|it| self.deadlines.for_tests(task, it).last);
        request.patience = limits.max().unwrap_or_default();
        request.build_timeout = self.deadlines.for_build(task);
        request
    }

    /// Runs tests of the last build again, with nothing else running. A target that was not built
    /// gives no outcomes.
    pub fn rerun(
        &mut self,
        workspace: &Workspace,
        task: &Task,
        target: &TargetId,
        tests: Tests,
    ) -> Result<Outcomes> {
        let has_matrix = !task.selection.matrix.is_empty();
        let task = &task.in_configuration(target.configuration.as_deref());
        let (selection, timeout) = (&task.selection, self.deadlines.for_build(task));
        // All configurations of a profile put their programs in one place, so cargo has to put this one's back.
        if has_matrix && workspace.selects_any(TargetKind::Bin, selection) {
            compile::build_tests(workspace, selection, timeout, &Silent)?;
        }
        if selection.runner != Runner::Own {
            return self.rerun_plainly(workspace, task, target, tests);
        }
        if target.is_doctests() && !self.programs.contains_key(target) {
            self.keep(programs::doctests(workspace, selection, &self.built, timeout)?.found);
        }
        self.run_alone(self.programs.get(target), task, tests)
    }

    /// Like `rerun`, but with the binary that `pin` kept.
    pub fn rerun_pinned(&self, task: &Task, target: &TargetId, tests: Tests) -> Result<Outcomes> {
        let pinned = self
            .pinned
            .get(target)
            .filter(|_| task.selection.runner == Runner::Own);
        self.run_alone(pinned, task, tests)
    }

    fn run_alone(&self, program: Option<&Program>, task: &Task, tests: Tests) -> Result<Outcomes> {
        let Some(program) = program else {
            return Ok(Outcomes::new());
        };
        let tally = Tally::new(&Silent, 0);
        program.run(tests, self.options(task, program.target(), &tally))
    }

    fn rerun_plainly(
        &self,
        workspace: &Workspace,
        task: &Task,
        target: &TargetId,
        tests: Tests,
    ) -> Result<Outcomes> {
        let mut request = self.request(task, &self.built, |other| other == target);
        request.is_whole_suite = false;
        if let Tests::Only(labels) = tests
            && !labels.iter().any(|label| is_whole_process(label))
        {
            request.only = labels.into();
        }
        let results = test_plainly(
            workspace,
            &task.selection,
            &request,
            &Tally::new(&Silent, 0),
        )?;
        Ok(tests.pick_from(outcomes_of(results)))
    }

    /// For good. Returns whether the target's doctests were being compiled as one program.
    pub fn stop_merging(&mut self, target: &TargetId) -> bool {
        self.merges.insert(target.clone(), false) == Some(true)
    }

    /// Keeps the last build's test binaries, so that a later failure can be tried on the
    /// checkpoint's code without building it again.
    pub fn pin(&mut self, workspace: &Workspace) -> Result<()> {
        let folder = workspace.claim_own_folder().join("checkpoint");
        files::remove(&folder)?;
        self.pinned.clear();
        for (number, (target, program)) in self.programs.iter().enumerate() {
            let path = folder.join(number.to_string());
            files::create_parent(&path)?;
            if let Program::Binary(binary) = program
                && let Some(linked) = binary.linked_at(path)
            {
                self.pinned
                    .insert(target.clone(), Program::Binary(Box::new(linked)));
            }
        }
        Ok(())
    }
}
