//! Whatever runs the tests of one target.

use std::collections::BTreeMap;

use super::doctests::Doctests;
use super::test_binary::TestBinary;
use crate::model::layout::TargetId;

pub type TestPrograms = BTreeMap<TargetId, TestProgram>;

#[derive(Clone)]
pub enum TestProgram {
    Binary(Box<TestBinary>),
    Doctests(Box<Doctests>),
}

impl TestProgram {
    pub fn target(&self) -> &TargetId {
        match self {
            TestProgram::Binary(binary) => binary.target(),
            TestProgram::Doctests(doctests) => doctests.target(),
        }
    }
}
