//! The values that must reach neither git nor a report.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use aho_corasick::AhoCorasick;

const MASK: &str = "[masked]";

/// Output gets cut and wrapped, so any piece of a secret of this many bytes is masked too.
const PIECE: usize = 12;

/// Shorter values are words and numbers that any text may hold.
const SHORTEST_SECRET: usize = 6;
const SHORTEST_SETTING: usize = 8;

/// A name with its value.
pub type Variable = (String, String);

#[derive(Clone, Default)]
pub struct Secrets {
    /// The names of the values that are surely secrets, and what finds those values in that order.
    names: Vec<String>,
    keys: Option<AhoCorasick>,
    /// The pieces of those, and of every other value that is masked.
    pieces: HashSet<Piece>,
}

/// Some bytes, filled up with zeros.
type Piece = [u8; PIECE];

fn piece(bytes: &[u8]) -> Piece {
    let mut piece = [0; PIECE];
    piece[..bytes.len()].copy_from_slice(bytes);
    piece
}

impl Secrets {
    /// Of `variables` only those count that look secret. Of an env file, every value is masked.
    pub fn new(variables: &[Variable], env_files: &BTreeSet<String>) -> Secrets {
        let settings = Vec::from_iter(env_files.iter().flat_map(|file| settings_in(file)));
        let mut masked = Vec::from_iter(settings.iter().map(|(_, value)| value.as_str()));
        masked.retain(|value| value.len() >= SHORTEST_SETTING);

        let mut keys = BTreeMap::new();
        for (name, value) in variables.iter().chain(&settings) {
            if let Some(secret) = secret_part(name, value) {
                masked.push(secret);
                if is_distinctive(secret) {
                    keys.insert(secret, name.clone());
                }
            }
        }
        let pieces = masked
            .iter()
            .flat_map(|value| value.as_bytes().windows(PIECE.min(value.len())));
        Secrets {
            pieces: pieces.map(piece).collect(),
            keys: AhoCorasick::new(keys.keys()).ok(),
            names: keys.into_values().collect(),
        }
    }

    pub fn mask(&self, text: &str) -> String {
        if self.pieces.is_empty() {
            return text.into();
        }
        let mut is_secret = vec![false; text.len()];
        for length in SHORTEST_SECRET..=PIECE {
            for (start, window) in text.as_bytes().windows(length).enumerate() {
                if self.pieces.contains(&piece(window)) {
                    is_secret[start..start + length].fill(true);
                }
            }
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
        !self.names.is_empty()
    }

    /// The value and the name of each key that the text holds whole.
    pub fn keys_in<'a>(&'a self, text: &'a str) -> BTreeMap<&'a str, &'a String> {
        let found = self
            .keys
            .iter()
            .flat_map(|keys| keys.find_overlapping_iter(text));
        found
            .map(|it| (&text[it.range()], &self.names[it.pattern()]))
            .collect()
    }
}

pub fn is_env_file(name: &str) -> bool {
    let is_template = ["example", "sample", "template"]
        .iter()
        .any(|it| name.contains(it));
    (name.starts_with(".env") || name.ends_with(".env")) && !is_template
}

/// Programs differ on `$`, so each value counts both with and without substitution.
fn settings_in(env_file: &str) -> Vec<Variable> {
    let text = env_file.replace("\r\n", "\n");
    let mut settings = Vec::new();
    for text in BTreeSet::from([text.replace('$', "\0"), text]) {
        for setting in dotenvy::from_read_iter(text.as_bytes()) {
            match setting {
                Ok((name, value)) => settings.push((name, value.replace('\0', "$"))),
                // One stray quote makes it refuse all that follows.
                Err(dotenvy::Error::LineParse(rest, _)) if rest.trim_end().contains('\n') => {
                    settings.extend(rest.lines().flat_map(settings_in));
                }
                // Other programs take what this one refuses, such as a value with spaces.
                Err(dotenvy::Error::LineParse(rest, _)) => {
                    settings.push((String::new(), rest.replace('\0', "$")))
                }
                Err(_) => break,
            }
        }
    }
    settings
}

/// The words of a command as variables. A word is named by the flag before it, and one that looks like a
/// key needs no name.
pub fn in_arguments(words: &[String]) -> Vec<Variable> {
    let mut variables = Vec::new();
    let mut flag = "";
    for word in words
        .iter()
        .flat_map(|it| it.split([' ', '"', '\'']))
        .filter(|it| !it.is_empty())
    {
        let (name, value) = word.split_once('=').unwrap_or((flag, word));
        let looks_like_a_key = value.split(['-', '_']).any(|part| {
            part.len() >= 16
                && part.bytes().all(|it| it.is_ascii_alphanumeric())
                && part.contains(char::is_numeric)
        });
        variables.push((
            if looks_like_a_key {
                "an agent's key"
            } else {
                name
            }
            .into(),
            value.into(),
        ));
        flag = if word.starts_with('-') && !word.contains('=') {
            word
        } else {
            ""
        };
    }
    variables
}

