//! The time of a confined verdict beside that of an unconfined one.

use std::path::Path;

use crate::projects::{Subject, add_a_function};
use crate::session::{Goal, Session, Verdict};
use crate::times::{self, Times};
use crate::tools::twin;

pub fn print_header() {
    times::print_header(&["project", "unconfined", "confined", "ratio"]);
}

/// Returns the ratio for a kept attempt. The two sides take turns at going first.
pub fn against_unconfined(subject: &Subject, project: &Path, samples: usize) -> f64 {
    let binary = Path::new(env!("CARGO_BIN_EXE_cargo-ralph"));
    let confined = Session::start(binary, &twin(project, "confined"), Goal::Midway);
    let unconfined = Session::start(binary, project, Goal::MidwayUnconfined);
    let mut sides = [(unconfined, Times::default()), (confined, Times::default())];
    for sample in 0..samples {
        for side in [sample % 2, 1 - sample % 2] {
            let (session, times) = &mut sides[side];
            add_a_function(&session.checkout.join(subject.library), sample);
            times.time(|| session.iterate(Verdict::Kept));
        }
    }
    let [(_, unconfined), (_, confined)] = &sides;
    let ratio = confined.median() / unconfined.median();
    let Subject { name, version, .. } = subject;
    println!("| {name} {version} | {unconfined} | {confined} | **{ratio:.2}** |");
    ratio
}
