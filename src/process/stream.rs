//! Merges a child's outputs into one channel, so that one thread can read them all.

use std::io::{ErrorKind, Read};
use std::sync::mpsc::SyncSender;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
    /// See `SideChannel`.
    Side,
}

pub struct Chunk {
    pub stream: Stream,
    pub bytes: Vec<u8>,
}

/// Starts a thread that sends on what comes through the pipe, until either side closes.
pub fn forward(stream: Stream, mut pipe: impl Read + Send + 'static, chunks: SyncSender<Chunk>) {
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 * 1024];
        loop {
            let bytes = match pipe.read(&mut buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Ok(0) | Err(_) => return,
                Ok(length) => buffer[..length].to_vec(),
            };
            if chunks.send(Chunk { stream, bytes }).is_err() {
                return;
            }
        }
    });
}
