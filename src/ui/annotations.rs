//! Reasons as annotations, which GitHub Actions shows on the lines of a pull request.

use crate::model::reason::Reason;
use crate::util::text;

pub fn are_wanted() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

pub fn error(reason: &Reason) -> String {
    annotation("error", reason)
}

pub fn warning(reason: &Reason) -> String {
    annotation("warning", reason)
}

fn annotation(severity: &str, reason: &Reason) -> String {
    let mut properties = String::new();
    if let Some(path) = &reason.path {
        let file = escape(path.as_str())
            .replace(':', "%3A")
            .replace(',', "%2C");
        properties += &format!("file={file},");
    }
    if let Some(line) = reason.line {
        properties += &format!("line={line},");
    }
    let message = match &reason.output {
        Some(output) => format!("{}\n{output}", reason.message),
        None => reason.message.clone(),
    };
    format!(
        "::{severity} {properties}title=cargo ralph::{}",
        escape(&message)
    )
}

/// A line break would end the annotation, and let the rest pass for a command to the runner.
fn escape(text: &str) -> String {
    text::printable(text)
        .replace('%', "%25")
        .replace('\n', "%0A")
}
