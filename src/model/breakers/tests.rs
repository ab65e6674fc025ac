use std::time::Duration;

use proptest::prelude::*;

use super::budgets::next_wait;
use super::next::{Next, next};
use crate::model::agent::Agent;
use crate::model::call::{Call, Ending, Usage};
use crate::model::event::{Outcome, Stop};
use crate::model::history::History;
use crate::model::id::TreeId;
use crate::model::iteration::Verdict::{Kept, RolledBack, Unchanged};
use crate::model::iteration::{Iteration, Score, Verdict};
use crate::model::task::Task;

fn silent(verdict: Verdict) -> Iteration {
    Iteration::example(verdict, "")
}

fn ended(ending: Ending, verdict: Verdict) -> Iteration {
    Iteration {
        call: Call {
            ending,
            ..Call::default()
        },
        ..silent(verdict)
    }
}

fn denied(verdict: Verdict) -> Iteration {
    let mut iteration = silent(verdict);
    iteration.call.denials.push("Bash(make)".into());
    iteration
}

/// A run that began at time 0.
#[derive(Default)]
struct Run {
    task: Task,
    history: History,
}

impl Run {
    fn new(adjust: impl FnOnce(&mut Task)) -> Run {
        let mut run = Run::default();
        adjust(&mut run.task);
        run
    }

    /// Numbers each iteration, and gives it a new tree unless it has one.
    fn after(mut self, iterations: impl IntoIterator<Item = Iteration>) -> Run {
        for mut iteration in iterations {
            iteration.number = self.history.next_number();
            if iteration.tree == TreeId::default() {
                iteration.tree = TreeId::new(iteration.number.to_string());
            }
            self.history.add_iteration(iteration);
        }
        self
    }

    fn spending(mut self, tokens: Option<u64>, cost: Option<f64>) -> Run {
        self.history.add_usage(Usage { tokens, cost });
        self
    }

    /// Waits once for a limit that is said to lift in `reset` seconds, and returns how long.
    fn wait(&mut self, reset: Option<u64>) -> Option<u64> {
        let reset = reset.map(Duration::from_secs);
        let seconds = next_wait(&self.task.limits, self.history.invocation(), reset)?.as_secs();
        self.history.add_wait(seconds);
        Some(seconds)
    }

    /// What follows, one minute into the run.
    fn next(&self) -> Next {
        next(&self.task, &self.history, &TreeId::new("start"), 60_000)
    }

    fn outcome(&self) -> Option<Outcome> {
        match self.next() {
            Next::Stop(stop) => Some(stop.outcome),
            Next::Iterate | Next::Escalate => None,
        }
    }
}

#[test]
fn each_breaker_trips_on_its_own_pattern_only() {
    let at = |tree: &str, verdict| Iteration {
        tree: TreeId::new(tree),
        ..silent(verdict)
    };
    let greener = |passing| Iteration {
        score: Score {
            unbuilt: 0,
            metric: None,
            passing,
            total: 9,
            open: 0,
        },
        ..Iteration::example(Kept, "Same.")
    };
    let same = |verdict| Iteration::example(verdict, "Same.");
    let cases = [
        (
            "two stalls",
            vec![silent(Unchanged), silent(RolledBack)],
            None,
        ),
        (
            "three stalls",
            vec![silent(Unchanged), silent(RolledBack), silent(Unchanged)],
            Some(Outcome::Stalled),
        ),
        (
            "a broken streak",
            [Unchanged, Unchanged, Kept, Unchanged].map(silent).into(),
            None,
        ),
        ("a long refactoring", vec![silent(Kept); 9], None),
        (
            "the last iteration",
            vec![silent(Kept); 10],
            Some(Outcome::MaxIterations),
        ),
        (
            "the same answer",
            vec![same(Kept), same(Kept)],
            Some(Outcome::Repeating),
        ),
        (
            "nearly the same answer",
            vec![
                Iteration::example(Kept, "I have fixed the bug, take 1."),
                Iteration::example(Kept, "I have fixed the bug, take 2."),
            ],
            Some(Outcome::Repeating),
        ),
        (
            "the same answer while tests turn green",
            (1..5).map(greener).collect(),
            None,
        ),
        (
            "an answer five back",
            [vec![same(Kept)], vec![silent(Kept); 4], vec![same(Kept)]].concat(),
            Some(Outcome::Repeating),
        ),
        (
            "an answer from before progress",
            vec![
                same(Unchanged),
                Iteration {
                    call: Call::default(),
                    ..greener(1)
                },
                greener(1),
            ],
            None,
        ),
        (
            "an answer six back",
            [vec![same(Kept)], vec![silent(Kept); 5], vec![same(Kept)]].concat(),
            None,
        ),
        (
            "back at a checkpoint",
            vec![at("a", Kept), at("b", Kept), at("a", Kept)],
            Some(Outcome::Repeating),
        ),
        (
            "back at the start",
            vec![at("a", Kept), at("start", Kept)],
            Some(Outcome::Repeating),
        ),
        (
            "a tree that was rolled back",
            vec![at("a", RolledBack), at("a", Kept)],
            None,
        ),
        (
            "three crashes",
            vec![ended(Ending::Failed, Unchanged); 3],
            Some(Outcome::AgentFailed),
        ),
        (
            "crashes after work",
            vec![ended(Ending::Failed, Kept); 3],
            None,
        ),
        (
            "a failed login",
            vec![ended(Ending::LoginFailed, Kept)],
            Some(Outcome::AgentFailed),
        ),
        (
            "usage limits",
            vec![ended(Ending::UsageLimit, RolledBack); 12],
            None,
        ),
        ("one denial", vec![denied(Unchanged)], None),
        (
            "two denials",
            vec![denied(Unchanged); 2],
            Some(Outcome::Blocked),
        ),
        (
            "denials that were worked around",
            [RolledBack, RolledBack, Kept].map(denied).into(),
            None,
        ),
        ("denials and rollbacks", vec![denied(RolledBack); 2], None),
    ];
    for (name, history, expected) in cases {
        assert_eq!(Run::default().after(history).outcome(), expected, "{name}");
    }
}

