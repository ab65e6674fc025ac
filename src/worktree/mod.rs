//! The files of a checkout. Every change that we make to a work tree goes through `WorkingCopy`.

pub mod displaced;
mod folders;
mod hidden;
mod ignores;
mod leaks;
pub mod notices;
pub mod places;
mod scan;
pub mod slot;
mod switch;
mod tracked;
mod untracked;
pub mod watched;
mod working_copy;

pub use working_copy::call_folder::notes_path;
pub use working_copy::for_run::ForRun;
pub use working_copy::scratch::Scratch;
pub use working_copy::testing::Cleanup;
pub use working_copy::{Access, LARGEST_COPIED_FOLDER, WorkingCopy, Writable};
