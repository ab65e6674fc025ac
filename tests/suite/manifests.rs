//! Manifests, goal files and checklists as people write and save them, and the commands that write tasks.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::{BINARY, Ran, Sandbox};

const PACKAGE: &str =
    "[workspace]\n[package]\nname = \"auth\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
const HEADER: &str = "[package.metadata.ralph.tasks.t]";

fn write(sandbox: &Sandbox, path: &str, content: impl AsRef<[u8]>) {
    fs::write(sandbox.project.join(path), content).unwrap();
}

/// The prompt, less the panic message, which has a thread's id.
fn prompt(sandbox: &Sandbox, arguments: &str) -> String {
    let whole = sandbox
        .ralph(&format!("task {arguments} --dry-run"))
        .exits(0)
        .stdout;
    whole
        .split_inclusive('\n')
        .filter(|line| !line.contains("panicked at"))
        .collect()
}

fn as_windows_saves(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn every_spelling_of_a_task_gives_the_same_prompt() {
    let sandbox = Sandbox::of("auth");
    let prompt_for = |toml: String| {
        write(&sandbox, "Cargo.toml", toml);
        prompt(&sandbox, "t")
    };
    let keys = "goal = '''\nOne.\nTwo.'''\ntests = ['expired']\nprotect = ['docs/a.md']\n";
    let inline = r#"{ goal = "One.\nTwo.", tests = "expired", protect = 'docs\a.md' }"#;
    let clean = prompt_for(format!("{PACKAGE}{HEADER}\n{keys}"));
    assert!(
        clean.contains("One.\nTwo.") && clean.contains("docs/a.md"),
        "{clean}"
    );
    let spellings = [
        as_windows_saves(&format!("{PACKAGE}{HEADER}\n{keys}")),
        format!("{PACKAGE}metadata.ralph.tasks.t = {inline}"),
        format!("{PACKAGE}metadata = {{ ralph = {{ tasks = {{ \"t\" = {inline} }} }} }}"),
        format!(
            "{PACKAGE}[workspace.metadata.ralph]\ntests = 'expired'\nprotect = 'docs/a.md'\ntasks.t.goal = \"One.\\nTwo.\""
        ),
    ];
    for toml in spellings {
        assert_eq!(prompt_for(toml.clone()), clean, "{toml}");
    }
}

#[test]
fn goal_files_and_checklists_read_the_same_however_they_were_saved() {
    let sandbox = Sandbox::of("auth");
    sandbox.manifest(&format!(
        "{HEADER}\ngoal-file = 'PLAN.md'\nchecklist = 'PLAN.md'\ntests = 'live'"
    ));
    let plan = "- [x] naïve\n- [ ] café\n";
    write(&sandbox, "PLAN.md", plan);
    let (clean, windows) = (prompt(&sandbox, "t"), as_windows_saves(plan));
    assert!(clean.contains("1 open item; the next is: café"), "{clean}");
    for bytes in [
        utf16(&windows, u16::to_le_bytes),
        utf16(&windows, u16::to_be_bytes),
        windows.into_bytes(),
    ] {
        write(&sandbox, "PLAN.md", bytes);
        assert_eq!(prompt(&sandbox, "t"), clean);
    }
    for unmarked in [
        b"- [ ] caf\xe9\n".to_vec(),
        utf16("- [ ] tea\n", u16::to_le_bytes),
    ] {
        write(&sandbox, "PLAN.md", unmarked);
        sandbox
            .ralph("task t")
            .exits(2)
            .says("PLAN.md")
            .says("save it as UTF-8");
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let sandbox = Sandbox::of("auth");
    let mistakes = [
        ("max_iterations = 3", "did you mean `max-iterations`"),
        ("maxIterations = 3", "did you mean `max-iterations`"),
        ("test = 'a'", "did you mean `tests`"),
        ("clippy = 'true'", "expected a boolean"),
        ("max-iterations = 0", "`max-iterations` has a wrong value"),
        (
            "max-changed-lines = -1",
            "`max-changed-lines` has a wrong value",
        ),
        ("max-time = 30", "such as \"90s\""),
        ("max-cost = '$5'", "US dollars"),
        ("max-cost = nan", "`max-cost` has a wrong value"),
        ("tests = [1]", "expected a string"),
        ("until = 'done'", "fixed-point"),
        ("agent = 'my-agent --fast'", r#"["my-agent","--fast"]"#),
        ("checks = [[]]", "needs a program"),
        ("protect = ''", "cannot be empty"),
        ("[package.metadata.ralph.task.u]", "did you mean `tasks`"),
        (
            "[package.metadata.ralph.my-job]\ngoal = 'g'",
            "metadata.ralph.tasks.my-job]",
        ),
        ("[[package.metadata.ralph.tasks.u]]", "expected a table"),
        (
            "[package.metadata.cargo-ralph]",
            "write `package.metadata.ralph`",
        ),
        ("[metadata.ralph]", "write `package.metadata.ralph`"),
    ];
    for (line, words) in mistakes {
        write(
            &sandbox,
            "Cargo.toml",
            as_windows_saves(&format!("{PACKAGE}{HEADER}\ngoal = 'g'\n{line}\n")),
        );
        sandbox
            .ralph("task t")
            .exits(2)
            .says("Cargo.toml:8")
            .says(words);
    }
    write(
        &sandbox,
        "Cargo.toml",
        utf16(&as_windows_saves(PACKAGE), u16::to_le_bytes),
    );
    let ran = sandbox.ralph("task t").exits(2);
    assert!(ran.stderr.to_lowercase().contains("utf-8"), "{ran:?}");
    assert_eq!(sandbox.calls(), 0);
}

#[test]
fn each_layer_overrides_the_one_before_and_protect_adds_up() {
    let sandbox = Sandbox::of("auth");
    for layer in ["workspace", "package", "task", "variable", "flag"] {
        sandbox.program(&format!("of-{layer}"), "cat >/dev/null");
    }
    let root = "[workspace.metadata.ralph]\nagent = ['of-workspace']\nprotect = ['/ROOT.md']\nmax-iterations = 1\n\
                checks = 'false'\ngoal = 'Shared.'\ntasks.plain = {}\n[package.metadata.ralph.tasks.t]\n";
    write(
        &sandbox,
        "Cargo.toml",
        PACKAGE.replace("[workspace]", "[workspace]\nmembers = ['member']") + root,
    );
    sandbox.sh("mkdir -p member/src; touch member/src/lib.rs");
    let member = "[package]\nname = 'member'\nedition = '2021'\n[package.metadata.ralph]\nagent = ['of-package']\n\
                  protect = ['/OWN.md']\ntasks.t = { goal = 'Own.', agent = ['of-task'] }\ntasks.bare = {}\n";
    write(&sandbox, "member/Cargo.toml", member);
    sandbox.commit("true");

    sandbox.ralph("task t").exits(2).says("-p PACKAGE");
    let own = prompt(&sandbox, "t -p member");
    assert!(
        ["Own.", "ROOT.md", "member/OWN.md"]
            .iter()
            .all(|text| own.contains(text)),
        "{own}"
    );
    assert!(prompt(&sandbox, "t -p auth").contains("Shared."));
    let cases = [
        ("plain", "", "of-workspace"),
        ("bare", "", "of-package"),
        ("t -p member", "", "of-task"),
        ("t -p member", "of-variable", "of-variable"),
        ("t -p member --agent of-flag", "of-variable", "of-flag"),
    ];
    for (arguments, variable, agent) in cases {
        let ran = Ran::of(
            sandbox
                .command(BINARY)
                .arg("task")
                .args(arguments.split(' '))
                .env("CARGO_RALPH_AGENT", variable),
        );
        ran.exits(1)
            .says(&format!("Calling {agent} for iteration 1"))
            .says("max-iterations");
        sandbox.ralph("abort").exits(0);
    }
}

#[test]
fn init_and_add_append_tasks_that_work_and_keep_every_byte() {
    let sandbox = Sandbox::of("auth");
    let before = as_windows_saves(&format!("# Mine.\n{PACKAGE}"));
    write(&sandbox, "Cargo.toml", &before);
    sandbox.program("codex", "exit 1");
    assert_eq!(
        sandbox
            .ralph("init --message-format json")
            .exits(0)
            .events("table-added")
            .len(),
        2
    );
    sandbox.ralph("init").exits(2).says("has tasks already");
    sandbox
        .ralph(r#"add second --goal 'Say "no" to C:\old.' --test expired"#)
        .exits(0);
    sandbox
        .ralph("add second --goal again")
        .exits(2)
        .says("exists already");

    let after = sandbox.read("Cargo.toml");
    assert!(
        after.starts_with(&before) && after.matches('\n').count() == after.matches("\r\n").count(),
        "{after}"
    );
    assert!(
        after.contains(r#"agent = "codex""#)
            && after.contains(r#"tests = ["expired_session_is_refused"]"#)
    );
    assert_eq!(
        sandbox.ralph("list --message-format json").events("task")[1]["goal"],
        r#"Say "no" to C:\old."#
    );
    sandbox.ralph("task fix-tests").exits(0);

    write(&sandbox, "Cargo.toml", PACKAGE);
    sandbox.ralph("init").exits(0).says("cargo ralph task tidy");
}

#[test]
fn the_reference_has_exactly_the_keys_of_the_schema() {
    let schema: Value =
        serde_json::from_str(&Sandbox::of("auth").ralph("schema").exits(0).stdout).unwrap();
    let keys: BTreeSet<_> = schema["$defs"]["Task"]["properties"]
        .as_object()
        .unwrap()
        .keys()
        .map(|key| &**key)
        .collect();
    let rows = include_str!("../../docs/manifest.md")
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split_once('`'));
    assert_eq!(rows.map(|(key, _)| key).collect::<BTreeSet<_>>(), keys);
}
