//! A run's folder and its journal: append-only JSON lines, also committed so that they travel with git.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::error::refuse;
use crate::event::{self, Event, FORMAT, Record};
use crate::files;
use crate::git::Repo;
use crate::state::State;

const FILE: &str = "journal.jsonl";
/// `status` holds a lock for a moment to see whether it is free.
const LOCK_PATIENCE: Duration = Duration::from_millis(300);

/// Where one run keeps its things.
#[derive(Clone, Debug)]
pub struct Address {
    pub task: String,
    pub run: String,
    pub folder: PathBuf,
}

impl Address {
    fn of(repo: &Repo, task: &str, run: &str) -> Address {
        Address {
            task: task.into(),
            run: run.into(),
            folder: repo.store().join("runs").join(task).join(run),
        }
    }

    pub fn fresh(repo: &Repo, task: &str) -> Address {
        let time = humantime::format_rfc3339_seconds(std::time::SystemTime::now())
            .to_string()
            .replace(['-', ':', 'Z'], "")
            .replace('T', "-");
        let salt =
            std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), event::now()) as u16;
        Address::of(repo, task, &format!("{time}-{salt:04x}"))
    }

    pub fn reference(&self, name: &str) -> String {
        format!("refs/ralph/{}/{}/{name}", self.task, self.run)
    }

    /// `name` is `prompt.md`, `agent.log`, `review-prompt.md` or `review.log`.
    pub fn iteration_file(&self, iteration: usize, name: &str) -> PathBuf {
        self.folder.join(iteration.to_string()).join(name)
    }

    pub fn notes(&self) -> PathBuf {
        self.folder.join("notes.md")
    }

    pub fn hints(&self) -> PathBuf {
        self.folder.join("hints.md")
    }

    pub fn stop_request(&self) -> PathBuf {
        self.folder.join("stop")
    }

    pub fn saved_index(&self) -> PathBuf {
        self.folder.join("index")
    }

    pub fn is_live(&self) -> bool {
        files::is_locked(&self.folder.join("lock"))
    }

    /// The whole lines of the local journal or of the committed one, whichever has come further.
    fn text(&self, repo: &Repo) -> Result<String> {
        let path = self.folder.join(FILE);
        // Taken for empty, a journal that cannot be read would be overwritten.
        let mut bytes = match path.exists() {
            true => {
                fs::read(&path).with_context(|| format!("could not read {}", path.display()))?
            }
            false => Vec::new(),
        };
        // A crash may have torn the last line.
        bytes.truncate(
            bytes
                .iter()
                .rposition(|byte| *byte == b'\n')
                .map_or(0, |end| end + 1),
        );
        if let Some(commit) = repo.reference(&self.reference("journal")) {
            let blob = repo
                .files(&repo.tree_of(&commit)?)?
                .entry(FILE)
                .map(|entry| entry.id);
            if let Some(blob) = blob.filter(|blob| repo.size(blob) > Some(bytes.len())) {
                bytes = repo.bytes(&blob)?;
            }
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn parse(&self, text: &str) -> Result<Vec<Record>> {
        let record = |(index, line): (usize, &str)| match serde_json::from_str::<Record>(line) {
            Ok(record) if record.format <= FORMAT => Ok(record),
            _ if serde_json::from_str::<serde_json::Value>(line)
                .is_ok_and(|value| value["format"].as_u64() > Some(FORMAT.into())) =>
            {
                Err(refuse(
                    format!(
                        "the run {} of `{}` was written by a newer cargo-ralph",
                        self.run, self.task
                    ),
                    "upgrade with `cargo install cargo-ralph`",
                ))
            }
            _ => bail!(
                "line {} of {} is damaged; delete it to go on",
                index + 1,
                self.folder.join(FILE).display()
            ),
        };
        text.lines().enumerate().map(record).collect()
    }
}

/// A run as its journal tells it.
#[derive(Clone)]
pub struct Stored {
    pub address: Address,
    pub records: Vec<Record>,
    pub state: State,
}

/// The runs of one task or of all, oldest first, wherever they were made.
pub fn runs(repo: &Repo, task: Option<&str>) -> Result<Vec<Stored>> {
    let names = |folder: PathBuf| {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name().to_string_lossy().into_owned())
    };
    let home = repo.store().join("runs");
    let mut known: BTreeSet<_> = names(home.clone())
        .flat_map(|task| names(home.join(&task)).map(move |run| (task.clone(), run)))
        .collect();
    for reference in repo.references("refs/ralph/")? {
        if let ["refs", "ralph", task, run, "journal"] =
            reference.split('/').collect::<Vec<_>>()[..]
        {
            known.insert((task.into(), run.into()));
        }
    }
    let mut found = Vec::new();
    for (name, run) in known
        .iter()
        .filter(|(name, _)| task.is_none_or(|task| task == name))
    {
        let address = Address::of(repo, name, run);
        let records = address.parse(&address.text(repo)?)?;
        found.extend(State::replay(&records).map(|state| Stored {
            address,
            records,
            state,
        }));
    }
    found.sort_by_key(|run| run.state.began);
    Ok(found)
}

