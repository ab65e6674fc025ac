//! Compares two versions of a test, a doctest or a helper.
//!
//! | question | file |
//! |---|---|
//! | what are its statements and lists? | `tree` |
//! | is all of the old version in the new one? | `matching` |
//! | could an added statement disarm an old one? | `additions` |
//! | what is left once wording is set aside? | `rewording` |
//!
//! A mild answer is only a claim, which running the old version has to bear out.

mod additions;
mod matching;
mod rewording;
mod tree;

use super::chunks::{self, Chunk};
use super::lex::lex;
use super::normal::normal;
use super::token::mentions;
use crate::model::identity::renames::Renames;
use crate::model::identity::revision::{Fate, TestCode, Version};
use crate::model::outline::Doctest;
use matching::Matcher;

/// The attributes that hold a test's inputs or say how it should end.
const PART_OF_THE_CHECK: [&str; 4] = ["should_panic", "case", "test_case", "test_matrix"];

/// Gives `Extended`, `Adapted` or `Edited`. What cannot be read is edited. `old_file` is the text
/// that the old version stands in.
pub fn compare(old: &Version, new: &Version, old_file: &str, renames: &Renames) -> Fate {
    let fate = match (&old.code, &new.code) {
        (TestCode::Doctest(old), TestCode::Doctest(new)) => compare_doctests(old, new, renames),
        _ => compare_items(old, new, old_file, renames),
    };
    crate::syntax::lex::forget_sources();
    fate.unwrap_or(Fate::Edited)
}

fn compare_doctests(old: &Doctest, new: &Doctest, renames: &Renames) -> Option<Fate> {
    if old.flags != new.flags || (new.no_run && !old.no_run) {
        return None;
    }
    let as_function = |doctest: &Doctest| lex(&format!("fn main() {{\n{}\n}}", doctest.code));
    let must_fail = old.flags.contains("should_panic") || old.flags.contains("compile_fail");
    let matcher = Matcher::new(&normal(&as_function(old)?), must_fail, &old.code);
    Some(matcher.fate_as(&normal(&as_function(new)?), renames))
}

fn compare_items(old: &Version, new: &Version, old_file: &str, renames: &Renames) -> Option<Fate> {
    let read = |version: &Version| chunks::split(&lex(&version.text)?).chunks.pop();
    let (old_chunk, new_chunk) = (read(old)?, read(new)?);
    let mut fate = compare_attributes(&old_chunk, &new_chunk);

    let mut old_words = normal(old_chunk.without_visibility());
    if old.name() != new.name() {
        fate = fate.max(Fate::Adapted);
        *old_words.iter_mut().find(|word| *word == old.name())? = new.name().into();
    }
    let mut attributes = old_chunk.attributes.iter();
    let must_fail = attributes.any(|attribute| mentions(&attribute.content, "should_panic"));
    let new_words = normal(new_chunk.without_visibility());
    let matcher = Matcher::new(&old_words, must_fail, old_file);
    Some(fate.max(matcher.fate_as(&new_words, renames)))
}

fn compare_attributes(old: &Chunk, new: &Chunk) -> Fate {
    let words_of = |chunk: &Chunk| -> Vec<Vec<String>> {
        let attributes = chunk.attributes.iter();
        attributes
            .filter(|attribute| !attribute.is_inert() && !attribute.is_gate())
            .map(|attribute| normal(&attribute.content))
            .collect()
    };
    let (old, new) = (words_of(old), words_of(new));
    let has = |words: &[String], names: &[&str]| words.iter().any(|word| names.contains(&&**word));

    let mut fate = Fate::Extended;
    for lost in old.iter().filter(|words| !new.contains(words)) {
        if has(lost, &PART_OF_THE_CHECK) {
            return Fate::Edited;
        }
        fate = Fate::Adapted;
    }
    for gained in new.iter().filter(|words| !old.contains(words)) {
        if has(gained, &["should_panic"]) {
            return Fate::Edited;
        }
        if !has(gained, &PART_OF_THE_CHECK) {
            fate = Fate::Adapted;
        }
    }
    fate
}
