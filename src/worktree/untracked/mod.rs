//! The files outside git. The user's are backed up and guarded. The agent's are noted, and
//! kept out of the proof, since a fresh clone would not have them.
//!
//! Each step is on disk before it takes effect, so that the next run can finish it after a crash.

pub mod copying;
pub mod first_release;
pub mod ledger;
pub mod listing;
mod pack;
pub mod users_file;
