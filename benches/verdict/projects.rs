//! The projects that are timed, published or generated, and the edits that are made to them.

use std::fs;
use std::path::{Path, PathBuf};

use crate::tools::{append, copy_folder, run};

/// A project on which verdicts are compared with the peers.
pub struct Subject {
    pub name: &'static str,
    pub version: &'static str,
    /// A good attempt adds a function to this file.
    pub library: &'static str,
    /// A filter for the task's goal test.
    pub goal: &'static str,
    /// A breaking attempt makes `fragile_function` in this file panic.
    pub fragile_file: &'static str,
    fragile_function: &'static str,
}

pub const PUBLISHED: [Subject; 5] = [
    // It has five test binaries and a build script.
    Subject {
        name: "semver",
        version: "1.0.17",
        library: "src/lib.rs",
        goal: "test_tilde",
        fragile_file: "src/eval.rs",
        fragile_function: "matches_tilde",
    },
    // It has many doctests, and tests that read data files.
    Subject {
        name: "roxmltree",
        version: "0.18.1",
        library: "src/lib.rs",
        goal: "lookup_prefix_01",
        fragile_file: "src/lib.rs",
        fragile_function: "lookup_prefix",
    },
    // It has mostly unit tests.
    Subject {
        name: "strsim",
        version: "0.11.0",
        library: "src/lib.rs",
        goal: "osa_distance_works",
        fragile_file: "src/lib.rs",
        fragile_function: "osa_distance",
    },
    // It has mostly doctests.
    Subject {
        name: "arrayvec",
        version: "0.7.2",
        library: "src/lib.rs",
        goal: "test_simple",
        fragile_file: "src/arrayvec.rs",
        fragile_function: "swap_pop",
    },
    // It has one slow test.
    Subject {
        name: "humantime",
        version: "2.1.0",
        library: "src/lib.rs",
        goal: "test_combo",
        fragile_file: "src/duration.rs",
        fragile_function: "parse_duration",
    },
];

/// Its start and its proof are timed. It is put together from the members below.
pub const REAL_WORKSPACE: Subject = Subject {
    name: "toml",
    version: "workspace",
    library: "toml_edit/src/lib.rs",
    goal: "test_insert_leaf_table",
    fragile_file: "toml_edit/src/table.rs",
    fragile_function: "insert",
};

/// One release of the published members of toml-rs/toml.
const REAL_MEMBERS: [(&str, &str); 4] = [
    ("toml", "0.8.19"),
    ("toml_edit", "0.22.22"),
    ("toml_datetime", "0.6.8"),
    ("serde_spanned", "0.6.8"),
];

/// One release of the published members of BurntSushi/ripgrep.
const RIPGREP_MEMBERS: [(&str, &str); 10] = [
    ("ripgrep", "14.1.1"),
    ("globset", "0.4.15"),
    ("grep", "0.3.2"),
    ("grep-cli", "0.1.11"),
    ("grep-matcher", "0.1.7"),
    ("grep-pcre2", "0.1.8"),
    ("grep-printer", "0.2.2"),
    ("grep-regex", "0.1.13"),
    ("grep-searcher", "0.1.14"),
    ("ignore", "0.4.23"),
];

/// Every member depends on the first, so an edit there reaches them all.
pub const WORKSPACE: Subject = Subject {
    name: "workspace",
    version: "of 50",
    library: "m0/src/lib.rs",
    goal: "m0_case_0",
    fragile_file: "m0/src/lib.rs",
    fragile_function: "value",
};

/// No member depends on this one.
pub const LEAF: &str = "m49/src/lib.rs";

/// The task protects a file of this name.
pub const PROTECTED: &str = "PROTECTED";

/// The number in each of these edits makes it differ from the earlier ones, so that no cache helps.
pub fn add_a_function(file: &Path, number: usize) {
    let code = format!("\n#[doc(hidden)]\npub fn added_{number}() -> usize {{ {number} }}\n");
    append(file, &code);
}

pub fn break_a_rule(checkout: &Path, number: usize) {
    append(&checkout.join(PROTECTED), &number.to_string());
}

