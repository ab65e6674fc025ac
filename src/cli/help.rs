//! The list of commands in `--help`, in groups.

use clap::{Command, CommandFactory};

use super::args::Cli;

const GROUPS: [(&str, &str); 5] = [
    ("Every day", "task status show merge pr"),
    ("Steer a run", "hint approve stop abort"),
    ("Look back", "log report bisect"),
    ("Tasks and gates", "init add remove list check hook"),
    ("Other commands", "demo prune completions schema help"),
];

pub fn command() -> Command {
    let mut built = Cli::command();
    built.build();
    let (heading, literal) = (
        built.get_styles().get_header(),
        built.get_styles().get_literal(),
    );
    let mut list = String::new();
    for (title, names) in GROUPS {
        list += &format!("{heading}{title}:{heading:#}\n");
        for command in names
            .split(' ')
            .filter_map(|name| built.find_subcommand(name))
        {
            let about = command.get_about().cloned().unwrap_or_default();
            list += &format!("  {literal}{:12}{literal:#} {about}\n", command.get_name());
        }
        list.push('\n');
    }
    Cli::command().help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{heading}Options:{heading:#}\n{{options}}{{after-help}}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_a_group() {
        let help = command().render_help().to_string();
        for command in Cli::command().get_subcommands() {
            assert!(
                help.contains(&format!("\n  {} ", command.get_name())),
                "{command}"
            );
        }
    }
}
