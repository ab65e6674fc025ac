//! The command line itself: help, completions, one-off tasks and bad surroundings.

use crate::support::*;

/// The commands that `--help` lists.
pub fn command_names(sandbox: &Sandbox) -> Vec<String> {
    let help = sandbox.ralph("--help").exits(0).stdout;
    let (_, rest) = help.split_once("Every day:\n").unwrap();
    let (list, _) = rest.split_once("Options:").unwrap();
    let mut names = Vec::new();
    for line in list.lines().filter(|it| it.starts_with(" ")) {
        let name = line.split_whitespace().next().unwrap();
        let continues_a_description = line.starts_with("   ");
        if !continues_a_description && name != "help" {
            names.push(name.to_owned());
        }
    }
    assert!(names.contains(&"report".into()), "{help}");
    names
}

#[test]
fn every_command_has_help_with_an_example() {
    let sandbox = Sandbox::empty();
    sandbox.ralph("--help").exits(0).snapshot("help");
    for name in command_names(&sandbox) {
        sandbox
            .ralph(&format!("{name} --help"))
            .exits(0)
            .says("Example")
            .snapshot(&format!("help_{name}"));
    }
}

#[test]
fn a_one_off_task_leaves_the_manifest_alone() {
    let sandbox = Sandbox::auth();
    sandbox
        .ralph("task --goal 'Refuse old sessions.' --test expired")
        .exits(0)
        .snapshot("one_off");
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
    sandbox
        .ralph("log refuse-old-sessions")
        .exits(0)
        .says("complete");
}

/// Does what bash does when Tab is pressed at the end of `$TYPED`, and prints the offers.
const PRESS_TAB: &str = r#"
set +e
source <(cargo-ralph completions bash)
COMP_WORDS=($TYPED)
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
completer=$(complete -p "${COMP_WORDS[0]}" | sed 's/.*-F //; s/ .*//')
$completer "${COMP_WORDS[0]}" "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
echo "${COMPREPLY[@]}"
"#;

#[test]
fn bash_completes_commands_flags_and_task_names() {
    let sandbox = Sandbox::auth();
    let cases = [
        ("cargo ralph bis", "bisect"),
        ("cargo ralph task fix", "fix-auth"),
        ("cargo ralph task fix-auth ti", "tidy"),
        ("cargo ralph show ti", "tidy"),
        ("cargo ralph report fix-auth --format m", "markdown"),
        ("cargo-ralph log fix", "fix-auth"),
    ];
    for (typed, expected) in cases {
        let offered = sandbox.with_env("TYPED", typed).bash(PRESS_TAB).exits(0);
        assert_eq!(offered.stdout.trim_end(), expected, "{typed}");
    }
    for shell in ["zsh", "fish"] {
        let ran = sandbox.ralph_json(&format!("completions {shell}")).exits(0);
        assert_contains(&ran.event::<Completions>().script, "list --names");
    }
    for shell in ["elvish", "powershell"] {
        sandbox
            .ralph(&format!("completions {shell}"))
            .exits(0)
            .says("bisect");
    }
}

#[test]
fn the_schema_is_printed_as_a_document_or_as_a_json_line() {
    let sandbox = Sandbox::empty();
    sandbox.ralph("schema").exits(0).snapshot("schema");
    let line: Schema = sandbox.ralph_json("schema").exits(0).event();
    assert_eq!(line.schema["title"], "metadata.ralph");
}

#[test]
fn bad_surroundings_are_refused_with_a_cause_and_a_remedy() {
    let sandbox = Sandbox::auth();
    let mut transcript = Transcript::default();
    let mut refuses = |sandbox: &Sandbox, commands: &[&str], cause: &str| {
        for command in commands {
            sandbox
                .ralph(command)
                .exits(2)
                .says(cause)
                .says("help: ")
                .add_to(&mut transcript);
        }
    };
    refuses(
        &sandbox,
        &["task fix-atuh", "check fix-atuh"],
        "did you mean `fix-auth`",
    );
    refuses(
        &sandbox,
        &[
            "log nope",
            "status nope",
            "show nope 1",
            "report nope",
            "bisect nope -- true",
        ],
        "no run of `nope`",
    );
    refuses(
        &sandbox,
        &[
            "list --manifest-path nope/Cargo.toml",
            "log --manifest-path nope/Cargo.toml",
        ],
        "no manifest at",
    );
    refuses(&sandbox, &["add 'a b' --goal g"], "cannot be a task's name");
    refuses(&sandbox, &["add new --goal ' '"], "has no goal");
    refuses(
        &sandbox,
        &["list -p nope", "add new --goal g -p nope"],
        "no package of this workspace",
    );

    sandbox.apply(&[remove(".git"), git("init -q")]);
    refuses(&sandbox, &["task fix-auth", "check fix-auth"], "commit");
    sandbox.apply(&[remove(".git")]);
    refuses(&sandbox, &["task fix-auth", "log", "init"], "git");
    refuses(
        &sandbox.at(".."),
        &["task", "list", "init", "log"],
        "no Cargo.toml",
    );
    transcript.snapshot("refusals");
}
