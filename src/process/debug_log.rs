//! A run's `debug.log`: each command that we start, with its time and its exit.

use std::ffi::OsString;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::Result;
use tracing::Dispatch;
use tracing::dispatcher::{self, DefaultGuard};

use crate::util::files;

/// Runs side by side have a log each. A launcher takes this along to the threads that it serves.
#[derive(Clone, Debug)]
pub(super) struct DebugLog(Dispatch);

impl DebugLog {
    pub fn current() -> DebugLog {
        DebugLog(dispatcher::get_default(Dispatch::clone))
    }

    pub fn note(&self, words: &[OsString], began: Instant, end: &dyn Display) {
        let command = words.join(" ".as_ref());
        let seconds = began.elapsed().as_secs_f64();
        dispatcher::with_default(&self.0, || {
            tracing::info!("{seconds:.3}s, {end}: {command:?}");
        });
    }
}

/// Logs what this thread starts, until it is dropped.
pub struct Logging {
    sink: Arc<Sink>,
    _guard: DefaultGuard,
}

/// A run gets its folder only after its first tests, so until then the lines wait here.
#[derive(Default)]
struct Sink(Mutex<(Vec<u8>, Option<File>)>);

impl Logging {
    pub fn begin() -> Logging {
        let sink = Arc::<Sink>::default();
        let subscriber = tracing_subscriber::fmt()
            .with_writer(Arc::clone(&sink))
            .with_level(false)
            .with_target(false)
            .log_internal_errors(false)
            .finish();
        Logging {
            sink,
            _guard: dispatcher::set_default(&subscriber.into()),
        }
    }

    /// Appends the lines so far to this file, and all later ones.
    pub fn write_to(&self, path: &Path) -> Result<()> {
        let mut file = files::open_for_append(path)?;
        let mut sink = self.sink.lock();
        file.write_all(&sink.0)?;
        *sink = (Vec::new(), Some(file));
        Ok(())
    }
}

impl Sink {
    fn lock(&self) -> MutexGuard<'_, (Vec<u8>, Option<File>)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Write for &Sink {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        match &mut *self.lock() {
            (_, Some(file)) => file.write(line),
            (waiting, None) => waiting.write(line),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
