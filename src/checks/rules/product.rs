//! The code outside tests that an attempt has added or changed, item by item.

use std::collections::BTreeSet;

use crate::model::change::Files;
use crate::model::finding::Finding;
use crate::model::identity::source::{SourceFiles, all_items};
use crate::model::inventory::Inventory;
use crate::model::layout::TargetKind;
use crate::model::outline::{Item, ItemKind};
use crate::model::path::RepoPath;
use crate::model::reason::Kind;
use crate::syntax::{Sign, SignKind, signs_in};
use crate::util::pairs::pair_off;

/// An item of a library or a program, with its source.
pub struct ProductItem {
    pub path: RepoPath,
    pub item: Item,
    pub text: String,
    /// The line at which the text starts, with the item's attributes.
    first_line: usize,
    signs: Vec<Sign>,
}

impl ProductItem {
    /// `line` counts from the start of the text. `deed` completes a sentence about the item.
    pub fn finding(&self, kind: Kind, line: usize, deed: &str, advice: &str) -> Finding {
        self.finding_about(&self.item.name, kind, line, deed, advice)
    }

    /// Like `finding`, but the sentence is about something that the item declares.
    pub fn finding_about(
        &self,
        name: &str,
        kind: Kind,
        line: usize,
        deed: &str,
        advice: &str,
    ) -> Finding {
        // A file that `include!` brings in may hold a bare expression.
        let subject = if name.is_empty() {
            "code".into()
        } else {
            format!("`{name}`")
        };
        let message = format!("{subject} in `{}` {deed}", self.path);
        Finding::new(kind, &self.path, message, advice)
            .with_line(self.first_line + line - 1)
            .with_key(self.item.fingerprint)
            .with_hunks([self.lines_around(line)])
    }

    /// The file's own diff could be long, and would not say which line is meant.
    fn lines_around(&self, line: usize) -> String {
        let mut shown = String::new();
        for (number, text) in (1usize..).zip(self.text.lines()) {
            if number.abs_diff(line) <= 2 {
                let mark = if number == line { '+' } else { ' ' };
                shown += &format!("{mark}{text}\n");
            }
        }
        shown
    }
}

/// The items that only one side of the diff has. One that has merely moved is in neither list.
pub struct ProductChange {
    pub old: Vec<ProductItem>,
    pub new: Vec<ProductItem>,
}

pub struct NewSign<'a> {
    pub owner: &'a ProductItem,
    pub subject: String,
    pub line: usize,
}

impl ProductChange {
    /// The signs of this kind that the old items have no counterpart for.
    pub fn new_signs(&self, kind: SignKind) -> Vec<NewSign<'_>> {
        let (mut old, mut new) = (signs(&self.old, kind), signs(&self.new, kind));
        let names_now = BTreeSet::from_iter(self.new.iter().map(|new| &new.item.name));
        // Signs that stayed in their item are paired first, so that the new one is what is left.
        for must_stay in [true, false] {
            pair_off(&mut new, &mut old, |sign, other| {
                let has_stayed = other.owner.item.name == sign.owner.item.name;
                let is_gone = !names_now.contains(&other.owner.item.name);
                other.subject == sign.subject && (has_stayed || (!must_stay && is_gone))
            });
        }
        new
    }
}

pub fn signs(items: &[ProductItem], kind: SignKind) -> Vec<NewSign<'_>> {
    let mut found = Vec::new();
    for owner in items {
        for sign in &owner.signs {
            if sign.kind == kind {
                found.push(NewSign {
                    owner,
                    subject: sign.subject.clone(),
                    line: sign.line,
                });
            }
        }
    }
    found
}

/// The product's items in `files`, apart from those that `other` has too.
pub fn items_only_in(
    files: &SourceFiles,
    other: &SourceFiles,
    inventory: &Inventory,
    texts: &dyn Files,
) -> Vec<ProductItem> {
    let known = BTreeSet::from_iter(
        all_items(other)
            .filter(|found| !found.is_test_code())
            .map(|found| (found.item.fingerprint, &found.item.gates)),
    );
    let targets = inventory.layout.targets().map(|(_, target)| target);
    let products = targets.filter(|it| matches!(it.kind, TargetKind::Lib | TargetKind::Bin));
    let roots = BTreeSet::from_iter(products.map(|target| target.root.clone()));

    let mut found = Vec::new();
    for (path, file) in files {
        if file.place.crates.is_disjoint(&roots) {
            continue;
        }
        let text = texts.text(path).unwrap_or_default();
        let line_ends = Vec::from_iter(text.match_indices('\n').map(|(offset, _)| offset));
        for item in &file.outline.items {
            if !file.is_test_code(item) && !known.contains(&(item.fingerprint, &item.gates)) {
                let text = own_text(item, &text);
                found.push(ProductItem {
                    path: path.clone(),
                    item: item.clone(),
                    text: text.into(),
                    signs: signs_in(text),
                    first_line: 1 + line_ends.partition_point(|end| *end < item.range.start),
                });
            }
        }
    }
    found
}

/// What a module holds belongs to its own items.
fn own_text<'a>(item: &Item, file: &'a str) -> &'a str {
    match item.kind {
        ItemKind::Module { .. } => "",
        _ => file.get(item.range.clone()).unwrap_or_default(),
    }
}
