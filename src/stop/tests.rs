use proptest::prelude::*;

use super::*;
use crate::event::{Event, Record, Started, Usage};
use crate::task::{Agent, Task};
use Verdict::{Kept, RolledBack, Unchanged};

pub fn iteration(verdict: Verdict, answer: &str) -> Iteration {
    Iteration {
        iteration: 0,
        verdict,
        commit: Id::default(),
        tree: Id::default(),
        reasons: Vec::new(),
        done: false,
        score: Score::default(),
        changed_tests: Vec::new(),
        flaky: Vec::new(),
        remarks: Vec::new(),
        added: 0,
        removed: 0,
        agent: "claude:haiku".into(),
        call: Call {
            ending: Ending::Finished,
            answer: answer.into(),
            ..Call::default()
        },
        seconds: 0.0,
        judge_seconds: 0.0,
        usage: Usage::default(),
    }
}

fn silent(verdict: Verdict) -> Iteration {
    iteration(verdict, "")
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

/// A run that began at time 0, fed through the journal's own events.
struct Run(State);

impl Run {
    fn new(adjust: impl FnOnce(&mut Task)) -> Run {
        let mut started = Started::default();
        adjust(&mut started.terms.task);
        Run(State::default()).hear(Event::RunStarted(Box::new(started)))
    }

    fn plain() -> Run {
        Run::new(|_| {})
    }

    fn hear(mut self, event: Event) -> Run {
        self.0.apply(&Record {
            time: 0,
            ..Record::now("task", event)
        });
        self
    }

    /// Numbers each iteration, and gives it a new tree unless it has one.
    fn after(self, iterations: impl IntoIterator<Item = Iteration>) -> Run {
        iterations.into_iter().fold(self, |run, mut iteration| {
            iteration.iteration = run.0.iterations.len() + 1;
            if iteration.tree == Id::default() {
                iteration.tree = Id(iteration.iteration.to_string());
            }
            run.hear(Event::IterationFinished(Box::new(iteration)))
        })
    }

    fn spending(self, tokens: Option<u64>, cost: Option<f64>) -> Run {
        self.hear(Event::CallDropped {
            call: Call {
                usage: Usage { tokens, cost },
                ..Call::default()
            },
        })
    }

    fn next(&self) -> Next {
        next(&self.0, &Id("start".into()), 60_000)
    }

    fn outcome(&self) -> Option<Outcome> {
        if let Next::Stop(outcome, _) = self.next() {
            Some(outcome)
        } else {
            None
        }
    }
}

#[test]
fn each_breaker_trips_on_its_own_pattern_only() {
    let at = |tree: &str, verdict| Iteration {
        tree: Id(tree.into()),
        ..silent(verdict)
    };
    let greener = |passing| Iteration {
        score: Score {
            passing,
            total: 9,
            open: 0,
        },
        ..iteration(Kept, "Same.")
    };
    let same = |verdict| iteration(verdict, "Same.");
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
                iteration(Kept, "I have fixed the bug, take 1."),
                iteration(Kept, "I have fixed the bug, take 2."),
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
        assert_eq!(Run::plain().after(history).outcome(), expected, "{name}");
    }
}

#[test]
fn a_stop_after_denials_names_the_permission() {
    for history in [vec![denied(Unchanged); 2], vec![denied(RolledBack); 3]] {
        let Next::Stop(_, message) = Run::plain().after(history).next() else {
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
    let run = Run::new(|task| task.agents.escalate = vec![Agent::Fix]).after(vec![
        iteration(
            Kept, "Same."
        );
        2
    ]);
    assert_eq!(run.next(), Next::Escalate);
    let run = run
        .hear(Event::Escalated {
            agent: "fix".into(),
        })
        .after([iteration(Kept, "Same.")]);
    assert_eq!(run.next(), Next::Iterate);
    assert_eq!(
        run.after([iteration(Kept, "Same.")]).outcome(),
        Some(Outcome::Repeating)
    );
}

#[test]
fn a_reset_time_that_keeps_proving_wrong_gives_way_to_the_backoff() {
    let mut run = Run::plain();
    for expected in [2, 2, 2, 900, 1800, 1800] {
        assert_eq!(
            wait(&run.0, Some(Duration::from_secs(2))),
            Some(Duration::from_secs(expected))
        );
        run = run.hear(Event::Waiting {
            seconds: expected,
            message: String::new(),
        });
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
    #![proptest_config(crate::seeded())]

    #[test]
    fn only_done_is_complete_and_it_comes_before_every_budget(history in histories(), last in any_iteration()) {
        let run = Run::new(|task| task.limits.max_tokens = Some(1)).after(history);
        prop_assert_ne!(run.outcome(), Some(Outcome::Complete));
        let run = run.spending(Some(5), None).after([Iteration { done: true, ..last }]);
        prop_assert_eq!(run.outcome(), Some(Outcome::Complete));
    }

    #[test]
    fn no_escalation_outlasts_max_iterations(history in histories(), limit in 1..14usize) {
        let used = history.len();
        let run = Run::new(|task| (task.limits.max_iterations, task.agents.escalate) = (limit, vec![Agent::Fix; 3]));
        let outcome = run.after(history).outcome();
        if used >= limit {
            prop_assert!(outcome.is_some());
        } else {
            prop_assert!(matches!(outcome, None | Some(Outcome::Blocked | Outcome::AgentFailed)));
        }
    }

    #[test]
    fn steady_progress_trips_no_breaker(history in histories()) {
        let gain = |(before, iteration): (usize, Iteration)| {
            Iteration { verdict: Kept, score: Score { passing: before + 1, ..iteration.score }, ..iteration }
        };
        let run = Run::new(|task| task.limits.max_iterations = 99).after(history.into_iter().enumerate().map(gain));
        prop_assert_eq!(run.next(), Next::Iterate);
    }

    #[test]
    fn resuming_resets_every_breaker(history in histories()) {
        let run = Run::plain().after(history).hear(Event::RunStarted(Box::new(Started { resumed: true, ..Started::default() })));
        prop_assert_eq!(run.next(), Next::Iterate);
    }

    #[test]
    fn waiting_adds_up_to_max_wait_in_few_calls(limit in 0..21_600u64, reset in prop::option::of(0..30_000u64)) {
        let mut run = Run::new(|task| task.limits.max_wait = Duration::from_secs(limit));
        while let Some(length) = wait(&run.0, reset.map(Duration::from_secs)) {
            run = run.hear(Event::Waiting { seconds: length.as_secs(), message: String::new() });
            prop_assert!(run.0.invocation.waits < 20);
        }
        prop_assert_eq!(run.0.invocation.waited, limit);
    }
}
