//! What an attempt lost, compared with the checkpoint.

use super::wording::{about_build, about_test};
use crate::model::byproducts;
use crate::model::evidence::{Evidence, StartResults, Status, TargetState};
use crate::model::identity::results::{Pair, pair_up};
use crate::model::path::RepoPath;
use crate::model::reason::{Kind, Reason, total_weight};

/// The attempt is kept only if this is empty.
pub fn regressions(start: &StartResults, checkpoint: &Evidence, attempt: &Evidence) -> Vec<Reason> {
    if let (Some(failure), None) = (&attempt.setup_failure, &checkpoint.setup_failure) {
        return vec![failure.clone()];
    }
    let newly_broken: Vec<_> = attempt
        .broken_targets()
        .filter(|target| checkpoint.state(target) == Some(TargetState::Built))
        .collect();
    if !newly_broken.is_empty() {
        return vec![about_build(attempt, &newly_broken, "no longer builds")];
    }

    let mut reasons = Vec::new();
    for Pair { new_id, new, .. } in newly_failing(checkpoint, attempt) {
        let what = format!("passed before and now {}", new.status.phrase());
        reasons.push(about_test(Kind::Test, new_id, new, &what).with_output(&new.output));
    }
    reasons.extend(early_exits(checkpoint, attempt));
    for path in newly_rewritten(start, attempt) {
        let message = format!(
            "the build or the tests rewrite `{path}`; leave it as they write it, or have them \
             write under the target folder"
        );
        reasons.push(Reason::new(Kind::Rewritten, message).with_path(path));
    }
    for reason in &attempt.unmet {
        let failed_before = checkpoint
            .unmet
            .iter()
            .any(|old| old.message == reason.message);
        if reason.kind == Kind::Invariant && !failed_before {
            reasons.push(reason.clone());
        }
    }
    if total_weight(&attempt.unmet_earlier) > total_weight(&checkpoint.unmet_earlier) {
        reasons.extend(attempt.unmet_earlier.iter().cloned());
    }
    reasons
}

/// The tracked files that changed while the attempt was tested, but not while the start was.
fn newly_rewritten<'a>(start: &'a StartResults, attempt: &'a Evidence) -> Vec<&'a RepoPath> {
    let is_byproduct =
        |path| byproducts::is_pending_result(path) || byproducts::is_record_of_failures(path);
    let paths = attempt.rewritten.difference(&start.rewritten);
    paths.filter(|path| !is_byproduct(path)).collect()
}

/// The tests that passed on the checkpoint and reliably fail on the attempt.
pub fn newly_failing<'a>(checkpoint: &'a Evidence, attempt: &'a Evidence) -> Vec<Pair<'a>> {
    pair_up(checkpoint, attempt)
        .into_values()
        .filter(|pair| pair.old.passed() && pair.new.status.is_failure())
        .filter(|pair| !pair.new.flaky && !pair.is_new_version())
        .collect()
}

/// Tests that now end the process with status 0, which plain `cargo test` would take for a pass.
fn early_exits(checkpoint: &Evidence, attempt: &Evidence) -> Vec<Reason> {
    let mut reasons = Vec::new();
    for (test, result) in &attempt.tests {
        // A test that passed before is reported as newly failing.
        let is_known = matches!(
            checkpoint.status(test),
            Some(Status::Exited | Status::Passed)
        );
        if result.status == Status::Exited && !is_known {
            let what = format!(
                "{}; return to the caller instead of exiting",
                result.status.phrase()
            );
            reasons
                .push(about_test(Kind::Forgery, test, result, &what).with_output(&result.output));
        }
    }
    reasons
}
