#!/bin/sh
# Writes a fixed answer for each stage, in place of a model.
set -eu

values='const VALUES: [(u32, &str); 13] = [
    (1000, "M"), (900, "CM"), (500, "D"), (400, "CD"), (100, "C"), (90, "XC"),
    (50, "L"), (40, "XL"), (10, "X"), (9, "IX"), (5, "V"), (4, "IV"), (1, "I"),
];'

case $RALPH_TASK in
plan)
    cat >PLAN.md <<END
# Plan

## Approach

Take the largest value that fits from a table that includes CM, XC and the like. Repeat.

## Risks

There is no numeral for 0, or for 4000 and above.
END
    ;;
prototype)
    mkdir -p examples
    cat >examples/prototype.rs <<END
$values

fn main() {
    let mut left = 1994;
    for (value, letters) in VALUES {
        print!("{}", letters.repeat((left / value) as usize));
        left %= value;
    }
    println!();
}
END
    ;;
implement)
    cat >src/lib.rs <<END
//! Roman numerals.

$values

/// \`None\` outside 1 to 3999.
pub fn numeral(number: u32) -> Option<String> {
    let (mut left, mut text) = (number, String::new());
    for (value, letters) in VALUES {
        text += &letters.repeat((left / value) as usize);
        left %= value;
    }
    (1..4000).contains(&number).then_some(text)
}
END
    ;;
esac
