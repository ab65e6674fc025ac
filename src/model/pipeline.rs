//! Turns `needs` into pipelines, and deals pipelines out to shards.

use std::str::FromStr;

use std::collections::BTreeMap;

use anyhow::Result;

use super::task::Task;
use crate::util::error::refuse;

/// Tasks that share a branch, each after the ones that it needs. There is always at least one.
#[derive(Clone, Debug)]
pub struct Pipeline(Vec<Task>);

/// Looks up a task by the name that another task gives in its `needs`.
pub type FindNeed<'a> = &'a dyn Fn(&str, &Task) -> Result<Task>;

impl Pipeline {
    /// Each stage has to keep what all stages before it reached, even those that it does not need.
    fn new(stages: Vec<Task>) -> Pipeline {
        // A later stage has no run yet that could remember its flags.
        let config = BTreeMap::from_iter(stages.iter().flat_map(|stage| stage.config.clone()));
        let mut linked = stages.clone();
        for (position, stage) in linked.iter_mut().enumerate() {
            stage.earlier = stages[..position].to_vec();
            stage.config = config.clone();
        }
        Pipeline(linked)
    }

    pub fn stages(&self) -> &[Task] {
        &self.0
    }

    /// The last stage, which gives the pipeline and its branch their name.
    pub fn last_stage(&self) -> &Task {
        &self.0[self.0.len() - 1]
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|stage| stage.name == name)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.position(name).is_some()
    }
}

/// The wanted tasks with all that they need. Two tasks that need the same one share a pipeline,
/// so that it runs only once.
pub fn pipelines(wanted: Vec<Task>, find: FindNeed) -> Result<Vec<Pipeline>> {
    let mut groups: Vec<Vec<Task>> = Vec::new();
    for task in wanted {
        let mut own = Vec::new();
        add_with_needs(task, find, &mut Vec::new(), &mut own)?;

        let overlapping =
            groups.extract_if(.., |group| group.iter().any(|stage| has(&own, &stage.name)));
        let mut joined: Vec<Task> = overlapping.flatten().collect();
        own.retain(|stage| !has(&joined, &stage.name));
        joined.extend(own);
        groups.push(joined);
    }
    Ok(groups.into_iter().map(Pipeline::new).collect())
}

fn has(stages: &[Task], name: &str) -> bool {
    stages.iter().any(|stage| stage.name == name)
}

/// Appends the task to `order`, after its needs. `chain` holds the tasks that led to this one.
fn add_with_needs(
    task: Task,
    find: FindNeed,
    chain: &mut Vec<String>,
    order: &mut Vec<Task>,
) -> Result<()> {
    if let Some(start) = chain.iter().position(|name| *name == task.name) {
        let circle = chain[start..].join(" → ");
        return Err(refuse(
            format!("`needs` goes in a circle: {circle} → {}", task.name),
            "remove one of these from a `needs` list",
        ));
    }
    chain.push(task.name.clone());
    for name in &task.needs {
        if !has(order, name) {
            add_with_needs(find(name, &task)?, find, chain, order)?;
        }
    }
    chain.pop();
    order.push(task);
    Ok(())
}

/// Share number `index` of `count`, counting from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        if let Some((index, count)) = text.split_once('/')
            && let (Ok(index), Ok(count)) = (index.parse(), count.parse())
            && (1..=count).contains(&index)
        {
            return Ok(Shard { index, count });
        }
        Err("expected K/N with K from 1 to N, such as 2/3")
    }
}

impl Shard {
    /// Deals the pipelines out in the order of their names, so every machine gets the same split.
    pub fn select(self, mut pipelines: Vec<Pipeline>) -> Vec<Pipeline> {
        pipelines.sort_by(|a, b| a.last_stage().name.cmp(&b.last_stage().name));
        pipelines
            .into_iter()
            .skip(self.index - 1)
            .step_by(self.count)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const TASKS: usize = 9;

    /// A task needs only tasks with higher numbers, so there is no circle.
    fn task(number: usize, edges: &[(usize, usize)]) -> Task {
        let needs = edges
            .iter()
            .filter(|(from, to)| *from == number && to > from);
        Task {
            name: number.to_string(),
            needs: needs.map(|(_, to)| to.to_string()).collect(),
            ..Task::default()
        }
    }

    fn names(tasks: &[Task]) -> Vec<&String> {
        tasks.iter().map(|task| &task.name).collect()
    }

    proptest! {
        #![proptest_config(crate::util::seeded::config())]

        #[test]
        fn every_task_lands_in_one_shard_after_its_needs(
            edges in proptest::collection::vec((0..TASKS, 0..TASKS), 0..8),
            count in 1usize..5,
        ) {
            let wanted = (0..TASKS).map(|number| task(number, &edges)).collect();
            let all = pipelines(wanted, &|name, _| Ok(task(name.parse()?, &edges))).unwrap();
            let mut seen = Vec::new();
            for index in 1..=count {
                for pipeline in (Shard { index, count }).select(all.clone()) {
                    for (position, stage) in pipeline.stages().iter().enumerate() {
                        let before = &pipeline.stages()[..position];
                        prop_assert!(stage.needs.iter().all(|need| has(before, need)));
                        prop_assert_eq!(names(&stage.earlier), names(before));
                        seen.push(stage.name.parse::<usize>().unwrap());
                    }
                }
            }
            seen.sort();
            prop_assert_eq!(seen, (0..TASKS).collect::<Vec<_>>());
        }
    }
}