#[test]
fn a_stop_after_denials_names_the_permission() {
    for history in [vec![denied(Unchanged); 2], vec![denied(RolledBack); 3]] {
        let Next::Stop(Stop { message, .. }) = Run::default().after(history).next() else {
            panic!("it goes on")
        };
        assert!(
            message.contains("`Bash(make)`; grant it with `--allowedTools`"),
            "{message}"
        );
    }
}

#[test]
fn a_budget_stops_the_run_when_spent_or_unmeasured() {
    let cases = [
        (Some(99), Some(0.99), None),
        (Some(100), Some(0.0), Some(Outcome::MaxTokens)),
        (None, Some(0.0), Some(Outcome::MaxTokens)),
        (Some(1), Some(1.0), Some(Outcome::MaxCost)),
        (Some(1), None, Some(Outcome::MaxCost)),
    ];
    for (tokens, cost, expected) in cases {
        let run = Run::new(|task| {
            (task.limits.max_tokens, task.limits.max_cost) = (Some(100), Some(1.0))
        });
        assert_eq!(
            run.spending(tokens, cost).outcome(),
            expected,
            "{tokens:?} {cost:?}"
        );
    }
    let within = |seconds| {
        Run::new(|task| task.limits.max_time = Some(Duration::from_secs(seconds))).outcome()
    };
    assert_eq!((within(60), within(61)), (Some(Outcome::MaxTime), None));
}

#[test]
fn each_agent_to_escalate_to_starts_with_a_clean_slate() {
    let same = || Iteration::example(Kept, "Same.");
    let mut run = Run::new(|task| task.agents.escalate = vec![Agent::Fix]).after([same(), same()]);
    assert_eq!(run.next(), Next::Escalate);
    run.history.escalate();
    let run = run.after([same()]);
    assert_eq!(run.next(), Next::Iterate);
    assert_eq!(run.after([same()]).outcome(), Some(Outcome::Repeating));
}

#[test]
fn a_reset_time_that_keeps_proving_wrong_gives_way_to_the_backoff() {
    let mut run = Run::default();
    for expected in [2, 2, 2, 900, 1800, 1800] {
        assert_eq!(run.wait(Some(2)), Some(expected));
    }
}

fn any_iteration() -> impl Strategy<Value = Iteration> {
    use prop::sample::select;
    let endings = vec![
        Ending::Finished,
        Ending::Finished,
        Ending::Failed,
        Ending::TimedOut,
        Ending::Interrupted,
    ];
    (
        select(vec![Kept, RolledBack, Unchanged]),
        select(endings),
        "[ab]{0,2}",
        0..4usize,
        any::<bool>(),
    )
        .prop_map(|(verdict, ending, answer, passing, is_denied)| {
            let plain = if is_denied {
                denied(verdict)
            } else {
                silent(verdict)
            };
            let call = Call {
                ending,
                answer,
                ..plain.call.clone()
            };
            Iteration {
                call,
                score: Score {
                    unbuilt: 0,
                    metric: None,
                    passing,
                    total: 4,
                    open: 4 - passing,
                },
                ..plain
            }
        })
}

fn histories() -> impl Strategy<Value = Vec<Iteration>> {
    prop::collection::vec(any_iteration(), 0..14)
}

proptest! {
    #![proptest_config(crate::util::seeded::config())]

    #[test]
    fn only_done_is_complete_and_it_comes_before_every_budget(
        history in histories(),
        last in any_iteration(),
    ) {
        let run = Run::new(|task| task.limits.max_tokens = Some(1)).after(history);
        prop_assert_ne!(run.outcome(), Some(Outcome::Complete));
        let run = run.spending(Some(5), None).after([Iteration { done: true, ..last }]);
        prop_assert_eq!(run.outcome(), Some(Outcome::Complete));
    }

    #[test]
    fn no_escalation_outlasts_max_iterations(history in histories(), limit in 1..14usize) {
        let used = history.len();
        let mut run = Run::new(|task| task.limits.max_iterations = limit).after(history);
        run.task.agents.escalate = vec![Agent::Fix; 3];
        if used >= limit {
            prop_assert!(run.outcome().is_some());
        } else {
            let allowed = [None, Some(Outcome::Blocked), Some(Outcome::AgentFailed)];
            prop_assert!(allowed.contains(&run.outcome()));
        }
    }

    #[test]
    fn steady_progress_trips_no_breaker(mut history in histories()) {
        for (passing, iteration) in (1..).zip(&mut history) {
            iteration.verdict = Kept;
            iteration.score.passing = passing;
        }
        let run = Run::new(|task| task.limits.max_iterations = 99).after(history);
        prop_assert_eq!(run.next(), Next::Iterate);
    }

    #[test]
    fn resuming_resets_every_breaker(history in histories()) {
        let mut run = Run::default().after(history);
        run.history.begin_invocation(0, Score::default());
        prop_assert_eq!(run.next(), Next::Iterate);
    }

    #[test]
    fn waiting_adds_up_to_max_wait_in_few_calls(
        limit in 0..21_600u64,
        reset in prop::option::of(0..30_000u64),
    ) {
        let mut run = Run::new(|task| task.limits.max_wait = Duration::from_secs(limit));
        while run.wait(reset).is_some() {
            prop_assert!(run.history.invocation().waits_in_a_row < 20);
        }
        prop_assert_eq!(run.history.invocation().seconds_waited, limit);
    }
}
