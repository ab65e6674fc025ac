//! Plays a person who changes `$PERSON_FILE` at the worst moment: after cargo-ralph has seen it,
//! and just before it opens, lists, moves or removes it.
//!
//! Each such moment prints a line `reach: …`. At number `$PERSON_AT` the person adds a line to the
//! file, or with `PERSON=removes` takes the file or folder away. With `PERSON_AT=each` they add a
//! line whenever libgit2 opens the file.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs};

static REACHES: AtomicUsize = AtomicUsize::new(0);

pub fn gets_there_first(call: &str, path: &Path) {
    let is_the_file = env::var_os("PERSON_FILE").is_some_and(|file| path == file);
    if !is_the_file || !path.exists() {
        return;
    }
    eprintln!("reach: {call}");
    let number = REACHES.fetch_add(1, Ordering::SeqCst) + 1;
    let moment = env::var("PERSON_AT").unwrap_or_default();
    // Rust's own files, and so the person's, are opened by `open64`.
    let is_now = moment == number.to_string() || (moment == "each" && call == "open");
    if !is_now {
        return;
    }
    if env::var("PERSON").is_ok_and(|act| act == "removes") {
        let elsewhere = Path::new(&env::var_os("SANDBOX").unwrap()).join("taken");
        fs::rename(path, elsewhere).unwrap();
    } else {
        let mut file = fs::File::options().append(true).open(path).unwrap();
        file.write_all(b"a person's line\n").unwrap();
    }
}
