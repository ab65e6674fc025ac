//! How many reruns each question gets. Quick tests get more of them.

use std::time::{Duration, Instant};

/// A wrong rollback costs only an iteration, so it gets little extra time.
const TIME_TO_BLAME: Duration = Duration::from_millis(100);
/// A wrong "complete" costs the user's trust, so it gets more.
const TIME_TO_BELIEVE: Duration = Duration::from_secs(1);

/// At least `least` rounds, and up to `most` for as long as `time` is not used up.
#[derive(Clone, Copy)]
pub struct Rounds {
    least: usize,
    most: usize,
    time: Duration,
}

/// A test fails that did not pass on the checkpoint either.
pub const OLD_FAILURE: Rounds = Rounds::new(1, 1, TIME_TO_BLAME);
/// A test fails that passed on the checkpoint, which would cost the attempt.
pub const NEW_FAILURE: Rounds = Rounds::new(1, 4, TIME_TO_BLAME);
/// A test that failed has passed by itself, and now has to pass among the others.
pub const AMONG_THE_OTHERS: Rounds = Rounds::new(2, 5, TIME_TO_BELIEVE);
/// A new failure is tried on the binary that was kept from the checkpoint.
pub const ON_PINNED_CHECKPOINT: Rounds = Rounds::new(1, 3, TIME_TO_BLAME);
/// A new failure is tried on a fresh build of the checkpoint.
pub const ON_REBUILT_CHECKPOINT: Rounds = Rounds::new(1, 4, TIME_TO_BLAME);
/// A pass on which done rests is repeated.
pub const AGAINST_LUCK: Rounds = Rounds::new(2, 6, TIME_TO_BELIEVE);

impl Rounds {
    const fn new(least: usize, most: usize, time: Duration) -> Rounds {
        Rounds { least, most, time }
    }

    /// Starts the clock, and yields once for each round.
    pub fn start(self) -> impl Iterator<Item = usize> {
        let began = Instant::now();
        (0..self.most).take_while(move |round| *round < self.least || began.elapsed() < self.time)
    }
}
