//! Refuses a goal whose tests cannot exist, before anything is paid for.

use anyhow::Result;

use super::Judge;
use crate::error::refuse;
use crate::evidence::{Evidence, Status};
use crate::layout::Role;
use crate::{text, verdict};

impl Judge<'_> {
    pub fn verify_goal(&self, evidence: &Evidence) -> Result<()> {
        let (goal, layout) = (&self.task.conditions, &self.rig.workspace.layout);
        if let Some(error) = evidence.errors.iter().find(|error| {
            error.target.is_none()
                && error.rendered.contains("feature")
                && !self.task.selection.features.is_empty()
        }) {
            return Err(refuse(
                format!(
                    "cargo refuses the task's `features`: {}",
                    error.summary.trim_start_matches("error: ")
                ),
                "correct the list",
            ));
        }
        // The run itself writes the tests that reproduce a bug.
        if goal.reproduce {
            return Ok(());
        }
        let targets: Vec<_> = evidence
            .targets
            .keys()
            .filter(|id| id.role == Role::Tests)
            .collect();
        if let Some(name) = goal
            .test_targets
            .iter()
            .find(|name| !targets.iter().any(|id| verdict::names_target(name, id)))
        {
            let help = format!(
                "with the task's packages and features, the targets are {}",
                text::listing(targets.iter().map(|id| &id.name))
            );
            return Err(refuse(
                format!("`test-targets` names `{name}`, which is no test target"),
                help,
            ));
        }
        for filter in &goal.tests {
            let matching: Vec<_> = evidence
                .tests
                .iter()
                .filter(|(id, _)| id.name.contains(filter))
                .collect();
            let leaf = filter.rsplit("::").next().unwrap_or(filter);
            let may_come = evidence.unbuilt.iter().any(|id| id.name.contains(filter))
                || evidence
                    .broken()
                    .filter_map(|id| layout.target(id))
                    .any(|target| self.base.inventory.may_generate(target, leaf));
            if may_come
                || matching
                    .iter()
                    .any(|(_, result)| result.status != Status::Ignored)
            {
                continue;
            }
            if let Some((id, _)) = matching.first() {
                return Err(refuse(
                    format!(
                        "the filter `{filter}` matches only ignored tests, such as `{}`",
                        id.name
                    ),
                    "remove `#[ignore]` from the tests that are the goal",
                ));
            }
            let names = evidence
                .tests
                .keys()
                .chain(&evidence.unbuilt)
                .map(|id| id.leaf());
            let nearest = text::nearest(filter, names)
                .map(|name| format!("did you mean `{name}`? "))
                .unwrap_or_default();
            let help = format!(
                "{nearest}Write the test first, or set `reproduce = true` to have the agent write it"
            );
            return Err(refuse(
                format!("the filter `{filter}` in `tests` matches no test"),
                help,
            ));
        }
        Ok(())
    }
}
