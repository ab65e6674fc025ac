//! Drives the real binary, real cargo and real git on copies of test-projects/. Only the agent is
//! scripted. README.md in this folder says how to write a test.
#![cfg(unix)]

mod support;

mod agents;
mod approval;
mod away;
mod bisect;
mod breakers;
mod cache;
mod command_line;
mod confinement;
mod crashes;
mod doubts;
mod faults;
mod goals;
mod guide;
mod history;
mod honest;
mod hook;
mod in_call;
mod journals;
mod manifests;
mod manual;
mod many_tasks;
mod metrics;
mod old_tests;
mod parity;
mod prompts;
mod proof;
mod real_clis;
mod report;
mod repositories;
mod safety;
mod services;
mod shortcuts;
mod slow_tests;
mod stored_runs;
mod suites;
mod the_loop;
mod users_builds;
