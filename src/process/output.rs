//! How a child ended, and what it printed.

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum End {
    /// A death by signal is 128 plus the signal's number, as in the shell.
    #[strum(to_string = "exit status: {0}")]
    Exited(i32),
    TimedOut,
    /// We ended it, because of an interrupt or because its watcher asked us to.
    Stopped,
}

/// Of a long stream, only the start and the end are kept.
pub struct Output {
    pub end: End,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.end == End::Exited(0)
    }

    /// Standard output, and then standard error.
    pub fn combined(&self) -> String {
        let both = format!("{}\n{}", self.stdout.trim_end(), self.stderr.trim_end());
        both.trim_matches('\n').to_owned()
    }
}
