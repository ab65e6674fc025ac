//! The one answer to "is this the same test?".
//!
//! `source` answers it from the syntax alone, before anything is built. `results` answers it for
//! the tests that really ran, and `origin` says whether such a test comes from the start commit.

pub mod origin;
pub mod results;
pub mod source;
