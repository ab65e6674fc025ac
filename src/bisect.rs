//! A binary search in which some points cannot be judged. Pure but for the probe that it is given.

use anyhow::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Probe {
    Good,
    Bad,
    Skip,
}

#[derive(Debug, PartialEq)]
pub enum Finding {
    /// Any of the points from `earliest` on may be the true first, since those before `first` were skipped.
    FirstBad {
        first: usize,
        earliest: usize,
    },
    BadFromTheStart,
    GoodAtTheEnd,
    NothingToJudge,
}

/// Point 0 is the start.
pub fn search(points: usize, mut probe: impl FnMut(usize) -> Result<Probe>) -> Result<Finding> {
    let mut bad = points;
    loop {
        let Some(next) = bad.checked_sub(1) else {
            return Ok(Finding::NothingToJudge);
        };
        bad = next;
        match probe(bad)? {
            Probe::Good => return Ok(Finding::GoodAtTheEnd),
            Probe::Bad => break,
            Probe::Skip => {}
        }
    }
    let mut earliest = 0;
    let mut open: Vec<usize> = (0..bad).collect();
    while !open.is_empty() {
        let middle = open.len() / 2;
        match probe(open[middle])? {
            Probe::Good => {
                earliest = open
                    .drain(..=middle)
                    .next_back()
                    .map_or(earliest, |good| good + 1)
            }
            Probe::Bad => bad = open.drain(middle..).next().unwrap_or(bad),
            Probe::Skip => drop(open.remove(middle)),
        }
    }
    Ok(if bad == 0 {
        Finding::BadFromTheStart
    } else {
        Finding::FirstBad {
            first: bad,
            earliest,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn sixty_four_iterations_take_at_most_eight_probes() {
        for culprit in 1..=64 {
            let mut probes = 0;
            let found = search(65, |point| {
                probes += 1;
                Ok(if point < culprit {
                    Probe::Good
                } else {
                    Probe::Bad
                })
            });
            assert_eq!(
                found.unwrap(),
                Finding::FirstBad {
                    first: culprit,
                    earliest: culprit
                }
            );
            assert!(probes <= 8, "{probes} probes for {culprit}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn the_culprit_lies_in_the_range_found(skipped in proptest::collection::vec(any::<bool>(), 1..20), culprit in 0usize..22) {
            let judged = |point: usize| if skipped[point] { Probe::Skip } else if point < culprit { Probe::Good } else { Probe::Bad };
            let first_bad = (0..skipped.len()).find(|point| judged(*point) == Probe::Bad);
            match search(skipped.len(), |point| Ok(judged(point))).unwrap() {
                Finding::FirstBad { first, earliest } => prop_assert!(Some(first) == first_bad && (earliest..=first).contains(&culprit)),
                Finding::BadFromTheStart => prop_assert_eq!(first_bad, Some(0)),
                Finding::GoodAtTheEnd | Finding::NothingToJudge => prop_assert_eq!(first_bad, None),
            }
        }
    }
}
