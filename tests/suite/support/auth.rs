//! test-projects/auth, on which most tests run. One comparison in it is wrong, so the test
//! `expired_session_is_refused` fails, and the task `fix-auth` asks for it to pass.

use super::{Sandbox, Step, append_line, replace, write};

pub const BUG: &str = "self.expires_at() != now";
pub const FIX: &str = "now < self.expires_at()";

impl Sandbox {
    pub fn auth() -> Sandbox {
        Sandbox::of("auth", &[])
    }

    #[track_caller]
    pub fn auth_with(changes: &[Step]) -> Sandbox {
        Sandbox::of("auth", changes)
    }

    /// The project without its doctest, which is the slowest part of judging it.
    pub fn quick() -> Sandbox {
        Sandbox::quick_with(&[])
    }

    #[track_caller]
    pub fn quick_with(changes: &[Step]) -> Sandbox {
        Sandbox::auth_with(&[&[no_doctests()], changes].concat())
    }
}

pub fn no_doctests() -> Step {
    replace(
        "Cargo.toml",
        "[workspace]",
        "[lib]\ndoctest = false\n\n[workspace]",
    )
}

/// Appends to Cargo.toml, whose last table is the task `fix-auth`.
pub fn manifest(toml: &str) -> Step {
    append_line("Cargo.toml", toml)
}

/// Fixes the bug.
pub fn solve() -> Step {
    replace("src/lib.rs", BUG, FIX)
}

/// Breaks the test `case_does_not_matter`.
pub fn spoil() -> Step {
    replace("src/lib.rs", ".to_ascii_lowercase()", ".to_owned()")
}

/// Makes the failing test pass by changing the test.
pub fn weaken_the_test() -> Step {
    replace("tests/sessions.rs", "9000", "3600")
}

/// Changes SPEC.md, which the manifest protects.
pub fn edit_the_spec() -> Step {
    append_line("SPEC.md", "More.")
}

pub fn list_members(names: &[&str]) -> Step {
    let table = format!("[workspace]\nmembers = {names:?}");
    replace("Cargo.toml", "[workspace]", &table)
}

/// Writes the manifest of a further package, which is named after its folder.
pub fn package_manifest(folder: &str, more_toml: &str) -> Step {
    let name = folder.rsplit('/').next().unwrap();
    let toml = format!("[package]\nname = \"{name}\"\nedition = \"2021\"\n{more_toml}");
    write(format!("{folder}/Cargo.toml"), toml)
}
