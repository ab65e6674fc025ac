//! Carries steps out, in the test's process or in a scripted program's.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};

use super::{Condition, Step};

/// A test gives up on a file that has not appeared after this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Where steps are performed, and with which environment.
#[derive(Clone)]
pub struct Place {
    /// The sandbox's temporary folder, which holds the project.
    pub root: PathBuf,
    pub folder: PathBuf,
    pub variables: BTreeMap<OsString, OsString>,
    /// The scripted program's arguments. A test's set-up has none.
    pub arguments: Vec<String>,
    /// Which call of the scripted program this is. A test's set-up is call 0.
    pub call: usize,
}

impl Place {
    pub fn of_this_process() -> Place {
        // What comes before `--` is meant for libtest.
        let arguments = env::args().skip_while(|word| word != "--").skip(1);
        Place {
            root: env::var_os("SANDBOX").unwrap().into(),
            folder: env::current_dir().unwrap(),
            variables: env::vars_os().collect(),
            arguments: arguments.collect(),
            call: 0,
        }
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).stdin(Stdio::null());
        command.env_clear().envs(&self.variables);
        command
    }

    pub fn perform(&self, steps: &[Step]) -> Result<()> {
        for step in steps {
            self.perform_one(step)
                .with_context(|| format!("{step:?}"))?;
        }
        Ok(())
    }

    fn perform_one(&self, step: &Step) -> Result<()> {
        let at = |path: &OsString| self.folder.join(path);
        match step {
            Step::Write { path, bytes } => fs::write(with_parents(at(path))?, bytes)?,
            Step::Append { path, text } => append(at(path), text)?,
            Step::Replace { path, old, new } => {
                let text = fs::read_to_string(at(path))?;
                ensure!(text.contains(old), "the file does not have that text");
                fs::write(at(path), text.replacen(old, new, 1))?;
            }
            Step::Truncate { path, by } => {
                let file = File::options().write(true).open(at(path))?;
                file.set_len(file.metadata()?.len() - by)?;
            }
            Step::Remove(path) => remove(&at(path))?,
            Step::Rename { from, to } => fs::rename(at(from), with_parents(at(to))?)?,
            Step::Copy { from, to } => copy(&at(from), &at(to))?,
            Step::MakeFolder(path) => fs::create_dir_all(at(path))?,
            Step::Link { path, target } => symlink(target, at(path))?,
            Step::SetMode { path, mode } => {
                fs::set_permissions(at(path), Permissions::from_mode(*mode))?;
            }
            Step::Dither => {
                let comment = format!("// call {}\n", self.call);
                append(self.folder.join("src/lib.rs"), &comment)?;
            }

            Step::Run(words) => drop(self.output_of(words)?),
            Step::SaveOutput { words, path } => fs::write(at(path), self.output_of(words)?)?,
            Step::Spawn(program) => drop(self.command(program).spawn()?),
            Step::ExecArguments => {
                let mut command = self.command(&self.arguments[0]);
                return Err(command.args(&self.arguments[1..]).exec().into());
            }
            Step::RunRecorded(program) => self.run_recorded(program)?,

            Step::Say(text) => println!("{text}"),
            Step::Complain(text) => eprintln!("{text}"),
            Step::WriteNotes(text) => fs::write(self.variable("RALPH_NOTES")?, text)?,
            Step::Flood { bytes } => {
                let noise = b"\xff\0".repeat(bytes / 2);
                fs::write(self.variable("RALPH_NOTES")?, &noise)?;
                io::stdout().write_all(&noise)?;
            }
            Step::Exit(code) => process::exit(*code),

            Step::Sleep(length) => thread::sleep(*length),
            Step::WaitFor(path) => wait_for(&at(path))?,
            Step::Hang => self.hang()?,

            Step::If {
                condition,
                then,
                otherwise,
            } => {
                if self.holds(condition)? {
                    self.perform(then)?;
                } else {
                    self.perform(otherwise)?;
                }
            }
            Step::Within { folder, steps } => {
                let mut place = self.clone();
                place.folder = at(folder);
                place.perform(steps)?;
            }
            Step::MayFail(step) => drop(self.perform_one(step)),
        }
        Ok(())
    }

    fn holds(&self, condition: &Condition) -> Result<bool> {
        Ok(match condition {
            Condition::Exists(path) => self.folder.join(path).exists(),
            Condition::FileHas(path, text) => {
                fs::read_to_string(self.folder.join(path))?.contains(text)
            }
            Condition::TaskIs(task) => self.variable("RALPH_TASK")? == task.as_str(),
            Condition::ArgumentHas(text) => self.arguments.iter().any(|word| word.contains(text)),
        })
    }

    fn variable(&self, name: &str) -> Result<&OsString> {
        let value = self.variables.get(OsStr::new(name));
        value.with_context(|| format!("{name} is not set"))
    }

    fn output_of(&self, words: &[String]) -> Result<Vec<u8>> {
        let output = self.command(&words[0]).args(&words[1..]).output()?;
        ensure!(
            output.status.success(),
            "{}\n{}{}",
            output.status,
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(output.stdout)
    }

    fn run_recorded(&self, program: &OsStr) -> Result<()> {
        let mut record = File::create(self.root.join(format!("scripts/stream.{}", self.call)))?;
        let mut command = self.command(program);
        command.args(&self.arguments).stdin(Stdio::inherit());
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        for line in BufReader::new(child.stdout.take().unwrap()).lines() {
            let line = line?;
            writeln!(record, "{line}")?;
            println!("{line}");
        }
        process::exit(child.wait()?.code().unwrap_or(1));
    }

    fn hang(&self) -> Result<()> {
        let mut command = self.command("sleep");
        // SAFETY: setsid is safe to call between fork and exec.
        unsafe {
            command.pre_exec(|| {
                libc::setsid();
                Ok(())
            });
        }
        let mut child = command.arg("300").spawn()?;
        let ids = format!("{} {}", process::id(), child.id());
        fs::write(self.root.join("pids"), ids)?;
        fs::write(self.root.join("ready"), "")?;
        child.wait()?;
        Ok(())
    }
}

/// Every file and link below a folder, in the order of their paths.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let entry = entry.unwrap();
        if entry.file_type().unwrap().is_dir() {
            files.extend(files_under(&entry.path()));
        } else {
            files.push(entry.path());
        }
    }
    files.sort();
    files
}

fn with_parents(path: PathBuf) -> io::Result<PathBuf> {
    fs::create_dir_all(path.parent().unwrap())?;
    Ok(path)
}

fn append(path: PathBuf, text: &str) -> io::Result<()> {
    let path = with_parents(path)?;
    let mut file = File::options().create(true).append(true).open(path)?;
    file.write_all(text.as_bytes())
}

fn remove(path: &Path) -> io::Result<()> {
    if path.symlink_metadata()?.is_dir() {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    }
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    if !from.is_dir() {
        fs::copy(from, with_parents(to.into())?)?;
        return Ok(());
    }
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        copy(&from.join(&name), &to.join(&name))?;
    }
    Ok(())
}

fn wait_for(path: &Path) -> Result<()> {
    let began = Instant::now();
    while !path.exists() {
        ensure!(began.elapsed() < PATIENCE, "it never appeared");
        thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}
