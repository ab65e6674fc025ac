//! Follows a running child: reads its output, and ends it when its time is up.

use std::io::PipeReader;
use std::process::Child;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::capture::Capture;
use super::interrupt::check_interrupt;
use super::output::{End, Output};
use super::stream::{self, Chunk, Stream};

const POLL: Duration = Duration::from_millis(10);
/// A process that escaped the guard may hold a pipe open for ever, so we stop reading after this
/// many silent polls once the guard has ended.
const MOST_POLLS_AFTER_EXIT: usize = 200;

pub trait Watcher {
    fn output(&mut self, stream: Stream, bytes: &[u8]);

    /// Whether to end the child now. This is asked many times a second.
    fn wants_stop(&mut self) -> bool {
        false
    }

    fn outlasts_interrupts(&self) -> bool {
        false
    }
}

impl<F: FnMut(Stream, &[u8])> Watcher for F {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        self(stream, bytes);
    }
}

/// Returns when the guard has ended.
pub fn follow(
    mut guard: Child,
    outputs: Vec<(Stream, PipeReader)>,
    timeout: Duration,
    watcher: &mut dyn Watcher,
) -> Result<Output> {
    let mut lifeline = guard.stdin.take();
    let chunks = stream::merge(outputs);

    let mut stdout = Capture::default();
    let mut stderr = Capture::default();
    let mut counting_from = Instant::now();
    let mut cut_short = None;
    let mut polls_after_exit = 0;
    loop {
        match chunks.recv_timeout(POLL) {
            Ok(Chunk { stream, bytes }) => {
                match stream {
                    Stream::Out => stdout.push(&bytes),
                    Stream::Err => stderr.push(&bytes),
                    Stream::Side => counting_from = Instant::now(),
                }
                watcher.output(stream, &bytes);
            }
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) if polls_after_exit > MOST_POLLS_AFTER_EXIT => break,
            Err(RecvTimeoutError::Timeout) => {
                if guard.try_wait()?.is_some() {
                    polls_after_exit += 1;
                }
            }
        }
        if cut_short.is_some() {
            continue;
        }
        if (check_interrupt().is_err() && !watcher.outlasts_interrupts()) || watcher.wants_stop() {
            cut_short = Some(End::Stopped);
            drop(lifeline.take());
        } else if counting_from.elapsed() > timeout {
            cut_short = Some(End::TimedOut);
            drop(lifeline.take());
        }
    }

    let code = guard.wait()?.code().unwrap_or(128);

    Ok(Output {
        end: cut_short.unwrap_or(End::Exited(code)),
        stdout: stdout.into_text(),
        stderr: stderr.into_text(),
    })
}
