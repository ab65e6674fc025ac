//! Calls an agent and reads its answer.

mod call;
mod fix;
mod presets;
pub mod prompt;
mod reply;
mod request;
mod roster;

pub use call::call;
pub use reply::Reply;
pub use request::Request;
pub use roster::{first_installed, roster, verify_roster};
