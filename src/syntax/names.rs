//! The names that an item uses, read from the normal form of its tokens.

use std::collections::BTreeSet;

const DECLARING: [&str; 7] = ["fn", "struct", "enum", "trait", "type", "const", "static"];
/// Methods to which a function is commonly passed by name.
const ADAPTERS: [&str; 5] = ["map", "filter", "and_then", "all", "any"];
const FILE_WORDS: [&str; 10] = [
    "path", "file", "dir", "folder", "join", "read", "open", "load", "include", "glob",
];

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

/// Every identifier, with those that format strings capture.
pub fn identifiers(words: &[String]) -> BTreeSet<String> {
    let strings = words.iter().filter(|word| word.starts_with('"'));
    let captured = strings
        .flat_map(|text| text.split('{').skip(1))
        .filter_map(|rest| rest.split_once(['}', ':']));
    let all = words
        .iter()
        .map(String::as_str)
        .chain(captured.map(|(name, _)| name));
    all.filter(|word| is_name(word)).map(String::from).collect()
}

/// The string literals that could name a file. A plain word counts only in code that seems to handle files.
pub fn possible_paths(words: &[String]) -> Vec<String> {
    let is_about_files = |word: &String| {
        FILE_WORDS
            .iter()
            .any(|part| word.to_lowercase().contains(part))
    };
    let strings = words.iter().filter_map(|word| word.strip_prefix('"'));
    let handles_files = words
        .iter()
        .filter(|word| is_name(word))
        .any(is_about_files);
    let paths = strings.filter(|text| text.len() < 200 && !text.contains('\n'));
    paths
        .filter(|text| handles_files || text.contains(['/', '.']))
        .map(String::from)
        .collect()
}

/// What the item looks up outside itself: `name`, `name::`, `name!`, `module::name` and `.method`.
pub fn references(words: &[String]) -> BTreeSet<String> {
    let at = |index: usize, offset: isize| {
        index
            .checked_add_signed(offset)
            .and_then(|index| words.get(index))
            .map_or("", String::as_str)
    };
    let names = || (0..words.len()).filter(|&index| is_name(&words[index]));
    // `&'static T` and `*const T` declare nothing.
    let is_item =
        |index: usize| DECLARING.contains(&at(index, -1)) && !["'", "*"].contains(&at(index, -2));
    let is_variable = |index: usize| {
        let follows_binder =
            ["let", "mut", "for", "|"].contains(&at(index, -1)) && at(index, 1) != "(";
        let has_type = at(index, 1) == ":" && at(index, 2) != ":";
        (follows_binder || has_type) && !words[index].starts_with(char::is_uppercase)
    };
    let those = |wanted: &dyn Fn(usize) -> bool| -> BTreeSet<&str> {
        names()
            .filter(|&index| wanted(index))
            .map(|index| words[index].as_str())
            .collect()
    };
    let (items, variables) = (those(&is_item), those(&is_variable));
    let imported: BTreeSet<_> = words
        .iter()
        .filter_map(|word| word.strip_prefix("use ")?.split_once(" as "))
        .collect();
    let is_own =
        |name: &str| items.contains(name) || imported.iter().any(|(_, bound)| *bound == name);

    let mut found = BTreeSet::new();
    for (path, _) in &imported {
        let steps: Vec<_> = path.split("::").collect();
        found.insert(if steps.len() == 1 {
            steps[0].into()
        } else {
            format!("{}::", steps[0])
        });
        found.extend(steps.windows(2).map(|pair| pair.join("::")));
    }
    for index in names().filter(|&index| !words[index].starts_with("use ")) {
        let name = &words[index];
        let is_passed = (at(index, -3), at(index, -1), at(index, 1)) == (".", "(", ")")
            && ADAPTERS.contains(&at(index, -2));
        found.extend(
            match (at(index, -2), at(index, -1), at(index, 1), at(index, 2)) {
                (":", ":", ..) => Some(format!("{}::{name}", at(index, -3))),
                (before, ".", next, _) if before != "." => {
                    ["(", ":"].contains(&next).then(|| format!(".{name}"))
                }
                (.., "!", "(" | "[" | "{") => Some(format!("{name}!")),
                _ if is_own(name) => None,
                (.., ":", ":") => Some(format!("{name}::")),
                _ if variables.contains(name.as_str()) => None,
                (.., next, _) => (next == "(" || name.starts_with(char::is_uppercase) || is_passed)
                    .then(|| name.clone()),
            },
        );
    }
    found
}
