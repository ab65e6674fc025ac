//! Finds out whether the start fails only because of the sandbox. No agent could mend that.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::cargo_tester::CargoTester;
use super::reruns;
use super::tester::Tester;
use crate::cargo::TestPlan;
use crate::model::evidence::{Evidence, Status};
use crate::util::error::refuse;
use crate::util::{printed, text};

/// What a program says when the sandbox is in its way. Nothing else is tried outside it.
static SYMPTOM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)os error|Os \{|read-only|denied|not permitted|no such file|refused|NotPresent|not found|not set").expect("the pattern is valid")
});

/// The last build must be of the evidence's tree, and that must be the user's own code.
pub fn verify_no_obstacle(tester: &mut CargoTester, evidence: &Evidence) -> Result<()> {
    let Some(sandbox) = tester.workspace.sandbox().cloned() else {
        return Ok(());
    };
    // An error with a code is the compiler's, and not that of a build script or a macro.
    let mut errors = evidence.errors.iter();
    if let Some(error) = errors.find(|it| it.code.is_none() && SYMPTOM.is_match(&it.rendered)) {
        let unconfined =
            sandbox.lifted_for(|| tester.test(&evidence.tree, &TestPlan::of(&|_| false)))?;
        if let Some(target) = evidence
            .broken_targets()
            .find(|it| !unconfined.is_broken(it))
        {
            return Err(obstacle(&format!("{target} builds"), &error.rendered));
        }
    }
    let suspects = evidence
        .failures()
        .filter(|(_, it)| it.status == Status::Failed && SYMPTOM.is_match(&it.output));
    for (target, mut suspects) in reruns::by_target(suspects) {
        // The order is irregular, so that a flaky test cannot follow it.
        for is_lifted in [true, false, false, true, true, false] {
            let mut ask = || reruns::passing(tester, &target, &suspects);
            let passing = if is_lifted {
                sandbox.lifted_for(ask)?
            } else {
                ask()?
            };
            suspects.retain(|label| passing.contains(label) == is_lifted);
        }
        let mut failures = evidence.failures();
        if let Some((test, result)) = failures
            .find(|(test, result)| test.target == target && suspects.contains(&result.label))
        {
            return Err(obstacle(
                &format!("the test `{}` passes", test.name),
                &result.output,
            ));
        }
    }
    Ok(())
}

fn obstacle(what_works: &str, output: &str) -> anyhow::Error {
    let output = printed::shorten(&text::printable(output.trim()), 2_000);
    refuse(
        format!("{what_works} only outside the sandbox. Inside it says:\n{output}"),
        "name what it writes to or connects to in `writable`, or a variable that it needs in `pass-env`; \
         `--no-sandbox` runs it with your rights",
    )
}
