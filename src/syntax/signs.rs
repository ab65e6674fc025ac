//! Finds the signs, within one item, that its code may pass a test without doing the work.

use proc_macro2::TokenTree;

use super::lex::lex;
use super::names::is_name;
use super::normal::normal;
use super::token::{Token, inside, mentions, split_at_commas, strings};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SignKind {
    Todo,
    /// `unimplemented!`, or a panic that says the same.
    Unimplemented,
    /// A branch on something that tells a test from real use. The subject names that in words.
    TestDetection,
    DebugBranch,
    /// A `cfg` on the feature that is the subject.
    FeatureBranch,
    /// The subject is the name of the static, or `set_var`.
    GlobalState,
    /// A comparison that ignores an operand, which is the subject.
    IgnoredOperand,
}

pub struct Sign {
    pub kind: SignKind,
    pub subject: String,
    /// Counted from the item's first line, which is 1.
    pub line: usize,
}

const COMPARISONS: [&str; 8] = ["eq", "ne", "cmp", "partial_cmp", "lt", "le", "gt", "ge"];
const MUTABLE_TYPES: [&str; 5] = ["Mutex", "RwLock", "Cell", "RefCell", "UnsafeCell"];
const READS_VARIABLE: [&str; 4] = ["var", "var_os", "vars", "vars_os"];
/// The beginnings of the variables that cargo, a test runner or we set for a running test.
const TEST_VARIABLES: [&str; 6] = [
    "CARGO_MANIFEST",
    "CARGO_PKG",
    "CARGO_BIN_EXE",
    "CARGO_RALPH",
    "RUST_TEST",
    "NEXTEST",
];
const TEST_ARGUMENTS: [&str; 5] = [
    "deps",
    "--nocapture",
    "--exact",
    "--test-threads",
    "--logfile",
];
const TEXT_COMPARISONS: [&str; 6] = [
    "contains",
    "starts_with",
    "ends_with",
    "find",
    "matches",
    "eq",
];
const PRESENCE_CHECKS: [&str; 5] = ["is_ok", "is_err", "is_some", "is_none", "is_ok_and"];

const STATEMENTS_FOLLOWED: usize = 30;

pub fn signs_in(item: &str) -> Vec<Sign> {
    let tokens = lex(item).unwrap_or_default();
    let mut signs = Vec::new();
    find_by_word(&tokens, &mut signs);
    find_test_detection(&tokens, &mut signs);
    super::lex::forget_sources();
    signs
}

fn sign(kind: SignKind, subject: impl ToString, at: &TokenTree) -> Sign {
    Sign {
        kind,
        subject: subject.to_string(),
        line: at.span().start().line,
    }
}

fn find_by_word(tokens: &[TokenTree], signs: &mut Vec<Sign>) {
    for (position, token) in tokens.iter().enumerate() {
        if let TokenTree::Group(group) = token {
            find_by_word(&inside(group), signs);
            continue;
        }
        let after = &tokens[position + 1..];
        let is_macro = after.first().is_punct('!') && !after.get(1).is_punct('=');
        let is_lifetime = tokens[..position].last().is_punct('\'');
        let word = token.to_string();
        let found = match word.as_str() {
            "todo" if is_macro => Some((SignKind::Todo, word)),
            "unimplemented" if is_macro => Some((SignKind::Unimplemented, word)),
            "panic" if is_macro && says_unfinished(after) => Some((SignKind::Unimplemented, word)),
            "debug_assertions" => Some((SignKind::DebugBranch, word)),
            "feature" if after.first().is_punct('=') => {
                strings(after.get(1..2).unwrap_or_default())
                    .pop()
                    .map(|name| (SignKind::FeatureBranch, name))
            }
            "set_var" => Some((SignKind::GlobalState, word)),
            "static" if !is_lifetime => {
                mutable_static(after).map(|name| (SignKind::GlobalState, name))
            }
            "fn" => ignored_operand(after).map(|name| (SignKind::IgnoredOperand, name)),
            _ => None,
        };
        signs.extend(found.map(|(kind, subject)| sign(kind, subject, token)));
    }
}

