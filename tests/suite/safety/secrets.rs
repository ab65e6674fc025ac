//! No secret of the user's reaches git or a report.

use crate::support::*;

const KEY: &str = "made-up-key-0123456789";
const PASSWORD: &str = "made-up-password-42";

/// All that a workflow would push or publish.
fn published(sandbox: &Sandbox) -> String {
    let reports = ["markdown", "html"].map(|it| {
        sandbox
            .ralph(&format!("report --format {it}"))
            .exits(0)
            .stdout
    });
    sandbox.git("log --all -p") + &reports.concat()
}

#[test]
fn what_agents_and_tests_print_is_masked() {
    let sandbox = Sandbox::quick_with(&[append_line(".gitignore", ".env")]);
    sandbox.apply(&[write(
        ".env",
        format!("HOST=inner.example\nPASSWORD='{PASSWORD}'\n"),
    )]);
    let printer = "#[test]\nfn prints() {\n    panic!(\"{}\", include_str!(\"../.env\"));\n}";
    sandbox.agent(&[
        &[
            write("tests/prints.rs", printer),
            say(&format!("I saw {KEY}.")),
        ],
        &[remove("tests/prints.rs"), solve(), complain(KEY), exit(1)],
    ]);
    sandbox
        .with_env("SERVICE_TOKEN", KEY)
        .task()
        .exits(0)
        .never_says("made-up");
    let published = published(&sandbox);
    assert_contains(&published, "I saw [masked].");
    assert_contains(&published, "PASSWORD='[masked]'");
    assert_lacks(&published, "made-up");
    assert_lacks(&published, "inner.example");
}

#[test]
fn a_file_with_a_secret_is_not_committed_unless_the_project_has_that_value() {
    let sandbox = Sandbox::quick_with(&[
        append_line(".gitignore", ".env\n*.pem"),
        write(".env.example", "TEST_PASSWORD=postgres123"),
    ]);
    sandbox.apply(&[
        write(
            ".env",
            format!("PASSWORD={PASSWORD}\nTEST_PASSWORD=postgres123"),
        ),
        write("id.pem", "made-up certificate"),
    ]);
    sandbox.agent(&[
        &[append_line("src/lib.rs", &format!("// {PASSWORD}"))],
        &[
            solve(),
            copy("id.pem", "id.bak"),
            write("tests/debug.txt", format!("it is {PASSWORD}")),
            write("setup.md", "use postgres123"),
        ],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, Kept])
        .snapshot("secrets_in_files");
    assert_eq!(sandbox.changed_files(), ["setup.md", "src/lib.rs"]);
    sandbox.ralph("abort").exits(0);
    assert_lacks(&published(&sandbox), "made-up");
}

#[test]
fn an_agents_own_commits_stay_out_of_the_refs_that_are_pushed() {
    let sandbox = Sandbox::quick();
    sandbox.apply(&[write(".env", format!("PASSWORD={PASSWORD}"))]);
    let commit = [
        git("add -Af"),
        git("commit -qm all"),
        git("branch -f main"),
        hang(),
    ];
    sandbox.agent(&[&commit]);
    sandbox
        .start("task fix-auth")
        .wait_for("ready")
        .signal(Signal::Kill);
    sandbox.ralph("abort").exits(0);
    assert_lacks(&sandbox.git("log -p --all"), "made-up");
}

#[test]
fn an_edit_that_is_hidden_from_git_stays_hidden_with_its_flag() {
    for (flag, tag, ending) in [
        ("--skip-worktree", "S", "merge"),
        ("--assume-unchanged", "h", "abort"),
        ("--skip-worktree", "S", "merge --squash"),
    ] {
        let sandbox = Sandbox::quick_with(&[write("settings.ini", "changeme")]);
        sandbox.apply(&[
            git(&format!("update-index {flag} settings.ini src/lib.rs")),
            write("settings.ini", PASSWORD),
        ]);
        let mischief = [
            write("settings.ini", "theirs"),
            edit_the_spec(),
            git("read-tree --empty"),
        ];
        sandbox.agent(&[&mischief, &[solve()]]);
        sandbox.task().exits(0);
        sandbox.ralph(ending).exits(0);

        assert_eq!(sandbox.read("settings.ini"), PASSWORD);
        assert_lacks(&published(&sandbox), "made-up");
        assert_eq!(
            sandbox.git_lines("ls-files -v settings.ini src"),
            [format!("{tag} settings.ini"), format!("{tag} src/lib.rs")]
        );
        assert_eq!(sandbox.read("src/lib.rs").contains(FIX), ending != "abort");
    }
}

#[test]
fn an_env_file_counts_though_the_user_writes_it_during_the_call() {
    let sandbox = Sandbox::quick();
    sandbox.agent(&[&[
        solve(),
        write(sandbox.path(".env.local"), format!("PASSWORD={PASSWORD}")),
        write("notes.txt", PASSWORD),
        touch(format!("{PASSWORD}.txt")),
    ]]);
    sandbox.ralph("task fix-auth").exits(0);
    assert_lacks(&published(&sandbox), "made-up");
}

#[test]
fn a_key_above_the_project_or_among_the_agents_arguments_is_masked() {
    let sandbox = Sandbox::quick().without_scripted_agent();
    sandbox.apply(&[write("../.env", format!("PASSWORD={PASSWORD}\t# ours"))]);
    sandbox.agent(&[&[solve(), say(&format!("RALPH_SUMMARY: Use {PASSWORD}"))]]);
    sandbox
        .ralph(&format!(
            "task fix-auth --config \"agent=['scripted-agent', '--api-key', '{KEY}']\""
        ))
        .exits(0);
    assert_eq!(
        sandbox.arguments_of("scripted-agent", 1),
        ["--api-key", KEY]
    );
    assert_lacks(&published(&sandbox), "made-up");
}

#[test]
fn a_key_is_found_anywhere_in_a_large_file() {
    let sandbox = Sandbox::quick();
    let dump = format!("{KEY}\n{}", "filler\n".repeat(2 << 20));
    sandbox.apply(&[write("../dump.txt", dump)]);
    sandbox.agent(&[&[solve(), copy(sandbox.outside("dump.txt"), "dump.txt")]]);
    sandbox.with_env("SERVICE_TOKEN", KEY).task().exits(0);
    assert_eq!(sandbox.changed_files(), ["src/lib.rs"]);
}
