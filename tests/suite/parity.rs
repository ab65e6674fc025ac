//! What works with cargo and git works with us.

mod builds;
mod filters;
mod harnesses;
mod runners;
mod sparse;

use crate::support::*;

/// Says so, and returns false, where a test has to be skipped for lack of this program.
fn is_installed(command: &str) -> bool {
    let works = Sandbox::empty().run(command).code == Some(0);
    if !works {
        // libtest would swallow `eprintln!`.
        let note = format!("skipped, since `{command}` fails\n");
        std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes()).unwrap();
    }
    works
}
