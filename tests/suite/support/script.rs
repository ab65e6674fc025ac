//! Scripted programs: how a test installs one, and how it reads what the program was given.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Sandbox, Step, repository_path};

const AGENT: &str = "scripted-agent";

#[derive(Serialize, Deserialize)]
pub struct Script {
    pub kind: Kind,
    turns: Vec<Vec<Step>>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    /// The program reads a prompt, and its call N plays turn N.
    Agent,
    /// The program reads a prompt, and a call in iteration N plays turn N.
    AgentByIteration,
    /// The program leaves its standard input alone.
    Tool,
}

impl Script {
    pub fn load(root: &Path, name: &str) -> Result<Script> {
        Ok(serde_json::from_slice(&fs::read(script_file(root, name))?)?)
    }

    /// Turns count from 1, and the last one repeats.
    pub fn steps(&self, turn: usize) -> &[Step] {
        match self.turns.get(turn - 1).or(self.turns.last()) {
            Some(steps) => steps,
            None => &[],
        }
    }
}

fn script_file(root: &Path, name: &str) -> PathBuf {
    root.join(format!("scripts/{name}.json"))
}

/// `part` is `arguments` or `prompt`.
pub fn call_file(root: &Path, name: &str, call: usize, part: &str) -> PathBuf {
    root.join(format!("scripts/{name}.{call}.{part}"))
}

/// A scripted program writes here when one of its steps fails.
pub fn errors_file(root: &Path) -> PathBuf {
    root.join("scripts/errors")
}

impl Sandbox {
    /// Scripts the default agent. Call N plays the Nth list of steps, and the last list repeats.
    /// Calls keep counting when the script is replaced.
    pub fn agent(&self, calls: &[&[Step]]) -> &Sandbox {
        self.install(AGENT, Kind::Agent, calls)
    }

    /// Scripts the default agent by iteration, for tests in which a call may be made twice.
    pub fn agent_by_iteration(&self, iterations: &[&[Step]]) -> &Sandbox {
        self.install(AGENT, Kind::AgentByIteration, iterations)
    }

    /// Puts a further agent on PATH, such as a reviewer or a stand-in for a preset's CLI.
    pub fn agent_named(&self, name: &str, calls: &[&[Step]]) -> &Sandbox {
        self.install(name, Kind::Agent, calls)
    }

    /// Puts a program on PATH that plays the same steps each time.
    pub fn tool(&self, name: &str, steps: &[Step]) -> &Sandbox {
        self.install(name, Kind::Tool, &[steps])
    }

    pub fn git_hook(&self, name: &str, steps: &[Step]) -> &Sandbox {
        self.tool(name, steps);
        let hook = self.path(".git/hooks").join(name);
        symlink(self.outside("bin").join(name), hook).unwrap();
        self
    }

    fn install(&self, name: &str, kind: Kind, turns: &[&[Step]]) -> &Sandbox {
        let turns = turns.iter().map(|steps| steps.to_vec()).collect();
        let script = serde_json::to_vec(&Script { kind, turns }).unwrap();
        fs::write(script_file(self.root(), name), script).unwrap();
        let program = self.outside("bin").join(name);
        if !program.exists() {
            symlink(repository_path("tests/suite/support/launcher.sh"), program).unwrap();
        }
        self
    }

    /// How often the default agent was called.
    pub fn calls(&self) -> usize {
        self.calls_of(AGENT)
    }

    pub fn calls_of(&self, name: &str) -> usize {
        (1..)
            .take_while(|call| call_file(self.root(), name, *call, "arguments").exists())
            .count()
    }

    /// What the default agent was told in this call.
    #[track_caller]
    pub fn prompt(&self, call: usize) -> String {
        self.prompt_of(AGENT, call)
    }

    #[track_caller]
    pub fn prompt_of(&self, name: &str, call: usize) -> String {
        self.read(call_file(self.root(), name, call, "prompt"))
    }

    #[track_caller]
    pub fn arguments_of(&self, name: &str, call: usize) -> Vec<String> {
        serde_json::from_str(&self.read(call_file(self.root(), name, call, "arguments"))).unwrap()
    }
}
