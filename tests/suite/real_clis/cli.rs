//! A real agent CLI in a sandbox, with an empty home and a dummy key, pointed at the scripted model.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::json;

use super::model::{Model, Turn};
use crate::support::{BINARY, Ran, Sandbox};

pub struct Cli<'a> {
    name: &'static str,
    sandbox: &'a Sandbox,
    pub model: Model,
}

impl<'a> Cli<'a> {
    /// Each start of the CLI plays the next conversation of `script`.
    pub fn new(name: &'static str, sandbox: &'a Sandbox, script: Vec<Vec<Turn>>) -> Cli<'a> {
        // Never one from PATH, which might be signed in.
        let install = env::var_os("AGENT_CLIS")
            .expect("AGENT_CLIS names the install folder; see docs/agents.md");
        let real = Path::new(&install)
            .canonicalize()
            .unwrap()
            .join("node_modules/.bin")
            .join(name);
        assert!(real.exists(), "{} is missing", real.display());
        let count = r#"N=1; while [ -e "$SANDBOX/stream.$N" ]; do N=$((N + 1)); done; : >"$SANDBOX/stream.$N""#;
        let launch = format!(
            "set -o pipefail; '{}' \"$@\" | tee \"$SANDBOX/stream.$N\"",
            real.display()
        );
        sandbox.program(name, &format!("{count}\n{launch}"));
        let outside = sandbox.outside.clone();
        let model = Model::serve(script, move || {
            (1..)
                .take_while(|start| stream(&outside, *start).exists())
                .count()
        });
        configure(sandbox, &model.url);
        Cli {
            name,
            sandbox,
            model,
        }
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = self.sandbox.command(program);
        command.envs(
            ["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"].map(|key| (key, &self.model.url)),
        );
        command.envs(["ANTHROPIC_API_KEY", "GEMINI_API_KEY"].map(|key| (key, "dummy")));
        let stay_offline = [
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "OPENCODE_DISABLE_AUTOUPDATE",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS",
            "OPENCODE_DISABLE_LSP_DOWNLOAD",
            "OPENCODE_DISABLE_MODELS_FETCH",
        ];
        command
            .envs(stay_offline.map(|key| (key, "1")))
            .env("npm_config_offline", "true");
        command
    }

    pub fn task(&self) -> Ran {
        let model = match self.name {
            "claude" => "claude-sonnet-4-5",
            "gemini" => "gemini-2.5-pro",
            "opencode" => "scripted/scripted",
            _ => "scripted",
        };
        let arguments = [
            "task",
            "fix-auth",
            "--message-format",
            "json",
            "--agent",
            self.name,
        ];
        Ran::of(
            self.command(BINARY)
                .args(arguments)
                .env("CARGO_RALPH_MODEL", model),
        )
    }

    /// With RECORD_STREAMS set, keeps what that start of the CLI printed as tests/streams/CLI-CASE.jsonl.
    pub fn record(&self, start: usize, case: &str) {
        if env::var_os("RECORD_STREAMS").is_none() {
            return;
        }
        let text = fs::read_to_string(stream(&self.sandbox.outside, start)).unwrap();
        let text = text.replace(self.sandbox.project.to_str().unwrap(), "/project");
        let text = text.replace(self.sandbox.outside.to_str().unwrap(), "/sandbox");
        // Claude's first line lists the machine's tools and folders.
        let lines: String = text
            .split_inclusive('\n')
            .filter(|line| !line.contains(r#""subtype":"init""#))
            .collect();
        let file = format!(
            "{}/tests/streams/{}-{case}.jsonl",
            env!("CARGO_MANIFEST_DIR"),
            self.name
        );
        fs::write(file, lines).unwrap();
    }
}

fn stream(outside: &Path, start: usize) -> PathBuf {
    outside.join(format!("stream.{start}"))
}

fn configure(sandbox: &Sandbox, url: &str) {
    let codex = format!(
        "model_provider = 'scripted'\n\
         model_providers.scripted = {{ name = 'scripted', base_url = '{url}/v1' }}\n\
         [analytics]\nenabled = false\n[features]\nplugins = false\n"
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
    let files = [
        (".codex/config.toml", codex),
        (".gemini/settings.json", gemini.to_string()),
        (".config/opencode/opencode.json", opencode.to_string()),
        // Codex runs commands in a login shell, which resets PATH.
        (
            ".profile",
            format!("export PATH='{}'", sandbox.sh("echo \"$PATH\"")),
        ),
    ];
    for (path, text) in files {
        let file = sandbox.outside.join("home").join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
}
