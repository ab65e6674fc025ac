//! The commits that go on the user's branch. The git program makes them, so that they are signed
//! where the user's own are.

use std::path::Path;

use anyhow::Result;
use git2::Signature;

use super::convert::ObjectId;
use super::repo::Repo;
use super::settings::LOCATION_VARIABLES;
use crate::model::id::{CommitId, TreeId};
use crate::process::Short;
use crate::util::error::decline;

pub fn signs(repo: &Repo) -> bool {
    repo.settings().is_on("commit.gpgsign")
}

/// A commit with the author and the message of `original`, and with this tree and parent.
pub fn copy_commit(
    repo: &Repo,
    original: &CommitId,
    tree: &TreeId,
    parent: &CommitId,
) -> Result<CommitId> {
    let original = repo.git.find_commit(original.oid()?)?;
    let mut args = vec!["commit-tree", tree.as_str(), "-p", parent.as_str()];
    args.extend(signs(repo).then_some("-S"));
    let command = by(repo.git(args), "AUTHOR", &original.author());
    let command = by(command, "COMMITTER", &repo.signature()?);
    let printed = command.input(original.message_bytes()).attended();
    let printed = printed.map_err(not_committed)?;
    Ok(CommitId::new(String::from_utf8(printed)?.trim()))
}

/// Has `git commit` commit what is staged in one of our checkouts, with the user's hooks and
/// settings. Nobody else may have been in that checkout.
pub fn commit_with_hooks(repo: &Repo, checkout: &Path, message: &str) -> Result<CommitId> {
    let hooks = ["rev-parse", "--path-format=absolute", "--git-path", "hooks"];
    let hooks = repo.git(hooks).line()?;
    let describes_the_checkout = |key: &str| {
        ["core.", "extensions.", "index.", "include", "remote."]
            .iter()
            .any(|start| key.starts_with(start))
    };
    let mut settings = Vec::from_iter(repo.settings().all());
    settings.retain(|(key, _)| !describes_the_checkout(key));
    // A repository that only borrows objects must not tidy them up.
    settings.extend([
        ("core.hooksPath", &hooks[..]),
        ("maintenance.auto", "false"),
    ]);

    let mut commit = Short::new("git", ["commit", "--quiet", "--file=-"], checkout)
        .env("GIT_OBJECT_DIRECTORY", repo.git_folder().join("objects"))
        .env("GIT_CONFIG_COUNT", settings.len().to_string());
    for (number, (key, value)) in settings.iter().enumerate() {
        commit = commit.env(&format!("GIT_CONFIG_KEY_{number}"), key);
        commit = commit.env(&format!("GIT_CONFIG_VALUE_{number}"), value);
    }
    let commit = LOCATION_VARIABLES
        .into_iter()
        .fold(commit, Short::env_remove);
    commit.input(message).attended().map_err(not_committed)?;
    let head = git2::Repository::open(checkout)?.refname_to_id("HEAD")?;
    Ok(CommitId::from_oid(head))
}

fn by(command: Short, role: &str, who: &Signature) -> Short {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let (when, minutes) = (who.when(), who.when().offset_minutes().abs());
    let date = format!(
        "@{} {}{:02}{:02}",
        when.seconds(),
        when.sign(),
        minutes / 60,
        minutes % 60
    );
    command
        .env(&format!("GIT_{role}_NAME"), text(who.name_bytes()))
        .env(&format!("GIT_{role}_EMAIL"), text(who.email_bytes()))
        .env(&format!("GIT_{role}_DATE"), date)
}

fn not_committed(error: anyhow::Error) -> anyhow::Error {
    decline(
        format!("could not commit the work, since {error}"),
        "nothing was changed; put that right, and merge again",
    )
}
