//! The two streams: results on standard output, and cargo-like status lines on standard error.

use std::io::Write;

use anstyle::{AnsiColor, Style};
use indicatif::{MultiProgress, ProgressDrawTarget};

use crate::error::Refusal;
use crate::text;

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Good,
    Plain,
    Doubtful,
    Bad,
}

impl Tone {
    pub(super) fn style(self) -> Style {
        let color = match self {
            Tone::Good => AnsiColor::Green,
            Tone::Plain => AnsiColor::Cyan,
            Tone::Doubtful => AnsiColor::Yellow,
            Tone::Bad => AnsiColor::Red,
        };
        color.on_default().bold()
    }
}

/// A reader that has gone away must not end a run, so no write here can fail.
pub struct Terminal {
    pub json: bool,
    pub verbose: bool,
    quiet: bool,
    pub(super) bars: MultiProgress,
}

impl Terminal {
    pub fn new(json: bool, quiet: bool, verbose: bool) -> Terminal {
        let bars = MultiProgress::with_draw_target(if quiet {
            ProgressDrawTarget::hidden()
        } else {
            ProgressDrawTarget::stderr()
        });
        Terminal {
            json,
            verbose,
            quiet,
            bars,
        }
    }

    pub(super) fn has_color(&self) -> bool {
        anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never
    }

    fn to_stderr(&self, line: &str) {
        self.bars.suspend(|| {
            anstream::stderr()
                .write_all(format!("{line}\n").as_bytes())
                .ok()
        });
    }

    /// A result that we composed ourselves, styles and all. It keeps out of a stream of JSON.
    pub fn print(&self, text: &str) {
        if self.json {
            return self.to_stderr(text.trim_end_matches('\n'));
        }
        self.bars.suspend(|| {
            anstream::stdout()
                .write_all(format!("{}\n", text.trim_end_matches('\n')).as_bytes())
                .ok()
        });
    }

    pub fn print_json(&self, value: &serde_json::Value) {
        self.bars.suspend(|| {
            std::io::stdout()
                .write_all(format!("{value}\n").as_bytes())
                .ok()
        });
    }

    /// Bad news gets through `--quiet`.
    pub fn status(&self, tone: Tone, verb: &str, message: &str) {
        if !self.quiet || tone == Tone::Bad {
            let style = tone.style();
            self.to_stderr(&format!(
                "{style}{verb:>12}{style:#} {}",
                text::printable(message).replace('\n', "\n             ")
            ));
        }
    }

    pub fn detail(&self, message: &str) {
        if !self.quiet {
            self.to_stderr(&format!(
                "{:12} {}",
                "",
                text::printable(message).replace('\n', "\n             ")
            ));
        }
    }

    pub fn labelled(&self, tone: Tone, label: &str, message: &str) {
        let style = tone.style();
        self.to_stderr(&format!(
            "{style}{label}{style:#}: {}",
            text::printable(message)
        ));
    }

    pub fn warn(&self, message: &str) {
        if !self.quiet {
            self.labelled(Tone::Doubtful, "warning", message);
        }
    }

    pub fn error(&self, error: &anyhow::Error) {
        self.labelled(Tone::Bad, "error", &format!("{error:#}"));
        match error.downcast_ref::<Refusal>() {
            Some(refusal) => self.labelled(Tone::Plain, "help", &refusal.help),
            None => self.labelled(
                Tone::Plain,
                "help",
                "nothing is lost; once that is put right, the same command goes on from here",
            ),
        }
    }
}
