//! What the host tells us when its agent wants to stop.

use std::path::{Path, PathBuf};

use crate::git::Repo;

/// One attempt of the agent to stop.
pub struct StopAttempt<'a> {
    pub session_id: &'a str,
    /// Whether the last thing that the agent heard was our refusal to let it stop.
    pub follows_a_refusal: bool,
    pub last_message: &'a str,
    pub transcript: Option<&'a Path>,
}

impl StopAttempt<'_> {
    /// Where one kind of thing is remembered of this session.
    pub(super) fn file(&self, repo: &Repo, kind: &str) -> PathBuf {
        let id = self.session_id.chars().filter(char::is_ascii_alphanumeric);
        let id: String = id.take(64).collect();
        repo.store().join(format!("hooks/{kind}-{id}.json"))
    }
}
