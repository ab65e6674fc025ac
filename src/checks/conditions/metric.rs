//! `metric`: a number that we measure reaches its target.

use super::condition::{Condition, Tier};
use crate::model::metric::{self, Target, figure};
use crate::model::task::Task;

pub struct Metric;

impl Condition for Metric {
    fn is_requested(&self, task: &Task) -> bool {
        task.conditions.metric.is_some()
    }

    fn describe(&self, task: &Task) -> Vec<String> {
        task.conditions.metric.iter().map(sentence).collect()
    }

    fn tier(&self) -> Tier {
        Tier::Measured
    }
}

fn sentence(metric: &metric::Metric) -> String {
    let (subject, better) = (metric.subject(), metric.better);
    match metric.target {
        Some(Target::Value(value)) => format!("The {subject} is {} or {better}.", figure(value)),
        Some(Target::Share(share)) => {
            format!("The {subject} is at least {share}% {better} than before the work began.")
        }
        None => format!("The {subject} is {better} than before the work began."),
    }
}
