//! Makes the run's own changes on top of the user's branch, or the remote's. No ref and no file changes here.

use anyhow::Result;

use crate::git::{self, Merged, Repo};
use crate::journal::State;
use crate::model::id::{CommitId, TreeId};
use crate::model::path::RepoPath;
use crate::run::commits::{LONGEST_SUBJECT, Message};
use crate::util::text;

pub struct Replay<'a> {
    pub repo: &'a Repo,
    pub state: &'a State,
    /// The run's checkpoint, with a person's commits on its branch.
    pub tip: &'a CommitId,
    /// The tip of the branch that is to get them.
    pub onto: &'a CommitId,
    /// The commit of the run up to which `onto` has its work already, from an earlier push.
    pub pushed: Option<&'a CommitId>,
}

impl Replay<'_> {
    /// What that branch is to hold.
    pub fn result(&self) -> Result<Merged> {
        let graph = self.repo.graph();
        graph.reapply(&self.base()?, self.tip, self.onto)
    }

    /// The tree from which the run's own changes lead to its tip. That is its start, or what was
    /// last pushed. Once a person has merged one of the two branches into the other, it is what they
    /// share, with the user's own work on top.
    fn base(&self) -> Result<TreeId> {
        let (repo, graph, origin) = (self.repo, self.repo.graph(), &self.state.setup().origin);
        if let Some(pushed) = self.pushed
            && !graph.contains(self.tip, self.onto)
        {
            return repo.tree_of(pushed);
        }
        let work = repo.tree_of(&origin.work)?;
        let shared = graph.common_ancestor(self.onto, self.tip);
        let is_from_a_merge =
            |it: &CommitId| self.pushed.is_some() || graph.contains(it, &origin.commit);
        let Some(shared) = shared.filter(is_from_a_merge) else {
            return Ok(work);
        };
        repo.fetch_differences(&shared, self.onto)?;
        repo.fetch_differences(&shared, self.tip)?;
        let tree = repo.tree_of(&shared)?;
        if graph.contains(&shared, &origin.work) {
            return Ok(tree);
        }
        let before_own_work = graph.common_ancestor(&shared, &origin.commit);
        let before_own_work = before_own_work.as_ref().unwrap_or(&origin.commit);
        Ok(graph.reapply(before_own_work, &work, &tree)?.tree)
    }

    /// The files whose changes were uncommitted when the run began, and still are.
    pub fn still_uncommitted(&self) -> Result<Vec<RepoPath>> {
        let (repo, origin) = (self.repo, &self.state.setup().origin);

        let now = repo.files(self.onto)?;
        let mut changes = repo.changes(&origin.commit, &origin.work)?;
        changes.retain(|change| now.entry(&change.path) == change.before);
        Ok(changes.into_iter().map(|change| change.path).collect())
    }

    /// Copies the run's commits, so that they end in `result`, and returns the last. If they do not
    /// apply one by one, they become a single commit with this message.
    pub fn commits(&self, result: &TreeId, message: &str) -> Result<CommitId> {
        let (repo, graph, work) = (
            self.repo,
            self.repo.graph(),
            self.pushed.unwrap_or(&self.state.setup().origin.work),
        );
        if graph.contains(self.onto, work)
            && graph.contains(self.tip, self.onto)
            && !git::signs(repo)
        {
            return Ok(self.tip.clone());
        }
        let mut steps = Vec::new();
        let mut tree = repo.tree_of(self.onto)?;
        for commit in graph.commits_since(&[self.onto, work], self.tip)? {
            let next = graph.pick(&commit, &tree)?;
            if !next.conflicts.is_empty() {
                break;
            }
            if next.tree != tree {
                tree = next.tree;
                steps.push((commit, tree.clone()));
            }
        }
        if tree != *result {
            steps = vec![(
                repo.write_commit(result, &[self.onto], message)?,
                result.clone(),
            )];
        }
        let mut last = self.onto.clone();
        for (original, tree) in steps {
            last = git::copy_commit(repo, &original, &tree, &last)?;
        }
        Ok(last)
    }
}

/// One summary says what the whole run did. Of several none does, so then the goal leads.
pub fn squash_message(state: &State, summaries: &[String]) -> Message {
    const ROOM_FOR_GOAL: usize = 72;
    let goal = text::printable(&text::clip(&state.task().goal, 2_000));
    let mut message = Message::new(state.pipeline(), &text::one_line(&goal, ROOM_FOR_GOAL));
    if let [only] = summaries
        && state.history.kept().count() == 1
        && state.task().earlier.is_empty()
    {
        (message.subject, message.body) = (text::one_line(only, LONGEST_SUBJECT), goal);
        return message;
    }
    let mut body = Vec::from_iter((goal.len() > ROOM_FOR_GOAL).then(|| format!("{goal}\n")));
    body.extend(summaries.iter().map(|summary| format!("- {summary}")));
    message.body = body.join("\n");
    message
}
