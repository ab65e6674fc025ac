//! One call of an agent: the prompt before it, and after it the snapshot and putting git back in order.

use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::{Run, commit_message};
use crate::agent::{self, Reply, Request};
use crate::change::Id;
use crate::event::{self, Call, Ending, Event, Usage};
use crate::git::Repo;
use crate::journal::Address;
use crate::judge::CALL_FOLDER;
use crate::process::guard::call_clock;
use crate::prompt::{self, Briefing};
use crate::reason::Reason;
use crate::state::State;
use crate::task::{Agent, Task};
use crate::verdict::Verdict;
use crate::{files, rules, stop, text};

const LONGEST_NOTES: u64 = 256 * 1024;

pub(super) fn notes_path() -> String {
    format!("{CALL_FOLDER}/notes.md")
}

/// The end of a file of any size.
fn read_end(path: &Path) -> Option<String> {
    let length = path
        .metadata()
        .ok()
        .filter(|metadata| metadata.is_file())?
        .len();
    let (mut file, mut bytes) = (fs::File::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(length.saturating_sub(LONGEST_NOTES)))
        .ok()?;
    file.take(LONGEST_NOTES).read_to_end(&mut bytes).ok()?;
    Some(text::decode(&bytes))
}

/// Completes a briefing with what the run has stored.
pub(super) fn brief(
    repo: &Repo,
    address: &Address,
    state: &State,
    task: &Task,
    briefing: Briefing,
) -> Result<String> {
    let rejected_patch = match state
        .iterations
        .last()
        .filter(|last| last.verdict == Verdict::RolledBack)
    {
        Some(last) => repo.patch(
            &repo.tree_of(&repo.parent_of(&last.commit)?)?,
            &last.tree,
            prompt::PATCH_LIMIT,
        )?,
        None => String::new(),
    };
    let delivered = address.iteration_file(state.iterations.len() + 1, "hints.md");
    let hints = [delivered, address.hints()]
        .iter()
        .filter_map(|file| read_end(file))
        .collect::<String>();
    let notes = read_end(&address.notes()).unwrap_or_default();
    let briefing = Briefing {
        history: &state.iterations,
        rejected_patch: &rejected_patch,
        notes: &notes,
        notes_path: &notes_path(),
        hints: &hints,
        ..briefing
    };
    Ok(prompt::for_agent(task, &briefing))
}

pub(super) fn call_folder(repo: &Repo, task: &Task) -> PathBuf {
    repo.path(&task.workspace).join(CALL_FOLDER)
}

/// Takes the call's folder out of the work tree, and keeps the notes in it.
pub(super) fn clear_call_folder(folder: &Path, address: &Address) -> Result<()> {
    if let Some(notes) =
        read_end(&folder.join("notes.md")).filter(|_| !folder.join("review").exists())
    {
        files::write(&address.notes(), notes)?;
    }
    files::remove(folder)?;
    folder.parent().map(fs::remove_dir);
    Ok(())
}

/// When the last call in this checkout ended, or began if its guard died too.
pub(super) fn call_ended(repo: &Repo) -> SystemTime {
    let clock = call_clock(&repo.children_lock());
    clock
        .metadata()
        .and_then(|metadata| metadata.modified())
        .unwrap_or(SystemTime::UNIX_EPOCH)
}

/// Whether a crash cut an iteration short, and no person has moved HEAD since.
pub(super) fn crashed_in_iteration(repo: &Repo, state: &State) -> bool {
    state.is_unfinished()
        && state.pending.is_some()
        && call_clock(&repo.children_lock()).exists()
        && repo.checked_out_elsewhere(&state.started.branch).is_none()
        && repo
            .last_moved("HEAD")
            .is_none_or(|moved| moved <= call_ended(repo))
}

/// Undoes what the agent of a crashed run did with git, and refuses an operation that a person has under way.
pub(super) fn put_git_in_order(repo: &Repo, address: &Address, state: &State) -> Result<()> {
    if !state.is_unfinished() || state.pending.is_none() {
        return repo.verify_idle();
    }
    put_back_users_branch(repo, address, state, Some(call_ended(repo)))?;
    repo.end_operation()
}

/// Undoes a move of the user's branch, unless the user made it: in another checkout, or after `call_ended`.
fn put_back_users_branch(
    repo: &Repo,
    address: &Address,
    state: &State,
    call_ended: Option<SystemTime>,
) -> Result<()> {
    let Some(pending) = &state.pending else {
        return Ok(());
    };
    let Some((branch, tip)) = state
        .terms()
        .origin
        .branch
        .as_ref()
        .zip(pending.user_tip.as_ref())
    else {
        return Ok(());
    };
    let now = repo.branch(branch);
    let last_moved = repo.last_moved(&format!("refs/heads/{branch}"));
    let moved_later = now.is_some()
        && call_ended.is_some_and(|ended| last_moved.is_none_or(|moved| moved > ended));
    // From a worktree of its own, an agent reaches the user's branch only by switching to it.
    let within_reach = !state.terms().worktree || repo.current_branch().as_ref() == Some(branch);
    if now.as_ref() == Some(tip)
        || moved_later
        || !within_reach
        || repo.checked_out_elsewhere(branch).is_some()
    {
        return Ok(());
    }
    now.iter().try_for_each(|moved| {
        repo.set_reference(
            &address.reference(&format!("moved/{}", pending.iteration)),
            moved,
        )
    })?;
    repo.set_branch(branch, tip)
}

