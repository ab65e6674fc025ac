//! Drives the real binary, real cargo and real git on copies of test-projects/. Only the agent is scripted.
#![cfg(unix)]

mod support;

mod agents;
mod breakers;
mod crashes;
mod faults;
mod goals;
mod history;
mod honest;
mod manifests;
mod many_tasks;
mod real_clis;
mod report;
mod repositories;
mod shortcuts;
mod suites;
mod the_loop;
