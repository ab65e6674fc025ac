//! What a run stores, and the state that its events add up to.

mod findings;
mod folder;
mod heading;
mod phase;
mod reader;
mod removal;
mod state;
mod stored;
mod writer;

pub use folder::{RunFolder, RunRef};
pub use heading::{Heading, open_runs, runs};
pub use phase::{Phase, Unjudged};
pub use reader::StoredRun;
pub use removal::{delete_false_starts, delete_run};
pub use state::{Edit, State};
pub use writer::{Journal, lock_branch};
