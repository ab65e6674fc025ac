//! One result is no proof, so both failures and passes are confirmed. `table` says how.
//!
//! | question | file |
//! |---|---|
//! | does this test really fail? | `failures` |
//! | is that our runner's fault? | `authority` |
//! | is that the attempt's fault, or the machine's? | `blame` |
//! | did the goal's tests pass by luck? | `luck` |

mod authority;
mod blame;
mod failures;
mod labels;
mod luck;
mod table;

pub use authority::{ShownToCargo, binaries_collide, cargo_disagrees};
pub use blame::{excuse_failures_of_checkpoint, may_be_the_machines_fault};
pub use failures::{passing, retry_failures, retry_failures_once};
pub use labels::by_target;
pub use luck::{must_be_repeated, rule_out_luck};
