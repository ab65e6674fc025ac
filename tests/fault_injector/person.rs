//! Plays a person who changes `$PERSON_FILE` at the worst moment: after cargo-ralph has seen it,
//! and just before it opens, lists, moves or removes it.
//!
//! `$PERSON_AT` names the moment: `open 2` is the second call of `open` for the file, and `open` is
//! each one. They then print `person: …`, and do as `$PERSON` says:
//!
//! - `saves` adds a line to the file.
//! - `removes` moves the file or folder to `$SANDBOX/taken`.
//! - `replaces` moves the file away, as some editors do. When cargo-ralph next pauses, it is back
//!   with one more line.
//! - `hurries` needs no moment. They add a line, which they print, as cargo-ralph prepares its own
//!   version of the file, and again if it opens or removes anything else while the file is missing.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs};

static CALLS: AtomicUsize = AtomicUsize::new(0);
static LINES: AtomicUsize = AtomicUsize::new(0);
static HALF_SAVED: Mutex<Option<PathBuf>> = Mutex::new(None);

pub fn gets_there_first(call: &str, path: &Path) {
    let is_the_file = env::var_os("PERSON_FILE").is_some_and(|file| path == file);
    // A save just before a rename is overwritten. The manual states that gap.
    if !is_the_file && call != "rename" && env::var("PERSON").is_ok_and(|act| act == "hurries") {
        return hurry(Path::new(&env::var_os("PERSON_FILE").unwrap()), path);
    }
    let moment = env::var("PERSON_AT").unwrap_or_default();
    if !is_the_file || !path.exists() || moment.split(' ').next() != Some(call) {
        return;
    }
    let number = CALLS.fetch_add(1, Ordering::SeqCst) + 1;
    if moment != call && moment != format!("{call} {number}") {
        return;
    }
    let act = env::var("PERSON").unwrap();
    eprintln!("person: {act}");
    match act.as_str() {
        "saves" => add_a_line(path),
        "removes" => fs::rename(path, taken()).unwrap(),
        "replaces" => {
            fs::rename(path, taken()).unwrap();
            *HALF_SAVED.lock().unwrap() = Some(path.to_owned());
        }
        other => panic!("PERSON={other}"),
    }
}

pub fn finishes_saving() {
    let mut half_saved = HALF_SAVED.lock().unwrap();
    if let Some(path) = half_saved.take() {
        add_a_line(&taken());
        fs::rename(taken(), path).unwrap();
    }
}

fn hurry(file: &Path, reached: &Path) {
    let staged = Path::new("staging").join(file.file_name().unwrap());
    let is_our_version = reached.ends_with(staged) || reached.ends_with("copies/.ralph-partial");
    if is_our_version || !file.exists() {
        let line = format!("person: line {}\n", LINES.fetch_add(1, Ordering::SeqCst));
        eprint!("{line}");
        let opened = fs::File::options().create(true).append(true).open(file);
        opened.unwrap().write_all(line.as_bytes()).unwrap();
    }
}

fn taken() -> PathBuf {
    Path::new(&env::var_os("SANDBOX").unwrap()).join("taken")
}

fn add_a_line(path: &Path) {
    let mut file = fs::File::options().append(true).open(path).unwrap();
    file.write_all(b"a person's line\n").unwrap();
}
