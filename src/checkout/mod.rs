//! The private clones in which everything is built, tested and edited.
//!
//! | question | file |
//! |---|---|
//! | what does the user's checkout have? | `project`, `outside` |
//! | where does a checkout go, and what lies around it? | `slot`, `surroundings` |
//! | how is it made, and a tree put in? | `clone`, `contents` |
//! | what has an agent left there? | `attempt`, with `ignores` and `leaks` |

mod attempt;
mod call_folder;
mod clone;
mod contents;
mod ignores;
mod leaks;
mod outside;
mod project;
mod slot;
mod surroundings;
mod visit;
mod walk;

pub use attempt::{Bounds, Taken};
pub use call_folder::notes_path;
pub use clone::Checkout;
pub use leaks::Leaks;
pub use project::Project;
pub use slot::{Cache, Owner};
pub use visit::Visit;
