//! Brings a run's own commits into the user's branch.
//!
//! | question | file |
//! |---|---|
//! | may the run be merged? | `readiness` |
//! | what would the user's branch hold, and by which commits? | `replay` |
//! | does that pass? | `combined` |
//! | if not, what can the user do? | `way_on` |

mod combined;
mod execute;
mod readiness;
mod replay;
mod way_on;

pub use execute::merge;
pub use readiness::MergeOptions;
