//! The goal of a one-off task, from `--goal`, `--goal-file` or `--issue`.

use std::io::Read;
use std::path::Path;

use anyhow::Result;
use regex::Regex;

use crate::cli::args::TaskArgs;
use crate::git::{Github, Repo};
use crate::util::error::refuse;
use crate::util::text;

/// More than any goal may have, so that a longer one is refused as such.
const MOST_BYTES_READ: u64 = 256 << 10;

#[derive(Default)]
pub struct Sentence {
    pub goal: Option<String>,
    /// The task's name and the issue's URL.
    pub issue: Option<(String, String)>,
}

pub fn read(repo: &Repo, args: &TaskArgs) -> Result<Sentence> {
    let Some(which) = &args.issue else {
        let from_file = args.goal_file.as_deref().map(read_file).transpose()?;
        return Ok(Sentence {
            goal: from_file.or(args.goal.clone()),
            issue: None,
        });
    };
    let issue = Github::open(repo.root())?.issue(which)?;
    // The page hides comments, so whoever chose the issue has not read them.
    let body = Regex::new("(?s)<!--.*?-->")?.replace_all(&issue.body, "");
    Ok(Sentence {
        goal: Some(format!("{}\n\n{body}", issue.title)),
        issue: Some((format!("issue-{}", issue.number), issue.url)),
    })
}

fn read_file(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = match path == "-" {
        true => std::io::stdin()
            .take(MOST_BYTES_READ)
            .read_to_end(&mut bytes),
        false => {
            fs_err::File::open(path).and_then(|it| it.take(MOST_BYTES_READ).read_to_end(&mut bytes))
        }
    };
    read.map_err(|error| {
        refuse(
            format!("the goal cannot be read: {error}"),
            "give `--goal-file` a text file, or `-` for standard input",
        )
    })?;
    Ok(text::decode(&bytes).replace("\r\n", "\n"))
}
