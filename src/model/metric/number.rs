//! Reads a number from what a command has printed, and writes one for people.

use std::sync::LazyLock;

use regex::Regex;

use super::unit::Unit;

const SIGNIFICANT_DIGITS: i32 = 4;

/// A number that is no part of a word such as `x86_64`. `NaN` and `inf` count, so that an earlier
/// number is not taken in their place.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?xi)
        (?: \B- )?
        (?: \b [0-9]+ (?: [,_][0-9]+ )* (?: \.[0-9]+ )? | \B \.[0-9]+ )
        (?: e [+-]? [0-9]+ )?
        | \b (?: nan | inf | infinity ) \b";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Such as `1m 30s`, as `time` and cargo print it.
static DURATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(?:(\d+)h ?)?(\d+)m(?:in)? ?(\d+(?:\.\d+)?)s\b").expect("the pattern is valid")
});

/// The last number in the text, or in the group of the pattern's last match, with the unit that follows
/// it. It has to be finite.
pub fn last_number(text: &str, pattern: Option<&Regex>) -> Option<(f64, Unit)> {
    let part = match pattern {
        Some(pattern) => pattern.captures_iter(text).last()?.get(1)?.range(),
        None => 0..text.len(),
    };
    let found = NUMBER.find_iter(&text[part.clone()]).last()?;
    let end = part.start + found.end();
    let mut durations = DURATION.captures_iter(text);
    if let Some(duration) = durations.find(|it| it.get_match().range().contains(&end)) {
        let parts = duration
            .iter()
            .skip(1)
            .map(|it| it.map_or(0.0, |it| it.as_str().parse().unwrap_or(0.0)));
        return Some((
            parts.fold(0.0, |sum, part| sum * 60.0 + part),
            Unit::at_start_of("s"),
        ));
    }
    let number: f64 = without_separators(found.as_str()).parse().ok()?;
    number
        .is_finite()
        .then(|| (number, Unit::at_start_of(&text[end..])))
}

/// Separators that are not between groups of three make a list, of which the last item counts.
fn without_separators(number: &str) -> String {
    let groups: Vec<&str> = number.split([',', '_']).collect();
    let has_three_digits =
        |group: &&str| group.chars().take_while(char::is_ascii_digit).count() == 3;
    match groups.as_slice() {
        [_, later @ .., last] if !later.iter().chain([last]).all(has_three_digits) => {
            (*last).into()
        }
        _ => groups.concat(),
    }
}

/// The number with all of its whole part, and at least four significant digits.
pub fn figure(number: f64) -> String {
    if number == 0.0 {
        return "0".into();
    }
    let whole_digits = number.abs().log10().floor() as i32 + 1;
    let decimals = (SIGNIFICANT_DIGITS - whole_digits).max(0) as usize;
    let text = format!("{number:.decimals$}");
    if decimals == 0 {
        return text;
    }
    text.trim_end_matches('0').trim_end_matches('.').into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn last_number(text: &str, pattern: Option<&Regex>) -> Option<f64> {
        super::last_number(text, pattern).map(|it| it.0)
    }

    #[test]
    fn numbers_are_read_as_tools_print_them() {
        let cases = [
            ("3 runs, 12ms\r\n", Some(12.0)),
            ("I refs: 1,234,567", Some(1_234_567.0)),
            ("1,001ns", Some(1_001.0)),
            ("1_000.5 ns on x86_64", Some(1_000.5)),
            ("sizes 10,20,3000", Some(3_000.0)),
            ("covered 87.5%.", Some(87.5)),
            ("delta -1.5e-3", Some(-0.0015)),
            ("run-7", Some(7.0)),
            ("real 1m2.5s", Some(62.5)),
            ("in 2m 05s", Some(125.0)),
            (".25", Some(0.25)),
            ("5 runs: NaN", None),
            ("5 runs: -inf", None),
            ("1e999", None),
            ("information", None),
        ];
        for (text, expected) in cases {
            assert_eq!(last_number(text, None), expected, "{text}");
        }
    }

    #[test]
    fn a_pattern_picks_the_group_of_its_last_match() {
        let pattern = Regex::new(r"found (\S+)").unwrap();
        let number = |text| last_number(text, Some(&pattern));
        assert_eq!(number("found 1, found 2,500 in 3 files"), Some(2_500.0));
        assert_eq!(number("found nothing in 3 files"), None);
    }

    #[test]
    fn figures_are_short() {
        let shown = [1350.0, 1234567.8, 0.0123456, 87.5, 100.0, -0.0].map(figure);
        assert_eq!(shown, ["1350", "1234568", "0.01235", "87.5", "100", "0"]);
    }

    proptest! {
        #![proptest_config(crate::util::seeded::config())]

        #[test]
        fn any_printed_number_is_read_back(number in proptest::num::f64::NORMAL, before in "[a-z0-9 ]{0,12}") {
            for printed in [format!("{number}"), format!("{number:e}")] {
                prop_assert_eq!(last_number(&format!("{before}: {printed} units"), None), Some(number));
            }
        }
    }
}
