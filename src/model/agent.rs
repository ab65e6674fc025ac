//! The agents that a task can name.

use std::fmt;

use strum::{Display, EnumString, VariantArray};

use crate::util::text;

/// An agent CLI whose flags and output we know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Preset {
    Claude,
    Codex,
    Gemini,
    Opencode,
}

/// No agent has reason to run these. They publish, or change the user's machine.
pub const REFUSED_COMMANDS: [&str; 6] = [
    "cargo install",
    "cargo login",
    "cargo owner",
    "cargo publish",
    "cargo yank",
    "git push",
];

impl Preset {
    /// The names of all presets, for a message.
    pub fn listing() -> String {
        text::listing(Preset::VARIANTS.iter().map(Preset::to_string))
    }

    /// Where a person grants this agent a permission. It completes the sentence "grant it …".
    pub fn where_to_grant(self) -> &'static str {
        match self {
            Preset::Claude => "with `--allowedTools` in `agent-args`",
            Preset::Codex => "with `--add-dir` in `agent-args`",
            Preset::Gemini => "with `--policy` in `agent-args`",
            Preset::Opencode => "in OPENCODE_PERMISSION",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Agent {
    Preset {
        preset: Preset,
        model: Option<String>,
    },
    /// The built-in agent, which applies rustc's and clippy's suggestions.
    Fix,
    /// A program and its arguments.
    Command(Vec<String>),
}

impl Agent {
    pub fn without_arguments(&self) -> Agent {
        match self {
            Agent::Command(words) => Agent::Command(words[..1].into()),
            other => other.clone(),
        }
    }

    /// Reads a name such as `fix`, `claude` or `claude:MODEL`.
    pub fn named(name: &str) -> Option<Agent> {
        if name == "fix" {
            return Some(Agent::Fix);
        }
        let (preset, model) = match name.split_once(':') {
            Some((preset, model)) => (preset, Some(model.to_owned())),
            None => (name, None),
        };
        let preset = preset.parse().ok()?;
        Some(Agent::Preset { preset, model })
    }

    pub fn preset(&self) -> Option<Preset> {
        match self {
            Agent::Preset { preset, .. } => Some(*preset),
            Agent::Fix | Agent::Command(_) => None,
        }
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Agent::Preset {
                preset,
                model: Some(model),
            } => write!(f, "{preset}:{model}"),
            Agent::Preset {
                preset,
                model: None,
            } => write!(f, "{preset}"),
            Agent::Fix => f.write_str("fix"),
            Agent::Command(words) => {
                let without_folders: Vec<&str> = words
                    .iter()
                    .take(3)
                    .filter_map(|word| {
                        word.rsplit('/')
                            .next()
                            .filter(|_| !word.contains(' '))
                            .or(Some(word))
                    })
                    .collect();
                f.write_str(&text::one_line(&without_folders.join(" "), 48))
            }
        }
    }
}

/// What an agent is called for. The name is the value of `RALPH_ROLE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum AgentRole {
    #[strum(serialize = "agent")]
    Worker,
    #[strum(serialize = "reviewer")]
    Reviewer,
}
