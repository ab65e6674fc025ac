//! A copy of a test project in a repository of its own, with a scripted agent and an empty home.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::sync::LazyLock;
use std::{env, fs, thread};

use tempfile::TempDir;

use super::place::Place;
use super::script::errors_file;
use super::{Ran, Step, append_line, cargo, copy, git, link, make_folder, rename, solve, words};

const BINARY: &str = env!("CARGO_BIN_EXE_cargo-ralph");
const AGENT_CLIS: [&str; 4] = ["claude", "codex", "gemini", "opencode"];

/// A path in cargo-ralph's own repository.
pub fn repository_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The temporary folder holds the project, `home`, `scripts`, and `bin`, which leads PATH.
/// Programs find it in the variable `SANDBOX`. Relative paths start at the project.
#[derive(Clone)]
pub struct Sandbox {
    place: Place,
    _root: Rc<Root>,
}

struct Root(TempDir);

impl Drop for Root {
    fn drop(&mut self) {
        let Ok(error) = fs::read_to_string(errors_file(self.0.path())) else {
            return;
        };
        eprintln!("{error}");
        assert!(thread::panicking(), "a step of a scripted program failed");
    }
}

impl Sandbox {
    /// A sandbox whose project folder is empty. Its agent solves the task `fix-auth`.
    pub fn empty() -> Sandbox {
        let temporary = TempDir::with_prefix("ralph-test-").unwrap();
        let root = temporary.path().canonicalize().unwrap();
        let sandbox = Sandbox {
            place: Place {
                // The space and the accent catch careless quoting.
                folder: root.join("my projé"),
                variables: variables(&root),
                root,
                arguments: Vec::new(),
                call: 0,
            },
            _root: Rc::new(Root(temporary)),
        };
        fs::create_dir(sandbox.project()).unwrap();
        sandbox.apply(&[
            make_folder("../home"),
            make_folder("../scripts"),
            make_folder("../bin"),
            link("../bin/cargo-ralph", BINARY),
        ]);
        sandbox.agent(&[&[solve()]]);
        sandbox
    }

    /// Copies test-projects/NAME, makes these changes, and commits the result on `main`.
    #[track_caller]
    pub fn of(name: &str, changes: &[Step]) -> Sandbox {
        let sandbox = Sandbox::empty();
        sandbox.init_repository().apply(&[
            copy(
                repository_path("test-projects").join(name),
                sandbox.project(),
            ),
            // Cargo would leave a folder that has a Cargo.toml out of our package.
            rename("Cargo.toml.in", "Cargo.toml"),
            append_line(".gitignore", "/target"),
        ]);
        sandbox.commit(changes);
        sandbox
    }

    pub fn init_repository(&self) -> &Sandbox {
        let identity = "[user]\nname = Test\nemail = test@example.org";
        self.apply(&[git("init -qb main"), append_line(".git/config", identity)])
    }

    /// The same sandbox, seen from another folder such as a clone.
    pub fn at(&self, folder: impl AsRef<Path>) -> Sandbox {
        let mut other = self.clone();
        other.place.folder = self.path(folder);
        other
    }

    /// The same sandbox, with a further variable for the programs that it starts.
    pub fn with_env(&self, name: &str, value: impl AsRef<OsStr>) -> Sandbox {
        let mut other = self.clone();
        other
            .place
            .variables
            .insert(name.into(), value.as_ref().into());
        other
    }

    /// The same sandbox, in which the manifest and PATH decide who the agent is.
    pub fn without_scripted_agent(&self) -> Sandbox {
        let mut other = self.clone();
        other
            .place
            .variables
            .remove(OsStr::new("CARGO_RALPH_AGENT"));
        other
    }

    /// The same sandbox, in which runs are confined unless the task says otherwise.
    pub fn confined(&self) -> Sandbox {
        self.with_env("CARGO_RALPH_SANDBOX", "true")
    }

    pub fn env(&self, name: &str) -> &OsStr {
        &self.place.variables[OsStr::new(name)]
    }

    pub fn root(&self) -> &Path {
        &self.place.root
    }

    pub fn project(&self) -> &Path {
        &self.place.folder
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.project().join(path)
    }

