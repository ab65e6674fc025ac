//! The goal of a one-off task, from `--goal`, `--goal-file` or `--issue`.

use std::io::Read;
use std::path::Path;

use anyhow::Result;
use pulldown_cmark::{Event, Parser, Tag};
use regex::{Captures, Regex};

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
    let body = without_comments(&issue.body)?;
    Ok(Sentence {
        goal: Some(format!("{}\n\n{body}", issue.title)),
        issue: Some((format!("issue-{}", issue.number), issue.url)),
    })
}

/// The page hides comments outside code, so whoever chose the issue has not read them.
fn without_comments(markdown: &str) -> Result<String> {
    let code = Parser::new(markdown)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))));
    let code = Vec::from_iter(code.map(|(_, range)| range));
    let shown = Regex::new("(?s)<!--.*?-->")?.replace_all(markdown, |found: &Captures| {
        let comment = found.get_match();
        let is_shown = code.iter().any(|it| it.contains(&comment.start()));
        if is_shown { comment.as_str() } else { "" }.to_owned()
    });
    Ok(shown.into())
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
