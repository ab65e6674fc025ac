//! Why an attempt was rolled back, or why a task is not done yet. Part of the JSON contract.

use serde::{Deserialize, Serialize};

use crate::text;

/// The most of a tool's output that one reason carries, in bytes.
const OUTPUT_LIMIT: usize = 6_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Build,
    Test,
    TestGone,
    Protect,
    Allow,
    Terms,
    TestEdited,
    Harness,
    Forgery,
    LintSilenced,
    Dependency,
    Unsafe,
    Scope,
    Rewritten,
    Submodule,
    Clippy,
    Fmt,
    Doc,
    Check,
    FileLines,
    Checklist,
    Signal,
    FixedPoint,
    Reviewer,
    Holdout,
    Reproduce,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reason {
    pub kind: Kind,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// The line that a person would add to the task to allow this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub permit: Option<String>,
    /// How many errors, warnings or open items it stands for.
    #[serde(skip)]
    pub weight: usize,
}

impl Reason {
    pub fn new(kind: Kind, message: impl Into<String>) -> Reason {
        let message = text::clip(&message.into(), 1_000);
        Reason {
            kind,
            message,
            path: None,
            line: None,
            test: None,
            output: None,
            permit: None,
            weight: 1,
        }
    }

    pub fn at(self, path: &str) -> Reason {
        Reason {
            path: Some(path.into()),
            ..self
        }
    }

    pub fn at_line(self, path: &str, line: usize) -> Reason {
        Reason {
            line: Some(line),
            ..self.at(path)
        }
    }

    pub fn test(self, name: &str) -> Reason {
        Reason {
            test: Some(name.into()),
            ..self
        }
    }

    pub fn output(self, output: &str) -> Reason {
        let output = text::printable(&text::clip(output.trim_end(), OUTPUT_LIMIT));
        Reason {
            output: Some(output).filter(|text| !text.trim().is_empty()),
            ..self
        }
    }

    pub fn permit(self, line: impl Into<String>) -> Reason {
        let line = line.into();
        let message = format!(
            "{}. If this is intended, a person can add `{line}` to the task",
            self.message
        );
        Reason {
            message,
            permit: Some(line),
            ..self
        }
    }

    pub fn weight(self, weight: usize) -> Reason {
        Reason {
            weight: weight.max(1),
            ..self
        }
    }
}

/// Cuts a list down to what a journal line or a prompt should hold.
pub fn bounded(reasons: &[Reason]) -> Vec<Reason> {
    const WITH_OUTPUT: usize = 6;
    const LISTED: usize = 40;
    let mut kept: Vec<_> = reasons.iter().take(LISTED).cloned().collect();
    kept.iter_mut()
        .filter(|reason| reason.output.is_some())
        .skip(WITH_OUTPUT)
        .for_each(|reason| reason.output = None);
    if let Some(next) = reasons.get(LISTED) {
        let more = Reason::new(next.kind, format!("and {} more", reasons.len() - LISTED));
        kept.push(Reason {
            path: next.path.clone(),
            test: next.test.clone(),
            ..more
        });
    }
    kept
}
