//! Short commands that run none of an agent's code, such as git. They need no guard, since they end
//! by themselves, and they are never cut short, since ending in good order needs their results.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::debug_log::DebugLog;
use super::platform;
use crate::util::text;

pub struct Short {
    expression: duct::Expression,
    words: Vec<OsString>,
}

impl Short {
    pub fn new(
        program: impl AsRef<OsStr>,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
        folder: &Path,
    ) -> Short {
        let mut words = vec![OsString::from(program.as_ref())];
        words.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        let expression = duct::cmd(&words[0], &words[1..]).dir(folder).unchecked();
        Short { expression, words }
    }

    /// Of two settings for one variable, the first counts.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Short {
        self.expression = self.expression.env(name, value.as_ref());
        self
    }

    pub fn env_remove(mut self, name: &str) -> Short {
        self.expression = self.expression.env_remove(name);
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Short {
        self.expression = self.expression.stdin_bytes(bytes);
        self
    }

    /// Returns standard output, and fails if the program does.
    pub fn bytes(self) -> Result<Vec<u8>> {
        let expression = self.expression.stdin_null().before_spawn(|command| {
            platform::detach(command, None);
            Ok(())
        });
        self.output_of(&expression)
    }

    pub fn line(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim().to_owned())
    }

    /// Like `bytes`, but the program can reach the terminal, to ask for a passphrase.
    pub fn attended(self) -> Result<Vec<u8>> {
        self.output_of(&self.expression)
    }

    fn output_of(&self, expression: &duct::Expression) -> Result<Vec<u8>> {
        let (program, began) = (self.words[0].display(), Instant::now());
        let output = expression.stdout_capture().stderr_capture().run();
        let output = output.with_context(|| format!("could not start {program}"))?;
        DebugLog::current().note(&self.words, began, &output.status);
        ensure!(
            output.status.success(),
            "{program} failed: {}",
            text::clip(String::from_utf8_lossy(&output.stderr).trim(), 4_000)
        );
        Ok(output.stdout)
    }
}
