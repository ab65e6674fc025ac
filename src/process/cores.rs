//! Has runs side by side share the machine's cores, through one jobserver for all their builds.

use std::process::Command;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::Result;
use jobserver::{Acquired, Client};

use super::interrupt::check_interrupt;
use super::role::Role;

const BUILD_JOBS: &str = "CARGO_BUILD_JOBS";

static SHARED: OnceLock<Shared> = OnceLock::new();

struct Shared {
    tokens: Client,
    cores: usize,
    runs: usize,
    /// How many builds are under way.
    builds: Mutex<usize>,
}

/// From now on, that many runs work at once.
pub fn share_cores(runs: usize) -> Result<()> {
    let given = std::env::var(BUILD_JOBS)
        .ok()
        .and_then(|it| it.parse().ok());
    let cores = given
        .or(std::thread::available_parallelism().ok())
        .map_or(1, usize::from);
    let tokens = Client::new(cores)?;
    SHARED.get_or_init(|| Shared {
        tokens,
        cores,
        runs,
        builds: Mutex::default(),
    });
    Ok(())
}

/// A build's first token, which cargo takes for granted.
pub(super) struct Turn {
    shared: &'static Shared,
    token: Option<Acquired>,
}

/// Gives the child its share. A build waits here for its turn.
pub(super) fn take_turn(role: Role, child: &mut Command) -> Result<Option<Turn>> {
    let Some(shared) = SHARED.get() else {
        return Ok(None);
    };
    if role != Role::Build {
        // An agent or a script may not hand the jobserver's pipe on to its cargo, so it gets a fixed share.
        child.env(BUILD_JOBS, shared.cores.div_ceil(shared.runs).to_string());
        return Ok(None);
    }
    shared.tokens.configure(child.env_remove(BUILD_JOBS));
    loop {
        check_interrupt()?;
        let mut builds = shared.builds.lock().unwrap_or_else(PoisonError::into_inner);
        // A build that we ended early has taken its tokens with it.
        if *builds == 0 {
            for _ in shared.tokens.available()?..shared.cores {
                shared.tokens.release_raw()?;
            }
        }
        if shared.tokens.available()? > 0 {
            let token = Some(shared.tokens.acquire()?);
            *builds += 1;
            return Ok(Some(Turn { shared, token }));
        }
        drop(builds);
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        // The holder of the lock may be waiting for this token.
        self.token = None;
        *self
            .shared
            .builds
            .lock()
            .unwrap_or_else(PoisonError::into_inner) -= 1;
    }
}
