//! A metric and its numbers, as the journal stores them.

use super::command::Check;
use super::convert::{Name, Stored, stored_enum, stored_struct};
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

stored_enum! {
    #[serde(rename_all = "kebab-case")]
    pub enum Target for metric::Target {
        Value(value: f64),
        Share(share: f64),
    }
}
