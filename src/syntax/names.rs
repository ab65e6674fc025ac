//! The identifiers and the file names in an item, read from its normal form.

use std::collections::BTreeSet;

/// Code with one of these in an identifier probably handles files.
const FILE_WORDS: [&str; 10] = [
    "path", "file", "dir", "folder", "join", "read", "open", "load", "include", "glob",
];
const LONGEST_PATH: usize = 200;

pub fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

/// Every identifier, including those that format strings capture.
pub fn identifiers(words: &[String]) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for word in words {
        if is_name(word) {
            found.insert(word.clone());
        }
        if !word.starts_with('"') {
            continue;
        }
        for after_brace in word.split('{').skip(1) {
            if let Some((captured, _)) = after_brace.split_once(['}', ':'])
                && is_name(captured)
            {
                found.insert(captured.to_owned());
            }
        }
    }
    found
}

/// The string literals that could name a file. One without a slash or a dot counts only in code
/// that seems to handle files.
pub fn possible_paths(words: &[String]) -> Vec<String> {
    let handles_files = words
        .iter()
        .any(|word| is_name(word) && is_about_files(word));
    let mut paths = Vec::new();
    for text in words.iter().filter_map(|word| word.strip_prefix('"')) {
        let has_form_of_path = text.len() < LONGEST_PATH && !text.contains('\n');
        if has_form_of_path && (handles_files || text.contains(['/', '.'])) {
            paths.push(text.to_owned());
        }
    }
    paths
}

fn is_about_files(name: &str) -> bool {
    let name = name.to_lowercase();
    FILE_WORDS.iter().any(|part| name.contains(part))
}
