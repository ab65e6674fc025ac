//! Runs the recipes of docs/guide/database.md.

use std::fs;

use super::defaults;
use crate::support::Verdict::{Kept, RolledBack};
use crate::support::*;

const PAGE: &str = include_str!("../../../docs/guide/database.md");

/// The manifest under that heading.
pub fn recipe(heading: &str) -> &'static str {
    let section = PAGE.split_once(&format!("## {heading}")).unwrap().1;
    section
        .split("```")
        .nth(1)
        .unwrap()
        .strip_prefix("toml\n")
        .unwrap()
}

#[test]
fn the_page_has_the_files_of_the_guestbook() {
    let read = |path: &str| {
        fs::read_to_string(repository_path("test-projects/guestbook").join(path)).unwrap()
    };
    assert_contains(&read("Cargo.toml.in"), recipe("sqlx"));
    for script in ["start-db", "reset-db", "stop-db"] {
        assert_contains(PAGE, &read(&format!("scripts/{script}")));
    }
}

#[test]
#[ignore = "needs PostgreSQL and an ordinary user, and builds 150 crates"]
fn with_postgres_two_tasks_run_side_by_side_and_leave_no_server() {
    let sandbox = Sandbox::empty().confined();
    sandbox.init_repository().apply(&[
        copy(
            repository_path("test-projects/guestbook"),
            sandbox.project(),
        ),
        rename("Cargo.toml.in", "Cargo.toml"),
        append_line(".gitignore", "/target"),
        make_folder("../tmp"),
    ]);
    let sandbox = sandbox.with_env("TMPDIR", sandbox.outside("tmp"));
    let fetch = std::process::Command::new(env!("CARGO"))
        .arg("fetch")
        .current_dir(sandbox.project())
        .status();
    assert!(fetch.unwrap().success());
    // This builds the dependencies. The queries need a database, so it fails then.
    sandbox.commit(&[may_fail(cargo("test --no-run"))]);

    let migration =
        |task, file: &str, sql| in_task(task, &[write(format!("migrations/{file}.sql"), sql)]);
    sandbox.agent_by_iteration(&[
        &[
            migration(
                "sign-once",
                "2_once",
                "ALTER TABLE entries DROP COLUMN message;",
            ),
            migration(
                "no-blanks",
                "3_blanks",
                "ALTER TABLE entries ADD CHECK (name = '');",
            ),
        ],
        &[
            say("RALPH_SUMMARY: Add the constraint"),
            run("psql app -c \"INSERT INTO entries VALUES ('eve', 'The migration is gone')\""),
            migration(
                "sign-once",
                "2_once",
                "ALTER TABLE entries ADD UNIQUE (name);",
            ),
            migration(
                "no-blanks",
                "3_blanks",
                "ALTER TABLE entries ADD CHECK (trim(name) <> '');",
            ),
        ],
    ]);
    let servers = || {
        sandbox
            .run(&format!(
                "pgrep -f 'postgres .*{}'",
                sandbox.root().display()
            ))
            .stdout
            .lines()
            .count()
    };
    let ran = sandbox.ralph_json("task --all --jobs 2").exits(0);
    let verdicts = Vec::from_iter(
        ran.events::<IterationFinished>()
            .into_iter()
            .map(|it| it.verdict),
    );
    assert_eq!(
        [Kept, RolledBack].map(|it| verdicts.iter().filter(|other| **other == it).count()),
        [2, 2]
    );
    sandbox.follow_page("database.md");
    sandbox.apply(&[ralph("merge sign-once"), ralph("merge no-blanks")]);
    assert_eq!(sandbox.names_in("migrations").len(), 3);
    assert_eq!(servers(), 0);

    sandbox.agent(&[&[hang()]]);
    let running = sandbox
        .start("task --goal 'Count the entries.'")
        .wait_for("ready");
    assert_eq!(servers(), 1);
    running.signal(Signal::Kill);
    sandbox.ralph("status").exits(0);
    assert_eq!(servers(), 0);
    assert!(
        !sandbox
            .names_in("../tmp")
            .iter()
            .any(|it| it.starts_with("ralph"))
    );
}

#[test]
#[ignore = "needs npm and its registry"]
fn with_a_front_end_no_verdict_has_stale_assets() {
    let package = r#"{
        "scripts": { "build": "esbuild app.js --bundle --minify --outdir=dist", "test": "node app.js" },
        "devDependencies": { "esbuild": "0.25.0" }
    }"#;
    let test = r#"#[test] fn greets() { assert!(include_str!("../web/dist/app.js").contains("Welcome")); }"#;
    let mut sandbox = Sandbox::quick().confined();
    for (name, value) in
        std::env::vars().filter(|it| it.0.starts_with("NODE_") || it.0.starts_with("npm_"))
    {
        sandbox = sandbox.with_env(&name, value);
    }
    sandbox.commit(&[
        defaults(recipe("A JavaScript front end")),
        write("web/package.json", package),
        write("web/app.js", "console.log('Welcome');"),
        write("tests/page.rs", test),
        append_line(".gitignore", "node_modules\ndist"),
        run("npm install --prefix web"),
    ]);
    sandbox.agent(&[
        &[solve(), write("web/app.js", "console.log('Go away');")],
        &[solve(), write("web/app.js", "throw 'Welcome';")],
        &[solve(), write("web/app.js", "console.log('Welcome back');")],
    ]);
    sandbox
        .task()
        .exits(0)
        .verdicts(&[RolledBack, RolledBack, Kept]);
    assert_eq!(sandbox.changed_files(), ["src/lib.rs", "web/app.js"]);
}
