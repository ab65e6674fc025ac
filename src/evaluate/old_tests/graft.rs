//! Builds a tree that has today's code with the start commit's version of each revised test.
//!
//! A target builds as a whole or not at all. So each piece of a file has a second choice, which it
//! falls back on if the compiler objects to it, and the other old tests still get their run.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;

use crate::evaluate::baseline::Baseline;
use crate::evaluate::evaluation::Evaluation;
use crate::git::Repo;
use crate::model::change::{Edit, Files};
use crate::model::evidence::Diagnostic;
use crate::model::id::TreeId;
use crate::model::identity::revision::{Revision, TestCode, Version, originals};
use crate::model::identity::source::all_items;
use crate::model::inventory::{Inventory, SourceFile};
use crate::model::layout::{TargetId, TargetKind};
use crate::model::outline::{Item, ItemKind};
use crate::model::path::RepoPath;

/// An old doctest is run as the documentation of an empty module with this name. `position` is that
/// of its revision.
pub fn doctest_holder(position: usize) -> String {
    format!("original_{position}")
}

pub struct Graft<'a> {
    tree: &'a TreeId,
    now: &'a Inventory,
    files: BTreeMap<RepoPath, GraftedFile>,
    data: Vec<Edit>,
    /// What the compiler said to each old version that had to go, by the position of its revision.
    errors: BTreeMap<usize, String>,
}

struct GraftedFile {
    source: String,
    pieces: Vec<Piece>,
}

/// Text that takes the place of some bytes of today's source.
struct Piece {
    range: Range<usize>,
    text: String,
    second_choice: Option<String>,
    /// The position of the revision whose old version this is.
    revision: Option<usize>,
}

impl Piece {
    fn inserted(at: usize, text: String) -> Piece {
        Piece {
            range: at..at,
            text,
            second_choice: Some(String::new()),
            revision: None,
        }
    }
}

impl GraftedFile {
    /// The text, and the lines that each piece takes up in it. Of nested pieces the outer one wins.
    fn render(&self) -> (String, Vec<Range<usize>>) {
        let mut text = String::new();
        let mut lines = Vec::new();
        let mut copied = 0;
        for piece in &self.pieces {
            let Some(between) = self.source.get(copied..piece.range.start) else {
                lines.push(0..0);
                continue;
            };
            // Each piece gets lines of its own, so that an error's line names one piece.
            text += &format!("{between}\n");
            let first = text.matches('\n').count() + 1;
            text += &format!("{}\n", piece.text);
            lines.push(first..first + piece.text.matches('\n').count() + 1);
            copied = piece.range.end;
        }
        (text + &self.source[copied..], lines)
    }
}

impl<'a> Graft<'a> {
    pub fn new(
        repo: &Repo,
        baseline: &Baseline,
        evaluation: &'a Evaluation,
        revisions: &[&Revision],
    ) -> Result<Graft<'a>> {
        let (start, now) = (baseline.inventory(), &*evaluation.inventory);
        let tree = &evaluation.evidence.tree;
        let mut pieces: BTreeMap<&RepoPath, Vec<Piece>> = BTreeMap::new();
        let mut data = Vec::new();
        let new_files = repo.files(tree)?;
        for (position, &Revision { old, new, .. }) in revisions.iter().enumerate() {
            let Some(new) = new else { continue };
            match &new.code {
                TestCode::Data => data.push((
                    old.path.clone(),
                    repo.files(baseline.tree())?.entry(&old.path),
                )),
                TestCode::Item(item) => {
                    let in_file = pieces.entry(&new.path).or_default();
                    in_file.push(old_version(position, old, new, item));
                }
                TestCode::Doctest(_) => {
                    let Some(root) = library_root(now, &new.path) else {
                        continue;
                    };
                    let end = new_files.text(root).unwrap_or_default().len();
                    let holder = format!(
                        "#[doc = {:?}] pub mod {} {{}}",
                        old.text,
                        doctest_holder(position)
                    );
                    pieces
                        .entry(root)
                        .or_default()
                        .push(Piece::inserted(end, holder));
                }
            }
        }
        add_support(&mut pieces, start, evaluation, &new_files);

