//! Compares our verdict with `cargo test --no-fail-fast` on published crates, test by test, and
//! checks that a harmless edit is kept. It downloads and builds them, so it runs only on request:
//!
//!     cargo test --test published_crates -- --ignored --nocapture
//!
//! `CRATES="hex similar"` picks some.
#![cfg(unix)]

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use cargo_metadata::MetadataCommand;
use serde_json::Value;

/// Each project, and why it is here. Several crates together become one workspace.
const PROJECTS: &[(&str, &str)] = &[
    ("libtest-mimic@0.8.1", "libtest-mimic's own tests"),
    ("datatest-stable@0.3.2", "datatest on libtest-mimic"),
    ("pastey@0.1.0", "proc macro"),
    ("seq-macro@0.3.5", "proc macro, trybuild"),
    ("similar@2.7.0", "insta"),
    ("expect-test@1.5.1", "tests that read their own source"),
    ("base64ct@1.6.0", "proptest, no_std"),
    ("bitmaps@3.2.1", "proptest"),
    ("base64@0.22.1", "rstest, criterion"),
    ("hex@0.4.3", "criterion"),
    ("tokio-test@0.4.4", "tokio"),
    ("tokio-retry@0.3.0", "tokio"),
    ("dirs-sys@0.4.1", "-sys"),
    ("lz4-sys@1.11.1+lz4-1.10.0", "-sys"),
    ("errno@0.3.10", "libc"),
    ("scopeguard@1.2.0", "no_std, should_panic"),
    ("cfg-if@1.0.3", "no_std"),
    ("nb@1.1.0", "no_std, only doctests"),
    ("arrayref@0.3.9", "quickcheck"),
    ("static_assertions@1.1.0", "compile_fail doctests"),
    ("matches@0.1.10", "edition 2015"),
    (
        "autocfg@1.4.0",
        "a harness of its own, tests that run rustc",
    ),
    ("version_check@0.9.5", "tests that run rustc"),
    ("glob@0.3.2", "tests that change folder"),
    ("same-file@1.0.6", "temporary files"),
    ("shlex@1.3.0", "plain"),
    ("heck@0.5.0", "tests from macros"),
    ("jobserver@0.1.32", "several harnesses of its own"),
    ("ctrlc@3.4.5", "harnesses of its own, signals"),
    ("fastrand@2.3.0", "many doctests"),
    ("indoc@2.0.5 unindent@0.2.3", "workspace, proc macro"),
    ("fnv@1.0.7 adler2@2.0.0 equivalent@1.0.1", "workspace"),
];

const TASK: &str = "
[workspace.metadata.ralph.tasks.parity]
goal = 'Change nothing that matters.'
agent = ['sh', '-c', 'echo \"// A remark.\" >> \"$LIBRARY\"']
checks = ['false']
max-iterations = 1
";

/// How many tests have each name and status.
type Results = BTreeMap<(String, String), usize>;

#[test]
#[ignore = "downloads and builds many crates"]
fn each_test_fares_as_with_cargo_and_a_harmless_edit_is_kept() {
    let chosen = env::var("CRATES").unwrap_or_default();
    let is_chosen =
        |crates: &str| chosen.is_empty() || chosen.split(' ').any(|it| crates.starts_with(it));
    let mut different = Vec::new();
    for (crates, why) in PROJECTS.iter().filter(|(crates, _)| is_chosen(crates)) {
        let temporary = tempfile::tempdir().unwrap();
        let project = temporary.path().join("project");
        let library = set_up(&project, crates);

        let mut expected = cargos_results(&run(&project, "cargo test --workspace --no-fail-fast"));
        let list = run(&project, "cargo test --workspace --no-fail-fast -- --list");
        let listed = list.lines().filter_map(|it| it.strip_suffix(": test"));
        let listed = BTreeSet::from_iter(listed.map(name_in));
        run(&project, "git checkout -q .");
        let ralph = |command: &str| {
            let mut ralph = command_in(&project, env!("CARGO_BIN_EXE_cargo-ralph"));
            let output = ralph
                .args([command, "--message-format=json"])
                .env("LIBRARY", library.strip_prefix(&project).unwrap());
            let output = output
                .env("XDG_CACHE_HOME", temporary.path())
                .output()
                .unwrap();
            let lines = String::from_utf8(output.stdout).unwrap();
            let events = Vec::from_iter(lines.lines().flat_map(serde_json::from_str::<Value>));
            (events, String::from_utf8_lossy(&output.stderr).into_owned())
        };
        let found = our_results(&ralph("check").0, &project, &listed);
        // Some tests print lines that look like results, and some harnesses list nothing.
        expected.retain(|test, _| listed.contains(&test.0) || found.contains_key(test));
        let (events, said) = ralph("task");
        let is_kept = events.iter().any(|event| event["verdict"] == "kept");

        let runner = if said.contains("from here on") {
            ", left to cargo"
        } else {
            ""
        };
        let count: usize = expected.values().sum();
        println!("{crates} ({why}): {count} tests{runner}");
        if found != expected || !is_kept || count == 0 {
            let only_in = |one: &Results, other: &Results| {
                Vec::from_iter(
                    one.clone()
                        .into_iter()
                        .filter(|(test, count)| other.get(test) != Some(count)),
                )
            };
            println!(
                "  only cargo: {:?}\n  only we: {:?}\n{said}",
                only_in(&expected, &found),
                only_in(&found, &expected)
            );
            different.push(crates);
        }
    }
    assert!(different.is_empty(), "{different:?}");
}

