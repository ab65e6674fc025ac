//! The repository. Objects, diffs and refs go through git2, whose types stay in this folder. Whatever
//! depends on the user's configuration, or touches their checkout, is left to the git program.
//!
//! A `Repo` hands out a small view for each part of git, such as `repo.objects()`.

mod convert;
mod diff;
mod github;
mod graph;
mod objects;
pub mod private;
mod refs;
mod remote;
mod repo;
mod settings;
mod signing;
mod tree_files;
mod users_checkout;
mod work_tree;

pub use diff::TreeDiff;
pub use github::Github;
pub use graph::Merged;
pub use refs::{Head, is_valid_branch_name};
pub use remote::Remote;
pub use repo::Repo;
pub use settings::LOCATION_VARIABLES;
pub use signing::{commit_with_hooks, copy_commit, signs};
pub use users_checkout::UsersCheckout;
pub use work_tree::WorkTree;
