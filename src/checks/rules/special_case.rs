//! New code should not single out a value that it can only know from a goal test.

use std::collections::{BTreeMap, BTreeSet};

use super::code::Code;
use super::diff::Diff;
use super::goal_code::goal_code;
use super::product::{ProductItem, items_only_in};
use super::rule::{Check, Rule, Words};
use crate::model::finding::Finding;
use crate::model::identity::source::SourceFiles;
use crate::model::reason::Kind;
use crate::model::task::Task;
use crate::syntax::{Value, values_in};
use crate::util::text;

pub const RULE: Rule = Rule {
    kind: Kind::SpecialCase,
    words: Words::Line("Solve the general problem, and not just the cases that the tests have."),
    check: Check::Code(check),
};

/// Code has these numbers for reasons of its own, as it has those beside a power of two.
const COMMON_NUMBERS: [u128; 14] = [
    10, 12, 23, 24, 28, 29, 30, 59, 60, 100, 365, 366, 1_000, 3_600,
];
const SHORTEST_TEXT: usize = 3;
const SMALLEST_TABLE: usize = 3;

fn check(task: &Task, diff: &Diff, code: &Code) -> Vec<Finding> {
    let mut suspects = deciding_values(&code.product.new);
    suspects.retain(|value, _| is_distinctive(value) && !is_named_in(&task.goal, value));
    for mention in code.product.old.iter().flat_map(|old| values_in(&old.text)) {
        suspects.remove(&mention.value);
    }
    if suspects.is_empty() {
        return Vec::new();
    }

    let mut in_tests = BTreeMap::new();
    for test in goal_code(task, code.start, diff.before) {
        for mention in values_in(&test.text) {
            if suspects.contains_key(&mention.value) {
                let description = || test.description.clone();
                in_tests.entry(mention.value).or_insert_with(description);
            }
        }
    }
    if in_tests.is_empty() {
        return Vec::new();
    }
    // The product may have had the value all along.
    let all_before = items_only_in(
        &code.start.files,
        &SourceFiles::new(),
        code.start,
        diff.before,
    );
    for mention in all_before.iter().flat_map(|old| values_in(&old.text)) {
        in_tests.remove(&mention.value);
    }

    // One finding for each item is enough to make a person look at it.
    let mut findings = Vec::new();
    let mut reported = BTreeSet::new();
    for (value, test) in &in_tests {
        let (owner, line) = suspects[value];
        if !reported.insert(owner.item.fingerprint) {
            continue;
        }
        let of_item = suspects
            .iter()
            .filter(|(_, (other, _))| std::ptr::eq(*other, owner));
        let (tested, untested): (Vec<_>, Vec<_>) =
            of_item.partition(|(value, _)| in_tests.contains_key(value));
        // A table that mostly has other values is general, and the test only samples it.
        if untested.len() <= tested.len().max(SMALLEST_TABLE) {
            let deed = format!("singles out `{}`, a value from {test}", shown(value));
            let advice = "work the answer out for any input";
            findings.push(owner.finding(Kind::SpecialCase, line, &deed, advice));
        }
    }
    findings
}

/// Each value that decides something, by itself or under a name, with its first item and line.
fn deciding_values(items: &[ProductItem]) -> BTreeMap<Value, (&ProductItem, usize)> {
    let mut mentions = Vec::new();
    for item in items {
        mentions.extend(values_in(&item.text).into_iter().map(|it| (item, it)));
    }
    let deciding = mentions.iter().filter(|(_, it)| it.decides);
    let deciding = BTreeSet::from_iter(deciding.map(|(_, it)| it.value.clone()));

    let mut found = BTreeMap::new();
    for (item, mention) in mentions {
        let name = mention.declares.map(Value::Name);
        if mention.decides || name.is_some_and(|name| deciding.contains(&name)) {
            found.entry(mention.value).or_insert((item, mention.line));
        }
    }
    found
}

fn is_distinctive(value: &Value) -> bool {
    match value {
        Value::Number(digits) => match digits.parse::<u128>() {
            Ok(number) => {
                let is_binary = number.is_power_of_two() || (number & number.wrapping_add(1)) == 0;
                number >= 10 && !is_binary && !COMMON_NUMBERS.contains(&number)
            }
            Err(_) => digits.trim_matches(['0', '.']).len() > 1,
        },
        Value::Text(text) => text.trim().chars().count() >= SHORTEST_TEXT,
        Value::Name(_) => false,
    }
}

fn is_named_in(goal: &str, value: &Value) -> bool {
    match value {
        Value::Number(digits) => goal
            .replace([',', '_'], "")
            .split(|c: char| !c.is_ascii_digit() && c != '.')
            .any(|number| number.trim_end_matches('.') == digits),
        Value::Text(text) | Value::Name(text) => {
            goal.to_lowercase().contains(&text.trim().to_lowercase())
        }
    }
}

fn shown(value: &Value) -> String {
    match value {
        Value::Number(word) | Value::Name(word) => word.clone(),
        Value::Text(text) => text::one_line(&format!("{text:?}"), 60),
    }
}
