//! Frees the checkout in which a run worked, once its files are saved.

use std::path::PathBuf;

use anyhow::Result;

use crate::git::{Head, Repo, UsersCheckout};
use crate::journal::{Edit, Heading, Phase, RunFolder, RunRef};
use crate::model::id::{CommitId, TreeId};
use crate::run::session::Session;
use crate::util::{files, text};

/// Earlier releases saved the user's index here. A run that has no such file needs no migration.
pub fn saved_index(folder: &RunFolder) -> PathBuf {
    folder.path.join("index")
}

/// The user is back on their branch, with the work that they had not committed when the run began, and
/// with their edits since, wherever those do not rest on the run's work.
pub fn to_the_user(
    session: &Session,
    stages: &[Heading],
    there: &Repo,
    checkout: &UsersCheckout,
    saved: &CommitId,
) -> Result<()> {
    let (state, origin) = (session.state(), &session.state().setup().origin);
    let mut back = there.refs().way_back(origin);
    back.branch
        .take_if(|branch| there.refs().checkout_on(branch).is_some());
    there.fetch_differences(&origin.commit, &back.commit)?;
    let merged = there
        .graph()
        .reapply(&origin.commit, &origin.work, &back.commit);
    let mut tree = merged?.tree;

    let mut edits = Vec::new();
    for stage in stages {
        edits.extend_from_slice(&stage.load(there)?.state.edits);
    }
    if matches!(state.phase, Phase::Ready | Phase::Stopped(_)) {
        edits.push(Edit {
            is_reviewers: false,
            before: state.checkpoint.clone(),
            after: saved.clone(),
        });
    }
    let mut left_with_run = Vec::new();
    for edit in edits {
        for change in there.changes(&edit.before, &edit.after)? {
            let now = there.files(&tree)?.entry(&change.path);
            if now == change.before {
                tree = there.objects().edit_tree(&tree, [change.to_edit()])?;
            } else if now != change.after {
                left_with_run.push(change.path);
            }
        }
    }

    let index = (back.commit == origin.commit).then(|| fs_err::read(saved_index(session.folder())));
    go_to(there, checkout, &back, &tree, index.transpose()?)?;
    let mut message = format!("a run now has a checkout of its own, so yours is back on {back}");
    if !left_with_run.is_empty() {
        message += &format!(
            ". Your edits to {} rest on the run's work, and are kept with it: see `git show {}`",
            text::listing(&left_with_run),
            session.folder().ref_name(RunRef::Migrated)
        );
    }
    session.progress.warn(&message);
    Ok(())
}

/// HEAD moves last, since that is what tells the next command that this is done.
fn go_to(
    repo: &Repo,
    checkout: &UsersCheckout,
    head: &Head,
    files: &TreeId,
    index: Option<Vec<u8>>,
) -> Result<()> {
    checkout.replace_files(files)?;
    if let Some(index) = &index {
        files::write(
            repo.git(["rev-parse", "--git-path", "index"])
                .line()?
                .as_ref(),
            index,
        )?;
    }
    // `git gc` may have pruned what the saved index names.
    if index.is_none() || repo.git(["write-tree"]).bytes().is_err() {
        repo.git(["read-tree", "--reset", head.commit.as_str()])
            .bytes()?;
    }
    match &head.branch {
        Some(branch) => repo
            .git(["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")])
            .bytes()?,
        None => repo
            .git(["update-ref", "--no-deref", "HEAD", head.commit.as_str()])
            .bytes()?,
    };
    Ok(())
}

/// What it holds outside git goes to the run's folder, apart from build output.
pub fn remove_worktree(session: &Session, there: &Repo, checkout: &UsersCheckout) -> Result<()> {
    let kept = session.folder().path.join("left-in-worktree");
    for path in checkout
        .outside_git()?
        .iter()
        .filter(|it| it.file_name() != "target")
    {
        files::remove(&path.under(&kept))?;
        files::copy(&there.path(path), &path.under(&kept))?;
    }
    // Without this file, half a worktree cannot pass for a person's edits.
    files::remove(&there.root().join(".git"))?;
    files::remove(there.root())
}
