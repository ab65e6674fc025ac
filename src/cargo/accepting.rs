//! Keeps from the tests the variables that have them accept whatever they get.

use std::ffi::OsString;
use std::path::Path;

use cargo_config2::Config;

/// Those of insta, expect-test, trybuild, trycmd, snapbox, goldenfile and their like.
pub const ACCEPTING_VARIABLES: [&str; 20] = [
    "BLESS",
    "EXPECTORATE",
    "GOLDIE_UPDATE",
    "INSTA_FORCE_PASS",
    "INSTA_FORCE_UPDATE",
    "INSTA_FORCE_UPDATE_SNAPSHOTS",
    "INSTA_UPDATE",
    "K9_UPDATE_SNAPSHOTS",
    "MACROTEST",
    "REGENERATE_GOLDENFILES",
    "REWRITE",
    "RUSTC_BLESS",
    "SNAPSHOTS",
    "SNAPSHOTS_UPDATE",
    "TRYBUILD",
    "TRYCMD",
    "UPDATE_EXPECT",
    "UPDATE_GOLDEN",
    "UPDATE_GOLDENFILES",
    "UPDATE_SNAPSHOTS",
];

pub fn are_configured_in(folder: &Path) -> bool {
    let config = Config::load_with_cwd(folder);
    config.is_ok_and(|it| {
        ACCEPTING_VARIABLES
            .iter()
            .any(|name| it.env.contains_key(*name))
    })
}

/// Nothing on cargo's command line can unset an entry of its `[env]`, and some of those libraries take
/// any value for a yes. So cargo gets a runner that removes them: this variable, with this value.
pub fn runner_that_removes(triple: &str, own_runner: &[OsString]) -> (String, OsString) {
    let triple = triple.to_uppercase().replace(['-', '.'], "_");
    let mut words = vec![OsString::from("env")];
    words.extend(ACCEPTING_VARIABLES.map(|name| format!("-u{name}").into()));
    words.extend_from_slice(own_runner);
    (
        format!("CARGO_TARGET_{triple}_RUNNER"),
        words.join(" ".as_ref()),
    )
}
