//! The queue between the thread that builds and the threads that run tests.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, PoisonError};

use super::test_program::TestProgram;

pub struct TestQueue {
    /// `None` once the queue is closed.
    sender: Mutex<Option<Sender<TestProgram>>>,
    receiver: Mutex<Receiver<TestProgram>>,
    stopped: AtomicBool,
    /// How many test binaries are queued or running.
    unfinished_binaries: AtomicUsize,
}

impl TestQueue {
    pub fn new() -> TestQueue {
        let (sender, receiver) = mpsc::channel();
        TestQueue {
            sender: Mutex::new(Some(sender)),
            receiver: Mutex::new(receiver),
            stopped: AtomicBool::new(false),
            unfinished_binaries: AtomicUsize::new(0),
        }
    }

    pub fn push(&self, program: TestProgram) {
        let sender = self.sender.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(sender) = sender.as_ref() else {
            return;
        };
        if program.target().is_test_binary() {
            self.unfinished_binaries.fetch_add(1, Ordering::Relaxed);
        }
        sender.send(program).ok();
    }

    /// Says that nothing more will be pushed.
    pub fn close(&self) {
        *self.sender.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// Waits for a program to run. Returns `None` if the queue is stopped, or closed and empty.
    pub fn take(&self) -> Option<TestProgram> {
        let program = self.receiver.lock().ok()?.recv().ok()?;
        if self.is_stopped() {
            return None;
        }
        Some(program)
    }

    /// Says that no more results are needed. The build ends, and nothing more is started.
    pub fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed)
    }

    pub fn binary_finished(&self) {
        self.unfinished_binaries.fetch_sub(1, Ordering::Relaxed);
    }

    pub fn has_unfinished_binaries(&self) -> bool {
        self.unfinished_binaries.load(Ordering::Relaxed) > 0
    }
}
