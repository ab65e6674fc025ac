//! The one line that shows what is happening right now. It is drawn only on a terminal.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressState, ProgressStyle};

use super::terminal::Terminal;
use crate::util::text;

/// The line is cleared when this is dropped.
pub struct Spinner {
    bar: ProgressBar,
    words: Mutex<Words>,
}

/// What follows the clock.
#[derive(Default)]
struct Words {
    part: Option<String>,
    subject: String,
    /// How many are done and how many there are, by what is counted.
    counts: BTreeMap<&'static str, (usize, usize)>,
    activity: Option<String>,
}

impl fmt::Display for Words {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = self.counts.iter().map(|(what, (done, total))| {
            if done > total {
                format!("{done} {what}")
            } else {
                format!("{done}/{total} {what}")
            }
        });
        let details = Vec::from_iter(counts.chain(self.activity.clone())).join(", ");
        if let Some(part) = &self.part {
            write!(f, "({part}) ")?;
        }
        let colon = if self.subject.is_empty() || details.is_empty() {
            ""
        } else {
            ": "
        };
        write!(f, "{}{colon}{details}", self.subject)
    }
}

impl Spinner {
    /// The line is blank until the first step.
    pub fn new(terminal: &Terminal) -> Spinner {
        let bar = ProgressBar::new_spinner().with_style(style(""));
        Spinner {
            bar: terminal.add_spinner(bar),
            words: Mutex::default(),
        }
    }

    pub fn begin_step(&self, verb: &str, subject: &str) {
        let began = Instant::now();
        self.show_clock(move || text::duration(began.elapsed()));
        self.bar.set_prefix(verb.to_owned());

        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(Duration::from_millis(100));
        }
        self.edit(|words| {
            *words = Words {
                part: words.part.take(),
                subject: subject.to_owned(),
                ..Words::default()
            }
        });
    }

    pub fn begin_part(&self, part: Option<&str>) {
        self.edit(|words| words.part = part.map(String::from));
    }

    pub fn show_count(&self, what: &'static str, done: usize, total: usize) {
        self.edit(|words| {
            words.counts.insert(what, (done, total));
        });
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
        self.edit(|words| words.activity = Some(text::one_line(line, 200)));
    }

    fn edit(&self, change: impl FnOnce(&mut Words)) {
        if !self.bar.is_hidden()
            && let Ok(mut words) = self.words.lock()
        {
            change(&mut words);
            self.bar.set_message(words.to_string());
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
