//! The names of tests.
//!
//! A test has two names. Its *label* is what the test harness calls it. Its *id* is what we track
//! it by. They differ only for doctests, whose label holds a line number that any edit can shift.

use std::collections::BTreeMap;
use std::fmt;

use super::layout::TargetId;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestId {
    pub target: TargetId,
    /// `module::test`, or `src/lib.rs - item` for a doctest. The second doctest of an item ends
    /// in ` #2`, and so on.
    pub name: String,
}

impl TestId {
    /// The name without its file and modules, which stays the same when the test moves.
    pub fn short_name(&self) -> &str {
        let item = self
            .name
            .rsplit_once(" - ")
            .map_or(self.name.as_str(), |(_, item)| item);
        item.rsplit_once("::").map_or(item, |(_, last)| last)
    }

    /// Whether a filter selects this test, as it would for `cargo test`.
    pub fn matches(&self, filter: &str) -> bool {
        self.name.contains(filter)
    }

    /// A filter that selects this test, along with the other doctests of the same item.
    pub fn as_filter(&self) -> &str {
        self.name
            .split_once(" #")
            .map_or(&self.name, |(item, _)| item)
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name, self.target)
    }
}

/// The parts of a doctest's label, such as `src/lib.rs - Cart::total (line 9)`.
#[derive(Debug, PartialEq)]
pub struct DoctestLabel<'a> {
    /// Relative to the workspace's root.
    pub file: &'a str,
    /// Empty for the documentation of the crate itself.
    pub item: &'a str,
    pub line: usize,
}

impl DoctestLabel<'_> {
    pub fn parse(label: &str) -> Option<DoctestLabel<'_>> {
        let (place, line) = label.strip_suffix(')')?.rsplit_once("(line ")?;
        let (file, item) = place.split_once(" - ")?;
        Some(DoctestLabel {
            file,
            item: item.trim_end(),
            line: line.parse().ok()?,
        })
    }
}

/// Any test's label, without the line number that a doctest's has.
pub fn label_without_line(label: &str) -> &str {
    label.rsplit_once("(line ").map_or(label, |(rest, _)| rest)
}

/// Maps the label of each doctest of one library to its name in a `TestId`.
pub fn name_doctests<'a>(labels: impl Iterator<Item = &'a String>) -> BTreeMap<String, String> {
    let mut by_item: BTreeMap<String, Vec<(usize, &String)>> = BTreeMap::new();
    for label in labels {
        let (item, line) = match DoctestLabel::parse(label) {
            Some(DoctestLabel {
                file,
                item: "",
                line,
            }) => (file.to_owned(), line),
            Some(DoctestLabel { file, item, line }) => (format!("{file} - {item}"), line),
            None => (label.clone(), 0),
        };
        by_item.entry(item).or_default().push((line, label));
    }

    let mut names = BTreeMap::new();
    for (item, mut doctests) in by_item {
        doctests.sort();
        for (position, (_, label)) in (1..).zip(doctests) {
            let name = match position {
                1 => item.clone(),
                _ => format!("{item} #{position}"),
            };
            names.insert(label.clone(), name);
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doctest_labels_come_apart() {
        let label = |file, item, line| Some(DoctestLabel { file, item, line });
        assert_eq!(
            DoctestLabel::parse("l/src/lib.rs - S<T>::g (line 9)"),
            label("l/src/lib.rs", "S<T>::g", 9)
        );
        assert_eq!(
            DoctestLabel::parse("src/lib.rs - (line 1)"),
            label("src/lib.rs", "", 1)
        );
    }

    #[test]
    fn doctests_are_numbered_by_their_order_within_the_item() {
        let labels =
            ["a.rs - f (line 10)", "a.rs - f (line 9)", "a.rs - (line 1)"].map(String::from);
        let names = name_doctests(labels.iter());
        assert_eq!(
            labels.map(|label| names[&label].clone()),
            ["a.rs - f #2", "a.rs - f", "a.rs"]
        );
    }
}
