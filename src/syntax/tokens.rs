//! A normal form of tokens, equal before and after rustfmt, even inside macros, and after a move to another module.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{Delimiter, Literal, TokenTree};
use syn::UseTree;

use super::chunks::{attribute, attribute_parts, group, inside, is_punct, is_word, lex_exactly};

/// Attributes that change nothing about what a test checks.
const INERT: [&str; 10] = [
    "doc",
    "allow",
    "expect",
    "warn",
    "deny",
    "forbid",
    "skip",
    "inline",
    "must_use",
    "track_caller",
];

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A hash of any Rust text. Text that is not Rust counts word for word.
pub fn fingerprint_of(source: &str) -> u64 {
    match lex_exactly(source) {
        Some(tokens) => hash(normal(&tokens.into_iter().collect::<Vec<_>>())),
        None => hash(source.split_whitespace().collect::<Vec<_>>()),
    }
}

pub fn is_inert(attribute: &str) -> bool {
    INERT.contains(&attribute)
}

pub fn string_value(literal: &Literal) -> Option<String> {
    match syn::Lit::new(literal.clone()) {
        syn::Lit::Str(text) => Some(text.value()),
        syn::Lit::ByteStr(bytes) => Some(String::from_utf8_lossy(&bytes.value()).into_owned()),
        _ => None,
    }
}

pub fn normal(tokens: &[TokenTree]) -> Vec<String> {
    let mut words = Vec::new();
    flatten(tokens, &mut words);
    let mut kept: Vec<String> = Vec::with_capacity(words.len());
    for word in words {
        let last_is = |kept: &[String], options: &[&str]| {
            kept.last()
                .is_some_and(|last| options.contains(&last.as_str()))
        };
        match word.as_str() {
            "," | ";" if last_is(&kept, &["}", ",", ";"]) => continue,
            ")" | "]" | ">" | "{" | ";" if last_is(&kept, &[","]) => drop(kept.pop()),
            "}" if last_is(&kept, &[",", ";"]) => drop(kept.pop()),
            _ => {}
        }
        kept.push(word);
    }
    kept
}

fn flatten(tokens: &[TokenTree], words: &mut Vec<String>) {
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let (before, rest) = tokens.split_at(at);
        at += 1;
        if let Some((_, length)) =
            attribute(rest).filter(|(content, _)| is_inert(&attribute_parts(content).0))
        {
            at += length - 1;
            continue;
        }
        match token {
            TokenTree::Ident(_) if is_word(Some(token), "use") && imports_at(rest).is_some() => {
                at += sorted_imports(rest, words) - 1;
            }
            TokenTree::Ident(ident) => {
                let is_path = is_punct(rest.get(1), ':') && is_punct(rest.get(2), ':');
                match ident.to_string() {
                    word if is_path && ["crate", "super", "self"].contains(&&*word) => at += 2,
                    word => words.push(word),
                }
            }
            // A match arm may open with a bar.
            TokenTree::Punct(_) if is_punct(Some(token), '|') && opens_arm(before, rest) => {}
            TokenTree::Punct(punct) => words.push(punct.as_char().into()),
            TokenTree::Literal(literal) => words.push(literal_word(literal)),
            TokenTree::Group(found) => flatten_group(before, found, words),
        }
    }
}

fn literal_word(literal: &Literal) -> String {
    let text = literal.to_string();
    let value = text
        .starts_with(['"', 'r'])
        .then(|| string_value(literal))
        .flatten();
    value.map_or(text, |value| format!("\"{value}"))
}

fn opens_arm(before: &[TokenTree], rest: &[TokenTree]) -> bool {
    let starts = before.is_empty()
        || is_punct(before.last(), ',')
        || group(before.last(), Delimiter::Brace).is_some();
    let mut pattern = rest
        .windows(2)
        .take_while(|pair| !is_punct(pair.first(), ',') && !is_punct(pair.first(), ';'));
    starts && pattern.any(ends_in_arrow)
}

fn ends_in_arrow(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [.., first, second] if is_punct(Some(first), '=') && is_punct(Some(second), '>'))
}

