//! Many tasks: the order that `needs` gives, independent pipelines, and shards. Pure.

use anyhow::Result;

use crate::error::refuse;
use crate::task::Task;

/// Tasks that share a branch, each after those that it needs.
pub type Pipeline = Vec<Task>;

/// The wanted tasks with all that they need. Two that need the same task share a pipeline, so that it runs once.
pub fn pipelines(
    wanted: Vec<Task>,
    find: &dyn Fn(&str, &Task) -> Result<Task>,
) -> Result<Vec<Pipeline>> {
    let mut pipelines: Vec<Pipeline> = Vec::new();
    for task in wanted {
        let mut own = Vec::new();
        visit(task, find, &mut Vec::new(), &mut own)?;
        let shares = |other: &mut Pipeline| {
            other
                .iter()
                .any(|stage| own.iter().any(|ours: &Task| ours.name == stage.name))
        };
        let mut joined: Pipeline = pipelines.extract_if(.., shares).flatten().collect();
        own.retain(|stage| !joined.iter().any(|known| known.name == stage.name));
        joined.extend(own);
        pipelines.push(joined);
    }
    pipelines.iter_mut().for_each(note_earlier_stages);
    Ok(pipelines)
}

/// A stage must keep all that was reached on its branch, whether it needs it or only shares a need with it.
fn note_earlier_stages(pipeline: &mut Pipeline) {
    let stages = pipeline.clone();
    for (at, stage) in pipeline.iter_mut().enumerate() {
        stage.earlier = stages[..at].to_vec();
    }
}

fn visit(
    task: Task,
    find: &dyn Fn(&str, &Task) -> Result<Task>,
    path: &mut Vec<String>,
    order: &mut Pipeline,
) -> Result<()> {
    if let Some(start) = path.iter().position(|name| *name == task.name) {
        return Err(refuse(
            format!(
                "`needs` goes in a circle: {} → {}",
                path[start..].join(" → "),
                task.name
            ),
            "remove one of these from a `needs` list",
        ));
    }
    path.push(task.name.clone());
    for name in &task.needs {
        if !order.iter().any(|known| known.name == *name) {
            visit(find(name, &task)?, find, path, order)?;
        }
    }
    path.pop();
    order.push(task);
    Ok(())
}

/// The pipeline's last task, which names its branch.
pub fn goal(pipeline: &Pipeline) -> &Task {
    &pipeline[pipeline.len() - 1]
}

/// Shard `index` of `count`, counting from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let numbers = text.split_once('/').and_then(|(index, count)| {
            Some(Shard {
                index: index.parse().ok()?,
                count: count.parse().ok()?,
            })
        });
        numbers
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or("expected K/N with K from 1 to N, such as 2/3")
    }
}

impl Shard {
    /// Deals the pipelines out by name, so that every machine comes to the same split.
    pub fn select(self, mut pipelines: Vec<Pipeline>) -> Vec<Pipeline> {
        pipelines.sort_by(|a, b| goal(a).name.cmp(&goal(b).name));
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

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_task_lands_in_one_shard_after_its_needs(edges in proptest::collection::vec((0usize..9, 0usize..9), 0..8), count in 1usize..5) {
            let task = |number: usize| {
                let needs = edges.iter().filter(|(from, to)| *from == number && to > from).map(|(_, to)| to.to_string());
                Task { name: number.to_string(), needs: needs.collect(), ..Task::default() }
            };
            let all = pipelines((0..9).map(task).collect(), &|name, _| Ok(task(name.parse()?))).unwrap();
            let mut seen = Vec::new();
            for pipeline in (1..=count).flat_map(|index| Shard { index, count }.select(all.clone())) {
                for (at, stage) in pipeline.iter().enumerate() {
                    prop_assert!(stage.needs.iter().all(|need| pipeline[..at].iter().any(|earlier| earlier.name == *need)));
                    prop_assert!(stage.earlier.iter().map(|task| &task.name).eq(pipeline[..at].iter().map(|task| &task.name)));
                    seen.push(stage.name.parse::<usize>().unwrap());
                }
            }
            seen.sort();
            prop_assert_eq!(seen, (0..9).collect::<Vec<_>>());
        }
    }
}
