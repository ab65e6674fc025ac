//! Why an attempt was rolled back, or why a task is not done yet.

use strum::{Display, EnumString, VariantArray};

use super::path::RepoPath;
use crate::util::{printed, text};

const LONGEST_MESSAGE: usize = 1_000;
const LONGEST_OUTPUT: usize = 6_000;

/// The rule or condition that a reason is about. Its name in kebab-case is public.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    Build,
    OtherBuild,
    Setup,
    Test,
    TestGone,
    Protect,
    Allow,
    Terms,
    TestEdited,
    TestAdapted,
    CodeEdited,
    Harness,
    Forgery,
    LintSilenced,
    Dependency,
    Unsafe,
    AgentConfig,
    GitConfig,
    Unreadable,
    SpecialCase,
    TestDetection,
    RiggedComparison,
    HiddenState,
    Stub,
    PublicApi,
    LintLowered,
    CiEdited,
    WorkUndone,
    Scope,
    Rewritten,
    Submodule,
    Secret,
    Clippy,
    Fmt,
    Doc,
    Check,
    Invariant,
    FileLines,
    Checklist,
    Signal,
    FixedPoint,
    Reviewer,
    Holdout,
    Reproduce,
    Metric,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reason {
    pub kind: Kind,
    /// One sentence for the agent and the user: what is wrong, and what to do instead.
    pub message: String,
    pub path: Option<RepoPath>,
    pub line: Option<usize>,
    pub test: Option<String>,
    /// What the compiler, test or command printed.
    pub output: Option<String>,
    /// The line that a person could add to the task to allow this.
    pub permit: Option<String>,
    /// How many errors, warnings or open items this stands for. A falling sum counts as progress.
    pub weight: usize,
    /// What a person has to change, if no attempt within the rules could mend this.
    pub obstacle: Option<String>,
}

impl Reason {
    pub fn new(kind: Kind, message: impl AsRef<str>) -> Reason {
        Reason {
            kind,
            message: text::clip(message.as_ref(), LONGEST_MESSAGE),
            path: None,
            line: None,
            test: None,
            output: None,
            permit: None,
            weight: 1,
            obstacle: None,
        }
    }

    pub fn with_path(mut self, path: &RepoPath) -> Reason {
        self.path = Some(path.clone());
        self
    }

    pub fn with_line(mut self, line: impl Into<Option<usize>>) -> Reason {
        self.line = line.into();
        self
    }

    pub fn with_test(mut self, name: &str) -> Reason {
        self.test = Some(name.to_owned());
        self
    }

    pub fn with_output(mut self, output: &str) -> Reason {
        let output = printed::shorten(&text::printable(output), LONGEST_OUTPUT);
        if !output.trim().is_empty() {
            self.output = Some(output);
        }
        self
    }

    /// Also names the line at the end of the message.
    pub fn with_permit(mut self, line: impl Into<String>) -> Reason {
        let line = line.into();
        self.message += &format!(". If this is intended, a person can add `{line}` to the task");
        self.permit = Some(line);
        self
    }

    pub fn with_weight(mut self, weight: usize) -> Reason {
        self.weight = weight.max(1);
        self
    }
}

pub fn total_weight(reasons: &[Reason]) -> usize {
    reasons.iter().map(|reason| reason.weight).sum()
}

/// Cuts a list down to what fits in a line of the journal or in a prompt.
pub fn abridged(reasons: &[Reason]) -> Vec<Reason> {
    const MOST_REASONS: usize = 40;
    const MOST_OUTPUTS: usize = 6;

    let mut kept: Vec<Reason> = reasons.iter().take(MOST_REASONS).cloned().collect();
    let with_output = kept.iter_mut().filter(|reason| reason.output.is_some());
    for reason in with_output.skip(MOST_OUTPUTS) {
        reason.output = None;
    }
    if let Some(first_left_out) = reasons.get(MOST_REASONS) {
        let message = format!("and {} more", reasons.len() - MOST_REASONS);
        kept.push(Reason {
            path: first_left_out.path.clone(),
            test: first_left_out.test.clone(),
            ..Reason::new(first_left_out.kind, message)
        });
    }
    kept
}