/// Removes what a crash or a full disk left of runs that never wrote their first line.
pub fn sweep_false_starts(repo: &Repo, task: &str) -> Result<()> {
    for folder in fs::read_dir(repo.store().join("runs").join(task))
        .into_iter()
        .flatten()
        .flatten()
    {
        let address = Address::of(repo, task, &folder.file_name().to_string_lossy());
        let is_blank =
            fs::read(address.folder.join(FILE)).is_ok_and(|bytes| !bytes.contains(&b'\n'));
        if is_blank && !address.is_live() && repo.reference(&address.reference("journal")).is_none()
        {
            repo.delete_reference(&address.reference("start"))?;
            files::remove(&address.folder)?;
        }
    }
    Ok(())
}

/// The runs that were neither merged nor aborted.
pub fn open_runs(repo: &Repo) -> Result<Vec<Stored>> {
    Ok(runs(repo, None)?
        .into_iter()
        .filter(|run| run.state.closed.is_none())
        .collect())
}

/// Keeps every other run, merge and abort out of this checkout, and waits for the children of a killed one to end.
pub fn lock_checkout(repo: &Repo) -> Result<File> {
    let lock = files::lock(&repo.private().join("run.lock"), LOCK_PATIENCE)?.ok_or_else(busy)?;
    files::lock(&repo.children_lock(), Duration::from_secs(15))?;
    Ok(lock)
}

fn busy() -> anyhow::Error {
    refuse(
        "a run is at work here",
        "see `cargo ralph status`, or end it with `cargo ralph stop`",
    )
}

/// The one writer of a run's journal.
pub struct Journal {
    pub address: Address,
    pub state: State,
    file: File,
    _lock: File,
}

impl Journal {
    pub fn open(repo: &Repo, address: &Address) -> Result<Journal> {
        let lock = files::lock(&address.folder.join("lock"), LOCK_PATIENCE)?.ok_or_else(busy)?;
        let (path, text) = (address.folder.join(FILE), address.text(repo)?);
        if path.metadata().map_or(0, |metadata| metadata.len()) != text.len() as u64 {
            files::write(&path, &text)?;
        }
        let state = State::replay(&address.parse(&text)?).unwrap_or_default();
        Ok(Journal {
            address: address.clone(),
            state,
            file: files::open_lock(&path)?,
            _lock: lock,
        })
    }

    pub fn append(&mut self, event: Event) -> Result<Record> {
        let record = Record::now(&self.address.task, event);
        self.file
            .write_all((serde_json::to_string(&record)? + "\n").as_bytes())
            .context("could not write the journal")?;
        self.state.apply(&record);
        Ok(record)
    }

    /// Commits the journal under the run's refs.
    pub fn publish(&self, repo: &Repo) -> Result<()> {
        let entry = repo.store_file(&fs::read(self.address.folder.join(FILE))?)?;
        let tree = repo.overlay(&repo.empty_tree()?, [(FILE.into(), Some(entry))])?;
        let name = self.address.reference("journal");
        let message = format!("Journal of {} {}", self.address.task, self.address.run);
        repo.set_reference(
            &self.address.reference("checkpoint"),
            &self.state.checkpoint,
        )?;
        repo.set_reference(
            &name,
            &repo.commit(
                &tree,
                &repo.reference(&name).iter().collect::<Vec<_>>(),
                &message,
            )?,
        )
    }
}