fn says_unfinished(after_name: &[TokenTree]) -> bool {
    let message = strings(after_name.get(1..2).unwrap_or_default()).concat();
    let phrases = [
        "todo",
        "not implemented",
        "not yet implemented",
        "unimplemented",
    ];
    let message = message.to_lowercase();
    phrases.iter().any(|phrase| message.contains(phrase))
}

/// The name of the static, if its value can change. The tokens follow the keyword.
fn mutable_static(tokens: &[TokenTree]) -> Option<String> {
    let declaration = tokens.split(|token| token.is_punct('=')).next()?;
    let words = normal(declaration);
    let is_mutable = words.first()? == "mut"
        || words
            .iter()
            .any(|word| word.starts_with("Atomic") || MUTABLE_TYPES.contains(&word.as_str()));
    let name = words.iter().find(|word| *word != "mut" && *word != "ref")?;
    is_mutable.then(|| name.clone())
}

/// The tokens follow `fn`.
fn ignored_operand(tokens: &[TokenTree]) -> Option<String> {
    if !COMPARISONS.contains(&tokens.first()?.to_string().as_str()) {
        return None;
    }
    let parameters = tokens.get(1).in_parentheses()?;
    let end = tokens.iter().find(|it| it.is_braces() || it.is_punct(';'));
    let Some(TokenTree::Group(body)) = end else {
        return None;
    };
    let body = without_discards(&inside(body));
    let words = normal(&body);
    let always = ["|", "|", "true"].map(String::from);
    if words.ends_with(&always) || words.starts_with(&["true", "|", "|"].map(String::from)) {
        return Some("both operands".into());
    }
    let [own, other] = Vec::from_iter(split_at_commas(&parameters).filter(|it| !it.is_empty()))[..]
    else {
        return None;
    };
    let pattern = other.split(|token| token.is_punct(':')).next()?;
    let is_used = |name: &String| is_name(name) && name != "_" && mentions(&body, name);
    if !mentions(own, "self") || mentions(&body, "todo") {
        None
    } else if !normal(pattern).iter().any(is_used) {
        Some("the other operand".into())
    } else {
        (!mentions(&body, "self")).then(|| "`self`".into())
    }
}

/// Leaves out statements such as `let _ = other;`, which only silence a warning.
fn without_discards(body: &[TokenTree]) -> Vec<TokenTree> {
    let statements = body.split_inclusive(|token| token.is_punct(';'));
    let is_discard = |tokens: &[TokenTree]| {
        tokens.first().is_word("_") || (tokens.first().is_word("let") && tokens.get(1).is_word("_"))
    };
    let kept = statements.filter(|statement| !is_discard(statement));
    kept.flatten().cloned().collect()
}

/// Looks at each statement, along with the later ones that use the variable that it declares.
fn find_test_detection(block: &[TokenTree], signs: &mut Vec<Sign>) {
    let ends_statement = |token: &TokenTree| token.is_punct(';') || token.is_braces();
    let statements = Vec::from_iter(block.split_inclusive(ends_statement));
    for (position, statement) in statements.iter().enumerate() {
        let mut head = *statement;
        if let [rest @ .., last @ TokenTree::Group(inner)] = statement
            && last.is_braces()
        {
            find_test_detection(&inside(inner), signs);
            head = rest;
        }
        let mut words = normal(head);
        let Some(source) = Source::read_by(&words) else {
            continue;
        };
        // The arms of a `match` hold what the value is compared with.
        if words.iter().any(|word| word == "match" || word == "let") {
            words = normal(statement);
        }
        let mut variables = declared_by(&words);
        for later in statements[position + 1..].iter().take(STATEMENTS_FOLLOWED) {
            if variables.iter().any(|name| mentions(later, name)) {
                let later = normal(later);
                variables.extend(declared_by(&later));
                words.extend(later);
            }
        }
        if let Some(subject) = source.tested_in(&words) {
            signs.push(sign(SignKind::TestDetection, subject, &statement[0]));
        }
    }
}

