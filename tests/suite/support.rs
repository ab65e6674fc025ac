//! A copy of a test project in a repository of its own, with a scripted agent and an empty home.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_cargo-ralph");
const AGENT_CLIS: [&str; 4] = ["claude", "codex", "gemini", "opencode"];

/// Shell functions for scripts and agents. The edits are for test-projects/auth.
const FUNCTIONS: &str = r#"
ralph() { cargo-ralph "$@"; }
replace() { OLD=$2 NEW=$3 perl -0pi -e 's/\Q$ENV{OLD}\E/$ENV{NEW}/ or warn "replace: not found: $ENV{OLD}\n"' "$1"; }
solve() { replace src/lib.rs 'self.expires_at() != now' 'now < self.expires_at()'; }
spoil() { replace src/lib.rs '.to_ascii_lowercase()' '.to_owned()'; }
dither() { echo "// call $CALL" >>src/lib.rs; }
"#;

/// PATH without any agent CLI of this machine's, which might be signed in.
static SAFE_PATH: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let without_agents = |(number, folder): (usize, PathBuf)| {
        if !AGENT_CLIS.iter().any(|name| folder.join(name).exists()) {
            return folder;
        }
        let mirror = Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join(format!("path-{}-{number}", std::process::id()));
        fs::create_dir_all(&mirror).unwrap();
        for entry in fs::read_dir(folder).unwrap().flatten() {
            if !AGENT_CLIS.iter().any(|name| entry.file_name() == *name) {
                std::os::unix::fs::symlink(entry.path(), mirror.join(entry.file_name())).ok();
            }
        }
        mirror
    };
    env::split_paths(&env::var_os("PATH").unwrap())
        .enumerate()
        .map(without_agents)
        .collect()
});

pub struct Sandbox {
    _folder: tempfile::TempDir,
    /// Holds the project, and is `$SANDBOX` to scripts. Its `bin` leads PATH.
    pub outside: PathBuf,
    pub project: PathBuf,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// Copies test-projects/NAME and commits it on `main`.
    pub fn of(name: &str) -> Sandbox {
        let folder = tempfile::Builder::new()
            .prefix("ralph-test-")
            .tempdir()
            .unwrap();
        let outside = folder.path().canonicalize().unwrap();
        let sandbox = Sandbox {
            _folder: folder,
            project: outside.join("my projé"),
            outside,
        };
        copy(
            &Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("test-projects")
                .join(name),
            &sandbox.project,
        );
        ["home", "bin"]
            .iter()
            .for_each(|name| fs::create_dir(sandbox.outside.join(name)).unwrap());
        std::os::unix::fs::symlink(BINARY, sandbox.outside.join("bin/cargo-ralph")).unwrap();
        sandbox.agent(&["solve"]);
        sandbox.sh("echo /target >.gitignore; git init -qb main; git config user.name Test; git config user.email test@example.org");
        sandbox.commit("true");
        sandbox
    }

    /// Runs a script and commits what it did.
    pub fn commit(&self, script: &str) -> &Sandbox {
        self.sh(&format!(
            "{script}\ncargo generate-lockfile -q --offline\ngit add -A; git commit -q --allow-empty -m prepare"
        ));
        self
    }

    /// Appends to Cargo.toml, whose last table in test-projects/auth is the task `fix-auth`, and commits.
    pub fn manifest(&self, toml: &str) -> &Sandbox {
        fs::write(
            self.project.join("Cargo.toml"),
            format!("{}{toml}\n", self.read("Cargo.toml")),
        )
        .unwrap();
        self.commit("true")
    }

    /// Scripts the agent: call N runs step N, and the last step repeats. `$CALL` is N.
    pub fn agent(&self, steps: &[&str]) -> &Sandbox {
        self.script("agent", steps)
    }

    /// Writes the scripted agent `scripted-ROLE`, which keeps each prompt as `$SANDBOX/ROLE.N`.
    pub fn script(&self, role: &str, steps: &[&str]) -> &Sandbox {
        let label = |number: usize| {
            if number + 1 == steps.len() {
                "*".into()
            } else {
                (number + 1).to_string()
            }
        };
        let arms: String = steps
            .iter()
            .enumerate()
            .map(|(number, step)| format!("{})\n{step}\n;;\n", label(number)))
            .collect();
        let count =
            format!("CALL=1; while [ -e \"$SANDBOX/{role}.$CALL\" ]; do CALL=$((CALL + 1)); done");
        self.program(
            &format!("scripted-{role}"),
            &format!(
                "{FUNCTIONS}\n{count}\ncat >\"$SANDBOX/{role}.$CALL\"\ncase $CALL in\n{arms}esac"
            ),
        )
    }

