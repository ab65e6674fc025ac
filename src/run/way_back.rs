//! Where the user goes when a run ends.

use anyhow::Result;

use crate::git::{Head, Repo};
use crate::model::event::Origin;
use crate::util::error::refuse;

/// The branch that the user came from, as it stands now, or else their detached HEAD.
pub fn way_back(repo: &Repo, origin: &Origin) -> Result<Head> {
    let Some(branch) = &origin.branch else {
        return Ok(Head {
            branch: None,
            commit: origin.commit.clone(),
        });
    };
    if let Some(other) = repo.worktrees().other_checkout_on(branch) {
        return Err(refuse(
            format!(
                "your branch `{branch}` is checked out in {}",
                other.display()
            ),
            "run this command there, or switch that checkout to another branch",
        ));
    }
    let tip = repo.refs().branch(branch);
    Ok(Head::on(branch, tip.as_ref().unwrap_or(&origin.commit)))
}
