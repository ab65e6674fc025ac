//! A script that a check runs is protected. A file that a check only looks at is not.

use std::collections::BTreeSet;

use super::{Check, Diff, Rule};
use crate::change::Files;
use crate::paths;
use crate::reason::{Kind, Reason};
use crate::task::{CommandLine, Task};

pub const RULE: Rule = Rule {
    words,
    check: Check::Diff(check),
};

const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "source", "."];
const INTERPRETERS: [&str; 9] = [
    "python", "node", "perl", "ruby", "pwsh", "deno", "lua", "nu", "pytest",
];
/// Words after which the command itself is still to come.
const PREFIXES: [&str; 16] = [
    "env", "exec", "time", "timeout", "nice", "command", "xargs", "uv", "run", "if", "then",
    "else", "do", "while", "!", "{",
];

fn words(task: &Task) -> Vec<String> {
    let has_checks = task
        .stages()
        .any(|stage| !stage.conditions.checks.is_empty());
    has_checks
        .then(|| "Do not edit a script that a check runs.".into())
        .into_iter()
        .collect()
}

fn check(task: &Task, diff: &Diff) -> Vec<Reason> {
    let mut reasons = Vec::new();
    for check in task.stages().flat_map(|stage| &stage.conditions.checks) {
        let mut finder = Finder {
            files: diff.before,
            scripts: BTreeSet::new(),
        };
        match &check.command {
            CommandLine::Shell(script) => finder.shell(script, &check.folder, &check.folder),
            CommandLine::Words(words) => finder.command(words, &check.folder, &check.folder),
        }
        for change in diff
            .changes
            .iter()
            .filter(|change| finder.scripts.contains(&change.path))
        {
            let message = format!(
                "`{}` is run by the check `{}` and was {}; make the check pass as it stands",
                change.path,
                check.command,
                change.verb()
            );
            reasons.push(Reason::new(Kind::Protect, message).at(&change.path));
        }
    }
    reasons
}

struct Finder<'a> {
    files: &'a dyn Files,
    scripts: BTreeSet<String>,
}

impl Finder<'_> {
    /// `folder` is the working directory, and `home` the folder of the script being read.
    fn shell(&mut self, script: &str, folder: &str, home: &str) {
        let mut folder = folder.to_owned();
        for words in commands(script) {
            // Quotes keep a command substitution in one word.
            for (_, inner) in words.iter().filter_map(|word| word.split_once("$(")) {
                self.shell(inner, &folder, home);
            }
            match &words[..] {
                [cd, target] if cd == "cd" && !target.contains('$') => {
                    folder = paths::join(&folder, target)
                }
                _ => self.command(&words, &folder, home),
            }
        }
    }

    fn command(&mut self, words: &[String], folder: &str, home: &str) {
        let is_prefix = |word: &&String| {
            PREFIXES.contains(&word.as_str())
                || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
                || word.contains('=')
        };
        let Some((program, arguments)) =
            words[words.iter().take_while(is_prefix).count()..].split_first()
        else {
            return;
        };
        let after = |flag: &str| arguments.iter().skip_while(|word| *word != flag).nth(1);
        let name = paths::file_name(program);
        if program.contains('/') {
            self.script(program, folder, home, false);
        }
        let is_shell = SHELLS.contains(&name);
        let is_inline_flag = |word: &&String| {
            word.starts_with('-') && !word.starts_with("--") && word.ends_with('c')
        };
        if let Some(inline) = arguments
            .iter()
            .skip_while(|word| !is_inline_flag(word))
            .nth(1)
            .filter(|_| is_shell && arguments[0].starts_with('-'))
        {
            self.shell(inline, folder, home);
        } else if is_shell
            || INTERPRETERS
                .contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
        {
            let inline = arguments.iter().any(|word| {
                word == "-c" || word == "-e" && !is_shell || word == "-m" || word == "-ne"
            });
            let mut operands = arguments.iter().filter(|word| {
                !inline && !word.starts_with('-') && !["pipefail", "<"].contains(&word.as_str())
            });
            operands
                .next()
                .into_iter()
                .for_each(|script| self.script(script, folder, home, is_shell));
        } else if let Some(file) =
            after("-f").filter(|_| ["make", "just", "awk", "sed"].contains(&name))
        {
            self.script(file, folder, home, false);
        } else {
            let recipes: &[&str] = match name {
                "make" => &["Makefile", "makefile", "GNUmakefile"],
                "just" => &["justfile", "Justfile", ".justfile"],
                "cargo" if arguments.first().is_some_and(|word| word == "xtask") => {
                    &["xtask/src/main.rs"]
                }
                _ => &[],
            };
            let folder = paths::join(folder, after("-C").map_or("", String::as_str));
            recipes.iter().for_each(|recipe| {
                self.script(recipe, &folder, home, name == "make" || name == "just")
            });
        }
    }

    fn script(&mut self, word: &str, folder: &str, home: &str, is_shell: bool) {
        // `"$(dirname "$0")/lib.sh"` and the like: try the part after the variable.
        let places = match word.rsplit_once(['$', ')']) {
            Some((_, rest)) => rest.split_once('/').map_or(Vec::new(), |(_, rest)| {
                vec![paths::join(home, rest), paths::join(folder, rest)]
            }),
            None => vec![paths::join(folder, word)],
        };
        for path in places {
            let Some(text) = self
                .files
                .text(&path)
                .filter(|_| self.scripts.insert(path.clone()))
            else {
                continue;
            };
            if is_shell
                || text
                    .lines()
                    .next()
                    .is_some_and(|first| first.starts_with("#!") && first.contains("sh"))
                || path.ends_with(".sh")
            {
                self.shell(&text, folder, paths::parent(&path));
            }
        }
    }
}

/// The words of each simple command. shlex knows quotes and no operators, so those are cut first.
fn commands(script: &str) -> Vec<Vec<String>> {
    let lines = script
        .replace("\\\n", " ")
        .replace("$(dirname \"$0\")", "$0")
        .replace("$(dirname $0)", "$0");
    let mut found = Vec::new();
    for line in lines
        .lines()
        .map(|line| line.trim_start_matches(['\t', ' ', '@']))
    {
        let mut quote = None;
        let parts = line.split(|c| {
            quote = match (quote, c) {
                (None, '"' | '\'') => Some(c),
                (Some(open), _) if open == c => None,
                _ => quote,
            };
            quote.is_none() && ";|&()`".contains(c)
        });
        found.extend(parts.filter_map(shlex::split));
    }
    found
}