/// Makes a repository of the crates, and returns the first one's library file.
fn set_up(project: &Path, crates: &str) -> PathBuf {
    let crates = Vec::from_iter(crates.split(' ').map(|it| it.split_once('@').unwrap()));
    let mut manifest = String::from("\n[workspace]\n");
    let mut libraries = Vec::new();
    if let [(name, version)] = crates[..] {
        libraries.push(download(name, version, project));
    } else {
        fs::create_dir(project).unwrap();
        manifest += "resolver = '2'\nmembers = ['crate-*']\n";
        for (name, version) in crates {
            libraries.push(download(
                name,
                version,
                &project.join(format!("crate-{name}")),
            ));
        }
    }
    let old = fs::read_to_string(project.join("Cargo.toml")).unwrap_or_default();
    fs::write(project.join("Cargo.toml"), old + &manifest + TASK).unwrap();
    fs::write(project.join(".gitignore"), "/target\n").unwrap();
    for line in [
        "cargo generate-lockfile",
        "git init -q",
        "git add -A",
        "git -c user.name=Test -c user.email=test@example.org commit -qm start",
    ] {
        run(project, line);
    }
    libraries.remove(0)
}

/// Has cargo fetch the crate, copies it to `folder`, and returns its library file there.
fn download(name: &str, version: &str, folder: &Path) -> PathBuf {
    let dependent = tempfile::tempdir().unwrap();
    let version = version.split('+').next().unwrap();
    let manifest = format!(
        "[package]\nname = 'fetch'\n[lib]\npath = 'lib.rs'\n[workspace]\n[dependencies]\n{name} = '={version}'"
    );
    fs::write(dependent.path().join("Cargo.toml"), manifest).unwrap();
    let metadata = MetadataCommand::new()
        .current_dir(dependent.path())
        .exec()
        .unwrap();
    let package = metadata
        .packages
        .iter()
        .find(|it| *it.name == name)
        .unwrap();
    let source = package.manifest_path.parent().unwrap();
    assert!(
        Command::new("cp")
            .arg("-R")
            .arg(source)
            .arg(folder)
            .status()
            .unwrap()
            .success()
    );
    let library = package
        .targets
        .iter()
        .find(|it| it.is_lib() || it.is_proc_macro())
        .unwrap();
    folder.join(library.src_path.strip_prefix(source).unwrap())
}

fn command_in(project: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    command
        .current_dir(project)
        .env_remove("CARGO_TARGET_DIR")
        .env_remove("CARGO_RALPH_AGENT");
    command
        .env("CARGO_PROFILE_DEV_DEBUG", "0")
        .env("RUST_BACKTRACE", "0");
    command
}

/// Returns the standard output, whether or not the command succeeds.
fn run(project: &Path, line: &str) -> String {
    let mut words = line.split(' ');
    let output = command_in(project, words.next().unwrap())
        .args(words)
        .output();
    String::from_utf8_lossy(&output.unwrap().stdout).into_owned()
}

fn cargos_results(stdout: &str) -> Results {
    let mut results = Results::new();
    let mut is_replaying = false;
    for line in stdout.lines() {
        // What a failed test printed may look like results too.
        is_replaying = line == "failures:" || (is_replaying && !line.starts_with("test result: "));
        if let Some((label, word)) = line
            .strip_prefix("test ")
            .and_then(|it| it.split_once(" ... "))
            && !is_replaying
        {
            let status = match word {
                "ok" => "passed",
                _ if word.starts_with("ignored") => "ignored",
                _ => "failed",
            };
            *results.entry((name_in(label), status.into())).or_default() += 1;
        }
    }
    results
}

/// Leaves out a doctest's line, and the mode that libtest adds.
fn name_in(label: &str) -> String {
    let name = label.split("(line ").next().unwrap();
    let name = name.trim_end_matches([' ', '-']);
    name.trim_end_matches(" - should panic").into()
}

fn our_results(events: &[Value], project: &Path, listed: &BTreeSet<String>) -> Results {
    let metadata = MetadataCommand::new()
        .current_dir(project)
        .no_deps()
        .exec()
        .unwrap();
    let targets = Vec::from_iter(metadata.packages.iter().flat_map(|it| &it.targets));
    let mut results = Results::new();
    for test in events
        .iter()
        .filter_map(|it| it["tests"].as_array())
        .flatten()
    {
        let text = |field: &str| test[field].as_str().unwrap().to_owned();
        let name = name_in(&text("test"));
        // A harness of the project's own also counts as a whole, for which cargo prints no line.
        let is_whole_harness =
            targets.iter().any(|it| it.name == name) && text("target").ends_with(&name);
        if !is_whole_harness || listed.contains(&name) || text("status") != "passed" {
            *results.entry((name, text("status"))).or_default() += 1;
        }
    }
    results
}
