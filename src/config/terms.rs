//! A manifest's `metadata.ralph` tables as plain data, to tell whether someone has edited them.

use serde_json::Value;

use super::parent::Parent;
use crate::model::task::Task;
use crate::util::toml;

/// Formatting and comments make no difference to equality.
#[derive(Clone, Debug, PartialEq)]
pub struct Terms {
    package: Value,
    workspace: Value,
}

impl Terms {
    /// Text that is not valid TOML has no terms.
    pub fn of(toml: &str) -> Terms {
        Terms::of_parsed(&toml::to_json(toml))
    }

    pub fn of_parsed(manifest: &Value) -> Terms {
        Terms {
            package: manifest["package"]["metadata"]["ralph"].clone(),
            workspace: manifest["workspace"]["metadata"]["ralph"].clone(),
        }
    }

    /// Keeps the defaults and the task's own stages, and drops all other tasks.
    pub fn only_for(mut self, task: &Task) -> Terms {
        for table in [&mut self.package, &mut self.workspace] {
            let Some(keys) = table.as_object_mut() else {
                continue;
            };
            if let Some(Value::Object(tasks)) = keys.get_mut("tasks") {
                tasks.retain(|name, _| {
                    task.stages()
                        .any(|stage| stage.name == *name && !stage.is_one_off)
                });
                if tasks.is_empty() {
                    keys.remove("tasks");
                }
            }
            if keys.is_empty() {
                *table = Value::Null;
            }
        }
        self
    }

    pub fn has_table(&self, parent: Parent) -> bool {
        !self.table(parent).is_null()
    }

    pub fn declares(&self, task_name: &str) -> bool {
        declares(&self.package, task_name) || declares(&self.workspace, task_name)
    }

    /// Without a name, any table of ours counts.
    pub fn has_task(&self, name: Option<&str>) -> bool {
        match name {
            Some(name) => self.declares(name),
            None => self.has_table(Parent::Package) || self.has_table(Parent::Workspace),
        }
    }

    /// Whether a table that declares this task here is different in `later`. Without a task, any
    /// table that exists here counts.
    pub fn are_edited_in(&self, later: &Terms, task_name: Option<&str>) -> bool {
        for parent in [Parent::Package, Parent::Workspace] {
            let table = self.table(parent);
            let matters = match task_name {
                Some(name) => declares(table, name),
                None => !table.is_null(),
            };
            if matters && table != later.table(parent) {
                return true;
            }
        }
        false
    }

    /// Returns null if there is no such table.
    pub(super) fn table(&self, parent: Parent) -> &Value {
        match parent {
            Parent::Package => &self.package,
            Parent::Workspace => &self.workspace,
        }
    }
}

fn declares(table: &Value, task_name: &str) -> bool {
    !table["tasks"][task_name].is_null()
}
