//! What the host tells us when its agent wants to stop.

use std::path::PathBuf;

use serde::Deserialize;

use crate::git::Repo;

/// One attempt of the agent to stop. The fields have Claude Code's names.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StopAttempt {
    pub hook_event_name: String,
    pub session_id: String,
    pub cwd: Option<PathBuf>,
    pub transcript_path: Option<PathBuf>,
    /// Whether the last thing that the agent heard was our refusal to let it stop.
    pub stop_hook_active: Option<bool>,
    pub last_assistant_message: Option<String>,
}

impl StopAttempt {
    /// Where one kind of thing is remembered of this session.
    pub(super) fn file(&self, repo: &Repo, kind: &str) -> PathBuf {
        let id = self.session_id.chars().filter(char::is_ascii_alphanumeric);
        let id: String = id.take(64).collect();
        repo.store().join(format!("hooks/{kind}-{id}.json"))
    }
}
