//! Guesses which files of the repository a command line runs, directly or through other scripts.
//!
//! This is no parser for the shell. It knows the usual ways in which one script starts another.

use std::collections::BTreeSet;

use crate::model::change::Files;
use crate::model::path::RepoPath;
use crate::model::task::{Check, CommandLine};

const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "source", "."];
const INTERPRETERS: [&str; 9] = [
    "python", "node", "perl", "ruby", "pwsh", "deno", "lua", "nu", "pytest",
];
/// Words after which the command itself is still to come.
const PREFIXES: [&str; 16] = [
    "env", "exec", "time", "timeout", "nice", "command", "xargs", "uv", "run", "if", "then",
    "else", "do", "while", "!", "{",
];
/// The programs whose script is named by `-f`.
const TAKE_SCRIPT_BY_FLAG: [&str; 4] = ["make", "just", "awk", "sed"];

pub fn scripts_run_by(check: &Check, files: &dyn Files) -> BTreeSet<RepoPath> {
    let mut search = Search {
        files,
        found: BTreeSet::new(),
    };
    let folders = Folders {
        working: check.folder.clone(),
        of_script: check.folder.clone(),
    };
    match &check.command {
        CommandLine::Shell(text) => search.read_shell_text(text, folders),
        CommandLine::Words(words) => search.read_command(words, &folders),
    }
    search.found
}

/// The check's own text, and that of each script that it runs.
pub fn texts_run_by(check: &Check, files: &dyn Files) -> Vec<String> {
    let scripts = scripts_run_by(check, files);
    let texts = scripts.iter().filter_map(|script| files.text(script));
    texts.chain([check.command.to_string()]).collect()
}

/// Whether the last thing that the check or one of its scripts runs is grep.
pub fn ends_in_grep(check: &Check, files: &dyn Files) -> bool {
    texts_run_by(check, files).iter().any(|text| {
        let mut commands = simple_commands(text).into_iter();
        let last = commands.rfind(|words| !words.is_empty());
        last.is_some_and(|words| words[0] == "grep")
    })
}

/// The folders that a path in a script may be relative to.
#[derive(Clone)]
struct Folders {
    working: RepoPath,
    /// The folder of the script that is being read.
    of_script: RepoPath,
}

/// What the way in which a script is started says about its language.
#[derive(Clone, Copy, PartialEq)]
enum Language {
    /// It holds shell commands, which may start further scripts.
    Shell,
    Unknown,
}

struct Search<'a> {
    files: &'a dyn Files,
    found: BTreeSet<RepoPath>,
}

impl Search<'_> {
    fn read_shell_text(&mut self, text: &str, mut folders: Folders) {
        for words in simple_commands(text) {
            // Within quotes, a command substitution stays part of one word.
            for (_, substituted) in words.iter().filter_map(|word| word.split_once("$(")) {
                self.read_shell_text(substituted, folders.clone());
            }
            match words.as_slice() {
                [cd, target] if cd == "cd" && !target.contains('$') => {
                    folders.working = folders.working.join(target);
                }
                _ => self.read_command(&words, &folders),
            }
        }
    }

    fn read_command(&mut self, words: &[String], folders: &Folders) {
        let prefixes = words.iter().take_while(|word| is_prefix(word)).count();
        let Some((program, arguments)) = words[prefixes..].split_first() else {
            return;
        };
        if program.contains('/') {
            self.add_script(program, folders, Language::Unknown);
        }
        let name = program.rsplit('/').next().unwrap_or(program);
        if SHELLS.contains(&name) {
            self.read_shell_call(arguments, folders);
        } else if is_interpreter(name) {
            if let Some(script) = script_operand(arguments, &["-c", "-e", "-m", "-ne"]) {
                self.add_script(script, folders, Language::Unknown);
            }
        } else if TAKE_SCRIPT_BY_FLAG.contains(&name)
            && let Some(script) = value_of("-f", arguments)
        {
            self.add_script(script, folders, Language::Unknown);
        } else {
            self.add_default_recipes(name, arguments, folders);
        }
    }

    fn read_shell_call(&mut self, arguments: &[String], folders: &Folders) {
        if let Some(text) = inline_shell_text(arguments) {
            self.read_shell_text(text, folders.clone());
        } else if let Some(script) = script_operand(arguments, &["-c", "-m", "-ne"]) {
            self.add_script(script, folders, Language::Shell);
        }
    }

    /// Adds the file that a task runner reads when it is given none.
    fn add_default_recipes(&mut self, program: &str, arguments: &[String], folders: &Folders) {
        let (recipes, language): (&[&str], _) = match program {
            "make" => (&["Makefile", "makefile", "GNUmakefile"], Language::Shell),
            "just" => (&["justfile", "Justfile", ".justfile"], Language::Shell),
            "cargo" if arguments.first().is_some_and(|word| word == "xtask") => {
                (&["xtask/src/main.rs"], Language::Unknown)
            }
            _ => return,
        };
        let mut folders = folders.clone();
        if let Some(folder) = value_of("-C", arguments) {
            folders.working = folders.working.join(folder);
        }
        for recipe in recipes {
            self.add_script(recipe, &folders, language);
        }
    }

    fn add_script(&mut self, word: &str, folders: &Folders, language: Language) {
        for path in possible_paths(word, folders) {
            let Some(text) = self.files.text(&path) else {
                continue;
            };
            let is_new = self.found.insert(path.clone());
            let is_shell =
                language == Language::Shell || path.has_extension("sh") || has_shell_shebang(&text);
            if is_new && is_shell {
                let within = Folders {
                    working: folders.working.clone(),
                    of_script: path.parent(),
                };
                self.read_shell_text(&text, within);
            }
        }
    }
}