impl Subject {
    pub fn break_a_test(&self, checkout: &Path, number: usize) {
        let file = checkout.join(self.fragile_file);
        let mut source = fs::read_to_string(&file).unwrap();
        let name = self.fragile_function;
        let plain = source.find(&format!("fn {name}("));
        let generic = source.find(&format!("fn {name}<"));
        let declaration = plain.into_iter().chain(generic).min().unwrap();
        let body = declaration + source[declaration..].find('{').unwrap() + 1;
        source.insert_str(
            body,
            &format!(" if true {{ panic!(\"broken {number}\"); }} "),
        );
        fs::write(file, source).unwrap();
    }
}

/// Makes a repository of a published crate.
pub fn fetch(subject: &Subject, folder: &Path) -> PathBuf {
    let project = download(subject.name, subject.version, folder);
    append(&project.join("Cargo.toml"), "\n[workspace]\n");
    commit(&project)
}

pub fn real_workspace(project: &Path) -> PathBuf {
    workspace_of(&REAL_MEMBERS, project)
}

pub fn ripgrep(project: &Path) -> PathBuf {
    workspace_of(&RIPGREP_MEMBERS, project)
}

fn workspace_of(members: &[(&str, &str)], project: &Path) -> PathBuf {
    let names = Vec::from_iter(members.iter().map(|(name, _)| name));
    let mut manifest = format!("[workspace]\nresolver = '2'\nmembers = {names:?}\n");
    manifest += "[patch.crates-io]\n";
    for (name, version) in members {
        download(name, version, project);
        manifest += &format!("{name} = {{ path = '{name}' }}\n");
    }
    append(&project.join("Cargo.toml"), &manifest);
    commit(project)
}

/// Has cargo download a published crate, and copies it to a folder of its name.
fn download(name: &str, version: &str, parent: &Path) -> PathBuf {
    run(
        tempfile::tempdir().unwrap().path(),
        &format!("cargo info {name}@{version}"),
    );
    let home = std::env::var_os("CARGO_HOME").expect("rustup or the user sets CARGO_HOME");
    let registries = fs::read_dir(Path::new(&home).join("registry/src")).unwrap();
    let mut sources = registries.map(|it| it.unwrap().path().join(format!("{name}-{version}")));

    let copy = parent.join(name);
    fs::create_dir_all(parent).unwrap();
    copy_folder(&sources.find(|it| it.exists()).unwrap(), &copy);
    copy
}

/// Generates 50 members, each with five unit tests and one doctest.
pub fn workspace(project: &Path) -> PathBuf {
    append(
        &project.join("Cargo.toml"),
        "[workspace]\nresolver = '2'\nmembers = ['m*']\n",
    );
    for number in 0..50 {
        let name = format!("m{number}");
        let (tables, body) = match number {
            0 => ("", "n"),
            _ => ("[dependencies]\nm0 = { path = '../m0' }\n", "m0::value(n)"),
        };
        let doctest = format!("/// ```\n/// assert_eq!({name}::value(1), 1);\n/// ```\n");
        let source = doctest + &library(body, &name, 5);
        write_package(&project.join(&name), &name, tables, &source);
    }
    commit(project)
}

/// Generates a small crate with this many other files and this many tests.
pub fn generated(project: &Path, files: usize, tests: usize) -> PathBuf {
    let tables = "[lib]\ndoctest = false\n[workspace]\n";
    write_package(
        project,
        "generated",
        tables,
        &library("n", "generated", tests),
    );
    for number in 0..files {
        let path = format!("data/{}/{number}.txt", number / 100);
        append(&project.join(path), &format!("file {number}\n"));
    }
    commit(project)
}

/// The source of a function `value` with this body, and of this many tests of it.
fn library(body: &str, prefix: &str, tests: usize) -> String {
    let mut source = format!("pub fn value(n: usize) -> usize {{ {body} }}\n");
    for n in 0..tests {
        source += &format!("#[test]\nfn {prefix}_case_{n}() {{ assert_eq!(value({n}), {n}); }}\n");
    }
    source
}

fn write_package(folder: &Path, name: &str, more_tables: &str, source: &str) {
    let package = format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
    append(&folder.join("Cargo.toml"), &(package + more_tables));
    append(&folder.join("src/lib.rs"), source);
}

fn commit(project: &Path) -> PathBuf {
    append(&project.join(".gitignore"), "\n/target\n");
    run(project, "cargo generate-lockfile");
    run(project, "git init");
    run(project, "git config user.name Bench");
    run(project, "git config user.email bench@example.org");
    run(project, "git config commit.gpgsign false");
    run(project, "git config gc.auto 0");
    run(project, "git add --all --force");
    run(project, "git commit -m start");
    project.into()
}