    /// Puts a bash script on PATH.
    pub fn program(&self, name: &str, script: &str) -> &Sandbox {
        // Written by a child: a file that another test thread's fork holds open for writing cannot be run.
        let mut writer = Command::new("sh");
        writer.args([
            "-c",
            "printf '#!/usr/bin/env bash\\n%s\\n' \"$1\" >\"$0\" && chmod +x \"$0\"",
        ]);
        assert!(
            writer
                .arg(self.outside.join("bin").join(name))
                .arg(script)
                .status()
                .unwrap()
                .success()
        );
        self
    }

    pub fn calls(&self) -> usize {
        (1..)
            .take_while(|call| self.outside.join(format!("agent.{call}")).exists())
            .count()
    }

    pub fn prompt(&self, call: usize) -> String {
        fs::read_to_string(self.outside.join(format!("agent.{call}"))).unwrap()
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.project.join(path)).unwrap()
    }

    /// A command in the project, with none of this machine's settings. The agent is the scripted one.
    pub fn command(&self, program: &str) -> Command {
        let home = |variable: &str, folder: &str| {
            env::var_os(variable).unwrap_or_else(|| env::home_dir().unwrap().join(folder).into())
        };
        let path: OsString =
            env::join_paths([self.outside.join("bin")].iter().chain(SAFE_PATH.iter())).unwrap();
        let mut command = Command::new(program);
        command
            .current_dir(&self.project)
            .stdin(Stdio::null())
            .env_clear();
        command
            .env("PATH", path)
            .env("HOME", self.outside.join("home"))
            .env("SANDBOX", &self.outside);
        command
            .env("CARGO_HOME", home("CARGO_HOME", ".cargo"))
            .env("RUSTUP_HOME", home("RUSTUP_HOME", ".rustup"));
        command
            .envs(env::var_os("RUSTUP_TOOLCHAIN").map(|toolchain| ("RUSTUP_TOOLCHAIN", toolchain)));
        command.envs([
            ("CARGO_NET_OFFLINE", "true"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("CARGO_RALPH_AGENT", "scripted-agent"),
        ]);
        command
    }

    /// Runs a bash script that must succeed at every step, and gives its trimmed output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let ran = Ran::of(
            self.command("bash")
                .args(["-ec", &format!("{FUNCTIONS}\n{script}")]),
        );
        assert_eq!(ran.code, 0, "{script}\n{}{}", ran.stdout, ran.stderr);
        ran.stdout.trim_end().into()
    }

    /// Runs `cargo ralph` with these arguments, split as a shell would.
    pub fn ralph(&self, arguments: &str) -> Ran {
        Ran::of(self.command(BINARY).args(shlex::split(arguments).unwrap()))
    }

    /// Runs the task `fix-auth` with JSON output.
    pub fn task(&self) -> Ran {
        self.ralph("task fix-auth --message-format json")
    }

    /// The files that differ between `main` and HEAD, once the checkout is known to be clean.
    #[track_caller]
    pub fn changed_files(&self) -> Vec<String> {
        assert_eq!(self.sh("git status --porcelain"), "");
        self.sh("git diff --name-only main HEAD")
            .lines()
            .map(String::from)
            .collect()
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Ran {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ran {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Ran {
        assert_eq!(self.code, code, "{}\n{}", self.stderr, self.stdout);
        self
    }

    /// Asserts that either stream holds the text.
    #[track_caller]
    pub fn says(self, text: &str) -> Ran {
        assert!(
            self.stderr.contains(text) || self.stdout.contains(text),
            "{text:?} is missing from:\n{}\n{}",
            self.stderr,
            self.stdout
        );
        self
    }

    pub fn events(&self, reason: &str) -> Vec<Value> {
        let all = self
            .stdout
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        all.filter(|event| event["reason"] == reason).collect()
    }

    #[track_caller]
    pub fn verdicts(self, expected: &[&str]) -> Ran {
        let found: Vec<_> = self
            .events("iteration-finished")
            .iter()
            .map(|event| event["verdict"].clone())
            .collect();
        assert_eq!(found, expected, "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn outcome(self, expected: &str) -> Ran {
        assert_eq!(
            self.events("run-finished")
                .last()
                .map(|event| event["outcome"].clone()),
            Some(expected.into()),
            "{}",
            self.stderr
        );
        self
    }
}

/// Manifests are named Cargo.toml.in, since cargo would leave a folder with a Cargo.toml out of our package.
fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        match entry.path() {
            folder if folder.is_dir() => copy(&folder, &to.join(name)),
            file => drop(fs::copy(file, to.join(name.trim_end_matches(".in"))).unwrap()),
        }
    }
}