/// Whether the word comes before the program: a wrapper, its flags and numbers, or a variable.
fn is_prefix(word: &str) -> bool {
    PREFIXES.contains(&word)
        || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        || word.contains('=')
}

/// The name may end in a version, as `python3.12` does.
fn is_interpreter(name: &str) -> bool {
    INTERPRETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

fn has_shell_shebang(text: &str) -> bool {
    let first_line = text.lines().next().unwrap_or_default();
    first_line.starts_with("#!") && first_line.contains("sh")
}

fn value_of<'a>(flag: &str, arguments: &'a [String]) -> Option<&'a String> {
    let position = arguments.iter().position(|word| word == flag)?;
    arguments.get(position + 1)
}

/// The commands that a shell is given by `-c`, or by a cluster of flags such as `-ec`.
fn inline_shell_text(arguments: &[String]) -> Option<&String> {
    // After a script's name, the flags are the script's.
    if !arguments.first()?.starts_with('-') {
        return None;
    }
    let flag = arguments
        .iter()
        .position(|word| word.starts_with('-') && !word.starts_with("--") && word.ends_with('c'))?;
    arguments.get(flag + 1)
}

/// The script that a shell or an interpreter is given. There is none if one of `inline_flags` gives
/// it its code in another way.
fn script_operand<'a>(arguments: &'a [String], inline_flags: &[&str]) -> Option<&'a String> {
    if arguments
        .iter()
        .any(|word| inline_flags.contains(&word.as_str()))
    {
        return None;
    }
    arguments
        .iter()
        .find(|word| !word.starts_with('-') && *word != "pipefail" && *word != "<")
}

fn possible_paths(word: &str, folders: &Folders) -> Vec<RepoPath> {
    let Some((_, after_variable)) = word.rsplit_once(['$', ')']) else {
        return vec![folders.working.join(word)];
    };
    // In a path such as `$HERE/lib.sh`, the variable most likely holds one of these two folders.
    match after_variable.split_once('/') {
        Some((_, rest)) => vec![folders.of_script.join(rest), folders.working.join(rest)],
        None => Vec::new(),
    }
}

/// The words of each command between the shell's operators.
fn simple_commands(text: &str) -> Vec<Vec<String>> {
    let text = text
        .replace("\\\n", " ")
        .replace("$(dirname \"$0\")", "$0")
        .replace("$(dirname $0)", "$0");
    let mut commands = Vec::new();
    for line in text.lines() {
        // In a makefile, `@` only keeps the command from being printed.
        for command in split_at_operators(line.trim_start_matches(['\t', ' ', '@'])) {
            commands.extend(shlex::split(command));
        }
    }
    commands
}

/// shlex knows quotes but no operators, so we cut at those first.
fn split_at_operators(line: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut open_quote = None;
    for (position, c) in line.char_indices() {
        match (open_quote, c) {
            (None, '"' | '\'') => open_quote = Some(c),
            (None, ';' | '|' | '&' | '(' | ')' | '`') => {
                parts.push(&line[start..position]);
                start = position + 1;
            }
            (Some(quote), _) if quote == c => open_quote = None,
            _ => {}
        }
    }
    parts.push(&line[start..]);
    parts
}
