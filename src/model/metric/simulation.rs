//! Seeded runs on a simulated machine, whose noise is skewed and drifts.
//!
//! `cargo test simulation -- --nocapture` prints the rates that docs/performance.md gives.

use std::cell::RefCell;

use anyhow::Result;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::sampling::{compare, confirm, measure};
use super::standing::{Difference, Standing};
use super::terms::{Better, Metric, Target};

const RUNS: usize = 2_000;
const ITERATIONS: usize = 10;
const TRUE_VALUE: f64 = 100.0;
/// The standard deviation of one sample, drift aside.
const NOISE: f64 = 4.0;

#[derive(Clone, Copy, Debug)]
enum Shape {
    Exponential,
    /// Most samples are close together, and one in ten is far out.
    Spikes,
}

struct Machine {
    random: TestRng,
    shape: Shape,
    /// All samples are multiplied by this. It wanders, and now and then it jumps.
    slowness: f64,
    trend: f64,
}

impl Machine {
    fn new(seed: usize, shape: Shape) -> RefCell<Machine> {
        let seed = (seed as u64).to_le_bytes().repeat(4);
        let mut machine = Machine {
            random: TestRng::from_seed(RngAlgorithm::ChaCha, &seed),
            shape,
            slowness: 1.0,
            trend: 0.0,
        };
        machine.trend = (machine.uniform() - 0.5) * 0.004;
        RefCell::new(machine)
    }

    fn uniform(&mut self) -> f64 {
        (f64::from(self.random.next_u32()) + 0.5) / 2f64.powi(32)
    }

    fn sample(&mut self, true_value: f64) -> Result<f64> {
        let step = if self.uniform() < 0.02 { 0.4 } else { 0.02 };
        self.slowness *= 1.0 + self.trend + (self.uniform() - 0.5) * step;
        let exponential = -self.uniform().ln();
        // Both shapes have a standard deviation of 1.
        let is_spike = self.uniform() < 0.1;
        let delay = match self.shape {
            Shape::Exponential => exponential,
            Shape::Spikes if is_spike => exponential * 2.3,
            Shape::Spikes => exponential * 0.23,
        };
        Ok((true_value + NOISE * delay) * self.slowness)
    }
}

#[derive(Default)]
struct Run {
    first_change: Option<Difference>,
    is_complete: bool,
}

/// Plays a run whose every attempt has this true value, in the order of `evaluate/metric/`.
fn run(metric: &Metric, machine: &RefCell<Machine>, true_value: f64) -> Result<Run> {
    let of = |value| move || machine.borrow_mut().sample(value);
    let start = measure(&mut of(TRUE_VALUE), || false)?;
    let mut standing = Standing { start, best: start };
    let mut run = Run::default();
    for _ in 0..ITERATIONS {
        let has_left_start = standing.best != start;
        let best = if has_left_start {
            true_value
        } else {
            TRUE_VALUE
        };
        let (change, measured) = compare(
            metric.better,
            standing.best,
            &mut of(best),
            &mut of(true_value),
        )?;
        run.first_change.get_or_insert(change);
        if change == Difference::Gain {
            standing.best = measured;
        }
        if change != Difference::Loss && metric.is_met(standing) {
            let (change, measured) = confirm(
                metric.better,
                start,
                &mut of(TRUE_VALUE),
                &mut of(true_value),
            )?;
            standing = Standing::against_start(start, change, measured);
            run.is_complete |= metric.is_met(standing);
        }
    }
    Ok(run)
}

/// In how many of 100 runs this holds.
fn rate(shape: Shape, target: Option<Target>, true_value: f64, holds: fn(&Run) -> bool) -> f64 {
    let metric = Metric::example(Better::Lower, target);
    let runs = (0..RUNS).map(|seed| run(&metric, &Machine::new(seed, shape), true_value).unwrap());
    runs.filter(holds).count() as f64 * 100.0 / RUNS as f64
}

#[test]
fn attempts_that_change_nothing_hardly_ever_complete_a_run() {
    for shape in [Shape::Exponential, Shape::Spikes] {
        for target in [None, Some(Target::Share(1.0))] {
            let complete = rate(shape, target, TRUE_VALUE, |run| run.is_complete);
            println!("{shape:?}, target {target:?}: {complete} in 100 are complete");
            assert!(complete <= 1.0);
        }
        let lost = rate(shape, None, TRUE_VALUE, |run| {
            run.first_change == Some(Difference::Loss)
        });
        println!("{shape:?}: {lost} in 100 attempts are rolled back");
        assert!(lost <= 1.0);
    }
}

#[test]
fn three_times_the_noise_is_told_from_it() {
    for shape in [Shape::Exponential, Shape::Spikes] {
        let (better, worse) = (TRUE_VALUE - 3.0 * NOISE, TRUE_VALUE + 3.0 * NOISE);
        let gains = rate(shape, None, better, |run| {
            run.first_change == Some(Difference::Gain)
        });
        let losses = rate(shape, None, worse, |run| {
            run.first_change == Some(Difference::Loss)
        });
        println!("{shape:?}: {gains} in 100 gains and {losses} in 100 losses are seen at once");
        assert!(gains >= 95.0 && losses >= 95.0);
    }
}

#[test]
fn a_measure_that_does_not_vary_is_sampled_twice_at_most() {
    let known = measure(&mut || Ok(5.0), || true).unwrap();
    let mut samples = vec![4.0, 4.0];
    let mut candidate = || Ok(samples.pop().unwrap());
    let (change, _) = compare(Better::Lower, known, &mut || panic!(), &mut candidate).unwrap();
    assert_eq!(change, Difference::Gain);
}

#[test]
fn a_measure_that_only_seemed_exact_is_sampled_in_turns() {
    let known = measure(&mut || Ok(5.0), || true).unwrap();
    let (change, _) = confirm(Better::Lower, known, &mut || Ok(4.0), &mut || Ok(4.0)).unwrap();
    assert_eq!(change, Difference::Neither);
}