impl Run<'_> {
    pub(super) fn call_agent(&mut self) -> Result<Reply> {
        let (repo, address) = (self.repo(), self.journal.address.clone());
        let iteration = self.state().iterations.len() + 1;
        let agent = self.roster[self.state().invocation.escalations].clone();
        self.deliver_hints(iteration)?;
        let briefing = Briefing {
            remaining: &self.left(),
            hidden: &self.standing.evidence.hidden,
            ..Briefing::default()
        };
        let prompt = brief(&repo, &address, self.state(), &self.judge.task, briefing)?;
        let user_tip = self
            .state()
            .terms()
            .origin
            .branch
            .as_ref()
            .and_then(|branch| repo.branch(branch));
        files::write(&call_clock(&repo.children_lock()), "")?;
        self.emit(Event::IterationStarted {
            iteration,
            agent: agent.to_string(),
            user_tip,
        })?;

        let reply = self.consult(&agent, "agent", &prompt)?;
        let (tree, violations) = self.collect()?;
        let is_cut_short = matches!(reply.call.ending, Ending::UsageLimit | Ending::LoginFailed)
            || crate::process::check_interrupt().is_err();
        if is_cut_short
            && violations.is_empty()
            && tree == repo.tree_of(&self.state().checkpoint)?
        {
            self.emit(Event::CallDropped {
                call: reply.call.clone(),
            })?;
        } else {
            save_attempt(
                &repo,
                &mut self.journal,
                &tree,
                reply.call.clone(),
                violations,
            )?;
        }
        Ok(reply)
    }

    /// Moves the hints to the iteration that hears them, so that one written meanwhile waits for the next.
    fn deliver_hints(&self, iteration: usize) -> Result<()> {
        let (address, delivered) = (
            &self.journal.address,
            self.journal.address.iteration_file(iteration, "hints.md"),
        );
        if address.hints().exists() && !delivered.exists() {
            files::relocate(&address.hints(), &delivered)?;
        }
        Ok(())
    }

    pub(super) fn consult(
        &mut self,
        agent: &Agent,
        role: &'static str,
        prompt: &str,
    ) -> Result<Reply> {
        let (state, address, task) = (self.state(), &self.journal.address, &self.judge.task);
        let (iteration, is_worker) = (state.iterations.len() + 1, role == "agent");
        let folder = call_folder(&self.repo(), task);
        files::write(&folder.join(".gitignore"), "*\n")?;
        if !is_worker {
            files::write(&folder.join("review"), "")?;
        }
        files::write(
            &folder.join("notes.md"),
            read_end(&address.notes())
                .filter(|_| is_worker)
                .unwrap_or_default(),
        )?;
        files::write(&folder.join("prompt.md"), prompt)?;
        files::write(
            &address.iteration_file(
                iteration,
                if is_worker {
                    "prompt.md"
                } else {
                    "review-prompt.md"
                },
            ),
            prompt,
        )?;

        let (limits, spent) = (&task.limits, &state.invocation.spent);
        // Work that is done may still be reviewed after `max-time`.
        let time_left = stop::time_left(state, event::now()).filter(|_| is_worker);
        let request = Request {
            task,
            workspace: &self.judge.rig.workspace,
            role,
            is_first: is_worker && state.invocation.escalations == 0,
            iteration,
            after_rollback: state
                .iterations
                .iter()
                .any(|earlier| earlier.verdict == Verdict::RolledBack),
            prompt,
            folder: &folder,
            log: &address.iteration_file(
                iteration,
                if is_worker { "agent.log" } else { "review.log" },
            ),
            timeout: limits
                .agent_timeout
                .min(time_left.unwrap_or(limits.agent_timeout)),
            allowance: Usage {
                tokens: limits
                    .max_tokens
                    .map(|limit| limit.saturating_sub(spent.tokens)),
                cost: limits.max_cost.map(|limit| limit - spent.cost),
            },
            progress: self.progress,
        };
        self.progress.step(
            if is_worker { "Working" } else { "Reviewing" },
            &agent.to_string(),
        );
        let reply = agent::call(agent, &request)?;
        clear_call_folder(&folder, address)?;
        Ok(reply)
    }

    /// The tree that a call left, whatever it did with git, and the rules that it broke outside that tree.
    pub(super) fn collect(&mut self) -> Result<(Id, Vec<Reason>)> {
        let repo = self.repo();
        put_back_users_branch(&repo, &self.journal.address, self.state(), None)?;
        repo.end_operation()?;
        self.attach(&self.state().checkpoint.clone())?;
        let rig = &mut self.judge.rig;
        rig.snapshot()?;
        let tree = rig.drop_forbidden_byproducts(
            &self.judge.task,
            &repo.tree_of(&self.journal.state.checkpoint)?,
        )?;
        let Some(untracked) = &mut rig.untracked else {
            return Ok((tree, Vec::new()));
        };
        let (violations, restored) =
            untracked.enforce(&mut rig.checkout, &rules::protected(&self.judge.task))?;
        if !restored.is_empty() {
            self.progress.warn(&format!(
                "put back {}, which git does not track and the call changed or removed",
                text::listing(&restored)
            ));
        }
        Ok((tree, violations))
    }
}

/// Commits the attempt before it is judged, so that nothing after this can lose it.
pub(super) fn save_attempt(
    repo: &Repo,
    journal: &mut crate::journal::Journal,
    tree: &Id,
    call: Call,
    violations: Vec<Reason>,
) -> Result<()> {
    let (state, iteration) = (&journal.state, journal.state.iterations.len() + 1);
    let message = commit_message(
        state.name(),
        &format!("iteration {iteration}, not yet judged"),
        "",
        &[("Iteration", iteration.to_string())],
    );
    let commit = repo.commit(tree, &[&state.checkpoint], &message)?;
    repo.set_reference(
        &journal.address.reference(&format!("attempts/{iteration}")),
        &commit,
    )?;
    journal
        .append(Event::AttemptSaved {
            iteration,
            commit,
            call,
            violations,
        })
        .map(drop)
}
