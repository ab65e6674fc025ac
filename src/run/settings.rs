//! Watches the settings that a call could change outside its diff: git's hooks and commands, and
//! the agents' own permissions where git does not track them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::checks::rules::agent_config;
use crate::git::{Repo, commands_in};
use crate::journal::StoredRun;
use crate::model::agent::AgentRole;
use crate::model::finding::Finding;
use crate::model::id::TreeId;
use crate::model::path::RepoPath;
use crate::model::progress::Progress;
use crate::model::reason::Kind;
use crate::model::rules::Level;
use crate::model::task::Task;
use crate::syntax;
use crate::util::files;
use crate::worktree::watched::{self, ChangedFile};

pub struct SettingsWatch<'a> {
    pub repo: &'a Repo,
    /// The folder for the copies.
    pub store: PathBuf,
    pub task: &'a Task,
}

impl SettingsWatch<'_> {
    /// To be called before an agent is.
    pub fn save(&self) -> Result<()> {
        let git = self.repo.settings();
        let places = [git.hooks(), git.config_files(), self.agents_places()];
        watched::save(self.repo, places.concat(), &self.store)
    }

    /// What has changed since then. The rules on the diff see the agents' files that `trees` hold.
    pub fn findings(&self, trees: [&TreeId; 2]) -> Result<Vec<Finding>> {
        let mut findings = Vec::from_iter(self.changes().into_iter().map(|(_, it)| it));
        for tree in trees {
            let tracked = self.repo.files(tree)?;
            findings.retain(|finding| {
                let path = finding.reason.path.as_ref();
                finding.reason.kind == Kind::GitConfig
                    || path.is_none_or(|path| tracked.entry(path).is_none())
            });
        }
        Ok(findings)
    }

    pub fn forget(&self) -> Result<()> {
        files::remove(&self.store)
    }

    /// Sets each changed file aside, and puts the old one back.
    pub fn restore(&self, progress: &dyn Progress) -> Result<()> {
        let is_wanted = |it: &Finding| self.task.rules.level(it.reason.kind, None) != Level::Allow;
        self.restore_where(&is_wanted, progress)
    }

    fn restore_where(
        &self,
        is_wanted: &dyn Fn(&Finding) -> bool,
        progress: &dyn Progress,
    ) -> Result<()> {
        for (change, _) in self.changes().into_iter().filter(|(_, it)| is_wanted(it)) {
            let mut message = format!("undid the change to `{}`", change.file.display());
            if let Some(place) = change.undo(self.repo)? {
                message += &format!("; that version is now at {}", place.display());
            }
            progress.warn(&message);
        }
        self.forget()
    }

    fn agents_places(&self) -> Vec<PathBuf> {
        let places = agent_config::places(self.task);
        places.iter().map(|place| self.repo.path(place)).collect()
    }

    fn changes(&self) -> Vec<(ChangedFile, Finding)> {
        let mut found = Vec::new();
        for change in watched::changes(&self.store) {
            if let Some(finding) = self.judge(&change) {
                let content = files::read_text(&change.file).unwrap_or_default();
                let finding = Finding {
                    is_carried: true,
                    ..finding.with_key(syntax::hash(content))
                };
                found.push((change, finding));
            }
        }
        found
    }

    fn judge(&self, change: &ChangedFile) -> Option<Finding> {
        const ADVICE: &str = "leave git's hooks and settings as they are";

        let ChangedFile { file, copy } = change;
        let path = RepoPath::relative(self.repo.root(), file);
        let before = copy.as_ref().and_then(|copy| files::read_text(copy).ok());
        let after = files::read_text(file).ok();
        if is_within_any(file, &self.agents_places()) {
            let finding =
                agent_config::judge(self.task, &path, before.as_deref(), after.as_deref())?;
            return Some(finding.with_hunks([added_lines(before, after)]));
        }
        if !is_within_any(file, &self.repo.settings().config_files()) {
            let message = format!("`{path}` is a git hook, and was changed");
            let finding = Finding::new(Kind::GitConfig, &path, message, ADVICE);
            return Some(finding.with_hunks([added_lines(before, after)]));
        }

        // Only the keys are shown, since such a file may hold a password.
        let old = copy.as_deref().and_then(commands_in).unwrap_or_default();
        let message = match commands_in(file) {
            Some(new) if new == old => return None,
            Some(new) => {
                let (key, _) = new.symmetric_difference(&old).next()?;
                format!("`{path}` changes `{key}`, by which git runs a command")
            }
            None => format!("`{path}` can no longer be read"),
        };
        Some(Finding::new(Kind::GitConfig, &path, message, ADVICE))
    }
}

/// For `abort`. Undoes the changes that have no verdict yet, or that still wait for a person.
pub fn restore_unapproved(repo: &Repo, run: &StoredRun, progress: &dyn Progress) -> Result<()> {
    let watch = |iteration| SettingsWatch {
        repo,
        store: run.folder.saved_settings(iteration, AgentRole::Worker),
        task: run.state.task(),
    };
    let unjudged = run.state.history().next_number();
    watch(unjudged).restore(progress)?;

    let open = run.state.findings().open();
    let is_open = |found: &Finding| {
        let mut carried = open.iter().filter(|it| it.is_carried);
        carried.any(|it| it.reason.path == found.reason.path)
    };
    // The oldest copy goes back first, and the file then counts as changed after the call.
    for iteration in 1..unjudged {
        watch(iteration).restore_where(&is_open, progress)?;
    }
    Ok(())
}

/// The old lines are not shown, since a file that git does not track may hold a secret.
fn added_lines(before: Option<String>, after: Option<String>) -> String {
    let (before, after) = (before.unwrap_or_default(), after.unwrap_or_default());
    let old = HashSet::<&str>::from_iter(before.lines());
    let added = after.lines().filter(|line| !old.contains(line));
    added.flat_map(|line| ["+", line, "\n"]).collect()
}

/// A place may be a link, and the file may lie behind it.
fn is_within_any(file: &Path, places: &[PathBuf]) -> bool {
    places.iter().any(|place| {
        file.starts_with(place) || dunce::canonicalize(place).is_ok_and(|it| file.starts_with(it))
    })
}
