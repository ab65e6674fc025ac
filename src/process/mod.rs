//! The one place where child processes start. Each has a deadline and bounded output, and none
//! outlives us.

mod awake;
mod capture;
mod command;
mod cores;
mod debug_log;
mod follow;
pub mod guard;
pub mod host;
mod interrupt;
mod launcher;
mod lines;
mod output;
mod platform;
mod program;
mod role;
mod sandbox;
mod short;
mod stream;

pub use awake::stay_awake;
pub use command::Command;
pub use cores::share_cores;
pub use debug_log::Logging;
pub use follow::Watcher;
pub use interrupt::{catch_interrupts, check_interrupt};
pub use launcher::Launcher;
pub use lines::Lines;
pub use output::{End, Output};
pub use platform::{LIBRARY_PATH, SIDE_CHANNEL, own_executable};
pub use program::{is_missing, pass_through, words_of};
pub use role::Role;
#[cfg(target_os = "linux")]
pub use sandbox::landlock;
pub use sandbox::{Mode, Mount, Sandbox};
pub use short::Short;
pub use stream::Stream;
