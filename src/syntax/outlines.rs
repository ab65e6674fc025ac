//! A cache of outlines, so that each version of a file is parsed only once.

use std::collections::HashMap;
use std::rc::Rc;

use super::{doctests, outline};
use crate::model::change::Files;
use crate::model::id::BlobId;
use crate::model::outline::Outline;
use crate::model::path::RepoPath;

#[derive(Default)]
pub struct Outlines(HashMap<BlobId, Rc<Outline>>);

impl Outlines {
    /// Returns `None` if the tree has no such file.
    pub fn get(&mut self, files: &dyn Files, path: &RepoPath) -> Option<Rc<Outline>> {
        let cached = self.0.entry(files.blob(path)?);
        Some(Rc::clone(
            cached.or_insert_with(|| Rc::new(read(files, path))),
        ))
    }
}

fn read(files: &dyn Files, path: &RepoPath) -> Outline {
    let Some(text) = files.text(path) else {
        return Outline {
            is_beyond_limits: true,
            ..Outline::default()
        };
    };
    // A Markdown file is part of a crate if it is included as documentation.
    if path.has_extension("md") {
        return Outline {
            doctests: doctests::in_markdown("", &text),
            ..Outline::default()
        };
    }
    outline::read(&text)
}