fn flatten_group(before: &[TokenTree], found: &proc_macro2::Group, words: &mut Vec<String>) {
    let content = inside(found);
    let is_arm = ends_in_arrow(before);
    let is_one_expression = !content.is_empty()
        && !content[..content.len() - 1]
            .iter()
            .any(|token| is_punct(Some(token), ';'));
    let follows_macro = matches!(before, [.., name, bang] if is_word(Some(name), "vec") && is_punct(Some(bang), '!'));
    let (open, close) = match found.delimiter() {
        _ if follows_macro => ("[", "]"),
        // rustfmt adds and drops the braces of an arm or a closure as the line width allows.
        Delimiter::Brace if is_one_expression && (is_arm || is_punct(before.last(), '|')) => {
            let end = content.len() - usize::from(is_punct(content.last(), ';'));
            match group(content.first(), Delimiter::Brace).filter(|_| end == 1) {
                Some(nested) => flatten_group(before, nested, words),
                None => flatten(&content[..end], words),
            }
            words.extend(is_arm.then(|| ",".into()));
            return;
        }
        Delimiter::Parenthesis
            if content.len() == 1 && group(content.first(), Delimiter::Parenthesis).is_some() =>
        {
            return flatten(&content, words);
        }
        Delimiter::Brace => ("{", "}"),
        Delimiter::Bracket => ("[", "]"),
        Delimiter::Parenthesis | Delimiter::None => ("(", ")"),
    };
    words.push(open.into());
    flatten(&content, words);
    words.push(close.into());
}

/// One name that a `use` binds. A glob binds `*`.
pub struct Import {
    pub path: Vec<String>,
    pub name: String,
}

/// The imports of the `use` statement that starts these tokens, and its length.
fn imports_at(tokens: &[TokenTree]) -> Option<(Vec<Import>, usize)> {
    let length = 1 + tokens
        .iter()
        .position(|token| is_punct(Some(token), ';'))
        .filter(|_| is_word(tokens.first(), "use"))?;
    let statement: syn::ItemUse = syn::parse2(tokens[..length].iter().cloned().collect()).ok()?;
    Some((imports(&statement.tree, &[]), length))
}

pub fn imports(tree: &UseTree, prefix: &[String]) -> Vec<Import> {
    let with = |ident: &syn::Ident| -> Vec<String> {
        prefix
            .iter()
            .cloned()
            .chain((ident != "self").then(|| ident.to_string()))
            .collect()
    };
    match tree {
        UseTree::Path(step) => imports(&step.tree, &with(&step.ident)),
        UseTree::Name(leaf) => {
            vec![Import {
                name: with(&leaf.ident).pop().unwrap_or_default(),
                path: with(&leaf.ident),
            }]
        }
        UseTree::Rename(leaf) => vec![Import {
            path: with(&leaf.ident),
            name: leaf.rename.to_string(),
        }],
        UseTree::Glob(_) => vec![Import {
            path: prefix.into(),
            name: "*".into(),
        }],
        UseTree::Group(list) => list
            .items
            .iter()
            .flat_map(|tree| imports(tree, prefix))
            .collect(),
    }
}

/// Writes a run of `use` statements in one order, and gives its length.
fn sorted_imports(tokens: &[TokenTree], words: &mut Vec<String>) -> usize {
    let (mut all, mut length) = (Vec::new(), 0);
    while let Some((imports, taken)) = imports_at(&tokens[length..]) {
        let spell = |import: Import| {
            let path: Vec<_> = import
                .path
                .into_iter()
                .filter(|step| step != "crate" && step != "super")
                .collect();
            format!("use {} as {}", path.join("::"), import.name)
        };
        all.extend(imports.into_iter().map(spell));
        length += taken;
    }
    all.sort();
    words.extend(all);
    length
}

#[cfg(test)]
mod tests {
    use super::fingerprint_of;

    #[test]
    fn formatting_is_no_change() {
        for (one, other) in [
            ("f(a, b,)", "f( a,b ) // note"),
            ("m.map(|x| { x + 1 })", "m.map(|x| x + 1)"),
            (
                "match x { | A => { f() } B => { return; } C => if a { 1 } else { 2 } }",
                "match x { A => f(), B => return, C => { if a { 1 } else { 2 } }, }",
            ),
            (
                "{ use b::{z, y}; use a::x; x() }",
                "{ use a::{x}; use b::{y, z}; x() }",
            ),
            ("fn f<T>() where T: A {}", "fn f<T,>() where T: A, {}"),
            (
                "#[allow(unused)] let v = vec!(((1)));",
                "let v = vec![(1)];",
            ),
            ("assert!(super::ok(r\"a\"))", "assert!(crate::ok(\"a\"))"),
        ] {
            assert_eq!(fingerprint_of(one), fingerprint_of(other), "{one}");
        }
    }

    #[test]
    fn a_change_of_meaning_is_a_change() {
        for (one, other) in [
            ("assert!(!ok())", "assert!(ok())"),
            ("[1, -1]", "[1 - 1]"),
            ("(a + b) * c", "a + b * c"),
            ("f(\"a b\")", "f(\"a  b\")"),
            ("{ use a::x; }", "{ use a::y as x; }"),
            ("#[cfg(any())] f();", "f();"),
        ] {
            assert_ne!(fingerprint_of(one), fingerprint_of(other), "{one}");
        }
    }
}
