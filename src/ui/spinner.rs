//! The one line that shows what is happening right now. It is drawn only on a terminal.

use std::fmt::Write;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressState, ProgressStyle};

use super::terminal::Terminal;
use crate::util::text;

/// The line is cleared when this is dropped.
pub struct Spinner {
    bar: ProgressBar,
    subject: Mutex<String>,
}

impl Spinner {
    /// The line is blank until the first step.
    pub fn new(terminal: &Terminal) -> Spinner {
        let bar = ProgressBar::new_spinner().with_style(style(""));
        Spinner {
            bar: terminal.add_spinner(bar),
            subject: Mutex::default(),
        }
    }

    pub fn begin_step(&self, verb: &str, subject: &str) {
        let began = Instant::now();
        self.show_clock(move || text::duration(began.elapsed()));
        self.bar.set_prefix(verb.to_owned());
        self.bar.set_message(subject.to_owned());
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(Duration::from_millis(100));
        }
        if let Ok(mut current) = self.subject.lock() {
            *current = subject.to_owned();
        }
    }

    pub fn count_down(&self, length: Duration) {
        let began = Instant::now();
        self.show_clock(move || {
            format!(
                "{} left",
                text::duration(length.saturating_sub(began.elapsed()))
            )
        });
    }

    pub fn show_activity(&self, line: &str) {
        if !self.bar.is_hidden()
            && let Ok(subject) = self.subject.lock()
        {
            self.bar
                .set_message(format!("{subject}: {}", text::one_line(line, 200)));
        }
    }

    fn show_clock(&self, clock: impl Fn() -> String + Clone + Send + Sync + 'static) {
        let template = match anstream::AutoStream::choice(&std::io::stderr()) {
            anstream::ColorChoice::Never => "{prefix:>12} [{clock}] {wide_msg}",
            _ => "{prefix:>12.cyan.bold} [{clock}] {wide_msg}",
        };
        let draw_clock = move |_: &ProgressState, out: &mut dyn Write| {
            out.write_str(&clock()).ok();
        };
        self.bar
            .set_style(style(template).with_key("clock", draw_clock));
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}
