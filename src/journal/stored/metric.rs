//! A metric and its numbers, as the journal stores them.

use serde::{Deserialize, Serialize};

use super::command::Check;
use super::convert::{Name, Stored, stored_struct};
use crate::model::metric::{self, Better, Measure};

stored_struct! {
    pub struct Metric for metric::Metric {
        command: Check,
        build: Option<Check>,
        measure: Name<Measure>,
        pattern: Option<String>,
        better: Name<Better>,
        target: Option<Target>,
    }
}

stored_struct! {
    pub struct Measurement for metric::Measurement {
        value: f64,
        noise: f64,
    }
}

stored_struct! {
    pub struct Standing for metric::Standing {
        start: Measurement,
        best: Measurement,
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Target {
    Value(f64),
    Share(f64),
}

impl Stored<metric::Target> for Target {
    fn store(target: &metric::Target) -> Target {
        match *target {
            metric::Target::Value(value) => Target::Value(value),
            metric::Target::Share(share) => Target::Share(share),
        }
    }

    fn load(self) -> metric::Target {
        match self {
            Target::Value(value) => metric::Target::Value(value),
            Target::Share(share) => metric::Target::Share(share),
        }
    }
}
