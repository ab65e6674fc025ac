//! The source of the goal's tests, as the start commit has it.

use std::collections::BTreeSet;

use crate::model::change::Files;
use crate::model::inventory::{Inventory, SourceFile};
use crate::model::layout::{BuiltAs, Package, Target};
use crate::model::outline::{Item, ItemKind};
use crate::model::path::RepoPath;
use crate::model::task::Task;
use crate::model::test_id::TestId;

/// A test, a doctest, or a helper or table that a test names directly.
pub struct GoalCode<'a> {
    /// Says which, as in "the test `name`".
    pub description: String,
    pub text: String,
    pub words: &'a BTreeSet<String>,
}

pub fn goal_code<'a>(task: &Task, start: &'a Inventory, files: &dyn Files) -> Vec<GoalCode<'a>> {
    let mut found = Vec::new();
    for (package, target) in start.layout.targets() {
        let mut of_target = Vec::from_iter(&start.files);
        of_target.retain(|(_, file)| file.place.crates.contains(&target.root));

        let mut named = BTreeSet::new();
        for (_, file) in &of_target {
            for item in file.test_items() {
                if is_goal_test(task, (package, target), file, item) {
                    named.extend(&item.words);
                }
            }
        }
        for (path, file) in of_target {
            let mut items = Vec::from_iter(file.test_items());
            items.retain(|item| {
                is_goal_test(task, (package, target), file, item)
                    || (item.kind == ItemKind::Value && named.contains(&item.name))
            });
            found.extend(of_items(path, &items, files));
            found.extend(of_doctests(task, (package, target), path, file));
        }
    }
    found
}

fn is_goal_test(task: &Task, of: (&Package, &Target), file: &SourceFile, item: &Item) -> bool {
    let (goal, (package, target)) = (&task.conditions, of);
    let target = package.target_id(target, BuiltAs::Tests);
    match item.kind {
        ItemKind::Test => {
            let name = [file.module_of(item), vec![item.name.clone()]].concat();
            let name = name.join("::");
            goal.is_goal_test(&TestId { target, name })
        }
        // A macro names the tests that it makes, or at least the last step of their names.
        ItemKind::MacroCall => {
            let mut last_steps = goal.tests.iter().filter_map(|it| it.rsplit("::").next());
            goal.is_goal_target(&target)
                || last_steps.any(|step| item.words.iter().any(|word| word.contains(step)))
        }
        _ => false,
    }
}

fn of_items<'a>(path: &RepoPath, items: &[&'a Item], files: &dyn Files) -> Vec<GoalCode<'a>> {
    if items.is_empty() {
        return Vec::new();
    }
    let text = files.text(path).unwrap_or_default();
    let code_of = |item: &&'a Item| GoalCode {
        description: match item.kind {
            ItemKind::Test => format!("the test `{}`", item.name),
            _ => format!("`{}` in `{path}`", item.name),
        },
        text: text.get(item.range.clone()).unwrap_or_default().into(),
        words: &item.words,
    };
    items.iter().map(code_of).collect()
}

fn of_doctests<'a>(
    task: &Task,
    (package, target): (&Package, &Target),
    path: &RepoPath,
    file: &'a SourceFile,
) -> Vec<GoalCode<'a>> {
    let mut found = Vec::new();
    for doctest in file.doctests() {
        let test = TestId {
            target: package.target_id(target, BuiltAs::Doctests),
            name: format!("{path} - {}", doctest.item),
        };
        if task.conditions.is_goal_test(&test) {
            found.push(GoalCode {
                description: format!("a doctest in `{path}`"),
                text: doctest.code.clone(),
                words: &doctest.words,
            });
        }
    }
    found
}