    /// An absolute path beside the project, which an agent can reach from its checkout too.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).exists()
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path(path);
        match fs::read_to_string(&path) {
            Ok(text) => text,
            Err(error) => panic!("{}: {error}", path.display()),
        }
    }

    #[track_caller]
    pub fn lines(&self, path: impl AsRef<Path>) -> Vec<String> {
        self.read(path).lines().map(String::from).collect()
    }

    /// The names in a folder, sorted.
    #[track_caller]
    pub fn names_in(&self, folder: impl AsRef<Path>) -> Vec<String> {
        let mut names = Vec::new();
        for entry in fs::read_dir(self.path(folder)).unwrap() {
            names.push(entry.unwrap().file_name().to_string_lossy().into_owned());
        }
        names.sort();
        names
    }

    /// Performs steps as the user would, and commits nothing.
    #[track_caller]
    pub fn apply(&self, steps: &[Step]) -> &Sandbox {
        self.place.perform(steps).unwrap();
        self
    }

    /// Performs steps and commits the whole checkout, with a current lock file.
    #[track_caller]
    pub fn commit(&self, steps: &[Step]) -> &Sandbox {
        self.apply(steps).apply(&[
            cargo("generate-lockfile -q --offline"),
            git("add -A"),
            git("commit -q --allow-empty -m prepare"),
        ])
    }

    /// A command in the project, with none of this machine's settings.
    pub fn command(&self, program: &str) -> Command {
        self.place.command(program)
    }

    pub fn ralph_command(&self, arguments: &str) -> Command {
        let mut command = self.command(BINARY);
        command.args(words(arguments));
        command
    }

    /// Runs `cargo ralph` with these arguments.
    pub fn ralph(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.ralph_command(arguments))
    }

    /// Runs `cargo ralph` with these arguments and with JSON output.
    pub fn ralph_json(&self, arguments: &str) -> Ran {
        self.ralph(&format!("--message-format json {arguments}"))
    }

    pub fn ralph_with_input(&self, arguments: &str, input: &str) -> Ran {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(input.as_bytes()).unwrap();
        drop(writer);
        Ran::of(self.ralph_command(arguments).stdin(Stdio::from(reader)))
    }

    /// Runs the task `fix-auth` with JSON output, and asserts that the user's checkout stays as it is.
    #[track_caller]
    pub fn task(&self) -> Ran {
        let before = self.checkout_state();
        let ran = self.ralph("task fix-auth --message-format json");
        assert_eq!(self.checkout_state(), before);
        ran
    }

    /// Runs a command line, with no shell.
    pub fn run(&self, line: &str) -> Ran {
        let words = words(line);
        Ran::of(self.command(&words[0]).args(&words[1..]))
    }

    /// Runs a bash script. This is only for tests whose subject is a script.
    pub fn bash(&self, script: &str) -> Ran {
        Ran::of(self.command("bash").args(["-ec", script]))
    }
}

/// A test that needs another program says so where that is missing, and does nothing.
pub fn is_installed(command: &str) -> bool {
    let works = Sandbox::empty().bash(command).code == Some(0);
    if !works {
        say_skipped(&format!("`{command}` fails"));
    }
    works
}

pub fn say_skipped(reason: &str) {
    // libtest would swallow `eprintln!`.
    let note = format!("skipped, since {reason}\n");
    std::io::stderr().write_all(note.as_bytes()).unwrap();
}

/// The whole environment of the programs that a test starts.
fn variables(root: &Path) -> BTreeMap<OsString, OsString> {
    let mut folders = vec![root.join("bin")];
    folders.extend_from_slice(&PATH_WITHOUT_AGENTS);
    let home = env::home_dir().unwrap();
    let mut variables: BTreeMap<&str, OsString> = BTreeMap::from([
        ("PATH", env::join_paths(folders).unwrap()),
        ("HOME", root.join("home").into()),
        ("SANDBOX", root.into()),
        ("SUITE_EXECUTABLE", env::current_exe().unwrap().into()),
        ("CARGO_HOME", home.join(".cargo").into()),
        ("RUSTUP_HOME", home.join(".rustup").into()),
        ("CARGO_NET_OFFLINE", "true".into()),
        ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ("CARGO_RALPH_AGENT", "scripted-agent".into()),
        // Scripted agents play the user too, and a machine may have no sandbox.
        ("CARGO_RALPH_SANDBOX", "false".into()),
    ]);
    for name in ["CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"] {
        if let Some(value) = env::var_os(name) {
            variables.insert(name, value);
        }
    }
    variables
        .into_iter()
        .map(|(name, value)| (name.into(), value))
        .collect()
}

/// An agent CLI of this machine might be signed in, so no test may find one.
static PATH_WITHOUT_AGENTS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let path = env::var_os("PATH").unwrap();
    env::split_paths(&path)
        .enumerate()
        .map(without_agents)
        .collect()
});

/// Gives the folder itself if it has no agent CLI, or else a folder of links to its other programs.
fn without_agents((number, folder): (usize, PathBuf)) -> PathBuf {
    if !AGENT_CLIS.iter().any(|name| folder.join(name).exists()) {
        return folder;
    }
    let name = format!("path-{}-{number}", std::process::id());
    let mirror = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&mirror).unwrap();
    for entry in fs::read_dir(folder).unwrap().flatten() {
        if !AGENT_CLIS.iter().any(|name| entry.file_name() == *name) {
            // The link is there already if an earlier test process had the same id.
            symlink(entry.path(), mirror.join(entry.file_name())).ok();
        }
    }
    mirror
}
