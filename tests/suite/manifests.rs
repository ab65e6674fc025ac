//! Manifests, goal files and checklists as people write and save them, and `init` and `add`.

use crate::support::*;

const PACKAGE: &str = r#"[workspace]
[package]
name = "auth"
version = "0.1.0"
edition = "2021"
"#;
const HEADER: &str = "[package.metadata.ralph.tasks.t]";

/// The prompt of a dry run, less the line of a panic that has a thread's id.
fn prompt(sandbox: &Sandbox, arguments: &str) -> String {
    let ran = sandbox
        .ralph(&format!("task {arguments} --dry-run"))
        .exits(0);
    let lines = ran.stdout.split_inclusive('\n');
    lines.filter(|line| !line.contains("panicked at")).collect()
}

fn as_windows_saves(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn every_spelling_of_a_task_gives_the_same_prompt() {
    let sandbox = Sandbox::auth();
    let prompt_for = |toml: &str| prompt(sandbox.apply(&[write("Cargo.toml", toml)]), "t");
    let keys = "goal = '''\nOne.\nTwo.'''\ntests = ['expired']\nprotect = ['docs/a.md']\n";
    let plain = format!("{PACKAGE}{HEADER}\n{keys}");
    let expected = prompt_for(&plain);
    assert_contains(&expected, "One.\nTwo.");
    assert_contains(&expected, "docs/a.md");

    let inline = r#"{ goal = "One.\nTwo.", tests = "expired", protect = 'docs\a.md' }"#;
    let with_defaults = r#"[workspace.metadata.ralph]
        tests = 'expired'
        protect = 'docs/a.md'
        tasks.t.goal = "One.\nTwo.""#;
    let spellings = [
        as_windows_saves(&plain),
        format!("{PACKAGE}metadata.ralph.tasks.t = {inline}"),
        format!("{PACKAGE}metadata = {{ ralph = {{ tasks = {{ \"t\" = {inline} }} }} }}"),
        format!("{PACKAGE}{with_defaults}"),
    ];
    for toml in spellings {
        assert_eq!(prompt_for(&toml), expected, "{toml}");
    }
}

#[test]
fn goal_files_and_checklists_read_the_same_however_they_were_saved() {
    let sandbox = Sandbox::auth_with(&[
        manifest(HEADER),
        manifest("goal-file = 'PLAN.md'\nchecklist = 'PLAN.md'\ntests = 'live'"),
    ]);
    let plan = "- [x] naïve\n- [ ] café\n";
    sandbox.apply(&[write("PLAN.md", plan)]);
    let expected = prompt(&sandbox, "t");
    assert_contains(&expected, "1 open item; the next is: café");

    let windows = as_windows_saves(plan);
    for bytes in [
        utf16(&windows, u16::to_le_bytes),
        utf16(&windows, u16::to_be_bytes),
        windows.into_bytes(),
    ] {
        sandbox.apply(&[write("PLAN.md", bytes)]);
        assert_eq!(prompt(&sandbox, "t"), expected);
    }

    let latin1 = b"- [ ] caf\xe9\n".to_vec();
    let without_a_bom = utf16("- [ ] tea\n", u16::to_le_bytes);
    for bytes in [latin1, without_a_bom] {
        sandbox.apply(&[write("PLAN.md", bytes)]);
        sandbox
            .ralph("task t")
            .exits(2)
            .says("PLAN.md")
            .says("save it as UTF-8")
            .snapshot("unknown_encoding");
    }
}

/// Each is a wrong line in a task, with words that the error must have.
const MISTAKES: &[(&str, &str)] = &[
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

#[test]
fn a_mistake_is_named_with_its_line() {
    let sandbox = Sandbox::auth();
    let mut transcript = Transcript::default();
    for (line, text) in MISTAKES {
        let toml = format!("{PACKAGE}{HEADER}\ngoal = 'g'\n{line}\n");
        sandbox.apply(&[write("Cargo.toml", as_windows_saves(&toml))]);
        transcript.note(line);
        sandbox
            .ralph("task t")
            .exits(2)
            .says("Cargo.toml:8")
            .says(text)
            .add_to(&mut transcript);
    }
    transcript.snapshot("mistakes");

    let in_utf16 = utf16(&as_windows_saves(PACKAGE), u16::to_le_bytes);
    sandbox.apply(&[write("Cargo.toml", in_utf16)]);
    let ran = sandbox.ralph("task t").exits(2);
    assert_contains(&ran.stderr.to_lowercase(), "utf-8");
    ran.snapshot("manifest_in_utf16");
    assert_eq!(sandbox.calls(), 0);
}

#[test]
fn each_layer_overrides_the_one_before_and_protect_adds_up() {
    let root = "[workspace.metadata.ralph]
        agent = ['of-workspace']
        protect = ['/ROOT.md']
        max-iterations = 1
        checks = 'false'
        goal = 'Shared.'
        tasks.plain = {}
        [package.metadata.ralph.tasks.t]";
    let member = "[package.metadata.ralph]
        agent = ['of-package']
        protect = ['/OWN.md']
        tasks.t = { goal = 'Own.', agent = ['of-task'] }
        tasks.bare = {}";
    let sandbox = Sandbox::auth_with(&[
        write("Cargo.toml", PACKAGE),
        list_members(&["member"]),
        manifest(root),
        package_manifest("member", member),
        touch("member/src/lib.rs"),
    ]);
    for layer in ["workspace", "package", "task", "variable", "flag"] {
        sandbox.agent_named(&format!("of-{layer}"), &[&[]]);
    }

    sandbox
        .ralph("list")
        .exits(0)
        .snapshot("list_of_a_workspace");
    sandbox
        .ralph("task t")
        .exits(2)
        .says("-p PACKAGE")
        .snapshot("ambiguous_name");
    let of_the_member = prompt(&sandbox, "t -p member");
    for text in ["Own.", "ROOT.md", "member/OWN.md"] {
        assert_contains(&of_the_member, text);
    }
    assert_contains(&prompt(&sandbox, "t -p auth"), "Shared.");

    let cases = [
        ("plain", "", "of-workspace"),
        ("bare", "", "of-package"),
        ("t -p member", "", "of-task"),
        ("t -p member", "of-variable", "of-variable"),
        ("t -p member --agent of-flag", "of-variable", "of-flag"),
    ];
    for (arguments, variable, agent) in cases {
        sandbox
            .with_env("CARGO_RALPH_AGENT", variable)
            .ralph(&format!("task {arguments}"))
            .exits(1)
            .says(&format!("Calling {agent} for iteration 1"))
            .says("max-iterations");
        sandbox.ralph("abort").exits(0);
    }
}

#[test]
fn init_and_add_append_tasks_that_work_and_keep_every_byte() {
    let sandbox = Sandbox::auth();
    let before = as_windows_saves(&format!("# Mine.\n{PACKAGE}"));
    sandbox.apply(&[write("Cargo.toml", &before)]);
    sandbox.tool("codex", &[exit(1)]).tool("bwrap", &[exit(1)]);

    let init = sandbox
        .ralph_json("init")
        .exits(0)
        .snapshot_json("init_json");
    assert_eq!(init.events::<TableAdded>().len(), 2);
    sandbox
        .ralph("init")
        .exits(2)
        .says("has tasks already")
        .snapshot("init_twice");
    sandbox
        .ralph(r#"add second --goal 'Say "no" to C:\old.' --test expired"#)
        .exits(0)
        .snapshot("add");
    sandbox
        .ralph("add second --goal again")
        .exits(2)
        .says("exists already")
        .snapshot("add_twice");

    let after = sandbox.read("Cargo.toml");
    assert!(after.starts_with(&before), "{after}");
    assert_eq!(after.matches('\n').count(), after.matches("\r\n").count());
    assert_contains(&after, r#"agent = "codex""#);
    assert_contains(&after, r#"tests = ["expired_session_is_refused"]"#);
    snapshot("tables_added", &after[before.len()..]);
    let tasks = sandbox.ralph_json("list").events::<ListedTask>();
    assert_eq!(tasks[1].goal, r#"Say "no" to C:\old."#);
    sandbox.apply(&[ralph("task fix-tests"), ralph("merge")]);

    // No test fails any more, so `init` proposes another kind of task.
    sandbox.apply(&[write("Cargo.toml", PACKAGE)]);
    sandbox
        .ralph("init")
        .exits(0)
        .says("cargo ralph task tidy")
        .snapshot("init_when_green");
}
