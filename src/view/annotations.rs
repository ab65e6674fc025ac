//! Reasons as GitHub Actions annotations.

use crate::reason::Reason;

pub fn wanted() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

pub fn error(reason: &Reason) -> String {
    let data = |text: &str| {
        crate::text::printable(text)
            .replace('%', "%25")
            .replace('\n', "%0A")
    };
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let file = reason
        .path
        .as_ref()
        .map(|path| format!("file={},", property(path)))
        .unwrap_or_default();
    let line = reason
        .line
        .map(|line| format!("line={line},"))
        .unwrap_or_default();
    let message = [&reason.message]
        .into_iter()
        .chain(&reason.output)
        .cloned()
        .collect::<Vec<_>>()
        .join("\n");
    format!("::error {file}{line}title=cargo ralph::{}", data(&message))
}
