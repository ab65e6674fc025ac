//! Finds the runs of a repository. A journal can be large, so this reads only its first and last line.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::Result;

use super::folder::{RunFolder, all_runs_folder};
use super::reader::{self, StoredRun};
use super::stored::Gist;
use crate::git::Repo;
use crate::util::clock::Millis;
use crate::util::files;

/// The line that closes a run is shorter than this.
const LONGEST_CLOSING: u64 = 4_096;

/// What it takes to tell whether a command means this run.
#[derive(Clone)]
pub struct Heading {
    pub folder: RunFolder,
    pub branch: String,
    /// The name of the last stage of its pipeline.
    pub pipeline: String,
    pub began: Millis,
    /// When it was merged or aborted.
    pub closed: Option<Millis>,
}

impl Heading {
    /// `None` if the journal has no line yet. A damaged one is reported only once it is read whole.
    fn read(repo: &Repo, folder: RunFolder) -> Option<Heading> {
        let (mut first, mut end) = (Vec::new(), String::new());
        let length = folder.journal().metadata().map_or(0, |it| it.len());
        if let Some(blob) = reader::published_beyond(repo, &folder, length as usize) {
            end = String::from_utf8_lossy(&repo.objects().read_blob(&blob).ok()?).into();
            first = end.split_inclusive('\n').next()?.into();
        } else {
            let mut journal = BufReader::new(File::open(folder.journal()).ok()?);
            journal.read_until(b'\n', &mut first).ok()?;
            end.extend(files::read_end(&folder.journal(), LONGEST_CLOSING));
        }
        let first: Gist = serde_json::from_slice(first.strip_suffix(b"\n")?).unwrap_or_default();
        let last = end.strip_suffix('\n').and_then(|it| it.lines().next_back());
        let last: Gist = serde_json::from_str(last.unwrap_or_default()).unwrap_or_default();
        let task = &folder.task;
        Some(Heading {
            branch: first.branch.unwrap_or_else(|| format!("ralph/{task}")),
            pipeline: first.terms.map_or(task.into(), |it| it.pipeline),
            began: first.time,
            closed: (last.reason == "run-closed").then_some(last.time),
            folder,
        })
    }

    pub fn name(&self) -> &str {
        &self.folder.task
    }

    /// Whether a user who types this name means this run.
    pub fn answers_to(&self, name: &str) -> bool {
        self.name() == name || self.pipeline == name
    }

    pub fn load(&self, repo: &Repo) -> Result<StoredRun> {
        StoredRun::read(repo, &self.folder)
    }
}

/// The runs of one task or of all tasks, oldest first. Runs fetched from other clones count too.
pub fn runs(repo: &Repo, task: Option<&str>) -> Result<Vec<Heading>> {
    let mut known = BTreeSet::new();
    for task_folder in files::children(&all_runs_folder(repo)) {
        for run_folder in files::children(&task_folder) {
            known.insert((name_of(&task_folder), name_of(&run_folder)));
        }
    }
    for name in repo.refs().list("refs/ralph/*/journal")? {
        if let ["refs", "ralph", task, run_id, "journal"] = Vec::from_iter(name.split('/'))[..] {
            known.insert((task.to_owned(), run_id.to_owned()));
        }
    }
    known.retain(|(name, _)| task.is_none_or(|wanted| wanted == name));
    let folders = known
        .iter()
        .map(|(name, id)| RunFolder::new(repo, name, id));
    let mut found = Vec::from_iter(folders.filter_map(|it| Heading::read(repo, it)));
    found.sort_by_key(|run| run.began);
    Ok(found)
}

/// The runs that were neither merged nor aborted, oldest first.
pub fn open_runs(repo: &Repo) -> Result<Vec<Heading>> {
    let mut all = runs(repo, None)?;
    all.retain(|run| run.closed.is_none());
    Ok(all)
}

pub fn name_of(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}
