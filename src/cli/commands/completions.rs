//! `cargo ralph completions`. The script is clap's, with task names looked up as the user types.

use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_complete::Shell;

use crate::cli::args::Cli;
use crate::cli::context::Context;
use crate::ui::json::Message;
use crate::util::error::Exit;

/// Clap can offer only fixed values. So it offers this one, which we replace with `LIST_TASKS`.
const PLACEHOLDER: &str = "RALPH_TASK_NAMES";
const LIST_TASKS: &str = "cargo-ralph list --names 2>/dev/null";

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
    let script = match shell {
        // Clap spells a hyphen in two ways within one bash script, and then completes nothing
        // after a subcommand. So the name here has none.
        Shell::Bash => generate(shell, offering_task_names(), "cargo_ralph")? + BASH_WRAPPER,
        // Zsh's own completion for cargo calls `_cargo-ralph`.
        Shell::Zsh => generate(shell, offering_task_names(), "cargo-ralph")?,
        Shell::Fish => for_fish()?,
        _ => generate(shell, Cli::command(), "cargo-ralph")?,
    };
    context
        .terminal
        .result(&script, &Message::Completions { script: &script });
    Ok(Exit::Done)
}

fn generate(shell: Shell, mut command: Command, program: &str) -> Result<String> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, program, &mut script);
    Ok(String::from_utf8(script)?.replace(PLACEHOLDER, &format!("$({LIST_TASKS})")))
}

fn offering_task_names() -> Command {
    Cli::command().mut_subcommands(|command| {
        command.mut_args(|arg| {
            if arg.get_id() == "name" {
                arg.value_parser([PLACEHOLDER])
            } else {
                arg
            }
        })
    })
}

/// In fish, completions add up, so ours can simply be more of those for `cargo`.
fn for_fish() -> Result<String> {
    let ours = Cli::command();
    let taking_a_name: Vec<&str> = ours
        .get_subcommands()
        .filter(|command| command.get_positionals().any(|arg| arg.get_id() == "name"))
        .map(Command::get_name)
        .collect();
    let task_names = format!(
        "complete -c cargo -n '__fish_seen_subcommand_from ralph; and \
         __fish_seen_subcommand_from {}' -f -a '({LIST_TASKS})'\n",
        taking_a_name.join(" ")
    );
    let cargo = Command::new("cargo")
        .disable_help_flag(true)
        .disable_help_subcommand(true)
        .subcommand(ours.name("ralph"));
    Ok(generate(Shell::Fish, cargo, "cargo")? + &task_names)
}
