//! Counts words, more slowly than it has to.

/// How many different words the text has, whatever their case.
pub fn distinct(text: &str) -> usize {
    let mut seen = Vec::new();
    for word in text.split_whitespace() {
        if !seen.contains(&word.to_lowercase()) {
            seen.push(word.to_lowercase());
        }
    }
    seen.len()
}

/// Whether the word has more than eight letters.
pub fn is_long(word: &str) -> bool {
    word.chars().count() > 8
}
