//! What a tree is held to. A *rule* must hold always, and an attempt that breaks one is rolled
//! back. A *condition* must hold at the end.

pub mod conditions;
pub mod rules;
