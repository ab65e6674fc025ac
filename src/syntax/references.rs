//! Guesses which names an item looks up outside itself, from the words around each name in its
//! normal form.

use std::collections::BTreeSet;

use super::names::is_name;

const DECLARING: [&str; 7] = ["fn", "struct", "enum", "trait", "type", "const", "static"];
/// The methods to which a function is commonly passed by name.
const ADAPTERS: [&str; 5] = ["map", "filter", "and_then", "all", "any"];

/// Each reference is written as `name`, `name::`, `name!`, `module::name` or `.method`.
pub fn references(words: &[String]) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    let mut locals = Locals::default();
    let mut names = Vec::new();
    for (position, word) in words.iter().enumerate() {
        if let Some(import) = word.strip_prefix("use ")
            && let Some((path, bound)) = import.split_once(" as ")
        {
            locals.items.insert(bound);
            found.extend(references_of_import(path));
        } else if is_name(word) {
            names.push(Name { words, position });
        }
    }
    for name in &names {
        if name.declares_item() {
            locals.items.insert(name.text());
        }
        if name.declares_variable() {
            locals.variables.insert(name.text());
        }
    }
    for name in &names {
        found.extend(name.reference(&locals));
    }
    found
}

fn references_of_import(path: &str) -> Vec<String> {
    let steps: Vec<&str> = path.split("::").collect();
    if steps.len() == 1 {
        return vec![path.to_owned()];
    }
    let mut references = vec![format!("{}::", steps[0])];
    references.extend(steps.windows(2).map(|pair| pair.join("::")));
    references
}

/// The names that the item declares or imports within itself.
#[derive(Default)]
struct Locals<'a> {
    items: BTreeSet<&'a str>,
    variables: BTreeSet<&'a str>,
}

/// One occurrence of a name. Note that `::` is two words.
struct Name<'a> {
    words: &'a [String],
    position: usize,
}

impl<'a> Name<'a> {
    fn text(&self) -> &'a str {
        &self.words[self.position]
    }

    /// The word this many places before the name, or an empty one.
    fn before(&self, places: usize) -> &'a str {
        match self.position.checked_sub(places) {
            Some(position) => &self.words[position],
            None => "",
        }
    }

    /// The word this many places after the name, or an empty one.
    fn after(&self, places: usize) -> &'a str {
        self.words
            .get(self.position + places)
            .map_or("", String::as_str)
    }

    fn is_capitalised(&self) -> bool {
        self.text().starts_with(char::is_uppercase)
    }

    fn declares_item(&self) -> bool {
        // `&'static T` and `*const T` declare nothing.
        DECLARING.contains(&self.before(1)) && !matches!(self.before(2), "'" | "*")
    }

    fn declares_variable(&self) -> bool {
        let is_bound =
            matches!(self.before(1), "let" | "mut" | "for" | "|") && self.after(1) != "(";
        let has_type = self.after(1) == ":" && self.after(2) != ":";
        (is_bound || has_type) && !self.is_capitalised()
    }

    /// Whether it stands as in `.map(name)`.
    fn is_passed_as_function(&self) -> bool {
        self.before(3) == "."
            && ADAPTERS.contains(&self.before(2))
            && self.before(1) == "("
            && self.after(1) == ")"
    }

    fn reference(&self, locals: &Locals) -> Option<String> {
        let name = self.text();
        if self.before(1) == ":" && self.before(2) == ":" {
            return Some(format!("{}::{name}", self.before(3)));
        }
        // After one dot comes a method or a field. Two dots are a range.
        if self.before(1) == "." && self.before(2) != "." {
            let is_method = matches!(self.after(1), "(" | ":");
            return is_method.then(|| format!(".{name}"));
        }
        if self.after(1) == "!" && matches!(self.after(2), "(" | "[" | "{") {
            return Some(format!("{name}!"));
        }
        if locals.items.contains(name) {
            return None;
        }
        if self.after(1) == ":" && self.after(2) == ":" {
            return Some(format!("{name}::"));
        }
        if locals.variables.contains(name) {
            return None;
        }
        let is_item = self.after(1) == "(" || self.is_capitalised() || self.is_passed_as_function();
        is_item.then(|| name.to_owned())
    }
}
