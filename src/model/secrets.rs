//! The values that must reach neither git nor a report.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::AhoCorasick;

const MASK: &str = "[masked]";
/// Output gets cut and wrapped, so any piece of a secret of this many bytes is masked too.
const PIECE: usize = 12;
/// Shorter values are words and numbers that any text may hold.
const SHORTEST_SECRET: usize = 6;
const SHORTEST_SETTING: usize = 8;

#[derive(Clone, Default)]
pub struct Secrets {
    /// Each value that is surely a secret, with the name of its variable.
    keys: BTreeMap<String, String>,
    /// Finds pieces of those, and of every other value that is masked.
    pieces: Option<AhoCorasick>,
}

impl Secrets {
    /// Of `variables` only those count that look secret. Of an env file, every value is masked.
    pub fn new(variables: &[(String, String)], env_files: &BTreeSet<String>) -> Secrets {
        let settings = Vec::from_iter(env_files.iter().flat_map(|file| settings_in(file)));
        let mut masked = Vec::from_iter(settings.iter().map(|(_, value)| *value));
        masked.retain(|value| value.len() >= SHORTEST_SETTING);

        let mut keys = BTreeMap::new();
        let variables = variables
            .iter()
            .map(|(name, value)| (&name[..], &value[..]));
        for (name, value) in variables.chain(settings) {
            if let Some(secret) = secret_part(name, value) {
                masked.push(secret);
                if is_distinctive(secret) {
                    keys.insert(secret.to_owned(), name.to_owned());
                }
            }
        }
        let pieces = masked
            .iter()
            .flat_map(|value| value.as_bytes().windows(PIECE.min(value.len())));
        Secrets {
            keys,
            pieces: AhoCorasick::new(pieces).ok(),
        }
    }

    pub fn mask(&self, text: &str) -> String {
        let Some(pieces) = &self.pieces else {
            return text.into();
        };
        let mut is_secret = vec![false; text.len()];
        for found in pieces.find_overlapping_iter(text) {
            is_secret[found.range()].fill(true);
        }
        let mut masked = String::new();
        for (offset, letter) in text.char_indices() {
            if !is_secret[offset..offset + letter.len_utf8()].contains(&true) {
                masked.push(letter);
            } else if !masked.ends_with(MASK) {
                masked += MASK;
            }
        }
        masked
    }

    pub fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    /// The value and the name of each key that the text holds whole.
    pub fn keys_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (&'a String, &'a String)> {
        self.keys.iter().filter(|(value, _)| text.contains(*value))
    }
}

pub fn is_env_file(name: &str) -> bool {
    let is_template = ["example", "sample", "template"]
        .iter()
        .any(|it| name.contains(it));
    (name.starts_with(".env") || name.ends_with(".env")) && !is_template
}

fn settings_in(env_file: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut start_of_next = 0;
    env_file.split_inclusive('\n').filter_map(move |line| {
        let from_here = &env_file[start_of_next..];
        start_of_next += line.len();
        let (name, value) = line.split_once('=')?;
        let value = match value.trim().chars().next()? {
            // A key in quotes may go on for several lines.
            quote @ ('"' | '\'') => from_here[name.len()..].split(quote).nth(1)?,
            _ => value.split(" #").next()?.trim(),
        };
        Some((name.split_whitespace().last()?, value))
    })
}

/// The value if its name says that it is secret, or else the password in a URL.
fn secret_part<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    const PARTS: [&str; 6] = [
        "APIKEY",
        "CREDENTIAL",
        "PASSPHRASE",
        "PASSW",
        "SECRET",
        "TOKEN",
    ];
    const WORDS: [&str; 5] = ["AUTH", "KEY", "PASS", "PAT", "PWD"];

    let name = name.to_uppercase();
    let mut secret = value.trim();
    if !PARTS.iter().any(|part| name.contains(part))
        && !name.split('_').any(|word| WORDS.contains(&word))
    {
        let (_scheme, rest) = value.split_once("://")?;
        let (login, _host) = rest.split('/').next()?.rsplit_once('@')?;
        (_, secret) = login.split_once(':')?;
    }
    // `MAX_TOKENS=100000` is no secret.
    let is_count = name.contains("TOKEN") && secret.parse::<u32>().is_ok();
    (secret.len() >= SHORTEST_SECRET && !is_count).then_some(secret)
}

/// Whether honest code is unlikely to hold the value by chance, as it may with `postgres`.
fn is_distinctive(secret: &str) -> bool {
    secret.len() >= 16 || (secret.len() >= 8 && secret.contains(|it: char| it.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn of_variable(name: &str, value: &str) -> Secrets {
        Secrets::new(&[(name.into(), value.into())], &BTreeSet::new())
    }

    #[test]
    fn a_variable_counts_by_its_name_or_by_a_password_in_it() {
        for (name, value, masked) in [
            ("GH_TOKEN", "abcdef", "[masked]"),
            ("api_key", "abcdef", "[masked]"),
            ("DB", "pg://ann:s3cret@db/x", "pg://ann:[masked]@db/x"),
            ("PASSWORD", "83749201", "[masked]"),
            ("KEYBOARD", "abcdef", "abcdef"),
            ("MAX_TOKENS", "100000", "100000"),
            ("USE_AUTH", "true", "true"),
        ] {
            assert_eq!(of_variable(name, value).mask(value), masked);
        }
    }

    #[test]
    fn an_env_file_is_read_as_people_write_it() {
        let file = "export HOST='inner host' # ours\r\nPASSWORD=made-up-1 # old\nLOG=debug\nE=\n";
        let secrets = Secrets::new(&[], &[file.into()].into());
        let text = "inner host, made-up-1, debug";
        assert_eq!(secrets.mask(text), "[masked], [masked], debug");
        let names = Vec::from_iter(secrets.keys_in(text).map(|(_, name)| name));
        assert_eq!(names, ["PASSWORD"]);

        let secrets = Secrets::new(
            &[],
            &["KEY=\"first line\nsecond line of it\"".into()].into(),
        );
        assert_eq!(secrets.mask("second line of it"), "[masked]");
    }

    proptest! {
        #![proptest_config(crate::util::seeded::config())]

        #[test]
        fn a_secret_that_is_cut_short_is_masked_and_nothing_else_is(
            secret in "[A-Zé]{12,40}",
            kept in 12..40usize,
            before in "[a-zß ]{0,9}",
            after in "[a-zß ]{0,9}",
        ) {
            let start: String = secret.chars().take(kept).collect();
            let masked = of_variable("KEY", &secret).mask(&format!("{before}{start} {after}"));
            prop_assert_eq!(masked, format!("{before}[masked] {after}"));
        }
    }
}
