//! What differs between operating systems. Both files offer the same items.

#[cfg(unix)]
mod descendants;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;
