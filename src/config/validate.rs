//! The mistakes in a task that no single key shows.

use anyhow::Result;

use crate::model::layout::{Layout, Package};
use crate::model::metric::{Better, Measure, Metric, Target};
use crate::model::task::Task;
use crate::util::error::refuse;
use crate::util::text;

/// The flags that change how the selected targets are built, and not which they are.
const MATRIX_FLAGS: [&str; 11] = [
    "--features",
    "--all-features",
    "--no-default-features",
    "--release",
    "-r",
    "--profile",
    "--target",
    "--config",
    "--locked",
    "--frozen",
    "--offline",
];

pub fn verify_name(name: &str) -> Result<()> {
    let has_only_allowed = name
        .chars()
        .all(|c| c.is_alphanumeric() || c == '-' || c == '_');
    if name.is_empty() || name.len() > 100 || name.starts_with('-') || !has_only_allowed {
        return Err(refuse(
            format!("`{}` cannot be a task's name", text::one_line(name, 110)),
            "it names a branch too: use up to 100 letters, digits, `-` and `_`",
        ));
    }
    Ok(())
}

/// `place` says where the name is given.
pub fn package_named<'a>(layout: &'a Layout, name: &str, place: &str) -> Result<&'a Package> {
    layout.package(name).ok_or_else(|| {
        refuse(
            format!("{place}: `{name}` is no package of this workspace"),
            format!("its packages are {}", text::listing(layout.package_names())),
        )
    })
}

/// `place` says where the task is declared.
pub fn verify_task(task: &Task, layout: &Layout, place: &str) -> Result<()> {
    for name in &task.selection.packages {
        package_named(layout, name, place)?;
    }
    for filter in task
        .conditions
        .tests
        .iter()
        .chain(&task.selection.skip)
        .chain(&task.selection.slow)
    {
        if filter.trim().is_empty() {
            return Err(refuse(
                format!(
                    "{place}: an empty filter in `tests`, `skip` or `slow` would match every test"
                ),
                "remove it",
            ));
        }
    }
    for entry in &task.selection.matrix {
        verify_matrix_entry(entry, place)?;
    }
    if let Some(metric) = &task.conditions.metric {
        verify_metric(metric, place)?;
    }
    Ok(())
}

fn verify_metric(metric: &Metric, place: &str) -> Result<()> {
    if metric.measure == Measure::Time && metric.pattern.is_some() {
        return Err(refuse(
            format!("{place}: with `measure = \"time\"`, nothing is read by `pattern`"),
            "remove one of the two",
        ));
    }
    if let Some(Target::Share(share)) = metric.target
        && metric.better == Better::Lower
        && share > 100.0
    {
        return Err(refuse(
            format!("{place}: a number cannot become {share}% lower"),
            "for twice as fast write \"50%\", or set `better = \"higher\"`",
        ));
    }
    Ok(())
}

fn verify_matrix_entry(entry: &str, place: &str) -> Result<()> {
    let words = shlex::split(entry).unwrap_or_default();
    let is_allowed = |flag: &String| {
        let name = flag.split('=').next().unwrap_or(flag);
        MATRIX_FLAGS.contains(&name) || flag.starts_with("-F")
    };
    let starts_with_flag = words.first().is_some_and(|word| word.starts_with('-'));
    let mut flags = words.iter().filter(|word| word.starts_with('-'));
    if starts_with_flag && flags.all(is_allowed) {
        return Ok(());
    }
    Err(refuse(
        format!(
            "{place}: `{}` cannot be an entry of `matrix`",
            text::one_line(entry, 100)
        ),
        format!(
            "write one or more of cargo's flags {}",
            MATRIX_FLAGS.join(", ")
        ),
    ))
}
