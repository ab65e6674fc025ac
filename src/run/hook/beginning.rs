//! Where a conversation began, which is what its rules count from.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use serde_json::Value;

use super::attempt::StopAttempt;
use crate::git::Repo;
use crate::model::id::TreeId;
use crate::util::files;

impl StopAttempt {
    /// The tree of the commit at which the conversation began. Until that has been
    /// remembered, it is found by the transcript's age.
    pub fn first_tree(&self, repo: &Repo) -> Result<TreeId> {
        let stored = files::read_json::<TreeId>(&self.file(repo, "start"));
        if let Some(tree) = stored.filter(|tree| repo.files(tree).is_ok()) {
            return Ok(tree);
        }
        let began = self.transcript_path.as_deref().and_then(began);
        let then = began.and_then(|time| repo.refs().head_at(time));
        repo.tree_of(&then.unwrap_or(repo.refs().head()?.commit))
    }

    pub fn remember_first_tree(&self, repo: &Repo, tree: &TreeId) -> Result<()> {
        if self.session_id.is_empty() {
            return Ok(());
        }
        files::write_json(&self.file(repo, "start"), tree)
    }
}

/// The time of the transcript's first entry that has one, or else that of the file.
fn began(transcript: &Path) -> Option<SystemTime> {
    const LONGEST_OPENING: u64 = 1 << 20;

    let file = File::open(transcript).ok()?;
    let created = file.metadata().and_then(|it| it.created()).ok();
    let mut lines = BufReader::new(file.take(LONGEST_OPENING))
        .lines()
        .map_while(Result::ok);
    let first = lines.find_map(|line| {
        let entry: Value = serde_json::from_str(&line).ok()?;
        humantime::parse_rfc3339(entry["timestamp"].as_str()?).ok()
    });
    first.or(created)
}
