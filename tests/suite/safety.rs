//! Nothing of the user's is lost or leaked, whoever else is at work.

#[cfg(target_os = "linux")]
mod every_step;
mod machine;
mod outside_git;
mod person;
mod random_person;
mod secrets;
