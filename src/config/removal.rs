//! Takes a table out of a manifest and leaves every other byte as it is. As in `edit.rs`, the result
//! is parsed again to prove that nothing else changed.

use std::ops::Range;

use anyhow::Result;
use serde_json::Value;
use toml_edit::{Document, Item, Table};

use super::read::item_at;
use crate::util::error::refuse;
use crate::util::toml::to_json;

/// Returns the manifest without the table whose header has the keys in `path`.
pub fn remove_table(toml: &str, path: &[&str]) -> Result<String> {
    let document = Document::parse(toml)?;
    let mut ranges = Vec::new();
    match item_at(&document, path) {
        Some(Item::Table(table)) => add_sections(toml, table, &mut ranges),
        Some(inline) => ranges.extend(inline.span().map(|span| pair_around(toml, span))),
        None => {}
    }
    let mut edited = toml.to_owned();
    ranges.sort_by_key(|range| range.start);
    for range in ranges.into_iter().rev() {
        edited.replace_range(range, "");
    }

    let (mut expected, mut found) = (to_json(toml), to_json(&edited));
    let is_gone = found.pointer(&format!("/{}", path.join("/"))).is_none();
    // Whether the tables around it stay behind empty makes no difference.
    for data in [&mut expected, &mut found] {
        take_out(data, path);
    }
    if is_gone && found == expected {
        return Ok(edited);
    }
    Err(refuse(
        format!(
            "`{}` cannot be removed from the manifest as it is written",
            path.join(".")
        ),
        "remove it by hand",
    ))
}

/// Adds the header and the keys of a table, with the empty line before them. Each table within it
/// has a header of its own, which may be anywhere.
fn add_sections(toml: &str, table: &Table, ranges: &mut Vec<Range<usize>>) {
    if let Some(header) = table
        .span()
        .filter(|_| !table.is_implicit() && !table.is_dotted())
    {
        let values = table.get_values();
        let ends = values
            .iter()
            .filter_map(|(_, value)| Some(value.span()?.end));
        let end = ends.fold(header.end, usize::max);
        let before = toml[..header.start].trim_end_matches([' ', '\t']);
        ranges.push(without_line_end(without_line_end(before)).len()..end_of_line(toml, end));
    }
    for (_, inner) in table {
        if let Item::Table(inner) = inner {
            add_sections(toml, inner, ranges);
        }
    }
}

/// Widens the span of a value to its key, and to one of the commas or the line end beside them.
fn pair_around(toml: &str, value: Range<usize>) -> Range<usize> {
    let before = toml[..value.start].rfind(['{', ',', '\n']).unwrap_or(0);
    let after = &toml[value.end..];
    match toml.as_bytes()[before] {
        b',' => before..value.end,
        b'{' => {
            let spaces = after.len() - after.trim_start_matches(' ').len();
            before + 1..value.end + spaces + usize::from(after[spaces..].starts_with(','))
        }
        _ => without_line_end(&toml[..=before]).len()..end_of_line(toml, value.end),
    }
}

fn without_line_end(text: &str) -> &str {
    text.strip_suffix("\r\n")
        .or(text.strip_suffix('\n'))
        .unwrap_or(text)
}

fn end_of_line(toml: &str, position: usize) -> usize {
    position + toml[position..].lines().next().unwrap_or_default().len()
}

fn take_out(data: &mut Value, path: &[&str]) {
    let (Some(table), [key, rest @ ..]) = (data.as_object_mut(), path) else {
        return;
    };
    if let Some(inner) = table.get_mut(*key) {
        take_out(inner, rest);
        if rest.is_empty() || inner.as_object().is_some_and(|it| it.is_empty()) {
            table.remove(*key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_that_a_person_wrote_goes_with_its_parts_and_nothing_else() {
        let cases = [
            (
                "[t.a]\nx = 1\n\n[t.b]\ny.z = 2 # mine\n\n# Next.\n[u]\n[t.b.c]\nv = 3\n",
                "[t.a]\nx = 1\n\n# Next.\n[u]\n",
            ),
            ("[t]\na = 1\nb = { x = 1 }\nc = 2\n", "[t]\na = 1\nc = 2\n"),
            ("t = { a = 1, b = { x = 1 } }", "t = { a = 1 }"),
        ];
        for (toml, expected) in cases {
            assert_eq!(remove_table(toml, &["t", "b"]).unwrap(), expected);
        }
        assert!(remove_table("[t]\nb.x = 1\n", &["t", "b"]).is_err());
    }
}