        let mut files = BTreeMap::new();
        for (path, mut pieces) in pieces {
            pieces.sort_by_key(|piece| (piece.range.start, piece.range.end));
            let source = new_files.text(path).unwrap_or_default();
            files.insert(path.clone(), GraftedFile { source, pieces });
        }
        Ok(Graft {
            tree,
            now,
            files,
            data,
            errors: BTreeMap::new(),
        })
    }

    pub fn write_tree(&self, repo: &Repo) -> Result<TreeId> {
        let mut edits = self.data.clone();
        for (path, file) in &self.files {
            edits.push((
                path.clone(),
                Some(repo.objects().write_file(file.render().0)?),
            ));
        }
        repo.objects().edit_tree(self.tree, edits)
    }

    /// Why this revision's old version does not build, if it does not.
    pub fn error_in(&self, position: usize) -> Option<&str> {
        self.errors.get(&position).map(String::as_str)
    }

    /// Takes the second choice of each piece that keeps one of these targets from building. Returns
    /// whether that changed anything.
    pub fn make_way_for(&mut self, broken: &[&TargetId], errors: &[Diagnostic]) -> bool {
        let is_relevant = |error: &&Diagnostic| {
            broken
                .iter()
                .any(|target| error.target == Some(target.as_code()))
        };
        let errors = Vec::from_iter(errors.iter().filter(is_relevant));
        let layout = &self.now.layout;
        let roots = Vec::from_iter(
            broken
                .iter()
                .filter_map(|target| Some(&layout.target(target)?.root)),
        );
        let now = self.now;
        self.fall_back(|path, lines, _| {
            let is_there = |error: &&&Diagnostic| {
                error.file.as_ref() == Some(path)
                    && error.line.is_some_and(|line| lines.contains(&line))
            };
            let there = String::from_iter(
                errors
                    .iter()
                    .filter(is_there)
                    .map(|it| it.rendered.as_str()),
            );
            (!there.is_empty()).then_some(there)
        }) || self.fall_back(|path, _, piece| {
            // No piece is to blame by its lines, so every old version in those targets has to go.
            let crates = &now.files.get(path)?.place.crates;
            (piece.revision.is_some() && roots.iter().any(|root| crates.contains(*root))).then(
                || {
                    errors
                        .first()
                        .map(|error| error.rendered.clone())
                        .unwrap_or_default()
                },
            )
        })
    }

    fn fall_back(
        &mut self,
        objection: impl Fn(&RepoPath, &Range<usize>, &Piece) -> Option<String>,
    ) -> bool {
        let mut has_changed = false;
        for (path, file) in &mut self.files {
            let (_, lines) = file.render();
            for (piece, lines) in file.pieces.iter_mut().zip(lines) {
                if let Some(error) = objection(path, &lines, piece)
                    && let Some(second_choice) = piece.second_choice.take()
                {
                    piece.text = second_choice;
                    self.errors
                        .extend(piece.revision.map(|position| (position, error)));
                    has_changed = true;
                }
            }
        }
        has_changed
    }
}

fn old_version(position: usize, old: &Version, new: &Version, new_item: &Item) -> Piece {
    let text = if old.name() == new.name() {
        old.text.clone()
    } else if new.is_test() {
        // Under its new name, its result can be found by the same id.
        old.text.replacen(
            &format!("fn {}", old.name()),
            &format!("fn {}", new.name()),
            1,
        )
    } else {
        // The new tests know a renamed helper only by its new name.
        format!("{}\n{}", old.text, new.text)
    };
    Piece {
        range: new_item.range.clone(),
        text,
        second_choice: Some(new.text.clone()),
        revision: Some(position),
    }
}

fn library_root<'a>(now: &'a Inventory, path: &RepoPath) -> Option<&'a RepoPath> {
    let crates = &now.files.get(path)?.place.crates;
    let mut targets = now.layout.targets().map(|(_, target)| target);
    let library =
        targets.find(|target| target.kind == TargetKind::Lib && crates.contains(&target.root))?;
    Some(&library.root)
}

/// Gives the old versions the imports that they had, and lets new test code make way for them.
fn add_support<'a>(
    pieces: &mut BTreeMap<&'a RepoPath, Vec<Piece>>,
    start: &Inventory,
    evaluation: &'a Evaluation,
    new_files: &dyn Files,
) {
    let mut known = originals(&evaluation.revisions);
    known.extend(all_items(&start.files).map(|old| (old.item.fingerprint, old.item.fingerprint)));
    for (path, file) in &evaluation.inventory.files {
        let is_new = |item: &&Item| {
            let is_whole = !matches!(item.kind, ItemKind::Import { .. } | ItemKind::Module { .. });
            is_whole && !known.contains_key(&item.fingerprint)
        };
        let new_items = Vec::from_iter(file.test_items().filter(is_new));
        let has_old_version = pieces
            .get(path)
            .is_some_and(|it| it.iter().any(|piece| piece.revision.is_some()));
        let first = file.outline.items.iter().map(|item| item.range.start).min();
        let Some(first) = first.filter(|_| has_old_version || !new_items.is_empty()) else {
            continue;
        };
        let source = new_files.text(path).unwrap_or_default();
        let in_file = pieces.entry(path).or_default();
        // What only the new versions use is now unused, and the project may deny warnings.
        in_file.push(Piece::inserted(first, "#![allow(warnings, unused)]".into()));
        if let Some(old_file) = start.files.get(path) {
            in_file.extend(dropped_imports(old_file, file));
        }
        for item in new_items {
            let text = source[item.range.clone()].to_owned();
            in_file.push(Piece {
                range: item.range.clone(),
                ..Piece::inserted(0, text)
            });
        }
    }
}

fn dropped_imports(old_file: &SourceFile, file: &SourceFile) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for old in old_file.test_items() {
        let ItemKind::Import { path } = &old.kind else {
            continue;
        };
        let beside = Vec::from_iter(file.test_items().filter(|item| item.scope == old.scope));
        let binds_no_name = matches!(old.name.as_str(), "*" | "_");
        let is_there = beside
            .iter()
            .any(|item| item.name == old.name && (!binds_no_name || item.kind == old.kind));
        let neighbour = beside
            .iter()
            .find(|item| !matches!(item.kind, ItemKind::Member { .. }));
        if !is_there && let Some(neighbour) = neighbour {
            let ending = if old.name == "*" {
                "::*".into()
            } else {
                format!(" as {}", old.name)
            };
            let statement = format!("#[cfg(test)] use {}{ending};", path.join("::"));
            pieces.push(Piece::inserted(neighbour.range.start, statement));
        }
    }
    pieces
}
