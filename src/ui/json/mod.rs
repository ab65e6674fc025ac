//! The public JSON lines of `--message-format json`. Scripts rely on these types, so a field may be
//! added, and never renamed or removed.

mod message;
mod parts;

pub use message::Message;
