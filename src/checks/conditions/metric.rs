//! `metric`: a number that we measure reaches its target.

use super::condition::{Condition, Tier};
use crate::model::metric::{self, Target, figure};

pub const CONDITION: Condition = Condition {
    is_requested: |task| task.conditions.metric.is_some(),
    describe: |task| task.conditions.metric.iter().map(sentence).collect(),
    validate: None,
    tier: Tier::Measured,
};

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
