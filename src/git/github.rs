//! Issues and pull requests, through the user's own `gh`. We hold no token.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::process::{self, Short};
use crate::util::error::refuse;
use crate::util::text;

pub struct Github<'a> {
    folder: &'a Path,
}

pub struct Issue {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
}

impl Github<'_> {
    /// `gh` finds the repository by the remotes of the one in this folder.
    pub fn open(folder: &Path) -> Result<Github<'_>> {
        if process::is_missing("gh") {
            return Err(refuse(
                "`gh` is not installed",
                "install it from https://cli.github.com, and run `gh auth login`",
            ));
        }
        Ok(Github { folder })
    }

    fn gh(&self, args: &[&str]) -> Short {
        Short::new("gh", args, self.folder)
            .env("GH_PROMPT_DISABLED", "1")
            .env_remove("GH_FORCE_TTY")
            .env_remove("CLICOLOR_FORCE")
    }

    /// Null if `gh` prints no JSON.
    fn json(&self, args: &[&str], help: &str) -> Result<Value> {
        let printed = self
            .gh(args)
            .bytes()
            .map_err(|error| refuse(format!("{error:#}"), help))?;
        Ok(serde_json::from_slice(&printed).unwrap_or_default())
    }

    /// The `OWNER/NAME` that a pull request would go to. This refuses without a login.
    pub fn repository(&self) -> Result<String> {
        let found = self.json(
            &["repo", "view", "--json=nameWithOwner,url"],
            "run `gh auth login`, and give the project a remote on GitHub or choose one with `gh repo set-default`",
        )?;
        // Without a host, a stale login to any other one would fail it.
        let host = found["url"].as_str().and_then(|url| url.split('/').nth(2));
        let host = format!("--hostname={}", host.unwrap_or("github.com"));
        self.json(&["auth", "status", &host], "run `gh auth login`")?;
        Ok(string(&found["nameWithOwner"]))
    }

    /// `which` is a number or a URL.
    pub fn issue(&self, which: &str) -> Result<Issue> {
        let help = "see that `gh issue view` shows it";
        let found = self.json(
            &["issue", "view", which, "--json=number,url,title,body"],
            help,
        )?;
        Ok(Issue {
            number: found["number"]
                .as_u64()
                .ok_or_else(|| refuse(format!("`gh` has printed no issue for `{which}`"), help))?,
            url: string(&found["url"]),
            title: string(&found["title"]),
            body: string(&found["body"]),
        })
    }

    /// The URL of the open pull request from `head`, which is `BRANCH` or, in a fork, `OWNER:BRANCH`.
    pub fn open_pull_request(&self, head: &str) -> Option<String> {
        let found = self
            .json(&["pr", "view", head, "--json=url,state"], "")
            .ok()?;
        (found["state"] == "OPEN").then(|| string(&found["url"]))
    }

    /// Returns its URL.
    pub fn create_draft(&self, head: &str, base: &str, title: &str, body: &str) -> Result<String> {
        let (head, base, title) = (
            format!("--head={head}"),
            format!("--base={base}"),
            format!("--title={title}"),
        );
        let printed = self
            .gh(&[
                "pr",
                "create",
                "--draft",
                &head,
                &base,
                &title,
                "--body-file=-",
            ])
            .input(body)
            .line()?;
        Ok(text::one_line(
            printed.lines().last().unwrap_or_default(),
            300,
        ))
    }

    pub fn set_body(&self, url: &str, body: &str) -> Result<()> {
        self.gh(&["pr", "edit", url, "--body-file=-"])
            .input(body)
            .bytes()
            .map(drop)
    }
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}
