//! Finds the marks, such as `unsafe` or `#[allow(…)]`, that an attempt added or removed. A mark
//! that only moved with its code is neither.

use super::code::Code;
use crate::model::identity::source::SourceFiles;
use crate::model::inventory::SourceFile;
use crate::model::outline::{Fingerprint, Mark, MarkKind};
use crate::model::path::RepoPath;
use crate::util::pairs::pair_off;

/// A mark, with the file that it stands in.
pub struct SourceMark<'a> {
    pub path: &'a RepoPath,
    pub file: &'a SourceFile,
    pub mark: &'a Mark,
}

pub fn added<'a>(code: &'a Code, kind: MarkKind) -> Vec<SourceMark<'a>> {
    without_counterparts(all_marks(&code.after, kind), all_marks(&code.before, kind))
}

pub fn removed<'a>(code: &'a Code, kind: MarkKind) -> Vec<SourceMark<'a>> {
    without_counterparts(all_marks(&code.before, kind), all_marks(&code.after, kind))
}

fn all_marks(files: &SourceFiles, kind: MarkKind) -> Vec<SourceMark<'_>> {
    let mut marks = Vec::new();
    for (path, file) in files {
        for mark in file.outline.marks.iter().filter(|mark| mark.kind == kind) {
            marks.push(SourceMark { path, file, mark });
        }
    }
    marks
}

/// Pairs our marks off with theirs, and returns those of ours that are left. The surest pairs are
/// made first, so that a new mark cannot take the counterpart of an old one.
fn without_counterparts<'a>(
    mut ours: Vec<SourceMark<'a>>,
    mut theirs: Vec<SourceMark<'a>>,
) -> Vec<SourceMark<'a>> {
    for is_pair in [on_same_item_and_code, on_same_code, on_same_item] {
        pair_off(&mut ours, &mut theirs, |one, other| {
            one.mark.lint == other.mark.lint && is_pair(one.mark, other.mark)
        });
    }
    ours
}

fn on_same_item_and_code(one: &Mark, other: &Mark) -> bool {
    one.item == other.item && one.code == other.code
}

/// A mark on a whole module has the default fingerprint, which says nothing about its code.
fn on_same_code(one: &Mark, other: &Mark) -> bool {
    one.code == other.code && one.code != Fingerprint::default()
}

fn on_same_item(one: &Mark, other: &Mark) -> bool {
    one.item == other.item
}
