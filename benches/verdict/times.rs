//! Samples of a time, and how they are printed.

use std::fmt;
use std::time::Instant;

/// Each sample is in seconds.
#[derive(Default)]
pub struct Times(Vec<f64>);

impl Times {
    /// Does the work, and adds its time as a sample.
    pub fn time(&mut self, work: impl FnOnce()) {
        let began = Instant::now();
        work();
        self.0.push(began.elapsed().as_secs_f64());
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn median(&self) -> f64 {
        self.sorted()[self.count() / 2]
    }

    pub fn total(&self) -> f64 {
        self.0.iter().sum()
    }

    /// The total as the only sample, if there is any.
    pub fn summed(&self) -> Times {
        Times(Vec::from_iter(self.0.first().map(|_| self.total())))
    }

    fn sorted(&self) -> Vec<f64> {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted
    }
}

/// Prints the median, and in brackets the least and the most.
impl fmt::Display for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sorted = self.sorted();
        let (least, most) = (sorted[0], sorted[sorted.len() - 1]);
        let median = self.median();
        let digits = if median < 0.2 { 3 } else { 2 };
        write!(f, "{median:.digits$} ({least:.digits$}–{most:.digits$})")
    }
}

pub fn geometric_mean(ratios: &[f64]) -> f64 {
    let logarithms: f64 = ratios.iter().map(|ratio| ratio.ln()).sum();
    (logarithms / ratios.len() as f64).exp()
}

/// Begins a Markdown table.
pub fn print_header(titles: &[&str]) {
    println!("| {} |", titles.join(" | "));
    println!("|{}", "---|".repeat(titles.len()));
}
