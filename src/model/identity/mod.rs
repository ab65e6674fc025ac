//! The one answer to "is this the same test?".
//!
//! `source` answers it from the syntax alone, before anything is built, and a `revision` records an
//! answer other than a plain yes. `results` answers it for the tests that really ran, and `origin`
//! says whether such a test comes from the start commit.

pub mod origin;
pub mod renames;
pub mod results;
pub mod revision;
pub mod source;