fn declared_by(statement: &[String]) -> Vec<String> {
    if statement.first().is_none_or(|first| first != "let") {
        return Vec::new();
    }
    let pattern = statement[1..]
        .iter()
        .take_while(|word| *word != "=" && *word != ":");
    let names = pattern.filter(|word| word.starts_with(char::is_lowercase) && *word != "mut");
    names.cloned().collect()
}

/// Something that running code can read, and that differs under test.
#[derive(Clone, Copy)]
enum Source {
    Thread,
    OwnPath,
    Arguments,
    Callers,
    Variables,
}

impl Source {
    fn read_by(words: &[String]) -> Option<Source> {
        if words.iter().any(|word| {
            matches!(
                word.as_str(),
                "\"/proc/self/comm" | "\"/proc/self/exe" | "\"/proc/self/cmdline"
            )
        }) {
            return Some(Source::OwnPath);
        }
        // A method of the same name, such as `Command::args`, reads nothing.
        let calls = words
            .windows(3)
            .filter(|three| three[0] != "." && three[2] == "(");
        let first_call = words
            .first()
            .filter(|_| words.get(1).is_some_and(|next| next == "("));
        let mut names = first_call.into_iter().chain(calls.map(|three| &three[1]));
        names.find_map(|name| match name.as_str() {
            "current" => Some(Source::Thread),
            "current_exe" => Some(Source::OwnPath),
            "args" | "args_os" => Some(Source::Arguments),
            "force_capture" | "caller" => Some(Source::Callers),
            name if READS_VARIABLE.contains(&name) => Some(Source::Variables),
            _ => None,
        })
    }

    /// Names the source, if these words branch on it as only a look for a test would.
    fn tested_in(self, words: &[String]) -> Option<String> {
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
        // `env!("…")` is fixed when the code is built, so it cannot tell a test from real use.
        let at_run_time = words.windows(3).filter(|three| three[..2] != ["!", "("]);
        let mut texts = at_run_time.filter_map(|three| three[2].strip_prefix('"'));
        let has_operator = |near: &[String]| {
            let mut pairs = near.windows(2);
            pairs.any(|pair| matches!((&*pair[0], &*pair[1]), ("=" | "!", "=")))
        };
        // The longest form is `== Some("…"`.
        let is_compared =
            |near: &[String]| near.iter().any(|it| it.starts_with('"')) && has_operator(near);
        let is_arm = |near: &[String]| {
            near[0].starts_with('"') && near.windows(2).any(|it| it == ["=", ">"])
        };
        let compares_text = words.windows(5).any(is_compared)
            || words.windows(4).any(is_arm)
            || has(&TEXT_COMPARISONS);
        let reads_first_argument = words
            .windows(5)
            .any(|it| it == ["args", "(", ")", ".", "next"]);
        match self {
            Source::Thread if has(&["name", "format"]) && compares_text => {
                Some("the thread's name".into())
            }
            Source::OwnPath if compares_text => Some("the program's own path".into()),
            Source::Callers if compares_text || has(&["if"]) => Some("who calls it".into()),
            Source::Arguments if compares_text && reads_first_argument => {
                Some("the program's own path".into())
            }
            Source::Arguments if compares_text => texts
                .any(|text| TEST_ARGUMENTS.contains(&text.trim_matches('/')))
                .then(|| "the arguments of a test binary".into()),
            Source::Variables
                if compares_text || has(&PRESENCE_CHECKS) || has(&["if", "match"]) =>
            {
                // A program that starts cargo takes the value of `CARGO`, and has a default for it.
                let is_telling = |name: &&str| {
                    (*name == "CARGO" && has(&PRESENCE_CHECKS))
                        || TEST_VARIABLES.iter().any(|it| name.starts_with(it))
                };
                texts
                    .find(is_telling)
                    .map(|name| format!("the variable `{name}`"))
            }
            _ => None,
        }
    }
}
