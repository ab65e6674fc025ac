//! The checkpoint's findings, and what a person has said to findings over the whole run.

use crate::model::event::Event;
use crate::model::finding::{Finding, Grants};
use crate::model::rules::Level;

#[derive(Clone, Debug, Default)]
pub struct Findings {
    standing: Vec<Finding>,
    approved: Vec<Finding>,
    to_reinstate: Option<usize>,
    being_reinstated: Option<usize>,
}

impl Findings {
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::RunStarted(start) => self.standing = start.findings.clone(),
            Event::IterationFinished(iteration) if !iteration.was_rolled_back() => {
                self.standing = iteration.findings.clone();
            }
            Event::Approved { findings, attempt } => {
                for finding in self.standing.iter_mut().filter(|it| it.is_open()) {
                    if findings.iter().any(|it| it.is_same_change(finding)) {
                        finding.level = Level::Warn;
                        finding.is_approved = true;
                    }
                }
                self.approved.extend(findings.iter().cloned());
                self.to_reinstate = attempt.or(self.to_reinstate);
            }
            Event::AttemptSaved { .. } if self.to_reinstate.is_some() => {
                self.being_reinstated = self.to_reinstate.take();
            }
            Event::RunFinished(_) => self.being_reinstated = None,
            _ => {}
        }
    }

    /// Those of the checkpoint.
    pub fn standing(&self) -> &[Finding] {
        &self.standing
    }

    /// Those that wait for a person.
    pub fn open(&self) -> Vec<Finding> {
        self.standing
            .iter()
            .filter(|it| it.is_open())
            .cloned()
            .collect()
    }

    pub fn is_approved(&self, finding: &Finding) -> bool {
        self.approved.iter().any(|it| it.is_same_change(finding))
    }

    /// The rolled-back iteration that a person has approved, and that has yet to be judged again.
    pub fn to_reinstate(&self) -> Option<usize> {
        self.to_reinstate
    }

    /// The same from when it is saved as a new attempt until that invocation ends.
    pub fn being_reinstated(&self) -> Option<usize> {
        self.being_reinstated
    }

    /// What lifts the findings of an attempt on the checkpoint that came with this request.
    pub fn grants(&self, request: Option<&str>) -> Grants {
        Grants {
            standing: self.standing.clone(),
            approved: self.approved.clone(),
            request: request.map(String::from),
        }
    }
}
