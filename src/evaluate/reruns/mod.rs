//! The rerun policy. One result is no proof, so both failures and passes are confirmed.
//!
//! | question | file |
//! |---|---|
//! | does this test really fail? | `failures` |
//! | is that our runner's fault? | `authority` |
//! | is that the attempt's fault? | `blame` |
//! | is a failed build the machine's fault? | `build` |
//! | did the goal's tests pass by luck? | `luck` |
//! | how often do we ask? | `rounds` |

mod authority;
mod blame;
mod build;
mod failures;
mod labels;
mod luck;
mod rounds;

pub use authority::{binaries_collide, cargo_disagrees};
pub use blame::excuse_failures_of_checkpoint;
pub use build::{is_unexplained_breakage, verify_checkpoint_builds};
pub use failures::{retry_failures, retry_failures_once};
pub use luck::{must_be_repeated, rule_out_luck};
