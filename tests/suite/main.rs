//! Drives the real binary, real cargo and real git on copies of test-projects/. Only the agent is scripted.
#![cfg(unix)]

mod support;

mod the_loop;
