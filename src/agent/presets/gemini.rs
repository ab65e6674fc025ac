//! Google's Gemini CLI.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::cli::{Cli, OwnFiles, folder_from};
use super::json::{items, string, tool_call};
use super::transcript::Transcript;
use crate::agent::request::Request;
use crate::model::agent::REFUSED_COMMANDS;
use crate::model::call::Ending;
use crate::process::Command;
use crate::util::files;

pub const CLI: Cli = Cli {
    program: "gemini",
    npm_package: "@google/gemini-cli",
    api_keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    reports_cost: false,
    // 41 is its own code for a missing login. The others are HTTP 401 and 429, modulo 256.
    exit_codes: &[
        (41, Ending::LoginFailed),
        (145, Ending::LoginFailed),
        (173, Ending::UsageLimit),
    ],
    own_files,
    add_flags,
    read_event,
};

const LONGEST_ANSWER: usize = 1 << 20;
const MOST_OPEN_CALLS: usize = 256;

fn home() -> PathBuf {
    folder_from("GEMINI_CLI_HOME", "")
}

fn own_files() -> OwnFiles {
    let folder = home().join(".gemini");
    OwnFiles {
        settings: ["settings.json", "policies"]
            .map(|name| folder.join(name))
            .into(),
        folders: vec![folder],
        ..OwnFiles::default()
    }
}

/// Its rules have the lowest priorities, so that the user's beat them.
fn policy(request: &Request) -> String {
    let rule = |rest: &str| format!("[[rule]]\ntoolName = 'run_shell_command'\n{rest}\n");
    let only = match request.workspace.sandbox() {
        Some(_) => "",
        None => "commandPrefix = ['cargo', 'head', 'tail']",
    };
    rule(&format!(
        "decision = 'allow'\npriority = 0\nallowRedirection = true\n{only}"
    )) + &rule(&format!(
        "decision = 'deny'\npriority = 1\ncommandPrefix = {REFUSED_COMMANDS:?}"
    ))
}

fn add_flags(command: Command, request: &Request) -> Result<Command> {
    // `--policy` takes the place of the user's own policies, so copies of those go along with ours.
    let policies = request.folder.join("gemini-policies");
    files::write(&policies.join("cargo-ralph.toml"), policy(request))?;
    let project = request.workspace.directory();
    for (number, file) in users_policies(&project).iter().enumerate() {
        // The project's settings could name any file, such as one with a key.
        let text = files::read_text(file)?;
        if text.contains("[[rule]]") {
            files::write(&policies.join(format!("{number}.toml")), text)?;
        }
    }
    // The flag splits its value at commas, which an absolute path may hold.
    let relative = policies.strip_prefix(&project).unwrap_or(&policies);
    Ok(command
        .arg("--policy")
        .arg(relative)
        .args(["--output-format", "stream-json"])
        .arg("--skip-trust")
        .args(["--approval-mode", "auto_edit"]))
}

/// The files in the usual folder, and in the places that the setting `policyPaths` names.
fn users_policies(project: &Path) -> Vec<PathBuf> {
    let mut places = vec![home().join(".gemini/policies")];
    for folder in [&home(), project] {
        let text = files::read_text(&folder.join(".gemini/settings.json")).unwrap_or_default();
        let settings: Value = json5::from_str(&text).unwrap_or_default();
        for path in items(&settings["policyPaths"]).iter().map(string) {
            places.push(match path.strip_prefix("~/") {
                Some(rest) => home().join(rest),
                None => project.join(path),
            });
        }
    }
    let inside = Vec::from_iter(places.iter().flat_map(|place| files::children(place)));
    places.extend(inside);
    places.retain(|path| path.is_file() && path.extension().is_some_and(|it| it == "toml"));
    places
}

fn read_event(transcript: &mut Transcript, event: &Value) {
    match string(&event["type"]) {
        // A message comes in pieces.
        "message" if event["role"] == "assistant" && transcript.answer.len() < LONGEST_ANSWER => {
            let piece = string(&event["content"]);
            transcript.answer.push_str(piece);
            transcript.activity.push(piece.into());
        }
        "tool_use" => {
            let call = tool_call(&event["tool_name"], &event["parameters"]);
            if transcript.open_calls.len() < MOST_OPEN_CALLS {
                transcript
                    .open_calls
                    .insert(string(&event["tool_id"]).into(), call.clone());
            }
            transcript.answer.clear();
            transcript.begin_tool_call(call);
        }
        "tool_result" => {
            // Calls run side by side, so a result need not belong to the latest one.
            let call = transcript.open_calls.remove(string(&event["tool_id"]));
            if let "policy_violation" | "tool_not_registered" = string(&event["error"]["type"]) {
                transcript.deny(call.unwrap_or_else(|| transcript.latest_step.clone()));
            }
        }
        "result" => {
            transcript.usage.tokens = event["stats"]["total_tokens"].as_u64();
            if event["status"] == "error" {
                transcript.fail(Ending::Failed, string(&event["error"]["message"]));
            }
        }
        _ => {}
    }
}
