//! Turns Ctrl-C and its relatives into an error, so that a run can end in good order.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use signal_hook::consts::signal;

use crate::util::error::Interrupted;

#[cfg(unix)]
const SIGNALS: [i32; 3] = [signal::SIGINT, signal::SIGTERM, signal::SIGHUP];
#[cfg(windows)]
const SIGNALS: [i32; 2] = [signal::SIGINT, signal::SIGTERM];

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on a signal does not end us. It only makes `check_interrupt` fail.
pub fn catch_interrupts() -> Result<()> {
    for signal in SIGNALS.into_iter().filter(|it| !is_ignored_hangup(*it)) {
        signal_hook::flag::register(signal, Arc::clone(&INTERRUPTED))?;
    }
    Ok(())
}

/// That is how `nohup` starts a program.
#[cfg(unix)]
fn is_ignored_hangup(signal: i32) -> bool {
    // SAFETY: All zeros is a valid `sigaction`, and without a new action the call only reads.
    let action = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action
    };
    signal == signal::SIGHUP && action.sa_sigaction == libc::SIG_IGN
}

#[cfg(windows)]
fn is_ignored_hangup(_: i32) -> bool {
    false
}

pub fn check_interrupt() -> Result<()> {
    if INTERRUPTED.load(Ordering::Relaxed) {
        return Err(Interrupted.into());
    }
    Ok(())
}
