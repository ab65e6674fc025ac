//! The commands and file operations that the benchmark needs.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Runs a command line, whose words are separated by spaces, and discards its output.
pub fn succeeds(folder: &Path, line: &str) -> bool {
    let mut words = line.split(' ');
    let mut command = match words.next().unwrap() {
        // cargo-ralph too uses the cargo that runs the benchmark, with no rustup proxy in front.
        "cargo" => Command::new(env!("CARGO")),
        program => Command::new(program),
    };
    command.args(words).current_dir(folder);
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command.status().unwrap().success()
}

#[track_caller]
pub fn run(folder: &Path, line: &str) {
    assert!(
        succeeds(folder, line),
        "`{line}` failed in {}",
        folder.display()
    );
}

/// Makes the file and the folders above it, if need be.
pub fn append(file: &Path, text: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    let mut file = File::options()
        .create(true)
        .append(true)
        .open(file)
        .unwrap();
    file.write_all(text.as_bytes()).unwrap();
}

pub fn copy_folder(from: &Path, to: &Path) {
    let status = Command::new("cp").arg("-R").args([from, to]).status();
    assert!(status.unwrap().success());
}

/// Copies a project to a folder beside it.
pub fn twin(project: &Path, suffix: &str) -> PathBuf {
    let twin = project.with_added_extension(suffix);
    copy_folder(project, &twin);
    twin
}

pub fn megabytes(folder: &Path) -> u64 {
    let output = Command::new("du").arg("-sk").arg(folder).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    text.split_whitespace()
        .next()
        .unwrap()
        .parse::<u64>()
        .unwrap()
        / 1024
}
