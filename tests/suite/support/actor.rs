//! The test executable in its second role: it plays a scripted agent or another scripted program.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::{env, process};

use anyhow::Result;

use super::place::Place;
use super::script::{Kind, Script, call_file, errors_file};

#[test]
#[ignore = "launcher.sh starts this; it is not a test"]
fn play() {
    let Ok(name) = env::var("SCRIPTED_PROGRAM") else {
        return;
    };
    // SAFETY: launcher.sh opened descriptor 3, and nothing else in this process uses it.
    unsafe {
        libc::dup2(3, libc::STDOUT_FILENO);
        libc::close(3);
    }
    let place = Place::of_this_process();
    let Err(error) = play_one_call(&name, place.clone()) else {
        process::exit(0);
    };
    // A failing agent is nothing unusual to cargo-ralph, so the test has to hear of it directly.
    fs::write(errors_file(&place.root), format!("{name}: {error:#}")).unwrap();
    process::exit(101);
}

fn play_one_call(name: &str, mut place: Place) -> Result<()> {
    let script = Script::load(&place.root, name)?;
    place.call = record_call(&place.root, name, &place.arguments)?;
    if script.kind != Kind::Tool {
        let mut prompt = File::create(call_file(&place.root, name, place.call, "prompt"))?;
        io::copy(&mut io::stdin(), &mut prompt)?;
    }
    let turn = match script.kind {
        Kind::AgentByIteration => env::var("RALPH_ITERATION")?.parse()?,
        Kind::Agent | Kind::Tool => place.call,
    };
    place.perform(script.steps(turn))
}

/// Claims the first free call number, which is safe while several agents work side by side.
fn record_call(root: &Path, name: &str, arguments: &[String]) -> Result<usize> {
    let mut call = 1;
    loop {
        match File::create_new(call_file(root, name, call, "arguments")) {
            Ok(mut file) => {
                file.write_all(&serde_json::to_vec(arguments)?)?;
                return Ok(call);
            }
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => call += 1,
            Err(error) => return Err(error.into()),
        }
    }
}
