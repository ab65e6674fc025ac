//! How many samples to take, and what they show.
//!
//! Two trees are sampled in turns, so that a drift hits both alike. Each turn is won or not, and
//! Wald's sequential probability ratio test decides on those signs. It assumes nothing about the
//! shape of the noise, and may stop after any turn.

use anyhow::Result;

use super::standing::{Difference, Measurement};
use super::terms::Better;

const SAMPLES_AT_START: usize = 10;
/// A slow measure that has given the same number this often is taken not to vary.
const FEWEST_SAMPLES: usize = 3;

/// The test weighs "it wins this share of the turns" against "it wins half of them at most".
const SHARE_WON: f64 = 0.9;
/// The odds at which either is believed. Eight wins in a row are the shortest way to a difference.
const CLEAR_ODDS: f64 = 100.0;
const FEWEST_TURNS: usize = 8;
const MOST_TURNS: usize = 40;
/// A turn is won only by more than this part of the noise. Two checkouts of the same code can differ
/// by a little, and always in the same direction.
const MARGIN: f64 = 0.25;

/// Runs the command once on one tree.
pub type Sampler<'a> = &'a mut dyn FnMut() -> Result<f64>;

/// Finds a tree's number, and whether it varies.
pub fn measure(sample: Sampler, has_taken_long: impl Fn() -> bool) -> Result<Measurement> {
    let mut samples = Vec::new();
    while samples.len() < SAMPLES_AT_START {
        samples.push(sample()?);
        if samples.len() >= FEWEST_SAMPLES && noise(&samples) == 0.0 && has_taken_long() {
            break;
        }
    }
    Ok(Measurement {
        noise: noise(&samples),
        value: median(samples),
    })
}

/// Compares a tree with a reference, whose measurement is `known`.
pub fn compare(
    better: Better,
    known: Measurement,
    reference: Sampler,
    candidate: Sampler,
) -> Result<(Difference, Measurement)> {
    if !known.varies() {
        let value = candidate()?;
        // The new code may be what varies, so a difference has to show twice.
        if value == known.value || value == candidate()? {
            return Ok((better.change(known.value, value), Measurement::exact(value)));
        }
    }
    in_turns(better, known, reference, candidate)
}

/// Like `compare`, but it does not take for granted that the reference still gives its number.
pub fn confirm(
    better: Better,
    known: Measurement,
    reference: Sampler,
    candidate: Sampler,
) -> Result<(Difference, Measurement)> {
    if !known.varies() && reference()? == known.value {
        return compare(better, known, reference, candidate);
    }
    in_turns(better, known, reference, candidate)
}

fn in_turns(
    better: Better,
    known: Measurement,
    reference: Sampler,
    candidate: Sampler,
) -> Result<(Difference, Measurement)> {
    let mut turns = Turns::default();
    loop {
        // The order changes with each turn, since the first of two runs may warm up for the second.
        if turns.reference.len() % 2 == 0 {
            turns.reference.push(reference()?);
            turns.candidate.push(candidate()?);
        } else {
            turns.candidate.push(candidate()?);
            turns.reference.push(reference()?);
        }
        if let Some(change) = turns.answer(better) {
            return Ok((change, turns.measurement(known.value)));
        }
    }
}

#[derive(Default)]
struct Turns {
    reference: Vec<f64>,
    candidate: Vec<f64>,
}

impl Turns {
    fn pairs(&self) -> impl Iterator<Item = (f64, f64)> {
        let candidate = self.candidate.iter().copied();
        self.reference.iter().copied().zip(candidate)
    }

    /// `None` while the answer is not clear.
    fn answer(&self, better: Better) -> Option<Difference> {
        let turns = self.candidate.len();
        if turns < FEWEST_TURNS {
            return None;
        }
        let margin = MARGIN * noise(&self.reference).min(noise(&self.candidate));
        let gains = || self.pairs().map(|(from, to)| better.gain(from, to));
        let for_gain = odds(gains().filter(|gain| *gain > margin).count(), turns);
        let for_loss = odds(gains().filter(|gain| *gain < -margin).count(), turns);
        if for_gain >= CLEAR_ODDS {
            Some(Difference::Gain)
        } else if for_loss >= CLEAR_ODDS {
            Some(Difference::Loss)
        } else if for_gain.max(for_loss) <= 1.0 / CLEAR_ODDS || turns == MOST_TURNS {
            Some(Difference::Neither)
        } else {
            None
        }
    }

    /// The candidate's number, as it would have been when the reference gave `known`. So the numbers
    /// of a run can be compared, though the machine has become faster or slower.
    fn measurement(&self, known: f64) -> Measurement {
        let noise = noise(&self.candidate);
        if noise == 0.0 {
            return Measurement::exact(self.candidate[0]);
        }
        let as_then = |(reference, candidate): (f64, f64)| {
            if known > 0.0 && reference > 0.0 {
                candidate * known / reference
            } else {
                candidate + known - reference
            }
        };
        let value = median(self.pairs().map(as_then).collect());
        Measurement { value, noise }
    }
}

/// How much likelier this many wins are with a true difference than by chance.
fn odds(wins: usize, turns: usize) -> f64 {
    let (per_win, per_other) = (SHARE_WON / 0.5, (1.0 - SHARE_WON) / 0.5);
    per_win.powi(wins as i32) * per_other.powi((turns - wins) as i32)
}

/// Unlike the standard deviation, this does not grow with a slow drift.
fn noise(samples: &[f64]) -> f64 {
    let steps = samples.windows(2).map(|pair| (pair[1] - pair[0]).abs());
    steps.sum::<f64>() / (samples.len() - 1) as f64
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() - 1) / 2].midpoint(samples[samples.len() / 2])
}
