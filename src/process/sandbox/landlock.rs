//! The kernel's own sandbox, for where bubblewrap is missing or refused. A copy of our executable
//! restricts itself, and then becomes the child.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;

use anyhow::{Context, Result};
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope, path_beneath_rules,
};

use super::mounts::{Mode, Mount};
use crate::process::platform;
use crate::util::files;

/// The first argument that turns our executable into that copy.
pub const FLAG: &str = "--internal-landlock";

const DEVICES: [&str; 7] = ["null", "zero", "full", "tty", "ptmx", "pts", "shm"];

pub fn command_line(mounts: Vec<Mount>) -> Vec<OsString> {
    let mut words = vec![
        platform::own_executable().unwrap_or_default().into(),
        FLAG.into(),
    ];
    for (path, mode) in mounts {
        words.extend([mode.to_string().into(), path.into()]);
    }
    words.push("--".into());
    words
}

/// Given the arguments after `FLAG`, it returns only on an error.
pub fn main(mut args: &[OsString]) -> Result<i32> {
    let mut mounts = vec![("/".into(), Mode::ReadOnly)];
    mounts.extend(DEVICES.map(|name| (Path::new("/dev").join(name), Mode::Writable)));
    while let [mode, path, rest @ ..] = args
        && mode != "--"
    {
        mounts.push((path.into(), mode.to_string_lossy().parse()?));
        args = rest;
    }
    let mut child = std::process::Command::new(args.get(1).context("too few arguments")?);
    let temporary = dunce::canonicalize(std::env::temp_dir())?;
    if has_stricter_within(&temporary, Mode::Writable, &mounts) {
        // Nothing new can be made there, so the child gets a folder within it.
        let own = temporary.join(format!(
            "cargo-ralph-{}",
            rustix::process::getuid().as_raw()
        ));
        fs_err::create_dir_all(&own)?;
        child.env("TMPDIR", own);
    }

    // Before the second version, cargo could not move a file to another folder.
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let ruleset = ruleset
        .handle_access(AccessFs::from_all(ABI::V2))?
        .set_compatibility(CompatLevel::BestEffort);
    let ruleset = ruleset
        .handle_access(AccessFs::from_all(ABI::V9))?
        .scope(Scope::Signal)?;
    let mut ruleset = ruleset
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?;
    for (path, mode) in mounts
        .iter()
        .flat_map(|(path, mode)| grants(path, *mode, &mounts))
    {
        let access = match mode {
            Mode::Writable => AccessFs::from_all(ABI::V9),
            _ => AccessFs::from_read(ABI::V9) | AccessFs::ResolveUnix,
        };
        ruleset = ruleset.add_rules(path_beneath_rules([path], access))?;
    }
    ruleset.restrict_self()?;
    Err(child.args(&args[2..]).exec())
        .with_context(|| format!("could not run `{}`", args[1].display()))
}

/// Landlock only grants, and a grant covers all that lies below. So a folder that holds something
/// stricter is granted entry by entry. Links are passed over, since a grant would follow them.
fn grants(path: &Path, mode: Mode, mounts: &[Mount]) -> Vec<Mount> {
    if mode == Mode::Hidden {
        return Vec::new();
    }
    if !has_stricter_within(path, mode, mounts) {
        return vec![(path.into(), mode)];
    }
    let mut entries = files::children(path);
    entries.retain(|entry| !entry.is_symlink() && !mounts.iter().any(|(other, _)| other == entry));
    entries
        .iter()
        .flat_map(|entry| grants(entry, mode, mounts))
        .collect()
}

fn has_stricter_within(path: &Path, mode: Mode, mounts: &[Mount]) -> bool {
    mounts
        .iter()
        .any(|(other, its_mode)| *its_mode > mode && other.starts_with(path))
}
