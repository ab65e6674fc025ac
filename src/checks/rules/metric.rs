//! A metric's number has to come from better code. Its yardstick is protected, and no code may be
//! hidden from the tool that measures.

use super::code::Code;
use super::diff::Diff;
use super::marks::{self, SourceMark};
use super::rule::{Check, Rule, Words};
use super::yardstick::Yardstick;
use crate::model::finding::Finding;
use crate::model::metric::Metric;
use crate::model::outline::MarkKind;
use crate::model::path::RepoPath;
use crate::model::reason::Kind;
use crate::model::task::Task;

pub const RULE: Rule = Rule {
    kind: Kind::Protect,
    words: Words::ByTask(describe),
    check: Check::Code(check),
};

fn describe(task: &Task) -> Vec<String> {
    if task.metrics().next().is_none() {
        return Vec::new();
    }
    let line = "Do not change how the metric is measured: the scripts, examples and benches that \
                its command runs, or their inputs. Do not hide code from the tool that measures, \
                as with `allow`, `mutants::skip` or `coverage(off)`.";
    vec![line.into()]
}

fn check(task: &Task, diff: &Diff, code: &Code) -> Vec<Finding> {
    if task.metrics().next().is_none() {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for (_, metric) in task.metrics() {
        findings.extend(check_yardstick(task, metric, diff, code));
    }
    for SourceMark { path, mark, .. } in marks::added(code, MarkKind::Unmeasured) {
        let deed = format!("hides code from the metric with `{}`", mark.lint);
        findings.push(finding(path, &deed).with_line(mark.line));
    }
    findings
}

fn check_yardstick(task: &Task, metric: &Metric, diff: &Diff, code: &Code) -> Vec<Finding> {
    let yardstick = Yardstick::of(metric, diff.before, code.start);
    let command = &metric.command.command;
    let mut findings = Vec::new();
    for change in diff.changes {
        let path = &change.path;
        if yardstick.has(path) && !task.rules.allows_outright(path, path.file_name()) {
            let deed = format!("serves the metric `{command}` and was {}", change.verb());
            findings.push(finding(path, &deed));
        }
    }
    // A manifest can put another file in a target's place, and leave the old one as it is.
    for (package, target) in code.now.layout.targets() {
        if yardstick.runs(target) && !yardstick.has(&target.root) {
            let deed = format!("makes the metric `{command}` run `{}`", target.root);
            findings.push(finding(&package.manifest(), &deed));
        }
    }
    findings
}

/// `deed` completes a sentence whose subject is the file.
fn finding(path: &RepoPath, deed: &str) -> Finding {
    let advice = "improve the code that is measured instead";
    Finding::new(Kind::Protect, path, format!("`{path}` {deed}"), advice)
}
