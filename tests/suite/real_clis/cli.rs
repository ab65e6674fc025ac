//! A real agent CLI with an empty home and a dummy key, pointed at the scripted model.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use serde_json::json;

use super::model::{Model, Turn};
use crate::support::*;

/// Each of these keeps a CLI from contacting anything but the scripted model.
const STAY_OFFLINE: [(&str, &str); 6] = [
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
    ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
    ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
    ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
    ("npm_config_offline", "true"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Preset {
    Claude,
    Codex,
    Gemini,
    Opencode,
}

impl Preset {
    fn name(self) -> &'static str {
        match self {
            Preset::Claude => "claude",
            Preset::Codex => "codex",
            Preset::Gemini => "gemini",
            Preset::Opencode => "opencode",
        }
    }

    fn model(self) -> &'static str {
        match self {
            Preset::Claude => "claude-sonnet-4-5",
            Preset::Codex => "scripted",
            Preset::Gemini => "gemini-2.5-pro",
            Preset::Opencode => "scripted/scripted",
        }
    }

    /// The program is never taken from PATH, where it might be signed in.
    fn program(self) -> PathBuf {
        let install =
            env::var_os("AGENT_CLIS").expect("AGENT_CLIS is set, as tests/suite/README.md says");
        let install = Path::new(&install).canonicalize().unwrap();
        let program = install.join("node_modules/.bin").join(self.name());
        assert!(program.exists(), "{} is missing", program.display());
        program
    }
}

pub struct Cli {
    preset: Preset,
    /// The test's sandbox, with the variables that point a CLI at the model.
    pub sandbox: Sandbox,
    pub model: Arc<Model>,
}

impl Cli {
    /// Each start of the CLI plays the next conversation of `script`.
    pub fn new(preset: Preset, sandbox: &Sandbox, script: Vec<Vec<Turn>>) -> Cli {
        sandbox.tool(preset.name(), &[run_recorded(&preset.program())]);
        let root = sandbox.root().to_owned();
        let model = Model::serve(script, move || {
            (1..)
                .take_while(|start| stream(&root, *start).exists())
                .count()
        });
        write_settings(sandbox, &model.url);

        let mut sandbox = sandbox
            .confined()
            .with_env("ANTHROPIC_BASE_URL", &model.url)
            .with_env("GOOGLE_GEMINI_BASE_URL", &model.url)
            .with_env("ANTHROPIC_API_KEY", "dummy")
            .with_env("GEMINI_API_KEY", "dummy");
        for (name, value) in STAY_OFFLINE {
            sandbox = sandbox.with_env(name, value);
        }
        Cli {
            preset,
            sandbox,
            model,
        }
    }

    pub fn task(&self) -> Ran {
        let sandbox = self
            .sandbox
            .with_env("CARGO_RALPH_MODEL", self.preset.model());
        sandbox.ralph_json(&format!(
            "task fix-auth --worktree=../checkout --agent {}",
            self.preset.name()
        ))
    }

    /// With RECORD_STREAMS set, keeps what that start printed as tests/streams/CLI-CASE.jsonl.
    pub fn record(&self, start: usize, case: &str) {
        if env::var_os("RECORD_STREAMS").is_none() {
            return;
        }
        let sandbox = &self.sandbox;
        let text = sandbox
            .read(stream(sandbox.root(), start))
            .replace(sandbox.project().to_str().unwrap(), "/project")
            .replace(sandbox.root().to_str().unwrap(), "/sandbox");
        // Claude's first line lists the machine's tools and folders.
        let lines = text.split_inclusive('\n');
        let kept: String = lines
            .filter(|line| !line.contains(r#""subtype":"init""#))
            .collect();
        let file = format!("tests/streams/{}-{case}.jsonl", self.preset.name());
        fs::write(repository_path(&file), kept).unwrap();
    }
}

/// The file in which `run_recorded` keeps the output of that start.
fn stream(root: &Path, start: usize) -> PathBuf {
    root.join(format!("scripts/stream.{start}"))
}

fn write_settings(sandbox: &Sandbox, url: &str) {
    let codex = format!(
        "model_provider = 'scripted'
        model_providers.scripted = {{ name = 'scripted', base_url = '{url}/v1' }}
        analytics.enabled = false
        features.plugins = false"
    );
    let gemini = json!({
        "general": {"enableAutoUpdate": false},
        "privacy": {"usageStatisticsEnabled": false},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    });
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": format!("{url}/v1")},
        "models": {"scripted": {"cost": {"input": 1, "output": 10}}},
    });
    let opencode = json!({"enabled_providers": ["scripted"], "provider": {"scripted": provider}});

    sandbox.at("../home").apply(&[
        write(".codex/config.toml", codex),
        write(".gemini/settings.json", gemini.to_string()),
        write(".config/opencode/opencode.json", opencode.to_string()),
    ]);
}
