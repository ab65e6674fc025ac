//! Brings a run's own commits into the user's branch, or into a pull request.
//!
//! | question | file |
//! |---|---|
//! | may the run be merged? | `readiness` |
//! | what would the user's branch hold, and by which commits? | `replay` |
//! | does that pass? | `combined` |
//! | if not, what can the user do? | `way_on` |
//! | what goes to the remote? | `pull_request` |

mod combined;
mod execute;
mod pull_request;
mod readiness;
mod replay;
mod way_on;

pub use execute::{merge, verify_mergeable};
pub use pull_request::Destination;
pub use readiness::MergeOptions;
