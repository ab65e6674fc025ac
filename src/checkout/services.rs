//! Runs `setup`, `reset` and `teardown` for one checkout, and the `teardown` that a crash has left owing.

use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::slot::{Cache, Slot};
use crate::cargo;
use crate::model::layout::manifest_in;
use crate::model::progress::Progress;
use crate::model::reason::{Kind, Reason};
use crate::model::task::{Check, Confinement};
use crate::process::host::{Host, Job};
use crate::process::{self, End, Launcher, Mode, Mount, Output};
use crate::util::{files, text};

/// Ctrl-C waits for the teardown.
const LONGEST_TEARDOWN: Duration = Duration::from_mins(2);

/// They are torn down when this is dropped.
pub struct Services<'a> {
    owed: Owed,
    /// Beside the checkout, where no agent can write.
    note: PathBuf,
    launcher: Launcher,
    host: Host,
    progress: &'a dyn Progress,
}

/// All that a later command needs for the teardown. It is on disk for as long as that is due.
#[derive(Serialize, Deserialize)]
struct Owed {
    name: String,
    root: PathBuf,
    teardown: Vec<Job>,
    confinement: Confinement,
    mounts: Vec<Mount>,
}

impl<'a> Services<'a> {
    /// This runs no command yet.
    pub(super) fn open(
        slot: &Slot,
        root: &Path,
        launcher: &Launcher,
        confinement: &Confinement,
        teardown: &[Check],
        progress: &'a dyn Progress,
    ) -> Result<Services<'a>> {
        let owed = Owed {
            name: format!("ralph{:010x}", RandomState::new().hash_one(root) >> 24),
            root: root.into(),
            teardown: teardown.iter().map(|it| job_for(it, root)).collect(),
            confinement: confinement.clone(),
            mounts: launcher.mounts().into(),
        };
        let note = slot.teardown_note();
        files::write(&env_file(&note), "")?;
        files::write_json(&note, &owed)?;
        Services::of(owed, note, launcher, progress)
    }

    fn of(
        owed: Owed,
        note: PathBuf,
        launcher: &Launcher,
        progress: &'a dyn Progress,
    ) -> Result<Services<'a>> {
        let mut launcher = launcher.clone();
        launcher.mount(&env_file(&note), Mode::Writable);
        launcher.set_env("RALPH_ENV", env_file(&note));
        let host = Host::start(&launcher, &owed.root, &note.with_file_name("jobs"))?;
        let services = Services {
            owed,
            note,
            launcher,
            host,
            progress,
        };
        services.take_in_variables();
        Ok(services)
    }

    fn take_in_variables(&self) {
        let text = files::read_text(&env_file(&self.note)).unwrap_or_default();
        let lines = text
            .lines()
            .filter(|line| !line.starts_with('=') && !line.contains('\0'));
        let pairs = lines.filter_map(|line| line.split_once('='));
        let pairs = pairs.chain([("RALPH_CHECKOUT", self.owed.name.as_str())]);
        *self.launcher.added_variables() = pairs
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
    }

    /// After a command was cut short, nothing that the others have started is left.
    pub fn are_up(&self) -> bool {
        self.host.is_alive()
    }

    /// Runs the commands of one key, and returns the first failure.
    pub fn run(
        &mut self,
        key: &str,
        commands: &[Check],
        timeout: Duration,
    ) -> Result<Option<Reason>> {
        for check in commands {
            process::check_interrupt()?;
            let job = job_for(check, &self.owed.root);
            let shown = text::one_line(&check.command.to_string(), 200);
            self.progress.step("Running", &format!("{key} `{shown}`"));
            let output = self.host.run(&job, timeout)?;
            process::check_interrupt()?;
            self.take_in_variables();
            if !output.succeeded() {
                let reason = Reason::new(
                    Kind::Setup,
                    format!("the {key} `{shown}` {}", ending(&output, timeout)),
                );
                return Ok(Some(
                    reason
                        .with_path(&manifest_in(&check.folder))
                        .with_output(&output.combined()),
                ));
            }
        }
        Ok(None)
    }

    fn tear_down(&mut self) -> Result<()> {
        for job in &self.owed.teardown {
            if !self.host.is_alive() {
                self.host = Host::start(
                    &self.launcher,
                    &self.owed.root,
                    &self.note.with_file_name("jobs"),
                )?;
            }
            let shown = text::one_line(job.words.last().map_or("", String::as_str), 200);
            self.progress
                .step("Running", &format!("teardown `{shown}`"));
            let output = self.host.run(job, LONGEST_TEARDOWN)?;
            if !output.succeeded() {
                let (ending, said) = (
                    ending(&output, LONGEST_TEARDOWN),
                    text::one_line(&output.combined(), 300),
                );
                self.progress
                    .warn(&format!("the teardown `{shown}` {ending}: {said}"));
            }
        }
        Ok(())
    }
}

impl Drop for Services<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.tear_down().and_then(|()| files::remove(&self.note)) {
            self.progress
                .warn(&format!("the teardown could not run: {error:#}"));
        }
    }
}

/// Runs the teardown of each checkout whose command was killed.
pub fn tear_down_after_crashes(cache: &Cache, progress: &dyn Progress) -> Result<()> {
    for slot in cache.owing_a_teardown()? {
        let note = slot.teardown_note();
        let owed = files::read_json::<Owed>(&note).filter(|it| it.root.is_dir());
        let Some(mut owed) = owed else {
            files::remove(&note)?;
            continue;
        };
        let mut launcher = Launcher::new(Some(slot.children_lock()));
        owed.mounts
            .iter()
            .for_each(|(path, mode)| launcher.mount(path, *mode));
        owed.confinement.writable.retain(|it| it.exists());
        let launcher = launcher.with_sandbox(cargo::sandbox_for(&owed.confinement)?);
        drop(Services::of(owed, note, &launcher, progress)?);
    }
    Ok(())
}

fn env_file(note: &Path) -> PathBuf {
    note.with_file_name("env")
}

fn job_for(check: &Check, root: &Path) -> Job {
    Job {
        words: process::words_of(&check.command),
        folder: check.folder.under(root),
    }
}

fn ending(output: &Output, timeout: Duration) -> String {
    match output.end {
        End::Exited(code) => format!("exits with {code}"),
        End::TimedOut => format!(
            "did not end within {}; a server has to go to the background",
            text::duration(timeout)
        ),
        End::Stopped => "was killed".into(),
    }
}
