//! Tasks side by side, and the way back into the user's branch.

mod checkouts;
mod jobs;
mod merge;
pub mod shards;

use crate::support::*;

/// The names t01, t02 and so on.
fn task_names(count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("t{number:02}")).collect()
}

/// A project with that many tasks, each with a failing test and a source file of its own.
/// The agent finishes whichever task it is called for.
fn numbered_tasks(count: usize) -> Sandbox {
    let mut changes = vec![
        remove("tests"),
        remove("src/lib.rs"),
        write(
            "Cargo.toml",
            "[package]\nname = 'many'\nedition = '2021'\n[workspace]\n",
        ),
        no_doctests(),
    ];
    for task in task_names(count) {
        let code = format!(
            r#"pub const {task}: bool = include!("{task}.in");
            #[test] fn {task}_holds() {{ assert!({task}); }}"#
        );
        let table = format!(
            "[package.metadata.ralph.tasks.{task}]
            goal = 'Make it hold.'
            tests = ['{task}_holds']"
        );
        changes.push(write(format!("src/{task}.in"), "false\n"));
        changes.push(append_line("src/lib.rs", &code));
        changes.push(manifest(&table));
    }
    let sandbox = Sandbox::auth_with(&changes);
    sandbox.agent(&[&[finish(&sandbox, count)]]);
    sandbox
}

/// A step that does, of that many numbered tasks, what belongs to the one at work.
fn for_each_task(count: usize, steps: impl Fn(&str) -> Vec<Step>) -> Step {
    let names = task_names(count);
    let branches: Vec<_> = names
        .iter()
        .map(|task| in_task(task, &steps(task)))
        .collect();
    all_of(&branches)
}

/// Finishes the task at work, and logs its name for `finished_tasks`.
fn finish(sandbox: &Sandbox, count: usize) -> Step {
    for_each_task(count, |task| {
        vec![
            write(format!("src/{task}.in"), "true\n"),
            append_line(sandbox.outside("finished"), task),
        ]
    })
}

/// A task is listed once for each time that the agent finished it.
fn finished_tasks(sandbox: &Sandbox) -> Vec<String> {
    let mut tasks = sandbox.lines(sandbox.outside("finished"));
    tasks.sort();
    tasks
}
