//! The private clones in which everything is built, tested and edited.
//!
//! | question | file |
//! |---|---|
//! | what does the user's checkout have? | `project`, `outside` |
//! | where does a checkout go, and what lies around it? | `slot`, `surroundings` |
//! | how is it made, and a tree put in? | `clone`, `contents` |
//! | what do its children get, and what runs beside them? | `launcher`, `services` |
//! | what has an agent left there? | `attempt`, with `ignores`, `leaks` and `private_patches` |
//! | what keeps the cache folder small? | `upkeep` |

mod attempt;
mod call_folder;
mod clone;
mod contents;
mod ignores;
mod launcher;
mod leaks;
mod outside;
mod private_patches;
mod project;
mod services;
mod slot;
mod surroundings;
mod upkeep;
mod visit;
mod walk;

pub use attempt::{Bounds, Taken};
pub use call_folder::notes_path;
pub use clone::Checkout;
pub use leaks::Leaks;
pub use project::Project;
pub use services::{Services, tear_down_after_crashes};
pub use slot::{Cache, Owner};
pub use upkeep::{sizes_of_projects, tidy_cache};
pub use visit::Visit;
