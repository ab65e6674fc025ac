//! The part of `merge` and `abort` that changes things.
//!
//! Both work out a `Handover`, which is on the disk before anything changes. Each of its steps can
//! be repeated, so the next command finishes one that was cut short.

mod checkout;
mod execute;
mod plan;

pub use execute::{carry_out, finish_earlier};
pub use plan::{CheckoutMove, Command, Handover, LastStep};
