//! Reasons as annotations, which GitHub Actions shows on the lines of a pull request.

use crate::model::finding::Finding;
use crate::model::reason::Reason;
use crate::util::text;

/// There are none outside GitHub Actions.
pub fn of(reasons: &[Reason], findings: &[Finding]) -> Vec<String> {
    if std::env::var_os("GITHUB_ACTIONS").is_none_or(|value| value != "true") {
        return Vec::new();
    }
    let mut lines = Vec::from_iter(reasons.iter().map(|it| annotation("error", it)));
    for finding in findings.iter().filter(|it| !it.is_refused()) {
        let severity = if finding.is_open() {
            "error"
        } else {
            "warning"
        };
        lines.push(annotation(severity, &finding.reason));
    }
    lines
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
