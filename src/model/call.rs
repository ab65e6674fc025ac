//! One call of an agent, and what it cost.

use strum::{Display, EnumString};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    pub ending: Ending,
    /// The start and the end of the answer, without any echo of the prompt.
    pub answer: String,
    /// What went wrong. It is empty if the call finished.
    pub error: String,
    /// Whether the agent said that it is done.
    pub signalled: bool,
    /// Whether it said that it is not.
    pub says_unfinished: bool,
    /// The reason that the agent gave after `RALPH_BLOCKED:`.
    pub blocked: Option<String>,
    /// The reason that the agent gave after `RALPH_REQUEST:`.
    pub request: Option<String>,
    /// What the agent said after `RALPH_SUMMARY:`.
    pub summary: Option<String>,
    /// The tool calls for which the agent was denied permission.
    pub denials: Vec<String>,
    pub usage: Usage,
}

impl Call {
    /// Whether work is left by the agent's own word. `None` if it was cut short without one.
    pub fn leaves_work(&self) -> Option<bool> {
        let says_so = self.says_unfinished || self.blocked.is_some();
        (says_so || self.ending == Ending::Finished).then_some(says_so)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Ending {
    Finished,
    Failed,
    TimedOut,
    LoginFailed,
    UsageLimit,
    /// This is the default, since it is all that we know of a call that a crash cut short.
    #[default]
    Interrupted,
}

/// Each figure is `None` if it is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub tokens: Option<u64>,
    /// In US dollars.
    pub cost: Option<f64>,
}

impl Usage {
    /// The usage of a call that is known to have cost nothing.
    pub const FREE: Usage = Usage {
        tokens: Some(0),
        cost: Some(0.0),
    };
}

/// The sum of several calls' usage.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spent {
    pub tokens: u64,
    pub cost: f64,
    /// Whether some call did not report its tokens, so that the sum is too low.
    pub tokens_incomplete: bool,
    pub cost_incomplete: bool,
}

impl Spent {
    pub fn add(&mut self, usage: Usage) {
        match usage.tokens {
            Some(tokens) => self.tokens = self.tokens.saturating_add(tokens),
            None => self.tokens_incomplete = true,
        }
        match usage.cost {
            Some(cost) => self.cost += cost,
            None => self.cost_incomplete = true,
        }
    }

    /// The sums to report. Zero is reported as unknown, since it would read as a measurement.
    pub fn usage(&self) -> Usage {
        Usage {
            tokens: (!self.tokens_incomplete && self.tokens > 0).then_some(self.tokens),
            cost: (!self.cost_incomplete && self.cost > 0.0).then_some(self.cost),
        }
    }
}
