//! The repository, through git2. No git2 type leaves this folder.
//!
//! A `Repo` hands out a small view for each part of git, such as `repo.objects()`.

mod checkout;
mod commands;
mod convert;
mod diff;
mod graph;
mod index;
mod locks;
mod objects;
mod program;
mod refs;
mod registration;
mod repo;
mod running;
mod settings;
pub mod submodules;
mod tree_files;
mod worktrees;

pub use checkout::Checkout;
pub use commands::commands_in;
pub use graph::Merged;
pub use index::{Flag, Flags};
pub use locks::AtWork;
pub use refs::{Head, is_valid_branch_name};
pub use repo::Repo;
