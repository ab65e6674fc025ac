//! Merges a child's outputs into one channel, so that one thread can read them all.

use std::io::{ErrorKind, PipeReader, Read};
use std::sync::mpsc::{self, Receiver, SyncSender};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
    /// See `Command::with_side_channel`.
    Side,
}

pub struct Chunk {
    pub stream: Stream,
    pub bytes: Vec<u8>,
}

/// The channel ends when all the pipes have.
pub fn merge(pipes: Vec<(Stream, PipeReader)>) -> Receiver<Chunk> {
    let (sender, chunks) = mpsc::sync_channel(16);
    for (stream, pipe) in pipes {
        let sender = sender.clone();
        std::thread::spawn(move || forward(stream, pipe, &sender));
    }
    chunks
}

fn forward(stream: Stream, mut pipe: PipeReader, chunks: &SyncSender<Chunk>) {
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
}
