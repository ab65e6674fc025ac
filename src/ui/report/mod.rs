//! A run as a document to share. The templates lie beside this file.

mod grid;
mod html;
mod markdown;
mod overview;
mod plot;

pub use html::html;
pub use markdown::markdown;
