//! The pipe by which a guard learns that its child is no longer wanted.
//!
//! The pipe is the guard's standard input, and only we hold the other end. Nothing is ever written
//! to it. It closes when we give up on the child, and also when we are killed.

use std::io;
use std::process::{Child, ChildStdin};

/// Our end of the pipe.
pub struct Lifeline(Option<ChildStdin>);

impl Lifeline {
    pub fn take_from(guard: &mut Child) -> Lifeline {
        Lifeline(guard.stdin.take())
    }

    pub fn cut(&mut self) {
        self.0 = None;
    }
}

/// Blocks the calling thread of a guard until its lifeline is cut.
pub fn wait_until_cut() {
    io::copy(&mut io::stdin(), &mut io::sink()).ok();
}
