//! Reads the unit after a number, so that `1.2s` is more than `900ms`.

use std::sync::LazyLock;

use regex::Regex;

const TIMES: [(&str, f64); 12] = [
    ("ps", 1e-12),
    ("ns", 1e-9),
    ("us", 1e-6),
    ("µs", 1e-6),
    ("μs", 1e-6),
    ("ms", 1e-3),
    ("s", 1.0),
    ("m", 60.0),
    ("min", 60.0),
    ("minute", 60.0),
    ("h", 3600.0),
    ("hour", 3600.0),
];

static UNIT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^ ?(\p{L}*)(?:/(\p{L}+))?").expect("the pattern is valid"));
static SIZE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^([kKMGT]?)(i?)([Bb]?|bytes?|bit|elem|ops?|Hz)$").expect("the pattern is valid")
});

/// Any word that is no unit, such as `warnings`, counts as none.
#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    /// As it was printed.
    pub text: String,
    /// The power of time in it: 1 for a duration, and -1 for a rate.
    time: i8,
    factor: f64,
}

impl Unit {
    pub fn at_start_of(text: &str) -> Unit {
        let found = UNIT.captures(text);
        let [above, below] = [1, 2].map(|group| {
            found
                .as_ref()
                .and_then(|it| it.get(group))
                .map_or("", |it| it.as_str())
        });
        let mut unit = match seconds_in(above) {
            Some(factor) => Unit {
                text: above.into(),
                time: 1,
                factor,
            },
            None => Unit {
                text: above.into(),
                time: 0,
                factor: multiple_in(above).unwrap_or(1.0),
            },
        };
        if let Some(seconds) = seconds_in(below) {
            unit = Unit {
                text: format!("{above}/{below}"),
                time: unit.time - 1,
                factor: unit.factor / seconds,
            };
        }
        unit
    }

    /// The number in the unit `wanted`. `None` if the two measure different things.
    pub fn convert(&self, number: f64, wanted: &Unit) -> Option<f64> {
        if self.factor == wanted.factor && self.time == wanted.time {
            return Some(number);
        }
        (self.time == wanted.time || number == 0.0).then(|| number * self.factor / wanted.factor)
    }
}

fn seconds_in(word: &str) -> Option<f64> {
    let spelled_out = [
        ("pico", 1e-12),
        ("nano", 1e-9),
        ("micro", 1e-6),
        ("milli", 1e-3),
    ];
    if let Some((_, factor)) = spelled_out.iter().find(|it| word.starts_with(it.0)) {
        return Some(*factor);
    }
    // `msec` is `ms`, and `seconds` is `s`.
    let word = ["ec", "ecs", "econd", "econds"]
        .iter()
        .find_map(|it| word.strip_suffix(it))
        .unwrap_or(word);
    let is_meant =
        |name: &str| word == name || (name.len() > 2 && word.strip_suffix('s') == Some(name));
    TIMES.iter().find(|(name, _)| is_meant(name)).map(|it| it.1)
}

fn multiple_in(word: &str) -> Option<f64> {
    let (_, [prefix, binary, _]) = SIZE.captures(word)?.extract();
    let base: f64 = if binary.is_empty() { 1000.0 } else { 1024.0 };
    let power = ["", "K", "M", "G", "T"]
        .iter()
        .position(|it| it.eq_ignore_ascii_case(prefix))?;
    Some(base.powi(power as i32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_of_one_kind_convert_and_others_do_not() {
        let cases = [
            ("s", "ms", Some(2_000.0)),
            (" µs/iter", " ns/iter", Some(2_000.0)),
            (" minutes", " secs", Some(120.0)),
            (" milliseconds", " usec", Some(2_000.0)),
            (" seconds", " millis", Some(2_000.0)),
            (" sections", " section", Some(2.0)),
            (" MiB", " KiB", Some(2_048.0)),
            ("K\tdist", "\tdist", Some(2_000.0)),
            (" GB/s", " MB/s", Some(2_000.0)),
            (" warnings", " warning", Some(2.0)),
            ("s", " MB", None),
            ("", "ms", None),
            (" MB/s", " MB", None),
        ];
        for (from, to, expected) in cases {
            let converted = Unit::at_start_of(from).convert(2.0, &Unit::at_start_of(to));
            assert_eq!(converted.map(f64::round), expected, "{from} {to}");
        }
    }
}
