//! The projects that are timed: published crates, fetched into a temporary folder, and generated ones.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Published {
    pub name: &'static str,
    version: &'static str,
    pub root: &'static str,
    /// A filter for the task's goal test.
    pub goal: &'static str,
    /// A file, and a function in it that tests need.
    pub fragile: (&'static str, &'static str),
}

const fn published(
    name: &'static str,
    version: &'static str,
    goal: &'static str,
    fragile: (&'static str, &'static str),
) -> Published {
    Published {
        name,
        version,
        root: "src/lib.rs",
        goal,
        fragile,
    }
}

pub const PUBLISHED: [Published; 5] = [
    // Five test binaries and a build script.
    published(
        "semver",
        "1.0.17",
        "test_tilde",
        ("src/eval.rs", "matches_tilde"),
    ),
    // Many doctests, and tests that read data files.
    published(
        "roxmltree",
        "0.18.1",
        "lookup_prefix_01",
        ("src/lib.rs", "lookup_prefix"),
    ),
    // Mostly unit tests.
    published(
        "strsim",
        "0.11.0",
        "osa_distance_works",
        ("src/lib.rs", "osa_distance"),
    ),
    // Mostly doctests.
    published(
        "arrayvec",
        "0.7.2",
        "test_simple",
        ("src/arrayvec.rs", "swap_pop"),
    ),
    // One slow test.
    published(
        "humantime",
        "2.1.0",
        "test_combo",
        ("src/duration.rs", "parse_duration"),
    ),
];

/// Every member depends on the first, so an edit there reaches them all.
pub const WORKSPACE: Published = Published {
    name: "workspace",
    version: "of 50",
    root: "m0/src/lib.rs",
    goal: "m0_case_0",
    fragile: ("m0/src/lib.rs", "value"),
};
pub const LEAF: &str = "m49/src/lib.rs";

impl Published {
    pub fn label(&self) -> String {
        format!("{} {}", self.name, self.version)
    }
}

pub fn run(folder: &Path, line: &str) -> bool {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap());
    // The cargo that runs the benchmark, with no rustup proxy in front, as ours has it.
    if line.starts_with("cargo ") {
        command = Command::new(env!("CARGO"));
    }
    command
        .args(words)
        .current_dir(folder)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command.status().unwrap().success()
}

pub fn append(file: &Path, text: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::File::options()
        .create(true)
        .append(true)
        .open(file)
        .unwrap()
        .write_all(text.as_bytes())
        .unwrap();
}

pub fn with_panic(source: &str, function: &str, number: usize) -> String {
    let declared = ["(", "<"]
        .iter()
        .filter_map(|next| source.find(&format!("fn {function}{next}")))
        .min()
        .unwrap();
    let (head, body) = source.split_at(declared + source[declared..].find('{').unwrap() + 1);
    format!("{head} if true {{ panic!(\"broken {number}\"); }} {body}")
}

fn commit(project: &Path) -> PathBuf {
    append(&project.join(".gitignore"), "\n/target\n");
    let steps = [
        "cargo generate-lockfile",
        "git init",
        "git config user.name Bench",
        "git config user.email bench@example.org",
        "git config commit.gpgsign false",
        "git config gc.auto 0",
        "git add --all --force",
        "git commit -m start",
    ];
    steps.iter().for_each(|step| {
        assert!(
            run(project, step),
            "`{step}` failed in {}",
            project.display()
        )
    });
    project.into()
}

fn copy(from: &Path, to: &Path) {
    assert!(
        Command::new("cp")
            .arg("-R")
            .args([from, to])
            .status()
            .unwrap()
            .success()
    );
}

pub fn twin(project: &Path, suffix: &str) -> PathBuf {
    let twin = project.with_added_extension(suffix);
    copy(project, &twin);
    twin
}

fn package(name: &str) -> String {
    format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n")
}

pub fn fetch(published: &Published, folder: &Path) -> PathBuf {
    let Published { name, version, .. } = published;
    let asker = folder.join(format!("fetch-{name}"));
    append(
        &asker.join("Cargo.toml"),
        &format!(
            "{}[workspace]\n[dependencies]\n{name} = '={version}'\n",
            package("fetch")
        ),
    );
    append(&asker.join("src/lib.rs"), "");
    let metadata = cargo_metadata::MetadataCommand::new()
        .current_dir(asker)
        .exec()
        .unwrap();
    let found = metadata
        .packages
        .iter()
        .find(|package| package.name == *name)
        .unwrap();
    let project = folder.join(name);
    copy(found.manifest_path.parent().unwrap().as_ref(), &project);
    append(&project.join("Cargo.toml"), "\n[workspace]\n");
    commit(&project)
}

fn tests(prefix: &str, count: usize) -> String {
    (0..count)
        .map(|number| format!("#[test]\nfn {prefix}_case_{number}() {{ assert_eq!(value({number}), {number}); }}\n"))
        .collect()
}

/// Each member has five unit tests and one doctest.
pub fn workspace(project: &Path) -> PathBuf {
    append(
        &project.join("Cargo.toml"),
        "[workspace]\nresolver = '2'\nmembers = ['m*']\n",
    );
    for name in (0..50).map(|number| format!("m{number}")) {
        let (needs, body) = if name == "m0" {
            ("", "n")
        } else {
            ("[dependencies]\nm0 = { path = '../m0' }\n", "m0::value(n)")
        };
        append(
            &project.join(&name).join("Cargo.toml"),
            &(package(&name) + needs),
        );
        let code = format!(
            "/// ```\n/// assert_eq!({name}::value(1), 1);\n/// ```\npub fn value(n: usize) -> usize {{ {body} }}\n"
        );
        append(
            &project.join(&name).join("src/lib.rs"),
            &(code + &tests(&name, 5)),
        );
    }
    commit(project)
}

/// A small crate with this many other files and tests.
pub fn generated(project: &Path, files: usize, test_count: usize) -> PathBuf {
    append(
        &project.join("Cargo.toml"),
        &(package("generated") + "[lib]\ndoctest = false\n[workspace]\n"),
    );
    append(
        &project.join("src/lib.rs"),
        &format!(
            "pub fn value(n: usize) -> usize {{ n }}\n{}",
            tests("generated", test_count)
        ),
    );
    (0..files).for_each(|number| {
        append(
            &project.join(format!("data/{}/{number}.txt", number / 100)),
            &format!("file {number}\n"),
        )
    });
    commit(project)
}
