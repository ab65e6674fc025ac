//! The hooks and the settings by which git runs a command.

use std::collections::BTreeSet;
use std::path::Path;

pub const HOOKS: [&str; 24] = [
    "applypatch-msg",
    "pre-applypatch",
    "post-applypatch",
    "pre-commit",
    "pre-merge-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "pre-rebase",
    "post-checkout",
    "post-merge",
    "pre-push",
    "pre-receive",
    "update",
    "proc-receive",
    "post-receive",
    "post-update",
    "reference-transaction",
    "push-to-checkout",
    "pre-auto-gc",
    "post-rewrite",
    "sendemail-validate",
    "fsmonitor-watchman",
    "post-index-change",
];
/// Every key in these sections is a command, or brings in more settings.
const SECTIONS: [&str; 6] = ["alias", "filter", "hook", "include", "includeif", "pager"];
/// The last parts of the other keys, such as `core.fsmonitor` and `diff.NAME.textconv`.
const NAMES: [&str; 18] = [
    "askpass",
    "cmd",
    "command",
    "difffilter",
    "driver",
    "editor",
    "external",
    "fsmonitor",
    "gitproxy",
    "helper",
    "hookspath",
    "pager",
    "program",
    "receivepack",
    "sshcommand",
    "templatedir",
    "textconv",
    "uploadpack",
];

/// Each such key in the file, with its value. `None` if the file cannot be read.
pub fn commands_in(config_file: &Path) -> Option<BTreeSet<(String, String)>> {
    let config = git2::Config::open(config_file).ok()?;
    let mut found = BTreeSet::new();
    let mut entries = config.entries(None).ok()?;
    while let Some(entry) = entries.next() {
        let entry = entry.ok()?;
        let key = String::from_utf8_lossy(entry.name_bytes()).into_owned();
        let (section, name) = (key.split('.').next()?, key.rsplit('.').next()?);
        if entry.include_depth() == 0
            && entry.has_value()
            && (SECTIONS.contains(&section) || NAMES.contains(&name))
        {
            found.insert((
                key,
                String::from_utf8_lossy(entry.value_bytes()).into_owned(),
            ));
        }
    }
    Some(found)
}
