//! What a run stores, and the state that its events add up to.

mod findings;
mod folder;
mod phase;
mod reader;
mod removal;
mod state;
mod stored;
mod writer;

pub use folder::{RunFolder, RunRef};
pub use phase::{Phase, Unjudged};
pub use reader::{StoredRun, open_runs, runs};
pub use removal::{delete_false_starts, delete_refs, delete_run};
pub use state::{PersonsEdit, State};
pub use writer::{Journal, lock_checkout};
