//! A binary search over points of which some cannot be judged.

use anyhow::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Probe {
    Good,
    Bad,
    Skip,
}

#[derive(Debug, PartialEq)]
pub enum Bisection {
    /// `first` is the first point that was seen to be bad. The points from `earliest` up to it
    /// were skipped, so any of them may be the true culprit.
    FirstBad {
        first: usize,
        earliest: usize,
    },
    BadFromTheStart,
    GoodAtTheEnd,
    NothingToJudge,
}

/// Searches the points `0..count`, of which 0 is the start.
pub fn search(count: usize, mut probe: impl FnMut(usize) -> Result<Probe>) -> Result<Bisection> {
    let mut last_bad = None;
    for point in (0..count).rev() {
        match probe(point)? {
            Probe::Good => return Ok(Bisection::GoodAtTheEnd),
            Probe::Skip => {}
            Probe::Bad => {
                last_bad = Some(point);
                break;
            }
        }
    }
    let Some(mut first) = last_bad else {
        return Ok(Bisection::NothingToJudge);
    };

    let mut earliest = 0;
    let mut untried: Vec<usize> = (0..first).collect();
    while let Some(&middle) = untried.get(untried.len() / 2) {
        match probe(middle)? {
            Probe::Good => {
                earliest = middle + 1;
                untried.retain(|&point| point > middle);
            }
            Probe::Bad => {
                first = middle;
                untried.retain(|&point| point < middle);
            }
            Probe::Skip => untried.retain(|&point| point != middle),
        }
    }
    if first == 0 {
        return Ok(Bisection::BadFromTheStart);
    }
    Ok(Bisection::FirstBad { first, earliest })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn judge(point: usize, culprit: usize) -> Probe {
        if point < culprit {
            Probe::Good
        } else {
            Probe::Bad
        }
    }

    #[test]
    fn sixty_four_iterations_take_at_most_eight_probes() {
        for culprit in 1..=64 {
            let mut probes = 0;
            let found = search(65, |point| {
                probes += 1;
                Ok(judge(point, culprit))
            });
            let expected = Bisection::FirstBad {
                first: culprit,
                earliest: culprit,
            };
            assert_eq!(found.unwrap(), expected);
            assert!(probes <= 8, "{probes} probes for {culprit}");
        }
    }

    proptest! {
        #![proptest_config(crate::util::seeded::config())]

        #[test]
        fn the_culprit_lies_in_the_range_found(
            skipped in proptest::collection::vec(any::<bool>(), 1..20),
            culprit in 0usize..22,
        ) {
            let probe = |point: usize| match skipped[point] {
                true => Probe::Skip,
                false => judge(point, culprit),
            };
            let first_bad = (0..skipped.len()).find(|point| probe(*point) == Probe::Bad);
            match search(skipped.len(), |point| Ok(probe(point))).unwrap() {
                Bisection::FirstBad { first, earliest } => {
                    prop_assert_eq!(Some(first), first_bad);
                    prop_assert!((earliest..=first).contains(&culprit));
                }
                Bisection::BadFromTheStart => prop_assert_eq!(first_bad, Some(0)),
                _ => prop_assert_eq!(first_bad, None),
            }
        }
    }
}
