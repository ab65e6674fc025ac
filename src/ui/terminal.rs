//! The two streams: results go to standard output, and status lines like cargo's to standard error.

use std::io::{IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget};

use super::json::Message;
use crate::util::error::Refusal;
use crate::util::text;

/// A status line's verb is right-aligned in this many columns.
const VERB_WIDTH: usize = 12;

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

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Human,
    /// Standard output has only JSON lines.
    Json,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

/// Errors in writing are ignored, since a reader that has gone away must not end a run.
pub struct Terminal {
    format: Format,
    verbosity: Verbosity,
    spinners: MultiProgress,
}

impl Terminal {
    pub fn new(format: Format, verbosity: Verbosity) -> Terminal {
        let target = match verbosity {
            Verbosity::Quiet => ProgressDrawTarget::hidden(),
            Verbosity::Normal | Verbosity::Verbose => ProgressDrawTarget::stderr(),
        };
        Terminal {
            format,
            verbosity,
            spinners: MultiProgress::with_draw_target(target),
        }
    }

    pub fn is_json(&self) -> bool {
        self.format == Format::Json
    }

    pub(super) fn is_verbose(&self) -> bool {
        self.verbosity == Verbosity::Verbose
    }

    pub(super) fn add_spinner(&self, spinner: ProgressBar) -> ProgressBar {
        self.spinners.add(spinner)
    }

    /// Prints a result for people. The caller must have made any foreign text in it printable.
    ///
    /// With JSON output it goes to standard error instead.
    pub fn print(&self, result: &str) {
        let result = result.trim_end_matches('\n');
        match self.format {
            Format::Human => self.write(anstream::stdout(), result),
            Format::Json => self.write(anstream::stderr(), result),
        }
    }

    /// Prints a line of JSON, if the user asked for JSON.
    pub fn json(&self, message: &Message) {
        if self.is_json() {
            self.write(std::io::stdout(), &message.to_line());
        }
    }

    /// Prints a result in the one form that the user asked for.
    pub fn result(&self, for_people: &str, for_scripts: &Message) {
        match self.format {
            Format::Human => self.print(for_people),
            Format::Json => self.json(for_scripts),
        }
    }

    /// Bad news is shown even with `--quiet`.
    pub fn status(&self, tone: Tone, verb: &str, message: &str) {
        if self.verbosity != Verbosity::Quiet || tone == Tone::Bad {
            let style = tone.style();
            let line = format!("{style}{verb:>VERB_WIDTH$}{style:#} {}", hanging(message));
            self.write(anstream::stderr(), &line);
        }
    }

    /// More about the last status line.
    pub fn detail(&self, message: &str) {
        if self.verbosity != Verbosity::Quiet {
            self.write(
                anstream::stderr(),
                &format!("{:VERB_WIDTH$} {}", "", hanging(message)),
            );
        }
    }

    /// A diff that belongs to the last status line.
    pub(super) fn diff(&self, patch: &str) {
        if self.verbosity != Verbosity::Quiet {
            for line in colored_patch(patch).lines() {
                self.write(anstream::stderr(), &format!("{:VERB_WIDTH$} {line}", ""));
            }
        }
    }

    /// A terminal that does not know this sequence passes over it.
    pub fn notify(&self, message: &str) {
        let is_plain = std::env::var("TERM").is_ok_and(|it| it == "dumb" || it == "linux");
        if std::io::stderr().is_terminal() && !is_plain && self.verbosity != Verbosity::Quiet {
            write!(
                std::io::stderr(),
                "\x1b]9;cargo ralph {}\x07",
                text::one_line(message, 200)
            )
            .ok();
        }
    }

    /// A line such as `error: …`, which `--quiet` does not hide.
    pub fn labelled(&self, tone: Tone, label: &str, message: &str) {
        let style = tone.style();
        self.write(
            anstream::stderr(),
            &format!("{style}{label}{style:#}: {}", text::printable(message)),
        );
    }

    pub fn warn(&self, message: &str) {
        if self.verbosity != Verbosity::Quiet {
            self.labelled(Tone::Doubtful, "warning", message);
        }
    }

    pub fn error(&self, error: &anyhow::Error) {
        let help = match error.downcast_ref::<Refusal>() {
            Some(refusal) => &refusal.help,
            None => "nothing is lost; once that is put right, the same command goes on from here",
        };
        self.labelled(Tone::Bad, "error", &format!("{error:#}"));
        self.labelled(Tone::Plain, "help", help);
    }

    /// One write for the whole line, so that tasks which run side by side do not mix theirs.
    fn write(&self, mut stream: impl Write, line: &str) {
        self.spinners
            .suspend(|| stream.write_all(format!("{line}\n").as_bytes()).ok());
    }
}

/// Lines up a message's later lines with its first.
fn hanging(message: &str) -> String {
    text::printable(message).replace('\n', &format!("\n{:VERB_WIDTH$} ", ""))
}

pub(super) fn colored_patch(patch: &str) -> String {
    let mut colored = String::new();
    for line in text::printable(patch).lines() {
        let style = match line.chars().next() {
            Some('+') => AnsiColor::Green.on_default(),
            Some('-') => AnsiColor::Red.on_default(),
            Some('@') => AnsiColor::Cyan.on_default(),
            _ => Style::new(),
        };
        colored += &format!("{style}{line}{style:#}\n");
    }
    colored
}
