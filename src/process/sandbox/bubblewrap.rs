//! The first choice on Linux.

use std::ffi::OsString;
use std::sync::LazyLock;

use super::mounts::{Mode, Mount};

/// It is looked up on our PATH, since the child's may name a folder that an agent can write to.
static PROGRAM: LazyLock<OsString> =
    LazyLock::new(|| which::which("bwrap").map_or("bwrap".into(), OsString::from));

/// The child gets processes of its own, so that it cannot reach our files through /proc.
const FLAGS: &str = "--ro-bind / / --dev /dev --proc /proc --unshare-pid --unshare-ipc --die-with-parent --cap-drop ALL";

pub fn command_line(mounts: Vec<Mount>) -> Vec<OsString> {
    let mut words = vec![PROGRAM.clone()];
    words.extend(FLAGS.split(' ').map(OsString::from));
    for (path, mode) in mounts {
        match mode {
            Mode::Writable => words.extend(["--bind".into(), path.clone().into()]),
            Mode::ReadOnly => words.extend(["--ro-bind".into(), path.clone().into()]),
            Mode::Hidden if path.is_dir() => words.push("--tmpfs".into()),
            Mode::Hidden => words.extend(["--dev-bind".into(), "/dev/null".into()]),
        }
        words.push(path.into());
    }
    words.push("--".into());
    words
}
