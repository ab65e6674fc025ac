//! Holds a page of the guide to what its commands print.

use std::{env, fs};

use super::snapshot::filtered;
use super::{Sandbox, repository_path};

impl Sandbox {
    /// Runs each line that starts with `$ ` in the page's `console` blocks, and compares what it prints
    /// with the lines below it. With `UPDATE_DOCS=1`, it writes them anew.
    #[track_caller]
    pub fn follow_page(&self, name: &str) {
        let path = repository_path("docs/guide").join(name);
        let page = fs::read_to_string(&path).unwrap();
        let (mut real, mut is_in_block) = (String::new(), false);
        for line in page.lines() {
            is_in_block &= line != "```";
            let command = line.strip_prefix("$ ");
            if !is_in_block || command.is_some() {
                real += &format!("{line}\n");
            }
            if let Some(command) = command {
                let printed = self.bash(&format!("{command} 2>&1")).stdout;
                real += &printed.replace(self.project().to_str().unwrap(), ".");
            }
            is_in_block |= line == "```console";
        }
        if filtered(&real) == filtered(&page) {
            return;
        }
        assert!(
            env::var_os("UPDATE_DOCS").is_some(),
            "{name} is stale: run this test with UPDATE_DOCS=1. It would be:\n{real}"
        );
        fs::write(path, real).unwrap();
    }
}
