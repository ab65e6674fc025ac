//! `completions`: clap's script, with task names looked up as you type.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::Context;
use crate::cli::Cli;
use crate::error::Exit;

const PLACEHOLDER: &str = "RALPH_TASK_NAMES";
const LIST: &str = "cargo-ralph list --names 2>/dev/null";

/// Bash knows one completer for `cargo`, so ours takes `cargo ralph` and hands on the rest.
const BASH_WRAPPER: &str = r#"
complete -r cargo_ralph
complete -F _cargo_ralph -o bashdefault -o default cargo-ralph
if [[ $(complete -p cargo 2>/dev/null) != *_cargo_with_ralph* ]]; then
    complete -p cargo &>/dev/null || _completion_loader cargo &>/dev/null || true
    _cargo_without_ralph=$(complete -p cargo 2>/dev/null | sed -n 's/.* -F \([^ ]*\) .*/\1/p')
fi
_cargo_with_ralph() {
    if [[ ${COMP_WORDS[1]} == ralph && $COMP_CWORD -gt 1 ]]; then
        local COMP_WORDS=(cargo-ralph "${COMP_WORDS[@]:2}") COMP_CWORD=$((COMP_CWORD - 1))
        _cargo_ralph cargo-ralph "$2" "$3"
    elif [[ -n $_cargo_without_ralph ]]; then
        "$_cargo_without_ralph" "$@"
    fi
}
complete -F _cargo_with_ralph -o bashdefault -o default cargo
"#;

pub fn run(context: &Context, shell: Shell) -> Result<Exit> {
    let takes_name = |command: &clap::Command| {
        command
            .get_arguments()
            .any(|arg| arg.get_id() == "name" && arg.is_positional())
    };
    let named: Vec<_> = Cli::command()
        .get_subcommands()
        .filter(|command| takes_name(command))
        .map(|command| command.get_name().to_owned())
        .collect();
    let offer_names = |arg: clap::Arg| {
        if arg.get_id() == "name" && matches!(shell, Shell::Bash | Shell::Zsh) {
            arg.value_parser([PLACEHOLDER])
        } else {
            arg
        }
    };
    let ours = Cli::command().mut_subcommands(|command| command.mut_args(offer_names));
    // zsh's own completion for cargo calls `_cargo-ralph`, and in fish completions add up.
    let (mut command, program) = match shell {
        Shell::Fish => (
            clap::Command::new("cargo")
                .disable_help_flag(true)
                .disable_help_subcommand(true)
                .subcommand(ours.name("ralph")),
            "cargo",
        ),
        // clap spells a hyphen in two ways within one bash script, and then completes nothing after a subcommand.
        Shell::Bash => (ours, "cargo_ralph"),
        _ => (ours, "cargo-ralph"),
    };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, program, &mut script);
    let mut script = String::from_utf8(script)?.replace(PLACEHOLDER, &format!("$({LIST})"));
    match shell {
        Shell::Bash => script += BASH_WRAPPER,
        Shell::Fish => {
            script += &format!(
                "complete -c cargo -n '__fish_seen_subcommand_from ralph; and __fish_seen_subcommand_from {}' -f -a '({LIST})'\n",
                named.join(" ")
            )
        }
        _ => {}
    }
    match context.terminal.json {
        true => context
            .terminal
            .print_json(&serde_json::json!({ "reason": "completions", "script": script })),
        false => context.terminal.print(&script),
    }
    Ok(Exit::Done)
}
