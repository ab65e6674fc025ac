//! Our binary and, if `OTHER_RALPH` names one, a second that gets the same edits in turns.

use std::env;
use std::path::Path;

use crate::session::{Goal, Session, Verdict};
use crate::times::{self, Times};
use crate::tools::twin;

pub struct Contest {
    pub ours: Session,
    other: Option<Session>,
}

/// The samples of one case. `other` stays empty if there is no second binary.
#[derive(Default)]
pub struct Samples {
    pub ours: Times,
    other: Times,
}

impl Samples {
    pub fn summed(&self) -> Samples {
        Samples {
            ours: self.ours.summed(),
            other: self.other.summed(),
        }
    }
}

impl Contest {
    /// Only ours gets `goal`, since an older release may not know its keys.
    pub fn start(project: &Path, goal: Goal) -> Contest {
        // The copy has to be made before our own run changes the project.
        let other = env::var_os("OTHER_RALPH").map(|path| {
            let binary = Path::new(&path)
                .canonicalize()
                .expect("OTHER_RALPH names a file");
            Session::start(&binary, &twin(project, "other"), Goal::Midway)
        });
        let binary = Path::new(env!("CARGO_BIN_EXE_cargo-ralph"));
        Contest {
            ours: Session::start(binary, project, goal),
            other,
        }
    }

    /// Makes an attempt's edit in the checkout of each binary.
    pub fn edit(&self, edit: impl Fn(&Path)) {
        edit(&self.ours.checkout);
        if let Some(other) = &self.other {
            edit(&other.checkout);
        }
    }

    /// Times one verdict of each binary. They take turns at going first.
    pub fn judge(&mut self, expected: Verdict, samples: &mut Samples) {
        let is_our_turn = samples.ours.count().is_multiple_of(2);
        let mut turns = vec![(&mut self.ours, &mut samples.ours)];
        if let Some(other) = &mut self.other {
            turns.push((other, &mut samples.other));
        }
        if !is_our_turn {
            turns.reverse();
        }
        for (session, times) in turns {
            times.time(|| session.iterate(expected));
        }
    }
}

/// The table that compares the two binaries, case by case.
#[derive(Default)]
pub struct SideBySide {
    rows: Vec<String>,
    ratios: Vec<f64>,
}

impl SideBySide {
    pub fn add(&mut self, case: &str, samples: &Samples) {
        let Samples { ours, other } = samples;
        if other.count() == 0 {
            return;
        }
        let ratio = ours.median() / other.median();
        self.rows
            .push(format!("| {case} | {ours} | {other} | **{ratio:.2}** |"));
        self.ratios.push(ratio);
    }

    pub fn print(&self) {
        if self.rows.is_empty() {
            return;
        }
        println!();
        times::print_header(&["case", "ours", "`OTHER_RALPH`", "ratio"]);
        println!("{}", self.rows.join("\n"));
        let mean = times::geometric_mean(&self.ratios);
        println!("\nOurs against the other, geometric mean: {mean:.2}");
    }
}
