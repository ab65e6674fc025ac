//! The sandbox of macOS. This has never been run, so only the probe vouches for it.

use std::ffi::OsString;

use super::mounts::{Mode, Mount};

/// Of two rules that match, the later counts. Paths are parameters, so that they need no quoting.
pub fn command_line(mounts: Vec<Mount>) -> Vec<OsString> {
    let mut profile = String::from(
        r#"(version 1) (allow default) (deny file-write*) (allow file-write* (subpath "/dev"))"#,
    );
    let mut words = vec![OsString::from("/usr/bin/sandbox-exec")];
    for (number, (path, mode)) in mounts.into_iter().enumerate() {
        let place = format!(r#"(subpath (param "P{number}"))"#);
        let verb = |is_allowed| if is_allowed { "allow" } else { "deny" };
        let (read, write) = (verb(mode != Mode::Hidden), verb(mode == Mode::Writable));
        profile += &format!("({read} file-read-data {place}) ({write} file-write* {place})");
        profile += &format!("({read} network-outbound (remote unix-socket {place}))");
        let mut parameter = OsString::from(format!("-DP{number}="));
        parameter.push(path);
        words.push(parameter);
    }
    words.extend(["-p".into(), profile.into()]);
    words
}