/// The password in a URL, or else the value if its name says that it is secret and it could be.
fn secret_part<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    const WORDS: [&str; 6] = ["AUTH", "KEY", "KEYS", "PASS", "PAT", "PWD"];
    // These also end compounds such as `PGPASSWORD`.
    const ENDINGS: [&str; 9] = [
        "APIKEY",
        "CREDENTIAL",
        "CREDENTIALS",
        "PASSPHRASE",
        "PASSWD",
        "PASSWORD",
        "SECRET",
        "SECRETS",
        "TOKEN",
    ];
    // With one of these at its end, a name is about a secret.
    const ABOUT: [&str; 14] = [
        "ALGORITHM",
        "DIR",
        "DOMAIN",
        "ENDPOINT",
        "FILE",
        "HEADER",
        "HOST",
        "ISSUER",
        "METHOD",
        "MODE",
        "NAME",
        "PATH",
        "PROVIDER",
        "TYPE",
    ];

    let name = name.to_uppercase();
    let words = Vec::from_iter(name.split(|it: char| !it.is_alphanumeric()));
    let mut secret = value.trim();
    let says_secret =
        |word: &&str| WORDS.contains(word) || ENDINGS.iter().any(|it| word.ends_with(it));
    if let Some((_scheme, rest)) = secret.split_once("://")
        && !says_secret(words.last()?)
    {
        let (login, _host) = rest.split('/').next()?.rsplit_once('@')?;
        secret = login.split_once(':')?.1;
    } else {
        // `TOKEN_LIFETIME=604800` is no secret.
        let is_count = !says_secret(words.last()?) && secret.parse::<f64>().is_ok();
        if !words.iter().any(says_secret) || ABOUT.contains(words.last()?) || is_count {
            return None;
        }
    }
    (secret.len() >= SHORTEST_SECRET).then_some(secret)
}

/// Whether honest code is unlikely to hold the value by chance, as it may with `postgres`.
fn is_distinctive(secret: &str) -> bool {
    secret.len() >= 16 || (secret.len() >= 8 && secret.contains(|it: char| it.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_stray_quote_hides_no_later_key_and_a_url_within_a_key_does_not_excuse_it() {
        let file = BTreeSet::from(["OWNER=O'Brien\nAPI_KEY=made-up-0123456789\n".to_owned()]);
        assert_eq!(
            Secrets::new(&[], &file).keys_in("made-up-0123456789").len(),
            1
        );
        let json = r#"{"uri":"https://example.com/a","key":"made-up"}"#;
        assert_eq!(
            of_variable("CLOUD_CREDENTIALS", json).mask(json),
            "[masked]"
        );
    }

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
            ("PGPASSWORD", "abcdef", "[masked]"),
            ("TOKENIZER_MODEL", "bert-base-v2", "bert-base-v2"),
            (
                "AUTH_URL",
                "https://example.org/v2",
                "https://example.org/v2",
            ),
            ("API_KEY_HEADER", "x-service-key-v2", "x-service-key-v2"),
            ("TOKEN_LIFETIME", "604800", "604800"),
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
        let names = Vec::from_iter(secrets.keys_in(text).into_values());
        assert_eq!(names, ["PASSWORD"]);

        let secrets = Secrets::new(
            &[],
            &["KEY=\"first line\nsecond line of it\"".into()].into(),
        );
        assert_eq!(secrets.mask("second line of it"), "[masked]");
    }

    #[test]
    fn escapes_substitutions_and_lines_that_are_not_understood_are_masked() {
        let file =
            "A=made-up-1\t# ours\nB=\"made\\\"up-2\"\nC=${A}3\nD=made$up$4\nE=made up five\n";
        let secrets = Secrets::new(&[], &[file.into()].into());
        for value in [
            "made-up-1",
            "made\"up-2",
            "made-up-13",
            "made$up$4",
            "made up five",
        ] {
            assert_eq!(secrets.mask(value), MASK);
        }
    }

    #[test]
    fn an_argument_counts_by_its_flag_or_by_its_look() {
        let line =
            "--api-key hunter22 --token=hunter33 sk-0123456789abcdef --model large-2026-01-01";
        let secrets = Secrets::new(&in_arguments(&[line.into()]), &BTreeSet::new());
        assert_eq!(
            secrets.mask(line),
            "--api-key [masked] --token=[masked] [masked] --model large-2026-01-01"
        );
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
