//! Tells two people's changes to one file apart, line by line.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

/// The first change led from `start` to `middle`, and the second from there to `end`. This gives
/// `end` without the first change, apart from those of its hunks that the second has touched.
pub fn without_first_change(start: &[u8], middle: &[u8], end: &[u8]) -> Vec<u8> {
    let [start, middle, end] = [start, middle, end].map(lines);
    let second = diff(&middle, &end);
    let mut result = end.clone();
    // We go backwards, so that the earlier positions stay right.
    for hunk in diff(&start, &middle).into_iter().rev() {
        if !hunk.is_same
            && let Some(place) = untouched_place(&hunk.new, &second)
        {
            result.splice(place, start[hunk.old].iter().copied());
        }
    }
    result.concat()
}

/// Some lines of one version, and what stands in their place in the next.
struct Stretch {
    old: Range<usize>,
    new: Range<usize>,
    is_same: bool,
}

/// Where these lines stand after a change, if they are still there in one piece.
fn untouched_place(lines: &Range<usize>, change: &[Stretch]) -> Option<Range<usize>> {
    // Where lines were only removed, anything new right there may be those lines again.
    let is_at_gap =
        |stretch: &Stretch| stretch.old.start == lines.start || stretch.old.end == lines.end;
    if lines.is_empty()
        && change
            .iter()
            .any(|stretch| !stretch.is_same && is_at_gap(stretch))
    {
        return None;
    }
    let mut unchanged = change.iter().filter(|stretch| stretch.is_same);
    let around = unchanged.find(|it| it.old.start <= lines.start && lines.end <= it.old.end)?;
    let start = around.new.start + lines.start - around.old.start;
    Some(start..start + lines.len())
}

fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

fn diff(old: &[&[u8]], new: &[&[u8]]) -> Vec<Stretch> {
    let deadline = Instant::now() + Duration::from_secs(5);
    let mut stretches = Vec::new();
    // We count the positions ourselves, since those of an empty side can be off.
    let (mut in_old, mut in_new) = (0, 0);
    for op in similar::capture_diff_slices_deadline(Algorithm::Patience, old, new, Some(deadline)) {
        let stretch = Stretch {
            old: in_old..in_old + op.old_range().len(),
            new: in_new..in_new + op.new_range().len(),
            is_same: op.tag() == DiffTag::Equal,
        };
        (in_old, in_new) = (stretch.old.end, stretch.new.end);
        stretches.push(stretch);
    }
    stretches
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    /// Each letter stands for a line.
    fn without_first_change(start: &str, middle: &str, end: &str) -> String {
        let [start, middle, end] =
            [start, middle, end].map(|text| text.replace("", "\n")[1..].to_owned());
        let bytes =
            super::without_first_change(start.as_bytes(), middle.as_bytes(), end.as_bytes());
        String::from_utf8(bytes).unwrap().replace('\n', "")
    }

    #[test]
    fn only_what_the_second_change_touched_is_taken_over() {
        for (start, middle, end, expected) in [
            ("abc", "aXc", "aXcp", "abcp"),
            ("ab", "abX", "abpX", "abp"),
            ("ab", "abX", "abXp", "abp"),
            ("abcd", "aXcY", "apcY", "apcd"),
            ("abc", "ac", "abc", "abc"),
            ("abc", "ac", "acp", "abcp"),
            ("abc", "aXc", "abc", "abc"),
        ] {
            assert_eq!(
                without_first_change(start, middle, end),
                expected,
                "{middle} {end}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::util::seeded::config())]

        #[test]
        fn with_one_change_the_answer_is_known(one in "[a-d]{1,9}", other in "[a-d]{1,9}") {
            prop_assert_eq!(&without_first_change(&one, &other, &other), &one);
            prop_assert_eq!(&without_first_change(&one, &one, &other), &other);
        }
    }
}
