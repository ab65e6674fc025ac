//! The things that a scripted program, or a test's set-up, can do. `steps` has a function for each.

use std::ffi::OsString;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Paths are relative to the folder in which the step is performed. They are stored as `OsString`,
/// because serde refuses a `PathBuf` that is not UTF-8.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Write {
        path: OsString,
        bytes: Vec<u8>,
    },
    Append {
        path: OsString,
        text: String,
    },
    Replace {
        path: OsString,
        old: String,
        new: String,
    },
    Truncate {
        path: OsString,
        by: u64,
    },
    Remove(OsString),
    Rename {
        from: OsString,
        to: OsString,
    },
    Copy {
        from: OsString,
        to: OsString,
    },
    MakeFolder(OsString),
    Link {
        path: OsString,
        target: OsString,
    },
    SetMode {
        path: OsString,
        mode: u32,
    },
    Dither,

    Run(Vec<String>),
    SaveOutput {
        words: Vec<String>,
        path: OsString,
    },
    Spawn(String),
    ExecArguments,
    RunRecorded(OsString),

    Say(String),
    Complain(String),
    WriteNotes(String),
    Flood {
        bytes: usize,
    },
    Exit(i32),

    Sleep(Duration),
    WaitFor(OsString),
    Hang,

    If {
        condition: Condition,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    Within {
        folder: OsString,
        steps: Vec<Step>,
    },
    MayFail(Box<Step>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Condition {
    Exists(OsString),
    /// The file contains this text.
    FileHas(OsString, String),
    /// The agent was called for this task.
    TaskIs(String),
    /// One of the program's arguments contains this text.
    ArgumentHas(String),
}
